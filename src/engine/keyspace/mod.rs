//! Keys, their values and their expiry.
//!
//! A key that has expired is invisible to reads, and is deleted by the first write that names it. So the
//! same writes at the same times always give the same data.

mod atom;
mod capture;
mod changes;
mod editors;
mod foreign;
mod garbage;
mod hash;
mod leases;
mod list;
mod member_queue;
mod record;
mod rope;
#[cfg(test)]
mod scan_order_tests;
mod set;
mod stream;
mod strip;
mod table;
mod text;
mod undo;
#[cfg(test)]
mod value_tests;
mod write;

use std::cell::Cell;

use arrayvec::ArrayVec;
use capture::Capture;
pub use capture::{Captures, Digest, Piece, Sink};
pub use changes::{Changes, Edit, Effect, Extent, Interest};
pub(super) use editors::{HashEditor, ListEditor, SetEditor, StreamEditor, check_kind};
use foldhash::HashMap;
pub use foreign::KeyFilter;
use garbage::Garbage;
pub use hash::{Fields, Hash};
pub use leases::Leased;
pub use list::{Elements, List};
pub use record::{Record, Stored};
pub(super) use set::Combined;
pub use set::{Members, Set};
pub use stream::{EntryFields, Stream, StreamEntries, StreamEntry};
pub(super) use table::KeyId;
use table::Table;
pub use text::{Field, Text};
use undo::Undo;

use crate::memory::remove_and_shrink;

/// One slice of upkeep rehashes as much as this many changes would.
const SETTLE_CHANGES: usize = 16;

/// How many keys [`Keyspace::random_key`] tries at random before it sweeps them all.
const RANDOM_KEY_TRIES: usize = 100;

/// Running totals.
#[derive(Debug, Default)]
pub struct KeyspaceStats {
    /// Reads that found their key.
    pub hits: Cell<u64>,
    /// Reads that did not.
    pub misses: Cell<u64>,
    /// Keys deleted because they had expired.
    pub expired: u64,
    /// Members removed because they had expired.
    pub expired_members: u64,
}

/// How many parties observe one key.
#[derive(Default)]
struct Observers {
    all: usize,
    immediate: usize,
}

impl Observers {
    fn interest(&self) -> Interest {
        match self {
            Self { all: 0, .. } => Interest::None,
            Self { immediate: 0, .. } => Interest::Batched,
            _ => Interest::Immediate,
        }
    }
}

/// All the data.
#[derive(Default)]
pub struct Keyspace {
    table: Table,
    changes: u64,
    generation: u64,
    last_token: u64,
    observers: HashMap<Box<[u8]>, Observers>,
    recorded: Changes,
    spare_changes: Changes,
    /// There is one while there is a savepoint.
    undo: Option<Undo>,
    /// Keys of sets and hashes that were left halfway through a resize.
    unsettled: Vec<Box<[u8]>>,
    garbage: Garbage,
    capture: Option<Capture>,
    /// The keys that listings leave out.
    hidden: Option<KeyFilter>,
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

    /// Counts all changes since the count was `before` as one, which is what a write is to an operator.
    #[inline]
    pub fn count_as_one_change(&mut self, before: u64) {
        self.changes = before + 1;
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
        self.table.records.iter().filter(move |record| self.is_listed(record, now_ms))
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
            if self.is_listed(record, now_ms) {
                visit(record);
            }
        })
    }

    /// Any key that exists. It takes long only while nearly all keys have expired and await their deletion.
    pub fn random_key(&self, random: &mut fastrand::Rng, now_ms: i64) -> Option<&Record> {
        let len = Some(self.len()).filter(|&len| len > 0)?;
        let start = random.usize(..len);
        let tries = std::iter::repeat_with(|| random.usize(..len)).take(RANDOM_KEY_TRIES);
        let ids = tries.chain(start..len).chain(0..start);
        ids.map(|id| self.record(id as KeyId)).find(|record| self.is_listed(record, now_ms))
    }

    /// Asks for a record of the changes to `key`, until a matching [`unobserve`](Self::unobserve).
    pub fn observe(&mut self, key: &[u8], interest: Interest) {
        let observers = self.observers.entry(key.into()).or_default();
        observers.all += 1;
        observers.immediate += usize::from(interest == Interest::Immediate);
        let interest = observers.interest();
        self.mark_interest(key, interest);
    }

    /// Undoes one [`observe`](Self::observe).
    pub fn unobserve(&mut self, key: &[u8], interest: Interest) {
        let observers = self.observers.get_mut(key).expect("the key is observed");
        observers.all -= 1;
        observers.immediate -= usize::from(interest == Interest::Immediate);
        let interest = observers.interest();
        if !interest.is_observed() {
            remove_and_shrink(&mut self.observers, key);
        }
        self.mark_interest(key, interest);
    }

    /// Whether an observed key has changed since [`take_changes`](Self::take_changes).
    #[inline(always)]
    pub fn has_changes(&self) -> bool {
        self.recorded.has_observed()
    }

    /// Whether their observers can take those changes later, together with further ones.
    #[inline]
    pub fn can_batch_changes(&self) -> bool {
        self.recorded.can_wait()
    }

    /// What has changed in observed keys. It must be given back with [`recycle_changes`](Self::recycle_changes).
    pub fn take_changes(&mut self) -> Changes {
        assert!(self.undo.is_none(), "changes that may be undone are not shown");
        std::mem::replace(&mut self.recorded, std::mem::take(&mut self.spare_changes))
    }

    /// Keeps the room of changes that have been followed.
    pub fn recycle_changes(&mut self, mut changes: Changes) {
        changes.clear(|set| self.garbage.add(set));
        self.spare_changes = changes;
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

    #[inline]
    pub(super) fn record(&self, id: KeyId) -> &Record {
        &self.table.records[id]
    }

    /// For each of up to `N` keys, the record that it most likely has, prefetched.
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
    pub(crate) fn peek(&self, key: &[u8]) -> Option<&Record> {
        self.table.find(key).map(|id| &self.table.records[id])
    }

    #[inline]
    fn interest_in(&self, key: &[u8]) -> Interest {
        self.observers.get(key).map_or(Interest::None, Observers::interest)
    }

    fn mark_interest(&mut self, key: &[u8], interest: Interest) {
        if let Some(id) = self.table.find(key) {
            self.table.records[id].interest = interest;
        }
    }
}
