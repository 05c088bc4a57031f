//! The record of what writes have changed, and from what. It is kept for observed keys, and for all keys
//! while there is a savepoint; other writes cost nothing here.

use std::ops::Range;

use super::table::Table;
use super::{Stored, Text};
use crate::protocol::{Entry, Score, SetKind, StreamId};
use crate::zset::{Columns, SortedSet};

const MAX_IDLE_CHANGES: usize = 4096;
const MAX_IDLE_BYTES: usize = 256 << 10;
/// So many changes, with so many bytes, still fit the fastest cache.
const FEW_CHANGES: usize = 64;
const FEW_BYTES: usize = 8 << 10;

/// A place in `Changes::bytes`.
pub(super) type Span = Range<usize>;

/// Whether anyone observes a key, and how soon they must learn of a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interest {
    /// Nobody does.
    None,
    /// Its observers take the edits of several requests at once, which is cheaper.
    Batched,
    /// Some observer must learn of a change before the next request runs.
    Immediate,
}

impl Interest {
    #[inline(always)]
    pub(super) fn is_observed(self) -> bool {
        self != Self::None
    }
}

/// One change to one key, with what it takes to undo it.
pub(super) enum Change {
    /// A member was added, changed or removed. In a FIFO set, one that was there had this rank.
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
    /// A member of a plain set was added or removed.
    Member {
        member: Span,
        was_there: bool,
    },
    /// The elements of a list at these indexes took the place of [those texts](copied_texts).
    Elements {
        added: Range<usize>,
        old: Span,
    },
    /// A stream had this last id, and no entry above it.
    LastId(StreamId),
    /// An entry of a stream was removed. Its names and values are [these texts](copied_texts).
    StreamEntry {
        id: StreamId,
        fields: Span,
    },
    /// Much of a list or a stream changed. It was this.
    Whole(Stored),
    /// A string was written to. It had these bytes at this offset, and this length.
    Bytes {
        offset: usize,
        old: Span,
        old_len: usize,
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
    /// No member and no score.
    Nothing,
    /// Entries of a sorted set, none of them outside these two. Of a FIFO set only the scores say where.
    Between(Entry<'a>, Entry<'a>),
    /// Any of it.
    Anything,
}

/// What a write did to a key, for whoever keeps a copy of its sorted set.
pub enum Effect<'a> {
    /// It added, changed or removed entries of a set of this kind, and so may have created or emptied it.
    Edited {
        /// The set's kind.
        kind: SetKind,
        /// Whether the key was missing before.
        is_new: bool,
        /// What became of the entries.
        edits: Edits<'a>,
    },
    /// It replaced or deleted the whole value.
    Replaced,
}

/// One write's changes to the entries of one set.
pub struct Edits<'a> {
    changes: &'a [Change],
    bytes: &'a [u8],
}

/// One change to one entry.
#[derive(Clone, Copy)]
pub struct Edit<'a> {
    /// The member.
    pub member: &'a [u8],
    /// Its score before, if it was there.
    pub old_score: Option<Score>,
    /// In a FIFO set, its ascending rank before, if it was there.
    pub old_rank: Option<u32>,
    /// Its score now, unless it was removed.
    pub score: Option<Score>,
    /// Its value now.
    pub value: f64,
}

struct ChangedKey {
    name: Span,
    interest: Interest,
    /// If its changes are edits of a set's entries: the set's kind, and whether the key was missing.
    edited: Option<(SetKind, bool)>,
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
    /// How many of the keys [are batchable](ChangedKey::is_batchable).
    batchable_keys: usize,
}

/// Adds to the changes of one key.
pub(super) struct Recorder<'a> {
    changes: &'a mut Changes,
    key: &'a [u8],
    interest: Interest,
    /// Whether `key` is the last in `changes` by now.
    has_begun: bool,
}

/// A place among the changes.
#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    keys: usize,
    bytes: usize,
}

/// The texts that [`Recorder::copy_each`] has copied to `bytes`.
pub(super) fn copied_texts(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (len, rest) = bytes.split_first_chunk()?;
        let text;
        (text, bytes) = rest.split_at(u32::from_ne_bytes(*len) as usize);
        Some(text)
    })
}

impl ChangedKey {
    /// Whether its changes are edits of a set's entries, of which no observer must learn at once.
    #[inline(always)]
    fn is_batchable(&self) -> bool {
        self.edited.is_some() && self.interest != Interest::Immediate
    }
}

impl Recorder<'_> {
    #[inline]
    pub fn copy_each<'a>(&mut self, texts: impl Iterator<Item = Text<'a>>) -> Span {
        let start = self.changes.bytes.len();
        for text in texts {
            self.copy(&(text.len() as u32).to_ne_bytes());
            self.copy(&text);
        }
        start..self.changes.bytes.len()
    }

    #[inline]
    pub fn copy(&mut self, bytes: &[u8]) -> Span {
        let start = self.changes.bytes.len();
        self.changes.bytes.extend_from_slice(bytes);
        start..start + bytes.len()
    }

    #[inline]
    pub fn push(&mut self, change: Change) {
        if !std::mem::replace(&mut self.has_begun, true) {
            let (name, interest) = (self.copy(self.key), self.interest);
            self.changes.keys.push(ChangedKey {
                name,
                interest,
                edited: None,
                first_change: self.changes.changes.len(),
            });
            self.changes.observed_keys += usize::from(interest.is_observed());
        }
        self.changes.changes.push(change);
    }
}

