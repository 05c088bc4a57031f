//! Reads a snapshot into a keyspace, a slice at a time.

use std::mem::take;

use super::format::Key;
use super::hash_part::HashPart;
use super::reader::{Found, Gathered, Reader};
use super::run::Run;
use super::stream_part::StreamPart;
use super::texts::Texts;
use crate::engine::{Hash, Keyspace, List, Set, Stored, Stream};
use crate::journal::{Flaw, Header};
use crate::protocol::{End, StreamId};
use crate::zset::{Builder, Row, SortedSet};

const STEPS_PER_SLICE: usize = 256;
/// A part with more elements than this counts as several steps.
const ELEMENTS_PER_STEP: u64 = 64;
/// A multiple of any block's size, so that the blocks come out full.
const ENTRIES_PER_BATCH: usize = 256;
/// The index of a set with more entries than this gets its memory over several steps.
const MAX_RESERVED_AT_ONCE: usize = 1 << 18;

/// A value that takes several steps.
enum Unfinished<'a> {
    Hash { found: Gathered<'a, HashPart<'a>>, hash: Hash },
    List { found: Gathered<'a, Texts<'a>>, list: List },
    Set { found: Gathered<'a, Texts<'a>>, set: Set },
    Stream { found: Gathered<'a, StreamPart<'a>>, stream: Stream, newest: StreamId },
    SortedSet { found: Gathered<'a, Run<'a>>, builder: Builder, are_tokens: bool },
}

/// Checks everything except that a sorted set's members are distinct, which only a faulty writer could break.
pub struct Loader<'a> {
    reader: Reader<'a>,
    /// The snapshot's header.
    pub header: Header,
    /// Lease tokens with their keys. They wait for the end of the file, since their sets may come after them.
    built_tokens: Vec<(&'a [u8], SortedSet)>,
    unfinished: Option<Unfinished<'a>>,
    entries: Vec<Row<'a>>,
    is_done: bool,
}

impl<'a> Loader<'a> {
    /// Checks the header.
    pub fn new(file: &'a [u8]) -> Result<Self, Flaw> {
        let (reader, (built_tokens, entries)) = (Reader::new(file)?, Default::default());
        Ok(Self { header: reader.header, reader, built_tokens, unfinished: None, entries, is_done: false })
    }

    /// Loads a little more into a keyspace that was empty, and returns whether there is more to do.
    /// After a flaw the keyspace has some of the keys, each of them whole.
    pub fn advance(&mut self, keyspace: &mut Keyspace) -> Result<bool, Flaw> {
        let mut steps = 0;
        while steps < STEPS_PER_SLICE {
            steps += 1;
            match self.unfinished {
                _ if self.is_done => return Ok(false),
                Some(Unfinished::SortedSet { .. }) => {
                    self.build_sorted_set(keyspace).ok_or_else(|| self.reader.malformed("a set's entries"))?
                }
                Some(_) => {
                    let len = self.build(keyspace).map_err(|what| self.reader.malformed(what))?;
                    steps += (len / ELEMENTS_PER_STEP) as usize;
                }
                None => self.read(keyspace)?,
            }
        }
        Ok(true)
    }

    fn read(&mut self, keyspace: &mut Keyspace) -> Result<(), Flaw> {
        let start_set = |found: Gathered<'a, Run<'a>>, are_tokens| {
            Some(Unfinished::SortedSet {
                builder: Builder::new(found.kind, MAX_RESERVED_AT_ONCE.min(found.len as usize)),
                found,
                are_tokens,
            })
        };
        match self.reader.step()? {
            Found::Nothing => {}
            Found::String(key, value) => store(keyspace, key, Stored::String(value.into())),
            Found::Hash(found) => self.unfinished = Some(Unfinished::Hash { found, hash: Hash::default() }),
            Found::List(found) => self.unfinished = Some(Unfinished::List { found, list: List::default() }),
            Found::Set(found) => self.unfinished = Some(Unfinished::Set { found, set: Set::default() }),
            Found::Stream(found) => {
                let stream = Stream::default();
                self.unfinished = Some(Unfinished::Stream { found, stream, newest: StreamId::MIN })
            }
            Found::SortedSet(found) => self.unfinished = start_set(found, false),
            Found::Tokens(found) => self.unfinished = start_set(found, true),
            Found::LastToken(token) => keyspace.use_tokens_to(token),
            Found::End(keys) => {
                let mut tokens = self.built_tokens.drain(..);
                let restored = tokens.try_for_each(|(key, tokens)| keyspace.restore_tokens(key, tokens));
                restored.ok_or_else(|| self.reader.malformed("a set's lease tokens"))?;
                // A key that comes twice has replaced itself.
                if keys != keyspace.len() as u64 {
                    return Err(self.reader.malformed("its keys"));
                }
                self.is_done = true;
            }
        }
        Ok(())
    }

