//! A connection that many tasks share. One task owns it, writes whatever has been queued in one go, and hands
//! each reply to its caller.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::task::{Context, Poll, ready};

use tokio::sync::{mpsc, oneshot};

use crate::client::asynchronous::line::AsyncLine;
use crate::client::connection::{Batch, closed};
use crate::client::inbox::Wanted;
use crate::client::parcel::{Parcel, ReplyFrames};
use crate::client::routing::Failure;
use crate::client::{Config, Error, Result, lines};

/// At most this many calls wait to be sent, and as many for their replies. Further callers wait their turn.
const MAX_CALLS: usize = 1024;

/// With fewer replies than this in a turn, the extra write would cost more than it gains.
const MIN_REPLIES_PER_TURN: usize = 16;

/// The parcel, in case it must be sent again, and its replies.
pub type Outcome = (Parcel, Result<ReplyFrames, Failure>);

struct QueuedCall {
    parcel: Parcel,
    caller: oneshot::Sender<Outcome>,
}

impl QueuedCall {
    fn finish(self, outcome: Result<ReplyFrames, Failure>) {
        // The caller may have given up.
        let _ = self.caller.send((self.parcel, outcome));
    }
}

/// The task and its connection end when the connection fails, or when the last clone of this is dropped.
#[derive(Clone)]
pub struct Lane(mpsc::Sender<QueuedCall>);

impl Lane {
    /// Starts to connect. Calls can be queued at once, and all fail if this one attempt does.
    pub fn open(config: Config) -> Self {
        let (sender, queue) = mpsc::channel(MAX_CALLS);
        tokio::spawn(run(config, queue));
        Self(sender)
    }

    pub fn is_closed(&self) -> bool {
        self.0.is_closed()
    }

    pub async fn exchange(&self, parcel: Parcel) -> Result<Outcome> {
        let (caller, outcome) = oneshot::channel();
        if let Err(mpsc::error::SendError(call)) = self.0.send(QueuedCall { parcel, caller }).await {
            return Ok((call.parcel, Err(Failure::unsent(closed()))));
        }
        let stopped = || Error::io(std::io::ErrorKind::Other, "the runtime of the connection has shut down");
        outcome.await.map_err(|_| stopped().with_unknown_outcome())
    }
}

async fn run(config: Config, mut queue: mpsc::Receiver<QueuedCall>) {
    let (mut unsent, mut sent) = (Vec::new(), VecDeque::new());
    let ending = match lines::connect::<AsyncLine>(&config).await {
        Ok(line) => {
            let mut driver = Driver { line, queue: &mut queue, unsent: &mut unsent, sent: &mut sent };
            poll_fn(|context| driver.poll(context)).await
        }
        Err(error) => Err(error),
    };
    let Err(error) = ending else { return };
    // First, so that a caller who tries again opens a new lane.
    queue.close();
    sent.into_iter().for_each(|(call, _)| call.finish(Err(Failure::sent(error.duplicate()))));
    unsent.into_iter().for_each(|call| call.finish(Err(Failure::unsent(error.duplicate()))));
    while let Some(call) = queue.recv().await {
        call.finish(Err(Failure::unsent(error.duplicate())));
    }
}

struct Driver<'a> {
    line: AsyncLine,
    queue: &'a mut mpsc::Receiver<QueuedCall>,
    /// Taken from the queue, and not yet given to the connection.
    unsent: &'a mut Vec<QueuedCall>,
    /// In the order of their replies. The connection expects those of the first.
    sent: &'a mut VecDeque<(QueuedCall, Batch)>,
}

impl Driver<'_> {
    /// Ready once nobody can call any more, or the connection has failed.
    fn poll(&mut self, context: &mut Context<'_>) -> Poll<Result<()>> {
        loop {
            let was_gathering = !self.unsent.is_empty();
            // While the connection is still writing, calls stay in the queue, whose bound holds their callers back.
            let room = if self.line.connection.is_sending() { 0 } else { self.room() };
            if room > 0 && self.queue.poll_recv_many(context, self.unsent, room) == Poll::Ready(0) {
                return Poll::Ready(Ok(()));
            }
            if was_gathering {
                self.send()?;
                // At once, so that the server works on these while replies that have already come are handed out.
                let _ = self.line.connection.poll_send(context);
            } else if !self.unsent.is_empty() {
                // tokio runs a task right after the one that woke it. Going to the back of the line lets the other
                // tasks that are ready add their calls to the same write.
                context.waker().wake_by_ref();
                return Poll::Pending;
            }
            if self.poll_replies(context)?.is_ready() {
                context.waker().wake_by_ref();
                return Poll::Pending;
            }
            // The queue wakes this task only if it was polled and found empty.
            let may_take_more = (was_gathering || room == 0) && self.room() > 0;
            if !may_take_more || self.line.connection.is_sending() {
                return Poll::Pending;
            }
        }
    }

    fn room(&self) -> usize {
        MAX_CALLS - self.sent.len() - self.unsent.len()
    }

    fn send(&mut self) -> Result<()> {
        if self.sent.is_empty() {
            self.line.connection.close_if_abandoned();
        }
        self.line.connection.transport().map_err(|_| Error::hung_up())?;
        for call in self.unsent.drain(..).filter(|call| !call.caller.is_closed()) {
            let batch = self.line.connection.queue_parcel(&call.parcel)?;
            if self.sent.is_empty() {
                self.line.expect(&batch);
            }
            self.sent.push_back((call, batch));
        }
        Ok(())
    }

    /// Hands out the replies that have come, and is ready once half of the callers have theirs. Those then make
    /// their next calls before the others wake, so the server works on one half while the client runs the other.
    fn poll_replies(&mut self, context: &mut Context<'_>) -> Poll<Result<()>> {
        let mut share = self.sent.len().div_ceil(2).max(MIN_REPLIES_PER_TURN);
        while let Some((_, batch)) = self.sent.front() {
            if share == 0 {
                return Poll::Ready(Ok(()));
            }
            share -= 1;
            ready!(self.line.poll_replies(context, batch))?;
            let (call, _) = self.sent.pop_front().expect("it is the first");
            call.finish(Ok(self.line.connection.inbox.copy_replies()));
            if let Some((_, next)) = self.sent.front() {
                self.line.expect(next);
            }
        }
        // No reply is due, so the server can only send a final error or close the connection.
        ready!(self.line.connection.poll_message(context, Wanted::Any))?;
        self.line.connection.inbox.check(0)?;
        Poll::Ready(Err(Error::malformed("it answers no request")))
    }
}
