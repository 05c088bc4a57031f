//! A cluster as its nodes have agreed on it: shards, slots and members.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

pub use super::plan::{Move, Reshard, Stage};
use crate::protocol::SLOTS;

pub const MAX_SHARDS: u16 = 1024;
/// The first version of the schema in which nodes make promises, keep marks, relay messages and move slots.
pub const PEER_VERSION: u16 = 2;

/// The etcd revision at which a key last changed, and the lease that it is attached to. Both are 0 for a missing key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp {
    pub revision: i64,
    pub lease: i64,
}

/// A whole cluster at one moment.
#[derive(Clone, Debug, PartialEq)]
pub struct View {
    pub config: Config,
    pub shards: Vec<Shard>,
    /// The nodes whose leases live, by id.
    pub nodes: BTreeMap<String, (Member, Stamp)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Config {
    /// Tells this cluster from an earlier one of the same name.
    pub id: String,
    /// How many shards have slots. Any further ones are spare.
    pub shards: u16,
    pub slots: Vec<SlotRange>,
    pub is_synchronous: bool,
    pub lease_seconds: u32,
    pub max_lag_ms: u32,
    /// With fewer nodes in sync, a primary refuses writes.
    #[serde(default = "one")]
    pub min_copies: u16,
    #[serde(default)]
    pub reshard: Option<Reshard>,
    /// The cluster's name, which is part of its keys.
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub stamp: Stamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SlotRange {
    pub first: u16,
    pub last: u16,
    pub shard: u16,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shard {
    pub state: ShardState,
    pub state_stamp: Stamp,
    /// The stamp of the key that is attached to the primary's lease.
    pub primary_stamp: Stamp,
    /// One key for each node in the in-sync set, by name. A full etcd stores no new set, but still deletes keys.
    pub marks: BTreeMap<String, Stamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ShardState {
    /// Counts the times that a node has become primary.
    pub epoch: u64,
    /// The node that did so last, even if it is gone.
    pub primary: Option<Member>,
    /// The nodes that hold every acknowledged write. Empty only before there was any.
    pub in_sync: BTreeSet<String>,
    /// The node that an operator wants to take over.
    pub successor: Option<String>,
    /// Whether the latest primary has stopped for good, which frees its replicas from their promises.
    #[serde(default)]
    pub has_resigned: bool,
    /// The version of the schema that the log may use, and that a replica must have.
    #[serde(default = "one")]
    pub schema_version: u16,
}

/// What a node says about itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub id: String,
    pub shard: u16,
    pub resp: Option<String>,
    pub sbe: String,
    pub tls: bool,
    pub candidacy: Option<Candidacy>,
    #[serde(default = "one")]
    pub schema_version: u16,
    #[serde(default)]
    pub is_never_promoted: bool,
    /// Whether, as a replica, it answers reads on connections that have not sent READONLY.
    #[serde(default)]
    pub serves_stale_reads: bool,
}

/// An offer to succeed the primary of `epoch`, from a node with a log that ends at `sequence`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidacy {
    pub epoch: u64,
    pub sequence: u64,
}

/// The default for the fields that release 0.1.0 does not write.
fn one() -> u16 {
    1
}

/// Where a shard's slots start if they are spread evenly over so many.
pub(super) fn first_slot(shard: u16, shards: u16) -> u16 {
    (u32::from(shard) * u32::from(SLOTS) / u32::from(shards)) as u16
}

impl Config {
    /// A new cluster with the slots spread evenly.
    pub fn new(id: String, shards: u16, is_synchronous: bool, lease_seconds: u32, max_lag_ms: u32) -> Self {
        let start = |shard| first_slot(shard, shards);
        let range = |shard| SlotRange { first: start(shard), last: start(shard + 1) - 1, shard };
        let (slots, (name, stamp)) = ((0..shards).map(range).collect(), Default::default());
        Self {
            id,
            shards,
            slots,
            is_synchronous,
            lease_seconds,
            max_lag_ms,
            min_copies: 1,
            reshard: None,
            name,
            stamp,
        }
    }

    /// Whether the keys of one request must share a slot.
    pub fn is_sharded(&self) -> bool {
        self.shards > 1 || self.is_moving()
    }

    /// Whether slots are being moved, or are about to be.
    pub fn is_moving(&self) -> bool {
        self.reshard.as_ref().is_some_and(|reshard| !reshard.is_cancelled)
    }

    /// The same cluster with these owners of its slots.
    pub fn with_owners(&self, shard_by_slot: &[u16]) -> Self {
        let mut next = 0;
        let range = |run: &[u16]| {
            next += run.len() as u16;
            SlotRange { first: next - run.len() as u16, last: next - 1, shard: run[0] }
        };
        let shards = shard_by_slot.iter().max().map_or(1, |last| last + 1);
        Self { slots: shard_by_slot.chunk_by(u16::eq).map(range).collect(), shards, ..self.clone() }
    }

    /// A shard's slots as `status` shows them, and as `init --slots` takes them.
    pub fn describe_slots(&self, shard: u16) -> String {
        let ranges: Vec<_> =
            self.ranges_of(shard).map(|range| format!("{}-{}", range.first, range.last)).collect();
        if ranges.is_empty() { "-".to_owned() } else { ranges.join(",") }
    }

    pub fn has_slots(&self, shard: u16) -> bool {
        self.ranges_of(shard).next().is_some()
    }

    /// For each slot its shard; `u16::MAX` if it has none.
    pub fn shard_by_slot(&self) -> Vec<u16> {
        let mut shards = vec![u16::MAX; SLOTS.into()];
        for range in &self.slots {
            shards.get_mut(range.first.into()..=range.last.into()).unwrap_or_default().fill(range.shard);
        }
        shards
    }

    pub fn ranges_of(&self, shard: u16) -> impl Iterator<Item = &SlotRange> {
        self.slots.iter().filter(move |range| range.shard == shard)
    }
}

impl Shard {
    pub fn is_vacant(&self) -> bool {
        self.primary_stamp.revision == 0
    }

    /// The primary, if its lease lives.
    pub fn primary(&self) -> Option<&Member> {
        self.state.primary.as_ref().filter(|_| !self.is_vacant())
    }

    /// Whether the in-sync set is one that a primary wrote together with marks.
    pub fn has_marks(&self) -> bool {
        let primary = self.state.primary.as_ref().filter(|primary| self.state.in_sync.contains(&primary.id));
        primary.is_some_and(|primary| self.is_marked(&primary.id))
    }

    pub fn is_marked(&self, id: &str) -> bool {
        self.marks.contains_key(&self.state.mark_of(id))
    }
}

impl ShardState {
    /// The name of a node's mark. It has the epoch, so a late deletion cannot hit another primary's.
    pub fn mark_of(&self, id: &str) -> String {
        format!("{}-{id}", self.epoch)
    }
}

impl View {
    pub fn shard(&self, shard: u16) -> &Shard {
        static UNSTARTED: LazyLock<Shard> = LazyLock::new(Shard::default);
        self.shards.get(usize::from(shard)).unwrap_or(&UNSTARTED)
    }

    /// A node whose lease lives.
    pub fn node(&self, id: &str) -> Option<&Member> {
        self.nodes.get(id).map(|(member, _)| member)
    }

    /// A shard's live nodes.
    pub fn members(&self, shard: u16) -> impl Iterator<Item = &Member> {
        self.nodes.values().map(|(member, _)| member).filter(move |member| member.shard == shard)
    }

    /// The latest version of the schema that a shard's live nodes and these others are all known to have.
    pub fn common_version(&self, shard: u16, others: &BTreeSet<String>) -> u16 {
        let others = others.iter().map(|id| self.node(id).map_or(1, |member| member.schema_version));
        self.members(shard).map(|member| member.schema_version).chain(others).min().unwrap_or(1)
    }

    /// Whether a shard that has started has no primary, and no live node that could become one.
    pub fn is_orphaned(&self, shard: u16) -> bool {
        let shard = self.shard(shard);
        let is_gone = |id: &String| self.node(id).is_none_or(|member| member.is_never_promoted);
        shard.is_vacant() && !shard.state.in_sync.is_empty() && shard.state.in_sync.iter().all(is_gone)
    }

    /// Whether any of a shard's nodes may become its primary, as it has no data to lose.
    pub fn is_open(&self, shard: u16) -> bool {
        self.shard(shard).state.in_sync.is_empty() || self.is_orphaned(shard) && !self.config.has_slots(shard)
    }

    /// A shard's live nodes other than its latest primary, each with whether it is in sync.
    pub fn replicas(&self, shard: u16) -> impl Iterator<Item = (&Member, bool)> {
        let state = &self.shard(shard).state;
        let is_primary =
            |member: &Member| state.primary.as_ref().is_some_and(|primary| primary.id == member.id);
        self.members(shard)
            .filter(move |member| !is_primary(member))
            .map(|member| (member, state.in_sync.contains(&member.id)))
    }
}

impl Member {
    /// The host and port at which Redis clients reach it, or else those for SBE.
    pub fn host_and_port(&self) -> (&str, u16) {
        split_address(self.resp.as_ref().unwrap_or(&self.sbe))
    }
}

/// The host, without brackets, and the port of an advertised address.
pub fn split_address(address: &str) -> (&str, u16) {
    let (host, port) = address.rsplit_once(':').unwrap_or((address, ""));
    (host.trim_matches(['[', ']']), port.parse().unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_slot_has_a_shard_and_shares_are_even() {
        for shards in [1, 2, 3, 7, 1000] {
            let owners = Config::new(String::new(), shards, true, 3, 1500).shard_by_slot();
            let shares: Vec<usize> = owners.chunk_by(u16::eq).map(<[u16]>::len).collect();
            assert_eq!((shares.len(), owners.last()), (shards.into(), Some(&(shards - 1))));
            assert!(shares.iter().max().unwrap() - shares.iter().min().unwrap() <= 1);
        }
    }
}
