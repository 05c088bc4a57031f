//! The flags of `zedline serve`.

use std::fs;
use std::net::{SocketAddr, ToSocketAddrs};
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;

use super::{clock, local, metrics, spin, storage, tls};
use crate::cluster::ClusterOptions;
use crate::service::{Password, Settings};

/// An address to listen on, or `off`.
#[derive(Clone, Copy, Debug)]
pub struct Listen(pub Option<SocketAddr>);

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

/// How to run a server.
#[derive(Clone, Debug, clap::Parser)]
pub struct Options {
    /// Where Redis clients connect, or `off`
    #[arg(long, env = "ZEDLINE_RESP", value_name = "ADDR", default_value = "127.0.0.1:6379")]
    pub(super) resp: Listen,
    /// Where SBE clients connect, or `off`
    #[arg(long, env = "ZEDLINE_SBE", value_name = "ADDR", default_value = "127.0.0.1:7379")]
    pub(super) sbe: Listen,
    #[command(flatten)]
    pub(super) local: local::LocalOptions,
    #[command(flatten)]
    pub(super) storage: storage::StorageOptions,
    /// Refuse writes that add data above this size, such as 4GiB; 0 for no limit [default: 80% of memory]
    #[arg(long, env = "ZEDLINE_MAXMEMORY", value_name = "SIZE")]
    maxmemory: Option<ByteSize>,
    /// The most connections
    #[arg(long, env = "ZEDLINE_MAXCLIENTS", value_name = "N", default_value = "10000")]
    maxclients: NonZeroUsize,
    /// The most that all clients' buffers may hold together, at least 128KiB; 0 for no limit [default: 25% of memory]
    #[arg(long, env = "ZEDLINE_MAX_CLIENT_BUFFERS", value_name = "SIZE")]
    max_client_buffers: Option<ByteSize>,
    /// Stop a Lua script after this long; the writes that it has made stay
    #[arg(long, env = "ZEDLINE_SCRIPT_TIME_LIMIT_MS", value_name = "MS", default_value = "5000")]
    script_time_limit_ms: NonZeroU64,
    /// A file whose first line is the password that clients must give
    #[arg(long, env = "ZEDLINE_PASSWORD_FILE", value_name = "FILE")]
    pub(super) password_file: Option<PathBuf>,
    /// Let anyone who can reach an address beyond loopback read and delete everything
    #[arg(long, env = "ZEDLINE_ALLOW_REMOTE_WITHOUT_PASSWORD", value_parser = clap::builder::BoolishValueParser::new())]
    allow_remote_without_password: bool,
    #[command(flatten)]
    pub(super) tls: tls::TlsOptions,
    #[command(flatten)]
    pub(super) metrics: metrics::MetricsOptions,
    #[command(flatten)]
    pub(super) polling: spin::PollingOptions,
    #[command(flatten)]
    pub(super) cluster: ClusterOptions,
}

impl Options {
    pub(super) fn password(&self) -> Result<Option<String>> {
        self.password_file.as_deref().map(crate::credentials::read_password).transpose()
    }

    pub(super) fn settings(&self, password: Option<&str>) -> Result<Settings> {
        ensure!(
            self.resp.0.or(self.sbe.0).is_some() || self.local.socket.is_some(),
            "no client could connect: --resp and --sbe are off, and there is no --socket"
        );
        for address in [self.resp, self.sbe].into_iter().filter_map(|listen| listen.0) {
            ensure!(
                address.ip().to_canonical().is_loopback()
                    || password.is_some()
                    || self.allow_remote_without_password,
                "{address} can be reached from other machines, and there is no password: \
                 give --password-file, or --allow-remote-without-password"
            );
        }
        let memory = usable_memory().context("cannot tell how much memory there is")?;
        let size_or = |size: Option<ByteSize>, default| size.map_or(default, |size| size.as_u64() as usize);
        Ok(Settings {
            max_memory_bytes: size_or(self.maxmemory, memory / 5 * 4),
            max_buffered_bytes: Settings::buffer_limit(size_or(self.max_client_buffers, memory / 4)),
            max_clients: self.maxclients.get(),
            script_time_limit_ms: self.script_time_limit_ms.get(),
            password: password.map(|password| Password::new(password.as_bytes())),
            stopwatch: clock::stopwatch,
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
