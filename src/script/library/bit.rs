//! The `bit` table: operations on signed 32-bit integers.

use std::ffi::c_int;

use super::Functions;
use crate::script::stack::{Fallible, Stack};

pub const FUNCTIONS: Functions = &[
    ("tobit", |stack| push(stack, bits(stack, 1)?)),
    ("bnot", |stack| push(stack, !bits(stack, 1)?)),
    ("bswap", |stack| push(stack, bits(stack, 1)?.swap_bytes())),
    ("band", |stack| fold(stack, |a, b| a & b)),
    ("bor", |stack| fold(stack, |a, b| a | b)),
    ("bxor", |stack| fold(stack, |a, b| a ^ b)),
    ("lshift", |stack| shift(stack, u32::wrapping_shl)),
    ("rshift", |stack| shift(stack, u32::wrapping_shr)),
    ("arshift", |stack| shift(stack, |bits, by| bits.cast_signed().wrapping_shr(by).cast_unsigned())),
    ("rol", |stack| shift(stack, u32::rotate_left)),
    ("ror", |stack| shift(stack, u32::rotate_right)),
    ("tohex", tohex),
];

fn bits(stack: &Stack<'_>, index: c_int) -> Fallible<u32> {
    Ok(stack.number_argument(index)?.round_ties_even() as i64 as u32)
}

fn push(stack: &Stack<'_>, bits: u32) -> Fallible<c_int> {
    stack.push_number(bits.cast_signed().into()).map(|()| 1)
}

fn fold(stack: &Stack<'_>, combine: fn(u32, u32) -> u32) -> Fallible<c_int> {
    let mut result = bits(stack, 1)?;
    for index in 2..=stack.arguments {
        result = combine(result, bits(stack, index)?);
    }
    push(stack, result)
}

fn shift(stack: &Stack<'_>, shifted: fn(u32, u32) -> u32) -> Fallible<c_int> {
    push(stack, shifted(bits(stack, 1)?, bits(stack, 2)?))
}

/// A negative number of digits asks for capitals.
fn tohex(stack: &mut Stack<'_>) -> Fallible<c_int> {
    let (bits, digits) = (bits(stack, 1)?, stack.optional_integer(2)?.unwrap_or(8));
    let text = if digits < 0 { format!("{bits:08X}") } else { format!("{bits:08x}") };
    stack.push_bytes(&text.as_bytes()[8 - digits.unsigned_abs().min(8) as usize..]).map(|()| 1)
}
