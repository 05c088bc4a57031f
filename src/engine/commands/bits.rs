//! Integers of any width within a string.

use std::ops::Range;

use bumpalo::collections::Vec as BumpVec;

use super::strings::{check_length, string_at};
use super::{Outcome, Reader, SCORE_BYTES, Writer};
use crate::protocol::{BitAction, BitOperation, Error, Overflow, Reply, limits};
use crate::sbe::message::NumbersReply;

/// The up to nine bytes that hold an operation's integer, in the top bits of a number.
struct Window(u128);

fn byte_range(operation: &BitOperation) -> Range<usize> {
    let start = operation.bit_offset as usize;
    start / 8..(start + usize::from(operation.width)).div_ceil(8)
}

impl Window {
    /// Past the string's end there are zeros.
    fn read(string: &[u8], operation: &BitOperation) -> Self {
        let (mut bytes, Range { start, end }) = ([0; 16], byte_range(operation));
        let present = string.get(start..end.min(string.len())).unwrap_or_default();
        bytes[..present.len()].copy_from_slice(present);
        Self(u128::from_be_bytes(bytes))
    }

    fn get(&self, operation: &BitOperation) -> i128 {
        wrap(((self.0 << (operation.bit_offset % 8)) >> (128 - operation.width)) as i128, operation)
    }

    fn with(&self, operation: &BitOperation, integer: i128) -> [u8; 16] {
        let place = |bits: u128| (bits << (128 - operation.width)) >> (operation.bit_offset % 8);
        (self.0 & !place(u128::MAX) | place(integer as u128)).to_be_bytes()
    }
}

/// Wraps an integer around to the operation's width.
fn wrap(integer: i128, operation: &BitOperation) -> i128 {
    let (unused, highest) = (128 - operation.width, integer << (128 - operation.width));
    if operation.is_signed { highest >> unused } else { (highest as u128 >> unused) as i128 }
}

/// What is stored for an integer, or `None` if it overflows under `OVERFLOW FAIL`.
fn fit(integer: i128, operation: &BitOperation) -> Option<i128> {
    let end = 1 << (operation.width - u16::from(operation.is_signed));
    let nearest = integer.clamp(if operation.is_signed { -end } else { 0 }, end - 1);
    match operation.overflow {
        Overflow::Wrap => Some(wrap(integer, operation)),
        Overflow::Saturate => Some(nearest),
        Overflow::Fail => (nearest == integer).then_some(integer),
    }
}

fn check(operations: &[BitOperation]) -> Outcome {
    limits::REPLY.check(operations.len() * SCORE_BYTES)?;
    operations.iter().try_for_each(BitOperation::check)
}

impl<R: Reply> Reader<'_, R> {
    pub fn bits(&mut self, key: &[u8], operations: &[BitOperation]) -> Outcome {
        check(operations)?;
        if operations.iter().any(|operation| operation.action != BitAction::Get) {
            return Err(Error::invalid("BITFIELD_RO only supports the GET subcommand"));
        }
        let string = string_at(&self.engine.keyspace, key, self.now_ms)?;
        let values = operations.iter().map(|it| Some(Window::read(string, it).get(it) as i64));
        self.engine.with_read_scratch(|scratch| {
            self.reply.shaped(&NumbersReply { values: scratch.alloc_slice_fill_iter(values) });
        });
        Ok(())
    }
}

impl<R: Reply> Writer<'_, R> {
    pub fn edit_bits(&mut self, key: &[u8], operations: &[BitOperation]) -> Outcome {
        check(operations)?;
        let changing = operations.iter().filter(|operation| operation.action != BitAction::Get);
        let needed = changing.map(|operation| byte_range(operation).end).max().unwrap_or(0);
        check_length(needed as u64)?;
        self.engine.with_scratch(|keyspace, scratch| {
            // As in Redis, the string grows also for an operation that then fails.
            if string_at(keyspace, key, self.now_ms)?.len() < needed {
                keyspace.write_string_at(key, self.now_ms, needed - 1, &[0])?;
            }
            let mut results = BumpVec::with_capacity_in(operations.len(), scratch);
            for operation in operations {
                let window = Window::read(string_at(keyspace, key, self.now_ms)?, operation);
                let old = window.get(operation);
                let new = match operation.action {
                    BitAction::Get => Some(old),
                    BitAction::Replace if operation.is_signed => fit(operation.value.into(), operation),
                    BitAction::Replace => fit(operation.value.cast_unsigned().into(), operation),
                    BitAction::Increment => fit(old + i128::from(operation.value), operation),
                };
                if let Some(new) = new.filter(|&new| new != old) {
                    let (bytes, range) = (window.with(operation, new), byte_range(operation));
                    keyspace.write_string_at(key, self.now_ms, range.start, &bytes[..range.len()])?;
                }
                results.push(
                    new.map(|new| if operation.action == BitAction::Replace { old } else { new } as i64),
                );
            }
            self.reply.shaped(&NumbersReply { values: &results });
            Ok(())
        })
    }
}
