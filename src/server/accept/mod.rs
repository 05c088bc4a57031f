//! Accepts connections, and hands each to a worker.

#[cfg(target_os = "linux")]
mod ring;
mod tcp;

use std::io;
use std::sync::Arc;
use std::task::Waker;

use bytes::BytesMut;
pub use tcp::{Diversion, Diverted};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::watch;
use tokio::task::yield_now;
use tokio_util::sync::CancellationToken;

use super::lock::ServiceLock;
use super::threads::{Thread, least_busy};
use super::worker::{Arrival, Mail, Registration};
use super::{clock, listener};
use crate::service::{Peer, Protocol, Status};

/// What every listener needs.
#[derive(Clone)]
pub struct Acceptor {
    pub lock: ServiceLock,
    pub threads: Arc<[Thread]>,
    pub stop: CancellationToken,
    /// The latest certificate, if the TCP ports speak TLS.
    pub tls: watch::Receiver<Option<Arc<rustls::ServerConfig>>>,
}

/// A connection that the service knows of.
struct Admitted<'a> {
    registration: Registration,
    thread: &'a Thread,
    /// If so, it gets only an error, and must not be waited for.
    is_refused: bool,
}

impl Acceptor {
    /// A client counts from here on, so that unfinished handshakes cannot use up the descriptors.
    fn admit(&self, protocol: Protocol, peer: Peer) -> Admitted<'_> {
        let mut service = self.lock.lock();
        let client = service.handle_connect(protocol, peer, clock::now_ms());
        let is_refused = service.poll_status(client, Waker::noop()) != Status::Ready;
        // On this thread, a refused connection is closed before many more are accepted.
        let thread = if is_refused { &self.threads[0] } else { least_busy(&self.threads) };
        Admitted { registration: Registration::new(client, &thread.worker), thread, is_refused }
    }

    pub async fn accept_unix(self, listener: UnixListener, protocol: Protocol, address: String) {
        #[cfg(target_os = "linux")]
        let rings = ring::Greeter::new(&self);
        while let Some((socket, _)) = listener::next(&self.stop, || listener.accept()).await {
            let peer = Peer { address: address.clone(), local_address: address.clone() };
            match self.admit(protocol, peer) {
                #[cfg(target_os = "linux")]
                Admitted { registration, is_refused: false, .. } if protocol == Protocol::Sbe => {
                    tokio::spawn(rings.clone().greet(registration, socket));
                }
                Admitted { registration, .. } => _ = hand_over_unix(registration, socket, BytesMut::new()),
            }
            // Lets a refused connection close before the next takes a descriptor.
            yield_now().await;
        }
    }
}

fn hand_over(arrival: Arrival) {
    Arc::clone(arrival.registration.worker()).mailbox.post(Mail::Socket(Box::new(arrival)));
}

fn hand_over_unix(registration: Registration, socket: UnixStream, received: BytesMut) -> io::Result<()> {
    hand_over(Arrival { registration, socket: socket.into_std()?.into(), tls: None, received });
    Ok(())
}
