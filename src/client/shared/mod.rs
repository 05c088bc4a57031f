//! The client that tasks share.

mod hub;
mod lane;

use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use hub::Hub;
use tokio::sync::Mutex;

use super::answer::{Answer, Any, Published, Pushed};
use super::inbox::Wanted;
use super::parcel::{Parcel, ReplyFrames};
use super::routing::{self, Router};
use super::{AsyncClient, Commands, Config, FeedPush, Ownable, Owned, Pipeline, Replies, Result};
use crate::protocol::{self, Request};

/// A handle on tokio that is cheap to clone: give each task its own. The calls of all clones are pipelined on one
/// connection to each server. Its typed methods are those of [`Commands`], and their replies are [`Ownable`].
///
/// What would hold up or disturb other tasks goes over other connections. A blocking call borrows one for as long
/// as it waits. Watched keys, watches, the feed and subscriptions belong to the clone that asked for them, and end
/// when it is dropped.
///
/// Its futures are `Send`, and any of them may be dropped, on the terms of [`AsyncClient`].
///
#[doc = example!()]
/// use zedline::client::{Commands, Select, SharedClient};
///
/// # let example = async {
/// let mut client = SharedClient::connect(url).await?;
/// let mut clone = client.clone();
/// tokio::spawn(async move { clone.zadd("board", [("ada", 120.0)]).await }).await.unwrap()?;
/// assert_eq!(client.zscore("board", "ada").await?, Some(120.0));
/// assert_eq!(client.zrange("board", Select::ALL).await?.get(), [b"ada"]);
/// # Ok::<(), zedline::client::Error>(()) };
/// # #[cfg(feature = "server")] // which brings tokio's runtime
/// # tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(example)?;
/// # Ok::<(), zedline::client::Error>(())
/// ```
pub struct SharedClient {
    hub: Arc<Hub>,
    /// The connections that hold this clone's state, if it has any.
    own: Arc<Mutex<Option<AsyncClient>>>,
}

type Delivery = Pin<Box<dyn Future<Output = Result<ReplyFrames>> + Send>>;

impl SharedClient {
    /// Connects to a URL, as [`Config::new`] reads it.
    pub async fn connect(url: &str) -> Result<Self> {
        Self::with_config(&Config::new(url)?).await
    }

    /// Connects and authenticates. Each connection is a task on the current runtime, which needs its I/O and time
    /// drivers. They end when the last clone is dropped.
    pub async fn with_config(config: &Config) -> Result<Self> {
        let hub = Arc::new(Hub::new(Router::new(config.seeds())));
        routing::start(&mut &*hub).await?;
        Ok(Self { hub, own: Arc::default() })
    }

    /// A new client for each shard, as from [`Client::shards`](super::Client::shards).
    pub async fn shards(&self) -> Result<Vec<Self>> {
        let mut shards = Vec::new();
        for session in routing::connect_to_shards(&mut &*self.hub).await? {
            shards.push(Self::with_config(session.lines.router.config(0)).await?);
        }
        Ok(shards)
    }

