//! How a block stores its scores: as the narrowest integers that give every one of them back exactly.

use crate::protocol::Score;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum ScoreFormat {
    I16,
    I32,
    U32,
    F64,
}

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
            ScoreFormat::F64 => {
                let $read = |stored: [u8; 8]| Score::from_stored(u64::from_le_bytes(stored));
                $body
            }
        }
    };
}
pub(super) use with_format;

impl ScoreFormat {
    #[inline]
    pub fn from_byte(byte: u8) -> Self {
        match byte & 3 {
            0 => Self::I16,
            1 => Self::I32,
            2 => Self::U32,
            _ => Self::F64,
        }
    }

    #[inline]
    pub fn width(self) -> usize {
        2 << (self as usize).div_ceil(2)
    }

    /// One bit for each format that holds the score exactly.
    #[inline]
    pub fn all_that_fit(score: Score) -> u8 {
        let integer = score.get() as i64;
        let integers = u8::from(i16::try_from(integer).is_ok())
            | u8::from(i32::try_from(integer).is_ok()) << 1
            | u8::from(u32::try_from(integer).is_ok()) << 2;
        1 << Self::F64 as u8 | if integer as f64 == score.get() { integers } else { 0 }
    }

    #[inline]
    pub fn narrowest(formats: u8) -> Self {
        Self::from_byte(formats.trailing_zeros() as u8)
    }

    #[inline]
    pub fn fits(self, score: Score) -> bool {
        Self::all_that_fit(score) >> self as u8 & 1 == 1
    }

    /// Stores a score that fits at the start of `bytes`.
    #[inline]
    pub fn write(self, score: Score, bytes: &mut [u8]) {
        let integer = score.get() as i64;
        match self {
            Self::I16 => bytes[..2].copy_from_slice(&(integer as i16).to_le_bytes()),
            Self::I32 | Self::U32 => bytes[..4].copy_from_slice(&(integer as u32).to_le_bytes()),
            Self::F64 => bytes[..8].copy_from_slice(&score.get().to_le_bytes()),
        }
    }
}
