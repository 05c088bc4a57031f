//! Where the blocks of a large set live, behind ids, so that they can move.
//!
//! Blocks of one size class fill that class's pages without gaps: freeing one moves the class's last block
//! into its place. Pages fill mapped chunks the same way. So nothing fragments, and freed memory goes
//! back at once. That costs a partly used page for each class, so a set's first megabyte, and any block
//! too large for a class, comes from the heap instead.

use std::num::NonZero;
use std::ptr::{self, NonNull};

use super::block::Block;
use super::edit::Storage;
use crate::memory::{Paged, Region, heap_size, prefetch};

pub type BlockId = u32;

const CLASS_STEP_BYTES: usize = 64;
/// Larger slots use every other class, which halves how often a growing block moves.
const MAX_FINE_BYTES: usize = 512;
const CLASSES: usize = 64;
const PAGE_BYTES: usize = 32 << 10;
const CHUNK_BYTES: usize = 512 << 10;
const PAGES_PER_CHUNK: usize = CHUNK_BYTES / PAGE_BYTES;
const MAX_SPARE_PAGES: usize = 8;
const HEAP_ONLY_BYTES: usize = if cfg!(test) { 16 << 10 } else { 1 << 20 };
/// Each slot starts with its block's id, for finding the directory entry when it moves.
const OWNER_BYTES: usize = size_of::<BlockId>();

/// A directory entry. It is the only pointer to `size` initialised bytes, unless `size` is 0.
#[derive(Clone, Copy)]
struct Slot {
    start: NonNull<u8>,
    size: u32,
    in_page: bool,
}

// SAFETY: a slot is the only pointer to its bytes, which belong to its arena and to no thread.
unsafe impl Send for Slot {}

impl Slot {
    /// An unused entry. Its address links it to the next one, so that the list of those takes no memory.
    fn free(next: BlockId) -> Self {
        let start = NonNull::without_provenance(NonZero::<usize>::MIN.saturating_add(next as usize));
        Self { start, size: 0, in_page: false }
    }

    #[inline(always)]
    fn bytes(self) -> NonNull<[u8]> {
        NonNull::slice_from_raw_parts(self.start, self.size as usize)
    }

    fn next_free(self) -> BlockId {
        (self.start.addr().get() - 1) as BlockId
    }
}

#[derive(Default)]
struct Class {
    pages: Vec<u32>,
    /// Slots in use in the last page.
    last_page_slots: usize,
}

#[derive(Default)]
pub struct Arena {
    directory: Paged<Slot>,
    /// How many ids are unused, and the first of them.
    free_ids: usize,
    first_free: BlockId,
    live_bytes: usize,
    heap_bytes: usize,
    classes: Vec<Class>,
    chunks: Vec<Region>,
    /// For each page in use, its class and its place in that class's list.
    page_owners: Vec<(u8, u32)>,
    spare_pages: Vec<u32>,
}

impl Arena {
    /// A new block of at least `size` bytes, with any contents. One that `will_grow` past that gets some room.
    pub fn allocate(&mut self, size: usize, will_grow: bool) -> BlockId {
        if self.free_ids == 0 {
            (self.first_free, self.free_ids) = (self.directory.push(Slot::free(0)), 1);
        }
        let id = self.first_free;
        (self.first_free, self.free_ids) = (self.directory[id].next_free(), self.free_ids - 1);
        let exact = (OWNER_BYTES + size).next_multiple_of(CLASS_STEP_BYTES);
        let slot_size = if will_grow || !self.is_for_page(exact) { self.slot_size(size) } else { exact };
        self.directory[id] = self.take_slot(id, slot_size);
        id
    }

    pub fn free(&mut self, id: BlockId) {
        let slot = std::mem::replace(&mut self.directory[id], Slot::free(self.first_free));
        self.release(slot);
        (self.first_free, self.free_ids) = (id, self.free_ids + 1);
    }

    #[inline(always)]
    pub fn bytes(&self, id: BlockId) -> &[u8] {
        // SAFETY: see `Slot`; slots move or change only through `&mut self`.
        &(unsafe { self.directory[id].bytes().as_ref() })[OWNER_BYTES..]
    }

