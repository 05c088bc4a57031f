//! A hash index that stores no keys: it maps a fingerprint to the id of whatever holds the key.
//!
//! It rehashes incrementally, by asking the owners, in id order, for their keys again. While it does,
//! an owner's id says which of the two tables has its slots. The new table's pages are taken beforehand,
//! and the old one's given back afterwards, in steps as small.

#[cfg(test)]
mod probes;
mod scan;
mod table;

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;
use std::sync::LazyLock;

use foldhash::SharedSeed;
use foldhash::quality::SeedableRandomState;
#[cfg(test)]
pub use probes::count_extra_probes;
pub use scan::Page;
use table::Table;

use super::SetBits;

/// Percentages of a table's slots.
const MAX_LOAD: usize = 85;
const MIN_LOAD: usize = 35;
const LOAD_AFTER_GROWING: usize = 50;
const LOAD_AFTER_SHRINKING: usize = 62;
const LOAD_WHEN_BUILT: usize = 72;
const CRITICAL_LOAD: usize = 95;
/// Keys moved for each change while resizing, which ends a resize long before either table fills.
const MOVES_PER_CHANGE: usize = 32;
/// Hashing or giving back this much memory counts as one move.
const BYTES_PER_MOVE: usize = 256;
/// Taking memory can cost this many times more, when a hypervisor has to back it first.
const FRESH_MEMORY_COST: usize = 8;
/// Room for the slots that one change can add to either table.
const HEADROOM: usize = 64;

/// The hash of a key or a member.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Signature {
    /// Its place in hash order.
    pub position: u32,
    /// Eight more bits; never 0.
    pub fingerprint: u8,
}

impl Signature {
    /// One past the last position.
    pub const END: u64 = 1 << 32;

    /// Hashes with a key chosen at random for each process, so that clients cannot plan collisions.
    #[inline(always)]
    pub fn of(bytes: &[u8]) -> Self {
        static STATE: LazyLock<SeedableRandomState> = LazyLock::new(|| {
            let entropy = std::hash::RandomState::new();
            let shared = Box::leak(Box::new(SharedSeed::from_u64(entropy.hash_one(0))));
            SeedableRandomState::with_seed(entropy.hash_one(1), shared)
        });
        let mut hasher = STATE.build_hasher();
        hasher.write(bytes);
        let hash = hasher.finish();
        Self { position: (hash >> 32) as u32, fingerprint: (hash as u8).max(1) }
    }
}

/// Whatever holds the keys of an [`Index`].
pub trait Owners {
    /// One past the highest id.
    fn id_limit(&self) -> u32;
    /// Visits the signatures of the keys that `id` holds, if it is in use, and returns the bytes that it hashed.
    fn for_each_signature(&self, id: u32, visit: impl FnMut(Signature)) -> usize;
}

/// See the module's description. Ids take `ID_BYTES`, 3 or 4.
pub struct Index<const ID_BYTES: usize> {
    table: Table<ID_BYTES>,
    resize: Option<Box<Resize<ID_BYTES>>>,
    spare: Option<Box<Spare<ID_BYTES>>>,
    len: usize,
    /// Counts up and wraps. It seeds the order of a new scan.
    removals: u32,
}

struct Resize<const ID_BYTES: usize> {
    old: Table<ID_BYTES>,
    /// The owners whose slots are still in `old`. Its other slots are stale.
    unmoved: Range<u32>,
}

/// A table that is not in use, whose pages are being taken or given back in steps.
enum Spare<const ID_BYTES: usize> {
    /// The next table, and how many of its bytes have been faulted in.
    Coming(Table<ID_BYTES>, usize),
    /// The previous table, which is being unmapped.
    Going(Table<ID_BYTES>),
}

impl<const ID_BYTES: usize> Index<ID_BYTES> {
    /// An index with room for `len` keys and some growth.
    pub fn for_len(len: usize) -> Self {
        let mut table = Table::with_slots(len * 100 / LOAD_WHEN_BUILT);
        table.buckets.populate(0, usize::MAX);
        Self { table, resize: None, spare: None, len: 0, removals: 0 }
    }

    /// The number of keys.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Offers each id that may hold the signature to `accept`, until it returns something.
    #[inline(always)]
    pub fn find<T>(&self, signature: Signature, mut accept: impl FnMut(u32) -> Option<T>) -> Option<T> {
        // One loop over both tables, so that `accept` is compiled in once.
        let (mut table, mut ids, mut resize) = (&self.table, 0..u32::MAX, self.resize.as_deref());
        loop {
            let found = table.find(
                signature,
                #[inline(always)]
                |id| if ids.contains(&id) { accept(id) } else { None },
            );
            match resize.take() {
                Some(Resize { old, unmoved }) if found.is_none() => (table, ids) = (old, unmoved.clone()),
                _ => return found,
            }
        }
    }

