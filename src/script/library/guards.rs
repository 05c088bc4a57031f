//! Guards for those of Lua's library functions that could overrun memory, outlast the time limit or change a
//! sealed table. Where a check before the call is not enough, the function is replaced.

use std::ffi::c_int;

use mlua_sys::LUA_MULTRET;

use super::Functions;
use crate::script::stack::{Fallible, Fault, Kind, RUN_GUARDED, Stack};

/// No table within the memory limit has more items, though a sparse one can claim to.
const MAX_ITEMS: i64 = 1 << 24;
const MAX_ARGUMENT_BYTES: usize = 256 << 20;

pub const BASE: Functions = &[
    ("pcall", pcall),
    ("loadstring", loadstring),
    ("unpack", unpack),
    ("rawset", |stack| check_writable(stack).map(|()| RUN_GUARDED)),
];
pub const TABLE: Functions = &[("insert", |stack| shift(stack, 3)), ("remove", |stack| shift(stack, 2))];
pub const MATH: Functions = &[("max", read_arguments), ("min", read_arguments)];
pub const STRING: Functions = &[("format", read_arguments), ("char", read_arguments)];
pub const OS: Functions =
    &[("clock", |stack| stack.push_number((stack.budget().stopwatch)() as f64 / 1e9).map(|()| 1))];
/// For `sandbox.lua` alone.
pub const PRIVATE: Functions = &[
    ("is_native", |stack| stack.push_boolean(stack.is_native(1)).map(|()| 1)),
    ("check_clock", |stack| stack.budget().check_clock().map(|()| 0)),
    ("seal", |stack| {
        stack.seal(1);
        Ok(1)
    }),
    ("supervise", |stack| {
        stack.supervise(1);
        Ok(1)
    }),
];

/// Redis's `pcall` gives the text of a command's error, not its table.
fn pcall(stack: &mut Stack<'_>) -> Fallible<c_int> {
    if stack.arguments == 0 {
        return Err(Fault::Argument(1, "value expected".into()));
    }
    // SAFETY: no argument is borrowed.
    unsafe { stack.release_arguments() };
    match stack.call(stack.top() - 1, LUA_MULTRET, 0) {
        Ok(()) => {
            stack.push_boolean(true)?;
            stack.insert(1);
            Ok(stack.top())
        }
        Err(Fault::Thrown) => {
            let mut error = stack.top();
            if stack.kind(error) == Kind::Table && stack.push_field(error, "err")? == Kind::String {
                error += 1;
            }
            stack.push_boolean(false)?;
            stack.push_copy(error).map(|()| 2)
        }
        Err(fault) => Err(fault),
    }
}

fn loadstring(stack: &mut Stack<'_>) -> Fallible<c_int> {
    let text = stack.string_argument(1)?;
    match stack.compile(text, stack.string_argument(2).unwrap_or(text)) {
        Err(Fault::Thrown) => {
            stack.push_nil()?;
            stack.push_copy(-2).map(|()| 2)
        }
        loaded => loaded.map(|()| 1),
    }
}

/// An argument as the C `int` that Lua's function will see.
fn position(stack: &Stack<'_>, index: c_int) -> Fallible<Option<i64>> {
    match stack.optional_integer(index)? {
        Some(position) if position.unsigned_abs() >= c_int::MAX as u64 => {
            Err(Fault::Argument(index, "position out of bounds".into()))
        }
        position => Ok(position),
    }
}

/// Lua's count of the results can overflow (CVE-2025-46817).
fn unpack(stack: &mut Stack<'_>) -> Fallible<c_int> {
    if stack.arguments > 1 && stack.kind(1) == Kind::Table {
        let (first, last) = (position(stack, 2)?.unwrap_or(1), position(stack, 3)?);
        if last.unwrap_or_else(|| stack.len(1) as i64) - first > MAX_ITEMS {
            return Err("too many results to unpack".into());
        }
    }
    Ok(RUN_GUARDED)
}

fn check_writable(stack: &mut Stack<'_>) -> Fallible {
    if stack.kind(1) == Kind::Table && stack.is_sealed(1) {
        return Err("Attempt to modify a readonly table".into());
    }
    Ok(())
}

/// Guards `table.insert` and `table.remove`. With this many arguments, they move every item after the position.
fn shift(stack: &mut Stack<'_>, arguments: c_int) -> Fallible<c_int> {
    check_writable(stack)?;
    if stack.arguments >= arguments && stack.kind(1) == Kind::Table {
        let moved = position(stack, 2)?.map_or(0, |position| stack.len(1) as i64 - position);
        if moved > MAX_ITEMS {
            return Err(Fault::Argument(2, "position out of bounds".into()));
        }
        stack.budget().spend(moved.max(0) as usize)?;
    }
    Ok(RUN_GUARDED)
}

/// One call can be given the same huge string thousands of times, to read as a number.
fn read_arguments(stack: &mut Stack<'_>) -> Fallible<c_int> {
    let strings = (1..=stack.arguments).filter(|&index| stack.kind(index) == Kind::String);
    let bytes = strings.map(|index| stack.len(index)).sum();
    if bytes > MAX_ARGUMENT_BYTES {
        return Err("arguments exceed the limit of 256 MiB".into());
    }
    stack.budget().spend(bytes).map(|()| RUN_GUARDED)
}
