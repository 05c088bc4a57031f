//! A record of the log.
//!
//! ```text
//! 0      1            8              16            24           32               36               40
//! | 0xA5 | length u56 | sequence u64 | time_ms i64 | synced u64 | frames' CRC u32 | head's CRC u32 | frames | 0x5A |
//! ```
//!
//! `synced` is how much of the segment was on disk when the record was written. Neither end of a record is
//! zero, which is what a byte that was never written reads as.

use crate::journal::header::{checksum, u32_at, u64_at};

pub const FIRST_BYTE: u8 = 0xA5;
const LAST_BYTE: u8 = 0x5A;
pub const HEAD_BYTES: usize = 40;
pub const OVERHEAD_BYTES: usize = HEAD_BYTES + 1;

/// The writes of one event. One with no frames repeats the last sequence, and only states `synced`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record<'a> {
    /// One more than that of the record before.
    pub sequence: u64,
    /// The Unix time that the writes saw.
    pub time_ms: i64,
    /// SBE frames.
    pub frames: &'a [u8],
}

impl Record<'_> {
    /// Appends it, with zeros for the fields that [`seal_records`] fills in.
    #[inline]
    pub fn encode(&self, out: &mut Vec<u8>) {
        let start = (self.frames.len() as u64) << 8 | u64::from(FIRST_BYTE);
        out.reserve(OVERHEAD_BYTES + self.frames.len());
        out.extend([start, self.sequence, self.time_ms as u64, 0, 0].map(u64::to_le_bytes).as_flattened());
        out.extend(self.frames);
        out.push(LAST_BYTE);
    }
}

/// Completes encoded records for a segment, and returns the last one's sequence.
pub fn seal_records(mut records: &mut [u8], salt: u32, synced: u64) -> Option<u64> {
    let mut sequence = None;
    while let Some(len) = records.first_chunk().map(|head| Head(head).record_bytes()) {
        let (record, rest) = records.split_at_mut(len);
        let frames_checksum = checksum(&record[HEAD_BYTES..len - 1]);
        record[24..32].copy_from_slice(&synced.to_le_bytes());
        record[32..36].copy_from_slice(&frames_checksum.to_le_bytes());
        let head_checksum = checksum(&record[..36]) ^ salt;
        record[36..HEAD_BYTES].copy_from_slice(&head_checksum.to_le_bytes());
        (sequence, records) = (Some(u64_at(record, 8)), rest);
    }
    sequence
}

/// What may be the start of a record.
#[derive(Clone, Copy)]
pub struct Head<'a>(pub &'a [u8; HEAD_BYTES]);

impl Head<'_> {
    #[inline]
    pub fn is_intact(self, salt: u32) -> bool {
        self.0[0] == FIRST_BYTE && checksum(&self.0[..36]) ^ salt == u32_at(self.0, 36)
    }

    pub fn record_bytes(self) -> usize {
        OVERHEAD_BYTES + (u64_at(self.0, 0) >> 8) as usize
    }

    pub fn sequence(self) -> u64 {
        u64_at(self.0, 8)
    }

    pub fn time_ms(self) -> i64 {
        u64_at(self.0, 16) as i64
    }

    pub fn synced(self) -> u64 {
        u64_at(self.0, 24)
    }

    /// The record that `bytes`, and this head, start with, if the rest of it is intact.
    pub fn record(self, bytes: &[u8]) -> Option<Record<'_>> {
        let (&last, frames) = bytes.get(HEAD_BYTES..self.record_bytes())?.split_last()?;
        let record = Record { sequence: self.sequence(), time_ms: self.time_ms(), frames };
        (last == LAST_BYTE && checksum(frames) == u32_at(self.0, 32)).then_some(record)
    }
}
