//! Connects the service to its data directory: recovery at the start, then the log's thread and snapshots.

mod commits;
mod housekeeping;
mod install;
mod snapshots;

use std::cell::{Cell, RefCell, RefMut};
use std::future::poll_fn;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::{Span, SpanRelativeTo};
use tokio::sync::{Mutex, Notify, oneshot};
use tokio::task::{JoinHandle, spawn_local};

use super::{Shared, clock};
use crate::database::{Database, Journal};
use crate::journal::log::{Commit, Log, Writer};
use crate::journal::{Directory, Disk, Name, Recovery};
use crate::memory::Tally;
use crate::service::{Files, StorageRequest};

/// When a write is safe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Durability {
    /// On disk before its reply
    Sync,
    /// Handed to the system before its reply, on disk within a second
    Write,
    /// No files
    None,
}

#[derive(Clone, Debug, clap::Args)]
pub struct StorageOptions {
    /// The data directory
    #[arg(long, env = "ZEDLINE_DIR", default_value = "zedline-data")]
    dir: PathBuf,
    /// When a write is safe
    #[arg(long, env = "ZEDLINE_DURABILITY", default_value = "sync")]
    durability: Durability,
    /// How far back `zedline restore --until` can go, such as 30m or 7d; 0 keeps no replaced files
    #[arg(long, env = "ZEDLINE_KEEP_HISTORY", value_name = "TIME", default_value = "1h", value_parser = parse_duration)]
    keep_history: Duration,
}

fn parse_duration(text: &str) -> Result<Duration> {
    let span: Span = if text == "0" { Span::new() } else { text.parse()? };
    Ok(span.to_duration(SpanRelativeTo::days_are_24_hours())?.try_into()?)
}

/// The server's files, if it keeps any, with the task that ends when their log does.
pub struct Storage(Option<(StorageHandle, JoinHandle<Result<()>>)>);

/// The data directory of a running server.
#[derive(Clone)]
pub struct StorageHandle(Rc<State>);

type CommitListener = Rc<dyn Fn(u64)>;

struct State {
    shared: Rc<Shared>,
    directory: Arc<Directory>,
    log: Arc<Log>,
    /// Notified from other threads when there may be a commit to pass on.
    commits: Arc<Notify>,
    listener: RefCell<Option<CommitListener>>,
    /// The last commit that was passed on.
    delivered: Cell<u64>,
    /// Held by whoever makes or installs a snapshot, or shares out the disk's room.
    files_lock: Mutex<()>,
    snapshots: snapshots::Snapshots,
    housekeeping: housekeeping::Housekeeping,
}

/// Loads the data into the service, which is still loading, and starts logging.
pub async fn open(options: &StorageOptions, shared: &Rc<Shared>) -> Result<Storage> {
    let storage = Storage(match options.durability {
        Durability::Sync => Some(recover(options, Commit::Synced, shared).await?),
        Durability::Write => Some(recover(options, Commit::Written, shared).await?),
        Durability::None => None,
    });
    spawn_local(serve_requests(Rc::clone(shared), storage.handle()));
    Ok(storage)
}

async fn recover(
    options: &StorageOptions,
    commit: Commit,
    shared: &Rc<Shared>,
) -> Result<(StorageHandle, JoinHandle<Result<()>>)> {
    let (directory, started_ms) = (Arc::new(Directory::create(&options.dir)?), clock::now_ms());
    let copied_snapshot = directory.snapshot_newer_than_log();
    let (database, recovery, writer) = load(Arc::clone(&directory), commit).await?;
    let mut service = shared.service.borrow_mut();
    *service.database_to_recover() = database;
    report(&recovery, directory.path(), service.keyspace().len(), clock::now_ms() - started_ms);
    if let Some(name) = copied_snapshot.filter(|_| recovery.records > 0) {
        tracing::warn!(
            "{name} was copied here after the log was written, and that log has been replayed on top of it. \
             For the snapshot's data alone, use `zedline restore FILE --out NEW_DIR`"
        );
    }
    let log = Arc::clone(writer.log());
    service.set_journal(Some(Box::new(Arc::clone(&log))), recovery.sequence);
    service.persistence_mut().files = Some(Files {
        dir: directory.path().into(),
        commit,
        log: Arc::clone(&log),
        commit_durations: Arc::default(),
        log_bytes_at: (recovery.log_bytes, log.position()),
        snapshot_bytes: recovery.snapshot.map_or(0, |saved| saved.bytes),
        saved_ms: recovery.snapshot.map_or(started_ms, |saved| saved.header.time_ms),
        saved_changes: service.keyspace().changes(),
        saved_bulk_write_ns: 0,
        saves: 0,
        failed_saves: 0,
        last_save_ms: None,
        longest_slice_ns: 0,
        pending_saves: 0,
    });
    drop(service);
    let handle = StorageHandle(Rc::new(State {
        shared: Rc::clone(shared),
        directory,
        log,
        commits: Arc::default(),
        listener: RefCell::default(),
        delivered: Cell::new(recovery.sequence),
        files_lock: Mutex::new(()),
        snapshots: snapshots::Snapshots::new(recovery.snapshot_keys),
        housekeeping: housekeeping::Housekeeping::new(options.keep_history),
    }));
    spawn_local(handle.clone().run_housekeeping());
    let log_task = handle.start_log(writer)?;
    Ok((handle, log_task))
}

