//! A long reply, written a slice at a time as the client takes it. It needs no buffer of its own
//! size, other clients are served meanwhile, and the client reads while the rest is being made.

use std::ops::Range;

use super::commands::{check_range_exact, list, overhead_bytes, select};
use super::{Engine, Field, Fields, Hash, Record, Stored};
use crate::protocol::{Container, Error, Order, Read, Reply, Selection, limits, positions};
use crate::zset::SortedSet;

const MIN_STREAMED_ENTRIES: usize = 4096;
const MIN_STREAMED_BYTES: usize = 512 << 10;

/// The rest of a long reply. It is good only while its key does not change.
pub struct RangeStream {
    /// The ranks or indexes that are left. Of a hash's fields only their number counts.
    left: Range<usize>,
    source: Source,
    /// About what each adds to the reply.
    item_bytes: usize,
    generation: u64,
}

enum Source {
    Entries {
        order: Order,
        with_scores: bool,
    },
    Elements,
    /// A hash or a large plain set, from this block on.
    Fields {
        columns: Columns,
        block: u32,
    },
}

/// What a reply shows of each field.
#[derive(Clone, Copy)]
enum Columns {
    Names,
    Values,
    Both,
}

impl RangeStream {
    /// Whether all of the reply is written.
    pub fn is_finished(&self) -> bool {
        self.left.is_empty()
    }

    /// Takes up to `count` ranks or indexes from what is left.
    fn take(&mut self, count: usize, order: Order) -> Range<usize> {
        let (Range { start, end }, count) = (self.left.clone(), count.min(self.left.len()));
        let taken;
        (taken, self.left) = match order {
            Order::Ascending => (start..start + count, start + count..end),
            Order::Descending => (end - count..end, start..end - count),
        };
        taken
    }
}

impl Columns {
    fn bytes_of(self, Field { name, value }: Field<'_>) -> usize {
        match self {
            Self::Names => name.len(),
            Self::Values => value.len(),
            Self::Both => name.len() + value.len(),
        }
    }

    fn write(self, fields: Fields<'_>, reply: &mut impl Reply) {
        match self {
            Self::Names => reply.continue_items(fields.map(|field| field.name)),
            Self::Values => reply.continue_items(fields.map(|field| field.value)),
            Self::Both => reply.continue_items(fields.flat_map(|field| [field.name, field.value])),
        }
    }
}

/// Whether `count` of a value's `len` items, which take `bytes` in all, make a small reply, going by their average.
#[inline]
fn is_small(count: usize, len: usize, bytes: usize) -> bool {
    count < MIN_STREAMED_ENTRIES && bytes.saturating_mul(count) <= MIN_STREAMED_BYTES * len
}

/// Whether a reply of `count` entries is small, and sure to keep to the limit.
#[inline]
fn is_short(set: &SortedSet, count: usize) -> bool {
    let bytes = set.stored_bytes();
    bytes < limits::REPLY.max / 2 && is_small(count, set.len(), bytes)
}

/// Starts a reply of `len` byte strings. Their exact size takes a pass over them, so it is asked for only if the
/// protocol needs it, or if `max_bytes` is over the limit.
fn begin_items(
    reply: &mut impl Reply,
    container: Container,
    (len, max_bytes): (usize, usize),
    total_bytes: impl Fn() -> usize,
) -> Result<(), Error> {
    let overhead = len * overhead_bytes(false);
    if max_bytes + overhead > limits::REPLY.max {
        limits::REPLY.check(total_bytes() + overhead)?;
    }
    reply.begin_items(container, len, total_bytes);
    Ok(())
}

/// Starts the reply to a read of all of a hash, or of the plain set that it holds.
fn begin_fields(
    hash: &Hash,
    read: &Read<'_>,
    is_set: bool,
    reply: &mut impl Reply,
) -> Result<Option<Source>, Error> {
    let (container, columns) = match (read, is_set) {
        (Read::AllMembers { .. }, true) => (Container::Set, Columns::Names),
        (Read::AllFields { .. }, false) => (Container::Map, Columns::Both),
        (Read::FieldNames { .. }, false) => (Container::List, Columns::Names),
        (Read::FieldValues { .. }, false) => (Container::List, Columns::Values),
        _ => return Ok(None),
    };
    let Some(block) = hash.first_block() else { return Ok(None) };
    let len = hash.len() * if container == Container::Map { 2 } else { 1 };
    let total_bytes = || hash.iter().map(|field| columns.bytes_of(field)).sum();
    begin_items(reply, container, (len, hash.max_text_bytes()), total_bytes)?;
    Ok(Some(Source::Fields { columns, block }))
}

