//! Each command's logic, grouped by what it works on.

mod add;
mod bits;
mod book;
mod combine;
mod decimal;
mod expiry;
mod hashes;
mod intervals;
mod keys;
mod leases;
mod lists;
mod moves;
mod plain_set_algebra;
mod plain_sets;
mod pop;
mod read;
mod sample;
mod standings;
mod stats;
mod streams;
mod strings;
mod values;
mod write;

use std::ops::{Deref, Range};

pub use plain_sets::Drawn;

use super::keyspace::{Hash, Keyspace, List, Set, SetEditor, Stream, check_kind};
use super::{Engine, Outcome, Stored};
use crate::protocol::{Collection, Entry, Error, Listing, Order, Reply, ScoreRange, Selection, limits};
use crate::zset::SortedSet;

/// The most that either protocol takes for a score alone.
const SCORE_BYTES: usize = 32;

/// The capacity that a scan's page is allocated with.
const USUAL_PAGE_ITEMS: usize = 128;

/// One read in progress.
pub struct Reader<'e, R> {
    pub engine: &'e Engine,
    pub now_ms: i64,
    pub reply: &'e mut R,
}

/// One write in progress.
pub struct Writer<'e, R> {
    pub engine: &'e mut Engine,
    pub now_ms: i64,
    pub reply: &'e mut R,
}

impl<'e, R: Reply> Reader<'e, R> {
    #[inline]
    fn sorted_set(&self, key: &[u8]) -> Result<&'e SortedSet, Error> {
        self.engine.sorted_set(key, self.now_ms)
    }

    #[inline]
    fn value(&self, key: &[u8]) -> Option<&'e Stored> {
        self.engine.keyspace.get(key, self.now_ms).map(|record| record.value())
    }

    #[inline(always)]
    fn find<T: Typed>(&self, key: &[u8]) -> Result<Option<&'e T>, Error> {
        find(&self.engine.keyspace, key, self.now_ms)
    }

    /// Random numbers for one request. A copy of them gives the same again.
    fn random(&self) -> fastrand::Rng {
        self.engine.random.borrow_mut().fork()
    }
}

impl<R: Reply> Writer<'_, R> {
    /// Lets `change` work on the set at `key`, an empty one if it is missing.
    #[inline(always)]
    fn change_set(
        &mut self,
        key: &[u8],
        change: impl FnOnce(&mut SetEditor<'_>, &mut R) -> Outcome,
    ) -> Outcome {
        self.engine.keyspace.edit_sorted_set(key, self.now_ms, |set| change(set, self.reply))
    }

    /// Replaces `destination` with a set, and replies with its size.
    fn store(&mut self, destination: &[u8], set: SortedSet) -> Outcome {
        self.reply.count(set.len());
        self.engine.keyspace.put_built(destination, Stored::SortedSet(set), None, self.now_ms);
        Ok(())
    }
}

/// A type of value that commands look up.
trait Typed {
    fn of(value: &Stored) -> Option<&Self>;
}

macro_rules! typed {
    ($($variant:ident: $type:ty),*) => {$(
        impl Typed for $type {
            #[inline(always)]
            fn of(value: &Stored) -> Option<&Self> {
                if let Stored::$variant(value) = value { Some(value) } else { None }
            }
        }
    )*};
}

typed!(Hash: Hash, List: List, Set: Set, Stream: Stream);

/// The value at `key`, or `None` if it is missing. One of another type is an error.
#[inline(always)]
fn find<'k, T: Typed>(keyspace: &'k Keyspace, key: &[u8], now_ms: i64) -> Result<Option<&'k T>, Error> {
    keyspace.get(key, now_ms).map(|record| T::of(record.value()).ok_or_else(Error::wrong_type)).transpose()
}

/// The most that either protocol adds to a member, with its score or without.
#[inline]
pub fn overhead_bytes(with_scores: bool) -> usize {
    if with_scores { 48 } else { 14 }
}

/// Replies with entries, or with their members alone.
#[inline]
pub fn list<'a>(
    reply: &mut impl Reply,
    entries: impl ExactSizeIterator<Item = Entry<'a>>,
    with_scores: bool,
) {
    if with_scores {
        reply.entries(Listing::Plain, entries);
    } else {
        reply.members(None, entries.map(|entry| entry.member));
    }
}

