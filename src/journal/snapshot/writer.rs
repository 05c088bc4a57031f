//! Takes a snapshot's chunks to the disk, under a temporary name until all of it is there.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, Sender};

use super::{MAGIC, seal_chunk};
use crate::journal::{Deleted, Disk, DiskFile, Header, Name, remove_older};

/// Writing back as it goes keeps the final sync short, and with it the log's syncs that queue behind.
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
    header: Header,
    chunks: Receiver<(Vec<u8>, bool)>,
    recycle: Sender<Vec<u8>>,
    backlog_bytes: Arc<AtomicUsize>,
    file: Option<Arc<dyn DiskFile>>,
    end: u64,
    written_back: u64,
}

impl Writer {
    pub(super) fn new(
        disk: Arc<dyn Disk>,
        header: Header,
        chunks: Receiver<(Vec<u8>, bool)>,
        recycle: Sender<Vec<u8>>,
        backlog_bytes: Arc<AtomicUsize>,
    ) -> Self {
        let end = Header::BYTES as u64;
        Self { disk, header, chunks, recycle, backlog_bytes, file: None, end, written_back: 0 }
    }

    /// Waits for the next chunk and writes it; returns whether more follow. The last one is synced.
    pub fn step(&mut self) -> io::Result<bool> {
        let (mut chunk, is_last) = self.chunks.recv().map_err(io::Error::other)?;
        let file = match &self.file {
            Some(file) => file,
            None => {
                let file = self.file.insert(self.disk.create(&Name::NewSnapshot.to_string())?);
                file.write_at(&self.header.encode(MAGIC), 0)?;
                file
            }
        };
        seal_chunk(&mut chunk, self.end, self.header.salt);
        file.write_at(&chunk, self.end)?;
        self.end += chunk.len() as u64;
        self.backlog_bytes.fetch_sub(chunk.len(), Relaxed);
        let _ = self.recycle.send(chunk);
        let whole = self.end - self.end % WRITEBACK_BYTES;
        if is_last {
            file.sync()?;
        } else if whole > self.written_back {
            file.start_writeback(std::mem::replace(&mut self.written_back, whole)..whole);
        }
        Ok(!is_last)
    }

    /// After the last step, names it after the log segment that follows it, and deletes what it replaces.
    pub fn publish(mut self, generation: u64) -> io::Result<(Saved, Deleted)> {
        let (from, to) = (Name::NewSnapshot.to_string(), Name::Snapshot(generation).to_string());
        self.disk.rename(Path::new(&from), &to)?;
        self.file = None;
        self.disk.sync()?;
        let saved = Saved { generation, header: self.header, bytes: self.end };
        Ok((saved, remove_older(&*self.disk, generation)?))
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if self.file.is_some() {
            let _ = self.disk.remove(&Name::NewSnapshot.to_string());
        }
    }
}
