use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::thread;
use std::time::Duration;

use mimalloc::MiMalloc;

const TRIM_INTERVAL: Duration = Duration::from_millis(250);
const TRIM_AFTER_BYTES: usize = 2 << 20;
/// `mi_option_purge_delay`, which the bindings do not name.
const PURGE_DELAY_OPTION: libmimalloc_sys::mi_option_t = 15;

pub(super) static ALLOCATED: AtomicUsize = AtomicUsize::new(0);
static FREED: AtomicUsize = AtomicUsize::new(0);

/// Bytes held in [`Region`](super::Region)s, and on the heap if [`CountingAllocator`] is installed.
#[inline]
pub fn allocated_bytes() -> usize {
    let freed = FREED.load(Acquire);
    ALLOCATED.load(Relaxed).wrapping_sub(freed)
}

/// Starts a thread that gives the heap's unused pages back to the system. Left alone, the allocator would
/// do that in the middle of some request, and on an idle server never.
pub fn trim_heap_in_background() -> std::io::Result<()> {
    // SAFETY: options may be set at any time, and this one takes any number of milliseconds.
    unsafe { libmimalloc_sys::mi_option_set(PURGE_DELAY_OPTION, 3_600_000) };
    let trim = || {
        let mut trimmed_at = 0;
        loop {
            thread::sleep(TRIM_INTERVAL);
            if FREED.load(Relaxed).wrapping_sub(trimmed_at) > TRIM_AFTER_BYTES {
                trimmed_at = FREED.load(Relaxed);
                // SAFETY: any thread may collect, and that touches no block that is in use.
                unsafe { libmimalloc_sys::mi_collect(true) };
            }
        }
    };
    thread::Builder::new().name("trim".into()).spawn(trim).map(drop)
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
        FREED.fetch_add(layout.size(), Release);
        // SAFETY: the caller upholds the same contract.
        unsafe { MiMalloc.dealloc(pointer, layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        ALLOCATED.fetch_add(new_size, Relaxed);
        FREED.fetch_add(layout.size(), Release);
        // SAFETY: the caller upholds the same contract.
        unsafe { MiMalloc.realloc(pointer, layout, new_size) }
    }
}
