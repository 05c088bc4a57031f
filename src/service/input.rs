//! A client's bytes become a batch of requests, which is loaded ahead for and then run in order.

use std::sync::LazyLock;

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;

use super::outbox::Outbox;
use super::replier::Replier;
use super::session::{MAX_PENDING_BYTES, Session};
use super::{ClientId, Protocol, Service, Status};
use crate::gateway::{self, Scanner, Words};
use crate::protocol::{Error, Request, limits};
use crate::sbe::{self, Frame, message::TEMPLATES};
use crate::zset::LOOKAHEAD;

/// After this long, other clients get their turn.
const TURN_NS: u64 = 250_000;
/// After this long they get it even within a batch, whose rest must then be decoded again.
const BATCH_NS: u64 = 10_000_000;
const TURN_BYTES: usize = 256 << 10;
const MAX_SCRATCH_BYTES: usize = 1 << 20;

/// What became of some input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Consumed {
    /// The bytes that are dealt with. The rest must be passed again.
    pub bytes: usize,
    /// Whether the rest is known to hold no whole request.
    pub needs_input: bool,
}

/// One request as it arrived.
pub struct Call<'a> {
    pub request: Result<&'a Request<'a>, Error>,
    /// Its place in the command table.
    pub command: Option<usize>,
    /// Its words, if it came as RESP.
    pub words: Words<'a>,
    pub correlation_id: u64,
    /// Its length on the wire.
    pub bytes: usize,
}

/// Adds the request that `input` starts with to `calls`, and returns its length; `None` until all of it is there.
#[inline(always)]
fn decode_call<'a>(
    session: &mut Session,
    input: &'a [u8],
    scratch: &'a Bump,
    calls: &mut BumpVec<'a, Call<'a>>,
) -> Option<usize> {
    let decoded = match session.protocol {
        Protocol::Sbe => sbe_call(session, input, scratch, calls),
        Protocol::Resp(_) => resp_call(session, input, scratch, calls),
    };
    let bytes = decoded.unwrap_or_else(|error| {
        let bytes = input.len();
        calls.push(Call { request: Err(error), command: None, words: &[], correlation_id: 0, bytes });
        Some(bytes)
    })?;
    if bytes > limits::KEY.max
        && let Some(call) = calls.last_mut()
        && let Ok(Err(error)) = call.request.as_ref().map(|request| request.check_sizes())
    {
        call.request = Err(error);
    }
    Some(bytes)
}

#[inline(always)]
fn resp_call<'a>(
    session: &mut Session,
    input: &'a [u8],
    scratch: &'a Bump,
    calls: &mut BumpVec<'a, Call<'a>>,
) -> Result<Option<usize>, Error> {
    let Some((words, bytes)) = session.scanner.scan(input, session.authenticated, scratch)? else {
        return Ok(None);
    };
    let (command, request) = gateway::parse(words, scratch);
    calls.push(Call { request, command, words, correlation_id: 0, bytes });
    Ok(Some(bytes))
}

#[inline(always)]
fn sbe_call<'a>(
    session: &mut Session,
    input: &'a [u8],
    scratch: &'a Bump,
    calls: &mut BumpVec<'a, Call<'a>>,
) -> Result<Option<usize>, Error> {
    let limit = if session.authenticated { &limits::REQUEST } else { &limits::UNAUTHENTICATED_REQUEST };
    let Some(frame) = Frame::parse(input, limit)? else { return Ok(None) };
    session.schema_version = frame.version();
    let (request, bytes) = (sbe::decode_request(&frame, scratch), frame.bytes().len());
    let command = command_of(frame.template_id(), &request);
    calls.push(Call { request, command, words: &[], correlation_id: frame.correlation_id(), bytes });
    Ok(Some(bytes))
}

/// The command that a message counts as.
#[inline]
fn command_of(template_id: u16, request: &Result<&Request<'_>, Error>) -> Option<usize> {
    static BY_TEMPLATE: LazyLock<Vec<Option<usize>>> = LazyLock::new(|| {
        let name_of = |id| sbe::message::template(id).map_or("", |template| template.command);
        let last_id =
            TEMPLATES.iter().filter(|template| template.command != "reply").map(|template| template.id).max();
        (0..=last_id.unwrap_or(0)).map(|id| gateway::find_command(name_of(id).as_bytes())).collect()
    });
    match request {
        Ok(Request::Control(crate::protocol::Control::Operate { topic, .. })) => {
            gateway::find_command(format!("{topic:?}").as_bytes())
        }
        _ => *BY_TEMPLATE.get(usize::from(template_id))?,
    }
}

impl Service {
    /// Runs the whole requests that `input` starts with, for one short turn or until the client's
    /// [`Status`] is no longer `Ready`. Pass all that is buffered in any status, so that it is counted.
    pub fn handle_input(&mut self, client: ClientId, input: &[u8], now_ms: i64) -> Consumed {
        self.now_ms = now_ms;
        let consumed = self.with_session(client, |service, session| {
            session.outbox.borrow_spare(&mut service.sessions.spare_buffer);
            let (offset, consumed) = (session.outbox.bytes.len(), service.run_turn(session, input));
            service.hold_replies(session, offset);
            if session.closing {
                service.release(session);
            }
            session.input_bytes = input.len() - consumed.bytes;
            // A stranger who reads no replies may not pile up requests behind them.
            if !session.authenticated
                && session.status() == Status::Backlogged
                && session.input_bytes > limits::UNAUTHENTICATED_REQUEST.max
            {
                (session.outbox, session.closing) = (Outbox::default(), true);
            }
            session.last_active_ms = now_ms;
            service.stats.net_input_bytes += consumed.bytes as u64;
            consumed
        });
        self.finish_event();
        consumed.unwrap_or_default()
    }

