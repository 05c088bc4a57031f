//! How log segments and snapshots begin. Integers are little-endian, here and in all that follows.
//!
//! ```text
//! 0       8            12         16             24                                32            36
//! | magic | format u32 | salt u32 | sequence u64 | in a snapshot: time_ms i64      | CRC-32C u32 |
//!                                                | in a segment: a link of two u32 |
//! ```
//!
//! Every format keeps the magic, the format and the checksum in place, so that any release can tell a later
//! release's file from a damaged one.

use std::borrow::Cow;

pub(super) use crc_fast::crc32_iscsi as checksum;

use super::log;

/// The format that this release writes. It reads every earlier one.
pub const FORMAT: u32 = 2;

/// Why a file cannot be read to its end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flaw {
    /// The bytes before this are intact.
    pub offset: usize,
    /// For people.
    pub what: Cow<'static, str>,
    /// Whether the file is sound, but holds something that only a later release understands.
    pub needs_upgrade: bool,
}

impl Flaw {
    #[cold]
    pub(super) fn new(offset: usize, what: impl Into<Cow<'static, str>>) -> Self {
        Self { offset, what: what.into(), needs_upgrade: false }
    }

    /// A sentence about the file of this name.
    pub fn describe(&self, file: impl std::fmt::Display) -> String {
        let Self { offset, what, needs_upgrade } = self;
        if *needs_upgrade {
            format!("{file} needs a later release of Zedline than {}: {what}", crate::VERSION)
        } else {
            format!("{file} is damaged at offset {offset}: {what}")
        }
    }
}

/// The files that a segment continues, each named by its salt; 0 stands for none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Link {
    /// The snapshot that the segment follows.
    pub snapshot: u32,
    /// The segment before it. There is none if the snapshot came from elsewhere.
    pub previous: u32,
}

/// The start of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// The layout of the rest of the file.
    pub format: u32,
    /// Random. It identifies the file, and is part of its other checksums so that no client can store bytes
    /// that pass them.
    pub salt: u32,
    /// The last record before a segment, or the last one that a snapshot includes.
    pub sequence: u64,
    /// When a snapshot was begun, in Unix time; 0 in a segment.
    pub time_ms: i64,
    /// What a segment continues; `None` in a snapshot, and in format 1.
    pub link: Option<Link>,
}

impl Header {
    /// Its size in a file.
    pub const BYTES: usize = 36;

    /// A snapshot's header, with a new salt.
    pub fn new(sequence: u64, time_ms: i64) -> Self {
        Self { format: FORMAT, salt: fastrand::u32(1..), sequence, time_ms, link: None }
    }

    /// A segment's header, with a new salt.
    pub fn of_segment(sequence: u64, link: Link) -> Self {
        Self { link: Some(link), ..Self::new(sequence, 0) }
    }

    /// Its bytes, for the kind of file that `magic` names.
    pub fn encode(&self, magic: &[u8; 8]) -> Vec<u8> {
        let mut bytes = magic.to_vec();
        bytes.extend([self.format, self.salt].map(u32::to_le_bytes).as_flattened());
        bytes.extend(self.sequence.to_le_bytes());
        match self.link {
            Some(link) => bytes.extend([link.snapshot, link.previous].map(u32::to_le_bytes).as_flattened()),
            None => bytes.extend(self.time_ms.to_le_bytes()),
        }
        bytes.extend(checksum(&bytes).to_le_bytes());
        bytes
    }

    /// Reads the start of the kind of file that `magic` names.
    pub fn decode(file: &[u8], magic: &[u8; 8]) -> Result<Self, Flaw> {
        let bytes = file.get(..Self::BYTES).ok_or_else(|| Flaw::new(0, "the header is cut short"))?;
        let (format, salt, sequence) = (u32_at(bytes, 8), u32_at(bytes, 12), u64_at(bytes, 16));
        if !bytes.starts_with(magic) {
            Err(Flaw::new(0, "it is not the kind of file that its name says"))
        } else if checksum(&bytes[..32]) != u32_at(bytes, 32) {
            Err(Flaw::new(0, "the header fails its checksum"))
        } else if format > FORMAT {
            let what = format!("it is in format {format}, and this release reads formats up to {FORMAT}");
            Err(Flaw { needs_upgrade: true, ..Flaw::new(0, what) })
        } else if format == 0 || sequence > u64::MAX / 2 {
            Err(Flaw::new(0, "the header is malformed"))
        } else if magic == log::MAGIC && format > 1 {
            let link = Link { snapshot: u32_at(bytes, 24), previous: u32_at(bytes, 28) };
            Ok(Self { format, salt, sequence, time_ms: 0, link: Some(link) })
        } else {
            Ok(Self { format, salt, sequence, time_ms: u64_at(bytes, 24) as i64, link: None })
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
