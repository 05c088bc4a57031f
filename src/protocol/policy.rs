//! What a server must know about a request besides its result. Every request states all of it: there is no
//! default that a new one could silently get.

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
    /// What it waits for, if it has nothing to take.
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
    /// The same, and replaying it is as slow, which brings the next snapshot nearer. A removal is not of
    /// this kind, as it only undoes earlier writes.
    SlowToReplay,
}

/// Whose entries a request may change. Long replies from those keys are finished first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Changes<'a> {
    /// No key's, unless it has expired.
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

/// The terms on which a request waits.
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
    /// That of a read.
    #[inline(always)]
    pub(super) fn reads(work: Work, prefetch: Prefetch<'a>) -> Self {
        Self { may_grow: false, work, changes: Changes::NoEntries, wait: None, prefetch }
    }

    /// That of a write which can add data.
    #[inline(always)]
    pub(super) fn grows(work: Work, changes: Changes<'a>, prefetch: Prefetch<'a>) -> Self {
        Self { may_grow: true, work, changes, wait: None, prefetch }
    }

    /// That of a write which cannot, or which is needed to drain the data.
    #[inline(always)]
    pub(super) fn shrinks(work: Work, changes: Changes<'a>, prefetch: Prefetch<'a>) -> Self {
        Self { may_grow: false, work, changes, wait: None, prefetch }
    }

    /// That of a pop, which waits if it has a time to. One that is sure to fail does not.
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

    /// The same policy, for a request that waits if it has a time to.
    #[inline(always)]
    pub(super) fn waiting(self, wanted: Wanted, block_ms: Option<u64>, is_valid: bool) -> Self {
        Self { wait: block_ms.filter(|_| is_valid).map(|block_ms| Wait { wanted, block_ms }), ..self }
    }
}

impl<'a> Prefetch<'a> {
    /// The target of the only item. A longer list is prefetched for as its request runs.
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
