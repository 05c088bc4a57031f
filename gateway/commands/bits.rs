//! The operations of BITFIELD.

use bumpalo::collections::Vec as BumpVec;

use super::{Arguments, Parsed};
use crate::protocol::{BitAction, BitOperation, Error, Overflow, parse_integer};

const OVERFLOWS: [(&str, Overflow); 3] =
    [("wrap", Overflow::Wrap), ("sat", Overflow::Saturate), ("fail", Overflow::Fail)];

pub fn operations(mut arguments: Arguments<'_>) -> Parsed<&[BitOperation]> {
    let (mut operations, mut overflow) = (BumpVec::new_in(arguments.scratch), Overflow::Wrap);
    loop {
        let action = if arguments.option("get", 2) {
            BitAction::Get
        } else if arguments.option("set", 3) {
            BitAction::Replace
        } else if arguments.option("incrby", 3) {
            BitAction::Increment
        } else if arguments.option("overflow", 1) {
            let chosen = arguments.choice(&OVERFLOWS);
            overflow = chosen.ok_or_else(|| Error::invalid("Invalid OVERFLOW type specified"))?;
            continue;
        } else {
            return arguments.finish(operations.into_bump_slice());
        };
        let place = place(arguments.word()?, arguments.word()?);
        place.check()?;
        let value = if action == BitAction::Get { 0 } else { arguments.integer()? };
        operations.push(BitOperation { action, value, overflow, ..place });
    }
}

/// Parses a type such as `i16`, and an offset. Bad text becomes an out-of-range value, which `check` reports.
fn place(integer_type: &[u8], offset: &[u8]) -> BitOperation {
    let width: u16 = match integer_type {
        [b'i' | b'u', digits @ ..] => {
            parse_integer(digits).and_then(|width| width.try_into().ok()).unwrap_or(0)
        }
        _ => 0,
    };
    let (digits, unit) = offset.strip_prefix(b"#").map_or((offset, 1), |digits| (digits, width.into()));
    let units = parse_integer(digits).and_then(|units| u64::try_from(units).ok());
    let bit_offset = units.map_or(u64::MAX, |units| units.saturating_mul(unit));
    BitOperation { bit_offset, width, is_signed: integer_type.starts_with(b"i"), ..BitOperation::default() }
}
