//! The value of a plain set's key: an array of integers or a strip while it is small, and beyond that a hash
//! whose values are empty.

mod algebra;
mod integers;

use std::slice::ChunksExact;

pub use algebra::Combined;
use arrayvec::ArrayVec;
use fastrand::Rng;
use integers::Integers;

use super::atom::{Atom, read_integer};
use super::strip::{Atoms, Element, Strip};
use super::text::MAX_DIGITS;
use super::{Fields, Hash, Text};
use crate::memory::{UnalignedBox, prefetch_bytes, prefetch_value};
use crate::protocol::Pair;

/// The small forms hold what Redis's intset and listpack do, since a hash would take more memory than those.
const MAX_INTEGERS: usize = 512;
const MAX_SMALL_MEMBERS: usize = 128;
const MAX_SMALL_BYTES: usize = MAX_SMALL_MEMBERS * 65 + 1;

/// Unique members, in no promised order.
#[derive(Clone)]
pub struct Set(Form);

#[derive(Clone)]
enum Form {
    Integers(Integers),
    Small(Strip),
    Large(UnalignedBox<Hash>),
}

/// Some members of a set.
#[derive(Clone)]
pub struct Members<'a>(Source<'a>);

#[derive(Clone)]
enum Source<'a> {
    Integers(ChunksExact<'a, u8>),
    Small(Atoms<'a>),
    Large(Fields<'a>),
}

impl<'a> Members<'a> {
    pub(super) fn of_fields(fields: Fields<'a>) -> Self {
        Self(Source::Large(fields))
    }

    #[inline(always)]
    fn next_atom(&mut self) -> Option<Atom<'a>> {
        match &mut self.0 {
            Source::Integers(cells) => Some(Atom::Integer(read_integer(cells.next()?))),
            Source::Small(atoms) => atoms.next(),
            Source::Large(fields) => Some(fields.next_atoms()?.0),
        }
    }
}

impl<'a> Iterator for Members<'a> {
    type Item = Text<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Text<'a>> {
        Some(Text::of(self.next_atom()?))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        match &self.0 {
            Source::Integers(cells) => cells.size_hint(),
            Source::Small(atoms) => atoms.size_hint(),
            Source::Large(fields) => fields.size_hint(),
        }
    }
}

impl ExactSizeIterator for Members<'_> {}

impl Default for Set {
    fn default() -> Self {
        Self(Form::Integers(Integers::default()))
    }
}

fn as_integer(member: &[u8]) -> Option<i64> {
    Atom::of(member).as_integer()
}

impl Set {
    /// The set of some members that all differ, in the smallest form that holds them.
    fn of_distinct(members: &[Atom<'_>]) -> Self {
        let strip_bytes = || members.iter().map(|&member| Element::of_atom(member).size()).sum::<usize>() + 1;
        Self(if members.len() <= MAX_INTEGERS && members.iter().all(|member| member.as_integer().is_some()) {
            let mut integers: ArrayVec<_, MAX_INTEGERS> =
                members.iter().filter_map(|it| it.as_integer()).collect();
            Form::Integers(Integers::of_distinct(&mut integers))
        } else if members.len() <= MAX_SMALL_MEMBERS && strip_bytes() <= MAX_SMALL_BYTES {
            Form::Small(Strip::of_atoms(members.iter().copied()))
        } else {
            Form::Large(UnalignedBox::new(Hash::of_names(members)))
        })
    }

    /// The number of members.
    #[inline]
    pub fn len(&self) -> usize {
        match &self.0 {
            Form::Integers(integers) => integers.len(),
            Form::Small(strip) => strip.len(),
            Form::Large(hash) => hash.len(),
        }
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether it has a member.
    #[inline]
    pub fn contains(&self, member: &[u8]) -> bool {
        match &self.0 {
            Form::Integers(integers) => as_integer(member).is_some_and(|it| integers.search(it).is_ok()),
            Form::Small(strip) => strip.atoms().index_of(&Element::of(member)).is_some(),
            Form::Large(hash) => hash.get(member).is_some(),
        }
    }

    /// Every member.
    #[inline]
    pub fn iter(&self) -> Members<'_> {
        Members(match &self.0 {
            Form::Integers(integers) => Source::Integers(integers.cells()),
            Form::Small(strip) => Source::Small(strip.atoms()),
            Form::Large(hash) => Source::Large(hash.iter()),
        })
    }

    /// Any member of a set that is not empty, each as likely as the others.
    #[inline]
    pub fn random(&self, random: &mut Rng) -> Text<'_> {
        Text::of(match &self.0 {
            Form::Integers(integers) => Atom::Integer(integers.get(random.usize(..integers.len()))),
            Form::Small(strip) => strip.atoms().get(random.usize(..strip.len())).expect("it is in range"),
            Form::Large(hash) => return hash.random(random).name,
        })
    }

