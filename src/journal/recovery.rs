//! Rebuilds the data from the newest snapshot and the segments that follow it.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::chain::{Chain, Mismatch};
use super::listing::{self, read};
use super::log::{Commit, Reader, Record, Segment, Writer};
use super::snapshot::{Loader, Saved};
use super::{Claim, Disk, Flaw, Header, History, Link, Name, Spare};
use crate::engine::Keyspace;
use crate::protocol::{Error, ErrorCode};

/// What recovery fills.
pub trait Replay {
    /// Takes a snapshot's data, before any record.
    fn load(&mut self, keyspace: Keyspace);
    /// Runs a record's writes. The error for one that a later release wrote is [`ErrorCode::UnsupportedVersion`].
    fn replay(&mut self, record: Record<'_>) -> Result<(), Error>;
}

/// A file that is not as it was written.
#[derive(Debug)]
pub struct Damage {
    /// The directory.
    pub directory: PathBuf,
    /// The file.
    pub name: Name,
    /// What is wrong with it.
    pub flaw: Flaw,
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.flaw.describe(self.directory.join(self.name.to_string()).display()))
    }
}

/// What a directory was found to hold.
#[derive(Debug, Default)]
pub struct Recovery {
    /// The snapshot that was loaded.
    pub snapshot: Option<Saved>,
    /// The keys in it.
    pub snapshot_keys: usize,
    /// The last record that the data includes.
    pub sequence: u64,
    /// The records that were replayed.
    pub records: u64,
    /// Their size.
    pub log_bytes: u64,
    /// The generation of the last segment that was read.
    pub last_segment: Option<u64>,
    /// The size of that segment's torn tail, which was never acknowledged as synced.
    pub torn_bytes: usize,
    /// What ended the reading early.
    pub damage: Option<Damage>,
    /// The latest time of a record that was replayed.
    latest_ms: i64,
    chain: Chain,
}

impl Recovery {
    /// Loads all that is intact, and changes no file.
    pub fn read(disk: &dyn Disk, target: &mut impl Replay) -> Result<Self> {
        Ok(Self::load(disk, target, |_, _, _, _| Ok(()))?.0)
    }

    /// Loads a directory that has no damage, tidies it, and returns the writer that continues its log.
    pub fn resume(disk: Arc<dyn Disk>, target: &mut impl Replay, commit: Commit) -> Result<(Self, Writer)> {
        let directory = disk.path().display();
        let context = || format!("cannot write to {directory}");
        let (recovery, segment) = Self::load(&*disk, target, |generation, contents, reader, link| {
            Segment::resume(&*disk, generation, contents, reader, link).with_context(context)
        })?;
        if let Some(damage) = &recovery.damage {
            bail!(
                "{damage}. Nothing was changed. Restore a backup, or copy what is intact to a new directory \
                 with `zedline check --dir {directory} --salvage NEW_DIR`"
            );
        }
        let (segment, spare) = recovery.tidy(&disk, segment).with_context(context)?;
        let writer = Writer::new(disk, segment, spare, commit, recovery.latest_ms);
        Ok((recovery, writer))
    }

    fn first_generation(&self) -> u64 {
        self.snapshot.map_or(1, |saved| saved.generation)
    }

    /// Deletes unfinished files, and makes a segment if there is none. The last process may have died before it
    /// synced, so the files that were loaded are synced before the older ones become history.
    fn tidy(&self, disk: &Arc<dyn Disk>, segment: Option<Segment>) -> std::io::Result<(Segment, Spare)> {
        let _ = disk.remove(&Name::NewSnapshot.to_string());
        // Files that were just copied here may be only in the system's memory.
        let snapshot = self.snapshot.map(|saved| Name::Snapshot(saved.generation));
        let earlier_segments = (self.first_generation()..self.last_segment.unwrap_or(0)).map(Name::Log);
        snapshot
            .into_iter()
            .chain(earlier_segments)
            .try_for_each(|name| disk.sync_file(&name.to_string()))?;
        disk.sync()?;
        let spare = Spare::open(Arc::clone(disk), History::open(Arc::clone(disk), self.first_generation())?)?;
        let _ = disk.remove(&Name::NewLog.to_string());
        if let Some(segment) = segment {
            return Ok((segment, spare));
        }
        let header = Header::of_segment(self.sequence, self.chain.link());
        let segment = spare
            .make_room(Claim::Rescue, 0, || Segment::prepare(&**disk, self.first_generation(), header))?;
        segment.publish(&**disk)?;
        disk.sync().map(|()| (segment, spare))
    }

