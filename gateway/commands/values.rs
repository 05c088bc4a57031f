//! Strings and hashes.

use super::{Arguments, Parsed};
use crate::gateway::row::{ALL, Command, ONE, command, reads, writes};
use crate::protocol::TimeKind::{InMilliseconds, InSeconds};
use crate::protocol::{
    Error, Pair, Read, SetAnswer, SetCondition, SetString, TimeKind, Write, parse_integer,
};

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    command("set", -3, ONE, writes!(set),
        ["string", "key value [NX|XX|IFEQ value|IFNE value|IFDEQ digest|IFDNE digest] [GET] [EX seconds|PX milliseconds|EXAT unix-seconds|PXAT unix-milliseconds|KEEPTTL]", "Stores a string."]),
    command("setex", 4, ONE, writes!(|a| setex(a, InSeconds)),
        ["string", "key seconds value", "Stores a string for some seconds."]),
    command("psetex", 4, ONE, writes!(|a| setex(a, InMilliseconds)),
        ["string", "key milliseconds value", "Stores a string for some milliseconds."]),
    command("setnx", 3, ONE, writes!(setnx),
        ["string", "key value", "Stores a string unless the key exists."]),
    command("get", 2, ONE, reads!(|a| Ok(Read::Get { key: a.rest[0] })),
        ["string", "key", "Gets a string."]),
    command("mget", -2, ALL, reads!(|a| Ok(Read::GetMany { keys: a.rest })),
        ["string", "key [key ...]", "Gets several strings."]),
    command("getdel", 2, ONE, writes!(|a| Ok(Write::Take { key: a.rest[0] })),
        ["string", "key", "Gets a string and deletes it."]),
    command("strlen", 2, ONE, reads!(|a| Ok(Read::StringLength { key: a.rest[0] })),
        ["string", "key", "Gets a string's length."]),
    command("incr", 2, ONE, writes!(|a| increment(a, 1)),
        ["string", "key", "Adds one to an integer."]),
    command("incrby", 3, ONE, writes!(|a| increment(a, 1)),
        ["string", "key increment", "Adds to an integer."]),
    command("decr", 2, ONE, writes!(|a| increment(a, -1)),
        ["string", "key", "Takes one from an integer."]),
    command("decrby", 3, ONE, writes!(|a| increment(a, -1)),
        ["string", "key decrement", "Takes from an integer."]),
    command("hset", -4, ONE, writes!(|a| hset(a, false)),
        ["hash", "key field value [field value ...]", "Stores fields."]),
    command("hsetnx", 4, ONE, writes!(|a| hset(a, true)),
        ["hash", "key field value", "Stores a field unless it exists."]),
    command("hget", 3, ONE, reads!(|a| Ok(Read::Field { key: a.rest[0], field: a.rest[1] })),
        ["hash", "key field", "Gets a field."]),
    command("hmget", -3, ONE, reads!(|a| Ok(Read::Fields { key: a.rest[0], fields: &a.rest[1..] })),
        ["hash", "key field [field ...]", "Gets several fields."]),
    command("hdel", -3, ONE, writes!(|a| Ok(Write::RemoveFields { key: a.rest[0], fields: &a.rest[1..] })),
        ["hash", "key field [field ...]", "Removes fields."]),
    command("hexists", 3, ONE, reads!(|a| Ok(Read::HasField { key: a.rest[0], field: a.rest[1] })),
        ["hash", "key field", "Tells whether a field exists."]),
    command("hlen", 2, ONE, reads!(|a| Ok(Read::FieldCount { key: a.rest[0] })),
        ["hash", "key", "Counts the fields."]),
    command("hgetall", 2, ONE, reads!(|a| Ok(Read::AllFields { key: a.rest[0] })),
        ["hash", "key", "Gets every field."]),
    command("hincrby", 4, ONE, writes!(hincrby),
        ["hash", "key field increment", "Adds to an integer field."]),
];

