//! Commands on keys of any type.

use super::control::operate;
use super::sorted_sets::ConditionFlags;
use super::{Arguments, Parsed};
use crate::gateway::row::{ALL, Command, NONE, ONE, SECOND, TWO, command, controls, reads, writes};
use crate::protocol::TimeKind::{AtMilliseconds, AtSeconds, InMilliseconds, InSeconds};
use crate::protocol::{Error, Read, TimeKind, Topic, Write, printable};

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    command("del", -2, ALL, writes!(|a| Ok(Write::Delete { keys: a.rest })),
        ["generic", "key [key ...]", "Deletes keys."]),
    command("unlink", -2, ALL, writes!(|a| Ok(Write::Delete { keys: a.rest })),
        ["generic", "key [key ...]", "Deletes keys."]),
    command("exists", -2, ALL, reads!(|a| Ok(Read::Exists { keys: a.rest })),
        ["generic", "key [key ...]", "Counts the keys that exist."]),
    command("touch", -2, ALL, reads!(|a| Ok(Read::Exists { keys: a.rest })),
        ["generic", "key [key ...]", "Counts the keys that exist."]),
    command("randomkey", 1, NONE, reads!(|_| Ok(Read::RandomKey)),
        ["generic", "", "Picks a key at random."]),
    command("type", 2, ONE, reads!(|a| Ok(Read::Type { key: a.rest[0] })),
        ["generic", "key", "Names a key's type."]),
    command("rename", 3, TWO, writes!(|a| rename(a, false)),
        ["generic", "key destination", "Renames a key."]),
    command("renamenx", 3, TWO, writes!(|a| rename(a, true)),
        ["generic", "key destination", "Renames a key unless the new name is taken."]),
    command("copy", -3, TWO, writes!(copy),
        ["generic", "key destination [REPLACE]", "Copies a key."]),
    command("scan", -2, NONE, reads!(scan),
        ["generic", "cursor [MATCH pattern] [COUNT count] [TYPE type]", "Visits the keys page by page."]),
    command("keys", 2, NONE, reads!(|a| Ok(Read::Keys { pattern: a.rest[0] })),
        ["generic", "pattern", "Lists the keys that match."]),
    command("expire", -3, ONE, writes!(|a| expire(a, InSeconds)),
        ["generic", "key seconds [NX|XX] [GT|LT]", "Makes a key expire after some seconds."]),
    command("pexpire", -3, ONE, writes!(|a| expire(a, InMilliseconds)),
        ["generic", "key milliseconds [NX|XX] [GT|LT]", "Makes a key expire after some milliseconds."]),
    command("expireat", -3, ONE, writes!(|a| expire(a, AtSeconds)),
        ["generic", "key unix-seconds [NX|XX] [GT|LT]", "Makes a key expire at a time in seconds."]),
    command("pexpireat", -3, ONE, writes!(|a| expire(a, AtMilliseconds)),
        ["generic", "key unix-milliseconds [NX|XX] [GT|LT]", "Makes a key expire at a time in milliseconds."]),
    command("ttl", 2, ONE, reads!(|a| ttl(a, InSeconds)),
        ["generic", "key", "Gets the seconds that a key has left."]),
    command("pttl", 2, ONE, reads!(|a| ttl(a, InMilliseconds)),
        ["generic", "key", "Gets the milliseconds that a key has left."]),
    command("expiretime", 2, ONE, reads!(|a| ttl(a, AtSeconds)),
        ["generic", "key", "Gets a key's expiry in Unix seconds."]),
    command("pexpiretime", 2, ONE, reads!(|a| ttl(a, AtMilliseconds)),
        ["generic", "key", "Gets a key's expiry in Unix milliseconds."]),
    command("persist", 2, ONE, writes!(|a| Ok(Write::Persist { key: a.rest[0] })),
        ["generic", "key", "Removes a key's expiry."]),
    command("object", -2, SECOND, controls!(|a| operate(a, Topic::Object)),
        ["generic", "ENCODING key", "Names a value's encoding."]),
    command("dbsize", 1, NONE, reads!(|_| Ok(Read::KeyCount)),
        ["server", "", "Counts the keys."]),
    command("flushdb", -1, NONE, writes!(flush),
        ["server", "[SYNC|ASYNC]", "Deletes every key."]),
    command("flushall", -1, NONE, writes!(flush),
        ["server", "[SYNC|ASYNC]", "Deletes every key."]),
];

