//! Works out where a file's table starts, which columns to take, and how its cells are written.

use anyhow::{Result, bail, ensure};

use super::number::{self, is_number};
use super::rows::{Row, Rows, at};
use super::sample::Sample;
use super::{Delimiter, Hints, Mark, Spaces, extras, header};
use crate::cli::transfer::quoted;
use crate::cli::transfer::source::Source;
use crate::protocol::SetKind;

pub const EITHER_COLUMN: &str =
    "either column could be the scores: add a header such as member,score, or --score-column";

/// The rows that hold entries, and the header above them.
pub struct Table {
    pub delimiter: Delimiter,
    pub header: Option<Row>,
    /// How many rows of titles and notes come before the header.
    pub notes: usize,
    /// No row may have more cells.
    pub width: usize,
}

impl Table {
    /// The rows below the header.
    pub fn entries<'s, R: std::io::Read>(&self, source: &'s Source, reader: R) -> Result<Rows<'s, R>> {
        let mut rows = Rows::new(source, reader, self.delimiter);
        for _ in 0..self.notes + usize::from(self.header.is_some()) {
            rows.next()?;
        }
        Ok(rows)
    }
}

pub struct Columns {
    pub member: usize,
    pub score: usize,
    pub value: Option<usize>,
    pub expiry: Option<usize>,
    /// Members and scores were chosen by name or number, so any others can be left out.
    pub has_others: bool,
    /// The scores are taken to come first only because that column has numbers.
    pub is_reversed_by_guess: bool,
}

pub struct Layout {
    pub table: Table,
    pub columns: Columns,
    pub kind: SetKind,
    pub mark: Mark,
    pub spaces: Option<Spaces>,
}

impl Layout {
    pub fn detect(source: &Source, hints: &Hints) -> Result<Self> {
        let sample = Sample::take(source, hints)?;
        Self::of_sample(source, &sample, hints).map_err(|error| {
            let cause = sample.rows.iter().find_map(|row| Some(at(source, row.offset, row.padded_quote()?)));
            cause.unwrap_or(error)
        })
    }

    fn of_sample(source: &Source, &Sample { delimiter, ref rows }: &Sample, hints: &Hints) -> Result<Self> {
        let stated = header::stated(hints);
        let start = header::find(rows, hints).filter(|_| stated != Some(false));
        let start = start.or_else(|| rows.iter().position(Row::is_split)).unwrap_or(0);
        let (notes, first) = (&rows[..start], &rows[start]);
        let is_header = stated.unwrap_or(!first.has_number());
        if !first.is_split() || !is_header && !notes.is_empty() {
            let complaint = "expected a member and a score, separated by a comma, a semicolon or a tab: if this is \
                             a title, put a header such as member,score below it";
            bail!(at(source, rows[0].offset, complaint));
        }
        let entries = &rows[start + usize::from(is_header)..];
        let header = is_header.then(|| first.clone());
        let table = Table { delimiter, header, notes: notes.len(), width: first.width() };
        let columns = Columns::choose(source, &table, first, entries.first(), hints)?;

        // A header has a familiar name and no number, and an entry the opposite. Anything else may be either.
        let is_clear = stated.is_some() || is_header == (header::names_in(first, hints) > 0);
        ensure!(
            is_clear,
            at(source, first.offset, "the row could be a header or an entry: add --header yes or no")
        );
        if let Some(note) = notes.iter().find(|note| note.is_split() && is_number(note.cell(columns.score))) {
            let complaint = "the row could be a note or an entry: remove it, or move the header above it";
            bail!(at(source, note.offset, complaint));
        }

        let mark = hints.decimal.map_or_else(|| decimal_mark(source, &table, &columns), Ok)?;
        let kind =
            hints.kind.map_or_else(|| extras::kind_in(first.cell(columns.score)), |name| Ok(name.kind()));
        let kind = kind.map_err(|complaint| at(source, first.offset, complaint))?;
        let is_padded = entries.iter().all(Row::is_padded);
        Ok(Self { table, columns, kind, mark, spaces: hints.spaces.or(is_padded.then_some(Spaces::Trim)) })
    }
}

