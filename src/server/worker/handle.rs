//! What the rest of the server holds of a worker, and what it sends there.

use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Wake, Waker};

use bytes::BytesMut;

use super::connection::Connection;
use super::mailbox::{Latch, Mailbox};
use crate::service::{ClientId, Service};

/// A connection's place in its worker's table. A later connection may get the same.
pub type Token = usize;

pub enum Mail {
    /// A new connection.
    Socket(Box<Arrival>),
    /// A connection that another worker has passed on, with its socket.
    Moved(Box<(Connection, OwnedFd)>),
    /// The service or the runtime has news for a connection.
    Woken(Token),
    #[cfg(target_os = "linux")]
    Ring(Box<super::rings::Arrival>),
    #[cfg(target_os = "linux")]
    RingWoken(Token),
    /// A client that the service must forget.
    Left(ClientId),
    /// A request is likely to come soon, so it pays to stay awake.
    StayAwake,
}

/// A connection that has been accepted and greeted.
pub struct Arrival {
    pub registration: Registration,
    /// It does not block.
    pub socket: OwnedFd,
    /// A session whose handshake is done.
    pub tls: Option<rustls::ServerConnection>,
    /// What has been read from it already.
    pub received: BytesMut,
}

#[derive(Default)]
pub struct Handle {
    pub mailbox: Mailbox<Mail>,
    clients: AtomicUsize,
}

impl Handle {
    /// The number of clients that are registered with this worker.
    pub fn clients(&self) -> usize {
        self.clients.load(Relaxed)
    }
}

/// A client's place in the service and at a worker. Dropping it never waits, so any thread may do that.
pub struct Registration {
    pub(in crate::server) client: ClientId,
    worker: Arc<Handle>,
    is_unregistered: bool,
}

impl Registration {
    pub(in crate::server) fn new(client: ClientId, worker: &Arc<Handle>) -> Self {
        worker.clients.fetch_add(1, Relaxed);
        Self { client, worker: Arc::clone(worker), is_unregistered: false }
    }

    #[inline]
    pub(in crate::server) fn worker(&self) -> &Arc<Handle> {
        &self.worker
    }

    pub(in crate::server) fn move_to(&mut self, worker: &Arc<Handle>) {
        worker.clients.fetch_add(1, Relaxed);
        std::mem::replace(&mut self.worker, Arc::clone(worker)).clients.fetch_sub(1, Relaxed);
    }

    /// Frees the place now, and not when the worker next reads its mail.
    pub(super) fn unregister(&mut self, service: &mut Service) {
        service.handle_disconnect(self.client);
        self.is_unregistered = true;
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.worker.clients.fetch_sub(1, Relaxed);
        if !self.is_unregistered {
            self.worker.mailbox.post(Mail::Left(self.client));
        }
    }
}

/// Wakes one connection, from any thread.
pub struct ConnectionWaker {
    pub waker: Waker,
    sender: Arc<WakeSender>,
}

struct WakeSender {
    latch: Latch,
    worker: Arc<Handle>,
    mail: fn(Token) -> Mail,
    token: Token,
}

impl ConnectionWaker {
    pub fn new(registration: &Registration, mail: fn(Token) -> Mail, token: Token) -> Self {
        let sender = Arc::new(WakeSender {
            latch: Latch::default(),
            worker: Arc::clone(registration.worker()),
            mail,
            token,
        });
        Self { waker: Arc::clone(&sender).into(), sender }
    }

    /// Lets it post mail again. Call this before looking for the cause of the last wake-up.
    #[inline]
    pub fn reset(&self) {
        self.sender.latch.reset();
    }
}

impl Wake for WakeSender {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if self.latch.set() {
            self.worker.mailbox.post((self.mail)(self.token));
        }
    }
}
