//! Finding blocks and ranks in the tree.

use std::cell::Cell;

use super::node::{Key, Link, Node};
use super::{Side, Tree};
use crate::memory::prefetch;
use crate::zset::arena::BlockId;

const HINT_BITS: u32 = 10;

thread_local! {
    /// The leaf and the place where recent searches of any tree ended, so that an operation need not repeat
    /// the search that prefetching for it made. A hint is checked before it is used.
    static HINTS: [Cell<Link>; 1 << HINT_BITS] = const { [const { Cell::new(Link::NONE) }; _] };
}

#[inline]
fn hint_slot(key: Key) -> usize {
    ((key.score ^ key.word.rotate_left(32)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - HINT_BITS)) as usize
}

/// A block, as a child of its leaf.
#[derive(Clone, Copy)]
pub struct Child<'t> {
    leaf: &'t Node,
    place: usize,
}

impl Child<'_> {
    #[inline(always)]
    pub fn block(self) -> BlockId {
        self.leaf.child(self.place)
    }

    /// The block beside it, if that has the same leaf.
    #[inline(always)]
    pub fn sibling(self, side: Side) -> Option<BlockId> {
        let place = if side == Side::After { self.place + 1 } else { self.place.wrapping_sub(1) };
        self.leaf.children().get(place).copied()
    }

    /// Prefetches what finding its rank, or changing its count, reads first.
    #[inline(always)]
    pub fn prefetch_counts(self) {
        self.leaf.prefetch_counts(self.place);
    }
}

