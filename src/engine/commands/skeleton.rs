//! SKELETON: each method moves to a file of its own, and this one goes.
#![allow(unused_variables, clippy::too_many_arguments)]

use super::{Outcome, Reader, Writer};
use crate::protocol::*;

impl<R: Reply> Reader<'_, R> {
    pub fn scores_and_values(&mut self, key: &[u8], members: &[&[u8]]) -> Outcome {
        Err(Error::syntax())
    }
    pub fn levels(&mut self, key: &[u8], order: Order, take: u64) -> Outcome {
        Err(Error::syntax())
    }
    pub fn valued_range(&mut self, key: &[u8], selection: Selection<'_>) -> Outcome {
        Err(Error::syntax())
    }
    pub fn value_stats(&mut self, key: &[u8], range: ScoreRange, quantiles: &[Score]) -> Outcome {
        Err(Error::syntax())
    }
    pub fn buckets(
        &mut self,
        key: &[u8],
        range: ScoreRange,
        width: Score,
        of_values: bool,
        quantiles: &[Score],
    ) -> Outcome {
        Err(Error::syntax())
    }
    pub fn combine_page(
        &mut self,
        combination: Combination<'_>,
        order: Order,
        limit: Limit,
        with_scores: bool,
    ) -> Outcome {
        Err(Error::syntax())
    }
}

impl<R: Reply> Writer<'_, R> {
    pub fn insert(
        &mut self,
        key: &[u8],
        entries: &[NewEntry<'_>],
        kind: Option<SetKind>,
        condition: Condition,
        count_changed: bool,
        increment: bool,
        expires_in_ms: Option<u64>,
    ) -> Outcome {
        Err(Error::syntax())
    }
    pub fn fill(
        &mut self,
        key: &[u8],
        end: End,
        limit: Score,
        quantity: u64,
        all_or_nothing: bool,
    ) -> Outcome {
        Err(Error::syntax())
    }
    pub fn fill_or_rest(
        &mut self,
        key: &[u8],
        end: End,
        limit: Score,
        quantity: u64,
        other: &[u8],
        member: &[u8],
        integers: bool,
    ) -> Outcome {
        Err(Error::syntax())
    }
}
