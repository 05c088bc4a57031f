//! The value of a hash key: a strip while it is tiny, packed with a tag for each field while it is small, and in
//! indexed blocks beyond that.

mod blocks;
mod capture;
mod encoding;
mod fields;
mod indexed;
mod lookahead;
mod packed;
mod sample;
#[cfg(test)]
mod tests;

use encoding::{Draft, Name};
pub use fields::Fields;
use indexed::Indexed;
pub(super) use lookahead::mask;
use packed::{Builder, Packed};

use super::atom::Atom;
use super::strip::{Element, Strip};
use super::text::{Field, MAX_DIGITS, Text};
use crate::memory::{UnalignedBox, prefetch_value};
use crate::protocol::Pair;

/// Up to here the order of insertion is promised, as in Redis, and a hash may be packed.
const MAX_ORDERED_FIELDS: usize = 512;
/// A hash stays packed with names and values up to this long, as an index would make it larger than Redis's.
const SHORT_BYTES: usize = 64;
/// With longer ones it stays packed up to this size, since a change may copy all of it.
const MAX_PACKED_BYTES: usize = 4 << 10;
/// Up to this size a hash has no tags. A key's record is larger than Redis's, so a tiny value has no bytes to spare.
const MAX_TINY_BYTES: usize = 128;

/// Names with values, in the order that they were added.
pub struct Hash(Form);

enum Form {
    /// Names and values alternate.
    Tiny(Strip),
    Packed(Packed),
    Indexed(UnalignedBox<Indexed>),
}

impl Default for Hash {
    fn default() -> Self {
        Self(Form::Tiny(Strip::default()))
    }
}

impl Clone for Hash {
    fn clone(&self) -> Self {
        Self(match &self.0 {
            Form::Tiny(strip) => Form::Tiny(strip.clone()),
            Form::Packed(packed) => Form::Packed(packed.clone()),
            Form::Indexed(_) => Form::Indexed(self.indexed_copy()),
        })
    }
}

