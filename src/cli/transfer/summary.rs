//! A transfer's progress bar, and its summary.

use std::fmt;

use anyhow::Result;
use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};

use super::{Item, Key, Kind, Sink, Tally};

/// What was transferred.
#[derive(Debug, Default)]
pub struct Summary {
    sorted_sets: u64,
    members: u64,
    hashes: u64,
    strings: u64,
    lists: u64,
    sets: u64,
    streams: u64,
    expiring: u64,
    pub(super) notes: Vec<String>,
}

impl Summary {
    pub(super) fn count(&mut self, key: Key<'_>, items: u64) {
        self.expiring += u64::from(key.expiry_ms.is_some());
        match key.kind {
            Kind::SortedSet => {
                (self.sorted_sets, self.members) = (self.sorted_sets + 1, self.members + items)
            }
            Kind::Hash => self.hashes += 1,
            Kind::String => self.strings += 1,
            Kind::List => self.lists += 1,
            Kind::Set => self.sets += 1,
            Kind::Stream => self.streams += 1,
        }
    }

    pub(super) fn has_expiring_keys(&self) -> bool {
        self.expiring > 0
    }

    pub(super) fn keys(&self) -> u64 {
        self.sorted_sets + self.hashes + self.strings + self.lists + self.sets + self.streams
    }

    /// Adds a note about the keys, if there are any.
    pub(super) fn note(&mut self, heading: &str, keys: &Tally) {
        self.notes.extend((!keys.is_empty()).then(|| format!("{heading}: {keys}")));
    }
}

impl Sink for Summary {
    fn begin(&mut self, key: Key<'_>, items: u64) -> Result<()> {
        self.count(key, items);
        Ok(())
    }

    fn item(&mut self, _: Item<'_>) -> Result<()> {
        Ok(())
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let members = counted(self.members, "member", "members");
        let parts = [
            (
                self.sorted_sets,
                format!("{} with {members}", counted(self.sorted_sets, "sorted set", "sorted sets")),
            ),
            (self.hashes, counted(self.hashes, "hash", "hashes")),
            (self.strings, counted(self.strings, "string", "strings")),
            (self.lists, counted(self.lists, "list", "lists")),
            (self.sets, counted(self.sets, "plain set", "plain sets")),
            (self.streams, counted(self.streams, "stream", "streams")),
            (self.expiring, format!("{} with an expiry", HumanCount(self.expiring))),
        ];
        write!(f, "{}", counted(self.keys(), "key", "keys"))?;
        for (index, (_, part)) in parts.iter().filter(|(count, _)| *count > 0).enumerate() {
            write!(f, "{} {part}", if index == 0 { ":" } else { "," })?;
        }
        self.notes.iter().try_for_each(|note| write!(f, "\n  {note}"))
    }
}

pub fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{} {}", HumanCount(count), if count == 1 { one } else { many })
}

/// A bar on standard error, if that is a terminal. `counts` is indicatif's template for how far it has come.
pub(super) fn progress_bar(activity: &'static str, length: u64, counts: &str) -> ProgressBar {
    let template = format!("{{prefix:9}} {{wide_bar}} {counts}, {{eta}} left");
    let style = ProgressStyle::with_template(&template).expect("the template is valid");
    ProgressBar::new(length).with_style(style).with_prefix(activity).with_finish(ProgressFinish::AndClear)
}
