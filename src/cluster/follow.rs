//! The replica's end of a link.

use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::BytesMut;
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::Member;
use super::history::History;
use super::link::{self, Receiver, Sender, Stream};
use super::node::Node;
use crate::protocol::limits::SizeLimit;
use crate::sbe::message::{Ack, Follow, Lead, LogRecord, SnapshotPart};
use crate::service::Role;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_SILENCE: Duration = Duration::from_secs(10);
const MIN_PAUSE: Duration = Duration::from_millis(10);
const MAX_PAUSE: Duration = Duration::from_millis(500);
/// Each snapshot costs the primary a save, so one that fails is asked for ever more rarely.
const MAX_SNAPSHOT_PAUSE: Duration = Duration::from_secs(30);
/// At most twice this much waits in memory for a slow disk.
const WINDOW_BYTES: usize = 32 << 20;

pub struct Follower {
    pub node: Rc<Node>,
    pub primary: Member,
    pub epoch: u64,
    pub cancel: CancellationToken,
}

impl Follower {
    /// Follows the primary, over one link after another, until cancelled. After that the log stands still.
    pub async fn run(self) {
        let (mut pause, mut reported) = (MIN_PAUSE, String::new());
        while !self.cancel.is_cancelled() {
            let mut needs_snapshot = false;
            let outcome = self.follow(&mut needs_snapshot).await;
            if self.node.has_link.replace(false) {
                (pause, reported) = (MIN_PAUSE, String::new());
            }
            // The first attempts may come before the primary has seen its own election.
            let complaint = outcome.err().filter(|_| pause >= MAX_PAUSE).map(|error| format!("{error:#}"));
            if let Some(complaint) = complaint.filter(|complaint| *complaint != reported) {
                tracing::warn!("cannot follow {}: {complaint}", self.primary.sbe);
                reported = complaint;
            }
            self.cancel.run_until_cancelled(sleep(pause)).await;
            pause = if needs_snapshot {
                (pause * 2).clamp(MAX_PAUSE, MAX_SNAPSHOT_PAUSE)
            } else {
                MAX_PAUSE.min(pause * 2)
            };
        }
    }

    async fn follow(&self, needs_snapshot: &mut bool) -> Result<()> {
        let (mut receiver, mut sender) = self.unless_cancelled(self.connect()).await?;
        let Lead { resumes, reigns } = self.unless_cancelled(receiver.receive()).await?;
        let history = History(reigns.to_vec());
        if !resumes {
            *needs_snapshot = true;
            self.take_snapshot(&mut receiver).await?;
            *needs_snapshot = false;
        }
        // The log is now the start of the primary's, and must say so before it grows.
        self.node.identity.update(|identity| identity.history = history).await?;
        let how = if resumes { "resuming" } else { "from a snapshot" };
        tracing::info!(
            "following {} in epoch {}, {how} at record {}",
            self.primary.sbe,
            self.epoch,
            self.node.sequence()
        );
        self.node.has_link.set(true);
        self.node.set_role(Role::Replica);
        let stream =
            async { tokio::try_join!(self.apply_records(&mut receiver), self.send_acks(&mut sender)) };
        self.unless_cancelled(stream).await.map(drop)
    }

    async fn unless_cancelled<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.cancel.run_until_cancelled(work).await.context("it is no longer the primary")?
    }

    async fn connect(&self) -> Result<(Receiver, Sender)> {
        let stream = timeout(CONNECT_TIMEOUT, self.dial()).await.context("no connection")??;
        let (receiver, mut sender) = link::split(stream, BytesMut::new(), SizeLimit::NONE, MAX_SILENCE);
        let (identity, sequence) = (self.node.identity.get().clone(), self.node.sequence());
        let follow = Follow {
            epoch: self.epoch,
            sequence,
            reign_id: identity.history.reign_of(sequence),
            durability: self.node.store.durability(),
            shard: identity.shard,
            cluster_id: identity.cluster_id.as_bytes(),
            node_id: identity.node_id.as_bytes(),
            password: self.node.link_settings.password.as_deref().unwrap_or_default().as_bytes(),
        };
        sender.send(follow).await?;
        Ok((receiver, sender))
    }

    async fn dial(&self) -> Result<Box<dyn Stream>> {
        let settings = self.node.link_settings.redirected(&self.primary.sbe);
        ensure!(settings.tls_ca.is_some() == self.primary.tls, "only one of the two nodes speaks TLS");
        let stream = TcpStream::connect(&self.primary.sbe).await?;
        stream.set_nodelay(true)?;
        if !self.primary.tls {
            return Ok(Box::new(stream));
        }
        let (trust, name) = crate::client::tls::settings(&settings)?;
        Ok(Box::new(tokio_rustls::TlsConnector::from(trust).connect(name, stream).await?))
    }

    async fn take_snapshot(&self, receiver: &mut Receiver) -> Result<()> {
        let mut incoming = self.node.store.incoming()?;
        while let SnapshotPart { bytes: bytes @ [_, ..] } = self.unless_cancelled(receiver.receive()).await? {
            incoming.write(bytes).await?;
        }
        self.node.install(incoming).await
    }

    async fn apply_records(&self, receiver: &mut Receiver) -> Result<()> {
        let (mut durable, mut window_start, mut window_bytes) = (self.node.durable.subscribe(), 0, 0);
        loop {
            let LogRecord { sequence, time_ms, frames } = receiver.receive().await?;
            ensure!(sequence == self.node.sequence() + 1, "record {sequence} came out of turn");
            self.wait_for_room(frames.len()).await;
            let applied = self.node.shared.service.borrow_mut().handle_record(sequence, time_ms, frames);
            // Part of it may have been applied, and only a restart gets back to what the log says.
            applied
                .with_context(|| format!("cannot apply record {sequence}"))
                .map_err(|error| self.node.fail(error))?;
            window_bytes += frames.len();
            if window_bytes > WINDOW_BYTES {
                durable.wait_for(|&durable| durable >= window_start).await?;
                (window_start, window_bytes) = (sequence, 0);
            }
        }
    }

    /// A full disk makes this replica lag, and so leave the in-sync set, rather than stop.
    async fn wait_for_room(&self, frame_bytes: usize) {
        while !self.node.shared.service.borrow_mut().has_room_for_record(frame_bytes) {
            sleep(MAX_PAUSE).await;
        }
    }

    async fn send_acks(&self, sender: &mut Sender) -> Result<()> {
        let mut durable = self.node.durable.subscribe();
        loop {
            let sequence = *durable.borrow_and_update();
            sender.send(Ack { sequence }).await?;
            durable.changed().await?;
        }
    }
}
