//! Finding where a score or an entry belongs in a block.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::{BARE, Block};
use crate::memory::{count_leading, count_leading_cheap, shared_len};
use crate::protocol::{Entry, Order, Score};
use crate::zset::cell::SCORE;
use crate::zset::format::{CellFormat, ceiling};

/// The first eight bytes of a member, padded with zeros: members with different words order as those do.
#[inline]
pub fn leading_word(member: &[u8]) -> u64 {
    match (member.first_chunk(), member.first_chunk().zip(member.last_chunk())) {
        (Some(word), _) => u64::from_be_bytes(*word),
        (_, Some((first, last))) => {
            u64::from(u32::from_be_bytes(*first)) << 32
                | u64::from(u32::from_be_bytes(*last)) << (64 - 8 * member.len())
        }
        _ => member.iter().zip([56, 48, 40]).fold(0, |word, (&byte, shift)| word | u64::from(byte) << shift),
    }
}

impl Block<'_> {
    /// How many scores have a sort key below `least`, which is not a NaN's.
    #[inline(always)]
    pub fn count_below(&self, least: u64) -> usize {
        if self.layout.format.is_packed() {
            return count_packed_below(self.bytes, least);
        }
        self.count_plain_below(Score::from_sort_key(least, false).as_double())
    }

    /// Whether a score is above the first and below the last.
    #[inline(always)]
    pub fn encloses(&self, score: Score) -> bool {
        self.is_between(0, score, self.len() - 1)
    }

    /// Whether the entry at `index` would stay strictly between two neighbours with this score.
    #[inline(always)]
    pub fn keeps_place(&self, index: usize, score: Score) -> bool {
        index > 0 && index + 1 < self.len() && self.is_between(index - 1, score, index + 1)
    }

    /// It may answer no for doubles that are very close, so it only serves shortcuts.
    #[inline(always)]
    fn is_between(&self, low: usize, score: Score, high: usize) -> bool {
        // One branch for both comparisons: for a random score, either alone would be mispredicted.
        if self.layout.format.is_packed() {
            let (low, key, high) = (self.sort_key(low), score.sort_key(), self.sort_key(high));
            return key < select_unpredictable(low < key, high, 0);
        }
        let (low, score, high) = (self.plain_score(low), score.as_double(), self.plain_score(high));
        (score - low) * (high - score) > 0.0
    }

    /// How many entries come before `entry`. In a set with a `fifo` order, that is if it arrives now.
    #[inline(always)]
    pub fn search(&self, entry: Entry<'_>, fifo: Option<Order>) -> usize {
        if self.len() == 0 {
            return 0;
        }
        if self.layout.format.is_packed() {
            return search_packed(self.bytes, entry.score.sort_key(), entry.member, fifo);
        }
        self.search_by(
            (entry.score.as_double(), entry.member, fifo),
            #[inline(always)]
            |index| self.plain_score(index),
            #[inline(always)]
            |score, or_equal| self.count_plain_below(if or_equal { score.next_up() } else { score }),
        )
    }

    /// The search, over doubles or sort keys. `count_below` is asked to include ties only below the highest
    /// score, so it may add one to the score without overflow.
    #[inline(always)]
    fn search_by<S: PartialOrd + Copy>(
        &self,
        (score, member, fifo): (S, &[u8], Option<Order>),
        score_at: impl Fn(usize) -> S,
        count_below: impl Fn(S, bool) -> usize,
    ) -> usize {
        let (lowest, highest) = (score_at(0), score_at(self.len() - 1));
        if highest < score || score < lowest {
            return if highest < score { self.len() } else { 0 };
        }
        let past_ties = || if score == highest { self.len() } else { count_below(score, true) };
        if fifo == Some(Order::Ascending) {
            return past_ties();
        }
        let low = if score == lowest { 0 } else { count_below(score, false) };
        if fifo.is_some() || score_at(low) != score {
            return low;
        }
        search_tied(self.bytes, low..past_ties(), member)
    }

    #[inline(always)]
    fn count_plain_below(&self, bound: f64) -> usize {
        count_plain_below(self.cells(), self.layout.format, bound)
    }

    #[inline(always)]
    fn count_packed_below(&self, least: u64) -> usize {
        let packing = self.packing();
        let Some(bound) = packing.word_bound(least) else { return self.len() };
        let (first, width) =
            (packing.field(SCORE).word_at(self.layout.cells_at()), self.layout.format.width());
        let is_below = |index: usize| u64::from_le_bytes(self.read(first + index * width)) < bound;
        // Each probe costs a check of bounds, so the fewest probes win: a bisection.
        let (mut low, mut len) = (0, self.len());
        while len > 1 {
            low = select_unpredictable(is_below(low + len / 2), low + len / 2, low);
            len -= len / 2;
        }
        low + usize::from(len > 0 && is_below(low))
    }

    /// Where a member goes among one or more that share a score. It compares eight bytes of each as one
    /// integer: the first eight, or if those are all equal, the eight after the common prefix.
    #[inline(always)]
    pub fn search_tied(&self, tied: Range<usize>, member: &[u8]) -> usize {
        let mut skipped = 0;
        if self.word(tied.start, 0) == self.word(tied.end - 1, 0) {
            let (first, last) = (self.member(tied.start), self.member(tied.end - 1));
            // A lone long member is both the first and the last, so read no more of it than `member` has.
            skipped = shared_len(&first[..first.len().min(member.len())], last);
            if !member.starts_with(&first[..skipped]) || last[skipped..] < member[skipped..] {
                return if member < first { tied.start } else { tied.end };
            }
        }
        let word = leading_word(&member[skipped..]);
        let mut rest = tied.clone();
        rest.start += count_leading(
            &[(); BARE.entries][tied.clone()],
            #[inline(always)]
            |index, ()| self.word(tied.start + index, skipped) < word,
        );
        if rest.is_empty() || self.word(rest.start, skipped) != word {
            return rest.start;
        }
        // Most often it is that very member, as when it is a bound or is being re-scored.
        let mut middle = rest.start;
        while !rest.is_empty() {
            rest = if self.member(middle) < member { middle + 1..rest.end } else { rest.start..middle };
            middle = rest.start.midpoint(rest.end);
        }
        rest.start
    }

    /// The [`leading_word`] of a member after its first `skipped` bytes, with no branch on its length.
    #[inline(always)]
    fn word(&self, index: usize, skipped: usize) -> u64 {
        let Range { start, end } = self.member_range(index);
        let start = start + skipped;
        match self.bytes.get(start..start + 8).and_then(<[u8]>::first_chunk) {
            Some(word) => u64::from_be_bytes(*word) & !u64::MAX.unbounded_shr(8 * (end - start) as u32),
            None => leading_word(&self.bytes[start..end]),
        }
    }
}

