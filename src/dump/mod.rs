//! Data as whole keys, one after another, which is how other programs' files have it.

pub mod rdb;

use anyhow::{Result, anyhow};

use crate::journal::Flaw;
use crate::journal::snapshot::{self, Found, Reader};
use crate::protocol::{Entry, Pair};

/// The type of a key's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    SortedSet,
    Hash,
    String,
}

#[derive(Clone, Copy)]
pub struct Key<'a> {
    pub name: &'a [u8],
    pub kind: Kind,
    /// In Unix milliseconds.
    pub expiry_ms: Option<i64>,
}

/// One part of a value.
#[derive(Clone, Copy)]
pub enum Item<'a> {
    Entry(Entry<'a>),
    Field(Pair<'a>),
    String(&'a [u8]),
}

/// Takes keys one after another, each item by item, so that no value need be in memory whole.
pub trait Sink {
    /// Starts a key that has `items` items.
    fn begin(&mut self, key: Key<'_>, items: u64) -> Result<()>;

    fn item(&mut self, item: Item<'_>) -> Result<()>;

    /// Ends the key.
    fn end(&mut self) -> Result<()> {
        Ok(())
    }
}

/// Gives a sink the keys of a snapshot, but not those that had expired when it was begun, nor lease tokens.
pub fn pour(file: &[u8], sink: &mut impl Sink) -> Result<()> {
    let mut reader = Reader::new(file).map_err(damaged)?;
    let (now_ms, mut entries, mut fields) = (reader.header.time_ms, Vec::new(), Vec::new());
    let is_live = |key: snapshot::Key<'_>| key.expiry.is_none_or(|last_ms| now_ms <= last_ms);
    loop {
        match reader.step().map_err(damaged)? {
            Found::String(key, value) if is_live(key) => {
                begin(sink, key, Kind::String, 1)?;
                sink.item(Item::String(value))?;
            }
            Found::Hash(hash) if is_live(hash.key) => {
                begin(sink, hash.key, Kind::Hash, hash.len)?;
                for part in hash.parts {
                    let read = part.try_for_each(|field| {
                        fields.push(field);
                        Some(())
                    });
                    read.ok_or_else(|| damaged(reader.malformed("a hash's fields")))?;
                    fields.drain(..).try_for_each(|field| sink.item(Item::Field(field)))?;
                }
            }
            Found::SortedSet(set) if is_live(set.key) => {
                begin(sink, set.key, Kind::SortedSet, set.len)?;
                for run in set.parts {
                    run.decode(&mut entries).ok_or_else(|| damaged(reader.malformed("a set's entries")))?;
                    entries.drain(..).try_for_each(|row| sink.item(Item::Entry(row.entry())))?;
                }
            }
            Found::End(_) => return Ok(()),
            Found::String(..) | Found::Hash(_) | Found::SortedSet(_) => continue,
            Found::Nothing | Found::Tokens(_) | Found::LastToken(_) => continue,
        }
        sink.end()?;
    }
}

fn begin(sink: &mut impl Sink, key: snapshot::Key<'_>, kind: Kind, items: u64) -> Result<()> {
    sink.begin(Key { name: key.name, kind, expiry_ms: key.expiry }, items)
}

fn damaged(flaw: Flaw) -> anyhow::Error {
    anyhow!(flaw.describe("the server's snapshot"))
}