    /// Sends all the requests of a pipeline, with none of another call between them, and waits for all their replies.
    pub async fn run(&mut self, pipeline: &Pipeline) -> Result<Replies<'static>> {
        let replies = self.deliver(Parcel::of_pipeline(pipeline)?, None)?.await?;
        Ok(Replies::of_pipeline(pipeline, &replies))
    }

    /// Runs a pipeline atomically; `None`, with nothing run, if a key that this clone [watched](Commands::watch) may
    /// have changed.
    pub async fn transact(&mut self, pipeline: &Pipeline) -> Result<Option<Replies<'static>>> {
        let parcel = Parcel::of_transaction(pipeline)?;
        let is_watching = self.own.lock().await.as_ref().is_some_and(|own| own.session.is_watching());
        let replies = if is_watching && !parcel.flags.is_exclusive {
            self.deliver_on_own(parcel).await?
        } else {
            self.deliver(parcel, None)?.await?
        };
        Replies::of_transaction(pipeline, &replies)
    }

    /// Sends any request and returns its reply.
    pub fn call(&mut self, request: &Request<'_>) -> SharedCall<Any> {
        self.request(Ok(*request))
    }

    /// The next state of one of this clone's [`zl_watch`](Commands::zl_watch)es. Dropping the future loses nothing.
    pub async fn next_push(&mut self) -> Result<Owned<Pushed>> {
        self.next(Wanted::WatchPush).await
    }

    /// The next push of this clone's [`zl_feed`](Commands::zl_feed), on the same terms.
    pub async fn next_feed_push(&mut self) -> Result<Owned<FeedPush<'static>>> {
        self.next(Wanted::FeedPush).await
    }

    /// The next message of this clone's subscriptions, on the terms of [`AsyncClient::next_message`].
    pub async fn next_message(&mut self) -> Result<Owned<Published>> {
        self.next(Wanted::Message).await
    }

    async fn next<A: Answer>(&mut self, wanted: Wanted) -> Result<Owned<A>> {
        let mut own = self.own.lock().await;
        let Some(client) = own.as_mut().filter(|own| own.session.has_had_pushes()) else {
            return Err(protocol::Error::invalid("this clone of the client has asked for no pushes").into());
        };
        let node = client.await_push(wanted).await?;
        client.session.take_message::<Any>(node)?;
        Owned::new(client.session.lines.get(node)?.connection.inbox.copy(0)?)
    }

    /// Chooses the connection for a parcel, which is `request` if it is only one.
    fn deliver(&self, parcel: Parcel, request: Option<&Request<'_>>) -> Result<Delivery> {
        if parcel.flags.is_exclusive {
            let text =
                "this would change a connection that other tasks share: use `Config`, or an `AsyncClient`";
            return Err(protocol::Error::invalid(text).into());
        }
        if parcel.flags.is_stateful {
            return Ok(self.deliver_on_own(parcel));
        }
        let hub = Arc::clone(&self.hub);
        if parcel.flags.may_block {
            return Ok(Box::pin(async move {
                let mut client = hub.borrow_client();
                let replies = client.session.deliver(parcel, None).await;
                hub.return_client(client);
                replies
            }));
        }
        let node = hub.node_for(request);
        Ok(Box::pin(async move { hub.deliver(parcel, node).await }))
    }

    fn deliver_on_own(&self, parcel: Parcel) -> Delivery {
        let (hub, own) = (Arc::clone(&self.hub), Arc::clone(&self.own));
        Box::pin(async move {
            let mut own = own.lock().await;
            let replies = own.get_or_insert_with(|| hub.borrow_client()).session.deliver(parcel, None).await;
            if let Some(idle) = own.take_if(|own| !own.session.is_watching() && !own.session.has_had_pushes())
            {
                hub.return_client(idle);
            }
            replies
        })
    }
}

impl Clone for SharedClient {
    /// The clone shares the connections, and has none of this handle's watched keys or pushes.
    fn clone(&self) -> Self {
        Self { hub: Arc::clone(&self.hub), own: Arc::default() }
    }
}

impl Commands for SharedClient {
    type Output<'c, A: Answer> = SharedCall<A>;

    fn request<A: Answer>(&mut self, request: Result<Request<'_>, protocol::Error>) -> SharedCall<A> {
        let start = || {
            let request = request?;
            self.deliver(Parcel::of_request::<A>(&request)?, Some(&request))
        };
        let delivery = start().unwrap_or_else(|error| Box::pin(std::future::ready(Err(error))));
        SharedCall { delivery, answer: PhantomData }
    }
}

impl std::fmt::Debug for SharedClient {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("SharedClient").finish_non_exhaustive()
    }
}

/// The future of one typed request on a [`SharedClient`]. It borrows nothing, so it can be joined or spawned.
#[must_use = "a request is not sent unless it is awaited"]
pub struct SharedCall<A> {
    delivery: Delivery,
    answer: PhantomData<fn() -> A>,
}

impl<A: Ownable> Future for SharedCall<A> {
    type Output = Result<A::Owned>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let mut replies = ready!(self.delivery.as_mut().poll(context))?;
        Poll::Ready(A::own(replies.pop().unwrap_or_default()))
    }
}