#[inline]
fn count_plain_below(cells: &[u8], format: CellFormat, bound: f64) -> usize {
    // Comparing in the stored type lets the compiler use vector instructions.
    macro_rules! count_integers {
        ($stored:ty, $bias:expr) => {{
            let (lowest, highest) = (i64::from(<$stored>::MIN) - $bias, i64::from(<$stored>::MAX) - $bias);
            if bound > highest as f64 {
                return cells.len() / size_of::<$stored>();
            }
            let least =
                (ceiling(if bound > lowest as f64 { bound } else { lowest as f64 }) + $bias) as $stored;
            count_leading_cheap(cells.as_chunks().0, |&stored| <$stored>::from_le_bytes(stored) < least)
        }};
    }
    match format {
        CellFormat::I16 => count_integers!(i16, 0),
        _ if format.width() == 4 => count_integers!(i32, format.bias()),
        _ => count_leading(cells.as_chunks().0, |_, &stored| f64::from_le_bytes(stored) < bound),
    }
}

// These out-of-line paths take bytes and not a `Block`, which would force the caller's out of its registers.

#[inline(never)]
fn search_packed(bytes: &[u8], key: u64, member: &[u8], fifo: Option<Order>) -> usize {
    let block = Block::new(bytes);
    let count_below = |key: u64, or_equal| block.count_packed_below(key + u64::from(or_equal));
    block.search_by((key, member, fifo), block.numbers(SCORE), count_below)
}

#[inline(never)]
fn count_packed_below(bytes: &[u8], least: u64) -> usize {
    Block::new(bytes).count_packed_below(least)
}

#[inline(never)]
fn search_tied(bytes: &[u8], tied: Range<usize>, member: &[u8]) -> usize {
    Block::new(bytes).search_tied(tied, member)
}
