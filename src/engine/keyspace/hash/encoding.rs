//! How one field is stored. With its tag and its size byte, which a [`Packed`](super::packed::Packed) keeps
//! in columns, a short field takes no more bytes than in a Redis listpack.
//!
//! ```text
//! | size u32, only if the size byte is LONG | head | hash u32, only for a long name | name | value |
//! ```
//!
//! The head is a LEB128 number: the name's length times 4, plus 2 if the name is an integer, plus 1 if the
//! value is. An integer takes as few bytes as hold it, and none if it is 0. The lowest byte of a name that is
//! an integer is left out, since its tag gives it back.

use crate::engine::keyspace::atom::Atom;
use crate::memory::Signature;
use crate::protocol::Pair;

/// The size byte of a field that states its own size.
pub const LONG: u8 = u8::MAX;
const SIZE_BYTES: usize = size_of::<u32>();
/// A name this long is stored with its hash, so that changes to other fields never pay for hashing it again.
const LONG_NAME_BYTES: usize = 1 << 10;
const HASH_BYTES: usize = size_of::<u32>();
const INTEGER_NAME: usize = 2;
const INTEGER_VALUE: usize = 1;

/// What an integer's lowest byte is mixed with to make its tag, so that round numbers get different ones.
#[inline]
fn scramble(upper_bytes: i64) -> u8 {
    ((upper_bytes as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 56) as u8
}

/// A name's hash and its tag. The fingerprint is the tag, or 1 for a tag of 0, so a slot of the index tells which
/// of its block's fields it can stand for.
#[inline(always)]
fn identify(name: Atom<'_>) -> (Signature, u8) {
    match name {
        Atom::Bytes(bytes) => {
            let signature = Signature::of(bytes);
            (signature, signature.fingerprint)
        }
        Atom::Integer(integer) => {
            let tag = integer as u8 ^ scramble(integer >> 8);
            (Signature { fingerprint: tag.max(1), ..Signature::of(&integer.to_le_bytes()) }, tag)
        }
    }
}

/// A name, ready to be searched for.
#[derive(Clone, Copy)]
pub struct Name<'a> {
    atom: Atom<'a>,
    pub signature: Signature,
    /// A byte that is the same for equal names, and seldom for others.
    pub tag: u8,
}

impl<'a> Name<'a> {
    #[inline(always)]
    pub fn of(text: &'a [u8]) -> Self {
        Self::of_atom(Atom::of(text))
    }

    #[inline(always)]
    pub fn of_atom(atom: Atom<'a>) -> Self {
        let (signature, tag) = identify(atom);
        Self { atom, signature, tag }
    }

    #[inline(always)]
    pub fn is(&self, other: Atom<'_>) -> bool {
        self.atom.is(other)
    }
}

/// A field that is about to be stored.
pub struct Draft<'a> {
    pub name: Name<'a>,
    stored_name: Atom<'a>,
    value: Atom<'a>,
    head: usize,
    /// The bytes that [`write`](Self::write) fills.
    pub size: usize,
}

impl<'a> Draft<'a> {
    #[inline(always)]
    pub fn of(pair: Pair<'a>) -> Self {
        Self::of_atoms((Atom::of(pair.name), Atom::of(pair.value)))
    }

    #[inline(always)]
    pub fn of_atoms((name, value): (Atom<'a>, Atom<'a>)) -> Self {
        let name = Name::of_atom(name);
        let (stored_name, name_kind) = match name.atom {
            Atom::Integer(integer) => (Atom::Integer(integer >> 8), INTEGER_NAME),
            bytes => (bytes, 0),
        };
        let value_kind = if let Atom::Integer(_) = value { INTEGER_VALUE } else { 0 };
        let head = stored_name.size() << 2 | name_kind | value_kind;
        let size = (head | 1).ilog2() as usize / 7 + 1 + hash_size(head) + stored_name.size() + value.size();
        let size = if size < LONG.into() { size } else { SIZE_BYTES + size };
        Self { name, stored_name, value, head, size }
    }

    #[inline]
    pub fn size_byte(&self) -> u8 {
        self.size.try_into().unwrap_or(LONG)
    }

    #[inline(always)]
    pub fn write(&self, room: &mut [u8]) {
        let (mut at, mut head) = (0, self.head);
        if self.size_byte() == LONG {
            let size = u32::try_from(self.size).expect("no field is near 4 GiB");
            room[..SIZE_BYTES].copy_from_slice(&size.to_le_bytes());
            at = SIZE_BYTES;
        }
        while head >= 0x80 {
            (room[at], at, head) = (head as u8 | 0x80, at + 1, head >> 7);
        }
        room[at] = head as u8;
        let (hash, room) = room[at + 1..].split_at_mut(hash_size(self.head));
        if let Some(hash) = hash.first_chunk_mut() {
            *hash = self.name.signature.position.to_le_bytes();
        }
        let (name, value) = room.split_at_mut(self.head >> 2);
        self.stored_name.write(name);
        self.value.write(value);
    }
}

/// The size of the field that `bytes` starts with.
#[inline(always)]
pub fn size_at(bytes: &[u8], size_byte: u8) -> usize {
    match size_byte {
        LONG => u32::from_le_bytes(*bytes.first_chunk().expect("it starts with its size")) as usize,
        size => size.into(),
    }
}

/// The name and the value of a stored field.
#[inline(always)]
pub fn decode(field: &[u8], tag: u8) -> (Atom<'_>, Atom<'_>) {
    let (head, rest) = split_head(field);
    let (name, value) = rest[hash_size(head)..].split_at(head >> 2);
    let name = match Atom::read(name, head & INTEGER_NAME != 0) {
        Atom::Integer(upper) => Atom::Integer(upper << 8 | i64::from(tag ^ scramble(upper))),
        bytes => bytes,
    };
    (name, Atom::read(value, head & INTEGER_VALUE != 0))
}

/// The hash of a stored field's name.
#[inline(always)]
pub fn signature_of(field: &[u8], tag: u8) -> Signature {
    let (head, rest) = split_head(field);
    match rest[..hash_size(head)].first_chunk() {
        Some(&hash) => Signature { position: u32::from_le_bytes(hash), fingerprint: tag },
        None => identify(decode(field, tag).0).0,
    }
}

#[inline(always)]
fn hash_size(head: usize) -> usize {
    if head >> 2 < LONG_NAME_BYTES { 0 } else { HASH_BYTES }
}

/// A field's head, and what follows it.
#[inline(always)]
fn split_head(field: &[u8]) -> (usize, &[u8]) {
    let (mut at, mut head, mut shift) = (if field.len() < LONG.into() { 0 } else { SIZE_BYTES }, 0, 0);
    while field[at] >= 0x80 {
        (head, at, shift) = (head | usize::from(field[at] & 0x7F) << shift, at + 1, shift + 7);
    }
    (head | usize::from(field[at]) << shift, &field[at + 1..])
}
