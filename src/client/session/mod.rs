//! A client's conversation, which outlives its connections. Both `Client` and `AsyncClient` are this, with their own
//! ways of waiting.

mod state;

use super::answer::{self, Answer};
use super::connection::Batch;
use super::flags::RequestFlags;
use super::inbox::{self, Inbox, Wanted};
use super::lines::{Line, Lines, Place};
use super::parcel::{Parcel, ReplyFrames};
use super::pushes::Registrations;
use super::routing::{self, Attempt, Failure, RETRY_PAUSE, Router, Target};
use super::{Error, FeedPush, Pipeline, Result};
use crate::protocol::{Read, Request, hash_slot};

pub struct Session<L> {
    pub lines: Lines<L>,
    /// The connections on which keys are watched, each with the slot of its first key.
    watched: Vec<(Place, Option<u16>)>,
    /// The connection on which a raw `Multi` is open.
    multi: Option<Place>,
    registrations: Registrations,
    has_had_pushes: bool,
    /// The nodes that `prepare_wait` chose.
    pub push_nodes: Vec<usize>,
    /// The kind of push that `push_nodes` is still right for, while their connections are the same.
    push_places: (Option<Wanted>, Vec<Place>),
    /// The replies that came by way of `routing`.
    gathered: Inbox,
}

/// How a call will be made.
pub enum Plan {
    /// It is queued on the current line, and nothing is allocated.
    Direct(Batch),
    Routed(Parcel),
}

impl<L: Line> Session<L> {
    /// It connects when it is first used.
    pub fn new(router: Router) -> Self {
        Self {
            lines: Lines::new(router),
            watched: Vec::new(),
            multi: None,
            registrations: Registrations::default(),
            has_had_pushes: false,
            push_nodes: Vec::new(),
            push_places: Default::default(),
            gathered: Inbox::default(),
        }
    }

    pub async fn connect(router: Router) -> Result<Self> {
        let mut session = Self::new(router);
        session.lines.current = routing::start(&mut session.lines).await?;
        Ok(session)
    }

    /// The line that was sent to last.
    #[inline]
    pub fn line(&mut self) -> Result<&mut L> {
        self.lines.get(self.lines.current)
    }

    pub fn is_closed(&self) -> bool {
        self.lines.place(self.lines.current).is_none()
    }

    pub fn is_watching(&self) -> bool {
        !self.watched.is_empty()
    }

    /// Whether it has ever asked for pushes, some of which may be unread.
    #[cfg_attr(not(feature = "tokio"), expect(dead_code, reason = "only the shared client asks"))]
    pub fn has_had_pushes(&self) -> bool {
        self.has_had_pushes
    }

    #[inline]
    pub fn plan<A: Answer>(&mut self, request: &Request<'_>) -> Result<Plan> {
        let flags = RequestFlags::of(request);
        if self.go_direct(self.lines.router.node_for(request), flags) {
            return self.line()?.connection_mut().queue_for::<A>(request, flags).map(Plan::Direct);
        }
        Self::plan_route::<A>(request)
    }

    #[cold]
    fn plan_route<A: Answer>(request: &Request<'_>) -> Result<Plan> {
        Parcel::of_request::<A>(request).map(Plan::Routed)
    }

    pub fn plan_pipeline(&mut self, pipeline: &Pipeline) -> Result<Plan> {
        if self.go_direct(self.lines.router.only_node(), pipeline.flags()) {
            return self.line()?.connection_mut().queue_pipeline(pipeline).map(Plan::Direct);
        }
        Parcel::of_pipeline(pipeline).map(Plan::Routed)
    }

    pub fn plan_transaction(&mut self, pipeline: &Pipeline) -> Result<Plan> {
        if !self.is_watching() && self.go_direct(self.lines.router.only_node(), pipeline.flags()) {
            return self.line()?.connection_mut().queue_transaction(pipeline).map(Plan::Direct);
        }
        Parcel::of_transaction(pipeline).map(Plan::Routed)
    }

    /// Makes `node` current if a call can simply be sent to it.
    #[inline]
    fn go_direct(&mut self, node: Option<usize>, flags: RequestFlags) -> bool {
        let is_plain = !flags.is_stateful && !flags.awaits_replicas && self.multi.is_none();
        let node = node.filter(|&node| is_plain && self.lines.is_usable(node, flags.writes));
        self.lines.current = node.unwrap_or(self.lines.current);
        node.is_some()
    }

