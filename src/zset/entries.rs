use std::ops::Range;

use super::arena::BlockId;
use super::block::Block;
use super::indexed::Indexed;
use super::tree::Side;
use super::{Form, SortedSet};
use crate::protocol::{Entry, Order, Score};

/// Consecutive entries of a set, in either direction.
#[derive(Clone)]
pub struct Entries<'a> {
    set: Option<&'a Indexed>,
    id: BlockId,
    block: Block<'a>,
    /// What is left of this block, and how many entries follow in others.
    here: Range<usize>,
    beyond: usize,
    order: Order,
}

impl<'a> Entries<'a> {
    #[inline(always)]
    pub(super) fn new(set: &'a SortedSet, ranks: Range<usize>, order: Order) -> Self {
        let set = match &set.form {
            _ if ranks.is_empty() => return Self::of_block(Block::EMPTY),
            Form::Compact(bytes) => return Self { here: ranks, order, ..Self::of_block(Block::new(bytes)) },
            Form::Indexed(set) => set,
        };
        let (id, first_rank) =
            set.tree.select(if order == Order::Ascending { ranks.start } else { ranks.end - 1 });
        let block = set.arena.block(id);
        let here = ranks.start.saturating_sub(first_rank)..block.len().min(ranks.end - first_rank);
        Self { set: Some(set), id, block, beyond: ranks.len() - here.len(), here, order }
    }

    #[inline]
    pub(super) fn of_block(block: Block<'a>) -> Self {
        Self { set: None, id: 0, block, here: 0..block.len(), beyond: 0, order: Order::Ascending }
    }

    /// Visits the scores, block by block, without reading a member.
    pub fn for_each_score(mut self, mut visit: impl FnMut(Score)) {
        loop {
            self.block.for_each_score(self.here.clone(), &mut visit);
            if self.next_block().is_none() {
                return;
            }
        }
    }

    /// The length of all the members, from the blocks' headers.
    pub fn member_bytes(mut self) -> usize {
        let mut bytes = 0;
        loop {
            bytes += self.block.member_offset(self.here.end) - self.block.member_offset(self.here.start);
            if self.step(Indexed::prefetch_head).is_none() {
                return bytes;
            }
        }
    }

    #[inline]
    fn next_block(&mut self) -> Option<()> {
        self.step(Indexed::prefetch_block)
    }

    #[inline]
    fn step(&mut self, load_ahead: impl Fn(&Indexed, BlockId)) -> Option<()> {
        let set = self.set.filter(|_| self.beyond > 0)?;
        let side = Side::from(self.order);
        self.id = set.tree.neighbour(self.id, side)?;
        self.block = set.arena.block(self.id);
        let (len, taken) = (self.block.len(), self.block.len().min(self.beyond));
        self.here = if self.order == Order::Ascending { 0..taken } else { len - taken..len };
        self.beyond -= taken;
        if self.beyond > 0
            && let Some(ahead) = set.tree.neighbour(self.id, side)
        {
            load_ahead(set, ahead);
        }
        Some(())
    }
}

impl<'a> Iterator for Entries<'a> {
    type Item = Entry<'a>;

    #[inline]
    fn next(&mut self) -> Option<Entry<'a>> {
        if self.here.is_empty() {
            self.next_block()?;
        }
        let index = if self.order == Order::Ascending { self.here.next() } else { self.here.next_back() };
        Some(self.block.entry(index?))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        let len = self.here.len() + self.beyond;
        (len, Some(len))
    }

    /// The fast way through: the block's layout stays in registers.
    #[inline(always)]
    fn fold<B, F: FnMut(B, Entry<'a>) -> B>(mut self, mut folded: B, mut visit: F) -> B {
        loop {
            folded = self.block.fold(self.here.clone(), self.order, folded, &mut visit);
            if self.next_block().is_none() {
                return folded;
            }
        }
    }
}

impl ExactSizeIterator for Entries<'_> {}
