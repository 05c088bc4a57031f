//! A node's time as primary, and the one place that decides what is committed.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::lease::Lease;
use super::mandate::Mandate;
use super::node::{Node, PATIENCE_TICKS, TICK};
use super::quorum::Quorum;
use super::{Config, ShardState};
use crate::sbe::message::SCHEMA_VERSION;
use crate::service::{Role, WriteLimits};

/// One epoch as primary. It ends when etcd says so, or the node resigns; a lapse of its mandate is only a pause.
pub struct Tenure {
    pub epoch: u64,
    pub quorum: RefCell<Quorum>,
    pub mandate: Arc<Mandate>,
    /// The version of the schema that a replica must have. An upgrade raises it before etcd is told.
    pub required_version: Cell<u16>,
    /// The version that writes may use. An upgrade raises it once etcd has stored the new one.
    pub usable_version: Cell<u16>,
    pub ended: CancellationToken,
    /// The latest attempt at moving slots that it has taken part in.
    pub last_attempt: Cell<i64>,
    min_copies: usize,
    phase: Cell<Phase>,
    /// Whether the warning that it serves without a lease has been logged.
    is_without_lease: Cell<bool>,
    links: RefCell<HashMap<String, CancellationToken>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// It may have writes that an in-sync replica lacks, so requests for data wait.
    Waiting,
    /// It has been unable to commit for so long that it refuses requests for data.
    Suspended,
    Serving,
    /// It takes no more requests, and waits for the replicas to catch up before it resigns.
    Draining,
}

impl Tenure {
    /// Cancels a replica's earlier link, and returns the token that cancels its new one.
    pub fn replace_link(&self, id: &str) -> CancellationToken {
        let token = self.ended.child_token();
        self.links.borrow_mut().insert(id.to_owned(), token.clone()).inspect(|earlier| earlier.cancel());
        token
    }

    /// Whether fewer nodes are in sync than a write needs.
    pub fn lacks_copies(&self) -> bool {
        self.quorum.borrow().copies() < self.min_copies
    }

    /// Why it cannot commit, if it cannot.
    fn obstacle(&self) -> Option<&'static str> {
        if !self.mandate.holds() {
            return Some("neither etcd nor all in-sync replicas confirm that it is the primary");
        }
        self.quorum.borrow().is_stuck().then_some("a replica is lost, and etcd has not agreed to drop it")
    }
}

impl Node {
    /// Works out which records are committed, and releases the replies that waited for them.
    pub(super) fn settle(&self) {
        let (durable, mut service) = (*self.durable.borrow(), self.shared.service.borrow_mut());
        let Some(tenure) = &*self.tenure.borrow() else { return service.handle_committed(durable) };
        let (lacks_copies, mut quorum) = (tenure.lacks_copies(), tenure.quorum.borrow_mut());
        tenure.mandate.set_promised_until(quorum.promised_until_ms());
        service.set_write_limits(WriteLimits {
            lacks_copies,
            schema_version: Some(tenure.usable_version.get()).filter(|&version| version < SCHEMA_VERSION),
        });
        service.handle_replica_positions(quorum.links().filter_map(|(_, held)| held));
        if !tenure.mandate.holds() {
            return;
        }
        let Some(committed) = quorum.commit(durable) else { return };
        service.handle_committed(committed);
        match tenure.phase.get() {
            Phase::Serving => service.retry_held_requests(),
            Phase::Waiting | Phase::Suspended if !quorum.is_stuck() => {
                if tenure.phase.replace(Phase::Serving) == Phase::Suspended {
                    tracing::info!("serving again");
                }
                let mandate = Arc::clone(&tenure.mandate);
                service.set_role(Role::Primary { has_lease: Box::new(move || mandate.holds()) });
            }
            _ => {}
        }
    }

