//! Notices other clients' writes to Zedline, after which the copy would differ from the source unseen.
//!
//! Each server counts the commands that it runs, also in transactions and scripts. So its count of writes must
//! grow by exactly the number that the import has sent.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use crate::cli::transfer::{Shards, unexpected};
use crate::client::{Client, Commands};
use crate::gateway::{COMMANDS, Parser, find_command};
use crate::protocol::{Topic, Value};

const CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// Its methods make calls of their own, so the pipeline must be drained first.
pub struct OtherWriters {
    /// What [`foreign_writes`] was at the last check.
    baseline: i64,
    checked_at: Instant,
}

impl OtherWriters {
    /// Fails if a client is waiting to take something, since its command was counted when it began to wait.
    pub fn watch(shards: &mut Shards) -> Result<Self> {
        let baseline = foreign_writes(shards)?;
        for client in &mut shards.clients {
            if let Some((address, command)) =
                report(client, Topic::Client, "list")?.lines().find_map(waiting_writer)
            {
                bail!(
                    "the client at {address} waits in {command} on Zedline, and would take from the copy: stop it"
                );
            }
        }
        Ok(Self { baseline, checked_at: Instant::now() })
    }

    pub fn is_due(&self) -> bool {
        self.checked_at.elapsed() >= CHECK_INTERVAL
    }

    /// Whether another client has sent a write since the last check.
    pub fn have_written(&mut self, shards: &mut Shards) -> Result<bool> {
        let before = std::mem::replace(&mut self.baseline, foreign_writes(shards)?);
        self.checked_at = Instant::now();
        if self.baseline < before {
            eprintln!(
                "Zedline's statistics were reset, which may hide another client's write of the last second."
            );
        }
        Ok(self.baseline > before)
    }
}

/// The writes that the servers have counted, less those that the import has sent.
fn foreign_writes(shards: &mut Shards) -> Result<i64> {
    let mut counted = 0;
    for client in &mut shards.clients {
        counted += report(client, Topic::Info, "commandstats")?.lines().filter_map(write_calls).sum::<i64>();
    }
    Ok(counted - shards.writes_sent().cast_signed())
}

fn report(client: &mut Client, topic: Topic, argument: &str) -> Result<String> {
    let Value::Text(text) = client.operate(topic, &[argument])? else { bail!(unexpected()) };
    Ok(text)
}

/// The calls in a line of INFO commandstats, if its command writes.
fn write_calls(line: &str) -> Option<i64> {
    let (command, figures) = line.strip_prefix("cmdstat_")?.split_once(":calls=")?;
    figures.split(',').next().filter(|_| is_write(command))?.parse().ok()
}

/// The address and the command in a line of CLIENT LIST, if its client is blocked in a write.
fn waiting_writer(line: &str) -> Option<(&str, String)> {
    let field = |name: &str| line.split(' ').find_map(|field| field.strip_prefix(name));
    let (address, command) = (field("addr=")?, field("cmd=")?);
    (field("flags=")?.contains('b') && is_write(command)).then(|| (address, command.to_uppercase()))
}

fn is_write(command: &str) -> bool {
    find_command(command.as_bytes()).is_some_and(|place| matches!(COMMANDS[place].parser, Parser::Write(_)))
}
