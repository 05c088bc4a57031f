//! A large set: blocks in an arena, found by member through a hash index and by order through a tree.

use std::ops::Range;

use super::Place;
use super::arena::{Arena, BlockId};
use super::block::{Block, Item, Layout, MAX_ENTRIES, MAX_MEMBER_BYTES, leading_word};
use super::capture::Capture;
use super::edit::{BlockCopy, Storage, encode};
use super::tree::{Key, Side, Tree};
use crate::memory::{Index, Owners, Signature};
use crate::protocol::{Entry, Score};

/// A block with fewer entries joins a neighbour, if together they have at most `MERGED_ENTRIES`.
const SPARSE_ENTRIES: usize = MAX_ENTRIES * 3 / 8;
const MERGED_ENTRIES: usize = MAX_ENTRIES * 7 / 8;

pub struct Indexed {
    pub(super) arena: Arena,
    pub(super) members: Index<3>,
    pub(super) tree: Tree,
    pub(super) prefix: Box<[u8]>,
    pub(super) blocks_at_review: usize,
    pub(super) capture: Option<Box<Capture>>,
}

impl Owners for Arena {
    fn id_limit(&self) -> u32 {
        self.id_limit()
    }

    #[inline]
    fn for_each_key(&self, id: u32, mut visit: impl FnMut(&[u8])) {
        if self.is_live(id) {
            let block = self.block(id);
            (0..block.len()).for_each(|index| visit(block.member(index)));
        }
    }
}

