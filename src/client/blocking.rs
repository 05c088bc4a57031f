use std::io::ErrorKind;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use super::answer::{self, Answer, Push};
use super::config::Scheme;
use super::connection::{Batch, Connection};
use super::inbox::Wanted;
use super::socket::{Socket, Waitable};
use super::{Commands, Config, Error, FeedPush, Pipeline, Replies, Result};
use crate::protocol::{self, Request};
use crate::sbe::Response;

type Link = Connection<dyn Waitable>;

/// A blocking connection. Its typed methods are those of [`Commands`].
///
/// When the connection fails it closes, and every later call fails too: connect again.
pub struct Client {
    connection: Link,
    timeout: Option<Duration>,
}

impl Client {
    /// Connects to a URL, as [`Config::new`] reads it.
    pub fn connect(url: &str) -> Result<Self> {
        Self::with_config(&Config::new(url)?)
    }

    /// Connects and authenticates.
    pub fn with_config(config: &Config) -> Result<Self> {
        config.check_encryption()?;
        let transport: Box<dyn Waitable> = match config.scheme {
            Scheme::Tcp => Box::new(Socket::tcp(config)?),
            #[cfg(feature = "tls")]
            Scheme::Tls => Box::new(super::tls::TlsSocket::connect(config)?),
            Scheme::Unix => Box::new(Socket::unix(config)?),
            #[cfg(target_os = "linux")]
            Scheme::Ring => {
                let connection = Link::new(Box::new(super::ring::Ring::connect(config)?));
                return Ok(Self { connection, timeout: config.timeout });
            }
        };
        let mut client =
            Self { connection: Connection::new(transport), timeout: Some(config.connect_timeout) };
        client.call(&config.hello()).map_err(Error::in_handshake)?;
        Ok(Self { timeout: config.timeout, ..client })
    }

    /// Whether a failure has closed the connection.
    pub fn is_closed(&self) -> bool {
        self.connection.is_closed()
    }

