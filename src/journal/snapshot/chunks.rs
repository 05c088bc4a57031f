//! The bytes of a snapshot, as they reach the thread that stores them.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, Sender};

use super::{MAGIC, seal_chunk};
use crate::journal::Header;
use crate::memory::Buffer;

/// What a [`Feed`](super::Feed) has encoded.
pub struct Chunks {
    pub(super) header: Header,
    /// Each with whether it is the last.
    pub(super) queued: Receiver<(Buffer, bool)>,
    pub(super) recycle: Sender<Buffer>,
    pub(super) backlog_bytes: Arc<AtomicUsize>,
    /// The size of what has been passed on.
    pub(super) end: u64,
}

impl Chunks {
    /// Waits for the next chunk, and gives `write` the bytes that it adds with their offsets. Returns whether
    /// more follow.
    pub fn pass_next(&mut self, mut write: impl FnMut(&[u8], u64) -> io::Result<()>) -> io::Result<bool> {
        let (mut chunk, is_last) = self.queued.recv().map_err(io::Error::other)?;
        if self.end == 0 {
            write(&self.header.encode(MAGIC), 0)?;
            self.end = Header::BYTES as u64;
        }
        seal_chunk(&mut chunk.edit(), self.end, self.header.salt);
        write(&chunk, self.end)?;
        self.end += chunk.len() as u64;
        self.backlog_bytes.fetch_sub(chunk.len(), Relaxed);
        let _ = self.recycle.send(chunk);
        Ok(!is_last)
    }

    /// Waits for the whole snapshot.
    pub fn into_bytes(mut self) -> io::Result<Vec<u8>> {
        let mut snapshot = Vec::new();
        while self.pass_next(|bytes, _| snapshot.write_all(bytes))? {}
        Ok(snapshot)
    }
}
