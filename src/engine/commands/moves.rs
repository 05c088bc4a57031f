//! Moving entries from one sorted set to another. They keep their scores and values, and lose their expiries.

use std::ops::Range;

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;

use super::add::check_room;
use super::{
    Outcome, Writer, check_kind, check_positive, check_range_bytes, check_reply, overhead_bytes, select,
};
use crate::engine::Keyspace;
use crate::protocol::{Condition, End, Entry, Error, Limit, Order, Reply, ScoreRange, Selection, SetKind};
use crate::sbe::message::MovedReply;
use crate::zset::{Columns, LOOKAHEAD, Row, SortedSet, Target};

/// The two keys of a move.
#[derive(Clone, Copy)]
struct Route<'a> {
    source: &'a [u8],
    destination: &'a [u8],
    now_ms: i64,
}

impl Route<'_> {
    /// The source and the destination if it exists, unless the source is missing or the keys are the same.
    fn open(self, keyspace: &Keyspace) -> Result<Option<(&SortedSet, Option<&SortedSet>)>, Error> {
        let set_at = |key| {
            let record = keyspace.get(key, self.now_ms);
            record.map(|record| record.value().sorted_set().ok_or_else(Error::wrong_type)).transpose()
        };
        let Some(source) = set_at(self.source)?.filter(|_| self.source != self.destination) else {
            return Ok(None);
        };
        let destination = set_at(self.destination)?;
        destination.map_or(Ok(()), |set| check_kind(set, source.kind()))?;
        Ok(Some((source, destination)))
    }

    /// Adds rows, which are in the source's ascending order, to the destination, and replies with `moved`.
    /// If that fails, nothing has changed.
    fn add_to_destination(
        self,
        keyspace: &mut Keyspace,
        (kind, rows): (SetKind, &mut [Row<'_>]),
        moved: &[Entry<'_>],
        reply: &mut impl Reply,
    ) -> Outcome {
        reply.check_exact(moved.iter().map(|entry| entry.score))?;
        // The earliest of tied entries must arrive first.
        if kind.fifo() == Some(Order::Descending) {
            rows.reverse();
        }
        keyspace.edit_sorted_set(self.destination, self.now_ms, |set| {
            set.state_kind(kind)?;
            check_room(set, rows.len())?;
            for rows in rows.chunks(LOOKAHEAD) {
                set.look_ahead(rows.iter().map(|row| Target::Add(row.entry())));
                rows.iter().for_each(|row| _ = set.put(row.member, |_| Some(row.columns)));
            }
            reply.shaped(&MovedReply { entries: moved });
            Ok(())
        })
    }
}

/// A copy of a row for the destination, without its expiry.
fn carry<'s>(Row { member, columns }: Row<'_>, scratch: &'s Bump) -> Row<'s> {
    Row { member: scratch.alloc_slice_copy(member), columns: Columns { expiry_ms: None, ..columns } }
}

impl<R: Reply> Writer<'_, R> {
    pub fn move_first(
        &mut self,
        key: &[u8],
        destination: &[u8],
        end: End,
        take: u64,
        block_ms: Option<u64>,
    ) -> Outcome {
        if block_ms.is_some() {
            check_positive(take, "count should be greater than 0")?;
        }
        self.move_ranks(key, destination, end.inward(), |set| Ok(set.first(take, end.inward())))
    }

    pub fn move_by_score(&mut self, key: &[u8], destination: &[u8], range: ScoreRange, take: u64) -> Outcome {
        let (order, limit) = (Order::Ascending, Limit { skip: 0, take: Some(take) });
        self.move_ranks(key, destination, order, |set| select(set, &Selection::Score { range, order, limit }))
    }

    pub fn move_members(
        &mut self,
        key: &[u8],
        destination: &[u8],
        members: &[&[u8]],
        condition: Condition,
    ) -> Outcome {
        let route = Route { source: key, destination, now_ms: self.now_ms };
        self.engine.with_scratch(|keyspace, scratch| {
            let Some((source, destination)) = route.open(keyspace)? else { return nothing_moved(self.reply) };
            // Each is a rank in the source with its first place in the request.
            let mut found = BumpVec::new_in(scratch);
            for (place, member) in members.iter().enumerate() {
                let Some((rank, score)) = source.rank(member) else { continue };
                let old = destination.and_then(|set| set.score(member));
                if old.map_or(condition.adds(), |old| condition.replaces(score.cmp(&old))) {
                    found.push((rank, place));
                }
            }
            if found.is_empty() {
                return nothing_moved(self.reply);
            }
            found.sort_unstable();
            found.dedup_by_key(|&mut (rank, _)| rank);
            check_reply(found.iter().map(|&(_, place)| members[place]), true)?;
            let rows = found.iter().map(|&(rank, _)| carry(source.row(rank), scratch));
            let rows = scratch.alloc_slice_fill_iter(rows);
            let asked = scratch.alloc_slice_fill_iter(0..found.len());
            asked.sort_unstable_by_key(|&index| found[index].1);
            let moved = scratch.alloc_slice_fill_iter(asked.iter().map(|&index| rows[index].entry()));
            let kind = source.kind();
            route.add_to_destination(keyspace, (kind, rows), moved, self.reply)?;
            keyspace.edit_sorted_set(key, route.now_ms, |set| {
                moved.iter().for_each(|entry| _ = set.remove(entry.member));
                Ok(())
            })
        })
    }

    /// Moves the consecutive entries that `choose` picks, and lists them in `order`.
    fn move_ranks(
        &mut self,
        key: &[u8],
        destination: &[u8],
        order: Order,
        choose: impl FnOnce(&SortedSet) -> Result<Range<usize>, Error>,
    ) -> Outcome {
        let route = Route { source: key, destination, now_ms: self.now_ms };
        self.engine.with_scratch(|keyspace, scratch| {
            let chosen =
                route.open(keyspace)?.map(|(source, _)| choose(source).map(|it| (source, it))).transpose()?;
            let Some((source, ranks)) = chosen.filter(|(_, ranks)| !ranks.is_empty()) else {
                return nothing_moved(self.reply);
            };
            check_range_bytes(source, ranks.clone(), overhead_bytes(true))?;
            let rows = source.entries(ranks.clone(), Order::Ascending).rows().map(|row| carry(row, scratch));
            let rows = scratch.alloc_slice_fill_iter(rows);
            let moved = scratch.alloc_slice_fill_iter(rows.iter().map(|row| row.entry()));
            if order == Order::Descending {
                moved.reverse();
            }
            let kind = source.kind();
            route.add_to_destination(keyspace, (kind, rows), moved, self.reply)?;
            keyspace.edit_sorted_set(key, route.now_ms, |set| {
                set.remove_range(ranks);
                Ok(())
            })
        })
    }
}

fn nothing_moved(reply: &mut impl Reply) -> Outcome {
    reply.null_list();
    Ok(())
}
