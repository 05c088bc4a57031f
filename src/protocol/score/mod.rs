mod parse;
mod text;

use std::cmp::Ordering;

pub use text::ScoreText;

/// Up to here, a double holds every integer.
const MAX_SAFE_INTEGER: u64 = 1 << 53;

/// A double that is neither NaN nor -0, or a 64-bit integer. Scores compare as the numbers that they are.
#[derive(Clone, Copy, Default)]
pub struct Score {
    bits: u64,
    form: Form,
}

/// It fills 64 bits, because a score with padding is copied in uneven pieces, which defeats store forwarding.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u64)]
enum Form {
    #[default]
    Double,
    /// A double that is whole only because parsing rounded it. An `INT64` set must refuse it.
    Rounded,
    Integer,
    /// An integer that a double cannot hold, but that a set of doubles may round, as Redis does with text.
    RoundableInteger,
}

/// A member with its score. Entries order as in an ordinary set: by score, then by member bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry<'a> {
    /// The score.
    pub score: Score,
    /// The member.
    pub member: &'a [u8],
}

impl Score {
    /// Zero.
    pub const ZERO: Self = Self::double(0.0);
    /// One.
    pub const ONE: Self = Self::double(1.0);
    /// Negative infinity.
    pub const MIN: Self = Self::double(f64::NEG_INFINITY);
    /// Positive infinity.
    pub const MAX: Self = Self::double(f64::INFINITY);

    /// `None` for NaN; -0 becomes 0.
    #[inline]
    pub fn new(value: f64) -> Option<Self> {
        (!value.is_nan()).then_some(Self::double(value + 0.0))
    }

    /// An integer, exactly.
    #[inline]
    pub const fn integer(value: i64) -> Self {
        Self { bits: value.cast_unsigned(), form: Form::Integer }
    }

    /// An integer that an `INT64` set stores exactly, and that a set of doubles rounds instead of refusing it.
    #[doc(hidden)]
    #[inline]
    pub fn roundable(value: i64) -> Self {
        match Self::integer(value) {
            _ if value.unsigned_abs() <= MAX_SAFE_INTEGER => Self::from_integer(value),
            integer if integer.exact_double().is_some() => integer,
            integer => Self { form: Form::RoundableInteger, ..integer },
        }
    }

    /// The nearest double to an integer.
    #[inline]
    pub fn from_integer(value: i64) -> Self {
        Self::double(value as f64)
    }

    /// The double, or the nearest to the integer.
    #[inline]
    pub fn get(self) -> f64 {
        if self.is_integer() { self.bits.cast_signed() as f64 } else { f64::from_bits(self.bits) }
    }

    /// Whether it is held as an integer, as the scores of an `INT64` set are.
    #[inline]
    pub fn is_integer(self) -> bool {
        self.form >= Form::Integer
    }

    /// The same number as an integer, if it is one that fits.
    #[inline]
    pub fn exact_integer(self) -> Option<i64> {
        match self.form {
            Form::Integer | Form::RoundableInteger => Some(self.bits.cast_signed()),
            Form::Rounded => None,
            Form::Double => {
                let integer = self.get() as i64;
                (integer as f64 == self.get() && integer != i64::MAX).then_some(integer)
            }
        }
    }

    /// The same number as a double, if one holds it.
    #[inline]
    pub fn exact_double(self) -> Option<f64> {
        (!self.is_integer() || self.to_double() == self).then(|| self.get())
    }

    /// The double that a set of doubles stores for it, unless that would round an integer which must stay exact.
    #[inline]
    pub(crate) fn permitted_double(self) -> Option<f64> {
        if self.form == Form::Integer { self.exact_double() } else { Some(self.get()) }
    }

    /// The nearest score that is held as a double.
    #[inline]
    pub fn to_double(self) -> Self {
        Self::double(self.get())
    }

    /// The integer that it prints as, if it prints as one.
    #[inline]
    pub fn as_integer(self) -> Option<i64> {
        if self.is_integer() {
            return Some(self.bits.cast_signed());
        }
        let integer = self.get() as i64;
        (integer as f64 == self.get() && integer.unsigned_abs() <= 1 << 62).then_some(integer)
    }

    /// A number that orders as the score does, among doubles or among integers.
    #[inline]
    pub fn sort_key(self) -> u64 {
        let flipped = if self.is_integer() { 0 } else { (self.bits.cast_signed() >> 63).cast_unsigned() };
        self.bits ^ (flipped | 1 << 63)
    }