impl Hash {
    /// A hash of empty values, for a set that is too large for a strip. The names must all differ.
    pub(super) fn of_names(names: &[Atom<'_>]) -> Self {
        let fields = names.iter().map(|&name| (name, Atom::Bytes(b"")));
        let is_packed =
            names.len() <= MAX_ORDERED_FIELDS && names.iter().all(|name| name.size() <= SHORT_BYTES);
        Self(match is_packed {
            true => Form::Packed(pack(fields)),
            false => Form::Indexed(UnalignedBox::new(Indexed::of_distinct(fields, names.len()))),
        })
    }

    /// The number of fields.
    #[inline]
    pub fn len(&self) -> usize {
        match &self.0 {
            Form::Tiny(strip) => strip.len() / 2,
            Form::Packed(packed) => packed.len(),
            Form::Indexed(indexed) => indexed.index.len(),
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A field's value.
    #[inline]
    pub fn get(&self, name: &[u8]) -> Option<Text<'_>> {
        self.value_of(Atom::of(name)).map(Text::of)
    }

    #[inline(always)]
    fn value_of(&self, name: Atom<'_>) -> Option<Atom<'_>> {
        Some(match &self.0 {
            Form::Tiny(strip) => strip.atoms().find_pair(&Element::of_atom(name))?.1,
            Form::Packed(packed) => packed.find(&Name::of_atom(name))?.1,
            Form::Indexed(indexed) => indexed.find(&Name::of_atom(name))?.2,
        })
    }

    /// Every field.
    pub fn iter(&self) -> Fields<'_> {
        match &self.0 {
            Form::Tiny(strip) => Fields::of_strip(strip),
            Form::Packed(packed) => Fields::of_packed(packed),
            Form::Indexed(indexed) => Fields::of_blocks(&indexed.blocks, indexed.blocks.first, self.len()),
        }
    }

    /// Sets a field, and returns whether it is new.
    pub fn insert(&mut self, pair: Pair<'_>) -> bool {
        if let Form::Tiny(strip) = &mut self.0 {
            match insert_tiny(strip, pair) {
                Some(is_new) => return is_new,
                None => self.add_tags(),
            }
        }
        let draft = Draft::of(pair);
        if let Form::Packed(packed) = &mut self.0 {
            let old = packed.find(&draft.name).map(|(place, _)| place);
            if stays_packed(
                packed.len() + usize::from(old.is_none()),
                packed.size_with(&draft, old.as_ref()),
                pair,
            ) {
                match &old {
                    Some(old) => packed.replace(old, &draft),
                    None => packed.push(&draft),
                }
                return old.is_none();
            }
        }
        let is_new = self.promote().insert(&draft);
        self.pack_if_small();
        is_new
    }

    /// Removes a field, and returns whether it was there.
    pub fn remove(&mut self, name: &[u8]) -> bool {
        let was_there = match &mut self.0 {
            Form::Tiny(strip) => {
                let found = strip.atoms().find_pair(&Element::of(name)).map(|(nth, _)| nth);
                return found.map(|nth| strip.remove(2 * nth..2 * nth + 2)).is_some();
            }
            Form::Packed(packed) => {
                let found = packed.find(&Name::of(name)).map(|(place, _)| place);
                found.map(|place| packed.remove(&place)).is_some()
            }
            Form::Indexed(indexed) => indexed.remove(&Name::of(name)),
        };
        self.pack_if_small();
        self.drop_tags_if_tiny();
        was_there
    }

    /// Where [`insert_at`](Self::insert_at) puts a field back after its removal. That is its true position
    /// among the first 512, and may be the end for a later one.
    pub fn position(&self, name: &[u8]) -> Option<usize> {
        match &self.0 {
            Form::Tiny(strip) => strip.atoms().find_pair(&Element::of(name)).map(|(nth, _)| nth),
            Form::Packed(packed) => packed.find(&Name::of(name)).map(|(place, _)| place.index),
            Form::Indexed(indexed) => indexed.position(&Name::of(name)),
        }
    }

    /// Adds a field whose name is new. Undoing changes in reverse order restores the order of a hash that had
    /// up to 512 fields before them, however large it has been since.
    pub fn insert_at(&mut self, position: usize, pair: Pair<'_>) {
        debug_assert!(self.get(pair.name).is_none());
        let draft = Draft::of(pair);
        if let Form::Tiny(_) = self.0 {
            self.add_tags();
        }
        match &mut self.0 {
            Form::Packed(packed) if stays_packed(packed.len() + 1, packed.size_with(&draft, None), pair) => {
                packed.push(&draft);
                packed.move_last_to(position.min(packed.len() - 1));
            }
            _ => self.promote().insert_at(position, &draft),
        }
        self.drop_tags_if_tiny();
    }

    /// Prefetches what any lookup reads first.
    #[inline]
    pub(super) fn prefetch(&self) {
        match &self.0 {
            Form::Tiny(strip) => strip.prefetch(MAX_TINY_BYTES),
            Form::Packed(packed) => packed.prefetch_end(512),
            Form::Indexed(indexed) => prefetch_value::<Indexed>(indexed),
        }
    }

    /// No less than the length of all its names and values.
    pub fn max_text_bytes(&self) -> usize {
        self.stored_bytes() + self.len() * 2 * MAX_DIGITS
    }

    /// The bytes that its fields take.
    #[inline]
    pub(super) fn stored_bytes(&self) -> usize {
        match &self.0 {
            Form::Tiny(strip) => strip.size(),
            Form::Packed(packed) => packed.size(),
            Form::Indexed(indexed) => indexed.blocks.stored_bytes,
        }
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        match &self.0 {
            Form::Tiny(strip) => strip.heap_bytes(),
            Form::Packed(packed) => packed.size(),
            Form::Indexed(indexed) => indexed.allocated_bytes(),
        }
    }

    #[inline]
    pub(super) fn is_unsettled(&self) -> bool {
        matches!(&self.0, Form::Indexed(indexed) if indexed.index.is_unsettled())
    }

    pub(super) fn settle(&mut self, changes: usize) {
        if let Form::Indexed(indexed) = &mut self.0 {
            let Indexed { blocks, index } = &mut **indexed;
            index.maintain(blocks, changes);
        }
    }

    /// Frees about `bytes` of a hash that will only be dropped; returns whether any of it is left.
    pub(super) fn dismantle(&mut self, bytes: usize) -> bool {
        if let Form::Indexed(indexed) = &mut self.0 { indexed.dismantle(bytes) } else { false }
    }

    /// The indexed form, built from the packed one if need be.
    #[inline]
    fn promote(&mut self) -> &mut Indexed {
        if let Form::Packed(_) = self.0 {
            self.0 = Form::Indexed(self.indexed_copy());
        }
        match &mut self.0 {
            Form::Indexed(indexed) => indexed,
            _ => unreachable!("just promoted"),
        }
    }

    #[cold]
    fn indexed_copy(&self) -> UnalignedBox<Indexed> {
        UnalignedBox::new(Indexed::of_distinct(self.iter().atoms(), self.len()))
    }

    /// Turns a tiny hash into a packed one.
    fn add_tags(&mut self) {
        self.0 = Form::Packed(pack(self.iter().atoms()));
    }

    /// Turns a packed hash back into a tiny one, once it is a little below the limit.
    #[inline]
    fn drop_tags_if_tiny(&mut self) {
        if let Form::Packed(packed) = &self.0
            && packed.size() <= MAX_TINY_BYTES * 3 / 4
        {
            self.0 = Form::Tiny(Strip::of_atoms(packed.all().flat_map(|(name, value)| [name, value])));
        }
    }

    /// Drops the index at half of the limits, so that a hash that hovers around one is not rebuilt each time.
    #[inline]
    fn pack_if_small(&mut self) {
        if let Form::Indexed(indexed) = &self.0
            && let Indexed { blocks, index } = &**indexed
            && blocks.stored_bytes <= MAX_PACKED_BYTES / 2
            && index.len() <= MAX_ORDERED_FIELDS / 2
            && blocks.capture.is_none()
        {
            let slices: Vec<_> = blocks.in_order().map(|id| blocks.array[id].fields.all()).collect();
            self.0 = Form::Packed(Packed::concat(&slices));
        }
    }
}

fn pack<'a>(fields: impl Iterator<Item = (Atom<'a>, Atom<'a>)>) -> Packed {
    let mut builder = Builder::default();
    fields.for_each(|field| builder.push(&Draft::of_atoms(field)));
    builder.take()
}

/// Sets a field of a tiny hash, and returns whether it is new. `None` if the hash would be too large.
#[inline(always)]
fn insert_tiny(strip: &mut Strip, pair: Pair<'_>) -> Option<bool> {
    let (name, value) = (Element::of(pair.name), Element::of(pair.value));
    let Some((nth, old)) = strip.atoms().find_pair(&name) else {
        let fits = strip.size().max(1) + name.size() + value.size() <= MAX_TINY_BYTES;
        return fits
            .then(|| [name, value].iter().for_each(|it| strip.insert(strip.len(), it)))
            .map(|()| true);
    };
    let fits = strip.size() - Element::of_atom(old).size() + value.size() <= MAX_TINY_BYTES;
    fits.then(|| strip.replace(2 * nth + 1..2 * nth + 2, &value)).map(|()| false)
}

/// Whether a packed hash may take `pair`, after which it would have this many fields and bytes.
#[inline]
fn stays_packed(fields: usize, bytes: usize, pair: Pair<'_>) -> bool {
    fields <= MAX_ORDERED_FIELDS
        && (bytes <= MAX_PACKED_BYTES || pair.name.len().max(pair.value.len()) <= SHORT_BYTES)
}
