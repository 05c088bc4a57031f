//! Takes a snapshot's chunks to the disk, under a temporary name until all of it is there.

use std::io;
use std::path::Path;
use std::sync::Arc;

use super::Chunks;
use crate::journal::{Claim, Disk, DiskFile, Header, Name, Spare};

/// Write-back starts after each this many bytes. That keeps the final sync short, which the log's syncs queue behind.
const WRITEBACK_BYTES: u64 = 2 << 20;

/// A complete snapshot.
#[derive(Clone, Copy, Debug)]
pub struct Saved {
    /// What its name says.
    pub generation: u64,
    /// What its header says.
    pub header: Header,
    /// Its size.
    pub bytes: u64,
}

/// The back end of one snapshot. Dropping it early leaves no file.
pub struct Writer {
    disk: Arc<dyn Disk>,
    chunks: Chunks,
    file: Option<Arc<dyn DiskFile>>,
    written_back: u64,
    spare: Option<(Arc<Spare>, Claim)>,
}

impl Writer {
    pub(super) fn new(disk: Arc<dyn Disk>, chunks: Chunks) -> Self {
        Self { disk, chunks, file: None, written_back: 0, spare: None }
    }

    /// Lets it have the directory's history and reserve if the disk is full.
    pub fn draw_on(&mut self, spare: Arc<Spare>, claim: Claim) {
        self.spare = Some((spare, claim));
    }

    /// Waits for the next chunk and writes it; returns whether more follow. The last one is synced.
    pub fn step(&mut self) -> io::Result<bool> {
        let spare = self.spare.as_ref();
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(with_room(spare, || self.disk.create(&Name::NewSnapshot.to_string()))?),
        };
        let has_more =
            self.chunks.pass_next(|bytes, offset| with_room(spare, || file.write_at(bytes, offset)))?;
        let whole = self.chunks.end - self.chunks.end % WRITEBACK_BYTES;
        if !has_more {
            file.sync()?;
        } else if whole > self.written_back {
            file.start_writeback(std::mem::replace(&mut self.written_back, whole)..whole);
        }
        Ok(has_more)
    }

    /// After the last step, names it after the log segment that follows it.
    pub fn publish(mut self, generation: u64) -> io::Result<Saved> {
        let (from, to) = (Name::NewSnapshot.to_string(), Name::Snapshot(generation).to_string());
        with_room(self.spare.as_ref(), || self.disk.rename(Path::new(&from), &to))?;
        self.file = None;
        self.disk.sync()?;
        Ok(Saved { generation, header: self.chunks.header, bytes: self.chunks.end })
    }
}

fn with_room<T>(
    spare: Option<&(Arc<Spare>, Claim)>,
    mut attempt: impl FnMut() -> io::Result<T>,
) -> io::Result<T> {
    match spare {
        Some((spare, claim)) => spare.make_room(*claim, 0, attempt),
        None => attempt(),
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if self.file.is_some() {
            let _ = self.disk.remove(&Name::NewSnapshot.to_string());
        }
    }
}
