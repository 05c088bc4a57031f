//! Works out a file's delimiter, whether it has a header, and which columns to take.

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;

use super::number::is_numeric;
use super::rows::{Row, Rows, at};
use super::{Delimiter, Hints, quotes};
use crate::cli::transfer::quoted;
use crate::cli::transfer::source::Source;

/// What headers call each column. The first name outranks the others.
const MEMBER_NAMES: &[&str] =
    &["member", "members", "name", "player", "user", "username", "id", "item", "key"];
const SCORE_NAMES: &[&str] =
    &["score", "scores", "points", "value", "rating", "price", "priority", "timestamp"];
/// What else the name of a column of scores may end in, as in `page_views` or `Lap time`.
const MEASURES: &[&str] =
    &["amount", "count", "elo", "highscore", "time", "total", "views", "votes", "weight", "wins", "xp"];

const SAMPLED_ROWS: usize = 100;
pub const EITHER_COLUMN: &str =
    "either column could be the scores: add a header such as member,score, or --score-column";

pub struct Layout {
    pub delimiter: Delimiter,
    pub header: Option<Row>,
    /// No row may have more cells.
    pub width: usize,
    pub member: usize,
    pub score: usize,
    /// Both columns were chosen by name or number, so any others can be left out.
    pub has_other_columns: bool,
    /// Only the look of the cells says that scores come first.
    pub is_reversed_by_guess: bool,
}

impl Layout {
    pub fn detect(source: &Source, hints: &Hints) -> Result<Self> {
        let (delimiter, first) = first_row(source, hints)?;
        let complain = |complaint| at(source, first.offset, complaint);
        let has_header = has_header(&first, hints).map_err(complain)?;
        let named = named_columns(&first, has_header, hints).map_err(complain)?;
        let (member, score, pair) = match named {
            (Some(member), Some(score)) => (member, score, None),
            _ => {
                let pair = only_pair(&first).map_err(complain)?;
                let score_is_first = match named {
                    (Some(member), _) => Some(member != pair[0]),
                    (_, Some(score)) => Some(score == pair[0]),
                    _ => first_looks_like_scores(source, delimiter, has_header, pair)?,
                };
                let score_is_first = score_is_first.ok_or_else(|| at(source, first.offset, EITHER_COLUMN))?;
                let [member, score] = if score_is_first { [pair[1], pair[0]] } else { pair };
                (named.0.unwrap_or(member), named.1.unwrap_or(score), Some(pair))
            }
        };
        Ok(Self {
            delimiter,
            width: first.width(),
            header: has_header.then_some(first),
            member,
            score,
            has_other_columns: pair.is_none(),
            is_reversed_by_guess: named == (None, None) && score < member,
        })
    }
}

/// The first row, split at the delimiter that makes most sense of the start of the file.
fn first_row(source: &Source, hints: &Hints) -> Result<(Delimiter, Row)> {
    let stated = hints.delimiter.as_slice();
    let delimiters = if stated.is_empty() { Delimiter::value_variants() } else { stated };
    let mut readings: Vec<_> = delimiters.iter().map(|&delimiter| Reading::of(source, delimiter)).collect();
    readings.sort_by_key(|reading| reading.sense);
    let best = readings.pop().expect("there is a delimiter");
    let mut rows = Rows::new(source, source.reader(), best.delimiter);
    let first = rows.next()?.context("the file has no rows")?;
    quotes::check(source, best.delimiter)?;
    // A comma is also a decimal mark, so it yields to any other delimiter that every row has.
    let is_rival =
        |other: &Reading| other.sense == best.sense || best.delimiter == Delimiter::Comma && other.splits_all;
    let complaint = match first.width() {
        ..2 => {
            "expected a member and a score, separated by a comma, a semicolon or a tab: if this is a title, remove it"
        }
        _ if readings.iter().any(is_rival) => "the row can be split in more than one way: add --delimiter",
        _ => return Ok((best.delimiter, first.clone())),
    };
    Err(at(source, first.offset, complaint))
}

/// How well a delimiter fits the first rows.
struct Reading {
    delimiter: Delimiter,
    /// A point for each row that it splits, and another if that sets a number or a familiar name apart.
    sense: usize,
    splits_all: bool,
}

