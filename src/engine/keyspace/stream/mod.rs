//! The value of a stream key: a rope of entries in the order of their ids.

mod block;

use std::ops::{Range, RangeInclusive};

use block::{EntryBlock, max_entry_bytes};
pub use block::{EntryFields, StreamEntry};

use super::rope::{Block, LEVELS, Rope, Walk};
use crate::protocol::{Order, Pair, StreamId};

/// Entries with ascending ids, and the highest id that there has been.
#[derive(Clone, Default)]
pub struct Stream {
    pub(super) entries: Rope<EntryBlock>,
    pub(super) last_id: StreamId,
}

/// Consecutive entries of a stream.
#[derive(Clone)]
pub struct StreamEntries<'a>(Walk<'a, EntryBlock>);

impl<'a> Iterator for StreamEntries<'a> {
    type Item = StreamEntry<'a>;

    #[inline]
    fn next(&mut self) -> Option<StreamEntry<'a>> {
        self.0.next().map(|(block, atom)| block.decode(atom))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl ExactSizeIterator for StreamEntries<'_> {}

impl Stream {
    /// The same stream with a last id of at least this.
    pub fn with_last_id(self, last_id: StreamId) -> Self {
        Self { last_id: self.last_id.max(last_id), ..self }
    }

    /// The number of entries.
    #[inline]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// No entry has had a higher id.
    #[inline]
    pub fn last_id(&self) -> StreamId {
        self.last_id
    }

    /// The entries that have some ids.
    #[inline]
    pub fn range(&self, ids: RangeInclusive<StreamId>, order: Order) -> StreamEntries<'_> {
        let (lowest, highest) = ids.into_inner();
        let end = if highest >= self.last_id { self.len() } else { self.count_where(|id| id <= highest) };
        self.at(self.count_below(lowest).min(end)..end, order)
    }

    /// The entries at some indexes, which must exist.
    #[inline]
    pub fn at(&self, indexes: Range<usize>, order: Order) -> StreamEntries<'_> {
        StreamEntries(Walk::of_rope(&self.entries, indexes, order))
    }

    /// Every entry, the oldest first.
    pub fn iter(&self) -> StreamEntries<'_> {
        self.at(0..self.len(), Order::Ascending)
    }

    /// The number of entries that have a lower id.
    #[inline]
    pub fn count_below(&self, limit: StreamId) -> usize {
        if limit > self.last_id { self.len() } else { self.count_where(|id| id < limit) }
    }

    /// Adds an entry whose id no other has.
    #[inline]
    pub fn insert(&mut self, id: StreamId, fields: &[Pair<'_>]) {
        let index = self.count_below(id);
        self.entries.insert(index, max_entry_bytes(fields), |block, index| block.insert(index, id, fields));
        self.last_id = self.last_id.max(id);
    }

    /// Prefetches the newest entries of several streams, a level at a time so that the misses overlap.
    #[inline]
    pub(crate) fn look_ahead_at_many(streams: &[&Self]) {
        for level in 0..LEVELS {
            streams.iter().for_each(|stream| stream.entries.prefetch_end(level));
        }
    }

    /// The index of the entry that has an id.
    pub(super) fn index_of(&self, id: StreamId) -> Option<usize> {
        let (block, start) = self.entries.last_where(|block| block.first <= id)?;
        let index = block.count_where(|other| other < id);
        (block.decode(block.strip().atoms().get(index)?).id == id).then_some(start + index)
    }

    fn count_where(&self, holds: impl Fn(StreamId) -> bool) -> usize {
        let found = self.entries.last_where(|block| holds(block.first));
        found.map_or(0, |(block, start)| start + block.count_where(holds))
    }
}
