//! When snapshots are made, and making one in slices between requests.

use std::cell::{Cell, RefCell};
use std::fs::File;
use std::io;
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::sync::{Notify, oneshot};
use tokio::task::{JoinHandle, spawn_local, yield_now};

use super::StorageHandle;
use super::threads::{self, Role};
use crate::journal::snapshot::{Feed, Saved, Writer};
use crate::journal::{Deleted, Header, Name};
use crate::memory::allocated_bytes;
use crate::protocol::{Error, ErrorCode, Value};
use crate::server::clock;
use crate::service::ClientId;

/// A snapshot is due when the log is this long, and twice as long as the last snapshot.
const MIN_LOG_BYTES: u64 = 64 << 20;
/// A shorter log is replayed too quickly for a snapshot to be worth delaying a stop.
const MIN_LOG_BYTES_AT_STOP: u64 = 1 << 20;
/// A write such as ZUNIONSTORE counts as a byte of log for each so much time that it took.
const BULK_WRITE_NS_PER_BYTE: u64 = 64;
/// With this much unwritten, the sweep pauses; with the larger amount, so do commits.
const SWEEP_BACKLOG_BYTES: usize = 2 << 20;
const COMMIT_BACKLOG_BYTES: usize = 16 << 20;
const SHRINK_CHECK: Duration = Duration::from_secs(5);

pub struct Snapshots {
    feed: RefCell<Option<Feed>>,
    may_be_due: Notify,
    /// The memory in use when the last snapshot was begun or loaded.
    memory_bytes: Cell<usize>,
}

impl Snapshots {
    pub fn new() -> Self {
        Self { feed: RefCell::default(), may_be_due: Notify::new(), memory_bytes: allocated_bytes().into() }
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
        drop(self.0.turn.lock().await);
        let choice = self.0.shared.service.borrow().persistence().save_on_stop;
        let worthwhile_bytes = MIN_LOG_BYTES_AT_STOP.max(self.files().snapshot_bytes / 2);
        if choice.unwrap_or_else(|| self.replay_bytes() >= worthwhile_bytes) {
            let _ = self.snapshot().await;
        }
    }

    pub(super) fn note_log_growth(&self) {
        if self.is_save_due() {
            self.0.snapshots.may_be_due.notify_one();
        }
    }

    pub(super) async fn save_when_due(self) {
        while !self.0.shared.stop.is_cancelled() {
            if self.is_save_due() {
                if self.snapshot().await.is_err() {
                    let pause = Duration::from_secs(1 << self.files().failed_saves.min(8));
                    tokio::time::sleep(pause).await;
                }
            } else if self.files().snapshot_bytes >= MIN_LOG_BYTES {
                // Deleted data is freed some time after the last commit.
                let _ = tokio::time::timeout(SHRINK_CHECK, self.0.snapshots.may_be_due.notified()).await;
            } else {
                self.0.snapshots.may_be_due.notified().await;
            }
        }
    }

    /// How slow the log is to replay, as the size of one that has only ordinary writes.
    fn replay_bytes(&self) -> u64 {
        let bulk_write_ns = self.0.shared.service.borrow().database().bulk_write_ns();
        let files = self.files();
        files.log_bytes() + (bulk_write_ns - files.saved_bulk_write_ns) / BULK_WRITE_NS_PER_BYTE
    }

    fn is_save_due(&self) -> bool {
        let (replay_bytes, files) = (self.replay_bytes(), self.files());
        let has_shrunk = files.snapshot_bytes >= MIN_LOG_BYTES
            && files.log_bytes() > 0
            && allocated_bytes() < self.0.snapshots.memory_bytes.get() / 4;
        files.pending_saves == 0
            && (has_shrunk || replay_bytes >= MIN_LOG_BYTES.max(2 * files.snapshot_bytes))
    }

    /// A task of its own, as a capture must be finished even if nobody waits for it any more.
    fn start_save(&self) -> JoinHandle<Result<(u64, File)>> {
        self.files().pending_saves += 1;
        let handle = self.clone();
        spawn_local(async move {
            let _turn = handle.0.turn.lock().await;
            let saved = handle.save().await.context("the snapshot failed, and the log is kept");
            handle.files().pending_saves -= 1;
            handle.0.snapshots.may_be_due.notify_one();
            let saved = saved.inspect_err(|error| {
                handle.files().failed_saves += 1;
                tracing::error!("{error:#}");
            })?;
            let file = File::open(handle.dir().join(Name::Snapshot(saved.generation).to_string()))?;
            Ok((saved.header.sequence, file))
        })
    }

