//! Redis's rules for turning a command's reply into Lua values, and a script's result into a reply.

use std::ffi::c_int;

use super::stack::{Fallible, Kind, Stack};
use crate::gateway::RespVersion;
use crate::protocol::{Value, parse_integer};

/// Strings that every run needs, which are kept at the bottom of the main thread's stack.
#[derive(Clone, Copy)]
pub enum Name {
    Keys = 1,
    Arguments,
    Error,
    Status,
    Double,
    BigNumber,
    Verbatim,
    Map,
    Set,
}

impl Name {
    pub const ALL: [&str; 9] =
        ["KEYS", "ARGV", "err", "ok", "double", "big_number", "verbatim_string", "map", "set"];

    pub fn index(self) -> c_int {
        self as c_int
    }
}

/// Pushes `{name = value}`, where `push_value` pushes the value.
pub fn push_tagged(
    stack: &mut Stack<'_>,
    name: &str,
    push_value: impl FnOnce(&mut Stack<'_>) -> Fallible,
) -> Fallible {
    let table = stack.push_table(0)?;
    stack.push_bytes(name.as_bytes())?;
    push_value(stack)?;
    stack.set(table)
}

/// Pushes the reply that `resp` starts with, and moves past it. The gateway wrote it, so it is whole.
pub fn push_reply(stack: &mut Stack<'_>, resp: &mut &[u8]) -> Fallible {
    let end = resp.iter().position(|&byte| byte == b'\r').ok_or("a reply is cut short")?;
    let (marker, line) = (resp[0], &resp[1..end]);
    *resp = &resp[end + 2..];
    let integer = parse_integer(line).unwrap_or(0);
    let length = integer as usize;
    match marker {
        b':' => stack.push_number(integer as f64),
        b'$' | b'*' if integer < 0 => stack.push_boolean(false),
        b'$' => stack.push_bytes(take_bulk(resp, length)),
        b'*' => {
            let list = stack.push_table(length)?;
            (1..=length).try_for_each(|position| {
                push_reply(stack, resp)?;
                stack.set_item(list, position)
            })
        }
        b'+' => push_tagged(stack, "ok", |stack| stack.push_bytes(line)),
        b'-' => push_tagged(stack, "err", |stack| stack.push_bytes(line)),
        b'#' => stack.push_boolean(line == b"t"),
        b',' => {
            let number = str::from_utf8(line).ok().and_then(|text| text.parse().ok());
            push_tagged(stack, "double", |stack| stack.push_number(number.unwrap_or(f64::NAN)))
        }
        b'%' | b'~' => push_tagged(stack, if marker == b'%' { "map" } else { "set" }, |stack| {
            let table = stack.push_table(0)?;
            (0..length).try_for_each(|_| {
                push_reply(stack, resp)?;
                if marker == b'%' { push_reply(stack, resp) } else { stack.push_boolean(true) }?;
                stack.set(table)
            })
        }),
        b'=' => push_tagged(stack, "verbatim_string", |stack| {
            let text = take_bulk(resp, length);
            push_tagged(stack, "format", |stack| stack.push_bytes(&text[..3]))?;
            stack.push_bytes(b"string")?;
            stack.push_bytes(&text[4..])?;
            stack.set(-3)
        }),
        _ => stack.push_nil(),
    }
}

fn take_bulk<'r>(resp: &mut &'r [u8], length: usize) -> &'r [u8] {
    let bulk = &resp[..length];
    *resp = &resp[length + 2..];
    bulk
}

/// The reply for the value on top of the main thread's stack.
pub fn to_value(stack: &mut Stack<'_>) -> Fallible<Value> {
    Conversion { bytes: 0 }.value(stack, stack.top(), 0)
}

/// A small table can refer to another many times, so the size of the reply is counted as it grows.
struct Conversion {
    bytes: usize,
}

impl Conversion {
    fn grow(&mut self, stack: &Stack<'_>, bytes: usize) -> Fallible {
        self.bytes += bytes;
        stack.budget().afford(self.bytes)?;
        stack.budget().spend(bytes)
    }

    fn bytes(&mut self, stack: &Stack<'_>, index: c_int) -> Fallible<Vec<u8>> {
        let bytes = stack.bytes(index).unwrap_or_default();
        self.grow(stack, bytes.len())?;
        Ok(bytes.to_vec())
    }

    fn text_on_top(&mut self, stack: &Stack<'_>) -> Fallible<String> {
        Ok(String::from_utf8_lossy(&self.bytes(stack, -1)?).into_owned())
    }

    fn value(&mut self, stack: &mut Stack<'_>, index: c_int, depth: usize) -> Fallible<Value> {
        self.grow(stack, 2 * size_of::<Value>())?;
        Ok(match stack.kind(index) {
            Kind::Number(number) => Value::Integer(number as i64),
            Kind::String => Value::Bytes(self.bytes(stack, index)?),
            Kind::Boolean(truth) if stack.context.version.get() == RespVersion::Three => Value::Truth(truth),
            Kind::Boolean(true) => Value::Integer(1),
            Kind::Table if depth == Value::MAX_DEPTH => {
                return Err("reply exceeds the limit of 128 levels".into());
            }
            Kind::Table => {
                let top = stack.top();
                let value = self.table(stack, index, depth + 1)?;
                stack.truncate(top);
                value
            }
            _ => Value::Nil,
        })
    }

    fn table(&mut self, stack: &mut Stack<'_>, table: c_int, depth: usize) -> Fallible<Value> {
        use Name::{BigNumber, Double, Error, Map, Set, Status, Verbatim};
        for name in [Error, Status, Double, BigNumber, Verbatim, Map, Set] {
            stack.push_copy(name.index())?;
            let (kind, field) = (stack.get(table), stack.top());
            match (name, kind) {
                (Error, Kind::String) => return self.text_on_top(stack).map(Value::Error),
                (Status, Kind::String) => return self.text_on_top(stack).map(Value::Status),
                (Double, Kind::Number(number)) => return Ok(Value::Real(number)),
                (BigNumber, Kind::String) => return self.bytes(stack, field).map(Value::Bytes),
                (Verbatim, Kind::Table) if stack.push_field(field, "string")? == Kind::String => {
                    return self.text_on_top(stack).map(Value::Text);
                }
                (Map, Kind::Table) => {
                    let mut pairs = Vec::new();
                    stack.for_each_pair(field, |stack, key, value| {
                        pairs.push((self.value(stack, key, depth)?, self.value(stack, value, depth)?));
                        Ok(())
                    })?;
                    return Ok(Value::Map(pairs));
                }
                (Set, Kind::Table) => {
                    let mut items = Vec::new();
                    stack.for_each_pair(field, |stack, key, _| {
                        self.value(stack, key, depth).map(|key| items.push(key))
                    })?;
                    return Ok(Value::Set(items));
                }
                _ => stack.truncate(field - 1),
            }
        }
        let mut items = Vec::new();
        while stack.push_item(table, items.len() + 1)? != Kind::Nil {
            items.push(self.value(stack, stack.top(), depth)?);
            stack.pop();
        }
        Ok(Value::Array(items))
    }
}
