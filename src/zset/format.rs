//! How a block stores its cells. A plain cell is a double alone, as the narrowest integer that gives every one
//! of the block's back exactly. Any other is [packed](super::packing).

use super::cell::Cell;

/// A cell's width in bytes, above three flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CellFormat(pub u8);

/// Evaluates `$body` with `$read` turning a plain cell, an array of the format's width, into a double.
/// The choice is made once, outside any loop in the body.
macro_rules! with_plain_format {
    ($format:expr, |$read:ident| $body:expr) => {
        match $format {
            CellFormat::I16 => {
                let $read = |stored: [u8; 2]| f64::from(i16::from_le_bytes(stored));
                $body
            }
            format if format.width() == 4 => {
                let $read = |stored: [u8; 4]| (i64::from(i32::from_le_bytes(stored)) - format.bias()) as f64;
                $body
            }
            _ => {
                let $read = f64::from_le_bytes;
                $body
            }
        }
    };
}
pub(super) use with_plain_format;

impl CellFormat {
    const FLAG_BITS: u8 = 3;
    const PACKED: u8 = 1;
    /// Of packed cells: the scores are those of an `INT64` set.
    const INTEGER: u8 = 2;
    /// Of packed cells: they have room for an expiry.
    const EXPIRING: u8 = 4;
    /// Of plain cells.
    const UNSIGNED: u8 = 2;

    pub const I16: Self = Self(2 << Self::FLAG_BITS);
    pub const I32: Self = Self(4 << Self::FLAG_BITS);
    pub const U32: Self = Self(Self::I32.0 | Self::UNSIGNED);
    pub const F64: Self = Self(8 << Self::FLAG_BITS);

    /// The plain formats, the narrowest first.
    const PLAIN: [Self; 4] = [Self::I16, Self::U32, Self::I32, Self::F64];
    /// Every plain format, as [`all_that_fit`](Self::all_that_fit) gives them.
    pub const ALL: u8 = (1 << Self::PLAIN.len()) - 1;

    pub fn packed(width: u8, is_integer: bool, has_expiries: bool) -> Self {
        let flags = (u8::from(is_integer) * Self::INTEGER) | (u8::from(has_expiries) * Self::EXPIRING);
        Self(width << Self::FLAG_BITS | Self::PACKED | flags)
    }

    #[inline(always)]
    pub fn width(self) -> usize {
        usize::from(self.0 >> Self::FLAG_BITS)
    }

    #[inline(always)]
    pub fn is_packed(self) -> bool {
        self.0 & Self::PACKED != 0
    }

    /// What a four-byte plain format adds to a score to store it as an `i32`. A set often has blocks of both,
    /// so a branch between them would be mispredicted.
    #[inline(always)]
    pub fn bias(self) -> i64 {
        -i64::from(self.0 & Self::UNSIGNED != 0) << 31
    }

    /// Whether packed scores are integers.
    #[inline(always)]
    pub fn is_integer(self) -> bool {
        self.0 & Self::INTEGER != 0
    }

    /// Whether any cell may have an expiry.
    #[inline(always)]
    pub fn has_expiries(self) -> bool {
        self.0 & Self::EXPIRING != 0
    }

    /// The plain formats that hold all of some ascending doubles exactly, one bit for each.
    #[inline(always)]
    pub fn all_that_fit(mut scores: impl DoubleEndedIterator<Item = f64> + Clone) -> u8 {
        let are_whole = scores.clone().all(|score| nearest_integer(score).1);
        let Some(first) = scores.next() else { return Self::ALL };
        // Integers in order fit where the two at the ends do.
        let last = scores.next_back().unwrap_or(first);
        let fits =
            |format: Self| format == Self::F64 || are_whole && format.holds(first) && format.holds(last);
        Self::PLAIN.into_iter().zip(0..).map(|(format, bit)| u8::from(fits(format)) << bit).sum()
    }

    /// The narrowest of some plain formats, if there are any.
    #[inline]
    pub fn narrowest(formats: u8) -> Option<Self> {
        Self::PLAIN.get(formats.trailing_zeros() as usize).copied()
    }

    /// Whether this plain format holds a cell.
    #[inline(always)]
    pub fn fits(self, cell: Cell) -> bool {
        cell.is_plain() && self.holds(cell.score.as_double())
    }

    /// Stores a double that fits this plain format at the start of `bytes`.
    #[inline(always)]
    pub fn write(self, score: f64, bytes: &mut [u8]) {
        let (integer, _) = nearest_integer(score);
        match self {
            Self::I16 => bytes[..2].copy_from_slice(&(integer as i16).to_le_bytes()),
            _ if self.width() == 4 => {
                bytes[..4].copy_from_slice(&((integer + self.bias()) as i32).to_le_bytes())
            }
            _ => bytes[..8].copy_from_slice(&score.to_le_bytes()),
        }
    }

    #[inline(always)]
    fn holds(self, score: f64) -> bool {
        let (integer, is_whole) = nearest_integer(score);
        match self {
            Self::I16 => is_whole && i16::try_from(integer).is_ok(),
            _ if self.width() == 4 => is_whole && i32::try_from(integer.wrapping_add(self.bias())).is_ok(),
            _ => true,
        }
    }
}

/// Added to this, a double within ±2^51 has its nearest integer in the low bits. That spares a cast's checks
/// for saturation.
const SHIFT: f64 = (3u64 << 51) as f64;

/// The least integer that is not below a number within ±2^51.
#[inline(always)]
pub fn ceiling(number: f64) -> i64 {
    nearest_integer(number).0 + i64::from(number + SHIFT - SHIFT < number)
}

/// The nearest integer, and whether that is the score. A score beyond ±2^51 gives one that fits no format.
#[inline(always)]
fn nearest_integer(score: f64) -> (i64, bool) {
    let shifted = score + SHIFT;
    (shifted.to_bits().wrapping_sub(SHIFT.to_bits()) as i64, shifted - SHIFT == score)
}
