//! One method for each command, for every kind of client.

use std::ops::RangeBounds;
use std::time::Duration;

use super::answer::{
    Answer, Around, Buckets, Bytes, Entries, EntryPage, ExpiryOutcome, Fills, Levels, Lookups, MemberPage,
    Members, Moved, Pairs, Popped, Scores, ScoresAndValues, SlotHolders, Standings, Stats, Ttl,
    ValuedEntries, Watching, Word,
};
use super::arguments::{Lists, block_ms, count, milliseconds, score, score_range};
use super::declare::{commands, type_or_bytes, value_or_bytes};
use super::{Add, Combine, Expiry, Int64, Number, Select};
use crate::protocol::Condition::Always;
use crate::protocol::Order::{Ascending, Descending};
use crate::protocol::{
    Condition, Control, End, Error, Eval, LexRange, Limit, Order, Read, Request, SetAnswer, SetString, Span,
    TimeKind, Topic, Value, Write,
};
use crate::sbe::message::{DigestReply, LeasesReply, TokenReply};

/// Any list of keys, members or fields.
pub trait List: IntoIterator<Item: AsRef<[u8]>> {}

impl<T: IntoIterator<Item: AsRef<[u8]>>> List for T {}

/// The commands. Each returns its [answer](super::answer) as the implementor does: a [`Client`](super::Client)
/// in a `Result`, an `AsyncClient` in a future, and a [`Pipeline`](super::Pipeline) as a ticket. Scores, increments
/// and bounds are `f64`, or `i64` after [`int64`](Self::int64).
pub trait Commands<N: Number = f64> {
    /// How an answer of the kind `A` is returned.
    type Output<'c, A: Answer>
    where
        Self: 'c;

