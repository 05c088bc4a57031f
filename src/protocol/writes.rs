//! Every write, with its logic, its message and its policy. `declare.rs` explains the rows.

use super::Order::Ascending;
use super::declare::declare_requests;
use super::policy::Changes::{Destination, Everything, IfPast, ItsKeys, NoEntries};
use super::policy::Prefetch::{self, Expiry, Field, InSet, Value};
use super::policy::Wanted::{AnyEntry, DueEntry};
use super::policy::Work::{Proportionate, SlowToReplay, Unbounded};
use super::policy::{Policy, Target};
use super::request::{Bytes, List};
use super::{
    Combination, Condition, End, Entry, NewEntry, Pair, Score, ScoreRange, Selection, SetKind, SetString,
    Span, TimeKind,
};

declare_requests! {
    /// A request that may change the data. Its effect depends only on the data and the time.
    enum Write, run by run_write, sent as write_messages;

    Add { key: Bytes<'a>, entries: &'a [Entry<'a>], condition: Condition, count_changed: bool } => add, as Zadd:
        Policy::grows(Proportionate, ItsKeys, Prefetch::only(entries, |entry| InSet(Target::Add(entry))));
    Increment { key: Bytes<'a>, member: Bytes<'a>, increment: Score, condition: Condition }
        => increment, as Zincrby:
        Policy::grows(Proportionate, ItsKeys, InSet(Target::Change(member)));
    Remove { key: Bytes<'a>, members: List<'a> } => remove, as Zrem:
        Policy::shrinks(Proportionate, ItsKeys, Prefetch::only(members, |member| InSet(Target::Change(member))));
    AddCapped { key: Bytes<'a>, entries: &'a [Entry<'a>], condition: Condition, keep: End, cap: u64 }
        => add_capped, as ZaddCapped:
        Policy::grows(Proportionate, ItsKeys, Prefetch::only(entries, |entry| InSet(Target::Add(entry))));
    Window { key: Bytes<'a>, member: Bytes<'a>, now: Score, window: Score, capacity: u64 } => window, as Zwindow:
        Policy::grows(Unbounded, ItsKeys, Prefetch::first(Ascending));
    Optimize { key: Bytes<'a>, density: Option<Score> } => optimize, as Zoptimize:
        Policy::shrinks(Unbounded, ItsKeys, Value);

    Pop { key: Bytes<'a>, end: End, take: Option<u64> } => pop, as Zpop:
        Policy::shrinks(Proportionate, ItsKeys, Prefetch::first(end.inward()));
    PopFirst { keys: List<'a>, end: End, take: Option<u64>, block_ms: Option<u64> } => pop_first, as Zmpop:
        Policy::pops(Proportionate, end.inward(), AnyEntry, block_ms, !keys.is_empty() && take != Some(0));
    PopDue { key: Bytes<'a>, take: u64, lease_ms: Option<u64>, block_ms: Option<u64> } => pop_due, as ZpopDue: {
        let work = if lease_ms.is_some() && take > 1 { SlowToReplay } else { Proportionate };
        Policy::pops(work, Ascending, DueEntry, block_ms, take > 0 && lease_ms != Some(0))
    };

    Lease { key: Bytes<'a>, lease_ms: u64, take: u64, block_ms: Option<u64> } => lease, as Zlease: {
        let work = if take > 1 { SlowToReplay } else { Proportionate };
        Policy::pops(work, Ascending, DueEntry, block_ms, take > 0 && lease_ms > 0)
    };
    Acknowledge { key: Bytes<'a>, member: Bytes<'a>, token: u64 } => acknowledge, as Zack:
        Policy::shrinks(Proportionate, ItsKeys, InSet(Target::Change(member)));
    Retry { key: Bytes<'a>, member: Bytes<'a>, token: u64, delay_ms: u64 } => retry, as Zretry:
        Policy::shrinks(Proportionate, ItsKeys, InSet(Target::Change(member)));

    Insert {
        key: Bytes<'a>, entries: &'a [NewEntry<'a>], kind: Option<SetKind>, condition: Condition,
        count_changed: bool, increment: bool, expires_in_ms: Option<u64>
    } => insert, as Zinsert:
        Policy::grows(Proportionate, ItsKeys, Prefetch::only(entries, |entry| InSet(Target::Add(entry.entry()))));

    Move { key: Bytes<'a>, destination: Bytes<'a>, end: End, take: u64, block_ms: Option<u64> } => move_first, as Zmove: {
        let work = if take > 1 { SlowToReplay } else { Proportionate };
        Policy::pops(work, end.inward(), AnyEntry, block_ms, take > 0 && key != destination)
    };
    MoveMembers { key: Bytes<'a>, destination: Bytes<'a>, members: List<'a>, condition: Condition }
        => move_members, as ZmoveMembers:
        Policy::shrinks(Proportionate, ItsKeys, Prefetch::Key(key));

    ExpireMembers { key: Bytes<'a>, members: List<'a>, time: i64, time_kind: TimeKind, condition: Condition }
        => expire_members, as Zexpire:
        Policy::shrinks(Proportionate, ItsKeys, Prefetch::only(members, |member| InSet(Target::Change(member))));
    PersistMembers { key: Bytes<'a>, members: List<'a> } => persist_members, as Zpersist:
        Policy::shrinks(Proportionate, ItsKeys, Prefetch::only(members, |member| InSet(Target::Change(member))));

    Delete { keys: List<'a> } => delete, as Del:
        Policy::shrinks(Proportionate, ItsKeys, Expiry);
    Rename { key: Bytes<'a>, destination: Bytes<'a>, if_absent: bool } => rename, as Rename:
        Policy::shrinks(Proportionate, ItsKeys, Prefetch::Key(key));
    Copy { key: Bytes<'a>, destination: Bytes<'a>, replace: bool } => copy, as CopyKey:
        Policy::grows(SlowToReplay, Destination(destination), Value);
    Expire { key: Bytes<'a>, time: i64, time_kind: TimeKind, condition: Condition } => expire, as Expire:
        Policy::shrinks(Proportionate, IfPast(time, time_kind), Expiry);
    Persist { key: Bytes<'a> } => persist, as Persist:
        Policy::shrinks(Proportionate, NoEntries, Expiry);

    Take { key: Bytes<'a> } => take, as Getdel:
        Policy::shrinks(Proportionate, ItsKeys, Expiry);
    IncrementString { key: Bytes<'a>, increment: i64 } => increment_string, as Incrby:
        Policy::grows(Proportionate, ItsKeys, Value);

    SetFields { key: Bytes<'a>, pairs: &'a [Pair<'a>], if_absent: bool } => set_fields, as Hset:
        Policy::grows(Proportionate, ItsKeys, Prefetch::only(pairs, |pair| Field(pair.name)));
    RemoveFields { key: Bytes<'a>, fields: List<'a> } => remove_fields, as Hdel:
        Policy::shrinks(Proportionate, ItsKeys, Prefetch::only(fields, Field));
    IncrementField { key: Bytes<'a>, field: Bytes<'a>, increment: i64 } => increment_field, as Hincrby:
        Policy::grows(Proportionate, ItsKeys, Field(field));

    [reshaped]

    RemoveSpan { key: Bytes<'a>, span: Span<'a> } => remove_span,
        as ZremRangeByRank { key, start, stop } = [{ key, span: Span::Rank { start, stop } }]
        as ZremRangeByScore { key, min, max, min_exclusive, max_exclusive } =
            [{ key, span: Span::Score(scores!(min, max, min_exclusive, max_exclusive)) }]
        as ZremRangeByLex { key, min, max, min_kind, max_kind } =
            [{ key, span: Span::Lex(lex!(min, max, min_kind, max_kind)) }]:
        Policy::shrinks(Unbounded, ItsKeys, Prefetch::span(span));
    PopByScore { key: Bytes<'a>, end: End, range: ScoreRange, take: u64 } => pop_by_score,
        as ZpopByScore { key, end, min, max, min_exclusive, max_exclusive, take } =
            [{ key, end, range: scores!(min, max, min_exclusive, max_exclusive), take }]:
        Policy::shrinks(Proportionate, ItsKeys, Prefetch::scores(range, end.inward()));
    Fill { key: Bytes<'a>, end: End, limit: Score, quantity: u64, all_or_nothing: bool } => fill,
        as Ztake { key, end, limit_score, quantity, all_or_nothing } =
            [{ key, end, limit: limit_score, quantity, all_or_nothing }]:
        Policy::shrinks(Unbounded, ItsKeys, Prefetch::first(end.inward()));
    FillOrRest {
        key: Bytes<'a>, end: End, limit: Score, quantity: u64, other: Bytes<'a>, member: Bytes<'a>, integers: bool
    } => fill_or_rest,
        as ZtakeOrRest { key, end, limit_score, quantity, other, member, integers } =
            [{ key, end, limit: limit_score, quantity, other, member, integers }]:
        Policy::grows(Proportionate, ItsKeys, Prefetch::first(end.inward()));
    MoveByScore { key: Bytes<'a>, destination: Bytes<'a>, range: ScoreRange, take: u64 } => move_by_score,
        as ZmoveByScore { key, destination, min, max, min_exclusive, max_exclusive, take } =
            [{ key, destination, range: scores!(min, max, min_exclusive, max_exclusive), take }]:
        Policy::shrinks(SlowToReplay, ItsKeys, Prefetch::Key(key));
    StoreRange { destination: Bytes<'a>, key: Bytes<'a>, selection: Selection<'a> } => store_range,
        as ZrangeStoreByRank { destination, key, start, stop, order } =
            [{ destination, key, selection: Selection::Rank { start, stop, order } }]
        as ZrangeStoreByScore { destination, key, min, max, min_exclusive, max_exclusive, order, skip_first, take } =
            [{ destination, key, selection: Selection::Score {
                range: scores!(min, max, min_exclusive, max_exclusive), order, limit: Limit { skip: skip_first, take },
            } }]
        as ZrangeStoreByLex { destination, key, min, max, min_kind, max_kind, order, skip_first, take } =
            [{ destination, key, selection: Selection::Lex {
                range: lex!(min, max, min_kind, max_kind), order, limit: Limit { skip: skip_first, take },
            } }]:
        Policy::grows(SlowToReplay, Destination(destination), Value);
    StoreCombination { destination: Bytes<'a>, combination: Combination<'a> } => store_combination,
        as ZcombineStore { operation, aggregate, sources, destination } =
            [{ destination, combination: Combination { operation, aggregate, sources } }]:
        Policy::grows(SlowToReplay, Destination(destination), Value);
    Flush => flush, as Flush {} = []:
        Policy::shrinks(Proportionate, Everything, Value);
    SetString(set: SetString<'a>) => set_string,
        as Set { key, value, time, time_kind, keep_ttl, condition, expected, answer } =
            [(SetString { key, value, time, time_kind, keep_ttl, condition, expected, answer })]:
        Policy::grows(Proportionate, ItsKeys, Value);
}
