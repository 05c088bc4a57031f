//! A part of a stream: consecutive entries.
//!
//! An entry is three numbers and its fields. The first is how much its milliseconds exceed those of the part's
//! previous entry, or 0. The second is its sequence. The third is its number of fields, each a name and a
//! value; or it is 0, and only values follow, for the names of the previous entry.

use super::format::{Fields, STREAM_PART, put_bytes, put_elements, put_number};
use crate::engine::{EntryFields, StreamEntries, Text};
use crate::protocol::{Pair, StreamId};

/// Longer names are stated each time, so that a small file cannot stand for a huge stream.
const MAX_REPEATED_NAME_BYTES: usize = 1 << 10;

pub fn put_stream_part(out: &mut Vec<u8>, serial: u64, entries: StreamEntries<'_>) {
    out.push(STREAM_PART);
    put_number(out, serial);
    put_elements(out, entries.len(), |out| {
        // The names that the next entry may leave out.
        let (mut previous_ms, mut names) = (0, Vec::new());
        for entry in entries {
            put_number(out, entry.id.ms - std::mem::replace(&mut previous_ms, entry.id.ms));
            put_number(out, entry.id.sequence);
            let start = out.len();
            if !put_values(out, entry.fields(), &names) {
                out.truncate(start);
                put_fields(out, entry.fields(), &mut names);
            }
        }
    });
}

/// Appends only the values. Returns false, perhaps part of the way through, unless the fields have these names.
fn put_values(out: &mut Vec<u8>, fields: EntryFields<'_>, names: &[Text<'_>]) -> bool {
    put_number(out, 0);
    fields.len() == names.len()
        && fields.zip(names).all(|(field, name)| {
            put_bytes(out, &field.value);
            *field.name == **name
        })
}

/// Appends names and values, and keeps the names in `names` if they are short enough to be left out next time.
fn put_fields<'a>(out: &mut Vec<u8>, fields: EntryFields<'a>, names: &mut Vec<Text<'a>>) {
    put_number(out, fields.len() as u64);
    names.clear();
    for field in fields {
        put_bytes(out, &field.name);
        put_bytes(out, &field.value);
        names.push(field.name);
    }
    if names.iter().map(|name| name.len()).sum::<usize>() > MAX_REPEATED_NAME_BYTES {
        names.clear();
    }
}

/// A part whose entries have not been read.
pub struct StreamPart<'a> {
    pub len: u64,
    entries: Fields<'a>,
}

impl<'a> StreamPart<'a> {
    /// Reads what follows the serial number.
    pub fn read(fields: &mut Fields<'a>) -> Option<Self> {
        fields.elements_of(3).map(|(len, entries)| Self { len, entries })
    }

    /// Shows `visit` each entry. Their ids must ascend from above `previous`, which follows them, to at most
    /// `last_id`. `None` if one is malformed, or `visit` refuses it.
    pub fn try_for_each(
        self,
        previous: &mut StreamId,
        last_id: StreamId,
        mut visit: impl FnMut(StreamId, &[Pair<'a>]) -> Option<()>,
    ) -> Option<()> {
        let (mut input, mut ms, mut pairs, mut may_repeat) =
            (self.entries, 0u64, Vec::<Pair<'a>>::new(), false);
        for _ in 0..self.len {
            ms = ms.checked_add(input.number()?)?;
            let id = StreamId { ms, sequence: input.number()? };
            (std::mem::replace(previous, id) < id && id <= last_id).then_some(())?;
            if let count @ 1.. = input.number()? {
                pairs.clear();
                for _ in 0..count {
                    pairs.push(Pair { name: input.bytes()?, value: input.bytes()? });
                }
                may_repeat =
                    pairs.iter().map(|pair| pair.name.len()).sum::<usize>() <= MAX_REPEATED_NAME_BYTES;
            } else {
                may_repeat.then_some(())?;
                pairs.iter_mut().try_for_each(|pair| input.bytes().map(|value| pair.value = value))?;
            }
            visit(id, &pairs)?;
        }
        input.0.is_empty().then_some(())
    }
}
