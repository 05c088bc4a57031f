//! A client for a cluster, which also reaches each of its shards.

use std::collections::BTreeSet;
use std::time::Duration;

use super::answer::Answer;
use super::blocking::block_on;
use super::config::no_seeds;
use super::flags::RequestFlags;
use super::routing::{self, Router};
use super::session::Session;
use super::{Client, Commands, Config, ErrorCode, Result};
use crate::protocol::{self, Request, SLOTS};

/// A [`Client`] that insists on a cluster: it refuses a command that names no key, which would reach one shard
/// alone, and has [`primaries`](Self::primaries) for those. Its typed methods are those of [`Commands`].
///
/// A call goes to the primary of its keys, and waits out a failover. It is never run twice: if a connection fails
/// after a write was sent, its [outcome is unknown](super::Error::is_outcome_unknown), and the next call finds the
/// new primary.
///
/// ```no_run
/// use zedline::client::{Commands, cluster::ClusterClient};
///
/// let mut cluster = ClusterClient::connect(&["sbe://10.0.0.1:7379", "sbe://10.0.0.2:7379"])?;
/// cluster.zadd("board", [("ada", 120.0)])?;
/// let mut keys = 0;
/// for primary in cluster.primaries()? {
///     keys += primary.dbsize()?;
/// }
/// assert!(keys >= 1);
/// # Ok::<(), zedline::client::Error>(())
/// ```
#[derive(Debug)]
pub struct ClusterClient {
    /// How long a call goes on looking for a primary: 15 seconds at first.
    pub patience: Duration,
    client: Client,
    /// The connections that `primaries` lends, each with its node.
    primaries: Vec<(usize, Client)>,
}

impl ClusterClient {
    /// Connects through any of these URLs, as [`Config::new`] reads them.
    pub fn connect(urls: &[&str]) -> Result<Self> {
        Self::with_configs(&urls.iter().map(|url| Config::new(url)).collect::<Result<Vec<_>>>()?)
    }

    /// Connects through any of these nodes; the others are reached with the first one's settings. So that a
    /// frozen node is given up, `timeout` is 5 seconds unless set, and `connect_timeout` at most 2.
    /// A blocking pop is not cut short, so it waits for a frozen node until that wakes.
    pub fn with_configs(seeds: &[Config]) -> Result<Self> {
        let seeds: Vec<_> =
            seeds.iter().flat_map(|seed| seed.for_cluster().for_one_shard().seeds()).collect();
        let patience = seeds.first().ok_or_else(no_seeds)?.patience;
        let client = Client { session: Session::new(Router::new(seeds)) };
        let mut cluster = Self { patience, client, primaries: Vec::new() };
        cluster.refresh()?;
        Ok(cluster)
    }

    /// The client for pipelines, transactions and pushes, once it has reached the primary of a key. Its commands
    /// that name no key go to that node.
    pub fn primary_for(&mut self, key: impl AsRef<[u8]>) -> Result<&mut Client> {
        let client = self.client();
        block_on(client.session.settle_at(key.as_ref()))?;
        Ok(client)
    }

    /// A connection to each shard's primary, for commands that name no key. They follow no redirects; after any
    /// failure, ask again.
    pub fn primaries(&mut self) -> Result<Vec<&mut Client>> {
        self.refresh()?;
        let router = &self.client.session.lines.router;
        let nodes: Option<BTreeSet<_>> = (0..SLOTS).map(|slot| router.primary(slot)).collect();
        let nodes =
            nodes.ok_or_else(|| protocol::Error::new(ErrorCode::ClusterDown, "Hash slot not served"))?;
        self.primaries.retain(|(node, client)| nodes.contains(node) && !client.is_closed());
        for node in nodes {
            if let Err(place) = self.primaries.binary_search_by_key(&node, |&(node, _)| node) {
                let mut config = router.config(node).clone();
                config.reconnect = false;
                self.primaries.insert(place, (node, Client::with_config(&config)?));
            }
        }
        Ok(self.primaries.iter_mut().map(|(_, client)| client).collect())
    }

    fn client(&mut self) -> &mut Client {
        self.client.session.lines.router.patience = self.patience;
        &mut self.client
    }

    fn refresh(&mut self) -> Result<()> {
        block_on(routing::fetch_map(&mut self.client.session.lines))?.map_or(Ok(()), Err)
    }
}

impl Commands for ClusterClient {
    type Output<'c, A: Answer> = Result<A::Value<'c>>;

    fn request<A: Answer>(&mut self, request: Result<Request<'_>, protocol::Error>) -> Result<A::Value<'_>> {
        let advice = "this names no key, so no one node can answer it: send it to each of `primaries()`";
        let is_routable = |it: &Request<'_>| it.first_key().is_some() || RequestFlags::of(it).awaits_replicas;
        let request = request
            .and_then(|it| Some(it).filter(is_routable).ok_or_else(|| protocol::Error::invalid(advice)));
        self.client().request::<A>(request)
    }
}