    /// Whether a direct call has the replies that its caller should get, in [`inbox`](Self::inbox).
    #[inline]
    pub fn is_settled(&mut self, outcome: &Result<()>) -> bool {
        outcome.is_ok() && self.line().is_ok_and(|line| !line.connection().inbox.needs_routing())
    }

    #[inline]
    pub fn inbox(&mut self) -> Result<&mut Inbox> {
        Ok(&mut self.line()?.connection_mut().inbox)
    }

    /// Goes on with a direct call that is not settled.
    pub async fn recover(&mut self, batch: Batch, outcome: Result<()>) -> Result<&mut Inbox> {
        let node = self.lines.current;
        let connection = self.line()?.connection();
        let outcome = outcome.map(|()| connection.inbox.copy_replies()).map_err(Failure::sent);
        let parcel = connection.repack(&batch);
        let replies = self.deliver(parcel, Some(Attempt { node, outcome })).await?;
        Ok(self.gather(&replies))
    }

    pub async fn route(&mut self, parcel: Parcel) -> Result<&mut Inbox> {
        let replies = self.deliver(parcel, None).await?;
        Ok(self.gather(&replies))
    }

    fn gather(&mut self, replies: &ReplyFrames) -> &mut Inbox {
        self.gathered.load(replies);
        &mut self.gathered
    }

    /// The line for requests whose replies the caller will read itself. The session cannot follow what they do to
    /// the connection, so after one that is stateful it keeps to that connection for good.
    #[inline]
    pub fn raw_line(&mut self, flags: RequestFlags) -> Result<&mut L> {
        if flags.is_stateful {
            self.fix()?;
        }
        self.line()
    }

    #[cold]
    fn fix(&mut self) -> Result<()> {
        let current = self.lines.place(self.lines.current);
        if self.watched.iter().any(|&(place, _)| Some(place) != current) {
            return Err(state::lost_transaction());
        }
        self.lines.router.fix(self.lines.current);
        Ok(())
    }

    /// Renews what was lost of a kind of push, and sets `push_nodes` to where such pushes come from.
    pub async fn prepare_wait(&mut self, wanted: Wanted) -> Result<()> {
        let (known, places) = &self.push_places;
        if *known != Some(wanted) || !places.iter().all(|&place| self.lines.is_open(place)) {
            let renewals = self.registrations.renewals(wanted, |place| !self.lines.is_open(place))?;
            for reply in self.deliver(renewals, None).await? {
                inbox::check(&reply)?;
            }
            let mut places: Vec<_> = self.registrations.places(wanted).collect();
            places.sort_unstable_by_key(|place| place.node);
            places.dedup();
            self.push_nodes = places.iter().map(|place| place.node).collect();
            self.push_places = (Some(wanted), places);
        }
        if self.push_places.1.is_empty() {
            // Pushes that were sent before their end may still be read.
            self.push_nodes = vec![self.lines.current];
        }
        // Rotate the nodes, so that a busy one does not starve the others.
        self.push_nodes.rotate_left(1);
        // Reported only after the renewal, so a reader that then catches up by other means misses nothing.
        if wanted == Wanted::Message && std::mem::take(&mut self.registrations.has_lost_messages) {
            return Err(Error::messages_lost());
        }
        Ok(())
    }

    /// Decides whether a wait for pushes goes on after a node's connection has failed.
    pub async fn survive(&mut self, node: usize, error: Error) -> Result<()> {
        self.lines.router.handle_error(node, &error);
        if self.lines.router.is_fixed() || self.push_places.1.is_empty() || !error.is_transient() {
            return Err(error);
        }
        L::pause(RETRY_PAUSE).await;
        Ok(())
    }

    /// The message that a node's connection has just selected.
    #[inline]
    pub fn take_message<A: Answer>(&mut self, node: usize) -> Result<A::Value<'_>> {
        let response = self.lines.get(node)?.connection().inbox.response(0)?;
        if self.registrations.has_feed()
            && let Some(push) = FeedPush::from_response(response)
        {
            self.registrations.note_feed_push(push);
        }
        answer::read::<A>(response)
    }

    /// Connects to the primary of a key, and makes it the node for requests that have none.
    pub async fn settle_at(&mut self, key: &[u8]) -> Result<()> {
        let probe = Parcel::of_request::<()>(&Request::Read(Read::Type { key }))?;
        let mut job = routing::Job::new(probe, &self.lines.router)?;
        job.items[0].target = Target::Slot(hash_slot(key));
        routing::deliver(&mut self.lines, &mut job, None).await?;
        self.lines.router.set_home(self.lines.current, Some(hash_slot(key)));
        inbox::check(&job.into_replies()[0])
    }
}