    /// Passes the last segment to `at_end`, if there is one and no damage.
    fn load<T>(
        disk: &dyn Disk,
        target: &mut impl Replay,
        at_end: impl FnOnce(u64, &[u8], &Reader<'_>, Link) -> Result<T>,
    ) -> Result<(Self, Option<T>)> {
        let (mut recovery, (snapshot, segments)) = (Self::default(), listing::generations(disk)?);
        let damaged = |recovery: Self, name, flaw: Flaw| {
            ensure!(
                !flaw.needs_upgrade,
                "{}. Nothing was changed",
                flaw.describe(disk.path_of(name).display())
            );
            let damage = Some(Damage { directory: disk.path().into(), name, flaw });
            Ok((Self { damage, ..recovery }, None))
        };
        if let Some(generation) = snapshot {
            let (name, contents) = (Name::Snapshot(generation), read(disk, Name::Snapshot(generation))?);
            if let Err(flaw) = recovery.load_snapshot(generation, (*contents).as_ref(), target) {
                return damaged(recovery, name, flaw);
            }
        }
        for (generation, &found) in (recovery.first_generation()..).zip(&segments) {
            let name = Name::Log(generation);
            if found != generation {
                let what = format!("it is missing, and so is {}", Name::Snapshot(found));
                return damaged(recovery, name, Flaw::new(0, what));
            }
            let (contents, is_last) = (read(disk, name)?, segments.last() == Some(&generation));
            let contents = (*contents).as_ref();
            recovery.last_segment = Some(generation);
            let mut reader = match Reader::new(contents) {
                Ok(reader) => reader,
                Err(flaw) => return damaged(recovery, name, flaw),
            };
            let begun = recovery.begin_segment(disk, &reader.header)?;
            if let Err(flaw) = begun.and_then(|()| recovery.replay_segment(&mut reader, is_last, target)) {
                return damaged(recovery, name, flaw);
            } else if is_last {
                let end = at_end(generation, contents, &reader, recovery.chain.link())?;
                return Ok((recovery, Some(end)));
            }
        }
        Ok((recovery, None))
    }

    /// Loads a snapshot on its own, and returns its header and how many keys it has. After a flaw,
    /// `target` has the keys that are whole before it.
    pub fn read_snapshot(file: &[u8], target: &mut impl Replay) -> Result<(Header, usize), Flaw> {
        let (mut loader, mut keyspace) = (Loader::new(file)?, Keyspace::default());
        let mut has_more = Ok(true);
        while has_more == Ok(true) {
            has_more = loader.advance(&mut keyspace);
        }
        let keys = keyspace.len();
        target.load(keyspace);
        has_more.map(|_| (loader.header, keys))
    }

    pub(super) fn load_snapshot(
        &mut self,
        generation: u64,
        file: &[u8],
        target: &mut impl Replay,
    ) -> Result<(), Flaw> {
        let (header, keys) = Self::read_snapshot(file, target)?;
        self.snapshot = Some(Saved { generation, header, bytes: file.len() as u64 });
        self.snapshot_keys = keys;
        (self.sequence, self.chain) = (header.sequence, Chain::after(header));
        Ok(())
    }

    /// Checks that a segment continues what has been read. A snapshot from elsewhere is a mistake, not a flaw.
    pub(super) fn begin_segment(&mut self, disk: &dyn Disk, header: &Header) -> Result<Result<(), Flaw>> {
        match self.chain.extend(header, self.sequence) {
            Ok(()) => Ok(Ok(())),
            Err(Mismatch::Segment(flaw)) => Ok(Err(flaw)),
            Err(Mismatch::Snapshot) => Err(listing::misplaced(disk, self.first_generation())),
        }
    }

    fn replay_segment(
        &mut self,
        reader: &mut Reader<'_>,
        is_last: bool,
        target: &mut impl Replay,
    ) -> Result<(), Flaw> {
        while let Some((offset, record)) = reader.next_record()? {
            self.replay_record(offset, record, target)?;
        }
        if reader.torn_bytes > 0 && !is_last {
            return Err(Flaw::new(reader.offset, "it is cut short, and is not the last segment"));
        }
        self.log_bytes += (reader.offset - Header::BYTES) as u64;
        self.torn_bytes = reader.torn_bytes;
        Ok(())
    }

    #[inline]
    pub(super) fn replay_record(
        &mut self,
        offset: usize,
        record: Record<'_>,
        target: &mut impl Replay,
    ) -> Result<(), Flaw> {
        target.replay(record).map_err(|error| Flaw {
            needs_upgrade: error.code == ErrorCode::UnsupportedVersion,
            ..Flaw::new(offset, format!("record {} cannot run: {error}", record.sequence))
        })?;
        (self.sequence, self.records) = (record.sequence, self.records + 1);
        self.latest_ms = self.latest_ms.max(record.time_ms);
        Ok(())
    }
}
