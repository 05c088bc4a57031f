//! Consecutive entries of a stream, each an atom of a strip.
//!
//! ```text
//! | milliseconds | sequence | the number of fields, times 2, plus 1 if it has its own names | fields |
//! ```
//!
//! The three are LEB128 numbers. The milliseconds are a signed distance from the block's origin, and so is the
//! sequence if that is 0. An entry that has the names of the block's first one stores only its values. A name or
//! a value is its size times 2, plus 1 if it is an integer, and then its bytes.

use std::ops::Range;

use crate::engine::keyspace::atom::Atom;
use crate::engine::keyspace::rope::Block;
use crate::engine::keyspace::strip::Strip;
use crate::engine::keyspace::{Field, Text};
use crate::memory::SmallBytes;
use crate::protocol::{Pair, StreamId};

/// The most that a LEB128 number takes.
const NUMBER_BYTES: usize = 10;
const SEARCH_PREFETCH_BYTES: usize = 2 << 10;

#[derive(Clone, Default)]
pub struct EntryBlock {
    /// The id of its first entry, so that a search need not load the strip.
    pub first: StreamId,
    /// The id and the names of the entry that it began with, which may be gone.
    origin: StreamId,
    names: SmallBytes,
    entries: Strip,
}

/// An entry of a stream.
#[derive(Clone)]
pub struct StreamEntry<'a> {
    /// Its id.
    pub id: StreamId,
    fields: EntryFields<'a>,
}

/// The fields of a stream's entry.
#[derive(Clone)]
pub struct EntryFields<'a> {
    /// The block's names, unless each value follows its own.
    names: Option<&'a [u8]>,
    bytes: &'a [u8],
    len: usize,
}

impl<'a> StreamEntry<'a> {
    /// Its fields, in the order that they were given. Names may repeat.
    #[inline]
    pub fn fields(&self) -> EntryFields<'a> {
        self.fields.clone()
    }
}

impl<'a> Iterator for EntryFields<'a> {
    type Item = Field<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Field<'a>> {
        self.len = self.len.checked_sub(1)?;
        let name = take_atom(self.names.as_mut().unwrap_or(&mut self.bytes));
        Some(Field { name: Text::of(name), value: Text::of(take_atom(&mut self.bytes)) })
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.len, Some(self.len))
    }
}

impl ExactSizeIterator for EntryFields<'_> {}

