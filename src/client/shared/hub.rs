//! What the clones of a `SharedClient` have in common.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::lane::Lane;
use crate::client::asynchronous::line::AsyncLine;
use crate::client::connection::closed;
use crate::client::parcel::{Parcel, ReplyFrames};
use crate::client::routing::{self, Attempt, Carrier, Failure, Job, Router};
use crate::client::session::Session;
use crate::client::{AsyncClient, Result, inbox};
use crate::protocol::Request;

/// Connections that were used for a blocking call or for watched keys are kept for the next, up to this many.
const MAX_SPARES: usize = 16;

pub struct Hub(Mutex<State>);

struct State {
    router: Router,
    /// By node.
    lanes: Vec<Option<Lane>>,
    spares: Vec<AsyncClient>,
}

impl Hub {
    pub fn new(router: Router) -> Self {
        Self(Mutex::new(State { router, lanes: Vec::new(), spares: Vec::new() }))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Where a request, or else a whole pipeline, can simply be sent.
    pub fn node_for(&self, request: Option<&Request<'_>>) -> Option<usize> {
        let router = &self.state().router;
        request.map_or_else(|| router.only_node(), |request| router.node_for(request))
    }

    fn lane(&self, node: usize) -> Result<Lane> {
        let State { router, lanes, .. } = &mut *self.state();
        lanes.resize(lanes.len().max(node + 1), None);
        match &lanes[node] {
            Some(lane) if !lane.is_closed() => Ok(lane.clone()),
            _ if router.is_fixed() => Err(closed()),
            _ => Ok(lanes[node].insert(Lane::open(router.config(node).clone())).clone()),
        }
    }

    /// Gets the replies to a parcel over the shared connections, trying `node` first.
    pub async fn deliver(&self, parcel: Parcel, node: Option<usize>) -> Result<ReplyFrames> {
        let needs_routing = |reply: &Vec<u8>| inbox::check(reply).is_err_and(|it| it.needs_routing());
        let (parcel, made) = match node {
            Some(node) => match self.lane(node)?.exchange(parcel).await? {
                (_, Ok(replies)) if !replies.iter().any(needs_routing) => {
                    return Ok(replies);
                }
                (parcel, outcome) => (parcel, Some(Attempt { node, outcome })),
            },
            None => (parcel, None),
        };
        // Boxed, so that the future of every call need not be as large.
        Box::pin(self.route(parcel, made)).await
    }

    async fn route(&self, parcel: Parcel, made: Option<Attempt>) -> Result<ReplyFrames> {
        let mut job = Job::new(parcel, &self.state().router)?;
        routing::deliver(&mut { self }, &mut job, made).await?;
        Ok(job.into_replies())
    }

    /// A client for one caller alone. It connects when it is first used.
    pub fn borrow_client(&self) -> AsyncClient {
        let mut state = self.state();
        let spare = state.spares.pop();
        spare.unwrap_or_else(|| AsyncClient { session: Session::<AsyncLine>::new(state.router.clone()) })
    }

    /// Takes back a client that holds no state.
    pub fn return_client(&self, client: AsyncClient) {
        let mut state = self.state();
        if state.spares.len() < MAX_SPARES && !client.is_closed() {
            state.spares.push(client);
        }
    }
}

impl Carrier for &Hub {
    type Line = AsyncLine;

    fn with_router<T>(&mut self, action: impl FnOnce(&mut Router) -> T) -> T {
        action(&mut self.state().router)
    }

    async fn exchange(&mut self, node: usize, parcel: Parcel) -> Result<ReplyFrames, Failure> {
        let lane = self.lane(node).map_err(Failure::unsent)?;
        lane.exchange(parcel).await.map_err(Failure::sent)?.1
    }

    async fn pause(duration: Duration) {
        tokio::time::sleep(duration).await;
    }
}
