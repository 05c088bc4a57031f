//! Loads what coming operations will read, for many at once, so that their cache misses overlap.
//!
//! Each stage reads only what the one before asked for. It is all a hint: nothing here changes a set or
//! decides a result.

use std::cell::Cell;
use std::ops::Range;

use arrayvec::ArrayVec;

use super::arena::BlockId;
use super::block::{Block, LONG_MEMBER_BYTES};
use super::cell::stored_score;
use super::edit::Storage;
use super::indexed::Indexed;
use super::ranks::least_uncounted;
use super::tree::{Key, Side};
use super::{Form, SortedSet};
use crate::memory::{Signature, prefetch_bytes, prefetch_lines, prefetch_value};
use crate::protocol::policy::Target;
use crate::protocol::{Entry, Order, SetKind};

/// How many operations are worth loading for at once.
pub const LOOKAHEAD: usize = 32;
/// A set this small is soon in the processor's cache, and one this large stays there while it alone is used.
const SOON_CACHED_BYTES: usize = 256 << 10;
const MAX_CACHED_BYTES: usize = 2 << 20;
/// The header, the fingerprints and, in most blocks, the member ends.
const HEAD_LINES: usize = 3;
/// Those and narrow cells.
const COLUMN_BYTES: usize = 380;
/// All of any block but one with a long member.
const BLOCK_BYTES: usize = 4096;
/// How many pops away the one is that a pop loads for.
const POPS_AHEAD: usize = 3;

/// What of a block is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    /// The entries with this fingerprint.
    Entry(u8),
    /// Those, and the block's rank.
    Rank(u8),
    /// This many bytes, and its rank.
    Start(u16),
}

const WHOLE: Need = Need::Start(BLOCK_BYTES as u16);

/// What is known to be needed so far.
#[derive(Default)]
struct Loads<'a> {
    members: ArrayVec<(&'a Indexed, Signature, Need), LOOKAHEAD>,
    blocks: ArrayVec<(&'a Indexed, BlockId, Need), { 3 * LOOKAHEAD }>,
}

impl<'a> Loads<'a> {
    #[inline(always)]
    fn aim(&mut self, set: &'a Indexed, kind: SetKind, target: Target<'_>) {
        let seek_score = |score, or_equal| {
            set.tree.seek_ahead(Key::last_below(least_uncounted(kind, score, or_equal).unwrap_or(u64::MAX)))
        };
        let (first, order) = match target {
            Target::Member(member) => return self.want_member(set, member, Need::Entry),
            Target::RankOf(member) => return self.want_member(set, member, Need::Rank),
            Target::Change(member) => return self.want_member(set, member, |_| WHOLE),
            Target::Add(Entry { score, member }) => {
                self.want_member(set, member, |_| WHOLE);
                let entry = Entry { score: stored_score(kind, score), member };
                return self.want_block(set, set.tree.seek_ahead(set.key(entry)), WHOLE);
            }
            Target::Count(low, high) => {
                self.want_block(set, seek_score(low, false), Need::Start(COLUMN_BYTES as u16));
                return self.want_block(set, seek_score(high, true), Need::Start(COLUMN_BYTES as u16));
            }
            Target::FromScore(score, order) => (seek_score(score, order == Order::Descending), order),
            Target::FromMember(member, order) => {
                (set.tree.seek_ahead(Key { score: set.tree.first_score(), word: set.word(member) }), order)
            }
            Target::FromPosition(position, _) if position >= set.tree.len() => return,
            Target::FromPosition(position, Order::Ascending) => {
                (set.tree.select(position).0, Order::Ascending)
            }
            Target::FromPosition(position, order) => {
                (set.tree.select(set.tree.len() - 1 - position).0, order)
            }
        };
        self.want_block(set, first, WHOLE);
        if let Some(next) = set.tree.neighbour(first, order.into()) {
            self.want_block(set, next, Need::Start(2 * COLUMN_BYTES as u16));
        }
    }

    #[inline(always)]
    fn want_member(&mut self, set: &'a Indexed, member: &[u8], need: impl Fn(u8) -> Need) {
        // Hashing a long one twice takes longer than waiting for its bucket.
        if member.len() > LONG_MEMBER_BYTES {
            return;
        }
        let signature = Signature::of(member);
        set.members.prefetch(signature);
        let _ = self.members.try_push((set, signature, need(signature.fingerprint)));
    }

    #[inline(always)]
    fn want_block(&mut self, set: &'a Indexed, id: BlockId, need: Need) {
        // Neighbours in a batch often want one block, as when all of them append.
        let is_repeat = |&(last_set, last_id, _): &(&Indexed, BlockId, Need)| {
            last_id == id && std::ptr::eq(last_set, set)
        };
        if need == WHOLE && self.blocks.last().is_some_and(is_repeat) {
            return;
        }
        set.arena.prefetch_slot(id);
        if !matches!(need, Need::Entry(_)) {
            set.tree.prefetch_link(id);
        }
        let _ = self.blocks.try_push((set, id, need));
    }

    fn finish(&mut self) {
        for index in 0..self.members.len() {
            let (set, signature, need) = self.members[index];
            set.members.find(
                signature,
                #[inline(always)]
                |id| {
                    self.want_block(set, id, need);
                    None::<()>
                },
            );
        }
        for &(set, id, need) in &self.blocks {
            match need {
                Need::Entry(_) | Need::Rank(_) => set.prefetch_head(id),
                Need::Start(bytes) => set.prefetch_start(id, bytes.into()),
            }
            if !matches!(need, Need::Entry(_)) {
                set.tree.prefetch_parent(id);
            }
        }
        for &(set, id, need) in &self.blocks {
            if let Need::Entry(fingerprint) | Need::Rank(fingerprint) = need {
                prefetch_candidates(set.arena.block(id), fingerprint);
            }
        }
    }
}

#[inline(always)]
fn prefetch_candidates(block: Block<'_>, fingerprint: u8) {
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
    /// Counts a batch of operations on this set, and guesses whether loading ahead for it would be for nothing.
    #[inline]
    fn is_cached(&self) -> bool {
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
        // Of a long member, the start is all that a search reads, and the processor sees the rest coming.
        prefetch_bytes(
            &block[..if block.len() > BLOCK_BYTES { COLUMN_BYTES } else { block.len().min(bytes) }],
        );
    }
}

impl SortedSet {
    /// Loads ahead for up to [`LOOKAHEAD`] operations on this set, which is in use.
    #[inline]
    pub fn look_ahead<'a>(&self, targets: impl Iterator<Item = Target<'a>>) {
        if targets.size_hint().1.is_none_or(|most| most > 1)
            && let Form::Indexed(set) = &self.form
            && !set.is_cached()
        {
            let mut loads = Loads::default();
            for target in targets.take(LOOKAHEAD) {
                // The two ends of a set in use are in the cache.
                if !matches!(target, Target::FromPosition(0, _)) {
                    loads.aim(set, self.kind, target);
                }
            }
            loads.finish();
        }
    }

    /// Starts loading the set itself, which is the first stage of [`look_ahead_at_many`](Self::look_ahead_at_many).
    #[inline]
    pub fn prefetch(&self) {
        match &self.form {
            Form::Compact(bytes) => prefetch_bytes(&bytes[..bytes.len().min(COLUMN_BYTES)]),
            Form::Indexed(set) => prefetch_value::<Indexed>(set),
        }
    }

    /// Loads ahead for up to [`LOOKAHEAD`] operations on sets that may be anywhere in memory.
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
        let mut loads = Loads::default();
        indexed.iter().for_each(|&(set, kind, target)| loads.aim(set, kind, target));
        loads.finish();
    }
}