    /// Visits about `page_size` members from `cursor` on, or all of a small set. Returns the next cursor, or 0
    /// at the end.
    pub fn scan<'a>(&'a self, cursor: u64, page_size: u64, mut visit: impl FnMut(Text<'a>)) -> u64 {
        if let Some(hash) = self.as_hash() {
            return hash.scan(cursor, page_size, |field| visit(field.name));
        }
        self.iter().for_each(visit);
        0
    }

    /// Adds a member, and returns whether it is new.
    pub fn insert(&mut self, member: &[u8]) -> bool {
        match &mut self.0 {
            Form::Integers(integers) => match as_integer(member).map(|it| (it, integers.search(it))) {
                Some((_, Ok(_))) => return false,
                Some((integer, Err(index))) if integers.len() < MAX_INTEGERS => {
                    integers.insert(index, integer)
                }
                _ => self.outgrow_with(member),
            },
            Form::Small(strip) => match Element::of(member) {
                element if strip.atoms().index_of(&element).is_some() => return false,
                element
                    if strip.len() < MAX_SMALL_MEMBERS
                        && strip.size() + element.size() <= MAX_SMALL_BYTES =>
                {
                    strip.insert(strip.len(), &element)
                }
                _ => self.outgrow_with(member),
            },
            Form::Large(hash) => return hash.insert(Pair { name: member, value: b"" }),
        }
        true
    }

    /// Removes a member, and returns whether it was there.
    pub(super) fn remove(&mut self, member: &[u8]) -> bool {
        match &mut self.0 {
            Form::Integers(integers) => {
                let index = as_integer(member).and_then(|integer| integers.search(integer).ok());
                index.map(|index| integers.remove(index)).is_some()
            }
            Form::Small(strip) => {
                let index = strip.atoms().index_of(&Element::of(member));
                index.map(|index| strip.remove(index..index + 1)).is_some()
            }
            Form::Large(hash) => hash.remove(member),
        }
    }

    /// Prefetches up to [`LOOKAHEAD`](crate::zset::LOOKAHEAD) members.
    #[inline]
    pub fn look_ahead(&self, members: &[&[u8]]) {
        self.as_hash().inspect(|hash| hash.look_ahead(members));
    }

    /// No less than the length of all its members.
    pub fn max_text_bytes(&self) -> usize {
        self.stored_bytes() + self.len() * MAX_DIGITS
    }

    /// The hash that a large set is, which does its resizing, its capture and its freeing.
    #[inline(always)]
    pub(in crate::engine) fn as_hash(&self) -> Option<&Hash> {
        if let Form::Large(hash) = &self.0 { Some(hash) } else { None }
    }

    pub(super) fn as_hash_mut(&mut self) -> Option<&mut Hash> {
        if let Form::Large(hash) = &mut self.0 { Some(hash) } else { None }
    }

    #[inline]
    pub(super) fn prefetch(&self) {
        match &self.0 {
            Form::Integers(integers) => prefetch_bytes(&integers.bytes()[..integers.bytes().len().min(512)]),
            Form::Small(strip) => strip.prefetch(512),
            Form::Large(hash) => prefetch_value::<Hash>(hash),
        }
    }

    /// The bytes that its members take.
    #[inline]
    pub(super) fn stored_bytes(&self) -> usize {
        match &self.0 {
            Form::Integers(integers) => integers.bytes().len(),
            Form::Small(strip) => strip.size(),
            Form::Large(hash) => hash.stored_bytes(),
        }
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        match &self.0 {
            Form::Integers(integers) => integers.bytes().heap_bytes(),
            Form::Small(strip) => strip.heap_bytes(),
            Form::Large(hash) => size_of::<Hash>() + hash.allocated_bytes(),
        }
    }

    /// Moves to the next form, and adds a new member that did not suit this one.
    fn outgrow_with(&mut self, member: &[u8]) {
        *self = Self::of_distinct(&self.atoms().chain([Atom::of(member)]).collect::<Vec<_>>());
    }

    #[inline(always)]
    fn atoms(&self) -> impl Iterator<Item = Atom<'_>> {
        let mut members = self.iter();
        std::iter::from_fn(move || members.next_atom())
    }
}
