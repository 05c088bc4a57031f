//! A node's start: whether its data may be in the cluster, and the tasks that keep it there.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tokio::sync::{Notify, mpsc};
use tokio::task::{JoinHandle, spawn_local};
use tokio::time::{Instant, sleep};

use super::backlog::Backlog;
use super::coordinator::Coordinator;
use super::identity::{FILE_NAME, Identity, IdentityFile};
use super::lease::Keeper;
use super::mandate::Promises;
use super::node::{Node, PATIENCE_TICKS};
use super::options::advertised;
use super::peer::{Dialer, is_peer};
use super::store::Store;
use super::{Member, NodeOptions, PEER_VERSION, Registry, ShardState, View, intake};
use crate::client;
use crate::protocol::{hash_slot, printable};
use crate::sbe::message::SCHEMA_VERSION;
use crate::server::{Diversion, Server, clock};
use crate::service::Service;

/// How long a starting node waits for etcd, which may be starting too.
const ETCD_PATIENCE: Duration = Duration::from_secs(30);
const RETRY_PAUSE: Duration = Duration::from_millis(250);

/// A node that is in its cluster until the server stops.
pub struct Membership {
    node: Rc<Node>,
    replicas: Diversion,
    coordinator: JoinHandle<()>,
    helpers: [JoinHandle<()>; 6],
}

impl Membership {
    /// Takes other nodes' connections from the SBE port.
    pub fn replicas(&self) -> Diversion {
        self.replicas.clone()
    }

    /// Returns once the node has left, with the failure that stopped the server if there was one.
    pub async fn left(self) -> Result<()> {
        self.coordinator.await?;
        self.helpers.iter().for_each(JoinHandle::abort);
        self.node.failure.take().map_or(Ok(()), Err)
    }
}

/// Refuses a node's directory outside its cluster, where writes would make its log diverge from its shard's.
pub fn ensure_standalone(server: &Server) -> Result<()> {
    let Some(file) =
        server.storage().map(|storage| storage.dir().join(FILE_NAME)).filter(|file| file.exists())
    else {
        return Ok(());
    };
    bail!(
        "this data directory belongs to a cluster: give --etcd, --cluster and --shard, or delete {} to take \
         the data out of the cluster for good",
        file.display()
    )
}

/// Joins the cluster that the options name.
pub async fn join(options: &NodeOptions, server: &Server) -> Result<Membership> {
    let (registry, shard, shared) = (Registry::new(&options.etcd)?, options.shard, &server.shared);
    let resp = advertised(&options.advertise_resp, server.addresses.resp, "--advertise-resp")?;
    let sbe = advertised(&options.advertise_sbe, server.addresses.sbe, "--advertise-sbe")?;
    let sbe = sbe.context("replicas connect to the SBE port, so --sbe cannot be off in a cluster")?;
    let link_settings = link_settings(options, &sbe)?;
    let (view, store) = (first_view(&registry).await?, Store::new(shared, server.storage()));
    if !view.config.has_slots(shard) {
        tracing::warn!("shard {shard} has no slots until `zedline cluster reshard` gives it some");
    }
    let identity = identify(&registry, &view, shard, store.dir(), &shared.service.borrow())?;
    let (id, tls) = (identity.node_id.clone(), options.tls_authority.is_some());
    let NodeOptions { is_never_promoted, serves_stale_reads, .. } = *options;
    let (candidacy, schema_version) = (None, SCHEMA_VERSION);
    let member = Member {
        id,
        shard,
        resp,
        sbe,
        tls,
        candidacy,
        schema_version,
        is_never_promoted,
        serves_stale_reads,
    };
    ensure!(
        !(identity.has_own_data && is_never_promoted),
        "a node with standalone data must start its shard, which one with --never-promote cannot"
    );
    let identity = IdentityFile::new(store.dir(), identity);
    ensure_unique(&registry, &view, &member).await?;
    if !identity.get().is_stored() {
        identity.update(|_| {}).await?;
    }
    if identity.get().has_own_data {
        found_shard(&registry, &member).await?;
        identity.update(|identity| identity.has_own_data = false).await?;
    }
    tracing::info!("joining shard {shard} of the cluster {} as node {}", registry.name, member.id);

    let (attention, sequence) = (Arc::new(Notify::new()), shared.service.borrow().sequence());
    let backlog = {
        let service = shared.service.borrow();
        Backlog::new(service.sequence(), options.backlog_bytes, service.settings().max_memory_bytes)
    };
    let latest_primary = view.shard(shard).state.primary.as_ref();
    let may_be_bound = latest_primary.is_some_and(|primary| primary.schema_version >= PEER_VERSION);
    let node = Rc::new(Node {
        shared: Rc::clone(shared),
        store,
        identity,
        dialer: Dialer::new(link_settings),
        backlog: Arc::new(backlog.into()),
        durable: tokio::sync::watch::Sender::new(sequence),
        config_revision: tokio::sync::watch::Sender::new(view.config.stamp.revision),
        keeper: Keeper::start(&registry, view.config.lease_seconds, Arc::clone(&attention))?,
        promises: Promises::new(u64::from(view.config.lease_seconds) * 1000, may_be_bound),
        intake_thread: intake::start_thread()?,
        attention,
        has_link: false.into(),
        link_error: None.into(),
        troubled_ticks: PATIENCE_TICKS.into(),
        unrelayed_messages: 0.into(),
        tenure: None.into(),
        failure: None.into(),
    });
    shared.service.borrow_mut().join_cluster(&member, view);
    Ok(start(node, registry, member))
}

