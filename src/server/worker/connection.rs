//! One socket's state between its bytes and the service. Nothing here makes a system call.

use std::ops::Range;
use std::sync::Arc;

use super::affinity::Affinity;
use super::handle::{ConnectionWaker, Handle, Mail, Registration, Token};
use super::input::{Input, Spares};
use super::tls::{self, Tls};
use crate::service::{self, Consumed, Loan, Service, Status};

/// A client whose requests cannot run yet is read from until it has this much waiting.
const READ_AHEAD_BYTES: usize = 64 << 10;
/// The most that one turn sends to one client, so that a fast reader cannot hold the thread.
const MAX_SEND_BYTES: usize = 256 << 10;

pub struct Connection {
    registration: Registration,
    pub wake: ConnectionWaker,
    input: Input,
    tls: Option<Box<Tls>>,
    affinity: Affinity,
    /// As of its last turn.
    status: Status,
    /// Output that the socket has taken since its last turn.
    sent_bytes: usize,
    /// Whether the socket has no room for more output.
    is_full: bool,
    /// Whether the client has finished writing.
    has_ended: bool,
    has_failed: bool,
    /// Whether its last turn left out output because the batch had no room.
    was_left_out: bool,
    /// Whether it is waiting for a turn.
    pub is_queued: bool,
    /// Whether the socket is being read.
    pub is_receiving: bool,
}

impl Connection {
    pub fn new(
        registration: Registration,
        token: Token,
        tls: Option<Tls>,
        received: &[u8],
        spares: &mut Spares,
    ) -> Self {
        let mut connection = Self {
            wake: ConnectionWaker::new(&registration, Mail::Woken, token),
            registration,
            input: Input::default(),
            tls: tls.map(Box::new),
            affinity: Affinity::default(),
            status: Status::Ready,
            sent_bytes: 0,
            is_full: false,
            has_ended: false,
            has_failed: false,
            was_left_out: false,
            is_queued: false,
            is_receiving: true,
        };
        connection.input.push(received, spares);
        // The handshake may have decrypted the first requests too.
        connection.handle_received(&[], spares);
        connection
    }

    /// If it is better served by another worker, registers it there and returns that worker.
    #[inline]
    pub fn begin_move(&mut self, first: &Arc<Handle>) -> Option<Arc<Handle>> {
        // Encryption runs outside the lock, so it gains from every thread. And only this thread's runtime will
        // report that a full socket has room again.
        if self.tls.is_some() || self.is_full {
            return None;
        }
        let worker = self.affinity.take_move(self.registration.worker(), first)?;
        self.registration.move_to(&worker);
        Some(worker)
    }

    /// Takes its place at the new worker. It needs a turn there, as wake-ups on the way were lost.
    pub fn finish_move(mut self, token: Token) -> Self {
        self.wake = ConnectionWaker::new(&self.registration, Mail::Woken, token);
        (self.is_queued, self.is_receiving) = (false, true);
        self
    }

    #[inline]
    pub fn handle_received(&mut self, bytes: &[u8], spares: &mut Spares) {
        let Some(tls) = &mut self.tls else { return self.input.push(bytes, spares) };
        match tls.decrypt(bytes, |plaintext| self.input.push(plaintext, spares)) {
            Ok(is_open) => self.has_ended |= !is_open,
            Err(_) => self.has_failed = true,
        }
    }

    pub fn handle_ended(&mut self) {
        self.has_ended = true;
    }

    pub fn handle_failure(&mut self) {
        self.has_failed = true;
    }

    pub fn handle_writable(&mut self) {
        self.is_full = false;
    }

    /// Records how much of what [`seal`](Self::seal) returned the socket took.
    #[inline]
    pub fn handle_sent(&mut self, offered: &[u8], taken: usize) {
        self.is_full = taken < offered.len();
        self.affinity.count_bytes(taken);
        self.sent_bytes += self.tls.as_mut().map_or(taken, |tls| tls.handle_sent(&offered[taken..]));
    }

