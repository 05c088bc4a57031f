//! The `cmsgpack` table.

use std::ffi::c_int;

use super::Functions;
use super::json::{MAX_DEPTH, measure};
use crate::script::budget::Buffer;
use crate::script::stack::{Fallible, Fault, Kind, Stack};

/// Tables below this depth are packed as nil, which also ends a cycle.
const MAX_PACKED_DEPTH: usize = 16;
const MISSING: &str = "Missing bytes in input.";

pub const FUNCTIONS: Functions = &[
    ("pack", pack),
    ("unpack", |stack| unpack(stack, &mut stack.string_argument(1)?, i64::MAX)),
    ("unpack_one", |stack| unpack_some(stack, 1, 2)),
    ("unpack_limit", |stack| unpack_some(stack, stack.number_argument(2)? as i64, 3)),
];

fn pack(stack: &mut Stack<'_>) -> Fallible<c_int> {
    if stack.arguments == 0 {
        return Err(Fault::Argument(0, "MessagePack pack needs input.".into()));
    }
    let mut out = Buffer::new(stack.budget());
    (1..=stack.arguments).try_for_each(|index| put_value(stack, index, 0, &mut out))?;
    stack.push_bytes(out.bytes()).map(|()| 1)
}

/// A marker, and the last `width` bytes of a number.
fn put_marked(marker: u8, bits: u64, width: usize, out: &mut Buffer<'_>) -> Fallible {
    out.put(&[marker])?;
    out.put(&bits.to_be_bytes()[8 - width..])
}

/// The header of an array or a map, given its markers for no items and for a 16-bit count.
fn put_count([short, long]: [u8; 2], count: usize, out: &mut Buffer<'_>) -> Fallible {
    match count {
        0..16 => out.put(&[short | count as u8]),
        16..0x1_0000 => put_marked(long, count as u64, 2, out),
        _ => put_marked(long + 1, count as u64, 4, out),
    }
}

fn put_number(number: f64, out: &mut Buffer<'_>) -> Fallible {
    let integer = number as i64;
    let (marker, width) = match integer {
        _ if integer as f64 != number || integer == i64::MAX => {
            return match f64::from(number as f32) == number {
                true => put_marked(0xca, (number as f32).to_bits().into(), 4, out),
                false => put_marked(0xcb, number.to_bits(), 8, out),
            };
        }
        -32..0x80 => (integer as u8, 0),
        0x80..0x100 => (0xcc, 1),
        0x100..0x1_0000 => (0xcd, 2),
        0x1_0000..0x1_0000_0000 => (0xce, 4),
        0x1_0000_0000.. => (0xcf, 8),
        -0x80..-32 => (0xd0, 1),
        -0x8000..-0x80 => (0xd1, 2),
        -0x8000_0000..-0x8000 => (0xd2, 4),
        _ => (0xd3, 8),
    };
    put_marked(marker, integer.cast_unsigned(), width, out)
}

fn put_string(bytes: &[u8], out: &mut Buffer<'_>) -> Fallible {
    let (marker, width) = match bytes.len() {
        0..32 => (0xa0 | bytes.len() as u8, 0),
        32..0x100 => (0xd9, 1),
        0x100..0x1_0000 => (0xda, 2),
        _ => (0xdb, 4),
    };
    put_marked(marker, bytes.len() as u64, width, out)?;
    out.put(bytes)
}

fn put_value(stack: &mut Stack<'_>, index: c_int, depth: usize, out: &mut Buffer<'_>) -> Fallible {
    match stack.kind(index) {
        Kind::Boolean(truth) => out.put(&[0xc2 | u8::from(truth)]),
        Kind::Number(number) => put_number(number, out),
        Kind::String => put_string(stack.bytes(index).unwrap_or_default(), out),
        Kind::Table if depth < MAX_PACKED_DEPTH => put_table(stack, index, depth + 1, out),
        _ => out.put(&[0xc0]),
    }
}

