//! A short sequence of atoms in one piece of memory: a small list, set or hash, or a block of a list or a stream.
//!
//! ```text
//! | a body for each | a head byte for each | their number u8 |
//! ```
//!
//! | Head | Body |
//! |---|---|
//! | 0 to 166 | So many bytes |
//! | 167 | More bytes than that, with their number as a u16 before and after them |
//! | 168 to 175 | An integer of one to eight bytes |
//! | 176 to 191 | The low byte of an integer below 4096, whose other four bits are in the head |
//! | 192 to 255 | None: the atom is an integer from 0 to 63 |
//!
//! So most atoms take a byte less than in a Redis listpack, and they can be read in either direction. Finding one
//! by its index adds up the heads before it, with SIMD.

use std::ops::Range;

use super::atom::Atom;
use crate::memory::{SmallBytes, prefetch_bytes};
use crate::protocol::Order;

const LONG: u8 = 167;
const MEDIUM_INTEGER: u8 = 176;
const SMALL_INTEGER: u8 = 192;
const LENGTH_BYTES: usize = size_of::<u16>();
/// The stated length of an atom that is too long for a u16. Such an atom must be alone in its strip.
const WHOLE_STRIP: u16 = u16::MAX;

/// It has no bytes at all while it is empty.
#[derive(Clone, Default)]
pub struct Strip(SmallBytes);

/// An atom that is ready to be stored or searched for.
#[derive(Clone, Copy)]
pub struct Element<'a> {
    head: u8,
    atom: Atom<'a>,
}

/// Consecutive atoms of a [`Strip`].
#[derive(Clone, Copy, Default)]
pub struct Atoms<'a> {
    bodies: &'a [u8],
    heads: &'a [u8],
}

/// The size of the body that goes with any head but [`LONG`].
#[inline(always)]
fn short_size(head: u8) -> u8 {
    let size = if head > LONG { head - LONG } else { head };
    if head < MEDIUM_INTEGER { size } else { u8::from(head < SMALL_INTEGER) }
}

#[inline(always)]
fn head_for_bytes(len: usize) -> u8 {
    len.min(LONG.into()) as u8
}

/// The size of a body that holds `len` bytes.
#[inline(always)]
fn body_size(head: u8, len: usize) -> usize {
    if head == LONG { len + 2 * LENGTH_BYTES } else { len }
}

/// Writes the lengths around a body for `len` bytes if its head calls for them, and returns the room between.
#[inline(always)]
fn frame(body: &mut [u8], head: u8, len: usize) -> &mut [u8] {
    if head != LONG {
        return body;
    }
    let length = u16::try_from(len).unwrap_or(WHOLE_STRIP).to_le_bytes();
    body[..LENGTH_BYTES].copy_from_slice(&length);
    body[LENGTH_BYTES + len..].copy_from_slice(&length);
    &mut body[LENGTH_BYTES..][..len]
}

#[inline(always)]
fn decode(head: u8, bytes: &[u8]) -> Atom<'_> {
    match head {
        ..MEDIUM_INTEGER => Atom::read(bytes, head > LONG),
        MEDIUM_INTEGER..SMALL_INTEGER => {
            Atom::Integer(i64::from(head - MEDIUM_INTEGER) << 8 | i64::from(bytes[0]))
        }
        SMALL_INTEGER.. => Atom::Integer((head - SMALL_INTEGER).into()),
    }
}

impl<'a> Element<'a> {
    #[inline(always)]
    pub fn of(text: &'a [u8]) -> Self {
        Self::of_atom(Atom::of(text))
    }

    #[inline(always)]
    pub fn of_atom(atom: Atom<'a>) -> Self {
        let head = match atom {
            Atom::Bytes(bytes) => head_for_bytes(bytes.len()),
            Atom::Integer(small @ 0..64) => SMALL_INTEGER + small as u8,
            Atom::Integer(medium @ 64..4096) => MEDIUM_INTEGER + (medium >> 8) as u8,
            Atom::Integer(_) => LONG + atom.size() as u8,
        };
        Self { head, atom }
    }

    /// What it adds to a strip.
    #[inline(always)]
    pub fn size(&self) -> usize {
        1 + body_size(self.head, self.len())
    }

    #[inline(always)]
    fn len(&self) -> usize {
        if let Atom::Bytes(bytes) = self.atom { bytes.len() } else { short_size(self.head).into() }
    }

    #[inline(always)]
    fn is(&self, (head, bytes): (u8, &[u8])) -> bool {
        head == self.head && self.atom.is(decode(head, bytes))
    }
}

