//! Checks every row of a file, and then reads its entries.

use std::borrow::Cow;

use anyhow::{Context, Result, bail, ensure};
use xxhash_rust::xxh3::xxh3_128;

use super::layout::{EITHER_COLUMN, Layout};
use super::rows::{Row, Rows, at, line};
use super::{Delimiter, Hints, Mark, Spaces, member, number};
use crate::cli::transfer::source::Source;
use crate::cli::transfer::{Item, Key, Sink, quoted};
use crate::protocol::{Entry, Score, limits};

/// A file all of whose rows are sound.
pub struct Sheet<'a> {
    source: &'a Source,
    hints: &'a Hints,
    layout: Layout,
    pub entries: u64,
    /// The first row with a line break in a cell.
    tall_row: Option<u64>,
}

impl<'a> Sheet<'a> {
    pub fn check(source: &'a Source, hints: &'a Hints) -> Result<Self> {
        let sheet =
            Self { source, hints, layout: Layout::detect(source, hints)?, entries: 0, tall_row: None };
        let (mut members, mut marks) = (Vec::new(), Marks::default());
        let (mut total_row, mut tall_row) = (None, None);
        sheet.for_each("Checking", |row, entry| {
            total_row = member::is_total(row.cell(sheet.layout.member)).then_some(row.offset);
            tall_row = tall_row.or(has_line_break(row.cells.as_slice()).then_some(row.offset));
            let digest = xxh3_128(entry.member);
            members.push(([(digest >> 64) as u64, digest as u64], row.offset));
            marks.note(row, sheet.layout.score);
            Ok(())
        })?;
        ensure!(!members.is_empty(), "the file has no rows below its header");
        if let Some(offset) = total_row {
            bail!(at(
                source,
                offset,
                "the last row looks like a total: remove it, or start a real member with an apostrophe"
            ));
        }
        sheet.check_marks(&marks)?;
        members.sort_unstable();
        let repeats = members.array_windows().filter(|[first, second]| first.0 == second.0);
        if let Some((second, first)) = repeats.map(|[first, second]| (second.1, first.1)).min() {
            bail!(at(source, second, format_args!("the member is on line {} too", line(source, first))));
        }
        Ok(Self { entries: members.len() as u64, tall_row, ..sheet })
    }

    pub fn pour(&self, key: Key<'_>, sink: &mut dyn Sink) -> Result<()> {
        sink.begin(key, self.entries)?;
        self.for_each("Importing", |_, entry| sink.item(Item::Entry(entry)))?;
        sink.end()
    }

    /// How the file was understood.
    pub fn describe(&self) -> String {
        let Layout { header, member, score, .. } = &self.layout;
        let [member, score] = [*member, *score].map(|column| match header {
            Some(header) => quoted(header.cell(column).trim().as_bytes()),
            None => (column + 1).to_string(),
        });
        let tall_row = self.tall_row.map(|offset| line(self.source, offset));
        let doubt =
            tall_row.map(|line| format!("; the row at line {line} is the first that spans several lines"));
        format!("members from column {member}, scores from column {score}{}", doubt.unwrap_or_default())
    }

    fn for_each(
        &self,
        activity: &'static str,
        mut visit: impl FnMut(&Row, Entry<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut rows = Rows::new(self.source, self.source.reader_showing(activity), self.layout.delimiter);
        if self.layout.header.is_some() {
            rows.next()?;
        }
        while let Some(row) = rows.next()? {
            let (member, score) = self.parse(row).map_err(|error| at(self.source, row.offset, error))?;
            visit(row, Entry { score, member: &member })?;
        }
        Ok(())
    }

    fn parse<'r>(&self, row: &'r Row) -> Result<(Cow<'r, [u8]>, Score)> {
        let Layout { width, member, score, has_other_columns, is_reversed_by_guess, .. } = self.layout;
        let is_stray =
            |&column: &usize| column >= width || !(has_other_columns || column == member || column == score);
        if let Some(column) = row.filled().find(is_stray) {
            bail!("column {} is filled, but not in the first row", column + 1);
        }
        let (member, cell) = (row.cell(member), row.cell(score));
        ensure!(!cell.trim().is_empty(), "the score is missing");
        let score = number::parse(cell).with_context(|| {
            format!("the score {} is not a number such as 1234.5, -2e9 or inf", quoted(cell.as_bytes()))
        })?;
        ensure!(!(is_reversed_by_guess && number::is_numeric(member)), EITHER_COLUMN);
        ensure!(!self.holds_rows(member), "the member runs on over what look like rows: is a quote astray?");
        let is_padded = cell.starts_with(' ') && cell.ends_with(' ');
        let member = member::from_cell(member, self.hints.spaces.or(is_padded.then_some(Spaces::Trim)))?;
        ensure!(member.len() <= limits::VALUE.max, limits::VALUE.error().text);
        Ok((member, score))
    }

    /// Two stray quotes make one well-formed cell of all the rows between them.
    fn holds_rows(&self, member: &str) -> bool {
        let ends_cell = ['\r', '\n', char::from(self.layout.delimiter as u8)];
        has_line_break(member)
            && member.contains(ends_cell[2])
            && member.split(ends_cell).any(number::is_numeric)
    }

    /// A file has one decimal mark, and something must show that it is no separator of thousands.
    fn check_marks(&self, marks: &Marks) -> Result<()> {
        // Semicolons come from the countries that write a thousand as 1.000.
        let usual = (self.layout.delimiter != Delimiter::Semicolon).then_some(Mark::Point);
        let decimal = self.hints.decimal.or(marks.proven).or(usual);
        let doubtful = [Mark::Point, Mark::Comma].into_iter().filter(|&mark| Some(mark) != decimal);
        let Some((offset, score)) = doubtful.filter_map(|mark| marks.first[mark as usize].as_ref()).min()
        else {
            return Ok(());
        };
        let advice = match self.hints.decimal.or(marks.proven) {
            Some(Mark::Point) => {
                "has a comma, but the decimal mark is a point: remove separators of thousands"
            }
            Some(Mark::Comma) => {
                "has a point, but the decimal mark is a comma: remove separators of thousands"
            }
            None => "is ambiguous: remove separators of thousands, or add --decimal point or --decimal comma",
        };
        Err(at(self.source, *offset, format_args!("the score {score} {advice}")))
    }
}

fn has_line_break(text: &str) -> bool {
    text.bytes().any(|byte| byte == b'\r' || byte == b'\n')
}

/// The points and commas in a file's scores.
#[derive(Default)]
struct Marks {
    /// For each mark, the offset and the text of the first score that has it.
    first: [Option<(u64, String)>; 2],
    /// The first that can only be a decimal mark.
    proven: Option<Mark>,
}

impl Marks {
    fn note(&mut self, row: &Row, column: usize) {
        let Some((mark, may_group)) = number::mark(row.cell(column)) else { return };
        self.first[mark as usize].get_or_insert_with(|| (row.offset, quoted(row.cell(column).as_bytes())));
        self.proven = self.proven.or((!may_group).then_some(mark));
    }
}
