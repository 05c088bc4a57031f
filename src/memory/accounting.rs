//! The global allocator, which counts the bytes in use and returns free pages to the system.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::thread;
use std::time::Duration;

use mimalloc::MiMalloc;

const TRIM_INTERVAL: Duration = Duration::from_millis(100);
/// While memory is still being freed it is probably being used again too, so trimming waits, but only so long.
const MAX_BUSY_INTERVALS: u32 = 20;
const TRIM_AFTER_BYTES: usize = 2 << 20;
/// Up to here the heap rounds a size up to one of four for each doubling.
const LARGEST_ROUNDED: usize = 64 << 10;
/// mimalloc holds on to a size's last empty page for several collections. Forcing one would release it at once, but
/// would also make this thread do the trimming.
const COLLECTIONS_TO_RELEASE: usize = 20;
/// `mi_option_purge_delay`, which the bindings do not name.
const PURGE_DELAY_OPTION: libmimalloc_sys::mi_option_t = 15;

/// Running totals of bytes, which wrap.
static ALLOCATED: AtomicUsize = AtomicUsize::new(0);
static FREED: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// What this thread has allocated and freed under a [`Tally`], and not yet added to the totals.
    static TALLIED: Cell<Option<(usize, usize)>> = const { Cell::new(None) };
}

/// While this lives, its thread counts privately, since an atomic addition costs as much as the allocation
/// that it counts. Other threads see the sum once it is dropped.
pub struct Tally(PhantomData<*const ()>);

impl Tally {
    /// Starts one on this thread.
    #[inline]
    pub fn start() -> Self {
        TALLIED.set(TALLIED.get().or(Some((0, 0))));
        Self(PhantomData)
    }
}

impl Drop for Tally {
    #[inline]
    fn drop(&mut self) {
        if let Some((allocated, freed)) = TALLIED.take() {
            count(allocated, freed);
        }
    }
}

#[inline(always)]
fn count(allocated: usize, freed: usize) {
    if let Some(earlier) = TALLIED.get() {
        return TALLIED.set(Some((earlier.0.wrapping_add(allocated), earlier.1.wrapping_add(freed))));
    }
    if allocated > 0 {
        ALLOCATED.fetch_add(allocated, Relaxed);
    }
    if freed > 0 {
        FREED.fetch_add(freed, Release);
    }
}

/// Bytes in [`Region`](super::Region)s that are mapped directly.
pub(super) static MAPPED: AtomicUsize = AtomicUsize::new(0);

/// Bytes held in [`Region`](super::Region)s, and on the heap if [`CountingAllocator`] is installed.
#[inline]
pub fn allocated_bytes() -> usize {
    let (own_allocated, own_freed) = TALLIED.get().unwrap_or_default();
    let freed = FREED.load(Acquire).wrapping_add(own_freed);
    let heap_bytes = ALLOCATED.load(Relaxed).wrapping_add(own_allocated).wrapping_sub(freed);
    // Memory can be freed here while its allocation is still in another thread's tally.
    heap_bytes.cast_signed().max(0).cast_unsigned() + MAPPED.load(Relaxed)
}

/// Records that memory which [`allocated_bytes`] never included went back to the heap, so that it is trimmed too.
#[inline]
pub fn note_uncounted_free(bytes: usize) {
    count(bytes, bytes);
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
            let earlier = std::mem::replace(&mut freed, FREED.load(Relaxed));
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

/// Hands this thread's empty pages to the trimming thread, which cannot reach them, if much has been freed since
/// it last did. Call it before going to sleep.
pub fn release_empty_pages() {
    thread_local!(static RELEASED_AT: Cell<usize> = const { Cell::new(0) });
    let freed = FREED.load(Relaxed);
    if freed.wrapping_sub(RELEASED_AT.get()) > TRIM_AFTER_BYTES {
        RELEASED_AT.set(freed);
        for _ in 0..COLLECTIONS_TO_RELEASE {
            // SAFETY: any thread may collect, and that touches no block that is in use.
            unsafe { libmimalloc_sys::mi_collect(false) };
        }
    }
}

/// What the heap sets aside for `bytes`, since it has four sizes for each doubling. Asking for all of it is free.
#[inline]
pub fn heap_size(bytes: usize) -> usize {
    let spare_bits = if bytes > LARGEST_ROUNDED { 0 } else { (1 << (bytes | 4).ilog2()) / 4 - 1 };
    (bytes + spare_bits) & !spare_bits
}

/// The server's allocator: mimalloc, with a running total for the memory limit.
pub struct CountingAllocator;

// SAFETY: every call goes to mimalloc, which gives at least the size that was asked for.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size(), 0);
        // SAFETY: the caller upholds the same contract.
        unsafe { MiMalloc.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size(), 0);
        // SAFETY: the caller upholds the same contract.
        unsafe { MiMalloc.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(0, layout.size());
        // SAFETY: the caller upholds the same contract.
        unsafe { MiMalloc.dealloc(pointer, layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        count(new_size, layout.size());
        // A string that is appended to asks for its exact size each time. Spare room, which takes no memory
        // until it is written to, keeps that from copying it again and again.
        let is_outgrown = new_size > LARGEST_ROUNDED
            // SAFETY: mimalloc allocated the block, and it is still in use.
            && new_size > unsafe { libmimalloc_sys::mi_usable_size(pointer.cast()) };
        let size = if is_outgrown { new_size.max(layout.size() + layout.size() / 8) } else { new_size };
        // SAFETY: the caller upholds the same contract, and mimalloc frees a block whatever size it is told.
        unsafe { MiMalloc.realloc(pointer, layout, size) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tally_reaches_the_totals_when_it_ends() {
        // Other tests count too, but only equal amounts, and far less.
        const BYTES: usize = 1 << 50;
        let allocated_here = || (allocated_bytes() + BYTES / 2) / BYTES;
        let allocated_elsewhere = || thread::spawn(allocated_here).join().unwrap();
        let tally = Tally::start();
        count(3 * BYTES, BYTES);
        assert_eq!((allocated_here(), allocated_elsewhere()), (2, 0));
        count(0, 2 * BYTES);
        drop(tally);
        assert_eq!((allocated_here(), FREED.load(Relaxed) / BYTES), (0, 3));
    }

    #[test]
    fn a_block_that_grows_a_little_at_a_time_is_seldom_copied() {
        let layout = |size| Layout::from_size_align(size, 1).unwrap();
        // SAFETY: each call is given the block, and its size, that the one before returned.
        unsafe {
            let (mut block, mut size, mut copied) = (CountingAllocator.alloc(layout(100)), 100, 0);
            while size < 4 << 20 {
                let grown = CountingAllocator.realloc(block, layout(size), size + 100);
                copied += if grown == block { 0 } else { size };
                (block, size) = (grown, size + 100);
            }
            CountingAllocator.dealloc(block, layout(size));
            assert!(copied < 10 * size, "{copied}");
        }
    }

    #[test]
    fn a_heap_size_is_what_the_heap_gives() {
        for bytes in (32..60_000).step_by(32) {
            // SAFETY: this only computes a size.
            assert_eq!(heap_size(bytes), unsafe { libmimalloc_sys::mi_good_size(bytes) }, "{bytes}");
        }
    }
}
