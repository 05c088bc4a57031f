//! Member expiry and moves, on every kind of set, in memory and on a virtual clock.
#![cfg(feature = "server")]

#[path = "../service/harness/mod.rs"]
mod harness;
#[path = "../support/mod.rs"]
mod support;

mod against_redis;
mod expiry;
mod model;
mod moves;
mod observers;
mod slices;

use harness::{Client, Command, World, words_of};

/// As ZL.ADD states them.
const KINDS: [&str; 6] = ["", "FIFO ASC", "FIFO DESC", "INT64", "INT64 FIFO ASC", "INT64 FIFO DESC"];

/// Adds the members `m<number>`, each with its number as its score, which expire after `ms`.
fn add_expiring(world: &mut World, client: Client, key: &str, numbers: std::ops::Range<usize>, ms: i64) {
    let entries: String = numbers.clone().map(|number| format!(" {number} m{number}")).collect();
    assert_eq!(world.run(client, &format!("ZL.ADD {key} PX {ms}{entries}")), numbers.len().to_string());
}

/// A script that runs some commands and then meets a limit, so that the server undoes it.
fn undone_script(commands: &[String]) -> Command {
    let calls = commands.iter().map(|command| {
        format!("redis.pcall('{}') ", command.split_whitespace().collect::<Vec<_>>().join("','"))
    });
    words_of(&format!("EVAL \"{} redis.call('get', ('x'):rep(2^17))\" 0", calls.collect::<String>()))
}
