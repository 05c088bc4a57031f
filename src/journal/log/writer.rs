//! The log's back end, which does all that waits for the disk.

use std::io;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::queue::Order;
use super::{Log, Record, Segment};
use crate::journal::{Claim, Disk, Header, Link, Name, Spare};
use crate::memory::Buffer;

/// How much room is allocated ahead of the last record.
const MIN_AHEAD_BYTES: u64 = 64 << 10;
const MAX_AHEAD_BYTES: u64 = 16 << 20;
/// In [`Commit::Written`], it syncs at least this often, so that no one sync holds up later commits for long.
const MAX_UNSYNCED_BYTES: u64 = 8 << 20;
const MAX_IDLE_BUFFER_BYTES: usize = 1 << 20;

/// When a record may be acknowledged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Commit {
    /// Once it is on disk.
    Synced,
    /// Once the system has it.
    Written,
}

/// Writes what a [`Log`] has queued. Each step consumes it, so that none can follow a failure: after a
/// failed sync nobody knows what the disk holds.
pub struct Writer {
    disk: Arc<dyn Disk>,
    log: Arc<Log>,
    commit: Commit,
    segment: Segment,
    /// The log's position at the end of the segment's records.
    position: u64,
    records: Buffer,
}

impl Writer {
    pub(in crate::journal) fn new(
        disk: Arc<dyn Disk>,
        segment: Segment,
        spare: Spare,
        commit: Commit,
        latest_ms: i64,
    ) -> Self {
        // A full disk must not stop the start. Without its reserve the log still takes removals.
        let _ = spare.refill();
        let log = Arc::new(Log::new(&segment, spare, latest_ms));
        let writer = Self { disk, log, commit, position: segment.end, segment, records: Buffer::default() };
        writer.allocate_ahead();
        writer
    }

    /// Its front end.
    pub fn log(&self) -> &Arc<Log> {
        &self.log
    }

    /// Whether all that it has written is on disk.
    pub fn is_synced(&self) -> bool {
        self.segment.synced == self.segment.end
    }

    /// Commits the next batch, if any, and calls `on_commit`. With `must_sync` it syncs in any mode.
    /// Returns itself unless the log has been closed.
    pub fn step(mut self, must_sync: bool, on_commit: impl FnOnce()) -> Result<Option<Self>> {
        let order = self.log.take(&mut self.records);
        self.commit_batch(must_sync || order.is_some())?;
        on_commit();
        match order {
            None => self.allocate_ahead(),
            Some(Order::Rotate { snapshot, claim, reply }) => _ = reply.send(self.rotate(snapshot, claim)?),
            Some(Order::Replace { path, snapshot, reply }) => _ = reply.send(self.replace(&path, snapshot)?),
            Some(Order::Close) => return self.close().map(|()| None),
        }
        Ok(Some(self))
    }

    fn commit_batch(&mut self, must_sync: bool) -> Result<()> {
        if !self.records.is_empty() {
            self.write_batch().with_context(|| self.cannot("write"))?;
        }
        let unsynced = self.segment.end - self.segment.synced;
        if must_sync || self.commit == Commit::Synced || unsynced > MAX_UNSYNCED_BYTES {
            self.segment.sync().with_context(|| self.cannot("sync"))?;
        }
        self.log.set_committed(self.segment.sequence);
        Ok(())
    }

    fn write_batch(&mut self) -> io::Result<()> {
        self.reserve_for_batch(Claim::Rescue)?;
        self.position += self.records.len() as u64;
        self.segment.append(&mut self.records.edit())?;
        if self.commit == Commit::Synced {
            self.segment.write_zeros_ahead(self.records.len(), self.log.space.limit() - self.position)?;
        }
        let kept = MAX_IDLE_BUFFER_BYTES.max(2 * self.records.len()).min(8 * MAX_IDLE_BUFFER_BYTES);
        let mut records = self.records.edit();
        records.clear();
        records.shrink_to(kept);
        Ok(())
    }

