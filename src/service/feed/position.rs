//! A position is a moment, with a hash that ties it to one run of one server and to one set of keys.

use std::hash::{BuildHasher, RandomState};
use std::io::Write;

use arrayvec::ArrayVec;
use xxhash_rust::xxh3::{Xxh3, xxh3_64_with_seed};

use crate::protocol::parse_integer;

/// A random number, seeded by the operating system.
pub fn new_run_id() -> u64 {
    RandomState::new().hash_one(0)
}

/// Writes and reads the positions of one feed.
pub struct Positions {
    seed: u64,
}

impl Positions {
    /// The order of the keys does not matter, nor do repeats.
    pub fn new(run_id: u64, keys: &[&[u8]]) -> Self {
        let (mut hasher, mut keys) = (Xxh3::with_seed(run_id), keys.to_vec());
        keys.sort_unstable();
        keys.dedup();
        for key in keys {
            hasher.update(&key.len().to_le_bytes());
            hasher.update(key);
        }
        Self { seed: hasher.digest() }
    }

    pub fn of(&self, moment: u64) -> ArrayVec<u8, 40> {
        let (mut text, check) = (ArrayVec::new(), xxh3_64_with_seed(&moment.to_le_bytes(), self.seed));
        write!(text, "{moment}-{check:016x}").expect("two numbers fit");
        text
    }

    /// The moment of a position that this run has given to a feed of these keys.
    pub fn moment(&self, position: &[u8]) -> Option<u64> {
        let moment = parse_integer(position.split(|&byte| byte == b'-').next()?)?.try_into().ok()?;
        (*self.of(moment) == *position).then_some(moment)
    }
}
