//! The task that watches the disk's room, decides when a snapshot is due, and prunes history.

use std::cell::Cell;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Notify;
use tokio::task::spawn_blocking;

use super::StorageHandle;
use crate::journal::{Disk, Usage};
use crate::memory::data_bytes;
use crate::server::clock;

/// A snapshot is due when the log is this long, and twice as long as the last snapshot.
const MIN_LOG_BYTES: u64 = 64 << 20;
/// A shorter log is replayed too quickly for a snapshot to be worth delaying a stop.
const MIN_LOG_BYTES_AT_STOP: u64 = 1 << 20;
/// A write such as ZUNIONSTORE is small in the log but slow to replay, so its running time counts as log too.
const BULK_WRITE_NS_PER_BYTE: u64 = 64;
/// The disk is measured this often even with no writes: other programs fill and free it too, and deleted data
/// leaves memory some time after its commit.
const SURVEY_INTERVAL: Duration = Duration::from_secs(1);
/// How far the log grows between surveys, at the least and at the most.
const MIN_SURVEY_BYTES: u64 = 32 << 10;
const MAX_SURVEY_BYTES: u64 = 4 << 20;

/// What the last look at the disk found.
#[derive(Clone, Copy, Default)]
struct Survey {
    usage: Usage,
    /// The room that is free or can be freed.
    available_bytes: u64,
    history_share_bytes: u64,
    refuses_writes: bool,
}

pub struct Housekeeping {
    keep_history: Duration,
    wake: Notify,
    survey: Cell<Survey>,
    /// The log positions at which the next survey is due, and at which room is about to run out.
    next_survey_at: Cell<u64>,
    short_of_room_at: Cell<u64>,
    /// When the last snapshot ended, well or not, and how things stood then.
    last_attempt: Cell<Option<(Instant, Survey)>>,
}

impl Housekeeping {
    pub fn new(keep_history: Duration) -> Self {
        Self {
            keep_history,
            wake: Notify::new(),
            survey: Cell::default(),
            next_survey_at: Cell::new(0),
            short_of_room_at: Cell::new(u64::MAX),
            last_attempt: Cell::new(None),
        }
    }
}

impl StorageHandle {
    pub(super) async fn run_housekeeping(self) {
        while !self.0.shared.stop.is_cancelled() {
            // A snapshot that is being made or installed surveys the disk when it ends.
            if let Ok(_lock) = self.0.files_lock.try_lock() {
                self.survey().await;
                if self.is_save_due() && !self.0.shared.stop.is_cancelled() {
                    drop(self.start_save());
                }
            }
            self.prune_history().await;
            let _ = tokio::time::timeout(SURVEY_INTERVAL, self.0.housekeeping.wake.notified()).await;
        }
    }

    pub(super) fn note_log_growth(&self) {
        // This follows every commit, so it leaves the rest of the checks to the next survey.
        if self.0.log.position() >= self.0.housekeeping.next_survey_at.get()
            && self.files().pending_saves == 0
        {
            self.0.housekeeping.wake.notify_one();
        }
    }

    /// Whether the disk is about to refuse writes, while a survey or a snapshot that may make room is under way.
    pub(super) fn is_awaiting_room(&self) -> bool {
        let (housekeeping, position) = (&self.0.housekeeping, self.0.log.position());
        position >= housekeeping.short_of_room_at.get()
            && (position >= housekeeping.next_survey_at.get() || self.files().pending_saves > 0)
            && !self.0.shared.stop.is_cancelled()
    }

    /// Follows each attempt to make or install a snapshot.
    pub(super) async fn survey_after_snapshot(&self) {
        self.survey().await;
        let housekeeping = &self.0.housekeeping;
        housekeeping.last_attempt.set(Some((Instant::now(), housekeeping.survey.get())));
        housekeeping.wake.notify_one();
    }

    /// Measures the disk's free room and shares it out. The caller must hold `files_lock`.
    async fn survey(&self) {
        let (state, usage) = (&*self.0, self.usage());
        let (log, directory, measured_at) =
            (Arc::clone(&state.log), Arc::clone(&state.directory), state.log.position());
        let surveyed = spawn_blocking(move || {
            let room = directory.room()?;
            let available_bytes = log.plan(usage, measured_at, room)?;
            let history_share_bytes = usage.history_share(room, log.spare().history().bytes());
            io::Result::Ok(Survey {
                usage,
                available_bytes,
                history_share_bytes,
                refuses_writes: log.is_full(),
            })
        });
        let housekeeping = &state.housekeeping;
        // If the disk cannot even be measured, the log's next write reports it.
        if let Ok(Ok(survey)) = surveyed.await {
            housekeeping.survey.set(survey);
        }
        let (position, ceiling) = (state.log.position(), state.log.ceiling());
        let allowance = ceiling.saturating_sub(position);
        housekeeping.next_survey_at.set(position + (allowance / 8).clamp(MIN_SURVEY_BYTES, MAX_SURVEY_BYTES));
        let is_too_late = housekeeping.survey.get().refuses_writes;
        housekeeping.short_of_room_at.set(if is_too_late { u64::MAX } else { position + allowance / 2 });
        state.commits.notify_one();
    }

