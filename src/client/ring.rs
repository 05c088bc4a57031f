//! `ring:`. A client spins for a moment, then sleeps on the socket.

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use bumpalo::Bump;

use super::connection::Transport;
use super::socket::{Waitable, as_poll, wait_for};
use super::{Config, Error, Result, inbox};
use crate::protocol::limits::UNAUTHENTICATED_REQUEST;
use crate::ring::{Endpoint, Interest, Mapping, Side, doorbell};
use crate::sbe::Frame;
use crate::sbe::message::{Message, RingHello};

/// Most replies arrive within this many looks at the ring, and so cost no reading of the clock.
const LOOKS_PER_CLOCK_READ: usize = 128;
/// How often a client that spins for long looks whether the server is still there.
const LIVENESS: Duration = Duration::from_millis(10);

/// The server's answer to `RingHello`, as far as it has arrived.
#[derive(Default)]
pub struct Greeting {
    bytes: Vec<u8>,
    file: Option<OwnedFd>,
}

impl Greeting {
    pub fn request(config: &Config) -> Vec<u8> {
        let mut frame = Vec::new();
        let [user, password, client_name] = config.identity();
        RingHello { user, password, client_name, whole_cluster: Some(config.spans_shards()) }
            .encode(1, &mut frame);
        frame
    }

    /// Fails with `WouldBlock` until all of it is there.
    pub fn receive(&mut self, socket: impl AsFd) -> io::Result<()> {
        while let Ok(None) = Frame::parse(&self.bytes, &UNAUTHENTICATED_REQUEST) {
            let mut room = [0; 256];
            let (received @ 1.., file) = doorbell::receive_file(&socket, &mut room)? else {
                return Err(io::Error::new(ErrorKind::UnexpectedEof, "the server closed the connection"));
            };
            self.bytes.extend_from_slice(&room[..received]);
            self.file = self.file.take().or(file);
        }
        Ok(())
    }
}

/// The client's side of the rings, and its socket `S`.
pub struct Ring<S> {
    pub endpoint: Endpoint,
    pub socket: S,
    pub spin: Duration,
    /// Whether the socket has closed. What is in the ring can still be read.
    pub has_ended: bool,
}

impl<S: AsFd> Ring<S> {
    pub fn new(socket: S, greeting: Greeting, config: &Config) -> Result<Self> {
        inbox::decode(&greeting.bytes, &Bump::new())?;
        let file = greeting
            .file
            .ok_or_else(|| Error::malformed("no ring came with it; are too many files open?"))?;
        let endpoint = Endpoint::new(Mapping::open(file)?, Side::Client)?;
        Ok(Self { endpoint, socket, spin: config.spin, has_ended: false })
    }

    #[inline]
    pub fn send(&mut self, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let sent = if self.has_ended { 0 } else { self.endpoint.send(bytes)? };
        self.report(sent)
    }

    #[inline]
    pub fn receive(&mut self, room: &mut [u8]) -> Poll<io::Result<usize>> {
        let received = self.endpoint.receive(room)?;
        self.report(received)
    }

    #[inline]
    fn report(&mut self, moved: usize) -> Poll<io::Result<usize>> {
        if self.endpoint.must_wake_peer() {
            doorbell::ring(&self.socket);
        }
        if moved > 0 || self.has_ended { Poll::Ready(Ok(moved)) } else { Poll::Pending }
    }

    /// Spins for a few microseconds; returns whether that was enough.
    #[inline]
    fn spin_briefly(&mut self, interest: Interest) -> bool {
        (0..LOOKS_PER_CLOCK_READ).any(|_| {
            std::hint::spin_loop();
            self.endpoint.is_ready(interest)
        })
    }
}

impl Ring<UnixStream> {
    pub fn connect(config: &Config) -> Result<Self> {
        let (mut socket, mut greeting) = (UnixStream::connect(&config.address)?, Greeting::default());
        // A server that turns the client away may have closed already. Its reason can still be read.
        let _ = socket.write_all(&Greeting::request(config));
        socket.set_nonblocking(true)?;
        while as_poll(greeting.receive(&socket))?.is_pending() {
            if !wait_for(&socket, false, Some(config.connect_timeout))? {
                return Err(Error::timed_out());
            }
        }
        Self::new(socket, greeting, config)
    }

    #[cold]
    fn wait_long(&mut self, interest: Interest, timeout: Option<Duration>) -> io::Result<bool> {
        let (start, mut checked) = (Instant::now(), Duration::ZERO);
        while start.elapsed() < self.spin.min(timeout.unwrap_or(Duration::MAX)) {
            if start.elapsed() > checked + LIVENESS {
                checked += LIVENESS;
                self.hear_doorbell();
            }
            if self.has_ended || self.spin_briefly(interest) {
                return Ok(true);
            }
        }
        if !self.endpoint.fall_asleep(interest) {
            return Ok(true);
        }
        let has_rung =
            wait_for(&self.socket, false, timeout.map(|timeout| timeout.saturating_sub(start.elapsed())))?;
        self.endpoint.wake_up();
        self.hear_doorbell();
        Ok(has_rung)
    }

    fn hear_doorbell(&mut self) {
        self.has_ended |= matches!(as_poll(self.socket.read(&mut [0; 64])), Poll::Ready(Ok(0) | Err(_)));
    }
}

impl Transport for Ring<UnixStream> {
    fn poll_send(&mut self, _: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.send(bytes)
    }

    fn poll_receive(&mut self, _: &mut Context<'_>, room: &mut [u8]) -> Poll<io::Result<usize>> {
        self.receive(room)
    }

    fn socket(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl Waitable for Ring<UnixStream> {
    fn wait(&mut self, is_sending: bool, timeout: Option<Duration>) -> io::Result<bool> {
        let interest = Interest { record: true, room: is_sending };
        if self.spin_briefly(interest) { Ok(true) } else { self.wait_long(interest, timeout) }
    }
}
