//! Streams.

use std::ops::RangeInclusive;

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;

use super::{Outcome, Reader, Writer, check_positive, find, overhead_bytes};
use crate::engine::keyspace::{Stream, StreamEditor};
use crate::gateway::RedisForm;
use crate::protocol::{
    Error, IdChoice, NewStreamEntry, Order, Pair, Reply, StreamId, StreamOrigin, StreamPosition, Trim, limits,
};
use crate::sbe::message::{KeyedStreamEntry, StreamEntriesReply, StreamEntry, StreamsReply};

/// The most that either protocol takes for an entry besides its fields and its key.
const ENTRY_BYTES: usize = 64;

impl Stream {
    /// The id of its newest entry, which is below [`last_id`](Self::last_id) if later ones were removed.
    pub fn newest_id(&self) -> Option<StreamId> {
        self.at(self.len().saturating_sub(1)..self.len(), Order::Ascending).next().map(|entry| entry.id)
    }
}

/// The fields of a reply's entries, gathered within the limit of its size.
struct Gathered<'s> {
    fields: BumpVec<'s, Pair<'s>>,
    bytes: usize,
}

impl<'s> Gathered<'s> {
    fn new(scratch: &'s Bump) -> Self {
        Self { fields: BumpVec::new_in(scratch), bytes: 0 }
    }

    /// Adds the fields of up to `take` entries, and lists each as `describe` makes it of its id and number of fields.
    fn add<T>(
        &mut self,
        (key, stream): (&[u8], &'s Stream),
        (ids, order, take): (RangeInclusive<StreamId>, Order, Option<u64>),
        entries: &mut BumpVec<'s, T>,
        describe: impl Fn(StreamId, u64) -> T,
    ) -> Outcome {
        if ids.is_empty() {
            return Ok(());
        }
        let scratch = self.fields.bump();
        let wanted = stream.range(ids, order).take(take.map_or(usize::MAX, |take| take as usize));
        limits::REPLY.check(wanted.len() * ENTRY_BYTES)?;
        entries.reserve(wanted.len());
        self.fields.reserve(wanted.len());
        for entry in wanted {
            let fields = entry.fields();
            entries.push(describe(entry.id, fields.len() as u64));
            for field in fields {
                self.bytes += field.name.len() + field.value.len() + 2 * overhead_bytes(false);
                self.fields
                    .push(Pair { name: field.name.keep_in(scratch), value: field.value.keep_in(scratch) });
            }
            self.bytes += ENTRY_BYTES + key.len();
            limits::REPLY.check(self.bytes)?;
        }
        Ok(())
    }
}

/// The id of a new entry, which is above `last`.
fn choose_id(
    &NewStreamEntry { id_choice, id, .. }: &NewStreamEntry<'_>,
    last: StreamId,
    now_ms: i64,
) -> Result<StreamId, Error> {
    let exhausted =
        || Error::invalid("The stream has exhausted the last possible ID, unable to add more items");
    let least = last.next().ok_or_else(exhausted)?;
    let chosen = match id_choice {
        IdChoice::Automatic => StreamId { ms: now_ms.try_into().unwrap_or(0), sequence: 0 }.max(least),
        IdChoice::NextInMs if id.ms == least.ms => least,
        IdChoice::NextInMs | IdChoice::Exact => id,
    };
    if chosen < least {
        return Err(Error::invalid(
            "The ID specified in XADD is equal or smaller than the target stream top item",
        ));
    }
    Ok(chosen)
}

fn check_entry(&NewStreamEntry { fields, id_choice, id, .. }: &NewStreamEntry<'_>) -> Outcome {
    Err(Error::invalid(match (id_choice, id.ms, id.sequence) {
        _ if fields.is_empty() => "an entry needs at least one field",
        (IdChoice::Exact, 0, 0) => "The ID specified in XADD must be greater than 0-0",
        (IdChoice::Automatic, 1.., _) | (IdChoice::Automatic | IdChoice::NextInMs, _, 1..) => {
            "a part of an id is given that its choice would ignore"
        }
        _ => return Ok(()),
    }))
}

/// Returns how many entries it removed.
#[inline]
fn trim(stream: &mut StreamEditor<'_>, Trim { max_length, min_id, at_most }: Trim) -> usize {
    let surplus = max_length.map_or(0, |most| stream.len().saturating_sub(most as usize));
    let stale = if min_id == StreamId::MIN { 0 } else { stream.count_below(min_id) };
    let count = surplus.max(stale).min(at_most.map_or(usize::MAX, |most| most as usize));
    if count > 0 {
        stream.remove_first(count);
    }
    count
}

impl<R: Reply> Reader<'_, R> {
    pub fn stream_length(&mut self, key: &[u8]) -> Outcome {
        self.reply.count(self.find(key)?.map_or(0, Stream::len));
        Ok(())
    }

