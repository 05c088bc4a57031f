//! A small hash in one allocation, searched from its start.
//!
//! ```text
//! | fields u8 | name length u8 | value length u8 | name | value | name length u8 | …
//! ```

use std::ops::Range;

use crate::memory::same_bytes;
use crate::protocol::Pair;

const MAX_FIELDS: usize = 128;
/// A change may copy all of it.
const MAX_BYTES: usize = 4 << 10;
const COUNT_BYTES: usize = 1;
const LENGTHS_BYTES: usize = 2;

/// It has no bytes at all before its first field.
#[derive(Clone, Default)]
pub struct Packed(Box<[u8]>);

/// The fields of a [`Packed`] that have not been visited.
#[derive(Clone)]
pub struct Rest<'a>(&'a [u8]);

impl<'a> Iterator for Rest<'a> {
    type Item = Pair<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Pair<'a>> {
        let (&[name_len, value_len], rest) = self.0.split_first_chunk()?;
        let ((name, rest), value) = (rest.split_at(name_len.into()), usize::from(value_len));
        self.0 = &rest[value..];
        Some(Pair { name, value: &rest[..value] })
    }
}

fn size_of_field(Pair { name, value }: Pair<'_>) -> usize {
    LENGTHS_BYTES + name.len() + value.len()
}

impl Packed {
    pub fn len(&self) -> usize {
        self.0.first().map_or(0, |&fields| fields.into())
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    #[inline]
    pub fn iter(&self) -> Rest<'_> {
        Rest(self.0.get(COUNT_BYTES..).unwrap_or_default())
    }

    #[inline]
    pub fn get(&self, name: &[u8]) -> Option<&[u8]> {
        self.iter().find(|pair| same_bytes(pair.name, name)).map(|pair| pair.value)
    }

    /// Returns whether the field is new, or `None`, with nothing changed, if it does not fit.
    pub fn insert(&mut self, pair @ Pair { name, value }: Pair<'_>) -> Option<bool> {
        let lengths = [name.len().try_into().ok()?, value.len().try_into().ok()?];
        let end = self.0.len().max(COUNT_BYTES);
        let old = self.place_of(name).unwrap_or(end..end);
        let (start, fields) = (old.start, self.len() + usize::from(old.is_empty()));
        if fields > MAX_FIELDS || end - old.len() + size_of_field(pair) > MAX_BYTES {
            return None;
        }
        let is_new = old.is_empty();
        self.resize(old, size_of_field(pair), fields);
        let mut room = &mut self.0[start..];
        for part in [&lengths, name, value] {
            room.split_off_mut(..part.len()).expect("it was resized for this").copy_from_slice(part);
        }
        Some(is_new)
    }

    pub fn remove(&mut self, name: &[u8]) -> bool {
        self.place_of(name).map(|old| self.resize(old, 0, self.len() - 1)).is_some()
    }

    #[inline]
    fn place_of(&self, name: &[u8]) -> Option<Range<usize>> {
        let mut rest = self.iter();
        let pair = rest.find(|pair| same_bytes(pair.name, name))?;
        let end = self.0.len() - rest.0.len();
        Some(end - size_of_field(pair)..end)
    }

    /// Makes the bytes of `old` into `size` bytes, for the caller to fill.
    fn resize(&mut self, old: Range<usize>, size: usize, fields: usize) {
        if old.len() == size {
            return;
        }
        let mut bytes = std::mem::take(&mut self.0).into_vec();
        let (end, new_end) = (bytes.len().max(COUNT_BYTES), old.start + size);
        let new_len = new_end + (end - old.end);
        bytes.reserve_exact(new_len.saturating_sub(bytes.len()));
        bytes.resize(end.max(new_len), 0);
        bytes.copy_within(old.end..end, new_end);
        bytes.truncate(new_len);
        bytes[0] = fields as u8;
        self.0 = bytes.into();
    }
}
