//! How a server schedules, limits and prefetches for a request. A policy has no default, so that a new request
//! cannot get a wrong one by accident.

use super::{Entry, LexRange, Order, Score, ScoreRange, Selection, Span, TimeKind};

/// The policy of a read or a write.
#[derive(Clone, Copy, Debug)]
pub struct Policy<'a> {
    /// Whether it can add data, and so is refused when memory or the disk is full.
    pub may_grow: bool,
    /// How long it can take.
    pub work: Work,
    /// Whose entries it may change.
    pub changes: Changes<'a>,
    /// What it blocks on, if there is nothing for it to take.
    pub wait: Option<Wait>,
    /// What to load before it runs, besides its first key.
    pub prefetch: Prefetch<'a>,
}

/// How a request's work relates to its size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    /// In proportion to the request and its reply, so a run of short ones is timed as a whole.
    Proportionate,
    /// It can be far more, so the slow log times it alone.
    Unbounded,
    /// Unbounded, and as slow again in recovery, so its time counts toward the next snapshot. Removing a range
    /// does not count, because it costs no more than the logged writes that added those entries.
    SlowToReplay,
}

/// Whose entries a request may change. A reply that is being streamed from one of those keys is finished first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Changes<'a> {
    /// None, except that a key which has expired is deleted.
    NoEntries,
    /// Those of the keys that it names.
    ItsKeys,
    /// Those of this key; it only reads the others.
    Destination(&'a [u8]),
    /// Those of its key, if this expiry has passed.
    IfPast(i64, TimeKind),
    /// Those of every key.
    Everything,
}

/// What a blocking request waits for, and for how long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wait {
    /// What one of its keys must have.
    pub wanted: Wanted,
    /// For how long at most; 0 for ever.
    pub block_ms: u64,
}

/// What a waiting request needs of one of its keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    /// An entry.
    AnyEntry,
    /// An entry whose score, as a Unix time in milliseconds, has come.
    DueEntry,
    /// An element of a list.
    Element,
    /// An entry of a stream, past the position that the request gives.
    StreamEntry,
}

/// What a request will touch in its first key.
#[derive(Clone, Copy, Debug)]
pub enum Prefetch<'a> {
    /// Only the start of the value.
    Value,
    /// A part of a sorted set.
    InSet(Target<'a>),
    /// A field of a hash.
    Field(&'a [u8]),
    /// A member of a plain set.
    Member(&'a [u8]),
    /// A field or a member that is about to be removed.
    Removal(&'a [u8]),
    /// A field or a member at random, which may then be removed.
    Random { removes: bool },
    /// The key's place among the expiries.
    Expiry,
    /// Another key.
    Key(&'a [u8]),
}

/// What an operation will touch in a sorted set.
#[derive(Clone, Copy, Debug)]
pub enum Target<'a> {
    /// A member's score.
    Member(&'a [u8]),
    /// A member's rank.
    RankOf(&'a [u8]),
    /// A member's whole block.
    Change(&'a [u8]),
    /// A member's whole block, and the one that this entry belongs in.
    Add(Entry<'a>),
    /// A member's whole block, and the one that it belongs in once this entry's score is added to its own.
    Increment(Entry<'a>),
    /// The scores around two bounds.
    Count(Score, Score),
    /// The entries from a score on, in this direction.
    FromScore(Score, Order),
    /// The entries from a member on, in this direction, where all scores are the same.
    FromMember(&'a [u8], Order),
    /// The entries from a position on, counted in this direction.
    FromPosition(usize, Order),
}

/// What a request does between MULTI and EXEC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InTransaction {
    /// It joins the transaction.
    Queued,
    /// It runs at once.
    Runs,
    /// It is refused, and so is the transaction.
    Refused,
}

impl<'a> Policy<'a> {
    /// The policy of a read.
    #[inline(always)]
    pub(super) fn reads(work: Work, prefetch: Prefetch<'a>) -> Self {
        Self { may_grow: false, work, changes: Changes::NoEntries, wait: None, prefetch }
    }

    /// The policy of a write that can add data.
    #[inline(always)]
    pub(super) fn grows(work: Work, changes: Changes<'a>, prefetch: Prefetch<'a>) -> Self {
        Self { may_grow: true, work, changes, wait: None, prefetch }
    }

    /// The policy of a write that stays allowed when memory is full: it adds no data, or consumers need it to
    /// drain a queue.
    #[inline(always)]
    pub(super) fn shrinks(work: Work, changes: Changes<'a>, prefetch: Prefetch<'a>) -> Self {
        Self { may_grow: false, work, changes, wait: None, prefetch }
    }

    /// The policy of a pop from a sorted set. See [`waiting`](Self::waiting) for the last three arguments.
    #[inline(always)]
    pub(super) fn pops(
        work: Work,
        from: Order,
        wanted: Wanted,
        block_ms: Option<u64>,
        is_valid: bool,
    ) -> Self {
        Self::shrinks(work, Changes::ItsKeys, Prefetch::first(from)).waiting(wanted, block_ms, is_valid)
    }

    /// Makes the request block if it has a timeout. One with invalid arguments fails at once instead.
    #[inline(always)]
    pub(super) fn waiting(self, wanted: Wanted, block_ms: Option<u64>, is_valid: bool) -> Self {
        Self { wait: block_ms.filter(|_| is_valid).map(|block_ms| Wait { wanted, block_ms }), ..self }
    }
}

impl<'a> Prefetch<'a> {
    /// Prefetches for a list of one item. With more items, the command prefetches for them itself as it runs.
    #[inline(always)]
    pub(super) fn only<T: Copy>(items: &[T], prefetch: impl Fn(T) -> Self) -> Self {
        if let &[item] = items { prefetch(item) } else { Self::Value }
    }

    #[inline(always)]
    pub(super) fn first(order: Order) -> Self {
        Self::InSet(Target::FromPosition(0, order))
    }

    #[inline(always)]
    pub(super) fn scores(range: ScoreRange, order: Order) -> Self {
        Self::InSet(Target::FromScore(if order == Order::Ascending { range.min } else { range.max }, order))
    }

    #[inline(always)]
    pub(super) fn selection(selection: Selection<'a>) -> Self {
        match selection {
            Selection::Rank { start, order, .. } => Self::ranks(start, order),
            Selection::Score { range, order, .. } => Self::scores(range, order),
            Selection::Lex { range, order, .. } => Self::members(range, order),
        }
    }

    #[inline(always)]
    pub(super) fn span(span: Span<'a>) -> Self {
        match span {
            Span::Rank { start, .. } => Self::ranks(start, Order::Ascending),
            Span::Score(range) => Self::scores(range, Order::Ascending),
            Span::Lex(range) => Self::members(range, Order::Ascending),
        }
    }

    #[inline(always)]
    fn ranks(start: i64, order: Order) -> Self {
        usize::try_from(start).map_or(Self::Value, |start| Self::InSet(Target::FromPosition(start, order)))
    }

    #[inline(always)]
    fn members(range: LexRange<'a>, order: Order) -> Self {
        let first = if order == Order::Ascending { range.min } else { range.max };
        Self::InSet(Target::FromMember(first.member, order))
    }
}
