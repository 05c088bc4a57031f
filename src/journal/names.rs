//! The files of a data directory. Snapshot N holds the data as it was where log segment N begins.

use std::fmt;

/// A file of the journal's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name {
    /// The snapshot of a generation.
    Snapshot(u64),
    /// The log segment of a generation.
    Log(u64),
    /// A snapshot that a later one has replaced.
    OldSnapshot(u64),
    /// A log segment that a snapshot has replaced.
    OldLog(u64),
    /// A snapshot that is not complete.
    NewSnapshot,
    /// A log segment that is not ready.
    NewLog,
    /// Locked by the process that uses the directory.
    Lock,
    /// Takes up the room that is kept for removals.
    Reserve,
    /// Marks a directory that is still being filled by a restore.
    Unfinished,
}

impl Name {
    /// `None` for anybody else's file.
    pub fn parse(text: &str) -> Option<Self> {
        let generation = text.split('.').next()?.parse().ok().filter(|&number| number < u64::MAX / 2);
        let kinds = [Self::Snapshot, Self::Log, Self::OldSnapshot, Self::OldLog];
        let numbered = generation.into_iter().flat_map(|number| kinds.map(|kind| kind(number)));
        let others = [Self::NewSnapshot, Self::NewLog, Self::Lock, Self::Reserve, Self::Unfinished];
        numbered.chain(others).find(|name| name.to_string() == text)
    }

    /// The generation of a snapshot or a segment.
    pub fn generation(self) -> Option<u64> {
        match self {
            Self::Snapshot(number) | Self::Log(number) | Self::OldSnapshot(number) | Self::OldLog(number) => {
                Some(number)
            }
            Self::NewSnapshot | Self::NewLog | Self::Lock | Self::Reserve | Self::Unfinished => None,
        }
    }

    /// The name that the file has once it is history.
    pub fn retired(self) -> Self {
        match self {
            Self::Snapshot(generation) => Self::OldSnapshot(generation),
            Self::Log(generation) => Self::OldLog(generation),
            other => other,
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Snapshot(generation) => write!(f, "{generation:010}.snapshot"),
            Self::Log(generation) => write!(f, "{generation:010}.log"),
            Self::OldSnapshot(generation) => write!(f, "{generation:010}.snapshot.history"),
            Self::OldLog(generation) => write!(f, "{generation:010}.log.history"),
            Self::NewSnapshot => f.write_str("new-snapshot.tmp"),
            Self::NewLog => f.write_str("new-log.tmp"),
            Self::Lock => f.write_str("zedline.lock"),
            Self::Reserve => f.write_str("zedline.reserve"),
            Self::Unfinished => f.write_str("restore.unfinished"),
        }
    }
}
