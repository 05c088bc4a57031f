use std::alloc::{self, Layout};
use std::ops::{Deref, DerefMut};
use std::ptr::{self, NonNull};
use std::slice;
use std::sync::atomic::Ordering::Relaxed;

use rustix::mm::{self, MapFlags, ProtFlags};

use super::accounting::ALLOCATED;

/// The size of a transparent huge page.
pub const HUGE_PAGE_BYTES: usize = 2 << 20;
/// The largest page size of any supported system.
const PAGE_BYTES: usize = 64 << 10;
const MIN_MAPPED_BYTES: usize = 256 << 10;
const CACHE_LINE_BYTES: usize = 64;

/// Zeroed bytes that start on a cache line. A large region is mapped directly, so that it can use huge
/// pages and goes back to the system as soon as it is dropped.
pub struct Region {
    start: NonNull<u8>,
    len: usize,
}

impl Region {
    /// At least one byte.
    pub fn zeroed(len: usize) -> Self {
        assert!(len > 0);
        let start = match len {
            // SAFETY: the layout is not empty.
            ..MIN_MAPPED_BYTES => unsafe { alloc::alloc_zeroed(layout(len)) },
            _ => map(len),
        };
        Self { start: NonNull::new(start).unwrap_or_else(|| alloc::handle_alloc_error(layout(len))), len }
    }

    /// The first byte, without borrowing the rest.
    pub fn start(&self) -> NonNull<u8> {
        self.start
    }
}

fn layout(len: usize) -> Layout {
    Layout::from_size_align(len, CACHE_LINE_BYTES).expect("a region fits the address space")
}

/// Maps `len` bytes at a huge-page boundary; null if memory is exhausted.
fn map(len: usize) -> *mut u8 {
    let len = len.next_multiple_of(PAGE_BYTES);
    let access = ProtFlags::READ | ProtFlags::WRITE;
    // SAFETY: a fresh anonymous mapping aliases nothing.
    let Ok(mapped) =
        (unsafe { mm::mmap_anonymous(ptr::null_mut(), len + HUGE_PAGE_BYTES, access, MapFlags::PRIVATE) })
    else {
        return ptr::null_mut();
    };
    ALLOCATED.fetch_add(len, Relaxed);
    let lead = mapped.addr().wrapping_neg() % HUGE_PAGE_BYTES;
    // SAFETY: the two trimmed ends lie inside the new mapping, and nothing refers to them.
    // A failure only wastes address space or forgoes huge pages.
    unsafe {
        let start = mapped.byte_add(lead);
        let _ = mm::munmap(mapped, lead);
        let _ = mm::munmap(start.byte_add(len), HUGE_PAGE_BYTES - lead);
        #[cfg(target_os = "linux")]
        let _ = mm::madvise(start, len, mm::Advice::LinuxHugepage);
        start.cast()
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        if self.len < MIN_MAPPED_BYTES {
            // SAFETY: `zeroed` allocated it with this layout.
            return unsafe { alloc::dealloc(self.start.as_ptr(), layout(self.len)) };
        }
        let len = self.len.next_multiple_of(PAGE_BYTES);
        ALLOCATED.fetch_sub(len, Relaxed);
        // SAFETY: `map` mapped exactly this range, and no borrow of it outlives `self`.
        let _ = unsafe { mm::munmap(self.start.as_ptr().cast(), len) };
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
