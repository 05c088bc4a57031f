//! The keys whose members expire, in the order of their earliest expiries.

use std::collections::BTreeSet;

use super::{KeyId, Keyspace};
use crate::memory::{Keyed, Map};
use crate::zset::SortedSet;

const DISMANTLED_PER_SLICE: usize = 2048;

/// A key's id, as bytes to hash, and its earliest expiry.
struct Earliest([u8; 4], i64);

impl Keyed for Earliest {
    #[inline]
    fn key(&self) -> &[u8] {
        &self.0
    }
}

/// One item for each such key. Neither part ever pauses to resize.
pub struct MemberQueue {
    by_time: BTreeSet<(i64, KeyId)>,
    by_key: Map<Earliest>,
    /// The first time in `by_time`, which every request looks at.
    first_ms: i64,
    /// The item that [`next_expired`](Self::next_expired) gave last.
    cursor: (i64, KeyId),
}

impl Default for MemberQueue {
    fn default() -> Self {
        Self { by_time: BTreeSet::new(), by_key: Map::default(), first_ms: i64::MAX, cursor: (i64::MAX, 0) }
    }
}

impl MemberQueue {
    /// Records a key's earliest expiry, or with `None` forgets the key. Returns the one that it had.
    #[inline(never)]
    pub fn set(&mut self, id: KeyId, first_ms: Option<i64>) -> Option<i64> {
        let id_bytes = id.to_ne_bytes();
        let old_ms = match (self.by_key.find(&id_bytes), first_ms) {
            (Some(place), Some(first_ms)) => Some(std::mem::replace(&mut self.by_key[place].1, first_ms)),
            (Some(place), None) => Some(self.by_key.swap_remove(place).1),
            (None, Some(first_ms)) => {
                self.by_key.insert(Earliest(id_bytes, first_ms));
                None
            }
            (None, None) => None,
        };
        if old_ms != first_ms {
            if let Some(old_ms) = old_ms {
                self.by_time.remove(&(old_ms, id));
            }
            self.by_time.extend(first_ms.map(|first_ms| (first_ms, id)));
            self.first_ms = self.by_time.first().map_or(i64::MAX, |&(first_ms, _)| first_ms);
        }
        old_ms
    }

    /// Frees a part of a queue that will only be dropped; returns whether any is left.
    pub fn dismantle(&mut self) -> bool {
        (0..DISMANTLED_PER_SLICE).all(|_| self.by_time.pop_last().and(self.by_key.dismantle_item()).is_some())
            || self.by_key.dismantle_index()
    }

    /// Round-robin over the keys, from the latest expiry to the earliest. Removing members only moves a key's expiry
    /// later, so each comes once a round, and one with a million members to remove does not starve the others.
    fn next_expired(&mut self, before_ms: i64) -> Option<KeyId> {
        let end = (before_ms, 0);
        let last_below = |end| self.by_time.range(..end).next_back().copied();
        self.cursor = last_below(self.cursor.min(end)).or_else(|| last_below(end))?;
        Some(self.cursor.1)
    }
}

impl Keyspace {
    /// The earliest expiry of any member of any key, or `i64::MAX`.
    #[inline(always)]
    pub fn first_member_expiry_ms(&self) -> i64 {
        self.table.member_queue.first_ms
    }

    /// The number of keys that have a member with an expiry.
    pub fn member_expiring_len(&self) -> usize {
        self.table.member_queue.by_key.len()
    }

    /// The set at `key` if a member of it has an expiry, also if the key has expired and is not deleted yet.
    #[inline]
    pub fn set_with_expiries(&self, key: &[u8]) -> Option<&SortedSet> {
        self.peek(key).filter(|record| record.has_member_expiries)?.value().sorted_set()
    }

    /// Whether `key` holds a member whose expiry is before `now_ms`.
    #[inline]
    pub fn has_expired_members(&self, key: &[u8], now_ms: i64) -> bool {
        self.first_member_expiry_ms() < now_ms
            && self.set_with_expiries(key).and_then(SortedSet::first_expiry_ms).is_some_and(|it| it < now_ms)
    }

    /// One of the keys that do, each in its turn. Removing the members is a write, and so is left to the caller.
    pub fn next_key_with_expired_members(&mut self, now_ms: i64) -> Option<&[u8]> {
        self.table.member_queue.next_expired(now_ms).map(|id| self.table.records[id].key())
    }
}
