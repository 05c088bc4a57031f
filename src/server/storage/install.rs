//! Replaces all the data with a snapshot from elsewhere.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use tokio::task::spawn_blocking;

use super::StorageHandle;
use crate::journal::snapshot::load_in_turns;
use crate::journal::{Flaw, map_file, remove_older};

impl StorageHandle {
    /// Verifies a snapshot on the data directory's file system, and moves it there as all the data there is.
    /// Returns its sequence, which the caller must give the service before anything else runs.
    /// If this fails or is dropped, nothing has changed or the server is stopping.
    pub async fn install(&self, snapshot: &Path) -> Result<u64> {
        let (state, path) = (&*self.0, std::path::absolute(snapshot)?);
        let file = File::open(&path).with_context(|| format!("cannot open {}", path.display()))?;
        let contents = spawn_blocking(move || file.sync_all().and_then(|()| map_file(&file))).await??;
        let bytes = (*contents).as_ref();
        let (keyspace, sequence) = load_in_turns(bytes).await.map_err(|Flaw { offset, what }| {
            anyhow!("{} is damaged at offset {offset}: {what}", path.display())
        })?;
        let _turn = state.turn.lock().await;
        // The thread waits for these few syncs, so that nothing can come between the files and the memory.
        let generation = state.log.replace(path, sequence).recv().context("the log has stopped")??;
        state.delivered.set(sequence);
        state.shared.service.borrow_mut().replace_data(keyspace);
        self.note_snapshot(self.mark(), bytes.len() as u64);
        let directory = Arc::clone(&state.directory);
        spawn_blocking(move || {
            drop(contents);
            remove_older(&*directory, generation).map(drop)
        });
        Ok(sequence)
    }
}
