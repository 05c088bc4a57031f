//! A copy-on-write snapshot: it reads the whole keyspace as of one moment while that goes on changing. A key is sent
//! just before its first change, or when the sweep reaches it; a large value then follows part by part.

mod digest;
mod parts;

use super::table::{KeyId, Table};
use super::{KeyFilter, Keyspace, Record, Stored};
pub use digest::Digest;
pub use parts::{Piece, Sink};

/// Starts and advances captures of a keyspace, and can change nothing in it.
pub struct Captures<'a>(&'a mut Keyspace);

pub struct Capture {
    sink: Sink,
    /// The keys to send, if not all.
    filter: Option<KeyFilter>,
    /// Records from here up are saved. A removal only ever moves a record down, so none escapes.
    sweep: KeyId,
    serial: u64,
    /// Keys whose values may have parts left.
    unfinished: Vec<Box<[u8]>>,
    /// Values with parts left whose keys are gone.
    orphans: Vec<Stored>,
    /// Clones of lists and streams, each with its serial number, which lose their parts as those are sent.
    frozen: Vec<(u64, Stored)>,
    /// The records that are being saved, if they have been flushed since.
    flushed: Option<Table>,
}

impl Capture {
    fn new(sink: Sink, sweep: KeyId, last_token: u64) -> Self {
        if last_token > 0 {
            sink(Piece::LastToken(last_token));
        }
        Self {
            sink,
            filter: None,
            sweep,
            serial: 0,
            unfinished: Vec::new(),
            orphans: Vec::new(),
            frozen: Vec::new(),
            flushed: None,
        }
    }

    /// Sends a record unless it has been sent already; returns about how many bytes that took.
    #[inline(never)]
    pub fn save(&mut self, record: &mut Record, epoch: bool) -> usize {
        if std::mem::replace(&mut record.epoch, epoch) == epoch
            || self.filter.as_ref().is_some_and(|is_wanted| !is_wanted(record.key()))
        {
            return 0;
        }
        self.send(record)
    }

    fn send(&mut self, record: &mut Record) -> usize {
        self.serial += parts::SERIALS_PER_KEY;
        record.announce(self.serial, &*self.sink);
        if let Some(clone) = record.value.begin_capture(self.serial, &self.sink) {
            self.frozen.push((self.serial, clone));
            return 0;
        }
        self.follow(record);
        match &record.value {
            Stored::String(value) => value.len(),
            value if value.is_capturing() => 0,
            value => value.bytes_in_parts(),
        }
    }

    /// Remembers where a value with parts left is.
    pub fn follow(&mut self, record: &Record) {
        if record.value.is_capturing() {
            self.unfinished.push(record.key().into());
        }
    }

    /// Keeps a deleted value if it has parts left; otherwise gives it back.
    pub fn adopt(&mut self, value: Stored) -> Option<Stored> {
        if !value.is_capturing() {
            return Some(value);
        }
        self.orphans.push(value);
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
        let keyspace = &mut *self.0;
        assert!(keyspace.capture.is_none(), "one capture at a time");
        keyspace.epoch = !keyspace.epoch;
        keyspace.capture = Some(Capture::new(sink, keyspace.len() as KeyId, keyspace.last_token));
    }

    /// The same for the keys that `filter` picks. None may be renamed to one that it treats otherwise.
    pub fn begin_where(&mut self, filter: KeyFilter, sink: Sink) {
        self.begin(sink);
        self.0.capture.as_mut().expect("it has begun").filter = Some(filter);
    }

    /// The same for one key. If that does not exist, the capture has no pieces.
    pub fn begin_key(&mut self, key: &[u8], sink: Sink) {
        let keyspace = &mut *self.0;
        assert!(keyspace.capture.is_none(), "one capture at a time");
        // The epoch stays, so every other record counts as saved.
        let capture = keyspace.capture.insert(Capture::new(sink, 0, keyspace.last_token));
        if let Some(id) = keyspace.table.find(key) {
            capture.send(&mut keyspace.table.records[id]);
        }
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
            if let Some((serial, value)) = capture.frozen.last_mut() {
                match value.send_first_page(*serial, &capture.sink) {
                    Some(bytes) => sent += bytes,
                    None => _ = capture.frozen.pop(),
                }
            } else if let Some(value) = capture.orphans.last_mut() {
                sent += value.continue_capture(budget_bytes - sent);
                if let Some(done) = capture.orphans.pop_if(|value| !value.is_capturing()) {
                    self.garbage.add(done);
                }
            } else if let Some(key) = capture.unfinished.pop() {
                let Some(id) = table.find(&key) else { continue };
                sent += table.records[id].value.continue_capture(budget_bytes - sent);
                capture.follow(&table.records[id]);
            } else if let Some(id) = capture.sweep.checked_sub(1) {
                capture.sweep = id;
                let record = &mut table.records[id];
                sent += size_of::<Record>() + record.key().len() + capture.save(record, self.epoch);
            } else {
                return flushed.into_iter().for_each(|table| self.garbage.add_table(table));
            }
        }
        self.capture = Some(Capture { flushed, ..capture });
    }
}
