//! Reads a snapshot into a keyspace, a slice at a time.

use foldhash::HashMap;

use super::MAGIC;
use super::format::{
    CHUNK_HEAD_BYTES, END, FIELD, Fields, HASH, HASH_PART, Key, LAST_TOKEN, RUN, SORTED_SET, STRING, TOKENS,
    WHOLE_HASH, open_chunk,
};
use super::hash_part::{HashPart, add_field};
use super::run::Run;
use crate::engine::{Hash, Keyspace, Stored};
use crate::journal::{Flaw, Header};
use crate::protocol::Entry;
use crate::zset::{Builder, SortedSet};

const STEPS_PER_SLICE: usize = 256;
/// A multiple of any block's size, so that the blocks come out full.
const ENTRIES_PER_BATCH: usize = 256;

/// The values of one type whose parts are being gathered, by serial number.
struct Gatherings<'a, Part>(HashMap<u64, Gathering<'a, Part>>);

struct Gathering<'a, Part> {
    key: Key<'a>,
    len: u64,
    missing: u64,
    parts: Vec<Part>,
}

impl<'a, Part> Gatherings<'a, Part> {
    /// Reads the item that announces a value.
    fn announce(&mut self, item: &mut Fields<'a>) -> Option<()> {
        let (key, len, serial) = (item.key()?, item.number()?, item.number()?);
        self.0.insert(serial, Gathering { key, len, missing: len, parts: Vec::new() }).is_none().then_some(())
    }

    /// Takes a part of `len` elements, and gives its value back if that was the last. `None` if it has no place.
    fn add(&mut self, serial: u64, len: u64, part: Part) -> Option<Option<Gathering<'a, Part>>> {
        let value = self.0.get_mut(&serial)?;
        value.missing = value.missing.checked_sub(len)?;
        value.parts.push(part);
        Some(if value.missing == 0 { self.0.remove(&serial) } else { None })
    }
}

/// A value that takes several steps.
enum Unfinished<'a> {
    WholeHash { key: Key<'a>, missing: u64, hash: Hash },
    Hash { key: Key<'a>, parts: std::vec::IntoIter<HashPart<'a>>, hash: Hash },
    SortedSet { key: Key<'a>, runs: std::vec::IntoIter<Run<'a>>, builder: Builder, are_tokens: bool },
}

/// Checks all but that no set has a member twice, which only a faulty writer could bring about.
pub struct Loader<'a> {
    file: &'a [u8],
    /// The snapshot's header.
    pub header: Header,
    /// What is left of the present chunk, and where that ends.
    items: Fields<'a>,
    chunk_end: usize,
    sets: Gatherings<'a, Run<'a>>,
    hashes: Gatherings<'a, HashPart<'a>>,
    tokens: Gatherings<'a, Run<'a>>,
    /// Tokens that are whole, with their keys, which may not be yet.
    built_tokens: Vec<(&'a [u8], SortedSet)>,
    unfinished: Option<Unfinished<'a>>,
    entries: Vec<Entry<'a>>,
    keys: u64,
    is_done: bool,
}

impl<'a> Loader<'a> {
    /// Checks the header.
    pub fn new(file: &'a [u8]) -> Result<Self, Flaw> {
        Ok(Self {
            file,
            header: Header::decode(file, MAGIC)?,
            items: Fields(&[]),
            chunk_end: Header::BYTES,
            sets: Gatherings(HashMap::default()),
            hashes: Gatherings(HashMap::default()),
            tokens: Gatherings(HashMap::default()),
            built_tokens: Vec::new(),
            unfinished: None,
            entries: Vec::new(),
            keys: 0,
            is_done: false,
        })
    }

    /// Loads a little more into a keyspace that was empty, and returns whether there is more to do.
    /// After a flaw the keyspace has some of the keys, each of them whole.
    pub fn advance(&mut self, keyspace: &mut Keyspace) -> Result<bool, Flaw> {
        for _ in 0..STEPS_PER_SLICE {
            let offset = self.chunk_end - self.items.0.len();
            if self.is_done {
                return Ok(false);
            } else if matches!(self.unfinished, Some(Unfinished::SortedSet { .. })) {
                self.build_set(keyspace).ok_or_else(|| Flaw::new(offset, "a set's entries are malformed"))?;
            } else if matches!(self.unfinished, Some(Unfinished::Hash { .. })) {
                self.build_hash(keyspace)
                    .ok_or_else(|| Flaw::new(offset, "a hash's fields are malformed"))?;
            } else if !self.items.0.is_empty() {
                self.read_item(keyspace).ok_or_else(|| Flaw::new(offset, "an item is malformed"))?;
            } else {
                let items = open_chunk(self.file, offset, self.header.salt)
                    .ok_or_else(|| Flaw::new(offset, "a chunk is cut short or fails its checksum"))?;
                (self.items, self.chunk_end) = (Fields(items), offset + CHUNK_HEAD_BYTES + items.len());
            }
        }
        Ok(true)
    }

