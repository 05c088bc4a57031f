//! Packed cells, for a block with integer scores, values or expiries.
//!
//! Each column has a base, and a cell keeps only those bytes of its offset from that in which the block's cells
//! differ. So an unused column and tied scores take none, and close times or small quantities take few. The
//! description of this comes just before the first cell:
//!
//! ```text
//! for each column: | base u64 | end u8 | spare bits u8 | shift u8 |
//! ```

use std::ops::Range;

use super::block::Block;
use super::cell::{COLUMNS, Cell, EXPIRY, SCORE};
use super::format::CellFormat;

const WORD: usize = size_of::<u64>();
const FIELD_BYTES: usize = WORD + 3;

/// Where one column is in a cell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Field {
    /// What is added to its numbers. No cell's is below that.
    base: u64,
    /// Where in the cell it ends.
    end: u8,
    /// 64 less the bits that it takes.
    spare_bits: u8,
    /// The low bits of the number that it leaves out.
    shift: u8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Packing {
    fields: [Field; COLUMNS],
}

/// What a block's cells need, gathered from them in ascending order.
pub struct Survey {
    first: Cell,
    last_key: u64,
    /// For each column, the bits in which some cell differs from the first.
    used: [u64; COLUMNS],
}

impl Field {
    /// A field after `start` bytes for the numbers that differ from `first` only in the `used` bits.
    fn covering(first: u64, used: u64, start: u8) -> Self {
        let shift = (used.trailing_zeros() / 8 * 8 % 64) as u8;
        let spare_bits = ((used >> shift).leading_zeros() / 8 * 8) as u8;
        let field = Self { base: 0, end: start + (64 - spare_bits) / 8, spare_bits, shift };
        Self { base: first & !(field.greatest() << shift), ..field }
    }

    /// The number of every cell, if the field takes no bytes.
    #[inline(always)]
    pub fn constant(self) -> Option<u64> {
        self.is_empty().then_some(self.base)
    }

    #[inline(always)]
    fn is_empty(self) -> bool {
        self.spare_bits == 64
    }

    pub fn width(self) -> usize {
        WORD - usize::from(self.spare_bits / 8)
    }

    /// The greatest number that its bytes hold, before the shift.
    #[inline(always)]
    fn greatest(self) -> u64 {
        u64::MAX.unbounded_shr(self.spare_bits.into())
    }

    #[inline(always)]
    fn fits(self, number: u64) -> bool {
        number == self.base
            || number > self.base && (number - self.base) & !(self.greatest() << self.shift) == 0
    }

    /// Where the word that ends with this field starts, for the cell at `cell_at`. Reading such a word needs no
    /// branch on the width, and stays within the block, since the description comes before the cells.
    #[inline(always)]
    pub fn word_at(self, cell_at: usize) -> usize {
        cell_at + usize::from(self.end) - WORD
    }

    #[inline(always)]
    pub fn decode(self, word: u64) -> u64 {
        let kept = word & u64::MAX.unbounded_shl(self.spare_bits.into());
        self.base + kept.wrapping_shr(u32::from(self.spare_bits - self.shift))
    }
}

impl Packing {
    pub const BYTES: usize = COLUMNS * FIELD_BYTES;

    #[inline(always)]
    pub fn read(bytes: &[u8; Self::BYTES]) -> Self {
        let mut fields = [Field { base: 0, end: 0, spare_bits: 0, shift: 0 }; COLUMNS];
        for (field, described) in fields.iter_mut().zip(bytes.as_chunks::<FIELD_BYTES>().0) {
            let base = u64::from_le_bytes(*described.first_chunk().expect("the base comes first"));
            let [.., end, spare_bits, shift] = *described;
            *field = Field { base, end, spare_bits, shift };
        }
        Self { fields }
    }

    pub fn write(&self, bytes: &mut [u8; Self::BYTES]) {
        for (field, described) in self.fields.iter().zip(bytes.as_chunks_mut::<FIELD_BYTES>().0) {
            described[..WORD].copy_from_slice(&field.base.to_le_bytes());
            described[WORD..].copy_from_slice(&[field.end, field.spare_bits, field.shift]);
        }
    }

