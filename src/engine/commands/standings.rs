//! Tie-aware ranks and neighbours.

use super::read::loading_ahead;
use super::{Outcome, Reader, SCORE_BYTES, check_range_reply};
use crate::protocol::{Listing, Order, Reply, Standing, limits};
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
        check_range_reply(self.reply, set, ranks.clone(), true)?;
        self.reply
            .entries(Listing::Around { first_position: positions.start as u64 }, set.entries(ranks, order));
        Ok(())
    }
}
