use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;

use super::{Error, Result};
use crate::protocol::{self, Control, Request};

/// Where and how to connect.
///
/// ```
/// let mut config = zedline::client::Config::new("sbe://127.0.0.1:7379")?;
/// config.password = Some("correct horse".to_owned());
/// assert!(zedline::client::Config::new("127.0.0.1:7379").is_err());
/// # Ok::<(), zedline::client::Error>(())
/// ```
#[derive(Clone)]
pub struct Config {
    pub(super) scheme: Scheme,
    /// `HOST:PORT`, or a path.
    pub(super) address: String,
    /// Further nodes to start from.
    other_seeds: Vec<(Scheme, String)>,
    /// Whether the scheme is plain TCP only because a local URL does not say how other nodes are reached.
    is_plain_by_guess: bool,
    /// Whether requests about all keys concern only the shard of the node that gets them.
    is_for_one_shard: bool,
    pub(super) login: Login,
    /// The user to log in as, if not `default`.
    pub user: Option<String>,
    /// The server's password, or the user's.
    pub password: Option<String>,
    /// The PEM file of the authority that signed the server's certificate. `sbes://` needs it, and
    /// `sbe://` refuses it.
    pub tls_ca: Option<PathBuf>,
    /// The connection's name in `CLIENT LIST`.
    pub name: String,
    /// How long connecting and authenticating may each take: 10 seconds at first.
    pub connect_timeout: Duration,
    /// How long a client waits for a silent server before it closes the connection: for ever at first.
    /// It does not cut short a blocking pop, or the wait for a push.
    pub timeout: Option<Duration>,
    /// How long a ring client spins for a reply before it sleeps: 100 microseconds at first.
    pub spin: Duration,
    /// Whether to reopen a broken connection and follow redirects: true at first. Without it, a client is one
    /// connection to one server, and once that fails so does every call.
    pub reconnect: bool,
    /// How long a call goes on looking for a cluster's primary: 15 seconds at first.
    pub patience: Duration,
    /// Whether a replica may answer reads, which may then be stale: false at first.
    pub replica_reads: bool,
}

/// What requests have changed since connecting, which a new connection must repeat.
#[derive(Clone, Default)]
pub(super) struct Login {
    /// The user and the password.
    pub credentials: Option<[Vec<u8>; 2]>,
    pub name: Option<Vec<u8>>,
    pub replica_reads: Option<bool>,
}

/// The timeouts with which a frozen node of a cluster is given up.
const CLUSTER_TIMEOUT: Duration = Duration::from_secs(5);
const CLUSTER_CONNECT_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scheme {
    Tcp,
    #[cfg(feature = "tls")]
    Tls,
    Unix,
    #[cfg(target_os = "linux")]
    Ring,
}

impl Scheme {
    pub fn is_ring(self) -> bool {
        #[cfg(target_os = "linux")]
        return self == Self::Ring;
        #[cfg(not(target_os = "linux"))]
        false
    }

    pub fn is_network(self) -> bool {
        self != Self::Unix && !self.is_ring()
    }
}

const SCHEMES: &[(&str, Scheme)] = &[
    ("sbe://", Scheme::Tcp),
    #[cfg(feature = "tls")]
    ("sbes://", Scheme::Tls),
    ("unix:", Scheme::Unix),
    #[cfg(target_os = "linux")]
    ("ring:", Scheme::Ring),
];

impl Config {
    /// Parses `sbe://HOST:PORT`, `sbes://HOST:PORT` (feature `tls`), `unix:PATH` or `ring:PATH` (Linux).
    pub fn new(url: &str) -> Result<Self> {
        let parsed = SCHEMES.iter().find_map(|&(prefix, scheme)| {
            let address = url.strip_prefix(prefix)?;
            let is_valid =
                if prefix.ends_with("//") { host_of(address).is_some() } else { !address.is_empty() };
            is_valid.then(|| (scheme, address.to_owned()))
        });
        // The URL is not quoted, in case someone put a password in it.
        let (scheme, address) = parsed.ok_or_else(|| {
            let form = |(prefix, _): &(&str, _)| {
                format!("{prefix}{}", if prefix.ends_with("//") { "HOST:PORT" } else { "PATH" })
            };
            let forms: Vec<_> = SCHEMES.iter().map(form).collect();
            Error::io(ErrorKind::InvalidInput, format!("the URL must be one of {}", forms.join(", ")))
        })?;
        Ok(Self {
            scheme,
            address,
            other_seeds: Vec::new(),
            is_plain_by_guess: false,
            is_for_one_shard: false,
            login: Login::default(),
            user: None,
            password: None,
            tls_ca: None,
            name: String::new(),
            connect_timeout: Duration::from_secs(10),
            timeout: None,
            spin: Duration::from_micros(100),
            reconnect: true,
            patience: Duration::from_secs(15),
            replica_reads: false,
        })
    }

