//! Rust's own types as the arguments of requests.

use std::cell::{Cell, OnceCell};
use std::ops::{self, Bound, RangeBounds};
use std::time::{Duration, SystemTime};

use bumpalo::Bump;
use bumpalo::collections::{CollectIn, Vec as BumpVec};

use super::Add;
use super::inbox::MAX_IDLE_BYTES;
use super::number::{NAN, Number};
use crate::protocol::{
    Aggregate, Combination, Condition, Entry, Error, LexBound, LexKind, LexRange, Limit, NewEntry, Operation,
    Order, Pair, Read, Score, ScoreRange, Selection, SetKind, Source, StreamId, TimeKind, Write,
};

/// Which entries of a sorted set to read, and in which direction.
///
#[doc = example!()]
/// # use zedline::client::{Client, Commands, Select};
/// # let mut client = Client::connect(url)?;
/// client.zadd("board", [("ada", 120.0), ("bob", 95.5), ("cyd", 310.0)])?;
/// assert_eq!(client.zrange("board", Select::ranks(0, 1).descending())?, [b"cyd", b"ada"]);
/// assert_eq!(client.zrange("board", Select::scores(100.0..).limit(1, 20))?, [b"cyd"]);
///
/// client.zadd("names", [("abe", 0.0), ("ada", 0.0)])?;
/// assert_eq!(client.zrange("names", Select::members("ab".."ac"))?, [b"abe"]);
/// # Ok::<(), zedline::client::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Select<'a>(Result<Selection<'a>, &'static str>);

impl<'a> Select<'a> {
    /// Every entry.
    pub const ALL: Self = Self::ranks(0, -1);

    /// From rank `start` to `stop`, both included. Negative ranks count from the far end.
    pub const fn ranks(start: i64, stop: i64) -> Self {
        Self(Ok(Selection::Rank { start, stop, order: Order::Ascending }))
    }

    /// A range of scores, lower bound first whatever the direction.
    pub fn scores(range: impl RangeBounds<f64>) -> Self {
        Self::between(range)
    }

    /// The same with exact bounds, for an `INT64` set.
    pub fn integers(range: impl RangeBounds<i64>) -> Self {
        Self::between(range)
    }

    fn between<N: Number>(range: impl RangeBounds<N>) -> Self {
        let (order, limit) = Default::default();
        Self(score_range(range).map(|range| Selection::Score { range, order, limit }).map_err(|_| NAN))
    }

    /// A range of members, which must all have the same score.
    pub fn members(range: impl Into<LexRange<'a>>) -> Self {
        Self(Ok(Selection::Lex { range: range.into(), order: Order::Ascending, limit: Limit::default() }))
    }

    /// From the highest down. Ranks and limits then count from there.
    pub fn descending(mut self) -> Self {
        if let Ok(
            Selection::Rank { order, .. } | Selection::Score { order, .. } | Selection::Lex { order, .. },
        ) = &mut self.0
        {
            *order = Order::Descending;
        }
        self
    }

    /// Skips `skip` entries of a range of scores or members, then takes at most `take`.
    pub fn limit(mut self, skip: u64, take: u64) -> Self {
        match &mut self.0 {
            Ok(Selection::Score { limit, .. } | Selection::Lex { limit, .. }) => {
                *limit = Limit { skip, take: Some(count(take)) }
            }
            Ok(Selection::Rank { .. }) => self.0 = Err("only a range of scores or members takes a limit"),
            Err(_) => {}
        }
        self
    }

    #[inline]
    pub(super) fn selection(self) -> Result<Selection<'a>, Error> {
        self.0.map_err(Error::invalid)
    }
}

macro_rules! member_ranges {
    ($($range:ty),*) => {$(
        impl<'a, T: AsRef<[u8]> + ?Sized> From<$range> for LexRange<'a> {
            fn from(range: $range) -> Self {
                let bytes = |member: &&'a T| (*member).as_ref();
                lex_range(range.start_bound().map(bytes), range.end_bound().map(bytes))
            }
        }
    )*};
}

member_ranges!(
    ops::Range<&'a T>,
    ops::RangeInclusive<&'a T>,
    ops::RangeFrom<&'a T>,
    ops::RangeTo<&'a T>,
    ops::RangeToInclusive<&'a T>,
    (Bound<&'a T>, Bound<&'a T>)
);

impl From<ops::RangeFull> for LexRange<'_> {
    fn from(_: ops::RangeFull) -> Self {
        lex_range(Bound::Unbounded, Bound::Unbounded)
    }
}

