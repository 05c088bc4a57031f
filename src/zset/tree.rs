//! The score index: a counted B+tree over a set's blocks.
//!
//! A node keeps, for each child, the key of its first entry and the running count of entries. Children know
//! their parent and their place in it, so a rank is a walk upward with no comparison.

use std::cell::Cell;

use super::arena::BlockId;
use super::block::leading_word;
use crate::memory::{Paged, count_leading, prefetch};
use crate::protocol::{Entry, Score};

const MAX_CHILDREN: usize = if cfg!(test) { 8 } else { 64 };
const NO_NODE: u32 = u32::MAX >> 8;

thread_local! {
    /// Where recent searches of any tree ended, so that an operation need not repeat the search that
    /// loading ahead for it made. A hint is checked before it is believed.
    static HINTS: [Cell<BlockId>; 512] = const { [const { Cell::new(0) }; 512] };
}

/// An entry's score and the first bytes of its member: entries with different keys order as the keys do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(u128);

impl Key {
    #[inline]
    pub fn of(entry: Entry<'_>) -> Self {
        Self(u128::from(entry.score.sort_key()) << 64 | u128::from(leading_word(entry.member)))
    }

    /// The greatest key below `score`, or with `or_equal` not above it.
    #[inline]
    pub fn last_below(score: Score, or_equal: bool) -> Self {
        Self((u128::from(score.sort_key() + u64::from(or_equal)) << 64) - 1)
    }

    #[inline]
    fn hint_slot(self) -> usize {
        ((self.0 as u64 ^ (self.0 >> 64) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 55) as usize
    }
}

/// A child's parent node and its place there.
#[derive(Clone, Copy)]
struct Link(u32);

impl Link {
    const NONE: Self = Self(NO_NODE << 8);

    #[inline]
    fn new(node: u32, place: usize) -> Self {
        Self(node << 8 | place as u32)
    }

    #[inline]
    fn get(self) -> Option<(u32, usize)> {
        (self.0 >> 8 != NO_NODE).then_some((self.0 >> 8, self.0 as u8 as usize))
    }
}

#[derive(Clone, Copy)]
struct Child {
    id: u32,
    /// The entries of this child and of those before it.
    end: u32,
}

struct Node {
    keys: Vec<Key>,
    children: Vec<Child>,
    link: Link,
    /// Whether its children are blocks.
    is_leaf: bool,
}

impl Node {
    fn empty(is_leaf: bool) -> Self {
        Self { keys: Vec::new(), children: Vec::new(), link: Link::NONE, is_leaf }
    }

    #[inline]
    fn count_before(&self, place: usize) -> u32 {
        if place == 0 { 0 } else { self.children[place - 1].end }
    }

    fn total(&self) -> u32 {
        self.count_before(self.children.len())
    }

    #[inline]
    fn add_from(&mut self, place: usize, delta: i32) {
        self.children[place..].iter_mut().for_each(|child| child.end = child.end.wrapping_add_signed(delta));
    }
}

/// Which neighbour.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Before,
    After,
}

pub struct Tree {
    nodes: Vec<Node>,
    free_nodes: Vec<u32>,
    root: u32,
    block_links: Paged<Link>,
}

impl Tree {
    /// A tree over one block.
    pub fn new(block: BlockId, key: Key, count: usize) -> Self {
        let root = Node {
            keys: vec![key],
            children: vec![Child { id: block, end: count as u32 }],
            ..Node::empty(true)
        };
        let mut tree =
            Self { nodes: vec![root], free_nodes: Vec::new(), root: 0, block_links: Paged::default() };
        tree.relink(0, 0);
        tree
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.node(self.root).total() as usize
    }

    /// The last block whose first key is not above `key`, or else the first block.
    #[inline]
    pub fn seek(&self, key: Key) -> BlockId {
        self.locate(key, |_| true)
    }

    /// The same, by a search whose end is remembered.
    #[inline]
    pub fn seek_ahead(&self, key: Key) -> BlockId {
        let search = || self.descend(|node, _| count_leading(&node.keys[1..], |&first| first <= key)).0;
        let block = self.last_block_before(key).unwrap_or_else(search);
        HINTS.with(|hints| hints[key.hint_slot()].set(block));
        block
    }

    /// The block that an entry with this key belongs in. Where keys cannot tell, `starts_by` says whether
    /// a block's first entry is no later than that entry.
    #[inline]
    pub fn locate(&self, key: Key, starts_by: impl Fn(BlockId) -> bool) -> BlockId {
        let hint = HINTS.with(|hints| hints[key.hint_slot()].get());
        if self.encloses(hint, key) { hint } else { self.search(key, starts_by) }
    }

    /// Whether `block` is in this tree, with `key` strictly between its first key and the next block's.
    #[inline]
    fn encloses(&self, block: BlockId, key: Key) -> bool {
        let link =
            if (block as usize) < self.block_links.len() { self.block_links[block] } else { Link::NONE };
        let Some((mut node, mut place)) =
            link.get().filter(|&(node, place)| self.node(node).keys[place] < key)
        else {
            return false;
        };
        loop {
            if let Some(&next) = self.node(node).keys.get(place + 1) {
                return key < next;
            }
            let Some(above) = self.node(node).link.get() else { return true };
            (node, place) = above;
        }
    }

