//! Works out a file's delimiter, whether it has a header, and which columns to take.

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;

use super::number::is_numeric;
use super::rows::{Row, Rows, at};
use super::{Delimiter, Hints};
use crate::transfer::quoted;
use crate::transfer::source::Source;

/// What headers call each column. The first name outranks the others.
const MEMBER_NAMES: &[&str] =
    &["member", "members", "name", "player", "user", "username", "id", "item", "key"];
const SCORE_NAMES: &[&str] =
    &["score", "scores", "points", "value", "rating", "price", "priority", "timestamp"];

pub struct Layout {
    pub delimiter: Delimiter,
    pub header: Option<Row>,
    /// No row may have more cells.
    pub width: usize,
    pub member: usize,
    pub score: usize,
    /// Only the look of the cells says that scores come first.
    pub is_reversed_by_guess: bool,
}

impl Layout {
    pub fn detect(source: &Source, hints: &Hints) -> Result<Self> {
        let (delimiter, first) = first_row(source, hints)?;
        let complain = |complaint| at(source, first.offset, complaint);
        let has_header = has_header(&first, hints).map_err(complain)?;
        let columns = named_columns(&first, has_header, hints).map_err(complain)?;
        let (member, score) = match columns {
            Some(columns) => columns,
            None => columns_by_look(source, delimiter, has_header)?.ok_or_else(|| {
                at(
                    source,
                    first.offset,
                    "either column could be the scores: add the header member,score or --score-column",
                )
            })?,
        };
        Ok(Self {
            delimiter,
            width: first.width().max(member.max(score) + 1),
            header: has_header.then_some(first),
            member,
            score,
            is_reversed_by_guess: columns.is_none() && score == 0,
        })
    }
}

/// The first row, split at the delimiter that makes most sense of it.
fn first_row(source: &Source, hints: &Hints) -> Result<(Delimiter, Row)> {
    let delimiters =
        if hints.delimiter.is_some() { hints.delimiter.as_slice() } else { Delimiter::value_variants() };
    let mut readings = Vec::new();
    for &delimiter in delimiters {
        match Rows::new(source, source.reader(), delimiter).next() {
            Ok(None) => bail!("the file has no rows"),
            Ok(Some(row)) => readings.push((sense(row), Ok((delimiter, row.clone())))),
            Err(error) => readings.push((1, Err(error))),
        }
    }
    readings.sort_by_key(|&(sense, _)| sense);
    let (sense, best) = readings.pop().expect("there is a delimiter");
    let (delimiter, row) = best?;
    let complaint = match readings.last() {
        _ if sense == 0 => "expected a member and a score, separated by a comma, a semicolon or a tab",
        Some(&(rival, _)) if rival == sense => "the row can be split in more than one way: add --delimiter",
        _ => return Ok((delimiter, row)),
    };
    Err(at(source, row.offset, complaint))
}

fn sense(row: &Row) -> u8 {
    match row.width() {
        ..2 => 0,
        _ if row.cells.iter().any(is_numeric) || has_known_name(row) => 3,
        _ => 2,
    }
}

fn is_called(cell: &str, name: &str) -> bool {
    cell.trim().eq_ignore_ascii_case(name)
}

fn has_known_name(row: &Row) -> bool {
    row.cells.iter().any(|cell| MEMBER_NAMES.iter().chain(SCORE_NAMES).any(|name| is_called(cell, name)))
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
        None if first.cells.iter().any(is_numeric) => Ok(false),
        None if has_known_name(first) => Ok(true),
        None => bail!("the row has no valid score: if it is a header, add --header yes"),
    }
}

/// The columns of members and of scores, as far as the flags and the header tell.
fn named_columns(first: &Row, has_header: bool, hints: &Hints) -> Result<Option<(usize, usize)>> {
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
    match (member.or_else(|| familiar(MEMBER_NAMES, score)), score, first.width()) {
        (Some(member), Some(score), _) => {
            ensure!(member != score, "members and scores cannot be in the same column");
            Ok(Some((member, score)))
        }
        (Some(member), None, 2) => Ok(Some((member, 1 - member))),
        (None, Some(score), 2) => Ok(Some((1 - score, score))),
        (None, None, 2) => Ok(None),
        (.., width) => {
            bail!("the row has {width} columns: choose two with --member-column and --score-column")
        }
    }
}

/// Of two columns, the scores are in the one that first has a number when the other has none.
fn columns_by_look(
    source: &Source,
    delimiter: Delimiter,
    has_header: bool,
) -> Result<Option<(usize, usize)>> {
    let mut rows = Rows::new(source, source.reader(), delimiter);
    if has_header {
        rows.next()?;
    }
    while let Some(row) = rows.next()? {
        match [0, 1].map(|column| is_numeric(row.cell(column))) {
            [true, true] => {}
            [true, false] => return Ok(Some((1, 0))),
            [false, _] => return Ok(Some((0, 1))),
        }
    }
    Ok(None)
}
