//! Changes to a list.

use std::ops::Range;

use super::ListEditor;
use crate::engine::keyspace::List;
use crate::engine::keyspace::changes::Change;
use crate::protocol::{End, Order};

/// Removing an element renumbers pages. After this many, building the list anew costs less, at any length.
const MAX_SINGLE_REMOVALS: usize = if cfg!(test) { 64 } else { 32 << 10 };

impl ListEditor<'_> {
    /// Adds an element at an end.
    #[inline]
    pub fn push(&mut self, end: End, element: &[u8]) {
        self.insert(self.index_beyond(end), element);
    }

    /// Adds an element, which then has this index. That may be the length.
    #[inline]
    pub fn insert(&mut self, index: usize, element: &[u8]) {
        self.record_splice(index..index, 1);
        self.value.insert(index, element);
    }

    /// Replaces the element at an index, which must exist.
    #[inline]
    pub fn set(&mut self, index: usize, element: &[u8]) {
        self.record_splice(index..index + 1, 1);
        self.value.set(index, element);
    }

    /// Removes the elements at some indexes, which must exist.
    #[inline]
    pub fn remove_range(&mut self, indexes: Range<usize>) {
        if indexes.is_empty() {
            return;
        }
        if self.is_bulk(indexes.len()) {
            self.keep_whole();
        }
        self.record_splice(indexes.clone(), 0);
        self.value.remove_range(indexes);
    }

    /// Removes the first `limit` elements in this direction that equal `element`, and returns how many there were.
    pub fn remove_equal(&mut self, element: &[u8], order: Order, limit: usize) -> usize {
        let (mut removed, mut unseen) = (0, 0..self.len());
        let single_removals = (self.len() / 8).clamp(16, MAX_SINGLE_REMOVALS);
        while removed < limit {
            let Some(index) = self.positions(element, unseen.clone(), order).next() else { break };
            if removed == single_removals {
                return removed + self.rebuild_without(element, order, limit - removed);
            }
            self.remove_range(index..index + 1);
            unseen = if order == Order::Ascending { index..self.len() } else { 0..index };
            removed += 1;
        }
        removed
    }

    fn rebuild_without(&mut self, element: &[u8], order: Order, limit: usize) -> usize {
        self.keep_whole();
        let (mut rest, mut removed) = (List::default(), 0);
        let far_end = if order == Order::Ascending { End::Highest } else { End::Lowest };
        for text in self.range(0..self.len(), order) {
            if removed < limit && *text == *element { removed += 1 } else { rest.push(far_end, &text) }
        }
        *self.value = rest;
        removed
    }

    /// Records that `added` elements are about to take the place of some.
    #[inline(always)]
    fn record_splice(&mut self, indexes: Range<usize>, added: usize) {
        self.record(|list, recorder| Change::Elements {
            added: indexes.start..indexes.start + added,
            old: recorder.copy_each(list.range(indexes, Order::Ascending)),
        });
    }
}
