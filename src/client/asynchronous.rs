mod timeout;

use std::future::poll_fn;
use std::io;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpStream, UnixStream};

use self::timeout::{Metered, SilenceTimer};
use super::answer::{self, Answer, Push};
use super::config::Scheme;
use super::connection::{Batch, Connection, Transport};
use super::inbox::{Inbox, Wanted};
use super::{Commands, Config, Error, FeedPush, Pipeline, Replies, Result, socket};
use crate::protocol::{self, Request};
use crate::sbe::Response;

type Link = Connection<Metered>;

/// A connection on tokio. Its typed methods are those of [`Commands`], and the rest are as on
/// [`Client`](super::Client).
///
/// Any of its futures may be dropped. A request that was never polled is not sent; one that was may still
/// run, and its reply is passed over. Dropping a blocking pop closes the connection, so that the server does
/// not go on to take an entry for nobody.
///
#[doc = example!()]
/// use zedline::client::{AsyncClient, Commands};
///
/// # let example = async {
/// let mut client = AsyncClient::connect(url).await?;
/// assert_eq!(client.zincrby("board", "ada", 5.0).await?, 5.0);
/// assert_eq!(client.zrevrank("board", "ada").await?, Some(0));
/// # Ok::<(), zedline::client::Error>(()) };
/// # #[cfg(feature = "server")] // which brings tokio's runtime
/// # tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(example)?;
/// # Ok::<(), zedline::client::Error>(())
/// ```
pub struct AsyncClient {
    connection: Link,
    timer: SilenceTimer,
}

impl AsyncClient {
    /// Connects to a URL, as [`Config::new`] reads it.
    pub async fn connect(url: &str) -> Result<Self> {
        Self::with_config(&Config::new(url)?).await
    }

    /// Connects and authenticates. The runtime needs its I/O and time drivers.
    pub async fn with_config(config: &Config) -> Result<Self> {
        config.check_encryption()?;
        let transport = tokio::time::timeout(config.connect_timeout, open(config)).await;
        let connection = Link::new(Box::new(Metered::new(transport.map_err(|_| Error::timed_out())??)));
        let mut client = Self { connection, timer: SilenceTimer::new(Some(config.connect_timeout)) };
        match config.scheme {
            // Setting up the ring has authenticated already.
            #[cfg(target_os = "linux")]
            Scheme::Ring => {}
            _ => drop(client.call(&config.hello()).await.map_err(Error::in_handshake)?),
        }
        Ok(Self { timer: SilenceTimer::new(config.timeout), ..client })
    }

    /// Whether a failure, or a dropped blocking pop, has closed the connection.
    pub fn is_closed(&self) -> bool {
        self.connection.is_closed()
    }

    /// Sends all the requests of a pipeline and waits for all their replies.
    pub async fn run(&mut self, pipeline: &Pipeline) -> Result<Replies<'_>> {
        let batch = self.connection.queue_pipeline(pipeline)?;
        Ok(Replies::of_pipeline(pipeline, Exchange::new(self, batch).await?))
    }

    /// Runs a pipeline atomically; `None`, with nothing run, if a [watched](Commands::watch) key changed.
    pub async fn transact(&mut self, pipeline: &Pipeline) -> Result<Option<Replies<'_>>> {
        let batch = self.connection.queue_transaction(pipeline)?;
        Replies::of_transaction(pipeline, Exchange::new(self, batch).await?)
    }

    /// The next state of a [`zl_watch`](Commands::zl_watch). [`Config::timeout`] does not apply, since a set
    /// may stay unchanged for any time. Dropping the future loses nothing.
    pub async fn next_push(&mut self) -> Result<Push<'_>> {
        poll_fn(|context| self.connection.poll_message(context, Wanted::WatchPush)).await?;
        answer::read::<answer::Pushed>(self.connection.inbox.response(0)?)
    }

    /// The next push of a [`zl_feed`](Commands::zl_feed), on the same terms.
    pub async fn next_feed_push(&mut self) -> Result<FeedPush<'_>> {
        poll_fn(|context| self.connection.poll_message(context, Wanted::FeedPush)).await?;
        answer::read::<FeedPush>(self.connection.inbox.response(0)?)
    }

    /// Sends any request and returns its reply.
    pub fn call(&mut self, request: &Request<'_>) -> Call<'_, answer::Any> {
        self.request(Ok(*request))
    }

    /// Queues a request, to leave with the next [`flush`](Self::flush) or whenever the client has to wait.
    pub fn send(&mut self, request: &Request<'_>) -> Result<()> {
        self.connection.queue(request).map(drop)
    }

    /// Writes the queued requests. Replies that arrive meanwhile are kept.
    pub async fn flush(&mut self) -> Result<()> {
        self.finish(Link::poll_flush).await
    }

    /// The next message from the server, which may be a push. Dropping the future loses nothing.
    pub async fn receive(&mut self) -> Result<Response<'_>> {
        self.finish(|connection, context| connection.poll_message(context, Wanted::Any)).await?;
        self.connection.inbox.response(0)
    }

    async fn finish(&mut self, poll: impl Fn(&mut Link, &mut Context<'_>) -> Poll<Result<()>>) -> Result<()> {
        self.timer.restart();
        poll_fn(|context| self.poll_with_timeout(context, &poll)).await
    }

    /// Polls the connection, and closes it if no byte has moved either way for the whole time-out.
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

impl Commands for AsyncClient {
    type Output<'c, A: Answer> = Call<'c, A>;

    fn request<A: Answer>(&mut self, request: Result<Request<'_>, protocol::Error>) -> Call<'_, A> {
        let batch = request.map_err(Error::from).and_then(|request| self.connection.queue_for::<A>(&request));
        let exchange = batch.map(|batch| Exchange::new(self, batch));
        Call { exchange: exchange.map_err(Some), answer: PhantomData }
    }
}

impl std::fmt::Debug for AsyncClient {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("AsyncClient").field("is_closed", &self.is_closed()).finish_non_exhaustive()
    }
}

/// The future of one typed request.
#[must_use = "a request is not sent unless it is awaited"]
pub struct Call<'c, A> {
    exchange: Result<Exchange<'c>, Option<Error>>,
    answer: PhantomData<fn() -> A>,
}

