//! Reading scores and values a block at a time, for loops that must be as tight as those over an array.

use std::ops::Range;

use super::SortedSet;
use super::block::Block;
use super::cell::VALUE;
use crate::protocol::{Order, Score};

/// Consecutive entries of one block, ascending.
pub struct Segment<'a> {
    block: Block<'a>,
    indexes: Range<usize>,
}

impl SortedSet {
    /// Visits the entries at some ranks, ascending, without reading a member.
    #[inline(always)]
    pub fn for_each_segment(&self, ranks: Range<usize>, mut visit: impl FnMut(Segment<'_>)) {
        self.entries(ranks, Order::Ascending)
            .for_each_cells(|block, indexes| visit(Segment { block, indexes }));
    }
}

impl Segment<'_> {
    /// The number of entries.
    #[inline]
    pub fn size(&self) -> usize {
        self.indexes.len()
    }

    /// The lowest score, unless there is no entry.
    #[inline]
    pub fn first_score(&self) -> Option<Score> {
        (!self.indexes.is_empty()).then(|| self.block.score(self.indexes.start))
    }

    /// Splits off the entries whose scores are at most `last`, which the set's kind has admitted.
    #[inline]
    pub fn take_up_to(&mut self, last: Score) -> Self {
        let Range { start, end } = self.indexes;
        if start < end && self.block.sort_key(end - 1) > last.sort_key() {
            self.indexes.start = self.block.count_below(last.sort_key() + 1).max(start);
        } else {
            self.indexes.start = end;
        }
        Self { block: self.block, indexes: start..self.indexes.start }
    }

    /// Visits the values.
    #[inline(always)]
    pub fn for_each_value(self, mut visit: impl FnMut(f64)) {
        self.block.for_each_number(VALUE, self.indexes, |bits| visit(f64::from_bits(bits)));
    }
}
