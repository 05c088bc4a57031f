//! What passes between the thread that owns the data and the log's writer.

use std::collections::VecDeque;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI64, AtomicU64};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::Notify;

use super::record::OVERHEAD_BYTES;
use super::space::Space;
use super::{Record, Segment};
use crate::journal::{Claim, Header, Room, Spare, Usage};
use crate::memory::Buffer;

/// With this much queued the disk is far behind, and appending waits for it.
const MAX_QUEUED_BYTES: usize = 16 << 20;
/// A group commit waits for more records only if this many were in flight during the last commit.
const MIN_GROUP_RECORDS: usize = 4;
/// With this much queued, it waits no longer.
const GROUP_BYTES: usize = 8 << 10;
const SMALL_WRITE_BYTES: usize = 4 << 10;

/// Something for the writer to do after the records that were queued before it. A reply is the new generation.
pub(super) enum Order {
    Rotate { snapshot: Header, claim: Claim, reply: Sender<io::Result<u64>> },
    Replace { path: PathBuf, snapshot: Header, reply: Sender<io::Result<u64>> },
    Close,
}

#[derive(Default)]
struct Queue {
    /// Each order with the records before it.
    orders: VecDeque<(Buffer, Order)>,
    records: Buffer,
    /// The records that are queued.
    count: usize,
    /// The records in the writer's last batch.
    taken: usize,
    /// The records that the writer waits for.
    wanted: usize,
    is_writer_asleep: bool,
    is_closed: bool,
    /// The latest time of a record in the current segment.
    latest_ms: i64,
    /// The same for the earlier segments that no snapshot has replaced yet.
    latest_unsaved_ms: i64,
}

impl Queue {
    fn has_enough(&self) -> bool {
        self.count >= self.wanted || self.records.len() >= GROUP_BYTES || !self.orders.is_empty()
    }

    /// Notes that a segment ends here, and returns the latest time of a record since the last snapshot.
    fn end_segment(&mut self) -> i64 {
        self.latest_unsaved_ms = self.latest_unsaved_ms.max(std::mem::take(&mut self.latest_ms));
        self.latest_unsaved_ms
    }
}

/// The log's front end. Only one thread at a time may append.
pub struct Log {
    queue: Mutex<Queue>,
    has_work: Condvar,
    has_room: Condvar,
    position: AtomicU64,
    /// The last record that was appended. It changes only while `queue` is locked, or nobody appends.
    sequence: AtomicU64,
    committed: AtomicU64,
    commits: Notify,
    /// The time of record 1 if it was appended here, or 0.
    first_ms: AtomicI64,
    pub(super) space: Space,
}

impl Log {
    pub(super) fn new(segment: &Segment, spare: Spare, latest_ms: i64) -> Self {
        Self {
            queue: Mutex::new(Queue { latest_ms, ..Queue::default() }),
            has_work: Condvar::new(),
            has_room: Condvar::new(),
            position: AtomicU64::new(segment.end),
            sequence: AtomicU64::new(segment.sequence),
            committed: AtomicU64::new(segment.sequence),
            commits: Notify::new(),
            first_ms: AtomicI64::new(0),
            space: Space::new(segment, Arc::new(spare)),
        }
    }

    /// Makes sure that the disk has room for a next record with so many bytes of frames. The writer keeps
    /// room ahead, so this goes to the disk only for a large record, or when the disk is full.
    #[inline]
    pub fn reserve(&self, frame_bytes: usize, claim: Claim) -> io::Result<()> {
        let position = self.position();
        self.space.reserve(position, position + (OVERHEAD_BYTES + frame_bytes) as u64, claim)
    }

    /// Whether even a small write that adds data would be refused.
    pub fn is_full(&self) -> bool {
        self.reserve(SMALL_WRITE_BYTES, Claim::Growth).is_err()
    }

    /// Shares out the disk's room, given the sizes as they were at position `measured_at`. Returns how much is
    /// free or can be freed. No snapshot may be running, as it might be using the reserve.
    pub fn plan(&self, usage: Usage, measured_at: u64, room: Room) -> io::Result<u64> {
        if self.spare().resize(usage.reserve_bytes(room)).or_else(|_| self.spare().refill()).is_err() {
            self.spare().reclaim();
        }
        self.space.plan(usage, measured_at, self.position())
    }

    /// The position beyond which writes that add data are refused, unless more room has come free.
    pub fn ceiling(&self) -> u64 {
        self.space.ceiling()
    }

    /// The directory's history and reserve.
    pub fn spare(&self) -> &Arc<Spare> {
        &self.space.spare
    }

    /// The earliest time that a restore can reach, once there is anything to restore.
    pub fn history_start_ms(&self) -> Option<i64> {
        self.spare()
            .history()
            .start_ms()
            .or(Some(self.first_ms.load(Relaxed)).filter(|&first_ms| first_ms != 0))
    }

