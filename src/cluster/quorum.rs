//! Which replicas a primary waits for. It has no sockets and no clock.
//!
//! ```text
//! Outside ─ keeps up ─▶ Joining ─ holds all that is committed ─▶ InSync ─ lags ─▶ Leaving ─ etcd agrees ─▶ Outside
//! ```
//!
//! Commits wait for all but `Outside`, and etcd is only ever asked to hold `InSync`. A change whose answer
//! was lost can still arrive, so a replica is `Outside` again only after a later change certainly has.

use std::collections::{BTreeMap, BTreeSet};

use super::PEER_VERSION;

/// How many ticks may pass between two answers of a healthy replica to heartbeats.
const HEARTBEAT_TICKS: u32 = 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Outside,
    Joining,
    InSync,
    Leaving,
}

#[derive(Default)]
struct Replica {
    stage: Stage,
    /// The last record that it has acknowledged on its latest link.
    held: Option<u64>,
    is_linked: bool,
    is_durable_enough: bool,
    /// Lag is the number of ticks that it takes to acknowledge this record. Unlike a clock, ticks stop while the
    /// primary is stalled, so that is not held against the replica.
    target: u64,
    ticks_behind: u32,
    /// How long it has been disconnected or silent. This detects a dead replica when there are no writes.
    ticks_silent: u32,
    /// Its schema version; 0 until it has connected.
    version: u16,
    promised_until_ms: u64,
}

/// An in-sync set for etcd, without the primary.
pub struct Proposal {
    pub in_sync: BTreeSet<String>,
    pub leaving: BTreeSet<String>,
}

pub struct Quorum {
    replicas: BTreeMap<String, Replica>,
    is_synchronous: bool,
    max_lag_ticks: u32,
    /// Where the primary's log ended when it took over or resumed. Clients may have seen all of it.
    start: u64,
    committed: Option<u64>,
    differs_from_etcd: bool,
}

impl Quorum {
    pub fn new(in_sync: BTreeSet<String>, start: u64, is_synchronous: bool, max_lag_ticks: u32) -> Self {
        let member = |id| (id, Replica { stage: Stage::InSync, target: start, ..Replica::default() });
        let replicas = in_sync.into_iter().map(member).collect();
        Self { replicas, is_synchronous, max_lag_ticks, start, committed: None, differs_from_etcd: false }
    }

    /// A replica has connected. `resumes_at` is the end of its log, unless it must discard that.
    pub fn handle_link(&mut self, id: &str, resumes_at: Option<u64>, is_durable_enough: bool, version: u16) {
        let replica = self.replicas.entry(id.to_owned()).or_default();
        let vouched_for = self.committed.filter(|_| self.is_synchronous).unwrap_or(0);
        if replica.stage == Stage::Joining || resumes_at < Some(vouched_for) || !is_durable_enough {
            self.differs_from_etcd |= replica.expel();
        }
        (replica.held, replica.is_linked, replica.is_durable_enough) = (None, true, is_durable_enough);
        replica.version = version;
        if replica.stage == Stage::Outside {
            // It must prove that it keeps up, so it starts as if it were lagging.
            (replica.target, replica.ticks_behind) = (0, self.max_lag_ticks);
        }
    }

    pub fn handle_unlink(&mut self, id: &str) {
        if let Some(replica) = self.replicas.get_mut(id) {
            replica.is_linked = false;
        }
    }

    pub fn handle_ack(&mut self, id: &str, sequence: u64) {
        if let Some(replica) = self.replicas.get_mut(id) {
            (replica.held, replica.ticks_silent) = (Some(sequence), 0);
        }
    }

    /// A replica will not take over before this time.
    pub fn handle_promise(&mut self, id: &str, until_ms: u64) {
        if let Some(replica) = self.replicas.get_mut(id) {
            replica.promised_until_ms = until_ms;
        }
    }

    /// Times the replicas against the primary's own log, which is safe up to `durable`. For a node whose lease
    /// lives, `is_promotable` says whether it may ever become primary.
    pub fn handle_tick(&mut self, durable: u64, is_promotable: impl Fn(&str) -> Option<bool>) {
        let owed = self.committed.unwrap_or(self.start);
        for (id, replica) in &mut self.replicas {
            let is_promotable = is_promotable(id);
            let is_quiet = !replica.is_linked || replica.version >= PEER_VERSION;
            replica.ticks_silent = if is_quiet { replica.ticks_silent.saturating_add(1) } else { 0 };
            let is_unfit = replica.ticks_silent >= self.max_lag_ticks + HEARTBEAT_TICKS
                || is_promotable == Some(false)
                || !replica.is_linked && is_promotable.is_none();
            if replica.held >= Some(replica.target) {
                let keeps_up = replica.ticks_behind <= self.max_lag_ticks / 3;
                let is_able = replica.is_linked && replica.is_durable_enough && is_promotable == Some(true);
                if replica.stage == Stage::Outside && keeps_up && is_able {
                    replica.stage = Stage::Joining;
                }
                (replica.target, replica.ticks_behind) = (durable, 0);
            } else {
                replica.ticks_behind = replica.ticks_behind.saturating_add(1);
            }
            if is_unfit || replica.ticks_behind >= self.max_lag_ticks {
                self.differs_from_etcd |= replica.expel();
            }
            if replica.stage == Stage::Joining && (replica.held >= Some(owed) || !self.is_synchronous) {
                (replica.stage, self.differs_from_etcd) = (Stage::InSync, true);
            }
        }
        self.replicas.retain(|_, replica| replica.is_linked || replica.stage != Stage::Outside);
    }

