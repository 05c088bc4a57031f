//! A block: up to 64 consecutive entries of a set, in order, column by column.
//!
//! ```text
//! | count u8 | score format u8 | 0 u16 | stride u32 | fingerprints | member ends u16 | scores | members |
//! ```
//!
//! When all members have one length, `stride` holds it and the ends are left out. Members that exceed
//! [`MAX_MEMBER_BYTES`] together never share a block, so a long one sits alone and nothing else copies it.

use std::ops::Range;

use super::format::{ScoreFormat, with_format};
use crate::memory::{SetBits, count_leading, matching_bytes, prefetch, prefetch_bytes, same_bytes};
use crate::protocol::{Entry, Order, Score};

pub const MAX_ENTRIES: usize = 64;
pub const MAX_MEMBER_BYTES: usize = 3328;
pub const HEADER_BYTES: usize = 8;
/// Enough that fingerprints can always be read sixteen at a time.
pub const MIN_BYTES: usize = 32;
/// The stride of a block whose members differ in length.
const VARIED: u32 = u32::MAX;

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

/// An entry with its member's fingerprint.
#[derive(Clone, Copy, Default)]
pub struct Item<'a> {
    pub entry: Entry<'a>,
    pub fingerprint: u8,
}

/// What the header says, from which every column's place follows.
#[derive(Clone, Copy)]
pub struct Layout {
    pub count: usize,
    pub format: ScoreFormat,
    stride: u32,
}

impl Layout {
    /// The tightest layout for `items`, and the size of that block.
    pub fn of<'a>(items: impl Iterator<Item = Item<'a>>) -> (Self, usize) {
        let (mut count, mut formats, mut member_bytes, mut longest) = (0, u8::MAX, 0, 0);
        for Item { entry, .. } in items {
            count += 1;
            formats &= ScoreFormat::all_that_fit(entry.score);
            member_bytes += entry.member.len();
            longest = longest.max(entry.member.len());
        }
        let stride = if longest * count == member_bytes { longest as u32 } else { VARIED };
        let layout = Self { count, format: ScoreFormat::narrowest(formats), stride };
        (layout, layout.members_at() + member_bytes)
    }

    #[inline]
    pub fn read(bytes: &[u8]) -> Self {
        let &[count, format, _, _, stride @ ..] =
            bytes.first_chunk::<HEADER_BYTES>().expect("a block has a header");
        Self {
            count: count.into(),
            format: ScoreFormat::from_byte(format),
            stride: u32::from_le_bytes(stride),
        }
    }

    #[inline]
    pub fn write(self, bytes: &mut [u8]) {
        bytes[..2].copy_from_slice(&[self.count as u8, self.format as u8]);
        bytes[4..HEADER_BYTES].copy_from_slice(&self.stride.to_le_bytes());
    }

    /// Whether the entry can be added without a new layout. An empty block's says nothing: its one member
    /// may be too long for the column of ends.
    #[inline]
    pub fn accepts(self, entry: Entry<'_>) -> bool {
        self.count > 0
            && self.format.fits(entry.score)
            && (self.stride == VARIED || self.stride as usize == entry.member.len())
    }

    /// The bytes that each entry has in the column of member ends.
    #[inline]
    pub fn end_width(self) -> usize {
        if self.stride == VARIED { 2 } else { 0 }
    }

    #[inline]
    pub fn ends_at(self) -> usize {
        HEADER_BYTES + self.count
    }

    #[inline]
    pub fn scores_at(self) -> usize {
        self.ends_at() + self.count * self.end_width()
    }

    #[inline]
    pub fn members_at(self) -> usize {
        self.scores_at() + self.count * self.format.width()
    }
}

/// A view of one block.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    bytes: &'a [u8],
    pub layout: Layout,
}

impl<'a> Block<'a> {
    pub const EMPTY: Self =
        Self { bytes: &[0; MIN_BYTES], layout: Layout { count: 0, format: ScoreFormat::I16, stride: 0 } };