impl<'a> Atoms<'a> {
    #[inline(always)]
    pub fn split_at(self, index: usize) -> (Self, Self) {
        let (before, after) = self.heads.split_at(index);
        let offset = match before.len() <= after.len() {
            true => self.size_of(before, Order::Ascending),
            false => self.bodies.len() - self.size_of(after, Order::Descending),
        };
        let bodies = self.bodies.split_at(offset);
        (Self { bodies: bodies.0, heads: before }, Self { bodies: bodies.1, heads: after })
    }

    #[inline(always)]
    pub fn slice(self, range: Range<usize>) -> Self {
        self.split_at(range.start).1.split_at(range.len()).0
    }

    #[inline(always)]
    pub fn get(self, index: usize) -> Option<Atom<'a>> {
        self.split_at(index.min(self.len())).1.next()
    }

    /// Takes the next atom in this direction.
    #[inline(always)]
    pub fn next_in(&mut self, order: Order) -> Option<Atom<'a>> {
        self.take_raw(order).map(|(head, bytes)| decode(head, bytes))
    }

    /// Takes atoms in this direction until it has taken one that equals `wanted`, and returns whether it has.
    #[inline(always)]
    pub fn skip_past(&mut self, wanted: &Element<'_>, order: Order) -> bool {
        // A loop for each direction, so that neither tests it.
        match order {
            Order::Ascending => {
                std::iter::from_fn(|| self.take_raw(Order::Ascending)).any(|it| wanted.is(it))
            }
            Order::Descending => {
                std::iter::from_fn(|| self.take_raw(Order::Descending)).any(|it| wanted.is(it))
            }
        }
    }

    /// The index of the first atom that equals `wanted`.
    #[inline(always)]
    pub fn index_of(mut self, wanted: &Element<'_>) -> Option<usize> {
        let len = self.len();
        self.skip_past(wanted, Order::Ascending).then(|| len - self.len() - 1)
    }

    /// For atoms that are names and values by turns: the number of the pair that has this name, and its value.
    #[inline(always)]
    pub fn find_pair(mut self, name: &Element<'_>) -> Option<(usize, Atom<'a>)> {
        let len = self.len();
        loop {
            let (found, (head, value)) = (self.take_raw(Order::Ascending)?, self.take_raw(Order::Ascending)?);
            if name.is(found) {
                return Some(((len - self.len()) / 2 - 1, decode(head, value)));
            }
        }
    }

    /// The next atom's head and its bytes.
    #[inline(always)]
    fn take_raw(&mut self, order: Order) -> Option<(u8, &'a [u8])> {
        let ascends = order == Order::Ascending;
        let head = *if ascends { self.heads.split_off_first() } else { self.heads.split_off_last() }?;
        let size = if head == LONG { self.long_size(order)? } else { short_size(head).into() };
        let body = match ascends {
            true => self.bodies.split_off(..size)?,
            false => self.bodies.split_off(self.bodies.len() - size..)?,
        };
        Some((head, if head == LONG { &body[LENGTH_BYTES..size - LENGTH_BYTES] } else { body }))
    }

    #[inline(always)]
    fn long_size(&self, order: Order) -> Option<usize> {
        let length =
            if order == Order::Ascending { self.bodies.first_chunk() } else { self.bodies.last_chunk() };
        Some(match u16::from_le_bytes(*length?) {
            WHOLE_STRIP => self.bodies.len(),
            len => body_size(LONG, len.into()),
        })
    }

    /// The size of the bodies of `heads`, which are the first in this direction.
    #[inline(always)]
    fn size_of(mut self, heads: &[u8], order: Order) -> usize {
        // Without a branch, so that the compiler uses SIMD.
        let add = |(sum, longs): (u16, u8), &head: &u8| {
            (sum + u16::from(short_size(head)), longs | u8::from(head == LONG))
        };
        if let (sum, 0) = heads.iter().fold((0, 0), add) {
            return sum.into();
        }
        let size = self.bodies.len();
        heads.iter().for_each(|_| _ = self.take_raw(order));
        size - self.bodies.len()
    }
}

impl<'a> Iterator for Atoms<'a> {
    type Item = Atom<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Atom<'a>> {
        self.next_in(Order::Ascending)
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.heads.len(), Some(self.heads.len()))
    }
}

impl ExactSizeIterator for Atoms<'_> {}

impl Strip {
    /// The most atoms that it can hold.
    pub const MAX_LEN: usize = u8::MAX as usize;

