//! What is known about the servers, and which of them a request goes to.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::client::{Config, Error, ErrorCode};
use crate::protocol::{Control, Request, SLOTS, SlotHolder, hash_slot};

/// Who can answer a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// The primary of a hash slot.
    Slot(u16),
    /// Always the same shard, as it is about all of that shard's keys.
    Keyspace,
    /// Only the node that the client connected to, as it operates that server.
    Home,
    /// Any node that answers.
    Any,
    /// The node that holds the state which it is about.
    Node(usize),
}

/// A node is named by its place among the seeds, and then the addresses that maps and redirects have given.
#[derive(Clone, Debug)]
pub struct Router {
    /// How long a call goes on looking for a primary.
    pub patience: Duration,
    nodes: Vec<Config>,
    /// Empty until the first map or redirect.
    primary_by_slot: Vec<Option<u16>>,
    /// The slot whose primary takes reads and writes that name no key, if that is not `home`.
    keyspace_slot: Option<u16>,
    home: usize,
    /// The node that was last asked for the map and answered.
    reachable: usize,
    /// The node that failed last, and so is asked last.
    suspect: Option<usize>,
    needs_map: bool,
    /// Clones share it, as a write through any of them must count when another waits for replicas.
    is_cluster: Arc<AtomicBool>,
    /// The only node to use, for a client that neither reconnects nor follows redirects.
    fixed: Option<usize>,
}

impl Router {
    /// There must be a seed.
    pub fn new(seeds: Vec<Config>) -> Self {
        Self {
            patience: seeds[0].patience,
            needs_map: seeds.len() > 1,
            keyspace_slot: (seeds.len() > 1).then_some(0),
            nodes: seeds,
            primary_by_slot: Vec::new(),
            home: 0,
            reachable: 0,
            suspect: None,
            is_cluster: Arc::default(),
            fixed: None,
        }
    }

    pub fn config(&self, node: usize) -> &Config {
        &self.nodes[node]
    }

    pub fn configs_mut(&mut self) -> &mut [Config] {
        &mut self.nodes
    }

    /// The node for every request, if there is no choice.
    #[inline]
    pub fn only_node(&self) -> Option<usize> {
        self.fixed.or((self.nodes.len() == 1).then_some(0))
    }

    pub fn fix(&mut self, node: usize) {
        (self.fixed, self.needs_map) = (Some(node), false);
    }

    pub fn is_fixed(&self) -> bool {
        self.fixed.is_some()
    }

    /// Whether another node may take over from one that has failed.
    pub fn may_fail_over(&self) -> bool {
        !self.is_fixed() && (self.is_cluster() || self.nodes.len() > 1)
    }

    /// Whether requests may have gone to several shards.
    pub fn is_cluster(&self) -> bool {
        !self.is_fixed() && self.is_cluster.load(Relaxed)
    }

    /// Whether the client must keep away from the nodes that a cluster names, to protect its password.
    pub fn stays_local(&self) -> bool {
        !self.is_fixed() && self.peer_settings().has_password() && !self.peer_settings().decides_encryption()
    }

    /// The settings from which those of the nodes that a cluster names are made.
    pub fn peer_settings(&self) -> &Config {
        self.nodes.iter().find(|node| node.decides_encryption()).unwrap_or(&self.nodes[0])
    }

    pub fn needs_map(&self) -> bool {
        self.needs_map
    }

    /// Chooses where requests with no key go: to a node, or for the data, to whichever is the primary of a slot.
    pub fn set_home(&mut self, node: usize, slot: Option<u16>) {
        (self.home, self.keyspace_slot) = (node, slot.or(self.keyspace_slot));
    }

    pub fn target_of(&self, request: &Request<'_>) -> Target {
        match (request, request.first_key()) {
            // A node that holds no copy of the key redirects it.
            (Request::Read(_), Some(_)) if self.nodes[0].reads_from_replicas() => Target::Any,
            (_, Some(key)) => Target::Slot(hash_slot(key)),
            (Request::Read(_) | Request::Write(_), None) => Target::Keyspace,
            (Request::Control(Control::WaitForReplicas { .. }), None) => Target::Keyspace,
            // Other connections may be unencrypted, and nobody has agreed to a password on those.
            (Request::Control(Control::Auth { .. } | Control::Handshake { .. }), None)
                if !self.peer_settings().decides_encryption() =>
            {
                Target::Node(0)
            }
            (Request::Control(Control::Operate { .. } | Control::Digest), None) => Target::Home,
            (Request::Control(Control::ExportAll | Control::ExportPart), None) => Target::Home,
            (Request::Control(_), None) => Target::Any,
        }
    }