    /// The last record that clients may learn of; `None` until that covers all that the primary started with.
    pub fn commit(&mut self, durable: u64) -> Option<u64> {
        let awaited =
            self.replicas.values().filter(|replica| self.is_synchronous && replica.stage != Stage::Outside);
        let everywhere = awaited.map(|replica| replica.held).fold(Some(durable), Option::min);
        self.committed = self.committed.max(everywhere.filter(|&sequence| sequence >= self.start));
        self.committed.filter(|&sequence| sequence >= self.start)
    }

    /// Commits nothing more until it can commit this record.
    pub fn start_again(&mut self, sequence: u64) {
        self.start = sequence;
    }

    /// Until when no replica that etcd may name can take over.
    pub fn promised_until_ms(&self) -> u64 {
        self.nameable().map(|replica| replica.promised_until_ms).min().unwrap_or(u64::MAX)
    }

    /// How many nodes are in sync, with the primary.
    pub fn copies(&self) -> usize {
        1 + self.nameable().count()
    }

    /// Whether commits wait for a replica that has been given up, because etcd has not agreed to that.
    pub fn is_stuck(&self) -> bool {
        let is_given_up = |it: &Replica| it.stage == Stage::Leaving && it.ticks_behind >= self.max_lag_ticks;
        self.is_synchronous && self.replicas.values().any(is_given_up)
    }

    /// Whether all replicas, in sync or only connected, have this version of the schema.
    pub fn all_have(&self, version: u16) -> bool {
        self.replicas.values().all(|replica| replica.version >= version)
    }

    /// What etcd should be told, if anything.
    pub fn proposal(&self) -> Option<Proposal> {
        self.differs_from_etcd
            .then(|| Proposal { in_sync: self.ids(Stage::InSync), leaving: self.ids(Stage::Leaving) })
    }

    /// Records that etcd has certainly taken a proposal.
    pub fn handle_stored(&mut self, proposal: &Proposal) {
        for (_, replica) in self.replicas.iter_mut().filter(|(id, _)| proposal.leaving.contains(*id)) {
            replica.stage = Stage::Outside;
        }
        self.differs_from_etcd =
            self.ids(Stage::InSync) != proposal.in_sync || !self.ids(Stage::Leaving).is_empty();
    }

    /// Records etcd's set as it was just read, without the primary. A mark's deletion can arrive late.
    pub fn handle_read(&mut self, in_sync: &BTreeSet<String>) {
        self.differs_from_etcd |= self.ids(Stage::InSync) != *in_sync;
    }

    /// Whether a replica is certainly not in etcd's set, and so may discard its data.
    pub fn is_outside(&self, id: &str) -> bool {
        self.replicas.get(id).is_none_or(|replica| replica.stage == Stage::Outside)
    }

    pub fn can_take_over(&self, id: &str) -> bool {
        self.replicas.get(id).is_some_and(|replica| replica.stage == Stage::InSync && replica.is_linked)
    }

    /// Whether every replica that could be promoted holds a record.
    pub fn all_hold(&self, sequence: u64) -> bool {
        self.replicas
            .values()
            .all(|replica| replica.stage == Stage::Outside || replica.held >= Some(sequence))
    }

    /// The connected replicas, each with what it has acknowledged.
    pub fn links(&self) -> impl Iterator<Item = (&str, Option<u64>)> {
        self.replicas
            .iter()
            .filter(|(_, replica)| replica.is_linked)
            .map(|(id, replica)| (&**id, replica.held))
    }

    fn nameable(&self) -> impl Iterator<Item = &Replica> {
        self.replicas.values().filter(|replica| matches!(replica.stage, Stage::InSync | Stage::Leaving))
    }

    fn ids(&self, stage: Stage) -> BTreeSet<String> {
        self.replicas.iter().filter(|(_, replica)| replica.stage == stage).map(|(id, _)| id.clone()).collect()
    }
}

impl Replica {
    /// Returns whether etcd must be told.
    fn expel(&mut self) -> bool {
        self.stage = match self.stage {
            Stage::Outside | Stage::Joining => Stage::Outside,
            Stage::InSync | Stage::Leaving => Stage::Leaving,
        };
        self.stage == Stage::Leaving
    }
}

#[cfg(test)]
mod tests;
