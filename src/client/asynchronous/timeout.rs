//! `Config::timeout` on tokio. It limits silence and not a whole call, so a long transfer may take its time.

use std::io;
use std::os::fd::BorrowedFd;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::time::{Instant, Sleep};

use crate::client::connection::Transport;

/// Expires when a wait has gone on for the whole timeout without a byte moving.
pub struct SilenceTimer {
    /// The timeout, if there is one, and a timer that all calls reuse.
    limit: Option<(Duration, Pin<Box<Sleep>>)>,
    /// The connection's count of bytes when the timer was set; `None` if this wait has not set it.
    set_at_bytes: Option<u64>,
}

impl SilenceTimer {
    pub fn new(timeout: Option<Duration>) -> Self {
        let limit = timeout.map(|timeout| (timeout, Box::pin(tokio::time::sleep(timeout))));
        Self { limit, set_at_bytes: None }
    }

    pub fn restart(&mut self) {
        self.set_at_bytes = None;
    }

    pub fn poll_expired(&mut self, context: &mut Context<'_>, bytes_moved: u64) -> Poll<()> {
        let Some((timeout, sleep)) = &mut self.limit else { return Poll::Pending };
        if self.set_at_bytes.replace(bytes_moved) != Some(bytes_moved) {
            // For a timeout that the clock cannot reach, `sleep` has chosen a deadline decades away.
            let deadline = Instant::now().checked_add(*timeout).unwrap_or(sleep.deadline());
            sleep.as_mut().reset(deadline);
        }
        sleep.as_mut().poll(context)
    }
}

/// A transport that counts the bytes that it sends and receives.
pub struct Metered {
    transport: Box<dyn Transport>,
    bytes_moved: u64,
}

impl Metered {
    pub fn new(transport: Box<dyn Transport>) -> Self {
        Self { transport, bytes_moved: 0 }
    }

    pub fn bytes_moved(&self) -> u64 {
        self.bytes_moved
    }

    fn count(&mut self, bytes: usize) -> usize {
        self.bytes_moved += bytes as u64;
        bytes
    }
}

impl Transport for Metered {
    fn poll_send(&mut self, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.transport.poll_send(context, bytes).map_ok(|sent| self.count(sent))
    }

    fn poll_flush(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.transport.poll_flush(context)
    }

    fn poll_receive(&mut self, context: &mut Context<'_>, room: &mut [u8]) -> Poll<io::Result<usize>> {
        self.transport.poll_receive(context, room).map_ok(|received| self.count(received))
    }

    fn socket(&self) -> BorrowedFd<'_> {
        self.transport.socket()
    }
}
