//! Which of a directory's files hold its data, and whether they belong together.

use std::io;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::chain::Chain;
use super::log::Reader;
use super::snapshot::Loader;
use super::{Contents, Disk, Name};
use crate::protocol::printable;

pub fn read(disk: &dyn Disk, name: Name) -> Result<Contents> {
    let contents = disk.source(&name.to_string()).and_then(|file| file.map());
    contents.with_context(|| format!("cannot read {}", disk.path_of(name).display()))
}

/// The journal's files.
pub fn names(disk: &dyn Disk) -> io::Result<Vec<Name>> {
    Ok(disk.list()?.iter().filter_map(|file| Name::parse(file)).collect())
}

/// The refusal of a snapshot that somebody has copied into a directory that was in use.
pub fn misplaced(disk: &dyn Disk, generation: u64) -> anyhow::Error {
    let file = disk.path_of(Name::Snapshot(generation));
    anyhow!(
        "{0} does not belong with the other files there. Nothing was changed. To restore it, run `zedline \
         restore {0} --out NEW_DIR`; to keep the present data, move it away and put back any file that it replaced",
        file.display()
    )
}

/// The newest snapshot, and the segments from there on in order.
pub fn generations(disk: &dyn Disk) -> Result<(Option<u64>, Vec<u64>)> {
    let directory = disk.path().display();
    let files = disk.list().with_context(|| format!("cannot list {directory}"))?;
    let (mut snapshots, mut segments, mut has_new_log, mut has_history) =
        (Vec::new(), Vec::new(), false, false);
    for name in files.iter().filter_map(|file| Name::parse(file)) {
        match name {
            Name::Snapshot(generation) => snapshots.push(generation),
            Name::Log(generation) => segments.push(generation),
            Name::NewLog => has_new_log = true,
            Name::OldSnapshot(_) | Name::OldLog(_) => has_history = true,
            Name::Unfinished => bail!("a restore into {directory} has not finished: run it again"),
            Name::NewSnapshot | Name::Lock | Name::Reserve => {}
        }
    }
    let newest = snapshots.iter().copied().max();
    // Going on with a snapshot that was copied in would delete either it or the data that it was put beside.
    for &generation in snapshots.iter().filter(|generation| !segments.contains(generation)) {
        let replaces_nothing = snapshots.len() == 1 && segments.iter().all(|&other| other > generation);
        if !(replaces_nothing
            || has_new_log && Some(generation) == newest && new_log_follows(disk, generation)?)
        {
            return Err(misplaced(disk, generation));
        }
    }
    if newest.is_none() && segments.is_empty() {
        ensure!(
            !has_history,
            "{directory} holds history, but its snapshot and log are gone. Use `zedline restore`, or to start \
             with no data delete its *.history files"
        );
        // Some file systems keep a folder `.snapshots` of their own.
        if let Some(file) = files.iter().find(|file| file.contains(".snapshot") && !file.starts_with('.')) {
            let file = printable(file.as_bytes());
            bail!("to restore {file}, unpack it if need be and run `zedline restore FILE --out NEW_DIR`");
        }
    }
    segments.retain(|&generation| Some(generation) >= newest);
    segments.sort_unstable();
    Ok((newest, segments))
}

/// Whether the unnamed segment was prepared for this snapshot, as when a crash interrupts its installation.
fn new_log_follows(disk: &dyn Disk, generation: u64) -> Result<bool> {
    let (segment, snapshot) = (read(disk, Name::NewLog)?, read(disk, Name::Snapshot(generation))?);
    let both = Reader::new((*segment).as_ref()).ok().zip(Loader::new((*snapshot).as_ref()).ok());
    Ok(both.is_some_and(|(segment, snapshot)| {
        Chain::after(snapshot.header).extend(&segment.header, snapshot.header.sequence).is_ok()
    }))
}
