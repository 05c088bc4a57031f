use std::ops::{Index, IndexMut};

const PAGE_ITEMS: usize = 4096;

/// A vector that grows and shrinks a page at a time, so that no push copies more than a page.
pub struct Paged<T> {
    pages: Vec<Vec<T>>,
    len: usize,
}

impl<T> Default for Paged<T> {
    fn default() -> Self {
        Self { pages: Vec::new(), len: 0 }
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
        let page = self.len / PAGE_ITEMS;
        if page == self.pages.len() {
            self.pages.reserve_exact(usize::from(page == 0));
            self.pages.push(Vec::with_capacity(if page == 0 { 2 } else { PAGE_ITEMS }));
        }
        self.pages[page].push(item);
        self.len += 1;
        self.len as u32 - 1
    }

    /// Removes the last item.
    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        self.len = self.len.checked_sub(1)?;
        // Half a page of slack, so that a length that hovers at a boundary does not allocate each time.
        self.pages.truncate((self.len + PAGE_ITEMS / 2) / PAGE_ITEMS + 1);
        self.pages[self.len / PAGE_ITEMS].pop()
    }

    /// Removes an item, and moves the last one into its place.
    pub fn swap_remove(&mut self, position: u32) -> T {
        let last = self.pop().expect("the position is in range");
        if position as usize == self.len { last } else { std::mem::replace(&mut self[position], last) }
    }

    /// The items, in order.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.pages.iter().flatten()
    }

    /// The memory that it holds.
    pub fn allocated_bytes(&self) -> usize {
        self.pages.iter().map(|page| page.capacity() * size_of::<T>() + size_of::<Vec<T>>()).sum()
    }
}

impl<T> Index<u32> for Paged<T> {
    type Output = T;

    #[inline]
    fn index(&self, position: u32) -> &T {
        &self.pages[position as usize / PAGE_ITEMS][position as usize % PAGE_ITEMS]
    }
}

impl<T> IndexMut<u32> for Paged<T> {
    #[inline]
    fn index_mut(&mut self, position: u32) -> &mut T {
        &mut self.pages[position as usize / PAGE_ITEMS][position as usize % PAGE_ITEMS]
    }
}
