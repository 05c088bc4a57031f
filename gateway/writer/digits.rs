//! Decimal digits made in registers, eight at a time. A reply of scores is mostly digits, and a library's
//! detour through a stack buffer would be most of its cost.

use std::ops::Range;

use crate::protocol::Appender;

const EIGHT_DIGITS: u64 = 100_000_000;
const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
/// Numbers must be below this.
pub const LIMIT: u64 = EIGHT_DIGITS * EIGHT_DIGITS;

/// A number's digits before its last eight, with the numbers that share them. The scores of a range
/// ascend, so the next one nearly always does, and only its last digits have to be made.
#[derive(Default)]
pub struct Width {
    pub digits: usize,
    numbers: Range<u64>,
    /// The text of the leading digits, and what they count for.
    head: [u8; 8],
    head_value: u64,
}

impl Width {
    #[inline(always)]
    pub fn of(number: u64) -> Self {
        static POWERS: [u64; 17] = {
            let (mut powers, mut exponent) = ([0; 17], 1);
            while exponent < 17 {
                powers[exponent] = 10u64.pow(exponent as u32);
                exponent += 1;
            }
            powers
        };
        // 1233 / 4096 is just above log10(2), so this is the answer or one too few.
        let guess = (((number | 1).ilog2() as usize + 1) * 1233) >> 12;
        let digits = guess + usize::from(number >= POWERS[guess]);
        if digits <= 8 {
            return Self { digits, numbers: POWERS[digits - 1]..POWERS[digits], ..Self::default() };
        }
        let head_value = number - number % EIGHT_DIGITS;
        let head = last_digits(number / EIGHT_DIGITS, digits - 8);
        Self { digits, numbers: head_value..head_value + EIGHT_DIGITS, head, head_value }
    }

    #[inline(always)]
    pub fn fit(&mut self, number: u64) {
        if !self.numbers.contains(&number) {
            *self = Self::of(number);
        }
    }

    /// Appends a number that fits.
    #[inline(always)]
    pub fn put(&self, out: &mut Appender<'_>, number: u64) {
        if self.digits <= 8 {
            return out.put_first(last_digits(number, self.digits), self.digits);
        }
        out.put_first(self.head, self.digits - 8);
        out.put(last_digits(number - self.head_value, 8));
    }
}

/// The text of a number of at most `count` digits, and of at most eight.
#[inline(always)]
fn last_digits(number: u64, count: usize) -> [u8; 8] {
    let spread = if count <= 4 { spread_fours(number << 32) } else { spread(number) };
    ((spread | ZEROS) >> (64 - 8 * count)).to_le_bytes()
}

/// A double as an integer, if it is a whole number from 0 to 2^52. Added to 2^52, it is the low bits.
#[inline(always)]
pub fn whole(value: f64) -> Option<u64> {
    const SHIFT: f64 = (1u64 << 52) as f64;
    let number = (value + SHIFT).to_bits().wrapping_sub(SHIFT.to_bits());
    (number < 1 << 52 && (value + SHIFT) - SHIFT == value).then_some(number)
}

/// One of eight digits in each byte, the first in the lowest.
#[inline(always)]
fn spread(number: u64) -> u64 {
    let number = number as u32;
    spread_fours(u64::from(number / 10_000) | u64::from(number % 10_000) << 32)
}

/// The same from four digits in each half: each division is one multiplication for all lanes.
#[inline(always)]
fn spread_fours(fours: u64) -> u64 {
    let hundreds = (fours * 10_486) >> 20 & 0x7f_0000_007f;
    let twos = hundreds | (fours - hundreds * 100) << 16;
    let tens = (twos * 103) >> 10 & 0x000f_000f_000f_000f;
    tens | (twos - tens * 10) << 8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_numbers_in_range_are_whole() {
        for value in [-1.0, -0.25, 0.5, 5e-324, 1e16, 4503599627370495.5, f64::INFINITY, f64::NEG_INFINITY] {
            assert_eq!(whole(value), None, "{value}");
        }
        assert_eq!(whole(4503599627370495.0), Some(4503599627370495));
    }

    #[test]
    fn agrees_with_the_standard_library() {
        let (mut random, mut width) = (fastrand::Rng::with_seed(5), Width::default());
        let edges = (0..16).flat_map(|power| [10u64.pow(power), 10u64.pow(power + 1) - 1]);
        let scattered = (0..20_000).map(|_| random.u64(..LIMIT) >> random.u8(..54));
        for number in (0..10_000).map(|four| four * 10_001).chain(edges).chain(scattered) {
            let mut out = Vec::new();
            width.fit(number);
            width.put(&mut Appender::new(&mut out), number);
            assert_eq!((out.len(), out), (width.digits, number.to_string().into_bytes()));
        }
    }
}
