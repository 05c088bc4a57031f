//! Keys, their values and their expiry.
//!
//! A key that has expired is invisible to reads, and is deleted by the first write that names it. So the
//! same writes at the same times always give the same data.

mod capture;
mod garbage;
mod hash;
mod record;
mod table;

use std::cell::Cell;
use std::collections::VecDeque;

use arrayvec::ArrayVec;
use capture::Capture;
pub use capture::{Captures, Piece};
use foldhash::HashMap;
use garbage::Garbage;
pub use hash::Hash;
pub use record::{Record, Stored};
pub(super) use table::KeyId;
use table::Table;

use crate::memory::remove_and_shrink;

/// How much of a resize one slice of upkeep does, in changes that would have done the same.
const SETTLE_CHANGES: usize = 64;

/// Running totals.
#[derive(Debug, Default)]
pub struct KeyspaceStats {
    /// Reads that found their key.
    pub hits: Cell<u64>,
    /// Reads that did not.
    pub misses: Cell<u64>,
    /// Keys deleted because they had expired.
    pub expired: u64,
}

/// All the data.
#[derive(Default)]
pub struct Keyspace {
    table: Table,
    changes: u64,
    generation: u64,
    /// How many parties observe each key.
    observers: HashMap<Box<[u8]>, usize>,
    signals: VecDeque<Box<[u8]>>,
    /// Keys of sets and hashes that were left halfway through a resize.
    unsettled: Vec<Box<[u8]>>,
    garbage: Garbage,
    capture: Option<Capture>,
    epoch: bool,
    /// Running totals, which may be reset.
    pub stats: KeyspaceStats,
}