    async fn save(&self) -> Result<Saved> {
        let (state, started_ms, progress) = (&*self.0, clock::now_ms(), Arc::new(Notify::new()));
        let mark = self.mark();
        let header = Header::new(state.shared.service.borrow().sequence(), started_ms);
        let (feed, writer) = Feed::begin(
            state.shared.service.borrow_mut().captures(),
            state.directory.clone(),
            header,
            Feed::CHUNK_BYTES,
        );
        state.snapshots.feed.replace(Some(feed));
        let (generation, (end, ended)) = (state.log.rotate(), oneshot::channel());
        let listeners = [Arc::clone(&progress), Arc::clone(&state.commits)];
        let spawned = threads::spawn(Role::Snapshot, move || {
            crate::server::spin::unpin();
            let notify = || listeners.iter().for_each(|listener| listener.notify_one());
            let (saved, _freed_after_the_reply) = match write_snapshot(writer, &generation, notify) {
                Ok((saved, deleted)) => (Ok(saved), deleted),
                Err(error) => (Err(error), Deleted::new()),
            };
            let _ = end.send(saved);
            notify();
        });
        self.sweep(&progress).await;
        spawned?;
        let saved = ended.await??;
        self.note_snapshot(mark, saved.bytes);
        let (mut files, elapsed_ms) = (self.files(), clock::now_ms() - started_ms);
        (files.saves, files.last_save_ms) = (files.saves + 1, Some(elapsed_ms));
        tracing::info!(
            "saved {}: {} bytes in {elapsed_ms} ms",
            Name::Snapshot(saved.generation),
            saved.bytes
        );
        Ok(saved)
    }

    async fn sweep(&self, progress: &Notify) {
        let (snapshots, service) = (&self.0.snapshots, &self.0.shared.service);
        let mut longest_ns = 0;
        let mut is_finished = |feed: &mut Feed| {
            let started_ns = clock::stopwatch();
            let has_more = feed.advance(service.borrow_mut().captures());
            longest_ns = longest_ns.max(clock::stopwatch() - started_ns);
            !has_more
        };
        while snapshots.feed.borrow_mut().take_if(&mut is_finished).is_none() {
            yield_now().await;
            while snapshots.backlog_bytes() > SWEEP_BACKLOG_BYTES {
                progress.notified().await;
            }
        }
        self.files().longest_slice_ns = longest_ns;
        // Finishing can leave deleted values to be freed.
        service.borrow_mut().handle_tick(clock::now_ms());
    }

    pub(super) fn mark(&self) -> Mark {
        let service = self.0.shared.service.borrow();
        let (changes, bulk_write_ns) = (service.keyspace().changes(), service.database().bulk_write_ns());
        Mark { position: self.0.log.position(), changes, bulk_write_ns, memory_bytes: allocated_bytes() }
    }

    /// Records that the directory has a snapshot of the data as it was at `mark`.
    pub(super) fn note_snapshot(&self, mark: Mark, bytes: u64) {
        let mut files = self.files();
        files.saved_bulk_write_ns = mark.bulk_write_ns;
        (files.log_bytes_at, files.saved_changes) = ((0, mark.position), mark.changes);
        (files.snapshot_bytes, files.saved_ms, files.failed_saves) = (bytes, clock::now_ms(), 0);
        self.0.snapshots.memory_bytes.set(mark.memory_bytes);
    }
}

/// The running totals at one moment.
pub struct Mark {
    position: u64,
    changes: u64,
    bulk_write_ns: u64,
    memory_bytes: usize,
}

fn write_snapshot(
    mut writer: Writer,
    generation: &Receiver<io::Result<u64>>,
    on_progress: impl Fn(),
) -> Result<(Saved, Deleted)> {
    while writer.step()? {
        on_progress();
    }
    Ok(writer.publish(generation.recv().context("the log has stopped")??)?)
}
