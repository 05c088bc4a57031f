//! Data as whole keys, one after another, which is how other programs' files have it.

mod losses;
pub mod rdb;
mod stream_node;
mod tally;

use anyhow::{Result, anyhow};
pub use losses::Losses;
pub use tally::{Tally, quoted};

use crate::journal::Flaw;
use crate::journal::snapshot::{self, Found, Reader, Run};
use crate::protocol::{Order, Pair, SetKind, StreamId};
use crate::zset::Row;

/// The type of a key's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    SortedSet,
    Hash,
    String,
    List,
    Set,
    Stream,
}

#[derive(Clone, Copy)]
pub struct Key<'a> {
    pub name: &'a [u8],
    pub kind: Kind,
    /// In Unix milliseconds.
    pub expiry_ms: Option<i64>,
    pub extras: Extras,
    /// A stream's last id. For anything else it is [`StreamId::MIN`].
    pub last_id: StreamId,
}

/// What a sorted set has that one in Redis cannot. By default, nothing.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Extras {
    pub set_kind: SetKind,
    pub has_values: bool,
    pub has_expiries: bool,
}

/// One part of a value.
#[derive(Clone, Copy)]
pub enum Item<'a> {
    /// The ties of a FIFO set come earliest first, so that adding them in turn restores their order.
    Entry(Row<'a>),
    Field(Pair<'a>),
    String(&'a [u8]),
    /// Of a list, from its head on, or of a plain set.
    Element(&'a [u8]),
    /// Their ids ascend.
    StreamEntry {
        id: StreamId,
        fields: &'a [Pair<'a>],
    },
}

/// Takes keys one after another, each item by item, so that no value need be in memory whole.
pub trait Sink {
    /// Starts a key that has `items` items. Only a stream may have none.
    fn begin(&mut self, key: Key<'_>, items: u64) -> Result<()>;

    fn item(&mut self, item: Item<'_>) -> Result<()>;

    /// Whether it needs the items. If not, it may be given only the keys.
    fn wants_items(&self) -> bool {
        true
    }

    /// Ends the key.
    fn end(&mut self) -> Result<()> {
        Ok(())
    }
}

/// Gives a sink the keys of a snapshot, but not the keys and members that had expired when it was begun, nor
/// lease tokens.
pub fn emit(file: &[u8], sink: &mut impl Sink) -> Result<()> {
    let mut reader = Reader::new(file).map_err(damaged)?;
    let (now_ms, mut rows) = (reader.header.time_ms, Vec::new());
    loop {
        let found = reader.step().map_err(damaged)?;
        let kind = if let Found::List(_) = found { Kind::List } else { Kind::Set };
        match found {
            Found::End(_) => return Ok(()),
            Found::Nothing | Found::Tokens(_) | Found::LastToken(_) => continue,
            _ if found.key().is_some_and(|key| !is_live(key.expiry, now_ms)) => continue,
            Found::String(key, value) => {
                sink.begin(plain_key(key, Kind::String), 1)?;
                sink.item(Item::String(value))?;
            }
            Found::Hash(hash) => {
                sink.begin(plain_key(hash.key, Kind::Hash), hash.len)?;
                emit_parts(hash.parts, sink, &reader, |part, give| {
                    part.try_for_each(|field| give(Item::Field(field)))
                })?;
            }
            Found::List(value) | Found::Set(value) => {
                sink.begin(plain_key(value.key, kind), value.len)?;
                emit_parts(value.parts, sink, &reader, |part, give| {
                    part.try_for_each(|element| give(Item::Element(element)))
                })?;
            }
            Found::Stream(stream) => {
                let (last_id, mut newest) = (stream.last_id, StreamId::MIN);
                sink.begin(Key { last_id, ..plain_key(stream.key, Kind::Stream) }, stream.len)?;
                emit_parts(stream.parts, sink, &reader, |part, give| {
                    part.try_for_each(&mut newest, last_id, |id, fields| {
                        give(Item::StreamEntry { id, fields })
                    })
                })?;
            }
            Found::SortedSet(mut set) => {
                let malformed = || damaged(reader.malformed("a set's entries"));
                let runs = set.parts.as_mut_slice();
                let (len, extras) = measure(runs, set.kind, now_ms, &mut rows).ok_or_else(malformed)?;
                if len == 0 {
                    continue;
                }
                sink.begin(Key { extras, ..plain_key(set.key, Kind::SortedSet) }, len)?;
                let (wants_items, descends) =
                    (sink.wants_items(), set.kind.fifo() == Some(Order::Descending));
                if descends {
                    runs.reverse();
                }
                for run in runs.iter().filter(|_| wants_items) {
                    decode_live(run, now_ms, &mut rows).ok_or_else(malformed)?;
                    if descends {
                        rows.reverse();
                    }
                    rows.iter().try_for_each(|&row| sink.item(Item::Entry(row)))?;
                }
            }
        }
        sink.end()?;
    }
}

/// Gives a sink the items of each part, if it wants them. `read` passes one part's items to its second argument,
/// and returns `None` if the part is malformed or the sink has failed.
fn emit_parts<Part>(
    parts: impl Iterator<Item = Part>,
    sink: &mut impl Sink,
    reader: &Reader<'_>,
    mut read: impl FnMut(Part, &mut dyn FnMut(Item<'_>) -> Option<()>) -> Option<()>,
) -> Result<()> {
    let (wants_items, mut failure) = (sink.wants_items(), None);
    let mut give = |item: Item<'_>| sink.item(item).map_err(|error| failure = Some(error)).ok();
    let outcome = parts.filter(|_| wants_items).try_for_each(|part| read(part, &mut give));
    outcome.ok_or_else(|| failure.unwrap_or_else(|| damaged(reader.malformed("a value's parts"))))
}

/// Whether a key or a member with this expiry still exists.
pub fn is_live(expiry_ms: Option<i64>, now_ms: i64) -> bool {
    expiry_ms.is_none_or(|last_ms| now_ms <= last_ms)
}

fn plain_key(key: snapshot::Key<'_>, kind: Kind) -> Key<'_> {
    Key { name: key.name, kind, expiry_ms: key.expiry, extras: Extras::default(), last_id: StreamId::MIN }
}

/// How many members of a set have not expired, and what they use. `None` if a run is malformed.
fn measure<'a>(
    runs: &[Run<'a>],
    set_kind: SetKind,
    now_ms: i64,
    rows: &mut Vec<Row<'a>>,
) -> Option<(u64, Extras)> {
    let (mut len, mut extras) = (0, Extras { set_kind, ..Extras::default() });
    for run in runs {
        if run.has_expiries() {
            decode_live(run, now_ms, rows)?;
            len += rows.len() as u64;
            extras.has_values |= rows.iter().any(|row| row.columns.value != 0.0);
            extras.has_expiries |= rows.iter().any(|row| row.columns.expiry_ms.is_some());
        } else {
            len += run.len;
            extras.has_values |= run.has_values();
        }
    }
    Some((len, extras))
}

/// Replaces `rows` with those of a run that have not expired.
fn decode_live<'a>(run: &Run<'a>, now_ms: i64, rows: &mut Vec<Row<'a>>) -> Option<()> {
    rows.clear();
    run.decode(rows)?;
    if run.has_expiries() {
        rows.retain(|row| is_live(row.columns.expiry_ms, now_ms));
    }
    Some(())
}

fn damaged(flaw: Flaw) -> anyhow::Error {
    anyhow!(flaw.describe("the server's snapshot"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::{Keyspace, Stored};
    use crate::journal::Header;
    use crate::journal::snapshot::Feed;
    use crate::zset::{Columns, SortedSet};

    /// Writes down keys with their sizes and whether they are plain, and members.
    impl Sink for Vec<String> {
        fn begin(&mut self, key: Key<'_>, items: u64) -> Result<()> {
            self.push(format!("{} {items} {}", quoted(key.name), key.extras == Extras::default()));
            Ok(())
        }

        fn item(&mut self, item: Item<'_>) -> Result<()> {
            let Item::Entry(row) = item else { panic!("there are only sorted sets") };
            self.push(quoted(row.member));
            Ok(())
        }
    }

    #[test]
    fn members_that_had_expired_at_the_snapshots_moment_are_left_out() {
        let mut keyspace = Keyspace::default();
        let (mut some, mut all) = (SortedSet::default(), SortedSet::default());
        let expiring = |at_ms| Some(Columns { value: 5.0, expiry_ms: Some(at_ms), ..Columns::default() });
        some.put(b"a", |_| expiring(100));
        some.put(b"b", |_| Some(Columns::default()));
        all.put(b"c", |_| expiring(99));
        keyspace.put(b"some", Stored::SortedSet(some), None, 0);
        keyspace.put(b"all", Stored::SortedSet(all), None, 0);
        let mut emitted_at = |now_ms| {
            let (feed, chunks) =
                Feed::begin_chunks(keyspace.captures(), Header::new(0, now_ms), Feed::CHUNK_BYTES);
            while feed.advance(keyspace.captures()) {}
            let mut lines = Vec::<String>::new();
            emit(&chunks.into_bytes().unwrap(), &mut lines).unwrap();
            lines
        };
        assert_eq!(emitted_at(100), ["'some' 2 false", "'a'", "'b'"]);
        assert_eq!(emitted_at(101), ["'some' 1 true", "'b'"]);
    }
}
