//! The replica's end of a link.

use std::future::poll_fn;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::task::yield_now;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::Member;
use super::history::History;
use super::intake::{Intake, NoRoom};
use super::link::{Receiver, Sender};
use super::node::Node;
use crate::sbe::message::{Follow, Lead, Message, SnapshotPart};
use crate::service::Role;

const MIN_PAUSE: Duration = Duration::from_millis(10);
const MAX_PAUSE: Duration = Duration::from_millis(500);
/// Each snapshot costs the primary a save, so one that fails is asked for ever more rarely.
const MAX_SNAPSHOT_PAUSE: Duration = Duration::from_secs(30);
/// Records gather for this long, so that their arrival seldom has to wake this thread. A client's read applies
/// them at once.
const APPLY_PAUSE: Duration = Duration::from_millis(1);
const SLICE_BYTES: usize = 64 << 10;
const DEPOSED: &str = "it is no longer the primary";

pub struct Follower {
    pub node: Rc<Node>,
    pub primary: Member,
    pub epoch: u64,
    pub cancel: CancellationToken,
}

impl Follower {
    /// Follows the primary, over one link after another, until cancelled. After that the log stands still, and
    /// all of it is applied.
    pub async fn run(self) {
        let mut pause = MIN_PAUSE;
        while !self.cancel.is_cancelled() {
            let mut needs_snapshot = false;
            let Err(error) = self.follow(&mut needs_snapshot).await else { break };
            if self.node.has_link.replace(false) {
                pause = MIN_PAUSE;
            }
            let lacking_bytes = error.downcast_ref().map(|&NoRoom(bytes)| bytes);
            // The first attempts may come before the primary has seen its own election.
            if (pause >= MAX_PAUSE || lacking_bytes.is_some()) && !self.cancel.is_cancelled() {
                self.complain(format!("{error:#}"));
            }
            self.cancel.run_until_cancelled(self.rest(pause, lacking_bytes)).await;
            pause = if needs_snapshot {
                (pause * 2).clamp(MAX_PAUSE, MAX_SNAPSHOT_PAUSE)
            } else {
                MAX_PAUSE.min(pause * 2)
            };
        }
        self.node.link_error.take();
    }

    fn complain(&self, complaint: String) {
        if self.node.link_error.replace(Some(complaint.clone())).as_ref() != Some(&complaint) {
            tracing::warn!("cannot follow {}: {complaint}", self.primary.sbe);
        }
    }

    /// A replica whose disk is full stays away until it has room, so that nobody takes it for healthy.
    async fn rest(&self, pause: Duration, lacking_bytes: Option<usize>) {
        sleep(pause).await;
        let service = &self.node.shared.service;
        while lacking_bytes.is_some_and(|bytes| !service.borrow_mut().has_room_for_record(bytes)) {
            sleep(MAX_PAUSE).await;
        }
    }

    async fn follow(&self, needs_snapshot: &mut bool) -> Result<()> {
        let (mut receiver, sender) = self.unless_cancelled(self.connect()).await?;
        let Lead { resumes, reigns } = self.unless_cancelled(receiver.receive()).await?;
        let history = History(reigns.to_vec());
        if !resumes {
            *needs_snapshot = true;
            self.take_snapshot(&mut receiver).await?;
            *needs_snapshot = false;
        }
        // This log is now a prefix of the primary's. Its history must record that before more is appended.
        self.node.identity.update(|identity| identity.history = history).await?;
        let how = if resumes { "resuming" } else { "from a snapshot" };
        tracing::info!(
            "following {} in epoch {}, {how} at record {}",
            self.primary.sbe,
            self.epoch,
            self.node.sequence()
        );
        self.node.has_link.set(true);
        self.node.link_error.take();
        self.node.set_role(Role::Replica);
        self.node.report();
        self.stream(receiver, sender).await
    }

    async fn unless_cancelled<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.cancel.run_until_cancelled(work).await.context(DEPOSED)?
    }

    async fn connect(&self) -> Result<(Receiver, Sender)> {
        let (identity, sequence) = (self.node.identity.get().clone(), self.node.sequence());
        let greet = |password: &[u8], out: &mut Vec<u8>| {
            let follow = Follow {
                epoch: self.epoch,
                sequence,
                reign_id: identity.history.reign_of(sequence),
                durability: self.node.store.durability(),
                shard: identity.shard,
                cluster_id: identity.cluster_id.as_bytes(),
                node_id: identity.node_id.as_bytes(),
                password,
            };
            follow.encode(0, out);
        };
        self.node.connect(&self.node.intake_thread.0, &self.primary, greet).await
    }

    async fn take_snapshot(&self, receiver: &mut Receiver) -> Result<()> {
        let mut incoming = self.node.store.incoming()?;
        while let SnapshotPart { bytes: bytes @ [_, ..] } = self.unless_cancelled(receiver.receive()).await? {
            incoming.write(bytes).await?;
        }
        self.node.install(incoming).await
    }

    /// Has the link's records logged on the other thread, and applies them on this one.
    async fn stream(&self, receiver: Receiver, sender: Sender) -> Result<()> {
        let (node, inbox) = (&self.node, self.node.shared.service.borrow().inbox());
        let intake =
            Intake::new(node.sequence(), node.store.log(), Arc::clone(&inbox), Arc::clone(&node.promises));
        let end = self.cancel.child_token();
        let mut receiving =
            node.intake_thread.0.spawn(end.clone().run_until_cancelled_owned(intake.run(receiver, sender)));
        let applying = async {
            loop {
                poll_fn(|context| inbox.poll_work(context.waker())).await;
                if self.apply_received().await.is_err() {
                    end.cancel();
                    return std::future::pending::<()>().await;
                }
                sleep(APPLY_PAUSE).await;
            }
        };
        let ended = tokio::select! {
            ended = &mut receiving => ended,
            () = applying => unreachable!("it never ends"),
        };
        self.apply_received().await?;
        ended?.context(DEPOSED)?
    }

    async fn apply_received(&self) -> Result<()> {
        let mut slice_bytes = 0;
        loop {
            let applied = self.node.shared.service.borrow_mut().apply_received(u64::MAX);
            // Part of the record may have been applied, so the data is of no use any more.
            let Some(bytes) = applied.map_err(|error| self.node.fail(error.into()))? else { return Ok(()) };
            slice_bytes += bytes;
            if slice_bytes >= SLICE_BYTES {
                slice_bytes = 0;
                yield_now().await;
            }
        }
    }
}
