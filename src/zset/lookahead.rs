//! Loads what coming operations will read, for many at once, so that their cache misses overlap.
//!
//! Each step of a [`Probe`] reads only what its previous step asked for. It is all a hint: nothing here
//! changes a set or decides a result.

use super::arena::BlockId;
use super::edit::MAX_SHARED_BYTES;
use super::indexed::Indexed;
use super::tree::{Key, Side};
use super::{Form, SortedSet};
use crate::memory::{Signature, prefetch_bytes, prefetch_value};
use crate::protocol::{Entry, Order, Score};

/// How many operations are worth loading for at once.
pub const LOOKAHEAD: usize = 32;
/// The header, the fingerprints and, in most blocks, the member ends.
const HEAD_BYTES: usize = 188;
/// Those and the scores.
const COLUMN_BYTES: usize = 380;

/// What an operation will touch.
#[derive(Clone, Copy, Default)]
pub enum Target<'a> {
    /// Nothing known.
    #[default]
    Nothing,
    /// A member's score.
    Member(&'a [u8]),
    /// A member's rank.
    RankOf(&'a [u8]),
    /// A member's whole block.
    Change(&'a [u8]),
    /// A member's whole block, and the one that this entry belongs in.
    Add(Entry<'a>),
    /// The scores around two bounds.
    Count(Score, Score),
    /// The entries from a score on, in this direction.
    FromScore(Score, Order),
    /// The entries from a position on, counted in this direction.
    FromPosition(usize, Order),
}

/// The progress of loading one [`Target`].
#[derive(Clone, Copy, Default)]
pub struct Probe<'a> {
    set: Option<&'a SortedSet>,
    target: Target<'a>,
    signature: Signature,
    /// Blocks that may hold the member, or else the first that a range reads.
    found: [Option<BlockId>; 2],
    /// The block that the tree leads to.
    sought: Option<BlockId>,
}

impl<'a> Probe<'a> {
    /// Asks for the set itself.
    #[inline]
    pub fn new(set: &'a SortedSet, target: Target<'a>) -> Self {
        match &set.form {
            Form::Compact(bytes) => {
                prefetch_bytes(&bytes[..bytes.len().min(1024)]);
                Self::default()
            }
            Form::Indexed(indexed) => {
                prefetch_value::<Indexed>(indexed);
                Self { set: Some(set), target, ..Self::default() }
            }
        }
    }

    /// Takes probes of many sets, whose indexes may be anywhere, through all their steps.
    #[inline]
    pub fn run(probes: &mut [Self]) {
        Self::step(probes, |_, set| {
            set.tree.prefetch_root();
            set.arena.prefetch_directory();
        });
        Self::step(probes, |_, set| set.tree.prefetch_root_columns());
        Self::run_from_indexes(probes);
    }

    fn run_from_indexes(probes: &mut [Self]) {
        Self::step(probes, Self::ask_for_bucket);
        Self::step(probes, Self::ask_for_directory);
        // Neighbours in a batch often want one block, as when all of them append.
        let mut last_sought = None;
        for probe in &mut *probes {
            probe.sought.take_if(|&mut id| {
                last_sought.replace((probe.set.map(std::ptr::from_ref), id)) == last_sought
            });
        }
        Self::step(probes, Self::ask_for_blocks);
        Self::step(probes, Self::ask_for_entry);
    }

    #[inline]
    fn step(probes: &mut [Self], step: impl Fn(&mut Self, &'a Indexed)) {
        for probe in probes {
            if let Some(SortedSet { form: Form::Indexed(set) }) = probe.set {
                step(probe, set);
            }
        }
    }

    #[inline]
    fn ask_for_bucket(&mut self, set: &Indexed) {
        use Target::{Add, Change, Member, RankOf};
        if let Member(member) | RankOf(member) | Change(member) | Add(Entry { member, .. }) = self.target {
            self.signature = Signature::of(member);
            set.members.prefetch(self.signature);
        }
        self.sought = match self.target {
            Add(entry) => Some(set.tree.seek_ahead(set.key(entry))),
            Target::Count(low, high) => {
                self.found[0] = Some(set.tree.seek_ahead(Key::last_below(high, true)));
                Some(set.tree.seek_ahead(Key::last_below(low, false)))
            }
            Target::FromScore(score, order) => {
                Some(set.tree.seek_ahead(Key::last_below(score, order == Order::Descending)))
            }
            Target::FromPosition(position, order) if position < set.tree.len() => Some(
                set.tree
                    .select(if order == Order::Ascending { position } else { set.tree.len() - 1 - position })
                    .0,
            ),
            _ => None,
        };
        if let Some(id) = self.sought {
            set.arena.prefetch_slot(id);
            set.tree.prefetch_link(id);
        }
    }

    #[inline]
    fn ask_for_directory(&mut self, set: &Indexed) {
        match (self.target, self.sought) {
            (Target::FromScore(_, order) | Target::FromPosition(_, order), Some(id)) => {
                self.found[0] = set
                    .tree
                    .neighbour(id, if order == Order::Ascending { Side::After } else { Side::Before });
            }
            (Target::Member(_) | Target::RankOf(_) | Target::Change(_) | Target::Add(_), _) => {
                let mut free = self.found.iter_mut();
                set.members.find(self.signature, |id| {
                    free.next().map(|found| *found = Some(id)).is_none().then_some(())
                });
            }
            _ => {}
        }
        for id in self.found.into_iter().flatten() {
            set.arena.prefetch_slot(id);
            if !matches!(self.target, Target::Member(_)) {
                set.tree.prefetch_link(id);
            }
        }
    }

    #[inline]
    fn ask_for_blocks(&mut self, set: &Indexed) {
        let (found_bytes, sought_bytes) = match self.target {
            Target::Count(..) => (COLUMN_BYTES, COLUMN_BYTES),
            Target::FromScore(..) | Target::FromPosition(..) => (2 * COLUMN_BYTES, MAX_SHARED_BYTES),
            _ => (HEAD_BYTES, MAX_SHARED_BYTES),
        };
        for id in self.found.into_iter().flatten() {
            set.prefetch_start(id, found_bytes);
            match self.target {
                Target::RankOf(_) => set.tree.prefetch_parent(id),
                Target::Change(_) | Target::Add(_) => set.tree.prefetch_counts(id),
                _ => {}
            }
        }
        if let Some(id) = self.sought {
            set.prefetch_start(id, sought_bytes);
            match self.target {
                Target::Add(_) => set.tree.prefetch_counts(id),
                _ => set.tree.prefetch_parent(id),
            }
        }
    }

    #[inline]
    fn ask_for_entry(&mut self, set: &Indexed) {
        let will_change = match self.target {
            Target::Member(_) | Target::RankOf(_) => false,
            Target::Change(_) | Target::Add(_) => true,
            _ => return,
        };
        for id in self.found.into_iter().flatten() {
            if will_change {
                set.prefetch_block(id);
            } else {
                let block = set.arena.block(id);
                block.candidates(self.signature.fingerprint).for_each(|index| block.prefetch_entry(index));
            }
        }
    }
}

impl Indexed {
    #[inline]
    pub(super) fn prefetch_block(&self, id: BlockId) {
        self.prefetch_start(id, MAX_SHARED_BYTES);
    }

    #[inline]
    pub(super) fn prefetch_head(&self, id: BlockId) {
        self.prefetch_start(id, HEAD_BYTES);
    }

    #[inline]
    fn prefetch_start(&self, id: BlockId, bytes: usize) {
        let block = self.arena.bytes(id);
        prefetch_bytes(&block[..block.len().min(bytes)]);
    }
}

impl SortedSet {
    /// Loads ahead for up to [`LOOKAHEAD`] operations on this set.
    #[inline]
    pub fn look_ahead<'a>(&'a self, targets: impl ExactSizeIterator<Item = Target<'a>>) {
        if targets.len() > 1 && !self.fits_cache() {
            // The two ends of a set in use are in the cache.
            let targets =
                targets.filter(|target| !matches!(target, Target::Nothing | Target::FromPosition(0, _)));
            let (mut probes, mut count) = ([Probe::default(); LOOKAHEAD], 0);
            for (probe, target) in probes.iter_mut().zip(targets) {
                (probe.set, probe.target) = (Some(self), target);
                count += 1;
            }
            Probe::run_from_indexes(&mut probes[..count]);
        }
    }

    /// Whether using it again and again keeps all of it in the processor's cache.
    #[inline]
    pub fn fits_cache(&self) -> bool {
        !matches!(&self.form, Form::Indexed(set) if set.arena.live_bytes() > 256 << 10)
    }
}
