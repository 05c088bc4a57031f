mod line;

use std::io::ErrorKind;
use std::time::{Duration, Instant};

use line::Link;
pub(super) use line::{BlockingLine, block_on};
use rustix::event::{PollFd, PollFlags};

use super::answer::{self, Answer, MessagePush, Push};
use super::connection::Batch;
use super::flags::RequestFlags;
use super::inbox::{Inbox, Wanted};
use super::parcel::Parcel;
use super::routing::{Router, connect_to_shards};
use super::session::{Plan, Session};
use super::{Commands, Config, Error, FeedPush, Pipeline, Replies, Result, socket};
use crate::protocol::{self, Request};
use crate::sbe::Response;

/// While it waits for the pushes of several nodes, a client looks at each this often, as a ring has no socket to
/// announce them.
const PUSH_ROUND: Duration = Duration::from_millis(10);

/// A blocking client. Its typed methods are those of [`Commands`].
///
/// It reopens a broken connection on the next call, and follows a cluster's redirects and failovers. It never sends
/// a write twice: see [`Error::is_outcome_unknown`].
pub struct Client {
    pub(super) session: Session<BlockingLine>,
}

impl Client {
    /// Connects to a URL, as [`Config::new`] reads it.
    pub fn connect(url: &str) -> Result<Self> {
        Self::with_config(&Config::new(url)?)
    }

    /// Connects and authenticates.
    pub fn with_config(config: &Config) -> Result<Self> {
        block_on(Session::connect(Router::new(config.seeds()))).map(|session| Self { session })
    }

    /// A new client for each shard of a cluster, or one for a server that stands alone. Their requests about all
    /// keys, such as [`scan`](Commands::scan), concern only that shard.
    pub fn shards(&mut self) -> Result<Vec<Self>> {
        let sessions = block_on(connect_to_shards(&mut self.session.lines))?;
        Ok(sessions.into_iter().map(|session| Self { session }).collect())
    }

    /// Whether a failure has closed the connection, and no call has reopened it.
    pub fn is_closed(&self) -> bool {
        self.session.is_closed()
    }

