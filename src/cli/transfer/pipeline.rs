//! Requests whose replies matter only if they are errors.

use std::fmt;

use anyhow::{Error, Result, anyhow};

use super::postpone::Postponer;
use super::{Shards, quoted};
use crate::client::{self, Client};
use crate::protocol::{Control, Request, Write};
use crate::sbe::Response;
use crate::sbe::message::IntegerReply;

/// How much is sent before the replies are read.
const WINDOW_REQUESTS: usize = 1024;
const WINDOW_BYTES: usize = 1 << 20;

pub struct Pipeline<'c> {
    shards: &'c mut Shards,
    /// Where requests go now.
    shard: usize,
    /// For each shard, the requests that it has yet to answer.
    owed: Vec<Vec<Owed>>,
    /// The caller's mark for the requests that it sends next, which a [`Refusal`] gives back.
    pub tag: usize,
    /// Roughly how much is unanswered, as far as the caller has counted it.
    pub bytes: usize,
    /// While a live source is followed, every write passes through this.
    pub postponer: Option<Postponer>,
}

#[derive(Clone)]
struct Owed {
    tag: usize,
    /// The key that the request creates, on the condition that it is missing.
    new_key: Option<Box<[u8]>>,
}

/// Why a request was not applied, and its tag.
#[derive(Debug)]
pub struct Refusal {
    pub tag: usize,
    error: Error,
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
        self.owed[self.shard].push(Owed { tag: self.tag, new_key: None });
        Ok(())
    }

    /// Sends a SET NX or a RENAMENX to `key`. It counts as a [`Refusal`] if the key exists.
    pub fn create(&mut self, key: &[u8], write: Write<'_>) -> Result<()> {
        self.shards.send(self.shard, &Request::Write(write))?;
        self.owed[self.shard].push(Owed { tag: self.tag, new_key: Some(key.into()) });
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
        self.read_replies().map(drop)
    }

    /// Ends the only unanswered transaction, and returns whether it ran. It does not if a watched key has changed.
    pub fn exec_watched(&mut self) -> Result<bool> {
        self.send(Request::Control(Control::Exec))?;
        self.read_replies()
    }

    /// Returns whether any transaction ran.
    fn read_replies(&mut self) -> Result<bool> {
        let (mut refusal, mut has_run) = (None, false);
        // Flush all before reading any, so that the shards work in parallel.
        self.shards.clients.iter_mut().try_for_each(Client::flush)?;
        for (client, owed) in self.shards.clients.iter_mut().zip(&mut self.owed) {
            let owed = std::mem::take(owed);
            for (place, request) in owed.iter().enumerate() {
                // EXEC's reply is followed by the results of the requests just before it.
                let results = receive(client, request, &mut refusal)?;
                has_run |= results > 0;
                for queued in &owed[place.saturating_sub(results)..place] {
                    receive(client, queued, &mut refusal)?;
                }
            }
        }
        self.bytes = 0;
        refusal.map_or(Ok(()), Err)?;
        self.postponer.as_mut().map_or(Ok(()), |postponer| postponer.renew(self.shards))?;
        Ok(has_run)
    }
}

/// Reads one reply, and returns how many more belong to it.
fn receive(client: &mut Client, request: &Owed, first_refusal: &mut Option<Refusal>) -> Result<usize> {
    let error = match (client.receive(), &request.new_key) {
        (Ok(Response::Exec(transaction)), _) => return Ok(transaction.replies as usize),
        (Ok(Response::Null(_) | Response::Integer(IntegerReply { value: 0 })), Some(key)) => {
            anyhow!("another client created {} during the import, so it was left as it is", quoted(key))
        }
        (Ok(_), _) => return Ok(0),
        // The key to rename, or all of its members, expired on the way.
        (Err(client::Error::Server(error)), Some(_)) if error.text == "no such key" => return Ok(0),
        (Err(client::Error::Server(error)), _) => error.into(),
        (Err(broken), _) => return Err(broken.into()),
    };
    first_refusal.get_or_insert(Refusal { tag: request.tag, error });
    Ok(0)
}
