//! A client for a cluster, which follows redirects.

use std::io::ErrorKind;
use std::time::{Duration, Instant};

use super::answer::Answer;
use super::{Client, Commands, Config, Error, ErrorCode, Result};
use crate::protocol::{self, Control, Request, SLOTS, hash_slot};
use crate::sbe::Response;

const MAX_CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_millis(50);

/// Blocking connections to the primaries of a cluster. Its typed methods are those of [`Commands`].
///
/// A call goes to the primary of its keys, and waits out a failover. It is never run twice: if a connection
/// fails after a write has left, the call fails with [`Error::Io`], and the next one finds the new primary.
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
    /// The seeds, and every node that a map has named.
    nodes: Vec<Node>,
    /// For each slot its primary's place in `nodes`. Empty while the map is in doubt.
    primary_by_slot: Vec<Option<usize>>,
    /// The node that failed last, and so is asked last.
    suspect: usize,
}

#[derive(Debug)]
struct Node {
    config: Config,
    client: Option<Client>,
}

impl Node {
    fn client(&mut self) -> Result<&mut Client> {
        let open = self.client.take().filter(|client| !client.is_closed());
        Ok(self.client.insert(open.map_or_else(|| Client::with_config(&self.config), Ok)?))
    }

    /// Each holder's slots, whether it is their primary, and its address.
    fn slot_map(&mut self) -> Result<Vec<([u16; 2], bool, String)>> {
        let Response::SlotMap(map) = self.client()?.call(&Request::Control(Control::SlotMap))? else {
            return Err(Error::malformed("it is not a slot map"));
        };
        let address = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Ok(map
            .holders
            .iter()
            .map(|it| ([it.first_slot, it.last_slot], it.is_primary, address(it.address)))
            .collect())
    }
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
        let node = |seed: &Config| {
            let (timeout, connect_timeout) =
                (seed.timeout.or(Some(DEFAULT_TIMEOUT)), seed.connect_timeout.min(MAX_CONNECT_TIMEOUT));
            Node { config: Config { timeout, connect_timeout, ..seed.clone() }, client: None }
        };
        let (nodes, suspect) = (seeds.iter().map(node).collect(), seeds.len().saturating_sub(1));
        let mut cluster =
            Self { patience: Duration::from_secs(15), nodes, primary_by_slot: Vec::new(), suspect };
        cluster.refresh()?;
        Ok(cluster)
    }

    /// The connection to the primary of a key, for pipelines, transactions and pushes. It is checked with a
    /// round trip; after any failure on it, ask again.
    pub fn primary_for(&mut self, key: impl AsRef<[u8]>) -> Result<&mut Client> {
        let key = key.as_ref();
        let node = self.deliver::<()>(hash_slot(key), &Request::Read(protocol::Read::Type { key }))?;
        self.nodes[node].client()
    }

    /// The connection to each shard's primary, for commands that name no key.
    pub fn primaries(&mut self) -> Result<Vec<&mut Client>> {
        self.refresh()?;
        let primaries: Vec<usize> =
            self.primary_by_slot.iter().copied().collect::<Option<_>>().ok_or_else(no_primary)?;
        let nodes = self.nodes.iter_mut().enumerate().filter(|(index, _)| primaries.contains(index));
        nodes.map(|(_, node)| node.client()).collect()
    }

    /// Runs a request, and returns the node whose connection holds the reply.
    fn deliver<A: Answer>(&mut self, slot: u16, request: &Request<'_>) -> Result<usize> {
        let mut first_failure: Option<Instant> = None;
        loop {
            let (error, has_left) = match self.connect_to(slot) {
                Ok(node) => match self.nodes[node].client()?.attempt::<A>(request) {
                    Ok(()) => return Ok(node),
                    Err(error) => (error, true),
                },
                Err(error) => (error, false),
            };
            let may_retry = match error.code() {
                Some(ErrorCode::Moved | ErrorCode::ClusterDown) => true,
                Some(_) => return Err(error),
                None => !has_left || matches!(request, Request::Read(_)),
            };
            self.reroute(slot, &error);
            match first_failure {
                _ if !may_retry => return Err(error),
                None => first_failure = Some(Instant::now()),
                Some(since) if since.elapsed() > self.patience => return Err(error),
                Some(_) => std::thread::sleep(RETRY_PAUSE),
            }
        }
    }

    fn connect_to(&mut self, slot: u16) -> Result<usize> {
        if self.primary_by_slot.is_empty() {
            self.refresh()?;
        }
        let node = self.primary_by_slot[usize::from(slot)].ok_or_else(no_primary)?;
        self.nodes[node].client().map(|_| node)
    }

    /// Follows a redirect for that one slot, and doubts the whole map after any other failure.
    fn reroute(&mut self, slot: u16, error: &Error) {
        let Some(&old) = self.primary_by_slot.get(usize::from(slot)) else { return };
        self.suspect = old.unwrap_or(self.suspect);
        match error {
            Error::Server(error) if let Some((_, address)) = error.redirect() => {
                self.primary_by_slot[usize::from(slot)] = Some(self.place_of(address));
            }
            _ => self.primary_by_slot.clear(),
        }
    }

    /// Takes the map from the first node that has one.
    fn refresh(&mut self) -> Result<()> {
        let (mut map, count) =
            (Err(Error::io(ErrorKind::InvalidInput, "a cluster needs a node's URL")), self.nodes.len());
        for node in (1..=count).map(|step| (self.suspect + step) % count) {
            map = self.nodes[node].slot_map();
            if map.is_ok() {
                // The next refresh starts with the same node.
                self.suspect = (node + count - 1) % count;
                break;
            }
        }
        let mut primary_by_slot = vec![None; SLOTS.into()];
        for ([first, last], is_primary, address) in map? {
            let node = self.place_of(&address);
            if is_primary {
                primary_by_slot.get_mut(first.into()..=last.into()).unwrap_or_default().fill(Some(node));
            }
        }
        self.primary_by_slot = primary_by_slot;
        Ok(())
    }

    fn place_of(&mut self, address: &str) -> usize {
        self.nodes.iter().position(|node| node.config.address == address).unwrap_or_else(|| {
            self.nodes.push(Node { config: self.nodes[0].config.redirected(address), client: None });
            self.nodes.len() - 1
        })
    }
}

fn no_primary() -> Error {
    protocol::Error::new(ErrorCode::ClusterDown, "Hash slot not served").into()
}

impl Commands for ClusterClient {
    type Output<'c, A: Answer> = Result<A::Value<'c>>;

    fn request<A: Answer>(&mut self, request: Result<Request<'_>, protocol::Error>) -> Result<A::Value<'_>> {
        let request = request?;
        let slot = request.first_key().map(hash_slot);
        let advice = "this names no key, so no one node can answer it: send it to each of `primaries()`";
        let node = self.deliver::<A>(slot.ok_or_else(|| protocol::Error::invalid(advice))?, &request)?;
        self.nodes[node].client()?.answer::<A>()
    }
}
