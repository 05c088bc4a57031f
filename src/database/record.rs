//! Gathers a step's writes, as SBE frames, into the next log record.

use super::{Claim, Journal};
use crate::memory::Buffer;
use crate::protocol::{Error, Request, Write};
use crate::sbe::encode_request;

const MAX_IDLE_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct RecordWriter {
    journal: Option<Box<dyn Journal>>,
    frames: Buffer,
    /// How many keys the record's flushes have deleted.
    flushed_keys: usize,
    sequence: u64,
    committed: u64,
}

/// A place in the record that is being gathered.
#[derive(Clone, Copy)]
pub struct Mark {
    frame_bytes: usize,
    flushed_keys: usize,
}

impl RecordWriter {
    pub fn new(journal: Option<Box<dyn Journal>>, sequence: u64) -> Self {
        Self { journal, sequence, committed: sequence, ..Self::default() }
    }

    #[inline]
    pub fn sequence(&self) -> u64 {
        self.sequence
    }

    /// The record that has the latest write, which may be the one that is being gathered.
    #[inline]
    pub fn latest(&self) -> u64 {
        self.sequence + u64::from(!self.frames.is_empty())
    }

    pub fn next_place(&self) -> (u64, usize) {
        (self.sequence + 1, self.frames.len())
    }

    #[inline]
    pub fn committed(&self) -> u64 {
        self.committed
    }

    pub fn commit(&mut self, sequence: u64) {
        self.committed = self.committed.max(sequence);
    }

    /// Makes sure that the journal has room for this record and `more_bytes` of frames.
    #[inline]
    pub fn reserve(&mut self, more_bytes: usize, claim: Claim) -> Result<(), Error> {
        self.journal.as_mut().map_or(Ok(()), |journal| journal.reserve(self.frames.len() + more_bytes, claim))
    }

    #[inline]
    pub fn push(&mut self, write: &Write<'_>) {
        if self.journal.is_some() {
            encode_request(&Request::Write(*write), 0, &mut self.frames.edit())
                .expect("every write has a message");
        }
    }

    pub fn note_flush(&mut self, keys: usize) {
        self.flushed_keys += keys;
    }

    #[inline]
    pub fn mark(&self) -> Mark {
        Mark { frame_bytes: self.frames.len(), flushed_keys: self.flushed_keys }
    }

    /// Drops the writes since `mark`.
    #[inline]
    pub fn truncate(&mut self, mark: Mark) {
        self.frames.edit().truncate(mark.frame_bytes);
        self.flushed_keys = mark.flushed_keys;
    }

    /// Passes the gathered writes, if any, to the journal.
    #[inline]
    pub fn finish_record(&mut self, time_ms: i64) {
        if self.flushed_keys > 0 {
            report_flush(std::mem::take(&mut self.flushed_keys), time_ms);
        }
        let mut frames = self.frames.edit();
        if let Some(journal) = self.journal.as_mut().filter(|_| !frames.is_empty()) {
            self.sequence += 1;
            journal.append(self.sequence, time_ms, &frames);
            frames.clear();
        }
        frames.shrink_to(MAX_IDLE_BYTES);
    }

    /// Passes on a record that was gathered elsewhere. With no journal it is safe already.
    pub fn pass_on(&mut self, sequence: u64, time_ms: i64, frames: &[u8]) {
        self.sequence = sequence;
        match &mut self.journal {
            Some(journal) => journal.append(sequence, time_ms, frames),
            None => self.committed = sequence,
        }
    }
}

/// Logs the time that an operator would restore to, to undo a flush.
#[cold]
fn report_flush(keys: usize, time_ms: i64) {
    let time = |ms| jiff::Timestamp::from_millisecond(ms).unwrap_or_default();
    tracing::warn!(
        "a flush deleted {keys} keys at {:.3}; the last moment that had them is {:.3}",
        time(time_ms),
        time(time_ms - 1)
    );
}