    pub fn stream_range(
        &mut self,
        key: &[u8],
        min: StreamId,
        max_ms: Option<u64>,
        max_sequence: Option<u64>,
        order: Order,
        take: Option<u64>,
    ) -> Outcome {
        let stream = self.find::<Stream>(key)?;
        if stream.is_some() && take == Some(0) {
            self.reply.shaped(&RedisForm::NoneAsked);
            return Ok(());
        }
        let max = StreamId { ms: max_ms.unwrap_or(u64::MAX), sequence: max_sequence.unwrap_or(u64::MAX) };
        self.engine.with_read_scratch(|scratch| {
            let (mut gathered, mut entries) = (Gathered::new(scratch), BumpVec::new_in(scratch));
            if let Some(stream) = stream {
                let describe =
                    |StreamId { ms, sequence }, field_count| StreamEntry { ms, sequence, field_count };
                gathered.add((&[], stream), (min..=max, order, take), &mut entries, describe)?;
            }
            self.reply.shaped(&RedisForm::Entries(StreamEntriesReply {
                entries: &entries,
                fields: &gathered.fields,
            }));
            Ok(())
        })
    }

    pub fn streams(
        &mut self,
        positions: &[StreamPosition<'_>],
        take: Option<u64>,
        _block_ms: Option<u64>,
    ) -> Outcome {
        check_positive(take.unwrap_or(1), "count should be greater than 0")?;
        self.engine.with_read_scratch(|scratch| {
            let (mut gathered, mut entries) = (Gathered::new(scratch), BumpVec::new_in(scratch));
            let mut lengths = BumpVec::new_in(scratch);
            for position @ &StreamPosition { key, origin, .. } in positions {
                if origin != StreamOrigin::AfterId && position.id() != StreamId::MIN {
                    return Err(Error::invalid("an id is given that its origin would ignore"));
                }
                let Some(stream) = self.find::<Stream>(key)? else { continue };
                let first = match origin {
                    StreamOrigin::AfterId => position.id().next(),
                    StreamOrigin::AfterLast => None,
                    StreamOrigin::AtLast => stream.newest_id(),
                };
                let (Some(first), before) = (first, entries.len()) else { continue };
                let wanted = (first..=StreamId::MAX, Order::Ascending, take);
                let describe = |StreamId { ms, sequence }, field_count| KeyedStreamEntry {
                    key,
                    ms,
                    sequence,
                    field_count,
                };
                gathered.add((key, stream), wanted, &mut entries, describe)?;
                lengths.extend(Some(entries.len() - before).filter(|&len| len > 0));
            }
            if entries.is_empty() {
                self.reply.null_list();
            } else {
                let reply = StreamsReply { entries: &entries, fields: &gathered.fields };
                self.reply.shaped(&RedisForm::Streams(reply, &lengths));
            }
            Ok(())
        })
    }
}

impl<R: Reply> Writer<'_, R> {
    #[inline]
    pub fn add_to_stream(&mut self, entry: NewStreamEntry<'_>) -> Outcome {
        check_entry(&entry)?;
        let (keyspace, now_ms) = (&mut self.engine.keyspace, self.now_ms);
        if entry.if_present && find::<Stream>(keyspace, entry.key, now_ms)?.is_none() {
            self.reply.null();
            return Ok(());
        }
        keyspace.edit::<Stream, _>(entry.key, now_ms, |stream| {
            let id = choose_id(&entry, stream.last_id(), now_ms)?;
            stream.append(id, entry.fields);
            trim(stream, entry.trim);
            self.reply.shaped(&RedisForm::Id(id));
            Ok(())
        })
    }

    pub fn trim_stream(&mut self, key: &[u8], terms: Trim) -> Outcome {
        self.reply.count(
            self.engine.keyspace.edit::<Stream, _>(key, self.now_ms, |stream| Ok(trim(stream, terms)))?,
        );
        Ok(())
    }

    pub fn remove_stream_entries(&mut self, key: &[u8], ids: &[StreamId]) -> Outcome {
        self.engine.keyspace.edit::<Stream, _>(key, self.now_ms, |stream| {
            self.reply.count(ids.iter().filter(|&&id| stream.remove(id)).count());
            Ok(())
        })
    }

    pub fn set_last_id(&mut self, key: &[u8], id: StreamId, create: bool) -> Outcome {
        if !create && find::<Stream>(&self.engine.keyspace, key, self.now_ms)?.is_none() {
            return Err(Error::invalid("no such key"));
        }
        self.engine.keyspace.edit::<Stream, _>(key, self.now_ms, |stream| {
            if stream.newest_id().is_some_and(|newest| id < newest) {
                return Err(Error::invalid(
                    "The ID specified in XSETID is smaller than the target stream top item",
                ));
            }
            stream.set_last_id(id);
            self.reply.ok();
            Ok(())
        })
    }
}
