//! A cluster as its nodes have agreed on it: shards, slots and members.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::protocol::SLOTS;

/// When a record last changed, and the lease that it lives by. Both are 0 for a missing one.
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
    pub shards: u16,
    pub slots: Vec<SlotRange>,
    pub is_synchronous: bool,
    pub lease_seconds: u32,
    pub max_lag_ms: u32,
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
    /// Of the key that lives by the primary's lease.
    pub primary_stamp: Stamp,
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
}

/// An offer to follow the primary of `epoch` in office, with a log that ends at `sequence`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidacy {
    pub epoch: u64,
    pub sequence: u64,
}

impl Config {
    /// A new cluster with the slots spread evenly.
    pub fn new(id: String, shards: u16, is_synchronous: bool, lease_seconds: u32, max_lag_ms: u32) -> Self {
        let start = |shard: u16| (u32::from(shard) * u32::from(SLOTS) / u32::from(shards)) as u16;
        let range = |shard| SlotRange { first: start(shard), last: start(shard + 1) - 1, shard };
        let slots = (0..shards).map(range).collect();
        Self { id, shards, slots, is_synchronous, lease_seconds, max_lag_ms }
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
}

impl View {
    pub fn shard(&self, shard: u16) -> Result<&Shard> {
        let complaint = || format!("there is no shard {shard}: the last is {}", self.config.shards - 1);
        self.shards.get(usize::from(shard)).with_context(complaint)
    }

    /// Whether a shard that has started has no primary, and no live node that could become one.
    pub fn is_orphaned(&self, shard: u16) -> bool {
        let shard = &self.shards[usize::from(shard)];
        let is_gone = |id| !self.nodes.contains_key(id);
        shard.is_vacant() && !shard.state.in_sync.is_empty() && shard.state.in_sync.iter().all(is_gone)
    }

    /// A shard's live nodes other than its latest primary, each with whether it is in sync.
    pub fn replicas(&self, shard: u16) -> impl Iterator<Item = (&Member, bool)> {
        let state = &self.shards[usize::from(shard)].state;
        let is_primary =
            |member: &Member| state.primary.as_ref().is_some_and(|primary| primary.id == member.id);
        let members = self.nodes.values().map(|(member, _)| member);
        members
            .filter(move |member| member.shard == shard && !is_primary(member))
            .map(|member| (member, state.in_sync.contains(&member.id)))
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
