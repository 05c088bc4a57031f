//! The buffers that the kernel receives into. A socket takes one only when bytes arrive, so a silent one holds none.

use std::io;

use io_uring::IoUring;
use io_uring::types::BufRingEntry;
use memmap2::{MmapOptions, MmapRaw};

pub const GROUP: u16 = 0;
pub const COUNT: u16 = 256;
/// Not a power of two, or the starts of all buffers would compete for a few sets of the cache.
const BUFFER_BYTES: usize = (8 << 10) + 64;
/// The kernel's list of free buffers comes first in the mapping, and the buffers follow it.
const LIST_BYTES: usize = COUNT as usize * size_of::<BufRingEntry>();

pub struct Buffers {
    memory: MmapRaw,
    /// How many buffers have ever been put on the list.
    tail: u16,
}

impl Buffers {
    /// # Safety
    /// `ring` must not be entered once the result is dropped.
    pub unsafe fn register(ring: &IoUring) -> io::Result<Self> {
        let memory =
            MmapOptions::new().len(LIST_BYTES + usize::from(COUNT) * BUFFER_BYTES).map_anon()?.into();
        let mut buffers = Self { memory, tail: 0 };
        // SAFETY: the list starts a page and has room for `COUNT` entries. The kernel uses it only while
        // the ring is entered, which the caller does not do after the mapping is gone.
        unsafe {
            ring.submitter().register_buf_ring_with_flags(buffers.memory.as_ptr() as u64, COUNT, GROUP, 0)
        }?;
        (0..COUNT).for_each(|id| buffers.recycle(id, 0, |_| {}));
        Ok(buffers)
    }

    /// Shows `read` the bytes that a completion has reported in a buffer, and then gives it back to the kernel.
    #[inline]
    pub fn recycle(&mut self, id: u16, length: usize, read: impl FnOnce(&[u8])) {
        assert!(id < COUNT && length <= BUFFER_BYTES);
        let list = self.memory.as_mut_ptr().cast::<BufRingEntry>();
        // SAFETY: the buffer and the entry are within the mapping, which is initialized and aligned. The
        // kernel touches either only while this thread is in the ring, and so not during this call.
        unsafe {
            let buffer = self.memory.as_mut_ptr().add(LIST_BYTES + usize::from(id) * BUFFER_BYTES);
            read(std::slice::from_raw_parts(buffer, length));
            let entry = &mut *list.add(usize::from(self.tail % COUNT));
            entry.set_addr(buffer as u64);
            entry.set_len(BUFFER_BYTES as u32);
            entry.set_bid(id);
            self.tail = self.tail.wrapping_add(1);
            BufRingEntry::publish_tail(list, self.tail);
        }
    }
}
