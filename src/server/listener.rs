//! Accepts TCP connections.

use std::io;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};
use bytes::BytesMut;
use rustix::net::sockopt;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use super::{Listen, Shared, connection};
use crate::cluster::{Node, is_replica};
use crate::service::{Peer, Protocol, RESERVED_FILES};

const BACKLOG: u32 = 4096;
const TLS_HANDSHAKE: Duration = Duration::from_secs(10);
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub fn bind(Listen(address): Listen, flag: &str) -> Result<Option<TcpListener>> {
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
pub fn fit_file_limit(clients: usize) -> usize {
    let wanted = clients.saturating_add(RESERVED_FILES) as u64;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_some_and(|current| current < wanted) {
        let _ = setrlimit(
            Resource::Nofile,
            Rlimit { current: Some(wanted.min(maximum.unwrap_or(wanted))), maximum },
        );
    }
    let files = getrlimit(Resource::Nofile).current.unwrap_or(wanted).min(wanted) as usize;
    let fitting = files.saturating_sub(RESERVED_FILES).max(files / 2).min(clients);
    if fitting < clients {
        tracing::warn!("only {fitting} clients can connect, as the limit on open files is {files}");
    }
    fitting
}

/// The next connection, or `None` once the server stops. Running out of descriptors is only a pause.
pub async fn next<T, F: Future<Output = io::Result<T>>>(
    shared: &Shared,
    accept: impl Fn() -> F,
) -> Option<T> {
    let mut warned = false;
    loop {
        match shared.stop.run_until_cancelled(accept()).await? {
            Ok(accepted) => return Some(accepted),
            Err(error) if !std::mem::replace(&mut warned, true) => {
                tracing::warn!("cannot accept a connection: {error}")
            }
            Err(_) => sleep(ACCEPT_PAUSE).await,
        }
    }
}

/// With a `node`, replicas may connect too.
pub async fn accept(
    shared: Rc<Shared>,
    listener: TcpListener,
    protocol: Protocol,
    tls: Option<TlsAcceptor>,
    node: Option<Rc<Node>>,
) {
    while let Some((stream, address)) = next(&shared, || listener.accept()).await {
        let local_address = stream.local_addr().map(|address| address.to_string()).unwrap_or_default();
        let peer = Peer { address: address.to_string(), local_address };
        // Counted from here, so that unfinished TLS handshakes cannot use up the descriptors.
        let client = connection::Client::connect(&shared, protocol, peer);
        tokio::task::spawn_local(serve(client, stream, tls.clone(), node.clone()));
        // Lets a refused connection close before the next takes a descriptor.
        tokio::task::yield_now().await;
    }
}

async fn serve(
    client: connection::Client,
    stream: TcpStream,
    tls: Option<TlsAcceptor>,
    node: Option<Rc<Node>>,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    // A peer that vanished must not keep its place among the waiters for ever.
    sockopt::set_socket_keepalive(&stream, true)?;
    sockopt::set_tcp_keepidle(&stream, Duration::from_secs(60))?;
    sockopt::set_tcp_keepintvl(&stream, Duration::from_secs(10))?;
    match tls {
        Some(_) if client.is_refused() => Ok(()),
        Some(tls) => converse(client, timeout(TLS_HANDSHAKE, tls.accept(stream)).await??, node).await,
        None => converse(client, stream, node).await,
    }
}

async fn converse(
    client: connection::Client,
    mut stream: impl AsyncRead + AsyncWrite + Unpin + 'static,
    node: Option<Rc<Node>>,
) -> io::Result<()> {
    let Some(node) = node.filter(|_| !client.is_refused()) else { return client.serve(&mut stream).await };
    let mut received = BytesMut::new();
    if !is_replica(&mut stream, &mut received).await {
        return client.serve_from(received, &mut stream).await;
    }
    // Boxed, so that a client's task is no larger for it.
    Box::pin(node.feed(stream, received, client)).await;
    Ok(())
}
