//! The data and each command's logic. It is deterministic: the caller passes the time, and a command that
//! fails has changed nothing.

mod commands;
mod glob;
mod keyspace;
mod lookahead;
mod stream;

use std::cell::RefCell;

pub use glob::Glob;
pub use keyspace::{
    Captures, Changes, Digest, Extent, Field, Fields, Hash, Keyspace, KeyspaceStats, Piece, Record, Sink,
    Stored, Text,
};
pub use stream::RangeStream;

use crate::protocol::{Error, Read, Reply, Write};
use crate::zset::SortedSet;

type Outcome = Result<(), Error>;

/// Runs reads and writes on a keyspace.
#[derive(Default)]
pub struct Engine {
    /// The data.
    pub keyspace: Keyspace,
    /// Stands in for a missing key.
    empty: SortedSet,
    random: RefCell<fastrand::Rng>,
}

impl Engine {
    /// Answers a read. On an error nothing has been replied.
    #[inline]
    pub fn read(&self, read: &Read<'_>, now_ms: i64, reply: &mut impl Reply) -> Outcome {
        let mut it = commands::Reader { engine: self, now_ms, reply };
        match *read {
            Read::Card { key } => it.card(key),
            Read::Score { key, member } => it.score(key, member),
            Read::Scores { key, members } => it.scores(key, members),
            Read::Rank { key, member, order, with_score } => it.rank(key, member, order, with_score),
            Read::Count { key, range } => it.count(key, range),
            Read::LexCount { key, range } => it.lex_count(key, range),
            Read::Range { key, ref selection, with_scores } => it.range(key, selection, with_scores),
            Read::RandomMembers { key, take, with_scores } => it.random_members(key, take, with_scores),
            Read::ScanSortedSet { key, cursor, page_size, pattern, with_scores } => {
                it.scan_set(key, cursor, page_size, pattern, with_scores)
            }
            Read::SortedSetMemory { key } => it.set_memory(key),
            Read::Standings { key, order, members } => it.standings(key, order, members),
            Read::Around { key, order, member, before, after } => {
                it.around(key, order, member, before, after)
            }
            Read::Stats { key, range, quantiles } => it.stats(key, range, quantiles),
            Read::Combine { combination, with_scores } => it.combine(combination, with_scores),
            Read::IntersectionSize { keys, stop_at } => it.intersection_size(keys, stop_at),
            Read::Exists { keys } => it.exists(keys),
            Read::Type { key } => it.key_type(key),
            Read::ScanKeys { cursor, page_size, pattern, type_name } => {
                it.scan_keys(cursor, page_size, pattern, type_name)
            }
            Read::Keys { pattern } => it.keys(pattern),
            Read::KeyCount => it.key_count(),
            Read::Ttl { key, time_kind } => it.ttl(key, time_kind),
            Read::Get { key } => it.get(key),
            Read::GetMany { keys } => it.get_many(keys),
            Read::StringLength { key } => it.string_length(key),
            Read::Field { key, field } => it.field(key, field),
            Read::Fields { key, fields } => it.fields(key, fields),
            Read::HasField { key, field } => it.has_field(key, field),
            Read::FieldCount { key } => it.field_count(key),
            Read::AllFields { key } => it.all_fields(key),
        }
    }

    /// Applies a write. On an error nothing has been replied. It never waits: a blocking pop that finds
    /// nothing replies as if its time had run out.
    #[inline]
    pub fn write(&mut self, write: &Write<'_>, now_ms: i64, reply: &mut impl Reply) -> Outcome {
        let mut it = commands::Writer { engine: self, now_ms, reply };
        match *write {
            Write::Add { key, entries, condition, count_changed } => {
                it.add(key, entries, condition, count_changed)
            }
            Write::Increment { key, member, increment, condition } => {
                it.increment(key, member, increment, condition)
            }
            Write::Remove { key, members } => it.remove(key, members),
            Write::RemoveSpan { key, ref span } => it.remove_span(key, span),
            Write::Pop { key, end, take } => it.pop(key, end, take),
            Write::PopFirst { keys, end, take, .. } => it.pop_first(keys, end, take),
            Write::PopByScore { key, end, range, take } => it.pop_by_score(key, end, range, take),
            Write::PopDue { key, take, lease_ms, .. } => it.pop_due(key, take, lease_ms),
            Write::AddCapped { key, entries, condition, keep, cap } => {
                it.add_capped(key, entries, condition, keep, cap)
            }
            Write::Window { key, member, now, window, capacity } => {
                it.window(key, member, now, window, capacity)
            }
            Write::Optimize { key, density } => it.optimize(key, density),
            Write::StoreRange { destination, key, ref selection } => {
                it.store_range(destination, key, selection)
            }
            Write::StoreCombination { destination, combination } => {
                it.store_combination(destination, combination)
            }
            Write::Delete { keys } => it.delete(keys),
            Write::Rename { key, destination, if_absent } => it.rename(key, destination, if_absent),
            Write::Copy { key, destination, replace } => it.copy(key, destination, replace),
            Write::Flush => it.flush(),
            Write::Expire { key, time, time_kind, condition } => it.expire(key, time, time_kind, condition),
            Write::Persist { key } => it.persist(key),
            Write::SetString(ref set) => it.set(set),
            Write::Take { key } => it.take(key),
            Write::IncrementString { key, increment } => it.increment_string(key, increment),
            Write::SetFields { key, pairs, if_absent } => it.set_fields(key, pairs, if_absent),
            Write::RemoveFields { key, fields } => it.remove_fields(key, fields),
            Write::IncrementField { key, field, increment } => it.increment_field(key, field, increment),
        }
    }

    /// A set with no entries.
    pub fn empty_set(&self) -> &SortedSet {
        &self.empty
    }

    /// The sorted set at `key`, which is empty if the key is missing.
    #[inline]
    pub fn sorted_set(&self, key: &[u8], now_ms: i64) -> Result<&SortedSet, Error> {
        match self.keyspace.get(key, now_ms).map(Record::value) {
            Some(Stored::SortedSet(set)) => Ok(set),
            Some(_) => Err(Error::wrong_type()),
            None => Ok(&self.empty),
        }
    }
}
