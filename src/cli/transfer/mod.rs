//! Data in and out. A file or a server pours its keys into a `Sink`, which is a check, a server or a file.

mod csv;
mod destination;
mod export;
mod import;
mod load;
mod rdb;
mod shards;
mod source;
mod spool;
mod summary;
mod survey;

use std::path::Path;

use anyhow::{Result, anyhow, bail};
pub use export::Export;
pub use import::{IfExists, Import};
pub use shards::Shards;
pub use summary::Summary;

use crate::protocol::{Entry, Pair, printable};

/// The kind of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// A dump of Redis or Valkey
    Rdb,
    /// The members and scores of one sorted set
    Csv,
}

impl Format {
    /// The format that was asked for, or else the one that the file's name ends in.
    fn choose(asked: Option<Self>, file: &Path) -> Result<Self> {
        match (asked, file.extension().unwrap_or_default().to_ascii_lowercase().to_str()) {
            (Some(format), _) => Ok(format),
            (None, Some("rdb")) => Ok(Self::Rdb),
            (None, Some("csv" | "tsv" | "txt")) => Ok(Self::Csv),
            _ => bail!("{} ends in neither .rdb nor .csv: add --format rdb or --format csv", file.display()),
        }
    }
}

/// The type of a key's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    SortedSet,
    Hash,
    String,
}

impl Kind {
    /// Reads the reply to TYPE.
    fn named(name: &[u8]) -> Option<Self> {
        match name {
            b"zset" => Some(Self::SortedSet),
            b"hash" => Some(Self::Hash),
            b"string" => Some(Self::String),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
struct Key<'a> {
    name: &'a [u8],
    kind: Kind,
    /// In Unix milliseconds.
    expiry_ms: Option<i64>,
}

/// One part of a value.
#[derive(Clone, Copy)]
enum Item<'a> {
    Entry(Entry<'a>),
    Field(Pair<'a>),
    String(&'a [u8]),
}

/// Takes keys one after another, each item by item, so that no value need be in memory whole.
trait Sink {
    /// Starts a key that has `items` items.
    fn begin(&mut self, key: Key<'_>, items: u64) -> Result<()>;

    fn item(&mut self, item: Item<'_>) -> Result<()>;

    /// Ends the key.
    fn end(&mut self) -> Result<()> {
        Ok(())
    }
}

/// A user's bytes, for a message.
fn quoted(bytes: &[u8]) -> String {
    format!("'{}'", printable(bytes))
}

fn unexpected() -> anyhow::Error {
    anyhow!("the server's reply does not fit the request")
}

const CSV_NEEDS_KEY: &str = "a CSV file holds one sorted set: name it with --key";
