//! The shard that gives slots away: a capture of their keys, the log's tail, and the hand-over.

use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result, ensure};
use bumpalo::Bump;
use tokio::task::yield_now;
use tokio::time::{Instant, sleep, timeout};

use super::pace::{Pacer, SHORTEST_RUN, THROTTLE_WAIT};
use super::{Job, tail};
use crate::cluster::backlog::{Cursor, TOO_FAR_BEHIND};
use crate::cluster::link::{Receiver, Sender};
use crate::cluster::node::TICK;
use crate::cluster::{Move, PEER_VERSION, Registry, memory};
use crate::memory::Buffer;
use crate::protocol::hash_slot;
use crate::sbe::message::{Ack, EndOfTail, LogRecord, Message, SnapshotPart};
use crate::server::clock;

const NEW_TARGET: &str = "the target has a new primary";

/// One attempt's link, and how far the log has been sent over it.
struct Transfer<'a> {
    job: &'a Job<'a>,
    slots: Move,
    cursor: Cursor,
    sequence: u64,
    sender: Sender,
}

impl Job<'_> {
    /// Succeeds once the target owns the slots.
    pub(super) async fn send_slots(&self, registry: &Registry, slots: Move, target_epoch: u64) -> Result<()> {
        let target = self.view.shard(slots.target).primary().context("the target has no primary")?;
        ensure!(self.tenure.usable_version.get() >= PEER_VERSION, "a node of the source needs an upgrade");
        let (mut receiver, sender) = self.node.visit(target, self.revision()).await?;
        // If the copy fails, the target may have sent a refusal, which says more than a broken pipe does.
        let copy = async {
            let copied = self.copy(slots, &mut receiver, sender).await;
            if copied.is_err() {
                self.pause(None);
                if let Ok(Err(refusal)) = timeout(TICK, receiver.receive::<Ack>()).await
                    && refusal.to_string().starts_with("refused")
                {
                    return Err(refusal);
                }
            }
            copied
        };
        tokio::select! {
            copied = copy => copied?,
            error = self.await_new_target(slots, target_epoch) => {
                self.pause(None);
                return Err(error);
            }
        }
        self.hand_over(registry, slots, target_epoch).await
    }

    /// Returns with the slots paused, and all their writes safe on the target.
    async fn copy(&self, slots: Move, receiver: &mut Receiver, mut sender: Sender) -> Result<()> {
        let (node, backlog) = (self.node, &self.node.backlog);
        node.shared.service.borrow_mut().note_token_bases();
        let meanwhile = node.cursor_at_end();
        let is_moving = Arc::new(move |key: &[u8]| slots.contains(hash_slot(key)));
        let (sequence, snapshot) = memory::capture(Rc::clone(&node.shared), Some(is_moving)).await?;
        let cursor = backlog.lock().cursor_after(sequence).context(TOO_FAR_BEHIND)?;
        drop(meanwhile);
        let send_snapshot = async {
            for part in snapshot.into_iter().chain([Buffer::default()]) {
                sender.send(SnapshotPart { bytes: &part }).await?;
                yield_now().await;
            }
            Ok(())
        };
        let mut pacer = Pacer::default();
        self.throttling(slots, &pacer, &cursor, send_snapshot).await?;
        let mut transfer = Transfer { job: self, slots, cursor: Cursor::clone(&cursor), sequence, sender };
        loop {
            let started = Instant::now();
            self.throttling(slots, &pacer, &cursor, transfer.catch_up(receiver, false)).await?;
            let Some(limit) = pacer.handle_round(started.elapsed()) else { continue };
            self.pause(Some(slots));
            let mut last_round = pin!(transfer.catch_up(receiver, true));
            match timeout(limit, &mut last_round).await {
                Ok(outcome) => return outcome,
                Err(_) => self.pause(None),
            }
            self.throttling(slots, &pacer, &cursor, last_round).await?;
        }
    }

    /// Runs `work`, and meanwhile throttles the slots' writers as the pacer says. It does so fully if the writes
    /// that have yet to be sent threaten to overflow the backlog, which would fail every attempt.
    async fn throttling(
        &self,
        slots: Move,
        pacer: &Pacer,
        unsent: &Cursor,
        work: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        let (mut work, service) = (pin!(work), &self.node.shared.service);
        loop {
            let is_urgent = self.node.backlog.lock().is_far_behind(unsent);
            let run = if is_urgent { Some(SHORTEST_RUN) } else { pacer.throttle() };
            if let Ok(outcome) = timeout(run.unwrap_or(THROTTLE_WAIT), &mut work).await {
                return outcome;
            }
            if run.is_some() {
                service.borrow_mut().hold_writes(Some(slots));
                let outcome = timeout(THROTTLE_WAIT, &mut work).await;
                service.borrow_mut().hold_writes(None);
                if let Ok(outcome) = outcome {
                    return outcome;
                }
            }
        }
    }

    /// Repeats the transaction until its outcome is certain. The pause lasts until this node sees the configuration change.
    async fn hand_over(&self, registry: &Registry, slots: Move, target_epoch: u64) -> Result<()> {
        loop {
            let view = self.node.shared.service.borrow().view();
            ensure!(view.shard(slots.target).state.epoch == target_epoch, NEW_TARGET);
            let compared = [slots.source, slots.target].map(|shard| (shard, view.shard(shard).state_stamp));
            let config = self.view.config.after_hand_over(slots);
            let outcome =
                registry.in_background(move |registry| registry.reconfigure(&config, &compared)).await;
            self.node.attention.notify_one();
            if outcome.is_ok_and(|is_stored| is_stored) {
                // The next stage must be seen first, or this attempt would pass for an interrupted one.
                return std::future::pending().await;
            }
            sleep(TICK / 10).await;
        }
    }

    /// A target that is frozen or cut off never closes the link, but it is replaced.
    async fn await_new_target(&self, slots: Move, epoch: u64) -> anyhow::Error {
        while self.node.shared.service.borrow().view().shard(slots.target).state.epoch == epoch {
            sleep(TICK).await;
        }
        anyhow::anyhow!(NEW_TARGET)
    }

    fn pause(&self, slots: Option<Move>) {
        self.node.shared.service.borrow_mut().pause_slots(slots, clock::now_ms());
    }
}

impl Transfer<'_> {
    /// Sends the writes so far, and waits until the target has them safe.
    async fn catch_up(&mut self, receiver: &mut Receiver, is_last: bool) -> Result<()> {
        let (last, mut records) = (self.job.node.sequence(), Vec::new());
        while self.sequence < last {
            self.read_records(&mut records)?;
            self.sender.send_frames(&records).await?;
            records.clear();
            yield_now().await;
        }
        self.sender.send(EndOfTail { is_last }).await?;
        receiver.receive::<Ack>().await.map(drop)
    }

    fn read_records(&mut self, out: &mut Vec<u8>) -> Result<()> {
        // The lock order is the service, then the backlog.
        let mut service = self.job.node.shared.service.borrow_mut();
        let (backlog, scratch) = (self.job.node.backlog.lock(), Bump::new());
        let bytes = backlog.read(self.cursor.load(Relaxed)).context(TOO_FAR_BEHIND)?;
        for frame in tail::frames(bytes) {
            let record = LogRecord::decode(&frame?.1, &scratch)?;
            let token_bases =
                service.take_token_bases(record.sequence).context("the target is too far behind")?;
            tail::filter(record, self.slots, &token_bases, &scratch, out)?;
            self.sequence = record.sequence;
        }
        self.cursor.fetch_add(bytes.len() as u64, Relaxed);
        Ok(())
    }
}
