//! One step of the database, with the service's parts: writing, answering and closing.

use bumpalo::Bump;

use super::cluster::Placement;
use super::export::Exports;
use super::feed::Feeds;
use super::observers::{Tops, Waiters, Watched};
use super::operate::reply_with;
use super::pubsub::PubSub;
use super::replicas::Replicas;
use super::scripts::Scripts;
use super::session::{Activity, Sessions};
use super::streams::Streams;
use super::sweep::Sweeper;
use super::tick::Ticker;
use super::users::Reloads;
use super::{ClientId, Outcome, Persistence, Settings, Stats};
use crate::database::{Claim, Observer, Step};
use crate::memory::data_bytes;
use crate::protocol::{Error, ErrorCode, Reply, Value, Write};
use crate::wire::Replier;

/// Writes are refused when the log has less free space than this.
const ADMISSION_BYTES: usize = 4 << 10;
/// Scratch space that has grown past this is not kept for the next requests.
const MAX_SCRATCH_BYTES: usize = 1 << 20;

/// All of the service but the database.
pub struct Parts {
    pub settings: Settings,
    pub stats: Stats,
    pub sessions: Sessions,
    pub watched: Watched,
    pub waiters: Waiters,
    pub tops: Tops,
    pub feeds: Feeds,
    pub pubsub: PubSub,
    pub replicas: Replicas,
    pub streams: Streams,
    pub exports: Exports,
    pub scripts: Scripts,
    pub ticker: Ticker,
    pub sweeper: Sweeper,
    pub persistence: Persistence,
    pub placement: Placement,
    pub reloads: Reloads,
    pub is_loading: bool,
    /// Arenas for the lists of decoded requests.
    scratch: Vec<Bump>,
}

/// The data and the service's parts, for as long as one step of the database lasts.
pub struct Event<'a> {
    pub step: Step<'a>,
    pub parts: &'a mut Parts,
}

/// On whose behalf a write runs, which decides how it gets its room in the log.
#[derive(Clone, Copy)]
pub enum Author {
    /// A request on its own, or the server.
    Alone,
    /// A transaction, which has room for all its requests already.
    Transaction,
    /// A script, which must leave this much room for the transaction around it.
    Script { spare_bytes: usize },
}

impl Parts {
    pub fn new(settings: Settings, now_ms: i64) -> Self {
        Self {
            feeds: Feeds::new(settings.feed_history_bytes),
            settings,
            stats: Stats::new(now_ms),
            sessions: Sessions::default(),
            watched: Watched::default(),
            waiters: Waiters::default(),
            tops: Tops::default(),
            pubsub: PubSub::default(),
            replicas: Replicas::default(),
            streams: Streams::default(),
            exports: Exports::default(),
            scripts: Scripts::default(),
            ticker: Ticker::default(),
            sweeper: Sweeper::default(),
            persistence: Persistence::default(),
            placement: Placement::default(),
            reloads: Reloads::default(),
            is_loading: false,
            scratch: Vec::new(),
        }
    }
}

impl Observer for Parts {
    #[inline]
    fn finish_step(&mut self, step: Step<'_>) {
        let mut event = Event { step, parts: self };
        event.follow_changes();
        event.parts.tops.push_changed(&mut event.step, &mut event.parts.sessions);
        event.push_feeds();
        event.limit_buffers();
        event.wake_ticker_if_early();
    }
}

/// How much of a full disk's reserve a write may have.
#[inline(always)]
pub fn claim_of(write: &Write<'_>) -> Claim {
    if matches!(write, Write::Flush) { Claim::Rescue } else { Claim::of_writes(write.policy().may_grow) }
}

