//! How log segments and snapshots begin. Integers are little-endian, here and in all that follows.
//!
//! ```text
//! 0       8            12         16             24            32            36
//! | magic | format u32 | salt u32 | sequence u64 | time_ms i64 | CRC-32C u32 |
//! ```

use std::borrow::Cow;

pub(super) use crc_fast::crc32_iscsi as checksum;

const FORMAT: u32 = 1;

/// What is wrong with a file, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flaw {
    /// The bytes before this are intact.
    pub offset: usize,
    /// For people.
    pub what: Cow<'static, str>,
}

impl Flaw {
    #[cold]
    pub(super) fn new(offset: usize, what: impl Into<Cow<'static, str>>) -> Self {
        Self { offset, what: what.into() }
    }
}

/// The start of a file.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    /// Random, and part of the file's other checksums, so that no client can store bytes that pass them.
    pub salt: u32,
    /// The last record before a segment, or the last one that a snapshot includes.
    pub sequence: u64,
    /// When a snapshot was begun, in Unix time; 0 in a segment.
    pub time_ms: i64,
}

impl Header {
    /// Its size in a file.
    pub const BYTES: usize = 36;

    /// A header with a new salt.
    pub fn new(sequence: u64, time_ms: i64) -> Self {
        Self { salt: fastrand::u32(..), sequence, time_ms }
    }

    /// Its bytes, for the kind of file that `magic` names.
    pub fn encode(&self, magic: &[u8; 8]) -> Vec<u8> {
        let mut bytes = magic.to_vec();
        bytes.extend([FORMAT, self.salt].map(u32::to_le_bytes).as_flattened());
        bytes.extend([self.sequence.to_le_bytes(), self.time_ms.to_le_bytes()].as_flattened());
        bytes.extend(checksum(&bytes).to_le_bytes());
        bytes
    }

    pub(super) fn decode(file: &[u8], magic: &[u8; 8]) -> Result<Self, Flaw> {
        let bytes = file.get(..Self::BYTES).ok_or_else(|| Flaw::new(0, "the header is cut short"))?;
        let (format, sequence) = (u32_at(bytes, 8), u64_at(bytes, 16));
        if !bytes.starts_with(magic) {
            Err(Flaw::new(0, "it is not the kind of file that its name says"))
        } else if checksum(&bytes[..32]) != u32_at(bytes, 32) || sequence > u64::MAX / 2 {
            Err(Flaw::new(0, "the header fails its checksum"))
        } else if format != FORMAT {
            Err(Flaw::new(0, format!("it is in format {format}, which needs a later release of Zedline")))
        } else {
            Ok(Self { salt: u32_at(bytes, 12), sequence, time_ms: u64_at(bytes, 24) as i64 })
        }
    }
}

#[inline]
pub(super) fn u32_at(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(*bytes[at..].first_chunk().expect("the caller has checked the length"))
}

#[inline]
pub(super) fn u64_at(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(*bytes[at..].first_chunk().expect("the caller has checked the length"))
}
