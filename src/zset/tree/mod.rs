//! The score index: a counted B+tree over a set's blocks.
//!
//! A node keeps, for each child, the key of its first entry and the running count of entries. Children know
//! their parent and their place in it, so a rank is a walk upward with no comparison.
//!
//! No search depends on the first block's key, so that one may be lower than its first entry's.

mod node;
mod search;

pub use node::Key;
use node::{Link, MAX_CHILDREN, Node};
pub use search::Child;

use super::arena::BlockId;
use crate::memory::Paged;
use crate::protocol::Order;

/// How many nodes one step of dismantling frees.
const NODES_PER_STEP: usize = 128;

/// Which neighbour.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Before,
    After,
}

impl From<Order> for Side {
    /// Where reading in that order goes next.
    #[inline]
    fn from(order: Order) -> Self {
        if order == Order::Ascending { Self::After } else { Self::Before }
    }
}

pub struct Tree {
    #[expect(clippy::vec_box, reason = "growing must not copy the nodes")]
    nodes: Vec<Box<Node>>,
    root: u32,
    /// The levels of nodes above the leaves.
    height: u32,
    len: u32,
    block_links: Paged<Link>,
    /// Queues and leaderboards work at the two ends, which these find without a search.
    first: BlockId,
    last: BlockId,
    last_key: Key,
}

impl Tree {
    /// A tree over one block.
    pub fn new(block: BlockId, key: Key, count: usize) -> Self {
        let (nodes, block_links, len) = (Vec::new(), Paged::default(), count as u32);
        let mut tree =
            Self { nodes, root: 0, height: 0, len, block_links, first: block, last: block, last_key: key };
        tree.add_node(Node::empty(true));
        tree.insert_child(0, 0, block, key, count as u32);
        tree
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len as usize
    }

    #[inline]
    pub fn first_block(&self) -> BlockId {
        self.first
    }

    #[inline]
    pub fn last_block(&self) -> BlockId {
        self.last
    }

    /// Records that a block has gained or lost entries.
    #[inline]
    pub fn add(&mut self, block: BlockId, delta: i32) {
        self.add_upward(self.block_links[block], delta);
    }

    /// Records that one entry has moved between blocks. Counts change only up to their common ancestor.
    #[inline(always)]
    pub fn transfer(&mut self, from: BlockId, to: BlockId) {
        let (mut from, mut to) = (self.block_links[from], self.block_links[to]);
        while let (Some((from_id, from_place)), Some((to_id, to_place))) = (from.get(), to.get()) {
            let node = self.node_mut(from_id);
            node.add(from_place, -1);
            from = node.link;
            let node = self.node_mut(to_id);
            node.add(to_place, 1);
            to = node.link;
            if from_id == to_id {
                return;
            }
        }
    }

    /// Records a block's new first entry.
    #[inline]
    pub fn set_key(&mut self, block: BlockId, key: Key) {
        if block == self.last {
            self.last_key = key;
        }
        self.set_key_upward(self.block_links[block], key);
    }

    /// Adds a block of `count` entries next to another.
    pub fn insert(&mut self, beside: BlockId, side: Side, block: BlockId, key: Key, count: usize) {
        match side {
            Side::Before if beside == self.first => self.first = block,
            Side::After if beside == self.last => (self.last, self.last_key) = (block, key),
            _ => {}
        }
        let (node, place) = self.parent_of(beside);
        self.add_upward(self.node(node).link, count as i32);
        self.insert_child(node, place + usize::from(side == Side::After), block, key, count as u32);
    }

    /// Takes out a block, which is never the only one, with whatever count it has.
    pub fn remove(&mut self, block: BlockId) {
        let neighbour = |side| self.neighbour(block, side).expect("it is not the only block");
        if block == self.first {
            self.first = neighbour(Side::After);
        } else if block == self.last {
            self.last = neighbour(Side::Before);
            let (node, place) = self.parent_of(self.last);
            self.last_key = self.node(node).key(place);
        }
        let (node, place) = self.parent_of(block);
        self.add_upward(self.node(node).link, -(self.node(node).count_of(place) as i32));
        let mut unused = Vec::new();
        self.remove_child(node, place, &mut unused);
        self.block_links[block] = Link::NONE;
        while let root @ Node { is_leaf: false, .. } = self.node(self.root)
            && let &[only] = root.children()
        {
            unused.push(std::mem::replace(&mut self.root, only));
            self.node_mut(only).link = Link::NONE;
            self.height -= 1;
        }
        // The highest first, so that the node that takes an id over is always one in use.
        unused.sort_unstable();
        unused.into_iter().rev().for_each(|id| self.free_node(id));
    }

    pub fn allocated_bytes(&self) -> usize {
        self.nodes.len() * size_of::<Node>() + self.nodes.capacity() * size_of::<Box<Node>>()
    }

    /// The memory of the links from blocks to their parents.
    pub fn link_bytes(&self) -> usize {
        self.block_links.allocated_bytes()
    }

    /// Frees a part of a tree that will only be dropped; returns whether any is left.
    pub fn dismantle(&mut self) -> bool {
        (0..NODES_PER_STEP).all(|_| self.nodes.pop().is_some())
    }

    #[inline(always)]
    fn node(&self, id: u32) -> &Node {
        &self.nodes[id as usize]
    }

