//! The one write path. Clients, transactions, scripts, expiry, recovery and replicas all change data here.
//!
//! The writes of one event, which all see the same time, make one log record: their SBE frames, in order.
//! A transaction or a script runs within one event, so no record holds half of one.

use bumpalo::Bump;

use super::replier::Replier;
use super::session::Session;
use super::{Outcome, Service};
use crate::memory::allocated_bytes;
use crate::protocol::limits::SizeLimit;
use crate::protocol::{Error, ErrorCode, Request, Write};
use crate::sbe::{Frame, decode_request, encode_request};
use crate::zset::LOOKAHEAD;

const MAX_IDLE_RECORD_BYTES: usize = 1 << 20;

/// Takes the log's records.
pub trait Journal: Send {
    /// Takes the next record. Replies that could show it wait for [`Service::handle_committed`].
    fn append(&mut self, sequence: u64, time_ms: i64, frames: &[u8]);

    /// Whether there is room for more. On an error, writes are refused with it before they run.
    fn admit(&mut self) -> Result<(), Error>;

    /// Sets room aside for a next record with this many bytes of frames, before the write that needs it runs.
    fn reserve(&mut self, _frame_bytes: usize) -> Result<(), Error> {
        Ok(())
    }
}

#[derive(Default)]
pub struct Log {
    journal: Option<Box<dyn Journal>>,
    /// The writes of the present event.
    frames: Vec<u8>,
    /// How long those are expected to be at the end of the transaction that is running.
    planned_bytes: Option<usize>,
    sequence: u64,
    committed: u64,
}

