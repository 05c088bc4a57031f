use super::{Order, Score};

/// An interval of scores.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ScoreRange {
    /// The lower bound.
    pub min: Score,
    /// The upper bound.
    pub max: Score,
    /// Leave out scores equal to `min`.
    pub min_exclusive: bool,
    /// Leave out scores equal to `max`.
    pub max_exclusive: bool,
}

impl ScoreRange {
    /// Every score.
    pub const ALL: Self = Self::inclusive(Score::MIN, Score::MAX);

    /// From `min` to `max`, both included.
    pub const fn inclusive(min: Score, max: Score) -> Self {
        Self { min, max, min_exclusive: false, max_exclusive: false }
    }
}

/// How a [`LexBound`] is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LexKind {
    /// Its member is in the range.
    Inclusive,
    /// Its member is just outside the range.
    Exclusive,
    /// Below every member.
    Lowest,
    /// Above every member.
    Highest,
}

/// One end of a [`LexRange`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LexBound<'a> {
    /// How it is read.
    pub kind: LexKind,
    /// The bytes that members are compared with.
    pub member: &'a [u8],
}

/// An interval of members, meaningful when all scores are equal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LexRange<'a> {
    /// The lower bound.
    pub min: LexBound<'a>,
    /// The upper bound.
    pub max: LexBound<'a>,
}

/// A page of the matches of a range.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Limit {
    /// How many to skip first.
    pub skip: u64,
    /// The maximum number to select; `None` for all.
    pub take: Option<u64>,
}

/// Consecutive entries of a sorted set. Ranks are inclusive, and count from the far end when negative.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "the variants name their bounds")]
pub enum Span<'a> {
    Rank { start: i64, stop: i64 },
    Score(ScoreRange),
    Lex(LexRange<'a>),
}

/// The consecutive entries that a range command reads. Ranks and limits count in the direction of `order`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "the variants name their bounds")]
pub enum Selection<'a> {
    Rank { start: i64, stop: i64, order: Order },
    Score { range: ScoreRange, order: Order, limit: Limit },
    Lex { range: LexRange<'a>, order: Order, limit: Limit },
}

impl Selection<'_> {
    /// The direction that entries come in.
    pub fn order(&self) -> Order {
        let (Self::Rank { order, .. } | Self::Score { order, .. } | Self::Lex { order, .. }) = *self;
        order
    }
}

/// The indexes from `start` to `stop`, both included, among `len` items. Negative ones count from the far end.
#[inline]
#[cfg(feature = "server")]
pub fn positions(start: i64, stop: i64, len: usize) -> std::ops::Range<usize> {
    let len = len as i64;
    let resolve = |position: i64| if position < 0 { position + len } else { position };
    let start = resolve(start).clamp(0, len);
    start as usize..resolve(stop).saturating_add(1).clamp(start, len) as usize
}
