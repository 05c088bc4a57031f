//! Formats integers in registers. A reply of scores is mostly digits, and copying each number through a stack
//! buffer, as a library does, would be most of its cost.

use std::ops::Range;

use crate::protocol::{Appender, POWERS_OF_TEN};

const EIGHT_DIGITS: u64 = 100_000_000;
const LINE_END: u64 = u16::from_le_bytes(*b"\r\n") as u64;
/// Numbers must be below this.
pub const LIMIT: u64 = EIGHT_DIGITS * EIGHT_DIGITS;

/// The four digits of each number below 10,000, the first in the lowest byte.
static FOURS: [u32; 10_000] = {
    let (mut texts, mut number) = ([0; 10_000], 0);
    while number < 10_000 {
        let digits =
            (number / 1000) | (number / 100 % 10) << 8 | (number / 10 % 10) << 16 | (number % 10) << 24;
        texts[number as usize] = digits | u32::from_le_bytes([b'0'; 4]);
        number += 1;
    }
    texts
};

/// Up to eight bytes of text, the first in the lowest.
#[derive(Clone, Copy, Default)]
pub struct Text {
    pub bytes: u64,
    pub len: usize,
}

impl Text {
    /// A line with a marker and a number below 100.
    #[inline(always)]
    pub fn short_line(marker: u8, number: usize) -> Self {
        static LINES: [u64; 100] = {
            let (mut lines, mut number) = ([0; 100], 0);
            while number < 100 {
                let line = (FOURS[number] >> 16) as u64 | LINE_END << 16;
                lines[number] = (if number < 10 { line >> 8 } else { line }) << 8;
                number += 1;
            }
            lines
        };
        Self { bytes: LINES[number] | u64::from(marker), len: 4 + usize::from(number >= 10) }
    }

    #[inline(always)]
    pub fn put(self, out: &mut Appender<'_>) {
        out.put_first(self.bytes.to_le_bytes(), self.len);
    }
}

/// The text before a number's last eight digits, and the range of numbers that share it. Neighbouring scores in a
/// reply nearly always share it, so only their last digits have to be formatted.
#[derive(Default)]
pub struct Prefix {
    numbers: Range<u64>,
    /// RESP's type marker or length line.
    opening: Text,
    /// The digits before the last eight, and their value.
    head: Text,
    head_value: u64,
    tail_len: usize,
}

impl Prefix {
    /// `opening` makes what goes before a number of so many digits.
    #[inline(always)]
    pub fn of(number: u64, opening: impl Fn(usize) -> Text) -> Self {
        // 1233 / 4096 is just above log10(2), so this is the answer or one too few.
        let guess = (((number | 1).ilog2() as usize + 1) * 1233) >> 12;
        let digits = guess + usize::from(number | 1 >= POWERS_OF_TEN[guess]);
        let opening = opening(digits);
        if digits <= 8 {
            let numbers = POWERS_OF_TEN[digits - 1] & !1..POWERS_OF_TEN[digits];
            return Self { numbers, opening, tail_len: digits, ..Self::default() };
        }
        let head_value = number - number % EIGHT_DIGITS;
        let head = Text { bytes: last_digits(number / EIGHT_DIGITS, digits - 8), len: digits - 8 };
        Self { numbers: head_value..head_value + EIGHT_DIGITS, opening, head, head_value, tail_len: 8 }
    }

    #[inline(always)]
    pub fn covers(&self, number: u64) -> bool {
        self.numbers.contains(&number)
    }

    /// Appends a number that it covers, as a whole line.
    #[inline(always)]
    pub fn put(&self, out: &mut Appender<'_>, number: u64) {
        let tail = Text { bytes: last_digits(number - self.head_value, self.tail_len), len: self.tail_len };
        let line_end = Text { bytes: LINE_END, len: 2 };
        out.put_words([self.opening, self.head, tail, line_end].map(|text| (text.bytes, text.len)));
    }
}

/// The last `count` digits of a number of at most eight.
#[inline(always)]
pub fn last_digits(number: u64, count: usize) -> u64 {
    let [high, low] =
        [number as u32 / 10_000, number as u32 % 10_000].map(|four| u64::from(FOURS[four as usize]));
    (high | low << 32) >> (64 - 8 * count)
}

/// A double as an integer, if it is a whole number from 0 to 2^52. Adding 2^52 leaves such a number in the low
/// bits of the mantissa, which is faster than a checked cast.
#[inline(always)]
pub fn whole(value: f64) -> Option<u64> {
    const SHIFT: f64 = (1u64 << 52) as f64;
    let number = (value + SHIFT).to_bits().wrapping_sub(SHIFT.to_bits());
    (number < 1 << 52 && (value + SHIFT) - SHIFT == value).then_some(number)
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
        let (mut random, mut prefix) = (fastrand::Rng::with_seed(5), Prefix::default());
        let edges = (0..16).flat_map(|power| [10u64.pow(power), 10u64.pow(power + 1) - 1]);
        let scattered = (0..20_000).map(|_| random.u64(..LIMIT) >> random.u8(..54));
        for number in (0..10_000).map(|four| four * 10_001).chain(edges).chain(scattered) {
            let mut out = Vec::new();
            if !prefix.covers(number) {
                prefix = Prefix::of(number, |digits| Text::short_line(b'$', digits));
            }
            prefix.put(&mut Appender::new(&mut out), number);
            assert_eq!(out, format!("${}\r\n{number}\r\n", number.to_string().len()).into_bytes());
        }
    }
}
