//! Statistics of the scores or the values in a range, whole or by interval.

use std::ops::Range;

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;

use super::intervals::Intervals;
use super::{Outcome, Reader, SCORE_BYTES, score_ranks};
use crate::protocol::{Bucket, Error, Order, Reply, Score, ScoreRange, Stats, limits};
use crate::zset::{Segment, SortedSet};

/// The most that either protocol takes for a bucket besides its quantiles.
const BUCKET_BYTES: usize = 16 + 5 * SCORE_BYTES;
/// For more quantiles than this, one sort is quicker than a selection for each.
const MAX_SELECTED: usize = 8;

/// The running summary of some values.
#[derive(Clone, Copy)]
struct Totals {
    size: u64,
    sum: f64,
    lowest: f64,
    highest: f64,
}

impl Totals {
    const NONE: Self = Self { size: 0, sum: 0.0, lowest: f64::INFINITY, highest: f64::NEG_INFINITY };

    /// Out of line, the loop keeps its totals in registers.
    #[inline(never)]
    fn add(&mut self, segment: Segment<'_>) {
        let Self { mut sum, mut lowest, mut highest, .. } = *self;
        let size = self.size + segment.size() as u64;
        segment.for_each_value(
            #[inline(always)]
            |value| {
                sum += value;
                // A branch that is seldom taken is quicker than a chain of minimums and maximums.
                if value < lowest || value > highest {
                    std::hint::cold_path();
                    (lowest, highest) = (lowest.min(value), highest.max(value));
                }
            },
        );
        *self = Self { size, sum, lowest, highest };
    }

    fn bucket(self, start: Score) -> Bucket {
        let Self { size, sum, lowest, highest } = self;
        Bucket { start, size, sum, lowest: as_score(lowest), highest: as_score(highest) }
    }
}

fn as_score(value: f64) -> Score {
    Score::new(value).unwrap_or_default()
}

/// The ranks must not be empty.
fn summarize(set: &SortedSet, ranks: Range<usize>, of_values: bool, start: Score) -> Bucket {
    if of_values {
        let mut totals = Totals::NONE;
        set.for_each_segment(ranks, |segment| totals.add(segment));
        return totals.bucket(start);
    }
    let [lowest, highest] = [ranks.start, ranks.end - 1].map(|rank| set.entry(rank).score);
    Bucket { start, size: ranks.len() as u64, sum: sum_of_scores(set, ranks), lowest, highest }
}

fn bucket_scores(
    set: &SortedSet,
    mut ranks: Range<usize>,
    intervals: Intervals,
    mut emit: impl FnMut(Bucket),
) {
    while !ranks.is_empty() {
        let interval = intervals.around(set.entry(ranks.start).score);
        let end = set.count_below(interval.last, true).min(ranks.end);
        emit(summarize(set, ranks.start..end, false, interval.start));
        ranks.start = end;
    }
}

/// It makes one pass, since seeking each bucket's end would cost more than a small bucket does.
fn bucket_values(set: &SortedSet, ranks: Range<usize>, intervals: Intervals, mut emit: impl FnMut(Bucket)) {
    if ranks.is_empty() {
        return;
    }
    let (mut interval, mut totals) = (intervals.around(set.entry(ranks.start).score), Totals::NONE);
    set.for_each_segment(ranks, |mut segment| {
        totals.add(segment.take_up_to(interval.last));
        while let Some(score) = segment.first_score() {
            emit(totals.bucket(interval.start));
            (interval, totals) = (intervals.around(score), Totals::NONE);
            totals.add(segment.take_up_to(interval.last));
        }
    });
    emit(totals.bucket(interval.start));
}

/// The quantiles of one bucket after another. Their entries are consecutive, from the rank `first`.
fn quantiles<'a>(
    set: &SortedSet,
    mut first: usize,
    buckets: &[Bucket],
    of_values: bool,
    fractions: &[Score],
    scratch: &'a Bump,
) -> &'a [Score] {
    if fractions.is_empty() {
        return &[];
    }
    let mut quantiles = BumpVec::with_capacity_in(buckets.len() * fractions.len(), scratch);
    let mut values = BumpVec::new_in(scratch);
    for size in buckets.iter().map(|bucket| bucket.size as usize) {
        let indexes = fractions.iter().map(|&fraction| quantile_index(fraction, size));
        if of_values {
            values.clear();
            values.reserve(size);
            set.for_each_value(first..first + size, |value| values.push(value));
            select(&mut values, indexes, |value| quantiles.push(as_score(value)));
        } else {
            quantiles.extend(indexes.map(|index| set.entry(first + index).score));
        }
        first += size;
    }
    quantiles.into_bump_slice()
}

/// Visits the values that a sort would put at some indexes.
fn select(values: &mut [f64], indexes: impl ExactSizeIterator<Item = usize>, mut visit: impl FnMut(f64)) {
    if indexes.len() > MAX_SELECTED {
        values.sort_unstable_by(f64::total_cmp);
        indexes.for_each(|index| visit(values[index]));
    } else {
        indexes.for_each(|index| visit(*values.select_nth_unstable_by(index, f64::total_cmp).1));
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
        let (intervals, ranks) = (Intervals::new(set.kind(), width)?, score_ranks(set, range)?);
        let most = limits::REPLY.max / (BUCKET_BYTES + fractions.len() * SCORE_BYTES);
        self.engine.with_read_scratch(|scratch| {
            let mut buckets = BumpVec::new_in(scratch);
            let emit = |bucket| {
                if buckets.len() <= most {
                    buckets.push(bucket);
                }
            };
            if of_values {
                bucket_values(set, ranks.clone(), intervals, emit);
            } else {
                bucket_scores(set, ranks.clone(), intervals, emit);
            }
            if buckets.len() > most {
                return Err(limits::REPLY.error());
            }
            self.reply
                .buckets(&buckets, quantiles(set, ranks.start, &buckets, of_values, fractions, scratch));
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
        let ranks = score_ranks(set, range)?;
        if ranks.is_empty() {
            self.reply.stats(Stats::default(), fractions.iter().map(|_| None));
            return Ok(());
        }
        let whole @ Bucket { size, sum, lowest, highest, .. } =
            summarize(set, ranks.clone(), of_values, range.min);
        let stats = Stats { size, sum, lowest: Some(lowest), highest: Some(highest) };
        self.engine.with_read_scratch(|scratch| {
            let quantiles = quantiles(set, ranks.start, &[whole], of_values, fractions, scratch);
            self.reply.stats(stats, quantiles.iter().copied().map(Some));
        });
        Ok(())
    }
}
