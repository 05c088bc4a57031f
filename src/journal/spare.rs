//! The room that a full disk can still give: first the history, and then a reserve that is kept for removals.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::{Disk, DiskFile, History, Name};

pub(super) const MIN_RESERVE_BYTES: u64 = 256 << 10;
/// The end of the reserve, which only a [`Claim::Rescue`] may take.
const RESCUE_BYTES: u64 = 64 << 10;
/// The reserve is released a little at a time, as another process could take what lies free.
const RELEASE_BYTES: u64 = 32 << 10;

/// What room is wanted for, which decides how much of the reserve it may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Claim {
    /// A write that may add data. It gets none, and is refused until the reserve is whole.
    Growth,
    /// A write that only removes data, a write of a transaction that was admitted whole, or a snapshot. It gets
    /// all but the end of the reserve.
    Removal,
    /// A flush or a snapshot of no keys, which together can empty any directory, or a record that must not be
    /// lost. It gets all.
    Rescue,
}

impl Claim {
    /// The claim of writes other than a flush.
    #[inline]
    pub fn of_writes(may_grow: bool) -> Self {
        if may_grow { Self::Growth } else { Self::Removal }
    }

    /// The claim of a snapshot. One that has keys may not fit, so it must leave the room that a flush needs.
    pub fn of_snapshot(keys: usize) -> Self {
        if keys == 0 { Self::Rescue } else { Self::Removal }
    }
}

struct Reserve {
    file: Option<Arc<dyn DiskFile>>,
    bytes: u64,
    /// Its size when it is whole.
    whole_bytes: u64,
}

/// A directory's history and its reserve. Any thread may use it.
pub struct Spare {
    disk: Arc<dyn Disk>,
    history: History,
    reserve: Mutex<Reserve>,
    is_whole: AtomicBool,
}

impl Spare {
    /// Takes over the reserve as the last run left it, which on a full disk may be less than whole.
    pub(super) fn open(disk: Arc<dyn Disk>, history: History) -> io::Result<Self> {
        let bytes = disk.find(Name::Reserve)?.map_or(Ok(0), |file| file.size())?;
        let file = disk.open(&Name::Reserve.to_string()).ok();
        // A copy of the directory may have made it sparse.
        file.iter().filter(|_| bytes > 0).for_each(|file| _ = file.allocate(0..bytes));
        let reserve = Reserve { file, bytes, whole_bytes: bytes.max(MIN_RESERVE_BYTES) };
        Ok(Self { disk, history, is_whole: (bytes == reserve.whole_bytes).into(), reserve: reserve.into() })
    }

    /// The files from before the last snapshot.
    pub fn history(&self) -> &History {
        &self.history
    }

    #[inline]
    pub(super) fn is_whole(&self) -> bool {
        self.is_whole.load(Relaxed)
    }

    /// The room that is free, or taken by history.
    pub(super) fn available_bytes(&self) -> io::Result<u64> {
        Ok(self.disk.room()?.free_bytes.saturating_add(self.history.bytes()))
    }

    /// Repeats an `attempt` that needs about `bytes` and finds the disk full, for as long as room can be made.
    pub(super) fn make_room<T>(
        &self,
        claim: Claim,
        bytes: u64,
        mut attempt: impl FnMut() -> io::Result<T>,
    ) -> io::Result<T> {
        loop {
            let outcome = attempt();
            let could_fit = || {
                let reserve = self.reserve.lock();
                self.available_bytes().is_ok_and(|it| it.saturating_add(reserve.bytes_for(claim)) >= bytes)
            };
            let is_retried = outcome.as_ref().is_err_and(is_disk_full)
                && could_fit()
                && (self.history.drop_oldest() || self.release(claim));
            if !is_retried {
                return outcome;
            }
        }
    }

    fn release(&self, claim: Claim) -> bool {
        let reserve = &mut *self.reserve.lock();
        let left = reserve.bytes - reserve.bytes_for(claim).min(RELEASE_BYTES);
        let is_released =
            left < reserve.bytes && reserve.file.as_ref().is_some_and(|it| it.truncate(left).is_ok());
        if is_released {
            reserve.bytes = left;
            self.is_whole.store(false, Relaxed);
        }
        is_released
    }

    /// Makes the reserve whole again, if there is room.
    pub(super) fn refill(&self) -> io::Result<()> {
        let whole_bytes = self.reserve.lock().whole_bytes;
        self.resize(whole_bytes)
    }

    /// Takes back as much of the reserve as lies free, such as what a failed snapshot drew on, before another
    /// process fills it.
    pub(super) fn reclaim(&self) {
        let Reserve { file: Some(file), bytes, whole_bytes } = &mut *self.reserve.lock() else { return };
        let mut step = self.disk.room().map_or(0, |room| room.free_bytes).min(*whole_bytes - *bytes);
        // Some file systems cannot allocate all that they report as free.
        while step > 0 && file.allocate_or_undo(*bytes..*bytes + step).is_err() {
            step /= 2;
        }
        *bytes += step;
        self.is_whole.store(bytes == whole_bytes, Relaxed);
    }

    /// Gives the reserve this size, at which it counts as whole. A failure leaves it as it was.
    pub(super) fn resize(&self, bytes: u64) -> io::Result<()> {
        let missing = bytes.saturating_sub(self.reserve.lock().bytes);
        // An attempt that is bound to fail would take the last free room from the log for a moment.
        if missing > 0 && self.available_bytes()? < missing {
            return Err(io::Error::new(ErrorKind::StorageFull, "the rest of the disk is kept for removals"));
        }
        self.make_room(Claim::Growth, missing, || {
            let reserve = &mut *self.reserve.lock();
            let file = match &reserve.file {
                Some(file) => file,
                None => reserve.file.insert(self.disk.create(&Name::Reserve.to_string())?),
            };
            if bytes > reserve.bytes {
                file.allocate_or_undo(reserve.bytes..bytes)?;
            } else if bytes < reserve.bytes {
                file.truncate(bytes)?;
            }
            (reserve.bytes, reserve.whole_bytes) = (bytes, bytes);
            self.is_whole.store(true, Relaxed);
            Ok(())
        })
    }
}

impl Reserve {
    fn bytes_for(&self, claim: Claim) -> u64 {
        match claim {
            Claim::Growth => 0,
            Claim::Removal => self.bytes.saturating_sub(RESCUE_BYTES),
            Claim::Rescue => self.bytes,
        }
    }
}

pub(super) fn is_disk_full(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
}
