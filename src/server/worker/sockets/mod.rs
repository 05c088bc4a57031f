//! One thread's sockets. tokio says which are ready, and a [`Backend`] reads and writes a batch of them.

mod backend;
#[cfg(target_os = "linux")]
mod uring;

use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, OwnedFd};
use std::task::{Context, Poll, Waker};

use arrayvec::ArrayVec;
pub use backend::{Backend, Calls, MAX_CALLS};
use rustix::io::Errno;
use rustix::net::Shutdown;
use tokio::io::unix::AsyncFd;

use super::handle::Token;
use crate::memory::Buffer;

/// The most sockets that are read at once. That is enough to overlap their requests' cache misses, and few
/// enough for the sockets to be in the cache still when the replies go out.
const MAX_READS: usize = 32;
/// The size of the buffer that the reads of one batch share.
const ROOM_BYTES: usize = 128 << 10;
/// Not a power of two, or the starts of all shares would compete for a few sets of the cache.
const MIN_SHARE_BYTES: usize = (2 << 10) + 64;

/// One connection's bytes in a batch's output.
pub struct Part {
    pub token: Token,
    pub bytes: Range<usize>,
}

/// No call waits. An error that a call returns is the system's; a socket's own go to the callbacks.
pub struct Sockets {
    calls: Calls,
    slots: Vec<Option<Socket>>,
    /// The sockets that may have something to read.
    readable: VecDeque<Token>,
    room: Buffer,
}

struct Socket {
    socket: AsyncFd<OwnedFd>,
    waker: Waker,
    /// The room that its next read asks for, going by its last.
    share_bytes: usize,
    is_receiving: bool,
    has_ended: bool,
    /// Whether it is in `readable`.
    is_queued: bool,
    is_full: bool,
}

