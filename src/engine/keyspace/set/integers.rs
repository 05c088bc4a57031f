//! A small set of integers: ascending, each as wide as the widest has needed, and then that width as a byte.

use std::slice::ChunksExact;

use crate::engine::keyspace::atom::{Atom, read_integer};
use crate::memory::SmallBytes;

/// Its inline capacity is a byte less than a strip's, which leaves room for the set's enum tag.
#[derive(Clone, Default)]
pub struct Integers(SmallBytes<20>);

impl Integers {
    /// The set of some integers that all differ.
    pub fn of_distinct(integers: &mut [i64]) -> Self {
        integers.sort_unstable();
        let ends = [integers.first(), integers.last()].into_iter().flatten();
        let width = ends.map(|&end| Atom::Integer(end).size().next_power_of_two()).max().unwrap_or(1);
        let (mut set, size) = (Self::default(), integers.len() * width);
        set.0.resize(size + 1, |bytes| {
            bytes
                .chunks_exact_mut(width)
                .zip(&*integers)
                .for_each(|(cell, &it)| Atom::Integer(it).write(cell));
            bytes[size] = width as u8;
        });
        set
    }

    /// The bytes of each, for [`read_integer`].
    #[inline(always)]
    pub fn cells(&self) -> ChunksExact<'_, u8> {
        let (width, cells) = self.parts();
        cells.chunks_exact(width)
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.cells().len()
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> i64 {
        let (width, cells) = self.parts();
        read_integer(&cells[index * width..][..width])
    }

    /// An integer's index, or else the one that it would get.
    #[inline]
    pub fn search(&self, integer: i64) -> Result<usize, usize> {
        #[inline(always)]
        fn search<const WIDTH: usize>(cells: &[u8], integer: i64) -> Result<usize, usize> {
            cells.as_chunks::<WIDTH>().0.binary_search_by_key(&integer, |cell| read_integer(cell))
        }
        match self.parts() {
            (1, cells) => search::<1>(cells, integer),
            (2, cells) => search::<2>(cells, integer),
            (4, cells) => search::<4>(cells, integer),
            (_, cells) => search::<8>(cells, integer),
        }
    }

    /// Adds an integer at the index that [`search`](Self::search) gave.
    pub fn insert(&mut self, index: usize, integer: i64) {
        let (atom, (old_width, _), len) = (Atom::Integer(integer), self.parts(), self.len());
        let width = old_width.max(atom.size().next_power_of_two());
        self.0.resize((len + 1) * width + 1, |bytes| {
            for index in (0..if width > old_width { len } else { 0 }).rev() {
                let widened = Atom::Integer(read_integer(&bytes[index * old_width..][..old_width]));
                widened.write(&mut bytes[index * width..][..width]);
            }
            bytes.copy_within(index * width..len * width, (index + 1) * width);
            atom.write(&mut bytes[index * width..][..width]);
            bytes[(len + 1) * width] = width as u8;
        });
    }

    pub fn remove(&mut self, index: usize) {
        let (width, size) = (self.parts().0, self.0.len());
        self.0.resize(size - width, |bytes| bytes.copy_within((index + 1) * width..size, index * width));
    }

    pub fn bytes(&self) -> &SmallBytes<20> {
        &self.0
    }

    #[inline(always)]
    fn parts(&self) -> (usize, &[u8]) {
        self.0.split_last().map_or((1, &[]), |(&width, cells)| (width.into(), cells))
    }
}