    #[inline(always)]
    pub fn block(&self, id: BlockId) -> Block<'_> {
        Block::new(self.bytes(id))
    }

    #[inline(always)]
    pub fn storage(&mut self, id: BlockId) -> impl Storage {
        Handle { slot: self.directory[id], arena: self, id }
    }

    #[inline]
    pub fn prefetch_slot(&self, id: BlockId) {
        prefetch(&self.directory[id]);
    }

    #[inline]
    pub fn prefetch_directory(&self) {
        self.directory.prefetch_start();
    }

    pub fn is_live(&self, id: BlockId) -> bool {
        self.directory[id].size != 0
    }

    pub fn id_limit(&self) -> u32 {
        self.directory.len() as u32
    }

    /// One bit for each id, set if it is in use.
    pub fn live_ids(&self) -> Vec<u64> {
        let ids = self.directory.len();
        let mut words = vec![u64::MAX; ids / 64];
        words.push((1 << (ids % 64)) - 1);
        if self.free_ids > 0 {
            let unused = self.directory.iter().enumerate().filter(|(_, slot)| slot.size == 0);
            unused.for_each(|(id, _)| words[id / 64] ^= 1 << (id % 64));
        }
        words
    }

    pub fn live_blocks(&self) -> usize {
        self.directory.len() - self.free_ids
    }

    pub fn live_bytes(&self) -> usize {
        self.live_bytes
    }

    pub fn allocated_bytes(&self) -> usize {
        let lists = self.classes.len() * size_of::<Class>();
        self.heap_bytes + self.chunks.len() * CHUNK_BYTES + self.directory.allocated_bytes() + lists
    }

    /// Frees a part of an arena that will only be dropped; returns whether any is left.
    pub fn dismantle(&mut self) -> bool {
        for _ in 0..1024 {
            let Some(slot) = self.directory.pop() else { return self.chunks.pop().is_some() };
            if !slot.in_page {
                self.release(slot);
            }
        }
        true
    }

    #[inline]
    fn slot_size(&self, block_size: usize) -> usize {
        match (OWNER_BYTES + block_size).next_multiple_of(CLASS_STEP_BYTES) {
            size @ ..=MAX_FINE_BYTES => size,
            size if self.is_for_page(size) => size.next_multiple_of(2 * CLASS_STEP_BYTES),
            size => heap_size(size),
        }
    }

    #[inline]
    fn is_for_page(&self, size: usize) -> bool {
        size <= CLASSES * CLASS_STEP_BYTES && self.live_bytes > HEAP_ONLY_BYTES
    }

    #[inline(never)]
    fn resize(&mut self, id: BlockId, block_size: usize) -> Slot {
        let (old, new) = (self.directory[id], self.take_slot(id, self.slot_size(block_size)));
        // SAFETY: two distinct live slots, each at least as long as the copy.
        unsafe {
            ptr::copy_nonoverlapping(old.start.as_ptr(), new.start.as_ptr(), old.size.min(new.size) as usize)
        };
        self.directory[id] = new;
        self.release(old);
        self.directory[id]
    }

    fn take_slot(&mut self, id: BlockId, size: usize) -> Slot {
        let in_page = self.is_for_page(size);
        self.live_bytes += size;
        let start = if in_page {
            self.push_slot(size)
        } else {
            self.heap_bytes += size;
            NonNull::from(Box::leak(vec![0u8; size].into_boxed_slice())).cast()
        };
        // SAFETY: the new slot is unshared, and longer than an id.
        unsafe { start.cast().write_unaligned(id) };
        Slot { start, size: size as u32, in_page }
    }

    /// Gives back a slot that the directory has dropped.
    fn release(&mut self, slot: Slot) {
        let size = slot.size as usize;
        self.live_bytes -= size;
        if !slot.in_page {
            self.heap_bytes -= size;
            // SAFETY: `take_slot` leaked this box, or it is empty; nothing else points to it.
            return drop(unsafe { Box::from_raw(ptr::slice_from_raw_parts_mut(slot.start.as_ptr(), size)) });
        }
        let class = &mut self.classes[class_of(size)];
        class.last_page_slots -= 1;
        let (page, index) = (*class.pages.last().expect("the class has this slot"), class.last_page_slots);
        let last = self.address(page, index * size);
        if last != slot.start {
            // SAFETY: `last` is a live slot of this size, and `slot` an unused one.
            unsafe { self.relocate(last, slot.start, size) };
        }
        if index == 0 {
            let class = &mut self.classes[class_of(size)];
            class.pages.pop();
            class.last_page_slots = PAGE_BYTES / size;
            self.release_page(page);
        }
    }

    fn push_slot(&mut self, size: usize) -> NonNull<u8> {
        self.classes.resize_with(CLASSES, Class::default);
        let class = &self.classes[class_of(size)];
        if class.pages.is_empty() || (class.last_page_slots + 1) * size > PAGE_BYTES {
            let page = self.take_page();
            let class = &mut self.classes[class_of(size)];
            self.page_owners[page as usize] = (class_of(size) as u8, class.pages.len() as u32);
            class.pages.push(page);
            class.last_page_slots = 0;
        }
        let class = &mut self.classes[class_of(size)];
        let (page, index) = (*class.pages.last().expect("a page was added"), class.last_page_slots);
        class.last_page_slots += 1;
        self.address(page, index * size)
    }

    fn take_page(&mut self) -> u32 {
        self.spare_pages.pop().unwrap_or_else(|| {
            if self.page_owners.len() == self.chunks.len() * PAGES_PER_CHUNK {
                self.chunks.push(Region::zeroed(CHUNK_BYTES));
            }
            let page = self.page_owners.len();
            self.chunks[page / PAGES_PER_CHUNK].populate(page % PAGES_PER_CHUNK * PAGE_BYTES, PAGE_BYTES);
            self.page_owners.push((0, 0));
            self.page_owners.len() as u32 - 1
        })
    }

    /// Keeps a few spare pages; beyond those, the highest page moves down so that chunks empty out.
    fn release_page(&mut self, page: u32) {
        self.spare_pages.push(page);
        if self.spare_pages.len() <= MAX_SPARE_PAGES {
            return;
        }
        let (class, place) = self.page_owners.pop().expect("spare pages are counted");
        let highest = self.page_owners.len() as u32;
        let spare = self.spare_pages.iter().position(|&spare| spare == highest).unwrap_or(MAX_SPARE_PAGES);
        let target = self.spare_pages.swap_remove(spare);
        if target != highest {
            self.page_owners[target as usize] = (class, place);
            let size = (usize::from(class) + 1) * CLASS_STEP_BYTES;
            let Class { pages, last_page_slots } = &mut self.classes[usize::from(class)];
            pages[place as usize] = target;
            let slots = if place as usize + 1 == pages.len() { *last_page_slots } else { PAGE_BYTES / size };
            for offset in (0..slots).map(|index| index * size) {
                // SAFETY: these are the live slots of `highest`, and `target` is unused.
                unsafe { self.relocate(self.address(highest, offset), self.address(target, offset), size) };
            }
        }
        self.chunks.truncate(self.page_owners.len().div_ceil(PAGES_PER_CHUNK));
    }

    /// # Safety
    /// `from` must be a live slot of `size` bytes, and `to` an unused one.
    unsafe fn relocate(&mut self, from: NonNull<u8>, to: NonNull<u8>, size: usize) {
        // SAFETY: by the contract the two do not overlap, and `from` starts with its id.
        let id = unsafe {
            ptr::copy_nonoverlapping(from.as_ptr(), to.as_ptr(), size);
            to.cast::<BlockId>().read_unaligned()
        };
        self.directory[id].start = to;
    }

    fn address(&self, page: u32, offset: usize) -> NonNull<u8> {
        let chunk = &self.chunks[page as usize / PAGES_PER_CHUNK];
        // SAFETY: an offset within a page stays within its chunk.
        unsafe { chunk.start().add(page as usize % PAGES_PER_CHUNK * PAGE_BYTES + offset) }
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        while self.dismantle() {}
    }
}

fn class_of(slot_size: usize) -> usize {
    slot_size / CLASS_STEP_BYTES - 1
}

struct Handle<'a> {
    arena: &'a mut Arena,
    id: BlockId,
    /// The block's directory entry, which only this handle can change.
    slot: Slot,
}

impl Storage for Handle<'_> {
    #[inline(always)]
    fn bytes(&self) -> &[u8] {
        // SAFETY: see `Slot`; the handle borrows the whole arena.
        &(unsafe { self.slot.bytes().as_ref() })[OWNER_BYTES..]
    }

    #[inline(always)]
    fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: see `Slot`; the handle borrows the whole arena exclusively.
        &mut (unsafe { self.slot.bytes().as_mut() })[OWNER_BYTES..]
    }

    #[inline(always)]
    fn fit(&mut self, size: usize) {
        let held = self.slot.size as usize;
        // Slack for about two entries, so that a block that hovers around one size does not move each time.
        let slack = || 2 * size / self.block().len().clamp(12, 64);
        if OWNER_BYTES + size > held || self.arena.slot_size(size + slack()) < held {
            self.slot = self.arena.resize(self.id, size);
        }
    }
}
