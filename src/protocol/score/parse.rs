//! Reading scores from text.

use super::{Form, Score};
use crate::protocol::digits::{POWERS_OF_TEN, leading_digits, parse_integer};

impl Score {
    /// Parses a decimal number or an infinity. A number too large or too small for a double is refused.
    #[inline]
    pub fn parse(text: &[u8]) -> Option<Self> {
        Self::parse_short(text).or_else(|| {
            let score = Self::parse_any(text)?;
            let mut mantissa = text.iter().take_while(|byte| !byte.eq_ignore_ascii_case(&b'e'));
            let lost = (score.get().is_infinite() || score.get() == 0.0)
                && mantissa.any(|byte| matches!(byte, b'1'..=b'9'));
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
        Some(Self::double(if unsigned.len() < text.len() { 0.0 - magnitude } else { magnitude }))
    }

    fn parse_any(text: &[u8]) -> Option<Self> {
        Self::new(str::from_utf8(text).ok()?.parse().ok()?)
    }

    /// Like [`parse`](Self::parse), for a set of any kind: an integer that fits 64 bits stays exact.
    #[inline(always)]
    pub fn parse_exact(text: &[u8]) -> Option<Self> {
        Self::parse_plain(text).or_else(|| Some(Self::parse(text)?.checked_against(text)))
    }

    /// The same for [`parse_saturating`](Self::parse_saturating).
    #[inline(always)]
    pub fn parse_bound(text: &[u8]) -> Option<Self> {
        Self::parse_plain(text).or_else(|| Some(Self::parse_saturating(text)?.checked_against(text)))
    }

    /// Up to fifteen digits, which a double holds, or a longer integer.
    #[inline(always)]
    fn parse_plain(text: &[u8]) -> Option<Self> {
        if text.len() <= 15 { Self::parse_short(text) } else { parse_integer(text).map(Self::roundable) }
    }

    /// Refines the double that was parsed from `text`: to the exact integer if the text spells one, or to
    /// [`Form::Rounded`] if it is whole only through rounding.
    #[inline(never)]
    fn checked_against(self, text: &[u8]) -> Self {
        // A fraction, or a number far out of range, compares with every integer as the text does.
        if self.exact_integer().is_none() && self.get() != -(i64::MIN as f64) {
            return self;
        }
        match str::from_utf8(text).ok().and_then(spelled_integer) {
            Some(integer) => Self::roundable(integer),
            // So do plain digits that are just too large.
            None if text.iter().all(u8::is_ascii_digit) => self,
            None => Self { form: Form::Rounded, ..self },
        }
    }
}

/// The integer that a valid number spells exactly. More than fifteen digits with an exponent do not count: that
/// is how a client prints a double, which may have rounded the integer already.
fn spelled_integer(text: &str) -> Option<i64> {
    let (mantissa, exponent) =
        text.split_once(['e', 'E']).map_or((text, None), |(left, right)| (left, Some(right)));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let fraction = fraction.trim_end_matches('0');
    let Some(exponent) = exponent else { return whole.parse().ok().filter(|_| fraction.is_empty()) };
    let digits = format!("{whole}{fraction}")
        .parse::<i64>()
        .ok()
        .filter(|it| it.unsigned_abs() < POWERS_OF_TEN[15])?;
    let power = exponent.parse::<i32>().ok()?.checked_sub(fraction.len().try_into().ok()?)?;
    let scale = 10i64.checked_pow(power.unsigned_abs())?;
    if power < 0 { (digits % scale == 0).then(|| digits / scale) } else { digits.checked_mul(scale) }
}

#[cfg(test)]
mod tests {
    use super::*;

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

    #[test]
    fn an_integer_stays_exact_and_nothing_rounded_passes_for_one() {
        let exact = |text: &str| Score::parse_exact(text.as_bytes()).unwrap().exact_integer();
        for integer in [0, -7, 1 << 53, (1 << 53) + 1, 1_700_000_000_123_456_789, i64::MAX, i64::MIN] {
            assert_eq!(exact(&integer.to_string()), Some(integer));
            assert_eq!(exact(&format!("{integer:+}.000")), Some(integer));
        }
        assert_eq!([exact("1e3"), exact("10000e-1")], [Some(1000); 2]);
        assert_eq!(exact("1.000000000000000e+03"), Some(1000));
        assert_eq!(exact("-1.234567891e18"), Some(-1_234_567_891_000_000_000));
        let inexact = "0.5 inf 9223372036854775808 -9223372036854775809 4503599627370496.5 1.7000000001234568e18 \
                       1.0000000000000000001 1e19";
        for text in inexact.split_whitespace() {
            assert_eq!(exact(text), None, "{text}");
            assert_eq!(Score::parse_exact(text.as_bytes()).unwrap().get(), text.parse::<f64>().unwrap());
        }
    }
}