impl Indexed {
    /// A set of one block, with a member index that suits `expected_len` entries.
    pub fn new<'a>(items: impl Iterator<Item = Item<'a>> + Clone, expected_len: usize) -> Self {
        let mut arena = Arena::default();
        let id = new_block(&mut arena, items);
        let block = arena.block(id);
        let key = Key { score: block.score(0).sort_key(), word: leading_word(block.member(0)) };
        let tree = Tree::new(id, key, block.len());
        let mut members = Index::for_len(expected_len.max(block.len() + 8));
        arena.for_each_key(id, |member| members.insert(Signature::of(member), id));
        Self { arena, members, tree, prefix: Box::default(), blocks_at_review: 0, capture: None }
    }

    /// Adds a block of entries that come after all others.
    pub fn append(&mut self, items: &[Item<'_>], signatures: &[Signature]) {
        signatures.iter().for_each(|&signature| self.members.prefetch(signature));
        let (last, _) = self.tree.select(self.tree.len() - 1);
        let id = self.add_block(last, Side::After, items.iter().copied());
        for &signature in signatures {
            self.members.insert(signature, id);
        }
    }

    #[inline]
    pub fn find(&self, member: &[u8], signature: Signature) -> Option<(Place, Score)> {
        self.members.find(signature, |id| {
            let block = self.arena.block(id);
            let index = block.find(member, signature.fingerprint)?;
            Some((Place { block: id, index }, block.score(index)))
        })
    }

    /// The block that `entry` belongs in.
    #[inline]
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
    pub fn insert(&mut self, entry: Entry<'_>, signature: Signature) {
        let id = self.place(self.locate(entry), Item { entry, fingerprint: signature.fingerprint });
        self.members.insert(signature, id);
        self.members.maintain(&self.arena, 1);
        self.review_prefix();
    }

    /// Gives the member at `place` a different score.
    #[inline]
    pub fn rescore(&mut self, Place { block: from, index }: Place, entry: Entry<'_>, signature: Signature) {
        let item = Item { entry, fingerprint: signature.fingerprint };
        let block = self.arena.block(from);
        let stays = block.score(0) < entry.score && entry.score < block.score(block.len() - 1);
        let target = if stays { from } else { self.locate(entry) };
        if target == from {
            if self.edit(from).rescore(index, item) == 0 || index == 0 {
                self.refresh_key(from);
            }
            return;
        }
        // Placing first keeps `target` valid; it can touch `from` only by putting the entry at its front.
        let to = self.place(target, item);
        self.members.repoint(signature, from, to);
        let index = index + usize::from(to == from);
        self.cut(from, index..index + 1);
        self.members.maintain(&self.arena, 1);
    }

    /// Removes an entry that is not the only one.
    #[inline]
    pub fn remove(&mut self, Place { block, index }: Place, signature: Signature) {
        self.members.remove(signature, block);
        self.cut(block, index..index + 1);
        self.members.maintain(&self.arena, 1);
    }

    /// Removes a range of ranks that is not the whole set.
    pub fn remove_range(&mut self, ranks: Range<usize>) {
        if ranks.len() == 1 {
            return self.remove_rank(ranks.start);
        }
        let mut left = ranks.len();
        while left > 0 {
            let (id, first_rank) = self.tree.select(ranks.start);
            let block = self.arena.block(id);
            let range = ranks.start - first_rank..block.len().min(ranks.start - first_rank + left);
            left -= range.len();
            if left > 0
                && let Some(next) = self.tree.neighbour(id, Side::After)
            {
                self.prefetch_block(next);
            }
            for_each_signature(&mut self.members, block, range.clone(), |members, signature| {
                members.remove(signature, id)
            });
            self.cut(id, range);
        }
        self.members.maintain(&self.arena, ranks.len());
    }

    /// One pop is usually followed by more from the same end, so it loads what those will need.
    #[inline]
    fn remove_rank(&mut self, rank: usize) {
        const AHEAD: usize = 3;
        let (id, first_rank) = self.tree.select(rank);
        let (block, index) = (self.arena.block(id), rank - first_rank);
        let (ahead, side) =
            if rank == 0 { (AHEAD, Side::After) } else { (index.wrapping_sub(AHEAD), Side::Before) };
        if ahead < block.len() {
            self.members.prefetch(Signature::of(block.member(ahead)));
        } else if let Some(next) = self.tree.neighbour(id, side) {
            self.prefetch_block(next);
        }
        self.remove(Place { block: id, index }, Signature::of(block.member(index)));
    }

    /// Puts an item in the block that it belongs in, or beside it, and returns where.
    #[inline]
    fn place(&mut self, mut id: BlockId, item: Item<'_>) -> BlockId {
        let length = item.entry.member.len();
        loop {
            let block = self.arena.block(id);
            let (index, len) = (block.search(item.entry), block.len());
            if block.has_room(1, length, MAX_ENTRIES) {
                return self.insert_at(id, index, item);
            }
            let next = if index == len { self.tree.neighbour(id, Side::After) } else { None };
            if let Some(next) = next.filter(|&next| self.arena.block(next).has_room(1, length, MAX_ENTRIES)) {
                return self.insert_at(next, 0, item);
            }
            // A new block at either end of the set leaves the full one full.
            let is_long = length > MAX_MEMBER_BYTES / 2;
            if index == 0 || index == len && (next.is_none() || len == 1 || is_long) {
                return self.add_block(
                    id,
                    if index == 0 { Side::Before } else { Side::After },
                    [item].into_iter(),
                );
            }
            let at = if is_long { index } else { len / 2 };
            let right = self.split(id, at);
            id = if index > at { right } else { id };
        }
    }

    #[inline]
    fn insert_at(&mut self, id: BlockId, index: usize, item: Item<'_>) -> BlockId {
        self.edit(id).insert(index, item);
        self.tree.add(id, 1);
        if index == 0 {
            self.tree.set_key(id, self.key(item.entry));
        }
        id
    }

    /// Moves the entries from `at` on to a new block.
    fn split(&mut self, id: BlockId, at: usize) -> BlockId {
        let copy = BlockCopy::of(self.arena.bytes(id));
        let moved = at..copy.block().len();
        self.edit(id).write(copy.block().items(0..at));
        self.tree.add(id, -(moved.len() as i32));
        let right = self.add_block(id, Side::After, copy.block().items(moved.clone()));
        for_each_signature(&mut self.members, copy.block(), moved, |members, signature| {
            members.repoint(signature, id, right)
        });
        right
    }

    fn add_block<'a>(
        &mut self,
        beside: BlockId,
        side: Side,
        items: impl Iterator<Item = Item<'a>> + Clone,
    ) -> BlockId {
        let id = new_block(&mut self.arena, items);
        let block = self.arena.block(id);
        self.tree.insert(beside, side, id, self.key(block.entry(0)), block.len());
        id
    }

    /// Takes entries out of a block and the tree; the member index has forgotten them already.
    #[inline]
    fn cut(&mut self, id: BlockId, range: Range<usize>) {
        let left = self.arena.block(id).len() - range.len();
        if left == 0 {
            return self.drop_block(id);
        }
        self.tree.add(id, -(range.len() as i32));
        {
            let mut storage = self.edit(id);
            storage.remove(range.clone());
            storage.trim();
        }
        if range.start == 0 {
            self.refresh_key(id);
        }
        // Looking only now and then spares the neighbours' cache misses when they keep refusing.
        if left < SPARSE_ENTRIES && (left.is_multiple_of(4) || range.len() > 1) {
            let _ = self.merge(id, Side::After) || self.merge(id, Side::Before);
        }
    }

    /// Moves a block's entries into a neighbour that has room for them.
    fn merge(&mut self, id: BlockId, side: Side) -> bool {
        let block = self.arena.block(id);
        let has_room = |&into: &BlockId| {
            self.arena.block(into).has_room(block.len(), block.member_bytes(), MERGED_ENTRIES)
        };
        let Some(into) = self.tree.neighbour(id, side).filter(has_room) else { return false };
        let (moved, kept) = (BlockCopy::of(self.arena.bytes(id)), BlockCopy::of(self.arena.bytes(into)));
        let (moved, kept) = (moved.block(), kept.block());
        let [first, second] = if side == Side::After { [moved, kept] } else { [kept, moved] };
        self.drop_block(id);
        self.edit(into).write(first.items(0..first.len()).chain(second.items(0..second.len())));
        self.tree.add(into, moved.len() as i32);
        self.refresh_key(into);
        for_each_signature(&mut self.members, moved, 0..moved.len(), |members, signature| {
            members.repoint(signature, id, into)
        });
        true
    }

    fn drop_block(&mut self, id: BlockId) {
        self.preserve(id);
        self.tree.remove(id);
        self.arena.free(id);
    }

    #[inline]
    fn refresh_key(&mut self, id: BlockId) {
        self.tree.set_key(id, self.key(self.arena.block(id).entry(0)));
    }

    /// The one way to change a block, so that a capture sees it first.
    #[inline]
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

fn new_block<'a>(arena: &mut Arena, items: impl Iterator<Item = Item<'a>> + Clone) -> BlockId {
    let (layout, size) = Layout::of(items.clone());
    let id = arena.allocate(size);
    encode(arena.storage(id).bytes_mut(), layout, items);
    id
}

/// Updates the index for a range of a block's members, with all their buckets loading at once.
#[inline]
fn for_each_signature(
    members: &mut Index<3>,
    block: Block<'_>,
    range: Range<usize>,
    update: impl Fn(&mut Index<3>, Signature),
) {
    let mut signatures = [Signature::default(); MAX_ENTRIES];
    for index in range.clone() {
        signatures[index] = Signature::of(block.member(index));
        members.prefetch(signatures[index]);
    }
    signatures[range].iter().for_each(|&signature| update(members, signature));
}
