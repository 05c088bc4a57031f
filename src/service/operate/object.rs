//! MEMORY USAGE and OBJECT ENCODING.

use super::{ANY, Answer, Subcommand, is};
use crate::engine::Stored;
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

/// What Redis would call such a value, as that is what the tools that ask know.
fn redis_encoding(value: &Stored, settings: &Settings) -> &'static str {
    match value {
        Stored::SortedSet(set) => sorted_set_encoding(set, settings),
        Stored::Leased(leased) => sorted_set_encoding(&leased.entries, settings),
        Stored::Hash(hash) => {
            let is_small =
                hash.len() <= 512 && hash.iter().all(|pair| pair.name.len().max(pair.value.len()) <= 64);
            if is_small { "listpack" } else { "hashtable" }
        }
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