fn lex_range<'a>(min: Bound<&'a [u8]>, max: Bound<&'a [u8]>) -> LexRange<'a> {
    let bound = |bound, open| match bound {
        Bound::Included(member) => LexBound { kind: LexKind::Inclusive, member },
        Bound::Excluded(member) => LexBound { kind: LexKind::Exclusive, member },
        Bound::Unbounded => LexBound { kind: open, member: b"" },
    };
    LexRange { min: bound(min, LexKind::Lowest), max: bound(max, LexKind::Highest) }
}

/// A union, intersection or difference of sorted sets.
///
#[doc = example!()]
/// # use zedline::client::{Aggregate, Client, Combine, Commands};
/// # let mut client = Client::connect(url)?;
/// client.zadd("monday", [("ada", 120.0)])?;
/// client.zadd("tuesday", [("ada", 50.0), ("bob", 95.5)])?;
/// let best = Combine::union(["monday", "tuesday"]).weights([0.5, 1.0]).aggregate(Aggregate::Max);
/// assert_eq!(client.zcombinestore("week", &best)?, 2);
/// assert_eq!(client.zscore("week", "ada")?, Some(60.0));
/// # Ok::<(), zedline::client::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Combine {
    operation: Operation,
    aggregate: Aggregate,
    keys: Vec<Vec<u8>>,
    weights: Vec<f64>,
}

impl Combine {
    /// The members of any of the sets.
    pub fn union(keys: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        Self::new(Operation::Union, keys)
    }

    /// The members of all of the sets.
    pub fn intersection(keys: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        Self::new(Operation::Intersection, keys)
    }

    /// The members of the first set alone.
    pub fn difference(keys: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        Self::new(Operation::Difference, keys)
    }

    fn new(operation: Operation, keys: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        let keys: Vec<_> = keys.into_iter().map(|key| key.as_ref().to_vec()).collect();
        Self { operation, aggregate: Aggregate::Sum, weights: vec![1.0; keys.len()], keys }
    }

    /// Multiplies each set's scores; there must be one weight for each.
    pub fn weights(self, weights: impl IntoIterator<Item = f64>) -> Self {
        Self { weights: weights.into_iter().collect(), ..self }
    }

    /// How a member's scores become one, if not by their sum.
    pub fn aggregate(self, aggregate: Aggregate) -> Self {
        Self { aggregate, ..self }
    }
}

/// When a key or a member expires.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Expiry {
    pub(super) time: i64,
    pub(super) kind: TimeKind,
}

impl Expiry {
    /// This long after the request runs.
    pub fn after(duration: Duration) -> Self {
        Self { time: milliseconds(duration) as i64, kind: TimeKind::InMilliseconds }
    }

    /// At this time, by the server's clock.
    pub fn at(time: SystemTime) -> Self {
        let since_epoch = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        Self { kind: TimeKind::AtMilliseconds, ..Self::after(since_epoch) }
    }
}

#[inline]
pub(super) fn score(value: impl Number) -> Result<Score, Error> {
    value.to_score()
}

pub(super) fn score_range<N: Number>(range: impl RangeBounds<N>) -> Result<ScoreRange, Error> {
    let bound = |bound, open| match bound {
        Bound::Included(&value) => score(value).map(|score| (score, false)),
        Bound::Excluded(&value) => score(value).map(|score| (score, true)),
        Bound::Unbounded => Ok((open, false)),
    };
    let (min, min_exclusive) = bound(range.start_bound(), Score::MIN)?;
    let (max, max_exclusive) = bound(range.end_bound(), Score::MAX)?;
    Ok(ScoreRange { min, max, min_exclusive, max_exclusive })
}

pub(super) fn stream_range(
    key: &[u8],
    range: impl RangeBounds<StreamId>,
    order: Order,
    take: u64,
) -> Result<Read<'_>, Error> {
    let bound = |bound: Bound<&StreamId>, step: fn(StreamId) -> Option<StreamId>, open| match bound {
        Bound::Included(&id) => Ok(id),
        Bound::Excluded(&id) => step(id).ok_or_else(|| Error::invalid("no id lies within that bound")),
        Bound::Unbounded => Ok(open),
    };
    let min = bound(range.start_bound(), StreamId::next, StreamId::MIN)?;
    let max = bound(range.end_bound(), StreamId::previous, StreamId::MAX)?;
    let (max_ms, max_sequence, take) = (Some(max.ms), Some(max.sequence), Some(count(take)));
    Ok(Read::StreamRange { key, min, max_ms, max_sequence, order, take })
}

/// Keeps "as many as there are" clear of `u64::MAX`, which is null on the wire.
pub(super) fn count(count: u64) -> u64 {
    count.min(i64::MAX as u64)
}

