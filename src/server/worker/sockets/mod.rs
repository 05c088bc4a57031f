//! The two ways to move bytes through one thread's sockets, behind one interface.

#[cfg(target_os = "linux")]
mod buffers;
mod epoll;
#[cfg(target_os = "linux")]
mod uring;

use std::io;
use std::ops::Range;
use std::os::fd::OwnedFd;
use std::task::{Context, Poll, Waker};

use anyhow::{Context as _, Result};

use super::handle::Token;

/// How the server reads and writes its sockets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    /// Linux's io_uring, from version 6.1.
    Uring,
    /// tokio's sockets, which use kqueue where there is no epoll.
    Epoll,
}

/// One connection's bytes in a batch's output.
pub struct Part {
    pub token: Token,
    pub bytes: Range<usize>,
}

/// No call waits. An error that a call returns is the system's; a socket's own go to the callbacks.
pub trait Sockets: Send {
    /// Starts to read a socket. When `waker` is woken, call [`handle_woken`](Self::handle_woken).
    fn add(&mut self, token: Token, socket: OwnedFd, waker: &Waker) -> io::Result<()>;

    /// Closes a socket. Nothing more is reported of it, so its token may be used again at once.
    fn remove(&mut self, token: Token);

    /// Pauses or resumes reading. Bytes that are on their way still arrive.
    fn set_receiving(&mut self, token: Token, is_receiving: bool);

    /// Returns whether a socket that was full has room again.
    fn handle_woken(&mut self, token: Token) -> bool;

    /// Whether [`receive`](Self::receive) has something to do. It makes no system call.
    fn can_receive(&mut self) -> bool;

    /// Ready when it has, unless a socket's own waker is woken instead.
    fn poll_receivable(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>>;

    /// Passes on some of what has arrived. No bytes mean that the stream has ended or broken.
    fn receive(&mut self, on_received: &mut dyn FnMut(Token, &[u8])) -> io::Result<()>;

    /// Sends each part that is not empty, and reports how much of it the socket took. One that did not take
    /// all is full, and its waker is woken when it has room.
    fn send(&mut self, output: &[u8], parts: &[Part], on_sent: &mut OnSent<'_>) -> io::Result<()>;

    /// How long busy rings may keep the thread from its runtime.
    #[cfg(target_os = "linux")]
    fn ring_slice_ns(&self) -> u64;
}

pub type OnSent<'a> = dyn FnMut(&Part, io::Result<usize>) + 'a;

/// Starts one thread's sockets. It must be called on that thread, within its runtime.
pub type Starter = Box<dyn FnOnce() -> io::Result<Box<dyn Sockets>> + Send>;

impl Backend {
    /// As INFO and the log show it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Uring => "io_uring",
            Self::Epoll if cfg!(target_os = "linux") => "epoll",
            Self::Epoll => "kqueue",
        }
    }

    /// Sets up the wanted backend for each thread, or else the best that the system allows.
    pub(in crate::server) fn prepare(wanted: Option<Self>, threads: usize) -> Result<(Self, Vec<Starter>)> {
        let prepare = |backend: Self| {
            let starters = (0..threads).map(|_| backend.starter()).collect::<io::Result<_>>();
            Ok((backend, starters.with_context(|| format!("cannot use {}", backend.name()))?))
        };
        match wanted {
            Some(backend) => prepare(backend),
            None => prepare(Self::Uring).or_else(|error: anyhow::Error| {
                tracing::info!("{error:#}");
                prepare(Self::Epoll)
            }),
        }
    }

    fn starter(self) -> io::Result<Starter> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Uring => uring::Uring::prepare(),
            #[cfg(not(target_os = "linux"))]
            Self::Uring => Err(io::Error::new(io::ErrorKind::Unsupported, "only Linux has it")),
            Self::Epoll => Ok(Box::new(|| Ok(Box::new(epoll::Epoll::new())))),
        }
    }
}

/// A socket that is full takes nothing, which is no failure.
#[inline]
fn taken(sent: io::Result<usize>) -> io::Result<usize> {
    sent.or_else(|error| if error.kind() == io::ErrorKind::WouldBlock { Ok(0) } else { Err(error) })
}

/// Puts a socket in the slot of its token.
fn place<T>(slots: &mut Vec<Option<T>>, token: Token, socket: T) {
    slots.resize_with(slots.len().max(token + 1), || None);
    slots[token] = Some(socket);
}
