//! A feed's pushes, a line for each change.

use std::io::{self, Write};

use anyhow::{Context, Result, ensure};

use super::answer::Answer;
use super::{json, text};
use crate::cli::interrupt;
use crate::client::Client;
use crate::protocol::{Score, Value};
use crate::sbe::Response;
use crate::sbe::message::FeedChange;

/// What happened, and its named details.
type Line = (&'static str, Vec<(&'static str, Value)>);

/// Shows a feed's pushes until Ctrl-C, or the connection or the output ends.
pub fn show(client: &mut Client, as_json: bool) -> Result<()> {
    loop {
        ensure!(!interrupt::is_pending(), "interrupted");
        let message = client.receive_unless(interrupt::is_pending).context("the connection was lost")?;
        let shown: String = lines(message).into_iter().map(|line| render(line, as_json) + "\n").collect();
        io::stdout().write_all(shown.as_bytes())?;
    }
}

fn lines(message: Response<'_>) -> Vec<Line> {
    let bytes = |name, bytes: &[u8]| (name, Value::Bytes(bytes.to_vec()));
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
