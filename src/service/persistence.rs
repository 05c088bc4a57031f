//! The service's side of storage: SAVE, BGSAVE, LASTSAVE and SHUTDOWN.

use std::path::PathBuf;
use std::sync::Arc;
use std::task::{Poll, Waker};

use parking_lot::Mutex;

use super::session::{Activity, Session};
use super::{ClientId, Histogram, Outcome};
use crate::database::Database;
use crate::journal::log::{Commit, Log};
use crate::protocol::{Error, Reply, Topic};
use crate::wire::Replier;

/// The state of the snapshots.
#[derive(Default)]
pub struct Persistence {
    /// `None` for a server that keeps no files.
    pub files: Option<Files>,
    /// Whether SHUTDOWN has asked for a last snapshot, or for none.
    pub save_on_stop: Option<bool>,
    is_stop_requested: bool,
    is_save_requested: bool,
    awaiting_save: Vec<ClientId>,
    waker: Option<Waker>,
}

/// A data directory, as the server keeps it up to date.
pub struct Files {
    /// Where it is.
    pub dir: PathBuf,
    /// When a write is acknowledged.
    pub commit: Commit,
    /// Its log.
    pub log: Arc<Log>,
    /// How long the log has taken over each group of writes.
    pub commit_durations: Arc<Mutex<Histogram>>,
    /// The size of the log since the last snapshot, and the log position at which that was measured.
    pub log_bytes_at: (u64, u64),
    /// The size of the last snapshot.
    pub snapshot_bytes: u64,
    /// When the last snapshot was completed, or when the server started if there is none.
    pub saved_ms: i64,
    /// The keyspace's count of changes at the last snapshot or the start.
    pub saved_changes: u64,
    /// The database's time in bulk writes at the last snapshot.
    pub saved_bulk_write_ns: u64,
    /// Snapshots made since the start.
    pub saves: u64,
    /// Snapshots that have failed since the last one that did not.
    pub failed_saves: u32,
    /// How long the last snapshot took.
    pub last_save_ms: Option<i64>,
    /// The longest that one of its slices held the thread.
    pub longest_slice_ns: u64,
    /// Snapshots that are running or about to.
    pub pending_saves: usize,
}

impl Files {
    /// The size of the log since the last snapshot.
    pub fn log_bytes(&self) -> u64 {
        self.log_bytes_at.0 + (self.log.position() - self.log_bytes_at.1)
    }
}

/// What clients have asked of the server.
pub enum StorageRequest {
    /// Make a snapshot, and then [`resume`](super::Service::resume) these clients.
    Save(Vec<ClientId>),
    /// Stop.
    Stop,
}

impl Persistence {
    /// The next thing that clients have asked of the server.
    pub fn poll_request(&mut self, waker: &Waker) -> Poll<StorageRequest> {
        if std::mem::take(&mut self.is_save_requested) {
            Poll::Ready(StorageRequest::Save(std::mem::take(&mut self.awaiting_save)))
        } else if std::mem::take(&mut self.is_stop_requested) {
            Poll::Ready(StorageRequest::Stop)
        } else {
            self.waker = Some(waker.clone());
            Poll::Pending
        }
    }

    /// The fields of INFO's Persistence section.
    pub(super) fn info(&self, database: &Database) -> Vec<(&'static str, String)> {
        let files = self.files.as_ref();
        let number = |of: fn(&Files) -> u64| files.map_or(0, of).to_string();
        let status = |is_ok| if is_ok { "ok" } else { "err" }.to_owned();
        let changes = database.keyspace().changes() - files.map_or(0, |files| files.saved_changes);
        let is_saving = self.is_save_requested || files.is_some_and(|it| it.pending_saves > 0);
        let last_save_s = files.and_then(|files| files.last_save_ms).map_or(-1, |ms| ms / 1000);
        vec![
            ("rdb_changes_since_last_save", changes.to_string()),
            ("rdb_bgsave_in_progress", u8::from(is_saving).to_string()),
            ("rdb_last_save_time", self.last_save_s().to_string()),
            ("rdb_last_bgsave_status", status(files.is_none_or(|files| files.failed_saves == 0))),
            ("rdb_last_bgsave_time_sec", last_save_s.to_string()),
            ("rdb_saves", number(|files| files.saves)),
            ("snapshot_longest_slice_usec", number(|files| files.longest_slice_ns / 1000)),
            ("aof_enabled", number(|_| 1)),
            ("aof_rewrite_in_progress", "0".into()),
            ("aof_last_write_status", status(files.is_none_or(|files| !files.log.is_full()))),
            ("aof_current_size", number(|files| files.snapshot_bytes + files.log_bytes())),
            ("aof_base_size", number(|files| files.snapshot_bytes)),
            (
                "history_start_ms",
                files.and_then(|files| files.log.history_start_ms()).unwrap_or(0).to_string(),
            ),
            ("history_size", number(|files| files.log.spare().history().bytes())),
        ]
    }

    /// The storage settings under Redis's names, for CONFIG GET.
    pub(super) fn config(&self) -> Vec<(&'static str, String)> {
        let files = self.files.as_ref();
        let (append_only, append_fsync) = match files.map(|files| files.commit) {
            Some(Commit::Synced) => ("yes", "always"),
            Some(Commit::Written) => ("yes", "everysec"),
            None => ("no", "no"),
        };
        vec![
            ("appendonly", append_only.into()),
            ("appendfsync", append_fsync.into()),
            ("save", String::new()),
            ("dir", files.map(|files| files.dir.display().to_string()).unwrap_or_default()),
        ]
    }

    /// SAVE, BGSAVE, LASTSAVE and SHUTDOWN.
    pub(super) fn operate(
        &mut self,
        session: &mut Session,
        topic: Topic,
        arguments: &[&[u8]],
        reply: &mut Replier<'_>,
    ) -> Outcome {
        match (topic, arguments) {
            (Topic::Lastsave, []) => reply.integer(self.last_save_s()),
            (Topic::Save, []) => {
                self.request_save()?;
                self.awaiting_save.push(session.id());
                session.set_activity(Activity::AwaitingServer { correlation_id: reply.correlation_id });
            }
            (Topic::Bgsave, [] | [_]) if arguments.iter().all(|it| it.eq_ignore_ascii_case(b"schedule")) => {
                self.request_save()?;
                reply.status("Background saving started");
            }
            (Topic::Shutdown, _) => {
                self.request_stop(arguments)?;
                session.begin_closing();
                // Redis's clients expect no reply.
                if session.protocol().is_sbe() {
                    reply.ok();
                }
            }
            _ => return Err(Error::syntax()),
        }
        self.waker.take().into_iter().for_each(Waker::wake);
        Ok(())
    }

    fn last_save_s(&self) -> i64 {
        self.files.as_ref().map_or(0, |files| files.saved_ms / 1000)
    }

    fn request_save(&mut self) -> Outcome {
        if self.files.is_none() {
            return Err(Error::invalid("this server keeps no files: it runs with --durability none"));
        }
        self.is_save_requested = true;
        Ok(())
    }

    fn request_stop(&mut self, arguments: &[&[u8]]) -> Outcome {
        let mut save = None;
        for argument in arguments {
            match &argument.to_ascii_lowercase()[..] {
                b"save" if save != Some(false) => save = Some(true),
                b"nosave" if save != Some(true) => save = Some(false),
                b"now" | b"force" => {}
                b"abort" if arguments.len() == 1 => return Err(Error::invalid("No shutdown in progress.")),
                _ => return Err(Error::syntax()),
            }
        }
        (self.save_on_stop, self.is_stop_requested) = (save, true);
        Ok(())
    }
}
