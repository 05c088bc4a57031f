//! The shard that takes slots over. All that arrives goes through its own log, and so to its replicas.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tokio::time::{Instant, sleep, timeout};

use super::{Job, WINDOW_BYTES};
use crate::cluster::link::{Receiver, Sender};
use crate::cluster::node::Node;
use crate::cluster::{Move, PEER_VERSION, Reshard, Stage, new_id};
use crate::database::Arrivals;
use crate::protocol::{SetString, Write, hash_slot};
use crate::sbe::message::{Ack, Adopt, EndOfTail, LogRecord, Message, OkReply, SnapshotPart};
use crate::server::clock;

/// How long after the source this node may learn of an attempt.
const NOTICE: Duration = Duration::from_secs(3);
/// The most keys, and bytes of them, that one record adopts.
const BATCH_KEYS: usize = 1024;
const BATCH_BYTES: usize = 128 << 10;
/// The longest that a move loads a snapshot, or applies writes, before clients get a turn.
const TURN: Duration = Duration::from_millis(2);

impl Node {
    /// Takes the keys of the move that began at the revision `attempt`. It ends with that attempt.
    pub(in crate::cluster) async fn receive_slots(
        &self,
        attempt: i64,
        receiver: &mut Receiver,
        sender: &mut Sender,
    ) -> Result<()> {
        self.attention.notify_one();
        let _ = timeout(NOTICE, self.config_revision.subscribe().wait_for(|&seen| seen >= attempt)).await;
        let (view, own) = (self.shared.service.borrow().view(), self.identity.get().shard);
        let job = Job { node: self, tenure: self.tenure().context("this node is not a primary")?, view };
        let slots = match job.view.config.reshard {
            Some(Reshard { stage: Stage::Copying { slots, target_epoch, .. }, .. })
                if (job.revision(), slots.target, target_epoch) == (attempt, own, job.tenure.epoch)
                    && job.is_first_try() =>
            {
                slots
            }
            _ => bail!("this node expects no such move"),
        };
        ensure!(job.tenure.usable_version.get() >= PEER_VERSION, "a node of the target needs an upgrade");
        sender.send(OkReply {}).await?;
        let receiving = async {
            job.purge().await?;
            job.take_snapshot(slots, receiver).await?;
            job.take_tail(slots, receiver, sender).await
        };
        job.unless_overtaken(receiving).await
    }
}

impl Job<'_> {
    async fn take_snapshot(&self, slots: Move, receiver: &mut Receiver) -> Result<()> {
        // Its parts are keys of a moving slot, so that no client can reach them and a purge removes them.
        let tag = (0_u32..).map(|it| it.to_string()).find(|tag| hash_slot(tag.as_bytes()) == slots.first);
        let prefix =
            format!("{{{}}}zedline-move-{}-", tag.expect("every slot has a tag"), new_id()).into_bytes();
        let (mut parts, mut unconfirmed_bytes) = (0, 0);
        while let SnapshotPart { bytes: value @ [_, ..] } = receiver.receive().await? {
            let key = &Arrivals::part_key(&prefix, parts);
            self.write(&Write::SetString(SetString { key, value, ..SetString::default() })).await?;
            parts += 1;
            self.keep_pace(&mut unconfirmed_bytes, value.len()).await;
        }
        ensure!(parts > 0, "the snapshot is empty");
        self.load_snapshot(parts, &prefix).await?;
        self.node.shared.service.borrow_mut().expect_arrivals();
        while let names @ [_, ..] = &self.next_arrivals()?[..] {
            let names: Vec<_> = names.iter().map(Vec::as_slice).collect();
            self.await_turn().await;
            self.adopt(Adopt { parts, names: &names, prefix: &prefix }).await?;
            self.keep_pace(&mut unconfirmed_bytes, names.iter().map(|name| name.len()).sum()).await;
        }
        self.adopt(Adopt { parts: 0, names: &[], prefix: b"" }).await?;
        for number in 0..parts {
            self.write(&Write::Delete { keys: &[&Arrivals::part_key(&prefix, number)] }).await?;
        }
        Ok(())
    }

    /// Has every node of the shard load the stored snapshot, one slice for each record.
    async fn load_snapshot(&self, parts: u64, prefix: &[u8]) -> Result<()> {
        let mut busy = Duration::ZERO;
        while self.node.shared.service.borrow().database().arriving_keys()?.is_none() {
            self.await_turn().await;
            let started = Instant::now();
            self.adopt(Adopt { parts, names: &[], prefix }).await?;
            rest_if_due(&mut busy, started).await;
        }
        Ok(())
    }

    fn next_arrivals(&self) -> Result<Vec<Vec<u8>>> {
        let (service, mut bytes) = (self.node.shared.service.borrow(), 0);
        let fits = |key: &&[u8]| {
            bytes += key.len();
            bytes <= BATCH_BYTES
        };
        let keys = service.database().arriving_keys()?.context("the snapshot is no longer loaded")?;
        Ok(keys.take(BATCH_KEYS).take_while(fits).map(<[u8]>::to_vec).collect())
    }

    /// Each write runs at the time that it had on the source, and so has the same effect.
    async fn take_tail(&self, slots: Move, receiver: &mut Receiver, sender: &mut Sender) -> Result<()> {
        let (mut unconfirmed_bytes, mut busy) = (0, Duration::ZERO);
        loop {
            if receiver.advance().await? == LogRecord::TEMPLATE_ID {
                let LogRecord { time_ms, frames, .. } = receiver.decode()?;
                let started = Instant::now();
                self.append(time_ms, frames).await?;
                rest_if_due(&mut busy, started).await;
                self.keep_pace(&mut unconfirmed_bytes, frames.len()).await;
                continue;
            }
            let EndOfTail { is_last } = receiver.decode()?;
            // The source's redirects may arrive before this node has seen the hand-over.
            self.node.shared.service.borrow_mut().pause_slots(is_last.then_some(slots), clock::now_ms());
            self.await_safety().await;
            ensure!(!self.tenure.lacks_copies(), "the target has fewer nodes in sync than --min-copies");
            sender.send(Ack { sequence: self.node.sequence(), promise: None }).await?;
        }
    }

    async fn write(&self, write: &Write<'_>) -> Result<()> {
        self.await_turn().await;
        Ok(self.node.shared.service.borrow_mut().write_for_move(write, clock::now_ms())?)
    }

    /// Backpressure: waits for a commit after each window of bytes, so that clients' writes queue behind few.
    async fn keep_pace(&self, unconfirmed_bytes: &mut usize, more: usize) {
        *unconfirmed_bytes += more;
        if *unconfirmed_bytes >= WINDOW_BYTES {
            *unconfirmed_bytes = 0;
            self.await_safety().await;
        }
    }
}

/// Counts the work since `started`, and after a turn's worth rests briefly. That lets clients run, and lets
/// the replicas keep up, whose readers would otherwise wait for them.
async fn rest_if_due(busy: &mut Duration, started: Instant) {
    *busy += started.elapsed();
    if *busy >= TURN {
        *busy = Duration::ZERO;
        sleep(TURN / 2).await;
    }
}
