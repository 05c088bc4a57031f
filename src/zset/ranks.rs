//! Turns every kind of range into ascending ranks, which is all that reading and removing need.

use std::ops::Range;

use super::SortedSet;
use super::tree::Key;
use crate::protocol::{Entry, LexBound, LexKind, LexRange, Limit, Order, Score, ScoreRange, Selection, Span};

impl SortedSet {
    /// The ranks that a selection reads.
    #[inline]
    pub fn select(&self, selection: &Selection<'_>) -> Range<usize> {
        match *selection {
            Selection::Rank { start, stop, order } => self.orient(self.positions(start, stop), order),
            Selection::Score { range, order, limit } => page(self.score_ranks(range), order, limit),
            Selection::Lex { range, order, limit } => page(self.lex_ranks(range), order, limit),
        }
    }

    /// The ranks that a span covers.
    #[inline]
    pub fn span(&self, span: &Span<'_>) -> Range<usize> {
        match *span {
            Span::Rank { start, stop } => self.positions(start, stop),
            Span::Score(range) => self.score_ranks(range),
            Span::Lex(range) => self.lex_ranks(range),
        }
    }

    /// The ranks of the first `count` entries in a direction.
    #[inline]
    pub fn first(&self, count: u64, order: Order) -> Range<usize> {
        page(0..self.len(), order, Limit { skip: 0, take: Some(count) })
    }

    /// Converts between ascending ranks and positions counted in `order`.
    #[inline]
    pub fn orient(&self, range: Range<usize>, order: Order) -> Range<usize> {
        match order {
            Order::Ascending => range,
            Order::Descending => self.len() - range.end..self.len() - range.start,
        }
    }

    /// The ranks of the scores in a range.
    #[inline]
    pub fn score_ranks(&self, range: ScoreRange) -> Range<usize> {
        let start = self.count_below(range.min, range.min_exclusive);
        start..self.count_below(range.max, !range.max_exclusive).max(start)
    }

    /// How many scores are below `score`, or with `or_equal` not above it.
    #[inline]
    pub fn count_below(&self, score: Score, or_equal: bool) -> usize {
        if score == if or_equal { Score::MAX } else { Score::MIN } {
            return if or_equal { self.len() } else { 0 };
        }
        let (block, first_rank) =
            self.block_by(|set| set.ranked(set.tree.seek(Key::last_below(score, or_equal))));
        first_rank + block.count_below(score, or_equal)
    }

    /// The ranks of the members in a range.
    pub fn lex_ranks(&self, range: LexRange<'_>) -> Range<usize> {
        if self.is_empty() {
            return 0..0;
        }
        let tied_score = Some(self.entry(0).score).filter(|&score| score == self.entry(self.len() - 1).score);
        let start = self.count_members_below(range.min, LexKind::Exclusive, tied_score);
        start..self.count_members_below(range.max, LexKind::Inclusive, tied_score).max(start)
    }

    /// Inclusive positions, negative ones from the end, cut to the set.
    #[inline]
    fn positions(&self, start: i64, stop: i64) -> Range<usize> {
        let len = self.len() as i64;
        let resolve = |position: i64| if position < 0 { position + len } else { position };
        let start = resolve(start).clamp(0, len);
        start as usize..resolve(stop).saturating_add(1).clamp(start, len) as usize
    }

    /// How many members are below a bound; an equal one counts if the bound is of the kind `or_equal`.
    fn count_members_below(
        &self,
        LexBound { kind, member }: LexBound<'_>,
        or_equal: LexKind,
        tied_score: Option<Score>,
    ) -> usize {
        let is_below = |other: &[u8]| other < member || kind == or_equal && other == member;
        match (kind, tied_score) {
            (LexKind::Lowest, _) => 0,
            (LexKind::Highest, _) => self.len(),
            (_, Some(score)) => {
                let (block, first_rank) =
                    self.block_by(|set| set.ranked(set.locate(Entry { score, member })));
                let index = block.search(Entry { score, member });
                first_rank + index + usize::from(index < block.len() && is_below(block.member(index)))
            }
            // Members are out of order, so no answer is right. Bisecting ranks at least gives one that
            // does not depend on how the set is stored.
            (_, None) => {
                let mut ranks = 0..self.len();
                while !ranks.is_empty() {
                    let middle = ranks.start.midpoint(ranks.end);
                    ranks = if is_below(self.entry(middle).member) {
                        middle + 1..ranks.end
                    } else {
                        ranks.start..middle
                    };
                }
                ranks.start
            }
        }
    }
}

#[inline]
fn page(ranks: Range<usize>, order: Order, limit: Limit) -> Range<usize> {
    let skip = limit.skip.min(ranks.len() as u64) as usize;
    let take = limit.take.unwrap_or(u64::MAX).min((ranks.len() - skip) as u64) as usize;
    match order {
        Order::Ascending => ranks.start + skip..ranks.start + skip + take,
        Order::Descending => ranks.end - skip - take..ranks.end - skip,
    }
}