/// Parses the cursor, COUNT and MATCH. `own_option` parses the options that only one of the scans has.
pub fn scan_options<'a>(
    arguments: &mut Arguments<'a>,
    mut own_option: impl FnMut(&mut Arguments<'a>) -> Parsed<bool>,
) -> Parsed<(u64, u64, &'a [u8])> {
    let cursor = str::from_utf8(arguments.word()?).ok().and_then(|text| text.parse().ok());
    let cursor = cursor.ok_or_else(|| Error::invalid("invalid cursor"))?;
    let (mut page_size, mut pattern) = (10, &b"*"[..]);
    loop {
        if arguments.option("count", 1) {
            page_size =
                arguments.integer()?.try_into().ok().filter(|&size| size > 0).ok_or_else(Error::syntax)?;
        } else if arguments.option("match", 1) {
            pattern = arguments.word()?;
        } else if !own_option(arguments)? {
            if arguments.flag("novalues") {
                return Err(Error::invalid("NOVALUES option can only be used in HSCAN"));
            }
            return arguments.finish((cursor, page_size, pattern));
        }
    }
}

fn scan(mut arguments: Arguments<'_>) -> Parsed<Read<'_>> {
    let mut type_name = &b""[..];
    let (cursor, page_size, pattern) = scan_options(&mut arguments, |arguments| {
        let found = arguments.option("type", 1);
        if found {
            // `ScanKeys` reads an empty name as any type, but in Redis `TYPE ""` matches no key.
            type_name = arguments.next().filter(|name| !name.is_empty()).unwrap_or(b"none");
        }
        Ok(found)
    })?;
    Ok(Read::ScanKeys { cursor, page_size, pattern, type_name })
}

fn rename(mut arguments: Arguments<'_>, if_absent: bool) -> Parsed<Write<'_>> {
    Ok(Write::Rename { key: arguments.word()?, destination: arguments.word()?, if_absent })
}

fn copy(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let (key, destination, mut replace) = (arguments.word()?, arguments.word()?, false);
    loop {
        if arguments.flag("replace") {
            replace = true;
        } else if !arguments.option("db", 1) {
            return arguments.finish(Write::Copy { key, destination, replace });
        } else if arguments.database()? != 0 {
            return Err(Error::invalid("DB index is out of range"));
        }
    }
}

fn flush(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let _ = arguments.flag("sync") || arguments.flag("async");
    arguments.finish(Write::Flush)
}

fn expire(mut arguments: Arguments<'_>, time_kind: TimeKind) -> Parsed<Write<'_>> {
    // Redis reports a bad option before a bad time, so the time is parsed last.
    let mut time = Arguments { rest: &arguments.rest[1..], ..arguments };
    let (key, _, mut flags) = (arguments.word()?, arguments.word()?, ConditionFlags::default());
    while !arguments.rest.is_empty() && flags.take(&mut arguments) {}
    if let Some(word) = arguments.next() {
        return Err(Error::invalid(format!("Unsupported option {}", printable(word))));
    }
    let condition = flags.condition().ok_or_else(|| {
        Error::invalid(if flags.nx {
            "NX and XX, GT or LT options at the same time are not compatible"
        } else {
            "GT and LT options at the same time are not compatible"
        })
    })?;
    Ok(Write::Expire { key, time: time.integer()?, time_kind, condition })
}

fn ttl(mut arguments: Arguments<'_>, time_kind: TimeKind) -> Parsed<Read<'_>> {
    Ok(Read::Ttl { key: arguments.word()?, time_kind })
}
