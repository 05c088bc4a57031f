//! ZL.FEED on a virtual clock, and the mirrors against a real server.
#![cfg(feature = "server")]

#[path = "../service/harness/mod.rs"]
mod harness;
#[path = "../support/mod.rs"]
mod support;

mod consumer;
mod limits;
mod mirror;
mod resume;
mod rules;
mod seeded;

use harness::{Client, Wire, World};

/// Takes a client's output as text, with `@` for each position.
fn pushes(world: &mut World, client: Client) -> String {
    let show = |reply: &harness::Tree| match reply.items.first() {
        Some(name) if name.text == b"zl.position" => "@".to_owned(),
        _ => reply.to_string().replace(">[zl.", "["),
    };
    world.receive(client).iter().map(show).collect::<Vec<_>>().join(" ")
}

/// A client that has started a feed, and has taken its first pushes.
fn subscriber(world: &mut World, wire: Wire, keys: &str) -> Client {
    let client = world.connect(wire);
    assert!(world.run(client, &format!("ZL.FEED KEYS {keys}")).starts_with("OK"));
    client
}

/// Adds the members `0` to `count - 1` to a set, all at one score.
fn fill(world: &mut World, writer: Client, key_and_kind: &str, count: usize) {
    let entries: String = (0..count).map(|member| format!(" 5 {member}")).collect();
    assert_eq!(world.run(writer, &format!("ZL.ADD {key_and_kind}{entries}")), count.to_string());
}

fn info(world: &mut World, field: &str) -> u64 {
    let client = world.connect(Wire::Resp2);
    let text = world.run(client, "INFO");
    world.disconnect(client);
    text.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')?.parse().ok()).unwrap()
}
