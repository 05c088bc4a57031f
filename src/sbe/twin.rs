//! A score on the wire. A double cannot hold every 64-bit integer, so since version 2 each score field has a
//! *twin*: an int64 field beside it. The twin applies if the double is NaN or is the nearest double to it, so a
//! twin that is left at zero never changes a number.

use crate::protocol::Score;

/// The schema version that has twins.
pub const SINCE_VERSION: u16 = 2;
/// SBE's null for an int64. It means the score `i64::MIN` only if the double has that value too.
pub const NULL: i64 = i64::MIN;

/// The twin that marks a double as [rounded](Score::is_rounded). That double is never the nearest to it.
#[inline(always)]
fn rounded_mark(double: f64) -> i64 {
    if double == i64::MAX as f64 { -i64::MAX } else { i64::MAX }
}

/// Whether a score's twin carries information: that it is an integer, or that it was rounded.
#[inline(always)]
pub fn is_used(score: Score) -> bool {
    score.is_integer() || score.is_rounded()
}

/// Whether a double alone would change the score, or lose the mark that it was rounded.
#[inline(always)]
pub fn is_needed(score: Score) -> bool {
    score.is_rounded() || score.exact_double().is_none()
}

/// The double to send, or NaN for an integer that must not be rounded.
#[inline(always)]
pub fn double(score: impl Into<Option<Score>>) -> f64 {
    score.into().and_then(Score::permitted_double).unwrap_or(f64::NAN)
}

/// The twin to send.
#[inline(always)]
pub fn integer(score: impl Into<Option<Score>>) -> i64 {
    match score.into() {
        Some(score) if score.is_integer() => score.exact_integer().unwrap_or(NULL),
        Some(score) if score.is_rounded() => rounded_mark(score.get()),
        // The null twin equals this one double, so the receiver would read the score as an integer.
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
        (Some(score), Some(twin)) if twin as f64 == double => Some(if score.exact_integer() == Some(twin) {
            Score::integer(twin)
        } else {
            Score::roundable(twin)
        }),
        (Some(score), Some(twin)) if twin == rounded_mark(double) => Some(score.rounded()),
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
        let integers = integers.map(Score::integer).into_iter().chain(integers.map(Score::roundable));
        let traits = |it: Score| (it, it.is_integer(), it.is_rounded(), it.permitted_double());
        for score in doubles.chain(integers).chain(rounded).map(Some).chain([None]) {
            assert_eq!(join(double(score), Some(integer(score))).map(traits), score.map(traits));
        }
    }

    #[test]
    fn a_stale_twin_changes_no_number() {
        for (double, twin) in [(1.5, 0), (1.5, 1), (7.0, 8), (9_007_199_254_740_992.0, (1 << 53) + 2)] {
            assert_eq!(join(double, Some(twin)), Score::new(double));
        }
    }
}
