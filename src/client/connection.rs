//! One conversation over any transport. Nothing here waits: each client polls it in its own way.

use std::io;
use std::ops::Range;
use std::task::{Context, Poll, ready};

use super::answer::{Answer, Any};
use super::inbox::{Inbox, MAX_IDLE_BYTES, Wanted};
use super::{Error, Pipeline, Result};
use crate::protocol::{self, Control, Request, limits};
use crate::sbe::{encode_request, header};

/// Replies are taken in between writes of this size, so that the server need not hold them.
const MAX_WRITE_BYTES: usize = 64 << 10;

/// A stream of bytes each way.
pub trait Transport: Send {
    fn poll_send(&mut self, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>>;

    /// Sends what the transport itself has buffered.
    fn poll_flush(&mut self, _context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    /// Returns 0 at the end of the stream.
    fn poll_receive(&mut self, context: &mut Context<'_>, room: &mut [u8]) -> Poll<io::Result<usize>>;
}

pub struct Connection<T: ?Sized> {
    /// `None` once closed.
    transport: Option<Box<T>>,
    output: Vec<u8>,
    sent: usize,
    next_id: u64,
    pub inbox: Inbox,
}

/// Requests that are queued for one caller.
pub struct Batch {
    ids: Range<u64>,
    /// Where they start in the output.
    offset: usize,
    follows_exec: bool,
    pub may_block: bool,
}

/// Appends a request, unless the server would close the connection for its size.
#[inline]
pub fn encode<A: Answer>(request: &Request<'_>, id: u64, out: &mut Vec<u8>) -> Result<(), protocol::Error> {
    let start = out.len();
    encode_request(request, id, out)?;
    if A::WANTS_DOUBLES {
        header::ask_for_doubles(&mut out[start..]);
    }
    limits::REQUEST.check(out.len() - start).inspect_err(|_| out.truncate(start))
}

#[inline]
pub fn may_block(request: &Request<'_>) -> bool {
    matches!(request, Request::Write(write) if write.policy().wait.is_some())
}

#[cold]
fn closed() -> Error {
    Error::io(io::ErrorKind::NotConnected, "the connection was closed by an earlier failure: connect again")
}

impl<T: Transport + ?Sized> Connection<T> {
    pub fn new(transport: Box<T>) -> Self {
        // The id 0 is for errors that answer no request.
        Self { transport: Some(transport), output: Vec::new(), sent: 0, next_id: 1, inbox: Inbox::default() }
    }

    #[inline]
    pub fn transport(&mut self) -> Result<&mut T> {
        self.transport.as_deref_mut().ok_or_else(closed)
    }

    pub fn is_closed(&self) -> bool {
        self.transport.is_none()
    }

    #[inline]
    pub fn is_sending(&self) -> bool {
        !self.output.is_empty()
    }

    #[cold]
    pub fn close(&mut self) {
        (self.transport, self.output, self.sent, self.inbox) = Default::default();
    }

    #[inline]
    pub fn queue(&mut self, request: &Request<'_>) -> Result<Batch> {
        self.queue_for::<Any>(request)
    }

    #[inline]
    pub fn queue_for<A: Answer>(&mut self, request: &Request<'_>) -> Result<Batch> {
        self.transport()?;
        let (id, offset) = (self.next_id, self.output.len());
        encode::<A>(request, id, &mut self.output)?;
        self.next_id += 1;
        Ok(Batch { ids: id..id + 1, offset, follows_exec: false, may_block: may_block(request) })
    }

    pub fn queue_pipeline(&mut self, pipeline: &Pipeline) -> Result<Batch> {
        self.transport()?;
        let (first_id, offset) = (self.next_id, self.output.len());
        pipeline.append_to(&mut self.output, first_id)?;
        self.next_id += pipeline.len() as u64;
        Ok(Batch { ids: first_id..self.next_id, offset, follows_exec: true, may_block: pipeline.may_block() })
    }

    /// Queues a pipeline between `Multi` and `Exec`, whose reply is collected after the pipeline's own.
    pub fn queue_transaction(&mut self, pipeline: &Pipeline) -> Result<Batch> {
        pipeline.check_atomic()?;
        let offset = self.queue(&Request::Control(Control::Multi))?.offset;
        let first_id = self.queue_pipeline(pipeline)?.ids.start;
        self.queue(&Request::Control(Control::Exec))?;
        Ok(Batch { ids: first_id..self.next_id, offset, follows_exec: true, may_block: false })
    }

    /// Starts to wait for a batch's replies.
    #[inline]
    pub fn expect(&mut self, batch: &Batch) {
        self.inbox.expect(batch.ids.clone(), batch.follows_exec);
    }

    /// Takes back the last batch, none of which has been sent.
    #[cfg_attr(not(feature = "tokio"), expect(dead_code, reason = "only a future can be dropped unpolled"))]
    pub fn withdraw(&mut self, batch: &Batch) {
        self.output.truncate(batch.offset);
    }

    #[inline]
    pub fn poll_replies(&mut self, context: &mut Context<'_>) -> Poll<Result<()>> {
        self.poll_until(context, |connection| connection.inbox.collect())
    }

    #[inline]
    pub fn poll_message(&mut self, context: &mut Context<'_>, wanted: Wanted) -> Poll<Result<()>> {
        self.poll_until(context, |connection| connection.inbox.select_next(wanted))
    }

    pub fn poll_flush(&mut self, context: &mut Context<'_>) -> Poll<Result<()>> {
        self.transport()?;
        self.poll_until(context, |connection| Ok(!connection.is_sending()))
    }

    #[inline]
    fn poll_until(
        &mut self,
        context: &mut Context<'_>,
        is_done: impl Fn(&mut Self) -> Result<bool>,
    ) -> Poll<Result<()>> {
        let mut poll = || {
            while !is_done(self)? {
                ready!(self.poll_transfer(context))?;
            }
            Poll::Ready(Ok(()))
        };
        let outcome = ready!(poll());
        Poll::Ready(outcome.inspect_err(|_| self.close()))
    }

    /// Moves some bytes either way. It reads whenever it cannot write, so no pipeline can deadlock.
    #[inline]
    fn poll_transfer(&mut self, context: &mut Context<'_>) -> Poll<Result<()>> {
        if !self.is_sending() {
            return self.poll_receive(context);
        }
        let (sending, mut has_received) = (self.poll_send(context), false);
        while self.is_sending() {
            match self.poll_receive(context) {
                Poll::Ready(Ok(())) => has_received = true,
                Poll::Ready(Err(error)) if !has_received => return Poll::Ready(Err(error)),
                _ => break,
            }
        }
        // A failure recurs. What came before it goes first, as it may give the reason.
        if has_received { Poll::Ready(Ok(())) } else { sending }
    }

    #[inline]
    fn poll_send(&mut self, context: &mut Context<'_>) -> Poll<Result<()>> {
        let transport = self.transport.as_deref_mut().ok_or_else(closed)?;
        if let unsent @ [_, ..] = &self.output[self.sent..] {
            match ready!(transport.poll_send(context, &unsent[..unsent.len().min(MAX_WRITE_BYTES)]))? {
                0 => return Poll::Ready(Err(Error::hung_up())),
                sent => self.sent += sent,
            }
        }
        if self.sent == self.output.len() {
            ready!(transport.poll_flush(context))?;
            self.sent = 0;
            self.output.clear();
            self.output.shrink_to(MAX_IDLE_BYTES);
        }
        Poll::Ready(Ok(()))
    }

    #[inline]
    fn poll_receive(&mut self, context: &mut Context<'_>) -> Poll<Result<()>> {
        let transport = self.transport.as_deref_mut().ok_or_else(closed)?;
        let received = ready!(transport.poll_receive(context, self.inbox.room()))?;
        self.inbox.handle_received(received);
        Poll::Ready(if received == 0 { Err(Error::hung_up()) } else { Ok(()) })
    }
}