    pub(super) async fn prune_history(&self) {
        let (spare, usage, directory) =
            (Arc::clone(self.0.log.spare()), self.usage(), Arc::clone(&self.0.directory));
        if spare.history().bytes() == 0 {
            return;
        }
        let keep_ms = i64::try_from(self.0.housekeeping.keep_history.as_millis()).unwrap_or(i64::MAX);
        let _ = spawn_blocking(move || {
            let share =
                directory.room().map_or(u64::MAX, |room| usage.history_share(room, spare.history().bytes()));
            spare
                .history()
                .prune(clock::now_ms().saturating_sub(keep_ms), if keep_ms == 0 { 0 } else { share });
        })
        .await;
    }

    fn keys(&self) -> usize {
        self.0.shared.service.borrow().keyspace().len()
    }

    fn usage(&self) -> Usage {
        // Deleted data is still in memory for a while.
        let data_bytes = if self.keys() == 0 { 0 } else { data_bytes() as u64 };
        let files = self.files();
        Usage { snapshot_bytes: files.snapshot_bytes, log_bytes: files.log_bytes(), data_bytes }
    }

    /// How slow the log is to replay, as the size of one that has only ordinary writes.
    fn replay_bytes(&self) -> u64 {
        let bulk_write_ns = self.0.shared.service.borrow().database().bulk_write_ns();
        let files = self.files();
        files.log_bytes() + (bulk_write_ns - files.saved_bulk_write_ns) / BULK_WRITE_NS_PER_BYTE
    }

    fn is_save_due(&self) -> bool {
        let (housekeeping, usage) = (&self.0.housekeeping, self.usage());
        if usage.log_bytes == 0 || self.files().pending_saves > 0 {
            return false;
        }
        let (survey, last_attempt) = (housekeeping.survey.get(), housekeeping.last_attempt.get());
        let has_waited = |pause| last_attempt.is_none_or(|(ended, _)| ended.elapsed() >= pause);
        let is_due = self.replay_bytes() >= MIN_LOG_BYTES.max(2 * usage.snapshot_bytes)
            || survey.usage.is_pressed(survey.available_bytes)
            || (survey.refuses_writes || self.has_shrunk()) && has_waited(SURVEY_INTERVAL);
        let failures = self.files().failed_saves;
        is_due
            && (failures == 0
                || has_waited(Duration::from_secs(1 << failures.min(8)))
                || last_attempt.is_some_and(|(_, failed)| survey.is_more_promising_than(&failed)))
    }

    /// Whether a snapshot would spare the next start a long replay, or the loading of data that is gone.
    pub(super) fn is_save_worthwhile_at_stop(&self) -> bool {
        let worthwhile_bytes = MIN_LOG_BYTES_AT_STOP.max(self.files().snapshot_bytes / 2);
        self.replay_bytes() >= worthwhile_bytes || self.has_shrunk()
    }

    /// Whether the last snapshot is mostly deleted data, and history has room to keep it once it is replaced.
    fn has_shrunk(&self) -> bool {
        let (housekeeping, saved, usage) = (&self.0.housekeeping, self.0.snapshots.saved(), self.usage());
        let is_emptied = saved.keys > 0 && self.keys() == 0;
        let is_thinned = usage.snapshot_bytes >= MIN_LOG_BYTES && usage.data_bytes < saved.data_bytes / 4;
        let fits_history =
            usage.snapshot_bytes + usage.log_bytes <= housekeeping.survey.get().history_share_bytes;
        (is_emptied || is_thinned) && (fits_history || housekeeping.keep_history.is_zero())
    }
}

impl Survey {
    /// Whether data has been deleted, or room made, since a snapshot failed.
    fn is_more_promising_than(&self, failed: &Self) -> bool {
        self.usage.next_snapshot_bytes() < failed.usage.next_snapshot_bytes() / 8 * 7
            || self.available_bytes / 9 * 8 > failed.available_bytes.saturating_add(MIN_SURVEY_BYTES)
    }
}
