//! Answers as lines for people.

use console::measure_text_width;

use super::answer::Answer;
use super::escape;
use crate::protocol::{Score, Value};

/// Columns are padded to this width at most, so that one long cell does not widen every row.
pub const MAX_PADDED_WIDTH: usize = 64;
const EMPTY: &str = "(empty)";

pub fn lines(answer: &Answer) -> Vec<String> {
    match answer {
        Answer::Value(value) => value_lines(value),
        Answer::Table { columns, cells } => table(columns, cells, usize::MAX),
        Answer::Parts(parts) => {
            labelled(parts.iter().map(|(name, part)| ((*name).to_owned(), lines(part))).collect())
        }
        Answer::Sequence(answers) => numbered(answers.iter().map(lines)),
    }
}

/// Text to the left and numbers to the right of their columns. Text is cut to `max_text_width`. A map takes a
/// line for each of its names.
pub fn table(columns: &[&str], cells: &[Value], max_text_width: usize) -> Vec<String> {
    let Some(first_row) = cells.get(..columns.len()) else { return vec![EMPTY.into()] };
    let cell_lines = |cell: &Value| match cell {
        Value::Bytes(bytes) => {
            vec![console::truncate_str(&escape::word(bytes), max_text_width, "…").into_owned()]
        }
        Value::Array(items) => vec![items.iter().flat_map(value_lines).collect::<Vec<_>>().join(" ")],
        _ => value_lines(cell),
    };
    let mut texts: Vec<_> = columns.iter().map(|&name| name.to_owned()).collect();
    for row in cells.chunks(columns.len()) {
        let mut blocks: Vec<_> = row.iter().map(|cell| cell_lines(cell).into_iter()).collect();
        while blocks.iter().any(|block| block.len() > 0) {
            texts.extend(blocks.iter_mut().map(|block| block.next().unwrap_or_default()));
        }
    }
    let widths: Vec<_> =
        (0..columns.len()).map(|column| width(texts[column..].iter().step_by(columns.len()))).collect();
    let line = |row: &[String]| {
        let padded = row.iter().zip(&widths).zip(first_row).map(|((text, &width), sample)| match sample {
            Value::Bytes(_) | Value::Map(_) => text.clone() + &padding(text, width),
            _ => padding(text, width) + text,
        });
        padded.collect::<Vec<_>>().join("  ").trim_end_matches(' ').to_owned()
    };
    texts.chunks(columns.len()).map(line).collect()
}

fn value_lines(value: &Value) -> Vec<String> {
    let is_nested = |item: &Value| matches!(item, Value::Array(_) | Value::Set(_) | Value::Map(_));
    let line = match value {
        Value::Nil => "(nil)".into(),
        Value::Integer(integer) => integer.to_string(),
        Value::Real(real) => real_text(*real),
        Value::Truth(truth) => truth.to_string(),
        Value::Bytes(bytes) => escape::word(bytes),
        Value::Status(text) => escape::word(text.as_bytes()),
        Value::Error(text) => format!("(error) {}", escape::word(text.as_bytes())),
        Value::Text(text) => return escape::prose(text).split('\n').map(String::from).collect(),
        Value::Array(items) | Value::Set(items) if items.is_empty() || items.iter().any(is_nested) => {
            return numbered(items.iter().map(value_lines));
        }
        Value::Array(items) | Value::Set(items) => return items.iter().flat_map(value_lines).collect(),
        Value::Map(pairs) => {
            return labelled(
                pairs.iter().map(|(name, value)| (value_lines(name).join(" "), value_lines(value))).collect(),
            );
        }
    };
    vec![line]
}

pub fn real_text(real: f64) -> String {
    Score::new(real).map_or_else(|| "nan".into(), |score| score.to_string())
}

fn numbered(blocks: impl Iterator<Item = Vec<String>>) -> Vec<String> {
    labelled((1..).zip(blocks).map(|(number, block)| (format!("{number})"), block)).collect())
}

/// Each block of lines beside its label.
fn labelled(blocks: Vec<(String, Vec<String>)>) -> Vec<String> {
    if blocks.is_empty() {
        return vec![EMPTY.into()];
    }
    let width = width(blocks.iter().map(|(label, _)| label));
    let mut lines = Vec::new();
    for (mut label, block) in blocks {
        for line in block {
            lines.push(format!("{label}{}  {line}", padding(&label, width)));
            label.clear();
        }
    }
    lines
}

fn width<'a>(texts: impl Iterator<Item = &'a String>) -> usize {
    texts.map(|text| measure_text_width(text)).max().unwrap_or(0).min(MAX_PADDED_WIDTH)
}

fn padding(text: &str, width: usize) -> String {
    " ".repeat(width.saturating_sub(measure_text_width(text)))
}
