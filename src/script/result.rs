//! Redis's rules for turning a script's result into a reply.

use std::ffi::c_int;

use super::stack::{Fallible, Kind, Stack};
use crate::gateway::RespVersion;
use crate::protocol::{Appender, Value};

/// A value's overhead. It is doubled because a growing list may be half empty.
const VALUE_BYTES: usize = 2 * size_of::<Value>();
const MAX_SPARES: usize = 4096;
const MAX_SPARE_BYTES: usize = 128;
/// A sparse table can claim any length, so a longer list than this grows as it is read.
const MAX_PRESIZED_ITEMS: usize = 4096;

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

/// Buffers from earlier results, because allocating one for each string costs more than filling it.
#[derive(Default)]
pub struct Spares(Vec<Vec<u8>>);

impl Spares {
    /// Keeps the short strings of a result that has been sent.
    pub fn recycle(&mut self, value: Value) {
        match value {
            Value::Bytes(buffer) => self.keep(buffer),
            Value::Array(items) => items.into_iter().for_each(|item| match item {
                Value::Bytes(buffer) => self.keep(buffer),
                item => self.recycle(item),
            }),
            _ => {}
        }
    }

    #[inline(always)]
    fn keep(&mut self, buffer: Vec<u8>) {
        if buffer.capacity() <= MAX_SPARE_BYTES && self.0.len() < MAX_SPARES {
            self.0.push(buffer);
        }
    }

    #[inline(always)]
    fn copy(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut buffer = self.0.pop().unwrap_or_default();
        buffer.clear();
        Appender::new(&mut buffer).put_slice(bytes);
        buffer
    }
}

/// The reply for the value on top of the main thread's stack.
pub fn to_value(stack: &mut Stack<'_>) -> Fallible<Value> {
    let spares = &mut *stack.context.spares.borrow_mut();
    Conversion { bytes: 0, spares }.value(stack, stack.top(), 0)
}

/// A small table can refer to another many times, so the size of the reply is counted as it grows.
struct Conversion<'s> {
    bytes: usize,
    spares: &'s mut Spares,
}

impl Conversion<'_> {
    #[inline(always)]
    fn grow(&mut self, stack: &Stack<'_>, bytes: usize) -> Fallible {
        self.bytes += bytes;
        stack.budget().afford(self.bytes)?;
        stack.budget().spend(bytes)
    }

    #[inline(always)]
    fn bytes(&mut self, stack: &Stack<'_>, index: c_int) -> Fallible<Vec<u8>> {
        let bytes = stack.bytes(index).unwrap_or_default();
        self.grow(stack, bytes.len())?;
        Ok(self.spares.copy(bytes))
    }

    fn text_on_top(&mut self, stack: &Stack<'_>) -> Fallible<String> {
        Ok(String::from_utf8_lossy(&self.bytes(stack, -1)?).into_owned())
    }

    fn value(&mut self, stack: &mut Stack<'_>, index: c_int, depth: usize) -> Fallible<Value> {
        self.grow(stack, VALUE_BYTES)?;
        Ok(match stack.kind(index) {
            Kind::Number(number) => Value::Integer(number as i64),
            Kind::String => Value::Bytes(self.bytes(stack, index)?),
            Kind::Boolean(truth) if stack.context.version.get() == RespVersion::Three => Value::Truth(truth),
            Kind::Boolean(true) => Value::Integer(1),
            Kind::Table if depth == Value::MAX_DEPTH => {
                stack.budget().note_limit();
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
        if stack.is_plain_list(table) {
            return self.list(stack, table, depth).map(Value::Array);
        }
        for name in [Error, Status, Double, BigNumber, Verbatim, Map, Set] {
            stack.push_copy(name.index())?;
            let (kind, field) = (stack.get(table), stack.top());
            match (name, kind) {
                (Error, Kind::String) => return self.text_on_top(stack).map(Value::Error),
                (Status, Kind::String) => return self.text_on_top(stack).map(Value::Status),
                (Double, Kind::Number(number)) => return Ok(Value::Real(number)),
                (BigNumber, Kind::String) => return self.bytes(stack, field).map(Value::Bytes),
                (Verbatim, Kind::Table) if stack.push_field(field, "string")? == Kind::String => {
                    let text = String::from_utf8(self.bytes(stack, -1)?);
                    return Ok(text.map_or_else(|binary| Value::Bytes(binary.into_bytes()), Value::Text));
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
        self.list(stack, table, depth).map(Value::Array)
    }

    fn list(&mut self, stack: &mut Stack<'_>, table: c_int, depth: usize) -> Fallible<Vec<Value>> {
        let room = stack.len(table).min(MAX_PRESIZED_ITEMS);
        self.grow(stack, room * size_of::<Value>())?;
        let mut items = Vec::with_capacity(room);
        stack.for_each_item(table, |stack, item, kind| {
            // Most items are strings, so skip the recursive call for them.
            if kind == Kind::String {
                self.grow(stack, VALUE_BYTES)?;
                items.push(Value::Bytes(self.bytes(stack, item)?));
            } else {
                items.push(self.value(stack, item, depth)?);
            }
            Ok(())
        })?;
        // Each item has been counted itself, so take back the room that was counted for it in advance.
        self.bytes -= room.min(items.len()) * size_of::<Value>();
        Ok(items)
    }
}
