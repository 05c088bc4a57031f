//! Finding where a score or an entry belongs in a block.

use std::ops::Range;

use super::{BARE, Block};
use crate::memory::{count_leading, shared_len};
use crate::protocol::{Entry, Score};
use crate::zset::format::ScoreFormat;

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
    /// How many scores are below `score`, or with `or_equal` not above it.
    #[inline]
    pub fn count_below(&self, score: Score, or_equal: bool) -> usize {
        let (scores, bound) = (self.scores(), score.get());
        // The least integer that does not count; every stored one is far inside the clamp.
        let least = || {
            let whole = bound.clamp(-1e15, 1e15) as i64;
            whole + i64::from(if or_equal { whole as f64 <= bound } else { (whole as f64) < bound })
        };
        macro_rules! count {
            ($stored:ty, $wide:ty, $least:expr) => {{
                let least = $least;
                count_leading(scores.as_chunks().0, |_, &stored| {
                    <$wide>::from(<$stored>::from_le_bytes(stored)) < least
                })
            }};
        }
        match self.layout.format {
            ScoreFormat::I16 => count!(i16, i64, least()),
            ScoreFormat::I32 => count!(i32, i64, least()),
            ScoreFormat::U32 => count!(u32, i64, least()),
            _ if or_equal && score == Score::MAX => self.len(),
            _ => count!(f64, f64, if or_equal { bound.next_up() } else { bound }),
        }
    }

    /// How many entries come before `entry`.
    #[inline(always)]
    pub fn search(&self, entry: Entry<'_>) -> usize {
        let Some(last) = self.len().checked_sub(1) else { return 0 };
        let (lowest, highest) = (self.score(0), self.score(last));
        if highest < entry.score || entry.score < lowest {
            return if highest < entry.score { self.len() } else { 0 };
        }
        if lowest == highest {
            return self.search_tied(0..self.len(), entry.member);
        }
        let low = self.count_below(entry.score, false);
        if self.score(low) != entry.score {
            return low;
        }
        self.search_tied(low..self.count_below(entry.score, true), entry.member)
    }

    /// Where a member goes among some that share a score, of which there is at least one. Eight bytes nearly
    /// always decide: the first, or if all have the same, those after what they share.
    pub fn search_tied(&self, tied: Range<usize>, member: &[u8]) -> usize {
        let mut skipped = 0;
        if self.word(tied.start, 0) == self.word(tied.end - 1, 0) {
            let (first, last) = (self.member(tied.start), self.member(tied.end - 1));
            // A long member that is alone is both, and must not be read further than the one sought.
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