impl Reading {
    fn of(source: &Source, delimiter: Delimiter) -> Self {
        let mut rows = Rows::new(source, source.reader(), delimiter);
        let sense = |row: &Row| match row.width() {
            ..2 => 0,
            _ => 1 + usize::from(row.cells.iter().any(is_numeric) || has_known_name(row)),
        };
        let senses: Vec<_> = (0..SAMPLED_ROWS).map_while(|_| rows.next().ok().flatten().map(sense)).collect();
        Self { delimiter, sense: senses.iter().sum(), splits_all: senses.iter().min() > Some(&0) }
    }
}

fn is_called(cell: &str, name: &str) -> bool {
    cell.trim().eq_ignore_ascii_case(name)
}

fn has_known_name(row: &Row) -> bool {
    row.cells.iter().any(|cell| MEMBER_NAMES.iter().chain(SCORE_NAMES).any(|name| is_called(cell, name)))
}

fn names_a_measure(cell: &str) -> bool {
    let last_word = cell.trim().rsplit([' ', '_']).next().unwrap_or_default();
    SCORE_NAMES.iter().chain(MEASURES).any(|name| is_called(last_word, name))
}

/// A row without a number could be an entry with a bad score, so it takes a familiar name to make it a header.
fn has_header(first: &Row, hints: &Hints) -> Result<bool> {
    let names_a_column = [&hints.member_column, &hints.score_column]
        .into_iter()
        .flatten()
        .any(|column| column.parse::<usize>().is_err());
    match hints.header {
        Some(stated) => Ok(stated),
        None if names_a_column => Ok(true),
        None if first.cells.iter().any(is_numeric) => {
            ensure!(!has_known_name(first), "the row could be a header or an entry: add --header yes or no");
            Ok(false)
        }
        None if has_known_name(first) || names_a_measure(first.cell(first.width() - 1)) => Ok(true),
        None => bail!("the row has no valid score: if it is a header, add --header yes"),
    }
}

/// The columns of members and of scores, as far as the flags and the header tell.
fn named_columns(first: &Row, has_header: bool, hints: &Hints) -> Result<(Option<usize>, Option<usize>)> {
    let only = |names: &[&str]| {
        let is_match =
            |&column: &usize| has_header && names.iter().any(|name| is_called(first.cell(column), name));
        <[usize; 1]>::try_from((0..first.width()).filter(is_match).collect::<Vec<_>>())
            .ok()
            .map(|[column]| column)
    };
    let stated = |hint: &Option<String>| {
        let find = |hint: &String| {
            let numbered = hint.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
            let column = numbered.filter(|&column| column < first.width()).or_else(|| only(&[hint.trim()]));
            column.with_context(|| format!("there is not exactly one column {}", quoted(hint.as_bytes())))
        };
        hint.as_ref().map(find).transpose()
    };
    let (member, score) = (stated(&hints.member_column)?, stated(&hints.score_column)?);
    let familiar = |names: &[&str], taken| {
        only(&names[..1]).or_else(|| only(names)).filter(|&column| Some(column) != taken)
    };
    // `value` is also what clients call a member, so scores are settled first.
    let score = score.or_else(|| familiar(SCORE_NAMES, member));
    let member = member.or_else(|| familiar(MEMBER_NAMES, score));
    let measures =
        [0, 1].map(|column| has_header && first.width() == 2 && names_a_measure(first.cell(column)));
    let score = score.or((member.is_none() && measures == [false, true]).then_some(1));
    ensure!(member.is_none() || member != score, "members and scores cannot be in the same column");
    Ok((member, score))
}

/// The two columns of a row that has no others, or only empty ones.
fn only_pair(first: &Row) -> Result<[usize; 2]> {
    let width = first.width();
    let columns: Vec<_> = if width == 2 { vec![0, 1] } else { first.filled().collect() };
    let too_many =
        || format!("the row has {width} columns: choose two with --member-column and --score-column");
    columns.try_into().ok().with_context(too_many)
}

/// Decided by the first row that has a number in only one of the two columns.
fn first_looks_like_scores(
    source: &Source,
    delimiter: Delimiter,
    has_header: bool,
    pair: [usize; 2],
) -> Result<Option<bool>> {
    let mut rows = Rows::new(source, source.reader(), delimiter);
    if has_header {
        rows.next()?;
    }
    while let Some(row) = rows.next()? {
        let [first, second] = pair.map(|column| is_numeric(row.cell(column)));
        if !(first && second) {
            return Ok(Some(first));
        }
    }
    Ok(None)
}
