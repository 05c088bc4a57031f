//! Tie-aware ranks, neighbours and statistics.

use super::read::loading_ahead;
use super::{Outcome, Reader, SCORE_BYTES, check_range_reply};
use crate::protocol::{Error, Listing, Order, Reply, Score, ScoreRange, Standing, Stats, limits};
use crate::zset::Target;

/// The most that either protocol takes for two ranks and a score.
const STANDING_BYTES: usize = 32 + SCORE_BYTES;

impl<R: Reply> Reader<'_, R> {
    pub fn standings(&mut self, key: &[u8], order: Order, members: &[&[u8]]) -> Outcome {
        let set = self.sorted_set(key)?;
        limits::REPLY.check(members.len() * STANDING_BYTES)?;
        self.reply.standings(loading_ahead(set, members, Target::RankOf).map(|member| {
            let Some((rank, score)) = set.rank(member) else { return Standing::default() };
            let (position, better) = match order {
                Order::Ascending => (rank, set.count_below(score, false)),
                Order::Descending => (set.len() - 1 - rank, set.len() - set.count_below(score, true)),
            };
            Standing { position: position as u64, shared_rank: better as u64, score: Some(score) }
        }));
        Ok(())
    }

    pub fn around(&mut self, key: &[u8], order: Order, member: &[u8], before: u64, after: u64) -> Outcome {
        let set = self.sorted_set(key)?;
        let Some((rank, _)) = set.rank(member) else {
            self.reply.null_list();
            return Ok(());
        };
        let own = set.orient(rank..rank + 1, order);
        let positions =
            own.start.saturating_sub(before as usize)..own.end.saturating_add(after as usize).min(set.len());
        let ranks = set.orient(positions.clone(), order);
        check_range_reply(set, ranks.clone(), true)?;
        self.reply
            .entries(Listing::Around { first_position: positions.start as u64 }, set.entries(ranks, order));
        Ok(())
    }

    pub fn stats(&mut self, key: &[u8], range: ScoreRange, quantiles: &[Score]) -> Outcome {
        if quantiles.iter().any(|fraction| !(Score::ZERO..=Score::ONE).contains(fraction)) {
            return Err(Error::invalid("quantile must be between 0 and 1"));
        }
        limits::REPLY.check(quantiles.len() * SCORE_BYTES)?;
        let set = self.sorted_set(key)?;
        let ranks = set.score_ranks(range);
        let nth =
            |ordinal: usize| (!ranks.is_empty()).then(|| set.entry(ranks.start + ordinal.max(1) - 1).score);
        let mut sum = 0.0;
        set.entries(ranks.clone(), Order::Ascending).for_each_score(|score| sum += score.get());
        let stats = Stats { size: ranks.len() as u64, sum, lowest: nth(1), highest: nth(ranks.len()) };
        self.reply.stats(
            stats,
            quantiles.iter().map(|fraction| nth(quantile_ordinal(fraction.get(), ranks.len()))),
        );
        Ok(())
    }
}

/// ⌈fraction · count⌉ for the decimal that the user wrote: in doubles, 0.07 · 100 is just above 7.
fn quantile_ordinal(fraction: f64, count: usize) -> usize {
    let ordinal = (fraction * count as f64).ceil() as usize;
    ordinal - usize::from(ordinal > 0 && (ordinal - 1) as f64 / count as f64 >= fraction)
}
