//! What a capture consists of, and how each type of value is cut into parts. The rest of the capture knows
//! no types: it only asks a value whether it has parts left, and for more of them.

use std::sync::Arc;

use crate::engine::keyspace::{Fields, Record, Stored};
use crate::protocol::SetKind;
use crate::zset::{Run, SortedSet};

/// A part of a capture. `expiry` is the last Unix millisecond of a key's life, and may have passed.
///
/// A hash or a sorted set is announced with its length and a serial number. Its parts name that number, and
/// follow in any order, mixed with other pieces.
#[expect(missing_docs, reason = "the variants describe their fields")]
pub enum Piece<'a> {
    /// A whole string.
    String { key: &'a [u8], expiry: Option<i64>, value: &'a [u8] },
    /// Announces a hash of `len` fields.
    Hash { key: &'a [u8], expiry: Option<i64>, len: usize, serial: u64 },
    /// Consecutive fields of a hash. Sorting its parts by `rank` restores any order that is promised.
    Fields { serial: u64, rank: u64, fields: Fields<'a> },
    /// Announces a sorted set of `len` entries.
    SortedSet { key: &'a [u8], expiry: Option<i64>, kind: SetKind, len: usize, serial: u64 },
    /// Consecutive entries of a sorted set, ascending.
    Run { serial: u64, run: Run<'a> },
    /// Announces the lease tokens of the sorted set at `key`. They come as runs too, each token as its member's score.
    Tokens { key: &'a [u8], len: usize, serial: u64 },
    /// The last lease token that was given out, if there has been one.
    LastToken(u64),
}

/// How many serial numbers each key takes. A set's tokens have the one after the set's.
pub(super) const SERIALS_PER_KEY: u64 = 2;

/// Takes the pieces of a capture.
pub type Sink = Arc<dyn Fn(Piece<'_>) + Send + Sync>;

impl Record {
    /// Sends the pieces that name its key.
    pub(super) fn announce(&self, serial: u64, mut sink: impl FnMut(Piece<'_>)) {
        let (key, expiry) = (self.key(), self.expiry());
        let of_set =
            |set: &SortedSet| Piece::SortedSet { key, expiry, kind: set.kind(), len: set.len(), serial };
        match self.value() {
            Stored::String(value) => sink(Piece::String { key, expiry, value }),
            Stored::Hash(hash) => sink(Piece::Hash { key, expiry, len: hash.len(), serial }),
            Stored::SortedSet(set) => sink(of_set(set)),
            Stored::Leased(leased) => {
                sink(of_set(&leased.entries));
                if !leased.tokens.is_empty() {
                    sink(Piece::Tokens { key, len: leased.tokens.len(), serial: serial + 1 });
                }
            }
        }
    }
}

impl Stored {
    /// Sends all its parts at once, outside any capture.
    pub(super) fn send_parts(&self, serial: u64, mut sink: impl FnMut(Piece<'_>)) {
        match self {
            Self::String(_) => {}
            Self::Hash(hash) => sink(Piece::Fields { serial, rank: 0, fields: hash.iter() }),
            Self::SortedSet(set) => sink(Piece::Run { serial, run: set.as_run() }),
            Self::Leased(leased) => {
                let sets = leased.sets().into_iter().zip(serial..).filter(|(set, _)| !set.is_empty());
                sets.for_each(|(set, serial)| sink(Piece::Run { serial, run: set.as_run() }));
            }
        }
    }

    /// Starts sending its parts. A small value sends them all now.
    pub(super) fn begin_capture(&mut self, serial: u64, sink: &Sink) {
        let sink = Arc::clone(sink);
        match self {
            Self::String(_) => {}
            Self::Hash(hash) => {
                hash.begin_capture(move |rank, fields| sink(Piece::Fields { serial, rank, fields }))
            }
            Self::SortedSet(set) => set.begin_capture(move |run| sink(Piece::Run { serial, run })),
            Self::Leased(leased) => {
                for (set, serial) in
                    leased.sets_mut().into_iter().zip(serial..).filter(|(set, _)| !set.is_empty())
                {
                    let sink = Arc::clone(&sink);
                    set.begin_capture(move |run| sink(Piece::Run { serial, run }));
                }
            }
        }
    }

    /// Whether a capture has parts of it left to send.
    #[inline]
    pub(crate) fn is_capturing(&self) -> bool {
        match self {
            Self::String(_) => false,
            Self::Hash(hash) => hash.is_capturing(),
            Self::SortedSet(set) => set.is_capturing(),
            Self::Leased(leased) => leased.sets().iter().any(|set| set.is_capturing()),
        }
    }

    /// Sends about `budget_bytes` more of its parts, and returns how much.
    pub(super) fn continue_capture(&mut self, budget_bytes: usize) -> usize {
        match self {
            Self::String(_) => 0,
            Self::Hash(hash) => hash.continue_capture(budget_bytes),
            Self::SortedSet(set) => set.continue_capture(budget_bytes),
            Self::Leased(leased) => {
                let mut sets = leased.sets_mut().into_iter();
                sets.find(|set| set.is_capturing()).map_or(0, |set| set.continue_capture(budget_bytes))
            }
        }
    }

    /// The size of its parts, which is what capturing or freeing it takes time for. A string has none.
    #[inline]
    pub(crate) fn bytes_in_parts(&self) -> usize {
        match self {
            Self::String(_) => 0,
            Self::Hash(hash) => hash.stored_bytes(),
            Self::SortedSet(set) => set.stored_bytes(),
            Self::Leased(leased) => leased.sets().iter().map(|set| set.stored_bytes()).sum(),
        }
    }
}
