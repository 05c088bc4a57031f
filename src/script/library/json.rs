//! The `cjson` table, and its encoder. Strings are any bytes, not only UTF-8.

use std::ffi::c_int;

use super::Functions;
use crate::script::budget::Buffer;
use crate::script::numbers;
use crate::script::stack::{Fallible, Fault, Kind, Stack};

pub const MAX_DEPTH: usize = 1000;

pub const FUNCTIONS: Functions = &[
    ("encode", encode),
    ("decode", super::json_decode::decode),
    ("encode_number_precision", set_precision),
    ("encode_sparse_array", set_sparse_rule),
];

/// What the running script has chosen.
#[derive(Clone, Copy)]
pub struct JsonOptions {
    digits: c_int,
    /// Whether too sparse an array is written as an object, rather than refused.
    converts_sparse: bool,
    /// An array is too sparse if it is longer than `safe_length` and than this many times its items.
    sparse_ratio: usize,
    safe_length: usize,
}

impl Default for JsonOptions {
    fn default() -> Self {
        Self { digits: 14, converts_sparse: false, sparse_ratio: 2, safe_length: 10 }
    }
}

fn set_precision(stack: &mut Stack<'_>) -> Fallible<c_int> {
    let options = stack.context.json.get();
    let digits = match stack.optional_integer(1)? {
        None => options.digits,
        Some(digits @ 1..=14) => digits as c_int,
        Some(_) => return Err(Fault::Argument(1, "expected integer between 1 and 14".into())),
    };
    stack.context.json.set(JsonOptions { digits, ..options });
    stack.push_number(digits.into()).map(|()| 1)
}

fn set_sparse_rule(stack: &mut Stack<'_>) -> Fallible<c_int> {
    let mut options = stack.context.json.get();
    if stack.kind(1) != Kind::Nil {
        options.converts_sparse = stack.is_truthy(1) && stack.bytes(1) != Some(b"off");
    }
    for (index, option) in [(2, &mut options.sparse_ratio), (3, &mut options.safe_length)] {
        *option = stack.optional_integer(index)?.map_or(*option, |given| given.max(0) as usize);
    }
    stack.context.json.set(options);
    stack.push_boolean(options.converts_sparse)?;
    stack.push_number(options.sparse_ratio as f64)?;
    stack.push_number(options.safe_length as f64).map(|()| 3)
}

fn encode(stack: &mut Stack<'_>) -> Fallible<c_int> {
    if stack.arguments != 1 {
        return Err(Fault::Argument(1, "expected 1 argument".into()));
    }
    let mut encoder = Encoder { out: Buffer::new(stack.budget()), options: stack.context.json.get() };
    encoder.value(stack, 1, 1)?;
    stack.push_bytes(encoder.out.bytes()).map(|()| 1)
}

/// How many pairs a table has and, if all its keys are positions, the highest.
pub fn measure(stack: &mut Stack<'_>, table: c_int) -> Fallible<(usize, Option<usize>)> {
    let (mut pairs, mut length) = (0, Some(0));
    stack.for_each_pair(table, |stack, key, _| {
        pairs += 1;
        length = match stack.kind(key) {
            Kind::Number(key) if key >= 1.0 && key.fract() == 0.0 => {
                length.map(|length| (key as usize).max(length))
            }
            _ => None,
        };
        Ok(())
    })?;
    Ok((pairs, length))
}

fn unfit(what: &str, why: &str) -> Fault {
    Fault::Message(format!("Cannot serialise {what}: {why}"))
}

struct Encoder<'a> {
    out: Buffer<'a>,
    options: JsonOptions,
}

impl Encoder<'_> {
    fn value(&mut self, stack: &mut Stack<'_>, index: c_int, depth: usize) -> Fallible {
        match stack.kind(index) {
            Kind::Nil | Kind::Null => self.out.put(b"null"),
            Kind::Boolean(truth) => self.out.put(if truth { b"true" } else { b"false" }),
            Kind::Number(number) => self.number(number),
            Kind::String => self.string(stack.bytes(index).unwrap_or_default()),
            Kind::Table if depth > MAX_DEPTH => {
                Err(Fault::Message(format!("Cannot serialise, excessive nesting ({depth})")))
            }
            Kind::Table => match self.array_length(stack, index)? {
                Some(length) => self.array(stack, index, length, depth + 1),
                None => self.object(stack, index, depth + 1),
            },
            Kind::Function | Kind::Thread => Err(unfit(stack.type_name(index), "type not supported")),
        }
    }

    fn array_length(&self, stack: &mut Stack<'_>, table: c_int) -> Fallible<Option<usize>> {
        let JsonOptions { converts_sparse, sparse_ratio, safe_length, .. } = self.options;
        let (items, Some(length @ 1..)) = measure(stack, table)? else { return Ok(None) };
        match sparse_ratio > 0 && length > items.saturating_mul(sparse_ratio).max(safe_length) {
            false => Ok(Some(length)),
            true if converts_sparse => Ok(None),
            true => Err(unfit("table", "excessively sparse array")),
        }
    }

    fn array(&mut self, stack: &mut Stack<'_>, table: c_int, length: usize, depth: usize) -> Fallible {
        for position in 1..=length {
            self.out.put(if position == 1 { b"[" } else { b"," })?;
            stack.push_item(table, position)?;
            self.value(stack, stack.top(), depth)?;
            stack.pop();
        }
        self.out.put(b"]")
    }

    fn object(&mut self, stack: &mut Stack<'_>, table: c_int, depth: usize) -> Fallible {
        self.out.put(b"{")?;
        let mut separator: &[u8] = b"";
        stack.for_each_pair(table, |stack, key, value| {
            self.out.put(std::mem::replace(&mut separator, b","))?;
            self.key(stack, key)?;
            self.value(stack, value, depth)
        })?;
        self.out.put(b"}")
    }

    fn key(&mut self, stack: &Stack<'_>, key: c_int) -> Fallible {
        match stack.kind(key) {
            Kind::String => self.string(stack.bytes(key).unwrap_or_default())?,
            Kind::Number(number) => {
                self.out.put(b"\"")?;
                self.number(number)?;
                self.out.put(b"\"")?;
            }
            _ => return Err(unfit(stack.type_name(key), "table key must be a number or string")),
        }
        self.out.put(b":")
    }

    fn number(&mut self, number: f64) -> Fallible {
        if !number.is_finite() {
            return Err(unfit("number", "must not be NaN or Inf"));
        }
        self.out.put(numbers::format(number, self.options.digits, &mut [0; numbers::TEXT_BYTES]))
    }

    fn string(&mut self, mut rest: &[u8]) -> Fallible {
        self.out.put(b"\"")?;
        while let Some(at) = rest.iter().position(|byte| byte.is_ascii_control() || b"\"\\/".contains(byte)) {
            self.out.put(&rest[..at])?;
            match ESCAPES.iter().find(|&&(_, byte)| byte == rest[at]) {
                Some(&(letter, _)) => self.out.put(&[b'\\', letter])?,
                None => self.out.put(format!("\\u{:04x}", rest[at]).as_bytes())?,
            }
            rest = &rest[at + 1..];
        }
        self.out.put(rest)?;
        self.out.put(b"\"")
    }
}

/// What may follow a backslash, and the byte that it stands for.
pub const ESCAPES: [(u8, u8); 8] = [
    (b'"', b'"'),
    (b'\\', b'\\'),
    (b'/', b'/'),
    (b'b', 8),
    (b'f', 12),
    (b'n', b'\n'),
    (b'r', b'\r'),
    (b't', b'\t'),
];
