//! The two ways to read or write a batch of sockets: all in one system call, or with a call for each.

use std::io;
use std::ops::Range;
use std::os::fd::BorrowedFd;

use anyhow::{Context, Result};
use arrayvec::ArrayVec;
use rustix::io::Errno;
use rustix::net::{RecvFlags, SendFlags};

/// The most reads or sends in one batch.
pub const MAX_CALLS: usize = 128;

/// How the server reads and writes its sockets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    /// Linux's io_uring, from version 5.18.
    Uring,
    /// Plain system calls.
    Epoll,
}

/// A read into, or a send from, a part of the batch's buffer. The socket does not block.
pub struct Call<'a> {
    pub socket: BorrowedFd<'a>,
    pub bytes: Range<usize>,
}

/// For each call, the bytes that it moved.
pub type Outcomes = ArrayVec<Result<usize, Errno>, MAX_CALLS>;

/// One thread's use of a backend.
#[derive(Default)]
pub struct Calls {
    #[cfg(target_os = "linux")]
    uring: Option<super::uring::Uring>,
}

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
    pub(in crate::server) fn prepare(wanted: Option<Self>, threads: usize) -> Result<(Self, Vec<Calls>)> {
        let prepare = |backend: Self| {
            let calls = (0..threads).map(|_| backend.open()).collect::<io::Result<_>>();
            Ok((backend, calls.with_context(|| format!("cannot use {}", backend.name()))?))
        };
        match wanted {
            Some(backend) => prepare(backend),
            None => prepare(Self::Uring).or_else(|error: anyhow::Error| {
                tracing::info!("{error:#}");
                prepare(Self::Epoll)
            }),
        }
    }

    fn open(self) -> io::Result<Calls> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Uring => Ok(Calls { uring: Some(super::uring::Uring::new()?) }),
            #[cfg(not(target_os = "linux"))]
            Self::Uring => Err(io::Error::new(io::ErrorKind::Unsupported, "only Linux has it")),
            Self::Epoll => Ok(Calls::default()),
        }
    }
}

impl Calls {
    #[inline]
    pub fn read(&mut self, room: &mut [u8], calls: &[Call<'_>]) -> io::Result<Outcomes> {
        #[cfg(target_os = "linux")]
        if let Some(uring) = self.uring_for(calls) {
            return uring.read(room, calls);
        }
        let read = |call: &Call<'_>| {
            rustix::net::recv(call.socket, &mut room[call.bytes.clone()], RecvFlags::empty()).map(|it| it.0)
        };
        Ok(calls.iter().map(read).collect())
    }

    #[inline]
    pub fn send(&mut self, output: &[u8], calls: &[Call<'_>]) -> io::Result<Outcomes> {
        #[cfg(target_os = "linux")]
        if let Some(uring) = self.uring_for(calls) {
            return uring.send(output, calls);
        }
        let send =
            |call: &Call<'_>| rustix::net::send(call.socket, &output[call.bytes.clone()], SendFlags::empty());
        Ok(calls.iter().map(send).collect())
    }

    /// A single call is cheaper as a plain system call than through io_uring.
    #[cfg(target_os = "linux")]
    #[inline]
    fn uring_for(&mut self, calls: &[Call<'_>]) -> Option<&mut super::uring::Uring> {
        self.uring.as_mut().filter(|_| calls.len() > 1)
    }
}
