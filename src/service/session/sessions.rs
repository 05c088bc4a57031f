//! All sessions, the memory that they hold together, and the replies that wait for the log.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::{Deref, DerefMut, Index};
use std::task::Waker;

use arrayvec::ArrayVec;

use super::outbox::{Loan, keep_larger};
use super::{ClientId, Profile, Session, Status};
use crate::memory::Buffer;

#[derive(Default)]
pub struct Sessions {
    slots: Vec<Option<Box<Session>>>,
    free_slots: Vec<u32>,
    last_serial: u64,
    buffered_bytes: usize,
    /// Replies are written into one large buffer, so that it stays in the cache.
    spare_buffer: Buffer,
    /// Spare capacity does not count towards the limit, so only these few clients may keep a large empty buffer.
    roomy: ArrayVec<ClientId, 4>,
    /// Clients with replies that wait for a log record, the earliest record first.
    awaiting_commit: BinaryHeap<Reverse<(u64, ClientId)>>,
}

/// A session that is being changed. What it holds is counted again when this is dropped.
pub struct SessionMut<'a> {
    session: &'a mut Session,
    counted_bytes: usize,
    total_bytes: &'a mut usize,
}

#[inline(always)]
fn find(slots: &mut [Option<Box<Session>>], id: ClientId) -> Option<&mut Session> {
    slots[id.slot as usize].as_deref_mut().filter(|session| session.id.serial == id.serial)
}

const GONE: &str = "no part remembers a client that has disconnected";

impl Sessions {
    pub fn len(&self) -> usize {
        self.slots.len() - self.free_slots.len()
    }

    /// What all clients' buffers hold.
    #[inline]
    pub fn buffered_bytes(&self) -> usize {
        self.buffered_bytes
    }

    pub fn insert(&mut self, create: impl FnOnce(ClientId) -> Session) -> ClientId {
        let slot = self.free_slots.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() as u32 - 1
        });
        self.last_serial += 1;
        let id = ClientId { serial: self.last_serial, slot };
        self.slots[slot as usize] = Some(Box::new(create(id)));
        id
    }

    pub fn remove(&mut self, id: ClientId) {
        self.buffered_bytes -= self[id].buffered_bytes();
        self.slots[id.slot as usize] = None;
        self.free_slots.push(id.slot);
    }

    #[inline]
    pub fn get(&self, id: ClientId) -> Option<&Session> {
        self.slots[id.slot as usize].as_deref().filter(|session| session.id.serial == id.serial)
    }

    #[inline]
    pub fn contains(&self, id: ClientId) -> bool {
        self.get(id).is_some()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Session> {
        self.slots.iter().filter_map(Option::as_deref)
    }

    pub fn ids_where(&self, condition: impl Fn(&Session) -> bool) -> Vec<ClientId> {
        self.iter().filter(|session| condition(session)).map(Session::id).collect()
    }

    /// The way to change a session.
    #[inline(always)]
    pub fn edit(&mut self, id: ClientId) -> SessionMut<'_> {
        let session = find(&mut self.slots, id).expect(GONE);
        SessionMut { counted_bytes: session.buffered_bytes(), session, total_bytes: &mut self.buffered_bytes }
    }

    /// A profile holds nothing that is counted.
    #[inline(always)]
    pub fn profile_mut(&mut self, id: ClientId) -> &mut Profile {
        &mut find(&mut self.slots, id).expect(GONE).profile
    }

    #[inline]
    pub fn poll_status(&mut self, id: ClientId, waker: &Waker) -> Status {
        let Some(session) = find(&mut self.slots, id) else { return Status::Closed };
        session.waker.clone_from(waker);
        session.status()
    }

    /// An empty buffer for replies, to be passed to [`deliver`](Self::deliver).
    #[inline]
    pub fn take_buffer(&mut self) -> Buffer {
        std::mem::take(&mut self.spare_buffer)
    }

    /// Takes back the reply that was written from `offset` on, if the client has asked not to get it.
    #[inline]
    pub fn drop_muted_reply(&mut self, id: ClientId, out: &mut Vec<u8>, offset: usize) {
        if self[id].muted_replies > 0 && out.len() > offset {
            self.edit(id).muted_replies -= 1;
            out.truncate(offset);
        }
    }

    /// Queues replies for a client. They are held until the log record `awaited`, if any, is committed.
    #[inline]
    pub fn deliver(&mut self, id: ClientId, mut replies: Buffer, awaited: Option<u64>) {
        let (is_held, is_roomy) = {
            let outbox = &mut self.edit(id).outbox;
            (outbox.append(&mut replies, awaited), outbox.is_roomy())
        };
        keep_larger(&mut self.spare_buffer, &mut replies);
        if let Some(sequence) = awaited.filter(|_| is_held) {
            self.awaiting_commit.push(Reverse((sequence, id)));
        }
        if is_roomy {
            self.allow_room(id);
        }
    }

    /// The bytes that may be sent to a client, now that the log is safe up to `committed`.
    #[inline]
    pub fn output(&mut self, id: ClientId, committed: u64) -> &[u8] {
        find(&mut self.slots, id).map_or(&[], |session| session.outbox.sendable(committed))
    }

    /// The same bytes without a copy, if they are many.
    #[inline]
    pub fn lend_output(&mut self, id: ClientId, committed: u64) -> Option<Loan> {
        find(&mut self.slots, id)?.outbox.lend(committed)
    }

    /// Records that the first `bytes` of a client's output have been sent.
    #[inline]
    pub fn handle_sent(&mut self, id: ClientId, bytes: usize) -> Option<&Session> {
        let outbox = &mut find(&mut self.slots, id)?.outbox;
        self.buffered_bytes -= outbox.advance(bytes, &mut self.spare_buffer);
        if outbox.is_roomy() {
            self.allow_room(id);
        }
        self.get(id)
    }

    /// Wakes the clients whose replies waited for a record up to `committed`.
    pub fn wake_committed(&mut self, committed: u64) {
        while self.awaiting_commit.peek().is_some_and(|&Reverse((awaited, _))| awaited <= committed)
            && let Some(Reverse((_, client))) = self.awaiting_commit.pop()
        {
            self.get(client).into_iter().for_each(Session::wake);
        }
    }

    /// The clients that have replies waiting for the log. No commit will wake them after this.
    pub fn take_awaiting_commit(&mut self) -> Vec<ClientId> {
        let clients =
            std::mem::take(&mut self.awaiting_commit).into_iter().map(|Reverse((_, client))| client);
        clients.filter(|&client| self.contains(client)).collect()
    }

    /// Lets a client keep its spare capacity. If too many do, the one that has kept it longest shrinks.
    fn allow_room(&mut self, id: ClientId) {
        if self.roomy.contains(&id) {
            return;
        }
        let earliest = self.roomy.is_full().then(|| self.roomy.remove(0));
        if let Some(session) = earliest.and_then(|id| find(&mut self.slots, id)) {
            session.outbox.tighten();
        }
        self.roomy.push(id);
    }
}

impl Index<ClientId> for Sessions {
    type Output = Session;

    #[inline(always)]
    fn index(&self, id: ClientId) -> &Session {
        self.get(id).expect(GONE)
    }
}

impl Deref for SessionMut<'_> {
    type Target = Session;

    #[inline(always)]
    fn deref(&self) -> &Session {
        self.session
    }
}

impl DerefMut for SessionMut<'_> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Session {
        self.session
    }
}

impl Drop for SessionMut<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        *self.total_bytes = *self.total_bytes - self.counted_bytes + self.session.buffered_bytes();
    }
}
