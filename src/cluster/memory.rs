//! Snapshots on a node that keeps no files.

use std::rc::Rc;

use anyhow::{Result, anyhow};
use tokio::sync::watch;
use tokio::task::{spawn_blocking, spawn_local, yield_now};

use crate::journal::Header;
use crate::journal::snapshot::{Feed, load_in_turns};
use crate::memory::Buffer;
use crate::server::{Shared, clock};

pub struct Memory {
    shared: Rc<Shared>,
    /// A record is as safe as it will get once it is appended.
    pub appended: watch::Sender<u64>,
    /// Held by whoever makes or installs a snapshot.
    turn: tokio::sync::Mutex<()>,
}

impl Memory {
    pub fn new(shared: &Rc<Shared>) -> Self {
        let (appended, turn) = Default::default();
        Self { shared: Rc::clone(shared), appended, turn }
    }

    /// A task of its own, as a capture must be finished even if nobody waits for it any more.
    pub async fn snapshot(self: Rc<Self>) -> Result<(u64, Buffer)> {
        spawn_local(async move {
            let (_turn, service) = (self.turn.lock().await, &self.shared.service);
            let header = Header::new(service.borrow().sequence(), clock::now_ms());
            let (feed, chunks) =
                Feed::begin_chunks(service.borrow_mut().captures(), header, Feed::CHUNK_BYTES);
            let bytes = spawn_blocking(move || chunks.into_bytes());
            while feed.advance(service.borrow_mut().captures()) {
                yield_now().await;
            }
            // Finishing can leave deleted values to be freed.
            service.borrow_mut().handle_tick(clock::now_ms());
            let (bytes, mut snapshot) = (bytes.await??, Buffer::default());
            *snapshot.edit() = bytes;
            Ok((header.sequence, snapshot))
        })
        .await?
    }

    pub async fn install(&self, snapshot: &[u8]) -> Result<u64> {
        let loaded = load_in_turns(snapshot).await;
        let (keyspace, sequence) =
            loaded.map_err(|flaw| anyhow!("the snapshot is damaged: {}", flaw.what))?;
        let _turn = self.turn.lock().await;
        self.shared.service.borrow_mut().replace_data(keyspace);
        self.appended.send_replace(sequence);
        Ok(sequence)
    }
}
