//! A block: consecutive entries of a set, in order, column by column.
//!
//! ```text
//! | count u8 | score format u8 | scores at u16 | stride u32 | fingerprints | member ends u16 | scores | members |
//! ```
//!
//! When all members have one length, `stride` holds it and the ends are left out. A member that exceeds a
//! block's [`Capacity`] sits alone, so that nothing else copies it. A long one that does has the rest of its
//! hash in the place of the ends, so that nothing reads all of it only to hash it again.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::format::{ScoreFormat, with_format};
use crate::memory::{
    SetBits, Signature, count_leading, matching_bytes, prefetch, prefetch_bytes, same_bytes,
};
use crate::protocol::{Entry, Order, Score};

/// The most that a block of a large set holds.
pub const FULL: Capacity = Capacity { entries: 64, member_bytes: 3328 };
/// The most that a set holds as one bare block.
pub const BARE: Capacity = Capacity { entries: 128, member_bytes: 8192 };
/// No two members longer than this share a block of a large set.
pub const LONG_MEMBER_BYTES: usize = FULL.member_bytes / 2;
const POSITION_BYTES: usize = size_of::<u32>();
/// Fingerprints are matched this many at a time.
const WINDOW: usize = 64;
pub const HEADER_BYTES: usize = 8;
/// Enough that fingerprints can always be read sixteen at a time.
pub const MIN_BYTES: usize = 32;
/// The stride of a block whose members differ in length.
const VARIED: u32 = u32::MAX;

/// A bound on a block with more than one entry.
#[derive(Clone, Copy)]
pub struct Capacity {
    pub entries: usize,
    pub member_bytes: usize,
}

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

/// An entry with its member's hash.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub entry: Entry<'a>,
    pub signature: Signature,
}

/// What the header says, from which every column's place follows.
#[derive(Clone, Copy)]
pub struct Layout {
    pub count: usize,
    pub format: ScoreFormat,
    scores_at: usize,
    stride: u32,
}

impl Layout {
    /// `member_len` is that of every member, if they have one.
    pub fn new(count: usize, format: ScoreFormat, member_len: Option<usize>) -> Self {
        let layout = Self {
            count: 0,
            format,
            scores_at: HEADER_BYTES,
            stride: member_len.map_or(VARIED, |len| len as u32),
        };
        layout.with_count(count)
    }

    #[inline(always)]
    pub fn with_count(self, count: usize) -> Self {
        Self { count, scores_at: HEADER_BYTES + count * (1 + self.end_width()), ..self }
    }

    /// The same for a lone member, with room for its hash position.
    pub fn with_position(self) -> Self {
        Self { scores_at: self.scores_at + POSITION_BYTES, ..self }
    }

    #[inline(always)]
    fn has_position(self) -> bool {
        self.count == 1 && self.scores_at == HEADER_BYTES + 1 + POSITION_BYTES
    }

    #[inline(always)]
    pub fn read(bytes: &[u8]) -> Self {
        let &[count, format, low, high, stride @ ..] =
            bytes.first_chunk::<HEADER_BYTES>().expect("a block has a header");
        Self {
            count: count.into(),
            format: ScoreFormat(format),
            scores_at: u16::from_le_bytes([low, high]).into(),
            stride: u32::from_le_bytes(stride),
        }
    }

    #[inline(always)]
    pub fn write(self, bytes: &mut [u8]) {
        let header = bytes.first_chunk_mut::<HEADER_BYTES>().expect("a block has a header");
        header[..2].copy_from_slice(&[self.count as u8, self.format.0]);
        header[2..4].copy_from_slice(&(self.scores_at as u16).to_le_bytes());
        header[4..].copy_from_slice(&self.stride.to_le_bytes());
    }

    /// Whether the entry can be added without a new layout. An empty block's says nothing: its one member
    /// may be too long for the column of ends.
    #[inline(always)]
    pub fn accepts(self, entry: Entry<'_>) -> bool {
        self.count > 0
            && !self.has_position()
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
        self.scores_at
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
    pub const EMPTY: Self = Self {
        bytes: &[0; MIN_BYTES],
        layout: Layout { count: 0, format: ScoreFormat::I16, scores_at: 0, stride: 0 },
    };

    #[inline(always)]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, layout: Layout::read(bytes) }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.layout.count
    }

