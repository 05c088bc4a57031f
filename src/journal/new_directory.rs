//! Fills a new data directory, for a restore or a salvage.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::snapshot::Feed;
use super::{Disk, Header, Name};
use crate::engine::Captures;

/// Fails unless the directory is empty, but for what an interrupted [`fill`] or the file system has put there.
pub fn ensure_unused(disk: &dyn Disk) -> Result<()> {
    let files = disk.list()?;
    let is_unfinished = files.contains(&Name::Unfinished.to_string());
    let is_harmless = |file: &String| match Name::parse(file) {
        Some(Name::Lock | Name::Unfinished) => true,
        Some(Name::NewSnapshot | Name::Snapshot(1)) => is_unfinished,
        _ => file == "lost+found",
    };
    ensure!(files.iter().all(is_harmless), "it is not empty");
    Ok(())
}

/// Writes the data, which is as of record `sequence`, as an unused directory's first snapshot. Until that is
/// durable a marker keeps servers away, which would take the directory for an empty one.
pub fn fill<T>(
    disk: Arc<dyn Disk>,
    data: &mut T,
    captures: fn(&mut T) -> Captures<'_>,
    sequence: u64,
    now_ms: i64,
) -> Result<()> {
    ensure_unused(&*disk)?;
    disk.create(&Name::Unfinished.to_string())?;
    disk.sync()?;
    // To a replica, record 0 means that there is no data.
    let header = Header::new(sequence.max(1), now_ms);
    let (feed, mut writer) = Feed::begin(captures(data), Arc::clone(&disk), header, Feed::CHUNK_BYTES);
    let writing = std::thread::spawn(move || {
        while writer.step()? {}
        writer.publish(1)
    });
    while feed.advance(captures(data)) {}
    writing.join().expect("the writer does not panic")?;
    disk.remove(&Name::Unfinished.to_string())?;
    Ok(disk.sync()?)
}
