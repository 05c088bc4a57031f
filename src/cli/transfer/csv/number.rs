//! Scores as people write them: with a decimal point or comma, and perhaps separators of thousands.

use std::borrow::Cow;

use anyhow::{Context, Result, ensure};

use super::Mark;
use crate::cli::transfer::quoted;
use crate::protocol::Score;

/// What separates thousands beside either decimal mark: spaces of several widths, and Swiss apostrophes.
const SEPARATORS: [char; 6] = [' ', '\u{a0}', '\u{2009}', '\u{202f}', '\'', '’'];
/// A double holds every integer of up to this many digits.
const SAFE_DIGITS: usize = 15;

/// The score in a cell, if `mark` is the decimal mark.
pub fn parse(cell: &str, mark: Mark) -> Option<Score> {
    Score::parse(normalize(cell, mark)?.as_bytes())
}

/// Whether a cell holds a score with either mark.
pub fn is_number(cell: &str) -> bool {
    parse(cell, Mark::Point).or_else(|| parse(cell, Mark::Comma)).is_some()
}

/// Like [`parse`], but says what is wrong, and refuses an integer that a double would round.
pub fn score(cell: &str, mark: Mark) -> Result<Score> {
    ensure!(!cell.trim().is_empty(), "the score is missing");
    let shown = || quoted(cell.trim().as_bytes());
    let parsed = normalize(cell, mark).and_then(|text| Some((Score::parse(text.as_bytes())?, text)));
    let (score, text) = parsed.with_context(|| {
        let example = if mark == Mark::Point { "1234.5" } else { "1234,5" };
        format!("the score {} is not a number such as {example}, -2e9 or inf", shown())
    })?;
    ensure!(
        !is_rounded_integer(&text, score),
        "the score {} would be rounded to {score}, as a double holds every integer only up to 2^53: use a \
         coarser unit, or append e0 to have it rounded",
        shown()
    );
    Ok(score)
}

/// The text with a decimal point and no separators; `None` if those do not set off groups of three digits.
fn normalize(cell: &str, mark: Mark) -> Option<Cow<'_, str>> {
    let (decimal, other) = if mark == Mark::Point { ('.', ',') } else { (',', '.') };
    let text = cell.trim();
    if text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'.' && decimal == '.')
    {
        return Some(text.into());
    }
    let is_separator = |letter| letter == other || SEPARATORS.contains(&letter);
    let text = text.replace('−', "-");
    let (whole, fraction) = text.split_once(decimal).unwrap_or((&text, ""));
    let is_grouped = |separator: char| {
        let mut groups = whole.trim_start_matches(['+', '-']).split(separator);
        let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
        groups
            .next()
            .is_some_and(|top| (1..=3).contains(&top.len()) && is_digits(top) && !top.starts_with('0'))
            && groups.all(|group| group.len() == 3 && is_digits(group))
    };
    let is_valid = whole.chars().find(|&letter| is_separator(letter)).is_none_or(is_grouped);
    (is_valid && !fraction.contains(is_separator))
        .then(|| text.replace(is_separator, "").replace(decimal, ".").into())
}

/// An export pads the shortest digits of some large scores with zeros, so a score's own text counts as exact.
fn is_rounded_integer(text: &str, score: Score) -> bool {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let digits = whole.trim_start_matches(['+', '-', '0']);
    digits.len() > SAFE_DIGITS
        && digits.bytes().all(|byte| byte.is_ascii_digit())
        && fraction.bytes().all(|byte| byte == b'0')
        && digits != format!("{:.0}", score.get().abs())
        && text.as_bytes() != score.text().as_bytes()
}