    /// The atoms of some slices, in their order.
    pub fn concat(slices: &[Atoms<'_>]) -> Self {
        let len = u8::try_from(slices.iter().map(Atoms::len).sum::<usize>()).expect("they fit a strip");
        let (bodies, heads) = (slices.iter().map(|it| it.bodies), slices.iter().map(|it| it.heads));
        Self(SmallBytes::concat(bodies.chain(heads).chain((len > 0).then_some(&[len][..]))))
    }

    /// Some atoms that fit a strip together, in one allocation.
    pub fn of_atoms<'a>(atoms: impl Iterator<Item = Atom<'a>> + Clone) -> Self {
        let elements = atoms.map(Element::of_atom);
        let (len, size) = elements.clone().fold((0, 0), |(len, size), it| (len + 1, size + it.size()));
        let mut strip = Self::default();
        if len > 0 {
            strip.0.resize(size + 1, |bytes| {
                bytes[size] = u8::try_from(len).expect("they fit a strip");
                let (mut bodies, heads) = bytes[..size].split_at_mut(size - len);
                for (element, head) in elements.zip(heads) {
                    let body = bodies.split_off_mut(..element.size() - 1).expect("it was counted");
                    element.atom.write(frame(body, element.head, element.len()));
                    *head = element.head;
                }
            });
        }
        strip
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.0.last().map_or(0, |&len| len.into())
    }

    #[inline(always)]
    pub fn size(&self) -> usize {
        self.0.len()
    }

    pub fn heap_bytes(&self) -> usize {
        self.0.heap_bytes()
    }

    /// Whether so many more bytes fit the memory that it has.
    #[inline(always)]
    pub fn has_room_for(&self, bytes: usize) -> bool {
        self.size() + bytes <= <SmallBytes>::capacity_for(self.size())
    }

    #[inline(always)]
    pub fn atoms(&self) -> Atoms<'_> {
        let Some((&len, rest)) = self.0.split_last() else { return Atoms::default() };
        let (bodies, heads) = rest.split_at(rest.len() - usize::from(len));
        Atoms { bodies, heads }
    }

    #[inline(always)]
    pub fn insert(&mut self, index: usize, element: &Element<'_>) {
        self.replace(index..index, element);
    }

    /// Puts one atom in the place of some.
    #[inline(always)]
    pub fn replace(&mut self, range: Range<usize>, element: &Element<'_>) {
        element.atom.write(self.splice(range, Some((element.head, element.len()))));
    }

    /// Adds an atom of `len` bytes, and returns those for the caller to fill.
    #[inline]
    pub fn insert_room(&mut self, index: usize, len: usize) -> &mut [u8] {
        self.splice(index..index, Some((head_for_bytes(len), len)))
    }

    #[inline]
    pub fn remove(&mut self, range: Range<usize>) {
        if range.len() == self.len() { *self = Self::default() } else { _ = self.splice(range, None) }
    }

    /// Moves the atoms from `index` on to a new strip.
    pub fn split_off(&mut self, index: usize) -> Self {
        let moved = Self::concat(&[self.atoms().split_at(index).1]);
        self.remove(index..self.len());
        moved
    }

    /// Prefetches up to `bytes` at its end, where the heads are.
    #[inline]
    pub fn prefetch(&self, bytes: usize) {
        prefetch_bytes(&self.0[self.size().saturating_sub(bytes)..]);
    }

    /// Replaces some atoms with none, or with one that has this head and length, whose bytes it returns.
    fn splice(&mut self, range: Range<usize>, new: Option<(u8, usize)>) -> &mut [u8] {
        let all = self.atoms();
        let (before, rest) = all.split_at(range.start);
        let (start, old_size) = (before.bodies.len(), rest.split_at(range.len()).0.bodies.len());
        let (new_count, new_size) = new.map_or((0, 0), |(head, len)| (1, body_size(head, len)));
        let len = u8::try_from(all.len() - range.len() + new_count).expect("the strip is not full");
        // What lies between the changed bodies and the changed heads, and the heads after those.
        let middle = start + old_size..all.bodies.len() + range.start;
        let tail = all.bodies.len() + range.end..all.bodies.len() + all.len();
        let (middle_at, head_at) = (start + new_size, start + new_size + middle.len());
        let len_at = head_at + new_count + tail.len();
        self.0.resize(len_at + 1, |bytes| {
            let mut moves = [(middle, middle_at), (tail, head_at + new_count)];
            if new_size > old_size {
                moves.reverse();
            }
            for (from, to) in moves {
                if from.start != to && !from.is_empty() {
                    bytes.copy_within(from, to);
                }
            }
            new.into_iter().for_each(|(head, _)| bytes[head_at] = head);
            bytes[len_at] = len;
        });
        let (head, bytes) = new.unwrap_or_default();
        assert!(bytes < WHOLE_STRIP.into() || len == 1, "so long an atom is alone");
        frame(&mut self.0[start..middle_at], head, bytes)
    }
}
