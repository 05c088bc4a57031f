//! One connection on tokio.

use std::future::poll_fn;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpStream, UnixStream};

use super::timeout::{Metered, SilenceTimer};
use crate::client::config::Scheme;
use crate::client::connection::{Batch, Connection, Transport};
use crate::client::lines::Line;
use crate::client::{Config, Error, Result, socket};

pub type Link = Connection<Metered>;

pub struct AsyncLine {
    pub connection: Link,
    timer: SilenceTimer,
}

impl AsyncLine {
    /// Starts to wait for a batch's replies.
    pub fn expect(&mut self, batch: &Batch) {
        self.connection.expect(batch);
        self.timer.restart();
    }

    pub fn poll_replies(&mut self, context: &mut Context<'_>, batch: &Batch) -> Poll<Result<()>> {
        if batch.flags.may_block {
            self.connection.poll_replies(context)
        } else {
            self.poll_with_timeout(context, Link::poll_replies)
        }
    }

    /// Stops waiting for a batch. If the server would go on to take an entry for nobody, or the connection would be
    /// in a state that is not known, it closes.
    pub fn abandon(&mut self, batch: &Batch) {
        if batch.flags.may_block || batch.flags.is_stateful {
            self.connection.close();
        }
    }

    pub async fn finish(
        &mut self,
        poll: impl Fn(&mut Link, &mut Context<'_>) -> Poll<Result<()>>,
    ) -> Result<()> {
        self.timer.restart();
        poll_fn(|context| self.poll_with_timeout(context, &poll)).await
    }

    /// Polls the connection, and closes it if no byte has moved either way for the whole timeout.
    fn poll_with_timeout(
        &mut self,
        context: &mut Context<'_>,
        poll: impl Fn(&mut Link, &mut Context<'_>) -> Poll<Result<()>>,
    ) -> Poll<Result<()>> {
        if let outcome @ Poll::Ready(_) = poll(&mut self.connection, context) {
            return outcome;
        }
        ready!(self.timer.poll_expired(context, self.connection.transport()?.bytes_moved()));
        self.connection.close();
        Poll::Ready(Err(Error::timed_out()))
    }
}

/// Abandons a batch if it is dropped unfinished.
struct Waiting<'a> {
    line: &'a mut AsyncLine,
    unfinished: Option<&'a Batch>,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        if let Some(batch) = self.unfinished {
            self.line.abandon(batch);
        }
    }
}

impl Line for AsyncLine {
    type Transport = Metered;

    async fn open(config: &Config) -> Result<Self> {
        let transport = tokio::time::timeout(config.connect_timeout, open_transport(config)).await;
        let connection = Link::new(Box::new(Metered::new(transport.map_err(|_| Error::timed_out())??)));
        Ok(Self { connection, timer: SilenceTimer::new(Some(config.connect_timeout)) })
    }

    fn set_timeout(&mut self, timeout: Option<Duration>) {
        self.timer = SilenceTimer::new(timeout);
    }

    fn connection(&self) -> &Link {
        &self.connection
    }

    fn connection_mut(&mut self) -> &mut Link {
        &mut self.connection
    }

    async fn complete(&mut self, batch: &Batch) -> Result<()> {
        self.expect(batch);
        let mut waiting = Waiting { line: self, unfinished: Some(batch) };
        let outcome = poll_fn(|context| waiting.line.poll_replies(context, batch)).await;
        waiting.unfinished = None;
        outcome
    }

    async fn pause(duration: Duration) {
        tokio::time::sleep(duration).await;
    }
}

async fn open_transport(config: &Config) -> Result<Box<dyn Transport>> {
    Ok(match config.scheme {
        Scheme::Tcp => Box::new(Stream(connect_tcp(config).await?, AsFd::as_fd)),
        #[cfg(feature = "tls")]
        Scheme::Tls => {
            let (settings, name) = crate::client::tls::settings(config)?;
            let connector = tokio_rustls::TlsConnector::from(settings);
            let stream = connector.connect(name, connect_tcp(config).await?).await?;
            Box::new(Stream(stream, |stream| stream.get_ref().0.as_fd()))
        }
        Scheme::Unix => Box::new(Stream(UnixStream::connect(&config.address).await?, AsFd::as_fd)),
        #[cfg(target_os = "linux")]
        Scheme::Ring => Box::new(crate::client::ring_async::AsyncRing::connect(config).await?),
    })
}

async fn connect_tcp(config: &Config) -> io::Result<TcpStream> {
    let stream = TcpStream::connect(&config.address).await?;
    socket::tune_tcp(&stream)?;
    Ok(stream)
}

/// A stream, and the way to its socket.
struct Stream<S>(S, fn(&S) -> BorrowedFd<'_>);

impl<S: AsyncRead + AsyncWrite + Unpin + Send> Transport for Stream<S> {
    fn poll_send(&mut self, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_receive(&mut self, context: &mut Context<'_>, room: &mut [u8]) -> Poll<io::Result<usize>> {
        let mut room = ReadBuf::new(room);
        Pin::new(&mut self.0).poll_read(context, &mut room).map_ok(|()| room.filled().len())
    }

    fn socket(&self) -> BorrowedFd<'_> {
        self.1(&self.0)
    }
}