    #[inline(always)]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, layout: Layout::read(bytes) }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.layout.count
    }

    /// The bytes in use.
    #[inline]
    pub fn size(&self) -> usize {
        self.layout.members_at() + self.member_bytes()
    }

    #[inline]
    pub fn member_bytes(&self) -> usize {
        self.member_offset(self.len())
    }

    /// Whether `entries` more, with members of `member_bytes` in all, would keep it within `max_entries`.
    #[inline]
    pub fn has_room(&self, entries: usize, member_bytes: usize, max_entries: usize) -> bool {
        self.len() == 0
            || self.len() + entries <= max_entries && self.member_bytes() + member_bytes <= MAX_MEMBER_BYTES
    }

    /// Where a member starts within the member column; the one past the last is allowed.
    #[inline(always)]
    pub fn member_offset(&self, index: usize) -> usize {
        match self.layout.stride {
            VARIED if index == 0 => 0,
            VARIED => {
                let at = self.layout.ends_at() + 2 * (index - 1);
                u16::from_le_bytes(*self.bytes[at..at + 2].first_chunk().expect("two bytes")).into()
            }
            stride => index * stride as usize,
        }
    }

    #[inline(always)]
    pub fn member(&self, index: usize) -> &'a [u8] {
        let members_at = self.layout.members_at();
        &self.bytes[members_at + self.member_offset(index)..members_at + self.member_offset(index + 1)]
    }

    #[inline(always)]
    pub fn score(&self, index: usize) -> Score {
        with_format!(self.layout.format, |read| read(self.scores().as_chunks().0[index]))
    }

    #[inline]
    pub fn entry(&self, index: usize) -> Entry<'a> {
        Entry { score: self.score(index), member: self.member(index) }
    }

    #[inline]
    pub fn items(self, range: Range<usize>) -> impl Iterator<Item = Item<'a>> + Clone {
        range.map(move |index| Item {
            entry: self.entry(index),
            fingerprint: self.bytes[HEADER_BYTES + index],
        })
    }

    /// The entries that have this fingerprint.
    #[inline(always)]
    pub fn candidates(&self, fingerprint: u8) -> SetBits {
        let matches = |chunks: &[u8]| {
            let chunks = chunks.as_chunks().0.iter().rev();
            chunks.fold(0, |mask, chunk| mask << 16 | u64::from(matching_bytes(chunk, fingerprint)))
        };
        // Reading past the column is cheaper than a loop whose length cannot be predicted.
        let mask = match self.bytes[HEADER_BYTES..].first_chunk::<MAX_ENTRIES>() {
            Some(all) => matches(all),
            None => matches(&self.bytes[HEADER_BYTES..][..self.len().next_multiple_of(16)]),
        };
        SetBits(mask & u64::MAX.unbounded_shr(64 - self.len() as u32))
    }

    #[inline(always)]
    pub fn find(&self, member: &[u8], fingerprint: u8) -> Option<usize> {
        self.candidates(fingerprint).find(|&index| same_bytes(self.member(index), member))
    }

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
                count_leading(scores.as_chunks().0, |&stored| {
                    <$wide>::from(<$stored>::from_le_bytes(stored)) < least
                })
            }};
        }
        match self.layout.format {
            ScoreFormat::I16 => count!(i16, i64, least()),
            ScoreFormat::I32 => count!(i32, i64, least()),
            ScoreFormat::U32 => count!(u32, i64, least()),
            ScoreFormat::F64 if or_equal && score == Score::MAX => self.len(),
            ScoreFormat::F64 => count!(f64, f64, if or_equal { bound.next_up() } else { bound }),
        }
    }

    /// How many entries come before `entry`.
    #[inline]
    pub fn search(&self, entry: Entry<'_>) -> usize {
        if self.len() == 0 || self.score(self.len() - 1) < entry.score {
            return self.len();
        }
        let mut low = self.count_below(entry.score, false);
        if self.score(low) != entry.score {
            return low;
        }
        let mut high = self.count_below(entry.score, true);
        let word = leading_word(entry.member);
        while low < high {
            let middle = low.midpoint(high);
            let member = self.member(middle);
            let order = leading_word(member).cmp(&word).then_with(|| member.cmp(entry.member));
            if order.is_lt() { low = middle + 1 } else { high = middle }
        }
        low
    }

    /// Folds the entries in `range`, with the layout looked at once.
    #[inline(always)]
    pub fn fold<B>(
        &self,
        range: Range<usize>,
        order: Order,
        mut folded: B,
        mut visit: impl FnMut(B, Entry<'a>) -> B,
    ) -> B {
        let (scores, members) = (self.scores(), &self.bytes[self.layout.members_at()..]);
        let (mut index, step) =
            if order == Order::Ascending { (range.start, 1) } else { (range.end.wrapping_sub(1), -1) };
        for _ in range {
            let score = with_format!(self.layout.format, |read| read(scores.as_chunks().0[index]));
            folded = visit(
                folded,
                Entry { score, member: &members[self.member_offset(index)..self.member_offset(index + 1)] },
            );
            index = index.wrapping_add_signed(step);
        }
        folded
    }

    /// Calls `visit` with the scores in `range`, without touching a member.
    #[inline]
    pub fn for_each_score(&self, range: Range<usize>, mut visit: impl FnMut(Score)) {
        with_format!(self.layout.format, |read| {
            self.scores().as_chunks().0[range].iter().for_each(|&stored| visit(read(stored)));
        });
    }

    /// Starts loading one entry; the columns before the scores must be at hand.
    #[inline]
    pub fn prefetch_entry(&self, index: usize) {
        prefetch(
            self.bytes.as_ptr().wrapping_add(self.layout.scores_at() + index * self.layout.format.width()),
        );
        let member = self.member(index);
        prefetch(member.as_ptr());
        prefetch(member.as_ptr().wrapping_add(member.len()).wrapping_sub(1));
        if member.len() > 64 {
            prefetch_bytes(&member[..member.len().min(256)]);
        }
    }

    #[inline]
    fn scores(&self) -> &'a [u8] {
        &self.bytes[self.layout.scores_at()..self.layout.members_at()]
    }
}