impl Tree {
    /// The last block whose first key is not above `key`, or else the first block.
    #[inline(always)]
    pub fn seek(&self, key: Key) -> Child<'_> {
        self.locate(key, |_| true)
    }

    /// The block that an entry with this key belongs in. Where keys cannot tell, `starts_by` says whether
    /// a block's first entry is no later than that entry.
    #[inline(always)]
    pub fn locate(&self, key: Key, starts_by: impl Fn(BlockId) -> bool) -> Child<'_> {
        if let Some(child) = self.hinted(key) {
            return child;
        }
        match self.end_for(key) {
            Some(block) => self.child(block),
            None => self.search(key, starts_by),
        }
    }

    /// The first half of a [`seek`](Self::seek) for prefetching: it finds the leaf, and prefetches that. `None`
    /// for a key beyond either end, since the ends of a set that is growing there are in the cache.
    #[inline(always)]
    pub fn seek_leaf(&self, key: Key) -> Option<u32> {
        if self.end_for(key).is_some() {
            return None;
        }
        let leaf = self.leaf_by(
            #[inline(always)]
            |node| self.place_for(node, key, |_| true),
        );
        self.node(leaf).prefetch_groups();
        Some(leaf)
    }

    /// The second half, which leaves a hint.
    #[inline(always)]
    pub fn seek_in_leaf(&self, id: u32, key: Key) -> Child<'_> {
        let leaf = self.node(id);
        let place = self.place_for(leaf, key, |_| true);
        HINTS.with(|hints| hints[hint_slot(key)].set(Link::new(id, place)));
        Child { leaf, place }
    }

    /// The block that holds `rank`, and the rank of its first entry.
    #[inline(always)]
    pub fn select(&self, rank: usize) -> (BlockId, usize) {
        if rank == 0 {
            return (self.first, 0);
        }
        let (child, first_rank) = self.select_child(rank);
        (child.block(), first_rank)
    }

    /// The same, as a child of its leaf.
    #[inline(always)]
    pub fn select_child(&self, rank: usize) -> (Child<'_>, usize) {
        let mut left = rank as u32;
        let child = self.descend(
            #[inline(always)]
            |node| {
                // Leaderboards are read near their ends, where a predicted branch beats a search.
                let last = node.len() - 1;
                let place = match left {
                    _ if left < node.count_before(1) => 0,
                    _ if left >= node.count_before(last) => last,
                    _ => node.place_of_rank(left),
                };
                left -= node.count_before(place);
                place
            },
        );
        (child, rank - left as usize)
    }

    #[inline(always)]
    pub fn child(&self, block: BlockId) -> Child<'_> {
        let (leaf, place) = self.parent_of(block);
        Child { leaf: self.node(leaf), place }
    }

    /// The rank of a block's first entry.
    #[inline(always)]
    pub fn rank_of(&self, Child { leaf, place }: Child<'_>) -> usize {
        let (mut link, mut rank) = (leaf.link, leaf.count_before(place));
        while let Some((node, place)) = link.get() {
            let node = self.node(node);
            (link, rank) = (node.link, rank + node.count_before(place));
        }
        rank as usize
    }

    /// The rank of every block's first entry, by id.
    pub fn first_ranks(&self) -> Vec<u32> {
        let (mut ranks, mut pending) = (vec![0; self.block_links.len()], vec![(self.root, 0)]);
        while let Some((node, first_rank)) = pending.pop() {
            let node = self.node(node);
            for (place, &child) in node.children().iter().enumerate() {
                let rank = first_rank + node.count_before(place);
                if node.is_leaf { ranks[child as usize] = rank } else { pending.push((child, rank)) }
            }
        }
        ranks
    }

    #[inline]
    pub fn neighbour(&self, block: BlockId, side: Side) -> Option<BlockId> {
        let mut link = self.block_links[block];
        loop {
            let (node, place) = link.get()?;
            let node = self.node(node);
            let (place, inner_edge) = match side {
                Side::Before => (place.wrapping_sub(1), Side::After),
                Side::After => (place + 1, Side::Before),
            };
            if let Some(&child) = node.children().get(place) {
                return Some(self.edge_block(node, child, inner_edge));
            }
            link = node.link;
        }
    }

    /// Prefetches what a search reads first, and the first links.
    #[inline]
    pub fn prefetch_root(&self) {
        self.node(self.root).prefetch_start();
        self.block_links.prefetch_start();
    }

    /// Prefetches what [`child`](Self::child) reads first.
    #[inline(always)]
    pub fn prefetch_link(&self, block: BlockId) {
        prefetch(&self.block_links[block]);
    }

    /// The score in the last block's key.
    #[inline]
    pub fn last_score(&self) -> u64 {
        self.last_key.score
    }

    /// The hint for `key`, if it names a leaf of this tree with the key strictly between two children's.
    #[inline(always)]
    fn hinted(&self, key: Key) -> Option<Child<'_>> {
        let (leaf, place) = HINTS.with(|hints| hints[hint_slot(key)].get()).get()?;
        let leaf = &**self.nodes.get(leaf as usize)?;
        let is_right = leaf.is_leaf
            && place + 1 < leaf.len()
            && leaf.starts_before(place, key)
            && leaf.starts_after(place + 1, key);
        is_right.then_some(Child { leaf, place })
    }

    /// The first or the last block, if `key` is beyond all the others.
    #[inline(always)]
    fn end_for(&self, key: Key) -> Option<BlockId> {
        if key > self.last_key {
            return Some(self.last);
        }
        (key.score < self.node(self.root).score(0)).then_some(self.first)
    }

    #[inline]
    fn search(&self, key: Key, starts_by: impl Fn(BlockId) -> bool) -> Child<'_> {
        self.descend(
            #[inline(always)]
            |node| self.place_for(node, key, &starts_by),
        )
    }

    #[inline(always)]
    fn place_for(&self, node: &Node, key: Key, starts_by: impl Fn(BlockId) -> bool) -> usize {
        let place = node.place_of_score(key.score);
        if node.score(place) == key.score { self.among_ties(node, key, starts_by) } else { place }
    }

    /// The child to take, when some start with the key's own score.
    #[inline(never)]
    fn among_ties(&self, node: &Node, key: Key, starts_by: impl Fn(BlockId) -> bool) -> usize {
        let last = node.place_of_key(key);
        if node.key(last) != key {
            return last;
        }
        let first = (0..last).rev().take_while(|&place| node.key(place) == key).last().unwrap_or(last);
        let tied = &node.children()[first..=last];
        (first + tied.partition_point(|&child| starts_by(self.edge_block(node, child, Side::Before))))
            .saturating_sub(1)
    }

    /// Walks down, with `choose` picking a child of each node.
    #[inline(always)]
    fn descend(&self, mut choose: impl FnMut(&Node) -> usize) -> Child<'_> {
        let leaf = self.node(self.leaf_by(&mut choose));
        Child { leaf, place: choose(leaf) }
    }

    /// The same as far as a leaf, which it does not read.
    #[inline(always)]
    fn leaf_by(&self, mut choose: impl FnMut(&Node) -> usize) -> u32 {
        let mut id = self.root;
        for _ in 0..self.height {
            let node = self.node(id);
            id = node.child(choose(node));
        }
        id
    }

    /// The first or last block under a child of `parent`.
    #[inline]
    fn edge_block<'t>(&'t self, mut parent: &'t Node, mut child: u32, edge: Side) -> BlockId {
        while !parent.is_leaf {
            parent = self.node(child);
            child = parent.child(if edge == Side::Before { 0 } else { parent.len() - 1 });
        }
        child
    }
}
