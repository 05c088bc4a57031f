//! Strings.

use super::bits::operations;
use super::{Arguments, Parsed};
use crate::gateway::row::{ALL, Command, Keys, ONE, command, reads, writes};
use crate::protocol::TimeKind::{InMilliseconds, InSeconds};
use crate::protocol::{Error, Read, SetAnswer, SetCondition, SetString, TimeKind, Write, parse_integer};

const ALTERNATE: Keys = Keys { step: 2, ..ALL };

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
        ["string", "key", "Subtracts one from an integer."]),
    command("decrby", 3, ONE, writes!(|a| increment(a, -1)),
        ["string", "key decrement", "Subtracts from an integer."]),
    command("incrbyfloat", 3, ONE, writes!(|mut a| Ok(Write::IncrementDecimal { key: a.word()?, increment: a.score()? })),
        ["string", "key increment", "Adds to a decimal number."]),
    command("mset", -3, ALTERNATE, writes!(|a| Ok(Write::SetStrings { pairs: a.pairs()?, if_absent: false })),
        ["string", "key value [key value ...]", "Stores several strings."]),
    command("msetnx", -3, ALTERNATE, writes!(|a| Ok(Write::SetStrings { pairs: a.pairs()?, if_absent: true })),
        ["string", "key value [key value ...]", "Stores several strings unless one of the keys exists."]),
    command("getset", 3, ONE, writes!(getset),
        ["string", "key value", "Stores a string and gets the old one."]),
    command("getex", -2, ONE, writes!(getex),
        ["string", "key [EX seconds|PX milliseconds|EXAT unix-seconds|PXAT unix-milliseconds|PERSIST]", "Gets a string and changes its expiry."]),
    command("delex", -2, ONE, writes!(delex),
        ["string", "key [IFEQ value|IFNE value|IFDEQ digest|IFDNE digest]", "Deletes a key if its string meets a condition."]),
    command("append", 3, ONE, writes!(|a| Ok(Write::Append { key: a.rest[0], value: a.rest[1] })),
        ["string", "key value", "Adds bytes to the end of a string."]),
    command("getrange", 4, ONE, reads!(|mut a| Ok(Read::Substring { key: a.word()?, start: a.integer()?, stop: a.integer()? })),
        ["string", "key start end", "Gets a part of a string."]),
    command("setrange", 4, ONE, writes!(setrange),
        ["string", "key offset value", "Overwrites a part of a string."]),
    command("bitfield", -2, ONE, writes!(|mut a| Ok(Write::EditBits { key: a.word()?, operations: operations(a)? })),
        ["bitmap", "key [GET type offset|SET type offset value|INCRBY type offset increment|OVERFLOW WRAP|SAT|FAIL ...]", "Reads and changes integers of any width within a string."]),
    command("bitfield_ro", -2, ONE, reads!(|mut a| Ok(Read::Bits { key: a.word()?, operations: operations(a)? })),
        ["bitmap", "key [GET type offset ...]", "Reads integers of any width within a string."]),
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

/// A time in 2001. The parser has no clock, but only it knows the command to name in an overflow error. A relative
/// expiry that overflows from this time also overflows from now.
const LONG_AGO_MS: i64 = 1_000_000_000_000;

fn time(word: &[u8], kind: TimeKind, command: &str) -> Parsed<i64> {
    let time = parse_integer(word).ok_or_else(Error::not_an_integer)?;
    if time > 0 && kind.to_unix_ms(time, LONG_AGO_MS).is_some() {
        Ok(time)
    } else {
        Err(Error::expire_time(command))
    }
}

fn set(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let mut set = SetString { key: arguments.word()?, value: arguments.word()?, ..SetString::default() };
    let mut time_word = None;
    // As in Redis, an option may be repeated, but two different conditions or two kinds of time conflict.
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

fn setex(mut arguments: Arguments<'_>, time_kind: TimeKind) -> Parsed<Write<'_>> {
    let (key, time) = (arguments.word()?, Some(time(arguments.word()?, time_kind, arguments.command)?));
    Ok(Write::SetString(SetString { key, value: arguments.word()?, time, time_kind, ..SetString::default() }))
}

fn setnx(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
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
fn increment(mut arguments: Arguments<'_>, sign: i64) -> Parsed<Write<'_>> {
    let key = arguments.word()?;
    let amount = if arguments.rest.is_empty() { 1 } else { arguments.integer()? };
    let increment = amount.checked_mul(sign).ok_or_else(|| Error::invalid("decrement would overflow"))?;
    Ok(Write::IncrementString { key, increment })
}

fn getset(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let (key, value) = (arguments.word()?, arguments.word()?);
    Ok(Write::SetString(SetString { key, value, answer: SetAnswer::Previous, ..SetString::default() }))
}

fn getex(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let (key, mut expiry, mut persist) = (arguments.word()?, None, false);
    while !arguments.rest.is_empty() {
        let conflicts = match arguments.choice(&TIME_KINDS) {
            Some(kind) => expiry.replace((kind, arguments.word()?)).is_some_and(|(old, _)| old != kind),
            None => {
                persist = true;
                !arguments.flag("persist")
            }
        };
        if conflicts || persist && expiry.is_some() {
            return Err(Error::syntax());
        }
    }
    let time = expiry.map(|(kind, word)| time(word, kind, arguments.command)).transpose()?;
    Ok(Write::GetAndExpire { key, time, time_kind: expiry.unwrap_or_default().0, persist })
}

fn delex(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    match arguments.rest {
        [_] => Ok(Write::Delete { keys: arguments.rest }),
        [key, _, expected] => {
            arguments.next();
            // Redis reports a bad condition only if the key exists, so that is left to the engine.
            let condition = arguments.choice(&CONDITIONS[2..]).unwrap_or_default();
            Ok(Write::DeleteIf { key, condition, expected })
        }
        _ => Err(arguments.wrong_count()),
    }
}

fn setrange(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let key = arguments.word()?;
    let start = arguments.integer()?.try_into().map_err(|_| Error::invalid("offset is out of range"))?;
    Ok(Write::Overwrite { key, start, value: arguments.word()? })
}