impl Columns {
    fn choose(
        source: &Source,
        table: &Table,
        first: &Row,
        entry: Option<&Row>,
        hints: &Hints,
    ) -> Result<Self> {
        let named = header::named_columns(first, table.header.is_some(), hints);
        let header::Named { member, score, value, expiry } =
            named.map_err(|complaint| at(source, first.offset, complaint))?;
        let chosen = |member, score| Self {
            member,
            score,
            value,
            expiry,
            has_others: false,
            is_reversed_by_guess: false,
        };
        if let (Some(member), Some(score)) = (member, score) {
            return Ok(Self { has_others: true, ..chosen(member, score) });
        }
        let free = used_columns(first, entry).filter(|&column| ![value, expiry].contains(&Some(column)));
        let pair = match free.collect::<Vec<_>>()[..] {
            [one, other] => [one, other],
            // Samples without ids are named by their times.
            [time] if value.is_some() => return Ok(chosen(time, time)),
            _ => {
                let advice = "choose two with --member-column and --score-column";
                bail!(at(
                    source,
                    first.offset,
                    format_args!("the columns are {}: {advice}", header::list(first))
                ))
            }
        };
        let score_is_first = match (member, score) {
            (Some(member), _) => Some(member != pair[0]),
            (_, Some(score)) => Some(score == pair[0]),
            _ => first_looks_like_scores(source, table, pair)?,
        };
        let score_is_first = score_is_first.ok_or_else(|| at(source, first.offset, EITHER_COLUMN))?;
        let guess = if score_is_first { [pair[1], pair[0]] } else { pair };
        Ok(Self {
            is_reversed_by_guess: (member, score) == (None, None) && score_is_first,
            ..chosen(member.unwrap_or(guess[0]), score.unwrap_or(guess[1]))
        })
    }

    pub fn takes(&self, column: usize) -> bool {
        column == self.member || column == self.score || [self.value, self.expiry].contains(&Some(column))
    }
}

/// The columns of a table, except those that are empty in its first row and its first entry.
fn used_columns(first: &Row, entry: Option<&Row>) -> impl Iterator<Item = usize> {
    (0..first.width()).filter(move |&column| {
        first.width() == 2 || [first].into_iter().chain(entry).any(|row| !row.cell(column).trim().is_empty())
    })
}

/// Decided by the first row that has a number in only one of the two columns.
fn first_looks_like_scores(source: &Source, table: &Table, pair: [usize; 2]) -> Result<Option<bool>> {
    let mut rows = table.entries(source, source.reader())?;
    while let Some(row) = rows.next()? {
        let [first, second] = pair.map(|column| is_number(row.cell(column)));
        if !(first && second) {
            return Ok(Some(first));
        }
    }
    Ok(None)
}

/// Detects the decimal mark from the first score or value that parses with only one of the two. If there is none,
/// a number whose value depends on the mark, such as `1.250`, is an error.
fn decimal_mark(source: &Source, table: &Table, columns: &Columns) -> Result<Mark> {
    // Files with decimal commas use another delimiter, and our own exports always have points.
    let is_export = |header: &Row| {
        table.delimiter == Delimiter::Tab
            && (header.cells == ["member", "score"][..] || extras::states_kind(header.cell(columns.score)))
    };
    let expects_point = table.delimiter == Delimiter::Comma || table.header.as_ref().is_some_and(is_export);
    let (mut rows, mut doubt) = (table.entries(source, source.reader())?, None);
    while let Some(row) = rows.next()? {
        for (what, column) in [("score", Some(columns.score)), ("value", columns.value)] {
            let Some(cell) = column.map(|column| row.cell(column)) else { continue };
            match [Mark::Point, Mark::Comma].map(|mark| number::parse(cell, mark)) {
                [Some(_), None] => return Ok(Mark::Point),
                [None, Some(_)] => return Ok(Mark::Comma),
                [point, comma] if point == comma || expects_point && !cell.contains(',') => {}
                _ => _ = doubt.get_or_insert_with(|| (row.offset, what, quoted(cell.trim().as_bytes()))),
            }
        }
    }
    let Some((offset, what, number)) = doubt else { return Ok(Mark::Point) };
    let advice = "its mark could separate thousands, so add --decimal point or --decimal comma";
    Err(at(source, offset, format_args!("the {what} {number} is ambiguous: {advice}")))
}
