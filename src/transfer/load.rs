//! Writes keys to a server, pipelined, so that each appears whole or not at all.
//!
//! A key that fits one request is written in place. A larger one is built under a staging name and renamed.
//! Only a merge adds to a key request by request.

use std::ops::Range;

use anyhow::{Result, ensure};

use super::{IfExists, Item, Key, Kind, Sink, quoted};
use crate::client::{self, Client};
use crate::protocol::{Condition, Control, Entry, Pair, Read, Request, Score, SetString, TimeKind, Write};
use crate::sbe::Response;

/// Small enough not to hold up the server's other clients.
const BATCH_ITEMS: usize = 2048;
const BATCH_BYTES: usize = 256 << 10;
/// How much is sent before the replies are read.
const WINDOW_REQUESTS: u64 = 1024;
const WINDOW_BYTES: usize = 1 << 20;
/// When the staging key of an import that was killed goes away.
const STAGING_TTL_MS: i64 = 10 * 60 * 1000;

pub struct Loader<'c> {
    pipeline: Pipeline<'c>,
    if_exists: IfExists,
    name: Vec<u8>,
    expiry_ms: Option<i64>,
    items: u64,
    staging: Option<Vec<u8>>,
    batch: Batch,
}

impl<'c> Loader<'c> {
    pub fn new(client: &'c mut Client, if_exists: IfExists) -> Self {
        Self {
            pipeline: Pipeline { client, owed: 0, bytes: 0 },
            if_exists,
            name: Vec::new(),
            expiry_ms: None,
            items: 0,
            staging: None,
            batch: Batch { kind: Kind::String, bytes: Vec::new(), spans: Vec::new(), scores: Vec::new() },
        }
    }

    /// Waits for the server to confirm everything, and clears up after a failure.
    pub fn finish(mut self, outcome: Result<()>) -> Result<()> {
        if let Some(staging) = &self.staging {
            // Should this fail too, the key expires.
            let _ = self.pipeline.write(Write::Delete { keys: &[staging] });
        }
        outcome.and(self.pipeline.drain())
    }

    /// Sends a batch of a key that has several.
    fn spill(&mut self) -> Result<()> {
        if self.if_exists == IfExists::Merge {
            self.batch.send(&self.name, &mut self.pipeline)?;
        } else {
            let key = self.staging.get_or_insert_with(|| staging_name(&self.name));
            self.batch.send(key, &mut self.pipeline)?;
            self.pipeline.write(expire(key, STAGING_TTL_MS, TimeKind::InMilliseconds))?;
        }
        self.pipeline.drain_if_full()
    }

    fn check_staging(&mut self, key: &[u8]) -> Result<()> {
        self.pipeline.drain()?;
        let size = if self.batch.kind == Kind::Hash { Read::FieldCount { key } } else { Read::Card { key } };
        let reply = self.pipeline.client.call(&Request::Read(size))?;
        ensure!(
            matches!(reply, Response::Integer(size) if size.value as u64 == self.items),
            "{} came out short: the file repeats a member, or its staging key expired or was deleted",
            quoted(&self.name)
        );
        Ok(())
    }

    /// Gives the key its value and its expiry in one step.
    fn publish(&mut self) -> Result<()> {
        let (key, pipeline) = (&self.name[..], &mut self.pipeline);
        let replaces = self.if_exists == IfExists::Replace;
        if self.staging.is_none() && self.expiry_ms.is_none() && !replaces {
            return self.batch.send(key, pipeline);
        }
        pipeline.send(Request::Control(Control::Multi))?;
        if let Some(staging) = &self.staging {
            pipeline.write(Write::Persist { key: staging })?;
            pipeline.write(Write::Rename { key: staging, destination: key, if_absent: false })?;
        } else {
            if replaces {
                pipeline.write(Write::Delete { keys: &[key] })?;
            }
            self.batch.send(key, pipeline)?;
        }
        if let Some(at_ms) = self.expiry_ms {
            pipeline.write(expire(key, at_ms, TimeKind::AtMilliseconds))?;
        }
        pipeline.send(Request::Control(Control::Exec))
    }
}

