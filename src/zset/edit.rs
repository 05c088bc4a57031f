//! Changes to a block, wherever its bytes live.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::block::{Block, Item, MIN_BYTES};
use super::cell::Cell;
use super::encode::{Draft, Part};
use super::layout::{HEADER_BYTES, Layout};
use super::packing::Packing;
use crate::memory::heap_size;
use crate::protocol::Order;

/// The bytes of one block.
pub trait Storage {
    fn bytes(&self) -> &[u8];
    fn bytes_mut(&mut self) -> &mut [u8];
    /// Makes the capacity suit `size`, keeping the bytes that still fit.
    fn fit(&mut self, size: usize);

    #[inline(always)]
    fn block(&self) -> Block<'_> {
        Block::new(self.bytes())
    }

    /// A copy of the block, to read from while this one is rewritten.
    fn copy(&self) -> Box<[u8]> {
        self.bytes()[..self.block().size()].into()
    }

    /// Replaces the block.
    fn write(&mut self, parts: &[Part<'_>]) {
        let draft = Draft::new(parts);
        self.fit(draft.size);
        draft.write(self.bytes_mut());
    }

    /// The same for a block that is growing, which keeps the room that it has.
    fn write_wider(&mut self, parts: &[Part<'_>]) {
        let draft = Draft::new(parts);
        if draft.size > self.bytes().len() {
            self.fit(draft.size);
        }
        draft.write(self.bytes_mut());
    }

    /// Inserts an item; the block must have room.
    #[inline(always)]
    fn insert(&mut self, index: usize, item: &Item<'_>) {
        let block = self.block();
        let old = block.layout;
        if !(old.accepts(item.member) && block.fits(item.cell)) {
            return self.relayout(index, item);
        }
        let (offset, size, length) = (block.member_offset(index), block.size(), item.member.len());
        let (end_width, cell_width) = (old.end_width(), old.format.width());
        let gaps = [1, 1 + end_width, 1 + end_width + cell_width, 1 + end_width + cell_width + length];
        let [fingerprint_at, end_at, cell_at, member_at] = column_places(old, index, offset);
        if size + gaps[3] > self.bytes().len() {
            self.fit(size + gaps[3]);
        }
        let bytes = self.bytes_mut();
        bytes.copy_within(member_at..size, member_at + gaps[3]);
        bytes.copy_within(cell_at..member_at, cell_at + gaps[2]);
        if end_width == 0 {
            bytes.copy_within(fingerprint_at..cell_at, fingerprint_at + 1);
        } else {
            bytes.copy_within(end_at..cell_at, end_at + gaps[1]);
            bytes.copy_within(fingerprint_at..end_at, fingerprint_at + 1);
            bytes[end_at + 1..][..2].copy_from_slice(&(offset as u16).to_le_bytes());
            shift_ends(&mut bytes[end_at + 1..], old.count + 1 - index, length as u16);
        }
        let new = old.with_count(old.count + 1);
        new.write(bytes);
        bytes[fingerprint_at] = item.signature.fingerprint;
        write_cell(bytes, new, index, item.cell);
        bytes[member_at + gaps[2]..][..length].copy_from_slice(item.member);
    }

    /// Inserts an item that needs wider cells or has another length.
    #[cold]
    fn relayout(&mut self, index: usize, item: &Item<'_>) {
        if self.block().len() == 0 {
            return self.write(&[Part::Items(&[*item])]);
        }
        let copy = self.copy();
        let old = copy.block();
        self.write_wider(&[Part::Of(old, 0..index), Part::Items(&[*item]), Part::Of(old, index..old.len())]);
    }

    /// Removes entries and leaves the capacity as it is. Returns the bytes of their members.
    #[inline(always)]
    fn remove(&mut self, range: Range<usize>) -> usize {
        let block = self.block();
        let (old, size) = (block.layout, block.size());
        let offsets = block.member_offset(range.start)..block.member_offset(range.end);
        let from = column_places(old, range.start, offsets.start);
        let to = column_places(old, range.end, offsets.end);
        let bytes = self.bytes_mut();
        let mut free_at = from[0];
        let mut keep = |bytes: &mut [u8], kept: Range<usize>| {
            bytes.copy_within(kept.clone(), free_at);
            free_at += kept.len();
        };
        if old.end_width() == 0 {
            keep(bytes, to[0]..from[2]);
        } else {
            shift_ends(&mut bytes[to[1]..], old.count - range.end, (offsets.len() as u16).wrapping_neg());
            keep(bytes, to[0]..from[1]);
            keep(bytes, to[1]..from[2]);
        }
        keep(bytes, to[2]..from[3]);
        keep(bytes, to[3]..size);
        old.with_count(old.count - range.len()).write(bytes);
        offsets.len()
    }

    /// Gives back capacity that removals have freed.
    #[inline(always)]
    fn trim(&mut self) {
        self.fit(self.block().size());
    }

    /// Gives the item at `index` its new cell, which has another score, and returns where it is then.
    #[inline]
    fn rescore(&mut self, index: usize, item: &Item<'_>, fifo: Option<Order>) -> usize {
        let block = self.block();
        let target = match block.keeps_place(index, item.cell.score) {
            true => index,
            false => block.search(item.entry(), fifo),
        };
        let target = target - usize::from(target > index);
        if target == index {
            self.set_cell(index, item.cell);
        } else if block.fits(item.cell) {
            self.rotate(index, target, item);
        } else {
            self.remove(index..index + 1);
            self.relayout(target, item);
        }
        target
    }

    /// Moves the item at `from`, whose new cell fits, to the index `to`. Only the entries in between shift.
    #[inline(always)]
    fn rotate(&mut self, from: usize, to: usize, item: &Item<'_>) {
        let (block, length, is_upward) = (self.block(), item.member.len(), from < to);
        let layout = block.layout;
        let passed = select_unpredictable(is_upward, from + 1..to + 1, to..from);
        let offsets = block.member_offset(passed.start)..block.member_offset(passed.end);
        let [starts, ends] = [
            column_places(layout, passed.start, offsets.start),
            column_places(layout, passed.end, offsets.end),
        ];
        let bytes = self.bytes_mut();
        let shift = |bytes: &mut [u8], column: usize, width: usize| {
            let by = select_unpredictable(is_upward, width.wrapping_neg(), width);
            bytes.copy_within(starts[column]..ends[column], starts[column].wrapping_add(by));
        };
        shift(bytes, 0, 1);
        shift(bytes, 2, layout.format.width());
        shift(bytes, 3, length);
        let offset = select_unpredictable(is_upward, offsets.end.wrapping_sub(length), offsets.start);
        let [fingerprint_at, end_at, _, member_at] = column_places(layout, to, offset);
        if layout.end_width() != 0 {
            let by = select_unpredictable(is_upward, length.wrapping_neg(), length);
            shift(bytes, 1, 2);
            let first_passed = from.min(to + 1);
            shift_ends(&mut bytes[layout.ends_at() + 2 * first_passed..], passed.len(), by as u16);
            bytes[end_at..][..2].copy_from_slice(&((offset + length) as u16).to_le_bytes());
        }
        bytes[fingerprint_at] = item.signature.fingerprint;
        write_cell(bytes, layout, to, item.cell);
        bytes[member_at..][..length].copy_from_slice(item.member);
    }

    /// Replaces the cell of an entry that keeps its place.
    #[inline]
    fn set_cell(&mut self, index: usize, cell: Cell) {
        let block = self.block();
        if !block.fits(cell) {
            return self.widen_for(index, cell);
        }
        let layout = block.layout;
        write_cell(self.bytes_mut(), layout, index, cell);
    }

    #[cold]
    fn widen_for(&mut self, index: usize, cell: Cell) {
        let copy = self.copy();
        let old = copy.block();
        let item = [Item { member: old.member(index), cell, signature: old.signature(index) }];
        let parts = [Part::Of(old, 0..index), Part::Items(&item), Part::Of(old, index + 1..old.len())];
        self.write(if old.len() == 1 { &parts[1..2] } else { &parts });
    }
}

/// Stores a cell that fits.
#[inline(always)]
fn write_cell(bytes: &mut [u8], layout: Layout, index: usize, cell: Cell) {
    if layout.format.is_packed() {
        let packing =
            Packing::read(bytes[..layout.cells_at()].last_chunk().expect("it comes before the cells"));
        return packing.write_cell(cell, bytes, layout.cell_at(index));
    }
    layout.format.write(cell.score.as_double(), &mut bytes[layout.cell_at(index)..]);
}

/// Where entry `index`, whose member starts at `offset`, is in each column.
#[inline]
fn column_places(layout: Layout, index: usize, offset: usize) -> [usize; 4] {
    [
        HEADER_BYTES + index,
        layout.ends_at() + index * layout.end_width(),
        layout.cell_at(index),
        layout.members_at() + offset,
    ]
}

/// Adds to the `count` member ends that `bytes` starts with.
#[inline(always)]
fn shift_ends(bytes: &mut [u8], count: usize, by: u16) {
    static FIRST: [[u16; 64]; 2] = [[u16::MAX; 64], [0; 64]];
    let shift = |end: &mut [u8; 2], by: u16| *end = u16::from_le_bytes(*end).wrapping_add(by).to_le_bytes();
    let ends = bytes.as_chunks_mut().0;
    match ends.first_chunk_mut::<64>() {
        // Going past the column under a mask is cheaper than a loop whose length cannot be predicted.
        Some(all) if count <= 64 => {
            let mask = &FIRST.as_flattened()[64 - count..][..64];
            for lane in 0..64 {
                shift(&mut all[lane], by & mask[lane]);
            }
        }
        _ => ends[..count].iter_mut().for_each(|end| shift(end, by)),
    }
}

/// A block on the heap: all that a small set is.
impl Storage for Box<[u8]> {
    #[inline]
    fn bytes(&self) -> &[u8] {
        self
    }

    #[inline]
    fn bytes_mut(&mut self) -> &mut [u8] {
        self
    }

    #[inline]
    fn fit(&mut self, size: usize) {
        let capacity = heap_size(size.next_multiple_of(MIN_BYTES));
        // Some slack stays, so that a set that hovers around one size does not move each time.
        if capacity > self.len() || capacity + capacity / 4 + MIN_BYTES < self.len() {
            let mut bytes = Vec::with_capacity(capacity);
            bytes.extend_from_slice(&self[..capacity.min(self.len())]);
            bytes.resize(capacity, 0);
            *self = bytes.into_boxed_slice();
        }
    }
}