    /// The bytes in use.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.layout.members_at() + self.member_bytes()
    }

    #[inline(always)]
    pub fn member_bytes(&self) -> usize {
        self.member_offset(self.len())
    }

    /// Whether `entries` more, with members of `member_bytes` in all, would keep it within `most`.
    #[inline(always)]
    pub fn has_room(&self, entries: usize, member_bytes: usize, most: Capacity) -> bool {
        self.len() == 0
            || self.len() + entries <= most.entries && self.member_bytes() + member_bytes <= most.member_bytes
    }

    /// Where a member starts within the member column; the one past the last is allowed.
    #[inline(always)]
    pub fn member_offset(&self, index: usize) -> usize {
        match self.layout.stride {
            // For the first, this reads two bytes before the column and drops them.
            VARIED => {
                let end = u16::from_le_bytes(self.read(self.layout.ends_at() + 2 * index - 2));
                select_unpredictable(index == 0, 0, end.into())
            }
            stride => index * stride as usize,
        }
    }

    /// Where a member is among the block's bytes.
    #[inline(always)]
    fn member_range(&self, index: usize) -> Range<usize> {
        let (start, end) = match self.layout.stride {
            VARIED => {
                let ends = u32::from_le_bytes(self.read(self.layout.ends_at() + 2 * index - 2)) as usize;
                (select_unpredictable(index == 0, 0, ends & 0xffff), ends >> 16)
            }
            stride => (index * stride as usize, (index + 1) * stride as usize),
        };
        self.layout.members_at() + start..self.layout.members_at() + end
    }

    #[inline(always)]
    pub fn member(&self, index: usize) -> &'a [u8] {
        &self.bytes[self.member_range(index)]
    }

    #[inline(always)]
    pub fn score(&self, index: usize) -> Score {
        debug_assert!(index < self.len());
        let at = self.layout.scores_at + index * self.layout.format.width();
        with_format!(self.layout.format, |read| read(self.read(at)))
    }

    #[inline(always)]
    fn read<const N: usize>(&self, at: usize) -> [u8; N] {
        // No column is that far out; saying so leaves one comparison of the bounds.
        let at = at as u32 as usize;
        self.bytes[at..at + N].try_into().expect("the range is as long")
    }

    #[inline(always)]
    pub fn entry(&self, index: usize) -> Entry<'a> {
        Entry { score: self.score(index), member: self.member(index) }
    }

    /// The first entry with this fingerprint that `accept` takes.
    #[inline(always)]
    pub fn find_by(&self, fingerprint: u8, mut accept: impl FnMut(usize) -> bool) -> Option<usize> {
        let mut first = 0;
        loop {
            for offset in self.candidates(first, fingerprint) {
                if accept(first + offset) {
                    return Some(first + offset);
                }
            }
            first += WINDOW;
            if first >= self.len() {
                return None;
            }
        }
    }

    /// The entries that have this fingerprint, of up to 64 from `first` on.
    #[inline(always)]
    pub fn candidates(&self, first: usize, fingerprint: u8) -> SetBits {
        let (column, count) = (&self.bytes[HEADER_BYTES + first..], (self.len() - first).min(WINDOW));
        let matches = |chunks: &[u8]| {
            let chunks = chunks.as_chunks().0.iter().rev();
            chunks.fold(0, |mask, chunk| mask << 16 | u64::from(matching_bytes(chunk, fingerprint)))
        };
        // Reading past the column is cheaper than a loop whose length cannot be predicted.
        let mask = match column.first_chunk::<WINDOW>() {
            Some(all) => matches(all),
            None => matches(&column[..count.next_multiple_of(16)]),
        };
        SetBits(mask & u64::MAX.unbounded_shr((WINDOW - count) as u32))
    }

    #[inline(always)]
    pub fn find(&self, member: &[u8], fingerprint: u8) -> Option<usize> {
        self.find_by(
            fingerprint,
            #[inline(always)]
            |index| same_bytes(self.member(index), member),
        )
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
            _ if or_equal && score == Score::MAX => self.len(),
            _ => count!(f64, f64, if or_equal { bound.next_up() } else { bound }),
        }
    }

    /// How many entries come before `entry`.
    #[inline(always)]
    pub fn search(&self, entry: Entry<'_>) -> usize {
        let Some(last) = self.len().checked_sub(1) else { return 0 };
        let (lowest, highest) = (self.score(0), self.score(last));
        if highest < entry.score {
            return self.len();
        }
        let low = if entry.score <= lowest { 0 } else { self.count_below(entry.score, false) };
        if self.score(low) != entry.score {
            return low;
        }
        let high = if entry.score == highest { self.len() } else { self.count_below(entry.score, true) };
        self.search_tied(low..high, entry.member)
    }

    /// Where a member goes among some that share a score, of which there is at least one.
    pub fn search_tied(&self, tied: Range<usize>, member: &[u8]) -> usize {
        let word = leading_word(member);
        let (mut low, mut size) = (tied.start, tied.len());
        // The last one first, since counters and times in members make most of them go after it.
        let mut half = size - 1;
        while size > 0 {
            let is_before = match self.leading_word(low + half) {
                other if other == word => self.member(low + half) < member,
                other => other < word,
            };
            (low, size) = select_unpredictable(is_before, (low + half + 1, size - half - 1), (low, half));
            half = size / 2;
        }
        low
    }

    /// The same as [`leading_word`] of a member, with no branch on its length.
    #[inline(always)]
    fn leading_word(&self, index: usize) -> u64 {
        let Range { start, end } = self.member_range(index);
        match self.bytes.get(start..start + 8).and_then(<[u8]>::first_chunk) {
            Some(word) => {
                u64::from_be_bytes(*word) & !u64::MAX.unbounded_shr(8 * (end - start).min(8) as u32)
            }
            None => leading_word(self.member(index)),
        }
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
        let (mut index, step) =
            if order == Order::Ascending { (range.start, 1) } else { (range.end.wrapping_sub(1), -1) };
        for _ in range {
            folded = visit(folded, self.entry(index));
            index = index.wrapping_add_signed(step);
        }
        folded
    }

    /// The hash of a long member that is alone, if the block keeps it.
    #[inline(always)]
    pub fn stored_signature(&self) -> Option<Signature> {
        self.layout.has_position().then(|| Signature {
            position: u32::from_le_bytes(self.read(self.layout.ends_at())),
            fingerprint: self.bytes[HEADER_BYTES],
        })
    }

    /// Calls `visit` with the hashes of the members in `range`.
    #[inline(always)]
    pub fn for_each_signature(&self, range: Range<usize>, mut visit: impl FnMut(Signature)) {
        let stored = self.stored_signature();
        for index in range {
            visit(stored.unwrap_or_else(
                #[inline(always)]
                || Signature::of(self.member(index)),
            ));
        }
    }

    /// Calls `visit` with the scores in `range`, without touching a member.
    #[inline]
    pub fn for_each_score(&self, range: Range<usize>, mut visit: impl FnMut(Score)) {
        with_format!(self.layout.format, |read| {
            self.scores().as_chunks().0[range].iter().for_each(|&stored| visit(read(stored)));
        });
    }

    /// Starts loading one entry; the columns before the scores must be at hand.
    #[inline(always)]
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

    /// The fingerprints, the scores and the members of some entries, as they are stored.
    #[inline]
    pub fn columns(&self, range: Range<usize>) -> [&'a [u8]; 3] {
        let width = self.layout.format.width();
        let members = self.member_offset(range.start)..self.member_offset(range.end);
        [
            &self.bytes[HEADER_BYTES..][range.clone()],
            &self.scores()[range.start * width..range.end * width],
            &self.bytes[self.layout.members_at()..][members],
        ]
    }

    #[inline(always)]
    fn scores(&self) -> &'a [u8] {
        &self.bytes[self.layout.scores_at()..self.layout.members_at()]
    }
}
