//! The flags of `zedline serve`.

use std::fs;
use std::net::{SocketAddr, ToSocketAddrs};
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use clap::builder::{BoolishValueParser, RangedU64ValueParser, TypedValueParser};

use super::access::AccessOptions;
use crate::cli::subcommands::cluster::NodeFlags;
use crate::cluster::NodeOptions;
use crate::server::{Backend, Config, StorageOptions};
use crate::service::Settings;

const MAX_THREADS: u64 = 1024;

/// An address to listen on, or `off`.
#[derive(Clone, Copy, Debug)]
struct Listen(Option<SocketAddr>);

impl FromStr for Listen {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text == "off" {
            return Ok(Self(None));
        }
        let mut addresses =
            text.to_socket_addrs().map_err(|error| format!("{error}; give HOST:PORT or `off`"))?;
        Ok(Self(addresses.next()))
    }
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Io {
    /// io_uring where the system allows it, and otherwise epoll
    Auto,
    /// io_uring, which needs Linux 5.18
    Uring,
    /// epoll, or kqueue on macOS
    Epoll,
}

/// How to run a server.
#[derive(Clone, Debug, clap::Parser)]
pub struct Options {
    /// The address for Redis clients, or `off`
    #[arg(long, env = "ZEDLINE_RESP", value_name = "ADDR", default_value = "127.0.0.1:6379")]
    resp: Listen,
    /// The address for SBE clients, or `off`
    #[arg(long, env = "ZEDLINE_SBE", value_name = "ADDR", default_value = "127.0.0.1:7379")]
    sbe: Listen,
    /// A Unix socket, private to this user, for unix:PATH and ring:PATH clients
    #[arg(long, env = "ZEDLINE_SOCKET", value_name = "PATH")]
    socket: Option<PathBuf>,
    /// A Unix socket, private to this user, for Redis clients
    #[arg(long, env = "ZEDLINE_RESP_SOCKET", value_name = "PATH")]
    resp_socket: Option<PathBuf>,
    #[command(flatten)]
    storage: StorageOptions,
    /// Refuse writes that add data once the data is above this size, such as 4GiB. Buffers do not count, and 0
    /// means no limit [default: 80% of memory]
    #[arg(long, env = "ZEDLINE_MAXMEMORY", value_name = "SIZE")]
    maxmemory: Option<ByteSize>,
    /// The maximum number of connections
    #[arg(long, env = "ZEDLINE_MAXCLIENTS", value_name = "N", default_value = "10000")]
    maxclients: NonZeroUsize,
    /// The memory limit for all clients' buffers together. It is at least 128KiB, and 0 means no limit
    /// [default: 25% of memory]
    #[arg(long, env = "ZEDLINE_MAX_CLIENT_BUFFERS", value_name = "SIZE")]
    max_client_buffers: Option<ByteSize>,
    /// The memory for recent changes, from which ZL.FEED consumers catch up or resume. It is at least 1MiB
    #[arg(long, env = "ZEDLINE_FEED_HISTORY", value_name = "SIZE", default_value = "64MiB")]
    feed_history: ByteSize,
    /// Stop a Lua script after this long, and undo its writes
    #[arg(long, env = "ZEDLINE_SCRIPT_TIME_LIMIT_MS", value_name = "MS", default_value = "5000")]
    script_time_limit_ms: NonZeroU64,
    #[command(flatten)]
    access: AccessOptions,
    /// The HTTP address for /metrics, /health and /primary, or `off`. It asks for no password
    #[arg(long, env = "ZEDLINE_METRICS", value_name = "ADDR", default_value = "off")]
    metrics: Listen,
    /// The number of threads that serve clients [default: one for each usable CPU; 1 with --busy-poll or --cpu]
    #[arg(long, env = "ZEDLINE_THREADS", value_name = "N", value_parser = thread_count())]
    threads: Option<NonZeroUsize>,
    /// The system interface for reading and writing sockets
    #[arg(long, env = "ZEDLINE_IO", default_value = "auto")]
    io: Io,
    /// Never sleep, so that no request waits for the server to wake. This takes a whole core for each thread
    #[arg(long, env = "ZEDLINE_BUSY_POLL", value_parser = BoolishValueParser::new())]
    busy_poll: bool,
    /// Pin the first thread, which polls the shared-memory rings, to this CPU. CPUs are numbered from 0
    #[cfg(target_os = "linux")]
    #[arg(long, env = "ZEDLINE_CPU", value_name = "N")]
    cpu: Option<usize>,
    #[command(flatten)]
    cluster: NodeFlags,
}

