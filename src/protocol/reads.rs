//! Every read, with its logic, its message and its policy. `declare.rs` explains the rows.

use super::declare::declare_requests;
use super::policy::Prefetch::{self, Field, InSet, Value};
use super::policy::Work::{Proportionate, Unbounded};
use super::policy::{Policy, Target};
use super::request::{Bytes, List};
use super::{Combination, LexRange, Limit, Order, Score, ScoreRange, Selection, TimeKind};

declare_requests! {
    /// A request that leaves the data as it is.
    enum Read, run by run_read, sent as read_messages;

    Card { key: Bytes<'a> } => card, as Zcard:
        Policy::reads(Proportionate, Value);
    Score { key: Bytes<'a>, member: Bytes<'a> } => score, as Zscore:
        Policy::reads(Proportionate, InSet(Target::Member(member)));
    Scores { key: Bytes<'a>, members: List<'a> } => scores, as Zmscore:
        Policy::reads(Proportionate, Prefetch::only(members, |member| InSet(Target::Member(member))));
    Rank { key: Bytes<'a>, member: Bytes<'a>, order: Order, with_score: bool } => rank, as Zrank:
        Policy::reads(Proportionate, InSet(Target::RankOf(member)));
    RandomMembers { key: Bytes<'a>, take: Option<i64>, with_scores: bool } => random_members, as Zrandmember:
        Policy::reads(Proportionate, Value);
    ScanSortedSet { key: Bytes<'a>, cursor: u64, page_size: u64, pattern: Bytes<'a>, with_scores: bool }
        => scan_sorted_set, as Zscan:
        Policy::reads(Unbounded, Value);
    SortedSetMemory { key: Bytes<'a> } => sorted_set_memory, as Zmemory:
        Policy::reads(Unbounded, Value);
    Standings { key: Bytes<'a>, order: Order, members: List<'a> } => standings, as Zstandings:
        Policy::reads(Proportionate, Prefetch::only(members, |member| InSet(Target::RankOf(member))));
    Around { key: Bytes<'a>, order: Order, member: Bytes<'a>, before: u64, after: u64 } => around, as Zaround:
        Policy::reads(Proportionate, InSet(Target::RankOf(member)));
    ScoresAndValues { key: Bytes<'a>, members: List<'a> } => scores_and_values, as Zget:
        Policy::reads(Proportionate, Prefetch::only(members, |member| InSet(Target::Member(member))));
    Levels { key: Bytes<'a>, order: Order, take: u64 } => levels, as Zlevels:
        Policy::reads(Unbounded, Prefetch::first(order));
    MemberTtls { key: Bytes<'a>, members: List<'a>, time_kind: TimeKind } => member_ttls, as Zttl:
        Policy::reads(Proportionate, Prefetch::only(members, |member| InSet(Target::Member(member))));
    IntersectionSize { keys: List<'a>, stop_at: u64 } => intersection_size, as Zintercard:
        Policy::reads(Unbounded, Value);

    Exists { keys: List<'a> } => exists, as Exists:
        Policy::reads(Proportionate, Value);
    Type { key: Bytes<'a> } => key_type, as KeyType:
        Policy::reads(Proportionate, Value);
    ScanKeys { cursor: u64, page_size: u64, pattern: Bytes<'a>, type_name: Bytes<'a> } => scan_keys, as Scan:
        Policy::reads(Unbounded, Value);
    Keys { pattern: Bytes<'a> } => keys, as MatchKeys:
        Policy::reads(Unbounded, Value);
    Ttl { key: Bytes<'a>, time_kind: TimeKind } => ttl, as Ttl:
        Policy::reads(Proportionate, Value);

    Get { key: Bytes<'a> } => get, as Get:
        Policy::reads(Proportionate, Value);
    GetMany { keys: List<'a> } => get_many, as Mget:
        Policy::reads(Proportionate, Value);
    StringLength { key: Bytes<'a> } => string_length, as Strlen:
        Policy::reads(Proportionate, Value);

    Field { key: Bytes<'a>, field: Bytes<'a> } => field, as Hget:
        Policy::reads(Proportionate, Field(field));
    Fields { key: Bytes<'a>, fields: List<'a> } => fields, as Hmget:
        Policy::reads(Proportionate, Value);
    HasField { key: Bytes<'a>, field: Bytes<'a> } => has_field, as Hexists:
        Policy::reads(Proportionate, Field(field));
    FieldCount { key: Bytes<'a> } => field_count, as Hlen:
        Policy::reads(Proportionate, Value);
    AllFields { key: Bytes<'a> } => all_fields, as Hgetall:
        Policy::reads(Proportionate, Value);

    [reshaped]

    Count { key: Bytes<'a>, range: ScoreRange } => count,
        as Zcount { key, min, max, min_exclusive, max_exclusive } =
            [{ key, range: scores!(min, max, min_exclusive, max_exclusive) }]:
        Policy::reads(Proportionate, InSet(Target::Count(range.min, range.max)));
    LexCount { key: Bytes<'a>, range: LexRange<'a> } => lex_count,
        as Zlexcount { key, min, max, min_kind, max_kind } = [{ key, range: lex!(min, max, min_kind, max_kind) }]:
        Policy::reads(Proportionate, Value);
    Range { key: Bytes<'a>, selection: Selection<'a>, with_scores: bool } => range,
        as ZrangeByRank { key, start, stop, order, with_scores } =
            [{ key, with_scores, selection: Selection::Rank { start, stop, order } }]
        as ZrangeByScore { key, min, max, min_exclusive, max_exclusive, order, skip_first, take, with_scores } =
            [{ key, with_scores, selection: Selection::Score {
                range: scores!(min, max, min_exclusive, max_exclusive), order, limit: Limit { skip: skip_first, take },
            } }]
        as ZrangeByLex { key, min, max, min_kind, max_kind, order, skip_first, take, with_scores } =
            [{ key, with_scores, selection: Selection::Lex {
                range: lex!(min, max, min_kind, max_kind), order, limit: Limit { skip: skip_first, take },
            } }]:
        Policy::reads(Proportionate, Prefetch::selection(selection));
    Stats { key: Bytes<'a>, range: ScoreRange, quantiles: &'a [Score] } => stats,
        as Zstats { key, min, max, min_exclusive, max_exclusive, quantiles } =
            [{ key, range: scores!(min, max, min_exclusive, max_exclusive), quantiles }]:
        Policy::reads(Unbounded, InSet(Target::Count(range.min, range.max)));
    ValuedRange { key: Bytes<'a>, selection: Selection<'a> } => valued_range,
        as ZvaluesByRank { key, start, stop, order } = [{ key, selection: Selection::Rank { start, stop, order } }]
        as ZvaluesByScore { key, min, max, min_exclusive, max_exclusive, order, skip_first, take } =
            [{ key, selection: Selection::Score {
                range: scores!(min, max, min_exclusive, max_exclusive), order, limit: Limit { skip: skip_first, take },
            } }]
        as ZvaluesByLex { key, min, max, min_kind, max_kind, order, skip_first, take } =
            [{ key, selection: Selection::Lex {
                range: lex!(min, max, min_kind, max_kind), order, limit: Limit { skip: skip_first, take },
            } }]:
        Policy::reads(Proportionate, Prefetch::selection(selection));
    ValueStats { key: Bytes<'a>, range: ScoreRange, quantiles: &'a [Score] } => value_stats,
        as ZvalueStats { key, min, max, min_exclusive, max_exclusive, quantiles } =
            [{ key, range: scores!(min, max, min_exclusive, max_exclusive), quantiles }]:
        Policy::reads(Unbounded, InSet(Target::Count(range.min, range.max)));
    Buckets { key: Bytes<'a>, range: ScoreRange, width: Score, of_values: bool, quantiles: &'a [Score] } => buckets,
        as Zbuckets { key, min, max, min_exclusive, max_exclusive, width, of_values, quantiles } =
            [{ key, range: scores!(min, max, min_exclusive, max_exclusive), width, of_values, quantiles }]:
        Policy::reads(Unbounded, InSet(Target::Count(range.min, range.max)));
    CombinePage { combination: Combination<'a>, order: Order, limit: Limit, with_scores: bool } => combine_page,
        as ZcombinePage { operation, aggregate, sources, order, skip_first, take, with_scores } =
            [{ with_scores, order, limit: Limit { skip: skip_first, take },
                combination: Combination { operation, aggregate, sources } }]:
        Policy::reads(Unbounded, Value);
    Combine { combination: Combination<'a>, with_scores: bool } => combine,
        as Zcombine { operation, aggregate, sources, with_scores } =
            [{ with_scores, combination: Combination { operation, aggregate, sources } }]:
        Policy::reads(Unbounded, Value);
    KeyCount => key_count, as Dbsize {} = []:
        Policy::reads(Proportionate, Value);
}
