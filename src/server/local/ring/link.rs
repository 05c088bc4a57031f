//! Moves one client's bytes between its rings and the service.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use tokio::io::{AsyncRead, ReadBuf};
use tokio::net::UnixStream;

use crate::ring::{Endpoint, Interest, MAX_RECORD_BYTES, doorbell};
use crate::server::clock;
use crate::service::{ClientId, Service, Status};

const MAX_IDLE_INPUT_BYTES: usize = 256 << 10;

pub struct Link {
    id: ClientId,
    endpoint: Endpoint,
    socket: UnixStream,
    /// That of the task which waits for the socket and for the service.
    waker: Waker,
    input: Input,
    /// What the last turn lacked.
    interest: Interest,
    /// Whether the socket has closed. What the client wrote before still runs.
    has_left: bool,
    pub is_done: bool,
    /// Whether the poller has it.
    pub is_awake: bool,
}

/// What has been copied out of the ring and not yet run: `bytes[start..end]`.
#[derive(Default)]
struct Input {
    bytes: Vec<u8>,
    start: usize,
    end: usize,
    /// Whether it may hold a whole request.
    is_runnable: bool,
}

impl Link {
    pub fn new(id: ClientId, endpoint: Endpoint, socket: UnixStream) -> Self {
        let (waker, input) = (Waker::noop().clone(), Input::default());
        let interest = Interest { record: true, room: false };
        Self {
            id,
            endpoint,
            socket,
            waker,
            input,
            interest,
            has_left: false,
            is_done: false,
            is_awake: false,
        }
    }

    /// Has this task woken by the doorbell, by the client leaving, and by the service.
    pub fn listen(&mut self, context: &mut Context<'_>) {
        self.waker.clone_from(context.waker());
        let mut room = [0; 256];
        while !self.has_left {
            let mut room = ReadBuf::new(&mut room);
            let Poll::Ready(outcome) = Pin::new(&mut self.socket).poll_read(context, &mut room) else {
                break;
            };
            self.has_left = outcome.is_err() || room.filled().is_empty();
        }
    }

    /// Takes in a record, runs it and sends the replies; returns whether there was anything to do.
    #[inline]
    pub fn turn(&mut self, service: &mut Service) -> bool {
        !self.is_done
            && self.try_turn(service).unwrap_or_else(|error| {
                tracing::warn!("closing client {}: {error}", self.id.serial);
                self.finish(service)
            })
    }

    #[inline]
    fn try_turn(&mut self, service: &mut Service) -> io::Result<bool> {
        let status = service.poll_status(self.id, &self.waker);
        self.interest.record = match status {
            Status::Closed => return Ok(self.finish(service)),
            Status::Waiting if self.has_left => return Ok(self.finish(service)),
            Status::Ready => !self.input.is_runnable,
            // A client that writes a whole pipeline before it reads must not be left waiting to write.
            Status::Backlogged => self.interest.room,
            Status::Waiting | Status::Closing => true,
        };
        let has_received = self.interest.record && self.input.receive(&mut self.endpoint)?;
        let runs = has_received || status == Status::Ready && self.input.is_runnable;
        if runs {
            self.input.run(service, self.id, status);
        } else if self.has_left && status == Status::Ready {
            return Ok(self.finish(service));
        }
        let has_sent = self.send(service)?;
        if self.endpoint.must_wake_peer() {
            doorbell::ring(&self.socket);
        }
        Ok(runs || has_sent)
    }

    #[inline]
    fn send(&mut self, service: &mut Service) -> io::Result<bool> {
        let output = service.output(self.id);
        let sent =
            if self.has_left || output.is_empty() { output.len() } else { self.endpoint.send(output)? };
        self.interest.room = sent < output.len();
        if sent > 0 {
            service.handle_sent(self.id, sent);
        }
        Ok(sent > 0)
    }

    #[cold]
    fn finish(&mut self, service: &mut Service) -> bool {
        // At once, so that a waiter which has left takes no entry.
        service.close(self.id);
        self.is_done = true;
        self.waker.wake_by_ref();
        false
    }

    pub fn wake_up(&mut self) {
        self.endpoint.wake_up();
        self.is_awake = true;
    }

    /// Stops being polled, unless the client has just done something. Only after a turn with nothing to do.
    pub fn fall_asleep(&mut self) {
        self.is_awake = !self.endpoint.fall_asleep(self.interest);
    }
}

impl Input {
    #[inline]
    fn receive(&mut self, endpoint: &mut Endpoint) -> io::Result<bool> {
        if self.bytes.len() - self.end < MAX_RECORD_BYTES {
            self.make_room();
        }
        let received = endpoint.receive(&mut self.bytes[self.end..])?;
        self.end += received;
        Ok(received > 0)
    }

    #[cold]
    fn make_room(&mut self) {
        // Moving only once half is spent keeps the copying linear.
        if self.start > self.end / 2 {
            self.bytes.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        self.bytes.resize(self.bytes.len().max(self.end + 2 * MAX_RECORD_BYTES), 0);
    }

    #[inline]
    fn run(&mut self, service: &mut Service, id: ClientId, status: Status) {
        if status == Status::Closing {
            self.start = self.end;
        }
        let consumed = service.handle_input(id, &self.bytes[self.start..self.end], clock::now_ms());
        self.start += consumed.bytes;
        self.is_runnable = !consumed.needs_input && self.start < self.end;
        // Only what is left counts towards the limit, so room that is mostly unused is given up.
        let left = self.end - self.start;
        if self.bytes.len() > MAX_IDLE_INPUT_BYTES.max(4 * left) {
            (self.bytes, self.start, self.end) = (self.bytes[self.start..self.end].to_vec(), 0, left);
        } else if left == 0 {
            (self.start, self.end) = (0, 0);
        }
    }
}
