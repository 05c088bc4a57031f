//! Finds the values in a snapshot. The parts of a large one are scattered, so it is given out as a list of them,
//! in order, once the last has been found. Nothing is copied.

use std::vec::IntoIter;

use foldhash::HashMap;

use super::MAGIC;
use super::format::{
    CHUNK_HEAD_BYTES, END, FIELD, Fields, HASH, HASH_PART, KINDS, Key, LAST_TOKEN, LIST, LIST_PART, RUN, SET,
    SET_OF_KIND, SET_PART, SORTED_SET, STREAM, STREAM_PART, STRING, TOKENS, WHOLE_HASH, WIDE_RUN, open_chunk,
};
use super::hash_part::HashPart;
use super::run::Run;
use super::stream_part::StreamPart;
use super::texts::Texts;
use crate::journal::{Flaw, Header};
use crate::protocol::{SetKind, StreamId};

/// The result of one step of a [`Reader`].
pub enum Found<'a> {
    /// Nothing whole yet.
    Nothing,
    /// A key with its string.
    String(Key<'a>, &'a [u8]),
    /// A hash.
    Hash(Gathered<'a, HashPart<'a>>),
    /// A sorted set.
    SortedSet(Gathered<'a, Run<'a>>),
    /// A list.
    List(Gathered<'a, Texts<'a>>),
    /// A plain set.
    Set(Gathered<'a, Texts<'a>>),
    /// A stream.
    Stream(Gathered<'a, StreamPart<'a>>),
    /// The lease tokens of a sorted set, which may come before it or after it.
    Tokens(Gathered<'a, Run<'a>>),
    /// The last lease token that was given out.
    LastToken(u64),
    /// The end of a whole snapshot that has so many keys.
    End(u64),
}

impl<'a> Found<'a> {
    /// The key whose value it is, if it is one.
    pub fn key(&self) -> Option<Key<'a>> {
        match self {
            Self::String(key, _)
            | Self::Hash(Gathered { key, .. })
            | Self::SortedSet(Gathered { key, .. })
            | Self::List(Gathered { key, .. })
            | Self::Set(Gathered { key, .. })
            | Self::Stream(Gathered { key, .. }) => Some(*key),
            Self::Nothing | Self::Tokens(_) | Self::LastToken(_) | Self::End(_) => None,
        }
    }
}

/// A value with all its parts, in order. Their elements have not been read.
pub struct Gathered<'a, Part> {
    /// Whose it is.
    pub key: Key<'a>,
    /// A sorted set's kind. For anything else it is ordinary.
    pub kind: SetKind,
    /// A stream's last id. For anything else it is [`StreamId::MIN`].
    pub last_id: StreamId,
    /// The number of elements.
    pub len: u64,
    /// At least one, unless it is an empty stream.
    pub parts: IntoIter<Part>,
}

struct Gathering<'a, Part> {
    key: Key<'a>,
    kind: SetKind,
    last_id: StreamId,
    len: u64,
    missing: u64,
    parts: Vec<Part>,
}

impl<'a, Part> Gathering<'a, Part> {
    /// Reads the key and the length that announce a value.
    fn read(item: &mut Fields<'a>) -> Option<Self> {
        let (key, len) = (item.key()?, item.number()?);
        Some(Self {
            key,
            kind: SetKind::Ordinary,
            last_id: StreamId::MIN,
            len,
            missing: len,
            parts: Vec::new(),
        })
    }

    /// Takes a part of `len` elements, and returns whether that was the last. `None` if it is too long.
    fn add(&mut self, len: u64, part: Part) -> Option<bool> {
        self.missing = self.missing.checked_sub(len)?;
        self.parts.push(part);
        Some(self.missing == 0)
    }

    fn sorted_by<K: Ord>(mut self, place: impl FnMut(&Part) -> K) -> Gathered<'a, Part> {
        self.parts.sort_by_key(place);
        self.in_order()
    }

    fn in_order(self) -> Gathered<'a, Part> {
        let Self { key, kind, last_id, len, parts, .. } = self;
        Gathered { key, kind, last_id, len, parts: parts.into_iter() }
    }
}

