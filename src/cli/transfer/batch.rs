//! The items of a key that are sent together, and the requests that write them.

use std::ops::Range;

use anyhow::Result;

use super::pipeline::Pipeline;
use super::{Extras, Item, Key, Kind, Sink};
use crate::protocol::{
    Condition, Entry, IdChoice, NewEntry, NewStreamEntry, Pair, SetCondition, SetKind, SetString, Side,
    StreamId, TimeKind, Write,
};
use crate::zset::{Columns, Row};

/// Small enough not to hold up the server's other clients.
const BATCH_ITEMS: usize = 2048;
const BATCH_BYTES: usize = 256 << 10;
/// The same for a thousand keys in one transaction.
const SMALL_ITEMS: usize = 32;
const SMALL_BYTES: usize = 1 << 10;

pub struct Batch {
    pub kind: Kind,
    pub extras: Extras,
    /// The expiry of the whole key.
    pub expiry_ms: Option<i64>,
    last_id: StreamId,
    bytes: Vec<u8>,
    /// Where each member or element, or each field and then its value, is in `bytes`.
    spans: Vec<Range<usize>>,
    columns: Vec<Columns>,
    /// A stream's entries, each with its number of fields.
    entries: Vec<(StreamId, usize)>,
}

impl Batch {
    pub fn new() -> Self {
        let (extras, expiry_ms, last_id, bytes, spans, columns, entries) = Default::default();
        Self { kind: Kind::String, extras, expiry_ms, last_id, bytes, spans, columns, entries }
    }

    pub fn begin(&mut self, key: Key<'_>) {
        (self.kind, self.extras, self.expiry_ms) = (key.kind, key.extras, key.expiry_ms);
        self.last_id = key.last_id;
    }

    pub fn is_full(&self) -> bool {
        self.spans.len() >= BATCH_ITEMS || self.bytes.len() >= BATCH_BYTES
    }

    pub fn is_small(&self) -> bool {
        self.spans.len() <= SMALL_ITEMS && self.bytes.len() <= SMALL_BYTES
    }

    pub fn push(&mut self, item: Item<'_>) {
        let mut keep = |bytes: &[u8]| {
            self.spans.push(self.bytes.len()..self.bytes.len() + bytes.len());
            self.bytes.extend_from_slice(bytes);
        };
        match item {
            Item::Entry(Row { member, columns }) => {
                keep(member);
                self.columns.push(columns);
            }
            Item::Field(Pair { name, value }) => [name, value].into_iter().for_each(keep),
            Item::String(bytes) | Item::Element(bytes) => keep(bytes),
            Item::StreamEntry { id, fields } => {
                fields.iter().flat_map(|field| [field.name, field.value]).for_each(keep);
                self.entries.push((id, fields.len()));
            }
        }
    }

    /// The expiries of its members.
    pub fn expiries_ms(&self) -> impl Iterator<Item = i64> {
        self.columns.iter().filter_map(|columns| columns.expiry_ms)
    }

    /// Adds the items to a key, and empties the batch.
    pub fn send(&mut self, key: &[u8], pipeline: &mut Pipeline<'_>) -> Result<()> {
        self.write(key, pipeline)?;
        self.clear_sent(key, pipeline);
        Ok(())
    }

    /// The same, but it keeps the items.
    pub fn write(&self, key: &[u8], pipeline: &mut Pipeline<'_>) -> Result<()> {
        match self.kind {
            Kind::SortedSet if self.extras != Extras::default() => self.send_with_extras(key, pipeline)?,
            Kind::SortedSet => {
                let entries: &Vec<Entry<'_>> = &self.rows().map(Row::entry).collect();
                pipeline.write(Write::Add {
                    key,
                    entries,
                    condition: Condition::Always,
                    count_changed: false,
                })?;
            }
            Kind::Hash => pipeline.write(Write::SetFields { key, pairs: &self.pairs(), if_absent: false })?,
            Kind::String => pipeline.write(Write::SetString(SetString {
                key,
                value: &self.bytes,
                ..Default::default()
            }))?,
            Kind::List => {
                let elements = &self.parts();
                pipeline.write(Write::PushElements {
                    key,
                    side: Side::Right,
                    elements,
                    if_present: false,
                })?;
            }
            Kind::Set => pipeline.write(Write::AddMembers { key, members: &self.parts() })?,
            Kind::Stream => self.send_stream_entries(key, pipeline)?,
        }
        Ok(())
    }

