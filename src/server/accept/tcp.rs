//! The two TCP ports: TLS handshakes, and telling other nodes' connections from clients'.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::BytesMut;
use rustix::net::sockopt;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc::UnboundedSender;
use tokio::task::yield_now;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use tokio_util::either::Either;

use super::{Acceptor, Admitted, hand_over};
use crate::server::listener;
use crate::server::worker::{Arrival, Registration};
use crate::service::{Peer, Protocol};

const TLS_HANDSHAKE: Duration = Duration::from_secs(10);
/// Another node speaks first, so a connection that is silent for this long is treated as a client.
const FIRST_BYTES: Duration = Duration::from_secs(2);

/// Takes some connections to the SBE port away from the service, by how they start.
#[derive(Clone)]
pub struct Diversion {
    /// Whether a connection that starts with these bytes is one of them; `None` if they are too few to tell.
    pub claims: fn(&[u8]) -> Option<bool>,
    /// Where they go. The limit on clients bounds this queue.
    pub sender: UnboundedSender<Diverted>,
}

/// A connection that a [`Diversion`] has claimed.
pub struct Diverted {
    /// It belongs to the first thread's runtime.
    pub stream: Either<TcpStream, TlsStream<TcpStream>>,
    /// What has been read from it already.
    pub received: BytesMut,
    /// It counts as a client until this is dropped.
    pub registration: Registration,
}

impl Acceptor {
    pub async fn accept_tcp(
        self,
        listener: Arc<TcpListener>,
        protocol: Protocol,
        diversion: Option<Diversion>,
    ) {
        while let Some((stream, address)) = listener::next(&self.stop, || listener.accept()).await {
            let local_address = stream.local_addr().map(|address| address.to_string()).unwrap_or_default();
            let Admitted { registration, thread, is_refused } =
                self.admit(protocol, Peer { address: address.to_string(), local_address });
            let tls = self.tls.borrow().clone().map(TlsAcceptor::from);
            // An error can be sent over TLS only after a handshake, which a refused connection does not get.
            if let Ok(stream) = stream.into_std()
                && !(is_refused && tls.is_some())
            {
                let diversion = diversion.clone().filter(|_| !is_refused);
                let thread = if diversion.is_some() { &self.threads[0] } else { thread };
                thread.runtime.spawn(greet(registration, stream, tls, diversion));
            }
            // Lets a refused connection close before the next takes a descriptor.
            yield_now().await;
        }
    }
}

async fn greet(
    registration: Registration,
    stream: std::net::TcpStream,
    tls: Option<TlsAcceptor>,
    diversion: Option<Diversion>,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    // A peer that vanished must not keep its place among the waiters for ever.
    sockopt::set_socket_keepalive(&stream, true)?;
    sockopt::set_tcp_keepidle(&stream, Duration::from_secs(60))?;
    sockopt::set_tcp_keepintvl(&stream, Duration::from_secs(10))?;
    let mut received = BytesMut::new();
    let mut stream = match tls {
        Some(tls) => Either::Right(timeout(TLS_HANDSHAKE, tls.accept(TcpStream::from_std(stream)?)).await??),
        None if diversion.is_some() => Either::Left(TcpStream::from_std(stream)?),
        None => {
            hand_over(Arrival { registration, socket: stream.into(), tls: None, received });
            return Ok(());
        }
    };
    if let Some(diversion) = diversion
        && diversion.claims(&mut stream, &mut received).await
    {
        return diversion
            .sender
            .send(Diverted { stream, received, registration })
            .map_err(|_| io::ErrorKind::BrokenPipe.into());
    }
    let (stream, tls) = match stream {
        Either::Left(stream) => (stream, None),
        Either::Right(stream) => {
            let (stream, session) = stream.into_inner();
            (stream, Some(session))
        }
    };
    hand_over(Arrival { registration, socket: stream.into_std()?.into(), tls, received });
    Ok(())
}

impl Diversion {
    /// Reads the start of a connection into `received`, until it is clear whose that is.
    async fn claims(&self, stream: &mut (impl AsyncRead + Unpin), received: &mut BytesMut) -> bool {
        let read = async {
            while (self.claims)(received).is_none()
                && stream.read_buf(received).await.is_ok_and(|bytes| bytes > 0)
            {}
        };
        let _ = timeout(FIRST_BYTES, read).await;
        (self.claims)(received) == Some(true)
    }
}
