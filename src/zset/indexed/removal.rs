//! Taking entries out of a large set, and joining the blocks that are left sparse.

use std::ops::Range;

use super::{Indexed, update_index};
use crate::memory::Signature;
use crate::zset::Place;
use crate::zset::arena::BlockId;
use crate::zset::block::{Capacity, FULL, LONG_MEMBER_BYTES};
use crate::zset::edit::Storage;
use crate::zset::encode::Part;
use crate::zset::tree::Side;

/// A block within `SPARSE` joins a neighbour, if together they are within `MERGED`.
const SPARSE: Capacity = FULL.eighths(3);
const MERGED: Capacity = FULL.eighths(7);

impl Indexed {
    /// Removes an entry that is not the only one.
    #[inline]
    pub fn remove(&mut self, Place { block, index }: Place, signature: Signature) {
        self.members.remove(signature, block);
        self.cut(block, index..index + 1, false);
        self.members.maintain(&self.arena, 1);
    }

    /// Removes a range of ranks that is not the whole set.
    #[inline]
    pub fn remove_range(&mut self, ranks: Range<usize>) {
        let inward = match ranks {
            Range { start: 0, .. } => Some(Side::After),
            Range { end, .. } => (end == self.tree.len()).then_some(Side::Before),
        };
        let mut left = ranks.len();
        while left > 0 {
            let (id, first_rank) = self.tree.select(ranks.start);
            let block = self.arena.block(id);
            let range = ranks.start - first_rank..block.len().min(ranks.start - first_rank + left);
            left -= range.len();
            match inward {
                _ if left > 0 => self.prefetch_neighbour(id, Side::After),
                Some(side) => self.prefetch_next_removal(id, block, range.clone(), side),
                None => {}
            }
            update_index(&mut self.members, block, range.clone(), |members, signature| {
                members.remove(signature, id)
            });
            self.cut(id, range, inward.is_some());
        }
        // Shrinking the index in proportion would double the pause; upkeep does the rest in slices.
        self.members.maintain(&self.arena, 1);
    }

    /// Takes entries out of a block and the tree; the caller has removed them from the member index.
    #[inline(always)]
    pub(super) fn cut(&mut self, id: BlockId, range: Range<usize>, is_at_end: bool) {
        let block = self.arena.block(id);
        if range.len() == block.len() {
            let parted = if is_at_end { [None; 2] } else { self.parted_by(id) };
            self.drop_block(id);
            return self.rejoin(parted);
        }
        let had_earliest = self.has_earliest_in(id, block, range.clone());
        self.tree.add(id, -(range.len() as i32));
        self.cut_uncounted(id, range, had_earliest, is_at_end);
    }

    /// The same for entries that the tree no longer counts, and that are not all of the block's.
    #[inline(always)]
    pub(super) fn cut_uncounted(
        &mut self,
        id: BlockId,
        range: Range<usize>,
        had_earliest: bool,
        is_at_end: bool,
    ) {
        // What is left at an end that is being popped will soon be gone too.
        let is_loose = is_at_end && self.has_loose_ends();
        let (left, removed_bytes) = {
            let mut storage = self.edit(id);
            let removed_bytes = storage.remove(range.clone());
            if !is_loose {
                storage.trim();
            }
            (storage.block().len(), removed_bytes)
        };
        if had_earliest {
            self.review_expiries(id);
        }
        if range.start == 0 && id != self.tree.first_block() {
            self.refresh_key(id);
        }
        if is_loose {
            return;
        }
        if removed_bytes > LONG_MEMBER_BYTES {
            return self.rejoin([Some(id), self.parted_by(id)[1]]);
        }
        // Trying only at every fourth size saves cache misses when the neighbours are too full to merge.
        let may_be_sparse = left < SPARSE.entries;
        if may_be_sparse && (left < 4 || left.is_multiple_of(4) || range.len() > 1) {
            self.merge_if_sparse(id);
        }
    }

    /// The neighbours of a block that is about to go, which may then be merged. There are none in a set whose
    /// blocks are large on average, where the few small ones are not worth the cache misses.
    pub(super) fn parted_by(&self, id: BlockId) -> [Option<BlockId>; 2] {
        if self.arena.live_bytes() > self.arena.live_blocks() * LONG_MEMBER_BYTES {
            return [None; 2];
        }
        [Side::Before, Side::After].map(|side| self.tree.neighbour(id, side))
    }

    #[inline(never)]
    pub(super) fn rejoin(&mut self, parted: [Option<BlockId>; 2]) {
        parted.into_iter().flatten().for_each(|id| self.merge_if_sparse(id));
    }

    #[inline(always)]
    fn merge_if_sparse(&mut self, id: BlockId) {
        if self.arena.block(id).has_room(1, 0, SPARSE) {
            let _ = self.merge(id, Side::After) || self.merge(id, Side::Before);
        }
    }

    /// Moves a block's entries into a neighbour that has room for them.
    fn merge(&mut self, id: BlockId, side: Side) -> bool {
        let block = self.arena.block(id);
        let has_room =
            |&into: &BlockId| self.arena.block(into).has_room(block.len(), block.member_bytes(), MERGED);
        let Some(into) = self.tree.neighbour(id, side).filter(has_room) else { return false };
        let [moved, kept] = [id, into].map(|id| self.edit(id).copy());
        let (moved, kept) = (moved.block(), kept.block());
        let in_order = if side == Side::After { [moved, kept] } else { [kept, moved] };
        self.drop_block(id);
        self.edit(into).write(&in_order.map(Part::all_of));
        self.tree.add(into, moved.len() as i32);
        self.refresh_key(into);
        self.review_expiries(into);
        update_index(&mut self.members, moved, 0..moved.len(), |members, signature| {
            members.repoint(signature, id, into)
        });
        true
    }

    fn drop_block(&mut self, id: BlockId) {
        self.preserve(id);
        self.tree.remove(id);
        self.arena.free(id);
        self.review_expiries(id);
    }
}
