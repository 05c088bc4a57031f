//! Which message is which request. Each line serves both directions, so the two cannot disagree.

use bumpalo::Bump;

use super::Frame;
use super::message::{self, Message};
use crate::protocol::{
    Combination, Control, Error, ErrorCode, Eval, LexBound, LexRange, Limit, Read, Request, ScoreRange,
    Selection, SetString, Span, Write,
};

/// The right side of a line is used as an expression to decode and as a pattern to encode.
macro_rules! requests {
    ($($message:ident { $($field:ident),* } = $kind:ident { $($request:tt)* })*) => {
        /// The request in a frame, built in `scratch`.
        #[inline]
        pub fn decode_request<'a>(frame: &Frame<'a>, scratch: &'a Bump) -> Result<&'a Request<'a>, Error> {
            match frame.template_id() {
                $(message::$message::TEMPLATE_ID => {
                    let message::$message { $($field),* } = Message::decode(frame, scratch)?;
                    Ok(scratch.alloc(Request::$kind($kind::$($request)*)))
                })*
                id => Err(Error::new(ErrorCode::UnknownCommand, format!("no request has the template id {id}"))),
            }
        }

        /// Appends a request as a frame. Only RESP's own HELLO and SELECT have none.
        #[inline]
        pub fn encode_request(request: &Request<'_>, correlation_id: u64, out: &mut Vec<u8>) -> Result<(), Error> {
            match *request {
                $(Request::$kind($kind::$($request)*) => message::$message { $($field),* }.encode(correlation_id, out),)*
                Request::Control(Control::Hello { .. } | Control::Select { .. }) => {
                    return Err(Error::invalid("HELLO and SELECT exist only in RESP"));
                }
            }
            Ok(())
        }
    };
}

macro_rules! scores {
    ($min:ident, $max:ident, $min_exclusive:ident, $max_exclusive:ident) => {
        ScoreRange { min: $min, max: $max, min_exclusive: $min_exclusive, max_exclusive: $max_exclusive }
    };
}

macro_rules! lex {
    ($min:ident, $max:ident, $min_kind:ident, $max_kind:ident) => {
        LexRange {
            min: LexBound { kind: $min_kind, member: $min },
            max: LexBound { kind: $max_kind, member: $max },
        }
    };
}

