//! The score index: a counted B+tree over a set's blocks.
//!
//! A node keeps, for each child, the key of its first entry and the running count of entries. Children know
//! their parent and their place in it, so a rank is a walk upward with no comparison.

mod node;
mod search;

pub use node::Key;
use node::{Link, MAX_CHILDREN, Node};

use super::arena::BlockId;
use crate::memory::Paged;
use crate::protocol::Order;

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
    /// By id; the unused ids are in `free_nodes`.
    nodes: Vec<Option<Box<Node>>>,
    free_nodes: Vec<u32>,
    root: u32,
    len: u32,
    block_links: Paged<Link>,
}

impl Tree {
    /// A tree over one block.
    pub fn new(block: BlockId, key: Key, count: usize) -> Self {
        let nodes = vec![Some(Node::empty(true))];
        let mut tree =
            Self { nodes, free_nodes: Vec::new(), root: 0, len: count as u32, block_links: Paged::default() };
        tree.insert_child(0, 0, block, key, count as u32);
        tree
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len as usize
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
        self.add_upward(self.node(node).link, -(self.node(node).count_of(place) as i32));
        self.remove_child(node, place);
        self.block_links[block] = Link::NONE;
        while let root @ Node { is_leaf: false, .. } = self.node(self.root)
            && let &[only] = root.children()
        {
            self.free_node(self.root);
            self.root = only;
            self.node_mut(only).link = Link::NONE;
        }
    }

    pub fn allocated_bytes(&self) -> usize {
        size_of_val(&self.nodes[..]) + (self.nodes.len() - self.free_nodes.len()) * size_of::<Node>()
    }

    /// The memory of the links from blocks to their parents.
    pub fn link_bytes(&self) -> usize {
        self.block_links.allocated_bytes()
    }

    /// Frees a part of a tree that will only be dropped; returns whether any is left.
    pub fn dismantle(&mut self) -> bool {
        self.nodes.truncate(self.nodes.len().saturating_sub(128));
        !self.nodes.is_empty()
    }

    #[inline(always)]
    fn node(&self, id: u32) -> &Node {
        self.nodes[id as usize].as_deref().expect("the id is in use")
    }

    #[inline(always)]
    fn node_mut(&mut self, id: u32) -> &mut Node {
        self.nodes[id as usize].as_deref_mut().expect("the id is in use")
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
            self.split(id);
        }
    }

    fn split(&mut self, id: u32) {
        if id == self.root {
            self.root = self.add_node(Node::empty(false));
            self.insert_child(self.root, 0, id, self.node(id).key(0), self.node(id).total());
        }
        let node = self.node_mut(id);
        let mut right = Node::empty(node.is_leaf);
        node.move_to(node.len() / 2, &mut right);
        let (key, count) = (right.key(0), right.total());
        let (parent, place) = node.link.get().expect("a root was added above");
        let right = self.add_node(right);
        self.node_mut(parent).add(place, -(count as i32));
        self.insert_child(parent, place + 1, right, key, count);
    }

    /// Takes out a child whose entries the nodes above count no longer.
    fn remove_child(&mut self, id: u32, place: usize) {
        self.node_mut(id).remove(place);
        self.relink(id, place);
        let (link, len) = (self.node(id).link, self.node(id).len());
        let Some((parent, own_place)) = link.get() else { return };
        if len == 0 {
            self.free_node(id);
            return self.remove_child(parent, own_place);
        }
        self.set_key_upward(link, self.node(id).key(0));
        if len <= MAX_CHILDREN / 3 && !self.merge(parent, own_place) && own_place > 0 {
            self.merge(parent, own_place - 1);
        }
    }

    /// Joins the children of `parent` at `place` and after it, if they fit one node with room to spare.
    fn merge(&mut self, parent: u32, place: usize) -> bool {
        let [left, right, ..] = self.node(parent).children()[place..] else { return false };
        let kept = self.node(left).len();
        if kept + self.node(right).len() > MAX_CHILDREN * 3 / 4 {
            return false;
        }
        let mut moved = self.free_node(right);
        self.node_mut(parent).add(place, moved.total() as i32);
        moved.move_to(0, self.node_mut(left));
        self.relink(left, kept);
        self.remove_child(parent, place + 1);
        true
    }

    /// Tells the children from `first` on where they are.
    fn relink(&mut self, id: u32, first: usize) {
        let node = self.nodes[id as usize].take().expect("the id is in use");
        for (place, &child) in node.children().iter().enumerate().skip(first) {
            let link = Link::new(id, place);
            if !node.is_leaf {
                self.node_mut(child).link = link;
            } else if child as usize == self.block_links.len() {
                self.block_links.push(link);
            } else {
                self.block_links[child] = link;
            }
        }
        self.nodes[id as usize] = Some(node);
    }

    fn add_node(&mut self, node: Box<Node>) -> u32 {
        let id = self.free_nodes.pop().unwrap_or_else(|| {
            self.nodes.push(None);
            self.nodes.len() as u32 - 1
        });
        self.nodes[id as usize] = Some(node);
        self.relink(id, 0);
        id
    }

    fn free_node(&mut self, id: u32) -> Box<Node> {
        self.free_nodes.push(id);
        self.nodes[id as usize].take().expect("the id is in use")
    }
}