    #[inline]
    fn run_turn(&mut self, session: &mut Session, input: &[u8]) -> Consumed {
        let mut scratch = self.scratch.take().unwrap_or_default();
        let started_ns = self.stats.start_turn(self.settings.stopwatch);
        let mut consumed = Consumed::default();
        while !consumed.needs_input && session.status() == Status::Ready {
            let batch = self.run_batch(session, &input[consumed.bytes..], &scratch);
            consumed = Consumed { bytes: consumed.bytes + batch.bytes, ..batch };
            scratch.reset();
            if consumed.bytes > TURN_BYTES || self.stats.lap_ns() - started_ns > TURN_NS {
                break;
            }
        }
        self.ticker.count_turn(self.stats.lap_ns() - started_ns);
        self.scratch = Some(scratch).filter(|scratch| scratch.allocated_bytes() <= MAX_SCRATCH_BYTES);
        consumed
    }

    #[inline]
    fn run_batch(&mut self, session: &mut Session, input: &[u8], scratch: &Bump) -> Consumed {
        // Authenticating changes how much the next request may be.
        let most = if session.authenticated { LOOKAHEAD } else { 1 };
        let (mut calls, mut decoded) = (BumpVec::with_capacity_in(most, scratch), Consumed::default());
        while calls.len() < most && !decoded.needs_input {
            let bytes = decode_call(session, &input[decoded.bytes..], scratch, &mut calls);
            decoded.bytes += bytes.unwrap_or(0);
            decoded.needs_input = bytes.is_none() || decoded.bytes == input.len();
        }
        if calls.len() > 1 && session.transaction.is_none() {
            self.engine.look_ahead(calls.iter().filter_map(|call| call.request.as_deref().ok()));
        }
        if self.settings.times_each_command() {
            self.stats.start_turn(self.settings.stopwatch);
        }
        let (mut out, mut ran) = (std::mem::take(&mut session.outbox.bytes), 0);
        let (most_bytes, authenticated) = (out.len() + 2 * MAX_PENDING_BYTES, session.authenticated);
        let started_ns = self.stats.lap_ns();
        for (index, call) in calls.iter().enumerate() {
            let offset = out.len();
            let mut reply = Replier {
                protocol: Some(session.protocol),
                correlation_id: call.correlation_id,
                out: &mut out,
            };
            self.run_call(session, call, &mut reply);
            let reply_bytes = out.len() - offset;
            session.drop_muted_reply(&mut out, offset);
            ran += call.bytes;
            let stops = session.wait.is_some()
                || session.stream.is_some()
                || session.closing
                || out.len() > most_bytes
                || session.authenticated != authenticated;
            self.time_call(session, call, reply_bytes, calls.get(index + 1).filter(|_| !stops));
            if stops || self.stats.lap_ns() - started_ns > BATCH_NS {
                // The rest is decoded again later, so the scanner's place in it is void.
                session.scanner = Scanner::default();
                decoded = Consumed { bytes: ran, needs_input: false };
                break;
            }
        }
        session.outbox.bytes = out;
        decoded
    }

    /// Writes a reply or a push for a client outside its own turn.
    pub(super) fn answer(
        &mut self,
        session: &mut Session,
        correlation_id: u64,
        write: impl FnOnce(&mut Self, &mut Session, &mut Replier<'_>),
    ) {
        let mut out = std::mem::take(&mut session.outbox.bytes);
        let offset = out.len();
        write(
            self,
            session,
            &mut Replier { protocol: Some(session.protocol), correlation_id, out: &mut out },
        );
        if out.get(offset) != Some(&b'>') {
            session.drop_muted_reply(&mut out, offset); // pushes are sent regardless
        }
        session.outbox.bytes = out;
        self.hold_replies(session, offset);
        session.waker.wake_by_ref();
    }

    /// Closes a client at once, with its replies unsent.
    pub(super) fn evict(&mut self, client: ClientId) {
        self.with_session(client, |service, session| {
            (session.outbox, session.input_bytes) = (Outbox::default(), 0);
            service.drop_stream(session);
        });
        self.close(client);
    }

    /// Closes the clients with the largest buffers until all fit the limit.
    #[inline]
    pub(super) fn limit_buffers(&mut self) {
        while self.sessions.buffered_bytes > self.settings.max_buffered_bytes
            && let Some(largest) = self.sessions.iter().max_by_key(|session| session.buffered_bytes())
        {
            let (client, bytes) = (largest.id, largest.buffered_bytes());
            tracing::warn!(
                "closing {}: it holds {bytes} bytes, and clients' buffers are past their limit",
                largest.peer.address
            );
            self.stats.evicted_clients += 1;
            self.evict(client);
        }
    }
}