/// Reads the directory on a thread of its own, so that clients can be told to come back later.
async fn load(directory: Arc<Directory>, commit: Commit) -> Result<(Database, Recovery, Writer)> {
    let (end, ended) = oneshot::channel();
    let read = move || {
        let (_tally, mut database) = (Tally::start(), Database::new(clock::now_ms(), clock::stopwatch));
        Recovery::resume(directory, &mut database, commit)
            .map(|(recovery, writer)| (database, recovery, writer))
    };
    std::thread::Builder::new().name("load".into()).spawn(move || _ = end.send(read()))?;
    ended.await.context("the thread that loads the data has panicked")?
}

fn report(recovery: &Recovery, dir: &Path, keys: usize, elapsed_ms: i64) {
    let &Recovery { sequence, records, torn_bytes, .. } = recovery;
    match (recovery.last_segment, recovery.snapshot) {
        (Some(generation), _) if torn_bytes > 0 => tracing::warn!(
            "dropped a torn tail of {torn_bytes} bytes after record {sequence} of {}: a crash interrupted it",
            Name::Log(generation)
        ),
        (None, Some(saved)) => {
            tracing::warn!("no log follows {}, as after a restore", Name::Snapshot(saved.generation))
        }
        _ => {}
    }
    tracing::info!(
        "loaded {keys} keys from {} in {elapsed_ms} ms, replaying {records} records",
        dir.display()
    );
}

/// Carries out SAVE, BGSAVE and SHUTDOWN for the service.
async fn serve_requests(shared: Rc<Shared>, handle: Option<StorageHandle>) {
    loop {
        let request =
            poll_fn(|context| shared.service.borrow_mut().persistence_mut().poll_request(context.waker()));
        match (request.await, &handle) {
            (StorageRequest::Save(clients), Some(handle)) => handle.save_for(clients),
            (StorageRequest::Save(_), None) => unreachable!("the service refuses to save without files"),
            (StorageRequest::Stop, _) => shared.stop.cancel(),
        }
    }
}

impl Storage {
    /// `None` if the server keeps no files.
    pub fn handle(&self) -> Option<StorageHandle> {
        self.0.as_ref().map(|(handle, _)| handle.clone())
    }

    /// Commits all that is logged, and gives up the directory. Fails if the log ever has.
    pub async fn close(mut self) -> Result<()> {
        let Some((handle, log_task)) = self.0.take() else { return Ok(()) };
        if !log_task.is_finished() {
            handle.save_before_stop().await;
        }
        let _lock = handle.0.files_lock.lock().await;
        handle.0.log.close();
        let ended = log_task.await?;
        handle.prune_history().await;
        handle.0.directory.unlock()?;
        ended.context(
            "stopping, because the disk has failed. No write was acknowledged after the failure. \
             Repair or replace the disk, and start again",
        )
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        self.0.iter().for_each(|(handle, _)| handle.0.log.close());
    }
}

impl StorageHandle {
    /// The data directory. Files with other names than the journal's are left alone.
    pub fn dir(&self) -> &Path {
        self.0.directory.path()
    }

    /// Another handle onto the log.
    pub fn journal(&self) -> Box<dyn Journal> {
        Box::new(Arc::clone(&self.0.log))
    }

    fn files(&self) -> RefMut<'_, Files> {
        let service = self.0.shared.service.borrow_mut();
        RefMut::map(service, |service| {
            service.persistence_mut().files.as_mut().expect("recovery has set them")
        })
    }
}