    #[inline(always)]
    pub fn field(&self, column: usize) -> Field {
        self.fields[column]
    }

    #[inline(always)]
    pub fn fits(&self, cell: Cell) -> bool {
        let numbers = cell.numbers();
        (0..COLUMNS).all(
            #[inline(always)]
            |column| self.fields[column].fits(numbers[column]),
        )
    }

    /// Stores a cell that fits at `cell_at` among a block's bytes.
    #[inline(always)]
    pub fn write_cell(&self, cell: Cell, bytes: &mut [u8], cell_at: usize) {
        for (column, number) in cell.numbers().into_iter().enumerate() {
            let field = self.fields[column];
            if !field.is_empty() {
                let word =
                    bytes[field.word_at(cell_at)..].first_chunk_mut().expect("the cell is in the block");
                let before = u64::from_le_bytes(*word) & !(u64::MAX << field.spare_bits);
                *word = (before | (number - field.base) << (field.spare_bits - field.shift)).to_le_bytes();
            }
        }
    }

    /// Scores are below the sort key `least` exactly if their [words](Field::word_at) are below the result.
    /// `None` if all are.
    #[inline(always)]
    pub fn word_bound(&self, least: u64) -> Option<u64> {
        let field = self.fields[SCORE];
        if least <= field.base {
            return Some(0);
        }
        let last_below = (least - field.base - 1) >> field.shift;
        (last_below < field.greatest()).then(|| (last_below + 1) << field.spare_bits)
    }
}

impl Survey {
    pub fn new(first: Cell) -> Self {
        Self { first, last_key: first.score.sort_key(), used: [0; COLUMNS] }
    }

    #[inline(always)]
    pub fn add(&mut self, cell: Cell) {
        let (numbers, first) = (cell.numbers(), self.first.numbers());
        self.last_key = numbers[SCORE];
        (0..COLUMNS).for_each(|column| self.used[column] |= numbers[column] ^ first[column]);
    }

    /// Adds some cells of a packed block, of whose scores it reads only the two at the ends.
    pub fn add_packed(&mut self, block: Block<'_>, range: Range<usize>) {
        let [first, last] = [range.start, range.end - 1].map(|index| block.cell(index));
        [first, last].into_iter().for_each(|cell| self.add(cell));
        self.used[SCORE] |= u64::from(first.score != last.score) << block.packing().fields[SCORE].shift;
        for column in SCORE + 1..COLUMNS {
            let (field, first) = (block.packing().fields[column], self.first.numbers()[column]);
            if !field.is_empty() {
                block.for_each_number(column, range.clone(), |number| self.used[column] |= number ^ first);
            }
        }
    }

    /// The tightest packing that leaves room for scores on both sides, or with `fits_any_score` for all.
    pub fn finish(mut self, fits_any_score: bool) -> (CellFormat, Packing) {
        let lowest = self.first.score.sort_key();
        let span = self.last_key - lowest;
        let lowest_bit = self.used[SCORE] & self.used[SCORE].wrapping_neg();
        self.used[SCORE] = if fits_any_score { u64::MAX } else { span | span << 1 | lowest_bit };
        let (first, mut width) = (self.first.numbers(), 0);
        let mut fields: [Field; COLUMNS] = std::array::from_fn(|column| {
            let field = Field::covering(first[column], self.used[column], width);
            width = field.end;
            field
        });
        let (shift, score) = (fields[SCORE].shift, &mut fields[SCORE]);
        let room_below = if fits_any_score { u64::MAX } else { (score.greatest() - (span >> shift)) / 2 };
        score.base = lowest - (room_below.min(lowest >> shift) << shift);
        let has_expiries = first[EXPIRY] | self.used[EXPIRY] != 0;
        (CellFormat::packed(width, self.first.score.is_integer(), has_expiries), Packing { fields })
    }
}
