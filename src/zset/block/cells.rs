//! Reading a block's cells, plain or packed.

use std::ops::Range;

use super::Block;
use crate::protocol::Score;
use crate::zset::cell::{COLUMNS, Cell, EXPIRY, SCORE, VALUE};
use crate::zset::format::{CellFormat, with_plain_format};
use crate::zset::packing::Packing;

/// Stands for no expiry where the earliest is sought.
pub const NEVER: u64 = u64::MAX;

impl Block<'_> {
    #[inline(always)]
    pub fn score(&self, index: usize) -> Score {
        if self.layout.format.is_packed() {
            return Score::from_sort_key(self.number(SCORE, index), self.layout.format.is_integer());
        }
        Score::from_stored(self.plain_score(index))
    }

    #[inline(always)]
    pub fn sort_key(&self, index: usize) -> u64 {
        if self.layout.format.is_packed() {
            return self.number(SCORE, index);
        }
        Score::from_stored(self.plain_score(index)).sort_key()
    }

    #[inline(always)]
    pub fn cell(&self, index: usize) -> Cell {
        if self.layout.format.is_packed() {
            let mut numbers = [0; COLUMNS];
            for (column, number) in numbers.iter_mut().enumerate() {
                *number = match self.packing().field(column).constant() {
                    Some(constant) if column != SCORE => constant,
                    _ => self.number(column, index),
                };
            }
            return Cell::from_numbers(numbers, self.layout.format.is_integer());
        }
        Cell::plain(self.plain_score(index))
    }

    /// Whether a cell can be stored as this block's are.
    #[inline(always)]
    pub fn fits(&self, cell: Cell) -> bool {
        if self.layout.format.is_packed() { self.packing().fits(cell) } else { self.layout.format.fits(cell) }
    }

    /// Calls `visit` with the scores and values in `range`, without touching a member.
    #[inline(always)]
    pub fn for_each_score_and_value(&self, range: Range<usize>, mut visit: impl FnMut(Score, f64)) {
        if !self.layout.format.is_packed() {
            return with_plain_format!(self.layout.format, |read| {
                let cells = &self.cells().as_chunks().0[range];
                cells.iter().for_each(|&stored| visit(Score::from_stored(read(stored)), 0.0));
            });
        }
        let (scores, values) = (self.numbers(SCORE), self.numbers(VALUE));
        let is_integer = self.layout.format.is_integer();
        for index in range {
            visit(Score::from_sort_key(scores(index), is_integer), f64::from_bits(values(index)));
        }
    }

    /// Calls `visit` with one column of the cells in `range`, which is not that of the scores.
    #[inline(always)]
    pub fn for_each_number(&self, column: usize, range: Range<usize>, mut visit: impl FnMut(u64)) {
        if !self.layout.format.is_packed() || range.is_empty() {
            return range.for_each(|_| visit(0));
        }
        let field = self.packing().field(column);
        if let Some(constant) = field.constant() {
            return range.for_each(|_| visit(constant));
        }
        let [first, last] =
            [range.start, range.end - 1].map(|index| field.word_at(self.layout.cell_at(index)));
        let (words, mut at) = (&self.bytes[first..last + size_of::<u64>()], 0);
        // One comparison both ends the loop and checks the bounds.
        let last = words.len() - size_of::<u64>();
        while at <= last {
            visit(
                field
                    .decode(u64::from_le_bytes(*words[at..].first_chunk().expect("it is not past the last"))),
            );
            at += self.layout.format.width();
        }
    }

    /// The expiries in `range`, or nothing if the block has none.
    #[inline]
    pub fn expiries(&self, range: Range<usize>) -> impl Iterator<Item = u64> {
        let numbers = self.layout.format.has_expiries().then(|| range.map(self.numbers(EXPIRY)));
        numbers.into_iter().flatten().map(|expiry_ms| if expiry_ms == 0 { NEVER } else { expiry_ms })
    }

    #[inline]
    pub fn earliest_expiry(&self, range: Range<usize>) -> u64 {
        self.expiries(range).fold(NEVER, u64::min)
    }

    /// The bytes that a cell spends on its score.
    pub fn score_width(&self) -> usize {
        let format = self.layout.format;
        if format.is_packed() { self.packing().field(SCORE).width() } else { format.width() }
    }

    #[inline(always)]
    pub fn plain_score(&self, index: usize) -> f64 {
        debug_assert!(index < self.len());
        with_plain_format!(self.layout.format, |read| read(self.read(self.layout.cell_at(index))))
    }

    #[inline(always)]
    pub fn packing(&self) -> Packing {
        Packing::read(&self.read(self.layout.cells_at() - Packing::BYTES))
    }

    /// One column of a packed cell.
    #[inline(always)]
    pub(super) fn number(&self, column: usize, index: usize) -> u64 {
        self.numbers(column)(index)
    }

    /// Reads one column of packed cells by index, with the packing looked at once.
    #[inline(always)]
    pub(super) fn numbers(&self, column: usize) -> impl Fn(usize) -> u64 {
        let field = self.packing().field(column);
        let (first, width) = (field.word_at(self.layout.cells_at()), self.layout.format.width());
        #[inline(always)]
        move |index| field.decode(u64::from_le_bytes(self.read(first + index * width)))
    }
}