/// Checks that a reply of these items keeps to the limit.
fn check_reply<T: Deref<Target = [u8]>>(mut items: impl Iterator<Item = T>, with_scores: bool) -> Outcome {
    let overhead = overhead_bytes(with_scores);
    let add =
        |size: usize, item: T| Some(size + item.len() + overhead).filter(|&size| size <= limits::REPLY.max);
    items.try_fold(0, add).map(drop).ok_or_else(|| limits::REPLY.error())
}

/// Replies with items whose bytes are known to be at most `max_bytes` in all. Only if that could pass the limit
/// are they read twice.
#[inline]
fn list_items<T: Deref<Target = [u8]>>(
    reply: &mut impl Reply,
    collection: Collection<'_>,
    items: impl ExactSizeIterator<Item = T> + Clone,
    max_bytes: usize,
) -> Outcome {
    if may_pass_limit(items.len(), max_bytes) {
        check_reply(items.clone(), false)?;
    }
    reply.items(collection, items);
    Ok(())
}

#[inline]
fn may_pass_limit(items: usize, max_bytes: usize) -> bool {
    max_bytes.saturating_add(items * overhead_bytes(false)) > limits::REPLY.max
}

/// Checks the size of a reply of a range of a set, without a look at its entries unless the set is huge.
#[inline(always)]
fn check_range_bytes(set: &SortedSet, ranks: Range<usize>, overhead_each: usize) -> Outcome {
    let overhead = ranks.len() * overhead_each;
    if set.stored_bytes() + overhead <= limits::REPLY.max {
        return Ok(());
    }
    limits::REPLY.check(set.entries(ranks, Order::Ascending).member_bytes() + overhead)
}

/// Checks that the client can be given the scores at some ranks exactly.
#[inline(always)]
pub fn check_range_exact(reply: &impl Reply, set: &SortedSet, ranks: Range<usize>) -> Outcome {
    if !set.kind().is_integer() {
        return Ok(());
    }
    // Most clients can take any score, and for them the entries are never sought.
    let entries = std::iter::once(ranks).flat_map(|ranks| set.entries(ranks, Order::Ascending));
    reply.check_exact(entries.map(|entry| entry.score))
}

/// Checks all that could refuse a reply of the entries at some ranks.
#[inline(always)]
fn check_range_reply(reply: &impl Reply, set: &SortedSet, ranks: Range<usize>, with_scores: bool) -> Outcome {
    check_range_bytes(set, ranks.clone(), overhead_bytes(with_scores))?;
    if with_scores { check_range_exact(reply, set, ranks) } else { Ok(()) }
}

/// Refuses a range of members in a set whose ties are not in their order.
#[inline]
fn check_lexical(set: &SortedSet) -> Outcome {
    match set.kind().fifo() {
        Some(_) => Err(Error::invalid("a FIFO set has no lexical ranges")),
        None => Ok(()),
    }
}

/// Refuses bounds for an INT64 set that lost digits when they were read, since an entry could lie in between.
#[inline]
fn check_bounds(set: &SortedSet, ScoreRange { min, max, .. }: ScoreRange) -> Outcome {
    if set.kind().is_integer() && (min.is_rounded() || max.is_rounded()) {
        return Err(Error::invalid("a bound would be rounded, and the set is INT64: write it as an integer"));
    }
    Ok(())
}

/// The ranks of the scores in a range.
#[inline(always)]
fn score_ranks(set: &SortedSet, range: ScoreRange) -> Result<Range<usize>, Error> {
    check_bounds(set, range).map(|()| set.score_ranks(range))
}

/// The ranks that a selection reads.
#[inline(always)]
pub fn select(set: &SortedSet, selection: &Selection<'_>) -> Result<Range<usize>, Error> {
    match *selection {
        Selection::Rank { .. } => {}
        Selection::Score { range, .. } => check_bounds(set, range)?,
        Selection::Lex { .. } => check_lexical(set)?,
    }
    Ok(set.select(selection))
}

fn check_positive(count: u64, complaint: &'static str) -> Outcome {
    if count == 0 { Err(Error::invalid(complaint)) } else { Ok(()) }
}
