use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;
use std::time::Duration;

use mimalloc::MiMalloc;

const TRIM_INTERVAL: Duration = Duration::from_millis(100);
/// While memory is still being freed it is probably being used again too, so trimming waits, but only so long.
const MAX_BUSY_INTERVALS: u32 = 20;
const TRIM_AFTER_BYTES: usize = 2 << 20;
/// `mi_option_purge_delay`, which the bindings do not name.
const PURGE_DELAY_OPTION: libmimalloc_sys::mi_option_t = 15;

static ALLOCATED: Total = Total::new();
static FREED: Total = Total::new();

/// A running total of bytes. A locked addition costs as much as the allocation that it counts, so the first
/// thread to count, which is the one that runs requests, has a part of its own.
struct Total {
    of_first_thread: AtomicUsize,
    of_others: AtomicUsize,
}

impl Total {
    const fn new() -> Self {
        Self { of_first_thread: AtomicUsize::new(0), of_others: AtomicUsize::new(0) }
    }

    #[inline(always)]
    fn add(&self, bytes: usize) {
        static HAS_FIRST: AtomicBool = AtomicBool::new(false);
        thread_local!(static IS_FIRST: bool = !HAS_FIRST.swap(true, Relaxed));
        if IS_FIRST.with(|&is_first| is_first) {
            self.of_first_thread.store(self.of_first_thread.load(Relaxed).wrapping_add(bytes), Release);
        } else {
            self.of_others.fetch_add(bytes, Release);
        }
    }

    #[inline]
    fn get(&self) -> usize {
        self.of_first_thread.load(Acquire).wrapping_add(self.of_others.load(Acquire))
    }
}

/// Bytes in [`Region`](super::Region)s that are mapped directly.
pub(super) static MAPPED: AtomicUsize = AtomicUsize::new(0);

/// Bytes held in [`Region`](super::Region)s, and on the heap if [`CountingAllocator`] is installed.
#[inline]
pub fn allocated_bytes() -> usize {
    let freed = FREED.get();
    ALLOCATED.get().wrapping_sub(freed) + MAPPED.load(Relaxed)
}

/// Records that memory which [`allocated_bytes`] never included went back to the heap, so that it is trimmed too.
#[inline]
pub fn note_uncounted_free(bytes: usize) {
    ALLOCATED.add(bytes);
    FREED.add(bytes);
}

/// Starts a thread that gives the heap's unused pages back to the system. Left alone, the allocator would
/// do that in the middle of some request, and on an idle server never.
pub fn trim_heap_in_background() -> std::io::Result<()> {
    // SAFETY: options may be set at any time, and this one takes any number of milliseconds.
    unsafe { libmimalloc_sys::mi_option_set(PURGE_DELAY_OPTION, 3_600_000) };
    let trim = || {
        let (mut trimmed_at, mut freed, mut busy_intervals) = (0, 0, 0);
        loop {
            thread::sleep(TRIM_INTERVAL);
            let earlier = std::mem::replace(&mut freed, FREED.get());
            if freed.wrapping_sub(earlier) > TRIM_AFTER_BYTES && busy_intervals < MAX_BUSY_INTERVALS {
                busy_intervals += 1;
            } else if freed.wrapping_sub(trimmed_at) > TRIM_AFTER_BYTES {
                (trimmed_at, busy_intervals) = (freed, 0);
                // SAFETY: any thread may collect, and that touches no block that is in use.
                unsafe { libmimalloc_sys::mi_collect(true) };
            }
        }
    };
    thread::Builder::new().name("trim".into()).spawn(trim).map(drop)
}

/// What the heap sets aside for `bytes`, since it has four sizes for each doubling. Asking for all of it is free.
#[inline]
pub fn heap_size(bytes: usize) -> usize {
    const LARGEST_ROUNDED: usize = 64 << 10;
    let spare_bits = if bytes > LARGEST_ROUNDED { 0 } else { (1 << (bytes | 4).ilog2()) / 4 - 1 };
    (bytes + spare_bits) & !spare_bits
}

/// The server's allocator: mimalloc, with a running total for the memory limit.
pub struct CountingAllocator;

// SAFETY: every call goes to mimalloc with its arguments unchanged.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.add(layout.size());
        // SAFETY: the caller upholds the same contract.
        unsafe { MiMalloc.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.add(layout.size());
        // SAFETY: the caller upholds the same contract.
        unsafe { MiMalloc.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        FREED.add(layout.size());
        // SAFETY: the caller upholds the same contract.
        unsafe { MiMalloc.dealloc(pointer, layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        ALLOCATED.add(new_size);
        FREED.add(layout.size());
        // SAFETY: the caller upholds the same contract.
        unsafe { MiMalloc.realloc(pointer, layout, new_size) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_total_loses_nothing_between_threads() {
        let total = Total::new();
        thread::scope(|scope| {
            (0..4).for_each(|_| _ = scope.spawn(|| (0..10_000).for_each(|_| total.add(3))))
        });
        assert_eq!(total.get(), 120_000);
    }

    #[test]
    fn a_heap_size_is_what_the_heap_gives() {
        for bytes in (32..60_000).step_by(32) {
            // SAFETY: this only computes a size.
            assert_eq!(heap_size(bytes), unsafe { libmimalloc_sys::mi_good_size(bytes) }, "{bytes}");
        }
    }
}