/// Decodes frames that this process wrote or has verified, a batch at a time.
pub(super) fn for_each_batch(
    mut frames: &[u8],
    scratch: &mut Bump,
    mut run: impl FnMut(&[&Request<'_>]) -> Outcome,
) -> Outcome {
    while !frames.is_empty() {
        scratch.reset();
        let mut batch = bumpalo::collections::Vec::with_capacity_in(LOOKAHEAD, scratch);
        while batch.len() < LOOKAHEAD && !frames.is_empty() {
            let frame = Frame::parse(frames, &SizeLimit::NONE)?
                .ok_or_else(|| Error::protocol("a frame is cut short"))?;
            batch.push(decode_request(&frame, scratch)?);
            frames = &frames[frame.bytes().len()..];
        }
        run(&batch)?;
    }
    Ok(())
}

/// Whether a write's work can be out of all proportion to its frame. A removal's is not, as it undoes others.
#[inline]
fn is_bulk(write: &Write<'_>) -> bool {
    use Write::{Copy, PopDue, StoreCombination, StoreRange};
    matches!(
        write,
        StoreCombination { .. } | StoreRange { .. } | Copy { .. } | PopDue { lease_ms: Some(_), .. }
    )
}

impl Service {
    /// Starts logging. The data is as of the record `sequence`, which is committed.
    pub fn set_journal(&mut self, journal: Option<Box<dyn Journal>>, sequence: u64) {
        self.log = Log { journal, sequence, committed: sequence, ..Log::default() };
    }

    /// The last log record. Between events, the data is exactly as of that record.
    pub fn sequence(&self) -> u64 {
        self.log.sequence
    }

    /// The last log record that is safe.
    #[inline]
    pub fn committed_sequence(&self) -> u64 {
        self.log.committed
    }

    /// Records that the log is safe up to `sequence`, which lets the replies that waited for it go.
    pub fn handle_committed(&mut self, sequence: u64) {
        self.log.committed = self.log.committed.max(sequence);
        while let Some((_, client)) =
            self.awaiting_commit.pop_front_if(|&mut (awaited, _)| awaited <= sequence)
        {
            if let Some(session) = self.sessions.get_mut(client) {
                session.waker.wake_by_ref();
            }
        }
    }

    /// Applies a log record from recovery or from a primary, and passes it to the journal, if any, as it is.
    pub fn handle_record(&mut self, sequence: u64, time_ms: i64, frames: &[u8]) -> Outcome {
        let (mut scratch, journal) = (self.scratch.take().unwrap_or_default(), self.log.journal.take());
        self.now_ms = time_ms;
        let applied = for_each_batch(frames, &mut scratch, |requests| {
            self.engine.look_ahead(requests.iter().copied());
            requests.iter().try_for_each(|request| {
                let Request::Write(write) = request else {
                    return Err(Error::protocol("a log record holds a read"));
                };
                let _ = self.write_silently(write); // it fails as it did at first
                Ok(())
            })
        });
        (self.scratch, self.log.journal) = (Some(scratch), journal);
        applied?;
        self.log.sequence = sequence;
        match &mut self.log.journal {
            Some(journal) => journal.append(sequence, time_ms, frames),
            None => self.log.committed = sequence,
        }
        self.follow_changes();
        self.finish_event();
        Ok(())
    }

    /// Applies a write, and logs it if it changed anything. Even one that fails may have deleted an
    /// expired key, and fails the same way on replay.
    #[inline]
    pub(super) fn write(&mut self, write: &Write<'_>, reply: &mut Replier<'_>) -> Outcome {
        if !self.streams.is_empty() {
            self.finish_streams_before(write);
        }
        let (changes, logged) = (self.engine.keyspace.changes(), self.log.frames.len());
        if self.log.journal.is_some() {
            encode_request(&Request::Write(*write), 0, &mut self.log.frames)
                .expect("every write has a message");
        }
        let started_ns = is_bulk(write).then(self.settings.stopwatch);
        let outcome = self.reserve_log(0).and_then(|()| self.engine.write(write, self.now_ms, reply));
        if self.engine.keyspace.changes() == changes {
            self.log.frames.truncate(logged);
        } else if let Some(started_ns) = started_ns {
            self.persistence.bulk_write_ns += (self.settings.stopwatch)().saturating_sub(started_ns);
        }
        outcome
    }

    /// Makes sure that the log has room for the present event's writes and `more_bytes` of frames.
    #[inline]
    pub(super) fn reserve_log(&mut self, more_bytes: usize) -> Outcome {
        let Log { journal, frames, .. } = &mut self.log;
        journal.as_mut().map_or(Ok(()), |journal| journal.reserve(frames.len() + more_bytes))
    }

    /// Runs a transaction that is expected to add `bytes` of frames.
    pub(super) fn with_planned_log<T>(&mut self, bytes: usize, run: impl FnOnce(&mut Self) -> T) -> T {
        self.log.planned_bytes = Some(self.log.frames.len() + bytes);
        let result = run(self);
        self.log.planned_bytes = None;
        result
    }

    /// Makes room for a script of `own_bytes`, or if it is within a transaction for all the rest of that.
    #[inline]
    pub(super) fn reserve_log_for_script(&mut self, own_bytes: usize) -> Outcome {
        let rest = self.log.planned_bytes.map(|planned| planned.saturating_sub(self.log.frames.len()));
        self.reserve_log(rest.unwrap_or(own_bytes))
    }

    pub(super) fn write_silently(&mut self, write: &Write<'_>) -> Outcome {
        self.write(write, &mut Replier { protocol: None, correlation_id: 0, out: &mut Vec::new() })
    }

    /// Whether there is room on disk and, for a write that may grow the data, in memory.
    #[inline]
    pub(super) fn admit_write(&mut self, may_grow: bool) -> Outcome {
        self.log.journal.as_mut().map_or(Ok(()), |journal| journal.admit())?;
        let limit = self.settings.max_memory_bytes;
        while may_grow && limit != 0 && allocated_bytes().saturating_sub(self.sessions.buffered_bytes) > limit
        {
            if !self.engine.keyspace.needs_upkeep() {
                return Err(Error::new(
                    ErrorCode::OutOfMemory,
                    "command not allowed when used memory > 'maxmemory'.",
                ));
            }
            self.engine.keyspace.upkeep();
        }
        Ok(())
    }

    /// Keeps what a client was told from `offset` on until the log has every write so far.
    #[inline]
    pub(super) fn hold_replies(&mut self, session: &mut Session, offset: usize) {
        let sequence = self.log.sequence + u64::from(!self.log.frames.is_empty());
        if sequence > self.log.committed && session.outbox.hold(offset, sequence) {
            self.awaiting_commit.push_back((sequence, session.id));
        }
    }

    /// Ends an event: logs its writes, and sees to all that they set off.
    #[inline]
    pub(super) fn finish_event(&mut self) {
        let Log { journal, frames, sequence, .. } = &mut self.log;
        if let Some(journal) = journal
            && !frames.is_empty()
        {
            *sequence += 1;
            journal.append(*sequence, self.now_ms, frames);
            frames.clear();
        }
        frames.shrink_to(MAX_IDLE_RECORD_BYTES);
        self.push_changed_tops();
        self.limit_buffers();
        self.rearm_ticker();
    }
}
