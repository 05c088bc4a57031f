//! One conversation over any transport. Nothing here waits: each client polls it in its own way.

use std::io;
use std::ops::Range;
use std::os::fd::BorrowedFd;
use std::task::{Context, Poll, ready};

use super::answer::{Answer, Any};
use super::flags::RequestFlags;
use super::inbox::{Inbox, MAX_IDLE_BYTES, Wanted};
use super::parcel::{Form, Parcel, frame_ranges};
use super::{Error, Pipeline, Result, socket};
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

    /// The socket, whose end is the end of the stream.
    fn socket(&self) -> BorrowedFd<'_>;
}

pub struct Connection<T: ?Sized> {
    /// `None` once closed.
    transport: Option<Box<T>>,
    /// Kept after it is sent, until more is queued, in case it must be sent elsewhere.
    output: Vec<u8>,
    sent: usize,
    is_sending: bool,
    /// The [`coarse_tick`](socket::coarse_tick) in which the server was last seen not to have hung up.
    checked_at: i64,
    next_id: u64,
    pub inbox: Inbox,
}

/// Requests that are queued for one caller.
pub struct Batch {
    ids: Range<u64>,
    /// Where they start in the output.
    offset: usize,
    form: Form,
    pub flags: RequestFlags,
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

#[cold]
pub fn closed() -> Error {
    Error::io(io::ErrorKind::NotConnected, "the connection was closed by an earlier failure")
}

impl<T: Transport + ?Sized> Connection<T> {
    pub fn new(transport: Box<T>) -> Self {
        let (output, sent, is_sending, checked_at, inbox) = Default::default();
        // The id 0 is for errors that answer no request.
        Self { transport: Some(transport), output, sent, is_sending, checked_at, next_id: 1, inbox }
    }

    #[inline]
    pub fn transport(&mut self) -> Result<&mut T> {
        self.transport.as_deref_mut().ok_or_else(closed)
    }

    #[inline]
    pub fn is_closed(&self) -> bool {
        self.transport.is_none()
    }

    pub fn socket(&self) -> Option<BorrowedFd<'_>> {
        self.transport.as_deref().map(T::socket)
    }

    #[inline]
    pub fn is_sending(&self) -> bool {
        self.is_sending
    }

    #[cold]
    pub fn close(&mut self) {
        (self.transport, self.is_sending, self.inbox) = Default::default();
    }

    /// Closes it if the server has, so that a write goes to a new connection and has a known outcome. This takes a
    /// system call, so it looks only once in a few milliseconds.
    #[inline]
    pub fn close_if_abandoned(&mut self) {
        let now = socket::coarse_tick();
        if std::mem::replace(&mut self.checked_at, now) != now
            && self.socket().is_some_and(socket::has_hung_up)
        {
            self.close();
        }
    }

    /// Where the next request will start in the output.
    #[inline]
    fn prepare_output(&mut self) -> Result<usize> {
        self.transport()?;
        if !std::mem::replace(&mut self.is_sending, true) {
            self.sent = 0;
            self.output.clear();
            self.output.shrink_to(MAX_IDLE_BYTES);
        }
        Ok(self.output.len())
    }

    #[inline]
    pub fn queue(&mut self, request: &Request<'_>) -> Result<Batch> {
        self.queue_for::<Any>(request, RequestFlags::of(request))
    }

    #[inline]
    pub fn queue_for<A: Answer>(&mut self, request: &Request<'_>, flags: RequestFlags) -> Result<Batch> {
        let (id, offset) = (self.next_id, self.prepare_output()?);
        encode::<A>(request, id, &mut self.output)?;
        self.next_id += 1;
        Ok(Batch { ids: id..id + 1, offset, form: Form::Single, flags })
    }

    pub fn queue_pipeline(&mut self, pipeline: &Pipeline) -> Result<Batch> {
        let (first_id, offset) = (self.next_id, self.prepare_output()?);
        pipeline.append_to(&mut self.output, first_id)?;
        self.next_id += pipeline.len() as u64;
        Ok(Batch { ids: first_id..self.next_id, offset, form: Form::Pipeline, flags: pipeline.flags() })
    }

    /// Queues a pipeline between `Multi` and `Exec`, whose reply is collected after the pipeline's own.
    pub fn queue_transaction(&mut self, pipeline: &Pipeline) -> Result<Batch> {
        let flags = pipeline.atomic_flags()?;
        let offset = self.queue(&Request::Control(Control::Multi))?.offset;
        let first_id = self.queue_pipeline(pipeline)?.ids.start;
        self.queue(&Request::Control(Control::Exec))?;
        Ok(Batch { ids: first_id..self.next_id, offset, form: Form::Transaction, flags })
    }

    pub fn queue_parcel(&mut self, &Parcel { ref frames, form, flags }: &Parcel) -> Result<Batch> {
        let offset = self.prepare_output()?;
        if form == Form::Transaction {
            self.queue(&Request::Control(Control::Multi))?;
        }
        let (first_id, start) = (self.next_id, self.output.len());
        self.output.extend_from_slice(frames);
        for frame in frame_ranges(frames) {
            header::set_correlation_id(&mut self.output[start + frame.start..], self.next_id);
            self.next_id += 1;
        }
        Ok(Batch { ids: first_id..self.next_id, offset, form, flags })
    }

    /// The requests of the last batch, even if they have been sent or the connection has closed.
    pub fn repack(&self, &Batch { offset, form, flags, .. }: &Batch) -> Parcel {
        let frames = &self.output[offset..];
        let multi = frame_ranges(frames).next().filter(|_| form == Form::Transaction).unwrap_or_default();
        Parcel { frames: frames[multi.end..].to_vec(), form, flags }
    }

    /// Starts to wait for a batch's replies.
    #[inline]
    pub fn expect(&mut self, batch: &Batch) {
        self.inbox.expect(batch.ids.clone(), batch.form != Form::Single);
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
        // A send error will recur on the next poll. Deliver what arrived first, since it may say why.
        if has_received { Poll::Ready(Ok(())) } else { sending }
    }

    /// Writes once. An error is reported again when the replies are polled, after those that have arrived.
    #[inline]
    pub fn poll_send(&mut self, context: &mut Context<'_>) -> Poll<Result<()>> {
        let transport = self.transport.as_deref_mut().ok_or_else(closed)?;
        if let unsent @ [_, ..] = &self.output[self.sent..] {
            match ready!(transport.poll_send(context, &unsent[..unsent.len().min(MAX_WRITE_BYTES)]))? {
                0 => return Poll::Ready(Err(Error::hung_up())),
                sent => self.sent += sent,
            }
        }
        if self.sent == self.output.len() {
            ready!(transport.poll_flush(context))?;
            self.is_sending = false;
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