    fn search(&self, key: Key, starts_by: impl Fn(BlockId) -> bool) -> BlockId {
        let choose = |node: &Node, _| {
            let candidates = &node.keys[1..];
            let not_after = count_leading(candidates, |&first| first <= key);
            if not_after == 0 || candidates[not_after - 1] != key {
                return not_after;
            }
            let before = candidates[..not_after].partition_point(|&first| first < key);
            let tied = &node.children[1 + before..=not_after];
            before + tied.partition_point(|child| starts_by(self.edge_block(node, child.id, Side::Before)))
        };
        self.descend(choose).0
    }

    /// The last block, if `key` comes after its first key, as in a queue or a time series it always does.
    #[inline]
    fn last_block_before(&self, key: Key) -> Option<BlockId> {
        let mut node = self.node(self.root);
        loop {
            let child =
                node.children.last().filter(|_| node.keys.last().is_some_and(|&first| first < key))?.id;
            if node.is_leaf {
                return Some(child);
            }
            node = self.node(child);
        }
    }

    /// The block that holds `rank`, and the rank of its first entry.
    #[inline]
    pub fn select(&self, rank: usize) -> (BlockId, usize) {
        match rank {
            0 => self.descend(|_, _| 0),
            _ if rank + 1 == self.len() => self.descend(|node, _| node.children.len() - 1),
            _ => self.descend(|node, before| {
                count_leading(&node.children, |child| child.end <= (rank - before) as u32)
            }),
        }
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
            if let Some(child) = node.children.get(place) {
                return Some(self.edge_block(node, child.id, inner_edge));
            }
            link = node.link;
        }
    }

    /// Starts loading what `prefetch_parent` reads.
    #[inline]
    pub fn prefetch_link(&self, block: BlockId) {
        prefetch(&self.block_links[block]);
    }

    /// Starts loading what a walk upward reads first.
    #[inline]
    pub fn prefetch_parent(&self, block: BlockId) {
        let (node, place) = self.parent_of(block);
        prefetch(self.node(node).children.as_ptr().wrapping_add(place.saturating_sub(1)));
    }

    /// Records that a block has gained or lost entries.
    #[inline]
    pub fn add(&mut self, block: BlockId, delta: i32) {
        self.add_upward(self.block_links[block], delta);
    }

    /// Records a block's new first entry.
    #[inline]
    pub fn set_key(&mut self, block: BlockId, key: Key) {
        self.set_key_upward(self.block_links[block], key);
    }

    /// Adds a block of `count` entries next to another.
    pub fn insert(&mut self, beside: BlockId, side: Side, block: BlockId, key: Key, count: usize) {
        let (node, place) = self.parent_of(beside);
        self.add_upward(self.node(node).link, count as i32);
        self.insert_child(node, place + usize::from(side == Side::After), block, key, count as u32);
    }

    /// Takes out a block, which is never the only one, with whatever count it has.
    pub fn remove(&mut self, block: BlockId) {
        let (node, place) = self.parent_of(block);
        let count = self.node(node).children[place].end - self.node(node).count_before(place);
        self.add(block, -(count as i32));
        self.remove_child(node, place);
        self.block_links[block] = Link::NONE;
        while let Node { is_leaf: false, children, .. } = self.node(self.root)
            && let [only] = children[..]
        {
            self.free_node(self.root);
            self.root = only.id;
            self.nodes[only.id as usize].link = Link::NONE;
        }
    }

    pub fn allocated_bytes(&self) -> usize {
        let arrays = |node: &Node| {
            node.keys.capacity() * size_of::<Key>() + node.children.capacity() * size_of::<Child>()
        };
        self.nodes.capacity() * size_of::<Node>() + self.nodes.iter().map(arrays).sum::<usize>()
    }

    /// The memory of the links from blocks to their parents.
    pub fn link_bytes(&self) -> usize {
        self.block_links.allocated_bytes()
    }

    /// Frees a part of a tree that will only be dropped; returns whether any is left.
    pub fn dismantle(&mut self) -> bool {
        self.nodes.truncate(self.nodes.len().saturating_sub(256));
        !self.nodes.is_empty()
    }

    #[inline]
    fn node(&self, id: u32) -> &Node {
        &self.nodes[id as usize]
    }

    #[inline]
    fn parent_of(&self, block: BlockId) -> (u32, usize) {
        self.block_links[block].get().expect("every block has a parent")
    }

    /// Walks down, with `choose` picking a child from a node and the number of entries before it.
    #[inline]
    fn descend(&self, choose: impl Fn(&Node, usize) -> usize) -> (BlockId, usize) {
        let (mut node, mut rank) = (self.node(self.root), 0);
        loop {
            let place = choose(node, rank);
            rank += node.count_before(place) as usize;
            let child = node.children[place].id;
            if node.is_leaf {
                return (child, rank);
            }
            node = self.node(child);
        }
    }

    /// The first or last block under a child of `parent`.
    #[inline]
    fn edge_block<'t>(&'t self, mut parent: &'t Node, mut child: u32, edge: Side) -> BlockId {
        while !parent.is_leaf {
            parent = self.node(child);
            child = parent.children[if edge == Side::Before { 0 } else { parent.children.len() - 1 }].id;
        }
        child
    }

    #[inline]
    fn add_upward(&mut self, mut link: Link, delta: i32) {
        while let Some((node, place)) = link.get() {
            let node = &mut self.nodes[node as usize];
            node.add_from(place, delta);
            link = node.link;
        }
    }

    #[inline]
    fn set_key_upward(&mut self, mut link: Link, key: Key) {
        while let Some((node, place)) = link.get() {
            let node = &mut self.nodes[node as usize];
            node.keys[place] = key;
            link = if place == 0 { node.link } else { Link::NONE };
        }
    }

    /// Adds a child whose entries the nodes above have counted already.
    fn insert_child(&mut self, id: u32, place: usize, child: u32, key: Key, count: u32) {
        let node = &mut self.nodes[id as usize];
        if node.keys.len() == node.keys.capacity() {
            let more = (node.keys.len() / 4).max(2);
            node.keys.reserve_exact(more);
            node.children.reserve_exact(more);
        }
        node.keys.insert(place, key);
        node.children.insert(place, Child { id: child, end: node.count_before(place) });
        node.add_from(place, count as i32);
        self.relink(id, place);
        self.set_key_upward(Link::new(id, place), key);
        if self.node(id).children.len() > MAX_CHILDREN {
            self.split(id);
        }
    }

    fn split(&mut self, id: u32) {
        if id == self.root {
            let child = Child { id, end: self.node(id).total() };
            self.root = self.add_node(Node {
                keys: vec![self.node(id).keys[0]],
                children: vec![child],
                ..Node::empty(false)
            });
        }
        let node = &mut self.nodes[id as usize];
        let (keys, children) =
            (node.keys.split_off(MAX_CHILDREN / 2), node.children.split_off(MAX_CHILDREN / 2));
        node.keys.shrink_to_fit();
        node.children.shrink_to_fit();
        let mut right = Node { keys, children, ..Node::empty(node.is_leaf) };
        right.add_from(0, -(node.total() as i32));
        let (key, count) = (right.keys[0], right.total());
        let (parent, place) = node.link.get().expect("a root was added above");
        let right = self.add_node(right);
        self.nodes[parent as usize].add_from(place, -(count as i32));
        self.insert_child(parent, place + 1, right, key, count);
    }

    /// Takes out a child that has no entries.
    fn remove_child(&mut self, id: u32, place: usize) {
        let node = &mut self.nodes[id as usize];
        node.keys.remove(place);
        node.children.remove(place);
        let (link, first_key, len) = (node.link, node.keys.first().copied(), node.keys.len());
        self.relink(id, place);
        let Some((parent, own_place)) = link.get() else { return };
        let Some(first_key) = first_key else {
            self.free_node(id);
            return self.remove_child(parent, own_place);
        };
        self.set_key_upward(link, first_key);
        if len < MAX_CHILDREN / 4 && !self.merge(parent, own_place) && own_place > 0 {
            self.merge(parent, own_place - 1);
        }
    }

    /// Joins the children of `parent` at `place` and after it, if they fit one node with room to spare.
    fn merge(&mut self, parent: u32, place: usize) -> bool {
        let [left, right, ..] = self.node(parent).children[place..] else { return false };
        let kept = self.node(left.id).children.len();
        if kept + self.node(right.id).children.len() > MAX_CHILDREN * 3 / 4 {
            return false;
        }
        let mut moved = self.free_node(right.id);
        let node = &mut self.nodes[left.id as usize];
        moved.add_from(0, node.total() as i32);
        node.keys.append(&mut moved.keys);
        node.children.append(&mut moved.children);
        self.relink(left.id, kept);
        self.nodes[parent as usize].children[place].end = right.end;
        self.remove_child(parent, place + 1);
        true
    }

    /// Tells the children from `first` on where they are.
    fn relink(&mut self, id: u32, first: usize) {
        for place in first..self.node(id).children.len() {
            let (child, link) = (self.node(id).children[place].id, Link::new(id, place));
            if !self.node(id).is_leaf {
                self.nodes[child as usize].link = link;
            } else if child as usize == self.block_links.len() {
                self.block_links.push(link);
            } else {
                self.block_links[child] = link;
            }
        }
    }

    fn add_node(&mut self, node: Node) -> u32 {
        let id = self.free_nodes.pop().unwrap_or_else(|| {
            self.nodes.push(Node::empty(true));
            self.nodes.len() as u32 - 1
        });
        self.nodes[id as usize] = node;
        self.relink(id, 0);
        id
    }

    fn free_node(&mut self, id: u32) -> Node {
        self.free_nodes.push(id);
        std::mem::replace(&mut self.nodes[id as usize], Node::empty(true))
    }
}
