//! Sums of decimal numbers, in which 0.1 + 0.2 is 0.3. Redis gets that from its long doubles, which hold
//! about 19 digits, by showing 17 places. Here numbers are counted in units of the 19th place.

use std::io::Write as _;

use arrayvec::ArrayVec;

use crate::gateway::RedisForm;
use crate::protocol::{Error, Reply, Score, parse_integer};
use crate::sbe::message::ScoreReply;

const PLACES: i64 = 19;
const SHOWN_PLACES: u32 = 17;
/// The exponent of the smallest double, so that [`units`] refuses only doubles that are too large to have a fraction.
const MAX_EXPONENT: u64 = 324;

/// A sum as text, with no exponent. The largest double has 309 digits.
pub struct Decimal(ArrayVec<u8, 312>);

impl Decimal {
    /// The sum of a stored number, 0 if there is none, and `increment`.
    pub fn sum(old: Option<&[u8]>, increment: Score, not_a_number: &'static str) -> Result<Self, Error> {
        let (old, mut text) = (old.unwrap_or(b"0"), ArrayVec::new());
        let exact = units(old).zip(units(increment.text().as_bytes())).and_then(|(a, b)| a.checked_add(b));
        if let Some(sum) = exact {
            return Ok(Self::of_units(sum));
        }
        let sum = Score::parse(old).ok_or_else(|| Error::invalid(not_a_number))?.get() + increment.get();
        if !sum.is_finite() {
            return Err(Error::invalid("increment would produce NaN or Infinity"));
        }
        // A sum that is small here had a term with a plus sign, or one with very many digits.
        Ok(units(Score::new(sum).unwrap_or_default().text().as_bytes()).map(Self::of_units).unwrap_or_else(
            || {
                write!(text, "{sum}").expect("any double fits");
                Self(text)
            },
        ))
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn send(&self, reply: &mut impl Reply) {
        let score = Score::parse(&self.0).unwrap_or_default();
        reply.shaped(&RedisForm::Decimal(ScoreReply { score }, &self.0));
    }

    fn of_units(units: i128) -> Self {
        const HIDDEN: u128 = 10u128.pow(PLACES as u32 - SHOWN_PLACES);
        const ONE: u128 = 10u128.pow(SHOWN_PLACES);
        let shown = (units.unsigned_abs() + HIDDEN / 2) / HIDDEN;
        let (mut text, mut digits) = (ArrayVec::new(), itoa::Buffer::new());
        text.extend((units < 0 && shown > 0).then_some(b'-'));
        text.extend(digits.format(shown / ONE).bytes());
        // The leading 1 keeps the zeros after the point.
        let places = digits.format((ONE + shown % ONE) as u64)[1..].trim_end_matches('0');
        text.extend((!places.is_empty()).then_some(b'.').into_iter().chain(places.bytes()));
        Self(text)
    }
}

/// A plain decimal number in units of the last place, unless it is not one or is too large.
fn units(text: &[u8]) -> Option<i128> {
    let (sign, text) = text.strip_prefix(b"-").map_or((1, text), |rest| (-1, rest));
    let mut halves = text.splitn(2, |byte| matches!(byte, b'e' | b'E'));
    let mut parts = halves.next()?.splitn(2, |&byte| byte == b'.');
    let (whole, fraction) = (parts.next()?, parts.next().unwrap_or_default());
    let exponent = halves.next().map_or(Some(0), |it| parse_integer(it.strip_prefix(b"+").unwrap_or(it)))?;
    if whole.len() + fraction.len() == 0 || exponent.unsigned_abs() > MAX_EXPONENT {
        return None;
    }
    let digits = whole.iter().chain(fraction).try_fold(0i128, |number, digit| {
        number.checked_mul(10)?.checked_add(char::from(*digit).to_digit(10)?.into())
    })?;
    let shift = PLACES + exponent - fraction.len() as i64;
    let scale = 10i128.checked_pow(shift.unsigned_abs().try_into().ok()?);
    Some(
        sign * if shift < 0 {
            scale.map_or(0, |scale| digits / scale)
        } else {
            digits.checked_mul(scale?)?
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sum_of_any_magnitude_fits() {
        for exponent in -323..=308 {
            let increment = Score::parse(format!("-1.2345678901234567e{exponent}").as_bytes()).unwrap();
            let sum = Decimal::sum(None, increment, "bad").unwrap();
            let error = Score::parse(sum.as_bytes()).unwrap().get() - increment.get();
            assert!(error.abs() <= 1e-17_f64.max(increment.get().abs() * f64::EPSILON), "{exponent}");
        }
    }

    #[test]
    fn sums_read_as_decimals() {
        let cases = [
            ("0.1", "0.2", "0.3"),
            ("10.50", "0.1", "10.6"),
            ("5.0e3", "2.0e2", "5200"),
            ("1", "-1", "0"),
            ("-0.05", "0.01", "-0.04"),
            ("9007199254740992", "9007199254740993", "18014398509481985"),
            ("0", "-1e-30", "0"),
            ("0", "0.000000000000000006", "0.00000000000000001"),
            ("1", "1e-320", "1"),
            ("0", "-5e-324", "0"),
            ("2.2250738585072014e-308", "0", "0"),
            ("+16", "+1.5", "17.5"),
            ("+1e-320", "0", "0"),
            ("1e30", "1", "1000000000000000000000000000000"),
        ];
        for (old, increment, sum) in cases {
            let increment = Score::parse_exact(increment.as_bytes()).unwrap();
            let found = Decimal::sum(Some(old.as_bytes()), increment, "bad").unwrap();
            assert_eq!(str::from_utf8(found.as_bytes()), Ok(sum));
        }
        for bad in ["", ".", "-", " 1", "1 ", "1e", "nan", "inf", "0x10"] {
            assert!(Decimal::sum(Some(bad.as_bytes()), Score::ONE, "bad").is_err(), "{bad:?}");
        }
    }
}
