//! A large set: blocks in an arena, found by member through a hash index and by order through a tree.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::Place;
use super::arena::{Arena, BlockId};
use super::block::{Block, Capacity, FULL, Item, LONG_MEMBER_BYTES};
use super::capture::Capture;
use super::cell::Cell;
use super::edit::Storage;
use super::encode::{Draft, Part};
use super::expiries::Expiries;
use super::tree::{Key, Side, Tree};
use crate::memory::{Index, Owners, Signature};
use crate::protocol::{Entry, Order};

/// A block within `SPARSE` joins a neighbour, if together they are within `MERGED`.
const SPARSE: Capacity = FULL.eighths(3);
const MERGED: Capacity = FULL.eighths(7);
/// In a set of this many blocks, room to spare in the two at its ends is no share of its memory to speak of.
const MIN_BLOCKS_FOR_LOOSE_ENDS: usize = 8;

pub struct Indexed {
    pub(super) arena: Arena,
    pub(super) members: Index<3>,
    pub(super) tree: Tree,
    pub(super) prefix: Box<[u8]>,
    pub(super) blocks_at_review: usize,
    pub(super) capture: Option<Box<Capture>>,
    pub(super) expiries: Option<Box<Expiries>>,
    pub(super) fifo: Option<Order>,
}

impl Owners for Arena {
    fn id_limit(&self) -> u32 {
        self.id_limit()
    }

    #[inline(always)]
    fn for_each_signature(&self, id: u32, visit: impl FnMut(Signature)) -> usize {
        if !self.is_live(id) {
            return 0;
        }
        let block = self.block(id);
        block.for_each_signature(0..block.len(), visit);
        if block.stored_signature().is_some() { 0 } else { block.member_bytes() }
    }
}

