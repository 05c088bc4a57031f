//! Which writes a reply could show, and so must wait for. Keys share stripes by their hash. Each stripe has the
//! log record of its last write, and a Bloom filter of the keys whose writes may not be committed yet.

use std::cell::Cell;
use std::hash::{BuildHasher, Hasher};

use foldhash::fast::FixedState;

/// With 2,000 keys awaiting a commit, about one read in 40,000 waits for a key that is not its own.
const STRIPES: usize = 1 << 13;

#[derive(Clone, Copy, Default)]
struct Stripe {
    last_write: u64,
    /// The bits of each key that has been written since the stripe was last found to be fully committed.
    filter: u64,
}

#[derive(Default)]
pub struct Visibility {
    /// `None` without a log, where nothing waits.
    stripes: Option<Box<[Stripe; STRIPES]>>,
    /// The last record that wrote to all keys.
    last_flush: u64,
    /// The latest record whose writes a reply could show, among the replies since [`forget_shown`](Self::forget_shown).
    shown: Cell<u64>,
}

/// A key's stripe, and its three bits in the filter. Keys that collide only wait longer, so the hash needs no secret.
#[inline]
fn locate(key: &[u8]) -> (usize, u64) {
    let mut hasher = FixedState::default().build_hasher();
    hasher.write(key);
    let hash = hasher.finish();
    let bit = |shift: u32| 1 << (hash >> shift & 63);
    (hash as usize % STRIPES, bit(58) | bit(52) | bit(46))
}

impl Visibility {
    pub fn tracking() -> Self {
        Self { stripes: vec![Stripe::default(); STRIPES].try_into().ok(), ..Self::default() }
    }

    #[inline]
    pub fn is_tracking(&self) -> bool {
        self.stripes.is_some()
    }

    /// Records a write in record `sequence`, while the log is safe up to `committed`.
    #[inline]
    pub fn note_write(&mut self, key: &[u8], sequence: u64, committed: u64) {
        if let Some(stripes) = &mut self.stripes {
            let (index, bits) = locate(key);
            let Stripe { last_write, filter } = stripes[index];
            let pending = if last_write > committed { filter } else { 0 };
            stripes[index] = Stripe { last_write: sequence, filter: pending | bits };
        }
    }

    pub fn note_flush(&mut self, sequence: u64) {
        self.last_flush = sequence;
    }

    #[inline]
    pub fn show_key(&self, key: &[u8]) {
        if let Some(stripes) = &self.stripes {
            let (index, bits) = locate(key);
            let Stripe { last_write, filter } = stripes[index];
            self.show_record(self.last_flush.max(if filter & bits == bits { last_write } else { 0 }));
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_read_waits_for_its_own_key_and_seldom_for_another() {
        const PENDING: u64 = 2000;
        let (mut visibility, key) = (Visibility::tracking(), |number: u64| format!("key:{number}"));
        let mut needless_waits = 0;
        for sequence in 1..=100_000u64 {
            let committed = sequence.saturating_sub(PENDING);
            visibility.note_write(key(sequence).as_bytes(), sequence, committed);
            let awaited = |number| {
                visibility.shown.set(0);
                visibility.show_key(key(number).as_bytes());
                visibility.shown()
            };
            assert!(awaited(sequence) == sequence && awaited(committed + 1) > committed);
            needless_waits += u64::from(awaited(sequence + 1_000_000) > committed);
        }
        assert!(needless_waits < 100, "{needless_waits}");
    }
}