requests! {
    Hello { user, password, client_name } = Control { Handshake { user, password, client_name } }
    Ping {} = Control { Ping }
    Echo { payload } = Control { Echo { payload } }
    Quit {} = Control { Quit }
    Reset {} = Control { Reset }
    Auth { user, password } = Control { Auth { user, password } }
    ReplicaReads { allow } = Control { ReplicaReads { allow } }
    Operate { topic, arguments } = Control { Operate { topic, arguments } }
    SlotMap {} = Control { SlotMap }

    Multi {} = Control { Multi }
    Exec {} = Control { Exec }
    Discard {} = Control { Discard }
    Watch { keys } = Control { Watch { keys } }
    Unwatch {} = Control { Unwatch }
    Eval { script, by_digest, read_only, keys, arguments } =
        Control { Eval(Eval { script, by_digest, read_only, keys, arguments }) }

    Zadd { key, entries, condition, count_changed } = Write { Add { key, entries, condition, count_changed } }
    Zincrby { key, member, increment, condition } = Write { Increment { key, member, increment, condition } }
    Zrem { key, members } = Write { Remove { key, members } }
    ZremRangeByRank { key, start, stop } = Write { RemoveSpan { key, span: Span::Rank { start, stop } } }
    ZremRangeByScore { key, min, max, min_exclusive, max_exclusive } =
        Write { RemoveSpan { key, span: Span::Score(scores!(min, max, min_exclusive, max_exclusive)) } }
    ZremRangeByLex { key, min, max, min_kind, max_kind } =
        Write { RemoveSpan { key, span: Span::Lex(lex!(min, max, min_kind, max_kind)) } }
    Zpop { key, end, take } = Write { Pop { key, end, take } }
    Zmpop { keys, end, take, block_ms } = Write { PopFirst { keys, end, take, block_ms } }
    Zwindow { key, member, now, window, capacity } = Write { Window { key, member, now, window, capacity } }
    Zoptimize { key, density } = Write { Optimize { key, density } }
    ZaddCapped { key, entries, condition, keep, cap } = Write { AddCapped { key, entries, condition, keep, cap } }
    ZpopByScore { key, end, min, max, min_exclusive, max_exclusive, take } =
        Write { PopByScore { key, end, range: scores!(min, max, min_exclusive, max_exclusive), take } }
    ZpopDue { key, take, lease_ms, block_ms } = Write { PopDue { key, take, lease_ms, block_ms } }

    Zcard { key } = Read { Card { key } }
    Zscore { key, member } = Read { Score { key, member } }
    Zmscore { key, members } = Read { Scores { key, members } }
    Zrank { key, member, order, with_score } = Read { Rank { key, member, order, with_score } }
    Zcount { key, min, max, min_exclusive, max_exclusive } =
        Read { Count { key, range: scores!(min, max, min_exclusive, max_exclusive) } }
    Zlexcount { key, min, max, min_kind, max_kind } = Read { LexCount { key, range: lex!(min, max, min_kind, max_kind) } }
    ZrangeByRank { key, start, stop, order, with_scores } =
        Read { Range { key, with_scores, selection: Selection::Rank { start, stop, order } } }
    ZrangeByScore { key, min, max, min_exclusive, max_exclusive, order, skip_first, take, with_scores } =
        Read { Range { key, with_scores, selection: Selection::Score {
            range: scores!(min, max, min_exclusive, max_exclusive), order, limit: Limit { skip: skip_first, take },
        } } }
    ZrangeByLex { key, min, max, min_kind, max_kind, order, skip_first, take, with_scores } =
        Read { Range { key, with_scores, selection: Selection::Lex {
            range: lex!(min, max, min_kind, max_kind), order, limit: Limit { skip: skip_first, take },
        } } }
    Zrandmember { key, take, with_scores } = Read { RandomMembers { key, take, with_scores } }
    Zscan { key, cursor, page_size, pattern, with_scores } = Read { ScanSortedSet { key, cursor, page_size, pattern, with_scores } }
    Zmemory { key } = Read { SortedSetMemory { key } }
    Zstandings { key, order, members } = Read { Standings { key, order, members } }
    Zaround { key, order, member, before, after } = Read { Around { key, order, member, before, after } }
    Zstats { key, min, max, min_exclusive, max_exclusive, quantiles } =
        Read { Stats { key, range: scores!(min, max, min_exclusive, max_exclusive), quantiles } }
    Zwatch { key, order, take } = Control { WatchTop { key, order, take } }
    Zunwatch { key } = Control { UnwatchTop { key } }

    Zcombine { operation, aggregate, sources, with_scores } =
        Read { Combine { with_scores, combination: Combination { operation, aggregate, sources } } }
    ZcombineStore { operation, aggregate, sources, destination } =
        Write { StoreCombination { destination, combination: Combination { operation, aggregate, sources } } }
    Zintercard { keys, stop_at } = Read { IntersectionSize { keys, stop_at } }
    ZrangeStoreByRank { destination, key, start, stop, order } =
        Write { StoreRange { destination, key, selection: Selection::Rank { start, stop, order } } }
    ZrangeStoreByScore { destination, key, min, max, min_exclusive, max_exclusive, order, skip_first, take } =
        Write { StoreRange { destination, key, selection: Selection::Score {
            range: scores!(min, max, min_exclusive, max_exclusive), order, limit: Limit { skip: skip_first, take },
        } } }
    ZrangeStoreByLex { destination, key, min, max, min_kind, max_kind, order, skip_first, take } =
        Write { StoreRange { destination, key, selection: Selection::Lex {
            range: lex!(min, max, min_kind, max_kind), order, limit: Limit { skip: skip_first, take },
        } } }

    Del { keys } = Write { Delete { keys } }
    Exists { keys } = Read { Exists { keys } }
    KeyType { key } = Read { Type { key } }
    Rename { key, destination, if_absent } = Write { Rename { key, destination, if_absent } }
    CopyKey { key, destination, replace } = Write { Copy { key, destination, replace } }
    Scan { cursor, page_size, pattern, type_name } = Read { ScanKeys { cursor, page_size, pattern, type_name } }
    MatchKeys { pattern } = Read { Keys { pattern } }
    Dbsize {} = Read { KeyCount }
    Flush {} = Write { Flush }
    Expire { key, time, time_kind, condition } = Write { Expire { key, time, time_kind, condition } }
    Ttl { key, time_kind } = Read { Ttl { key, time_kind } }
    Persist { key } = Write { Persist { key } }

    Set { key, value, time, time_kind, keep_ttl, condition, expected, answer } =
        Write { SetString(SetString { key, value, time, time_kind, keep_ttl, condition, expected, answer }) }
    Get { key } = Read { Get { key } }
    Mget { keys } = Read { GetMany { keys } }
    Getdel { key } = Write { Take { key } }
    Incrby { key, increment } = Write { IncrementString { key, increment } }
    Strlen { key } = Read { StringLength { key } }
    Hset { key, pairs, if_absent } = Write { SetFields { key, pairs, if_absent } }
    Hget { key, field } = Read { Field { key, field } }
    Hmget { key, fields } = Read { Fields { key, fields } }
    Hdel { key, fields } = Write { RemoveFields { key, fields } }
    Hexists { key, field } = Read { HasField { key, field } }
    Hlen { key } = Read { FieldCount { key } }
    Hgetall { key } = Read { AllFields { key } }
    Hincrby { key, field, increment } = Write { IncrementField { key, field, increment } }
}
