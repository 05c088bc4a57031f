//! What a primary has to tell etcd.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::Coordinator;
use crate::cluster::etcd::Full;
use crate::cluster::lease::Lease;
use crate::cluster::tenure::Tenure;
use crate::cluster::{Member, PEER_VERSION, Shard, ShardState, View};
use crate::sbe::message::SCHEMA_VERSION;

const DRAIN: Duration = Duration::from_secs(2);

impl Coordinator {
    /// `lease` was safe before `view` was read.
    pub(super) async fn lead(&self, tenure: &Tenure, view: &Arc<View>, lease: Arc<Lease>) -> Result<()> {
        let shard = view.shard(self.member.shard);
        let state = self.own_state(tenure, shard);
        if shard.primary_stamp.lease != lease.id {
            // Its lease has ended, but nobody has taken over.
            if self.store_claim(view, state, &lease).await? {
                tracing::info!("has the shard's key again");
                tenure.mandate.set_lease(lease);
            }
            return Ok(());
        }
        tenure.mandate.set_lease(lease);
        tenure
            .usable_version
            .update(|version| version.max(shard.state.schema_version).min(state.schema_version));
        self.node.settle();
        if self.update_in_sync_set(tenure, shard).await? {
            return Ok(());
        }
        if let Some(successor) = &shard.state.successor {
            return self.hand_over(tenure, shard, successor).await;
        }
        let is_upgraded = view.common_version(self.member.shard, &state.in_sync) >= SCHEMA_VERSION
            && tenure.quorum.borrow().all_have(SCHEMA_VERSION);
        if is_upgraded && tenure.required_version.replace(SCHEMA_VERSION) < SCHEMA_VERSION {
            tracing::info!(
                "all nodes of the shard are upgraded, so it takes every write and no earlier release"
            );
            self.node.attention.notify_one();
        } else if state != shard.state {
            self.update(shard, state).await?;
        }
        Ok(())
    }

    /// The shard's state with the fields that only its primary decides. A tool of an earlier release leaves out
    /// what it does not know, so they are written every time.
    fn own_state(&self, tenure: &Tenure, shard: &Shard) -> ShardState {
        ShardState {
            primary: Some(Member { candidacy: None, ..self.member.clone() }),
            schema_version: tenure.required_version.get(),
            ..shard.state.clone()
        }
    }

    /// Asks etcd to store the in-sync set if that has changed, and returns whether it had.
    pub(super) async fn update_in_sync_set(&self, tenure: &Tenure, shard: &Shard) -> Result<bool> {
        let state = self.own_state(tenure, shard);
        let replicas = state.in_sync.iter().filter(|id| **id != self.member.id).cloned().collect();
        tenure.quorum.borrow_mut().handle_read(&replicas);
        let Some(mut proposal) = tenure.quorum.borrow().proposal() else { return Ok(false) };
        let in_sync = proposal.in_sync.iter().chain([&self.member.id]).cloned().collect();
        let is_stored = match self.update(shard, ShardState { in_sync, ..state }).await {
            // Nodes of an earlier release know nothing of marks.
            Err(error) if error.is::<Full>() && tenure.usable_version.get() >= PEER_VERSION => {
                let (index, seen, leaving) = (self.member.shard, shard.clone(), proposal.leaving.clone());
                if !self.registry.in_background(move |it| it.unmark(index, &seen, &leaving)).await? {
                    return Err(error);
                }
                tracing::warn!("{error}");
                proposal.in_sync.retain(|id| shard.state.in_sync.contains(id));
                true
            }
            outcome => outcome?,
        };
        if is_stored {
            tracing::info!("replicas in sync: {:?}", proposal.in_sync);
            tenure.quorum.borrow_mut().handle_stored(&proposal);
            self.node.settle();
        }
        Ok(true)
    }

    /// Resigns once every log in sync is the same, so that the election favours the successor.
    async fn hand_over(&self, tenure: &Tenure, shard: &Shard, successor: &str) -> Result<()> {
        let is_able = tenure.quorum.borrow().can_take_over(successor);
        if is_able && self.node.drain(tenure, DRAIN).await {
            self.node.step_down("an operator asked for a switchover");
            return self.resign(shard).await;
        }
        tracing::warn!("calling off the switchover, as the replicas did not catch up");
        if is_able {
            self.node.reopen(tenure);
        }
        self.update(shard, ShardState { successor: None, ..shard.state.clone() }).await.map(drop)
    }

    pub(super) async fn resign_for_good(&self, tenure: &Tenure) -> Result<()> {
        self.node.drain(tenure, DRAIN).await;
        self.node.step_down("the server is stopping");
        if self.node.keeper.safe_lease().is_none() {
            return Ok(());
        }
        let view = self.look().await?;
        let shard = view.shard(self.member.shard);
        if shard.state.epoch == tenure.epoch { self.resign(shard).await } else { Ok(()) }
    }

    /// The tenure must have ended, as this frees the replicas from their promises.
    async fn resign(&self, seen: &Shard) -> Result<()> {
        let (index, seen) = (self.member.shard, seen.clone());
        self.registry.in_background(move |registry| registry.resign(index, &seen)).await.map(drop)
    }

    async fn update(&self, seen: &Shard, state: ShardState) -> Result<bool> {
        let (index, seen) = (self.member.shard, seen.clone());
        self.registry.in_background(move |registry| registry.update(index, &seen, &state)).await
    }
}
