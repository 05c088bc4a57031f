//! Requests whose replies matter only if they are errors.

use std::fmt;

use anyhow::Result;

use super::Shards;
use super::postpone::Postponer;
use crate::client::{self, Client};
use crate::protocol::{self, Request, Write};
use crate::sbe::Response;

/// How much is sent before the replies are read.
const WINDOW_REQUESTS: usize = 1024;
const WINDOW_BYTES: usize = 1 << 20;

pub struct Pipeline<'c> {
    shards: &'c mut Shards,
    /// Where requests go now.
    shard: usize,
    /// For each shard, the tags of the requests that it has yet to answer.
    owed: Vec<Vec<usize>>,
    /// The caller's mark for the requests that it sends next, which a [`Refusal`] gives back.
    pub tag: usize,
    /// Roughly how much is unanswered, as far as the caller has counted it.
    pub bytes: usize,
    /// While a live source is followed, every write passes through this.
    pub postponer: Option<Postponer>,
}

/// A server's error, and the tag of its request.
#[derive(Debug)]
pub struct Refusal {
    pub tag: usize,
    error: protocol::Error,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(f)
    }
}

impl std::error::Error for Refusal {}

impl<'c> Pipeline<'c> {
    pub fn new(shards: &'c mut Shards) -> Self {
        let owed = vec![Vec::new(); shards.clients.len()];
        Self { shards, shard: 0, owed, tag: 0, bytes: 0, postponer: None }
    }

    /// The connections, for direct calls. The pipeline must be drained first.
    pub fn shards(&mut self) -> &mut Shards {
        self.shards
    }

    /// The connection that requests go to now.
    pub fn client(&mut self) -> &mut Client {
        &mut self.shards.clients[self.shard]
    }

    /// Sends the next requests to the shard that holds `key`.
    pub fn route(&mut self, key: &[u8]) {
        self.shard = self.shards.place_of(key);
    }

    pub fn send(&mut self, request: Request<'_>) -> Result<()> {
        self.shards.send(self.shard, &request)?;
        self.owed[self.shard].push(self.tag);
        Ok(())
    }

    pub fn write(&mut self, write: Write<'_>) -> Result<()> {
        let write = self.postponer.as_mut().map_or(write, |postponer| postponer.track(write));
        self.send(Request::Write(write))
    }

    pub fn write_to_all_shards(&mut self, write: Write<'_>) -> Result<()> {
        (0..self.owed.len()).try_for_each(|shard| {
            self.shard = shard;
            self.write(write)
        })
    }

    pub fn drain_if_full(&mut self) -> Result<()> {
        let is_full = self.owed[self.shard].len() >= WINDOW_REQUESTS || self.bytes >= WINDOW_BYTES;
        if is_full { self.drain() } else { Ok(()) }
    }

    /// Reads every reply, and fails with the first [`Refusal`]. No transaction may be open.
    pub fn drain(&mut self) -> Result<()> {
        let mut refusal = None;
        // Flush all before reading any, so that the shards work in parallel.
        self.shards.clients.iter_mut().try_for_each(Client::flush)?;
        for (client, tags) in self.shards.clients.iter_mut().zip(&mut self.owed) {
            let tags = std::mem::take(tags);
            for (place, &tag) in tags.iter().enumerate() {
                // EXEC's reply is followed by the results of the requests just before it.
                let results = receive(client, tag, &mut refusal)?;
                for &tag in &tags[place.saturating_sub(results)..place] {
                    receive(client, tag, &mut refusal)?;
                }
            }
        }
        self.bytes = 0;
        refusal.map_or(Ok(()), Err)?;
        self.postponer.as_mut().map_or(Ok(()), |postponer| postponer.renew(self.shards))
    }
}

/// Reads one reply, and returns how many more belong to it.
fn receive(client: &mut Client, tag: usize, first_refusal: &mut Option<Refusal>) -> Result<usize> {
    match client.receive() {
        Ok(Response::Exec(transaction)) => return Ok(transaction.replies as usize),
        Ok(_) => {}
        Err(client::Error::Server(error)) => _ = first_refusal.get_or_insert(Refusal { tag, error }),
        Err(broken) => return Err(broken.into()),
    }
    Ok(0)
}
