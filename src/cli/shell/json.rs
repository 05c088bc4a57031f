//! Answers as JSON, for programs.

use std::collections::HashSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::ser::{Serialize, Serializer};

use super::answer::Answer;
use super::escape::is_unsafe;
use super::text::real_text;
use crate::protocol::{Score, Value};

/// One line, which is as safe on a terminal as the text form.
pub fn render(answer: &Answer) -> String {
    let json = serde_json::to_string(answer).expect("every key is a string");
    let mut safe = String::with_capacity(json.len());
    for c in json.chars() {
        if is_unsafe(c) { safe += &format!("\\u{:04x}", u32::from(c)) } else { safe.push(c) }
    }
    safe
}

impl Serialize for Answer {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Value(value) => Json(value).serialize(out),
            Self::Table { columns, cells } => {
                out.collect_seq(cells.chunks(columns.len()).map(|row| Row(columns, row)))
            }
            Self::Parts(parts) => out.collect_map(parts.iter().map(|(name, part)| (name, part))),
            Self::Sequence(answers) => answers.serialize(out),
        }
    }
}

struct Row<'a>(&'a [&'a str], &'a [Value]);

impl Serialize for Row<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(self.0.iter().zip(self.1.iter().map(Json)))
    }
}

struct Json<'a>(&'a Value);

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Nil => out.serialize_none(),
            Value::Integer(integer) => integer.serialize(out),
            Value::Real(real) => match Score::new(*real).and_then(Score::as_integer) {
                Some(integer) => integer.serialize(out),
                None if real.is_finite() => real.serialize(out),
                None => real_text(*real).serialize(out),
            },
            Value::Truth(truth) => truth.serialize(out),
            Value::Bytes(bytes) => match str::from_utf8(bytes) {
                Ok(text) => text.serialize(out),
                Err(_) => out.collect_map([("base64", BASE64_STANDARD.encode(bytes))]),
            },
            Value::Status(text) | Value::Text(text) => text.serialize(out),
            Value::Error(text) => out.collect_map([("error", text)]),
            Value::Array(items) | Value::Set(items) => out.collect_seq(items.iter().map(Json)),
            Value::Map(pairs) if fits_an_object(pairs) => {
                out.collect_map(pairs.iter().map(|(name, value)| (Json(name), Json(value))))
            }
            Value::Map(pairs) => out.collect_seq(pairs.iter().map(|(name, value)| [Json(name), Json(value)])),
        }
    }
}

/// A JSON object needs names that are text and distinct. A stream entry's fields may be binary, or repeat.
fn fits_an_object(pairs: &[(Value, Value)]) -> bool {
    let mut seen = HashSet::new();
    pairs.iter().all(|(name, _)| match name {
        Value::Status(text) => seen.insert(text.as_str()),
        Value::Bytes(bytes) => str::from_utf8(bytes).is_ok_and(|text| seen.insert(text)),
        _ => false,
    })
}
