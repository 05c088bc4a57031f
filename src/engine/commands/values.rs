//! Reading entries with their values.

use super::read::loading_ahead;
use super::{Outcome, Reader, SCORE_BYTES, check_range_bytes, overhead_bytes, select};
use crate::protocol::{Reply, Selection, limits};
use crate::sbe::message::{ScoreAndValue, ScoresAndValuesReply, ValuedEntriesReply, ValuedEntry};
use crate::zset::{Row, Target};

impl<R: Reply> Reader<'_, R> {
    pub fn scores_and_values(&mut self, key: &[u8], members: &[&[u8]]) -> Outcome {
        let set = self.sorted_set(key)?;
        limits::REPLY.check(members.len() * (4 + 2 * SCORE_BYTES))?;
        let entries = loading_ahead(set, members, Target::Member).map(|member| {
            let (score, value) = set.get(member).map(|columns| (columns.score, columns.value)).unzip();
            ScoreAndValue { score, value }
        });
        self.engine.with_read_scratch(|scratch| {
            self.reply.shaped(&ScoresAndValuesReply { entries: scratch.alloc_slice_fill_iter(entries) });
        });
        Ok(())
    }

    pub fn valued_range(&mut self, key: &[u8], selection: Selection<'_>) -> Outcome {
        let set = self.sorted_set(key)?;
        let ranks = select(set, &selection)?;
        check_range_bytes(set, ranks.clone(), overhead_bytes(true) + SCORE_BYTES)?;
        let entries = set.entries(ranks, selection.order()).rows().map(|Row { member, columns }| {
            ValuedEntry { member, score: columns.score, value: columns.value }
        });
        self.engine.with_read_scratch(|scratch| {
            self.reply.shaped(&ValuedEntriesReply { entries: scratch.alloc_slice_fill_iter(entries) });
        });
        Ok(())
    }
}
