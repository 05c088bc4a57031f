//! Numbers as people write them: with a decimal point or comma, and perhaps separators of thousands.

use std::borrow::Cow;

use anyhow::{Context, Result, ensure};

use super::Mark;
use crate::cli::transfer::quoted;
use crate::protocol::{Score, limits};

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
    exact_double("score", cell, mark, "add --kind int64 to keep it exact")
}

/// The score of a set of integers.
pub fn integer_score(cell: &str, mark: Mark) -> Result<Score> {
    let (_, text) = read("score", cell, mark)?;
    // A spreadsheet writes a long integer with an exponent, and loses its last digits.
    let is_whole = |score: &Score| !score.is_integer() || !text.contains(['e', 'E']);
    let integer = Score::parse_exact(text.as_bytes()).filter(is_whole).and_then(Score::exact_integer);
    integer.map(Score::integer).with_context(|| {
        format!(
            "the score {} is not a 64-bit integer with all its digits, which an int64 set needs",
            shown(cell)
        )
    })
}

pub fn value(cell: &str, mark: Mark) -> Result<f64> {
    let value = exact_double("value", cell, mark, "use a coarser unit")?.get();
    ensure!(value.is_finite(), "the value {} is not finite", shown(cell));
    Ok(value)
}

/// A member's expiry. An empty cell means none.
pub fn expiry_ms(cell: &str) -> Result<Option<i64>> {
    let parse = |text: &str| {
        let at_ms = text.parse().ok().filter(|at_ms| (1..=limits::LATEST_MEMBER_EXPIRY_MS).contains(at_ms));
        at_ms.with_context(|| format!("the expiry {} is not a Unix time in whole milliseconds", shown(cell)))
    };
    Some(cell.trim()).filter(|text| !text.is_empty()).map(parse).transpose()
}

#[inline]
fn exact_double(what: &str, cell: &str, mark: Mark, remedy: &str) -> Result<Score> {
    let (number, text) = read(what, cell, mark)?;
    ensure!(
        !is_rounded_integer(&text, number),
        "the {what} {} would be rounded to {number}, as a double holds every integer only up to 2^53: \
         {remedy}, or append e0 to have it rounded",
        shown(cell)
    );
    Ok(number)
}

/// The nearest double to a cell's number, and its normalized text.
#[inline]
fn read<'c>(what: &str, cell: &'c str, mark: Mark) -> Result<(Score, Cow<'c, str>)> {
    ensure!(!cell.trim().is_empty(), "the {what} is missing");
    let parsed = normalize(cell, mark).and_then(|text| Some((Score::parse(text.as_bytes())?, text)));
    parsed.with_context(|| {
        let example = if mark == Mark::Point { "1234.5" } else { "1234,5" };
        format!("the {what} {} is not a number such as {example} or -2e9", shown(cell))
    })
}

fn shown(cell: &str) -> String {
    quoted(cell.trim().as_bytes())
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
