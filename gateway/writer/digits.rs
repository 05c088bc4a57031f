//! Decimal digits made in registers, eight at a time. A reply of scores is mostly digits, and a library's
//! detour through a stack buffer would be most of its cost.

use crate::protocol::Appender;

const EIGHT_DIGITS: u64 = 100_000_000;
const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// The digits of a number below [`Digits::LIMIT`].
#[derive(Clone, Copy)]
pub struct Digits {
    /// The leading one to eight, without zeros before them.
    head: u64,
    head_len: usize,
    tail: Option<u64>,
}

impl Digits {
    pub const LIMIT: u64 = EIGHT_DIGITS * EIGHT_DIGITS;

    #[inline(always)]
    pub fn of(number: u64) -> Self {
        let (head, tail) = match number {
            ..EIGHT_DIGITS => (spread(number), None),
            _ => (spread(number / EIGHT_DIGITS), Some(spread(number % EIGHT_DIGITS))),
        };
        let zero_bits = (head | 1 << 56).trailing_zeros() & !7;
        Self { head: head >> zero_bits, head_len: 8 - zero_bits as usize / 8, tail }
    }

    /// The digits of a whole number from 0 to 2^52. Added to 2^52, it is what the low bits hold.
    #[inline(always)]
    pub fn of_whole(value: f64) -> Option<Self> {
        const SHIFT: f64 = (1u64 << 52) as f64;
        let number = (value + SHIFT).to_bits().wrapping_sub(SHIFT.to_bits());
        if number < 1 << 52 && (value + SHIFT) - SHIFT == value { Some(Self::of(number)) } else { None }
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.head_len + self.tail.map_or(0, |_| 8)
    }

    #[inline(always)]
    pub fn put(self, out: &mut Appender<'_>) {
        out.put_first((self.head | ZEROS).to_le_bytes(), self.head_len);
        if let Some(tail) = self.tail {
            out.put((tail | ZEROS).to_le_bytes());
        }
    }
}

/// One digit in each byte, the first in the lowest: halves, then quarters, then eighths, each division by
/// a multiplication that serves all lanes.
#[inline(always)]
fn spread(number: u64) -> u64 {
    let fours = (number / 10_000) | (number % 10_000) << 32;
    let hundreds = (fours * 10_486) >> 20 & 0x7f_0000_007f;
    let twos = hundreds | (fours - hundreds * 100) << 16;
    let tens = (twos * 103) >> 10 & 0x000f_000f_000f_000f;
    tens | (twos - tens * 10) << 8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_numbers_in_range_have_digits() {
        for value in [-1.0, -0.25, 0.5, 5e-324, 1e16, 4503599627370495.5, f64::INFINITY, f64::NEG_INFINITY] {
            assert!(Digits::of_whole(value).is_none(), "{value}");
        }
        assert_eq!(Digits::of_whole(4503599627370495.0).map(Digits::len), Some(16));
    }

    #[test]
    fn agrees_with_the_standard_library() {
        let mut random = fastrand::Rng::with_seed(5);
        let edges = (0..16).flat_map(|power| [10u64.pow(power), 10u64.pow(power + 1) - 1]);
        for number in (0..10_000)
            .map(|four| four * 10_001)
            .chain(edges)
            .chain((0..20_000).map(|_| random.u64(..Digits::LIMIT) >> random.u8(..54)))
        {
            let mut out = Vec::new();
            Digits::of(number).put(&mut Appender::new(&mut out));
            assert_eq!((out.len(), out), (Digits::of(number).len(), number.to_string().into_bytes()));
        }
    }
}
