//! A long range reply, written a slice at a time as the client takes it. It needs no buffer of its own
//! size, other clients are served meanwhile, and the client reads while the rest is being made.

use std::ops::Range;

use super::Engine;
use super::commands::{check_range_exact, list, overhead_bytes, select};
use crate::protocol::{Error, Order, Reply, Selection, limits};
use crate::zset::SortedSet;

const MIN_STREAMED_ENTRIES: usize = 4096;
const MIN_STREAMED_BYTES: usize = 512 << 10;

/// The rest of a range reply. It is good only while its key does not change.
pub struct RangeStream {
    ranks: Range<usize>,
    order: Order,
    with_scores: bool,
    entry_bytes: usize,
    generation: u64,
}

impl RangeStream {
    /// Whether all of the reply is written.
    pub fn is_finished(&self) -> bool {
        self.ranks.is_empty()
    }
}

/// Whether a reply of `len` entries is sure to keep to the limit and, going by the average member, small.
#[inline]
fn is_short(set: &SortedSet, len: usize) -> bool {
    let bytes = set.stored_bytes();
    len < MIN_STREAMED_ENTRIES
        && bytes < limits::REPLY.max / 2
        && bytes * len <= MIN_STREAMED_BYTES * set.len()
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
        let entry_bytes = reply_bytes / ranks.len().max(1) + 1;
        Ok(Some(RangeStream {
            ranks,
            order,
            with_scores,
            entry_bytes,
            generation: self.keyspace.generation(),
        }))
    }

    /// Writes about `bytes` more of a reply. Returns `None` if all the data has been replaced since.
    pub fn continue_range(
        &self,
        key: &[u8],
        stream: &mut RangeStream,
        bytes: usize,
        reply: &mut impl Reply,
    ) -> Option<()> {
        let value = self.keyspace.peek(key).filter(|_| stream.generation == self.keyspace.generation());
        let set = value?.value().sorted_set()?;
        let (Range { start, end }, count) =
            (stream.ranks.clone(), stream.ranks.len().min(bytes / stream.entry_bytes + 1));
        let slice;
        (slice, stream.ranks) = match stream.order {
            Order::Ascending => (start..start + count, start + count..end),
            Order::Descending => (end - count..end, start..end - count),
        };
        reply.continue_range(set.entries(slice, stream.order), stream.with_scores);
        Some(())
    }
}
