//! Names in messages.

use std::fmt;

use indicatif::HumanCount;

use crate::protocol::printable;

/// A user's bytes, for a message.
pub fn quoted(bytes: &[u8]) -> String {
    format!("'{}'", printable(bytes))
}

/// A number of keys or members, and the names of the first few.
#[derive(Debug, Default)]
pub struct Tally {
    count: u64,
    examples: Vec<String>,
}

impl Tally {
    const EXAMPLES: u64 = 3;

    pub fn add(&mut self, name: &[u8]) {
        self.count += 1;
        self.examples.extend((self.count <= Self::EXAMPLES).then(|| quoted(name)));
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.examples.join(", "))?;
        match self.count.saturating_sub(Self::EXAMPLES) {
            0 => Ok(()),
            others => write!(f, " and {} more", HumanCount(others)),
        }
    }
}
