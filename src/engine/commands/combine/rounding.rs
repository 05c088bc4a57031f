//! A result's scores are doubles, so combining `INT64` sets must check that no integer was rounded.

use super::{Input, Outcome, Scored};
use crate::protocol::{Aggregate, Error, Score};
use crate::zset::SortedSet;

/// A double holds every integer below this.
const EXACT_INTEGERS_END: f64 = (1u64 << 53) as f64;

/// Refuses a result for which an integer was rounded: a score of an `INT64` input, or a sum or whole multiple
/// of such scores alone.
pub(super) fn check_unrounded(inputs: &[Input<'_>], aggregate: Aggregate, result: &[Scored<'_>]) -> Outcome {
    let reach = |(set, weight): (&SortedSet, f64)| {
        let magnitude = |rank| set.entry(rank).score.get().abs();
        magnitude(0).max(magnitude(set.len() - 1)) * weight.abs().max(1.0)
    };
    let integer_inputs = inputs
        .iter()
        .filter_map(|input| Some((input.set.sorted().filter(|set| set.kind().is_integer())?, input.weight)));
    if aggregate == Aggregate::Count || integer_inputs.map(reach).sum::<f64>() < EXACT_INTEGERS_END {
        return Ok(());
    }
    let is_unrounded = |entry: &Scored<'_>| {
        let mut terms =
            inputs.iter().filter_map(|input| Some((input.set.score(entry.member)?, input.weight)));
        let exact = terms.clone().map(|(score, weight)| {
            let weight = Score::new(weight)?.exact_integer().filter(|_| score.is_integer())?;
            Some(i128::from(score.exact_integer()?) * i128::from(weight))
        });
        let exact = exact.reduce(|a, b| match aggregate {
            Aggregate::Min => Some(a?.min(b?)),
            Aggregate::Max => Some(a?.max(b?)),
            _ => a?.checked_add(b?),
        });
        exact.flatten().is_none_or(|exact| exact == entry.score as i128)
            && terms.all(|(score, _)| score.exact_double().is_some())
    };
    if result.iter().all(is_unrounded) {
        return Ok(());
    }
    Err(Error::invalid("the result's scores are doubles, which would round an integer"))
}
