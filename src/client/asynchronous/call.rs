//! The future of a call on an `AsyncClient`.

use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::line::AsyncLine;
use crate::client::answer::{self, Answer};
use crate::client::connection::Batch;
use crate::client::inbox::Inbox;
use crate::client::session::{Plan, Session};
use crate::client::{Error, Result};

/// The future of one typed request.
#[must_use = "a request is not sent unless it is awaited"]
pub struct Call<'c, A> {
    pub(super) exchange: Exchange<'c>,
    pub(super) answer: PhantomData<fn() -> A>,
}

impl<'c, A: Answer> Future for Call<'c, A> {
    type Output = Result<A::Value<'c>>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let inbox: &Inbox = ready!(Pin::new(&mut self.exchange).poll(context))?;
        Poll::Ready(answer::read::<A>(inbox.response(0)?))
    }
}

/// Waits for the replies to a plan. If it is dropped first, it withdraws or abandons the requests.
pub struct Exchange<'c>(State<'c>);

enum State<'c> {
    Direct { session: &'c mut Session<AsyncLine>, batch: Batch, has_started: bool },
    Routed(Pin<Box<dyn Future<Output = Result<&'c mut Inbox>> + Send + 'c>>),
    Refused(Error),
    Finished,
}

impl<'c> Exchange<'c> {
    pub fn new(session: &'c mut Session<AsyncLine>, plan: Result<Plan>) -> Self {
        Self(match plan {
            Ok(Plan::Direct(batch)) => State::Direct { session, batch, has_started: false },
            Ok(Plan::Routed(parcel)) => State::Routed(Box::pin(session.route(parcel))),
            Err(error) => State::Refused(error),
        })
    }
}

impl<'c> Future for Exchange<'c> {
    type Output = Result<&'c mut Inbox>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let outcome = match &mut self.0 {
            State::Direct { session, batch, has_started } => {
                let line = session.line()?;
                if !std::mem::replace(has_started, true) {
                    line.expect(batch);
                }
                ready!(line.poll_replies(context, batch))
            }
            State::Routed(routed) => return routed.as_mut().poll(context),
            State::Refused(_) | State::Finished => Ok(()),
        };
        match std::mem::replace(&mut self.0, State::Finished) {
            State::Direct { session, batch, .. } => {
                if session.is_settled(&outcome) {
                    return Poll::Ready(session.inbox());
                }
                self.0 = State::Routed(Box::pin(session.recover(batch, outcome)));
                self.poll(context)
            }
            State::Refused(error) => Poll::Ready(Err(error)),
            State::Routed(_) | State::Finished => panic!("a finished future is not polled again"),
        }
    }
}

impl Drop for Exchange<'_> {
    fn drop(&mut self) {
        if let State::Direct { session, batch, has_started } = &mut self.0
            && let Ok(line) = session.line()
        {
            if *has_started { line.abandon(batch) } else { line.connection.withdraw(batch) }
        }
    }
}