fn put_table(stack: &mut Stack<'_>, table: c_int, depth: usize, out: &mut Buffer<'_>) -> Fallible {
    let (pairs, length) = measure(stack, table)?;
    if length != Some(pairs) {
        put_count([0x80, 0xde], pairs, out)?;
        return stack.for_each_pair(table, |stack, key, value| {
            put_value(stack, key, depth, out)?;
            put_value(stack, value, depth, out)
        });
    }
    put_count([0x90, 0xdc], pairs, out)?;
    (1..=pairs).try_for_each(|position| {
        stack.push_item(table, position)?;
        put_value(stack, stack.top(), depth, out).map(|()| stack.pop())
    })
}

fn unpack(stack: &mut Stack<'_>, rest: &mut &[u8], most: i64) -> Fallible<c_int> {
    let mut count = 0;
    while !rest.is_empty() && i64::from(count) < most {
        push_value(stack, rest, 0)?;
        count += 1;
    }
    Ok(count)
}

/// Returns the offset to go on from, or -1 at the end, and then the values.
fn unpack_some(stack: &mut Stack<'_>, most: i64, offset_argument: c_int) -> Fallible<c_int> {
    let (data, offset) = (stack.string_argument(1)?, stack.optional_integer(offset_argument)?.unwrap_or(0));
    let mut rest = data.get(offset as usize..).ok_or_else(|| {
        Fault::Message(format!("Start offset {offset} greater than input length {}.", data.len()))
    })?;
    let count = unpack(stack, &mut rest, most)?;
    stack.push_number(if rest.is_empty() { -1.0 } else { (data.len() - rest.len()) as f64 })?;
    stack.insert(stack.arguments + 1);
    Ok(count + 1)
}

fn take_bits(rest: &mut &[u8], width: usize) -> Fallible<u64> {
    Ok(rest.split_off(..width).ok_or(MISSING)?.iter().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
}

fn push_value(stack: &mut Stack<'_>, rest: &mut &[u8], depth: usize) -> Fallible {
    if depth > MAX_DEPTH {
        stack.budget().note_limit();
        return Err("Too many nested data structures in input.".into());
    }
    let marker = take_bits(rest, 1)? as u8;
    let argument = match marker {
        0x80..=0x9f => u64::from(marker & 15),
        0xa0..=0xbf => u64::from(marker & 31),
        0xc4..=0xc6 | 0xcc..=0xd3 => take_bits(rest, 1 << (marker & 3))?,
        0xca | 0xcb => take_bits(rest, 4 << (marker & 1))?,
        0xd9..=0xdb => take_bits(rest, 1 << (marker - 0xd9))?,
        0xdc..=0xdf => take_bits(rest, 2 << (marker & 1))?,
        _ => 0,
    };
    match marker {
        0..=0x7f | 0xe0.. => stack.push_number(marker.cast_signed().into()),
        0xc0 => stack.push_nil(),
        0xc2 | 0xc3 => stack.push_boolean(marker == 0xc3),
        0xca => stack.push_number(f32::from_bits(argument as u32).into()),
        0xcb => stack.push_number(f64::from_bits(argument)),
        0xcc..=0xcf => stack.push_number(argument as f64),
        0xd0..=0xd3 => {
            let unused = 64 - (8 << (marker & 3));
            stack.push_number(((argument << unused).cast_signed() >> unused) as f64)
        }
        0xa0..=0xbf | 0xc4..=0xc6 | 0xd9..=0xdb => {
            stack.push_bytes(rest.split_off(..argument as usize).ok_or(MISSING)?)
        }
        0x90..=0x9f | 0xdc | 0xdd => {
            let table = stack.push_table(0)?;
            for position in 1..=argument as usize {
                push_value(stack, rest, depth + 1)?;
                stack.budget().spend(1)?;
                stack.set_item(table, position)?;
            }
            Ok(())
        }
        0x80..=0x8f | 0xde | 0xdf => {
            let table = stack.push_table(0)?;
            for _ in 0..argument {
                push_value(stack, rest, depth + 1)?;
                push_value(stack, rest, depth + 1)?;
                stack.set(table)?;
            }
            Ok(())
        }
        _ => Err("Bad data format in input.".into()),
    }
}
