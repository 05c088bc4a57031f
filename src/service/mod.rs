//! Everything between bytes and the database: sessions, transactions, waiting and pushes. It has no sockets
//! and no clock: `handle_*` feeds events in, with the time, and the caller takes the effects out. So whole
//! conversations run in memory, on a virtual clock.
//!
//! Each part, such as `Sessions` or `Waiters`, keeps its own state private. An `Event` is one step of the
//! database together with the parts, and holds the logic that spans them.

mod blocking;
mod call;
mod cluster;
mod dispatch;
mod eval;
mod event;
mod exec;
mod export;
mod feed;
mod handshake;
mod histogram;
mod hot_keys;
mod input;
mod loading;
mod observers;
mod operate;
mod persistence;
mod pubsub;
mod replicas;
mod scripts;
mod session;
mod settings;
mod stats;
mod streams;
mod sweep;
mod tick;
mod transaction;
mod users;

use std::task::{Poll, Waker};

pub use cluster::{Contact, Inbox, Role, WriteLimits, view};
use event::{Event, Parts};
pub use export::{Demand, ExportId, Product};
pub use histogram::Histogram;
pub use input::{Consumed, Input};
pub use persistence::{Files, Persistence, StorageRequest};
pub use pubsub::Publication;
use session::Session;
pub use session::{ClientId, Loan, Peer, Status};
pub use settings::{Encodings, RESERVED_FILES, Settings, SubscriberLimit};
pub use stats::{CommandStats, Stats};
pub use users::Users;

use crate::database::{Database, Journal};
use crate::engine::{Captures, Keyspace};
use crate::protocol::{Error, ErrorCode, Value};
pub use crate::wire::Protocol;

type Outcome = Result<(), Error>;

/// One server's state.
pub struct Service {
    database: Database,
    parts: Parts,
}

/// Checks at compile time that the service is `Send`, as threads take turns at it.
const _: fn(Service) -> Box<dyn Send> = |service| Box::new(service);

/// Clients.
impl Service {
    /// A service with no data. `now_ms` is Unix time, here and everywhere.
    pub fn new(settings: Settings, now_ms: i64) -> Self {
        Self { database: Database::new(now_ms, settings.stopwatch), parts: Parts::new(settings, now_ms) }
    }

    /// Admits a client. One past the limit gets only an error, and is then [`Status::Closing`].
    pub fn handle_connect(&mut self, protocol: Protocol, peer: Peer, now_ms: i64) -> ClientId {
        let Parts { sessions, settings, stats, .. } = &mut self.parts;
        let user = settings.users.anonymous().filter(|_| protocol != Protocol::Sbe);
        let client = sessions.insert(|id| Session::new(id, protocol, peer, user, now_ms));
        stats.connections_received += 1;
        if sessions.len() > settings.max_clients {
            stats.rejected_connections += 1;
            let error = Error::new(ErrorCode::Limit, "max number of clients reached");
            self.event(now_ms, |event| event.close_with(client, &error));
        }
        client
    }

    /// Forgets a client, with whatever it waited for or watched.
    pub fn handle_disconnect(&mut self, client: ClientId) {
        self.client_event(client, |event| event.forget(client));
    }

    /// Runs the whole requests that `input` starts with, for one short turn or until the client's
    /// [`Status`] is no longer `Ready`. Pass all that is buffered in any status, so that it is counted.
    #[inline]
    pub fn handle_input(&mut self, client: ClientId, input: &[u8], now_ms: i64) -> Consumed {
        let mut inputs = [Input::new(client, input)];
        self.handle_inputs(&mut inputs, now_ms);
        inputs[0].consumed
    }

