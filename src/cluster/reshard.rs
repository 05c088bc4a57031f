//! A primary's part in a reshard. The plan and its stage are in the cluster's configuration, and each stage names
//! the one shard that acts on it, so a reshard goes on by itself after any crash.
//!
//! Only a move's source gives slots away, in one transaction, and it has stopped serving them before it asks.
//! That transaction compares the configuration and both shards' states. So it fails once the attempt has been
//! given up or either shard has a new primary, and a primary's claim fails if it has missed the hand-over.

mod pace;
mod source;
mod tail;
mod target;

use std::future::poll_fn;
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::task::yield_now;
use tokio::time::{sleep, timeout};

use super::node::{Node, TICK};
use super::tenure::Tenure;
use super::{Config, Registry, Stage, View};
use crate::sbe::message::{Adopt, Message};
use crate::server::clock;

const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// The most that a move logs before it waits for a commit, since clients' writes queue behind it.
const WINDOW_BYTES: usize = 1 << 20;
const OVERTAKEN: &str = "the reshard or the shard has moved on";

/// What a primary does for one stage, for as long as that stage and its own tenure last.
struct Job<'a> {
    node: &'a Node,
    tenure: Rc<Tenure>,
    /// The cluster as of that stage.
    view: Arc<View>,
}

impl Node {
    /// Does whatever a reshard asks of this node.
    pub(super) async fn reshard(self: Rc<Self>, registry: Registry) {
        let mut revisions = self.config_revision.subscribe();
        loop {
            revisions.mark_unchanged();
            let view = self.shared.service.borrow().view();
            let patience = if view.config.reshard.is_some() { TICK } else { Duration::MAX };
            if let Some(tenure) = self.tenure()
                && let Err(error) = (Job { node: &self, tenure, view }).advance(&registry).await
            {
                tracing::warn!("the reshard is held up: {error:#}");
                sleep(RETRY_PAUSE).await;
            }
            let _ = timeout(patience, revisions.changed()).await;
        }
    }
}

impl Job<'_> {
    async fn advance(&self, registry: &Registry) -> Result<()> {
        let (config, own) = (&self.view.config, self.node.identity.get().shard);
        let Some(reshard) = &config.reshard else { return Ok(()) };
        match reshard.stage {
            Stage::Waiting(slots) if slots.source == own => {
                let target = self.view.shard(slots.target);
                if target.is_vacant() {
                    return Ok(());
                }
                let (source_epoch, target_epoch) = (self.tenure.epoch, target.state.epoch);
                let stage = Stage::Copying { slots, source_epoch, target_epoch };
                self.store(registry, config.at_stage(stage, reshard.trouble.clone())).await
            }
            Stage::Copying { slots, source_epoch, target_epoch } if slots.source == own => {
                let outcome = self.unless_overtaken(async {
                    ensure!(source_epoch == self.tenure.epoch && self.is_first_try(), "it was interrupted");
                    self.send_slots(registry, slots, target_epoch).await
                });
                let Err(error) = outcome.await else { return Ok(()) };
                if self.is_overtaken() {
                    return Ok(());
                }
                // After this change, a hand-over whose answer was lost can only fail, so it also ends the pause.
                self.store(registry, config.at_stage(Stage::Waiting(slots), Some(format!("{error:#}"))))
                    .await?;
                Err(error)
            }
            Stage::Cleaning { shard } if shard == own => {
                // Its replicas should redirect their readers before the keys vanish.
                sleep(TICK).await;
                let cleaned = self.unless_overtaken(async {
                    self.purge().await?;
                    self.await_safety().await;
                    Ok(())
                });
                match cleaned.await {
                    Err(_) if self.is_overtaken() => Ok(()),
                    Err(error) => Err(error),
                    Ok(()) => self.store(registry, config.after_cleaning()).await,
                }
            }
            _ => Ok(()),
        }
    }

    /// Replaces the configuration, if it is still that of this stage.
    async fn store(&self, registry: &Registry, config: Config) -> Result<()> {
        registry.in_background(move |registry| registry.reconfigure(&config, &[])).await?;
        self.node.attention.notify_one();
        Ok(())
    }

    fn revision(&self) -> i64 {
        self.view.config.stamp.revision
    }

    /// Each side runs an attempt only once, so that leftovers of an interrupted run never mix with a new one.
    fn is_first_try(&self) -> bool {
        let is_first = self.tenure.last_attempt.get() < self.revision();
        self.tenure.last_attempt.update(|last| last.max(self.revision()));
        is_first
    }

    fn is_overtaken(&self) -> bool {
        self.tenure.ended.is_cancelled() || *self.node.config_revision.borrow() != self.revision()
    }

    /// Runs `work`, and polls it only while the stage and the tenure last.
    async fn unless_overtaken(&self, work: impl Future<Output = Result<()>>) -> Result<()> {
        let (mut work, mut revisions) = (pin!(work), self.node.config_revision.subscribe());
        let guarded = poll_fn(|context| match self.is_overtaken() {
            true => Poll::Ready(None),
            false => work.as_mut().poll(context).map(Some),
        });
        let outcome = tokio::select! {
            outcome = guarded => outcome,
            _ = revisions.changed() => None,
            () = self.tenure.ended.cancelled() => None,
        };
        outcome.context(OVERTAKEN)?
    }

    /// Yields to other tasks, and returns when this node may write. That holds until the next `await`.
    async fn await_turn(&self) {
        yield_now().await;
        self.await_mandate().await;
    }

    async fn await_mandate(&self) {
        while !self.node.shared.service.borrow().is_primary() {
            sleep(TICK).await;
        }
    }

    /// Returns once all that is written so far would survive a failover.
    async fn await_safety(&self) {
        self.node.await_everywhere(&self.tenure, self.node.sequence()).await;
    }

    /// Applies frames as the next record of this shard's log.
    async fn append(&self, time_ms: i64, frames: &[u8]) -> Result<()> {
        self.await_mandate().await;
        let mut service = self.node.shared.service.borrow_mut();
        ensure!(service.has_room_for_record(frames.len()), "a disk is full");
        let sequence = service.sequence() + 1;
        let applied = service.handle_record(sequence, time_ms, frames).context("cannot apply a moved write");
        // Part of it may have been applied, and only a restart gets back to what the log says.
        applied.map_err(|error| self.node.fail(error))
    }

    /// Logs and applies a step in the adoption of a stored snapshot.
    async fn adopt(&self, adopt: Adopt<'_>) -> Result<()> {
        let mut frame = Vec::new();
        adopt.encode(0, &mut frame);
        self.append(clock::now_ms(), &frame).await
    }

    /// Deletes all keys of other shards: those that have left, and whatever an earlier attempt brought.
    async fn purge(&self) -> Result<()> {
        let mut cursor = 0;
        loop {
            self.await_turn().await;
            cursor = self.node.shared.service.borrow_mut().purge_foreign_keys(cursor, clock::now_ms())?;
            if cursor == 0 {
                return self.adopt(Adopt { parts: 0, names: &[], prefix: b"" }).await;
            }
        }
    }
}
