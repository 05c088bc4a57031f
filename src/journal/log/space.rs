//! Disk space that is set aside for the log before the writes that need it run. A position counts the log's
//! bytes across segments.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use parking_lot::Mutex;

use super::Segment;
use crate::journal::spare::is_disk_full;
use crate::journal::{Claim, DiskFile, Header, Spare, Usage};

pub struct Space {
    /// The position up to which room is allocated. It changes only while `tail` is locked.
    limit: AtomicU64,
    /// The position beyond which writes that add data would take the next snapshot's room.
    ceiling: AtomicU64,
    tail: Mutex<Tail>,
    /// The last sizes that were reported, with the position at which they held.
    usage: Mutex<Option<(Usage, u64)>>,
    /// Whether the log has said that the disk is full, since there was last room to spare.
    has_warned: AtomicBool,
    pub spare: Arc<Spare>,
}

/// The last segment.
struct Tail {
    file: Arc<dyn DiskFile>,
    /// The position of its offset 0.
    origin: u64,
}

impl Space {
    /// Starts with no room allocated beyond the last record of `segment`.
    pub fn new(segment: &Segment, spare: Arc<Spare>) -> Self {
        Self {
            limit: segment.end.into(),
            ceiling: u64::MAX.into(),
            tail: Mutex::new(Tail { file: Arc::clone(&segment.file), origin: 0 }),
            usage: Mutex::new(None),
            has_warned: false.into(),
            spare,
        }
    }

    #[inline]
    pub fn limit(&self) -> u64 {
        self.limit.load(Acquire)
    }

    pub fn ceiling(&self) -> u64 {
        self.ceiling.load(Relaxed)
    }

    /// Makes room up to `needed` for a log that ends at `position`.
    #[inline]
    pub fn reserve(&self, position: u64, needed: u64, claim: Claim) -> io::Result<()> {
        let is_allowed = claim != Claim::Growth || needed <= self.ceiling() && self.spare.is_whole();
        if is_allowed && needed <= self.limit() { Ok(()) } else { self.extend(position, needed, claim) }
    }

    #[cold]
    fn extend(&self, position: u64, needed: u64, claim: Claim) -> io::Result<()> {
        let allowed = if claim == Claim::Growth { self.allow_growth(position, needed) } else { Ok(()) };
        let missing = needed.saturating_sub(self.limit());
        let extended = allowed.and_then(|()| self.spare.make_room(claim, missing, || self.grow(needed)));
        extended.inspect_err(|error| {
            if !self.has_warned.swap(true, Relaxed) {
                tracing::warn!("the log cannot grow, and writes that find no room are refused: {error}");
            }
        })
    }

    /// Looks at the disk again before refusing, since somebody may have made room.
    fn allow_growth(&self, position: u64, needed: u64) -> io::Result<()> {
        if needed > self.ceiling() {
            self.move_ceiling(position)?;
        }
        if needed > self.ceiling() {
            return Err(io::Error::new(
                ErrorKind::StorageFull,
                "the rest of the disk is needed for a snapshot",
            ));
        }
        if self.spare.is_whole() { Ok(()) } else { self.spare.refill() }
    }

    /// Takes the sizes as they were at `measured_at`, and returns the room that is available at `position`.
    pub fn plan(&self, usage: Usage, measured_at: u64, position: u64) -> io::Result<u64> {
        *self.usage.lock() = Some((usage, measured_at));
        self.move_ceiling(position)
    }

    fn move_ceiling(&self, position: u64) -> io::Result<u64> {
        let available = self.spare.available_bytes()?.saturating_add(self.limit().saturating_sub(position));
        if let Some((usage, measured_at)) = *self.usage.lock() {
            let allowance = usage.grown_by(position.saturating_sub(measured_at)).allowance(available);
            self.ceiling.store(position.saturating_add(allowance), Relaxed);
        }
        Ok(available)
    }

    /// Keeps between `bytes` and twice that allocated beyond `position`, if that much lies free.
    pub fn allocate_ahead(&self, position: u64, bytes: u64) {
        if self.limit() < position + bytes && self.spare.is_whole() && self.grow(position + 2 * bytes).is_ok()
        {
            self.has_warned.fetch_and(self.ceiling() < position + 2 * bytes, Relaxed);
        }
    }

    fn grow(&self, wanted: u64) -> io::Result<()> {
        let Tail { file, origin } = &*self.tail.lock();
        let limit = self.limit();
        if wanted > limit {
            file.allocate_or_undo(limit - origin..wanted - origin)?;
            self.limit.store(wanted, Release);
        }
        Ok(())
    }

    /// Moves the room that is left after `position` to a new segment, if that succeeds and so does `commit`.
    /// The last segment must be written up to `position`.
    pub fn move_to(
        &self,
        file: &Arc<dyn DiskFile>,
        position: u64,
        commit: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        let (mut tail, start) = (self.tail.lock(), Header::BYTES as u64);
        let (end, room) = (position - tail.origin, self.limit() - position);
        let allocate = |file: &dyn DiskFile, at: u64| {
            if room == 0 { Ok(()) } else { file.allocate_or_undo(at..at + room) }
        };
        match allocate(&**file, start) {
            // The disk cannot hold that room twice, so the last segment gives it up first.
            Err(error) if is_disk_full(&error) => {
                tail.file.truncate(end)?;
                let rescue = |file, at| self.spare.make_room(Claim::Rescue, room, || allocate(file, at));
                rescue(&**file, start).and_then(|()| commit()).inspect_err(|_| {
                    let _ = file.truncate(start);
                    if rescue(&*tail.file, end).is_err() {
                        self.limit.store(position, Release);
                    }
                })?;
            }
            allocated => allocated.and_then(|()| commit())?,
        }
        *tail = Tail { file: Arc::clone(file), origin: position - start };
        Ok(())
    }
}
