//! Fields in one allocation: a whole small hash, or a block of a large one.
//!
//! ```text
//! | the fields | a tag for each | a size byte for each | their number u16 |
//! ```
//!
//! A search compares 32 tags at a time, and adds up the sizes before a match to find its field. The columns
//! come last, so that adding a field moves only them.

use std::ops::Range;

use super::encoding::{Draft, LONG, Name, decode, signature_of, size_at};
use crate::engine::keyspace::atom::Atom;
use crate::memory::{SetBits, Signature, UnalignedBox, heap_size, matching_bytes, prefetch, prefetch_bytes};

const COUNT_BYTES: usize = size_of::<u16>();
/// A field's tag and its size byte.
const COLUMN_BYTES: usize = 2;
/// How many tags or sizes are read at once, which is all of a block's.
const GROUP: usize = 32;
/// Beyond this much of a field, the processor prefetches by itself.
const MAX_PREFETCHED_BYTES: usize = 512;

/// It has no bytes at all before its first field.
#[derive(Clone, Default)]
pub struct Packed(UnalignedBox<[u8]>);

/// Where a field is, until its [`Packed`] changes.
#[derive(Clone)]
pub struct Place {
    pub index: usize,
    pub bytes: Range<usize>,
}

/// Consecutive fields of a [`Packed`]. It yields their names and values.
#[derive(Clone, Copy, Default)]
pub struct Slice<'a> {
    fields: &'a [u8],
    tags: &'a [u8],
    sizes: &'a [u8],
}

/// Collects fields for a [`Packed`], which then takes one allocation.
#[derive(Default)]
pub struct Builder {
    fields: Vec<u8>,
    tags: Vec<u8>,
    sizes: Vec<u8>,
}

impl Builder {
    /// The size of the result if `draft` were added.
    #[inline]
    pub fn size_with(&self, draft: &Draft<'_>) -> usize {
        self.fields.len() + draft.size + COLUMN_BYTES * (self.tags.len() + 1) + COUNT_BYTES
    }

    #[inline]
    pub fn push(&mut self, draft: &Draft<'_>) {
        let start = self.fields.len();
        self.fields.resize(start + draft.size, 0);
        draft.write(&mut self.fields[start..]);
        self.tags.push(draft.name.tag);
        self.sizes.push(draft.size_byte());
    }

    /// Takes the fields, and keeps the buffers for the next ones.
    pub fn take(&mut self) -> Packed {
        let Self { fields, tags, sizes } = self;
        let packed = Packed::concat(&[Slice { fields, tags, sizes }]);
        [fields, tags, sizes].into_iter().for_each(Vec::clear);
        packed
    }
}

/// A mask with bit `i` set where `bytes[i]` is `wanted`.
#[inline(always)]
fn matching_in_group(bytes: &[u8; GROUP], wanted: u8) -> u64 {
    let halves = bytes.as_chunks().0;
    u64::from(matching_bytes(&halves[0], wanted)) | u64::from(matching_bytes(&halves[1], wanted)) << 16
}

/// Adds pairs of bytes side by side in a word, and then the word's four lanes.
#[inline(always)]
fn sum_of_bytes(bytes: &[u8; GROUP]) -> usize {
    const LOW_BYTES: u64 = 0x00FF_00FF_00FF_00FF;
    let words = bytes.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word));
    let lanes = words.map(|word| (word & LOW_BYTES) + (word >> 8 & LOW_BYTES)).sum::<u64>();
    (lanes.wrapping_mul(0x0001_0001_0001_0001) >> 48) as usize
}

/// Prefetches a stored field's first 64 bytes.
#[inline(always)]
pub fn prefetch_field(field: &[u8]) {
    prefetch(field.as_ptr());
    prefetch(field.as_ptr().wrapping_add(field.len().min(64) - 1));
}

impl<'a> Slice<'a> {
    #[inline]
    pub fn split_at(self, index: usize) -> (Self, Self) {
        let (fields, tags, sizes) =
            (self.fields.split_at(self.offset(index)), self.tags.split_at(index), self.sizes.split_at(index));
        (
            Self { fields: fields.0, tags: tags.0, sizes: sizes.0 },
            Self { fields: fields.1, tags: tags.1, sizes: sizes.1 },
        )
    }

    #[inline]
    pub fn signatures(mut self) -> impl Iterator<Item = Signature> {
        std::iter::from_fn(move || self.take_first().map(|(field, tag)| signature_of(field, tag)))
    }

    /// The first field's bytes and its tag.
    #[inline(always)]
    fn take_first(&mut self) -> Option<(&'a [u8], u8)> {
        let (&tag, &size) = (self.tags.split_off_first()?, self.sizes.split_off_first()?);
        Some((self.fields.split_off(..size_at(self.fields, size))?, tag))
    }