/// The values of one type that lack parts, by serial number.
struct Gatherings<'a, Part>(HashMap<u64, Gathering<'a, Part>>);

impl<'a, Part> Gatherings<'a, Part> {
    fn announce(&mut self, tag: u8, item: &mut Fields<'a>) -> Option<Found<'a>> {
        let (mut gathering, serial) = (Gathering::read(item)?, item.number()?);
        if tag == SET_OF_KIND {
            gathering.kind = *KINDS.get(usize::from(item.byte()?))?;
        }
        self.expect(serial, gathering)
    }

    fn expect(&mut self, serial: u64, gathering: Gathering<'a, Part>) -> Option<Found<'a>> {
        self.0.insert(serial, gathering).is_none().then_some(Found::Nothing)
    }

    /// Takes a part of `len` elements, and gives its value back if that was the last. `None` if it has no place.
    fn add(&mut self, serial: u64, len: u64, part: Part) -> Option<Option<Gathering<'a, Part>>> {
        let is_whole = self.0.get_mut(&serial)?.add(len, part)?;
        Some(if is_whole { self.0.remove(&serial) } else { None })
    }
}

impl<'a> Gatherings<'a, Texts<'a>> {
    fn gather(
        &mut self,
        item: &mut Fields<'a>,
        found: fn(Gathered<'a, Texts<'a>>) -> Found<'a>,
    ) -> Option<Found<'a>> {
        let (serial, part) = (item.number()?, Texts::read(item)?);
        Some(self.add(serial, part.len, part)?.map_or(Found::Nothing, |whole| found(whole.in_order())))
    }
}

/// Checks the checksums and the structure, down to the parts.
pub struct Reader<'a> {
    file: &'a [u8],
    /// The snapshot's header.
    pub header: Header,
    /// What is left of the present chunk, and where that ends.
    items: Fields<'a>,
    chunk_end: usize,
    sorted_sets: Gatherings<'a, Run<'a>>,
    tokens: Gatherings<'a, Run<'a>>,
    hashes: Gatherings<'a, HashPart<'a>>,
    lists: Gatherings<'a, Texts<'a>>,
    sets: Gatherings<'a, Texts<'a>>,
    streams: Gatherings<'a, StreamPart<'a>>,
    /// A hash of format 1, whose fields are the next items.
    whole_hash: Option<Gathering<'a, HashPart<'a>>>,
    keys: u64,
}

impl<'a> Reader<'a> {
    /// Checks the header.
    pub fn new(file: &'a [u8]) -> Result<Self, Flaw> {
        Ok(Self {
            file,
            header: Header::decode(file, MAGIC)?,
            items: Fields(&[]),
            chunk_end: Header::BYTES,
            sorted_sets: Gatherings(HashMap::default()),
            lists: Gatherings(HashMap::default()),
            sets: Gatherings(HashMap::default()),
            streams: Gatherings(HashMap::default()),
            tokens: Gatherings(HashMap::default()),
            hashes: Gatherings(HashMap::default()),
            whole_hash: None,
            keys: 0,
        })
    }

    /// How far it has come.
    pub fn offset(&self) -> usize {
        self.chunk_end - self.items.0.len()
    }

