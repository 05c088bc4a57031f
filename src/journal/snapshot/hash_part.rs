//! A part of a hash: consecutive fields, each as its name and its value.

use super::format::{Fields, HASH_PART, put_bytes, put_elements, put_number};
use crate::engine::{self, Hash};
use crate::protocol::Pair;

pub fn put_hash_part(out: &mut Vec<u8>, serial: u64, rank: u64, fields: engine::Fields<'_>) {
    out.push(HASH_PART);
    put_number(out, serial);
    put_number(out, rank);
    put_elements(out, fields.len(), |out| {
        for field in fields {
            put_bytes(out, &field.name);
            put_bytes(out, &field.value);
        }
    });
}

/// A part whose fields have not been read.
pub struct HashPart<'a> {
    pub rank: u64,
    pub len: u64,
    pairs: Fields<'a>,
}

impl<'a> HashPart<'a> {
    /// Reads what follows the serial number.
    pub fn read(fields: &mut Fields<'a>) -> Option<Self> {
        let (rank, (len, pairs)) = (fields.number()?, fields.elements()?);
        Some(Self { rank, len, pairs })
    }

    /// Adds the fields to a hash that has none of them.
    pub fn add_to(mut self, hash: &mut Hash) -> Option<()> {
        (0..self.len).try_for_each(|_| add_field(&mut self.pairs, hash))?;
        self.pairs.0.is_empty().then_some(())
    }
}

/// Reads a name and a value into a hash that does not have that name.
pub fn add_field(fields: &mut Fields<'_>, hash: &mut Hash) -> Option<()> {
    hash.insert(Pair { name: fields.bytes()?, value: fields.bytes()? }).then_some(())
}