impl Event<'_> {
    /// Calls `work` with an empty bump allocator.
    #[inline]
    pub fn with_scratch<T>(&mut self, work: impl FnOnce(&mut Self, &mut Bump) -> T) -> T {
        let mut scratch = self.parts.scratch.pop().unwrap_or_default();
        let result = work(self, &mut scratch);
        if scratch.allocated_bytes() <= MAX_SCRATCH_BYTES {
            scratch.reset();
            self.parts.scratch.push(scratch);
        }
        result
    }

    /// Whether there is room on disk for `log_bytes` and, for a write that may grow the data, in memory.
    #[inline]
    pub fn admit_write(&mut self, claim: Claim, log_bytes: usize) -> Outcome {
        self.step.reserve_log(log_bytes.max(ADMISSION_BYTES), claim)?;
        let limit = self.parts.settings.max_memory_bytes;
        while claim == Claim::Growth && limit != 0 && data_bytes() > limit {
            if !self.step.needs_upkeep() {
                let text = "command not allowed when used memory > 'maxmemory'.";
                return Err(Error::new(ErrorCode::OutOfMemory, text));
            }
            self.step.upkeep();
        }
        Ok(())
    }

    /// The one way for a client, a script or expiry to change the data.
    #[inline]
    pub fn write(&mut self, write: &Write<'_>, author: Author, reply: &mut Replier<'_>) -> Outcome {
        if !self.parts.streams.is_empty() {
            self.finish_streams_before(write);
        }
        self.note_tokens(write);
        let (claim, spare_bytes) = match author {
            Author::Alone => (claim_of(write), 0),
            Author::Transaction => (Claim::Removal, 0),
            Author::Script { spare_bytes } => (claim_of(write), spare_bytes),
        };
        self.step.write(write, claim, spare_bytes, reply)
    }

    /// Applies a primary's log record.
    pub fn replay(&mut self, sequence: u64, frames: &[u8]) -> Outcome {
        self.step.replay(sequence, frames, |step, write| {
            if !self.parts.streams.is_empty() {
                Event { step, parts: self.parts }.finish_streams_before(write);
            }
        })
    }

    /// Notifies the observers of the keys that have changed. It is never called within a transaction
    /// or a script, so nobody sees half of one.
    #[inline(always)]
    pub fn follow_changes(&mut self) {
        if self.step.has_changes() {
            self.notify_observers();
        }
    }

    /// The same after a client's request. Feeds push only when the step ends, so edits of keys that only feeds
    /// observe are left to build up, and are handed over together.
    #[inline(always)]
    pub fn follow_request(&mut self) {
        if self.step.has_changes() && !self.step.can_batch_changes() {
            self.notify_observers();
        }
    }

    /// Writes a reply for a client outside its own turn.
    pub fn answer(
        &mut self,
        client: ClientId,
        correlation_id: u64,
        write: impl FnOnce(&mut Self, &mut Replier<'_>),
    ) {
        let (protocol, mut buffer) =
            (self.parts.sessions[client].protocol(), self.parts.sessions.take_buffer());
        write(self, &mut Replier { protocol: Some(protocol), correlation_id, out: &mut buffer.edit() });
        self.parts.sessions.drop_muted_reply(client, &mut buffer.edit(), 0);
        self.parts.sessions.deliver(client, buffer, self.step.awaited());
        self.parts.sessions[client].wake();
    }

    /// Answers a request that was left waiting for something outside the service.
    pub fn resume(&mut self, client: ClientId, result: &Result<Value, Error>) {
        self.step.database();
        self.answer_awaited(client, |reply| match result {
            Ok(value) => reply_with(value, reply),
            Err(error) => reply.error(error),
        });
    }

    /// Writes the reply that a client awaits from the server, if it still does.
    pub fn answer_awaited(&mut self, client: ClientId, write: impl FnOnce(&mut Replier<'_>)) {
        if let Activity::AwaitingServer { correlation_id } = self.parts.sessions[client].activity() {
            self.parts.sessions.edit(client).set_activity(Activity::Free);
            self.answer(client, correlation_id, |_, reply| write(reply));
        }
    }

    /// Makes more output for a client that has taken some.
    pub fn refill_output(&mut self, client: ClientId) {
        let Parts { sessions, streams, exports, tops, feeds, .. } = self.parts;
        exports.wake(client);
        feeds.schedule(client);
        streams.refill(client, &self.step, sessions);
        tops.push_stale(client, &mut self.step, sessions);
    }

    /// Drops a client's transaction, its wait, its watches, its feed, its subscriptions and its export.
    pub fn release(&mut self, client: ClientId) {
        self.end_feed(client);
        let Parts { sessions, watched, waiters, tops, exports, pubsub, replicas, .. } = self.parts;
        exports.remove(client);
        let session = &mut sessions.edit(client);
        session.take_transaction();
        session.mute_replies(0);
        watched.unwatch(session, &mut self.step);
        waiters.remove(session, &mut self.step);
        tops.unwatch_all(session, &mut self.step);
        pubsub.subscriptions.remove_all(session);
        replicas.cancel(session);
    }

    /// Runs nothing more for a client, and closes its connection once its replies are sent.
    pub fn close(&mut self, client: ClientId) {
        self.release(client);
        self.parts.sessions.edit(client).begin_closing();
        self.parts.sessions[client].wake();
    }

    pub fn close_with(&mut self, client: ClientId, error: &Error) {
        self.answer(client, 0, |_, reply| reply.error(error));
        self.close(client);
    }

    /// Closes a client at once, with its replies unsent.
    pub fn evict(&mut self, client: ClientId) {
        self.parts.streams.remove(&mut self.parts.sessions.edit(client));
        self.parts.sessions.edit(client).drop_buffers();
        self.close(client);
    }

    /// Removes a client that has disconnected.
    pub fn forget(&mut self, client: ClientId) {
        self.release(client);
        self.parts.streams.remove(&mut self.parts.sessions.edit(client));
        self.parts.sweeper.take(client);
        self.parts.sessions.remove(client);
    }

    /// Closes every client whose output may show writes that will never be committed.
    pub fn evict_unconfirmed(&mut self) {
        let Parts { sessions, tops, feeds, exports, .. } = self.parts;
        let mut clients = sessions
            .ids_where(|session| tops.has_watches(session.id()) || session.activity() == Activity::Streaming);
        clients.extend(exports.clients().chain(feeds.clients()));
        clients.extend(sessions.take_awaiting_commit());
        clients.into_iter().for_each(|client| self.evict(client));
        self.parts.feeds.forget_history(&mut self.step);
        self.parts.pubsub.drop_unconfirmed(self.step.committed_sequence());
    }

    #[inline(never)]
    fn notify_observers(&mut self) {
        self.step.follow_changes(|step, changes| {
            let mut event = Event { step, parts: self.parts };
            event.parts.feeds.note_changes(changes, &event.step);
            event.parts.tops.note_changes(changes);
            for key in changes.keys() {
                event.parts.watched.touch(key);
                event.serve_waiters(key);
            }
        });
    }

    /// Completes the long replies whose entries a write may change. Each is written a slice at a time, so that
    /// one too large for the buffers is given up early.
    #[cold]
    fn finish_streams_before(&mut self, write: &Write<'_>) {
        for client in self.parts.streams.readers_disturbed_by(write, &self.step) {
            while self.parts.sessions[client].activity() == Activity::Streaming {
                self.parts.streams.advance(client, &self.step, &mut self.parts.sessions);
                if self.are_buffers_full() {
                    tracing::warn!(
                        "closing client {}: its range is changing, and the unread rest does not fit clients' buffers",
                        client.serial
                    );
                    self.parts.stats.evicted_clients += 1;
                    self.evict(client);
                }
            }
        }
    }

    #[inline]
    fn are_buffers_full(&self) -> bool {
        self.parts.sessions.buffered_bytes() > self.parts.settings.max_buffered_bytes
    }

    /// Closes the clients with the largest buffers until all fit the limit.
    #[inline]
    pub fn limit_buffers(&mut self) {
        self.limit_buffers_sparing(None);
    }

    /// The same within a client's turn. That client is left out, as its replies are not in its outbox yet.
    #[inline]
    pub fn limit_buffers_sparing(&mut self, spared: Option<ClientId>) {
        while self.are_buffers_full()
            && let Parts { sessions, settings, .. } = &*self.parts
            && let spared_bytes = spared.map_or(0, |client| sessions[client].buffered_bytes())
            && sessions.buffered_bytes() - spared_bytes > settings.max_buffered_bytes
            && let others = sessions.iter().filter(|session| Some(session.id()) != spared)
            && let Some(largest) = others.max_by_key(|session| session.buffered_bytes())
        {
            let (client, bytes) = (largest.id(), largest.buffered_bytes());
            let address = &largest.profile.peer.address;
            tracing::warn!(
                "closing {address}: it holds {bytes} bytes, and clients' buffers are past their limit"
            );
            self.parts.stats.evicted_clients += 1;
            self.evict(client);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gateway::{self, RespVersion};
    use crate::protocol::Request;
    use crate::service::{Peer, Protocol, Service};

    /// Whether a ZADD's edit of the key `fed`, which has a feed, waits for the end of the step.
    fn is_batched_after(requests: &str) -> bool {
        let mut service = Service::new(Settings::default(), 0);
        for requests in ["ZL.FEED KEYS fed\n", requests] {
            let client = service.handle_connect(Protocol::Resp(RespVersion::Three), Peer::default(), 0);
            assert_eq!(service.handle_input(client, requests.as_bytes(), 0).bytes, requests.len());
            assert!(!service.output(client).starts_with(b"-"), "{requests}");
        }
        let scratch = Bump::new();
        let Ok(Request::Write(add)) = gateway::parse(&[b"ZADD", b"fed", b"1", b"a"], &scratch).1 else {
            panic!("ZADD is a write");
        };
        service.event(0, |event| {
            event.write(add, Author::Alone, &mut Replier::silent(&mut Vec::new())).unwrap();
            event.follow_request();
            event.step.has_changes()
        })
    }

    #[test]
    fn only_another_observer_of_the_same_key_stops_a_feeds_batching() {
        for request in ["WATCH key\n", "ZL.WATCH key ASC 1\n", "BZPOPMIN key 0\n"] {
            assert!(is_batched_after(request), "{request}");
            assert!(!is_batched_after(&request.replace("key", "fed")), "{request}");
        }
        assert!(is_batched_after("WATCH fed\nZL.WATCH fed ASC 1\nUNWATCH\nZL.UNWATCH fed\n"));
    }
}
