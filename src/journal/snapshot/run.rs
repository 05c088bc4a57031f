//! A run: consecutive entries of a set, ascending.
//!
//! An entry is a number, its score, and its member. The number is twice the member's length, plus 1 if the
//! score is an f64. Otherwise the score is an integer, stored as a number: how much it exceeds the run's
//! previous integer, or 0, modulo 2^64.
//!
//! A wide run's flags say whether a rank follows them, and whether each entry ends with a value, an expiry or
//! both. A value is its number of bytes as a byte, and the f64 without its low zero bytes. An expiry is a number,
//! 0 for none.

use super::format::{Fields, RUN, WIDE_RUN, put_elements, put_number};
use crate::protocol::{Entry, Score, SetKind};
use crate::zset::{self, Columns, MAX_EXPIRY_MS, Row};

const HAS_RANK: u8 = 1;
const HAS_VALUES: u8 = 2;
const HAS_EXPIRIES: u8 = 4;

pub fn put_run(out: &mut Vec<u8>, serial: u64, zset::Run { entries, rank }: zset::Run<'_>) {
    let mut flags = if rank.is_some() { HAS_RANK } else { 0 };
    if entries.clone().has_packed_cells() {
        entries.clone().rows().for_each(|Row { columns, .. }| {
            flags |= if columns.value != 0.0 { HAS_VALUES } else { 0 };
            flags |= if columns.expiry_ms.is_some() { HAS_EXPIRIES } else { 0 };
        });
    }
    out.push(if flags == 0 { RUN } else { WIDE_RUN });
    put_number(out, serial);
    if flags == 0 {
        return put_elements(out, entries.len(), |out| {
            _ = entries.fold(0, |previous, entry| put_entry(out, previous, entry))
        });
    }
    out.push(flags);
    rank.into_iter().for_each(|rank| put_number(out, rank as u64));
    put_elements(out, entries.len(), |out| {
        _ = entries.rows().fold(0, |previous, row| put_row(out, previous, row, flags))
    });
}

/// Takes the run's previous integer, and returns its latest.
#[inline(always)]
fn put_entry(out: &mut Vec<u8>, previous: i64, Entry { score, member }: Entry<'_>) -> i64 {
    let integer = score.as_integer();
    put_number(out, (member.len() as u64) << 1 | u64::from(integer.is_none()));
    match integer {
        Some(integer) => put_number(out, integer.wrapping_sub(previous) as u64),
        None => out.extend(score.get().to_le_bytes()),
    }
    out.extend(member);
    integer.unwrap_or(previous)
}

#[inline(always)]
fn put_row(out: &mut Vec<u8>, previous: i64, row: Row<'_>, flags: u8) -> i64 {
    let latest = put_entry(out, previous, row.entry());
    if flags & HAS_VALUES != 0 {
        let bits = row.columns.value.to_bits();
        let kept = &bits.to_le_bytes()[bits.trailing_zeros() as usize / 8..];
        out.push(kept.len() as u8);
        out.extend(kept);
    }
    if flags & HAS_EXPIRIES != 0 {
        put_number(out, row.columns.expiry_ms.unwrap_or(0).cast_unsigned());
    }
    latest
}

/// A run whose first entry has been read.
pub struct Run<'a> {
    first: Entry<'a>,
    /// The number of entries.
    pub len: u64,
    /// In a FIFO set, the rank of the first.
    pub(super) rank: Option<u64>,
    kind: SetKind,
    flags: u8,
    entries: Fields<'a>,
}

impl<'a> Run<'a> {
    /// Reads what follows the serial number in an item with this tag, for a set of this kind.
    pub(super) fn read(fields: &mut Fields<'a>, tag: u8, kind: SetKind) -> Option<Self> {
        let flags = if tag == WIDE_RUN { fields.byte()? } else { 0 };
        let rank = if flags & HAS_RANK != 0 { Some(fields.number()?) } else { None };
        let (len, entries) = fields.elements()?;
        let first = read_entry(&mut { entries }, &mut 0, kind.is_integer())?;
        let is_sound =
            flags & !(HAS_RANK | HAS_VALUES | HAS_EXPIRIES) == 0 && rank.is_some() == kind.fifo().is_some();
        is_sound.then_some(Self { first, len, rank, kind, flags, entries })
    }

    /// What orders the runs of a set.
    pub(super) fn place(&self) -> (Option<u64>, Entry<'a>) {
        (self.rank, self.first)
    }

    /// Whether its entries have values.
    pub fn has_values(&self) -> bool {
        self.flags & HAS_VALUES != 0
    }

    /// Whether any of its entries has an expiry.
    pub fn has_expiries(&self) -> bool {
        self.flags & HAS_EXPIRIES != 0
    }

    /// Appends the rows, which must ascend from the last of `out`.
    pub fn decode(&self, out: &mut Vec<Row<'a>>) -> Option<()> {
        if self.flags == 0 && self.kind == SetKind::Ordinary {
            return self.decode_as(SetKind::Ordinary, 0, out);
        }
        self.decode_as(self.kind, self.flags, out)
    }

    #[inline(always)]
    fn decode_as(&self, kind: SetKind, flags: u8, out: &mut Vec<Row<'a>>) -> Option<()> {
        let (mut fields, mut integer, mut last) = (self.entries, 0, out.last().map(|row| row.entry()));
        for _ in 0..self.len {
            let entry @ Entry { score, member } = read_entry(&mut fields, &mut integer, kind.is_integer())?;
            let follows = |last: Entry<'_>| {
                last.score < score || last.score == score && (kind.fifo().is_some() || last.member < member)
            };
            last.replace(entry).is_none_or(follows).then_some(())?;
            let value = if flags & HAS_VALUES != 0 { read_value(&mut fields)? } else { 0.0 };
            let expiry_ms = if flags & HAS_EXPIRIES != 0 { read_expiry(&mut fields)? } else { None };
            out.push(Row { member, columns: Columns { score, value, expiry_ms } });
        }
        fields.0.is_empty().then_some(())
    }
}

#[inline(always)]
fn read_entry<'a>(fields: &mut Fields<'a>, integer: &mut i64, is_integer: bool) -> Option<Entry<'a>> {
    let head = fields.number()?;
    let score = if head & 1 == 1 {
        Score::new(f64::from_le_bytes(fields.array()?)).filter(|_| !is_integer)?
    } else {
        *integer = integer.wrapping_add_unsigned(fields.number()?);
        if is_integer { Score::integer(*integer) } else { Score::from_integer(*integer) }
    };
    Some(Entry { score, member: fields.take(head >> 1)? })
}

#[inline]
fn read_value(fields: &mut Fields<'_>) -> Option<f64> {
    let len = fields.byte().filter(|&len| len <= 8)?;
    let bits = fields.take(len.into())?.iter().fold(0, |bits, &byte| bits >> 8 | u64::from(byte) << 56);
    Some(f64::from_bits(bits) + 0.0).filter(|value| value.is_finite())
}

#[inline]
fn read_expiry(fields: &mut Fields<'_>) -> Option<Option<i64>> {
    let expiry_ms = i64::try_from(fields.number()?).ok().filter(|&ms| ms <= MAX_EXPIRY_MS)?;
    Some((expiry_ms != 0).then_some(expiry_ms))
}