/// No less than what an entry adds to a strip.
#[inline]
pub fn max_entry_bytes(fields: &[Pair<'_>]) -> usize {
    let size = |text: &[u8]| text.len() + if text.len() < 64 { 1 } else { NUMBER_BYTES };
    3 * NUMBER_BYTES + 1 + fields.iter().map(|field| size(field.name) + size(field.value)).sum::<usize>()
}

impl EntryBlock {
    /// The entry that an atom of its strip holds.
    #[inline(always)]
    pub fn decode<'a>(&'a self, atom: Atom<'a>) -> StreamEntry<'a> {
        let Atom::Bytes(mut bytes) = atom else { unreachable!("an entry is stored as bytes") };
        let ms = take_distance(&mut bytes, self.origin.ms);
        let sequence = take_distance(&mut bytes, self.sequence_origin(ms));
        let count = take_number(&mut bytes) as usize;
        let names = (count & 1 == 0).then_some(&self.names[..]);
        StreamEntry { id: StreamId { ms, sequence }, fields: EntryFields { names, bytes, len: count >> 1 } }
    }

    /// For how many ids the test holds, if those come first.
    #[inline]
    pub fn count_where(&self, holds: impl Fn(StreamId) -> bool) -> usize {
        // Each step of the search would wait for a cache line of its own.
        self.entries.prefetch(SEARCH_PREFETCH_BYTES);
        let (mut count, mut unknown) = (0, self.entries.atoms());
        loop {
            let (lower, mut upper) = unknown.split_at(unknown.len() / 2);
            match upper.next().map(|middle| holds(self.decode(middle).id)) {
                Some(true) => (count, unknown) = (count + lower.len() + 1, upper),
                Some(false) => unknown = lower,
                None => return count,
            }
        }
    }

    pub fn insert(&mut self, index: usize, id: StreamId, fields: &[Pair<'_>]) {
        if self.entries.len() == 0 {
            let mut names = Vec::new();
            fields.iter().for_each(|field| put_text(&mut |bytes| names.extend(bytes), field.name));
            (self.origin, self.names) = (id, SmallBytes::concat([&names[..]].into_iter()));
        }
        if index == 0 {
            self.first = id;
        }
        let has_own_names = !self.has_names_of(fields);
        let distances = [distance(id.ms, self.origin.ms), distance(id.sequence, self.sequence_origin(id.ms))];
        let (mut size, mut at) = (0, 0);
        put_entry(&mut |bytes| size += bytes.len(), distances, has_own_names, fields);
        let room = self.entries.insert_room(index, size);
        let mut fill = |bytes: &[u8]| {
            room[at..at + bytes.len()].copy_from_slice(bytes);
            at += bytes.len();
        };
        put_entry(&mut fill, distances, has_own_names, fields);
    }

    /// Whether its names begin with those of `fields`.
    #[inline]
    fn has_names_of(&self, fields: &[Pair<'_>]) -> bool {
        let mut names = &self.names[..];
        fields.iter().all(|field| !names.is_empty() && take_atom(&mut names).is(Atom::of(field.name)))
    }

    #[inline(always)]
    fn sequence_origin(&self, ms: u64) -> u64 {
        if ms == self.origin.ms { self.origin.sequence } else { 0 }
    }

    fn note_first(&mut self) {
        self.first = self.entries.atoms().next().map_or(self.first, |atom| self.decode(atom).id);
    }
}

impl Block for EntryBlock {
    #[inline(always)]
    fn strip(&self) -> &Strip {
        &self.entries
    }

    fn remove(&mut self, range: Range<usize>) {
        self.entries.remove(range);
        self.note_first();
    }

    fn split_off(&mut self, index: usize) -> Self {
        let mut moved = Self { entries: self.entries.split_off(index), names: self.names.clone(), ..*self };
        moved.note_first();
        moved
    }

    #[inline(always)]
    fn extra_bytes(&self) -> usize {
        self.names.len()
    }
}

/// The signed distance from `origin`, with its sign in the lowest bit.
#[inline(always)]
fn distance(number: u64, origin: u64) -> u64 {
    let distance = number.wrapping_sub(origin).cast_signed();
    (distance << 1 ^ distance >> 63).cast_unsigned()
}

#[inline(always)]
fn take_distance(bytes: &mut &[u8], origin: u64) -> u64 {
    let distance = take_number(bytes);
    origin.wrapping_add(distance >> 1 ^ (distance & 1).wrapping_neg())
}

#[inline(always)]
fn put_entry(put: &mut impl FnMut(&[u8]), distances: [u64; 2], has_own_names: bool, fields: &[Pair<'_>]) {
    distances.into_iter().for_each(|distance| put_number(put, distance));
    put_number(put, (fields.len() as u64) << 1 | u64::from(has_own_names));
    for field in fields {
        if has_own_names {
            put_text(put, field.name);
        }
        put_text(put, field.value);
    }
}

#[inline(always)]
fn put_text(put: &mut impl FnMut(&[u8]), text: &[u8]) {
    let atom = Atom::of(text);
    put_number(put, (atom.size() as u64) << 1 | u64::from(matches!(atom, Atom::Integer(_))));
    match atom {
        Atom::Bytes(bytes) => put(bytes),
        Atom::Integer(integer) => put(&integer.to_le_bytes()[..atom.size()]),
    }
}

#[inline(always)]
fn take_atom<'a>(bytes: &mut &'a [u8]) -> Atom<'a> {
    let head = take_number(bytes) as usize;
    Atom::read(bytes.split_off(..head >> 1).expect("its bytes follow"), head & 1 == 1)
}

#[inline(always)]
fn put_number(put: &mut impl FnMut(&[u8]), mut number: u64) {
    while number >= 0x80 {
        put(&[number as u8 | 0x80]);
        number >>= 7;
    }
    put(&[number as u8]);
}

#[inline(always)]
fn take_number(bytes: &mut &[u8]) -> u64 {
    let (mut number, mut shift) = (0, 0);
    loop {
        let byte = *bytes.split_off_first().expect("a number ends");
        number |= u64::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return number;
        }
        shift += 7;
    }
}
