use std::cell::Cell;
use std::task::Waker;

use arrayvec::ArrayVec;

use super::blocking::Wait;
use super::cluster::Reach;
use super::outbox::Outbox;
use super::stream::Stream;
use super::top::Top;
use super::transaction::{Transaction, WatchedKey};
use crate::gateway::{RespVersion, Scanner};

/// With this much unsent, a client's further requests wait in its input, which is usually the smaller.
pub const MAX_PENDING_BYTES: usize = 256 << 10;

/// One connection, for as long as the service runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClientId {
    /// What CLIENT ID replies; later clients have higher ones.
    pub serial: u64,
    slot: u32,
}

/// What a connection speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// Redis's protocol.
    Resp(RespVersion),
    /// SBE frames.
    Sbe,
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
    /// Nothing more.
    Closing,
    /// Close now.
    Closed,
}

pub struct Session {
    pub id: ClientId,
    pub protocol: Protocol,
    pub peer: Peer,
    pub name: Vec<u8>,
    pub library_name: Vec<u8>,
    pub library_version: Vec<u8>,
    pub connected_ms: i64,
    pub last_active_ms: i64,
    /// A place in the command table.
    pub last_command: Option<usize>,
    pub authenticated: bool,
    /// The schema version of the frame that is being answered, and its correlation id.
    pub schema_version: u16,
    pub correlation_id: u64,
    pub reads_from_replica: bool,
    /// How many replies CLIENT REPLY still has to drop.
    pub muted_replies: u64,
    pub closing: bool,
    pub scanner: Scanner,
    pub input_bytes: usize,
    pub outbox: Outbox,
    pub waker: Waker,
    pub transaction: Option<Transaction>,
    /// In a cluster, what the requests in the transaction touch.
    pub transaction_reach: Cell<Reach>,
    pub watched: Vec<WatchedKey>,
    pub watched_bytes: usize,
    pub wait: Option<Wait>,
    pub stream: Option<Stream>,
    pub tops: Vec<Top>,
    /// Its share of `Sessions::buffered_bytes`.
    counted_bytes: usize,
}

impl Session {
    pub fn new(id: ClientId, protocol: Protocol, peer: Peer, authenticated: bool, now_ms: i64) -> Self {
        Self {
            id,
            protocol,
            peer,
            name: Vec::new(),
            library_name: Vec::new(),
            library_version: Vec::new(),
            connected_ms: now_ms,
            last_active_ms: now_ms,
            last_command: None,
            authenticated,
            schema_version: 0,
            correlation_id: 0,
            reads_from_replica: false,
            muted_replies: 0,
            closing: false,
            scanner: Scanner::default(),
            input_bytes: 0,
            outbox: Outbox::default(),
            waker: Waker::noop().clone(),
            transaction: None,
            transaction_reach: Cell::default(),
            watched: Vec::new(),
            watched_bytes: 0,
            wait: None,
            stream: None,
            tops: Vec::new(),
            counted_bytes: 0,
        }
    }

    #[inline]
    pub fn status(&self) -> Status {
        match self.outbox.pending() {
            0 if self.closing => Status::Closed,
            _ if self.closing => Status::Closing,
            _ if matches!(self.wait, Some(Wait::Pop(_))) => Status::Waiting,
            _ if self.wait.is_some() || self.stream.is_some() => Status::Backlogged,
            MAX_PENDING_BYTES.. => Status::Backlogged,
            _ => Status::Ready,
        }
    }

    /// Takes back the reply that was written from `offset` on, if the client has asked not to get it.
    #[inline]
    pub fn drop_muted_reply(&mut self, out: &mut Vec<u8>, offset: usize) {
        if self.muted_replies > 0 && out.len() > offset {
            self.muted_replies -= 1;
            out.truncate(offset);
        }
    }

    #[inline]
    pub fn buffered_bytes(&self) -> usize {
        self.input_bytes
            + self.watched_bytes
            + self.outbox.bytes.len()
            + self.transaction.as_ref().map_or(0, Transaction::bytes)
    }
}

#[derive(Default)]
pub struct Sessions {
    slots: Vec<Option<Box<Session>>>,
    free_slots: Vec<u32>,
    last_serial: u64,
    /// What all clients' buffers hold, as of when each was last put back.
    pub buffered_bytes: usize,
    pub spare_buffer: Vec<u8>,
    /// The few clients whose unsent replies may sit in a far larger buffer, as unused room is not counted.
    roomy: ArrayVec<ClientId, 4>,
}

impl Sessions {
    pub fn len(&self) -> usize {
        self.slots.len() - self.free_slots.len()
    }

    pub fn insert(&mut self, create: impl FnOnce(ClientId) -> Session) -> ClientId {
        let slot = self.free_slots.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() as u32 - 1
        });
        self.last_serial += 1;
        let id = ClientId { serial: self.last_serial, slot };
        self.put_back(Box::new(create(id)));
        id
    }

    pub fn remove(&mut self, id: ClientId) {
        if let Some(session) = self.take(id) {
            self.buffered_bytes -= session.counted_bytes;
            self.free_slots.push(id.slot);
        }
    }

    #[inline]
    pub fn get_mut(&mut self, id: ClientId) -> Option<&mut Session> {
        self.slots[id.slot as usize].as_deref_mut().filter(|session| session.id == id)
    }

    /// All but one that is lent out.
    pub fn iter(&self) -> impl Iterator<Item = &Session> {
        self.slots.iter().filter_map(Option::as_deref)
    }

    #[inline]
    pub fn take(&mut self, id: ClientId) -> Option<Box<Session>> {
        self.slots[id.slot as usize].take_if(|session| session.id == id)
    }

    #[inline]
    pub fn put_back(&mut self, mut session: Box<Session>) {
        session.outbox.trim(&mut self.spare_buffer);
        if session.outbox.is_roomy() && !self.roomy.contains(&session.id) {
            self.make_way_for_roomy(session.id);
        }
        self.buffered_bytes = self.buffered_bytes - session.counted_bytes + session.buffered_bytes();
        session.counted_bytes = session.buffered_bytes();
        let slot = session.id.slot as usize;
        self.slots[slot] = Some(session);
    }

    fn make_way_for_roomy(&mut self, id: ClientId) {
        let earliest = self.roomy.is_full().then(|| self.roomy.remove(0));
        if let Some(session) = earliest.and_then(|id| self.get_mut(id)) {
            session.outbox.tighten();
        }
        self.roomy.push(id);
    }
}