    /// Issues a request whose reply is of the kind `A`, or reports why one could not be built.
    fn request<A: Answer>(&mut self, request: Result<Request<'_>, Error>) -> Self::Output<'_, A>;

    /// The same commands with exact `i64` scores. Without this, a reply that `f64` would round is refused.
    #[inline]
    fn int64(&mut self) -> &mut Int64<Self>
    where
        Self: Sized,
    {
        Int64::of(self)
    }

    commands! { lists:
        /// Adds members or replaces their scores; returns how many are new. With `i64` scores this is
        /// [`zl_add`](Self::zl_add) to the kind `Int64`.
        fn zadd(key, entries: impl IntoIterator<Item = (impl AsRef<[u8]>, N)>) -> u64
            = Write::from(lists.add(key, entries, None)?);
        /// Writes the entries that meet a condition; returns how many were added or re-scored.
        fn zadd_if(key, condition: Condition, entries: impl IntoIterator<Item = (impl AsRef<[u8]>, N)>) -> u64
            = Write::from(lists.add(key, entries, Some(condition))?);
        /// Adds to a score, from 0 for a new member; returns the sum.
        fn zincrby(key, member, increment: N) -> N::Score
            = Write::Increment { key, member, increment: score(increment)?, condition: Always };
        /// Adds to a score if the sum meets a condition; `None` if it does not.
        fn zincrby_if(key, condition: Condition, member, increment: N) -> Option<N::Score>
            = Write::Increment { key, member, increment: score(increment)?, condition };
        /// Removes members; returns how many there were.
        fn zrem(key, members: impl List) -> u64 = Write::Remove { key, members: lists.bytes(members) };
        /// Removes the ranks from `start` to `stop`, both included; negative ranks count from the top.
        fn zremrangebyrank(key, start: i64, stop: i64) -> u64
            = Write::RemoveSpan { key, span: Span::Rank { start, stop } };
        /// Removes a range of scores; returns how many there were.
        fn zremrangebyscore(key, range: impl RangeBounds<N>) -> u64
            = Write::RemoveSpan { key, span: Span::Score(score_range(range)?) };
        /// Removes a range of members, which must all have the same score.
        fn zremrangebylex<'r>(key, range: impl Into<LexRange<'r>>) -> u64
            = Write::RemoveSpan { key, span: Span::Lex(range.into()) };

        /// The number of members.
        fn zcard(key) -> u64 = Read::Card { key };
        /// A member's score.
        fn zscore(key, member) -> Option<N::Score> = Read::Score { key, member };
        /// The score of each member.
        fn zmscore(key, members: impl List) -> Scores = Read::Scores { key, members: lists.bytes(members) };
        /// A member's rank, from 0 for the lowest.
        fn zrank(key, member) -> Option<u64>
            = Read::Rank { key, member, order: Ascending, with_score: false };
        /// A member's rank, from 0 for the highest.
        fn zrevrank(key, member) -> Option<u64>
            = Read::Rank { key, member, order: Descending, with_score: false };
        /// A member's rank in either direction, and its score.
        fn zrank_with_score(key, order: Order, member) -> Option<N::Ranked>
            = Read::Rank { key, member, order, with_score: true };
        /// The number of scores in a range.
        fn zcount(key, range: impl RangeBounds<N>) -> u64 = Read::Count { key, range: score_range(range)? };
        /// The number of members in a range; they must all have the same score.
        fn zlexcount<'r>(key, range: impl Into<LexRange<'r>>) -> u64
            = Read::LexCount { key, range: range.into() };
        /// The selected members.
        fn zrange(key, select: Select<'_>) -> Members
            = Read::Range { key, selection: select.selection()?, with_scores: false };
        /// The selected members with their scores.
        fn zrange_with_scores(key, select: Select<'_>) -> Entries
            = Read::Range { key, selection: select.selection()?, with_scores: true };
        /// The selected members with their scores and values.
        fn zrange_with_values(key, select: Select<'_>) -> ValuedEntries
            = Read::ValuedRange { key, selection: select.selection()? };
        /// Replaces `destination` with the selected entries; returns how many.
        fn zrangestore(destination, key, select: Select<'_>) -> u64
            = Write::StoreRange { destination, key, selection: select.selection()? };
        /// Up to `take` different members at random; if `take` is negative, that many with repeats.
        fn zrandmember(key, take: i64) -> Members
            = Read::RandomMembers { key, take: Some(take.max(-i64::MAX)), with_scores: false };
        /// As [`zrandmember`](Self::zrandmember), with scores.
        fn zrandmember_with_scores(key, take: i64) -> Entries
            = Read::RandomMembers { key, take: Some(take.max(-i64::MAX)), with_scores: true };
        /// One page of the entries that match a glob. The first cursor is 0, and so is the last page's.
        fn zscan(key, cursor: u64, pattern, page_size: u64) -> EntryPage
            = Read::ScanSortedSet { key, cursor, page_size, pattern, with_scores: true };
        /// As [`zscan`](Self::zscan), without scores.
        fn zscan_members(key, cursor: u64, pattern, page_size: u64) -> MemberPage
            = Read::ScanSortedSet { key, cursor, page_size, pattern, with_scores: false };

        /// Removes and returns up to `take` of the lowest entries, lowest first.
        fn zpopmin(key, take: u64) -> Entries = Write::Pop { key, end: End::Lowest, take: Some(count(take)) };
        /// Removes and returns up to `take` of the highest entries, highest first.
        fn zpopmax(key, take: u64) -> Entries
            = Write::Pop { key, end: End::Highest, take: Some(count(take)) };
        /// Pops up to `take` entries from the first of the keys that has any.
        fn zmpop(keys: impl List, end: End, take: u64) -> Option<Popped>
            = Write::PopFirst { keys: lists.bytes(keys), end, take: Some(count(take)), block_ms: None };
        /// As [`zmpop`](Self::zmpop), but waits for an entry until `timeout`, or for ever if it is `None`.
        fn bzmpop(keys: impl List, end: End, take: u64, timeout: Option<Duration>) -> Option<Popped>
            = Write::PopFirst { keys: lists.bytes(keys), end, take: Some(count(take)), block_ms: block_ms(timeout) };
        /// [`bzmpop`](Self::bzmpop) for the one lowest entry.
        fn bzpopmin(keys: impl List, timeout: Option<Duration>) -> Option<Popped>
            = Write::PopFirst { keys: lists.bytes(keys), end: End::Lowest, take: None, block_ms: block_ms(timeout) };
        /// [`bzmpop`](Self::bzmpop) for the one highest entry.
        fn bzpopmax(keys: impl List, timeout: Option<Duration>) -> Option<Popped>
            = Write::PopFirst { keys: lists.bytes(keys), end: End::Highest, take: None, block_ms: block_ms(timeout) };

        /// The members of a union, intersection or difference, ascending.
        fn zcombine(combine: &Combine) -> Members
            = Read::Combine { combination: lists.combination(combine)?, with_scores: false };
        /// As [`zcombine`](Self::zcombine), with scores.
        fn zcombine_with_scores(combine: &Combine) -> Entries
            = Read::Combine { combination: lists.combination(combine)?, with_scores: true };
        /// One page of a union, intersection or difference: at most `take` members, after the first `skip`.
        fn zcombine_page(combine: &Combine, order: Order, skip: u64, take: u64) -> Members
            = Read::CombinePage { combination: lists.combination(combine)?, order, limit: Limit { skip, take: Some(count(take)) }, with_scores: false };
        /// As [`zcombine_page`](Self::zcombine_page), with scores.
        fn zcombine_page_with_scores(combine: &Combine, order: Order, skip: u64, take: u64) -> Entries
            = Read::CombinePage { combination: lists.combination(combine)?, order, limit: Limit { skip, take: Some(count(take)) }, with_scores: true };
        /// Replaces `destination` with a union, intersection or difference; returns its size.
        fn zcombinestore(destination, combine: &Combine) -> u64
            = Write::StoreCombination { destination, combination: lists.combination(combine)? };
        /// The size of an intersection, counted no further than `stop_at` unless that is 0.
        fn zintercard(keys: impl List, stop_at: u64) -> u64
            = Read::IntersectionSize { keys: lists.bytes(keys), stop_at };

        /// Adds members to a set of a stated kind, or replaces their scores; returns how many are new.
        fn zl_add(key, options: impl Into<Add>, entries: impl IntoIterator<Item = (impl AsRef<[u8]>, N)>) -> u64
            = Write::from(options.into().request(key, lists.new_entries(entries.into_iter().map(|(member, score)| (member, score, None)))?, false));
        /// As [`zl_add`](Self::zl_add), for entries `(member, score, value)`. A value must be finite.
        fn zl_add_with_values(key, options: impl Into<Add>, entries: impl IntoIterator<Item = (impl AsRef<[u8]>, N, f64)>) -> u64
            = Write::from(options.into().request(key, lists.new_entries(entries.into_iter().map(|(member, score, value)| (member, score, Some(value))))?, false));
        /// Adds to a score, and replaces the value if one is given. Returns the sum; `None` if the condition failed.
        fn zl_incr(key, options: impl Into<Add>, member, increment: N, value: Option<f64>) -> Option<N::Score>
            = Write::from(options.into().request(key, lists.new_entries([(member, increment, value)])?, true));
        /// The score and the value of each member.
        fn zl_get(key, members: impl List) -> ScoresAndValues = Read::ScoresAndValues { key, members: lists.bytes(members) };
        /// The first `take` distinct scores, each with its number of entries and the sum of their values.
        fn zl_levels(key, order: Order, take: u64) -> Levels = Read::Levels { key, order, take };
        /// Takes up to `quantity` from the values of the entries at one end, in order, as far as the score `limit`.
        /// An entry that reaches 0 is removed. The quantity and the values are whole numbers from 1 to 2⁵³.
        fn zl_take(key, end: End, limit: N, quantity: u64) -> Fills
            = Write::Fill { key, end, limit: score(limit)?, quantity, all_or_nothing: false };
        /// As [`zl_take`](Self::zl_take), but takes nothing unless all can be filled.
        fn zl_take_all(key, end: End, limit: N, quantity: u64) -> Fills
            = Write::Fill { key, end, limit: score(limit)?, quantity, all_or_nothing: true };
        /// A whole limit order: [`zl_take`](Self::zl_take), then adds what is unfilled to `other` as `member`, at
        /// `limit`. That set is FIFO, descending after `Lowest` and ascending after `Highest`; with `i64`, also `INT64`.
        fn zl_take_or_rest(key, end: End, limit: N, quantity: u64, other, member) -> Fills
            = Write::FillOrRest { key, end, limit: score(limit)?, quantity, other, member, integers: N::IS_INTEGER };

        /// Moves up to `take` entries, with their values, from one end of a set to another set; returns them.
        fn zmove(key, destination, end: End, take: u64) -> Moved
            = Write::Move { key, destination, end, take: count(take), block_ms: None };
        /// As [`zmove`](Self::zmove), but waits for an entry until `timeout`, or for ever if it is `None`.
        fn bzmove(key, destination, end: End, take: u64, timeout: Option<Duration>) -> Moved
            = Write::Move { key, destination, end, take: count(take), block_ms: block_ms(timeout) };
        /// Moves up to `take` of the lowest entries of a range of scores; returns them.
        fn zmove_by_score(key, destination, range: impl RangeBounds<N>, take: u64) -> Moved
            = Write::MoveByScore { key, destination, range: score_range(range)?, take: count(take) };
        /// Moves the members that meet a condition on their scores in `destination`; returns them.
        fn zmovemember(key, destination, condition: Condition, members: impl List) -> Moved
            = Write::MoveMembers { key, destination, members: lists.bytes(members), condition };

        /// Sets the expiry of each member.
        fn zexpire(key, expiry: Expiry, members: impl List) -> Vec<ExpiryOutcome>
            = Write::ExpireMembers { key, members: lists.bytes(members), time: expiry.time, time_kind: expiry.kind, condition: Always };
        /// Sets the expiry of each member if that meets a condition, for which no expiry counts as an infinite one.
        fn zexpire_if(key, condition: Condition, expiry: Expiry, members: impl List) -> Vec<ExpiryOutcome>
            = Write::ExpireMembers { key, members: lists.bytes(members), time: expiry.time, time_kind: expiry.kind, condition };
        /// When each member expires.
        fn zttl(key, members: impl List) -> Vec<Ttl>
            = Read::MemberTtls { key, members: lists.bytes(members), time_kind: TimeKind::InMilliseconds };
        /// Removes the expiry of each member.
        fn zpersist(key, members: impl List) -> Vec<ExpiryOutcome> = Write::PersistMembers { key, members: lists.bytes(members) };

        /// A sliding-window limiter, in seconds: forgets what is `window` or more before `now`, then admits
        /// `member` if fewer than `capacity` remain.
        fn zwindow(key, now: N, window: N, capacity: u64, member) -> bool
            = Write::Window { key, member, now: score(now)?, window: score(window)?, capacity };
        /// A map of what a set has allocated.
        fn zmemory(key) -> Option<Value> = Read::SortedSetMemory { key };
        /// Repacks a set, its member index to a density in (0, 1]; returns the bytes reclaimed.
        fn zoptimize(key, density: Option<f64>) -> Option<i64>
            = Write::Optimize { key, density: density.map(score).transpose()? };

        /// Each member's position, score and rank, which ties share.
        fn zl_rank(key, order: Order, members: impl List) -> Standings
            = Read::Standings { key, order, members: lists.bytes(members) };
        /// A member with up to `before` and `after` neighbours.
        fn zl_around(key, order: Order, member, before: u64, after: u64) -> Option<Around>
            = Read::Around { key, order, member, before, after };
        /// Writes entries, then keeps only `cap` at the end `keep`; returns the evicted, ascending.
        fn zl_addcapped(key, keep: End, cap: u64, condition: Condition, entries: impl IntoIterator<Item = (impl AsRef<[u8]>, N)>) -> Entries
            = Write::AddCapped { key, entries: lists.entries(entries)?, condition, keep, cap };
        /// Removes and returns up to `take` entries from one end of a range of scores.
        fn zl_pop(key, end: End, range: impl RangeBounds<N>, take: u64) -> Entries
            = Write::PopByScore { key, end, range: score_range(range)?, take };
        /// Takes up to `take` entries whose score, in Unix milliseconds, has passed. With a lease they are
        /// re-scored instead of removed; [`zl_lease`](Self::zl_lease) also gives tokens, which a job queue needs.
        fn zl_popdue(key, take: u64, lease: Option<Duration>) -> Entries
            = Write::PopDue { key, take, lease_ms: lease.map(milliseconds), block_ms: None };
        /// As [`zl_popdue`](Self::zl_popdue), but waits for an entry until `timeout`, or for ever if it is `None`.
        fn zl_popdue_blocking(key, take: u64, lease: Option<Duration>, timeout: Option<Duration>) -> Entries
            = Write::PopDue { key, take, lease_ms: lease.map(milliseconds), block_ms: block_ms(timeout) };
        /// Leases up to `take` entries whose score, in Unix milliseconds, has passed, and returns a slice of
        /// [`Lease`](crate::sbe::message::Lease). Each comes due again after `lease`, unless it is acknowledged.
        fn zl_lease(key, lease: Duration, take: u64) -> LeasesReply<'static>
            = Write::Lease { key, lease_ms: milliseconds(lease), take, block_ms: None };
        /// As [`zl_lease`](Self::zl_lease), but waits for an entry until `timeout`, or for ever if it is `None`.
        fn zl_lease_blocking(key, lease: Duration, take: u64, timeout: Option<Duration>) -> LeasesReply<'static>
            = Write::Lease { key, lease_ms: milliseconds(lease), take, block_ms: block_ms(timeout) };
        /// Removes a leased member if nobody has removed, re-scored or leased it since; returns whether it did.
        fn zl_ack(key, member, token: u64) -> bool = Write::Acknowledge { key, member, token };
        /// On the same condition, makes it due after `delay` and returns its new token. That extends a
        /// lease or retries a job.
        fn zl_retry(key, member, token: u64, delay: Duration) -> Option<TokenReply>
            = Write::Retry { key, member, token, delay_ms: milliseconds(delay) };
        /// The count, sum, extremes and quantiles (from 0 to 1) of a range of scores.
        fn zl_stats(key, range: impl RangeBounds<N>, quantiles: &[f64]) -> Stats
            = Read::Stats { key, range: score_range(range)?, quantiles: lists.scores(quantiles)? };
        /// As [`zl_stats`](Self::zl_stats), for the values of the entries in that range.
        fn zl_value_stats(key, range: impl RangeBounds<N>, quantiles: &[f64]) -> Stats
            = Read::ValueStats { key, range: score_range(range)?, quantiles: lists.scores(quantiles)? };
        /// Statistics of the scores in each interval that has entries. Intervals start at multiples of `width`.
        fn zl_buckets(key, range: impl RangeBounds<N>, width: N, quantiles: &[f64]) -> Buckets
            = Read::Buckets { key, range: score_range(range)?, width: score(width)?, of_values: false, quantiles: lists.scores(quantiles)? };
        /// As [`zl_buckets`](Self::zl_buckets), for the values of the entries.
        fn zl_value_buckets(key, range: impl RangeBounds<N>, width: N, quantiles: &[f64]) -> Buckets
            = Read::Buckets { key, range: score_range(range)?, width: score(width)?, of_values: true, quantiles: lists.scores(quantiles)? };
        /// Has the first `take` entries [pushed](super::Client::next_push) now and whenever they change.
        fn zl_watch(key, order: Order, take: u64) -> Watching = Control::WatchTop { key, order, take };
        /// Ends a [`zl_watch`](Self::zl_watch). A push that was sent before may still be read.
        fn zl_unwatch(key) -> () = Control::UnwatchTop { key };
        /// Has the sets' content [pushed](super::Client::next_feed_push), and then every change to them. `after`
        /// is a position to resume from, or empty. A [`Mirror`](super::Mirror) does all that for you.
        fn zl_feed(keys: impl List, after) -> () = Control::Feed { keys: lists.bytes(keys), after };
        /// Ends a [`zl_feed`](Self::zl_feed). Pushes that were sent before may still be read.
        fn zl_unfeed() -> () = Control::Unfeed;

        /// Deletes keys; returns how many existed.
        fn del(keys: impl List) -> u64 = Write::Delete { keys: lists.bytes(keys) };
        /// How many of the keys exist.
        fn exists(keys: impl List) -> u64 = Read::Exists { keys: lists.bytes(keys) };
        /// `zset`, `string`, `hash` or `none`.
        fn key_type(key) -> Word = Read::Type { key };
        /// Moves a value and its expiry, replacing `destination`.
        fn rename(key, destination) -> () = Write::Rename { key, destination, if_absent: false };
        /// Moves a value unless `destination` exists; returns whether it did.
        fn renamenx(key, destination) -> bool = Write::Rename { key, destination, if_absent: true };
        /// Copies a value and its expiry; returns whether it did.
        fn copy(key, destination, replace: bool) -> bool = Write::Copy { key, destination, replace };
        /// One page of the keys that match a glob. The first cursor is 0, and so is the last page's.
        fn scan(cursor: u64, pattern, page_size: u64) -> MemberPage
            = Read::ScanKeys { cursor, page_size, pattern, type_name: b"" };
        /// As [`scan`](Self::scan), for the keys of one [type](Self::key_type).
        fn scan_type(type_name, cursor: u64, pattern, page_size: u64) -> MemberPage
            = Read::ScanKeys { cursor, page_size, pattern, type_name };
        /// Every key that matches a glob.
        fn keys(pattern) -> Members = Read::Keys { pattern };
        /// The number of keys.
        fn dbsize() -> u64 = Read::KeyCount;
        /// Deletes every key.
        fn flushall() -> () = Write::Flush;
        /// Sets a key's expiry; returns whether the key exists.
        fn expire(key, expiry: Expiry) -> bool
            = Write::Expire { key, time: expiry.time, time_kind: expiry.kind, condition: Always };
        /// Sets a key's expiry if that meets a condition, for which no expiry counts as an infinite one.
        fn expire_if(key, condition: Condition, expiry: Expiry) -> bool
            = Write::Expire { key, time: expiry.time, time_kind: expiry.kind, condition };
        /// When a key expires.
        fn ttl(key) -> Ttl = Read::Ttl { key, time_kind: TimeKind::InMilliseconds };
        /// Removes a key's expiry; returns whether it had one.
        fn persist(key) -> bool = Write::Persist { key };

        /// Stores a string, replacing a value of any type and its expiry.
        fn set(key, value) -> () = Write::SetString(SetString { key, value, ..SetString::default() });
        /// Stores a string that expires.
        fn setex(key, value, expiry: Expiry) -> ()
            = Write::SetString(SetString { key, value, time: Some(expiry.time), time_kind: expiry.kind, ..SetString::default() });
        /// SET with any options but `answer`; returns whether it stored the string.
        fn set_with(options: SetString<'_>) -> bool
            = Write::SetString(SetString { answer: SetAnswer::Stored, ..options });
        /// SET with any options but `answer`; returns the string that was there.
        fn getset_with(options: SetString<'_>) -> Option<Bytes>
            = Write::SetString(SetString { answer: SetAnswer::Previous, ..options });
        /// A string.
        fn get(key) -> Option<Bytes> = Read::Get { key };
        /// The string of each key.
        fn mget(keys: impl List) -> Lookups = Read::GetMany { keys: lists.bytes(keys) };
        /// Deletes a string and returns it.
        fn getdel(key) -> Option<Bytes> = Write::Take { key };
        /// Adds to a string that holds an integer, from 0 if it is missing; returns the sum.
        fn incrby(key, increment: i64) -> i64 = Write::IncrementString { key, increment };
        /// The length of a string.
        fn strlen(key) -> u64 = Read::StringLength { key };
        /// Stores fields of a hash; returns how many are new.
        fn hset(key, pairs: impl IntoIterator<Item = (impl AsRef<[u8]>, impl AsRef<[u8]>)>) -> u64
            = Write::SetFields { key, pairs: lists.pairs(pairs), if_absent: false };
        /// Stores a field unless it exists; returns whether it did.
        fn hsetnx(key, field, value) -> bool
            = Write::SetFields { key, pairs: lists.pairs([(field, value)]), if_absent: true };
        /// A field's value.
        fn hget(key, field) -> Option<Bytes> = Read::Field { key, field };
        /// The value of each field.
        fn hmget(key, fields: impl List) -> Lookups = Read::Fields { key, fields: lists.bytes(fields) };
        /// Removes fields; returns how many there were.
        fn hdel(key, fields: impl List) -> u64 = Write::RemoveFields { key, fields: lists.bytes(fields) };
        /// Whether a field exists.
        fn hexists(key, field) -> bool = Read::HasField { key, field };
        /// The number of fields.
        fn hlen(key) -> u64 = Read::FieldCount { key };
        /// Every field with its value.
        fn hgetall(key) -> Pairs = Read::AllFields { key };
        /// Adds to a field that holds an integer, from 0 if it is missing; returns the sum.
        fn hincrby(key, field, increment: i64) -> i64 = Write::IncrementField { key, field, increment };

        /// Makes the next [transaction](super::Client::transact) do nothing if one of the keys changes first.
        fn watch(keys: impl List) -> () = Control::Watch { keys: lists.bytes(keys) };
        /// Forgets the watched keys.
        fn unwatch() -> () = Control::Unwatch;
        /// Runs a Lua script atomically.
        fn eval(script, keys: &[&[u8]], arguments: &[&[u8]]) -> Value
            = Control::Eval(Eval { script, by_digest: false, read_only: false, keys, arguments });
        /// Runs a loaded script, named by its SHA-1 in hex.
        fn evalsha(digest, keys: &[&[u8]], arguments: &[&[u8]]) -> Value
            = Control::Eval(Eval { script: digest, by_digest: true, read_only: false, keys, arguments });
        /// As [`eval`](Self::eval), for a script that may not write.
        fn eval_ro(script, keys: &[&[u8]], arguments: &[&[u8]]) -> Value
            = Control::Eval(Eval { script, by_digest: false, read_only: true, keys, arguments });
        /// As [`evalsha`](Self::evalsha), for a script that may not write.
        fn evalsha_ro(digest, keys: &[&[u8]], arguments: &[&[u8]]) -> Value
            = Control::Eval(Eval { script: digest, by_digest: true, read_only: true, keys, arguments });

        /// Asks for a sign of life.
        fn ping() -> () = Control::Ping;
        /// Returns the payload.
        fn echo(payload) -> Bytes = Control::Echo { payload };
        /// Authenticates again, as is needed after a [`reset`](Self::reset).
        fn auth(password) -> () = Control::Auth { user: b"", password };
        /// Drops the connection's watches, name and authentication.
        fn reset() -> () = Control::Reset;
        /// Has the server close the connection.
        fn quit() -> () = Control::Quit;
        /// Whether a replica may answer this connection's reads, which may then be stale.
        fn replica_reads(allow: bool) -> () = Control::ReplicaReads { allow };
        /// Which nodes of a cluster hold which hash slots.
        fn slot_map() -> SlotHolders = Control::SlotMap;
        /// A digest of all the server's data at one moment, with the last log record that it includes.
        fn zl_digest() -> DigestReply<'static> = Control::Digest;
        /// An operating command, such as `operate(Topic::Config, &["GET", "maxmemory"])`.
        fn operate(topic: Topic, arguments: &[&str]) -> Value
            = Control::Operate { topic, arguments: lists.bytes(arguments) };
    }
}
