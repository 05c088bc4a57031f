//! A feed's changes or a subscription's messages, a line for each.

use std::io::{self, Write};

use anyhow::{Context, Result, ensure};

use super::answer::Answer;
use super::{json, text};
use crate::cli::interrupt;
use crate::client::Client;
use crate::protocol::{Score, Value};
use crate::sbe::Response;
use crate::sbe::message::{FeedChange, MessagePush};

/// What happened, and its named details.
type Line = (&'static str, Vec<(&'static str, Value)>);

/// Prints a line for each subscription, which tells a script that it is now subscribed, and then the messages.
pub fn show_messages(client: &mut Client, names: &[&[u8]], are_patterns: bool, as_json: bool) -> Result<()> {
    let (event, detail) = if are_patterns { ("psubscribe", "pattern") } else { ("subscribe", "channel") };
    print(names.iter().map(|name| (event, vec![bytes(detail, name)])).collect(), as_json)?;
    show(client, as_json)
}

/// Shows pushes until Ctrl-C, or the connection or the output ends.
pub fn show(client: &mut Client, as_json: bool) -> Result<()> {
    loop {
        print(lines(next_push(client)?), as_json)?;
    }
}

/// Waits for a push. Fails at Ctrl-C, or if the connection ends.
pub fn next_push(client: &mut Client) -> Result<Response<'_>> {
    ensure!(!interrupt::is_pending(), "interrupted");
    client.receive_unless(interrupt::is_pending).context("the connection was lost")
}

fn print(lines: Vec<Line>, as_json: bool) -> io::Result<()> {
    let shown: String = lines.into_iter().map(|line| render(line, as_json) + "\n").collect();
    io::stdout().write_all(shown.as_bytes())
}

fn bytes(name: &'static str, bytes: &[u8]) -> (&'static str, Value) {
    (name, Value::Bytes(bytes.to_vec()))
}

fn lines(message: Response<'_>) -> Vec<Line> {
    let number = |score: Score| score.as_integer().map_or(Value::Real(score.get()), Value::Integer);
    match message {
        Response::FeedReset(push) => vec![("reset", vec![bytes("key", push.key)])],
        Response::FeedPosition(push) => vec![("position", vec![bytes("position", push.position)])],
        Response::FeedChanges(push) => {
            let line = |&FeedChange { member, score, value }| {
                let mut details = vec![bytes("key", push.key), bytes("member", member)];
                details.extend(score.map(|score| ("score", number(score))));
                details.extend(value.map(|value| ("value", Value::Real(value))));
                (if score.is_some() { "set" } else { "remove" }, details)
            };
            push.changes.iter().map(line).collect()
        }
        Response::Message(MessagePush { pattern, channel, payload }) => {
            let mut details = vec![bytes("channel", channel), bytes("payload", payload)];
            if !pattern.is_empty() {
                details.insert(0, bytes("pattern", pattern));
            }
            vec![(if pattern.is_empty() { "message" } else { "pmessage" }, details)]
        }
        _ => Vec::new(),
    }
}

fn render((event, details): Line, as_json: bool) -> String {
    let parts = details.into_iter().map(|(name, value)| (name, Answer::from(value)));
    let parts = std::iter::once(("event", Answer::status(event))).chain(parts);
    if as_json {
        return json::render(&Answer::Parts(parts.collect()));
    }
    parts.flat_map(|(_, part)| text::lines(&part)).collect::<Vec<_>>().join(" ")
}
