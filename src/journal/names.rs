//! The files of a data directory. Snapshot N holds the data as it was where log segment N begins.

use std::sync::Arc;
use std::{fmt, io};

use super::{Disk, DiskFile};

/// Files that have no name any more. Freeing their space, which is slow, waits until this is dropped.
pub type Deleted = Vec<Arc<dyn DiskFile>>;

/// A file of the journal's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name {
    /// The snapshot of a generation.
    Snapshot(u64),
    /// The log segment of a generation.
    Log(u64),
    /// A snapshot that is not complete.
    NewSnapshot,
    /// A log segment that is not ready.
    NewLog,
}

impl Name {
    /// `None` for anybody else's file.
    pub fn parse(text: &str) -> Option<Self> {
        let generation = text.split('.').next()?.parse().ok().filter(|&number| number < u64::MAX / 2);
        let numbered = generation.into_iter().flat_map(|number| [Self::Snapshot(number), Self::Log(number)]);
        numbered.chain([Self::NewSnapshot, Self::NewLog]).find(|name| name.to_string() == text)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Snapshot(generation) => write!(f, "{generation:010}.snapshot"),
            Self::Log(generation) => write!(f, "{generation:010}.log"),
            Self::NewSnapshot => f.write_str("new-snapshot.tmp"),
            Self::NewLog => f.write_str("new-log.tmp"),
        }
    }
}

/// Deletes the files that the snapshot of `generation`, whose name must be durable, makes needless.
/// Snapshots go first, so that one without its log is never the work of a crash.
pub fn remove_older(disk: &dyn Disk, generation: u64) -> io::Result<Deleted> {
    let (files, mut deleted) = (disk.list()?, Deleted::new());
    for kind in [Name::Snapshot, Name::Log] {
        let is_older = |file: &&String| match Name::parse(file) {
            Some(name @ (Name::Snapshot(number) | Name::Log(number))) => {
                name == kind(number) && number < generation
            }
            _ => false,
        };
        for file in files.iter().filter(is_older) {
            deleted.extend(disk.open(file).ok());
            disk.remove(file)?;
        }
        disk.sync()?;
    }
    Ok(deleted)
}
