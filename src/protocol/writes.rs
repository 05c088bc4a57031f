//! Every write, with its logic, its message and its policy. `declare.rs` explains the rows.

use super::Order::Ascending;
use super::declare::declare_requests;
use super::policy::Changes::{Destination, Everything, IfPast, ItsKeys, NoEntries};
use super::policy::Prefetch::{self, Expiry, Field, InSet, Member, Value};
use super::policy::Wanted::{AnyEntry, DueEntry, Element};
use super::policy::Work::{Proportionate, SlowToReplay, Unbounded};
use super::policy::{Policy, Target};
use super::request::{Bytes, List};
use super::{
    BitOperation, Combination, Condition, End, Entry, NewEntry, NewStreamEntry, Operation, Pair, Score,
    ScoreRange, Selection, SetCondition, SetKind, SetString, Side, Span, StreamId, TimeKind, Trim,
};

/// A write this far into a string may have to pad it with many zeros, which a short request does not show.
const FAR_BYTES: u64 = 4 << 10;

declare_requests! {
    /// A request that may change the data. Its effect depends only on the data and the time.
    enum Write, run by run_write, sent as write_messages;

    Add { key: Bytes<'a>, entries: &'a [Entry<'a>], condition: Condition, count_changed: bool } => add, as Zadd:
        Policy::grows(Proportionate, ItsKeys, Prefetch::only(entries, |entry| InSet(Target::Add(entry))));
    Increment { key: Bytes<'a>, member: Bytes<'a>, increment: Score, condition: Condition }
        => increment, as Zincrby:
        Policy::grows(Proportionate, ItsKeys, InSet(Target::Increment(Entry { score: increment, member })));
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
        Policy::grows(Proportionate, ItsKeys, Prefetch::only(entries, |entry| {
            InSet(if increment { Target::Increment(entry.entry()) } else { Target::Add(entry.entry()) })
        }));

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
    IncrementDecimal { key: Bytes<'a>, increment: Score } => increment_decimal, as Incrbyfloat:
        Policy::grows(Proportionate, ItsKeys, Value);
    SetStrings { pairs: &'a [Pair<'a>], if_absent: bool } => set_strings, as Mset:
        Policy::grows(Proportionate, ItsKeys, Value);
    GetAndExpire { key: Bytes<'a>, time: Option<i64>, time_kind: TimeKind, persist: bool } => get_and_expire, as Getex:
        Policy::shrinks(Proportionate, ItsKeys, Expiry);
    DeleteIf { key: Bytes<'a>, condition: SetCondition, expected: Bytes<'a> } => delete_if, as Delex:
        Policy::shrinks(Proportionate, ItsKeys, Expiry);
    Append { key: Bytes<'a>, value: Bytes<'a> } => append, as Append:
        Policy::grows(Proportionate, ItsKeys, Value);
    Overwrite { key: Bytes<'a>, start: u64, value: Bytes<'a> } => overwrite, as Setrange:
        Policy::grows(if start < FAR_BYTES { Proportionate } else { SlowToReplay }, ItsKeys, Value);
    EditBits { key: Bytes<'a>, operations: &'a [BitOperation] } => edit_bits, as Bitfield: {
        let is_near = operations.iter().all(|operation| operation.bit_offset / 8 < FAR_BYTES);
        Policy::grows(if is_near { Proportionate } else { SlowToReplay }, ItsKeys, Value)
    };

    SetFields { key: Bytes<'a>, pairs: &'a [Pair<'a>], if_absent: bool } => set_fields, as Hset:
        Policy::grows(Proportionate, ItsKeys, Prefetch::only(pairs, |pair| Field(pair.name)));
    RemoveFields { key: Bytes<'a>, fields: List<'a> } => remove_fields, as Hdel:
        Policy::shrinks(Proportionate, ItsKeys, Prefetch::only(fields, Prefetch::Removal));
    IncrementField { key: Bytes<'a>, field: Bytes<'a>, increment: i64 } => increment_field, as Hincrby:
        Policy::grows(Proportionate, ItsKeys, Field(field));
    IncrementDecimalField { key: Bytes<'a>, field: Bytes<'a>, increment: Score }
        => increment_decimal_field, as Hincrbyfloat:
        Policy::grows(Proportionate, ItsKeys, Field(field));
    SetFieldsUncounted { key: Bytes<'a>, pairs: &'a [Pair<'a>] } => set_fields_uncounted, as Hmset:
        Policy::grows(Proportionate, ItsKeys, Prefetch::only(pairs, |pair| Field(pair.name)));

    AddMembers { key: Bytes<'a>, members: List<'a> } => add_members, as Sadd:
        Policy::grows(Proportionate, ItsKeys, Prefetch::only(members, Member));
    RemoveMembers { key: Bytes<'a>, members: List<'a> } => remove_members, as Srem:
        Policy::shrinks(Proportionate, ItsKeys, Prefetch::only(members, Prefetch::Removal));
    PopMembers { key: Bytes<'a>, take: Option<u64> } => pop_members, as Spop:
        Policy::shrinks(Proportionate, ItsKeys, Prefetch::Random { removes: true });
    MoveMember { key: Bytes<'a>, destination: Bytes<'a>, member: Bytes<'a> } => move_member, as Smove:
        Policy::shrinks(Proportionate, ItsKeys, Prefetch::Key(key));
    StoreMembers { destination: Bytes<'a>, operation: Operation, keys: List<'a> } => store_members, as ScombineStore:
        Policy::grows(SlowToReplay, Destination(destination), Value);

    PopFirstList { keys: List<'a>, side: Side, take: Option<u64>, block_ms: Option<u64> } => pop_first_list, as Lmpop:
        Policy::shrinks(Proportionate, ItsKeys, Value).waiting(Element, block_ms, !keys.is_empty() && take != Some(0));
    MoveElement { key: Bytes<'a>, destination: Bytes<'a>, from_side: Side, to_side: Side, block_ms: Option<u64> }
        => move_element, as Lmove:
        Policy::shrinks(Proportionate, ItsKeys, Prefetch::Key(key)).waiting(Element, block_ms, true);
    ReplaceElement { key: Bytes<'a>, place: i64, element: Bytes<'a> } => replace_element, as Lset:
        Policy::grows(Proportionate, ItsKeys, Value);
    InsertElement { key: Bytes<'a>, side: Side, pivot: Bytes<'a>, element: Bytes<'a> } => insert_element, as Linsert:
        Policy::grows(SlowToReplay, ItsKeys, Value);
    RemoveElements { key: Bytes<'a>, element: Bytes<'a>, take: i64 } => remove_elements, as Lrem:
        Policy::shrinks(SlowToReplay, ItsKeys, Value);
    KeepElements { key: Bytes<'a>, start: i64, stop: i64 } => keep_elements, as Ltrim:
        Policy::shrinks(Unbounded, ItsKeys, Value);

    RemoveStreamEntries { key: Bytes<'a>, ids: &'a [StreamId] } => remove_stream_entries, as Xdel:
        Policy::shrinks(Proportionate, ItsKeys, Value);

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
            [{ destination, key, selection: by_score!(min, max, min_exclusive, max_exclusive, order, skip_first, take) }]
        as ZrangeStoreByLex { destination, key, min, max, min_kind, max_kind, order, skip_first, take } =
            [{ destination, key, selection: by_lex!(min, max, min_kind, max_kind, order, skip_first, take) }]:
        Policy::grows(SlowToReplay, Destination(destination), Value);
    StoreCombination { destination: Bytes<'a>, combination: Combination<'a> } => store_combination,
        as ZcombineStore { operation, aggregate, sources, destination } =
            [{ destination, combination: Combination { operation, aggregate, sources } }]:
        Policy::grows(SlowToReplay, Destination(destination), Value);
    PushElements { key: Bytes<'a>, side: Side, elements: List<'a>, if_present: bool } => push_elements,
        as Lpush { key, elements, if_present } = [{ key, side: Side::Left, elements, if_present }]
        as Rpush { key, elements, if_present } = [{ key, side: Side::Right, elements, if_present }]:
        Policy::grows(Proportionate, ItsKeys, Value);
    PopElements { key: Bytes<'a>, side: Side, take: Option<u64> } => pop_elements,
        as Lpop { key, take } = [{ key, side: Side::Left, take }]
        as Rpop { key, take } = [{ key, side: Side::Right, take }]:
        Policy::shrinks(Proportionate, ItsKeys, Value);
    AddToStream(entry: NewStreamEntry<'a>) => add_to_stream,
        as Xadd { key, fields, id_choice, ms, sequence, if_present, max_length, min_ms, min_sequence, trim_at_most } =
            [(NewStreamEntry { key, fields, id_choice, id: StreamId { ms, sequence }, if_present, trim: Trim {
                max_length, min_id: StreamId { ms: min_ms, sequence: min_sequence }, at_most: trim_at_most,
            } })]:
        Policy::grows(Proportionate, ItsKeys, Value);
    TrimStream { key: Bytes<'a>, trim: Trim } => trim_stream,
        as Xtrim { key, max_length, min_ms, min_sequence, trim_at_most } =
            [{ key, trim: Trim {
                max_length, min_id: StreamId { ms: min_ms, sequence: min_sequence }, at_most: trim_at_most,
            } }]:
        Policy::shrinks(Unbounded, ItsKeys, Value);
    SetLastId { key: Bytes<'a>, id: StreamId, create: bool } => set_last_id,
        as Xsetid { key, ms, sequence, create } = [{ key, id: StreamId { ms, sequence }, create }]:
        Policy::grows(Proportionate, ItsKeys, Value);
    Flush => flush, as Flush {} = []:
        Policy::shrinks(Proportionate, Everything, Value);
    SetString(set: SetString<'a>) => set_string,
        as Set { key, value, time, time_kind, keep_ttl, condition, expected, answer } =
            [(SetString { key, value, time, time_kind, keep_ttl, condition, expected, answer })]:
        Policy::grows(Proportionate, ItsKeys, Value);
}
