//! What an RDB file cannot hold, and which keys have it.

use anyhow::Result;

use super::{Extras, Item, Key, Sink, Tally};
use crate::protocol::Error;

const NAMES: [&str; 4] = ["INT64 scores", "arrival order", "values", "members' expiries"];

/// The keys that would lose each of [`NAMES`].
#[derive(Default)]
pub struct Losses([Tally; NAMES.len()]);

impl Losses {
    pub fn add(&mut self, key: Key<'_>) {
        let Extras { set_kind, has_values, has_expiries } = key.extras;
        let has = [set_kind.is_integer(), set_kind.fifo().is_some(), has_values, has_expiries];
        self.0.iter_mut().zip(has).filter(|&(_, has)| has).for_each(|(keys, _)| keys.add(key.name));
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(Tally::is_empty)
    }

    /// Such as `the values of 'asks', 'bids'`.
    pub fn describe(&self) -> impl Iterator<Item = String> {
        let lost = NAMES.iter().zip(&self.0).filter(|(_, keys)| !keys.is_empty());
        lost.map(|(what, keys)| format!("the {what} of {keys}"))
    }

    /// Fails if there are any. The message is one line, and suits `redis-cli --rdb` too.
    pub fn refuse(&self) -> Result<(), Error> {
        if self.is_empty() {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "an RDB file cannot hold {}. Use `zedline export FILE.snapshot` to keep everything, or `zedline export \
             FILE.rdb --allow-loss` to do without them",
            self.describe().collect::<Vec<_>>().join("; nor ")
        )))
    }
}

impl Sink for Losses {
    fn begin(&mut self, key: Key<'_>, _: u64) -> Result<()> {
        self.add(key);
        Ok(())
    }

    fn item(&mut self, _: Item<'_>) -> Result<()> {
        Ok(())
    }

    fn wants_items(&self) -> bool {
        false
    }
}
