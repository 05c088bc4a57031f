use std::cmp::Ordering;
use std::fmt;

use super::digits::{POWERS_OF_TEN, leading_digits, parse_integer};

/// A double that is neither NaN nor -0, and so is totally ordered.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Score(f64);

/// A member with its score. Entries order as in a sorted set: by score, then by member bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry<'a> {
    /// The score.
    pub score: Score,
    /// The member.
    pub member: &'a [u8],
}

impl Score {
    /// Zero.
    pub const ZERO: Self = Self(0.0);
    /// One.
    pub const ONE: Self = Self(1.0);
    /// Negative infinity.
    pub const MIN: Self = Self(f64::NEG_INFINITY);
    /// Positive infinity.
    pub const MAX: Self = Self(f64::INFINITY);

    /// `None` for NaN; -0 becomes 0.
    #[inline]
    pub fn new(value: f64) -> Option<Self> {
        (!value.is_nan()).then_some(Self(value + 0.0))
    }

    /// The nearest score to an integer.
    #[inline]
    pub fn from_integer(value: i64) -> Self {
        Self(value as f64)
    }

    /// The double.
    #[inline]
    pub fn get(self) -> f64 {
        self.0
    }

    /// An integer that orders as the score does.
    #[inline]
    pub fn sort_key(self) -> u64 {
        let bits = self.0.to_bits();
        bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
    }

    /// Reads back the bits of a score.
    #[inline]
    #[cfg(feature = "server")]
    pub(crate) fn from_stored(bits: u64) -> Self {
        Self(f64::from_bits(bits))
    }

    /// Parses a decimal number or an infinity. A number too large or too small for a double is refused.
    #[inline]
    pub fn parse(text: &[u8]) -> Option<Self> {
        Self::parse_short(text).or_else(|| {
            let score = Self::parse_any(text)?;
            let mut mantissa = text.iter().take_while(|byte| !byte.eq_ignore_ascii_case(&b'e'));
            let lost =
                (score.0.is_infinite() || score.0 == 0.0) && mantissa.any(|byte| matches!(byte, b'1'..=b'9'));
            (!lost).then_some(score)
        })
    }

    /// Like [`parse`](Self::parse), but rounds to an infinity or to zero, which suits a bound.
    #[inline]
    pub fn parse_saturating(text: &[u8]) -> Option<Self> {
        Self::parse_short(text).or_else(|| Self::parse_any(text))
    }

    /// An integer, or a decimal of up to 15 digits, as most scores are. Both sides of the division are
    /// exact, so its one rounding is the right one.
    #[inline(always)]
    fn parse_short(text: &[u8]) -> Option<Self> {
        let unsigned = text.strip_prefix(b"-").unwrap_or(text);
        let magnitude = match leading_digits(0, unsigned)? {
            (integer, []) => integer as f64,
            (integer, [b'.', decimals @ ..]) if unsigned.len() <= 16 => {
                let (digits, []) = leading_digits(integer, decimals)? else { return None };
                digits as i64 as f64 / POWERS_OF_TEN[decimals.len()] as i64 as f64
            }
            _ => return None,
        };
        Some(Self(if unsigned.len() < text.len() { 0.0 - magnitude } else { magnitude }))
    }

    fn parse_any(text: &[u8]) -> Option<Self> {
        Self::new(str::from_utf8(text).ok()?.parse().ok()?)
    }

    /// The integer that it prints as, if it prints as one.
    #[inline]
    pub fn as_integer(self) -> Option<i64> {
        let integer = self.0 as i64;
        (integer as f64 == self.0 && integer.unsigned_abs() <= 1 << 62).then_some(integer)
    }

    /// The shortest digits that read back exactly, laid out as Redis does.
    pub fn text(self) -> ScoreText {
        let mut text = ScoreText { bytes: [0; ScoreText::CAPACITY], len: 0 };
        match self.as_integer() {
            Some(integer) => text.push(itoa::Buffer::new().format(integer).as_bytes()),
            None if self.0.is_infinite() => text.push(if self.0 > 0.0 { b"inf" } else { b"-inf" }),
            None => {
                let mut buffer = zmij::Buffer::new();
                let shortest = buffer.format_finite(self.0).as_bytes();
                // Redis writes no exponent near 1, nor for fewer than seven decimals.
                let has_few_decimals =
                    || shortest.iter().rev().take(7).find(|byte| !byte.is_ascii_digit()) == Some(&b'.');
                if (1e-3..1e4).contains(&self.0.abs()) || has_few_decimals() {
                    text.push(shortest);
                } else {
                    text.lay_out(shortest);
                }
            }
        }
        text
    }
}

