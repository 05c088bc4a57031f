//! Finds the header, and the columns that it names.

use std::cmp::Reverse;

use anyhow::{Context, Result, ensure};

use super::rows::Row;
use super::{Hints, extras};
use crate::cli::transfer::quoted;

/// What headers call each column. The first name outranks the others.
const MEMBER_NAMES: &[&str] =
    &["member", "members", "name", "player", "user", "username", "id", "item", "key"];
const SCORE_NAMES: &[&str] =
    &["score", "scores", "points", "value", "rating", "price", "priority", "timestamp"];
/// In a file of two columns, a second column whose name ends in one of these has the scores, as in `page_views`.
const MEASURES: &[&str] =
    &["amount", "count", "elo", "highscore", "time", "total", "views", "votes", "weight", "wins", "xp"];

const MAX_LISTED_COLUMNS: usize = 20;

/// Finds the row that looks most like a header. It has no number, and the most familiar names. If no row has such
/// a name, it is the widest row above the first number.
pub fn find(rows: &[Row], hints: &Hints) -> Option<usize> {
    let first_number = rows.iter().position(|row| row.is_split() && row.has_number()).unwrap_or(rows.len());
    (rows.iter().enumerate())
        .filter(|(_, row)| row.is_split() && !row.has_number())
        .map(|(index, row)| (index, names_in(row, hints), row.width()))
        .filter(|&(index, names, _)| names > 0 || index < first_number)
        .min_by_key(|&(_, names, width)| Reverse((names, width)))
        .map(|(index, ..)| index)
}

/// How many of the columns a row calls by a familiar name, or by the one that the user gave.
pub fn names_in(row: &Row, hints: &Hints) -> usize {
    let has = |stated: &Option<String>, names: &[&str]| {
        let mut names = names.iter().copied().chain(stated.as_deref().filter(|column| is_name(column)));
        names.any(|name| row.cells.iter().any(|cell| is_called(cell, name)))
    };
    let ends_in_measure = !row.has_number() && is_measure(row.cell(row.width() - 1));
    usize::from(has(&hints.member_column, MEMBER_NAMES))
        + usize::from(has(&hints.score_column, SCORE_NAMES) || ends_in_measure)
        + usize::from(has(&hints.value_column, &[]))
}

/// Whether the flags say that there is a header. Choosing a column by name implies one.
pub fn stated(hints: &Hints) -> Option<bool> {
    let mut columns = hints.member_column.iter().chain(&hints.score_column).chain(&hints.value_column);
    hints.header.or(columns.any(|column| is_name(column)).then_some(true))
}

/// The columns, as far as the flags and the header tell.
pub struct Named {
    pub member: Option<usize>,
    pub score: Option<usize>,
    pub value: Option<usize>,
    pub expiry: Option<usize>,
}

pub fn named_columns(first: &Row, is_header: bool, hints: &Hints) -> Result<Named> {
    let only = |names: &[&str], except: Option<usize>| {
        let is_match = |&column: &usize| {
            Some(column) != except && names.iter().any(|name| is_called(first.cell(column), name))
        };
        let mut matches = (0..first.width()).filter(is_match);
        matches.next().filter(|_| is_header && matches.next().is_none())
    };
    let stated = |hint: &Option<String>| {
        let find = |hint: &String| {
            let numbered = hint.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
            let column = numbered.filter(|&column| column < first.width()).or_else(|| only(&[hint], None));
            column.with_context(|| {
                format!("there is not exactly one column {} among {}", quoted(hint.as_bytes()), list(first))
            })
        };
        hint.as_ref().map(find).transpose()
    };
    let (member, score) = (stated(&hints.member_column)?, stated(&hints.score_column)?);
    let value = stated(&hints.value_column)?.or_else(|| only(&[extras::VALUE], None));
    let familiar = |names: &[&str], taken| {
        only(&names[..1], value).or_else(|| only(names, value)).filter(|&column| Some(column) != taken)
    };
    // `value` is also what clients call a member, so scores are settled first.
    let score = score.or_else(|| familiar(SCORE_NAMES, member));
    let member = member.or_else(|| familiar(MEMBER_NAMES, score));
    let measures = [0, 1].map(|column| is_header && first.width() == 2 && is_measure(first.cell(column)));
    let score = score.or((member.is_none() && value.is_none() && measures == [false, true]).then_some(1));
    if value.is_some() {
        ensure!(value != member && value != score, "the values need a column of their own");
    } else {
        ensure!(member.is_none() || member != score, "members and scores cannot be in the same column");
    }
    Ok(Named { member, score, value, expiry: only(&[extras::EXPIRY], None) })
}

/// A row's cells with their numbers, for the user to choose from.
pub fn list(row: &Row) -> String {
    let label = |column| format!("{} {}", column + 1, quoted(row.cell(column).trim().as_bytes()));
    let labels: Vec<_> = (0..row.width().min(MAX_LISTED_COLUMNS)).map(label).collect();
    labels.join(", ") + if row.width() > MAX_LISTED_COLUMNS { " and more" } else { "" }
}

fn is_name(column: &str) -> bool {
    column.parse::<usize>().is_err()
}

fn is_called(cell: &str, name: &str) -> bool {
    cell.trim().eq_ignore_ascii_case(name.trim()) || name == "score" && extras::states_kind(cell)
}

fn is_measure(cell: &str) -> bool {
    let last_word = cell.trim().rsplit([' ', '_']).next().unwrap_or_default();
    SCORE_NAMES.iter().chain(MEASURES).any(|name| is_called(last_word, name))
}
