//! Moves one client's bytes between its rings and the service.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, ReadBuf};
use tokio::net::UnixStream;
use tokio::sync::OwnedSemaphorePermit;

use super::Progress;
use crate::ring::{Endpoint, Interest, doorbell};
use crate::server::clock;
use crate::server::lock::ServiceLock;
use crate::server::worker::handle::{ConnectionWaker, Mail, Registration, Token};
use crate::server::worker::input::{Input, Spares};
use crate::service::{Service, Status};

/// A client that has been handed its rings.
pub struct Arrival {
    pub registration: Registration,
    pub endpoint: Endpoint,
    pub socket: UnixStream,
    /// Its share of the limit on rings.
    pub permit: OwnedSemaphorePermit,
}

pub struct Link {
    registration: Registration,
    endpoint: Endpoint,
    socket: UnixStream,
    _permit: OwnedSemaphorePermit,
    wake: ConnectionWaker,
    input: Input,
    /// As of its last turn.
    status: Status,
    /// What in the ring would give it something to do.
    interest: Interest,
    /// Whether it has something to do even so.
    needs_turn: bool,
    /// Whether the socket has closed. What the client wrote before still runs.
    has_left: bool,
    is_awake: bool,
}

impl Link {
    pub fn new(Arrival { registration, endpoint, socket, permit }: Arrival, token: Token) -> Self {
        Self {
            wake: ConnectionWaker::new(&registration, Mail::RingWoken, token),
            registration,
            endpoint,
            socket,
            _permit: permit,
            input: Input::default(),
            status: Status::Ready,
            interest: Interest { record: true, room: false },
            needs_turn: true,
            has_left: false,
            is_awake: false,
        }
    }

    /// Handles the doorbell, the client leaving, or news from the service; returns whether it was asleep.
    pub fn wake_up(&mut self) -> bool {
        self.wake.reset();
        let (context, mut room) = (&mut Context::from_waker(&self.wake.waker), [0; 4096]);
        let mut room = ReadBuf::new(&mut room);
        if !self.has_left
            && let Poll::Ready(outcome) = Pin::new(&mut self.socket).poll_read(context, &mut room)
        {
            self.has_left = outcome.is_err() || room.filled().is_empty();
            // One read for each wake-up, so that a client which floods the doorbell cannot starve the others.
            self.wake.waker.wake_by_ref();
        }
        self.endpoint.wake_up();
        self.needs_turn = !self.is_closed();
        !std::mem::replace(&mut self.is_awake, true)
    }

    /// Asks for the doorbell; returns false if the client has just done something.
    pub fn fall_asleep(&mut self) -> bool {
        self.is_awake = !self.endpoint.fall_asleep(self.interest);
        !self.is_awake
    }

    pub fn release_input(&mut self, spares: &mut Spares) {
        self.input.release(spares);
    }

    pub fn is_closed(&self) -> bool {
        self.status == Status::Closed
    }

    /// Takes in a record, runs it and sends the replies. It takes the lock only if there is something to do.
    #[inline]
    pub(super) fn poll(&mut self, lock: ServiceLock, record: &mut [u8], spares: &mut Spares) -> Progress {
        if !self.needs_turn && !self.endpoint.is_ready(self.interest) {
            return Progress::Idle;
        }
        let service = &mut *lock.lock();
        if let Err(error) = self.take_turn(service, record, spares) {
            tracing::warn!("closing client {}: {error}", self.registration.client.serial);
            self.close(service);
        }
        if service.committed_sequence() < service.sequence() { Progress::AwaitsLog } else { Progress::Busy }
    }

    #[inline]
    fn take_turn(&mut self, service: &mut Service, record: &mut [u8], spares: &mut Spares) -> io::Result<()> {
        let client = self.registration.client;
        let received = if self.interest.record { self.endpoint.receive(record)? } else { 0 };
        let is_drained = self.interest.record && received == 0;
        if self.status != Status::Closing {
            let run = |input: &[u8]| service.handle_input(client, input, clock::now_ms());
            self.input.push_and_run(&record[..received], spares, run);
        }
        // Sending can make the next slice of a long reply.
        let has_more_output =
            self.send(service)? && !self.interest.room && !service.output(client).is_empty();
        if self.endpoint.must_wake_peer() {
            doorbell::ring(&self.socket);
        }
        self.status = service.poll_status(client, &self.wake.waker);
        let can_run = self.status == Status::Ready && self.input.is_runnable();
        self.interest.record = match self.status {
            Status::Ready => !can_run,
            // A client that writes a whole pipeline before it reads must not be left waiting to write.
            Status::Backlogged => self.interest.room,
            Status::Waiting | Status::Closing | Status::Closed => true,
        };
        self.needs_turn = can_run || has_more_output || self.status == Status::Ready && self.has_left;
        let is_finished =
            self.status == Status::Waiting || self.status == Status::Ready && is_drained && !can_run;
        if self.status == Status::Closed || self.has_left && is_finished {
            self.close(service);
        }
        Ok(())
    }

    #[inline]
    fn send(&mut self, service: &mut Service) -> io::Result<bool> {
        let output = service.output(self.registration.client);
        let sent =
            if self.has_left || output.is_empty() { output.len() } else { self.endpoint.send(output)? };
        self.interest.room = sent < output.len();
        if sent > 0 {
            service.handle_sent(self.registration.client, sent);
        }
        Ok(sent > 0)
    }

    #[cold]
    fn close(&mut self, service: &mut Service) {
        self.registration.unregister(service);
        (self.status, self.needs_turn) = (Status::Closed, false);
        self.interest = Interest { record: false, room: false };
    }
}
