//! Counts a file's keys, and asks the servers which of them they have.

use anyhow::Result;

use super::summary::Tally;
use super::{Item, Key, Kind, Shards, Sink, Summary, unexpected};
use crate::client::Client;
use crate::protocol::{Read, Request};
use crate::sbe::Response;

const KEYS_PER_ROUND_TRIP: usize = 512;

pub struct Survey<'s> {
    shards: &'s mut Shards,
    /// For each shard, the keys that it has not been asked about.
    unasked: Vec<Vec<(Vec<u8>, Kind)>>,
    pub summary: Summary,
    pub existing: Tally,
    pub of_another_type: Tally,
}

impl<'s> Survey<'s> {
    pub fn new(shards: &'s mut Shards) -> Self {
        let (existing, of_another_type, summary) = Default::default();
        Self { unasked: vec![Vec::new(); shards.clients.len()], shards, summary, existing, of_another_type }
    }

    /// Brings the tallies up to date.
    pub fn look_up(&mut self) -> Result<()> {
        (0..self.unasked.len()).try_for_each(|shard| self.ask(shard))
    }

    fn ask(&mut self, shard: usize) -> Result<()> {
        let (names, kinds): (Vec<_>, Vec<_>) = self.unasked[shard].drain(..).unzip();
        let on_server = kinds_of(&mut self.shards.clients[shard], &names)?;
        for ((name, kind), found) in names.iter().zip(kinds).zip(on_server) {
            let Some(found) = found else { continue };
            self.existing.add(name);
            if found != kind {
                self.of_another_type.add(name);
            }
        }
        Ok(())
    }
}

/// The type of each key that exists.
fn kinds_of(client: &mut Client, keys: &[Vec<u8>]) -> Result<Vec<Option<Kind>>> {
    keys.iter().try_for_each(|key| client.send(&Request::Read(Read::Type { key })))?;
    let kind = |_| match client.receive()? {
        Response::Status(status) => Ok(match status.text {
            b"zset" => Some(Kind::SortedSet),
            b"hash" => Some(Kind::Hash),
            b"string" => Some(Kind::String),
            _ => None,
        }),
        _ => Err(unexpected()),
    };
    keys.iter().map(kind).collect()
}

impl Sink for Survey<'_> {
    fn begin(&mut self, key: Key<'_>, items: u64) -> Result<()> {
        self.summary.count(key, items);
        let shard = self.shards.place_of(key.name);
        self.unasked[shard].push((key.name.to_vec(), key.kind));
        if self.unasked[shard].len() < KEYS_PER_ROUND_TRIP { Ok(()) } else { self.ask(shard) }
    }

    fn item(&mut self, _: Item<'_>) -> Result<()> {
        Ok(())
    }
}