impl<'c, A: Answer> Future for Call<'c, A> {
    type Output = Result<A::Value<'c>>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let exchange = self.exchange.as_mut().map_err(|error| error.take().expect(FINISHED))?;
        let inbox: &Inbox = ready!(Pin::new(exchange).poll(context))?;
        Poll::Ready(answer::read::<A>(inbox.response(0)?))
    }
}

const FINISHED: &str = "a finished future is not polled again";

/// Waits for the replies to a batch, and tidies up if it is dropped first.
struct Exchange<'c> {
    /// `None` once finished.
    client: Option<&'c mut AsyncClient>,
    batch: Batch,
    has_started: bool,
}

impl<'c> Exchange<'c> {
    fn new(client: &'c mut AsyncClient, batch: Batch) -> Self {
        Self { client: Some(client), batch, has_started: false }
    }
}

impl<'c> Future for Exchange<'c> {
    type Output = Result<&'c mut Inbox>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.get_mut();
        let client = this.client.as_mut().expect(FINISHED);
        if !std::mem::replace(&mut this.has_started, true) {
            client.connection.expect(&this.batch);
            client.timer.restart();
        }
        let outcome = ready!(if this.batch.may_block {
            client.connection.poll_replies(context)
        } else {
            client.poll_with_timeout(context, Link::poll_replies)
        });
        let client = this.client.take().expect(FINISHED);
        Poll::Ready(outcome.map(|()| &mut client.connection.inbox))
    }
}

impl Drop for Exchange<'_> {
    fn drop(&mut self) {
        match &mut self.client {
            Some(client) if !self.has_started => client.connection.withdraw(&self.batch),
            Some(client) if self.batch.may_block => client.connection.close(),
            _ => {}
        }
    }
}

async fn open(config: &Config) -> Result<Box<dyn Transport>> {
    Ok(match config.scheme {
        Scheme::Tcp => Box::new(Stream(connect_tcp(config).await?)),
        #[cfg(feature = "tls")]
        Scheme::Tls => {
            let (settings, name) = super::tls::settings(config)?;
            let connector = tokio_rustls::TlsConnector::from(settings);
            Box::new(Stream(connector.connect(name, connect_tcp(config).await?).await?))
        }
        Scheme::Unix => Box::new(Stream(UnixStream::connect(&config.address).await?)),
        #[cfg(target_os = "linux")]
        Scheme::Ring => Box::new(super::ring_async::AsyncRing::connect(config).await?),
    })
}

async fn connect_tcp(config: &Config) -> io::Result<TcpStream> {
    let stream = TcpStream::connect(&config.address).await?;
    socket::tune_tcp(&stream)?;
    Ok(stream)
}

struct Stream<S>(S);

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
}