impl Sink for Loader<'_> {
    fn begin(&mut self, key: Key<'_>, items: u64) -> Result<()> {
        key.name.clone_into(&mut self.name);
        (self.batch.kind, self.expiry_ms, self.items) = (key.kind, key.expiry_ms, items);
        Ok(())
    }

    fn item(&mut self, item: Item<'_>) -> Result<()> {
        if self.batch.is_full() {
            self.spill()?;
        }
        self.batch.push(item);
        Ok(())
    }

    fn end(&mut self) -> Result<()> {
        if let Some(staging) = self.staging.clone() {
            self.spill()?;
            self.check_staging(&staging)?;
        }
        self.publish()?;
        self.staging = None;
        self.pipeline.drain_if_full()
    }
}

fn expire(key: &[u8], time: i64, time_kind: TimeKind) -> Write<'_> {
    Write::Expire { key, time, time_kind, condition: Condition::Always }
}

/// A name of its own, in the hash slot of any ordinary key.
fn staging_name(key: &[u8]) -> Vec<u8> {
    let suffix = format!(":zedline-import:{:016x}", fastrand::u64(..));
    let (open, close): (&[u8], &[u8]) = if key.contains(&b'}') { (b"", b"") } else { (b"{", b"}") };
    [open, &key[..key.len().min(1024)], close, suffix.as_bytes()].concat()
}

/// The items of one request.
struct Batch {
    kind: Kind,
    bytes: Vec<u8>,
    /// Where each member, or each field and then its value, is in `bytes`.
    spans: Vec<Range<usize>>,
    scores: Vec<Score>,
}

impl Batch {
    fn is_full(&self) -> bool {
        self.spans.len() >= BATCH_ITEMS || self.bytes.len() >= BATCH_BYTES
    }

    fn push(&mut self, item: Item<'_>) {
        let mut keep = |bytes: &[u8]| {
            self.spans.push(self.bytes.len()..self.bytes.len() + bytes.len());
            self.bytes.extend_from_slice(bytes);
        };
        match item {
            Item::Entry(Entry { score, member }) => {
                keep(member);
                self.scores.push(score);
            }
            Item::Field(Pair { name, value }) => [name, value].into_iter().for_each(keep),
            Item::String(value) => keep(value),
        }
    }

    fn send(&mut self, key: &[u8], pipeline: &mut Pipeline<'_>) -> Result<()> {
        let part = |span: &Range<usize>| &self.bytes[span.clone()];
        match self.kind {
            Kind::SortedSet => {
                let entries = self.spans.iter().zip(&self.scores);
                let entries: &Vec<_> =
                    &entries.map(|(span, &score)| Entry { score, member: part(span) }).collect();
                pipeline.write(Write::Add {
                    key,
                    entries,
                    condition: Condition::Always,
                    count_changed: false,
                })?;
            }
            Kind::Hash => {
                let pairs = self.spans.as_chunks().0.iter();
                let pairs: &Vec<_> =
                    &pairs.map(|[name, value]| Pair { name: part(name), value: part(value) }).collect();
                pipeline.write(Write::SetFields { key, pairs, if_absent: false })?;
            }
            Kind::String => {
                pipeline.write(Write::Set(SetString { key, value: &self.bytes, ..Default::default() }))?
            }
        }
        pipeline.bytes += key.len() + self.bytes.len() + self.spans.len() * size_of::<Score>();
        self.bytes.clear();
        self.spans.clear();
        self.scores.clear();
        Ok(())
    }
}

/// Requests whose replies matter only if they are errors.
struct Pipeline<'c> {
    client: &'c mut Client,
    owed: u64,
    bytes: usize,
}

impl Pipeline<'_> {
    fn send(&mut self, request: Request<'_>) -> Result<()> {
        self.client.send(&request)?;
        self.owed += 1;
        Ok(())
    }

    fn write(&mut self, write: Write<'_>) -> Result<()> {
        self.send(Request::Write(write))
    }

    fn drain_if_full(&mut self) -> Result<()> {
        if self.owed < WINDOW_REQUESTS && self.bytes < WINDOW_BYTES { Ok(()) } else { self.drain() }
    }

    /// Reads every reply, and fails with the first refusal.
    fn drain(&mut self) -> Result<()> {
        let mut refusal = None;
        while self.owed > 0 {
            self.owed -= 1;
            match self.client.receive() {
                Ok(Response::Exec(transaction)) => self.owed += transaction.replies,
                Ok(_) => {}
                Err(client::Error::Server(error)) => refusal = refusal.or(Some(error)),
                Err(broken) => return Err(broken.into()),
            }
        }
        self.bytes = 0;
        refusal.map_or(Ok(()), |error| Err(error.into()))
    }
}