impl Edits<'_> {
    /// Visits them in order, but for those that changed only an expiry.
    #[inline]
    pub fn for_each(&self, mut visit: impl FnMut(Edit<'_>)) {
        let shown = |columns: &Option<Columns>| columns.map(|it| (it.score, it.value));
        for change in self.changes {
            match change {
                Change::Entry { member, old, new, rank } if shown(old) != shown(new) => visit(Edit {
                    member: &self.bytes[member.clone()],
                    old_score: old.map(|old| old.score),
                    old_rank: *rank,
                    score: new.map(|new| new.score),
                    value: new.map_or(0.0, |new| new.value),
                }),
                Change::Entries(removed, first) => {
                    // Each has that rank once those before it are gone.
                    let old_rank = removed.kind().fifo().map(|_| *first as u32);
                    removed.iter().for_each(|Entry { member, score }| {
                        visit(Edit { member, old_score: Some(score), old_rank, score: None, value: 0.0 })
                    });
                }
                _ => {}
            }
        }
    }
}

impl Changes {
    /// The changed keys that have an [immediate](Interest::Immediate) observer, once for each write.
    pub fn keys(&self) -> impl Iterator<Item = &[u8]> {
        self.immediate().map(|(key, ..)| key)
    }

    /// The same, each with what the write touched.
    pub fn extents(&self) -> impl Iterator<Item = (&[u8], impl Iterator<Item = Extent<'_>>)> {
        self.immediate().map(|(key, _, changes)| (key, changes.iter().map(|change| self.extent(change))))
    }

    /// All observed keys that have changed, each with what the write did, if that could matter to a copy of a sorted set.
    #[inline]
    pub fn effects(&self) -> impl Iterator<Item = (&[u8], Effect<'_>)> {
        use Change::{Dropped, Entries, Entry, Flushed, Renamed, Value};
        self.observed().filter_map(|(key, changed, changes)| match (changed.edited, changes) {
            (Some((kind, is_new)), _) => {
                Some((key, Effect::Edited { kind, is_new, edits: Edits { changes, bytes: &self.bytes } }))
            }
            (
                None,
                [Entry { .. } | Entries(..) | Value { .. } | Dropped | Renamed { .. } | Flushed(_), ..],
            ) => Some((key, Effect::Replaced)),
            (None, _) => None,
        })
    }

    /// Marks the changes since `position` as one edit of a set, with the key's creation or deletion if any.
    #[inline]
    pub(super) fn mark_edit(&mut self, position: Position, kind: SetKind, is_new: bool) {
        for (index, key) in self.keys[position.keys..].iter_mut().enumerate() {
            key.edited = Some((kind, is_new && index == 0));
            self.batchable_keys += usize::from(key.is_batchable());
        }
    }

    #[inline(always)]
    pub(super) fn has_observed(&self) -> bool {
        self.observed_keys > 0
    }

    /// Whether they are few, and all are batchable.
    #[inline]
    pub(super) fn can_wait(&self) -> bool {
        self.changes.len() < FEW_CHANGES
            && self.bytes.len() < FEW_BYTES
            && self.batchable_keys == self.keys.len()
    }

    #[inline]
    pub(super) fn recorder<'a>(&'a mut self, key: &'a [u8], interest: Interest) -> Recorder<'a> {
        Recorder { changes: self, key, interest, has_begun: false }
    }

    #[inline]
    pub(super) fn position(&self) -> Position {
        Position { keys: self.keys.len(), bytes: self.bytes.len() }
    }

    /// Removes the changes since `position`, and shows each to `visit` with its key and all the bytes, the
    /// latest first.
    pub(super) fn unwind(&mut self, position: Position, mut visit: impl FnMut(&[u8], Change, &[u8])) {
        for key in self.keys.drain(position.keys..).rev() {
            self.observed_keys -= usize::from(key.interest.is_observed());
            self.batchable_keys -= usize::from(key.is_batchable());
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

    /// Forgets all changes, and gives the values that they hold to `discard`.
    #[inline]
    pub(super) fn clear(&mut self, mut discard: impl FnMut(Stored)) {
        for change in self.changes.drain(..) {
            match change {
                Change::Entries(set, _) => discard(Stored::SortedSet(set)),
                Change::Whole(value) => discard(value),
                _ => {}
            }
        }
        self.keys.clear();
        self.bytes.clear();
        (self.observed_keys, self.batchable_keys) = (0, 0);
        self.changes.shrink_to(MAX_IDLE_CHANGES);
        self.keys.shrink_to(MAX_IDLE_CHANGES);
        self.bytes.shrink_to(MAX_IDLE_BYTES);
    }

    #[inline]
    fn observed(&self) -> impl Iterator<Item = (&[u8], &ChangedKey, &[Change])> {
        self.keys.iter().enumerate().filter(|(_, key)| key.interest.is_observed()).map(|(index, key)| {
            let end = self.keys.get(index + 1).map_or(self.changes.len(), |next| next.first_change);
            (&self.bytes[key.name.clone()], key, &self.changes[key.first_change..end])
        })
    }

    #[inline]
    fn immediate(&self) -> impl Iterator<Item = (&[u8], &ChangedKey, &[Change])> {
        self.observed().filter(|(_, key, _)| key.interest == Interest::Immediate)
    }

    fn extent<'a>(&'a self, change: &'a Change) -> Extent<'a> {
        match change {
            Change::Entry { old: Some(old), new: Some(new), .. } if old.score == new.score => Extent::Nothing,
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
