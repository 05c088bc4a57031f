//! Replaces all the data with a snapshot from elsewhere.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use tokio::task::{spawn_blocking, spawn_local};

use super::StorageHandle;
use super::snapshots::retire_before;
use crate::journal::snapshot::{MAGIC, load_in_turns};
use crate::journal::{Flaw, Header, map_file};

impl StorageHandle {
    /// Verifies a private snapshot on the data directory's file system, and replaces all the data with it.
    /// Returns its sequence, which the caller must give the service before anything else runs.
    /// If this fails or is dropped, nothing has changed or the server is stopping.
    pub async fn install(&self, snapshot: &Path) -> Result<u64> {
        let (state, path) = (&*self.0, std::path::absolute(snapshot)?);
        let file = File::open(&path).with_context(|| format!("cannot open {}", path.display()))?;
        let contents = spawn_blocking(move || file.sync_all().and_then(|()| map_file(&file))).await??;
        let (bytes, refuse) = ((*contents).as_ref(), |flaw: Flaw| anyhow!(flaw.describe(path.display())));
        let header = Header::decode(bytes, MAGIC).map_err(refuse)?;
        let (keyspace, sequence) = load_in_turns(bytes).await.map_err(refuse)?;
        let _lock = state.files_lock.lock().await;
        // This blocks the thread for a few syncs, so that no request runs between replacing the files and the data.
        let generation = state.log.replace(path, header).recv().context("the log has stopped")??;
        state.delivered.set(sequence);
        state.shared.service.borrow_mut().replace_data(keyspace);
        self.note_snapshot(self.mark(), bytes.len() as u64);
        let handle = self.clone();
        spawn_local(async move {
            let (_lock, log) = (handle.0.files_lock.lock().await, Arc::clone(&handle.0.log));
            let retiring = spawn_blocking(move || {
                drop(contents);
                retire_before(&log, generation);
            });
            let _ = retiring.await;
            handle.survey_after_snapshot().await;
        });
        Ok(sequence)
    }
}
