//! Iterating over a range of ranks, with the next block prefetched.

use std::ops::Range;

use super::arena::BlockId;
use super::block::{Block, FULL};
use super::indexed::Indexed;
use super::{Form, Row, SortedSet};
use crate::protocol::{Entry, Order, Score};

const CELL_BLOCKS_AHEAD: usize = 4;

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

/// The same with all their columns.
#[derive(Clone)]
pub struct Rows<'a>(Entries<'a>);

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

    /// The same entries, with all their columns.
    #[inline]
    pub fn rows(self) -> Rows<'a> {
        Rows(self)
    }

    /// Visits the scores, block by block, without reading a member.
    #[inline(always)]
    pub fn for_each_score(self, mut visit: impl FnMut(Score)) {
        self.for_each_cells(
            #[inline(always)]
            |block, range| block.for_each_score_and_value(range, |score, _| visit(score)),
        );
    }

    /// Whether any may have an integer score, a value or an expiry, going by the blocks' headers.
    pub fn has_packed_cells(mut self) -> bool {
        while !self.block.layout.format.is_packed() {
            if self.step_loading(Indexed::prefetch_head).is_none() {
                return false;
            }
        }
        true
    }

    /// Visits each block with its part of the range, prefetching only the cells.
    #[inline(always)]
    pub(super) fn for_each_cells(mut self, mut visit: impl FnMut(Block<'a>, Range<usize>)) {
        let mut ahead = (self.id, 0);
        loop {
            if self.beyond > 0 {
                self.prefetch_cells(&mut ahead);
            }
            visit(self.block, self.here.clone());
            if self.step().is_none() {
                return;
            }
        }
    }

    /// Cells are read so quickly that they must be prefetched several blocks ahead. `id` is the last block that
    /// was prefetched, and `lead` is how many blocks ahead it is; both are updated for the next step.
    #[inline(never)]
    fn prefetch_cells(&self, (id, lead): &mut (BlockId, usize)) {
        let bytes = self.block.layout.with_count(FULL.entries).members_at();
        while *lead < CELL_BLOCKS_AHEAD
            && *lead * FULL.entries < self.beyond
            && let Some(set) = self.set
            && let Some(next) = set.tree.neighbour(*id, self.order.into())
        {
            set.prefetch_start(next, bytes);
            (*id, *lead) = (next, *lead + 1);
        }
        *lead -= 1;
    }

    /// The length of all the members, from the blocks' headers.
    pub fn member_bytes(mut self) -> usize {
        let mut bytes = 0;
        loop {
            bytes += self.block.member_offset(self.here.end) - self.block.member_offset(self.here.start);
            if self.step_loading(Indexed::prefetch_head).is_none() {
                return bytes;
            }
        }
    }

    #[inline(always)]
    fn next_index(&mut self) -> Option<usize> {
        if self.here.is_empty() {
            self.next_block()?;
        }
        if self.order == Order::Ascending { self.here.next() } else { self.here.next_back() }
    }

    /// Faster than repeated calls of `next`, since the block's layout stays in registers.
    #[inline(always)]
    fn fold_indexes<B>(mut self, mut folded: B, mut visit: impl FnMut(B, &Block<'a>, usize) -> B) -> B {
        loop {
            let (block, here) = (self.block, self.here.clone());
            let (mut index, step) =
                if self.order == Order::Ascending { (here.start, 1) } else { (here.end.wrapping_sub(1), -1) };
            for _ in here {
                folded = visit(folded, &block, index);
                index = index.wrapping_add_signed(step);
            }
            if self.next_block().is_none() {
                return folded;
            }
        }
    }

    #[inline]
    fn next_block(&mut self) -> Option<()> {
        self.step_loading(Indexed::prefetch_block)
    }

    #[inline]
    fn step_loading(&mut self, load_ahead: impl Fn(&Indexed, BlockId)) -> Option<()> {
        let set = self.step()?;
        if self.beyond > 0
            && let Some(ahead) = set.tree.neighbour(self.id, self.order.into())
        {
            load_ahead(set, ahead);
        }
        Some(())
    }

    #[inline(always)]
    fn step(&mut self) -> Option<&'a Indexed> {
        let set = self.set.filter(|_| self.beyond > 0)?;
        self.id = set.tree.neighbour(self.id, self.order.into())?;
        self.block = set.arena.block(self.id);
        let (len, taken) = (self.block.len(), self.block.len().min(self.beyond));
        self.here = if self.order == Order::Ascending { 0..taken } else { len - taken..len };
        self.beyond -= taken;
        Some(set)
    }
}

macro_rules! iterator {
    ($name:ident, $item:ident, $read:ident $(, $entries:tt)?) => {
        impl<'a> Iterator for $name<'a> {
            type Item = $item<'a>;

            #[inline(always)]
            fn next(&mut self) -> Option<$item<'a>> {
                let index = self$(.$entries)?.next_index()?;
                Some(self$(.$entries)?.block.$read(index))
            }

            #[inline]
            fn size_hint(&self) -> (usize, Option<usize>) {
                let len = self$(.$entries)?.here.len() + self$(.$entries)?.beyond;
                (len, Some(len))
            }

            #[inline(always)]
            fn fold<B, F: FnMut(B, $item<'a>) -> B>(self, folded: B, mut visit: F) -> B {
                self$(.$entries)?.fold_indexes(
                    folded,
                    #[inline(always)]
                    |folded, block, index| visit(folded, block.$read(index)),
                )
            }
        }

        impl ExactSizeIterator for $name<'_> {}
    };
}

iterator!(Entries, Entry, entry);
iterator!(Rows, Row, row, 0);
