//! The records, a queue of those that expire, and one of those whose members do.

use std::cell::Cell;

use super::member_queue::MemberQueue;
use super::record::{NOT_QUEUED, Record};
use crate::memory::{Map, Paged, prefetch, same_bytes};
use crate::zset::SortedSet;

/// A record's place. Removing one record gives its id to another.
pub type KeyId = u32;

/// Four children share a cache line, and halve the depth of a binary heap.
const QUEUE_FAN_OUT: u32 = 4;

/// An item of the expiry heap. `check_ms` may be earlier than the expiry, so that renewing one is free.
#[derive(Clone, Copy)]
struct Due {
    check_ms: i64,
    id: KeyId,
}

#[derive(Default)]
pub struct Table {
    pub records: Map<Record>,
    queue: Paged<Due>,
    pub member_queue: MemberQueue,
    last_found: Cell<KeyId>,
}

impl Table {
    /// Tries the last key found first: requests often come in runs on one.
    #[inline(always)]
    pub fn find(&self, key: &[u8]) -> Option<KeyId> {
        let last = self.last_found.get();
        if (last as usize) < self.records.len() && same_bytes(self.records[last].key(), key) {
            return Some(last);
        }
        self.search(key)
    }

    #[inline(never)]
    fn search(&self, key: &[u8]) -> Option<KeyId> {
        self.records.find(key).inspect(|&id| self.last_found.set(id))
    }

    pub fn remove(&mut self, id: KeyId) -> Record {
        self.set_expiry(id, None);
        let record = self.records.swap_remove(id);
        if record.has_member_expiries {
            self.member_queue.set(id, None);
        }
        let last = self.records.len() as KeyId;
        if id < last {
            let moved = &self.records[id];
            if moved.queue_place != NOT_QUEUED {
                self.queue[moved.queue_place].id = id;
            }
            if moved.has_member_expiries {
                let first_ms = self.member_queue.set(last, None);
                self.member_queue.set(id, first_ms);
            }
        }
        record
    }

    /// Brings the queue up to date with a value that has changed.
    #[inline(always)]
    pub fn note_member_expiries(&mut self, id: KeyId) {
        let record = &mut self.records[id];
        let first_ms = record.value.sorted_set().and_then(SortedSet::first_expiry_ms);
        if record.has_member_expiries || first_ms.is_some() {
            record.has_member_expiries = first_ms.is_some();
            self.member_queue.set(id, first_ms);
        }
    }

    #[inline]
    pub fn set_expiry(&mut self, id: KeyId, expiry: Option<i64>) {
        let record = &mut self.records[id];
        let old_ms = std::mem::replace(&mut record.expires_ms, expiry.unwrap_or(i64::MAX));
        match (record.queue_place, expiry) {
            (NOT_QUEUED, None) => {}
            (NOT_QUEUED, Some(check_ms)) => {
                let place = self.queue.push(Due { check_ms, id });
                self.sift(place, Due { check_ms, id });
            }
            (_, Some(new_ms)) if new_ms >= old_ms => {}
            (place, Some(check_ms)) => self.sift(place, Due { check_ms, id }),
            (place, None) => {
                record.queue_place = NOT_QUEUED;
                if let Some(last) = self.queue.pop().filter(|last| last.id != id) {
                    self.sift(place, last);
                }
            }
        }
    }

    /// Prefetches what moving or dropping a record's expiry reads.
    #[inline]
    pub fn prefetch_queue_place(&self, &Record { queue_place: place, .. }: &Record) {
        if place != NOT_QUEUED {
            let near = [
                place,
                place.saturating_sub(1) / QUEUE_FAN_OUT,
                place.saturating_mul(QUEUE_FAN_OUT).saturating_add(2),
            ];
            near.into_iter()
                .filter(|&near| (near as usize) < self.queue.len())
                .for_each(|near| prefetch(&self.queue[near]));
        }
    }

    pub fn expiring_len(&self) -> usize {
        self.queue.len()
    }

    /// No key has expired before this time.
    #[inline]
    pub fn next_check_ms(&self) -> Option<i64> {
        (!self.queue.is_empty()).then(|| self.queue[0].check_ms.saturating_add(1))
    }

    /// The first in the queue if it has expired; if it was renewed, it goes further back.
    pub fn check_first(&mut self, now_ms: i64) -> Option<KeyId> {
        let id = self.queue[0].id;
        let record = &self.records[id];
        if !record.is_live(now_ms) {
            self.last_found.set(id); // its deletion follows
            return Some(id);
        }
        self.sift(0, Due { check_ms: record.expires_ms, id });
        None
    }

    /// Frees a part of a table with no records that will only be dropped; returns whether any is left.
    pub fn dismantle(&mut self) -> bool {
        (0..16_384).all(|_| self.queue.pop().is_some())
            || self.member_queue.dismantle()
            || self.records.dismantle_index()
    }

    /// Puts `due` in the heap, starting from the vacant `place`.
    fn sift(&mut self, mut place: u32, due: Due) {
        while place > 0 && due.check_ms < self.queue[(place - 1) / QUEUE_FAN_OUT].check_ms {
            let parent = (place - 1) / QUEUE_FAN_OUT;
            self.enqueue(place, self.queue[parent]);
            place = parent;
        }
        loop {
            let first_child = place.saturating_mul(QUEUE_FAN_OUT).saturating_add(1);
            let children =
                first_child..first_child.saturating_add(QUEUE_FAN_OUT).min(self.queue.len() as u32);
            match children.min_by_key(|&child| self.queue[child].check_ms) {
                Some(child) if self.queue[child].check_ms < due.check_ms => {
                    self.enqueue(place, self.queue[child]);
                    place = child;
                }
                _ => return self.enqueue(place, due),
            }
        }
    }

    fn enqueue(&mut self, place: u32, due: Due) {
        self.queue[place] = due;
        self.records[due.id].queue_place = place;
    }
}
