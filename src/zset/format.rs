//! How a block stores its scores: as the narrowest integers that give every one of them back exactly.

use crate::protocol::Score;

/// A score's width in bytes, plus one if it is unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScoreFormat(pub u8);

/// Evaluates `$body` with `$read` turning a stored score, an array of the format's width, into a [`Score`].
/// The choice is made once, outside any loop in the body.
macro_rules! with_format {
    ($format:expr, |$read:ident| $body:expr) => {
        match $format {
            ScoreFormat::I16 => {
                let $read = |stored: [u8; 2]| Score::from_integer(i16::from_le_bytes(stored).into());
                $body
            }
            ScoreFormat::I32 => {
                let $read = |stored: [u8; 4]| Score::from_integer(i32::from_le_bytes(stored).into());
                $body
            }
            ScoreFormat::U32 => {
                let $read = |stored: [u8; 4]| Score::from_integer(u32::from_le_bytes(stored).into());
                $body
            }
            _ => {
                let $read = |stored: [u8; 8]| Score::from_stored(u64::from_le_bytes(stored));
                $body
            }
        }
    };
}
pub(super) use with_format;

impl ScoreFormat {
    pub const I16: Self = Self(2);
    pub const I32: Self = Self(4);
    pub const U32: Self = Self(5);
    pub const F64: Self = Self(8);

    /// Every format, as [`all_that_fit`](Self::all_that_fit) gives them.
    pub const ALL: u16 = 1 << Self::I16.0 | 1 << Self::I32.0 | 1 << Self::U32.0 | 1 << Self::F64.0;

    #[inline(always)]
    pub fn width(self) -> usize {
        usize::from(self.0 & 14)
    }

    /// The formats that hold the score exactly, each as the bit of its number.
    #[inline(always)]
    pub fn all_that_fit(score: Score) -> u16 {
        [Self::I16, Self::I32, Self::U32, Self::F64]
            .iter()
            .map(|format| u16::from(format.fits(score)) << format.0)
            .sum()
    }

    #[inline]
    pub fn narrowest(formats: u16) -> Self {
        Self(formats.trailing_zeros() as u8)
    }

    #[inline(always)]
    pub fn fits(self, score: Score) -> bool {
        let (integer, is_whole) = nearest_integer(score);
        match self {
            Self::I16 => is_whole && i16::try_from(integer).is_ok(),
            Self::I32 => is_whole && i32::try_from(integer).is_ok(),
            Self::U32 => is_whole && u32::try_from(integer).is_ok(),
            _ => true,
        }
    }

    /// Stores a score that fits at the start of `bytes`.
    #[inline(always)]
    pub fn write(self, score: Score, bytes: &mut [u8]) {
        let (integer, _) = nearest_integer(score);
        match self {
            Self::I16 => bytes[..2].copy_from_slice(&(integer as i16).to_le_bytes()),
            Self::I32 | Self::U32 => bytes[..4].copy_from_slice(&(integer as u32).to_le_bytes()),
            _ => bytes[..8].copy_from_slice(&score.get().to_le_bytes()),
        }
    }
}

/// The nearest integer, and whether that is the score. A score beyond ±2^51 gives one that fits no format.
/// Added to 1.5 · 2^52, the integer is the low bits, which spares a cast's checks for saturation.
#[inline(always)]
fn nearest_integer(score: Score) -> (i64, bool) {
    const SHIFT: f64 = (3u64 << 51) as f64;
    let shifted = score.get() + SHIFT;
    (shifted.to_bits().wrapping_sub(SHIFT.to_bits()) as i64, shifted - SHIFT == score.get())
}
