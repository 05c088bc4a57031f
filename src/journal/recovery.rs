//! Rebuilds the data from the newest snapshot and the segments that follow it.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::listing::{self, read};
use super::log::{Commit, Reader, Record, Segment, Writer};
use super::snapshot::{Loader, Saved};
use super::{Disk, Flaw, Header, Name, remove_older};
use crate::engine::Keyspace;
use crate::protocol::Error;

/// What recovery fills.
pub trait Replay {
    /// Takes a snapshot's data, before any record.
    fn load(&mut self, keyspace: Keyspace);
    /// Runs a record's writes.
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
        let (file, Flaw { offset, what }) = (self.directory.join(self.name.to_string()), &self.flaw);
        write!(f, "{} is damaged at offset {offset}: {what}", file.display())
    }
}

/// What a directory was found to hold.
#[derive(Debug, Default)]
pub struct Recovery {
    /// The snapshot that was loaded.
    pub snapshot: Option<Saved>,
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
}

impl Recovery {
    /// Loads all that is intact, and changes no file.
    pub fn read(disk: &dyn Disk, target: &mut impl Replay) -> Result<Self> {
        Ok(Self::load(disk, target, |_, _, _| Ok(()))?.0)
    }

    /// Loads a directory that has no damage, tidies it, and returns the writer that continues its log.
    pub fn resume(disk: Arc<dyn Disk>, target: &mut impl Replay, commit: Commit) -> Result<(Self, Writer)> {
        let directory = disk.path().display();
        let context = || format!("cannot write to {directory}");
        let (recovery, segment) = Self::load(&*disk, target, |generation, contents, reader| {
            Segment::resume(&*disk, generation, contents, reader).with_context(context)
        })?;
        if let Some(damage) = &recovery.damage {
            bail!(
                "{damage}. Nothing was changed. Restore a backup, or copy what is intact to a new directory \
                 with `zedline check --dir {directory} --salvage NEW_DIR`"
            );
        }
        let segment = recovery.tidy(&*disk, segment).with_context(context)?;
        Ok((recovery, Writer::new(disk, segment, commit)))
    }

    fn first_generation(&self) -> u64 {
        self.snapshot.map_or(1, |saved| saved.generation)
    }

    /// The last process may have died before it synced the directory, so that comes before any deleting.
    fn tidy(&self, disk: &dyn Disk, segment: Option<Segment>) -> std::io::Result<Segment> {
        let _ = disk.remove(&Name::NewSnapshot.to_string());
        // Files that were just copied here may be only in the system's memory.
        let snapshot = self.snapshot.map(|saved| Name::Snapshot(saved.generation));
        let earlier_segments = (self.first_generation()..self.last_segment.unwrap_or(0)).map(Name::Log);
        snapshot
            .into_iter()
            .chain(earlier_segments)
            .try_for_each(|name| disk.sync_file(&name.to_string()))?;
        disk.sync()?;
        remove_older(disk, self.first_generation())?;
        let _ = disk.remove(&Name::NewLog.to_string());
        if let Some(segment) = segment {
            return Ok(segment);
        }
        let segment = Segment::prepare(disk, self.first_generation(), self.sequence)?;
        segment.publish(disk)?;
        disk.sync().map(|()| segment)
    }

    /// Passes the last segment to `at_end`, if there is one and no damage.
    fn load<T>(
        disk: &dyn Disk,
        target: &mut impl Replay,
        at_end: impl FnOnce(u64, &[u8], &Reader<'_>) -> Result<T>,
    ) -> Result<(Self, Option<T>)> {
        let (mut recovery, (snapshot, segments)) = (Self::default(), listing::generations(disk)?);
        let damaged = |recovery: Self, name, flaw| {
            let damage = Some(Damage { directory: disk.path().into(), name, flaw });
            Ok((Self { damage, ..recovery }, None))
        };
        if let Some(generation) = snapshot {
            let (name, contents) = (Name::Snapshot(generation), read(disk, Name::Snapshot(generation))?);
            let mut keyspace = Keyspace::default();
            let loaded = recovery.load_snapshot(generation, (*contents).as_ref(), &mut keyspace);
            target.load(keyspace);
            if let Err(flaw) = loaded {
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
            match recovery.replay_segment(contents, is_last, target) {
                Err(flaw) => return damaged(recovery, name, flaw),
                Ok(reader) if is_last => return Ok((recovery, Some(at_end(generation, contents, &reader)?))),
                Ok(_) => {}
            }
        }
        Ok((recovery, None))
    }

    fn load_snapshot(&mut self, generation: u64, file: &[u8], keyspace: &mut Keyspace) -> Result<(), Flaw> {
        let mut loader = Loader::new(file)?;
        while loader.advance(keyspace)? {}
        self.snapshot = Some(Saved { generation, header: loader.header, bytes: file.len() as u64 });
        self.sequence = loader.header.sequence;
        Ok(())
    }

    fn replay_segment<'a>(
        &mut self,
        file: &'a [u8],
        is_last: bool,
        target: &mut impl Replay,
    ) -> Result<Reader<'a>, Flaw> {
        let mut reader = Reader::new(file)?;
        if reader.sequence != self.sequence {
            let what = format!(
                "it follows record {}, but the files before it end with record {}",
                reader.sequence, self.sequence
            );
            return Err(Flaw::new(0, what));
        }
        while let Some((offset, record)) = reader.next_record()? {
            let flaw = |error| Flaw::new(offset, format!("record {} cannot run: {error}", record.sequence));
            target.replay(record).map_err(flaw)?;
            (self.sequence, self.records) = (record.sequence, self.records + 1);
        }
        if reader.torn_bytes > 0 && !is_last {
            return Err(Flaw::new(reader.offset, "it is cut short, and is not the last segment"));
        }
        self.log_bytes += (reader.offset - Header::BYTES) as u64;
        self.torn_bytes = reader.torn_bytes;
        Ok(reader)
    }
}
