//! One connection of the blocking client.

use std::task::{Context, Poll, Waker};
use std::time::Duration;

use crate::client::config::Scheme;
use crate::client::connection::{Batch, Connection};
use crate::client::lines::Line;
use crate::client::socket::{Socket, Waitable};
use crate::client::{Config, Error, Result};

pub type Link = Connection<dyn Waitable>;

pub struct BlockingLine {
    pub connection: Link,
    timeout: Option<Duration>,
}

impl BlockingLine {
    #[inline]
    pub fn await_replies(&mut self, batch: &Batch) -> Result<()> {
        self.connection.expect(batch);
        self.finish_within(self.timeout.filter(|_| !batch.flags.may_block), Link::poll_replies)
    }

    /// Polls until ready, and closes the connection if the server is silent for the whole timeout.
    #[inline]
    pub fn finish(&mut self, poll: impl Fn(&mut Link, &mut Context<'_>) -> Poll<Result<()>>) -> Result<()> {
        self.finish_within(self.timeout, poll)
    }

    #[inline]
    fn finish_within(
        &mut self,
        timeout: Option<Duration>,
        poll: impl Fn(&mut Link, &mut Context<'_>) -> Poll<Result<()>>,
    ) -> Result<()> {
        if self.drive(|| timeout, poll)? {
            return Ok(());
        }
        self.connection.close();
        Err(Error::timed_out())
    }

    /// Polls until ready; false if one wait lasts for all of `time_left`.
    #[inline]
    pub fn drive(
        &mut self,
        time_left: impl Fn() -> Option<Duration>,
        poll: impl Fn(&mut Link, &mut Context<'_>) -> Poll<Result<()>>,
    ) -> Result<bool> {
        let connection = &mut self.connection;
        while poll(connection, &mut Context::from_waker(Waker::noop()))?.is_pending() {
            let is_sending = connection.is_sending();
            if !connection.transport()?.wait(is_sending, time_left()).inspect_err(|_| connection.close())? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Line for BlockingLine {
    type Transport = dyn Waitable;

    async fn open(config: &Config) -> Result<Self> {
        let transport: Box<dyn Waitable> = match config.scheme {
            Scheme::Tcp => Box::new(Socket::tcp(config)?),
            #[cfg(feature = "tls")]
            Scheme::Tls => Box::new(crate::client::tls::TlsSocket::connect(config)?),
            Scheme::Unix => Box::new(Socket::unix(config)?),
            #[cfg(target_os = "linux")]
            Scheme::Ring => Box::new(crate::client::ring::Ring::connect(config)?),
        };
        Ok(Self { connection: Connection::new(transport), timeout: Some(config.connect_timeout) })
    }

    fn set_timeout(&mut self, timeout: Option<Duration>) {
        self.timeout = timeout;
    }

    #[inline]
    fn connection(&self) -> &Link {
        &self.connection
    }

    #[inline]
    fn connection_mut(&mut self) -> &mut Link {
        &mut self.connection
    }

    async fn complete(&mut self, batch: &Batch) -> Result<()> {
        self.await_replies(batch)
    }

    async fn pause(duration: Duration) {
        std::thread::sleep(duration);
    }
}

/// Runs a future over blocking lines, which never has to be polled twice.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    match std::pin::pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(output) => output,
        Poll::Pending => unreachable!("a blocking line waits within its poll"),
    }
}
