//! SLOWLOG.

use std::collections::VecDeque;

use super::{ANY, Answer, Subcommand, at_least, config, is, ok, too_many_arguments};
use crate::gateway::{Command, Flag, Words};
use crate::protocol::{Control, Request, Value, parse_integer};
use crate::service::ClientId;
use crate::service::call::Call;
use crate::service::event::Event;

const MAX_WORDS: usize = 32;
const MAX_WORD_BYTES: usize = 128;

pub const SUBCOMMANDS: &[Subcommand] = &[
    Subcommand { usage: "GET [count]", arguments: (0, ANY), run: get },
    Subcommand {
        usage: "LEN",
        arguments: (0, 0),
        run: |event, _, _| Ok(event.parts.stats.slowlog.entries.len().into()),
    },
    Subcommand { usage: "RESET", arguments: (0, 0), run: reset },
];

/// The latest slow commands.
#[derive(Debug, Default)]
pub struct SlowLog {
    /// As SLOWLOG GET gives them, newest first.
    entries: VecDeque<Value>,
    /// How many there have ever been.
    pub(super) total: u64,
}

impl SlowLog {
    pub(super) fn truncate(&mut self, len: usize) {
        self.entries.truncate(len);
    }
}

fn get(event: &mut Event<'_>, _: ClientId, words: Words<'_>) -> Answer {
    let count = match words {
        [] => 10,
        [count] => at_least(count, -1, "count should be greater than or equal to -1")?,
        _ => return Err(too_many_arguments("SLOWLOG", "get")),
    };
    let entries = event.parts.stats.slowlog.entries.iter().take(usize::try_from(count).unwrap_or(usize::MAX));
    Ok(Value::Array(entries.cloned().collect()))
}

fn reset(event: &mut Event<'_>, _: ClientId, _: Words<'_>) -> Answer {
    event.parts.stats.slowlog.truncate(0);
    ok()
}

impl Event<'_> {
    #[cold]
    pub(in crate::service) fn log_slow_call(
        &mut self,
        client: ClientId,
        command: &Command,
        call: &Call<'_>,
        elapsed_ns: u64,
    ) {
        let session = &self.parts.sessions[client];
        if session.transaction().is_some() && call.request != Ok(&Request::Control(Control::Multi)) {
            return; // it was only queued
        }
        let words = words_of(command.name, call);
        let log = &mut self.parts.stats.slowlog;
        log.entries.push_front(Value::Array(vec![
            Value::Integer(log.total as i64),
            Value::Integer(self.step.now_ms() / 1000),
            Value::Integer((elapsed_ns / 1000) as i64),
            Value::Array(abridge(&words, public_words(command, &words))),
            session.profile.peer.address.as_str().into(),
            shorten(&session.profile.name),
        ]));
        log.total += 1;
        log.truncate(self.parts.settings.slowlog_max_len);
    }
}

/// A request that came as SBE has no words, so its command and keys stand for it.
fn words_of<'a>(command: &'a str, call: &Call<'a>) -> Vec<&'a [u8]> {
    let mut words = vec![command.as_bytes()];
    match &call.request {
        _ if !call.words.is_empty() => return call.words.to_vec(),
        Ok(Request::Control(Control::Operate { arguments, .. })) => words.extend(*arguments),
        Ok(request) => request.for_each_key(|key| words.push(key)),
        Err(_) => {}
    }
    words
}

/// How many of the first words are sure to be no password, even if the request is malformed.
fn public_words(command: &Command, words: Words<'_>) -> usize {
    let has = |flag| command.flags.contains(&flag);
    match words {
        [_, version, ..]
            if has(Flag::VersionThenPassword) && matches!(parse_integer(version), Some(2 | 3)) =>
        {
            2
        }
        _ if has(Flag::Password) || has(Flag::VersionThenPassword) => 1,
        [_, subcommand, pairs @ ..] if has(Flag::Settings) && is(subcommand, "set") => {
            let known = 2 * pairs.iter().step_by(2).take_while(|name| config::is_tunable(name)).count();
            // After a forgotten value, a password stands where a name belongs.
            let is_name = known == 0 || pairs.get(known).is_some_and(|word| is(word, "requirepass"));
            2 + known + usize::from(is_name)
        }
        _ => words.len(),
    }
}

fn abridge(words: Words<'_>, public: usize) -> Vec<Value> {
    let kept = if words.len() > MAX_WORDS { MAX_WORDS - 1 } else { words.len() };
    let shown =
        (0..kept).map(|index| if index < public { shorten(words[index]) } else { "(redacted)".into() });
    let rest =
        (kept < words.len()).then(|| format!("... ({} more arguments)", words.len() - kept).as_str().into());
    shown.chain(rest).collect()
}

fn shorten(word: &[u8]) -> Value {
    Value::Bytes(match word.split_at_checked(MAX_WORD_BYTES) {
        Some((start, rest @ [_, ..])) => {
            [start, format!("... ({} more bytes)", rest.len()).as_bytes()].concat()
        }
        _ => word.to_vec(),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_password_after_a_forgotten_value_is_not_public() {
        let words = ["config", "set", "maxmemory", "requirepass", "secret"].map(str::as_bytes);
        let config = &crate::gateway::COMMANDS[crate::gateway::find_command(words[0]).unwrap()];
        assert_eq!(super::public_words(config, &words), 4);
    }
}
