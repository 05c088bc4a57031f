//! This node's place in a cluster. A standalone server is the primary for every key.

mod describe;
mod events;
mod inbox;
mod moves;
#[expect(missing_docs, reason = "the records' names say what they hold")]
mod plan;
mod routing;
#[cfg(test)]
mod tests;
mod topology;
mod versions;
#[expect(missing_docs, reason = "the records' names say what they hold")]
pub mod view;

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::Arc;

pub use self::inbox::Inbox;
use self::moves::Moving;
pub use self::routing::Reach;
use self::view::{Member, View};
use super::ClientId;

/// What a node may do with its shard's data.
pub enum Role {
    /// Everything, for as long as no other node can have become primary.
    Primary {
        /// Whether that still holds, by the clock.
        has_lease: Box<dyn Fn() -> bool + Send>,
    },
    /// Answer clients that accept stale reads.
    Replica,
    /// Nothing.
    Unready,
}

/// Whom a node is in touch with.
#[derive(Default)]
pub struct Contact {
    /// Whether its view of the cluster is being kept up to date.
    pub has_etcd: bool,
    /// Whether it is following a primary.
    pub has_primary: bool,
    /// Why it cannot follow its primary, if it has tried and failed.
    pub link_error: Option<String>,
    /// Whether a request that nobody can answer right now should wait, as any trouble is recent.
    pub is_patient: bool,
    /// The nodes that follow it, each with the last record that it has acknowledged.
    pub replicas: Vec<(String, Option<u64>)>,
    /// Published messages that it could not pass to another node.
    pub unrelayed_messages: u64,
}

/// Which writes a primary must refuse.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct WriteLimits {
    /// All, since too few nodes are in sync.
    pub lacks_copies: bool,
    /// Those that this earlier version of the schema cannot express.
    pub schema_version: Option<u16>,
}

/// This node's place in a cluster, if it is in one.
#[derive(Default)]
pub struct Placement(Option<Box<Node>>);

struct Node {
    member: Member,
    shard: u16,
    view: Arc<View>,
    shard_by_slot: Vec<u16>,
    role: Role,
    contact: Contact,
    limits: WriteLimits,
    /// The time of the last event that asked whether this node leads, and the answer. A request arrives
    /// before its event's time is taken, so one answer serves the whole event, and a script is never cut in two.
    leads_at: Cell<Option<(i64, bool)>>,
    inbox: Arc<Inbox>,
    /// Clients whose next request waits until it is clear who answers it.
    held: Vec<ClientId>,
    /// Clients that took this node for the primary. They are closed once idle, so that they look for it again.
    misdirected: BTreeSet<ClientId>,
    cross_slot_use: CrossSlotUse,
    moving: Moving,
}

/// Counts the requests with keys in several slots, which only a cluster of one shard runs.
#[derive(Default)]
struct CrossSlotUse {
    count: u64,
    last_ms: i64,
}

impl Node {
    fn new(member: &Member, view: View) -> Self {
        Self {
            member: member.clone(),
            shard: member.shard,
            shard_by_slot: Vec::new(),
            view: Arc::new(view),
            role: Role::Unready,
            contact: Contact::default(),
            limits: WriteLimits::default(),
            leads_at: Cell::default(),
            inbox: Arc::default(),
            held: Vec::new(),
            misdirected: BTreeSet::new(),
            cross_slot_use: CrossSlotUse::default(),
            moving: Moving::default(),
        }
    }

    fn leads(&self) -> bool {
        matches!(&self.role, Role::Primary { has_lease } if has_lease())
    }

    #[inline]
    fn leads_at(&self, now_ms: i64) -> bool {
        let known = self.leads_at.get().filter(|&(at_ms, _)| at_ms == now_ms);
        let answer = known.unwrap_or_else(|| (now_ms, self.leads()));
        self.leads_at.set(Some(answer));
        answer.1
    }

    /// Whether what it knows of its own shard's primary is up to date.
    fn is_current(&self) -> bool {
        self.contact.has_etcd || self.contact.has_primary || self.leads()
    }

    /// The other node to send a shard's clients to. A primary can go on without its lease, and only its own
    /// replicas can tell whether it does.
    fn primary_of(&self, index: u16) -> Option<&Member> {
        let shard = self.view.shard(index);
        let may_serve = index != self.shard || !shard.is_vacant() || self.contact.has_primary;
        shard.state.primary.as_ref().filter(|primary| may_serve && primary.id != self.member.id)
    }
}

impl Placement {
    #[inline]
    pub fn is_clustered(&self) -> bool {
        self.0.is_some()
    }

    /// Whether the keys of one request must share a slot.
    pub fn is_sharded(&self) -> bool {
        self.0.as_ref().is_some_and(|node| node.view.config.is_sharded())
    }

    /// Whether this node decides about writes, expiry included.
    #[inline]
    pub fn is_primary(&self) -> bool {
        self.0.as_ref().is_none_or(|node| node.leads())
    }

    fn node(&self) -> &Node {
        self.0.as_ref().expect("it has joined a cluster")
    }

    fn node_mut(&mut self) -> &mut Node {
        self.0.as_mut().expect("it has joined a cluster")
    }
}
