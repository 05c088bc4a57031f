//! A run: consecutive entries of a set, ascending.
//!
//! An entry is a number, its score, and its member. The number is twice the member's length, plus 1 if the
//! score is an f64. Otherwise the score is an integer, stored as a number: how much it exceeds the run's
//! previous integer, or 0, modulo 2^64.

use super::format::{Fields, RUN, put_elements, put_number};
use crate::protocol::{Entry, Score};

pub fn put_run<'a>(out: &mut Vec<u8>, serial: u64, entries: impl ExactSizeIterator<Item = Entry<'a>>) {
    out.push(RUN);
    put_number(out, serial);
    put_elements(out, entries.len(), |out| put_entries(out, entries));
}

fn put_entries<'a>(out: &mut Vec<u8>, entries: impl Iterator<Item = Entry<'a>>) {
    entries.fold(0i64, |previous, Entry { score, member }| {
        let integer = score.as_integer();
        put_number(out, (member.len() as u64) << 1 | u64::from(integer.is_none()));
        match integer {
            Some(integer) => put_number(out, integer.wrapping_sub(previous) as u64),
            None => out.extend(score.get().to_le_bytes()),
        }
        out.extend(member);
        integer.unwrap_or(previous)
    });
}

/// A run whose first entry has been read.
pub struct Run<'a> {
    pub first: Entry<'a>,
    pub len: u64,
    entries: Fields<'a>,
}

impl<'a> Run<'a> {
    /// Reads what follows the serial number.
    pub fn read(fields: &mut Fields<'a>) -> Option<Self> {
        let (len, entries) = fields.elements()?;
        Some(Self { first: read_entry(&mut { entries }, &mut 0)?, len, entries })
    }

    /// Appends the entries, which must ascend from the last of `out`.
    pub fn decode(self, out: &mut Vec<Entry<'a>>) -> Option<()> {
        let (mut entries, mut integer, checked) = (self.entries, 0, out.len().saturating_sub(1));
        for _ in 0..self.len {
            out.push(read_entry(&mut entries, &mut integer)?);
        }
        (entries.0.is_empty() && out[checked..].is_sorted_by(|a, b| a < b)).then_some(())
    }
}

#[inline(always)]
fn read_entry<'a>(fields: &mut Fields<'a>, integer: &mut i64) -> Option<Entry<'a>> {
    let head = fields.number()?;
    let score = if head & 1 == 1 {
        Score::new(f64::from_le_bytes(fields.array()?))?
    } else {
        *integer = integer.wrapping_add_unsigned(fields.number()?);
        Score::from_integer(*integer)
    };
    Some(Entry { score, member: fields.take(head >> 1)? })
}
