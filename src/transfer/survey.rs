//! Counts a file's keys, and asks the server which of them it has.

use anyhow::Result;

use super::export::kinds_of;
use super::summary::Tally;
use super::{Item, Key, Kind, Sink, Summary};
use crate::client::Client;

const KEYS_PER_ROUND_TRIP: usize = 512;

pub struct Survey<'c> {
    client: &'c mut Client,
    /// The keys that the server has not been asked about.
    names: Vec<Vec<u8>>,
    kinds: Vec<Kind>,
    pub summary: Summary,
    pub existing: Tally,
    pub of_another_type: Tally,
}

impl<'c> Survey<'c> {
    pub fn new(client: &'c mut Client) -> Self {
        let (existing, of_another_type, summary) = Default::default();
        Self { client, names: Vec::new(), kinds: Vec::new(), summary, existing, of_another_type }
    }

    /// Brings the tallies up to date.
    pub fn look_up(&mut self) -> Result<()> {
        let on_server = kinds_of(self.client, &self.names)?;
        for ((name, kind), found) in self.names.drain(..).zip(self.kinds.drain(..)).zip(on_server) {
            let Some(found) = found else { continue };
            self.existing.add(&name);
            if found != kind {
                self.of_another_type.add(&name);
            }
        }
        Ok(())
    }
}

impl Sink for Survey<'_> {
    fn begin(&mut self, key: Key<'_>, items: u64) -> Result<()> {
        self.summary.count(key, items);
        self.names.push(key.name.to_vec());
        self.kinds.push(key.kind);
        if self.names.len() < KEYS_PER_ROUND_TRIP { Ok(()) } else { self.look_up() }
    }

    fn item(&mut self, _: Item<'_>) -> Result<()> {
        Ok(())
    }
}
