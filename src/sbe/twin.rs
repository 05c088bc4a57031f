//! A score on the wire: a double, and since version 2 its twin, an int64. The twin applies if the double is NaN
//! or equals it, so a stale or zero twin never changes a number.

use crate::protocol::Score;

/// The schema version that has twins.
pub const SINCE_VERSION: u16 = 2;
/// SBE's null. It is also the lowest integer, whose double tells the two apart.
pub const NULL: i64 = i64::MIN;
/// Beside a double that is not NaN, this marks [`Score::is_rounded`].
const ROUNDED: i64 = i64::MAX;

/// Whether a score's twin says anything.
#[inline(always)]
pub fn is_used(score: Score) -> bool {
    score.is_integer() || score.is_rounded()
}

/// Whether a double alone would lose something of a score.
#[inline(always)]
pub fn is_needed(score: Score) -> bool {
    score.is_rounded() || score.exact_double().is_none()
}

/// The double to send: exact, or else NaN.
#[inline(always)]
pub fn double(score: impl Into<Option<Score>>) -> f64 {
    score.into().and_then(Score::exact_double).unwrap_or(f64::NAN)
}

/// The twin to send.
#[inline(always)]
pub fn integer(score: impl Into<Option<Score>>) -> i64 {
    match score.into() {
        Some(score) if score.is_integer() => score.exact_integer().unwrap_or(NULL),
        Some(score) if score.is_rounded() => ROUNDED,
        // Null would equal this double, and so make an integer of it.
        Some(score) if score.get() == NULL as f64 => 0,
        _ => NULL,
    }
}

/// The score that was sent, if any. `twin` is `None` in a block without twins.
#[inline(always)]
pub fn join(double: f64, twin: Option<i64>) -> Option<Score> {
    match (Score::new(double), twin) {
        (score, None) => score,
        (None, Some(twin)) => (twin != NULL).then(|| Score::integer(twin)),
        (Some(score), Some(ROUNDED)) => Some(score.rounded()),
        (Some(_), Some(twin)) if twin as f64 == double && double as i64 == twin => Some(Score::integer(twin)),
        (score, Some(_)) => score,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_score_comes_back_as_it_was() {
        let integers = [i64::MIN, i64::MIN + 1, -1, 0, 1 << 53, (1 << 53) + 1, 1 << 60, i64::MAX];
        let doubles = integers.map(Score::from_integer).into_iter().chain([Score::MIN, Score::MAX]);
        let rounded = integers.map(|integer| Score::from_integer(integer).rounded());
        let traits = |score: Score| (score, score.is_integer(), score.is_rounded());
        for score in doubles.chain(integers.map(Score::integer)).chain(rounded).map(Some).chain([None]) {
            assert_eq!(join(double(score), Some(integer(score))).map(traits), score.map(traits));
        }
    }

    #[test]
    fn a_stale_twin_changes_no_number() {
        for (double, twin) in [(1.5, 0), (1.5, 1), (7.0, 8), (9_007_199_254_740_992.0, (1 << 53) + 1)] {
            assert_eq!(join(double, Some(twin)), Score::new(double));
        }
    }
}
