//! One thread's sockets, served in batches: receive, take one turn at the service for them all, send.

use std::collections::VecDeque;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use arrayvec::ArrayVec;

use super::connection::Connection;
use super::handle::{Arrival, Handle, Mail, Token};
use super::input::Spares;
use super::sockets::{MAX_CALLS, Part, Sockets};
use super::table::Table;
use super::tls::Tls;
use crate::memory::Buffer;
use crate::server::clock;
use crate::server::lock::ServiceLock;
use crate::service::Loan;

/// The most connections in one batch.
const BATCH: usize = MAX_CALLS;
/// With this much output in a batch, the rest waits for the next.
const ENOUGH_OUTPUT_BYTES: usize = 256 << 10;

pub struct Connections {
    /// The first thread's worker.
    first: Arc<Handle>,
    sockets: Sockets,
    table: Table<Connection>,
    queues: Queues,
    /// The batch, with each one's output.
    batch: Vec<Part>,
    output: Buffer,
    /// The output that is not in `output`, each with its place in the batch.
    loans: Vec<(usize, Loan)>,
}

/// The connections that need a turn, in order. Lock-bound ones are in the second queue, and get batches of their
/// own, so that the others' replies do not wait for their long turns.
type Queues = [VecDeque<Token>; 2];

#[inline]
fn enqueue(queues: &mut Queues, token: Token, connection: &mut Connection) {
    if !std::mem::replace(&mut connection.is_queued, true) {
        queues[usize::from(connection.is_lock_bound())].push_back(token);
    }
}

impl Connections {
    pub fn new(first: Arc<Handle>, sockets: Sockets) -> Self {
        let (table, queues, batch, output, loans) = Default::default();
        Self { first, sockets, table, queues, batch, output, loans }
    }

    pub fn add(&mut self, Arrival { registration, socket, tls, received }: Arrival, spares: &mut Spares) {
        self.insert(socket, |token| {
            Connection::new(registration, token, tls.map(Tls::new), &received, spares)
        });
    }

    /// Takes over a connection from another worker.
    pub fn add_moved(&mut self, (connection, socket): (Connection, OwnedFd)) {
        self.insert(socket, |token| connection.finish_move(token));
    }

    fn insert(&mut self, socket: OwnedFd, create: impl FnOnce(Token) -> Connection) {
        let (token, connection) = self.table.insert(create);
        match self.sockets.add(token, socket, &connection.wake.waker) {
            Ok(()) => enqueue(&mut self.queues, token, connection),
            Err(error) => {
                tracing::warn!("cannot serve a connection: {error}");
                self.table.remove(token);
            }
        }
    }

    #[inline]
    pub fn handle_woken(&mut self, token: Token) {
        let Some(connection) = self.table.get_mut(token) else { return };
        connection.wake.reset();
        if self.sockets.handle_woken(token) {
            connection.handle_writable();
        }
        // One that is about to be read gets its turn after that.
        if !self.sockets.will_read(token) {
            enqueue(&mut self.queues, token, connection);
        }
    }

    /// Whether [`serve_batch`](Self::serve_batch) has something to do.
    #[inline]
    pub fn has_work(&self) -> bool {
        self.queues.iter().any(|queue| !queue.is_empty()) || self.sockets.can_receive()
    }

    #[cfg(target_os = "linux")]
    pub fn is_empty(&self) -> bool {
        self.table.is_empty()
    }

    pub fn serve_batch(&mut self, lock: ServiceLock, spares: &mut Spares) -> io::Result<()> {
        self.receive(spares)?;
        for queue in 0..self.queues.len() {
            if !self.queues[queue].is_empty() {
                self.take_turn(queue, lock);
                self.send(spares)?;
            }
        }
        Ok(())
    }

    fn receive(&mut self, spares: &mut Spares) -> io::Result<()> {
        if !self.sockets.can_receive() {
            return Ok(());
        }
        self.sockets.receive(|token, bytes| {
            let connection = &mut self.table[token];
            match bytes {
                None => connection.handle_ended(),
                Some([]) => {}
                Some(bytes) => connection.handle_received(bytes, spares),
            }
            enqueue(&mut self.queues, token, connection);
        })
    }

    /// The only part that other threads wait for. It is never inlined, so that a profile shows its share.
    #[inline(never)]
    fn take_turn(&mut self, queue: usize, lock: ServiceLock) {
        let queue = &mut self.queues[queue];
        let tokens: ArrayVec<Token, BATCH> = queue.drain(..queue.len().min(BATCH)).collect();
        let (mut inputs, mut runners) = (ArrayVec::<_, BATCH>::new(), ArrayVec::<Token, BATCH>::new());
        let mut output = self.output.edit();
        output.clear();
        self.batch.clear();

        let mut service = lock.lock();
        for &token in &tokens {
            if let Some(input) = self.table[token].start_turn(&mut service) {
                inputs.push(input);
                runners.push(token);
            }
        }
        if !inputs.is_empty() {
            service.handle_inputs(&mut inputs, clock::now_ms());
        }
        let consumed: ArrayVec<_, BATCH> =
            inputs.iter().map(|input| (input.consumed, input.turn_ns)).collect();
        drop(inputs);
        for (&token, &(consumed, turn_ns)) in runners.iter().zip(&consumed) {
            self.table[token].handle_consumed(consumed, turn_ns);
        }
        for &token in &tokens {
            let start = output.len();
            let loan = self.table[token].finish_turn(&mut service, &mut output, ENOUGH_OUTPUT_BYTES);
            self.loans.extend(loan.map(|loan| (self.batch.len(), loan)));
            self.batch.push(Part { token, bytes: start..output.len() });
        }
    }

    fn send(&mut self, spares: &mut Spares) -> io::Result<()> {
        let mut output = self.output.edit();
        for Part { token, bytes } in &mut self.batch {
            *bytes = self.table[*token].seal(&mut output, bytes.clone());
        }
        let mut send = |output: &[u8], parts: &[Part]| {
            self.sockets.send(output, parts, |part, taken| match taken {
                Ok(taken) => self.table[part.token].handle_sent(&output[part.bytes.clone()], taken),
                Err(_) => self.table[part.token].handle_failure(),
            })
        };
        send(&output, &self.batch)?;
        for (place, Loan { buffer, sendable }) in self.loans.drain(..) {
            self.batch[place].bytes = sendable;
            send(&buffer, &self.batch[place..=place])?;
        }
        // Those that sent come last, so that any whose output had no room goes first in the next batch.
        for has_sent in [false, true] {
            for &Part { token, .. } in self.batch.iter().filter(|part| part.bytes.is_empty() != has_sent) {
                let connection = &mut self.table[token];
                if connection.is_closed() {
                    self.sockets.close(token);
                    self.table.remove(token);
                    continue;
                }
                if let Some(worker) = connection.begin_move(&self.first) {
                    let moved = (self.table.remove(token), self.sockets.remove(token));
                    worker.mailbox.post(Mail::Moved(Box::new(moved)));
                    continue;
                }
                if connection.wants_input() != connection.is_receiving {
                    connection.is_receiving = !connection.is_receiving;
                    self.sockets.set_receiving(token, connection.is_receiving);
                }
                if !connection.needs_turn() {
                    connection.release_input(spares);
                }
                connection.is_queued = false;
                // The service learns in the next turn what was sent.
                if has_sent || connection.needs_turn() {
                    enqueue(&mut self.queues, token, connection);
                }
            }
        }
        Ok(())
    }
}
