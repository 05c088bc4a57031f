//! What clients can ask and what they get back, independent of any wire format.

mod append;
mod cluster;
mod error;
pub mod limits;
mod options;
mod reply;
mod request;
mod score;
mod selection;
mod value;

pub(crate) use append::Appender;
pub use cluster::{Reign, SLOTS, SlotHolder, hash_slot};
pub use error::{Error, ErrorCode, printable};
pub use options::{Aggregate, Condition, End, Operation, Order, SetAnswer, SetCondition, TimeKind, Topic};
pub use reply::{Listing, Lookup, Reply, Standing, Stats};
pub use request::{Combination, Control, Eval, Pair, Read, Request, SetString, Source, Write};
pub use score::{Entry, Score, ScoreText};
pub use selection::{LexBound, LexKind, LexRange, Limit, ScoreRange, Selection, Span};
pub use value::{Node, Value, ValueKind};

/// Parses a decimal integer as Redis does: no plus sign, blanks or leading zeros.
#[inline]
pub fn parse_integer(text: &[u8]) -> Option<i64> {
    let (negative, digits) = match text {
        [b'0'] => return Some(0),
        [b'-', digits @ ..] => (true, digits),
        digits => (false, digits),
    };
    if digits.first() == Some(&b'0') {
        return None;
    }
    let magnitude = parse_digits(digits)?;
    if negative { 0i64.checked_sub_unsigned(magnitude) } else { i64::try_from(magnitude).ok() }
}

/// The value of one to nineteen decimal digits.
#[inline]
fn parse_digits(digits: &[u8]) -> Option<u64> {
    if !(1..=19).contains(&digits.len()) {
        return None;
    }
    let (eights, rest) = digits.as_chunks();
    let value = eights.iter().try_fold(0, |value, &eight| Some(value * 100_000_000 + parse_eight(eight)?))?;
    rest.iter()
        .try_fold(value, |value, digit| digit.is_ascii_digit().then(|| value * 10 + u64::from(digit - b'0')))
}

/// Eight digits at once: pairs, then fours, then all, each by a multiplication that serves every lane.
#[inline]
fn parse_eight(text: [u8; 8]) -> Option<u64> {
    const LANES: u64 = u64::from_le_bytes([1; 8]);
    let digits = u64::from_le_bytes(text) ^ (LANES * u64::from(b'0'));
    if (digits | digits.wrapping_add(LANES * 6)) & (LANES * 0xf0) != 0 {
        return None;
    }
    let twos = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (twos * 100 + (twos >> 16)) & 0x0000_ffff_0000_ffff;
    Some((fours & 0xffff) * 10_000 + (fours >> 32))
}

#[cfg(test)]
mod tests {
    use super::parse_integer;

    #[test]
    fn integers_parse_as_they_print_and_nothing_else_does() {
        let mut random = fastrand::Rng::with_seed(6);
        for number in (0..20_000)
            .map(|_| random.i64(..) >> random.u8(..64))
            .chain([i64::MIN, i64::MAX])
            .collect::<Vec<_>>()
        {
            let mut text = number.to_string().into_bytes();
            assert_eq!(parse_integer(&text), Some(number));
            let at = random.usize(..text.len());
            text[at] = random.u8(..);
            let expected = str::from_utf8(&text)
                .ok()
                .and_then(|text| text.parse::<i64>().ok().filter(|parsed| parsed.to_string() == text));
            assert_eq!(parse_integer(&text), expected);
        }
    }
}
