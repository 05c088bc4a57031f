//! Ending connections: politely, at once, or for the size of their buffers.

use super::outbox::Outbox;
use super::session::Session;
use super::{ClientId, Service};
use crate::protocol::{Error, Reply};

impl Service {
    /// Runs nothing more for a client, and closes its connection once its replies are sent.
    pub fn close(&mut self, client: ClientId) {
        self.with_session(client, |service, session| {
            service.release(session);
            session.closing = true;
            session.waker.wake_by_ref();
        });
    }

    /// The same for every client.
    pub fn close_all(&mut self) {
        let clients: Vec<ClientId> = self.sessions.iter().map(|session| session.id).collect();
        clients.into_iter().for_each(|client| self.close(client));
    }

    pub(super) fn close_with(&mut self, client: ClientId, error: &Error) {
        self.with_session(client, |service, session| {
            service.answer(session, 0, |_, _, reply| reply.error(error));
        });
        self.close(client);
    }

    /// Closes a client at once, with its replies unsent.
    pub(super) fn evict(&mut self, client: ClientId) {
        self.with_session(client, |service, session| {
            (session.outbox, session.input_bytes) = (Outbox::default(), 0);
            service.drop_stream(session);
        });
        self.close(client);
    }

    /// Closes the clients with the largest buffers until all fit the limit.
    #[inline]
    pub(super) fn limit_buffers(&mut self) {
        while self.sessions.buffered_bytes > self.settings.max_buffered_bytes
            && let Some(largest) = self.sessions.iter().max_by_key(|session| session.buffered_bytes())
        {
            let (client, bytes) = (largest.id, largest.buffered_bytes());
            tracing::warn!(
                "closing {}: it holds {bytes} bytes, and clients' buffers are past their limit",
                largest.peer.address
            );
            self.stats.evicted_clients += 1;
            self.evict(client);
        }
    }

    /// Drops all that a session has registered elsewhere.
    pub(super) fn release(&mut self, session: &mut Session) {
        session.transaction = None;
        session.muted_replies = 0;
        self.unwatch(session);
        self.stop_waiting(session);
        self.unwatch_tops(session);
    }
}
