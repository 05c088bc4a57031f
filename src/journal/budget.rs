//! How the disk's room is shared between the log, the next snapshot, the reserve and history.
//!
//! The log can be deleted only once a snapshot has replaced it, so it must always leave room for that snapshot.

use super::Room;
use super::spare::MIN_RESERVE_BYTES;

/// However short the room, a log may grow to this, or to an eighth of its snapshot. A snapshot falls due
/// at half of that, so that a tight disk is not spent on rewriting the same data.
const MIN_LOG_BYTES: u64 = 256 << 10;
const MAX_RESERVE_BYTES: u64 = 64 << 20;

/// The sizes that the next snapshot depends on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// The last snapshot.
    pub snapshot_bytes: u64,
    /// The log since then.
    pub log_bytes: u64,
    /// The data in memory.
    pub data_bytes: u64,
}

impl Usage {
    /// An estimate. A snapshot is denser than both the memory and the log.
    pub fn next_snapshot_bytes(&self) -> u64 {
        self.data_bytes.min(self.snapshot_bytes + self.log_bytes)
    }

    /// The worst case once the log has grown by `bytes`.
    pub(super) fn grown_by(self, bytes: u64) -> Self {
        Self { log_bytes: self.log_bytes + bytes, data_bytes: self.data_bytes + bytes, ..self }
    }

    /// How much more log the writes that add data may fill, with `available_bytes` free or taken by history.
    pub(super) fn allowance(&self, available_bytes: u64) -> u64 {
        self.half_of_slack(available_bytes).max(self.min_log_bytes().saturating_sub(self.log_bytes))
    }

    /// Whether the log has used half of the room that it can count on.
    pub fn is_pressed(&self, available_bytes: u64) -> bool {
        self.log_bytes >= self.half_of_slack(available_bytes).max(self.min_log_bytes() / 2)
    }

    /// The most that history may take: a quarter of the volume, or half of what the next snapshot would leave.
    pub fn history_share(&self, room: Room, history_bytes: u64) -> u64 {
        self.half_of_slack(room.free_bytes.saturating_add(history_bytes)).min(room.total_bytes / 4)
    }

    /// Room for the next snapshot and some removals, so that a long log of little data can be replaced even
    /// when another program has filled the volume. It is at most a sixteenth of the volume.
    pub(super) fn reserve_bytes(&self, room: Room) -> u64 {
        let wanted = (self.next_snapshot_bytes() + MIN_RESERVE_BYTES / 2).next_power_of_two();
        wanted.min(room.total_bytes / 16).clamp(MIN_RESERVE_BYTES, MAX_RESERVE_BYTES)
    }

    /// Half of the room that the next snapshot would leave. Half, since a byte of log may also add a byte to the next snapshot.
    fn half_of_slack(&self, available_bytes: u64) -> u64 {
        available_bytes.saturating_sub(self.next_snapshot_bytes()) / 2
    }

    fn min_log_bytes(&self) -> u64 {
        MIN_LOG_BYTES.max(self.snapshot_bytes / 8)
    }
}
