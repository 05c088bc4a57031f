//! Reads and writes within one step. Every access to a key is recorded, so that [`Step::awaited`] knows which
//! log record a reply must wait for.

use bumpalo::Bump;

use super::{Claim, Database};
use crate::engine::{Changes, Interest, Keyspace, RangeStream};
use crate::protocol::policy::{self, Work};
use crate::protocol::{Error, Read, Reply, Request, Selection, Write};
use crate::wire::Replier;
use crate::zset::SortedSet;

type Outcome = Result<(), Error>;

/// Scratch space that has grown past this is not kept.
const MAX_SCRATCH_BYTES: usize = 256 << 10;

/// The way into a [`Database`], for as long as a step lasts.
pub struct Step<'a>(pub(super) &'a mut Database);

impl<'a> Step<'a> {
    #[inline(always)]
    pub(super) fn new(database: &'a mut Database) -> Self {
        Self(database)
    }

    /// The same step, for a callee to hold.
    #[inline(always)]
    pub fn reborrow(&mut self) -> Step<'_> {
        Step(self.0)
    }

    /// The time that the whole step sees.
    #[inline(always)]
    pub fn now_ms(&self) -> i64 {
        self.0.now_ms
    }

    /// The database, for a reply that could show any key.
    pub fn database(&self) -> &Database {
        self.0.visibility.show_record(self.0.log.latest());
        self.0
    }

    /// The keyspace, for a reply that shows only this key.
    #[inline]
    pub fn keyspace_for(&self, key: &[u8]) -> &Keyspace {
        if self.has_unshown_writes() {
            self.0.visibility.show_key(key);
        }
        self.0.keyspace()
    }

    /// The sorted set at `key`, which is empty if the key is missing.
    #[inline]
    pub fn sorted_set(&self, key: &[u8]) -> Result<&SortedSet, Error> {
        self.keyspace_for(key);
        self.0.engine.sorted_set(key, self.0.now_ms)
    }

    /// The same, but empty for a key of another type too.
    pub fn sorted_set_or_empty(&self, key: &[u8]) -> &SortedSet {
        self.sorted_set(key).unwrap_or(self.0.engine.empty_set())
    }

    /// The sorted set as its recorded changes have left it, also if its key has expired and is not deleted yet.
    pub fn stored_set(&self, key: &[u8]) -> &SortedSet {
        let set = self.keyspace_for(key).peek(key).and_then(|record| record.value().sorted_set());
        set.unwrap_or(self.0.engine.empty_set())
    }

    /// Starts loading what some requests will read.
    #[inline]
    pub fn look_ahead<'r, 'b: 'r>(&self, requests: impl Iterator<Item = &'r Request<'b>>) {
        self.0.engine.look_ahead(requests);
    }

    /// Answers a read. On an error nothing has been replied.
    #[inline(always)]
    pub fn read(&self, read: &Read<'_>, reply: &mut impl Reply) -> Outcome {
        if self.has_unshown_writes() {
            self.show(&Request::Read(*read));
        }
        self.0.engine.read(read, self.0.now_ms, reply)
    }

    /// Answers a range read; if the reply is long, only begins it.
    #[inline]
    pub fn begin_range(
        &self,
        key: &[u8],
        selection: &Selection<'_>,
        with_scores: bool,
        reply: &mut impl Reply,
    ) -> Result<Option<RangeStream>, Error> {
        self.keyspace_for(key);
        self.0.engine.begin_range(key, selection, with_scores, self.0.now_ms, reply)
    }

    /// The same for a read of a whole hash or plain set, or of a range of a list.
    #[inline]
    pub fn begin_listing(
        &self,
        key: &[u8],
        read: &Read<'_>,
        reply: &mut impl Reply,
    ) -> Result<Option<RangeStream>, Error> {
        self.keyspace_for(key);
        self.0.engine.begin_listing(key, read, self.0.now_ms, reply)
    }

    /// Writes about `bytes` more of a reply. Returns `None` if all the data has been replaced since.
    pub fn continue_range(
        &self,
        key: &[u8],
        stream: &mut RangeStream,
        bytes: usize,
        reply: &mut impl Reply,
    ) -> Option<()> {
        self.0.engine.continue_range(key, stream, bytes, reply)
    }

    /// Applies a write, and logs it if it changed anything. Even one that fails may have deleted an expired
    /// key, and fails the same way on replay. It is refused unless the log has `spare_bytes` left after it.
    #[inline]
    pub fn write(
        &mut self,
        write: &Write<'_>,
        claim: Claim,
        spare_bytes: usize,
        reply: &mut impl Reply,
    ) -> Outcome {
        if let Write::PopMembers { key, take } = *write {
            return self.pop_at_random(key, take, claim, spare_bytes, reply);
        }
        self.log_and_apply(write, claim, spare_bytes, reply)
    }

    /// SPOP, which is logged as the removal of the members that it picked.
    #[inline(never)]
    fn pop_at_random(
        &mut self,
        key: &[u8],
        take: Option<u64>,
        claim: Claim,
        spare_bytes: usize,
        reply: &mut impl Reply,
    ) -> Outcome {
        self.keyspace_for(key);
        let mut scratch = std::mem::take(self.replay_scratch());
        let outcome = self.0.engine.draw(key, take, self.0.now_ms, &scratch).and_then(|drawn| {
            let removal = match drawn.is_whole_set {
                true => Write::Delete { keys: &[key] },
                false => Write::RemoveMembers { key, members: drawn.members },
            };
            self.log_and_apply(&removal, claim, spare_bytes, &mut Replier::silent(&mut Vec::new()))?;
            drawn.send(reply);
            Ok(())
        });
        if scratch.allocated_bytes() <= MAX_SCRATCH_BYTES {
            scratch.reset();
            *self.replay_scratch() = scratch;
        }
        outcome
    }

    #[inline]
    fn log_and_apply(
        &mut self,
        write: &Write<'_>,
        claim: Claim,
        spare_bytes: usize,
        reply: &mut impl Reply,
    ) -> Outcome {
        let mark = self.0.log.mark();
        self.0.log.push(write);
        if let Err(error) = self.0.log.reserve(spare_bytes, claim) {
            self.0.log.truncate(mark);
            return Err(error);
        }
        let keys = self.0.engine.keyspace.len();
        let (outcome, has_changed) = self.apply(write, reply);
        if !has_changed {
            self.0.log.truncate(mark);
            if self.has_unshown_writes() {
                self.show(&Request::Write(*write));
            }
        } else if write.policy().changes == policy::Changes::Everything {
            self.0.log.note_flush(keys);
        }
        outcome
    }

    /// Makes sure that the log has room for this step's writes so far and `more_bytes` of frames.
    #[inline]
    pub fn reserve_log(&mut self, more_bytes: usize, claim: Claim) -> Outcome {
        self.0.log.reserve(more_bytes, claim)
    }

    /// Runs `work`. If that fails, its writes leave no trace in the data or the log, and no observer sees them.
    #[inline]
    pub fn all_or_nothing<T>(&mut self, work: impl FnOnce(Step<'_>) -> Result<T, Error>) -> Result<T, Error> {
        let (mark, savepoint) = (self.0.log.mark(), self.0.engine.keyspace.savepoint());
        let result = work(self.reborrow());
        if result.is_ok() {
            self.0.engine.keyspace.release(savepoint);
        } else {
            self.0.engine.keyspace.roll_back(savepoint);
            self.0.log.truncate(mark);
        }
        result
    }

    /// The log record that must be committed before anyone may learn what has been read or written since
    /// the step began or [`forget_shown`](Self::forget_shown), unless it is committed already.
    #[inline]
    pub fn awaited(&self) -> Option<u64> {
        // A write that was undone may have named a record that does not exist.
        Some(self.0.visibility.shown().min(self.0.log.latest())).filter(|&it| it > self.0.log.committed())
    }

    /// Starts on another client's replies.
    #[inline]
    pub fn forget_shown(&mut self) {
        self.0.visibility.forget_shown();
    }

    /// The last log record before this step.
    pub fn sequence(&self) -> u64 {
        self.0.log.sequence()
    }

    /// The log record that has the latest write, which may be this step's.
    #[inline]
    pub fn latest_sequence(&self) -> u64 {
        self.0.log.latest()
    }

    /// The record that the next write will be in, and its offset among that record's frames.
    pub fn next_place(&self) -> (u64, usize) {
        self.0.log.next_place()
    }

    /// The last log record that is safe.
    #[inline]
    pub fn committed_sequence(&self) -> u64 {
        self.0.log.committed()
    }

    /// Asks to be told of changes to `key`, until a matching [`unobserve`](Self::unobserve).
    pub fn observe(&mut self, key: &[u8], interest: Interest) {
        self.0.engine.keyspace.observe(key, interest);
    }

    /// Undoes one [`observe`](Self::observe).
    pub fn unobserve(&mut self, key: &[u8], interest: Interest) {
        self.0.engine.keyspace.unobserve(key, interest);
    }

    /// Whether an observed key has changed since [`follow_changes`](Self::follow_changes).
    #[inline(always)]
    pub fn has_changes(&self) -> bool {
        self.0.engine.keyspace.has_changes()
    }

    /// Whether their observers can take those changes later, together with further ones.
    #[inline]
    pub fn can_batch_changes(&self) -> bool {
        self.0.engine.keyspace.can_batch_changes()
    }

    /// Shows `follow` what has changed in observed keys, and again for as long as it changes more.
    pub fn follow_changes(&mut self, mut follow: impl FnMut(Step<'_>, &Changes)) {
        while self.has_changes() {
            let changes = self.0.engine.keyspace.take_changes();
            follow(self.reborrow(), &changes);
            self.0.engine.keyspace.recycle_changes(changes);
        }
    }

    /// Whether [`upkeep`](Self::upkeep) has memory to give back.
    #[inline]
    pub fn needs_upkeep(&self) -> bool {
        self.0.engine.keyspace.needs_upkeep()
    }

    /// Does one short slice of freeing and resizing, which changes no data.
    pub fn upkeep(&mut self) {
        self.0.engine.keyspace.upkeep();
    }

    /// No key has expired before this time.
    #[inline]
    pub fn next_expiry_check_ms(&self) -> Option<i64> {
        self.0.engine.keyspace.next_expiry_check_ms()
    }

    /// Does one step of looking for expired keys, and returns one if it finds it.
    pub fn check_expiry(&mut self) -> Option<&[u8]> {
        self.0.engine.keyspace.check_expiry(self.0.now_ms)
    }

    /// The earliest expiry of any member, or `i64::MAX`.
    #[inline(always)]
    pub fn first_member_expiry_ms(&self) -> i64 {
        self.0.engine.keyspace.first_member_expiry_ms()
    }

    /// Whether any key holds a member that has expired.
    #[inline(always)]
    pub fn has_expired_members(&self) -> bool {
        self.first_member_expiry_ms() < self.0.now_ms
    }

    /// Whether this key does.
    #[inline]
    pub fn has_expired_members_in(&self, key: &[u8]) -> bool {
        self.0.engine.keyspace.has_expired_members(key, self.0.now_ms)
    }

    /// One of the keys that hold a member whose expiry is before `before_ms`, each in its turn.
    pub fn next_key_with_expired_members(&mut self, before_ms: i64) -> Option<&[u8]> {
        self.0.engine.keyspace.next_key_with_expired_members(before_ms)
    }

    /// Adds to the total of members removed because they had expired.
    pub fn count_expired_members(&mut self, members: usize) {
        self.0.engine.keyspace.stats.expired_members += members as u64;
    }

    /// Sets the keyspace's running totals to zero.
    pub fn reset_stats(&mut self) {
        self.0.engine.keyspace.stats = Default::default();
    }

    /// Runs a write as a part of the next record. Returns its outcome, and whether it changed anything.
    #[inline(always)]
    pub(super) fn apply(&mut self, write: &Write<'_>, reply: &mut impl Reply) -> (Outcome, bool) {
        let Database { engine, log, visibility, now_ms, stopwatch, bulk_write_ns, .. } = &mut *self.0;
        let (changes, started_ns) =
            (engine.keyspace.changes(), (write.policy().work == Work::SlowToReplay).then(*stopwatch));
        let outcome = engine.write(write, *now_ms, reply);
        if engine.keyspace.changes() == changes {
            return (outcome, false);
        }
        engine.keyspace.count_as_one_change(changes);
        if let Some(started_ns) = started_ns {
            *bulk_write_ns += stopwatch().saturating_sub(started_ns);
        }
        if visibility.is_tracking() {
            let sequence = log.sequence() + 1;
            visibility.show_record(sequence);
            match write.policy().changes {
                policy::Changes::Everything => visibility.note_flush(sequence),
                _ => Request::Write(*write)
                    .for_each_key(|key| visibility.note_write(key, sequence, log.committed())),
            }
        }
        (outcome, true)
    }

    pub(super) fn replay_scratch(&mut self) -> &mut Bump {
        &mut self.0.replay_scratch
    }

    pub(super) fn pass_on(&mut self, sequence: u64, frames: &[u8]) {
        self.0.log.pass_on(sequence, self.0.now_ms, frames);
    }

    /// Whether there are uncommitted writes that the replies so far do not already wait for.
    #[inline(always)]
    fn has_unshown_writes(&self) -> bool {
        self.0.log.latest() > self.0.log.committed().max(self.0.visibility.shown())
    }

    /// Makes the reply wait for the last write to each of a request's keys, or to any key if it names none.
    #[inline(never)]
    fn show(&self, request: &Request<'_>) {
        let mut has_keys = false;
        request.for_each_key(|key| {
            has_keys = true;
            self.0.visibility.show_key(key);
        });
        if !has_keys {
            self.0.visibility.show_record(self.0.log.latest());
        }
    }
}