    /// Adds one part to the unfinished value and returns its length, or stores the value if it has them all.
    /// An error says what is malformed.
    fn build(&mut self, keyspace: &mut Keyspace) -> Result<u64, &'static str> {
        let (key, value) = match &mut self.unfinished {
            Some(Unfinished::Hash { found, hash }) => match found.parts.next() {
                Some(part @ HashPart { len, .. }) => {
                    let added = part.try_for_each(|field| hash.insert(field).then_some(()));
                    return added.map(|()| len).ok_or("a hash's fields");
                }
                None => (found.key, Stored::Hash(take(hash))),
            },
            Some(Unfinished::List { found, list }) => match found.parts.next() {
                Some(part @ Texts { len, .. }) => {
                    let added = part.try_for_each(|element| {
                        list.push(End::Highest, element);
                        Some(())
                    });
                    return added.map(|()| len).ok_or("a list's elements");
                }
                None => (found.key, Stored::List(take(list))),
            },
            Some(Unfinished::Set { found, set }) => match found.parts.next() {
                Some(part @ Texts { len, .. }) => {
                    let added = part.try_for_each(|member| set.insert(member).then_some(()));
                    return added.map(|()| len).ok_or("a set's members");
                }
                None => (found.key, Stored::Set(take(set))),
            },
            Some(Unfinished::Stream { found, stream, newest }) => match found.parts.next() {
                Some(part @ StreamPart { len, .. }) => {
                    let added = part.try_for_each(newest, found.last_id, |id, fields| {
                        stream.insert(id, fields);
                        Some(())
                    });
                    return added.map(|()| len).ok_or("a stream's entries");
                }
                None => (found.key, Stored::Stream(Box::new(take(stream).with_last_id(found.last_id)))),
            },
            Some(Unfinished::SortedSet { .. }) | None => return Ok(0),
        };
        self.unfinished = None;
        store(keyspace, key, value);
        Ok(0)
    }

    /// Adds one run to the unfinished sorted set.
    fn build_sorted_set(&mut self, keyspace: &mut Keyspace) -> Option<()> {
        let Some(Unfinished::SortedSet { found, builder, .. }) = &mut self.unfinished else { return None };
        if builder.reserve_gradually(found.len as usize) {
            return Some(());
        }
        found.parts.next()?.decode(&mut self.entries)?;
        // One entry stays behind for the next run to be compared with.
        let ready = match found.parts.len() {
            0 => self.entries.len(),
            _ => (self.entries.len() - 1) / ENTRIES_PER_BATCH * ENTRIES_PER_BATCH,
        };
        if ready > 0 {
            builder.extend(self.entries.drain(..ready));
        }
        if found.parts.len() == 0
            && let Some(Unfinished::SortedSet { found, builder, are_tokens }) = self.unfinished.take()
        {
            match are_tokens {
                true => self.built_tokens.push((found.key.name, builder.finish())),
                false => store(keyspace, found.key, Stored::SortedSet(builder.finish())),
            }
        }
        Some(())
    }
}

/// A key that has expired is kept, as the records that follow may have run before that.
fn store(keyspace: &mut Keyspace, key: Key<'_>, value: Stored) {
    keyspace.put(key.name, value, key.expiry, i64::MIN);
}

/// The data of a snapshot and the last record that it includes. Other tasks run between the slices.
pub async fn load_in_turns(file: &[u8]) -> Result<(Keyspace, u64), Flaw> {
    let (mut loader, mut keyspace) = (Loader::new(file)?, Keyspace::default());
    while loader.advance(&mut keyspace)? {
        tokio::task::yield_now().await;
    }
    Ok((keyspace, loader.header.sequence))
}