impl Socket {
    /// Takes the outcome of a read into `room_bytes`; returns its length, or `None` if the stream has ended.
    #[inline]
    fn handle_read(&mut self, outcome: Result<usize, Errno>, room_bytes: usize) -> Option<usize> {
        let length = outcome.unwrap_or(0);
        // A short read means that the socket is empty, which saves a further read that would get EAGAIN.
        if length < room_bytes
            && let Poll::Ready(Ok(mut readiness)) =
                self.socket.poll_read_ready(&mut Context::from_waker(&self.waker))
        {
            readiness.clear_ready();
        }
        self.share_bytes = (2 * length).clamp(MIN_SHARE_BYTES, ROOM_BYTES);
        self.has_ended = length == 0 && outcome != Err(Errno::AGAIN);
        (!self.has_ended).then_some(length)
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

impl Sockets {
    pub fn new(calls: Calls) -> Self {
        Self { calls, slots: Vec::new(), readable: VecDeque::new(), room: Buffer::default() }
    }

    /// Starts to read a socket. When `waker` is woken, call [`handle_woken`](Self::handle_woken).
    pub fn add(&mut self, token: Token, socket: OwnedFd, waker: &Waker) -> io::Result<()> {
        // SAFETY: an `OwnedFd` keeps its one descriptor open for as long as it lives.
        let socket = unsafe { AsyncFd::register(socket) }?;
        self.slots.resize_with(self.slots.len().max(token + 1), || None);
        self.slots[token] = Some(Socket {
            socket,
            waker: waker.clone(),
            share_bytes: MIN_SHARE_BYTES,
            is_receiving: true,
            has_ended: false,
            is_queued: false,
            is_full: false,
        });
        self.watch(token);
        Ok(())
    }

    /// Gives up a socket. Nothing more is reported of it, so its token may be used again at once.
    pub fn remove(&mut self, token: Token) -> OwnedFd {
        self.slots[token].take().expect("the token is in use").socket.into_inner()
    }

    /// Removes a socket, and closes it.
    pub fn close(&mut self, token: Token) {
        let _ = rustix::net::shutdown(self.remove(token), Shutdown::Write);
    }

    /// Pauses or resumes reading.
    pub fn set_receiving(&mut self, token: Token, is_receiving: bool) {
        self.socket_mut(token).is_receiving = is_receiving;
        self.watch(token);
    }

    /// Returns whether a socket that was full has room again.
    #[inline]
    pub fn handle_woken(&mut self, token: Token) -> bool {
        self.watch(token);
        let Some(socket) = self.slots[token].as_mut().filter(|socket| socket.is_full) else { return false };
        socket.is_full = socket.socket.poll_write_ready(&mut Context::from_waker(&socket.waker)).is_pending();
        !socket.is_full
    }

    /// Whether a coming [`receive`](Self::receive) will report on this socket.
    #[inline]
    pub fn will_read(&self, token: Token) -> bool {
        self.slots[token].as_ref().is_some_and(|socket| socket.is_queued && socket.is_receiving)
    }

    /// Whether [`receive`](Self::receive) has something to do.
    #[inline]
    pub fn can_receive(&self) -> bool {
        !self.readable.is_empty()
    }

    /// Reads a batch of sockets, and passes on what each had, or `None` if its stream has ended or broken.
    pub fn receive(&mut self, mut on_received: impl FnMut(Token, Option<&[u8]>)) -> io::Result<()> {
        let shares = self.share_room();
        let mut room = self.room.edit();
        room.resize(ROOM_BYTES, 0);
        let outcomes = self.calls.read(&mut room, &with_sockets(&self.slots, shares.iter()))?;
        drop(room);
        for (Part { token, bytes }, outcome) in shares.into_iter().zip(outcomes) {
            let length = self.socket_mut(token).handle_read(outcome, bytes.len());
            on_received(token, length.map(|length| &self.room[bytes][..length]));
            self.watch(token);
        }
        Ok(())
    }

    /// Sends each part that is not empty, and reports how much of it the socket took. One that did not take
    /// all is full, and its waker is woken when it has room.
    pub fn send(
        &mut self,
        output: &[u8],
        parts: &[Part],
        mut on_sent: impl FnMut(&Part, Result<usize, Errno>),
    ) -> io::Result<()> {
        let parts = parts.iter().filter(|part| !part.bytes.is_empty());
        let outcomes = self.calls.send(output, &with_sockets(&self.slots, parts.clone()))?;
        for (part, outcome) in parts.zip(outcomes) {
            let taken = if outcome == Err(Errno::AGAIN) { Ok(0) } else { outcome };
            if taken.is_ok_and(|taken| taken < part.bytes.len()) {
                self.socket_mut(part.token).await_room();
            }
            on_sent(part, taken);
        }
        Ok(())
    }

    /// Takes the next readable sockets, each with its part of the room. The last gets all that is left.
    #[inline]
    fn share_room(&mut self) -> ArrayVec<Part, MAX_READS> {
        let (mut shares, mut start) = (ArrayVec::<Part, MAX_READS>::new(), 0);
        while !shares.is_full()
            && let Some(&token) = self.readable.front()
        {
            if let Some(socket) = self.slots[token].as_mut().filter(|socket| socket.is_queued) {
                let end = start + socket.share_bytes;
                if end > ROOM_BYTES {
                    break;
                }
                socket.is_queued = false;
                if socket.is_receiving {
                    shares.push(Part { token, bytes: std::mem::replace(&mut start, end)..end });
                }
            }
            self.readable.pop_front();
        }
        shares.last_mut().into_iter().for_each(|last| last.bytes.end = ROOM_BYTES);
        shares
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

    #[inline]
    fn socket_mut(&mut self, token: Token) -> &mut Socket {
        self.slots[token].as_mut().expect("the token is in use")
    }
}

#[inline]
fn with_sockets<'s, 'p>(
    slots: &'s [Option<Socket>],
    parts: impl Iterator<Item = &'p Part>,
) -> ArrayVec<backend::Call<'s>, MAX_CALLS> {
    let socket = |token: Token| slots[token].as_ref().expect("the token is in use").socket.as_fd();
    parts.map(|part| backend::Call { socket: socket(part.token), bytes: part.bytes.clone() }).collect()
}
