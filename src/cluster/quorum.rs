//! Which replicas a primary waits for. It has no sockets and no clock.
//!
//! ```text
//! Outside ─ keeps up ─▶ Joining ─ holds all that is committed ─▶ InSync ─ lags ─▶ Leaving ─ etcd agrees ─▶ Outside
//! ```
//!
//! Commits wait for all but `Outside`, and etcd is only ever asked to hold `InSync`. A change whose answer
//! was lost can still arrive, so a replica is `Outside` again only after a later change certainly has.

use std::collections::{BTreeMap, BTreeSet};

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
    /// A record that it is being timed on. Ticks stand still while the primary does, unlike a clock.
    target: u64,
    ticks_behind: u32,
}

/// An in-sync set for etcd, without the primary.
pub struct Proposal {
    pub in_sync: BTreeSet<String>,
    leaving: BTreeSet<String>,
}

pub struct Quorum {
    replicas: BTreeMap<String, Replica>,
    is_synchronous: bool,
    max_lag_ticks: u32,
    /// Where the primary's log ended when it took over. Earlier primaries may have acknowledged all of it.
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
    pub fn handle_link(&mut self, id: &str, resumes_at: Option<u64>, is_durable_enough: bool) {
        let replica = self.replicas.entry(id.to_owned()).or_default();
        let vouched_for = self.committed.filter(|_| self.is_synchronous).unwrap_or(0);
        if replica.stage == Stage::Joining || resumes_at < Some(vouched_for) || !is_durable_enough {
            self.differs_from_etcd |= replica.expel();
        }
        (replica.held, replica.is_linked, replica.is_durable_enough) = (None, true, is_durable_enough);
        if replica.stage == Stage::Outside {
            // What it holds at first says nothing about whether it keeps up.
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
            replica.held = Some(sequence);
        }
    }

    /// Times the replicas against the primary's own log, which is safe up to `durable`.
    pub fn handle_tick(&mut self, durable: u64, has_lease: impl Fn(&str) -> bool) {
        let owed = self.committed.unwrap_or(self.start);
        for (id, replica) in &mut self.replicas {
            if replica.held >= Some(replica.target) {
                let keeps_up = replica.ticks_behind <= self.max_lag_ticks / 3;
                if replica.stage == Stage::Outside
                    && keeps_up
                    && replica.is_linked
                    && replica.is_durable_enough
                {
                    replica.stage = Stage::Joining;
                }
                (replica.target, replica.ticks_behind) = (durable, 0);
            } else {
                replica.ticks_behind = replica.ticks_behind.saturating_add(1);
                if replica.ticks_behind >= self.max_lag_ticks || !(replica.is_linked || has_lease(id)) {
                    self.differs_from_etcd |= replica.expel();
                }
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
        self.committed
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
mod tests {
    use super::*;

    fn with_member(start: u64) -> Quorum {
        Quorum::new(["a".to_owned()].into(), start, true, 3)
    }

    #[test]
    fn a_new_primary_commits_nothing_until_its_replicas_have_its_log() {
        let mut quorum = with_member(10);
        assert_eq!(quorum.commit(10), None);
        quorum.handle_link("a", Some(8), true);
        quorum.handle_ack("a", 9);
        assert_eq!(quorum.commit(10), None);
        quorum.handle_ack("a", 10);
        assert_eq!(quorum.commit(12), Some(10));
    }

    #[test]
    fn a_lagging_replica_holds_commits_until_etcd_has_dropped_it() {
        let mut quorum = with_member(0);
        quorum.handle_link("a", Some(0), true);
        quorum.handle_ack("a", 1);
        (0..5).for_each(|_| quorum.handle_tick(2, |_| true));
        let proposal = quorum.proposal().unwrap();
        assert_eq!((quorum.commit(2), proposal.in_sync.len()), (Some(1), 0));
        quorum.handle_stored(&proposal);
        assert_eq!(quorum.commit(2), Some(2));
    }

    #[test]
    fn a_less_durable_replica_never_joins() {
        let mut quorum = Quorum::new(BTreeSet::new(), 0, true, 3);
        for (id, is_durable_enough) in [("weak", false), ("strong", true)] {
            quorum.handle_link(id, Some(0), is_durable_enough);
            quorum.handle_ack(id, 0);
        }
        (0..5).for_each(|_| quorum.handle_tick(0, |_| true));
        assert_eq!(Vec::from_iter(quorum.proposal().unwrap().in_sync), ["strong"]);
    }

    /// Links break, replicas discard their data, and etcd's answers come late or never.
    #[test]
    fn whoever_etcd_may_name_holds_all_that_is_committed() {
        let mut joins = 0;
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut quorum, mut durable, mut pending) = (with_member(0), 0, None);
            let mut nameable = BTreeSet::from(["a".to_owned()]);
            let mut logs = BTreeMap::from([("a", (0, false)), ("b", (0, false))]);
            for _ in 0..300 {
                let id = ["a", "b"][random.usize(..2)];
                let (held, must_discard) = logs.get_mut(id).unwrap();
                match random.u8(..12) {
                    0 | 1 => durable += 1,
                    2..=4 if *must_discard && quorum.is_outside(id) => (*held, *must_discard) = (0, false),
                    2..=4 if !*must_discard && quorum.links().any(|link| link.0 == id) => {
                        *held = random.u64(*held..=durable + 3).min(durable);
                        quorum.handle_ack(id, *held);
                    }
                    5 => {
                        *must_discard = random.u8(..3) == 0;
                        quorum.handle_link(id, (!*must_discard).then_some(*held), true);
                    }
                    6 if random.bool() => quorum.handle_unlink(id),
                    7 => {
                        pending = quorum.proposal();
                        nameable.extend(pending.iter().flat_map(|proposal| proposal.in_sync.clone()));
                    }
                    8 => {
                        if let Some(proposal) = pending.take() {
                            quorum.handle_stored(&proposal);
                            joins += usize::from(proposal.in_sync.contains("b"));
                            nameable = proposal.in_sync;
                        }
                    }
                    _ => quorum.handle_tick(durable, |_| true),
                }
                let committed = quorum.commit(durable).unwrap_or(0);
                assert!(nameable.iter().all(|id| logs[&**id].0 >= committed), "seed {seed}");
            }
        }
        assert!(joins > 100, "only {joins} joins");
    }
}
