//! Scores with a decimal point or a decimal comma.

use super::Mark;
use crate::protocol::Score;

/// The score in a cell, with either decimal mark.
pub fn parse(cell: &str) -> Option<Score> {
    let text = cell.trim();
    Score::parse(text.as_bytes())
        .or_else(|| Score::parse(text.replace(',', ".").replace('−', "-").as_bytes()))
}

/// Whether a cell is meant as a number, valid or not.
pub fn is_numeric(cell: &str) -> bool {
    let is_digits = cell.contains(|c: char| c.is_ascii_digit())
        && cell.trim().chars().all(|c| c.is_ascii_digit() || "+-.,".contains(c));
    is_digits || parse(cell).is_some()
}

/// The mark in a valid score, and whether it could just as well separate thousands, as in `1,234`.
pub fn mark(cell: &str) -> Option<(Mark, bool)> {
    let (whole, fraction) = cell.trim().trim_start_matches(['+', '-', '−']).split_once(['.', ','])?;
    let may_group = (1..=3).contains(&whole.len())
        && !whole.starts_with('0')
        && fraction.len() == 3
        && fraction.bytes().all(|byte| byte.is_ascii_digit());
    Some((if cell.contains(',') { Mark::Comma } else { Mark::Point }, may_group))
}