    /// For up to `N` signatures: the positions of those that an id may hold, and at each the first such id.
    /// When some keys are present and others are not, this is quicker than a search for each, whose outcome the
    /// processor would guess wrong.
    #[inline(always)]
    pub fn first_matches<const N: usize>(
        &self,
        signatures: impl Iterator<Item = Signature>,
    ) -> (SetBits, [u32; N]) {
        let (mut matches, mut ids) = (0, [0; N]);
        for (nth, signature) in signatures.enumerate() {
            let is_match;
            (is_match, ids[nth]) = match self.resize {
                None => self.table.first_match(signature),
                Some(_) => self.find(signature, Some).map_or((false, 0), |id| (true, id)),
            };
            matches |= u64::from(is_match) << nth;
        }
        (SetBits(matches), ids)
    }

    /// Prefetches what `find` will read.
    #[inline]
    pub fn prefetch(&self, signature: Signature) {
        self.table.prefetch(signature);
        if let Some(resize) = &self.resize {
            resize.old.prefetch(signature);
        }
    }

    /// Records that `id` holds a key.
    #[inline]
    pub fn insert(&mut self, signature: Signature, id: u32) {
        self.len += 1;
        self.table_of(id).insert(signature, id);
    }

    /// Records that `id` holds a key no longer.
    #[inline(always)]
    pub fn remove(&mut self, signature: Signature, id: u32) {
        self.len -= 1;
        self.removals = self.removals.wrapping_add(1);
        self.table_of(id).remove(signature, id);
    }

    /// Records that a key has moved.
    #[inline]
    pub fn repoint(&mut self, signature: Signature, from: u32, to: u32) {
        if self.resize.is_none() {
            return self.table.repoint(signature, from, to);
        }
        self.remove(signature, from);
        self.insert(signature, to);
    }

    /// Starts or continues a resize, in proportion to `changes`. Call it after each change, once the
    /// index and the owners agree.
    #[inline(always)]
    pub fn maintain(&mut self, owners: &impl Owners, changes: usize) {
        if self.is_unsettled() {
            self.advance(owners, changes.saturating_mul(MOVES_PER_CHANGE));
        }
    }

    /// Whether a resize is under way or due.
    #[inline]
    pub fn is_unsettled(&self) -> bool {
        self.resize.is_some() || self.spare.is_some() || self.needs_resize()
    }

    /// Rebuilds the index at once, as close to `density` full as searches allow.
    pub fn repack(&mut self, owners: &impl Owners, density: f64) {
        let load = (density * 100.0).clamp(MIN_LOAD as f64 + 1.0, MAX_LOAD as f64 - 1.0) as usize;
        self.rebuild(owners, self.len * 100 / load);
    }

    /// Rebuilds the index at once, with room for `len` keys.
    pub fn reserve(&mut self, owners: &impl Owners, len: usize) {
        self.rebuild(owners, len * 100 / LOAD_WHEN_BUILT);
    }

    /// Does a little of what [`reserve`](Self::reserve) does, and returns whether more is left. It suits an index
    /// with few keys, whose cost is the page faults of the new table. No key may change until it has finished.
    pub fn reserve_gradually(&mut self, owners: &impl Owners, len: usize) -> bool {
        const STEP_BYTES: usize = 16 << 10;
        let (mut table, backed) = match self.spare.take().map(|spare| *spare) {
            Some(Spare::Coming(table, backed)) => (table, backed),
            _ => (Table::with_slots(len * 100 / LOAD_WHEN_BUILT), 0),
        };
        let backed = table.buckets.populate(backed, STEP_BYTES);
        if backed < table.allocated_bytes() {
            self.spare = Some(Box::new(Spare::Coming(table, backed)));
            return true;
        }
        self.start_resize(owners, table);
        self.move_keys(owners, usize::MAX);
        self.spare = None;
        false
    }

    /// The page of a scan that starts at `cursor` and has about `keys` keys.
    pub fn page(&self, cursor: u64, keys: u64) -> Page {
        Page::at(cursor, keys, self.len, self.removals)
    }

    /// The (id, fingerprint) slots that the keys of a page are among, each once.
    pub fn scan(&self, page: &Page) -> Vec<(u32, u8)> {
        let mut slots = Vec::with_capacity(256);
        self.table.scan(page, |fingerprint, id| slots.push((id, fingerprint)));
        if let Some(Resize { old, unmoved }) = self.resize.as_deref() {
            old.scan(page, |fingerprint, id| {
                slots.extend(unmoved.contains(&id).then_some((id, fingerprint)))
            });
        }
        scan::remove_repeats(&mut slots);
        slots
    }

    /// The memory that it holds.
    pub fn allocated_bytes(&self) -> usize {
        let spare = self.spare.as_deref().map(|(Spare::Coming(table, _) | Spare::Going(table))| table);
        let old = self.resize.as_deref().map(|resize| &resize.old);
        [Some(&self.table), old, spare].into_iter().flatten().map(Table::allocated_bytes).sum()
    }

