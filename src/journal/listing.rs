//! Which of a directory's files hold its data, and whether they belong together.

use anyhow::{Context, Result, bail, ensure};

use super::log::Reader;
use super::snapshot::Loader;
use super::{Contents, Disk, Name};
use crate::protocol::printable;

pub fn read(disk: &dyn Disk, name: Name) -> Result<Contents> {
    let name = name.to_string();
    disk.read(&name).with_context(|| format!("cannot read {}", disk.path().join(name).display()))
}

/// The newest snapshot, and the segments from there on in order.
pub fn generations(disk: &dyn Disk) -> Result<(Option<u64>, Vec<u64>)> {
    let files = disk.list().with_context(|| format!("cannot list {}", disk.path().display()))?;
    let (mut snapshots, mut segments, mut has_new_log) = (Vec::new(), Vec::new(), false);
    for name in files.iter().filter_map(|file| Name::parse(file)) {
        match name {
            Name::Snapshot(generation) => snapshots.push(generation),
            Name::Log(generation) => segments.push(generation),
            Name::NewLog => has_new_log = true,
            Name::NewSnapshot => {}
        }
    }
    let newest = snapshots.iter().copied().max();
    // Going on with a snapshot that was copied in would delete either it or the data that it was put beside.
    for &generation in snapshots.iter().filter(|generation| !segments.contains(generation)) {
        let replaces_nothing = snapshots.len() == 1 && segments.iter().all(|&other| other > generation);
        ensure!(
            replaces_nothing
                || has_new_log && Some(generation) == newest && new_log_follows(disk, generation)?,
            "{} does not belong with the other files there. Nothing was changed. To restore it, put it in an \
             empty directory; to keep the present data, move it away",
            disk.path().join(Name::Snapshot(generation).to_string()).display()
        );
    }
    // Some file systems keep a folder `.snapshots` of their own.
    if let Some(file) = files.iter().find(|file| file.contains(".snapshot") && !file.starts_with('.'))
        && newest.is_none()
        && segments.is_empty()
    {
        bail!(
            "to restore {}, unpack it if need be and name it {}",
            printable(file.as_bytes()),
            Name::Snapshot(1)
        );
    }
    segments.retain(|&generation| Some(generation) >= newest);
    segments.sort_unstable();
    Ok((newest, segments))
}

/// Whether the unnamed segment was prepared for this snapshot, as when a crash interrupts its installation.
fn new_log_follows(disk: &dyn Disk, generation: u64) -> Result<bool> {
    let (segment, snapshot) = (read(disk, Name::NewLog)?, read(disk, Name::Snapshot(generation))?);
    let both = Reader::new((*segment).as_ref()).ok().zip(Loader::new((*snapshot).as_ref()).ok());
    Ok(both.is_some_and(|(segment, snapshot)| segment.sequence == snapshot.header.sequence))
}