    /// For a cluster, which is found through any of these URLs. So that a frozen node is given up, `timeout` starts
    /// as 5 seconds and `connect_timeout` as 2.
    pub fn with_seeds(urls: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        let mut seeds = urls.into_iter().map(|url| Self::new(url.as_ref()));
        let first = seeds.next().ok_or_else(no_seeds)??;
        let other_seeds = seeds.map(|seed| seed.map(|it| (it.scheme, it.address))).collect::<Result<_>>()?;
        Ok(Self { other_seeds, ..first.for_cluster() })
    }

    pub(super) fn for_cluster(&self) -> Self {
        let timeout = self.timeout.or(Some(CLUSTER_TIMEOUT));
        Self { timeout, connect_timeout: self.connect_timeout.min(CLUSTER_CONNECT_TIMEOUT), ..self.clone() }
    }

    pub(super) fn for_one_shard(self) -> Self {
        Self { is_for_one_shard: true, ..self }
    }

    /// Whether requests about all keys mean those of the whole cluster.
    pub(super) fn spans_shards(&self) -> bool {
        self.reconnect && !self.is_for_one_shard
    }

    /// The settings for each node to start from.
    pub(super) fn seeds(&self) -> Vec<Self> {
        let others = self.other_seeds.iter().map(|(scheme, address)| self.at(*scheme, address));
        std::iter::once(self.at(self.scheme, &self.address)).chain(others).collect()
    }

    fn at(&self, scheme: Scheme, address: &str) -> Self {
        Self { scheme, address: address.to_owned(), other_seeds: Vec::new(), ..self.clone() }
    }

    /// The same settings for the server at `HOST:PORT`, with TLS if these have it. If they are for a local URL and
    /// have a password but no `tls_ca`, connecting fails: nobody has agreed to send that password in plain text.
    pub fn redirected(&self, address: &str) -> Self {
        let scheme = match self.scheme {
            #[cfg(feature = "tls")]
            scheme if scheme == Scheme::Tls || !scheme.is_network() && self.tls_ca.is_some() => Scheme::Tls,
            _ => Scheme::Tcp,
        };
        Self { is_plain_by_guess: !self.decides_encryption(), ..self.at(scheme, address) }
    }

    /// Whether the user has said if other nodes are reached with TLS or without.
    pub(super) fn decides_encryption(&self) -> bool {
        self.tls_ca.is_some() || self.scheme.is_network() && !self.is_plain_by_guess
    }

    pub(super) fn has_password(&self) -> bool {
        !self.identity()[1].is_empty()
    }

    /// A password leaves in plain text only if the user has asked for that with `sbe://`.
    pub(super) fn check_encryption(&self) -> Result<()> {
        if self.scheme == Scheme::Tcp && self.tls_ca.is_some() {
            let text = "a TLS authority is given, but sbe:// is not encrypted: use sbes://";
            return Err(Error::io(ErrorKind::InvalidInput, text));
        }
        if self.is_plain_by_guess && self.has_password() {
            return Err(unencrypted_password().into());
        }
        Ok(())
    }

    /// The user, the password and the name to log in with.
    pub(super) fn identity(&self) -> [&[u8]; 3] {
        let given = [&self.user, &self.password].map(|text| text.as_deref().unwrap_or_default().as_bytes());
        let [user, password] =
            self.login.credentials.as_ref().map_or(given, |it| it.each_ref().map(Vec::as_slice));
        [user, password, self.login.name.as_deref().unwrap_or(self.name.as_bytes())]
    }

    pub(super) fn reads_from_replicas(&self) -> bool {
        self.login.replica_reads.unwrap_or(self.replica_reads)
    }

    pub(super) fn hello(&self) -> Request<'_> {
        let [user, password, client_name] = self.identity();
        let whole_cluster = Some(self.spans_shards());
        Request::Control(Control::Handshake { user, password, client_name, whole_cluster })
    }
}

pub(super) fn unencrypted_password() -> protocol::Error {
    let text = "another node of the cluster is needed, but the password would be sent unencrypted: \
                use an sbe:// URL to allow that, or name a TLS authority";
    protocol::Error::invalid(text)
}

pub(super) fn no_seeds() -> Error {
    Error::io(ErrorKind::InvalidInput, "a cluster needs a node's URL")
}

/// The host of a valid `HOST:PORT`, without the brackets of an IPv6 address.
pub(super) fn host_of(address: &str) -> Option<&str> {
    let (host, port) = address.rsplit_once(':')?;
    let is_valid = port.parse::<u16>().is_ok() && !host.is_empty() && !host.contains(['@', '/']);
    is_valid.then(|| host.trim_matches(['[', ']']))
}

impl std::fmt::Debug for Config {
    /// Leaves out the password.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Config")
            .field("scheme", &self.scheme)
            .field("address", &self.address)
            .finish_non_exhaustive()
    }
}
