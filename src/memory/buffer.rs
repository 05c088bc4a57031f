//! Bytes in transit, which do not count as data.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::allocated_bytes;

static BUFFER_BYTES: AtomicUsize = AtomicUsize::new(0);

/// What `--maxmemory` limits: all that is allocated, less the [`Buffer`]s, which have limits of their own.
#[inline]
pub fn data_bytes() -> usize {
    allocated_bytes().saturating_sub(BUFFER_BYTES.load(Relaxed))
}

/// A `Vec<u8>` on its way to or from a socket or the disk, whose capacity is left out of [`data_bytes`].
#[derive(Debug, Default)]
pub struct Buffer {
    bytes: Vec<u8>,
    /// Its share of `BUFFER_BYTES`.
    counted: usize,
}

/// A [`Buffer`] that is being changed. Its capacity is counted again when this is dropped.
pub struct BufferMut<'a>(&'a mut Buffer);

/// Leaves memory that is in no [`Buffer`], but has a limit of its own too, out of [`data_bytes`].
#[derive(Debug, Default)]
pub struct Exemption(usize);

impl Exemption {
    /// States how much that is now.
    #[inline]
    pub fn set(&mut self, bytes: usize) {
        if bytes != self.0 {
            BUFFER_BYTES.fetch_add(bytes.wrapping_sub(std::mem::replace(&mut self.0, bytes)), Relaxed);
        }
    }
}

impl Drop for Exemption {
    fn drop(&mut self) {
        self.set(0);
    }
}

impl Buffer {
    /// The way to change it.
    #[inline(always)]
    pub fn edit(&mut self) -> BufferMut<'_> {
        BufferMut(self)
    }

    #[cold]
    fn count(&mut self, capacity: usize) {
        BUFFER_BYTES.fetch_add(capacity.wrapping_sub(self.counted), Relaxed);
        self.counted = capacity;
    }
}

impl Deref for Buffer {
    type Target = Vec<u8>;

    #[inline(always)]
    fn deref(&self) -> &Vec<u8> {
        &self.bytes
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Buffer {
    #[inline]
    fn drop(&mut self) {
        if self.counted > 0 {
            self.bytes = Vec::new();
            self.count(0);
        }
    }
}

impl Deref for BufferMut<'_> {
    type Target = Vec<u8>;

    #[inline(always)]
    fn deref(&self) -> &Vec<u8> {
        &self.0.bytes
    }
}

impl DerefMut for BufferMut<'_> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Vec<u8> {
        &mut self.0.bytes
    }
}

impl Drop for BufferMut<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.0.bytes.capacity() != self.0.counted {
            self.0.count(self.0.bytes.capacity());
        }
    }
}
