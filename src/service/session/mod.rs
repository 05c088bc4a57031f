//! One client's side of the conversation.

mod outbox;
mod sessions;

use std::task::Waker;

pub use outbox::Loan;
use outbox::Outbox;
pub use sessions::Sessions;

use super::transaction::Transaction;
use super::users::UserId;
use crate::gateway::Scanner;
use crate::wire::Protocol;

/// With this much unsent, a client's further requests wait in its input, which is usually the smaller.
pub const MAX_PENDING_BYTES: usize = 256 << 10;

/// One connection, for as long as the service runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClientId {
    /// What CLIENT ID replies; later clients have higher ones.
    pub serial: u64,
    slot: u32,
}

/// The two ends of a connection, for people.
#[derive(Clone, Debug, Default)]
pub struct Peer {
    /// The client's address.
    pub address: String,
    /// The address that it connected to.
    pub local_address: String,
}

/// What a connection should do, besides sending its output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Pass on its input.
    Ready,
    /// Let the reply that it is owed be made and sent first, even if the client has finished writing.
    Backlogged,
    /// Wait, while watching for the client to leave.
    Waiting,
    /// Send what is left, and run nothing more.
    Closing,
    /// Close now.
    Closed,
}

/// What keeps a client's next request from running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Free,
    /// Its request waits for an entry, or for replicas.
    Blocked,
    /// Its request waits for the server around the service, as SAVE does.
    AwaitingServer {
        correlation_id: u64,
    },
    /// Its reply is written a slice at a time.
    Streaming,
}

/// What CLIENT LIST says about a client. Nothing else depends on it.
#[derive(Default)]
pub struct Profile {
    pub peer: Peer,
    pub name: Vec<u8>,
    pub library_name: Vec<u8>,
    pub library_version: Vec<u8>,
    pub connected_ms: i64,
    pub last_active_ms: i64,
    /// A place in the command table.
    pub last_command: Option<usize>,
}

/// What a client has said with REPLCONF.
#[derive(Clone, Copy, Default)]
pub struct DumpTerms {
    /// It expects no stream of writes after the dump, as a replica would.
    pub wants_dump_only: bool,
    /// It takes a dump that ends with a mark, and so needs no size beforehand.
    pub accepts_end_mark: bool,
}

pub struct Session {
    id: ClientId,
    protocol: Protocol,
    /// `None` until it has authenticated.
    user: Option<UserId>,
    /// Whether it listens to any channel or pattern.
    is_subscriber: bool,
    reads_from_replica: bool,
    is_closing: bool,
    /// Whether a watch has changed since its last push.
    is_owed_pushes: bool,
    /// Whether its feed has more to push.
    is_owed_feed: bool,
    activity: Activity,
    /// How many replies CLIENT REPLY still has to drop.
    muted_replies: u64,
    scanner: Scanner,
    /// The schema version of its last SBE frame.
    schema_version: u16,
    transaction: Option<Transaction>,
    outbox: Outbox,
    waker: Waker,
    /// Input that it has sent and that has not run.
    input_bytes: usize,
    /// Memory that other parts of the service hold on its behalf.
    charged_bytes: usize,
    /// Whether its handshake had schema version 1. A newer client may also send single requests as version 1.
    pub knows_only_version_1: bool,
    /// Whether its requests about all keys mean those of every shard, which no one node can answer.
    pub means_whole_cluster: bool,
    /// Since when its unsent messages have been past the soft limit.
    pub behind_since_ms: Option<i64>,
    pub dump_terms: DumpTerms,
    pub profile: Profile,
}

impl Session {
    pub fn new(id: ClientId, protocol: Protocol, peer: Peer, user: Option<UserId>, now_ms: i64) -> Self {
        Self {
            id,
            protocol,
            user,
            is_subscriber: false,
            reads_from_replica: false,
            is_closing: false,
            is_owed_pushes: false,
            is_owed_feed: false,
            activity: Activity::Free,
            muted_replies: 0,
            scanner: Scanner::default(),
            schema_version: 0,
            transaction: None,
            outbox: Outbox::default(),
            waker: Waker::noop().clone(),
            input_bytes: 0,
            charged_bytes: 0,
            knows_only_version_1: false,
            means_whole_cluster: false,
            behind_since_ms: None,
            dump_terms: DumpTerms::default(),
            profile: Profile { peer, connected_ms: now_ms, last_active_ms: now_ms, ..Profile::default() },
        }
    }

    #[inline]
    pub fn id(&self) -> ClientId {
        self.id
    }

    #[inline]
    pub fn status(&self) -> Status {
        match (self.activity, self.outbox.pending()) {
            (_, 0) if self.is_closing => Status::Closed,
            _ if self.is_closing => Status::Closing,
            (Activity::Free, ..MAX_PENDING_BYTES) => Status::Ready,
            (Activity::Blocked, _) => Status::Waiting,
            _ => Status::Backlogged,
        }
    }