fn thread_count() -> impl TypedValueParser<Value = NonZeroUsize> {
    RangedU64ValueParser::<usize>::new().range(1..=MAX_THREADS).try_map(NonZeroUsize::try_from)
}

impl Options {
    pub(super) fn threads(&self) -> NonZeroUsize {
        let is_pinned = cfg_select! { target_os = "linux" => { self.cpu.is_some() } _ => { false } };
        let cpus = std::thread::available_parallelism().ok().filter(|_| !self.busy_poll && !is_pinned);
        self.threads.or(cpus).unwrap_or(NonZeroUsize::MIN)
    }

    /// `None` for a standalone server.
    pub(super) fn node_options(&self) -> Result<Option<NodeOptions>> {
        self.cluster.options(self.access.password()?, self.access.tls.tls_cert.clone())
    }

    pub(super) fn server_config(&self, reloads_on_hangup: bool) -> Result<Config> {
        ensure!(
            self.resp.0.or(self.sbe.0).is_some() || self.socket.is_some() || self.resp_socket.is_some(),
            "no client could connect: --resp and --sbe are off, and there is no --socket or --resp-socket"
        );
        let is_remote = |address: &SocketAddr| !address.ip().to_canonical().is_loopback();
        let remote = [self.resp, self.sbe].into_iter().filter_map(|listen| listen.0).find(is_remote);
        let (access, is_clustered) = (self.access.clone(), self.node_options()?.is_some());
        Ok(Config {
            settings: self.settings()?,
            storage: self.storage.clone(),
            resp: self.resp.0,
            sbe: self.sbe.0,
            resp_socket: self.resp_socket.clone(),
            sbe_socket: self.socket.clone(),
            metrics: self.metrics.0,
            read_credentials: Arc::new(move || access.read(remote, is_clustered)),
            reloads_on_hangup,
            threads: self.threads(),
            backend: match self.io {
                Io::Auto => None,
                Io::Uring => Some(Backend::Uring),
                Io::Epoll => Some(Backend::Epoll),
            },
            busy_poll: self.busy_poll,
            #[cfg(target_os = "linux")]
            cpu: self.cpu,
        })
    }

    fn settings(&self) -> Result<Settings> {
        let memory = usable_memory().context("cannot tell how much memory there is")?;
        let size_or = |size: Option<ByteSize>, default| size.map_or(default, |size| size.as_u64() as usize);
        Ok(Settings {
            max_memory_bytes: size_or(self.maxmemory, memory / 5 * 4),
            max_buffered_bytes: Settings::buffer_limit(size_or(self.max_client_buffers, memory / 4)),
            feed_history_bytes: (self.feed_history.as_u64() as usize).max(1 << 20),
            max_clients: self.maxclients.get(),
            script_time_limit_ms: self.script_time_limit_ms.get(),
            ..Settings::default()
        })
    }
}

/// The machine's memory, or the tightest limit of this process's control groups if that is less.
fn usable_memory() -> Option<usize> {
    // SAFETY: `sysconf` only reads settings.
    let pages = usize::try_from(unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) }).ok()?;
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limits = groups.lines().filter_map(|line| match line.splitn(3, ':').collect::<Vec<_>>()[..] {
        [_, "", path] => Some(("/sys/fs/cgroup", path, "memory.max")),
        [_, "memory", path] => Some(("/sys/fs/cgroup/memory", path, "memory.limit_in_bytes")),
        _ => None,
    });
    let limits = limits.flat_map(|(root, path, file)| {
        let read = move |group: &std::path::Path| {
            fs::read_to_string(format!("{root}{}/{file}", group.display())).ok()
        };
        std::path::Path::new(path).ancestors().filter_map(move |group| read(group)?.trim().parse().ok())
    });
    limits.chain([pages * rustix::param::page_size()]).min()
}
