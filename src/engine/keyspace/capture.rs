//! Reads the whole keyspace as it stood at one moment while it goes on changing. A key is handed over just
//! before its first change, or when the sweep reaches it; a large set then follows block by block.

use std::sync::Arc;

use super::table::{KeyId, Table};
use super::{Hash, Keyspace, Record, Stored};
use crate::zset::{Entries, SortedSet};

/// A part of a capture. `expiry` is the last Unix millisecond of a key's life, and may have passed.
#[expect(missing_docs, reason = "the variants describe their fields")]
pub enum Piece<'a> {
    /// A whole string.
    String { key: &'a [u8], expiry: Option<i64>, value: &'a [u8] },
    /// A whole hash.
    Hash { key: &'a [u8], expiry: Option<i64>, fields: &'a Hash },
    /// The start of a sorted set of `len` entries, which come later in runs with the same `serial`.
    SortedSet { key: &'a [u8], expiry: Option<i64>, len: usize, serial: u64 },
    /// Consecutive entries, ascending. A set's runs come in any order, mixed with other pieces.
    Run { serial: u64, entries: Entries<'a> },
}

/// Takes the pieces of a capture.
pub type Sink = Arc<dyn Fn(Piece<'_>) + Send + Sync>;

/// Starts and advances captures of a keyspace, and can change nothing in it.
pub struct Captures<'a>(&'a mut Keyspace);

pub struct Capture {
    sink: Sink,
    /// Records from here up are saved. A removal only ever moves a record down, so none escapes.
    sweep: KeyId,
    serial: u64,
    /// Keys whose sets may have blocks left.
    unfinished: Vec<Box<[u8]>>,
    /// Sets with blocks left whose keys are gone.
    orphans: Vec<SortedSet>,
    /// The records that are being saved, if they have been flushed since.
    flushed: Option<Table>,
}

impl Capture {
    /// Hands a record over if it is still due; returns about how many bytes that took.
    #[inline(never)]
    pub fn save(&mut self, record: &mut Record, epoch: bool) -> usize {
        if std::mem::replace(&mut record.epoch, epoch) == epoch {
            return 0;
        }
        let (key, expiry) = (record.key(), record.expiry());
        match &record.value {
            Stored::String(value) => (self.sink)(Piece::String { key, expiry, value }),
            Stored::Hash(fields) => (self.sink)(Piece::Hash { key, expiry, fields }),
            Stored::SortedSet(set) => {
                self.serial += 1;
                (self.sink)(Piece::SortedSet { key, expiry, len: set.len(), serial: self.serial });
            }
        }
        let Stored::SortedSet(set) = &mut record.value else { return record.allocated_bytes() };
        let (sink, serial) = (Arc::clone(&self.sink), self.serial);
        set.begin_capture(move |entries| sink(Piece::Run { serial, entries }));
        let sent = if set.is_capturing() { 0 } else { set.stored_bytes() };
        self.follow(record);
        sent
    }

    /// Remembers where a set with blocks left is.
    pub fn follow(&mut self, record: &Record) {
        if matches!(&record.value, Stored::SortedSet(set) if set.is_capturing()) {
            self.unfinished.push(record.key().into());
        }
    }

    /// Keeps a deleted value if it has blocks left; otherwise gives it back.
    pub fn adopt(&mut self, value: Stored) -> Option<Stored> {
        match value {
            Stored::SortedSet(set) if set.is_capturing() => self.orphans.push(set),
            _ => return Some(value),
        }
        None
    }

    /// Keeps flushed records if they are the ones being saved; otherwise gives them back.
    pub fn adopt_table(&mut self, table: Table) -> Option<Table> {
        if self.flushed.is_some() {
            return Some(table);
        }
        self.flushed.replace(table)
    }
}

impl Captures<'_> {
    /// Starts sending everything that the keyspace holds now to `sink`, partly from within later writes.
    /// A capture must have finished before the next one begins; to give one up, ignore its pieces.
    pub fn begin(&mut self, sink: Sink) {
        self.0.begin_capture(sink);
    }

    /// Sends about `budget_bytes` more of the capture, and returns whether any is left.
    pub fn advance(&mut self, budget_bytes: usize) -> bool {
        self.0.continue_capture(budget_bytes);
        self.0.is_capturing()
    }
}

impl Keyspace {
    /// The way to capture it.
    pub fn captures(&mut self) -> Captures<'_> {
        Captures(self)
    }

    fn begin_capture(&mut self, sink: Sink) {
        assert!(self.capture.is_none(), "one capture at a time");
        self.epoch = !self.epoch;
        let sweep = self.table.records.len() as KeyId;
        self.capture = Some(Capture {
            sink,
            sweep,
            serial: 0,
            unfinished: Vec::new(),
            orphans: Vec::new(),
            flushed: None,
        });
    }

    /// Whether a capture has pieces left to send.
    pub fn is_capturing(&self) -> bool {
        self.capture.is_some()
    }

    fn continue_capture(&mut self, budget_bytes: usize) {
        let Some(mut capture) = self.capture.take() else { return };
        let mut flushed = capture.flushed.take();
        let table = flushed.as_mut().unwrap_or(&mut self.table);
        capture.sweep = capture.sweep.min(table.records.len() as KeyId);
        let mut sent = 0;
        while sent < budget_bytes {
            if let Some(set) = capture.orphans.last_mut() {
                sent += set.continue_capture(budget_bytes - sent);
                if let Some(done) = capture.orphans.pop_if(|set| !set.is_capturing()) {
                    self.garbage.add(Stored::SortedSet(done));
                }
            } else if let Some(key) = capture.unfinished.pop() {
                let Some(id) = table.find(&key) else { continue };
                if let Stored::SortedSet(set) = &mut table.records[id].value {
                    sent += set.continue_capture(budget_bytes - sent);
                }
                capture.follow(&table.records[id]);
            } else if let Some(id) = capture.sweep.checked_sub(1) {
                capture.sweep = id;
                sent += size_of::<Record>() + capture.save(&mut table.records[id], self.epoch);
            } else {
                return flushed.into_iter().for_each(|table| self.garbage.add_table(table));
            }
        }
        self.capture = Some(Capture { flushed, ..capture });
    }
}
