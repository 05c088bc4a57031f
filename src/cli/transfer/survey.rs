//! Counts a file's keys, and asks the servers which of them they have.

use anyhow::Result;

use super::export::kinds_of;
use super::summary::Tally;
use super::{Item, Key, Kind, Shards, Sink, Summary};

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