    /// Sends all the requests of a pipeline and waits for all their replies.
    pub fn run(&mut self, pipeline: &Pipeline) -> Result<Replies<'_>> {
        let plan = self.session.plan_pipeline(pipeline)?;
        Ok(Replies::of_pipeline(pipeline, self.perform(plan)?))
    }

    /// Runs a pipeline atomically; `None`, with nothing run, if a [watched](Commands::watch) key changed or the
    /// connection that watched it was lost. If the server refuses to queue a request, nothing runs and that refusal is
    /// the error.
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
        let plan = self.session.plan_transaction(pipeline)?;
        Replies::of_transaction(pipeline, self.perform(plan)?)
    }

    /// The next state of a [`zl_watch`](Commands::zl_watch); `None` if `timeout` passes first. Of the
    /// pushes that arrive during other calls, the latest for each key is kept. After a lost connection, the
    /// present state comes again.
    pub fn next_push(&mut self, timeout: Option<Duration>) -> Result<Option<Push<'_>>> {
        self.next::<answer::Pushed>(Wanted::WatchPush, timeout)
    }

    /// The next push of a [`zl_feed`](Commands::zl_feed); `None` if `timeout` passes first. Those that arrive
    /// during other calls are all kept, and past 64 MiB of them the connection fails. After a lost connection the
    /// feed resumes if the last push was a position, and otherwise starts again with resets.
    pub fn next_feed_push(&mut self, timeout: Option<Duration>) -> Result<Option<FeedPush<'_>>> {
        self.next::<FeedPush>(Wanted::FeedPush, timeout)
    }

    /// The next message of a subscription; `None` if `timeout` passes first. They are kept as a feed's pushes are.
    /// After a lost connection it subscribes again, and fails once with [`Error::is_messages_lost`].
    pub fn next_message(&mut self, timeout: Option<Duration>) -> Result<Option<MessagePush<'_>>> {
        self.next::<answer::Published>(Wanted::Message, timeout)
    }

    /// Sends any request and returns its reply. Replies to [`send`](Self::send) that have not been received
    /// are dropped, here and by every method but [`receive`](Self::receive) and [`flush`](Self::flush).
    #[inline]
    pub fn call(&mut self, request: &Request<'_>) -> Result<Response<'_>> {
        self.request::<answer::Any>(Ok(*request))
    }

    /// Queues a request, to leave with the next [`flush`](Self::flush) or whenever the client has to wait. It goes
    /// over the connection that was used last, and is neither redirected nor sent again. If it changes the state
    /// of that connection, as `Multi` or `Auth` does, the client never opens another.
    #[inline]
    pub fn send(&mut self, request: &Request<'_>) -> Result<()> {
        self.session.raw_line(RequestFlags::of(request))?.connection.queue(request).map(drop)
    }

    /// Like [`send`](Self::send), for each request of a pipeline.
    pub fn send_all(&mut self, pipeline: &Pipeline) -> Result<()> {
        self.session.raw_line(pipeline.flags())?.connection.queue_pipeline(pipeline).map(drop)
    }

    /// Writes the queued requests. Replies that arrive meanwhile are kept.
    pub fn flush(&mut self) -> Result<()> {
        self.session.line()?.finish(Link::poll_flush)
    }

    /// The next message from the server, which may be a push. An error reply becomes [`Error::Server`].
    #[inline]
    pub fn receive(&mut self) -> Result<Response<'_>> {
        self.session.line()?.finish(|connection, context| connection.poll_message(context, Wanted::Any))?;
        self.session.take_message::<answer::Any>(self.session.lines.current)
    }

    /// Like [`receive`](Self::receive) with no time limit. While the server is silent, `gives_up` is asked
    /// many times a second, and if it says so the connection is closed, which also ends a blocking pop.
    pub fn receive_unless(&mut self, gives_up: impl Fn() -> bool) -> Result<Response<'_>> {
        let (line, pause) = (self.session.line()?, || Some(Duration::from_millis(50)));
        while !line.drive(pause, |connection, context| connection.poll_message(context, Wanted::Any))? {
            if gives_up() {
                line.connection.close();
                return Err(Error::io(ErrorKind::Interrupted, "interrupted"));
            }
        }
        self.session.take_message::<answer::Any>(self.session.lines.current)
    }

    #[inline]
    fn perform(&mut self, plan: Plan) -> Result<&mut Inbox> {
        let batch = match plan {
            Plan::Direct(batch) => batch,
            Plan::Routed(parcel) => return self.route(parcel),
        };
        let outcome = self.session.line()?.await_replies(&batch);
        if self.session.is_settled(&outcome) { self.session.inbox() } else { self.recover(batch, outcome) }
    }

    #[cold]
    fn route(&mut self, parcel: Parcel) -> Result<&mut Inbox> {
        block_on(self.session.route(parcel))
    }

    #[cold]
    fn recover(&mut self, batch: Batch, outcome: Result<()>) -> Result<&mut Inbox> {
        block_on(self.session.recover(batch, outcome))
    }

    fn next<A: Answer>(&mut self, wanted: Wanted, timeout: Option<Duration>) -> Result<Option<A::Value<'_>>> {
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        loop {
            block_on(self.session.prepare_wait(wanted))?;
            match self.await_push(wanted, deadline) {
                Ok(node) => return node.map(|node| self.session.take_message::<A>(node)).transpose(),
                Err((node, error)) => block_on(self.session.survive(node, error))?,
            }
        }
    }

    /// The node that has a push, or whose connection has failed; `None` at the deadline.
    fn await_push(
        &mut self,
        wanted: Wanted,
        deadline: Option<Instant>,
    ) -> Result<Option<usize>, (usize, Error)> {
        let time_left = || deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let Session { lines, push_nodes, .. } = &mut self.session;
        let is_alone = push_nodes.len() == 1;
        loop {
            for &node in &*push_nodes {
                let patience = || if is_alone { time_left() } else { Some(Duration::ZERO) };
                let look = |line: &mut BlockingLine| {
                    line.drive(patience, |connection, context| connection.poll_message(context, wanted))
                };
                if lines.get(node).and_then(look).map_err(|error| (node, error))? {
                    return Ok(Some(node));
                }
            }
            if is_alone || time_left() == Some(Duration::ZERO) {
                return Ok(None);
            }
            let sockets = push_nodes.iter().filter_map(|&node| lines.socket(node));
            let mut sockets: Vec<_> = sockets.map(|it| PollFd::from_borrowed_fd(it, PollFlags::IN)).collect();
            let round = time_left().map_or(PUSH_ROUND, |left| left.min(PUSH_ROUND));
            socket::wait_for_any(&mut sockets, Some(round)).map_err(|error| (push_nodes[0], error.into()))?;
        }
    }

    /// Like [`next_feed_push`](Self::next_feed_push), for a reader that resumes the feed itself.
    pub(super) fn read_feed(&mut self, deadline: Option<Instant>) -> Result<Option<FeedPush<'_>>> {
        self.session.push_nodes.splice(.., [self.session.lines.current]);
        let node = self.await_push(Wanted::FeedPush, deadline).map_err(|(_, error)| error)?;
        node.map(|node| self.session.take_message::<FeedPush>(node)).transpose()
    }
}

impl Commands for Client {
    type Output<'c, A: Answer> = Result<A::Value<'c>>;

    #[inline]
    fn request<A: Answer>(&mut self, request: Result<Request<'_>, protocol::Error>) -> Result<A::Value<'_>> {
        let plan = self.session.plan::<A>(&request?)?;
        answer::read::<A>(self.perform(plan)?.response(0)?)
    }
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Client").field("is_closed", &self.is_closed()).finish_non_exhaustive()
    }
}