    /// Opens the next chunk, or reads the next item.
    #[inline]
    pub fn step(&mut self) -> Result<Found<'a>, Flaw> {
        let offset = self.offset();
        if self.items.0.is_empty() {
            let items = open_chunk(self.file, offset, self.header.salt)
                .ok_or_else(|| Flaw::new(offset, "a chunk is cut short or fails its checksum"))?;
            (self.items, self.chunk_end) = (Fields(items), offset + CHUNK_HEAD_BYTES + items.len());
            return Ok(Found::Nothing);
        }
        let found = self.read_item().ok_or_else(|| Flaw::new(offset, "an item is malformed"))?;
        self.keys += u64::from(found.key().is_some());
        Ok(found)
    }

    /// The flaw of a value that it has just found, whose elements make no sense.
    pub fn malformed(&self, what: &str) -> Flaw {
        Flaw::new(self.offset(), format!("{what} are malformed"))
    }

    #[inline]
    fn read_item(&mut self) -> Option<Found<'a>> {
        let items = &mut self.items;
        let tag = items.byte()?;
        match tag {
            FIELD => self.gather_field(),
            _ if self.whole_hash.is_some() => None,
            STRING => Some(Found::String(items.key()?, items.bytes()?)),
            WHOLE_HASH => {
                self.whole_hash = Some(Gathering::read(items)?);
                Some(Found::Nothing)
            }
            HASH => self.hashes.announce(tag, items),
            HASH_PART => self.gather_hash_part(),
            SORTED_SET | SET_OF_KIND => self.sorted_sets.announce(tag, items),
            TOKENS => self.tokens.announce(tag, items),
            RUN | WIDE_RUN => self.gather_run(tag),
            LIST => self.lists.announce(tag, items),
            LIST_PART => self.lists.gather(items, Found::List),
            SET => self.sets.announce(tag, items),
            SET_PART => self.sets.gather(items, Found::Set),
            STREAM => self.announce_stream(),
            STREAM_PART => self.gather_stream_part(),
            // A token must be exact as a score.
            LAST_TOKEN => items.number().filter(|&token| token < 1 << 53).map(Found::LastToken),
            END => {
                let is_last =
                    items.number()? == self.keys && items.0.is_empty() && self.chunk_end == self.file.len();
                let is_whole = self.sorted_sets.0.is_empty()
                    && self.tokens.0.is_empty()
                    && self.hashes.0.is_empty()
                    && self.lists.0.is_empty()
                    && self.sets.0.is_empty()
                    && self.streams.0.is_empty();
                (is_last && is_whole).then_some(Found::End(self.keys))
            }
            _ => None,
        }
    }

    fn gather_field(&mut self) -> Option<Found<'a>> {
        let is_whole = self.whole_hash.as_mut()?.add(1, HashPart::read_field(&mut self.items)?)?;
        Some(self.whole_hash.take_if(|_| is_whole).map_or(Found::Nothing, found_hash))
    }

    fn gather_hash_part(&mut self) -> Option<Found<'a>> {
        let (serial, part) = (self.items.number()?, HashPart::read(&mut self.items)?);
        Some(self.hashes.add(serial, part.len, part)?.map_or(Found::Nothing, found_hash))
    }

    fn announce_stream(&mut self) -> Option<Found<'a>> {
        let (mut stream, serial) = (Gathering::read(&mut self.items)?, self.items.number()?);
        stream.last_id = StreamId { ms: self.items.number()?, sequence: self.items.number()? };
        if stream.len == 0 {
            Some(Found::Stream(stream.in_order()))
        } else {
            self.streams.expect(serial, stream)
        }
    }

    fn gather_stream_part(&mut self) -> Option<Found<'a>> {
        let (serial, part) = (self.items.number()?, StreamPart::read(&mut self.items)?);
        Some(
            self.streams
                .add(serial, part.len, part)?
                .map_or(Found::Nothing, |it| Found::Stream(it.in_order())),
        )
    }

    fn gather_run(&mut self, tag: u8) -> Option<Found<'a>> {
        let serial = self.items.number()?;
        let are_tokens = self.tokens.0.contains_key(&serial);
        let sets = if are_tokens { &mut self.tokens } else { &mut self.sorted_sets };
        let run = Run::read(&mut self.items, tag, sets.0.get(&serial)?.kind)?;
        let Some(set) = sets.add(serial, run.len, run)? else { return Some(Found::Nothing) };
        let set = set.sorted_by(Run::place);
        // Ranks leave no gap and do not overlap.
        let mut runs = set.parts.as_slice().iter();
        runs.try_fold(0, |next, run| run.rank.is_none_or(|rank| rank == next).then_some(next + run.len))?;
        Some(if are_tokens { Found::Tokens(set) } else { Found::SortedSet(set) })
    }
}

fn found_hash<'a>(hash: Gathering<'a, HashPart<'a>>) -> Found<'a> {
    Found::Hash(hash.sorted_by(|part| part.rank))
}