    fn read_item(&mut self, keyspace: &mut Keyspace) -> Option<()> {
        let items = &mut self.items;
        match (items.byte()?, self.unfinished.take()) {
            (STRING, None) => {
                let (key, value) = (items.key()?, items.bytes()?);
                self.store(keyspace, key, Stored::String(value.into()));
            }
            (WHOLE_HASH, None) => {
                let (key, missing) = (items.key()?, items.number()?);
                self.unfinished = Some(Unfinished::WholeHash { key, missing, hash: Hash::default() });
            }
            (FIELD, Some(Unfinished::WholeHash { key, missing, mut hash })) => {
                add_field(items, &mut hash)?;
                match missing.checked_sub(1)? {
                    0 => self.store(keyspace, key, Stored::Hash(hash)),
                    missing => self.unfinished = Some(Unfinished::WholeHash { key, missing, hash }),
                }
            }
            (HASH, None) => self.hashes.announce(items)?,
            (HASH_PART, None) => self.gather_hash_part()?,
            (SORTED_SET, None) => self.sets.announce(items)?,
            (TOKENS, None) => self.tokens.announce(items)?,
            (LAST_TOKEN, None) => keyspace.use_tokens_to(items.number().filter(|&token| token < 1 << 53)?),
            (RUN, None) => self.gather_run()?,
            (END, None) => {
                let is_whole = items.number()? == self.keys && self.keys == keyspace.len() as u64;
                let is_last = items.0.is_empty() && self.chunk_end == self.file.len();
                let lacks_parts =
                    !self.sets.0.is_empty() || !self.hashes.0.is_empty() || !self.tokens.0.is_empty();
                self.built_tokens
                    .drain(..)
                    .try_for_each(|(key, tokens)| keyspace.restore_tokens(key, tokens))?;
                self.is_done = (is_whole && is_last && !lacks_parts).then_some(true)?;
            }
            _ => return None,
        }
        Some(())
    }

    fn gather_hash_part(&mut self) -> Option<()> {
        let (serial, part) = (self.items.number()?, HashPart::read(&mut self.items)?);
        if let Some(Gathering { key, mut parts, .. }) = self.hashes.add(serial, part.len, part)? {
            parts.sort_by_key(|part| part.rank);
            self.unfinished = Some(Unfinished::Hash { key, parts: parts.into_iter(), hash: Hash::default() });
        }
        Some(())
    }

    /// Adds one part to the unfinished hash.
    fn build_hash(&mut self, keyspace: &mut Keyspace) -> Option<()> {
        let Some(Unfinished::Hash { key, mut parts, mut hash }) = self.unfinished.take() else { return None };
        parts.next()?.add_to(&mut hash)?;
        match parts.len() {
            0 => self.store(keyspace, key, Stored::Hash(hash)),
            _ => self.unfinished = Some(Unfinished::Hash { key, parts, hash }),
        }
        Some(())
    }

    fn gather_run(&mut self) -> Option<()> {
        let (serial, run) = (self.items.number()?, Run::read(&mut self.items)?);
        let are_tokens = self.tokens.0.contains_key(&serial);
        let sets = if are_tokens { &mut self.tokens } else { &mut self.sets };
        if let Some(Gathering { key, len, parts: mut runs, .. }) = sets.add(serial, run.len, run)? {
            runs.sort_unstable_by_key(|run| run.first);
            let builder = Builder::new(len as usize);
            self.unfinished =
                Some(Unfinished::SortedSet { key, runs: runs.into_iter(), builder, are_tokens });
        }
        Some(())
    }

    /// Adds one run to the unfinished set.
    fn build_set(&mut self, keyspace: &mut Keyspace) -> Option<()> {
        let Some(Unfinished::SortedSet { runs, builder, .. }) = &mut self.unfinished else { return None };
        runs.next()?.decode(&mut self.entries)?;
        // One entry stays behind for the next run to be compared with.
        let ready = match runs.len() {
            0 => self.entries.len(),
            _ => (self.entries.len() - 1) / ENTRIES_PER_BATCH * ENTRIES_PER_BATCH,
        };
        if ready > 0 {
            builder.extend(self.entries.drain(..ready));
        }
        if runs.len() == 0
            && let Some(Unfinished::SortedSet { key, builder, are_tokens, .. }) = self.unfinished.take()
        {
            match are_tokens {
                true => self.built_tokens.push((key.name, builder.finish())),
                false => self.store(keyspace, key, Stored::SortedSet(builder.finish())),
            }
        }
        Some(())
    }

    /// A key that has expired is kept, as the records that follow may have run before that.
    fn store(&mut self, keyspace: &mut Keyspace, key: Key<'_>, value: Stored) {
        self.keys += 1;
        keyspace.put(key.name, value, key.expiry, i64::MIN);
    }
}

/// The data of a snapshot and the last record that it includes. Other tasks run between the slices.
pub async fn load_in_turns(file: &[u8]) -> Result<(Keyspace, u64), Flaw> {
    let (mut loader, mut keyspace) = (Loader::new(file)?, Keyspace::default());
    while loader.advance(&mut keyspace)? {
        tokio::task::yield_now().await;
    }
    Ok((keyspace, loader.header.sequence))
}
