//! A large set: blocks in an arena, found by member through a hash index and by order through a tree.

mod removal;

use std::ops::Range;

use arrayvec::ArrayVec;

use super::Place;
use super::arena::{Arena, BlockId};
use super::block::{Block, FULL, Item, LONG_MEMBER_BYTES};
use super::capture::Capture;
use super::cell::Cell;
use super::edit::Storage;
use super::encode::{Draft, Part};
use super::expiries::Expiries;
use super::tree::{Child, Key, Side, Tree};
use crate::memory::{Index, Owners, Signature};
use crate::protocol::{Entry, Order};

/// From this many blocks on, spare capacity in the first and the last is a negligible share of the memory.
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
        let id = self.add_block(self.tree.last_block(), Side::After, Part::Items(items), 0);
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
    pub fn locate(&self, entry: Entry<'_>) -> Child<'_> {
        self.tree.locate(self.key(entry), |id| self.arena.block(id).member(0) <= entry.member)
    }

    /// A block, and the rank of its first entry.
    #[inline(always)]
    pub fn ranked(&self, child: Child<'_>) -> (BlockId, usize) {
        (child.block(), self.tree.rank_of(child))
    }

    /// Adds a member that is not in the set.
    #[inline]
    pub fn insert(&mut self, item: &Item<'_>) {
        let id = self.place(self.locate(item.entry()).block(), item);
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
        let target = if stays { from } else { self.locate(item.entry()).block() };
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
        let into = self.arena.block(target);
        if block.len() > 1 && into.has_room(1, item.member.len(), FULL) {
            let had_earliest = self.has_earliest_in(from, block, index..index + 1);
            self.insert_uncounted(target, into.search(item.entry(), self.fifo), item);
            self.tree.transfer(from, target);
            self.members.repoint(item.signature, from, target);
            self.cut_uncounted(from, index..index + 1, had_earliest, false);
        } else {
            self.move_entry(Place { block: from, index }, target, item);
        }
        self.members.maintain(&self.arena, 1);
    }

    /// Re-scores an entry whose move may split the block that it enters, or empty the one that it leaves.
    #[inline(never)]
    fn move_entry(&mut self, Place { block: from, index }: Place, target: BlockId, item: &Item<'_>) {
        // Placing first keeps `target` valid; it can touch `from` only by putting the entry at its front.
        let to = self.place(target, item);
        self.members.repoint(item.signature, from, to);
        let index = index + usize::from(to == from);
        self.cut(from, index..index + 1, false);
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
        self.link_block(target, if index == 0 { Side::Before } else { Side::After }, id);
        self.rejoin(parted);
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

    /// Like [`place`](Self::place) at a known index, which may be 0 only in the first block.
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
        self.insert_uncounted(id, index, item);
        self.tree.add(id, 1);
        id
    }

    /// The same, leaving the tree's counts to the caller.
    #[inline(always)]
    fn insert_uncounted(&mut self, id: BlockId, index: usize, item: &Item<'_>) {
        self.edit(id).insert(index, item);
        if index == 0 {
            self.refresh_key(id);
        }
        self.add_expiry(id, item.cell);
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
        self.link_block(beside, side, id);
        self.review_expiries(id);
        id
    }

    /// Puts a block into the tree.
    fn link_block(&mut self, beside: BlockId, side: Side, id: BlockId) {
        // Only the first block's key may be out of date, and it is about to be the second.
        if side == Side::Before {
            self.refresh_key(beside);
        }
        let block = self.arena.block(id);
        self.tree.insert(beside, side, id, self.first_key(block), block.len());
    }

    #[inline(always)]
    fn refresh_key(&mut self, id: BlockId) {
        self.tree.set_key(id, self.first_key(self.arena.block(id)));
    }

    /// The only way to change a block, so that a running capture can save it first (copy-on-write).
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
