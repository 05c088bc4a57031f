//! Turns every kind of range into ascending ranks, which is all that reading and removing need.

use std::ops::Range;

use super::SortedSet;
use super::block::Block;
use super::tree::Key;
use crate::memory::same_bytes;
use crate::protocol::{
    Entry, LexBound, LexKind, LexRange, Limit, Order, Score, ScoreRange, Selection, SetKind, Span, positions,
};

/// The block in which a range starts, with the rank of its first entry. A short range also ends there.
type Near<'a> = Option<(Block<'a>, usize)>;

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
        let (start, near) = self.seek_score(range.min, range.min_exclusive, None);
        start..self.seek_score(range.max, !range.max_exclusive, near).0.max(start)
    }

    /// How many scores are below `score`, or with `or_equal` not above it.
    #[inline]
    pub fn count_below(&self, score: Score, or_equal: bool) -> usize {
        self.seek_score(score, or_equal, None).0
    }

    /// How many entries come before `entry`, which need not be in the set. If a FIFO set lacks it, they are
    /// those that it would arrive behind.
    pub fn count_before(&self, Entry { score, member }: Entry<'_>) -> usize {
        let Ok(score) = self.kind.admit(score) else { return self.count_below(score, false) };
        let (entry, fifo) = (Entry { score, member }, self.kind.fifo());
        if let Some((rank, _)) = fifo.and_then(|_| self.rank(member)).filter(|&(_, own)| own == score) {
            return rank;
        }
        let (block, first_rank) = self.block_by(|set| set.ranked(set.locate(entry)));
        first_rank + block.search(entry, fifo)
    }

    /// The ranks of the members in a range.
    pub fn lex_ranks(&self, range: LexRange<'_>) -> Range<usize> {
        if self.is_empty() {
            return 0..0;
        }
        let tied_score = Some(self.entry(0).score).filter(|&score| score == self.entry(self.len() - 1).score);
        let (start, near) = self.seek_member(range.min, LexKind::Exclusive, tied_score, None);
        start..self.seek_member(range.max, LexKind::Inclusive, tied_score, near).0.max(start)
    }

    /// The same count as [`count_below`](Self::count_below), and the block where it ends. `near` is that block
    /// from an earlier count, and saves a search. A score before that block then counts as its first rank.
    #[inline(always)]
    fn seek_score<'a>(&'a self, score: Score, or_equal: bool, near: Near<'a>) -> (usize, Near<'a>) {
        let least = match least_uncounted(self.kind, score, or_equal) {
            None => return (self.len(), None),
            Some(0) => return (0, None),
            Some(least) => least,
        };
        let near = near.filter(|(block, _)| block.len() > 0 && least <= block.sort_key(block.len() - 1));
        let (block, first_rank) =
            near.unwrap_or_else(|| self.block_by(|set| set.ranked(set.tree.seek(Key::last_below(least)))));
        (first_rank + block.count_below(least), Some((block, first_rank)))
    }

    /// Inclusive positions, negative ones from the end, cut to the set.
    #[inline]
    fn positions(&self, start: i64, stop: i64) -> Range<usize> {
        positions(start, stop, self.len())
    }

    /// Like [`seek_score`](Self::seek_score) for members; an equal one counts if the bound is of the kind `or_equal`.
    #[inline(always)]
    fn seek_member<'a>(
        &'a self,
        LexBound { kind, member }: LexBound<'_>,
        or_equal: LexKind,
        tied_score: Option<Score>,
        near: Near<'a>,
    ) -> (usize, Near<'a>) {
        let is_below = |other: &[u8]| if kind == or_equal { other <= member } else { other < member };
        match (kind, tied_score) {
            (LexKind::Lowest, _) => (0, None),
            (LexKind::Highest, _) => (self.len(), None),
            (_, Some(score)) => {
                let near = near.filter(|(block, _)| member <= block.member(block.len() - 1));
                let (block, first_rank) = near
                    .unwrap_or_else(|| self.block_by(|set| set.ranked(set.locate(Entry { score, member }))));
                let index = block.search_tied(0..block.len(), member);
                let is_counted =
                    kind == or_equal && index < block.len() && same_bytes(block.member(index), member);
                (first_rank + index + usize::from(is_counted), Some((block, first_rank)))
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
                (ranks.start, None)
            }
        }
    }
}

/// The least sort key, in a set of this kind, that is not below `bound`, or with `or_equal` is above it.
/// It is 0 if no score can count, and `None` if all do.
#[inline(always)]
pub(super) fn least_uncounted(kind: SetKind, bound: Score, or_equal: bool) -> Option<u64> {
    const INTEGERS: Range<f64> = i64::MIN as f64..-(i64::MIN as f64);
    let after = |score: Score| score.sort_key().checked_add(or_equal.into());
    if !kind.is_integer() {
        let bound = bound.to_double();
        let is_endless = bound == if or_equal { Score::MAX } else { Score::MIN };
        return if is_endless { (!or_equal).then_some(0) } else { after(bound) };
    }
    match bound.get() {
        _ if bound.is_integer() => after(bound),
        bound if INTEGERS.contains(&bound) => {
            Some(Score::integer(least_uncounted_integer(bound, or_equal)).sort_key())
        }
        bound => (bound < 0.0).then_some(0),
    }
}

/// The least integer that is not below `bound`, or with `or_equal` is above it. `bound` is below 2^63.
#[inline(always)]
fn least_uncounted_integer(bound: f64, or_equal: bool) -> i64 {
    let whole = bound as i64;
    whole + i64::from(if or_equal { whole as f64 <= bound } else { (whole as f64) < bound })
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
