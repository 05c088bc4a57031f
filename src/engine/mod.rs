//! The data and each command's logic. It is deterministic: the caller passes the time, and a command that
//! fails has changed nothing.

mod commands;
mod glob;
mod keyspace;
mod long_replies;
mod lookahead;

use std::cell::RefCell;

use bumpalo::Bump;
pub use commands::Drawn;
pub use glob::Glob;
pub use keyspace::{
    Captures, Changes, Digest, Edit, Effect, Elements, EntryFields, Extent, Field, Fields, Hash, Interest,
    KeyFilter, Keyspace, KeyspaceStats, Leased, List, Members, Piece, Record, Set, Sink, Stored, Stream,
    StreamEntries, StreamEntry, Text,
};
pub use long_replies::RangeStream;

use crate::protocol::{Error, Read, Reply, Request, Write, run_read, run_write};
use crate::zset::SortedSet;

type Outcome = Result<(), Error>;

const MAX_SCRATCH_BYTES: usize = 256 << 10;

/// Runs reads and writes on a keyspace.
#[derive(Default)]
pub struct Engine {
    /// The data.
    pub keyspace: Keyspace,
    /// Stands in for a missing key.
    empty: SortedSet,
    random: RefCell<fastrand::Rng>,
    scratch: RefCell<Bump>,
}

impl Engine {
    /// Answers a read. On an error nothing has been replied.
    #[inline]
    pub fn read(&self, read: &Read<'_>, now_ms: i64, reply: &mut impl Reply) -> Outcome {
        let mut reader = commands::Reader { engine: self, now_ms, reply };
        run_read!(*read, reader)
    }

    /// Applies a write. On an error nothing has been replied. It never waits: a blocking pop that finds
    /// nothing replies as if its time had run out.
    #[inline]
    pub fn write(&mut self, write: &Write<'_>, now_ms: i64, reply: &mut impl Reply) -> Outcome {
        let mut writer = commands::Writer { engine: self, now_ms, reply };
        run_write!(*write, writer)
    }

    /// Answers a blocking request whose time has run out.
    pub fn reply_to_timeout(request: &Request<'_>, reply: &mut impl Reply) -> Outcome {
        match request {
            // Where there is no data, a move that does not wait has another null in RESP2.
            Request::Write(write) if !matches!(write, Write::MoveElement { .. }) => {
                Self::default().write(write, 0, reply)
            }
            _ => {
                reply.null_list();
                Ok(())
            }
        }
    }

    /// A set with no entries.
    pub fn empty_set(&self) -> &SortedSet {
        &self.empty
    }

    /// The sorted set at `key`, which is empty if the key is missing.
    #[inline]
    pub fn sorted_set(&self, key: &[u8], now_ms: i64) -> Result<&SortedSet, Error> {
        let Some(record) = self.keyspace.get(key, now_ms) else { return Ok(&self.empty) };
        record.value().sorted_set().ok_or_else(Error::wrong_type)
    }

    /// Lends `work` the keyspace, and an arena for a reply that must be built before it is written.
    fn with_scratch<T>(&mut self, work: impl FnOnce(&mut Keyspace, &Bump) -> T) -> T {
        let scratch = self.scratch.get_mut();
        let result = work(&mut self.keyspace, scratch);
        recycle(scratch);
        result
    }

    /// Lends a read the same arena.
    fn with_read_scratch<T>(&self, work: impl FnOnce(&Bump) -> T) -> T {
        let mut scratch = self.scratch.borrow_mut();
        let result = work(&scratch);
        recycle(&mut scratch);
        result
    }
}

#[inline]
fn recycle(scratch: &mut Bump) {
    if scratch.allocated_bytes() > MAX_SCRATCH_BYTES { *scratch = Bump::new() } else { scratch.reset() }
}