    /// Gives each of several different clients such a turn. Their requests share one prefetch, and
    /// their writes share one log record.
    pub fn handle_inputs(&mut self, inputs: &mut [Input<'_>], now_ms: i64) {
        self.catch_up_for_clients();
        self.event(now_ms, |event| event.run_turns(inputs));
    }

    /// What a client's connection should do next. `waker` is woken when something other than the connection's
    /// own calls changes that status or its [`output`](Self::output).
    #[inline]
    pub fn poll_status(&mut self, client: ClientId, waker: &Waker) -> Status {
        self.parts.sessions.poll_status(client, waker)
    }

    /// The bytes that may be sent to a client now. A reply is held until the log has all that it could show.
    #[inline]
    pub fn output(&mut self, client: ClientId) -> &[u8] {
        self.parts.sessions.output(client, self.database.committed_sequence())
    }

    /// The same bytes in a form that outlasts the borrow, if they are so many that a copy would be slow.
    #[inline]
    pub fn lend_output(&mut self, client: ClientId) -> Option<Loan> {
        self.parts.sessions.lend_output(client, self.database.committed_sequence())
    }

    /// Records that the first `bytes` of the output have been sent.
    #[inline]
    pub fn handle_sent(&mut self, client: ClientId, bytes: usize) {
        self.parts.stats.net_output_bytes += bytes as u64;
        if self.parts.sessions.handle_sent(client, bytes).is_some_and(Session::has_more_to_send) {
            self.client_event(client, |event| event.refill_output(client));
        }
    }

    /// Answers a client whose request was left waiting for something outside the service.
    pub fn resume(&mut self, client: ClientId, result: Result<Value, Error>) {
        self.client_event(client, |event| event.resume(client, &result));
    }

    /// Runs nothing more for a client, and closes its connection once its replies are sent.
    pub fn close(&mut self, client: ClientId) {
        self.client_event(client, |event| event.close(client));
    }

    /// The same for every client.
    pub fn close_all(&mut self) {
        self.parts.sessions.ids_where(|_| true).into_iter().for_each(|client| self.close(client));
    }

    /// The number of connected clients.
    pub fn client_count(&self) -> usize {
        self.parts.sessions.len()
    }

    /// When [`handle_tick`](Self::handle_tick) is needed next. `waker` is woken if that moves earlier.
    pub fn poll_next_tick_ms(&mut self, waker: &Waker) -> Option<i64> {
        self.event(self.database.now_ms(), |event| event.arm_ticker(waker))
    }

    /// Does one short slice of whatever is due. Slices grow with the load, so that they keep up with it.
    pub fn handle_tick(&mut self, now_ms: i64) {
        self.event(now_ms, |event| event.tick());
    }

    /// What the operator has chosen.
    pub fn settings(&self) -> &Settings {
        &self.parts.settings
    }

    /// The same, to change.
    pub fn settings_mut(&mut self) -> &mut Settings {
        &mut self.parts.settings
    }

    /// Counters for INFO and the metrics.
    pub fn stats(&self) -> &Stats {
        &self.parts.stats
    }

    /// The page that Prometheus scrapes. It names no key and no client.
    pub fn prometheus_metrics(&self) -> String {
        operate::prometheus_metrics(&self.database, &self.parts)
    }

    /// The only way to run requests or touch another client. Its end tells all who observe a changed key.
    #[inline]
    fn event<T>(&mut self, now_ms: i64, work: impl FnOnce(&mut Event<'_>) -> T) -> T {
        self.database.step(now_ms, &mut self.parts, |step, parts| work(&mut Event { step, parts }))
    }

    /// An event at the time of the last one, unless the client has gone.
    fn client_event(&mut self, client: ClientId, work: impl FnOnce(&mut Event<'_>)) {
        if self.parts.sessions.contains(client) {
            self.event(self.database.now_ms(), work);
        }
    }
}

/// Storage and replication.
impl Service {
    /// The data and the state of its log.
    pub fn database(&self) -> &Database {
        &self.database
    }

    /// The data.
    pub fn keyspace(&self) -> &Keyspace {
        self.database.keyspace()
    }

    /// The way to capture the data.
    pub fn captures(&mut self) -> Captures<'_> {
        self.database.captures()
    }

    /// Takes a snapshot's data in place of its own, without logging that.
    pub fn replace_data(&mut self, keyspace: Keyspace) {
        self.database.replace_data(keyspace);
    }

    /// While this is set, all requests but those about the connection or the settings are refused.
    pub fn set_loading(&mut self, is_loading: bool) {
        self.parts.is_loading = is_loading;
    }

    /// What recovery fills, before any request has run.
    pub fn database_to_recover(&mut self) -> &mut Database {
        assert!(self.sequence() == 0 && self.keyspace().is_empty(), "recovery starts from nothing");
        &mut self.database
    }

    /// Starts logging. The data is as of the record `sequence`, which is committed.
    pub fn set_journal(&mut self, journal: Option<Box<dyn Journal>>, sequence: u64) {
        self.database.set_journal(journal, sequence);
    }

    /// The last log record. Between events, the data is exactly as of that record.
    pub fn sequence(&self) -> u64 {
        self.database.sequence()
    }

    /// The last log record that is safe.
    #[inline]
    pub fn committed_sequence(&self) -> u64 {
        self.database.committed_sequence()
    }

    /// Records that the log is safe up to `sequence`, which lets the replies that waited for it go.
    pub fn handle_committed(&mut self, sequence: u64) {
        self.database.handle_committed(sequence);
        self.parts.sessions.wake_committed(sequence);
        self.parts.pubsub.handle_committed(sequence);
    }

    /// Applies a log record from a primary, and passes it to the journal, if any, as it is.
    pub fn handle_record(&mut self, sequence: u64, time_ms: i64, frames: &[u8]) -> Outcome {
        self.event(time_ms, |event| event.replay(sequence, frames))
    }

    /// Whether the log has room for a record with so many bytes of frames.
    pub fn has_room_for_record(&mut self, frame_bytes: usize) -> bool {
        self.database.has_room_for_record(frame_bytes)
    }

    /// The state of the snapshots.
    pub fn persistence(&self) -> &Persistence {
        &self.parts.persistence
    }

    /// The same, to change.
    pub fn persistence_mut(&mut self) -> &mut Persistence {
        &mut self.parts.persistence
    }
}

/// Exports, which the server around the service makes.
impl Service {
    /// The next export that a client has asked for.
    pub fn poll_new_export(&mut self, waker: &Waker) -> Poll<(ExportId, Product)> {
        self.parts.exports.poll_new(waker)
    }

    /// What an export's client wants now. `waker` is woken when that changes.
    pub fn poll_export(&mut self, export: ExportId, waker: &Waker) -> Demand {
        self.parts.exports.poll_demand(export, &self.parts.sessions, waker)
    }

    /// Announces an export whose capture has finished, and made a snapshot of this size.
    pub fn handle_export_captured(&mut self, export: ExportId, snapshot_bytes: u64) {
        self.export_event(export, |event| event.announce_export(export, snapshot_bytes));
    }

    /// Passes on the part that was demanded.
    pub fn handle_export_part(&mut self, export: ExportId, part: &[u8], is_last: bool) {
        self.export_event(export, |event| event.send_export_part(export, part, is_last));
    }

    /// Answers a request for a digest, which is of the data as of the record `sequence`.
    pub fn handle_digest(&mut self, export: ExportId, sequence: u64, digest: u128) {
        self.export_event(export, |event| event.send_digest(export, sequence, digest));
    }

    /// Ends an export with an error for the request that waits, if one does, or else with its connection.
    pub fn handle_export_failure(&mut self, export: ExportId, error: Error) {
        self.export_event(export, |event| event.fail_export(export, error));
    }

    fn export_event(&mut self, export: ExportId, work: impl FnOnce(&mut Event<'_>)) {
        if self.parts.exports.contains(export) {
            self.event(self.database.now_ms(), work);
        }
    }
}