    fn reserve_for_batch(&self, claim: Claim) -> io::Result<()> {
        self.log.space.reserve(self.position, self.position + self.records.len() as u64, claim)
    }

    /// Keeps room in proportion to the segment. A full disk is reported to the write that finds no room.
    fn allocate_ahead(&self) {
        let allowed = self.log.space.ceiling().saturating_sub(self.position);
        let ahead = self.segment.end.min(allowed / 4).clamp(MIN_AHEAD_BYTES, MAX_AHEAD_BYTES);
        self.log.space.allocate_ahead(self.position, ahead / 2);
    }

    /// Starts a new segment. The inner error leaves the old one in use, and the outer one ends the log.
    fn rotate(&mut self, snapshot: Header, claim: Claim) -> Result<io::Result<u64>> {
        let link = Link { snapshot: snapshot.salt, previous: self.segment.salt };
        let published = self.prepare(self.segment.sequence, link, claim).and_then(|segment| {
            let publish = || self.with_room(|| segment.publish(&*self.disk));
            self.log.space.move_to(&segment.file, self.position, publish).map(|()| segment)
        });
        match published {
            Ok(segment) => self.switch_to(segment).map(Ok),
            Err(error) => Ok(Err(self.abandon_segment(error))),
        }
    }

    /// Installs a snapshot. Once that has its name, recovery ignores every older file. Its segment is prepared
    /// first, so that after a crash recovery can tell it from a snapshot that somebody copied in by mistake.
    fn replace(&mut self, path: &Path, snapshot: Header) -> Result<io::Result<u64>> {
        let link = Link { snapshot: snapshot.salt, previous: 0 };
        let segment = match self.prepare(snapshot.sequence, link, Claim::Rescue) {
            Ok(segment) => segment,
            Err(error) => return Ok(Err(self.abandon_segment(error))),
        };
        self.sync_directory()?;
        let name = Name::Snapshot(segment.generation);
        let rename = || self.with_room(|| self.disk.rename(path, &name.to_string()));
        if let Err(error) = self.log.space.move_to(&segment.file, self.position, rename) {
            return Ok(Err(self.abandon_segment(error)));
        }
        self.sync_directory()?;
        let published = self.with_room(|| segment.publish(&*self.disk));
        published.with_context(|| format!("cannot start a log after {name}"))?;
        let generation = self.switch_to(segment)?;
        self.log.restart(snapshot.sequence);
        Ok(Ok(generation))
    }

    fn prepare(&self, sequence: u64, link: Link, claim: Claim) -> io::Result<Segment> {
        let header = Header::of_segment(sequence, link);
        self.log
            .spare()
            .make_room(claim, 0, || Segment::prepare(&*self.disk, self.segment.generation + 1, header))
    }

    fn with_room<T>(&self, attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
        self.log.spare().make_room(Claim::Rescue, 0, attempt)
    }

    fn abandon_segment(&self, cause: io::Error) -> io::Error {
        let _ = self.disk.remove(&Name::NewLog.to_string());
        cause
    }

    fn switch_to(&mut self, segment: Segment) -> Result<u64> {
        self.sync_directory()?;
        let old = std::mem::replace(&mut self.segment, segment);
        let _ = old.file.truncate(old.end);
        Ok(self.segment.generation)
    }

    /// Ends with an empty record, which proves to recovery that all before it was synced.
    fn close(mut self) -> Result<()> {
        Record { sequence: self.segment.sequence, time_ms: 0, frames: &[] }.encode(&mut self.records.edit());
        if self.reserve_for_batch(Claim::Removal).is_ok() {
            self.commit_batch(true)?;
        }
        let _ = self.segment.file.truncate(self.segment.end);
        Ok(())
    }

    fn sync_directory(&self) -> Result<()> {
        self.disk.sync().with_context(|| format!("cannot sync {}", self.disk.path().display()))
    }

    fn cannot(&self, verb: &str) -> String {
        format!("cannot {verb} {}", self.disk.path_of(Name::Log(self.segment.generation)).display())
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.log.abandon();
    }
}
