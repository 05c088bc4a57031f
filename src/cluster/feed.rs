//! The primary's end of a link.

use std::future::poll_fn;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Poll, ready};

use anyhow::{Context, Result, ensure};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::time::{MissedTickBehavior, interval, sleep};
use tokio_util::sync::CancellationToken;

use super::backlog::{Cursor, TOO_FAR_BEHIND};
use super::lease::{trusted_ms, uptime_ms};
use super::link::{self, Receiver, Sender};
use super::node::Node;
use super::tenure::Tenure;
use crate::protocol::printable;
use crate::sbe::message::{Ack, Follow, Heartbeat, Lead, SCHEMA_VERSION, SnapshotPart};

/// A replica that was accepted.
struct Feed<'a> {
    node: &'a Node,
    tenure: Rc<Tenure>,
    id: String,
    /// Where it resumes, if it can.
    cursor: Option<Cursor>,
    /// Cancelled by a later link of the same replica, or by the end of the tenure.
    is_replaced: CancellationToken,
}

impl Drop for Feed<'_> {
    fn drop(&mut self) {
        if !self.is_replaced.is_cancelled() {
            self.tenure.quorum.borrow_mut().handle_unlink(&self.id);
        }
    }
}

impl Node {
    /// Serves a replica, whose greeting `receiver` has, until its link ends. An error is a refusal.
    pub(super) async fn feed(&self, receiver: &mut Receiver, sender: &mut Sender) -> Result<()> {
        let feed = self.accept(&receiver.decode()?, receiver.version()?)?;
        // Biased, so that an acknowledgement from an old link never counts for a new one.
        let outcome = tokio::select! {
            biased;
            () = feed.is_replaced.cancelled() => return Ok(()),
            outcome = feed.receive_acks(receiver) => outcome,
            outcome = feed.send_log(sender) => outcome,
        };
        outcome.unwrap_or_else(|error| tracing::warn!("lost the replica {}: {error:#}", feed.id));
        Ok(())
    }

    fn accept(&self, follow: &Follow<'_>, version: u16) -> Result<Feed<'_>> {
        let (service, identity) = (self.shared.service.borrow(), self.identity.get());
        ensure!(follow.shard == identity.shard, "this node is of another cluster or shard");
        let tenure = self.tenure().filter(|tenure| tenure.epoch == follow.epoch);
        let tenure =
            tenure.with_context(|| format!("this node is not the primary of epoch {}", follow.epoch))?;
        let is_prefix = identity.history.continues(follow.sequence, follow.reign_id, service.sequence());
        let cursor = is_prefix.then(|| self.backlog.lock().cursor_after(follow.sequence)).flatten();
        // Snapshots are always in this release's format.
        let needed_version = if cursor.is_some() { tenure.required_version.get() } else { SCHEMA_VERSION };
        ensure!(
            version >= needed_version,
            "this replica runs an earlier release than its primary: upgrade it"
        );
        let (id, is_durable_enough) =
            (printable(follow.node_id), follow.durability >= self.store.durability());
        if !is_durable_enough {
            tracing::warn!("the replica {id} has a weaker --durability, so it will never be in sync");
        }
        let resumes_at = cursor.as_ref().map(|_| follow.sequence);
        tenure.quorum.borrow_mut().handle_link(&id, resumes_at, is_durable_enough, version);
        self.attention.notify_one();
        let is_replaced = tenure.replace_link(&id);
        Ok(Feed { node: self, tenure, id, cursor, is_replaced })
    }
}

impl Feed<'_> {
    async fn receive_acks(&self, receiver: &mut Receiver) -> Result<()> {
        let promise_ms = trusted_ms(self.node.shared.service.borrow().view().config.lease_seconds);
        loop {
            let Ack { sequence, promise } = receiver.receive().await?;
            ensure!(sequence <= self.node.sequence(), "it acknowledged a record that does not exist");
            self.tenure.quorum.borrow_mut().handle_ack(&self.id, sequence);
            if let Some(probe_ms) = promise {
                self.tenure.quorum.borrow_mut().handle_promise(&self.id, probe_ms.saturating_add(promise_ms));
            }
            self.node.settle();
        }
    }

    async fn send_log(&self, sender: &mut Sender) -> Result<()> {
        // A replica discards its data to take a snapshot, so it must first be out of etcd's in-sync set.
        let has_left = async {
            while self.cursor.is_none() && !self.tenure.quorum.borrow().is_outside(&self.id) {
                sleep(link::HEARTBEAT / 10).await;
            }
        };
        sender.keep_alive(has_left).await?;
        let history = self.node.identity.get().history.clone();
        sender.send(Lead { resumes: self.cursor.is_some(), reigns: &history.0 }).await?;
        let cursor = match &self.cursor {
            Some(cursor) => Cursor::clone(cursor),
            None => self.send_snapshot(sender).await?,
        };
        let mut probes = interval(link::HEARTBEAT);
        probes.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let records =
                poll_fn(|context| self.node.backlog.lock().poll_beyond(cursor.load(Relaxed), context));
            tokio::select! {
                biased;
                _ = probes.tick() => sender.send(Heartbeat { probe: Some(uptime_ms()) }).await?,
                () = records => self.send_records(&cursor, sender).await?,
            }
        }
    }

    /// Sends some whole records straight from the backlog.
    async fn send_records(&self, cursor: &Cursor, sender: &mut Sender) -> Result<()> {
        poll_fn(|context| {
            loop {
                let backlog = self.node.backlog.lock();
                let bytes = backlog.read(cursor.load(Relaxed)).context(TOO_FAR_BEHIND)?;
                let sent = ready!(Pin::new(&mut sender.stream).poll_write(context, bytes))?;
                cursor.fetch_add(sent as u64, Relaxed);
                if sent == bytes.len() {
                    return Poll::Ready(anyhow::Ok(()));
                }
            }
        })
        .await?;
        Ok(sender.stream.flush().await?)
    }

    /// Returns where the log goes on from the snapshot.
    async fn send_snapshot(&self, sender: &mut Sender) -> Result<Cursor> {
        tracing::info!("sending a snapshot to the replica {}", self.id);
        let meanwhile = self.node.cursor_at_end();
        let (sequence, mut snapshot) = sender.keep_alive(self.node.store.snapshot()).await??;
        let cursor = self.node.backlog.lock().cursor_after(sequence).context(TOO_FAR_BEHIND)?;
        drop(meanwhile);
        loop {
            let bytes;
            (bytes, snapshot) = snapshot.read().await?;
            sender.send(SnapshotPart { bytes: &bytes }).await?;
            if bytes.is_empty() {
                return Ok(cursor);
            }
        }
    }
}
