//! The node's control loop. Each step reads the cluster's state in etcd, and does the next thing that it calls for:
//! registering, following the primary, claiming a vacant shard, or a primary's duties.

mod leading;

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use tokio::task::{JoinHandle, spawn_blocking, spawn_local};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use super::follow::Follower;
use super::lease::Lease;
use super::mirror::Mirror;
use super::node::{Node, TICK};
use super::{Candidacy, Member, Registry, Shard, ShardState, View, election};

/// A watch can die unnoticed, so etcd is also read this often.
const POLL: Duration = Duration::from_secs(1);

pub struct Coordinator {
    node: Rc<Node>,
    registry: Registry,
    mirror: Arc<Mirror>,
    member: Member,
    following: Option<Following>,
    /// While the shard has no primary: the revision of its state, and when this node first saw the vacancy.
    vacancy: Option<(i64, Instant)>,
    /// Whether it has neither led nor followed since it started.
    is_fresh: bool,
    /// Whether a claim of this node's could still succeed. While one could, it must make no promise.
    may_have_claimed: bool,
    /// Whether etcd was out of reach or full at the last step.
    has_failed: bool,
}

struct Following {
    epoch: u64,
    cancel: CancellationToken,
    task: JoinHandle<()>,
}

impl Coordinator {
    pub fn new(node: Rc<Node>, registry: Registry, member: Member) -> Self {
        let mirror = Mirror::new(&registry, &member, Arc::clone(&node.attention));
        Self {
            node,
            registry,
            mirror,
            member,
            following: None,
            vacancy: None,
            is_fresh: true,
            may_have_claimed: true,
            has_failed: false,
        }
    }

    /// Runs until the server stops, then leaves the cluster.
    pub async fn run(mut self) {
        let stop = self.node.shared.stop.clone();
        while let Some(outcome) = stop.run_until_cancelled(self.step()).await {
            match &outcome {
                Err(error) if !self.has_failed => tracing::warn!("{error:#}"),
                Ok(()) if self.has_failed => tracing::info!("etcd works again"),
                _ => {}
            }
            self.has_failed = outcome.is_err();
            if self.has_failed {
                self.support_primary().await;
            }
            let is_unsettled = self.has_failed || self.vacancy.is_some() || self.is_fresh;
            let pause = if is_unsettled { TICK } else { POLL };
            let _ = stop.run_until_cancelled(timeout(pause, self.node.attention.notified())).await;
        }
        self.leave().await;
    }

    async fn look(&self) -> Result<Arc<View>> {
        let mirror = Arc::clone(&self.mirror);
        let view = spawn_blocking(move || mirror.look()).await??;
        let Some(view) = view.filter(|view| view.config.id == self.node.identity.get().cluster_id) else {
            self.node.step_down("its cluster is gone");
            bail!("the cluster in etcd has been deleted or replaced");
        };
        self.node.shared.service.borrow_mut().set_view(&view);
        let revision = view.config.stamp.revision;
        self.node.config_revision.send_if_modified(|seen| std::mem::replace(seen, revision) != revision);
        let state = &view.shard(self.member.shard).state;
        if self
            .node
            .tenure()
            .is_some_and(|it| it.epoch != state.epoch || !state.in_sync.contains(&self.member.id))
        {
            self.node.step_down("etcd has ended its epoch");
        }
        Ok(view)
    }

    async fn step(&mut self) -> Result<()> {
        // The lease comes first: if it has had a gap in its renewals, only a later view shows that its keys survived.
        let lease = self.node.keeper.safe_lease();
        let view = self.look().await?;
        let shard = view.shard(self.member.shard);
        let vacant_for = self.note_vacancy(&view);
        let is_named = view.is_open(self.member.shard) || shard.state.in_sync.contains(&self.member.id);
        let stands =
            shard.is_vacant() && is_named && !self.member.is_never_promoted && self.node.tenure().is_none();
        self.may_have_claimed &= shard.is_vacant();
        // A node that cannot take over would only stop the shard by withdrawing its promises.
        let is_hindered = !self.may_have_claimed && (self.has_failed || lease.is_none());
        let is_free = stands && self.is_free(shard, is_hindered);
        // A primary whose key has gone may be alive and about to put it back, so it is followed meanwhile.
        let primary = shard.state.primary.as_ref().filter(|primary| !is_free && primary.id != self.member.id);
        self.follow(primary, shard.state.epoch).await;
        match vacant_for {
            None => self.node.promises.allow(),
            Some(_) if is_hindered && !is_free => self.node.promises.allow(),
            Some(time) if time.as_secs() >= view.config.lease_seconds.into() => self.node.promises.refuse(),
            Some(_) => {}
        }
        let candidacy = Candidacy { epoch: shard.state.epoch, sequence: self.node.sequence() };
        self.member.candidacy = stands.then_some(candidacy);
        let Some(lease) = lease else {
            // A full etcd grants no lease, but a lost replica can still be dropped.
            if let Some(tenure) = self.node.tenure() {
                self.update_in_sync_set(&tenure, shard).await?;
            }
            return Ok(());
        };
        if !self.is_registered(&view, &lease).await? {
            return Ok(());
        }
        match (self.node.tenure(), vacant_for) {
            (Some(tenure), _) => self.lead(&tenure, &view, lease).await,
            _ if self.following.is_some() => Ok(()),
            // The key is this node's own: the answer to its claim was lost, or its resignation failed.
            (None, None) if shard.primary_stamp.lease == lease.id => {
                self.claim(&view, lease, shard.state.in_sync.clone()).await
            }
            (None, Some(waited)) if is_free => {
                match election::decide(&view, self.member.shard, &self.member.id, waited, self.is_fresh) {
                    Some(in_sync) => self.claim(&view, lease, in_sync).await,
                    None => Ok(()),
                }
            }
            _ => Ok(()),
        }
    }

