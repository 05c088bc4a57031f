//! Prefetches what coming operations will read, for many at once, so that their cache misses overlap.
//!
//! Each stage reads only what the one before prefetched. Nothing here changes a set or decides a result.

use std::cell::Cell;
use std::ops::Range;

use arrayvec::ArrayVec;

use super::arena::BlockId;
use super::block::{Block, LONG_MEMBER_BYTES};
use super::cell::{stored_score, sum};
use super::edit::Storage;
use super::indexed::Indexed;
use super::ranks::least_uncounted;
use super::tree::{Child, Key, Side};
use super::{Form, SortedSet};
use crate::memory::{Signature, prefetch_bytes, prefetch_lines, prefetch_value};
use crate::protocol::policy::Target;
use crate::protocol::{Entry, Order, SetKind};

/// How many operations are worth prefetching for at once.
pub const LOOKAHEAD: usize = 32;
/// A set this small is soon in the processor's cache.
const SOON_CACHED_BYTES: usize = 256 << 10;
/// A set this large stays in the cache while no other is used.
const MAX_CACHED_BYTES: usize = 2 << 20;
/// The header, the fingerprints and, in most blocks, the member ends.
const HEAD_LINES: usize = 3;
/// The same, and cells of up to four bytes.
const COLUMN_BYTES: usize = 380;
/// All of any block but one with a long member.
const BLOCK_BYTES: usize = 4096;
/// A pop prefetches the bucket of the member that is this many pops away.
const POPS_AHEAD: usize = 3;

/// What of a block is needed.
#[derive(Clone, Copy)]
enum Need {
    /// The entries with this fingerprint.
    Entry(u8),
    /// Those, and the block's rank.
    Rank(u8),
    /// All of it, and its counts in the tree.
    Change,
    /// What the increment at this index will turn out to need, once the old score is known.
    Increment(u8),
}

/// Why the tree is searched.
#[derive(Clone, Copy)]
enum Purpose {
    Count,
    Insert,
    /// Entries are read from there on, in this direction.
    Read(Order),
}