    /// Whether it is a whole double that is only the nearest to the text that it was parsed from.
    #[doc(hidden)]
    #[inline]
    pub fn is_rounded(self) -> bool {
        self.form == Form::Rounded
    }

    /// The nearest double, marked as rounded.
    #[doc(hidden)]
    pub fn rounded(self) -> Self {
        Self { form: Form::Rounded, ..self.to_double() }
    }

    /// Reads back a double that was a score.
    #[inline]
    #[cfg(feature = "server")]
    pub(crate) fn from_stored(value: f64) -> Self {
        Self::double(value)
    }

    /// The bits of the double or of the integer.
    #[inline]
    #[cfg(feature = "server")]
    pub(crate) fn to_bits(self) -> u64 {
        self.bits
    }

    /// The inverse of [`sort_key`](Self::sort_key).
    #[inline]
    #[cfg(feature = "server")]
    pub(crate) fn from_sort_key(key: u64, is_integer: bool) -> Self {
        if is_integer {
            return Self { bits: key ^ 1 << 63, form: Form::Integer };
        }
        Self { bits: key ^ ((!key.cast_signed() >> 63).cast_unsigned() | 1 << 63), form: Form::Double }
    }

    /// The same as [`get`](Self::get), for a score that is known not to be held as an integer.
    #[inline]
    #[cfg(feature = "server")]
    pub(crate) fn as_double(self) -> f64 {
        debug_assert!(!self.is_integer());
        f64::from_bits(self.bits)
    }

    #[inline]
    const fn double(value: f64) -> Self {
        Self { bits: value.to_bits(), form: Form::Double }
    }

    #[inline(always)]
    fn as_doubles(self, other: Self) -> Option<(f64, f64)> {
        (!self.is_integer() & !other.is_integer())
            .then(|| (f64::from_bits(self.bits), f64::from_bits(other.bits)))
    }

    /// At least one of the two is an integer. Rounding keeps order, so only equal doubles need a closer look.
    #[inline]
    fn cmp_with_integer(self, other: Self) -> Ordering {
        let wide = |score: Self| {
            if score.is_integer() { score.bits.cast_signed().into() } else { score.get() as i128 }
        };
        if self.form == other.form {
            return self.bits.cast_signed().cmp(&other.bits.cast_signed());
        }
        self.get().total_cmp(&other.get()).then_with(|| wide(self).cmp(&wide(other)))
    }
}

impl PartialEq for Score {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        if self.is_integer() == other.is_integer() {
            self.bits == other.bits
        } else {
            self.cmp(other).is_eq()
        }
    }
}

impl Eq for Score {}

impl Ord for Score {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match self.as_doubles(*other) {
            Some((own, other)) => own.partial_cmp(&other).unwrap_or(Ordering::Equal),
            None => self.cmp_with_integer(*other),
        }
    }
}

impl PartialOrd for Score {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }

    #[inline]
    fn lt(&self, other: &Self) -> bool {
        self.as_doubles(*other).map_or_else(|| self.cmp(other).is_lt(), |(own, other)| own < other)
    }

    #[inline]
    fn le(&self, other: &Self) -> bool {
        self.as_doubles(*other).map_or_else(|| self.cmp(other).is_le(), |(own, other)| own <= other)
    }
}

impl From<i32> for Score {
    fn from(value: i32) -> Self {
        Self::double(value.into())
    }
}

impl std::fmt::Debug for Score {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.is_integer() { write!(f, "Score({self})") } else { write!(f, "Score({:?})", self.get()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_and_doubles_compare_exactly() {
        let (double, integer) = (|value| Score::new(value).unwrap(), Score::integer);
        let ascending = [
            Score::MIN,
            double(-1e19),
            integer(i64::MIN),
            integer(i64::MIN + 1),
            double(-0.5),
            integer(0),
            double(0.5),
            Score::from_integer(1 << 53),
            integer((1 << 53) + 1),
            integer(i64::MAX),
            Score::from_integer(i64::MAX),
            Score::MAX,
        ];
        for (place, score) in ascending.iter().enumerate() {
            for (other_place, other) in ascending.iter().enumerate() {
                assert_eq!(score.cmp(other), place.cmp(&other_place), "{score} and {other}");
                assert_eq!((score == other, score < other), (place == other_place, place < other_place));
            }
        }
        assert_eq!(integer(i64::MIN), Score::from_integer(i64::MIN));
        assert_eq!([1 << 60, (1 << 60) + 1].map(|it| integer(it).exact_double().is_some()), [true, false]);
    }
}