    #[inline(always)]
    fn node_mut(&mut self, id: u32) -> &mut Node {
        &mut self.nodes[id as usize]
    }

    #[inline(always)]
    fn parent_of(&self, block: BlockId) -> (u32, usize) {
        self.block_links[block].get().expect("every block has a parent")
    }

    #[inline(always)]
    fn add_upward(&mut self, mut link: Link, delta: i32) {
        self.len = self.len.wrapping_add_signed(delta);
        while let Some((node, place)) = link.get() {
            let node = self.node_mut(node);
            node.add(place, delta);
            link = node.link;
        }
    }

    #[inline]
    fn set_key_upward(&mut self, mut link: Link, key: Key) {
        while let Some((node, place)) = link.get() {
            let node = self.node_mut(node);
            node.set_key(place, key);
            link = if place == 0 { node.link } else { Link::NONE };
        }
    }

    /// Adds a child whose entries the nodes above have counted already.
    fn insert_child(&mut self, id: u32, place: usize, child: u32, key: Key, count: u32) {
        self.node_mut(id).insert(place, child, key, count);
        self.relink(id, place);
        self.set_key_upward(Link::new(id, place), key);
        if self.node(id).len() > MAX_CHILDREN {
            // Appending leaves full nodes behind it, with one child less so that they can still take one.
            let is_append = place == MAX_CHILDREN && self.is_last(id);
            self.split(id, if is_append { MAX_CHILDREN - 1 } else { MAX_CHILDREN.div_ceil(2) });
        }
    }

    /// Whether no node is to the right of this one.
    fn is_last(&self, id: u32) -> bool {
        self.node(id)
            .link
            .get()
            .is_none_or(|(parent, place)| place + 1 == self.node(parent).len() && self.is_last(parent))
    }

    fn split(&mut self, id: u32, kept: usize) {
        if id == self.root {
            self.root = self.add_node(Node::empty(false));
            self.height += 1;
            self.insert_child(self.root, 0, id, self.node(id).key(0), self.node(id).total());
        }
        let node = self.node_mut(id);
        let mut right = Node::empty(node.is_leaf);
        node.move_to(kept, &mut right);
        let (key, count) = (right.key(0), right.total());
        let (parent, place) = node.link.get().expect("a root was added above");
        let right = self.add_node(right);
        self.node_mut(parent).add(place, -(count as i32));
        self.insert_child(parent, place + 1, right, key, count);
    }

    /// Takes out a child whose entries the nodes above count no longer, and lists the nodes that fall `unused`.
    fn remove_child(&mut self, id: u32, place: usize, unused: &mut Vec<u32>) {
        self.node_mut(id).remove(place);
        self.relink(id, place);
        let (link, len) = (self.node(id).link, self.node(id).len());
        let Some((parent, own_place)) = link.get() else { return };
        if len == 0 {
            unused.push(id);
            return self.remove_child(parent, own_place, unused);
        }
        self.set_key_upward(link, self.node(id).key(0));
        if len <= MAX_CHILDREN / 3 && !self.merge(parent, own_place, unused) && own_place > 0 {
            self.merge(parent, own_place - 1, unused);
        }
    }

    /// Joins the children of `parent` at `place` and after it, if they fit one node with room to spare.
    fn merge(&mut self, parent: u32, place: usize, unused: &mut Vec<u32>) -> bool {
        let [left, right, ..] = self.node(parent).children()[place..] else { return false };
        let kept = self.node(left).len();
        if kept + self.node(right).len() > MAX_CHILDREN * 3 / 4 {
            return false;
        }
        let mut moved = self.node(right).clone();
        unused.push(right);
        self.node_mut(parent).add(place, moved.total() as i32);
        moved.move_to(0, self.node_mut(left));
        self.relink(left, kept);
        self.remove_child(parent, place + 1, unused);
        true
    }

    /// Tells the children from `first` on where they are.
    fn relink(&mut self, id: u32, first: usize) {
        let Self { nodes, block_links, .. } = self;
        let at = id as usize;
        if !nodes[at].is_leaf {
            for place in first..nodes[at].len() {
                let child = nodes[at].child(place);
                nodes[child as usize].link = Link::new(id, place);
            }
            return;
        }
        for (place, &block) in nodes[at].children().iter().enumerate().skip(first) {
            if block as usize == block_links.len() {
                block_links.push(Link::NONE);
            }
            block_links[block] = Link::new(id, place);
        }
    }

    fn add_node(&mut self, node: Node) -> u32 {
        let id = self.nodes.len() as u32;
        self.nodes.push(Box::new(node));
        self.relink(id, 0);
        id
    }

    /// Drops a node that nothing points to, and gives its id to the last one.
    fn free_node(&mut self, id: u32) {
        let last = self.nodes.pop().expect("the id is in use");
        if self.nodes.len() < self.nodes.capacity() / 4 {
            self.nodes.shrink_to(2 * self.nodes.len());
        }
        if (id as usize) < self.nodes.len() {
            // Copying frees the newest allocation, so that a set that shrinks gives whole pages back.
            *self.node_mut(id) = *last;
            match self.node(id).link.get() {
                Some((parent, place)) => self.node_mut(parent).set_child(place, id),
                None => self.root = id,
            }
            self.relink(id, 0);
        }
    }
}
