use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use mimalloc::MiMalloc;

pub(super) static ALLOCATED: AtomicUsize = AtomicUsize::new(0);

/// Bytes held in [`Region`](super::Region)s, and on the heap if [`CountingAllocator`] is installed.
#[inline]
pub fn allocated_bytes() -> usize {
    ALLOCATED.load(Relaxed)
}

/// The server's allocator: mimalloc, with a running total for the memory limit.
pub struct CountingAllocator;

// SAFETY: every call goes to mimalloc with its arguments unchanged.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller upholds the same contract.
        unsafe { MiMalloc.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller upholds the same contract.
        unsafe { MiMalloc.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        ALLOCATED.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller upholds the same contract.
        unsafe { MiMalloc.dealloc(pointer, layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        ALLOCATED.fetch_add(new_size.wrapping_sub(layout.size()), Relaxed);
        // SAFETY: the caller upholds the same contract.
        unsafe { MiMalloc.realloc(pointer, layout, new_size) }
    }
}
