//! Which writes a reply could show, and so must wait for. Keys share stripes by their hash, and each stripe
//! remembers the log record of its last write.

use std::cell::Cell;
use std::hash::{BuildHasher, Hasher};

use foldhash::fast::FixedState;

/// With 100 keys awaiting a commit, about one read in eighty waits for a key that is not its own.
const STRIPES: usize = 1 << 13;

#[derive(Default)]
pub struct Visibility {
    /// `None` without a log, where nothing waits.
    last_writes: Option<Box<[u64; STRIPES]>>,
    /// The last record that wrote to all keys.
    last_flush: u64,
    /// The latest record whose writes a reply could show, among the replies since [`forget_shown`](Self::forget_shown).
    shown: Cell<u64>,
}

/// Keys that collide only wait longer, so the hash needs no secret.
#[inline]
fn stripe(key: &[u8]) -> usize {
    let mut hasher = FixedState::default().build_hasher();
    hasher.write(key);
    hasher.finish() as usize % STRIPES
}

impl Visibility {
    pub fn tracking() -> Self {
        Self { last_writes: vec![0; STRIPES].try_into().ok(), ..Self::default() }
    }

    #[inline]
    pub fn is_tracking(&self) -> bool {
        self.last_writes.is_some()
    }

    #[inline]
    pub fn note_write(&mut self, key: &[u8], sequence: u64) {
        if let Some(last_writes) = &mut self.last_writes {
            last_writes[stripe(key)] = sequence;
        }
    }

    pub fn note_flush(&mut self, sequence: u64) {
        self.last_flush = sequence;
    }

    #[inline]
    pub fn show_key(&self, key: &[u8]) {
        if let Some(last_writes) = &self.last_writes {
            self.show_record(last_writes[stripe(key)].max(self.last_flush));
        }
    }

    #[inline]
    pub fn show_record(&self, sequence: u64) {
        self.shown.update(|shown| shown.max(sequence));
    }

    #[inline]
    pub fn shown(&self) -> u64 {
        self.shown.get()
    }

    #[inline]
    pub fn forget_shown(&mut self) {
        self.shown.set(0);
    }
}
