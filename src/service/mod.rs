//! Everything between bytes and the engine: connections' state, transactions, waiting, and the one write
//! path. It has no sockets and no clock: `handle_*` feeds events in, with the time, and the caller takes
//! the effects out. So whole conversations run in memory, on a virtual clock.

mod blocking;
mod call;
mod closing;
mod cluster;
mod dispatch;
mod handshake;
mod input;
mod operate;
mod outbox;
mod persistence;
mod replier;
mod scripting;
mod session;
mod settings;
mod stats;
mod stream;
mod tick;
mod top;
mod transaction;
mod write;

use std::collections::VecDeque;
use std::task::Waker;

use bumpalo::Bump;
pub use cluster::*;
pub use input::Consumed;
pub use persistence::*;
use replier::Replier;
pub use session::{ClientId, Peer, Protocol, Status};
use session::{Session, Sessions};
pub use settings::{Password, RESERVED_FILES, Settings};
pub use stats::*;
pub use write::Journal;

use crate::engine::Engine;
use crate::protocol::{Error, ErrorCode};

type Outcome = Result<(), Error>;

/// One server's state.
pub struct Service {
    /// The data. Changing it directly bypasses the log, so that is only for loading a snapshot.
    pub engine: Engine,
    /// What the operator has chosen.
    pub settings: Settings,
    /// Counters for INFO and the metrics.
    pub stats: Stats,
    /// The state of the snapshots.
    pub persistence: Persistence,
    /// This node's place in a cluster, if it is in one.
    pub placement: Option<Box<Placement>>,
    sessions: Sessions,
    log: write::Log,
    /// Clients with replies that wait for a log record, in the order of the records.
    awaiting_commit: VecDeque<(u64, ClientId)>,
    watched: transaction::Watched,
    waiters: blocking::Waiters,
    tops: top::Tops,
    streams: stream::Streams,
    scripts: scripting::Scripts,
    ticker: tick::Ticker,
    /// The time of the event that is being handled.
    now_ms: i64,
    /// Holds the lists of the requests that are running.
    scratch: Option<Bump>,
}

impl Service {
    /// A service with no data. `now_ms` is Unix time, here and everywhere.
    pub fn new(settings: Settings, now_ms: i64) -> Self {
        Self {
            engine: Engine::default(),
            settings,
            stats: Stats::new(now_ms),
            persistence: Persistence::default(),
            placement: None,
            sessions: Sessions::default(),
            log: write::Log::default(),
            awaiting_commit: VecDeque::new(),
            watched: transaction::Watched::default(),
            waiters: blocking::Waiters::default(),
            tops: top::Tops::default(),
            streams: stream::Streams::default(),
            scripts: scripting::Scripts::default(),
            ticker: tick::Ticker::default(),
            now_ms,
            scratch: None,
        }
    }

    /// Admits a client. One past the limit gets only an error, and is then [`Status::Closing`].
    pub fn handle_connect(&mut self, protocol: Protocol, peer: Peer, now_ms: i64) -> ClientId {
        self.now_ms = now_ms;
        let authenticated = protocol != Protocol::Sbe && self.settings.password.is_none();
        let client = self.sessions.insert(|id| Session::new(id, protocol, peer, authenticated, now_ms));
        self.stats.connections_received += 1;
        if self.sessions.len() > self.settings.max_clients {
            self.stats.rejected_connections += 1;
            self.close_with(client, &Error::new(ErrorCode::Limit, "max number of clients reached"));
        }
        client
    }

    /// Forgets a client, with whatever it waited for or watched.
    pub fn handle_disconnect(&mut self, client: ClientId) {
        self.with_session(client, |service, session| {
            service.release(session);
            service.drop_stream(session);
        });
        self.sessions.remove(client);
    }

    /// What a client's connection should do next. `waker` is woken when that, or its
    /// [`output`](Self::output), changes through anything but its own calls.
    #[inline]
    pub fn poll_status(&mut self, client: ClientId, waker: &Waker) -> Status {
        let Some(session) = self.sessions.get_mut(client) else { return Status::Closed };
        session.waker.clone_from(waker);
        session.status()
    }

    /// The bytes that may be sent to a client now. A reply is held until the log has all that it could show.
    #[inline]
    pub fn output(&mut self, client: ClientId) -> &[u8] {
        let committed = self.committed_sequence();
        self.sessions.get_mut(client).map_or(&[], |session| session.outbox.sendable(committed))
    }

    /// Records that the first `bytes` of the output have been sent.
    #[inline]
    pub fn handle_sent(&mut self, client: ClientId, bytes: usize) {
        self.stats.net_output_bytes += bytes as u64;
        self.with_session(client, |service, session| {
            session.outbox.advance(bytes, &mut service.sessions.spare_buffer);
            service.refill_stream(session);
            service.push_tops(session);
        });
    }

    /// The way to capture the data.
    pub fn captures(&mut self) -> crate::engine::Captures<'_> {
        self.engine.keyspace.captures()
    }

    /// The number of connected clients.
    pub fn client_count(&self) -> usize {
        self.sessions.len()
    }

    /// Writes a reply or a push for a client outside its own turn.
    fn answer(
        &mut self,
        session: &mut Session,
        correlation_id: u64,
        write: impl FnOnce(&mut Self, &mut Session, &mut Replier<'_>),
    ) {
        let mut out = std::mem::take(&mut session.outbox.bytes);
        let offset = out.len();
        write(
            self,
            session,
            &mut Replier { protocol: Some(session.protocol), correlation_id, out: &mut out },
        );
        if out.get(offset) != Some(&b'>') {
            session.drop_muted_reply(&mut out, offset); // pushes are sent regardless
        }
        session.outbox.bytes = out;
        self.hold_replies(session, offset);
        session.waker.wake_by_ref();
    }

    /// Lends out a session, which meanwhile is not among `self.sessions`.
    #[inline]
    fn with_session<T>(
        &mut self,
        client: ClientId,
        work: impl FnOnce(&mut Self, &mut Session) -> T,
    ) -> Option<T> {
        let mut session = self.sessions.take(client)?;
        let result = work(self, &mut session);
        self.sessions.put_back(session);
        Some(result)
    }
}

/// Threads take turns at it.
const _: fn(Service) -> Box<dyn Send> = |service| Box::new(service);
