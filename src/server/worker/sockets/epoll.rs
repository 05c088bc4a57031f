//! Sockets on tokio's readiness events, with a system call for each read and each write.

use std::collections::VecDeque;
use std::io;
use std::os::fd::OwnedFd;
use std::task::{Context, Poll, Waker};

use rustix::io::Errno;
use rustix::net::{SendFlags, Shutdown};
use tokio::io::unix::AsyncFd;

use super::{OnSent, Part, Sockets, Token, place, taken};
use crate::memory::Buffer;

const READ_BYTES: usize = 128 << 10;

pub struct Epoll {
    slots: Vec<Option<Socket>>,
    /// The sockets that may have something to read.
    readable: VecDeque<Token>,
    room: Buffer,
}

struct Socket {
    socket: AsyncFd<OwnedFd>,
    waker: Waker,
    is_receiving: bool,
    has_ended: bool,
    /// Whether it is in `readable`.
    is_queued: bool,
    is_full: bool,
}

impl Epoll {
    pub fn new() -> Self {
        Self { slots: Vec::new(), readable: VecDeque::new(), room: Buffer::default() }
    }

    /// Queues a socket if it is readable, and otherwise has its waker woken when it is.
    #[inline]
    fn watch(&mut self, token: Token) {
        let Some(socket) = &mut self.slots[token] else { return };
        if socket.is_receiving && !socket.has_ended && !socket.is_queued {
            socket.is_queued =
                socket.socket.poll_read_ready(&mut Context::from_waker(&socket.waker)).is_ready();
            self.readable.extend(socket.is_queued.then_some(token));
        }
    }
}

impl Socket {
    /// Returns whether there is news, which is then in `room`.
    #[inline]
    fn read(&mut self, room: &mut Vec<u8>) -> bool {
        room.clear();
        room.reserve_exact(READ_BYTES);
        let outcome = rustix::io::read(&self.socket, rustix::buffer::spare_capacity(room));
        // A short read has emptied the socket, which spares the call that would find nothing.
        if room.len() < READ_BYTES
            && let Poll::Ready(Ok(mut readiness)) =
                self.socket.poll_read_ready(&mut Context::from_waker(&self.waker))
        {
            readiness.clear_ready();
        }
        self.has_ended = room.is_empty() && outcome != Err(Errno::AGAIN);
        self.has_ended || !room.is_empty()
    }

    #[cold]
    fn await_room(&mut self) {
        self.is_full = true;
        let context = &mut Context::from_waker(&self.waker);
        if let Poll::Ready(Ok(mut readiness)) = self.socket.poll_write_ready(context) {
            readiness.clear_ready();
        }
        // A socket that has broken stays ready.
        if self.socket.poll_write_ready(context).is_ready() {
            self.waker.wake_by_ref();
        }
    }
}

impl Sockets for Epoll {
    fn add(&mut self, token: Token, socket: OwnedFd, waker: &Waker) -> io::Result<()> {
        // SAFETY: an `OwnedFd` keeps its one descriptor open for as long as it lives.
        let (socket, waker) = (unsafe { AsyncFd::register(socket) }?, waker.clone());
        let socket =
            Socket { socket, waker, is_receiving: true, has_ended: false, is_queued: false, is_full: false };
        place(&mut self.slots, token, socket);
        self.watch(token);
        Ok(())
    }

    fn remove(&mut self, token: Token) {
        if let Some(Socket { socket, .. }) = self.slots[token].take() {
            let _ = rustix::net::shutdown(&socket, Shutdown::Write);
        }
    }

    fn set_receiving(&mut self, token: Token, is_receiving: bool) {
        self.slots[token].iter_mut().for_each(|socket| socket.is_receiving = is_receiving);
        self.watch(token);
    }

    fn handle_woken(&mut self, token: Token) -> bool {
        self.watch(token);
        let Some(socket) = self.slots[token].as_mut().filter(|socket| socket.is_full) else { return false };
        socket.is_full = socket.socket.poll_write_ready(&mut Context::from_waker(&socket.waker)).is_pending();
        !socket.is_full
    }

    fn can_receive(&mut self) -> bool {
        !self.readable.is_empty()
    }

    fn poll_receivable(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.can_receive() { Poll::Ready(Ok(())) } else { Poll::Pending }
    }

    fn receive(&mut self, on_received: &mut dyn FnMut(Token, &[u8])) -> io::Result<()> {
        let Some(token) = self.readable.pop_front() else { return Ok(()) };
        if let Some(socket) = &mut self.slots[token]
            && std::mem::take(&mut socket.is_queued)
            && socket.is_receiving
        {
            if socket.read(&mut self.room.edit()) {
                on_received(token, &self.room);
            }
            self.watch(token);
        }
        Ok(())
    }

    fn send(&mut self, output: &[u8], parts: &[Part], on_sent: &mut OnSent<'_>) -> io::Result<()> {
        for part in parts.iter().filter(|part| !part.bytes.is_empty()) {
            let socket = self.slots[part.token].as_mut().expect("the token is in use");
            let sent = rustix::net::send(&socket.socket, &output[part.bytes.clone()], SendFlags::empty());
            let sent = taken(sent.map_err(io::Error::from));
            if sent.as_ref().is_ok_and(|&sent| sent < part.bytes.len()) {
                socket.await_room();
            }
            on_sent(part, sent);
        }
        Ok(())
    }

    /// Only the runtime hears of requests on these sockets.
    #[cfg(target_os = "linux")]
    fn ring_slice_ns(&self) -> u64 {
        50_000
    }
}
