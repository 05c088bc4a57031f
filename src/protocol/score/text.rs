//! Printing scores.

use std::fmt;

use super::Score;
use crate::protocol::parse_integer;

impl Score {
    /// The shortest digits that read back exactly, laid out as Redis does.
    pub fn text(self) -> ScoreText {
        let mut text = ScoreText { bytes: [0; ScoreText::CAPACITY], len: 0 };
        match self.as_integer() {
            Some(integer) => text.push(itoa::Buffer::new().format(integer).as_bytes()),
            None if self.get().is_infinite() => text.push(if self.get() > 0.0 { b"inf" } else { b"-inf" }),
            None => {
                let mut buffer = zmij::Buffer::new();
                let shortest = buffer.format_finite(self.get()).as_bytes();
                // Redis writes no exponent near 1, nor for fewer than seven decimals.
                let has_few_decimals =
                    || shortest.iter().rev().take(7).find(|byte| !byte.is_ascii_digit()) == Some(&b'.');
                if (1e-3..1e4).contains(&self.get().abs()) || has_few_decimals() {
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
}