    /// Starts as primary, once etcd has stored this state with the shard's key under this lease.
    pub(super) async fn take_office(
        &self,
        config: &Config,
        state: &ShardState,
        lease: Arc<Lease>,
    ) -> Result<()> {
        let (sequence, epoch) = (self.sequence(), state.epoch);
        self.troubled_ticks.set(0);
        self.set_role(Role::Unready);
        let begun = self.identity.update(|identity| identity.history.begin_reign(sequence)).await;
        begun.map_err(|error| self.fail(error))?;
        tracing::info!("primary in epoch {epoch}, from record {sequence}");
        let mut replicas = state.in_sync.clone();
        replicas.remove(&self.identity.get().node_id);
        let max_lag_ticks = config.max_lag_ms.div_ceil(TICK.as_millis() as u32);
        self.tenure.replace(Some(Rc::new(Tenure {
            epoch,
            quorum: Quorum::new(replicas, sequence, config.is_synchronous, max_lag_ticks).into(),
            mandate: Mandate::new(lease),
            required_version: state.schema_version.into(),
            usable_version: state.schema_version.into(),
            ended: CancellationToken::new(),
            last_attempt: 0.into(),
            min_copies: config.min_copies.into(),
            phase: Phase::Waiting.into(),
            is_without_lease: false.into(),
            links: RefCell::default(),
        })));
        self.settle();
        Ok(())
    }

    /// Does a tick's work, and returns whether the node is serving.
    pub(super) fn supervise_tenure(&self, tenure: &Tenure) -> bool {
        let view = self.shared.service.borrow().view();
        let is_promotable = |id: &str| view.node(id).map(|member| !member.is_never_promoted);
        tenure.quorum.borrow_mut().handle_tick(*self.durable.borrow(), is_promotable);
        // A replica that is about to be named in etcd must be part of the mandate first.
        self.settle();
        if tenure.quorum.borrow().proposal().is_some() {
            self.attention.notify_one();
        }
        let (obstacle, has_lease) = (tenure.obstacle(), tenure.mandate.has_lease());
        if has_lease || obstacle.is_none() {
            let was_without_lease = tenure.is_without_lease.replace(!has_lease);
            if !has_lease && !was_without_lease {
                tracing::warn!("going on without a lease, since no in-sync replica will take over");
            }
        }
        if let (Some(obstacle), Phase::Serving | Phase::Waiting) = (obstacle, tenure.phase.get())
            && self.troubled_ticks.get() >= PATIENCE_TICKS
        {
            self.suspend(tenure, obstacle);
        }
        obstacle.is_none() && tenure.phase.get() == Phase::Serving
    }

    /// Refuses requests for data rather than let them hang, until all in sync hold the whole log again.
    fn suspend(&self, tenure: &Tenure, reason: &str) {
        tracing::warn!("not serving for now: {reason}");
        tenure.phase.set(Phase::Suspended);
        self.send_clients_away();
        let sequence = self.sequence();
        tenure.quorum.borrow_mut().start_again(sequence);
        // Nobody is shown any data meanwhile, and INFO must not wait for a commit.
        self.shared.service.borrow_mut().handle_committed(sequence);
    }

    /// Takes no more requests for data, and returns whether all in sync came to hold the whole log in time.
    pub(super) async fn drain(&self, tenure: &Tenure, patience: Duration) -> bool {
        tenure.phase.set(Phase::Draining);
        self.set_role(Role::Unready);
        let drained = tenure.ended.run_until_cancelled(self.await_everywhere(tenure, self.sequence()));
        matches!(timeout(patience, drained).await, Ok(Some(())))
    }

    /// Waits until a record is committed and every node that could be promoted holds it.
    pub(super) async fn await_everywhere(&self, tenure: &Tenure, sequence: u64) {
        let is_committed = || self.shared.service.borrow().committed_sequence() >= sequence;
        while !(is_committed()
            && *self.durable.borrow() >= sequence
            && tenure.quorum.borrow().all_hold(sequence))
        {
            sleep(Duration::from_millis(1)).await;
        }
    }

    /// Goes on serving after [`drain`](Self::drain).
    pub(super) fn reopen(&self, tenure: &Tenure) {
        tenure.phase.set(Phase::Waiting);
        self.settle();
    }

    pub(super) fn step_down(&self, reason: &str) {
        let Some(tenure) = self.tenure.take() else { return };
        tracing::warn!("no longer primary: {reason}");
        tenure.ended.cancel();
        // From here on the local disk alone commits records, so replies that wait for replicas must be dropped first.
        self.send_clients_away();
        self.shared.service.borrow_mut().handle_replica_positions([]);
        self.settle();
        self.attention.notify_one();
    }

    fn send_clients_away(&self) {
        let mut service = self.shared.service.borrow_mut();
        service.set_role(Role::Unready);
        service.evict_unconfirmed();
        service.dismiss_clients();
    }
}
