//! Taking entries from the ends of sorted sets.

use std::ops::Range;

use super::{Outcome, SetEditor, Writer, check_positive, check_range_reply, select};
use crate::protocol::{End, Limit, Listing, Order, Reply, Score, ScoreRange, Selection};
use crate::zset::SortedSet;

/// Replies with some ranks and removes them.
#[inline]
fn pop_ranks(
    set: &mut SetEditor<'_>,
    ranks: Range<usize>,
    order: Order,
    listing: Listing<'_>,
    reply: &mut impl Reply,
) -> Outcome {
    check_range_reply(reply, set, ranks.clone(), true)?;
    reply.entries(listing, set.entries(ranks.clone(), order));
    set.remove_range(ranks);
    Ok(())
}

fn first_in(range: ScoreRange, order: Order, take: u64) -> Selection<'static> {
    Selection::Score { range, order, limit: Limit { skip: 0, take: Some(take) } }
}

/// The first `take` entries whose score, as a Unix time, has come.
pub fn due_ranks(set: &SortedSet, now_ms: i64, take: u64) -> Range<usize> {
    set.select(&first_in(
        ScoreRange::inclusive(Score::MIN, Score::from_integer(now_ms)),
        Order::Ascending,
        take,
    ))
}

impl<R: Reply> Writer<'_, R> {
    pub fn pop(&mut self, key: &[u8], end: End, take: Option<u64>) -> Outcome {
        self.pop_as(key, end, take, if take.is_some() { Listing::Plain } else { Listing::Single })
    }

    pub fn pop_first(
        &mut self,
        keys: &[&[u8]],
        end: End,
        take: Option<u64>,
        _block_ms: Option<u64>,
    ) -> Outcome {
        check_positive(take.unwrap_or(1), "count should be greater than 0")?;
        for key in keys {
            if !self.engine.sorted_set(key, self.now_ms)?.is_empty() {
                return self.pop_as(key, end, take, Listing::Popped { key, single: take.is_none() });
            }
        }
        self.reply.null_list();
        Ok(())
    }

    pub fn pop_by_score(&mut self, key: &[u8], end: End, range: ScoreRange, take: u64) -> Outcome {
        let selection = first_in(range, end.inward(), take);
        self.change_set(key, |set, reply| {
            pop_ranks(set, select(set, &selection)?, end.inward(), Listing::Plain, reply)
        })
    }

    pub fn pop_due(
        &mut self,
        key: &[u8],
        take: u64,
        lease_ms: Option<u64>,
        _block_ms: Option<u64>,
    ) -> Outcome {
        check_positive(take, "count should be greater than 0")?;
        check_positive(lease_ms.unwrap_or(1), "lease should be greater than 0")?;
        let (now_ms, until) = (self.now_ms, lease_ms.map(|lease_ms| self.due_in(lease_ms)));
        self.change_set(key, |set, reply| {
            let ranks = due_ranks(set, now_ms, take);
            let Some(until) = until else {
                return pop_ranks(set, ranks, Order::Ascending, Listing::Plain, reply);
            };
            check_range_reply(reply, set, ranks.clone(), true)?;
            let score = set.kind().admit(until)?;
            reply.entries(Listing::Plain, set.entries(ranks.clone(), Order::Ascending));
            let mut member = Vec::new();
            // A lease moves its entry behind all that are due, so the next one is the first again.
            for _ in ranks {
                set.entries(0..1, Order::Ascending).for_each(|first| first.member.clone_into(&mut member));
                set.update(&member, |_| Some(score));
            }
            Ok(())
        })
    }

    #[inline]
    fn pop_as(&mut self, key: &[u8], end: End, take: Option<u64>, listing: Listing<'_>) -> Outcome {
        let order = end.inward();
        self.change_set(key, |set, reply| {
            pop_ranks(set, set.first(take.unwrap_or(1), order), order, listing, reply)
        })
    }
}
