//! Reads the cluster from etcd, again and again, and takes the one step that brings this node in line.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use tokio::task::{JoinHandle, spawn_local};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use super::Candidacy;
use super::follow::Follower;
use super::lease::Lease;
use super::node::{Node, TICK, Tenure};
use super::quorum::Quorum;
use super::{Member, Registry, Shard, ShardState, View, election};

/// A watch only makes things prompt; looking this often makes them certain.
const POLL: Duration = Duration::from_secs(1);
const DRAIN: Duration = Duration::from_secs(2);

pub struct Coordinator {
    node: Rc<Node>,
    registry: Registry,
    member: Member,
    following: Option<Following>,
    /// The epoch whose primary is gone, and since when this node has known.
    vacancy: Option<(u64, Instant)>,
    /// Whether it has neither led nor followed since it started.
    is_fresh: bool,
}

struct Following {
    epoch: u64,
    cancel: CancellationToken,
    task: JoinHandle<()>,
}

impl Coordinator {
    pub fn new(node: Rc<Node>, registry: Registry, member: Member) -> Self {
        Self { node, registry, member, following: None, vacancy: None, is_fresh: true }
    }

    /// Runs until the server stops, then leaves the cluster.
    pub async fn run(mut self) {
        let (stop, mut was_failing) = (self.node.shared.stop.clone(), false);
        while let Some(outcome) = stop.run_until_cancelled(self.step()).await {
            match &outcome {
                Err(error) if !was_failing => tracing::warn!("{error:#}"),
                Ok(()) if was_failing => tracing::info!("etcd answers again"),
                _ => {}
            }
            was_failing = outcome.is_err();
            let is_unsettled = was_failing || self.vacancy.is_some() || self.is_fresh;
            let pause = if is_unsettled { TICK } else { POLL };
            let _ = stop.run_until_cancelled(timeout(pause, self.node.attention.notified())).await;
        }
        self.leave().await;
    }

    async fn step(&mut self) -> Result<()> {
        let view = self.registry.in_background(Registry::find).await?;
        let Some(view) = view.filter(|view| view.config.id == self.node.identity.get().cluster_id) else {
            self.node.step_down("its cluster is gone");
            bail!("the cluster in etcd has been deleted or replaced");
        };
        let shard = view.shard(self.member.shard)?;
        self.node.shared.service.borrow_mut().set_view(&view);
        if self.node.tenure().is_some_and(|tenure| tenure.epoch != shard.state.epoch || shard.is_vacant()) {
            self.node.step_down("etcd has ended its epoch");
        }
        let Some(lease) = self.node.keeper.safe_lease() else { return Ok(()) };
        if !shard.is_vacant() {
            (self.vacancy, self.is_fresh) = (None, self.is_fresh && !self.node.has_link.get());
        }
        let is_holder = shard.primary_stamp.lease == lease.id;
        let primary = shard.primary().filter(|primary| primary.id != self.member.id);
        self.follow(primary, shard.state.epoch).await;
        if shard.is_vacant() && self.following.is_none() {
            self.member.candidacy =
                Some(Candidacy { epoch: shard.state.epoch, sequence: self.node.sequence() });
        }
        if !self.is_registered(&view, &lease).await? {
            return Ok(());
        }
        match self.node.tenure() {
            Some(tenure) => self.lead(&tenure, shard).await,
            None if self.following.is_some() => Ok(()),
            // It stepped down, but its lease outlived the trouble, so nobody else can have taken over.
            None if is_holder => self.claim(&view, lease, shard.state.in_sync.clone()).await,
            None if shard.is_vacant() => self.campaign(&view, lease, shard.state.epoch).await,
            None => Ok(()),
        }
    }

    /// Whether etcd has this node's record. If not it is written, and the next view will show it.
    async fn is_registered(&self, view: &View, lease: &Lease) -> Result<bool> {
        let (stored, seen) = view.nodes.get(&self.member.id).cloned().unwrap_or_default();
        if stored == self.member && seen.lease == lease.id {
            return Ok(true);
        }
        let (member, lease) = (self.member.clone(), lease.id);
        self.registry.in_background(move |registry| registry.register(&member, seen, lease)).await?;
        self.node.attention.notify_one();
        Ok(false)
    }

