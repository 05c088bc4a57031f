//! Snapshots that stay in memory: those of a node that keeps no files, and of slots that move.

use std::io;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use tokio::sync::{Notify, watch};
use tokio::task::{spawn_blocking, spawn_local};

use crate::engine::KeyFilter;
use crate::journal::Header;
use crate::journal::snapshot::{Chunks, Feed, load_in_turns};
use crate::memory::Buffer;
use crate::server::{Shared, clock};

const PART_BYTES: usize = 256 << 10;
/// The capture pauses while this much waits to be collected. A full queue would block the data's thread instead.
const MAX_QUEUED_BYTES: usize = 2 << 20;

/// A snapshot of all keys, or of those that `filter` picks, and the last record that it includes. It comes in
/// parts, because one growing buffer would stall the capture each time that it was reallocated.
pub async fn capture(shared: Rc<Shared>, filter: Option<KeyFilter>) -> Result<(u64, Vec<Buffer>)> {
    // A task of its own, as a capture must be finished even if nobody waits for it any more.
    spawn_local(async move {
        let turn = shared.capture_turn().await;
        let header = Header::new(shared.service.borrow().sequence(), clock::now_ms());
        let (feed, chunks) = turn.begin(|captures| match filter {
            Some(filter) => Feed::begin_where(captures, filter, header, Feed::CHUNK_BYTES),
            None => Feed::begin_chunks(captures, header, Feed::CHUNK_BYTES),
        });
        let progress = Arc::new(Notify::new());
        let parts = spawn_blocking({
            let progress = Arc::clone(&progress);
            move || collect_parts(chunks, &progress)
        });
        let backpressure = async || {
            while feed.backlog_bytes() > MAX_QUEUED_BYTES {
                progress.notified().await;
            }
        };
        turn.sweep(|captures| feed.advance(captures), backpressure).await;
        Ok((header.sequence, parts.await??))
    })
    .await?
}

/// Blocks until the snapshot is whole. All parts but the last are full.
fn collect_parts(mut chunks: Chunks, progress: &Notify) -> io::Result<Vec<Buffer>> {
    let mut parts = Vec::<Buffer>::new();
    let mut append = |mut bytes: &[u8], _| {
        while !bytes.is_empty() {
            let part = match parts.last_mut().filter(|part| part.len() < PART_BYTES) {
                Some(part) => part,
                None => parts.push_mut(Buffer::default()),
            };
            let (room, mut part) = (PART_BYTES - part.len(), part.edit());
            let (head, rest) = bytes.split_at(room.min(bytes.len()));
            part.reserve_exact(room);
            part.extend_from_slice(head);
            bytes = rest;
        }
        Ok(())
    };
    while chunks.pass_next(&mut append)? {
        progress.notify_one();
    }
    Ok(parts)
}

/// The store of a node with `--durability none`.
pub struct Memory {
    shared: Rc<Shared>,
    /// A record is as safe as it will get once it is appended.
    pub appended: watch::Sender<u64>,
}

impl Memory {
    pub fn new(shared: &Rc<Shared>) -> Self {
        Self { shared: Rc::clone(shared), appended: Default::default() }
    }

    pub async fn snapshot(&self) -> Result<(u64, Vec<Buffer>)> {
        capture(Rc::clone(&self.shared), None).await
    }

    pub async fn install(&self, snapshot: &[u8]) -> Result<u64> {
        let loaded = load_in_turns(snapshot).await;
        let (keyspace, sequence) =
            loaded.map_err(|flaw| anyhow!("the snapshot is damaged: {}", flaw.what))?;
        let _turn = self.shared.capture_turn().await;
        self.shared.service.borrow_mut().replace_data(keyspace);
        self.appended.send_replace(sequence);
        Ok(sequence)
    }
}
