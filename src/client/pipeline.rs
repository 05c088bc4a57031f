use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering};

use super::answer::{self, Answer};
use super::connection::encode;
use super::flags::RequestFlags;
use super::inbox::Inbox;
use super::parcel::ReplyFrames;
use super::{Commands, Error, Result};
use crate::protocol::policy::InTransaction;
use crate::protocol::{self, Request};
use crate::sbe::{Response, header};

/// Requests to send together, with [`run`](super::Client::run) or [`transact`](super::Client::transact).
/// Each of its [`Commands`] returns a [`Ticket`] for the reply. It can be run any number of times.
///
#[doc = example!()]
/// # use zedline::client::{Client, Commands, Pipeline};
/// # let mut client = Client::connect(url)?;
/// let mut pipeline = Pipeline::new();
/// let score = pipeline.zincrby("board", "ada", 5.0);
/// let rank = pipeline.zrevrank("board", "ada");
/// let replies = client.run(&pipeline)?;
/// assert_eq!(replies.get(score)?, 5.0);
/// assert_eq!(replies.get(rank)?, Some(0));
/// # Ok::<(), zedline::client::Error>(())
/// ```
pub struct Pipeline {
    /// Ties tickets to this pipeline.
    serial: u64,
    frames: Vec<u8>,
    starts: Vec<usize>,
    /// Why the first request that cannot be sent cannot. Then none is.
    error: Option<protocol::Error>,
    flags: RequestFlags,
    /// Whether it has a request that would not wait for the end of a transaction.
    escapes_transaction: bool,
}

/// Claims one of a pipeline's [`Replies`].
#[derive(Debug)]
pub struct Ticket<A> {
    serial: u64,
    index: usize,
    answer: PhantomData<fn() -> A>,
}

/// The replies to a [`Pipeline`], borrowed from the client unless that is a `SharedClient`.
#[must_use = "any of the requests may have been refused: `check` them"]
pub struct Replies<'c> {
    serial: u64,
    len: usize,
    inbox: Holder<'c>,
}

pub(super) enum Holder<'c> {
    /// Exclusive, so that this can move between threads.
    Borrowed(&'c mut Inbox),
    Owned(Box<Inbox>),
}

impl<'c> From<&'c mut Inbox> for Holder<'c> {
    fn from(inbox: &'c mut Inbox) -> Self {
        Self::Borrowed(inbox)
    }
}

impl From<&ReplyFrames> for Holder<'_> {
    fn from(replies: &ReplyFrames) -> Self {
        let mut inbox = Box::<Inbox>::default();
        inbox.load(replies);
        Self::Owned(inbox)
    }
}

impl std::ops::Deref for Holder<'_> {
    type Target = Inbox;

    #[inline]
    fn deref(&self) -> &Inbox {
        match self {
            Self::Borrowed(inbox) => inbox,
            Self::Owned(inbox) => inbox,
        }
    }
}

impl Pipeline {
    /// An empty pipeline.
    pub fn new() -> Self {
        Self::reusing(Vec::new(), Vec::new())
    }

    fn reusing(frames: Vec<u8>, starts: Vec<usize>) -> Self {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let serial = SERIAL.fetch_add(1, Ordering::Relaxed);
        Self {
            serial,
            frames,
            starts,
            error: None,
            flags: RequestFlags::default(),
            escapes_transaction: false,
        }
    }

    /// Empties it and voids its tickets, but keeps its memory.
    pub fn clear(&mut self) {
        self.frames.clear();
        self.starts.clear();
        *self = Self::reusing(std::mem::take(&mut self.frames), std::mem::take(&mut self.starts));
    }

    /// The number of requests.
    pub fn len(&self) -> usize {
        self.starts.len()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.starts.is_empty()
    }

    /// Adds any request.
    pub fn push(&mut self, request: &Request<'_>) -> Ticket<answer::Any> {
        self.request(Ok(*request))
    }

    /// The requests as frames, one after another.
    pub(super) fn frames(&self) -> Result<&[u8]> {
        self.error.clone().map_or(Ok(&self.frames), |error| Err(error.into()))
    }

    pub(super) fn flags(&self) -> RequestFlags {
        self.flags
    }

    /// Its flags as a transaction, in which nothing blocks; an error if it cannot be one.
    pub(super) fn atomic_flags(&self) -> Result<RequestFlags> {
        if self.escapes_transaction {
            let text = "a transaction cannot hold MULTI, EXEC, DISCARD, WATCH, RESET or QUIT";
            return Err(protocol::Error::invalid(text).into());
        }
        self.frames().map(|_| RequestFlags { may_block: false, ..self.flags })
    }

    pub(super) fn append_to(&self, out: &mut Vec<u8>, first_id: u64) -> Result<()> {
        let offset = out.len();
        out.extend_from_slice(self.frames()?);
        for (start, id) in self.starts.iter().zip(first_id..) {
            header::set_correlation_id(&mut out[offset + start..], id);
        }
        Ok(())
    }
}

impl Default for Pipeline {
    fn default() -> Self {
        Self::new()
    }
}

impl Commands for Pipeline {
    type Output<'c, A: Answer> = Ticket<A>;

    #[inline]
    fn request<A: Answer>(&mut self, request: Result<Request<'_>, protocol::Error>) -> Ticket<A> {
        self.starts.push(self.frames.len());
        let encoded = request.and_then(|request| {
            self.flags = self.flags.and(RequestFlags::of(&request));
            self.escapes_transaction |= request.in_transaction() == InTransaction::Runs;
            encode::<A>(&request, 0, &mut self.frames)
        });
        if let Err(error) = encoded {
            self.error.get_or_insert(error);
        }
        Ticket { serial: self.serial, index: self.len() - 1, answer: PhantomData }
    }
}

impl<A> Clone for Ticket<A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A> Copy for Ticket<A> {}

impl<'c> Replies<'c> {
    pub(super) fn of_pipeline(pipeline: &Pipeline, inbox: impl Into<Holder<'c>>) -> Self {
        Self { serial: pipeline.serial, len: pipeline.len(), inbox: inbox.into() }
    }

    pub(super) fn of_transaction(pipeline: &Pipeline, inbox: impl Into<Holder<'c>>) -> Result<Option<Self>> {
        let replies = Self::of_pipeline(pipeline, inbox);
        match replies.inbox.response(replies.len) {
            Ok(Response::Exec(_)) => Ok(Some(replies)),
            Ok(Response::Null(_)) => Ok(None),
            Ok(_) => Err(Error::malformed("it does not answer Exec")),
            // The refusal that doomed the transaction says more.
            Err(error) => replies.check().and(Err(error)),
        }
    }

    /// The reply to one request.
    ///
    /// # Panics
    /// If the ticket is not for one of these requests.
    #[inline]
    pub fn get<A: Answer>(&self, ticket: Ticket<A>) -> Result<A::Value<'_>> {
        assert!(ticket.serial == self.serial && ticket.index < self.len, "the ticket is of another pipeline");
        answer::read::<A>(self.inbox.response(ticket.index)?)
    }

    /// Fails with the first refusal, if any request was refused.
    pub fn check(&self) -> Result<()> {
        (0..self.len).try_for_each(|index| self.inbox.check(index))
    }

    /// Every reply, in the order of the requests.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Result<Response<'_>>> {
        (0..self.len).map(|index| self.inbox.response(index))
    }
}

impl std::fmt::Debug for Replies<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
