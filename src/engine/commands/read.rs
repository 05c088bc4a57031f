//! Reading one sorted set.

use fastrand::Rng;
use foldhash::HashMap;

use super::{
    Outcome, Reader, SCORE_BYTES, check_lexical, check_positive, check_range_reply, check_reply, list,
    overhead_bytes, score_ranks, select,
};
use crate::engine::Glob;
use crate::protocol::{LexRange, Listing, Order, Reply, ScoreRange, Selection, Value, limits};
use crate::zset::{LOOKAHEAD, SortedSet, Target};

/// The members, with what is needed of each prefetched.
#[inline]
pub fn loading_ahead<'a>(
    set: &'a SortedSet,
    members: &'a [&'a [u8]],
    target: fn(&'a [u8]) -> Target<'a>,
) -> impl ExactSizeIterator<Item = &'a [u8]> {
    members.iter().enumerate().map(move |(index, &member)| {
        if index % LOOKAHEAD == 0 {
            set.look_ahead(members[index..].iter().map(|&member| target(member)));
        }
        member
    })
}

impl<R: Reply> Reader<'_, R> {
    #[inline]
    pub fn card(&mut self, key: &[u8]) -> Outcome {
        self.reply.count(self.sorted_set(key)?.len());
        Ok(())
    }

    #[inline]
    pub fn score(&mut self, key: &[u8], member: &[u8]) -> Outcome {
        match self.sorted_set(key)?.score(member) {
            Some(score) => self.reply.score(score),
            None => self.reply.null(),
        }
        Ok(())
    }

    pub fn scores(&mut self, key: &[u8], members: &[&[u8]]) -> Outcome {
        let set = self.sorted_set(key)?;
        limits::REPLY.check(members.len() * SCORE_BYTES)?;
        self.reply.scores(loading_ahead(set, members, Target::Member).map(|member| set.score(member)));
        Ok(())
    }

    #[inline]
    pub fn rank(&mut self, key: &[u8], member: &[u8], order: Order, with_score: bool) -> Outcome {
        let set = self.sorted_set(key)?;
        match set.rank(member).map(|(rank, score)| (set.orient(rank..rank + 1, order).start, score)) {
            Some((position, score)) if with_score => self.reply.rank(position as u64, score),
            Some((position, _)) => self.reply.count(position),
            None if with_score => self.reply.null_list(),
            None => self.reply.null(),
        }
        Ok(())
    }

    pub fn count(&mut self, key: &[u8], range: ScoreRange) -> Outcome {
        self.reply.count(score_ranks(self.sorted_set(key)?, range)?.len());
        Ok(())
    }

    pub fn lex_count(&mut self, key: &[u8], range: LexRange<'_>) -> Outcome {
        let set = self.sorted_set(key)?;
        check_lexical(set)?;
        self.reply.count(set.lex_ranks(range).len());
        Ok(())
    }

    pub fn range(&mut self, key: &[u8], selection: Selection<'_>, with_scores: bool) -> Outcome {
        let set = self.sorted_set(key)?;
        let ranks = select(set, &selection)?;
        check_range_reply(self.reply, set, ranks.clone(), with_scores)?;
        list(self.reply, set.entries(ranks, selection.order()), with_scores);
        Ok(())
    }

    pub fn range_of_existing(&mut self, key: &[u8], selection: Selection<'_>, with_scores: bool) -> Outcome {
        if self.value(key).is_some() {
            return self.range(key, selection, with_scores);
        }
        self.reply.null_list();
        Ok(())
    }

    pub fn random_members(&mut self, key: &[u8], take: Option<i64>, with_scores: bool) -> Outcome {
        let set = self.sorted_set(key)?;
        let mut random = self.random();
        let Some(take) = take else {
            self.reply.optional_bytes((!set.is_empty()).then(|| set.entry(random.usize(..set.len())).member));
            return Ok(());
        };
        let count = if set.is_empty() { 0 } else { take.unsigned_abs() as usize };
        if take > 0 && count >= set.len() {
            return self.range(
                key,
                Selection::Rank { start: 0, stop: -1, order: Order::Ascending },
                with_scores,
            );
        }
        let overhead = overhead_bytes(with_scores);
        limits::REPLY.check(count.saturating_mul(overhead))?;
        let picks = picks(set.len(), count, take < 0, random).map(|rank| set.entry(rank));
        if count.saturating_mul(set.stored_bytes().min(limits::VALUE.max) + overhead) > limits::REPLY.max {
            check_reply(picks.clone().map(|entry| entry.member), with_scores)?;
        }
        list(self.reply, picks, with_scores);
        Ok(())
    }

    pub fn scan_sorted_set(
        &mut self,
        key: &[u8],
        cursor: u64,
        page_size: u64,
        pattern: &[u8],
        with_scores: bool,
    ) -> Outcome {
        check_positive(page_size, "syntax error")?;
        let (set, mut glob, mut page) = (self.sorted_set(key)?, Glob::new(pattern)?, Vec::new());
        let cursor =
            set.scan(cursor, page_size, |entry| page.extend(glob.matches(entry.member).then_some(entry)));
        let members = page.iter().map(|entry| entry.member);
        check_reply(members.clone(), with_scores)?;
        if with_scores {
            self.reply.entries(Listing::Page { cursor }, page.into_iter());
        } else {
            self.reply.members(Some(cursor), members);
        }
        Ok(())
    }

    pub fn sorted_set_memory(&mut self, key: &[u8]) -> Outcome {
        let set = self.sorted_set(key)?;
        if set.is_empty() {
            self.reply.null();
            return Ok(());
        }
        let footprint = set.footprint();
        self.reply.value(&Value::map([
            ("member_count", set.len().into()),
            ("kind", set.kind().name().into()),
            ("encoding", if set.is_compact() { "compact" } else { "indexed" }.into()),
            ("score_width", set.score_width().into()),
            ("member_storage_allocated_bytes", footprint.blocks.into()),
            ("member_index_allocated_bytes", footprint.member_index.into()),
            ("score_index_allocated_bytes", footprint.score_index.into()),
            ("rank_location_cache_allocated_bytes", footprint.rank_links.into()),
            ("total_allocated_bytes", footprint.total().into()),
        ]));
        Ok(())
    }
}

/// `count` random ranks below `len`. Without repeats it is a shuffle that records only what it swapped.
fn picks(
    len: usize,
    count: usize,
    repeats: bool,
    mut random: Rng,
) -> impl ExactSizeIterator<Item = usize> + Clone {
    let mut swapped = HashMap::<usize, usize>::default();
    (0..count).map(move |drawn| {
        if repeats {
            return random.usize(..len);
        }
        let chosen = random.usize(drawn..len);
        let displaced = swapped.get(&drawn).copied().unwrap_or(drawn);
        swapped.insert(chosen, displaced).unwrap_or(chosen)
    })
}