/// Rounded up, so that no short time becomes none.
pub(super) fn milliseconds(duration: Duration) -> u64 {
    count(duration.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(u64::MAX))
}

/// On the wire, 0 means for ever.
pub(super) fn block_ms(timeout: Option<Duration>) -> Option<u64> {
    Some(timeout.map_or(0, |timeout| milliseconds(timeout).max(1)))
}

thread_local! {
    static SPARE: Cell<Bump> = Cell::default();
}

/// Holds the lists of one request, in memory that the thread reuses.
#[derive(Default)]
pub(super) struct Lists(OnceCell<Bump>);

impl Lists {
    fn memory(&self) -> &Bump {
        self.0.get_or_init(|| SPARE.try_with(Cell::take).unwrap_or_default())
    }

    fn copy(&self, bytes: impl AsRef<[u8]>) -> &[u8] {
        self.memory().alloc_slice_copy(bytes.as_ref())
    }

    fn collect<T>(&self, items: impl Iterator<Item = Result<T, Error>>) -> Result<&[T], Error> {
        items.collect_in::<Result<BumpVec<'_, T>, Error>>(self.memory()).map(BumpVec::into_bump_slice)
    }

    pub fn bytes(&self, items: impl IntoIterator<Item: AsRef<[u8]>>) -> &[&[u8]] {
        BumpVec::from_iter_in(items.into_iter().map(|item| self.copy(item)), self.memory()).into_bump_slice()
    }

    pub fn scores(&self, values: &[f64]) -> Result<&[Score], Error> {
        self.collect(values.iter().copied().map(score))
    }

    pub fn entries(
        &self,
        entries: impl IntoIterator<Item = (impl AsRef<[u8]>, impl Number)>,
    ) -> Result<&[Entry<'_>], Error> {
        self.collect(
            entries
                .into_iter()
                .map(|(member, value)| Ok(Entry { score: score(value)?, member: self.copy(member) })),
        )
    }

    pub fn new_entries(
        &self,
        entries: impl IntoIterator<Item = (impl AsRef<[u8]>, impl Number, Option<f64>)>,
    ) -> Result<&[NewEntry<'_>], Error> {
        self.collect(entries.into_iter().map(|(member, number, value)| match value {
            // On the wire it would mean no value.
            Some(value) if value.is_nan() => Err(Error::invalid("a value is NaN")),
            _ => Ok(NewEntry { member: self.copy(member), score: score(number)?, value }),
        }))
    }

    /// ZADD. With integers it states the kind, since the ordinary set that ZADD creates cannot hold them all.
    #[inline]
    pub fn add<'a, N: Number>(
        &'a self,
        key: &'a [u8],
        entries: impl IntoIterator<Item = (impl AsRef<[u8]>, N)>,
        condition: Option<Condition>,
    ) -> Result<Write<'a>, Error> {
        let (count_changed, condition) = (condition.is_some(), condition.unwrap_or(Condition::Always));
        if !N::IS_INTEGER {
            return Ok(Write::Add { key, entries: self.entries(entries)?, condition, count_changed });
        }
        let options = Add::to(SetKind::Int64).condition(condition);
        let entries = self.new_entries(entries.into_iter().map(|(member, score)| (member, score, None)))?;
        Ok(if count_changed { options.count_changed() } else { options }.request(key, entries, false))
    }

    pub fn pairs(
        &self,
        pairs: impl IntoIterator<Item = (impl AsRef<[u8]>, impl AsRef<[u8]>)>,
    ) -> &[Pair<'_>] {
        let pairs =
            pairs.into_iter().map(|(name, value)| Pair { name: self.copy(name), value: self.copy(value) });
        BumpVec::from_iter_in(pairs, self.memory()).into_bump_slice()
    }

    pub fn combination<'a>(&'a self, combine: &'a Combine) -> Result<Combination<'a>, Error> {
        let Combine { operation, aggregate, ref keys, ref weights } = *combine;
        if keys.len() != weights.len() {
            return Err(Error::invalid("there must be one weight for each key"));
        }
        let sources =
            keys.iter().zip(weights).map(|(key, &weight)| Ok(Source { key, weight: score(weight)? }));
        Ok(Combination { operation, aggregate, sources: self.collect(sources)? })
    }
}

impl Drop for Lists {
    #[inline]
    fn drop(&mut self) {
        if let Some(mut memory) = self.0.take().filter(|memory| memory.allocated_bytes() <= MAX_IDLE_BYTES) {
            memory.reset();
            let _ = SPARE.try_with(|spare| spare.set(memory));
        }
    }
}