    #[inline(always)]
    fn offset(&self, index: usize) -> usize {
        let sizes = &self.sizes[..index];
        // Without a branch, so that the compiler uses SIMD.
        let (sum, largest) =
            sizes.iter().fold((0, 0), |(sum, largest), &size| (sum + u32::from(size), size.max(largest)));
        if largest < LONG {
            return sum as usize;
        }
        sizes.iter().fold(0, |offset, &size| offset + size_at(&self.fields[offset..], size))
    }
}

impl<'a> Iterator for Slice<'a> {
    type Item = (Atom<'a>, Atom<'a>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        self.take_first().map(|(field, tag)| decode(field, tag))
    }
}

impl Packed {
    /// The fields of some slices, in their order.
    pub fn concat(slices: &[Slice<'_>]) -> Self {
        let len = slices.iter().map(|slice| slice.tags.len()).sum::<usize>();
        let field_bytes = slices.iter().map(|slice| slice.fields.len()).sum::<usize>();
        let mut bytes = Vec::with_capacity(field_bytes + COLUMN_BYTES * len + COUNT_BYTES);
        slices.iter().for_each(|slice| bytes.extend(slice.fields));
        slices.iter().for_each(|slice| bytes.extend(slice.tags));
        slices.iter().for_each(|slice| bytes.extend(slice.sizes));
        bytes.extend((len as u16).to_le_bytes());
        Self(UnalignedBox(bytes.into()))
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.0.last_chunk().map_or(0, |&count| u16::from_le_bytes(count).into())
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.0.len()
    }

    /// Its size once `draft` has replaced the field at `old`, or has been added.
    #[inline]
    pub fn size_with(&self, draft: &Draft<'_>, old: Option<&Place>) -> usize {
        match old {
            Some(old) => self.size() - old.bytes.len() + draft.size,
            None => self.size().max(COUNT_BYTES) + COLUMN_BYTES + draft.size,
        }
    }

    #[inline(always)]
    pub fn all(&self) -> Slice<'_> {
        let (len, end) = (self.len(), self.size().saturating_sub(COUNT_BYTES));
        let (fields, columns) = self.0[..end].split_at(end - COLUMN_BYTES * len);
        let (tags, sizes) = columns.split_at(len);
        Slice { fields, tags, sizes }
    }

    /// A field's place and its value.
    #[inline(always)]
    pub fn find(&self, name: &Name<'_>) -> Option<(Place, Atom<'_>)> {
        self.find_tag(
            name.tag,
            #[inline(always)]
            |index| {
                let bytes = self.bytes_of(index);
                let (found, value) = decode(&self.0[bytes.clone()], name.tag);
                name.is(found).then_some((Place { index, bytes }, value))
            },
        )
    }

    /// The name and the value of the field at an index.
    #[inline]
    pub fn get(&self, index: usize) -> Option<(Atom<'_>, Atom<'_>)> {
        let &tag = self.all().tags.get(index)?;
        Some(decode(&self.0[self.bytes_of(index)], tag))
    }

    /// Visits the bytes and the tag of each field that has this fingerprint, without reading the bytes.
    #[inline(always)]
    pub fn for_each_with<'a>(&'a self, fingerprint: u8, mut visit: impl FnMut(&'a [u8], u8)) {
        let mut tag = fingerprint;
        loop {
            self.find_tag(tag, |index| {
                visit(&self.0[self.bytes_of(index)], tag);
                None::<()>
            });
            // The fingerprint 1 also stands for the tag 0.
            if tag != 1 {
                return;
            }
            tag = 0;
        }
    }

    pub fn push(&mut self, draft: &Draft<'_>) {
        let (len, start) = (self.len(), self.all().fields.len());
        let (tags, size) = (start + draft.size, self.size_with(draft, None));
        self.resize(size, |bytes| {
            bytes.copy_within(start + len..start + 2 * len, tags + len + 1);
            bytes.copy_within(start..start + len, tags);
            draft.write(&mut bytes[start..tags]);
            (bytes[tags + len], bytes[tags + 2 * len + 1]) = (draft.name.tag, draft.size_byte());
            bytes[size - COUNT_BYTES..].copy_from_slice(&(len as u16 + 1).to_le_bytes());
        });
    }

    /// Moves the last field to `index`.
    pub fn move_last_to(&mut self, index: usize) {
        let (others, last) = self.all().split_at(self.len() - 1);
        let (before, after) = others.split_at(index);
        *self = Self::concat(&[before, last, after]);
    }

    /// Gives the field at `old` the value of `draft`, which has its name.
    #[inline]
    pub fn replace(&mut self, old: &Place, draft: &Draft<'_>) {
        let new = old.bytes.start..old.bytes.start + draft.size;
        if new != old.bytes {
            let (len, old_size, size) = (self.len(), self.size(), self.size_with(draft, Some(old)));
            self.resize(size, |bytes| {
                bytes.copy_within(old.bytes.end..old_size, new.end);
                bytes[size - COUNT_BYTES - len + old.index] = draft.size_byte();
            });
        }
        draft.write(&mut self.0[new]);
    }

