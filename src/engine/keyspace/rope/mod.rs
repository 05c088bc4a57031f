//! A long sequence, as a list or a stream is: pages of blocks of elements, with a count at both levels.
//!
//! Pages are copy-on-write, so a clone is cheap. A capture reads from one. A large removal keeps one too, either to
//! be undone from or to free the removed elements in slices.

mod counted;
mod walk;

use std::ops::Range;
use std::sync::Arc;

use counted::{Counted, Part};
pub use walk::Walk;

use super::strip::Strip;
use crate::memory::prefetch_value;

/// The allocations between a rope and an element: its pages, a page, that page's blocks, and a strip.
pub const LEVELS: usize = 4;
/// A change may copy a whole block, so an element that is larger than this has one to itself.
pub const BLOCK_BYTES: usize = 8 << 10;
/// A block with this many elements and bytes takes more only until it has filled its allocation.
pub const BLOCK_ELEMENTS: usize = 64;
const MIN_BLOCK_BYTES: usize = 512;
/// The bounds of a page that has several blocks.
const PAGE_BLOCKS: usize = if cfg!(test) { 4 } else { 32 };
const PAGE_BYTES: usize = if cfg!(test) { 16 << 10 } else { 256 << 10 };
/// Sharing a page with a clone takes about as long as freeing or copying this much.
const SHARING_COST_BYTES: usize = if cfg!(test) { 16 } else { 1 << 10 };

/// Elements that are the atoms of a strip.
pub trait Block: Clone + Default {
    fn strip(&self) -> &Strip;
    fn remove(&mut self, range: Range<usize>);
    /// Moves the elements from `index` on to a new block.
    fn split_off(&mut self, index: usize) -> Self;

    /// The bytes that it holds beside its strip.
    fn extra_bytes(&self) -> usize {
        0
    }
}

impl<B: Block> Part for B {
    #[inline(always)]
    fn len(&self) -> usize {
        self.strip().len()
    }

    #[inline(always)]
    fn size(&self) -> usize {
        self.strip().size() + self.extra_bytes()
    }
}

#[derive(Clone)]
struct Page<B>(Arc<Counted<B>>);

impl<B> Part for Page<B> {
    #[inline(always)]
    fn len(&self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    fn size(&self) -> usize {
        self.0.size()
    }
}

#[derive(Clone, Default)]
pub struct Rope<B> {
    pages: Counted<Page<B>>,
}

/// Whether a strip has room for an element of up to `bytes`. Past `elements` it only fills its allocation.
#[inline(always)]
pub fn accepts(strip: &Strip, bytes: usize, elements: usize) -> bool {
    match strip.len() {
        0 => true,
        Strip::MAX_LEN => false,
        _ if strip.size() + bytes > BLOCK_BYTES => false,
        len => len < elements || strip.size() + bytes <= MIN_BLOCK_BYTES || strip.has_room_for(bytes),
    }
}

#[inline(always)]
fn is_too_large<B: Block>(page: &Counted<B>) -> bool {
    page.count() > PAGE_BLOCKS || page.size() > PAGE_BYTES && page.count() > 1
}

impl<B: Block> Rope<B> {
    /// The number of elements.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.pages.len()
    }

