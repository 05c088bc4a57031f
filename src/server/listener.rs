//! Listening sockets, and the descriptors for what they accept.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpSocket};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::threads::FILES_PER_THREAD;
use crate::service::RESERVED_FILES;

pub const BACKLOG: u32 = 4096;
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub fn bind(address: Option<SocketAddr>, flag: &str) -> Result<Option<TcpListener>> {
    let listen = |address: SocketAddr| {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    address
        .map(|address| {
            listen(address).with_context(|| format!("cannot listen on {address} (change it with {flag})"))
        })
        .transpose()
}

/// Raises the limit on open files as far as allowed, and returns how many of the clients then fit.
pub fn fit_file_limit(clients: usize, threads: usize) -> usize {
    let reserved = RESERVED_FILES + FILES_PER_THREAD * (threads - 1);
    let wanted = clients.saturating_add(reserved) as u64;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_some_and(|current| current < wanted) {
        let _ = setrlimit(
            Resource::Nofile,
            Rlimit { current: Some(wanted.min(maximum.unwrap_or(wanted))), maximum },
        );
    }
    let files = getrlimit(Resource::Nofile).current.unwrap_or(wanted).min(wanted) as usize;
    let fitting = files.saturating_sub(reserved).max(files / 2).min(clients);
    if fitting < clients {
        tracing::warn!("only {fitting} clients can connect, as the limit on open files is {files}");
    }
    fitting
}

/// The next connection, or `None` once the server stops. Running out of descriptors is only a pause.
pub async fn next<T, F: Future<Output = io::Result<T>>>(
    stop: &CancellationToken,
    accept: impl Fn() -> F,
) -> Option<T> {
    let mut warned = false;
    loop {
        match stop.run_until_cancelled(accept()).await? {
            Ok(accepted) => return Some(accepted),
            Err(error) if !std::mem::replace(&mut warned, true) => {
                tracing::warn!("cannot accept a connection: {error}")
            }
            Err(_) => sleep(ACCEPT_PAUSE).await,
        }
    }
}