    /// Frees a part of an index that will only be dropped; returns whether any is left.
    pub fn dismantle(&mut self) -> bool {
        let spare = self.spare.as_deref_mut().map(|(Spare::Coming(table, _) | Spare::Going(table))| table);
        let old = self.resize.as_deref_mut().map(|resize| &mut resize.old);
        [Some(&mut self.table), old, spare]
            .into_iter()
            .flatten()
            .any(|table| table.buckets.release(512 << 10))
    }

    #[inline]
    fn table_of(&mut self, id: u32) -> &mut Table<ID_BYTES> {
        match self.resize.as_deref_mut() {
            Some(resize) if resize.unmoved.contains(&id) => &mut resize.old,
            _ => &mut self.table,
        }
    }

    #[inline]
    fn needs_resize(&self) -> bool {
        let capacity = self.table.capacity();
        self.len * 100 >= capacity * MAX_LOAD || (self.len + HEADROOM) * 100 < capacity * MIN_LOAD
    }

    #[inline(never)]
    fn advance(&mut self, owners: &impl Owners, budget: usize) {
        let is_critical =
            |table: &Table<ID_BYTES>, used: usize| (used + HEADROOM) * 100 > table.capacity() * CRITICAL_LOAD;
        loop {
            let is_urgent = is_critical(&self.table, self.len)
                || self.resize.as_ref().is_some_and(|resize| is_critical(&resize.old, resize.old.used()));
            let budget = if is_urgent || self.len < MOVES_PER_CHANGE { usize::MAX } else { budget };
            if !self.step(owners, budget) || budget < self.len {
                return;
            }
        }
    }

    /// Does about as much as moving `budget` keys; returns whether there was anything to do.
    fn step(&mut self, owners: &impl Owners, budget: usize) -> bool {
        let bytes = budget.saturating_mul(BYTES_PER_MOVE);
        match self.spare.take().map(|spare| *spare) {
            Some(Spare::Coming(mut table, backed)) => {
                match table.buckets.populate(backed, bytes / FRESH_MEMORY_COST) {
                    backed if backed < table.allocated_bytes() => {
                        self.spare = Some(Box::new(Spare::Coming(table, backed)))
                    }
                    _ => self.start_resize(owners, table),
                }
            }
            Some(Spare::Going(mut table)) => {
                self.spare = table.buckets.release(bytes).then(|| Box::new(Spare::Going(table)))
            }
            None if self.resize.is_some() => self.move_keys(owners, budget),
            None if self.needs_resize() => {
                let is_growing = self.len * 100 >= self.table.capacity() * MAX_LOAD;
                let load = if is_growing { LOAD_AFTER_GROWING } else { LOAD_AFTER_SHRINKING };
                self.spare = Some(Box::new(Spare::Coming(Table::with_slots(self.len * 100 / load + 2), 0)));
            }
            None => return false,
        }
        true
    }

    fn rebuild(&mut self, owners: &impl Owners, slots: usize) {
        let mut table = Table::with_slots(slots + 2);
        table.buckets.populate(0, usize::MAX);
        self.start_resize(owners, table);
        self.move_keys(owners, usize::MAX);
        self.spare = None;
    }

    fn start_resize(&mut self, owners: &impl Owners, table: Table<ID_BYTES>) {
        let old = std::mem::replace(&mut self.table, table);
        self.resize = Some(Box::new(Resize { old, unmoved: 0..owners.id_limit() }));
    }

    fn move_keys(&mut self, owners: &impl Owners, budget: usize) {
        let Some(resize) = self.resize.as_deref_mut() else { return };
        resize.unmoved.end = resize.unmoved.end.min(owners.id_limit());
        // Each key waits here while its bucket loads.
        let mut waiting = [(Signature::default(), 0); 32];
        let (mut moved, mut hashed_bytes) = (0, 0);
        while moved + hashed_bytes / BYTES_PER_MOVE < budget
            && let Some(id) = resize.unmoved.next()
        {
            hashed_bytes += BYTES_PER_MOVE / 8; // an unused id costs something too
            hashed_bytes += owners.for_each_signature(
                id,
                #[inline(always)]
                |signature| {
                    self.table.prefetch(signature);
                    let (ready, owner) =
                        std::mem::replace(&mut waiting[moved % waiting.len()], (signature, id));
                    if moved >= waiting.len() {
                        self.table.insert(ready, owner);
                    }
                    moved += 1;
                },
            );
        }
        waiting.iter().take(moved).for_each(|&(signature, id)| self.table.insert(signature, id));
        if let Some(done) = self.resize.take_if(|resize| resize.unmoved.is_empty()) {
            self.spare = Some(Box::new(Spare::Going(done.old)));
        }
    }
}
