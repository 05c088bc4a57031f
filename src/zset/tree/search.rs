//! Finding blocks and ranks in the tree.

use std::cell::Cell;

use super::node::{Key, Link, Node};
use super::{Side, Tree};
use crate::memory::prefetch;
use crate::zset::arena::BlockId;

thread_local! {
    /// Where recent searches of any tree ended, so that an operation need not repeat the search that
    /// loading ahead for it made. A hint is checked before it is believed.
    static HINTS: [Cell<BlockId>; 512] = const { [const { Cell::new(0) }; 512] };
}

#[inline]
fn hint_slot(key: Key) -> usize {
    ((key.score ^ key.word.rotate_left(32)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 55) as usize
}

impl Tree {
    /// The last block whose first key is not above `key`, or else the first block.
    #[inline]
    pub fn seek(&self, key: Key) -> BlockId {
        self.locate(key, |_| true)
    }

    /// The block that an entry with this key belongs in. Where keys cannot tell, `starts_by` says whether
    /// a block's first entry is no later than that entry.
    #[inline(always)]
    pub fn locate(&self, key: Key, starts_by: impl Fn(BlockId) -> bool) -> BlockId {
        let hint = HINTS.with(|hints| hints[hint_slot(key)].get());
        if self.encloses(hint, key) { hint } else { self.search(key, starts_by) }
    }

    /// The same as [`seek`](Self::seek), by a search whose end is remembered.
    #[inline]
    pub fn seek_ahead(&self, key: Key) -> BlockId {
        let block = self.search(key, |_| true);
        HINTS.with(|hints| hints[hint_slot(key)].set(block));
        block
    }

    /// The block that holds `rank`, and the rank of its first entry.
    #[inline(always)]
    pub fn select(&self, rank: usize) -> (BlockId, usize) {
        let mut left = rank as u32;
        let block = self.descend(
            #[inline(always)]
            |node| {
                // Pops and leaderboards work at the two ends, where a predicted branch beats a search.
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
        (block, rank - left as usize)
    }

    /// The rank of a block's first entry.
    #[inline]
    pub fn rank_of(&self, block: BlockId) -> usize {
        let (mut link, mut rank) = (self.block_links[block], 0);
        while let Some((node, place)) = link.get() {
            rank += self.node(node).count_before(place);
            link = self.node(node).link;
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

    /// Starts loading what a search reads first, and the first links.
    #[inline]
    pub fn prefetch_root(&self) {
        self.node(self.root).prefetch_start();
        self.block_links.prefetch_start();
    }

    /// Starts loading what `prefetch_parent` reads.
    #[inline(always)]
    pub fn prefetch_link(&self, block: BlockId) {
        prefetch(&self.block_links[block]);
    }

    /// Starts loading what a walk upward reads first.
    #[inline(always)]
    pub fn prefetch_parent(&self, block: BlockId) {
        let (node, place) = self.parent_of(block);
        self.node(node).prefetch_counts(place);
    }

    /// The score in the first key.
    #[inline]
    pub fn first_score(&self) -> u64 {
        self.node(self.root).score(0)
    }

    /// Whether `block` is in this tree, with `key` strictly between its first key and the next block's.
    #[inline(always)]
    fn encloses(&self, block: BlockId, key: Key) -> bool {
        let mut link =
            if (block as usize) < self.block_links.len() { self.block_links[block] } else { Link::NONE };
        if !link.get().is_some_and(|(node, place)| self.node(node).starts_before(place, key)) {
            return false;
        }
        while let Some((node, place)) = link.get() {
            let node = self.node(node);
            if place + 1 < node.len() {
                return node.starts_after(place + 1, key);
            }
            link = node.link;
        }
        true
    }

    #[inline]
    fn search(&self, key: Key, starts_by: impl Fn(BlockId) -> bool) -> BlockId {
        self.descend(
            #[inline(always)]
            |node| {
                // Queues and time series only ever add at an end.
                if node.starts_before(node.len() - 1, key) {
                    return node.len() - 1;
                }
                if key.score < node.score(0) {
                    return 0;
                }
                let place = node.place_of_score(key.score);
                if node.score(place) == key.score {
                    self.among_ties(node, place.min(node.len() - 1), key, &starts_by)
                } else {
                    place
                }
            },
        )
    }

    /// The child to take, when those up to `last` that matter start with the key's own score.
    fn among_ties(&self, node: &Node, last: usize, key: Key, starts_by: impl Fn(BlockId) -> bool) -> usize {
        // As for every arrival in a FIFO set that is read upward.
        if node.words()[last] < key.word {
            return last;
        }
        let first = if node.score(0) < key.score { node.place_of_score(key.score - 1) + 1 } else { 0 };
        let words = &node.words()[first..=last];
        let mut not_after = words.partition_point(|&word| word <= key.word);
        if words[..not_after].last() == Some(&key.word) {
            let before = words.partition_point(|&word| word < key.word);
            let tied = &node.children()[first + before..first + not_after];
            not_after =
                before + tied.partition_point(|&child| starts_by(self.edge_block(node, child, Side::Before)));
        }
        (first + not_after).saturating_sub(1)
    }

    /// Walks down, with `choose` picking a child of each node.
    #[inline(always)]
    fn descend(&self, mut choose: impl FnMut(&Node) -> usize) -> BlockId {
        let mut node = self.node(self.root);
        loop {
            let child = node.child(choose(node));
            if node.is_leaf {
                return child;
            }
            node = self.node(child);
        }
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