    /// The bytes that they take.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.pages.size()
    }

    pub fn allocated_bytes(&self) -> usize {
        let pages = self.pages.iter().map(|page| page.0.allocated_bytes());
        self.pages.allocated_bytes() + pages.sum::<usize>() + self.size()
    }

    pub fn blocks(&self) -> impl Iterator<Item = &B> {
        self.pages.iter().flat_map(|page| page.0.iter())
    }

    /// Prefetches one of the [`LEVELS`] on the way to its last element. Those above should have arrived.
    #[inline(always)]
    pub fn prefetch_end(&self, level: usize) {
        let Some(page) = self.pages.last() else { return };
        match level {
            0 => prefetch_value(page),
            1 => prefetch_value::<Counted<B>>(&page.0),
            2 => page.0.last().into_iter().for_each(prefetch_value),
            _ => page.0.last().into_iter().for_each(|block| block.strip().prefetch(512)),
        }
    }

    /// The block that holds an element, and its index there. The end belongs to the last block, which must exist.
    #[inline(always)]
    pub fn locate(&self, index: usize) -> (&B, usize) {
        let (nth, index) = self.pages.locate(index);
        let page = &*self.pages[nth].0;
        let (nth, index) = page.locate(index);
        (&page[nth], index)
    }

    /// The last block for which the test holds, if those for which it does come first, and its first element's index.
    #[inline]
    pub fn last_where(&self, holds: impl Fn(&B) -> bool) -> Option<(&B, usize)> {
        let nth = self.pages.last_where(|page| holds(&page.0[0]))?;
        let (page, start) = (&*self.pages[nth].0, self.pages.start_of(nth));
        page.last_where(holds).map(|nth| (&page[nth], start + page.start_of(nth)))
    }

    /// Lets `change` work on what [`locate`](Self::locate) finds. It may empty the block.
    #[inline(always)]
    pub fn edit<T>(&mut self, index: usize, change: impl FnOnce(&mut B, usize) -> T) -> T {
        self.edit_page(index, |page, index| {
            let (nth, index) = page.locate(index);
            page.edit(nth, |block| change(block, index))
        })
    }

    /// Finds a place at `index` for an element of up to `bytes`, and has `put` add it to that block at that index.
    #[inline(always)]
    pub fn insert(&mut self, index: usize, bytes: usize, put: impl FnOnce(&mut B, usize)) {
        if self.len() > 0 && accepts(self.locate(index).0.strip(), bytes, BLOCK_ELEMENTS) {
            return self.edit(index, put);
        }
        self.insert_at_full_block(index, bytes, put);
    }

    /// Adds a block between two others, or at an end.
    pub fn insert_block(&mut self, index: usize, block: B) {
        if self.len() == 0 {
            let mut page = Counted::default();
            page.insert(0, block);
            return self.pages.insert(0, Page(Arc::new(page)));
        }
        self.edit_page(index, |page, index| {
            page.insert(if index == page.len() { page.count() } else { page.locate(index).0 }, block)
        });
    }

    #[inline]
    pub fn remove_range(&mut self, range: Range<usize>) {
        let (start, mut left) = (range.start, range.len());
        while left > 0 {
            left -= self.remove_pages(start..start + left).unwrap_or_else(|| {
                self.edit(start, |block, index| {
                    let count = left.min(block.len() - index);
                    block.remove(index..index + count);
                    count
                })
            });
        }
    }

    /// Whether so many elements are worth a clone, rather than being freed or copied one by one.
    #[inline]
    pub fn is_bulk(&self, count: usize) -> bool {
        count > 1 && count * (self.size() / self.len()) > PAGE_BYTES + self.pages.count() * SHARING_COST_BYTES
    }

    /// The number of elements in the first page, which are removed without copying any.
    pub fn first_page_len(&self) -> usize {
        self.pages.iter().next().map_or(0, Page::len)
    }

    /// Frees about `bytes` of a rope that will only be dropped; returns whether any of it is left.
    pub fn dismantle(&mut self, bytes: usize) -> bool {
        let mut freed = 0;
        while freed < bytes && self.len() > 0 {
            let is_shared = Arc::strong_count(&self.pages[0].0) > 1;
            freed += SHARING_COST_BYTES + if is_shared { 0 } else { self.pages[0].size() };
            self.pages.remove(0..1);
        }
        self.len() > 0
    }

    #[inline(never)]
    fn insert_at_full_block(&mut self, index: usize, bytes: usize, put: impl FnOnce(&mut B, usize)) {
        if 0 < index && index < self.len() {
            if self.locate(index).1 > 0 {
                let moved = self.edit(index, B::split_off);
                self.insert_block(index, moved);
            }
            let has_room = |index| accepts(self.locate(index).0.strip(), bytes, BLOCK_ELEMENTS);
            if has_room(index - 1) {
                return self.edit(index - 1, |block, last| put(block, last + 1));
            } else if has_room(index) {
                return self.edit(index, put);
            }
        }
        let mut block = B::default();
        put(&mut block, 0);
        self.insert_block(index, block);
    }

    /// Removes the whole pages that a range starts with, if any, and returns how many elements they had.
    #[inline(always)]
    fn remove_pages(&mut self, range: Range<usize>) -> Option<usize> {
        let (first, 0) = self.pages.locate(range.start) else { return None };
        (range.len() >= self.pages[first].len()).then(|| {
            let end =
                if range.end == self.len() { self.pages.count() } else { self.pages.locate(range.end).0 };
            self.pages.remove(first..end)
        })
    }

    #[inline(always)]
    fn edit_page<T>(&mut self, index: usize, change: impl FnOnce(&mut Counted<B>, usize) -> T) -> T {
        let (nth, index_in_page) = self.pages.locate(index);
        let (outcome, must_split) = self.pages.edit(nth, |page| {
            let page = Arc::make_mut(&mut page.0);
            (change(page, index_in_page), is_too_large(page))
        });
        if must_split {
            self.split_page(nth, index);
        }
        outcome
    }

    /// Cuts a page that has grown at the element `index` until its pieces are within the bounds.
    #[cold]
    fn split_page(&mut self, nth: usize, index: usize) {
        // A rope that grows at an end leaves full pages behind.
        let count = self.pages[nth].0.count();
        let at = match index {
            0 => 1,
            _ if index + 1 >= self.len() => count - 1,
            _ => count / 2,
        };
        let moved = self.pages.edit(nth, |page| Arc::make_mut(&mut page.0).split_off(at));
        self.pages.insert(nth + 1, Page(Arc::new(moved)));
        for nth in [nth + 1, nth] {
            if is_too_large(&self.pages[nth].0) {
                self.split_page(nth, index);
            }
        }
    }
}