const CONDITIONS: [(&str, SetCondition); 6] = [
    ("nx", SetCondition::IfAbsent),
    ("xx", SetCondition::IfPresent),
    ("ifeq", SetCondition::IfEqual),
    ("ifne", SetCondition::IfNotEqual),
    ("ifdeq", SetCondition::IfDigestEqual),
    ("ifdne", SetCondition::IfDigestNotEqual),
];

const TIME_KINDS: [(&str, TimeKind); 4] = [
    ("ex", TimeKind::InSeconds),
    ("px", TimeKind::InMilliseconds),
    ("exat", TimeKind::AtSeconds),
    ("pxat", TimeKind::AtMilliseconds),
];

/// A time that overflows from here overflows from now, and only the parser knows which command to name.
const LONG_AGO_MS: i64 = 1_000_000_000_000;

fn time(word: &[u8], kind: TimeKind, command: &str) -> Parsed<i64> {
    let time = parse_integer(word).ok_or_else(Error::not_an_integer)?;
    if time > 0 && kind.to_unix_ms(time, LONG_AGO_MS).is_some() {
        Ok(time)
    } else {
        Err(Error::expire_time(command))
    }
}

pub fn set(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let mut set = SetString { key: arguments.word()?, value: arguments.word()?, ..SetString::default() };
    let mut time_word = None;
    // An option may repeat, but not meet another of its group.
    while !arguments.rest.is_empty() {
        let conflicts = if let Some(condition) = arguments.choice(&CONDITIONS) {
            if !matches!(condition, SetCondition::IfAbsent | SetCondition::IfPresent) {
                set.expected = arguments.word()?;
            }
            ![SetCondition::Always, condition].contains(&std::mem::replace(&mut set.condition, condition))
        } else if let Some(kind) = arguments.choice(&TIME_KINDS) {
            let old_kind = std::mem::replace(&mut set.time_kind, kind);
            time_word.replace(arguments.word()?).is_some() && old_kind != kind
        } else if arguments.flag("keepttl") {
            set.keep_ttl = true;
            false
        } else {
            set.answer = SetAnswer::Previous;
            !arguments.flag("get")
        };
        if conflicts || set.keep_ttl && time_word.is_some() {
            return Err(Error::syntax());
        }
    }
    set.time = time_word.map(|word| time(word, set.time_kind, arguments.command)).transpose()?;
    Ok(Write::SetString(set))
}

pub fn setex(mut arguments: Arguments<'_>, time_kind: TimeKind) -> Parsed<Write<'_>> {
    let (key, time) = (arguments.word()?, Some(time(arguments.word()?, time_kind, arguments.command)?));
    Ok(Write::SetString(SetString { key, value: arguments.word()?, time, time_kind, ..SetString::default() }))
}

pub fn setnx(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let (key, value) = (arguments.word()?, arguments.word()?);
    Ok(Write::SetString(SetString {
        key,
        value,
        condition: SetCondition::IfAbsent,
        answer: SetAnswer::Stored,
        ..SetString::default()
    }))
}

/// INCR, DECR and their BY forms.
pub fn increment(mut arguments: Arguments<'_>, sign: i64) -> Parsed<Write<'_>> {
    let key = arguments.word()?;
    let amount = if arguments.rest.is_empty() { 1 } else { arguments.integer()? };
    let increment = amount.checked_mul(sign).ok_or_else(|| Error::invalid("decrement would overflow"))?;
    Ok(Write::IncrementString { key, increment })
}

pub fn hset(mut arguments: Arguments<'_>, if_absent: bool) -> Parsed<Write<'_>> {
    let key = arguments.word()?;
    let (pairs, []) = arguments.rest.as_chunks() else {
        return Err(Error::invalid(Error::arity(arguments.command).text));
    };
    Ok(Write::SetFields {
        key,
        pairs: arguments.list(pairs.iter().map(|&[name, value]| Ok(Pair { name, value })))?,
        if_absent,
    })
}

pub fn hincrby(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    Ok(Write::IncrementField {
        key: arguments.word()?,
        field: arguments.word()?,
        increment: arguments.integer()?,
    })
}
