//! A large hash: an allocation for each field, and an index over them.

use crate::memory::{Keyed, Map, Signature, prefetch};
use crate::protocol::Pair;
use crate::zset::LOOKAHEAD;

/// Up to here a removal keeps the order of the fields, as in Redis; beyond, it takes constant time.
const MAX_ORDERED_FIELDS: usize = 512;
/// A hash this small stays in the processor's cache while it is used again and again.
const CACHED_FIELDS: usize = 2048;

#[derive(Default)]
pub struct Indexed {
    pub fields: Map<Field>,
}

/// A name and its value in one allocation, and so usually in one cache line.
#[derive(Clone)]
pub struct Field {
    bytes: Box<[u8]>,
    name_len: u32,
    signature: Signature,
}

impl Field {
    #[inline]
    pub fn pair(&self) -> Pair<'_> {
        let (name, value) = self.bytes.split_at(self.name_len as usize);
        Pair { name, value }
    }
}

impl Keyed for Field {
    #[inline]
    fn key(&self) -> &[u8] {
        self.pair().name
    }

    #[inline]
    fn signature(&self) -> Signature {
        self.signature
    }
}

impl Indexed {
    #[inline]
    pub fn get(&self, name: &[u8]) -> Option<&[u8]> {
        self.fields.find(name).map(|id| self.fields[id].pair().value)
    }

    pub fn insert(&mut self, Pair { name, value }: Pair<'_>) -> bool {
        let (bytes, name_len) = ([name, value].concat().into(), name.len() as u32);
        let found = self.fields.find(name);
        match found {
            Some(id) => self.fields[id].bytes = bytes,
            None => _ = self.fields.insert(Field { bytes, name_len, signature: Signature::of(name) }),
        }
        found.is_none()
    }

    pub fn remove(&mut self, name: &[u8]) -> bool {
        let remove =
            if self.fields.len() <= MAX_ORDERED_FIELDS { Map::shift_remove } else { Map::swap_remove };
        self.fields.find(name).map(|id| remove(&mut self.fields, id)).is_some()
    }

    #[inline]
    pub fn look_ahead(&self, names: &[&[u8]]) {
        if names.len() > 1 && self.fields.len() > CACHED_FIELDS {
            let fields = self.fields.look_ahead::<LOOKAHEAD>(names);
            fields.iter().flatten().for_each(|field| prefetch(field.bytes.as_ptr()));
        }
    }

    pub fn allocated_bytes(&self) -> usize {
        let contents = self.fields.iter().map(|field| field.bytes.len()).sum::<usize>();
        size_of::<Self>() + self.fields.allocated_bytes() + contents
    }

    pub fn dismantle(&mut self, fields: usize) -> bool {
        (0..fields).all(|_| self.fields.dismantle_item().is_some()) || self.fields.dismantle_index()
    }
}

impl Clone for Indexed {
    fn clone(&self) -> Self {
        let mut fields = Map::default();
        self.fields.iter().for_each(|field| _ = fields.insert(field.clone()));
        Self { fields }
    }
}