    /// After a failure, goes back to following and promising, so that the last known primary can serve meanwhile.
    async fn support_primary(&mut self) {
        let view = self.node.shared.service.borrow().view();
        let state = &view.shard(self.member.shard).state;
        let primary = state.primary.as_ref().filter(|it| it.id != self.member.id && !state.has_resigned);
        if primary.is_some() && !self.may_have_claimed {
            self.follow(primary, state.epoch).await;
            self.node.promises.allow();
        }
    }

    /// For how long this node has known that its shard's key is gone, if it is.
    fn note_vacancy(&mut self, view: &View) -> Option<Duration> {
        let shard = view.shard(self.member.shard);
        if !shard.is_vacant() {
            (self.vacancy, self.is_fresh) = (None, self.is_fresh && !self.node.has_link.get());
            return None;
        }
        self.vacancy.take_if(|vacancy| vacancy.0 != shard.state_stamp.revision);
        let has_hope = self.node.has_link.get() || shard.state.in_sync.contains(&self.member.id);
        if self.vacancy.is_none()
            && view.is_orphaned(self.member.shard)
            && view.config.has_slots(self.member.shard)
            && !has_hope
        {
            tracing::warn!(
                "the shard has no primary until a node that is in sync returns; if none will, see \
                 `zedline cluster switchover --accept-data-loss`"
            );
        }
        Some(self.vacancy.get_or_insert((shard.state_stamp.revision, Instant::now())).1.elapsed())
    }

    /// Whether no primary can be relying on a promise of this node's. If so, it makes no more.
    fn is_free(&self, shard: &Shard, is_hindered: bool) -> bool {
        let was_primary = shard.state.primary.as_ref().is_some_and(|primary| primary.id == self.member.id);
        if was_primary || shard.state.has_resigned {
            self.node.promises.refuse();
            return true;
        }
        !is_hindered && self.node.promises.refuse_if_free()
    }

    /// Whether etcd has this node's record. If not it is written, and the next view will show it.
    async fn is_registered(&self, view: &View, lease: &Lease) -> Result<bool> {
        let (stored, seen) = view.nodes.get(&self.member.id).cloned().unwrap_or_default();
        // A candidacy in an earlier epoch means nothing, so it need not be withdrawn.
        let epoch = view.shard(self.member.shard).state.epoch;
        let stored = Member { candidacy: stored.candidacy.filter(|it| it.epoch == epoch), ..stored };
        if stored == self.member && seen.lease == lease.id {
            return Ok(true);
        }
        let (member, lease) = (self.member.clone(), lease.id);
        self.registry.in_background(move |registry| registry.register(&member, seen, lease)).await?;
        self.node.attention.notify_one();
        Ok(false)
    }

    /// Follows this primary and no other. A follower that is loading a snapshot cannot stop at once, and then a
    /// later step tries again.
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
        self.node.report();
    }

    async fn claim(&mut self, view: &Arc<View>, lease: Arc<Lease>, in_sync: BTreeSet<String>) -> Result<()> {
        let seen = &view.shard(self.member.shard).state;
        let state = ShardState {
            epoch: seen.epoch + 1,
            primary: Some(Member { candidacy: None, ..self.member.clone() }),
            schema_version: view.common_version(self.member.shard, &in_sync).max(seen.schema_version),
            in_sync,
            successor: None,
            has_resigned: false,
        };
        self.may_have_claimed = true;
        if self.store_claim(view, state.clone(), &lease).await? {
            self.is_fresh = false;
            self.node.take_office(&view.config, &state, lease).await?;
        }
        Ok(())
    }

    async fn store_claim(&self, view: &Arc<View>, state: ShardState, lease: &Lease) -> Result<bool> {
        let (index, seen, lease) = (self.member.shard, Arc::clone(view), lease.id);
        let is_stored = self.registry.in_background(move |it| it.claim(index, &seen, &state, lease)).await?;
        self.node.attention.notify_one();
        Ok(is_stored)
    }

    /// Resigns and gives the lease back, so that a replica takes over at once.
    async fn leave(mut self) {
        self.node.report();
        if let Some(tenure) = self.node.tenure()
            && let Err(error) = self.resign_for_good(&tenure).await
        {
            tracing::warn!("cannot resign: {error:#}");
        }
        while self.following.is_some() {
            self.follow(None, 0).await;
        }
        let (keeper, mirror) = (Arc::clone(&self.node.keeper), self.mirror);
        let release = move |_: &Registry| {
            mirror.close();
            keeper.release()
        };
        if let Err(error) = self.registry.in_background(release).await {
            tracing::warn!("cannot give the lease back: {error:#}");
        }
    }
}
