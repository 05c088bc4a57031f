//! The log's thread, and the task that tells the service what it has committed.

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use tokio::task::{JoinHandle, spawn_local};

use super::StorageHandle;
use crate::journal::log::Writer;
use crate::server::scheduling::{self, Priority};
use crate::service::Histogram;

/// With `--durability write`, the longest that a record waits for its sync to begin.
const SYNC_INTERVAL: Duration = Duration::from_millis(900);
/// The longest that a sync waits for other clients' writes to join it.
const GROUP_COMMIT_DELAY: Duration = Duration::from_micros(200);

impl StorageHandle {
    /// Has `listener` called with the last record that is safe here, in place of telling the service.
    pub fn set_commit_listener(&self, listener: Box<dyn Fn(u64)>) {
        self.0.listener.replace(Some(listener.into()));
    }

    /// The task ends when the log is closed or fails, and then stops the server.
    pub(super) fn start_log(&self, writer: Writer) -> Result<JoinHandle<Result<()>>> {
        let (handle, commits, (end, ended)) = (self.clone(), Arc::clone(&self.0.commits), oneshot::channel());
        let durations = Arc::clone(&self.files().commit_durations);
        scheduling::spawn("log", Priority::Foreground, move || {
            _ = end.send(write_log(writer, &commits, &durations))
        })?;
        Ok(spawn_local(async move {
            let mut ended = pin!(ended);
            let outcome = loop {
                tokio::select! {
                    biased;
                    () = handle.0.commits.notified() => handle.follow_commits(),
                    outcome = &mut ended => break outcome,
                }
            };
            handle.deliver_commit();
            handle.0.shared.stop.cancel();
            outcome.context("the log's thread has panicked")?
        }))
    }

    fn follow_commits(&self) {
        // Backpressure: holding replies back slows the writers, so that the snapshot or the survey can catch up.
        if !self.0.snapshots.is_far_behind() && !self.is_awaiting_room() {
            self.deliver_commit();
        }
        self.note_log_growth();
    }

    pub(super) fn deliver_commit(&self) {
        let sequence = self.0.log.committed();
        if self.0.delivered.replace(sequence) == sequence {
            return;
        }
        let listener = self.0.listener.borrow().clone();
        match listener {
            Some(listener) => listener(sequence),
            None => self.0.shared.service.borrow_mut().handle_committed(sequence),
        }
        self.0.shared.spinner.note_activity();
    }
}

fn write_log(mut writer: Writer, commits: &Notify, durations: &Mutex<Histogram>) -> Result<()> {
    let (log, mut sync_at) = (Arc::clone(writer.log()), None::<Instant>);
    loop {
        if sync_at.is_none() {
            log.wait_for_group(GROUP_COMMIT_DELAY);
        }
        let timeout = sync_at.map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()));
        log.wait_for_work(timeout);
        let (started, committed) = (Instant::now(), log.committed());
        let must_sync = sync_at.is_some_and(|at| at <= started);
        let on_commit = || {
            commits.notify_one();
            if log.committed() > committed {
                durations.lock().record(started.elapsed().as_nanos() as u64, 1);
            }
        };
        let Some(next) = writer.step(must_sync, on_commit)? else { return Ok(()) };
        writer = next;
        sync_at = (!writer.is_synced()).then(|| sync_at.unwrap_or_else(|| Instant::now() + SYNC_INTERVAL));
    }
}
