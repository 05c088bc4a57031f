//! An order book's commands: depth and matching. Scores are prices, and values are quantities.

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;

use super::add::check_room;
use super::{Outcome, Reader, SCORE_BYTES, SetEditor, Writer, check_bounds, check_kind};
use crate::protocol::{End, Error, Order, Reply, Score, ScoreRange, SetKind, limits};
use crate::sbe::message::{Fill, FillsReply, Level, LevelsReply};
use crate::zset::{Columns, Row, SortedSet};

/// Up to here a double holds every whole number, so subtracting is exact.
const MAX_QUANTITY: u64 = 1 << 53;
/// The most that either protocol takes for a level, or for a fill besides its member.
const LINE_BYTES: usize = 16 + 3 * SCORE_BYTES;

/// What an order asks of the side that it takes from.
#[derive(Clone, Copy)]
struct Demand {
    end: End,
    limit: Score,
    quantity: u64,
    all_or_nothing: bool,
}

fn resting_quantity(value: f64) -> Result<u64, Error> {
    let quantity = value as u64;
    if quantity as f64 == value && (1..=MAX_QUANTITY).contains(&quantity) {
        return Ok(quantity);
    }
    Err(Error::invalid("an entry's value is not a whole number from 1 to 2^53"))
}

/// What a demand would take.
#[inline]
fn match_demand<'a>(set: &'a SortedSet, demand: Demand, scratch: &'a Bump) -> Result<FillsReply<'a>, Error> {
    check_bounds(set, ScoreRange::inclusive(demand.limit, demand.limit))?;
    let limit = if set.kind().is_integer() { demand.limit } else { demand.limit.to_double() };
    let is_within = |score: Score| if demand.end == End::Lowest { score <= limit } else { limit <= score };
    // Most orders reach nothing, which the best score alone shows.
    if set.is_empty() || !is_within(set.entry(set.first(1, demand.end.inward()).start).score) {
        return Ok(FillsReply { unfilled: demand.quantity, fills: &[] });
    }
    let (mut fills, mut unfilled, mut reply_bytes) = (BumpVec::new_in(scratch), demand.quantity, 0);
    let mut rows = set.entries(0..set.len(), demand.end.inward()).rows();
    while unfilled > 0
        && let Some(Row { member, columns }) = rows.next().filter(|row| is_within(row.columns.score))
    {
        let resting = resting_quantity(columns.value)?;
        let taken = resting.min(unfilled);
        unfilled -= taken;
        reply_bytes += member.len() + LINE_BYTES;
        limits::REPLY.check(reply_bytes)?;
        fills.push(Fill { member, score: columns.score, taken, left: resting - taken });
    }
    if demand.all_or_nothing && unfilled > 0 {
        return Ok(FillsReply { unfilled: demand.quantity, fills: &[] });
    }
    Ok(FillsReply { unfilled, fills: fills.into_bump_slice() })
}

/// Replies with the fills and applies them. Returns what is unfilled.
#[inline]
fn take(
    set: &mut SetEditor<'_>,
    demand: Demand,
    scratch: &Bump,
    reply: &mut impl Reply,
) -> Result<u64, Error> {
    let matched = match_demand(set, demand, scratch)?;
    reply.check_exact(matched.fills.iter().map(|fill| fill.score))?;
    reply.shaped(&matched);
    // Only the last fill can be partial.
    let left = matched.fills.last().map_or(0, |fill| fill.left);
    let (emptied, unfilled) = (matched.fills.len() - usize::from(left > 0), matched.unfilled);
    let order = demand.end.inward();
    set.remove_range(set.first(emptied as u64, order));
    if left > 0 {
        set.set_value(set.first(1, order).start, left as f64);
    }
    Ok(unfilled)
}

impl<R: Reply> Reader<'_, R> {
    pub fn levels(&mut self, key: &[u8], order: Order, take: u64) -> Outcome {
        let set = self.sorted_set(key)?;
        self.engine.with_read_scratch(|scratch| {
            let (mut levels, mut position) = (BumpVec::new_in(scratch), 0);
            while position < set.len() && (levels.len() as u64) < take {
                limits::REPLY.check((levels.len() + 1) * LINE_BYTES)?;
                let rank = set.orient(position..position + 1, order).start;
                let score = set.entry(rank).score;
                let ranks = match order {
                    Order::Ascending => rank..set.count_below(score, true),
                    Order::Descending => set.count_below(score, false)..rank + 1,
                };
                let mut total = 0.0;
                set.for_each_value(ranks.clone(), |value| total += value);
                levels.push(Level { score, size: ranks.len() as u64, total });
                position += ranks.len();
            }
            self.reply.shaped(&LevelsReply { levels: &levels });
            Ok(())
        })
    }
}

impl<R: Reply> Writer<'_, R> {
    pub fn fill(
        &mut self,
        key: &[u8],
        end: End,
        limit: Score,
        quantity: u64,
        all_or_nothing: bool,
    ) -> Outcome {
        self.take_from(key, Demand { end, limit, quantity, all_or_nothing }).map(drop)
    }

    #[expect(clippy::too_many_arguments, reason = "they are the fields of its request")]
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
        if key == other {
            return Err(Error::invalid("an order cannot rest on the key that it takes from"));
        }
        let best_first = if end == End::Lowest { Order::Descending } else { Order::Ascending };
        let kind = SetKind::new(integers, Some(best_first));
        // All that could refuse the rest is checked before anything is taken.
        let side = self.engine.sorted_set(other, self.now_ms)?;
        check_kind(side, kind)?;
        check_room(side, 1)?;
        let score = kind.admit(limit)?;
        // It would rest at another price than it trades at. Only a book of doubles rounds both alike.
        if score != limit && self.engine.sorted_set(key, self.now_ms)?.kind().is_integer() {
            return Err(Error::invalid("the limit would be rounded where it rests: give INT64"));
        }
        if side.score(member).is_some() {
            return Err(Error::invalid("the member to rest already exists"));
        }
        let unfilled = self.take_from(key, Demand { end, limit, quantity, all_or_nothing: false })?;
        if unfilled == 0 {
            return Ok(());
        }
        self.change_set(other, |side, _| {
            side.state_kind(kind)?;
            side.put(member, |_| Some(Columns { score, value: unfilled as f64, expiry_ms: None }));
            Ok(())
        })
    }

    fn take_from(&mut self, key: &[u8], demand: Demand) -> Result<u64, Error> {
        if !(1..=MAX_QUANTITY).contains(&demand.quantity) {
            return Err(Error::invalid("quantity is not a whole number from 1 to 2^53"));
        }
        self.engine.with_scratch(|keyspace, scratch| {
            keyspace.edit_sorted_set(key, self.now_ms, |set| take(set, demand, scratch, self.reply))
        })
    }
}
