//! Reading one block. [`Layout`] says where its columns are.

mod cells;
mod search;

use std::hint::select_unpredictable;
use std::ops::Range;

pub use cells::NEVER;
pub use search::leading_word;

use super::Row;
use super::cell::Cell;
use super::layout::{HEADER_BYTES, Layout, VARIED};
use crate::memory::{SetBits, Signature, matching_bytes, prefetch, prefetch_bytes, same_bytes};
use crate::protocol::Entry;

/// The most that a block of a large set holds.
pub const FULL: Capacity = Capacity { entries: 64, member_bytes: 3328 };
/// The most that a set holds as one bare block.
pub const BARE: Capacity = Capacity { entries: 128, member_bytes: 8192 };
/// No two members longer than this share a block of a large set.
pub const LONG_MEMBER_BYTES: usize = FULL.member_bytes / 2;
/// Fingerprints are matched this many at a time.
const WINDOW: usize = 64;
/// Enough that fingerprints can always be read sixteen at a time.
pub const MIN_BYTES: usize = 32;

/// A bound on a block with more than one entry.
#[derive(Clone, Copy)]
pub struct Capacity {
    pub entries: usize,
    pub member_bytes: usize,
}

impl Capacity {
    pub const fn eighths(self, eighths: usize) -> Self {
        Self { entries: self.entries * eighths / 8, member_bytes: self.member_bytes * eighths / 8 }
    }
}

/// An entry with its member's hash.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub member: &'a [u8],
    pub cell: Cell,
    pub signature: Signature,
}

impl<'a> Item<'a> {
    #[inline(always)]
    pub fn entry(&self) -> Entry<'a> {
        Entry { score: self.cell.score, member: self.member }
    }
}

/// A view of one block.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    bytes: &'a [u8],
    pub layout: Layout,
}

impl<'a> Block<'a> {
    pub const EMPTY: Self = Self { bytes: &[0; MIN_BYTES], layout: Layout::EMPTY };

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
    fn read<const N: usize>(&self, at: usize) -> [u8; N] {
        // Every offset fits 32 bits. The cast shows that the sum cannot overflow, which saves a bounds check.
        let at = at as u32 as usize;
        self.bytes[at..at + N].try_into().expect("the range is as long")
    }

    #[inline(always)]
    pub fn entry(&self, index: usize) -> Entry<'a> {
        Entry { score: self.score(index), member: self.member(index) }
    }

    #[inline(always)]
    pub fn row(&self, index: usize) -> Row<'a> {
        Row { member: self.member(index), columns: self.cell(index).columns() }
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

    /// The hash of a long member that is alone, if the block keeps it.
    #[inline(always)]
    pub fn stored_signature(&self) -> Option<Signature> {
        self.layout.has_position().then(|| Signature {
            position: u32::from_le_bytes(self.read(self.layout.ends_at())),
            fingerprint: self.bytes[HEADER_BYTES],
        })
    }

    /// The hash of one member.
    #[inline(always)]
    pub fn signature(&self, index: usize) -> Signature {
        self.stored_signature().unwrap_or_else(
            #[inline(always)]
            || Signature::of(self.member(index)),
        )
    }

    /// Calls `visit` with the hashes of the members in `range`.
    #[inline(always)]
    pub fn for_each_signature(&self, range: Range<usize>, mut visit: impl FnMut(Signature)) {
        for index in range {
            visit(self.signature(index));
        }
    }

    /// Prefetches one entry. It reads the header and the member ends, which should be in the cache.
    #[inline(always)]
    pub fn prefetch_entry(&self, index: usize) {
        prefetch(self.bytes.as_ptr().wrapping_add(self.layout.cell_at(index)));
        let member = self.member(index);
        prefetch(member.as_ptr());
        prefetch(member.as_ptr().wrapping_add(member.len()).wrapping_sub(1));
        if member.len() > 64 {
            prefetch_bytes(&member[..member.len().min(256)]);
        }
    }

    /// The fingerprints, the cells and the members of some entries, as they are stored.
    #[inline]
    pub fn columns(&self, range: Range<usize>) -> [&'a [u8]; 3] {
        let width = self.layout.format.width();
        let members = self.member_offset(range.start)..self.member_offset(range.end);
        [
            &self.bytes[HEADER_BYTES..][range.clone()],
            &self.cells()[range.start * width..range.end * width],
            &self.bytes[self.layout.members_at()..][members],
        ]
    }

    #[inline(always)]
    fn cells(&self) -> &'a [u8] {
        &self.bytes[self.layout.cells_at()..self.layout.members_at()]
    }
}
