//! Makes a snapshot, in slices between requests.

use std::cell::{Cell, RefCell};
use std::fs::File;
use std::io;
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::SystemTime;

use anyhow::{Context, Result};
use tokio::sync::{Notify, oneshot};
use tokio::task::{JoinHandle, spawn_local};

use super::StorageHandle;
use crate::journal::log::Log;
use crate::journal::snapshot::{Feed, Saved, Writer};
use crate::journal::{Claim, Directory, Disk, Name};
use crate::memory::data_bytes;
use crate::protocol::{Error, ErrorCode, Value};
use crate::server::capture::CaptureTurn;
use crate::server::clock;
use crate::server::scheduling::{self, Priority};
use crate::service::ClientId;

/// With this much unwritten, the sweep pauses; with the larger amount, so do commits.
const SWEEP_BACKLOG_BYTES: usize = 2 << 20;
const COMMIT_BACKLOG_BYTES: usize = 16 << 20;

/// How much data a snapshot has.
#[derive(Clone, Copy)]
pub struct Extent {
    pub keys: usize,
    /// The memory that it took.
    pub data_bytes: u64,
}

pub struct Snapshots {
    feed: RefCell<Option<Feed>>,
    saved: Cell<Extent>,
}

impl Snapshots {
    /// Starts from the snapshot that recovery has loaded, which had this many keys.
    pub fn new(keys: usize) -> Self {
        Self { feed: RefCell::default(), saved: Cell::new(Extent { keys, data_bytes: data_bytes() as u64 }) }
    }

    /// The extent of the last snapshot.
    pub fn saved(&self) -> Extent {
        self.saved.get()
    }

    pub fn is_far_behind(&self) -> bool {
        self.backlog_bytes() > COMMIT_BACKLOG_BYTES
    }

    fn backlog_bytes(&self) -> usize {
        self.feed.borrow().as_ref().map_or(0, Feed::backlog_bytes)
    }
}

impl StorageHandle {
    /// A complete snapshot that was begun after this call, and the last record that it includes.
    pub async fn snapshot(&self) -> Result<(u64, File)> {
        self.start_save().await?
    }

    /// Makes a snapshot and then answers these clients.
    pub(super) fn save_for(&self, clients: Vec<ClientId>) {
        let (handle, saving) = (self.clone(), self.start_save());
        spawn_local(async move {
            let Ok(saved) = saving.await else { return };
            let answer = match saved {
                Ok(_) => Ok(Value::Status("OK".into())),
                Err(error) => Err(Error::new(ErrorCode::Storage, format!("{error:#}"))),
            };
            let mut service = handle.0.shared.service.borrow_mut();
            clients.into_iter().for_each(|client| service.resume(client, answer.clone()));
        });
    }

    /// Spares the next start a long replay. A failure loses nothing, as the log has it all.
    pub(super) async fn save_before_stop(&self) {
        drop(self.0.files_lock.lock().await);
        let choice = self.0.shared.service.borrow().persistence().save_on_stop;
        if choice.unwrap_or_else(|| self.is_save_worthwhile_at_stop()) {
            let _ = self.snapshot().await;
        }
    }

    /// Spawns a task, because a capture must be finished even if nobody waits for it any more.
    pub(super) fn start_save(&self) -> JoinHandle<Result<(u64, File)>> {
        self.files().pending_saves += 1;
        let handle = self.clone();
        spawn_local(async move {
            let _lock = handle.0.files_lock.lock().await;
            let saved = handle.save().await.context("the snapshot failed, and the log is kept");
            if let Err(error) = &saved {
                handle.files().failed_saves += 1;
                tracing::error!("{error:#}");
            }
            handle.survey_after_snapshot().await;
            handle.files().pending_saves -= 1;
            saved
        })
    }

