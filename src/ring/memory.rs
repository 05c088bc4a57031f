//! The shared file. It is only ever seen as atomic words, so nothing that the peer does to it is a data race.

use std::io;
use std::ops::Deref;
use std::os::fd::{AsFd, OwnedFd};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering};

use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, fcntl_get_seals, fstat, ftruncate, memfd_create};
use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};

use super::layout::{MAGIC, WORD_BYTES, file_words};

/// 128 KiB each way.
const RING_LINES: usize = 2048;

/// A shared file in memory.
pub struct Mapping(NonNull<[AtomicU64]>);

// SAFETY: it owns its mapping, and hands out only atomics.
unsafe impl Send for Mapping {}

impl Mapping {
    /// Makes a file of two empty rings, which nobody can resize.
    pub fn create() -> io::Result<(Self, OwnedFd)> {
        let file = memfd_create("zedline-ring", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
        ftruncate(&file, (file_words(RING_LINES) * WORD_BYTES) as u64)?;
        fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL)?;
        let mapping = Self::open(&file)?;
        mapping[0].store(MAGIC.to_le(), Ordering::Relaxed);
        Ok((mapping, file))
    }

    /// Maps a file. One that could shrink is refused, as reading past its end would be fatal.
    pub fn open(file: impl AsFd) -> io::Result<Self> {
        if !fcntl_get_seals(&file)?.contains(SealFlags::SHRINK) {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "the ring's file is not sealed"));
        }
        let words = usize::try_from(fstat(&file)?.st_size).map_err(io::Error::other)? / WORD_BYTES;
        let (access, flags) = (ProtFlags::READ | ProtFlags::WRITE, MapFlags::SHARED | MapFlags::POPULATE);
        // SAFETY: the system chooses the address, so nothing is replaced.
        let start = unsafe { mmap(std::ptr::null_mut(), words * WORD_BYTES, access, flags, file, 0) }?;
        Ok(Self(NonNull::slice_from_raw_parts(
            NonNull::new(start.cast()).expect("no mapping is at 0"),
            words,
        )))
    }
}

impl Deref for Mapping {
    type Target = [AtomicU64];

    #[inline]
    fn deref(&self) -> &[AtomicU64] {
        // SAFETY: the words are aligned, mapped until `drop`, backed by a file that cannot shrink, and
        // valid with any contents.
        unsafe { self.0.as_ref() }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the range that `open` mapped, and no borrow of it outlives `self`.
        let _ = unsafe { munmap(self.0.as_ptr().cast(), self.0.len() * WORD_BYTES) };
    }
}
