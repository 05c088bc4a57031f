//! Zeroed memory, from the heap or mapped directly.

use std::alloc::{self, Layout};
use std::ops::{Deref, DerefMut};
use std::ptr::{self, NonNull};
use std::slice;
use std::sync::atomic::Ordering::Relaxed;

use rustix::mm::{self, MapFlags, ProtFlags};

use super::accounting::MAPPED;

/// The largest page size of this architecture.
const PAGE_BYTES: usize = if cfg!(target_arch = "x86_64") { 4 << 10 } else { 64 << 10 };
const MIN_MAPPED_BYTES: usize = 256 << 10;
const CACHE_LINE_BYTES: usize = 64;

/// Zeroed bytes that start on a cache line. A large region is mapped directly, so that it goes back to
/// the system as soon as it is dropped.
///
/// It asks for no huge pages. Prefetching hides most of what they would save, and in a virtual machine
/// the first touch of one can stall for milliseconds.
pub struct Region {
    start: NonNull<u8>,
    len: usize,
}

// SAFETY: a region owns its bytes, as a `Box<[u8]>` does.
unsafe impl Send for Region {}

impl Region {
    /// At least one byte.
    pub fn zeroed(len: usize) -> Self {
        assert!(len > 0);
        let start = match len {
            // SAFETY: the layout is not empty.
            ..MIN_MAPPED_BYTES => unsafe { alloc::alloc_zeroed(layout(len)) },
            _ => map(len.next_multiple_of(PAGE_BYTES)),
        };
        Self { start: NonNull::new(start).unwrap_or_else(|| alloc::handle_alloc_error(layout(len))), len }
    }

    /// The first byte, without borrowing the rest.
    pub fn start(&self) -> NonNull<u8> {
        self.start
    }

    /// Faults in `bytes` from `offset` on, in one system call rather than a page fault for each page.
    /// Returns where that ended.
    pub fn populate(&mut self, offset: usize, bytes: usize) -> usize {
        let offset = offset.min(self.len) / PAGE_BYTES * PAGE_BYTES;
        let end = offset.saturating_add(bytes.max(1)).min(self.len).next_multiple_of(PAGE_BYTES);
        #[cfg(target_os = "linux")]
        if self.len >= MIN_MAPPED_BYTES {
            // SAFETY: the range is within the mapping, whose contents this leaves as they are.
            // If it fails, the pages are backed on first use instead.
            let _ = unsafe {
                mm::madvise(
                    self.start.add(offset).as_ptr().cast(),
                    end - offset,
                    mm::Advice::LinuxPopulateWrite,
                )
            };
        }
        end.min(self.len)
    }

    /// Gives back about `bytes` at the end of a region that is no longer needed, since unmapping a large
    /// one at once takes milliseconds. Returns whether what is left is worth another call.
    pub fn release(&mut self, bytes: usize) -> bool {
        let kept = self.len.saturating_sub(bytes) / PAGE_BYTES * PAGE_BYTES;
        if kept >= MIN_MAPPED_BYTES {
            self.unmap_from(kept);
        }
        kept >= MIN_MAPPED_BYTES
    }

    fn unmap_from(&mut self, offset: usize) {
        let bytes = std::mem::replace(&mut self.len, offset).next_multiple_of(PAGE_BYTES) - offset;
        MAPPED.fetch_sub(bytes, Relaxed);
        // SAFETY: this is the end of the mapping, which `self` no longer covers and nothing borrows.
        let _ = unsafe { mm::munmap(self.start.add(offset).as_ptr().cast(), bytes) };
    }
}

fn layout(len: usize) -> Layout {
    Layout::from_size_align(len, CACHE_LINE_BYTES).expect("a region fits the address space")
}

/// Null if memory is exhausted.
fn map(len: usize) -> *mut u8 {
    MAPPED.fetch_add(len, Relaxed);
    // SAFETY: a fresh anonymous mapping aliases nothing.
    let mapped = unsafe {
        mm::mmap_anonymous(ptr::null_mut(), len, ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE)
    };
    mapped.unwrap_or(ptr::null_mut()).cast()
}

impl Drop for Region {
    fn drop(&mut self) {
        match self.len {
            // SAFETY: `zeroed` allocated it with this layout; a mapped region never gets this short.
            ..MIN_MAPPED_BYTES => unsafe { alloc::dealloc(self.start.as_ptr(), layout(self.len)) },
            _ => self.unmap_from(0),
        }
    }
}

impl Deref for Region {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        // SAFETY: the region owns `len` initialised bytes.
        unsafe { slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }
}

impl DerefMut for Region {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: the region owns `len` initialised bytes, and `self` is borrowed exclusively.
        unsafe { slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
    }
}
