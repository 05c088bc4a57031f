//! The record of what writes have changed, and from what. It is kept for observed keys, and for all keys
//! while there is a savepoint; other writes cost nothing here.

use std::ops::Range;

use super::Stored;
use super::table::Table;
use crate::protocol::{Entry, Score};
use crate::zset::{Columns, SortedSet};

const MAX_IDLE_CHANGES: usize = 4096;
const MAX_IDLE_BYTES: usize = 256 << 10;

/// A place in `Changes::bytes`.
pub(super) type Span = Range<usize>;

/// One change to one key, with what it takes to undo it.
pub(super) enum Change {
    /// A member was added, changed or removed. In a FIFO set, one that has left its place had this rank.
    Entry {
        member: Span,
        old: Option<Columns>,
        new: Option<Columns>,
        rank: Option<u32>,
    },
    /// A member's lease token was replaced or dropped.
    Token {
        member: Span,
        old: Option<Score>,
    },
    /// Many consecutive entries were removed, from this rank on.
    Entries(SortedSet, usize),
    /// A field was written or removed. It had this value and, if it was removed, this position.
    Field {
        name: Span,
        old: Option<Span>,
        position: Option<usize>,
    },
    Expiry {
        old: Option<i64>,
    },
    /// The key was created, deleted or replaced. It had this value and expiry.
    Value {
        old: Option<(Stored, Option<i64>)>,
    },
    /// The key was deleted or replaced, and undoing does not need what it held.
    Dropped,
    /// The key's value and expiry went to another key.
    Renamed {
        to: Span,
    },
    /// These were all the keys. The change's own key means nothing.
    Flushed(Box<Table>),
}

/// Which part of a key's value a change touched.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extent<'a> {
    /// None of it.
    Nothing,
    /// Entries of a sorted set, none of them outside these two.
    Between(Entry<'a>, Entry<'a>),
    /// Any of it.
    Anything,
}

struct ChangedKey {
    name: Span,
    is_observed: bool,
    /// Its changes run from here to those of the next key.
    first_change: usize,
}

/// Changes, oldest first.
#[derive(Default)]
pub struct Changes {
    keys: Vec<ChangedKey>,
    changes: Vec<Change>,
    bytes: Vec<u8>,
    /// How many of the keys are observed.
    observed_keys: usize,
}

/// Adds to the changes of one key.
pub(super) struct Recorder<'a> {
    changes: &'a mut Changes,
    key: &'a [u8],
    is_observed: bool,
    /// Whether `key` is the last in `changes` by now.
    has_begun: bool,
}

/// A place among the changes.
#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    keys: usize,
    bytes: usize,
}

impl Recorder<'_> {
    #[inline]
    pub fn copy(&mut self, bytes: &[u8]) -> Span {
        let start = self.changes.bytes.len();
        self.changes.bytes.extend_from_slice(bytes);
        start..start + bytes.len()
    }

    #[inline]
    pub fn push(&mut self, change: Change) {
        if !std::mem::replace(&mut self.has_begun, true) {
            let (name, is_observed) = (self.copy(self.key), self.is_observed);
            self.changes.keys.push(ChangedKey {
                name,
                is_observed,
                first_change: self.changes.changes.len(),
            });
            self.changes.observed_keys += usize::from(is_observed);
        }
        self.changes.changes.push(change);
    }
}

impl Changes {
    /// The observed keys that have changed, once for each write that changed them.
    pub fn keys(&self) -> impl Iterator<Item = &[u8]> {
        self.observed().map(|(key, _)| key)
    }

    /// The same, each with what the write touched.
    pub fn extents(&self) -> impl Iterator<Item = (&[u8], impl Iterator<Item = Extent<'_>>)> {
        self.observed().map(|(key, changes)| (key, changes.iter().map(|change| self.extent(change))))
    }

    #[inline(always)]
    pub(super) fn has_observed(&self) -> bool {
        self.observed_keys > 0
    }

    #[inline]
    pub(super) fn recorder<'a>(&'a mut self, key: &'a [u8], is_observed: bool) -> Recorder<'a> {
        Recorder { changes: self, key, is_observed, has_begun: false }
    }

    #[inline]
    pub(super) fn position(&self) -> Position {
        Position { keys: self.keys.len(), bytes: self.bytes.len() }
    }

    /// Removes the changes since `position`, and shows each to `visit` with its key and all the bytes, the
    /// latest first.
    pub(super) fn unwind(&mut self, position: Position, mut visit: impl FnMut(&[u8], Change, &[u8])) {
        for key in self.keys.drain(position.keys..).rev() {
            self.observed_keys -= usize::from(key.is_observed);
            for change in self.changes.drain(key.first_change..).rev() {
                visit(&self.bytes[key.name.clone()], change, &self.bytes);
            }
        }
        self.bytes.truncate(position.bytes);
    }

    /// The changes since `position`.
    pub(super) fn since(&mut self, position: Position) -> &mut [Change] {
        let first = self.keys.get(position.keys).map_or(self.changes.len(), |key| key.first_change);
        &mut self.changes[first..]
    }

    /// Forgets all changes, and gives the sets that they hold to `discard`.
    #[inline]
    pub(super) fn clear(&mut self, mut discard: impl FnMut(Stored)) {
        for change in self.changes.drain(..) {
            if let Change::Entries(set, _) = change {
                discard(Stored::SortedSet(set));
            }
        }
        self.keys.clear();
        self.bytes.clear();
        self.observed_keys = 0;
        self.changes.shrink_to(MAX_IDLE_CHANGES);
        self.keys.shrink_to(MAX_IDLE_CHANGES);
        self.bytes.shrink_to(MAX_IDLE_BYTES);
    }

    fn observed(&self) -> impl Iterator<Item = (&[u8], &[Change])> {
        let ends = self.keys.iter().skip(1).map(|next| next.first_change).chain([self.changes.len()]);
        let observed = self.keys.iter().zip(ends).filter(|(key, _)| key.is_observed);
        observed.map(|(key, end)| (&self.bytes[key.name.clone()], &self.changes[key.first_change..end]))
    }

    fn extent<'a>(&'a self, change: &'a Change) -> Extent<'a> {
        match change {
            Change::Entry { member, old, new, .. } => {
                let entry = |&Columns { score, .. }| Entry { score, member: &self.bytes[member.clone()] };
                let entries = || old.iter().chain(new).map(entry);
                entries()
                    .min()
                    .zip(entries().max())
                    .map_or(Extent::Nothing, |(low, high)| Extent::Between(low, high))
            }
            Change::Entries(set, _) => Extent::Between(set.entry(0), set.entry(set.len() - 1)),
            Change::Expiry { .. } | Change::Token { .. } => Extent::Nothing,
            _ => Extent::Anything,
        }
    }
}