/// The work of each stage of one batch.
#[derive(Default)]
struct Stages<'a> {
    /// Members whose buckets are loading.
    members: ArrayVec<(&'a Indexed, Signature, Need), LOOKAHEAD>,
    /// The blocks that may hold those.
    holders: ArrayVec<(&'a Indexed, BlockId, Need), { 2 * LOOKAHEAD }>,
    /// Searches of the tree, with the leaves that are loading for them.
    seeks: ArrayVec<(&'a Indexed, Key, u32, Purpose), { 2 * LOOKAHEAD }>,
    /// Blocks that the tree led to, and how many of their first bytes are needed.
    starts: ArrayVec<(&'a Indexed, BlockId, usize), { 2 * LOOKAHEAD }>,
    /// Members with their fingerprints, and what is added to their scores.
    increments: ArrayVec<(Entry<'a>, u8), LOOKAHEAD>,
}

impl<'a> Stages<'a> {
    /// The first stage: hashes members, and searches the tree down to its leaves.
    #[inline(always)]
    fn add(&mut self, set: &'a Indexed, kind: SetKind, target: Target<'a>) {
        let score_key =
            |score, or_equal| Key::last_below(least_uncounted(kind, score, or_equal).unwrap_or(u64::MAX));
        match target {
            Target::Member(member) => self.add_member(set, member, Need::Entry),
            Target::RankOf(member) => self.add_member(set, member, Need::Rank),
            Target::Change(member) => self.add_member(set, member, |_| Need::Change),
            Target::Add(Entry { score, member }) => {
                self.add_member(set, member, |_| Need::Change);
                self.add_seek(
                    set,
                    set.key(Entry { score: stored_score(kind, score), member }),
                    Purpose::Insert,
                );
            }
            Target::Increment(Entry { score, member }) => {
                self.add_increment(set, Entry { score: stored_score(kind, score), member })
            }
            Target::Count(low, high) => {
                self.add_seek(set, score_key(low, false), Purpose::Count);
                self.add_seek(set, score_key(high, true), Purpose::Count);
            }
            Target::FromScore(score, order) => {
                self.add_seek(set, score_key(score, order == Order::Descending), Purpose::Read(order))
            }
            Target::FromMember(member, order) => {
                let key = Key { score: set.tree.last_score(), word: set.word(member) };
                self.add_seek(set, key, Purpose::Read(order));
            }
            Target::FromPosition(position, _) if position >= set.tree.len() => {}
            Target::FromPosition(position, order) => {
                let rank = if order == Order::Ascending { position } else { set.tree.len() - 1 - position };
                self.add_read(set, set.tree.select_child(rank).0, order);
            }
        }
    }

    #[inline(always)]
    fn add_member(&mut self, set: &'a Indexed, member: &[u8], need: impl FnOnce(u8) -> Need) {
        // Hashing a long one twice takes longer than waiting for its bucket.
        if member.len() > LONG_MEMBER_BYTES {
            return;
        }
        let signature = Signature::of(member);
        set.members.prefetch(signature);
        let _ = self.members.try_push((set, signature, need(signature.fingerprint)));
    }

    #[inline(always)]
    fn add_increment(&mut self, set: &'a Indexed, increment: Entry<'a>) {
        let (index, mut found) = (self.increments.len() as u8, None);
        self.add_member(set, increment.member, |fingerprint| {
            found = Some((increment, fingerprint));
            Need::Increment(index)
        });
        self.increments.extend(found);
    }

    #[inline(always)]
    fn add_seek(&mut self, set: &'a Indexed, key: Key, purpose: Purpose) {
        if let Some(leaf) = set.tree.seek_leaf(key) {
            let _ = self.seeks.try_push((set, key, leaf, purpose));
        }
    }

    #[inline(always)]
    fn add_read(&mut self, set: &'a Indexed, first: Child<'_>, order: Order) {
        set.tree.prefetch_link(first.block());
        self.add_start(set, first.block(), BLOCK_BYTES);
        if let Some(next) = first.sibling(order.into()) {
            self.add_start(set, next, 2 * COLUMN_BYTES);
        }
    }

    #[inline(always)]
    fn add_start(&mut self, set: &'a Indexed, id: BlockId, bytes: usize) {
        set.arena.prefetch_slot(id);
        let _ = self.starts.try_push((set, id, bytes));
    }

    /// The later stages.
    fn finish(&mut self) {
        self.finish_seeks();
        self.find_holders();
        self.prefetch_starts();
        for &(set, id, need) in &self.holders {
            match need {
                Need::Entry(_) | Need::Rank(_) => set.prefetch_head(id),
                Need::Change => set.prefetch_block(id),
                Need::Increment(_) => set.prefetch_start(id, COLUMN_BYTES),
            }
            if matches!(need, Need::Rank(_) | Need::Change) {
                set.tree.child(id).prefetch_counts();
            }
        }
        for index in 0..self.holders.len() {
            match self.holders[index] {
                (set, id, Need::Entry(fingerprint) | Need::Rank(fingerprint)) => {
                    prefetch_candidates(set.arena.block(id), fingerprint)
                }
                (set, id, Need::Increment(index)) => self.follow_increment(set, id, index.into()),
                (_, _, Need::Change) => {}
            }
        }
        if !self.seeks.is_empty() {
            self.finish_seeks();
            self.prefetch_starts();
        }
    }

    fn finish_seeks(&mut self) {
        for index in 0..self.seeks.len() {
            let (set, key, leaf, purpose) = self.seeks[index];
            let child = set.tree.seek_in_leaf(leaf, key);
            child.prefetch_counts();
            match purpose {
                Purpose::Count => self.add_start(set, child.block(), COLUMN_BYTES),
                Purpose::Insert => {
                    set.tree.prefetch_link(child.block());
                    self.add_start(set, child.block(), BLOCK_BYTES);
                }
                Purpose::Read(order) => self.add_read(set, child, order),
            }
        }
        self.seeks.clear();
    }

    #[inline(always)]
    fn find_holders(&mut self) {
        for &(set, signature, need) in &self.members {
            set.members.find(
                signature,
                #[inline(always)]
                |id| {
                    set.arena.prefetch_slot(id);
                    if !matches!(need, Need::Entry(_)) {
                        set.tree.prefetch_link(id);
                    }
                    let _ = self.holders.try_push((set, id, need));
                    None::<()>
                },
            );
        }
    }

    #[inline(always)]
    fn prefetch_starts(&mut self) {
        self.starts.iter().for_each(|&(set, id, bytes)| set.prefetch_start(id, bytes));
        self.starts.clear();
    }

    /// Works out the new score from the block's cells. A small step needs no more than the member itself.
    #[inline(always)]
    fn follow_increment(&mut self, set: &'a Indexed, id: BlockId, increment: usize) {
        let ((Entry { score: step, member }, fingerprint), block) =
            (self.increments[increment], set.arena.block(id));
        for index in block.candidates(0, fingerprint) {
            let Some(score) = sum(block.score(index), step) else { continue };
            if block.keeps_place(index, score) {
                block.prefetch_entry(index);
                continue;
            }
            set.prefetch_block(id);
            if !block.encloses(score) {
                set.tree.child(id).prefetch_counts();
                self.add_seek(set, set.key(Entry { score, member }), Purpose::Insert);
            }
        }
    }
}

#[inline(always)]
pub(super) fn prefetch_candidates(block: Block<'_>, fingerprint: u8) {
    block.find_by(
        fingerprint,
        #[inline(always)]
        |index| {
            block.prefetch_entry(index);
            false
        },
    );
}

impl Indexed {
    /// Counts a batch of operations on this set, and guesses whether it is in the cache already.
    #[inline]
    pub(super) fn is_cached(&self) -> bool {
        thread_local!(static STREAK: Cell<(*const Indexed, usize)> = const { Cell::new((std::ptr::null(), 0)) });
        let (last, batches) = STREAK.get();
        let batches = if std::ptr::eq(last, self) { batches + 1 } else { 0 };
        STREAK.set((self, batches));
        match self.arena.live_bytes() {
            ..=SOON_CACHED_BYTES => true,
            bytes => bytes <= MAX_CACHED_BYTES && batches * LOOKAHEAD > 2 * self.arena.live_blocks(),
        }
    }

    /// Taking `removed` from an end of the set is usually followed by more of the same, further `inward`.
    #[inline(always)]
    pub(super) fn prefetch_next_removal(
        &self,
        id: BlockId,
        block: Block<'_>,
        removed: Range<usize>,
        inward: Side,
    ) {
        let (ahead, left) = match inward {
            Side::After => (removed.end + POPS_AHEAD - 1, block.len() - removed.end),
            Side::Before => (removed.start.wrapping_sub(POPS_AHEAD), removed.start),
        };
        if removed.len() == 1 && ahead < block.len() {
            self.members.prefetch(Signature::of(block.member(ahead)));
        } else if left < 2 * removed.len() {
            self.prefetch_neighbour(id, inward);
        }
    }

    pub(super) fn prefetch_neighbour(&self, id: BlockId, side: Side) {
        self.tree.neighbour(id, side).into_iter().for_each(|next| self.prefetch_block(next));
    }

    #[inline]
    pub(super) fn prefetch_block(&self, id: BlockId) {
        self.prefetch_start(id, BLOCK_BYTES);
    }

    #[inline(always)]
    pub(super) fn prefetch_head(&self, id: BlockId) {
        prefetch_lines::<HEAD_LINES>(self.arena.bytes(id).as_ptr());
    }

    #[inline(always)]
    pub(super) fn prefetch_start(&self, id: BlockId, bytes: usize) {
        let block = self.arena.bytes(id);
        // A search reads only the start of a long member, and the hardware prefetcher covers the rest.
        prefetch_bytes(
            &block[..if block.len() > BLOCK_BYTES { COLUMN_BYTES } else { block.len().min(bytes) }],
        );
    }
}

impl SortedSet {
    /// Prefetches for up to [`LOOKAHEAD`] operations on this set, which is in use.
    #[inline]
    pub fn look_ahead<'a>(&'a self, targets: impl Iterator<Item = Target<'a>>) {
        if targets.size_hint().1.is_none_or(|most| most > 1)
            && let Form::Indexed(set) = &self.form
            && !set.is_cached()
        {
            let mut stages = Stages::default();
            for target in targets.take(LOOKAHEAD) {
                // The two ends of a set in use are in the cache.
                if !matches!(target, Target::FromPosition(0, _)) {
                    stages.add(set, self.kind, target);
                }
            }
            stages.finish();
        }
    }

    /// Prefetches the set itself, which is the first stage of [`look_ahead_at_many`](Self::look_ahead_at_many).
    #[inline]
    pub fn prefetch(&self) {
        match &self.form {
            Form::Compact(bytes) => prefetch_bytes(&bytes[..bytes.len().min(COLUMN_BYTES)]),
            Form::Indexed(set) => prefetch_value::<Indexed>(set),
        }
    }

    /// Prefetches for up to [`LOOKAHEAD`] operations on sets that may be anywhere in memory.
    pub fn look_ahead_at_many(wants: &[(&Self, Target<'_>)]) {
        let mut indexed = ArrayVec::<_, LOOKAHEAD>::new();
        for &(Self { form, kind }, target) in wants {
            match (form, target) {
                (Form::Compact(bytes), _) if bytes.len() <= COLUMN_BYTES => {}
                (Form::Compact(bytes), Target::Member(member) | Target::RankOf(member)) => {
                    prefetch_candidates(bytes.block(), Signature::of(member).fingerprint)
                }
                (Form::Compact(bytes), _) => {
                    prefetch_bytes(&bytes[COLUMN_BYTES..bytes.len().min(BLOCK_BYTES)])
                }
                (Form::Indexed(set), _) => {
                    set.tree.prefetch_root();
                    set.arena.prefetch_directory();
                    indexed.push((&**set, *kind, target));
                }
            }
        }
        let mut stages = Stages::default();
        indexed.iter().for_each(|&(set, kind, target)| stages.add(set, kind, target));
        stages.finish();
    }
}
