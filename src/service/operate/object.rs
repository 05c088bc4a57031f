//! MEMORY USAGE and OBJECT ENCODING.

use super::{ANY, Answer, Subcommand, is};
use crate::engine::{List, Set, Stored, Text};
use crate::gateway::Words;
use crate::protocol::{Error, Value, parse_integer};
use crate::service::event::Event;
use crate::service::{ClientId, Settings};
use crate::zset::SortedSet;

/// How many members' lengths OBJECT ENCODING looks at, whatever the settings are.
const INSPECTED_MEMBERS: usize = 1024;

pub const MEMORY_SUBCOMMANDS: &[Subcommand] =
    &[Subcommand { usage: "USAGE key [SAMPLES count]", arguments: (1, ANY), run: memory_usage }];

pub const OBJECT_SUBCOMMANDS: &[Subcommand] =
    &[Subcommand { usage: "ENCODING key", arguments: (1, 1), run: encoding }];

/// The figure is exact, so the number of samples is only checked.
fn memory_usage(event: &mut Event<'_>, _: ClientId, words: Words<'_>) -> Answer {
    for option in words[1..].chunks(2) {
        match option {
            [name, count]
                if is(name, "samples") && parse_integer(count).ok_or_else(Error::not_an_integer)? >= 0 => {}
            _ => return Err(Error::syntax()),
        }
    }
    let record = event.step.keyspace_for(words[0]).get(words[0], event.step.now_ms());
    Ok(record.map_or(Value::Nil, |record| record.allocated_bytes().into()))
}

fn encoding(event: &mut Event<'_>, _: ClientId, words: Words<'_>) -> Answer {
    let record = event.step.keyspace_for(words[0]).get(words[0], event.step.now_ms());
    Ok(record.map_or(Value::Nil, |record| redis_encoding(record.value(), &event.parts.settings).into()))
}

/// The name of the encoding that Redis would use, because tools know only those names.
fn redis_encoding(value: &Stored, settings: &Settings) -> &'static str {
    match value {
        Stored::SortedSet(set) => sorted_set_encoding(set, settings),
        Stored::Leased(leased) => sorted_set_encoding(&leased.entries, settings),
        Stored::Hash(hash) => {
            let (encodings, texts) = (&settings.encodings, hash.iter().flat_map(|it| [it.name, it.value]));
            let is_small = hash.len() as i64 <= encodings.hash_max_listpack_entries
                && are_short(texts, encodings.hash_max_listpack_value);
            if is_small { "listpack" } else { "hashtable" }
        }
        Stored::List(list) => list_encoding(list, settings.encodings.list_max_listpack_size),
        Stored::Set(set) => set_encoding(set, settings),
        Stored::Stream(_) => "stream",
        Stored::String(bytes) if parse_integer(bytes).is_some() => "int",
        Stored::String(bytes) if bytes.len() <= 44 => "embstr",
        Stored::String(_) => "raw",
    }
}

fn sorted_set_encoding(set: &SortedSet, settings: &Settings) -> &'static str {
    let mut lengths = set.iter().take(INSPECTED_MEMBERS).map(|entry| entry.member.len());
    let is_small = set.len() <= settings.listpack_entries
        && lengths.all(|length| length <= settings.listpack_value_bytes);
    if is_small { "listpack" } else { "skiplist" }
}

fn are_short<'a>(texts: impl Iterator<Item = Text<'a>>, max_bytes: i64) -> bool {
    texts.take(INSPECTED_MEMBERS).all(|text| text.len() as i64 <= max_bytes)
}

fn set_encoding(set: &Set, Settings { encodings, .. }: &Settings) -> &'static str {
    let are_integers = || set.iter().take(INSPECTED_MEMBERS).all(|member| parse_integer(&member).is_some());
    match set.len() as i64 {
        len if len <= encodings.set_max_intset_entries && are_integers() => "intset",
        _ if are_integers() => "hashtable",
        len if len <= encodings.set_max_listpack_entries
            && are_short(set.iter(), encodings.set_max_listpack_value) =>
        {
            "listpack"
        }
        _ => "hashtable",
    }
}

/// Redis's limit is a number of elements, or if it is negative stands for 4, 8, 16, 32 or 64 KiB.
fn list_encoding(list: &List, limit: i64) -> &'static str {
    // A listpack takes a byte more for each element, and has a longer header.
    let bytes = list.stored_bytes() + list.len() + 6;
    let is_small = match limit {
        0.. => list.len() as i64 <= limit.max(1) && bytes <= 8 << 10,
        _ => bytes <= 2 << (10 + limit.unsigned_abs().min(5)),
    };
    if is_small { "listpack" } else { "quicklist" }
}
