//! The iterator over a hash's fields, in any of its forms.

use super::blocks::{BlockId, Blocks, NONE};
use super::packed::{Packed, Slice};
use crate::engine::keyspace::Field;
use crate::engine::keyspace::atom::Atom;
use crate::engine::keyspace::strip::{Atoms, Strip};

/// Consecutive fields of a hash.
#[derive(Clone)]
pub struct Fields<'a> {
    tiny: Atoms<'a>,
    current: Slice<'a>,
    /// The block that follows, if they go on in others.
    next: Option<(&'a Blocks, BlockId)>,
    len: usize,
}

impl<'a> Fields<'a> {
    pub(super) fn of_strip(strip: &'a Strip) -> Self {
        Self { tiny: strip.atoms(), current: Slice::default(), next: None, len: strip.len() / 2 }
    }

    /// The `len` fields from the block `first` on.
    pub(super) fn of_blocks(blocks: &'a Blocks, first: BlockId, len: usize) -> Self {
        Self { tiny: Atoms::default(), current: Slice::default(), next: Some((blocks, first)), len }
    }

    pub(super) fn of_packed(packed: &'a Packed) -> Self {
        Self { tiny: Atoms::default(), current: packed.all(), next: None, len: packed.len() }
    }

    pub(super) fn atoms(mut self) -> impl Iterator<Item = (Atom<'a>, Atom<'a>)> {
        std::iter::from_fn(move || self.next_atoms())
    }

    /// The next name and value, as they are stored.
    #[inline(always)]
    pub(in crate::engine::keyspace) fn next_atoms(&mut self) -> Option<(Atom<'a>, Atom<'a>)> {
        self.len = self.len.checked_sub(1)?;
        loop {
            if let Some(atoms) = self.current.next() {
                return Some(atoms);
            }
            let Some((blocks, id)) = self.next else { return self.tiny.next().zip(self.tiny.next()) };
            let block = &blocks.array[id];
            // Blocks are scattered over the heap, where the processor cannot guess the next.
            if block.next != NONE {
                blocks.array[block.next].fields.prefetch_end(2 << 10);
            }
            (self.current, self.next) = (block.fields.all(), Some((blocks, block.next)));
        }
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = Field<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Field<'a>> {
        Some(Field::of(self.next_atoms()?))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.len, Some(self.len))
    }
}

impl ExactSizeIterator for Fields<'_> {}