impl Keyspace {
    /// The number of keys, with expired ones that are not deleted yet.
    pub fn len(&self) -> usize {
        self.table.records.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of keys that have an expiry.
    pub fn expiring_len(&self) -> usize {
        self.table.expiring_len()
    }

    /// Counts every change to the data.
    #[inline]
    pub fn changes(&self) -> u64 {
        self.changes
    }

    /// Counts the times that all keys were deleted or replaced at once.
    pub(super) fn generation(&self) -> u64 {
        self.generation
    }

    /// A key that exists.
    #[inline(always)]
    pub fn get(&self, key: &[u8], now_ms: i64) -> Option<&Record> {
        let id = self.table.find(key);
        let record = id.map(|id| &self.table.records[id]).filter(|record| record.is_live(now_ms));
        (if record.is_some() { &self.stats.hits } else { &self.stats.misses }).update(|count| count + 1);
        record
    }

    /// A key's expiry, also if it has passed and the key is not deleted yet.
    pub fn expiry(&self, key: &[u8]) -> Option<i64> {
        self.table.records[self.table.find(key)?].expiry()
    }

    /// Every key that exists.
    pub fn iter(&self, now_ms: i64) -> impl Iterator<Item = &Record> {
        self.table.records.iter().filter(move |record| record.is_live(now_ms))
    }

    /// Visits about `page_size` keys from `cursor` on, and returns the next cursor, or 0 at the end.
    pub fn scan<'a>(
        &'a self,
        cursor: u64,
        page_size: u64,
        now_ms: i64,
        mut visit: impl FnMut(&'a Record),
    ) -> u64 {
        self.table.records.scan(cursor, page_size, |record| {
            if record.is_live(now_ms) {
                visit(record);
            }
        })
    }

    /// Stores a value under a key, replacing any other. An empty set or hash only deletes.
    pub fn put(&mut self, key: &[u8], value: Stored, expiry: Option<i64>, now_ms: i64) {
        let Some(id) = self.open(key, now_ms) else {
            return self.create(key, value, expiry);
        };
        let old = std::mem::replace(self.value_mut(id), value);
        self.discard(old);
        if let Some(capture) = &mut self.capture {
            capture.follow(&self.table.records[id]);
        }
        self.table.set_expiry(id, expiry);
        self.commit(id);
    }

    /// The same for a value that was built whole. Those can come faster than upkeep frees the ones before.
    pub(super) fn put_built(&mut self, key: &[u8], value: Stored, expiry: Option<i64>, now_ms: i64) {
        self.garbage.make_way_for(&value);
        self.put(key, value, expiry, now_ms);
    }

    /// Deletes every key.
    pub fn flush(&mut self) {
        let existing = self.observers.keys().filter(|key| self.table.find(key).is_some());
        self.signals.extend(existing.cloned());
        self.changes += self.len() as u64;
        self.generation += 1;
        let table = std::mem::take(&mut self.table);
        let table = match &mut self.capture {
            Some(capture) => capture.adopt_table(table),
            None => Some(table),
        };
        table.into_iter().for_each(|table| self.garbage.add_table(table));
    }

    /// Takes over the keys of `other`, in place of its own.
    pub fn replace_with(&mut self, other: Self) {
        self.flush();
        self.table = other.table;
        for id in 0..self.len() as KeyId {
            let record = &mut self.table.records[id];
            (record.epoch, record.observed) = (self.epoch, self.observers.contains_key(record.key()));
            self.signal(id);
        }
    }

    /// Asks for a signal whenever `key` changes, until a matching [`unobserve`](Self::unobserve).
    pub fn observe(&mut self, key: &[u8]) {
        *self.observers.entry(key.into()).or_default() += 1;
        self.mark_observed(key, true);
    }

    /// Undoes one [`observe`](Self::observe).
    pub fn unobserve(&mut self, key: &[u8]) {
        match self.observers.get_mut(key) {
            Some(count @ 2..) => *count -= 1,
            _ => {
                remove_and_shrink(&mut self.observers, key);
                self.signals.shrink_to(self.observers.len().max(64).next_power_of_two());
                self.mark_observed(key, false);
            }
        }
    }

    /// The next observed key that has changed.
    #[inline(always)]
    pub fn poll_signal(&mut self) -> Option<Box<[u8]>> {
        self.signals.pop_front()
    }

    /// No key has expired before this time.
    #[inline]
    pub fn next_expiry_check_ms(&self) -> Option<i64> {
        self.table.next_check_ms()
    }

    /// Does one step of looking for expired keys, and returns one if it finds it. Deleting it is a write,
    /// and so is left to the caller.
    pub fn check_expiry(&mut self, now_ms: i64) -> Option<&[u8]> {
        self.next_expiry_check_ms().filter(|&check_ms| check_ms <= now_ms)?;
        self.table.check_first(now_ms).map(|id| self.table.records[id].key())
    }

    /// Whether [`upkeep`](Self::upkeep) has memory to give back.
    #[inline]
    pub fn needs_upkeep(&self) -> bool {
        !self.garbage.is_empty() || !self.unsettled.is_empty() || self.table.records.is_unsettled()
    }

    /// Does one short slice of freeing and resizing, which changes no data.
    pub fn upkeep(&mut self) {
        if !self.garbage.is_empty() {
            return self.garbage.free_slice();
        }
        self.table.records.settle(SETTLE_CHANGES);
        let Some(key) = self.unsettled.pop() else { return };
        if let Some(id) = self.table.find(&key) {
            let value = &mut self.table.records[id].value;
            value.settle(SETTLE_CHANGES);
            self.unsettled.extend(value.is_unsettled().then_some(key));
        }
    }

    /// A key that exists, for a write. Its id is good until a key is deleted.
    #[inline(always)]
    pub(super) fn open(&mut self, key: &[u8], now_ms: i64) -> Option<KeyId> {
        let id = self.table.find(key)?;
        if self.table.records[id].is_live(now_ms) {
            return Some(id);
        }
        self.stats.expired += 1;
        self.delete(id);
        None
    }

    /// Adds a key that [`open`](Self::open) has just not found, unless the value is empty.
    pub(super) fn create(&mut self, key: &[u8], value: Stored, expiry: Option<i64>) {
        if value.is_empty() {
            return self.discard(value);
        }
        let record = Record::new(key, value, self.observers.contains_key(key), self.epoch);
        if let Some(capture) = &mut self.capture {
            capture.follow(&record);
        }
        let id = self.table.records.insert(record);
        self.table.set_expiry(id, expiry);
        self.commit(id);
    }

    #[inline]
    pub(super) fn record(&self, id: KeyId) -> &Record {
        &self.table.records[id]
    }

    /// A value to change; [`commit`](Self::commit) follows if it did change.
    #[inline(always)]
    pub(super) fn value_mut(&mut self, id: KeyId) -> &mut Stored {
        let record = &mut self.table.records[id];
        if let Some(capture) = &mut self.capture {
            capture.save(record, self.epoch);
        }
        &mut record.value
    }

    /// Records a change to a value, and deletes the key if that emptied it.
    #[inline(always)]
    pub(super) fn commit(&mut self, id: KeyId) {
        let record = &self.table.records[id];
        if record.value.is_empty() {
            return self.delete(id);
        }
        if record.value.is_unsettled() && self.unsettled.last().is_none_or(|last| **last != *record.key()) {
            self.unsettled.push(record.key().into());
        }
        self.signal(id);
    }

    #[inline]
    pub(super) fn set_expiry(&mut self, id: KeyId, expiry: Option<i64>) {
        self.value_mut(id);
        self.table.set_expiry(id, expiry);
        self.signal(id);
    }

    /// Deletes a key and hands over its value, which must be stored again.
    pub(super) fn take(&mut self, id: KeyId) -> Stored {
        self.value_mut(id);
        self.signal(id);
        self.table.remove(id).value
    }

    pub(super) fn delete(&mut self, id: KeyId) {
        let value = self.take(id);
        self.discard(value);
    }

    /// For each of up to `N` keys, the record that it most likely has, loaded ahead.
    #[inline]
    pub(super) fn look_ahead<const N: usize>(&self, keys: &[&[u8]]) -> ArrayVec<Option<&Record>, N> {
        self.table.records.look_ahead(keys)
    }

    #[inline]
    pub(super) fn prefetch_expiry(&self, record: &Record) {
        self.table.prefetch_queue_place(record);
    }

    /// A record whether or not it has expired, without counting a read.
    #[inline]
    pub(super) fn peek(&self, key: &[u8]) -> Option<&Record> {
        self.table.find(key).map(|id| &self.table.records[id])
    }

    fn discard(&mut self, value: Stored) {
        let value = match &mut self.capture {
            Some(capture) => capture.adopt(value),
            None => Some(value),
        };
        value.into_iter().for_each(|value| self.garbage.add(value));
    }

    #[inline(always)]
    fn signal(&mut self, id: KeyId) {
        self.changes += 1;
        let record = &self.table.records[id];
        if record.observed && self.signals.back().is_none_or(|last| **last != *record.key()) {
            self.signals.push_back(record.key().into());
        }
    }

    fn mark_observed(&mut self, key: &[u8], observed: bool) {
        if let Some(id) = self.table.find(key) {
            self.table.records[id].observed = observed;
        }
    }
}
