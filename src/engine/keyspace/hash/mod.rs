//! The value of a hash key: packed while it is small, and indexed from then on.

mod indexed;
mod packed;

use indexed::Indexed;
use packed::Packed;

use crate::memory::{prefetch_bytes, prefetch_value};
use crate::protocol::Pair;

/// Names with values, in the order that they were added.
#[derive(Clone)]
pub struct Hash(Form);

#[derive(Clone)]
enum Form {
    Packed(Packed),
    Indexed(Box<Indexed>),
}

impl Default for Hash {
    fn default() -> Self {
        Self(Form::Packed(Packed::default()))
    }
}

impl Hash {
    /// The number of fields.
    #[inline]
    pub fn len(&self) -> usize {
        match &self.0 {
            Form::Packed(packed) => packed.len(),
            Form::Indexed(indexed) => indexed.fields.len(),
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A field's value.
    #[inline]
    pub fn get(&self, name: &[u8]) -> Option<&[u8]> {
        match &self.0 {
            Form::Packed(packed) => packed.get(name),
            Form::Indexed(indexed) => indexed.get(name),
        }
    }

    /// Every field.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Pair<'_>> + Clone {
        let mut rest = if let Form::Packed(packed) = &self.0 { Some(packed.iter()) } else { None };
        (0..self.len() as u32).map(move |id| match &self.0 {
            Form::Packed(_) => rest.as_mut().and_then(Iterator::next).expect("it counts its fields"),
            Form::Indexed(indexed) => indexed.fields[id].pair(),
        })
    }

    /// Sets a field, and returns whether it is new.
    pub fn insert(&mut self, pair: Pair<'_>) -> bool {
        let packed = match &mut self.0 {
            Form::Packed(packed) => packed,
            Form::Indexed(indexed) => return indexed.insert(pair),
        };
        if let Some(is_new) = packed.insert(pair) {
            return is_new;
        }
        let mut indexed = Box::<Indexed>::default();
        packed.iter().for_each(|pair| _ = indexed.insert(pair));
        let is_new = indexed.insert(pair);
        self.0 = Form::Indexed(indexed);
        is_new
    }

    /// Removes a field, and returns whether it was there.
    pub fn remove(&mut self, name: &[u8]) -> bool {
        match &mut self.0 {
            Form::Packed(packed) => packed.remove(name),
            Form::Indexed(indexed) => indexed.remove(name),
        }
    }

    /// Starts loading what any lookup reads first.
    #[inline]
    pub(super) fn prefetch(&self) {
        match &self.0 {
            Form::Packed(packed) => prefetch_bytes(&packed.bytes()[..packed.bytes().len().min(512)]),
            Form::Indexed(indexed) => prefetch_value::<Indexed>(indexed),
        }
    }

    /// Starts loading up to [`LOOKAHEAD`](crate::zset::LOOKAHEAD) fields.
    #[inline]
    pub(crate) fn look_ahead(&self, names: &[&[u8]]) {
        if let Form::Indexed(indexed) = &self.0 {
            indexed.look_ahead(names);
        }
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        match &self.0 {
            Form::Packed(packed) => packed.bytes().len(),
            Form::Indexed(indexed) => indexed.allocated_bytes(),
        }
    }

    #[inline]
    pub(super) fn is_unsettled(&self) -> bool {
        matches!(&self.0, Form::Indexed(indexed) if indexed.fields.is_unsettled())
    }

    pub(super) fn settle(&mut self, changes: usize) {
        if let Form::Indexed(indexed) = &mut self.0 {
            indexed.fields.settle(changes);
        }
    }

    /// Frees up to `fields` of a hash that will only be dropped; returns whether any of it is left.
    pub(super) fn dismantle(&mut self, fields: usize) -> bool {
        if let Form::Indexed(indexed) = &mut self.0 { indexed.dismantle(fields) } else { false }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn behaves_as_a_list_in_both_forms() {
        let mut random = fastrand::Rng::with_seed(1);
        let shapes = [(5, 255, true), (128, 20, true), (300, 3, false), (60, 255, false), (5, 300, false)];
        for (names, longest_value, stays_packed) in shapes {
            let (mut hash, mut list) = (Hash::default(), Vec::<(Vec<u8>, Vec<u8>)>::new());
            for step in 0..1500 {
                let name = random.usize(..names).to_string().trim_start_matches('0').as_bytes().to_vec();
                let value = vec![step as u8; random.usize(..=longest_value)];
                let place = list.iter().position(|field| field.0 == name);
                assert_eq!(hash.get(&name), place.map(|place| &list[place].1[..]));
                if random.u8(..4) == 0 {
                    assert_eq!(hash.remove(&name), place.map(|place| list.remove(place)).is_some());
                } else {
                    assert_eq!(hash.insert(Pair { name: &name, value: &value }), place.is_none());
                    match place {
                        Some(place) => list[place].1 = value,
                        None => list.push((name, value)),
                    }
                }
                assert!(hash.iter().eq(list.iter().map(|(name, value)| Pair { name, value })));
            }
            assert_eq!(matches!(hash.0, Form::Packed(_)), stays_packed);
        }
    }

    #[test]
    fn a_small_one_takes_two_bytes_a_field_and_one_more() {
        let mut hash = Hash::default();
        [b"name", b"rank"].iter().for_each(|&name| _ = hash.insert(Pair { name, value: b"ada" }));
        assert_eq!(hash.allocated_bytes(), 1 + 2 * (2 + 4 + 3));
    }
}
