//! The data together with its log. It knows nothing of sessions or protocols.
//!
//! The only way to read or write is [`Database::step`]. All that a step does sees one time, and its writes
//! make one log record. A transaction or a script runs within one step, so no record holds half of one.

mod arrivals;
mod journal;
mod record;
mod replay;
mod step;
mod visibility;

pub use arrivals::Arrivals;
use bumpalo::Bump;
pub use journal::{Claim, Journal};
use record::RecordWriter;
pub use replay::{check_understood, for_each_batch};
pub use step::Step;
use visibility::Visibility;

use crate::engine::{Captures, Engine, Keyspace};

/// Follows the changes to the keys that it has asked to [`observe`](Step::observe).
pub trait Observer {
    /// Called at the end of every step. What it writes joins the step's record.
    fn finish_step(&mut self, step: Step<'_>);
}

/// Observes no key.
impl Observer for () {
    fn finish_step(&mut self, _: Step<'_>) {}
}

/// See the module's description.
pub struct Database {
    engine: Engine,
    log: RecordWriter,
    visibility: Visibility,
    /// The time of the present step, or of the last one.
    now_ms: i64,
    stopwatch: fn() -> u64,
    bulk_write_ns: u64,
    replay_scratch: Bump,
    arrivals: Option<Arrivals>,
}

impl Default for Database {
    fn default() -> Self {
        Self::new(0, || 0)
    }
}

impl Database {
    /// A database with no data and no log. The stopwatch gives nanoseconds, and never affects the data.
    pub fn new(now_ms: i64, stopwatch: fn() -> u64) -> Self {
        let (engine, log, visibility, replay_scratch) = Default::default();
        Self { engine, log, visibility, now_ms, stopwatch, bulk_write_ns: 0, replay_scratch, arrivals: None }
    }

    /// Runs `work` at the Unix time `now_ms`, lets the observer follow its changes, and logs them.
    #[inline]
    pub fn step<O: Observer, T>(
        &mut self,
        now_ms: i64,
        observer: &mut O,
        work: impl FnOnce(Step<'_>, &mut O) -> T,
    ) -> T {
        self.now_ms = now_ms;
        self.visibility.forget_shown();
        let result = work(Step::new(self), observer);
        observer.finish_step(Step::new(self));
        self.log.finish_record(now_ms);
        result
    }

    /// The data, for figures and tools. A reply to a client reads through a [`Step`].
    pub fn keyspace(&self) -> &Keyspace {
        &self.engine.keyspace
    }

    /// The way to capture the data, which between steps is exactly as of [`sequence`](Self::sequence).
    pub fn captures(&mut self) -> Captures<'_> {
        self.engine.keyspace.captures()
    }

    /// Takes a snapshot's data in place of its own, without logging that.
    pub fn replace_data(&mut self, keyspace: Keyspace) {
        self.engine.keyspace.replace_with(keyspace);
        self.discard_arrivals();
    }

    /// Starts logging. The data is as of the record `sequence`, which is committed.
    pub fn set_journal(&mut self, journal: Option<Box<dyn Journal>>, sequence: u64) {
        self.visibility = if journal.is_some() { Visibility::tracking() } else { Visibility::default() };
        self.log = RecordWriter::new(journal, sequence);
    }

    /// The time of the last step.
    #[inline]
    pub fn now_ms(&self) -> i64 {
        self.now_ms
    }

    /// The last log record.
    #[inline]
    pub fn sequence(&self) -> u64 {
        self.log.sequence()
    }

    /// The last log record that is safe.
    #[inline]
    pub fn committed_sequence(&self) -> u64 {
        self.log.committed()
    }

    /// Records that the log is safe up to `sequence`.
    pub fn handle_committed(&mut self, sequence: u64) {
        self.log.commit(sequence);
    }

    /// Whether the log has room for a record with so many bytes of frames.
    pub fn has_room_for_record(&mut self, frame_bytes: usize) -> bool {
        self.log.reserve(frame_bytes, Claim::Growth).is_ok()
    }

    /// The time spent so far on writes, such as ZUNIONSTORE, that are small in the log but slow to replay.
    pub fn bulk_write_ns(&self) -> u64 {
        self.bulk_write_ns
    }
}
