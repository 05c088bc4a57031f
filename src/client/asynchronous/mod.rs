mod call;
pub(super) mod line;
mod timeout;

use std::future::poll_fn;
use std::marker::PhantomData;
use std::task::{Context, Poll};

pub use call::Call;
use call::Exchange;
use line::{AsyncLine, Link};

use super::answer::{self, Answer, MessagePush, Push};
use super::flags::RequestFlags;
use super::inbox::Wanted;
use super::routing::{Router, connect_to_shards};
use super::session::Session;
use super::{Commands, Config, Error, FeedPush, Pipeline, Replies, Result};
use crate::protocol::{self, Request};
use crate::sbe::Response;

/// A client on tokio, for one task at a time. Its typed methods are those of [`Commands`], and the rest are as on
/// [`Client`](super::Client). [`SharedClient`](super::SharedClient) serves many tasks.
///
/// Any of its futures may be dropped. A request that was never polled is not sent; one that was may still
/// run, and its reply is discarded. Dropping a blocking pop closes the connection, so that the server does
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
    pub(super) session: Session<AsyncLine>,
}

impl AsyncClient {
    /// Connects to a URL, as [`Config::new`] reads it.
    pub async fn connect(url: &str) -> Result<Self> {
        Self::with_config(&Config::new(url)?).await
    }

    /// Connects and authenticates. The runtime needs its I/O and time drivers.
    pub async fn with_config(config: &Config) -> Result<Self> {
        Ok(Self { session: Session::connect(Router::new(config.seeds())).await? })
    }

    /// A new client for each shard, as from [`Client::shards`](super::Client::shards).
    pub async fn shards(&mut self) -> Result<Vec<Self>> {
        let sessions = connect_to_shards(&mut self.session.lines).await?;
        Ok(sessions.into_iter().map(|session| Self { session }).collect())
    }

    /// Whether a failure, or a dropped blocking pop, has closed the connection, and no call has reopened it.
    pub fn is_closed(&self) -> bool {
        self.session.is_closed()
    }

    /// Sends all the requests of a pipeline and waits for all their replies.
    pub async fn run(&mut self, pipeline: &Pipeline) -> Result<Replies<'_>> {
        let plan = self.session.plan_pipeline(pipeline);
        Ok(Replies::of_pipeline(pipeline, Exchange::new(&mut self.session, plan).await?))
    }

    /// Runs a pipeline atomically; `None`, with nothing run, if a [watched](Commands::watch) key changed or the
    /// connection that watched it was lost.
    pub async fn transact(&mut self, pipeline: &Pipeline) -> Result<Option<Replies<'_>>> {
        let plan = self.session.plan_transaction(pipeline);
        Replies::of_transaction(pipeline, Exchange::new(&mut self.session, plan).await?)
    }

    /// The next state of a [`zl_watch`](Commands::zl_watch). [`Config::timeout`] does not apply, since a set
    /// may stay unchanged for any time. Dropping the future loses nothing.
    pub async fn next_push(&mut self) -> Result<Push<'_>> {
        let node = self.await_push(Wanted::WatchPush).await?;
        self.session.take_message::<answer::Pushed>(node)
    }

    /// The next push of a [`zl_feed`](Commands::zl_feed), on the same terms.
    pub async fn next_feed_push(&mut self) -> Result<FeedPush<'_>> {
        let node = self.await_push(Wanted::FeedPush).await?;
        self.session.take_message::<FeedPush>(node)
    }

    /// The next message of a subscription, on the same terms. After a lost connection it subscribes again, and
    /// fails once with [`Error::is_messages_lost`].
    pub async fn next_message(&mut self) -> Result<MessagePush<'_>> {
        let node = self.await_push(Wanted::Message).await?;
        self.session.take_message::<answer::Published>(node)
    }

    /// Sends any request and returns its reply.
    pub fn call(&mut self, request: &Request<'_>) -> Call<'_, answer::Any> {
        self.request(Ok(*request))
    }

    /// Queues a request, on the terms of [`Client::send`](super::Client::send).
    pub fn send(&mut self, request: &Request<'_>) -> Result<()> {
        self.session.raw_line(RequestFlags::of(request))?.connection.queue(request).map(drop)
    }

    /// Writes the queued requests. Replies that arrive meanwhile are kept.
    pub async fn flush(&mut self) -> Result<()> {
        self.session.line()?.finish(Link::poll_flush).await
    }

    /// The next message from the server, which may be a push. Dropping the future loses nothing.
    pub async fn receive(&mut self) -> Result<Response<'_>> {
        let line = self.session.line()?;
        line.finish(|connection, context| connection.poll_message(context, Wanted::Any)).await?;
        self.session.take_message::<answer::Any>(self.session.lines.current)
    }

    /// Returns the node that has a push.
    pub(super) async fn await_push(&mut self, wanted: Wanted) -> Result<usize> {
        loop {
            self.session.prepare_wait(wanted).await?;
            match poll_fn(|context| self.poll_push(context, wanted)).await {
                (node, Ok(())) => return Ok(node),
                (node, Err(error)) => self.session.survive(node, error).await?,
            }
        }
    }

    fn poll_push(&mut self, context: &mut Context<'_>, wanted: Wanted) -> Poll<(usize, Result<()>)> {
        let Session { lines, push_nodes, .. } = &mut self.session;
        let mut poll = |node| lines.get(node)?.connection.poll_message(context, wanted);
        let mut polls = push_nodes.iter().map(|&node| poll(node).map(|outcome| (node, outcome)));
        polls.find(Poll::is_ready).unwrap_or(Poll::Pending)
    }

    /// Like [`next_feed_push`](Self::next_feed_push), for a reader that resumes the feed itself.
    pub(super) async fn read_feed(&mut self) -> Result<FeedPush<'_>> {
        let connection = &mut self.session.line()?.connection;
        poll_fn(|context| connection.poll_message(context, Wanted::FeedPush)).await?;
        self.session.take_message::<FeedPush>(self.session.lines.current)
    }
}

impl Commands for AsyncClient {
    type Output<'c, A: Answer> = Call<'c, A>;

    fn request<A: Answer>(&mut self, request: Result<Request<'_>, protocol::Error>) -> Call<'_, A> {
        let plan = request.map_err(Error::from).and_then(|request| self.session.plan::<A>(&request));
        Call { exchange: Exchange::new(&mut self.session, plan), answer: PhantomData }
    }
}

impl std::fmt::Debug for AsyncClient {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("AsyncClient").field("is_closed", &self.is_closed()).finish_non_exhaustive()
    }
}
