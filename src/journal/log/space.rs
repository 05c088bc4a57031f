//! Disk space that is set aside for the log before the writes that need it run. A position counts the log's
//! bytes across segments.

use std::io;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::journal::{DiskFile, Header};

pub struct Space {
    /// The position up to which there is room. It changes only under the lock, and never falls.
    limit: AtomicU64,
    /// The last segment, and the position of its offset 0.
    segment: Mutex<(Arc<dyn DiskFile>, u64)>,
    /// Whether the log has said that the disk is full, since there was last room to spare.
    has_warned: AtomicBool,
}

impl Space {
    /// No room yet, in a segment of `len` bytes.
    pub fn new(file: Arc<dyn DiskFile>, len: u64) -> Self {
        Self { limit: AtomicU64::new(len), segment: Mutex::new((file, 0)), has_warned: false.into() }
    }

    #[inline]
    pub fn limit(&self) -> u64 {
        self.limit.load(Acquire)
    }

    /// Makes room up to `needed`, and while at it, if the disk allows, for `extra` bytes more.
    #[inline]
    pub fn reserve(&self, needed: u64, extra: u64) -> io::Result<()> {
        if needed <= self.limit() { Ok(()) } else { self.extend(needed, extra) }
    }

    #[cold]
    fn extend(&self, needed: u64, extra: u64) -> io::Result<()> {
        let Err(error) = self.grow(needed + extra) else {
            self.has_warned.fetch_and(extra == 0, Relaxed);
            return Ok(());
        };
        if !self.has_warned.swap(true, Relaxed) {
            tracing::warn!("the log cannot grow, and writes that find no room are refused: {error}");
        }
        self.grow(needed)
    }

    fn grow(&self, wanted: u64) -> io::Result<()> {
        let (file, origin) = &*self.lock();
        let limit = self.limit();
        if wanted > limit {
            // An attempt that fails may have taken all that the disk had left.
            file.allocate(limit - origin..wanted - origin)
                .inspect_err(|_| _ = file.truncate(limit - origin))?;
            self.limit.store(wanted, Release);
        }
        Ok(())
    }

    /// Gives a new segment as much room as is left after `position`.
    pub fn allocate_in(&self, file: &dyn DiskFile, position: u64) -> io::Result<()> {
        match self.limit().saturating_sub(position) {
            0 => Ok(()),
            room => file.allocate(Header::BYTES as u64..Header::BYTES as u64 + room),
        }
    }

    /// Moves the room that is left after `position` to a new segment, if that succeeds and so does `publish`.
    pub fn move_to(
        &self,
        file: &Arc<dyn DiskFile>,
        position: u64,
        publish: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        let (mut segment, origin) = (self.lock(), position - Header::BYTES as u64);
        self.allocate_in(&**file, position)?;
        publish()?;
        *segment = (Arc::clone(file), origin);
        Ok(())
    }

    fn lock(&self) -> MutexGuard<'_, (Arc<dyn DiskFile>, u64)> {
        self.segment.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