    /// Whether its next request may run, if there is room for the reply.
    #[inline]
    pub fn is_free(&self) -> bool {
        matches!(self.activity, Activity::Free) && !self.is_closing
    }

    #[inline]
    pub fn activity(&self) -> Activity {
        self.activity
    }

    /// Whether its request waits, for an entry or for the server.
    pub fn is_waiting(&self) -> bool {
        matches!(self.activity, Activity::Blocked | Activity::AwaitingServer { .. })
    }

    pub fn set_activity(&mut self, activity: Activity) {
        self.activity = activity;
    }

    pub fn is_closing(&self) -> bool {
        self.is_closing
    }

    /// Runs nothing more, and closes once its replies are sent.
    pub fn begin_closing(&mut self) {
        self.is_closing = true;
        if matches!(self.activity, Activity::AwaitingServer { .. }) {
            self.activity = Activity::Free;
        }
    }

    #[inline]
    pub fn protocol(&self) -> Protocol {
        self.protocol
    }

    pub fn set_protocol(&mut self, protocol: Protocol) {
        self.protocol = protocol;
    }

    #[inline]
    pub fn is_authenticated(&self) -> bool {
        self.user.is_some()
    }

    #[inline]
    pub fn user(&self) -> Option<UserId> {
        self.user
    }

    pub fn set_user(&mut self, user: Option<UserId>) {
        self.user = user;
    }

    #[inline]
    pub fn is_subscriber(&self) -> bool {
        self.is_subscriber
    }

    pub fn set_subscriber(&mut self, is_subscriber: bool) {
        self.is_subscriber = is_subscriber;
    }

    pub fn schema_version(&self) -> u16 {
        self.schema_version
    }

    #[inline]
    pub fn set_schema_version(&mut self, version: u16) {
        self.schema_version = version;
    }

    pub fn reads_from_replica(&self) -> bool {
        self.reads_from_replica
    }

    pub fn allow_replica_reads(&mut self, allow: bool) {
        self.reads_from_replica = allow;
    }

    #[inline]
    pub fn muted_replies(&self) -> u64 {
        self.muted_replies
    }

    pub fn mute_replies(&mut self, count: u64) {
        self.muted_replies = count;
    }

    /// Remembers how far a RESP request that has partly arrived was read.
    #[inline]
    pub fn scanner(&mut self) -> &mut Scanner {
        &mut self.scanner
    }

    #[inline]
    pub fn transaction(&self) -> Option<&Transaction> {
        self.transaction.as_ref()
    }

    #[inline]
    pub fn transaction_mut(&mut self) -> Option<&mut Transaction> {
        self.transaction.as_mut()
    }

    pub fn begin_transaction(&mut self) {
        self.transaction = Some(Transaction::default());
    }

    pub fn take_transaction(&mut self) -> Option<Transaction> {
        self.transaction.take()
    }

    pub fn set_owed_pushes(&mut self, is_owed: bool) {
        self.is_owed_pushes = is_owed;
    }

    pub fn set_owed_feed(&mut self, is_owed: bool) {
        self.is_owed_feed = is_owed;
    }

    /// Whether more output is made once it has taken what there is.
    #[inline]
    pub fn has_more_to_send(&self) -> bool {
        self.is_owed_pushes || self.is_owed_feed || matches!(self.activity, Activity::Streaming)
    }

    #[inline]
    pub fn wake(&self) {
        self.waker.wake_by_ref();
    }

    /// Output that it has yet to be sent.
    #[inline]
    pub fn pending_bytes(&self) -> usize {
        self.outbox.pending()
    }

    pub fn input_bytes(&self) -> usize {
        self.input_bytes
    }

    /// Records the end of a turn, which has left so much input.
    #[inline]
    pub fn finish_turn(&mut self, input_bytes: usize, now_ms: i64) {
        (self.input_bytes, self.profile.last_active_ms) = (input_bytes, now_ms);
    }

    /// Counts memory that another part keeps for it among its buffers.
    pub fn charge(&mut self, bytes: usize) {
        self.charged_bytes += bytes;
    }

    /// Undoes a [`charge`](Self::charge).
    pub fn refund(&mut self, bytes: usize) {
        self.charged_bytes -= bytes;
    }

    /// Drops its unsent replies, and stops counting its input.
    pub fn drop_buffers(&mut self) {
        (self.outbox, self.input_bytes) = (Outbox::default(), 0);
    }

    /// Its share of `--max-client-buffers`.
    #[inline]
    pub fn buffered_bytes(&self) -> usize {
        let queued = self.transaction.as_ref().map_or(0, Transaction::bytes);
        self.input_bytes + self.charged_bytes + self.outbox.len() + queued
    }
}
