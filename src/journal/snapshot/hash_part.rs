//! A part of a hash: consecutive fields, each as its name and its value.

use super::format::{Fields, HASH_PART, put_bytes, put_elements, put_number};
use crate::engine;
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

    /// Reads one name and one value, which format 1 has as an item of their own.
    pub fn read_field(fields: &mut Fields<'a>) -> Option<Self> {
        let start = fields.0;
        read_pair(fields)?;
        Some(Self { rank: 0, len: 1, pairs: Fields(&start[..start.len() - fields.0.len()]) })
    }

    /// Shows `visit` each field. `None` if one is malformed, or `visit` refuses it.
    pub fn try_for_each(mut self, mut visit: impl FnMut(Pair<'a>) -> Option<()>) -> Option<()> {
        (0..self.len).try_for_each(|_| visit(read_pair(&mut self.pairs)?))?;
        self.pairs.0.is_empty().then_some(())
    }
}

fn read_pair<'a>(fields: &mut Fields<'a>) -> Option<Pair<'a>> {
    Some(Pair { name: fields.bytes()?, value: fields.bytes()? })
}
