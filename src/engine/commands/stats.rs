//! Statistics of the scores or the values in a range, whole or by interval.

use std::ops::Range;

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;

use super::intervals::Intervals;
use super::{Outcome, Reader, SCORE_BYTES};
use crate::protocol::{Bucket, Error, Order, Reply, Score, ScoreRange, Stats, limits};
use crate::zset::SortedSet;

/// The most that either protocol takes for a bucket besides its quantiles.
const BUCKET_BYTES: usize = 16 + 5 * SCORE_BYTES;
/// For more quantiles than this, one sort is quicker than a selection for each.
const MAX_SELECTED: usize = 8;

/// Summarises runs of ranks, and gathers the quantiles of one after another.
struct Summaries<'a> {
    set: &'a SortedSet,
    of_values: bool,
    fractions: &'a [Score],
    quantiles: BumpVec<'a, Score>,
    /// The values of one run, while its quantiles are selected.
    values: BumpVec<'a, f64>,
}

impl<'a> Summaries<'a> {
    fn new(set: &'a SortedSet, of_values: bool, fractions: &'a [Score], scratch: &'a Bump) -> Self {
        Self {
            set,
            of_values,
            fractions,
            quantiles: BumpVec::new_in(scratch),
            values: BumpVec::new_in(scratch),
        }
    }

    /// The ranks must not be empty.
    fn add(&mut self, start: Score, ranks: Range<usize>) -> Bucket {
        let size = ranks.len() as u64;
        let (sum, lowest, highest) =
            if self.of_values { self.add_values(ranks) } else { self.add_scores(ranks) };
        Bucket { start, size, sum, lowest, highest }
    }

    fn add_scores(&mut self, ranks: Range<usize>) -> (f64, Score, Score) {
        let nth = |index: usize| self.set.entry(ranks.start + index).score;
        self.quantiles
            .extend(self.fractions.iter().map(|&fraction| nth(quantile_index(fraction, ranks.len()))));
        (sum_of_scores(self.set, ranks.clone()), nth(0), nth(ranks.len() - 1))
    }

    fn add_values(&mut self, ranks: Range<usize>) -> (f64, Score, Score) {
        let as_score = |value| Score::new(value).unwrap_or_default();
        if !self.fractions.is_empty() {
            let values = &mut self.values;
            values.clear();
            values.reserve(ranks.len());
            self.set.for_each_value(ranks.clone(), |value| values.push(value));
            let is_sorted = self.fractions.len() > MAX_SELECTED;
            if is_sorted {
                values.sort_unstable_by(f64::total_cmp);
            }
            self.quantiles.extend(self.fractions.iter().map(|&fraction| {
                let index = quantile_index(fraction, values.len());
                as_score(if is_sorted {
                    values[index]
                } else {
                    *values.select_nth_unstable_by(index, f64::total_cmp).1
                })
            }));
        }
        let (mut sum, mut lowest, mut highest) = (0.0, f64::INFINITY, f64::NEG_INFINITY);
        // No value is NaN, so plain comparisons do, and they are quicker than `min` and `max`.
        self.set.for_each_value(ranks, |value| {
            sum += value;
            lowest = if value < lowest { value } else { lowest };
            highest = if value > highest { value } else { highest };
        });
        (sum, as_score(lowest), as_score(highest))
    }
}

/// Integers add up exactly, and are rounded once.
fn sum_of_scores(set: &SortedSet, ranks: Range<usize>) -> f64 {
    let entries = set.entries(ranks, Order::Ascending);
    if set.kind().is_integer() {
        let mut sum = 0;
        entries.for_each_score(|score| sum += i128::from(score.exact_integer().unwrap_or(0)));
        return sum as f64;
    }
    let mut sum = 0.0;
    entries.for_each_score(|score| sum += score.get());
    sum
}

/// The index of the ⌈fraction · count⌉th of `count` sorted items, for the decimal that the user wrote: in
/// doubles, 0.07 · 100 is just above 7.
fn quantile_index(fraction: Score, count: usize) -> usize {
    let index = ((fraction.get() * count as f64).ceil() as usize).saturating_sub(1);
    index - usize::from(index > 0 && index as f64 / count as f64 >= fraction.get())
}

fn check_fractions(fractions: &[Score]) -> Outcome {
    if fractions.iter().any(|fraction| !(Score::ZERO..=Score::ONE).contains(fraction)) {
        return Err(Error::invalid("quantile must be between 0 and 1"));
    }
    limits::REPLY.check(fractions.len() * SCORE_BYTES)
}

impl<R: Reply> Reader<'_, R> {
    pub fn stats(&mut self, key: &[u8], range: ScoreRange, quantiles: &[Score]) -> Outcome {
        self.whole_stats(key, range, false, quantiles)
    }

    pub fn value_stats(&mut self, key: &[u8], range: ScoreRange, quantiles: &[Score]) -> Outcome {
        self.whole_stats(key, range, true, quantiles)
    }

    pub fn buckets(
        &mut self,
        key: &[u8],
        range: ScoreRange,
        width: Score,
        of_values: bool,
        fractions: &[Score],
    ) -> Outcome {
        check_fractions(fractions)?;
        let set = self.sorted_set(key)?;
        let (intervals, mut ranks) = (Intervals::new(set.kind(), width)?, set.score_ranks(range));
        self.engine.with_read_scratch(|scratch| {
            let mut summaries = Summaries::new(set, of_values, fractions, scratch);
            let mut buckets = BumpVec::new_in(scratch);
            while !ranks.is_empty() {
                limits::REPLY.check((buckets.len() + 1) * (BUCKET_BYTES + fractions.len() * SCORE_BYTES))?;
                let interval = intervals.around(set.entry(ranks.start).score);
                let end = set.count_below(interval.end, interval.includes_end).min(ranks.end);
                buckets.push(summaries.add(interval.start, ranks.start..end));
                ranks.start = end;
            }
            self.reply.buckets(&buckets, &summaries.quantiles);
            Ok(())
        })
    }

    fn whole_stats(
        &mut self,
        key: &[u8],
        range: ScoreRange,
        of_values: bool,
        fractions: &[Score],
    ) -> Outcome {
        check_fractions(fractions)?;
        let set = self.sorted_set(key)?;
        let ranks = set.score_ranks(range);
        if ranks.is_empty() {
            self.reply.stats(Stats::default(), fractions.iter().map(|_| None));
            return Ok(());
        }
        self.engine.with_read_scratch(|scratch| {
            let mut summaries = Summaries::new(set, of_values, fractions, scratch);
            let Bucket { size, sum, lowest, highest, .. } = summaries.add(range.min, ranks);
            let stats = Stats { size, sum, lowest: Some(lowest), highest: Some(highest) };
            self.reply.stats(stats, summaries.quantiles.iter().copied().map(Some));
        });
        Ok(())
    }
}
