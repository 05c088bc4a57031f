//! The versions of the format, and what the first byte of a key's record says about its value.

use std::fmt;

use anyhow::{Result, bail};

use super::packed::Packing::{self, Intset, Listpack, Ziplist, Zipmap};
use crate::cli::transfer::Kind::{self, Hash, List, Set, SortedSet};

/// The version that Redis 8.12 writes.
const LATEST_OF_REDIS: u32 = 17;
/// Valkey's own versions start here. From then on, Redis and Valkey number their new records differently.
const FIRST_OF_VALKEY: u32 = 80;
/// The version that Valkey 10 writes.
const LATEST_OF_VALKEY: u32 = 82;

/// An RDB version. A new version only adds types, so a file is never refused for its version alone.
#[derive(Clone, Copy)]
pub struct Version(pub u32);

/// How a value is stored.
#[derive(Clone, Copy)]
pub enum Layout {
    String,
    /// A count, and then each item's strings. A sorted set's scores are binary.
    Plain(Kind),
    /// The same for a sorted set whose scores are text.
    TextScores,
    Packed(Kind, Packing),
    /// A list as a count of ziplists.
    Quicklist,
    /// A list as a count of nodes, each a listpack or one large element.
    TaggedQuicklist,
    /// Each revision adds to what follows the entries.
    Stream {
        revision: u8,
    },
    /// A hash whose names come before its values, or are shared through one of the file's templates.
    Template {
        is_shared: bool,
        is_packed: bool,
    },
    /// A hash or a plain set with an expiry for each item, perhaps after the earliest of them.
    Expiring {
        kind: Kind,
        has_earliest: bool,
        is_packed: bool,
    },
    /// Valkey's hash with an expiry after each field.
    TrailingExpiries,
    Module,
    Array,
    Bitmap,
    RateLimiter,
    PathHash,
}

impl Version {
    pub fn from_header(header: &[u8; 9]) -> Result<Self> {
        let number = |magic: &[u8]| str::from_utf8(header.strip_prefix(magic)?).ok()?.parse().ok();
        match (number(b"REDIS"), number(b"VALKEY")) {
            (Some(number @ 1..FIRST_OF_VALKEY), _) | (_, Some(number @ FIRST_OF_VALKEY..)) => {
                Ok(Self(number))
            }
            _ if header.starts_with(b"VCS") => bail!(
                "Valkey compressed this file as a whole: take a dump with `valkey-cli --rdb`, or save one with \
                 `rdbcompression no`"
            ),
            _ => bail!("this is not an RDB file: it does not start with REDIS or VALKEY and a version"),
        }
    }

    pub fn is_valkeys(self) -> bool {
        self.0 >= FIRST_OF_VALKEY
    }

    pub fn is_known(self) -> bool {
        self.0 <= if self.is_valkeys() { LATEST_OF_VALKEY } else { LATEST_OF_REDIS }
    }

    pub fn has_checksum(self) -> bool {
        self.0 >= 5
    }

    /// Fails for a type that cannot even be stepped over, since no value states its size.
    pub fn layout(self, type_number: u8) -> Result<Layout> {
        const REMEDY: &str = "Delete such keys on the source, and take a new dump";
        Ok(match (type_number, self.is_valkeys()) {
            (0, _) => Layout::String,
            (1, _) => Layout::Plain(List),
            (2, _) => Layout::Plain(Set),
            (3, _) => Layout::TextScores,
            (4, _) => Layout::Plain(Hash),
            (5, _) => Layout::Plain(SortedSet),
            (7, _) => Layout::Module,
            (9, _) => Layout::Packed(Hash, Zipmap),
            (10, _) => Layout::Packed(List, Ziplist),
            (11, _) => Layout::Packed(Set, Intset),
            (12, _) => Layout::Packed(SortedSet, Ziplist),
            (13, _) => Layout::Packed(Hash, Ziplist),
            (14, _) => Layout::Quicklist,
            (15, _) => Layout::Stream { revision: 1 },
            (16, _) => Layout::Packed(Hash, Listpack),
            (17, _) => Layout::Packed(SortedSet, Listpack),
            (18, _) => Layout::TaggedQuicklist,
            (19, _) => Layout::Stream { revision: 2 },
            (20, _) => Layout::Packed(Set, Listpack),
            (21, _) => Layout::Stream { revision: 3 },
            (22..=25, false) => Layout::Expiring {
                kind: Hash,
                has_earliest: type_number >= 24,
                is_packed: type_number % 2 == 1,
            },
            (26, false) => Layout::Stream { revision: 4 },
            (27, false) => Layout::Stream { revision: 5 },
            (28, false) => Layout::Array,
            (29..=32, false) => {
                Layout::Template { is_shared: matches!(type_number, 30 | 32), is_packed: type_number <= 30 }
            }
            (33, false) if self.0 >= 16 => Layout::Bitmap,
            (34 | 35, false) => {
                Layout::Expiring { kind: Set, has_earliest: true, is_packed: type_number == 34 }
            }
            (33 | 36, false) => Layout::RateLimiter,
            (22, true) => Layout::TrailingExpiries,
            (23, true) => Layout::PathHash,
            (24, true) => {
                bail!("it is a plain set whose members expire, which Zedline cannot read. {REMEDY}")
            }
            _ if self.is_known() => {
                bail!("the file is damaged, or has a record of the unknown type {type_number}")
            }
            _ => bail!(
                "it has the type {type_number} of {self}, which is newer than this release of Zedline. TYPE on the \
                 source names it. {REMEDY}"
            ),
        })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}'s RDB version {}", if self.is_valkeys() { "Valkey" } else { "Redis" }, self.0)
    }
}