    /// Sends all the requests of a pipeline and waits for all their replies.
    pub fn run(&mut self, pipeline: &Pipeline) -> Result<Replies<'_>> {
        let batch = self.connection.queue_pipeline(pipeline)?;
        self.complete(&batch)?;
        Ok(Replies::of_pipeline(pipeline, &mut self.connection.inbox))
    }

    /// Runs a pipeline atomically; `None`, with nothing run, if a [watched](Commands::watch) key changed.
    /// If the server refuses to queue a request, nothing runs and that refusal is the error.
    ///
    #[doc = example!()]
    /// # use zedline::client::{Client, Commands, Pipeline};
    /// # let mut client = Client::connect(url)?;
    /// client.zadd("board", [("ada", 120.0)])?;
    /// loop {
    ///     client.watch(["board"])?;
    ///     let score = client.zscore("board", "ada")?.unwrap_or(1.0);
    ///     let mut doubling = Pipeline::new();
    ///     doubling.zadd("board", [("ada", score * 2.0)]);
    ///     if let Some(replies) = client.transact(&doubling)? {
    ///         break replies.check()?;
    ///     }
    /// }
    /// assert_eq!(client.zscore("board", "ada")?, Some(240.0));
    /// # Ok::<(), zedline::client::Error>(())
    /// ```
    pub fn transact(&mut self, pipeline: &Pipeline) -> Result<Option<Replies<'_>>> {
        let batch = self.connection.queue_transaction(pipeline)?;
        self.complete(&batch)?;
        Replies::of_transaction(pipeline, &mut self.connection.inbox)
    }

    /// The next state of a [`zl_watch`](Commands::zl_watch); `None` if `timeout` passes first. Of the
    /// pushes that arrive during other calls, the latest for each key is kept.
    pub fn next_push(&mut self, timeout: Option<Duration>) -> Result<Option<Push<'_>>> {
        self.await_push(Wanted::WatchPush, timeout)?.then(|| self.answer::<answer::Pushed>()).transpose()
    }

    /// The next push of a [`zl_feed`](Commands::zl_feed); `None` if `timeout` passes first. Those that arrive
    /// during other calls are all kept, and past 64 MiB of them the connection fails.
    pub fn next_feed_push(&mut self, timeout: Option<Duration>) -> Result<Option<FeedPush<'_>>> {
        self.await_push(Wanted::FeedPush, timeout)?.then(|| self.answer::<FeedPush>()).transpose()
    }

    /// Sends any request and returns its reply. Replies to [`send`](Self::send) that have not been received
    /// are dropped, here and by every method but [`receive`](Self::receive) and [`flush`](Self::flush).
    #[inline]
    pub fn call(&mut self, request: &Request<'_>) -> Result<Response<'_>> {
        self.attempt::<answer::Any>(request)?;
        self.connection.inbox.response(0)
    }

    /// Queues a request, to leave with the next [`flush`](Self::flush) or whenever the client has to wait.
    #[inline]
    pub fn send(&mut self, request: &Request<'_>) -> Result<()> {
        self.connection.queue(request).map(drop)
    }

    /// Like [`send`](Self::send), for each request of a pipeline.
    pub fn send_all(&mut self, pipeline: &Pipeline) -> Result<()> {
        self.connection.queue_pipeline(pipeline).map(drop)
    }

    /// Writes the queued requests. Replies that arrive meanwhile are kept.
    pub fn flush(&mut self) -> Result<()> {
        self.finish(self.timeout, Link::poll_flush)
    }

    /// The next message from the server, which may be a push. An error reply becomes [`Error::Server`].
    #[inline]
    pub fn receive(&mut self) -> Result<Response<'_>> {
        self.finish(self.timeout, |connection, context| connection.poll_message(context, Wanted::Any))?;
        self.connection.inbox.response(0)
    }

    /// Like [`receive`](Self::receive) with no time limit. While the server is silent, `gives_up` is asked
    /// many times a second, and if it says so the connection is closed, which also ends a blocking pop.
    pub fn receive_unless(&mut self, gives_up: impl Fn() -> bool) -> Result<Response<'_>> {
        let pause = || Some(Duration::from_millis(50));
        while !self.drive(pause, |connection, context| connection.poll_message(context, Wanted::Any))? {
            if gives_up() {
                self.connection.close();
                return Err(Error::io(ErrorKind::Interrupted, "interrupted"));
            }
        }
        self.connection.inbox.response(0)
    }

    /// The first half of a call. It borrows nothing, so a caller can try elsewhere if it is refused.
    #[inline]
    pub(super) fn attempt<A: Answer>(&mut self, request: &Request<'_>) -> Result<()> {
        let batch = self.connection.queue_for::<A>(request)?;
        self.complete(&batch)?;
        self.connection.inbox.check(0)
    }

    /// The second half.
    #[inline]
    pub(super) fn answer<A: Answer>(&self) -> Result<A::Value<'_>> {
        answer::read::<A>(self.connection.inbox.response(0)?)
    }

    fn await_push(&mut self, wanted: Wanted, timeout: Option<Duration>) -> Result<bool> {
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let time_left = || deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        self.drive(time_left, |connection, context| connection.poll_message(context, wanted))
    }

    #[inline]
    fn complete(&mut self, batch: &Batch) -> Result<()> {
        self.connection.expect(batch);
        self.finish(self.timeout.filter(|_| !batch.may_block), Link::poll_replies)
    }

    #[inline]
    fn finish(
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
    fn drive(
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

impl Commands for Client {
    type Output<'c, A: Answer> = Result<A::Value<'c>>;

    #[inline]
    fn request<A: Answer>(&mut self, request: Result<Request<'_>, protocol::Error>) -> Result<A::Value<'_>> {
        self.attempt::<A>(&request?)?;
        self.answer::<A>()
    }
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Client").field("is_closed", &self.is_closed()).finish_non_exhaustive()
    }
}