impl Indexed {
    /// A set of one block, with a member index that suits `expected_len` entries.
    pub fn new(items: &[Item<'_>], expected_len: usize, fifo: Option<Order>) -> Self {
        let mut arena = Arena::default();
        let id = new_block(&mut arena, Part::Items(items), 0);
        let tree = Tree::new(id, Key { score: 0, word: 0 }, items.len());
        let mut members = Index::for_len(expected_len);
        items.iter().for_each(|item| members.insert(item.signature, id));
        let (prefix, blocks_at_review, capture, expiries) = Default::default();
        let mut set = Self { arena, members, tree, prefix, blocks_at_review, capture, expiries, fifo };
        set.refresh_key(id);
        set.review_expiries(id);
        set
    }

    /// Adds a block of entries that come after all others.
    pub fn append(&mut self, items: &[Item<'_>]) {
        items.iter().for_each(|item| self.members.prefetch(item.signature));
        let (last, _) = self.tree.select(self.tree.len() - 1);
        let id = self.add_block(last, Side::After, Part::Items(items), 0);
        items.iter().for_each(|item| self.members.insert(item.signature, id));
    }

    #[inline(always)]
    pub fn find(&self, member: &[u8], signature: Signature) -> Option<(Place, Block<'_>)> {
        self.members.find(
            signature,
            #[inline(always)]
            |id| {
                let block = self.arena.block(id);
                let index = block.find(member, signature.fingerprint)?;
                Some((Place { block: id, index }, block))
            },
        )
    }

    /// The block that `entry` belongs in.
    #[inline(always)]
    pub fn locate(&self, entry: Entry<'_>) -> BlockId {
        self.tree.locate(self.key(entry), |id| self.arena.block(id).member(0) <= entry.member)
    }

    /// A block, and the rank of its first entry.
    #[inline]
    pub fn ranked(&self, id: BlockId) -> (BlockId, usize) {
        (id, self.tree.rank_of(id))
    }

    /// Adds a member that is not in the set.
    #[inline]
    pub fn insert(&mut self, item: &Item<'_>) {
        let id = self.place(self.locate(item.entry()), item);
        self.index_member(item.signature, id);
    }

    /// The same at a rank that suits its score.
    pub fn insert_at_rank(&mut self, rank: usize, item: &Item<'_>) {
        let (id, first_rank) = self.tree.select(rank.saturating_sub(1));
        let id = self.place_at(id, rank - first_rank, item);
        self.index_member(item.signature, id);
    }

    #[inline(always)]
    fn index_member(&mut self, signature: Signature, id: BlockId) {
        self.members.insert(signature, id);
        self.members.maintain(&self.arena, 1);
        self.review_prefix();
    }

    /// Gives the member at `place` another cell with the same score.
    pub fn amend(&mut self, Place { block: id, index }: Place, cell: Cell) {
        let had_earliest = self.has_earliest_in(id, self.arena.block(id), index..index + 1);
        self.edit(id).set_cell(index, cell);
        self.replace_expiry(id, had_earliest, cell);
    }

    /// Gives the member at `place` a cell with a different score.
    #[inline]
    pub fn rescore(&mut self, Place { block: from, index }: Place, item: &Item<'_>) {
        let block = self.arena.block(from);
        let stays = block.encloses(item.cell.score);
        let target = if stays { from } else { self.locate(item.entry()) };
        if target == from {
            let (had_earliest, fifo) = (self.has_earliest_in(from, block, index..index + 1), self.fifo);
            if self.edit(from).rescore(index, item, fifo) == 0 || index == 0 {
                self.refresh_key(from);
            }
            return self.replace_expiry(from, had_earliest, item.cell);
        }
        if block.stored_signature().is_some() {
            return self.move_block(from, target, item);
        }
        // Placing first keeps `target` valid; it can touch `from` only by putting the entry at its front.
        let to = self.place(target, item);
        self.members.repoint(item.signature, from, to);
        let index = index + usize::from(to == from);
        self.cut(from, index..index + 1, false);
        self.members.maintain(&self.arena, 1);
    }

    /// Re-scores a long member that is alone, whose block moves in the tree so that it is not copied.
    #[inline(never)]
    fn move_block(&mut self, id: BlockId, target: BlockId, item: &Item<'_>) {
        let block = self.arena.block(target);
        let index = block.search(item.entry(), self.fifo);
        if (1..block.len()).contains(&index) {
            self.split(target, index);
        }
        self.edit(id).set_cell(0, item.cell);
        self.review_expiries(id);
        let parted = self.parted_by(id);
        self.tree.remove(id);
        self.tree.insert(
            target,
            if index == 0 { Side::Before } else { Side::After },
            id,
            self.first_key(self.arena.block(id)),
            1,
        );
        self.rejoin(parted);
    }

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

    /// Puts an item in the block that it belongs in, or beside it, and returns where.
    #[inline(always)]
    fn place(&mut self, id: BlockId, item: &Item<'_>) -> BlockId {
        self.place_by(
            id,
            item,
            #[inline(always)]
            |block, fifo| block.search(item.entry(), fifo),
        )
    }

    /// Only in the first block may the index be 0.
    fn place_at(&mut self, id: BlockId, index: usize, item: &Item<'_>) -> BlockId {
        self.place_by(id, item, |_, _| index)
    }

    #[inline(always)]
    fn place_by(
        &mut self,
        id: BlockId,
        item: &Item<'_>,
        search: impl FnOnce(Block<'_>, Option<Order>) -> usize,
    ) -> BlockId {
        let block = self.arena.block(id);
        let (has_room, index) = (block.has_room(1, item.member.len(), FULL), search(block, self.fifo));
        if has_room { self.insert_at(id, index, item) } else { self.place_in_full(id, index, item) }
    }

    #[inline(never)]
    fn place_in_full(&mut self, id: BlockId, index: usize, item: &Item<'_>) -> BlockId {
        let (len, length) = (self.arena.block(id).len(), item.member.len());
        let next = if index == len { self.tree.neighbour(id, Side::After) } else { None };
        if let Some(next) = next.filter(|&next| self.arena.block(next).has_room(1, length, FULL)) {
            return self.insert_at(next, 0, item);
        }
        // A new block at either end of the set leaves the full one full, and is likely to grow as large.
        let (is_at_end, is_long) = (index == 0 || index == len && next.is_none(), length > LONG_MEMBER_BYTES);
        if is_at_end || index == len && (len == 1 || is_long) {
            self.edit(id).trim();
            let will_grow = is_at_end && len > 1 && !is_long && self.has_loose_ends();
            let room = if will_grow { self.arena.block(id).size() } else { 0 };
            let side = if index == 0 { Side::Before } else { Side::After };
            return self.add_block(id, side, Part::Items(&[*item]), room);
        }
        let at = if is_long { index } else { len / 2 };
        let right = self.split(id, at);
        let (id, index) = if index > at { (right, index - at) } else { (id, index) };
        self.place_at(id, index, item)
    }

    #[inline]
    fn has_loose_ends(&self) -> bool {
        self.arena.live_blocks() >= MIN_BLOCKS_FOR_LOOSE_ENDS
    }

    #[inline(always)]
    fn insert_at(&mut self, id: BlockId, index: usize, item: &Item<'_>) -> BlockId {
        self.edit(id).insert(index, item);
        self.tree.add(id, 1);
        if index == 0 {
            self.refresh_key(id);
        }
        self.add_expiry(id, item.cell);
        id
    }

    /// Moves the entries from `at` on to a new block.
    fn split(&mut self, id: BlockId, at: usize) -> BlockId {
        let copy = self.edit(id).copy();
        let moved = at..copy.block().len();
        self.edit(id).write(&[Part::Of(copy.block(), 0..at)]);
        self.tree.add(id, -(moved.len() as i32));
        self.review_expiries(id);
        let right = self.add_block(id, Side::After, Part::Of(copy.block(), moved.clone()), 0);
        update_index(&mut self.members, copy.block(), moved, |members, signature| {
            members.repoint(signature, id, right)
        });
        right
    }

    fn add_block(&mut self, beside: BlockId, side: Side, part: Part<'_>, room_bytes: usize) -> BlockId {
        let id = new_block(&mut self.arena, part, room_bytes);
        let block = self.arena.block(id);
        self.tree.insert(beside, side, id, self.first_key(block), block.len());
        self.review_expiries(id);
        id
    }

    /// Takes entries out of a block and the tree; the member index has forgotten them already.
    #[inline(always)]
    fn cut(&mut self, id: BlockId, range: Range<usize>, is_at_end: bool) {
        let block = self.arena.block(id);
        let (left, member_bytes) = (block.len() - range.len(), block.member_bytes());
        if left == 0 {
            let parted = if is_at_end { [None; 2] } else { self.parted_by(id) };
            self.drop_block(id);
            return self.rejoin(parted);
        }
        let had_earliest = self.has_earliest_in(id, block, range.clone());
        self.tree.add(id, -(range.len() as i32));
        self.edit(id).remove(range.clone());
        if had_earliest {
            self.review_expiries(id);
        }
        if range.start == 0 {
            self.refresh_key(id);
        }
        // What is left at an end that is being popped will soon be gone too.
        if is_at_end && self.has_loose_ends() {
            return;
        }
        self.edit(id).trim();
        if member_bytes > LONG_MEMBER_BYTES + self.arena.block(id).member_bytes() {
            return self.rejoin([Some(id), self.parted_by(id)[1]]);
        }
        // Looking only now and then spares the neighbours' cache misses when they keep refusing.
        if left < 4 || left.is_multiple_of(4) || range.len() > 1 {
            self.merge_if_sparse(id);
        }
    }

    /// The blocks on both sides, which a long member may have split. Where blocks are large on average,
    /// the few small ones are not worth the cache misses.
    fn parted_by(&self, id: BlockId) -> [Option<BlockId>; 2] {
        if self.arena.live_bytes() > self.arena.live_blocks() * LONG_MEMBER_BYTES {
            return [None; 2];
        }
        [Side::Before, Side::After].map(|side| self.tree.neighbour(id, side))
    }

    #[inline(never)]
    fn rejoin(&mut self, parted: [Option<BlockId>; 2]) {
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

    #[inline(always)]
    fn refresh_key(&mut self, id: BlockId) {
        self.tree.set_key(id, self.first_key(self.arena.block(id)));
    }

    /// The one way to change a block, so that a capture sees it first.
    #[inline(always)]
    fn edit(&mut self, id: BlockId) -> impl Storage {
        self.preserve(id);
        self.arena.storage(id)
    }

    #[inline]
    fn preserve(&mut self, id: BlockId) {
        if let Some(capture) = &mut self.capture {
            capture.save(&self.arena, id);
        }
    }
}

fn new_block(arena: &mut Arena, part: Part<'_>, room_bytes: usize) -> BlockId {
    let parts = [part];
    let draft = Draft::new(&parts);
    let id = arena.allocate(draft.size.max(room_bytes), room_bytes < draft.size);
    draft.write(arena.storage(id).bytes_mut());
    id
}

/// Updates the index for a range of a block's members, with all their buckets loading at once.
#[inline(always)]
fn update_index(
    members: &mut Index<3>,
    block: Block<'_>,
    range: Range<usize>,
    update: impl Fn(&mut Index<3>, Signature),
) {
    if range.len() == 1 {
        return update(members, block.signature(range.start));
    }
    let mut signatures = ArrayVec::<_, { FULL.entries }>::new();
    block.for_each_signature(
        range,
        #[inline(always)]
        |signature| {
            members.prefetch(signature);
            signatures.push(signature);
        },
    );
    signatures.iter().for_each(|&signature| update(members, signature));
}
