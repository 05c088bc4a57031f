use std::ops::{Index, IndexMut};

const PAGE_ITEMS: usize = 4096;

/// A vector that grows and shrinks a page at a time, so that no push copies more than a page.
pub struct Paged<T> {
    /// The first page stands apart, so that a short vector is one pointer away.
    first: Vec<T>,
    pages: Vec<Vec<T>>,
    len: usize,
}

impl<T> Default for Paged<T> {
    fn default() -> Self {
        Self { first: Vec::new(), pages: Vec::new(), len: 0 }
    }
}

impl<T> Paged<T> {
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
        if self.len / PAGE_ITEMS > self.pages.len() {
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
        self.pages.truncate((self.len + PAGE_ITEMS / 2) / PAGE_ITEMS);
        self.page_mut(self.len).pop()
    }

    /// Removes an item, and moves the last one into its place.
    pub fn swap_remove(&mut self, position: u32) -> T {
        let last = self.pop().expect("the position is in range");
        if position as usize == self.len { last } else { std::mem::replace(&mut self[position], last) }
    }

    /// The items, in order.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.first.iter().chain(self.pages.iter().flatten())
    }

    /// The memory that it holds.
    pub fn allocated_bytes(&self) -> usize {
        (self.first.capacity() + self.pages.len() * PAGE_ITEMS) * size_of::<T>()
            + size_of_val(&self.pages[..])
    }

    /// Starts loading the first items.
    #[inline]
    pub fn prefetch_start(&self) {
        super::prefetch(self.first.as_ptr());
    }

    #[inline]
    fn page_mut(&mut self, position: usize) -> &mut Vec<T> {
        if position < PAGE_ITEMS { &mut self.first } else { &mut self.pages[position / PAGE_ITEMS - 1] }
    }
}

impl<T> Index<u32> for Paged<T> {
    type Output = T;

    #[inline]
    fn index(&self, position: u32) -> &T {
        let page = self.pages.get((position as usize / PAGE_ITEMS).wrapping_sub(1));
        debug_assert!((position as usize) < self.len);
        &page.unwrap_or(&self.first)[position as usize % PAGE_ITEMS]
    }
}

impl<T> IndexMut<u32> for Paged<T> {
    #[inline]
    fn index_mut(&mut self, position: u32) -> &mut T {
        &mut self.page_mut(position as usize)[position as usize % PAGE_ITEMS]
    }
}