impl Engine {
    /// Answers a range read; if the reply is long, only begins it.
    #[inline]
    pub fn begin_range(
        &self,
        key: &[u8],
        selection: &Selection<'_>,
        with_scores: bool,
        now_ms: i64,
        reply: &mut impl Reply,
    ) -> Result<Option<RangeStream>, Error> {
        let set = self.sorted_set(key, now_ms)?;
        let (ranks, order) = (select(set, selection)?, selection.order());
        if with_scores {
            check_range_exact(reply, set, ranks.clone())?;
        }
        let entries = set.entries(ranks.clone(), order);
        if is_short(set, ranks.len()) {
            list(reply, entries, with_scores);
            return Ok(None);
        }
        let member_bytes = entries.member_bytes();
        let reply_bytes = member_bytes + ranks.len() * overhead_bytes(with_scores);
        limits::REPLY.check(reply_bytes)?;
        reply.begin_range(ranks.len(), member_bytes, with_scores, set.kind().is_integer());
        let item_bytes = reply_bytes / ranks.len().max(1) + 1;
        let (source, generation) = (Source::Entries { order, with_scores }, self.keyspace.generation());
        Ok(Some(RangeStream { left: ranks, source, item_bytes, generation }))
    }

    /// The same for a read of the whole hash or plain set at `key`, or of a range of the list there.
    #[inline]
    pub fn begin_listing(
        &self,
        key: &[u8],
        read: &Read<'_>,
        now_ms: i64,
        reply: &mut impl Reply,
    ) -> Result<Option<RangeStream>, Error> {
        let value = self.keyspace.peek(key).filter(|record| record.is_live(now_ms)).map(Record::value);
        let bytes = value.map_or(0, Stored::bytes_in_parts);
        let begun = match (value, value.and_then(Stored::as_hash), *read) {
            (Some(Stored::List(list)), _, Read::Elements { start, stop, .. }) => {
                let indexes = positions(start, stop, list.len());
                if is_small(indexes.len(), list.len(), bytes) {
                    None
                } else {
                    let total_bytes =
                        || list.range(indexes.clone(), Order::Ascending).map(|it| it.len()).sum();
                    begin_items(reply, Container::List, (indexes.len(), list.max_text_bytes()), total_bytes)?;
                    Some((Source::Elements, indexes, list.len()))
                }
            }
            (_, Some(hash), _) if !is_small(hash.len(), hash.len(), bytes) => {
                let source = begin_fields(hash, read, matches!(value, Some(Stored::Set(_))), reply)?;
                source.map(|source| (source, 0..hash.len(), hash.len()))
            }
            _ => None,
        };
        let Some((source, left, len)) = begun else { return self.read(read, now_ms, reply).map(|()| None) };
        self.keyspace.stats.hits.update(|count| count + 1);
        let item_bytes = bytes / len + overhead_bytes(false);
        Ok(Some(RangeStream { left, source, item_bytes, generation: self.keyspace.generation() }))
    }

    /// Writes about `bytes` more of a reply. Returns `None` if all the data has been replaced since.
    pub fn continue_range(
        &self,
        key: &[u8],
        stream: &mut RangeStream,
        bytes: usize,
        reply: &mut impl Reply,
    ) -> Option<()> {
        let value =
            self.keyspace.peek(key).filter(|_| stream.generation == self.keyspace.generation())?.value();
        let count = bytes / stream.item_bytes + 1;
        match stream.source {
            Source::Entries { order, with_scores } => {
                reply.continue_range(
                    value.sorted_set()?.entries(stream.take(count, order), order),
                    with_scores,
                );
            }
            Source::Elements => {
                let Stored::List(list) = value else { return None };
                reply.continue_items(list.range(stream.take(count, Order::Ascending), Order::Ascending));
            }
            Source::Fields { columns, block } => {
                let (fields, block) = value.as_hash()?.blocks_from(block, count)?;
                stream.take(fields.len(), Order::Ascending);
                stream.source = Source::Fields { columns, block };
                columns.write(fields, reply);
            }
        }
        Some(())
    }
}
