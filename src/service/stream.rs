//! Long range replies that are written as their clients take them. A change to its entries first finishes the
//! reply, so that it shows one moment.

use foldhash::HashMap;

use super::replier::Replier;
use super::session::Session;
use super::{ClientId, Outcome, Service};
use crate::engine::RangeStream;
use crate::protocol::{Request, Selection, Write};

const SLICE_BYTES: usize = 192 << 10;

/// The reply that a client is being sent.
pub struct Stream {
    key: Box<[u8]>,
    rest: RangeStream,
}

/// Who is being sent a range of each key.
pub type Streams = HashMap<Box<[u8]>, Vec<ClientId>>;

impl Service {
    #[inline]
    pub(super) fn stream_range(
        &mut self,
        session: &mut Session,
        key: &[u8],
        selection: &Selection<'_>,
        with_scores: bool,
        reply: &mut Replier<'_>,
    ) -> Outcome {
        let Some(mut rest) = self.engine.begin_range(key, selection, with_scores, self.now_ms, reply)? else {
            return Ok(());
        };
        self.engine.continue_range(key, &mut rest, SLICE_BYTES, reply);
        if !rest.is_finished() {
            self.streams.entry(key.into()).or_default().push(session.id);
            session.stream = Some(Stream { key: key.into(), rest });
        }
        Ok(())
    }

    /// Keeps a streaming client's output from running dry.
    #[inline]
    pub(super) fn refill_stream(&mut self, session: &mut Session) {
        if session.stream.is_some() && session.outbox.pending() == 0 {
            session.outbox.borrow_spare(&mut self.sessions.spare_buffer);
            self.continue_stream(session);
        }
    }

    #[cold]
    pub(super) fn finish_streams_before(&mut self, write: &Write<'_>) {
        let mut clients = Vec::new();
        Request::Write(*write).for_each_key(|key| {
            if !self.keeps_entries(write, key) {
                clients.extend(self.streams.remove(key).unwrap_or_default());
            }
        });
        if matches!(write, Write::Flush) {
            clients.extend(self.streams.drain().flat_map(|(_, clients)| clients));
        }
        for client in clients {
            self.finish_stream(client);
        }
    }

    /// Whether a write is sure to leave the entries of one of its keys as they are.
    fn keeps_entries(&self, write: &Write<'_>, key: &[u8]) -> bool {
        let only_looks = match *write {
            Write::StoreRange { destination, .. }
            | Write::StoreCombination { destination, .. }
            | Write::Copy { destination, .. } => key != destination,
            Write::Expire { time, time_kind, .. } => {
                time_kind.to_unix_ms(time, self.now_ms) > Some(self.now_ms)
            }
            Write::Persist { .. } => true,
            _ => false,
        };
        only_looks && self.engine.keyspace.expiry(key).is_none_or(|at_ms| at_ms >= self.now_ms)
    }

    /// Goes a slice at a time, so that a reply too large for the buffers is never built.
    fn finish_stream(&mut self, client: ClientId) {
        while self.sessions.get_mut(client).is_some_and(|session| session.stream.is_some()) {
            self.with_session(client, |service, session| service.continue_stream(session));
            if self.sessions.buffered_bytes > self.settings.max_buffered_bytes {
                tracing::warn!(
                    "closing client {}: its range is changing, and the unread rest does not fit clients' buffers",
                    client.serial
                );
                self.stats.evicted_clients += 1;
                self.evict(client);
            }
        }
    }

    pub(super) fn drop_stream(&mut self, session: &mut Session) {
        if let Some(Stream { key, .. }) = session.stream.take()
            && let Some(clients) = self.streams.get_mut(&key)
        {
            clients.retain(|&client| client != session.id);
            if clients.is_empty() {
                self.streams.remove(&key);
            }
        }
    }

    fn continue_stream(&mut self, session: &mut Session) {
        let Some(Stream { key, rest }) = &mut session.stream else { return };
        let mut reply =
            Replier { protocol: Some(session.protocol), correlation_id: 0, out: &mut session.outbox.bytes };
        let is_broken = self.engine.continue_range(key, rest, SLICE_BYTES, &mut reply).is_none();
        session.closing |= is_broken;
        if is_broken || rest.is_finished() {
            self.drop_stream(session);
        }
    }
}