    /// Starts its turn; returns the input to run, if any. Input that cannot run yet is passed too, so that the
    /// service counts it towards the limit on buffers.
    #[inline]
    pub fn start_turn(&self, service: &mut Service) -> Option<service::Input<'_>> {
        if self.sent_bytes > 0 {
            service.handle_sent(self.registration.client, self.sent_bytes);
        }
        let runs = self.input.is_runnable() && !self.has_failed && self.status != Status::Closing;
        runs.then(|| service::Input::new(self.registration.client, self.input.unread()))
    }

    #[inline]
    pub fn handle_consumed(&mut self, consumed: Consumed, turn_ns: u64) {
        self.input.consume(consumed);
        if consumed.bytes > 0 {
            self.affinity.count_bytes(consumed.bytes);
            self.affinity.count_turn(turn_ns);
        }
    }

    /// Ends its turn, and copies its output to `out`, up to a length of `limit`, or borrows it if it is long.
    /// The service keeps and counts that output until the next turn reports it sent, so nothing is lost if the
    /// socket takes only a part.
    #[inline]
    pub fn finish_turn(&mut self, service: &mut Service, out: &mut Vec<u8>, limit: usize) -> Option<Loan> {
        let client = self.registration.client;
        (self.sent_bytes, self.was_left_out) = (0, false);
        self.status =
            if self.has_failed { Status::Closed } else { service.poll_status(client, &self.wake.waker) };
        match self.status {
            Status::Closed => {
                self.registration.unregister(service);
                return None;
            }
            Status::Closing => self.input.clear(),
            Status::Ready if self.input.is_runnable() => {}
            // This wakes it for another turn.
            Status::Ready | Status::Waiting if self.has_ended => service.close(client),
            _ => {}
        }
        let most = match &self.tls {
            _ if self.is_full => return None,
            Some(tls) if !tls.is_flushed() => return None,
            Some(_) => tls::MAX_PLAINTEXT_BYTES,
            None => MAX_SEND_BYTES,
        };
        if self.tls.is_none()
            && let Some(mut loan) = service.lend_output(client)
        {
            loan.sendable.end = loan.sendable.end.min(loan.sendable.start + most);
            return Some(loan);
        }
        let output = service.output(client);
        if out.len() < limit {
            out.extend_from_slice(&output[..output.len().min(most)]);
        } else {
            self.was_left_out = !output.is_empty();
        }
        None
    }

    /// Where in `out` the bytes for the socket are, given where its turn put its output.
    #[inline]
    pub fn seal(&mut self, out: &mut Vec<u8>, output: Range<usize>) -> Range<usize> {
        let Some(tls) = &mut self.tls else { return output };
        let start = out.len();
        let sealed = match self.status {
            Status::Closed => tls.close(out),
            _ if self.is_full || output.is_empty() && !tls.has_records() => Ok(()),
            _ => tls.encrypt(out, output),
        };
        sealed.expect("writing to memory does not fail");
        start..out.len()
    }

    #[inline]
    pub fn is_lock_bound(&self) -> bool {
        self.affinity.is_lock_bound()
    }

    #[inline]
    pub fn is_closed(&self) -> bool {
        self.status == Status::Closed
    }

    /// Whether it has more to do without any further event.
    #[inline]
    pub fn needs_turn(&self) -> bool {
        self.was_left_out || self.status == Status::Ready && self.input.is_runnable()
    }

    /// Backpressure: reading stops while the server is what keeps requests from running. If it is the client
    /// that is behind, it may be writing a whole pipeline before it reads, and stopping would be a deadlock.
    #[inline]
    pub fn wants_input(&self) -> bool {
        let is_server_behind = match self.status {
            Status::Ready => self.input.is_runnable(),
            Status::Backlogged => !self.is_full,
            Status::Waiting | Status::Closing | Status::Closed => false,
        };
        !is_server_behind || self.input.unread().len() < READ_AHEAD_BYTES
    }

    #[inline]
    pub fn release_input(&mut self, spares: &mut Spares) {
        self.input.release(spares);
    }
}
