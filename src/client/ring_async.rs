//! `ring:` on tokio. While it spins, the runtime's other tasks get their turns.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Instant;

use tokio::io::{AsyncRead, AsyncWriteExt, ReadBuf};
use tokio::net::UnixStream;

use super::connection::Transport;
use super::ring::{Greeting, Ring};
use super::{Config, Result};
use crate::ring::Interest;

pub struct AsyncRing {
    ring: Ring<UnixStream>,
    is_full: bool,
    idle_since: Option<Instant>,
}

impl AsyncRing {
    pub async fn connect(config: &Config) -> Result<Self> {
        let (mut socket, mut greeting) = (UnixStream::connect(&config.address).await?, Greeting::default());
        // A server that turns the client away may have closed already. Its reason can still be read.
        let _ = socket.write_all(&Greeting::request(config)).await;
        socket.async_io(tokio::io::Interest::READABLE, || greeting.receive(&socket)).await?;
        Ok(Self { ring: Ring::new(socket, greeting, config)?, is_full: false, idle_since: None })
    }

    /// Ready once the socket has closed. Until then, it arranges to wake the task when the ring is ready.
    fn poll_end(&mut self, context: &mut Context<'_>) -> Poll<()> {
        while let Poll::Ready(outcome) = self.poll_doorbell(context) {
            if !outcome.is_ok_and(|received| received > 0) {
                return Poll::Ready(());
            }
        }
        let is_spinning = self.idle_since.get_or_insert_with(Instant::now).elapsed() < self.ring.spin;
        if is_spinning || !self.ring.endpoint.fall_asleep(Interest { record: true, room: self.is_full }) {
            context.waker().wake_by_ref();
        }
        Poll::Pending
    }

    /// Makes no system call unless the runtime has seen the socket become readable.
    fn poll_doorbell(&mut self, context: &mut Context<'_>) -> Poll<io::Result<usize>> {
        let mut room = [0; 64];
        let mut room = ReadBuf::new(&mut room);
        Pin::new(&mut self.ring.socket).poll_read(context, &mut room).map_ok(|()| room.filled().len())
    }
}

impl Transport for AsyncRing {
    /// A connection that cannot send goes on to receive, which waits for both.
    fn poll_send(&mut self, _: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let sent = self.ring.send(bytes);
        self.is_full = sent.is_pending();
        self.idle_since = self.idle_since.filter(|_| self.is_full);
        sent
    }

    fn poll_receive(&mut self, context: &mut Context<'_>, room: &mut [u8]) -> Poll<io::Result<usize>> {
        loop {
            if let received @ Poll::Ready(_) = self.ring.receive(room) {
                self.idle_since = None;
                return received;
            }
            ready!(self.poll_end(context));
            self.ring.has_ended = true;
        }
    }

    fn socket(&self) -> BorrowedFd<'_> {
        self.ring.socket.as_fd()
    }
}
