//! A vector in pages.

use std::ops::{Index, IndexMut};

/// Less capacity than this is not worth giving back.
const MIN_SHRUNK_BYTES: usize = 512;

/// A vector that grows and shrinks a page at a time, so that no push copies more than a page.
pub struct Paged<T, const PAGE_ITEMS: usize = 4096> {
    /// The items until they outgrow a page, so that a short vector is one pointer away.
    short: Vec<T>,
    pages: Vec<Vec<T>>,
    len: usize,
}

impl<T, const PAGE_ITEMS: usize> Default for Paged<T, PAGE_ITEMS> {
    fn default() -> Self {
        Self { short: Vec::new(), pages: Vec::new(), len: 0 }
    }
}

impl<T, const PAGE_ITEMS: usize> Paged<T, PAGE_ITEMS> {
    /// The number of items.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Appends an item and returns its position.
    #[inline]
    pub fn push(&mut self, item: T) -> u32 {
        if self.len == PAGE_ITEMS * self.pages.len().max(1) {
            self.pages.extend((!self.short.is_empty()).then(|| std::mem::take(&mut self.short)));
            self.pages.push(Vec::with_capacity(PAGE_ITEMS));
        }
        self.page_mut(self.len).push(item);
        self.len += 1;
        self.len as u32 - 1
    }

    /// Removes the last item.
    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        self.len = self.len.checked_sub(1)?;
        // Half a page of slack, so that a length that hovers at a boundary does not allocate each time.
        self.pages.truncate((self.len + PAGE_ITEMS / 2) / PAGE_ITEMS + 1);
        let (len, page) = (self.len, self.page_mut(self.len));
        let item = page.pop();
        if len < page.capacity() / 4 && page.capacity() * size_of::<T>() > MIN_SHRUNK_BYTES {
            self.shorten();
        }
        item
    }

    /// Removes an item, and moves the last one into its place.
    pub fn swap_remove(&mut self, position: u32) -> T {
        let last = self.pop().expect("the position is in range");
        if position as usize == self.len { last } else { std::mem::replace(&mut self[position], last) }
    }

    /// The items, in order.
    pub fn iter(&self) -> impl Iterator<Item = &T> + Clone {
        self.short.iter().chain(self.pages.iter().flatten())
    }

    /// The memory that it holds.
    pub fn allocated_bytes(&self) -> usize {
        (self.short.capacity() + self.pages.len() * PAGE_ITEMS) * size_of::<T>()
            + size_of_val(&self.pages[..])
    }

    /// Prefetches the first items.
    #[inline]
    pub fn prefetch_start(&self) {
        super::prefetch(self.short.as_ptr());
    }

    /// Moves what is left of the first page to an allocation that suits it.
    #[cold]
    fn shorten(&mut self) {
        let mut short = Vec::with_capacity((2 * self.len).next_power_of_two());
        short.append(self.page_mut(0));
        (self.short, self.pages) = (short, Vec::new());
    }

    #[inline(always)]
    fn page_mut(&mut self, position: usize) -> &mut Vec<T> {
        self.pages.get_mut(position / PAGE_ITEMS).unwrap_or(&mut self.short)
    }
}

impl<T, const PAGE_ITEMS: usize> Index<u32> for Paged<T, PAGE_ITEMS> {
    type Output = T;

    #[inline(always)]
    fn index(&self, position: u32) -> &T {
        match self.pages.get(position as usize / PAGE_ITEMS) {
            Some(page) => &page[position as usize % PAGE_ITEMS],
            None => &self.short[position as usize],
        }
    }
}

impl<T, const PAGE_ITEMS: usize> IndexMut<u32> for Paged<T, PAGE_ITEMS> {
    #[inline(always)]
    fn index_mut(&mut self, position: u32) -> &mut T {
        &mut self.page_mut(position as usize)[position as usize % PAGE_ITEMS]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_its_items_across_pages_both_ways() {
        const PAGE_ITEMS: usize = 16;
        let mut paged = Paged::<_, PAGE_ITEMS>::default();
        for len in [10, 3 * PAGE_ITEMS, PAGE_ITEMS, PAGE_ITEMS + 1, 0, 2 * PAGE_ITEMS + 1] {
            (paged.len()..len).for_each(|item| assert_eq!(paged.push(item), item as u32));
            (len..paged.len()).rev().for_each(|item| assert_eq!(paged.pop(), Some(item)));
            assert!(paged.iter().copied().eq(0..len) && (0..len).all(|item| paged[item as u32] == item));
        }
    }

    #[test]
    fn gives_memory_back_down_to_the_last_items() {
        let mut paged = Paged::<usize>::default();
        for len in [4000, 10_000, 10_000] {
            (paged.len()..len).for_each(|item| _ = paged.push(item));
            (3..len).rev().for_each(|item| assert_eq!(paged.pop(), Some(item)));
            assert!(paged.iter().copied().eq(0..3) && paged.allocated_bytes() <= MIN_SHRUNK_BYTES);
        }
    }
}