    async fn save(&self) -> Result<(u64, File)> {
        let turn = self.0.shared.capture_turn().await;
        let (state, started_ms, progress) = (&*self.0, clock::now_ms(), Arc::new(Notify::new()));
        let (mark, log) = (self.mark(), Arc::clone(&state.log));
        let claim = Claim::of_snapshot(mark.extent.keys);
        let (header, generation) = log.rotate(state.shared.service.borrow().sequence(), started_ms, claim);
        state.shared.service.borrow_mut().catch_up_to(header.sequence)?;
        let (feed, mut writer) =
            turn.begin(|captures| Feed::begin(captures, state.directory.clone(), header, Feed::CHUNK_BYTES));
        state.snapshots.feed.replace(Some(feed));
        writer.draw_on(Arc::clone(log.spare()), claim);
        let (end, ended) = oneshot::channel();
        let listeners = [Arc::clone(&progress), Arc::clone(&state.commits)];
        let directory = Arc::clone(&state.directory);
        let spawned = scheduling::spawn("snapshot", Priority::Background, move || {
            let notify = || listeners.iter().for_each(|listener| listener.notify_one());
            let saved = write_snapshot(writer, &generation, notify).map(|saved| {
                retire_before(&log, saved.generation);
                touch_segment(&directory, saved.generation);
                (saved, File::open(directory.path_of(Name::Snapshot(saved.generation))))
            });
            let _ = end.send(saved);
            notify();
        });
        self.sweep(turn, &progress).await;
        spawned?;
        let (saved, file) = ended.await??;
        self.note_snapshot(mark, saved.bytes);
        let (mut files, elapsed_ms) = (self.files(), clock::now_ms() - started_ms);
        (files.saves, files.last_save_ms) = (files.saves + 1, Some(elapsed_ms));
        tracing::info!(
            "saved {}: {} bytes in {elapsed_ms} ms",
            Name::Snapshot(saved.generation),
            saved.bytes
        );
        Ok((saved.header.sequence, file?))
    }

    async fn sweep(&self, turn: CaptureTurn<'_>, progress: &Notify) {
        let snapshots = &self.0.snapshots;
        let sweep = turn.sweep(
            |captures| snapshots.feed.borrow().as_ref().is_some_and(|feed| feed.advance(captures)),
            async || {
                while snapshots.backlog_bytes() > SWEEP_BACKLOG_BYTES {
                    progress.notified().await;
                }
            },
        );
        let longest_ns = sweep.await;
        snapshots.feed.take();
        self.files().longest_slice_ns = longest_ns;
    }

    pub(super) fn mark(&self) -> Mark {
        let service = self.0.shared.service.borrow();
        let (changes, bulk_write_ns) = (service.keyspace().changes(), service.database().bulk_write_ns());
        let extent = Extent { keys: service.keyspace().len(), data_bytes: data_bytes() as u64 };
        Mark { position: self.0.log.position(), changes, bulk_write_ns, extent }
    }

    /// Records that the directory has a snapshot of the data as it was at `mark`.
    pub(super) fn note_snapshot(&self, mark: Mark, bytes: u64) {
        let mut files = self.files();
        files.saved_bulk_write_ns = mark.bulk_write_ns;
        (files.log_bytes_at, files.saved_changes) = ((0, mark.position), mark.changes);
        (files.snapshot_bytes, files.saved_ms, files.failed_saves) = (bytes, clock::now_ms(), 0);
        self.0.snapshots.saved.set(mark.extent);
    }
}

/// The running totals at one moment.
pub struct Mark {
    position: u64,
    changes: u64,
    bulk_write_ns: u64,
    extent: Extent,
}

/// Turns the replaced files into history. The new snapshot is good even if this fails, and the next one tries again.
pub(super) fn retire_before(log: &Log, generation: u64) {
    if let Err(error) = log.retire_before(generation) {
        tracing::warn!("cannot move the files before {} into history: {error}", Name::Snapshot(generation));
    }
}

/// Makes a snapshot's segment the newer file, so that a start can tell if a copy has replaced the snapshot since.
fn touch_segment(directory: &Directory, generation: u64) {
    let segment = File::open(directory.path_of(Name::Log(generation)));
    let _ = segment.and_then(|segment| segment.set_modified(SystemTime::now()));
}

fn write_snapshot(
    mut writer: Writer,
    generation: &Receiver<io::Result<u64>>,
    on_progress: impl Fn(),
) -> Result<Saved> {
    while writer.step()? {
        on_progress();
        std::thread::yield_now();
    }
    Ok(writer.publish(generation.recv().context("the log has stopped")??)?)
}
