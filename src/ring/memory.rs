//! The shared file. It is only ever seen as atomic words, so nothing that the peer does to it is a data race.

use std::io;
use std::ops::Deref;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::atomic::{AtomicU64, Ordering};

use memmap2::{MmapOptions, MmapRaw};
use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, fcntl_get_seals, ftruncate, memfd_create};

use super::layout::{MAGIC, WORD_BYTES, file_words};

/// 128 KiB each way.
const RING_LINES: usize = 2048;

/// A shared file in memory.
pub struct Mapping(MmapRaw);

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
        MmapOptions::new().populate().map_raw(&file.as_fd()).map(Self)
    }
}

impl Deref for Mapping {
    type Target = [AtomicU64];

    #[inline]
    fn deref(&self) -> &[AtomicU64] {
        // SAFETY: the words are aligned, mapped while `self` lives, backed by a file that cannot shrink, and
        // valid with any contents.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), self.0.len() / WORD_BYTES) }
    }
}