    /// Follows this primary and no other. A follower that is loading a snapshot ends in its own time.
    async fn follow(&mut self, primary: Option<&Member>, epoch: u64) {
        if let Some(following) = &mut self.following {
            if primary.is_some() && following.epoch == epoch && !following.cancel.is_cancelled() {
                return;
            }
            following.cancel.cancel();
            if timeout(TICK, &mut following.task).await.is_err() {
                return self.node.attention.notify_one();
            }
        }
        self.following = primary.cloned().map(|primary| {
            let cancel = CancellationToken::new();
            let follower = Follower { node: Rc::clone(&self.node), primary, epoch, cancel: cancel.clone() };
            Following { epoch, cancel, task: spawn_local(follower.run()) }
        });
    }

    async fn campaign(&mut self, view: &View, lease: Arc<Lease>, epoch: u64) -> Result<()> {
        self.vacancy.take_if(|vacancy| vacancy.0 != epoch);
        if self.vacancy.is_none() && view.is_orphaned(self.member.shard) {
            tracing::warn!(
                "the shard has no primary until a node that is in sync returns; if none will, see \
                 `zedline cluster switchover --accept-data-loss`"
            );
        }
        let waited = self.vacancy.get_or_insert((epoch, Instant::now())).1.elapsed();
        match election::decide(view, self.member.shard, &self.member.id, waited, self.is_fresh) {
            Some(in_sync) => self.claim(view, lease, in_sync).await,
            None => Ok(()),
        }
    }

    async fn claim(&mut self, view: &View, lease: Arc<Lease>, mut in_sync: BTreeSet<String>) -> Result<()> {
        let (index, lease_id) = (self.member.shard, lease.id);
        let seen = view.shard(index)?.clone();
        let (epoch, primary) =
            (seen.state.epoch + 1, Some(Member { candidacy: None, ..self.member.clone() }));
        let state = ShardState { epoch, primary, in_sync: in_sync.clone(), successor: None };
        self.node.attention.notify_one();
        let claim = move |registry: &Registry| registry.claim(index, &seen, &state, lease_id);
        if !self.registry.in_background(claim).await? {
            return Ok(());
        }
        self.is_fresh = false;
        in_sync.remove(&self.member.id);
        let max_lag_ticks = view.config.max_lag_ms.div_ceil(TICK.as_millis() as u32);
        let quorum = Quorum::new(in_sync, self.node.sequence(), view.config.is_synchronous, max_lag_ticks);
        self.node.take_office(epoch, lease, quorum).await
    }

    async fn lead(&self, tenure: &Tenure, shard: &Shard) -> Result<()> {
        let Some(proposal) = tenure.quorum.borrow().proposal() else {
            return match &shard.state.successor {
                Some(successor) => self.hand_over(tenure, shard, successor).await,
                None => Ok(()),
            };
        };
        let in_sync = proposal.in_sync.iter().chain([&self.member.id]).cloned().collect();
        if self.update(shard, ShardState { in_sync, ..shard.state.clone() }).await? {
            tracing::info!("replicas in sync: {:?}", proposal.in_sync);
            tenure.quorum.borrow_mut().handle_stored(&proposal);
            self.node.settle();
        }
        Ok(())
    }

    /// Resigns once every log in sync is the same, so that the election favours the successor.
    async fn hand_over(&self, tenure: &Tenure, shard: &Shard, successor: &str) -> Result<()> {
        let is_able = tenure.quorum.borrow().can_take_over(successor);
        if is_able && self.node.drain(tenure, DRAIN).await {
            self.node.step_down("an operator asked for a switchover");
            let (index, seen) = (self.member.shard, shard.clone());
            self.registry.in_background(move |registry| registry.resign(index, &seen)).await?;
            return Ok(());
        }
        tracing::warn!("calling off the switchover, as the replicas did not catch up");
        self.node.reopen(tenure);
        self.update(shard, ShardState { successor: None, ..shard.state.clone() }).await.map(drop)
    }

    async fn update(&self, seen: &Shard, state: ShardState) -> Result<bool> {
        let (index, seen) = (self.member.shard, seen.clone());
        self.registry.in_background(move |registry| registry.update(index, &seen, &state)).await
    }

    /// Gives the lease back, so that a replica takes over at once.
    async fn leave(mut self) {
        if let Some(tenure) = self.node.tenure() {
            self.node.drain(&tenure, DRAIN).await;
            self.node.step_down("the server is stopping");
        }
        while self.following.is_some() {
            self.follow(None, 0).await;
        }
        let keeper = Arc::clone(&self.node.keeper);
        if let Err(error) = self.registry.in_background(move |_| keeper.release()).await {
            tracing::warn!("cannot give the lease back: {error:#}");
        }
    }
}