    /// Stores a string with its expiry unless the key exists, and empties the batch.
    pub fn create_string(&mut self, key: &[u8], pipeline: &mut Pipeline<'_>) -> Result<()> {
        let (time, time_kind, condition) = (self.expiry_ms, TimeKind::AtMilliseconds, SetCondition::IfAbsent);
        let set = SetString { key, value: &self.bytes, time, time_kind, condition, ..Default::default() };
        pipeline.create(key, Write::SetString(set))?;
        self.clear_sent(key, pipeline);
        Ok(())
    }

    fn clear_sent(&mut self, key: &[u8], pipeline: &mut Pipeline<'_>) {
        pipeline.bytes += key.len() + self.bytes.len() + self.spans.len() * size_of::<f64>();
        self.bytes.clear();
        self.spans.clear();
        self.columns.clear();
        self.entries.clear();
    }

    /// Sets a stream's last id and the key's expiry, once all items have been sent.
    pub fn complete(&self, key: &[u8], pipeline: &mut Pipeline<'_>) -> Result<()> {
        if self.kind == Kind::Stream {
            pipeline.write(Write::SetLastId { key, id: self.last_id, create: true })?;
        }
        self.expiry_ms.map_or(Ok(()), |at_ms| pipeline.write(expire(key, at_ms, TimeKind::AtMilliseconds)))
    }

    fn parts(&self) -> Vec<&[u8]> {
        self.spans.iter().map(|span| &self.bytes[span.clone()]).collect()
    }

    fn pairs(&self) -> Vec<Pair<'_>> {
        self.parts().as_chunks().0.iter().map(|&[name, value]| Pair { name, value }).collect()
    }

    fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        let rows = self.spans.iter().zip(&self.columns);
        rows.map(|(span, &columns)| Row { member: &self.bytes[span.clone()], columns })
    }

    fn send_stream_entries(&self, key: &[u8], pipeline: &mut Pipeline<'_>) -> Result<()> {
        let (pairs, mut start) = (self.pairs(), 0);
        for &(id, length) in &self.entries {
            let (fields, id_choice) = (&pairs[start..start + length], IdChoice::Exact);
            pipeline.write(Write::AddToStream(NewStreamEntry {
                key,
                fields,
                id_choice,
                id,
                ..Default::default()
            }))?;
            start += length;
        }
        Ok(())
    }

    fn send_with_extras(&self, key: &[u8], pipeline: &mut Pipeline<'_>) -> Result<()> {
        let entries = self.rows().map(|Row { member, columns }| NewEntry {
            member,
            score: columns.score,
            value: self.extras.has_values.then_some(columns.value),
        });
        pipeline.write(insert(key, &entries.collect::<Vec<_>>(), self.extras.set_kind))?;
        // An add has one relative expiry for all its entries, so absolute ones are set separately.
        for Row { member, columns } in self.rows() {
            let Some(time) = columns.expiry_ms else { continue };
            let (members, time_kind) = (&[member], TimeKind::AtMilliseconds);
            pipeline.write(Write::ExpireMembers {
                key,
                members,
                time,
                time_kind,
                condition: Condition::Always,
            })?;
        }
        Ok(())
    }
}

pub fn expire(key: &[u8], time: i64, time_kind: TimeKind) -> Write<'_> {
    Write::Expire { key, time, time_kind, condition: Condition::Always }
}

pub fn insert<'a>(key: &'a [u8], entries: &'a [NewEntry<'a>], kind: SetKind) -> Write<'a> {
    let (kind, condition) = (Some(kind), Condition::Always);
    Write::Insert {
        key,
        entries,
        kind,
        condition,
        count_changed: false,
        increment: false,
        expires_in_ms: None,
    }
}

/// Replaces keys batch by batch, within a transaction that the caller has opened.
pub struct InPlace<'p, 'c> {
    pipeline: &'p mut Pipeline<'c>,
    name: Vec<u8>,
    batch: Batch,
}

impl<'p, 'c> InPlace<'p, 'c> {
    pub fn new(pipeline: &'p mut Pipeline<'c>) -> Self {
        Self { pipeline, name: Vec::new(), batch: Batch::new() }
    }
}

impl Sink for InPlace<'_, '_> {
    fn begin(&mut self, key: Key<'_>, _: u64) -> Result<()> {
        key.name.clone_into(&mut self.name);
        self.batch.begin(key);
        self.pipeline.write(Write::Delete { keys: &[key.name] })
    }

    fn item(&mut self, item: Item<'_>) -> Result<()> {
        if self.batch.is_full() {
            self.batch.send(&self.name, self.pipeline)?;
        }
        self.batch.push(item);
        Ok(())
    }

    fn end(&mut self) -> Result<()> {
        self.batch.send(&self.name, self.pipeline)?;
        self.batch.complete(&self.name, self.pipeline)
    }
}