    /// Queues a record.
    pub fn append(&self, record: Record<'_>) {
        let is_full = |queue: &mut Queue| queue.records.len() > MAX_QUEUED_BYTES;
        let mut queue =
            self.has_room.wait_while(self.lock(), is_full).unwrap_or_else(PoisonError::into_inner);
        if !queue.is_closed {
            record.encode(&mut queue.records.edit());
            queue.latest_ms = queue.latest_ms.max(record.time_ms);
            if record.sequence == 1 {
                self.first_ms.store(record.time_ms, Relaxed);
            }
            queue.count += 1;
            self.sequence.store(record.sequence, Relaxed);
            self.position.store(self.position() + (OVERHEAD_BYTES + record.frames.len()) as u64, Relaxed);
            self.wake_writer(queue);
        }
    }

    /// Grows by the size of each record.
    #[inline]
    pub fn position(&self) -> u64 {
        self.position.load(Relaxed)
    }

    /// The last record that may be acknowledged.
    pub fn committed(&self) -> u64 {
        self.committed.load(Acquire)
    }

    /// The last record that was appended.
    #[inline]
    pub fn sequence(&self) -> u64 {
        self.sequence.load(Relaxed)
    }

    /// Notified after each commit, for one listener.
    pub fn commits(&self) -> &Notify {
        &self.commits
    }

    /// Starts a new segment for a snapshot of the last record, and returns that snapshot's header. The data is
    /// as of record `applied`, which on a replica may be an earlier one: it must then catch up before its
    /// capture begins. The reply is the segment's generation, once all before it is on disk.
    pub fn rotate(&self, applied: u64, now_ms: i64, claim: Claim) -> (Header, Receiver<io::Result<u64>>) {
        let ((reply, generation), mut queue) = (channel(), self.lock());
        // A restore picks a snapshot by its time, so that must not precede any of its writes, even if the clock was set back.
        let snapshot = Header::new(applied.max(self.sequence()), now_ms.max(queue.end_segment()));
        self.order(queue, Order::Rotate { snapshot, claim, reply });
        (snapshot, generation)
    }

    /// Moves the synced snapshot at `path` into the directory, where it replaces all the data.
    /// The reply is its generation. After an error the log is as it was, or its writer has failed.
    pub fn replace(&self, path: PathBuf, snapshot: Header) -> Receiver<io::Result<u64>> {
        let ((reply, generation), mut queue) = (channel(), self.lock());
        queue.end_segment();
        self.order(queue, Order::Replace { path, snapshot, reply });
        generation
    }

    /// Turns the files that the newest snapshot replaces into history. That snapshot's name must be durable.
    pub fn retire_before(&self, generation: u64) -> io::Result<()> {
        self.lock().latest_unsaved_ms = 0;
        self.spare().history().retire_before(generation)
    }

    /// Has the writer finish with the records so far.
    pub fn close(&self) {
        self.order(self.lock(), Order::Close);
    }

    /// Waits until the writer has something to do, or for `timeout`.
    pub fn wait_for_work(&self, timeout: Duration) {
        self.wait_for_records(self.lock(), 1, timeout);
    }

    /// After a commit, waits until as many records are queued as were in flight during it, or for `timeout`.
    /// Many clients with a small write each then share fewer syncs, and a lone client never waits.
    pub fn wait_for_group(&self, timeout: Duration) {
        let queue = self.lock();
        let in_flight = queue.taken + queue.count;
        if in_flight >= MIN_GROUP_RECORDS {
            self.wait_for_records(queue, in_flight, timeout);
        }
    }

    fn wait_for_records(&self, mut queue: MutexGuard<'_, Queue>, wanted: usize, timeout: Duration) {
        queue.wanted = wanted;
        drop(self.has_work.wait_timeout_while(queue, timeout, |queue| {
            queue.is_writer_asleep = !queue.has_enough();
            queue.is_writer_asleep
        }));
    }

    /// Swaps an empty buffer for the next records, and returns the order that follows them, if any.
    pub(super) fn take(&self, records: &mut Buffer) -> Option<Order> {
        let mut queue = self.lock();
        if let Some((before, order)) = queue.orders.pop_front() {
            *records = before;
            return Some(order);
        }
        std::mem::swap(records, &mut queue.records);
        queue.taken = std::mem::take(&mut queue.count);
        if records.len() > MAX_QUEUED_BYTES {
            self.has_room.notify_one();
        }
        None
    }

    pub(super) fn set_committed(&self, sequence: u64) {
        self.committed.store(sequence, Release);
        self.commits.notify_one();
    }

    /// Goes on from a snapshot that has replaced all records.
    pub(super) fn restart(&self, sequence: u64) {
        self.sequence.store(sequence, Relaxed);
        self.set_committed(sequence);
    }

    /// Drops all that is queued, now and later, so that nobody waits for a writer that is gone.
    pub(super) fn abandon(&self) {
        *self.lock() = Queue { is_closed: true, ..Queue::default() };
        self.has_room.notify_one();
    }

    fn order(&self, mut queue: MutexGuard<'_, Queue>, order: Order) {
        if !queue.is_closed {
            let before = std::mem::take(&mut queue.records);
            queue.orders.push_back((before, order));
            self.wake_writer(queue);
        }
    }

    fn wake_writer(&self, mut queue: MutexGuard<'_, Queue>) {
        if queue.has_enough() && std::mem::take(&mut queue.is_writer_asleep) {
            drop(queue);
            self.has_work.notify_one();
        }
    }

    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
