//! Packed cells, for a block with integer scores, values or expiries.
//!
//! A cell keeps of each column only the bytes that are not 0 in all of the block's cells. So an unused column
//! takes none, a value of 100 takes two, and an expiry six. A score is first made an offset from a base, so tied
//! scores take no bytes and close ones few. The description of this comes just before the first cell:
//!
//! ```text
//! | base u64 | for each column: end u8, spare bits u8, shift u8 |
//! ```

use std::ops::Range;

use super::block::Block;
use super::cell::{COLUMNS, Cell, EXPIRY, SCORE, VALUE};
use super::format::CellFormat;

const WORD: usize = size_of::<u64>();
const FIELD_BYTES: usize = 3;

/// Where one column is in a cell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Field {
    /// Where in the cell it ends.
    end: u8,
    /// 64 less the bits that it takes.
    spare_bits: u8,
    /// The low bits of the number that it leaves out.
    shift: u8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Packing {
    /// A sort key that no score is below.
    base: u64,
    fields: [Field; COLUMNS],
}

/// What a block's cells need, gathered from them in ascending order.
pub struct Survey {
    first: Cell,
    last_key: u64,
    /// For each column, the bits in use; for the score, those that differ from the first.
    used: [u64; COLUMNS],
}

impl Field {
    /// A field after `start` bytes that has room for the `used` bits.
    fn covering(used: u64, start: u8) -> Self {
        let shift = (used.trailing_zeros() / 8 * 8 % 64) as u8;
        let spare_bits = ((used >> shift).leading_zeros() / 8 * 8) as u8;
        Self { end: start + (64 - spare_bits) / 8, spare_bits, shift }
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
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
        number & !(self.greatest() << self.shift) == 0
    }

    /// Where the word that ends with this field starts, for the cell at `cell_at`. Reading such a word needs no
    /// branch on the width, and stays within the block, since the description comes before the cells.
    #[inline(always)]
    pub fn word_at(self, cell_at: usize) -> usize {
        cell_at + usize::from(self.end) - WORD
    }

    /// The field at the top of its word, without what comes before it. For a value that is its number.
    #[inline(always)]
    pub fn isolate(self, word: u64) -> u64 {
        word & u64::MAX.unbounded_shl(self.spare_bits.into())
    }

    #[inline(always)]
    pub fn decode(self, word: u64) -> u64 {
        self.isolate(word).wrapping_shr(u32::from(self.spare_bits - self.shift))
    }
}

impl Packing {
    pub const BYTES: usize = WORD + COLUMNS * FIELD_BYTES;

    #[inline(always)]
    pub fn read(bytes: &[u8; Self::BYTES]) -> Self {
        let (base, described) = bytes.split_first_chunk().expect("the base comes first");
        let mut fields = [Field { end: 0, spare_bits: 0, shift: 0 }; COLUMNS];
        for (field, &[end, spare_bits, shift]) in fields.iter_mut().zip(described.as_chunks().0) {
            *field = Field { end, spare_bits, shift };
        }
        Self { base: u64::from_le_bytes(*base), fields }
    }

    pub fn write(&self, bytes: &mut [u8; Self::BYTES]) {
        let fields = self.fields.map(|Field { end, spare_bits, shift }| [end, spare_bits, shift]);
        bytes[..WORD].copy_from_slice(&self.base.to_le_bytes());
        bytes[WORD..].copy_from_slice(fields.as_flattened());
    }

    /// A column's field, and what is added to its numbers.
    #[inline(always)]
    pub fn column(&self, column: usize) -> (Field, u64) {
        (self.fields[column], if column == SCORE { self.base } else { 0 })
    }

    #[inline(always)]
    pub fn fits(&self, cell: Cell) -> bool {
        let numbers = cell.numbers();
        (0..COLUMNS).all(|column| {
            let (field, base) = self.column(column);
            numbers[column] == base || numbers[column] > base && field.fits(numbers[column] - base)
        })
    }

    /// Stores a cell that fits at `cell_at` among a block's bytes.
    #[inline(always)]
    pub fn write_cell(&self, cell: Cell, bytes: &mut [u8], cell_at: usize) {
        for (column, number) in cell.numbers().into_iter().enumerate() {
            let (field, base) = self.column(column);
            if !field.is_empty() {
                let word =
                    bytes[field.word_at(cell_at)..].first_chunk_mut().expect("the cell is in the block");
                let before = u64::from_le_bytes(*word) & !(u64::MAX << field.spare_bits);
                *word = (before | (number - base) << (field.spare_bits - field.shift)).to_le_bytes();
            }
        }
    }

    /// Scores are below the sort key `least` exactly if their [words](Field::word_at) are below the result.
    /// `None` if all are.
    #[inline(always)]
    pub fn word_bound(&self, least: u64) -> Option<u64> {
        let field = self.fields[SCORE];
        if least <= self.base {
            return Some(0);
        }
        let last_below = (least - self.base - 1) >> field.shift;
        (last_below < field.greatest()).then(|| (last_below + 1) << field.spare_bits)
    }
}

impl Survey {
    pub fn new(first: Cell) -> Self {
        Self { first, last_key: first.score.sort_key(), used: [0; COLUMNS] }
    }

    #[inline(always)]
    pub fn add(&mut self, cell: Cell) {
        let mut numbers = cell.numbers();
        self.last_key = numbers[SCORE];
        numbers[SCORE] ^= self.first.score.sort_key();
        self.used.iter_mut().zip(numbers).for_each(|(used, number)| *used |= number);
    }

    /// Adds some cells of a packed block, of whose scores it reads only the two at the ends.
    pub fn add_packed(&mut self, block: Block<'_>, range: Range<usize>) {
        let [first, last] = [range.start, range.end - 1].map(|index| block.cell(index));
        [first, last].into_iter().for_each(|cell| self.add(cell));
        self.used[SCORE] |= u64::from(first.score != last.score) << block.packing().fields[SCORE].shift;
        for column in SCORE + 1..COLUMNS {
            let field = block.packing().fields[column];
            block.for_each_word(field, range.clone(), |word| self.used[column] |= field.decode(word));
        }
    }

    /// The tightest packing that leaves room for scores on both sides, or with `fits_any_score` for all.
    pub fn finish(mut self, fits_any_score: bool) -> (CellFormat, Packing) {
        let lowest = self.first.score.sort_key();
        let span = self.last_key - lowest;
        let lowest_bit = self.used[SCORE] & self.used[SCORE].wrapping_neg();
        self.used[SCORE] = if fits_any_score { u64::MAX } else { span | span << 1 | lowest_bit };
        // With its top byte always kept, a value is read without a shift.
        self.used[VALUE] |= u64::from(self.used[VALUE] != 0) << 63;
        let mut width = 0;
        let fields = self.used.map(|used| {
            let field = Field::covering(used, width);
            width = field.end;
            field
        });
        let score @ Field { shift, .. } = fields[SCORE];
        let room_below = if fits_any_score { u64::MAX } else { (score.greatest() - (span >> shift)) / 2 };
        let base = lowest - (room_below.min(lowest >> shift) << shift);
        let format = CellFormat::packed(width, self.first.score.is_integer(), self.used[EXPIRY] != 0);
        (format, Packing { base, fields })
    }
}
