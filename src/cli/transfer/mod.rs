//! Import and export. A reader emits the keys of a file to a `Sink`, which checks them, or writes them to a server
//! or to another file.

mod batch;
mod csv;
mod destination;
mod download;
mod export;
mod follow;
mod group;
mod import;
mod load;
mod pipeline;
mod postpone;
mod rdb;
mod shards;
mod source;
mod summary;
mod survey;

use std::path::Path;

use anyhow::{Result, anyhow, bail};
pub use export::Export;
pub use import::{IfExists, Import};
pub use shards::Shards;
pub use summary::{Summary, counted};

use crate::dump::{Extras, Item, Key, Kind, Sink, Tally, quoted};

/// The kind of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// A dump of Redis or Valkey
    Rdb,
    /// One sorted set
    Csv,
    /// A backup for `zedline restore`. It can only be exported
    Snapshot,
}

impl Format {
    /// The format that was asked for, or else the one that the file's name ends in.
    fn choose(asked: Option<Self>, file: &Path) -> Result<Self> {
        match (asked, file.extension().unwrap_or_default().to_ascii_lowercase().to_str()) {
            (Some(format), _) => Ok(format),
            (None, Some("rdb")) => Ok(Self::Rdb),
            (None, Some("csv" | "tsv" | "txt")) => Ok(Self::Csv),
            (None, Some("snapshot")) => Ok(Self::Snapshot),
            _ => bail!(
                "{} does not end in .rdb, .csv or .snapshot: add --format rdb, csv or snapshot",
                file.display()
            ),
        }
    }
}

/// For reading that only checks.
struct Discard;

impl Sink for Discard {
    fn begin(&mut self, _: Key<'_>, _: u64) -> Result<()> {
        Ok(())
    }

    fn item(&mut self, _: Item<'_>) -> Result<()> {
        Ok(())
    }
}

/// Each type's name in TYPE's reply.
const TYPE_NAMES: [(Kind, &str); 6] = [
    (Kind::SortedSet, "zset"),
    (Kind::Hash, "hash"),
    (Kind::String, "string"),
    (Kind::List, "list"),
    (Kind::Set, "set"),
    (Kind::Stream, "stream"),
];

fn unexpected() -> anyhow::Error {
    anyhow!("the server's reply does not fit the request")
}

const CSV_NEEDS_KEY: &str = "a CSV file holds one sorted set: name it with --key";
