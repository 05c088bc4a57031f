//! How to run a server.

use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::{Backend, StorageOptions};
use crate::service::{Settings, Users};

/// Users, passwords and the certificate. These can be replaced while the server runs.
pub struct Credentials {
    /// Who may do what.
    pub users: Users,
    /// The password with which a node authenticates to the other nodes of its cluster.
    pub password: Option<String>,
    /// With this, the two TCP ports speak only TLS.
    pub tls: Option<Arc<rustls::ServerConfig>>,
}

/// Reads them from their files.
pub type ReadCredentials = Arc<dyn Fn() -> Result<Credentials> + Send + Sync>;

/// All that a server needs to know before it starts.
pub struct Config {
    /// The service's limits. The server fills in what it alone knows, such as its addresses.
    pub settings: Settings,
    /// Where the data is kept.
    pub storage: StorageOptions,
    /// Where Redis clients connect.
    pub resp: Option<SocketAddr>,
    /// Where SBE clients connect.
    pub sbe: Option<SocketAddr>,
    /// The Unix socket for Redis clients.
    pub resp_socket: Option<PathBuf>,
    /// The Unix socket for SBE clients, which also hands out rings.
    pub sbe_socket: Option<PathBuf>,
    /// Where metrics and health checks are served.
    pub metrics: Option<SocketAddr>,
    /// Called at the start, and at each reload.
    pub read_credentials: ReadCredentials,
    /// Whether SIGHUP asks for a reload, as ACL LOAD does.
    pub reloads_on_hangup: bool,
    /// How many threads serve clients.
    pub threads: NonZeroUsize,
    /// `None` for the best that the system allows.
    pub backend: Option<Backend>,
    /// Whether those threads never sleep.
    pub busy_poll: bool,
    /// The CPU to keep the first thread on.
    #[cfg(target_os = "linux")]
    pub cpu: Option<usize>,
}
