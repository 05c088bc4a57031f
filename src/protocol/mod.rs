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

pub(crate) use append::{Appender, append};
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
    digits
        .iter()
        .try_fold(0, |value, digit| digit.is_ascii_digit().then(|| value * 10 + u64::from(digit - b'0')))
}
