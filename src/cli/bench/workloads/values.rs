//! Requests on sets whose entries have values.

use crate::cli::bench::data::{Part, value};
use crate::cli::bench::draw::{At, Draw, Run, Step};

/// Gives a member another value, and leaves its score.
pub fn amend(draw: &mut Draw<'_>) -> Option<Step> {
    let run = draw.any_run(1);
    let (At { member, score, .. }, add) = (run.low, draw.data.add_command(run.key));
    Some(step!("{add} {score} {member} {}", draw.index).integer(0).undo(draw.restore(run)))
}

pub fn get(draw: &mut Draw<'_>) -> Option<Step> {
    let At { key, member, rank, .. } = draw.any();
    Some(step!("ZL.GET {key} {member}").values(2).score(value(Part::Valued, rank)))
}

pub fn range(draw: &mut Draw<'_>) -> Option<Step> {
    let Run { key, len, low, high } = draw.any_run(10);
    let last = value(Part::Valued, high.rank);
    Some(step!("ZRANGE {key} {} {} WITHVALUES", low.rank, high.rank).values(3 * len).score(last))
}

pub fn stats(draw: &mut Draw<'_>) -> Option<Step> {
    let Run { key, low, high, .. } = draw.any_run(100);
    let highest = (low.rank..=high.rank).map(|rank| value(Part::Valued, rank)).fold(f64::MIN, f64::max);
    Some(step!("ZL.STATS {key} {} {} VALUES QUANTILES 0.5 1", low.score, high.score).score(highest))
}

/// A thousand entries, in about ten buckets.
pub fn buckets(draw: &mut Draw<'_>) -> Option<Step> {
    let Run { key, low, high, .. } = draw.any_run(1000);
    let width = ((high.score - low.score) / 10.0).ceil().max(1.0);
    let bucket = |rank| (draw.at(key, rank).score / width).floor() as u64;
    let count = 1 + (low.rank..high.rank).filter(|&rank| bucket(rank) != bucket(rank + 1)).count();
    Some(step!("ZL.STATS {key} {} {} VALUES BUCKET {width}", low.score, high.score).values(5 * count))
}