fn start(node: Rc<Node>, registry: Registry, member: Member) -> Membership {
    node.start_log(node.sequence());
    let listening = Rc::clone(&node);
    node.store.listen(move |sequence| listening.handle_durable(sequence));
    let (sender, peers) = mpsc::unbounded_channel();
    let helpers = [
        spawn_local(Rc::clone(&node).supervise()),
        spawn_local(Rc::clone(&node).keep_checkpoints()),
        spawn_local(Rc::clone(&node).note_slots()),
        spawn_local(Rc::clone(&node).serve_peers(peers)),
        spawn_local(Rc::clone(&node).relay()),
        spawn_local(Rc::clone(&node).reshard(registry.clone())),
    ];
    let coordinator = spawn_local(Coordinator::new(Rc::clone(&node), registry, member).run());
    Membership { node, replicas: Diversion { claims: is_peer, sender }, coordinator, helpers }
}

/// The settings for connecting to other nodes, which must have the same password and TLS authority.
fn link_settings(options: &NodeOptions, sbe: &str) -> Result<client::Config> {
    let scheme = if options.tls_authority.is_some() { "sbes" } else { "sbe" };
    let mut settings = client::Config::new(&format!("{scheme}://{sbe}"))?;
    settings.password.clone_from(&options.password);
    settings.tls_ca.clone_from(&options.tls_authority);
    if settings.tls_ca.is_some() {
        client::tls::settings(&settings)?;
    }
    Ok(settings)
}

async fn first_view(registry: &Registry) -> Result<View> {
    let (deadline, mut has_warned) = (Instant::now() + ETCD_PATIENCE, false);
    loop {
        match registry.in_background(Registry::find).await {
            Ok(view) => return view.with_context(|| registry.missing()),
            Err(error) if Instant::now() > deadline => return Err(error),
            Err(error) if !std::mem::replace(&mut has_warned, true) => tracing::warn!("waiting: {error:#}"),
            Err(_) => sleep(RETRY_PAUSE).await,
        }
    }
}

/// Refuses a clone of a running node. If etcd has this id at another address, that is either an earlier run, whose
/// record soon expires, or the original, which keeps renewing it.
async fn ensure_unique(registry: &Registry, view: &View, member: &Member) -> Result<()> {
    let twin_in =
        |view: &View| Some(view.nodes.get(&member.id)?.0.sbe.clone()).filter(|sbe| *sbe != member.sbe);
    let deadline = Instant::now() + 3 * Duration::from_secs(view.config.lease_seconds.into());
    let mut twin = twin_in(view);
    while let Some(address) = twin {
        ensure!(
            Instant::now() < deadline,
            "this data directory is a clone of the running node {address}: give an empty --dir"
        );
        sleep(RETRY_PAUSE).await;
        twin = twin_in(&first_view(registry).await?);
    }
    Ok(())
}

/// Loads the directory's identity, or makes a new one if its data may join this shard.
fn identify(
    registry: &Registry,
    view: &View,
    shard: u16,
    dir: Option<&Path>,
    service: &Service,
) -> Result<Identity> {
    if let Some(identity) = dir.map(|dir| Identity::load(dir, service.sequence())).transpose()?.flatten() {
        let Identity { cluster, cluster_id, .. } = &identity;
        ensure!(
            *cluster_id == view.config.id,
            "this data directory belongs to another cluster, named {cluster}"
        );
        ensure!(identity.shard == shard, "this data directory belongs to shard {}", identity.shard);
        return Ok(identity);
    }
    let (keyspace, shard_by_slot) = (service.keyspace(), view.config.shard_by_slot());
    let has_own_data = keyspace.iter(clock::now_ms()).next().is_some();
    ensure!(!has_own_data || view.shard(shard).state.in_sync.is_empty(), WOULD_DISCARD);
    let mut keys = keyspace.iter(clock::now_ms()).map(|record| record.key());
    if let Some(key) = keys.find(|key| shard_by_slot[usize::from(hash_slot(key))] != shard) {
        bail!("this data directory holds keys that belong to other shards, such as '{}'", printable(key));
    }
    let mut identity = Identity::new(&registry.name, &view.config.id, shard);
    identity.has_own_data = has_own_data;
    Ok(identity)
}

const WOULD_DISCARD: &str = "this data directory holds standalone data, which joining a shard that has \
                             already started would discard: give an empty --dir";

/// Makes this node the only one that can start its shard.
async fn found_shard(registry: &Registry, member: &Member) -> Result<()> {
    loop {
        let (index, id) = (member.shard, member.id.clone());
        let seen = first_view(registry).await?.shard(index).clone();
        if seen.state.in_sync.contains(&id) {
            return Ok(());
        }
        ensure!(seen.state.in_sync.is_empty(), WOULD_DISCARD);
        let state = ShardState { in_sync: [id].into(), ..seen.state.clone() };
        registry.in_background(move |registry| registry.update(index, &seen, &state)).await?;
    }
}
