//! Every read, with its logic, its message and its policy. `declare.rs` explains the rows.

use super::declare::declare_requests;
use super::policy::Prefetch::{self, Field, InSet, Member, Value};
use super::policy::Wanted::StreamEntry;
use super::policy::Work::{Proportionate, Unbounded};
use super::policy::{Policy, Target};
use super::request::{Bytes, List};
use super::{
    BitOperation, Combination, LexRange, Limit, Operation, Order, Score, ScoreRange, Selection, StreamId,
    StreamPosition, TimeKind,
};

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
    Substring { key: Bytes<'a>, start: i64, stop: i64 } => substring, as Getrange:
        Policy::reads(Proportionate, Value);
    Bits { key: Bytes<'a>, operations: &'a [BitOperation] } => bits, as BitfieldRo:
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
    FieldNames { key: Bytes<'a> } => field_names, as Hkeys:
        Policy::reads(Proportionate, Value);
    FieldValues { key: Bytes<'a> } => field_values, as Hvals:
        Policy::reads(Proportionate, Value);
    FieldLength { key: Bytes<'a>, field: Bytes<'a> } => field_length, as Hstrlen:
        Policy::reads(Proportionate, Field(field));
    RandomFields { key: Bytes<'a>, take: Option<i64>, with_values: bool } => random_fields, as Hrandfield:
        Policy::reads(Proportionate, if take.is_none() { Prefetch::Random { removes: false } } else { Value });
    ScanHash { key: Bytes<'a>, cursor: u64, page_size: u64, pattern: Bytes<'a>, names_only: bool }
        => scan_hash, as Hscan:
        Policy::reads(Unbounded, Value);

    MemberCount { key: Bytes<'a> } => member_count, as Scard:
        Policy::reads(Proportionate, Value);
    HasMember { key: Bytes<'a>, member: Bytes<'a> } => has_member, as Sismember:
        Policy::reads(Proportionate, Member(member));
    HasMembers { key: Bytes<'a>, members: List<'a> } => has_members, as Smismember:
        Policy::reads(Proportionate, Prefetch::only(members, Member));
    AllMembers { key: Bytes<'a> } => all_members, as Smembers:
        Policy::reads(Proportionate, Value);
    SampleMembers { key: Bytes<'a>, take: Option<i64> } => sample_members, as Srandmember:
        Policy::reads(Proportionate, if take.is_none() { Prefetch::Random { removes: false } } else { Value });
    ScanMembers { key: Bytes<'a>, cursor: u64, page_size: u64, pattern: Bytes<'a> } => scan_members, as Sscan:
        Policy::reads(Unbounded, Value);
    CombineMembers { operation: Operation, keys: List<'a> } => combine_members, as Scombine:
        Policy::reads(Unbounded, Value);
    CommonMemberCount { keys: List<'a>, stop_at: u64 } => common_member_count, as Sintercard:
        Policy::reads(Unbounded, Value);

    ListLength { key: Bytes<'a> } => list_length, as Llen:
        Policy::reads(Proportionate, Value);
    Elements { key: Bytes<'a>, start: i64, stop: i64 } => elements, as Lrange:
        Policy::reads(Proportionate, Value);
    Element { key: Bytes<'a>, place: i64 } => element, as Lindex:
        Policy::reads(Proportionate, Value);
    FindElements { key: Bytes<'a>, element: Bytes<'a>, rank: i64, take: Option<u64>, search_at_most: u64 }
        => find_elements, as Lpos:
        Policy::reads(Unbounded, Value);

    StreamLength { key: Bytes<'a> } => stream_length, as Xlen:
        Policy::reads(Proportionate, Value);
    Streams { streams: &'a [StreamPosition<'a>], take: Option<u64>, block_ms: Option<u64> } => streams, as Xread:
        Policy::reads(Proportionate, Value).waiting(StreamEntry, block_ms, !streams.is_empty() && take != Some(0));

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
            [{ key, with_scores, selection: by_score!(min, max, min_exclusive, max_exclusive, order, skip_first, take) }]
        as ZrangeByLex { key, min, max, min_kind, max_kind, order, skip_first, take, with_scores } =
            [{ key, with_scores, selection: by_lex!(min, max, min_kind, max_kind, order, skip_first, take) }]:
        Policy::reads(Proportionate, Prefetch::selection(selection));
    RangeOfExisting { key: Bytes<'a>, selection: Selection<'a>, with_scores: bool } => range_of_existing,
        as ZrangeExistingByRank { key, start, stop, order, with_scores } =
            [{ key, with_scores, selection: Selection::Rank { start, stop, order } }]
        as ZrangeExistingByScore { key, min, max, min_exclusive, max_exclusive, order, skip_first, take, with_scores } =
            [{ key, with_scores, selection: by_score!(min, max, min_exclusive, max_exclusive, order, skip_first, take) }]
        as ZrangeExistingByLex { key, min, max, min_kind, max_kind, order, skip_first, take, with_scores } =
            [{ key, with_scores, selection: by_lex!(min, max, min_kind, max_kind, order, skip_first, take) }]:
        Policy::reads(Proportionate, Prefetch::selection(selection));
    Stats { key: Bytes<'a>, range: ScoreRange, quantiles: &'a [Score] } => stats,
        as Zstats { key, min, max, min_exclusive, max_exclusive, quantiles } =
            [{ key, range: scores!(min, max, min_exclusive, max_exclusive), quantiles }]:
        Policy::reads(Unbounded, InSet(Target::Count(range.min, range.max)));
    ValuedRange { key: Bytes<'a>, selection: Selection<'a> } => valued_range,
        as ZvaluesByRank { key, start, stop, order } = [{ key, selection: Selection::Rank { start, stop, order } }]
        as ZvaluesByScore { key, min, max, min_exclusive, max_exclusive, order, skip_first, take } =
            [{ key, selection: by_score!(min, max, min_exclusive, max_exclusive, order, skip_first, take) }]
        as ZvaluesByLex { key, min, max, min_kind, max_kind, order, skip_first, take } =
            [{ key, selection: by_lex!(min, max, min_kind, max_kind, order, skip_first, take) }]:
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
    StreamRange {
        key: Bytes<'a>, min: StreamId, max_ms: Option<u64>, max_sequence: Option<u64>, order: Order, take: Option<u64>
    } => stream_range,
        as Xrange { key, min_ms, min_sequence, max_ms, max_sequence, order, take } =
            [{ key, min: StreamId { ms: min_ms, sequence: min_sequence }, max_ms, max_sequence, order, take }]:
        Policy::reads(Proportionate, Value);
    RandomKey => random_key, as RandomKey {} = []:
        Policy::reads(Proportionate, Value);
    KeyCount => key_count, as Dbsize {} = []:
        Policy::reads(Proportionate, Value);
}