/// The text of a score, on the stack.
pub struct ScoreText {
    bytes: [u8; Self::CAPACITY],
    len: usize,
}

impl ScoreText {
    const CAPACITY: usize = 32;

    /// The ASCII text.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.len]
    }

    #[inline]
    fn push(&mut self, bytes: &[u8]) {
        self.bytes[self.len..][..bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
    }

    /// Moves the point and the exponent of `shortest` to where Redis puts them.
    fn lay_out(&mut self, shortest: &[u8]) {
        let unsigned = shortest.strip_prefix(b"-").unwrap_or(shortest);
        self.push(&shortest[..shortest.len() - unsigned.len()]);
        let (mut all, mut count, mut point, mut exponent) = ([0; Self::CAPACITY], 0, None, 0);
        for (at, &byte) in unsigned.iter().enumerate() {
            match byte {
                b'.' => point = Some(count),
                b'e' => {
                    let text = &unsigned[at + 1..];
                    exponent = parse_integer(text.strip_prefix(b"+").unwrap_or(text)).unwrap_or(0);
                    break;
                }
                digit => (all[count], count) = (digit, count + 1),
            }
        }
        let significant = |digit: &u8| *digit != b'0';
        let first = all[..count].iter().position(significant).unwrap_or(0);
        let digits = &all[first..=all[..count].iter().rposition(significant).unwrap_or(0)];
        let power = exponent + point.unwrap_or(count) as i64 - first as i64 - 1;
        match power + 1 - digits.len() as i64 {
            zeros @ 0..=7 => [digits, &b"0000000"[..zeros as usize]].iter().for_each(|part| self.push(part)),
            -6..0 if power < 0 => {
                [&b"0.00000"[..(1 - power) as usize], digits].iter().for_each(|part| self.push(part))
            }
            _ => {
                self.push(&[digits[0], b'.']);
                self.len -= usize::from(digits.len() == 1);
                self.push(&digits[1..]);
                self.push(if power < 0 { b"e-" } else { b"e+" });
                self.push(itoa::Buffer::new().format(power.unsigned_abs()).as_bytes());
            }
        }
    }
}

impl Eq for Score {}

impl Ord for Score {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.partial_cmp(&other.0).unwrap_or(Ordering::Equal)
    }
}

impl PartialOrd for Score {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }

    #[inline]
    fn lt(&self, other: &Self) -> bool {
        self.0 < other.0
    }

    #[inline]
    fn le(&self, other: &Self) -> bool {
        self.0 <= other.0
    }
}

impl From<i32> for Score {
    fn from(value: i32) -> Self {
        Self(value.into())
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&String::from_utf8_lossy(self.text().as_bytes()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prints_as_redis_does() {
        let texts = "0 -7 0.5 0.000001 1e-7 1.2345e-4 0.0012345 -0.000015 100000000000000000 5e+18 1800000000.25 \
                     1.2345678912345679e+8 1234.5678912345 9223372036854776000 1e+300 5e-324 inf -inf -1.5e-10";
        for text in texts.split_whitespace() {
            assert_eq!(Score::parse(text.as_bytes()).unwrap().to_string(), text);
        }
    }

    #[test]
    fn every_text_reads_back_exactly() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let scaled = f64::from(random.i32(..)) * 10f64.powi(random.i32(-20..20));
            for score in [f64::from_bits(random.u64(..)), scaled].into_iter().filter_map(Score::new) {
                assert_eq!(Score::parse(score.text().as_bytes()), Some(score));
            }
        }
    }

    #[test]
    fn short_decimals_round_as_the_standard_library_does() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..50_000 {
            let mut text = (random.i64(..) >> random.u8(..64)).to_string();
            text.insert(random.usize(1..=text.len()), '.');
            assert_eq!(Score::parse(text.as_bytes()), text.parse().ok().and_then(Score::new), "{text}");
        }
    }

    #[test]
    fn refuses_what_is_not_a_decimal_double() {
        for text in
            ["", " 1", "1 ", "0x10", "nan", "1e999", "1e-999", "1,5", "--1", "(", "-", ".", "1.2.3", "1.-2"]
        {
            assert_eq!(Score::parse(text.as_bytes()), None, "{text}");
        }
        assert_eq!(Score::parse(b"-0").unwrap().get().to_bits(), 0);
    }
}