    pub fn remove(&mut self, Place { index, bytes: field }: &Place) {
        let (len, tags) = (self.len(), self.all().fields.len());
        let (tag, size_byte) = (tags + index, tags + len + index);
        let size = self.size() - field.len() - COLUMN_BYTES;
        // What is left needs a smaller allocation, so it is copied straight there.
        if heap_size(size) < heap_size(self.size()) {
            let (before, rest) = self.all().split_at(*index);
            return *self = Self::concat(&[before, rest.split_at(1).1]);
        }
        self.resize(size, |bytes| {
            bytes.copy_within(field.end..tag, field.start);
            bytes.copy_within(tag + 1..size_byte, tag - field.len());
            bytes.copy_within(size_byte + 1..tags + 2 * len, size_byte - field.len() - 1);
            bytes[size - COUNT_BYTES..size].copy_from_slice(&(len as u16 - 1).to_le_bytes());
        });
    }

    /// Prefetches up to `bytes` at its end, where a search begins.
    #[inline]
    pub fn prefetch_end(&self, bytes: usize) {
        prefetch_bytes(&self.0[self.size().saturating_sub(bytes)..]);
    }

    /// Prefetches the fields that have this tag.
    #[inline(always)]
    pub fn prefetch_tagged(&self, tag: u8) {
        self.find_tag(
            tag,
            #[inline(always)]
            |index| {
                self.prefetch_at(index);
                None::<()>
            },
        );
    }

    /// Prefetches the field at an index, which must exist, or the start of a very long one.
    #[inline(always)]
    pub fn prefetch_at(&self, index: usize) {
        let field = &self.0[self.bytes_of(index)];
        prefetch_field(field);
        if field.len() > 64 {
            prefetch_bytes(&field[64..field.len().min(MAX_PREFETCHED_BYTES)]);
        }
    }

    /// Where the field at an index lies.
    #[inline(always)]
    fn bytes_of(&self, index: usize) -> Range<usize> {
        let size_byte_at = self.size() - COUNT_BYTES - self.len() + index;
        let start = self.sum_of_sizes(size_byte_at, index).unwrap_or_else(|| self.all().offset(index));
        start..start + size_at(&self.0[start..], self.0[size_byte_at])
    }

    /// Adds the `count` size bytes before `end`, unless one is [`LONG`] or the allocation is shorter than a group.
    /// The last few are masked out of a whole group, since a loop whose length varies would be mispredicted.
    #[inline(always)]
    fn sum_of_sizes(&self, end: usize, count: usize) -> Option<usize> {
        static MASKS: [[u8; GROUP]; 2] = [[0; GROUP], [u8::MAX; GROUP]];
        let (groups, rest) = self.0[end - count..end].as_chunks::<GROUP>();
        let mask: &[u8; GROUP] = MASKS.as_flattened()[rest.len()..].first_chunk()?;
        let bytes: &[u8; GROUP] = self.0[..end].last_chunk()?;
        let rest: [u8; GROUP] = std::array::from_fn(|at| bytes[at] & mask[at]);
        let (mut sum, mut longs) = (sum_of_bytes(&rest), matching_in_group(&rest, LONG));
        for group in groups {
            (sum, longs) = (sum + sum_of_bytes(group), longs | matching_in_group(group, LONG));
        }
        (longs == 0).then_some(sum)
    }

    /// Offers the index of each field with this tag to `accept`, until it returns something.
    #[inline(always)]
    fn find_tag<T>(&self, tag: u8, mut accept: impl FnMut(usize) -> Option<T>) -> Option<T> {
        let (Slice { fields, tags, .. }, mut first) = (self.all(), 0);
        for group in tags.chunks(GROUP) {
            // The bytes that end with the group; what comes before a short one is shifted out.
            let matches = match self.0[..fields.len() + first + group.len()].last_chunk() {
                Some(bytes) => matching_in_group(bytes, tag) >> (GROUP - group.len()),
                None => group.iter().rev().fold(0, |matches, &own| matches << 1 | u64::from(own == tag)),
            };
            for index in SetBits(matches) {
                if let Some(found) = accept(first + index) {
                    return Some(found);
                }
            }
            first += GROUP;
        }
        None
    }

    /// Changes its size, and lets `arrange` move bytes while there is room for both the old and the new.
    #[inline]
    fn resize(&mut self, size: usize, arrange: impl FnOnce(&mut [u8])) {
        let mut bytes = std::mem::take(&mut self.0).0.into_vec();
        let old_size = bytes.len();
        bytes.reserve_exact(size.saturating_sub(old_size));
        bytes.resize(size.max(old_size), 0);
        arrange(&mut bytes);
        bytes.truncate(size);
        // The heap gives nothing back when an allocation shrinks in place, so a smaller size class is a copy.
        let has_shrunk = heap_size(size) < heap_size(old_size);
        self.0 = UnalignedBox(if has_shrunk { bytes[..].into() } else { bytes.into() });
    }
}