    /// The best guess. A wrong one is answered with a redirect.
    pub fn route(&self, target: Target) -> usize {
        self.fixed.unwrap_or_else(|| match target {
            Target::Slot(slot) => self.primary(slot).unwrap_or(self.reachable),
            Target::Keyspace => self.keyspace_slot.and_then(|slot| self.primary(slot)).unwrap_or(self.home),
            Target::Home => self.home,
            Target::Any => self.reachable,
            Target::Node(node) => node,
        })
    }

    /// The node for a request; `None` if a new map must come first.
    #[inline]
    pub fn node_for(&self, request: &Request<'_>) -> Option<usize> {
        self.only_node().or_else(|| (!self.needs_map).then(|| self.route(self.target_of(request))))
    }

    pub fn primary(&self, slot: u16) -> Option<usize> {
        self.primary_by_slot.get(usize::from(slot)).copied().flatten().map(usize::from)
    }

    /// Updates one slot after a redirect, and invalidates the whole map after any other error.
    pub fn handle_error(&mut self, node: usize, error: &Error) {
        if self.is_fixed() || self.nodes.len() == 1 && self.stays_local() {
            return;
        }
        if matches!(error.code(), Some(ErrorCode::Moved | ErrorCode::ClusterDown)) {
            self.is_cluster.store(true, Relaxed);
        }
        if let Some((slot, address)) = error.redirect() {
            // A map names only TCP addresses, so it would take a client off its ring or its Unix socket.
            self.needs_map |= self.primary_by_slot.is_empty() && self.nodes[node].scheme.is_network();
            let primary = self.place_of(address);
            self.primary_by_slot.resize(SLOTS.into(), None);
            self.primary_by_slot[usize::from(slot % SLOTS)] = Some(primary);
        } else if self.may_fail_over() {
            self.primary_by_slot.clear();
            (self.suspect, self.needs_map) = (Some(node), true);
        }
    }

    /// The nodes in the order in which to ask them for the map.
    pub fn map_sources(&self) -> Vec<usize> {
        let mut nodes: Vec<_> = (0..self.nodes.len()).collect();
        nodes.sort_by_key(|&node| (Some(node) == self.suspect, node != self.reachable));
        nodes
    }

    /// Takes a node's answer: the map, or `None` if it stands alone or may not tell.
    pub fn handle_map(&mut self, node: usize, holders: Option<&[SlotHolder<'_>]>) {
        (self.reachable, self.needs_map) = (node, false);
        let Some(holders) = holders else {
            self.home = if self.is_cluster() { self.home } else { node };
            return;
        };
        let primary_by_slot = self.primaries_in(holders);
        let is_one_shard = primary_by_slot.iter().all(|&primary| primary == primary_by_slot[0]);
        self.keyspace_slot = self.keyspace_slot.or(is_one_shard.then_some(0));
        self.primary_by_slot = primary_by_slot;
        self.is_cluster.store(true, Relaxed);
    }

    /// The primary of each slot according to a map.
    pub fn primaries_in(&mut self, holders: &[SlotHolder<'_>]) -> Vec<Option<u16>> {
        let mut primary_by_slot = vec![None; SLOTS.into()];
        for holder in holders {
            let place = self.place_of(&String::from_utf8_lossy(holder.address));
            let slots = primary_by_slot.get_mut(holder.first_slot.into()..=holder.last_slot.into());
            slots.filter(|_| holder.is_primary).unwrap_or_default().fill(Some(place));
        }
        primary_by_slot
    }

    fn place_of(&mut self, address: &str) -> u16 {
        let is_it = |node: &Config| node.scheme.is_network() && node.address == address;
        let place = self.nodes.iter().position(is_it).unwrap_or_else(|| {
            self.nodes.push(self.peer_settings().redirected(address));
            self.nodes.len() - 1
        });
        place as u16
    }
}
