//! Decodes clients' bytes into batches of requests, prefetches each batch's data, and runs it in order.

use arrayvec::ArrayVec;
use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;

use super::call::{Call, decode_call};
use super::event::Event;
use super::session::MAX_PENDING_BYTES;
use super::{ClientId, Status};
use crate::gateway::Scanner;
use crate::protocol::limits;
use crate::wire::Replier;
use crate::zset::LOOKAHEAD;

/// After this long, other clients get their turn.
const TURN_NS: u64 = 250_000;
/// After this long, a turn ends even in the middle of a batch. The rest of the batch is decoded again later.
const BATCH_NS: u64 = 10_000_000;
const TURN_BYTES: usize = 256 << 10;

/// What became of some input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Consumed {
    /// How many bytes have run. The caller must pass the rest again.
    pub bytes: usize,
    /// Whether the rest is known to hold no whole request.
    pub needs_input: bool,
}

/// What one client has sent that has not run.
#[derive(Clone, Copy, Debug)]
pub struct Input<'a> {
    /// Who sent it.
    pub client: ClientId,
    /// All of its unread input.
    pub bytes: &'a [u8],
    /// Set by the client's turn.
    pub consumed: Consumed,
    /// How long that turn took.
    pub turn_ns: u64,
}

impl<'a> Input<'a> {
    /// Input of which nothing is consumed yet.
    pub fn new(client: ClientId, bytes: &'a [u8]) -> Self {
        Self { client, bytes, consumed: Consumed::default(), turn_ns: 0 }
    }
}

/// Some of one client's requests, with the input that they were decoded from.
#[derive(Clone, Copy)]
struct Batch<'c, 'a> {
    calls: &'c [Call<'a>],
    decoded: Consumed,
}

impl Event<'_> {
    /// Gives each client a turn.
    #[inline]
    pub(super) fn run_turns(&mut self, mut inputs: &mut [Input<'_>]) {
        self.parts.stats.start_lap(self.parts.settings.stopwatch);
        self.parts.sweeper.begin_turns();
        self.with_scratch(|event, scratch| {
            while !inputs.is_empty() {
                let served = event.run_group(inputs, scratch);
                inputs = &mut std::mem::take(&mut inputs)[served..];
                scratch.reset();
            }
        });
    }

    /// Takes clients from the front until their requests fill one prefetch batch, and gives each a turn. Returns
    /// how many it took.
    #[inline]
    fn run_group(&mut self, inputs: &mut [Input<'_>], scratch: &Bump) -> usize {
        let mut calls = BumpVec::with_capacity_in(LOOKAHEAD, scratch);
        let mut batches = ArrayVec::<_, LOOKAHEAD>::new();
        for input in inputs.iter().take(LOOKAHEAD) {
            let (start, session) = (calls.len(), self.parts.sessions.get(input.client));
            let decoded = match session.map(|session| session.status()) {
                _ if start == LOOKAHEAD => break,
                Some(Status::Ready) => self.decode(input.client, input.bytes, scratch, &mut calls),
                _ => Consumed::default(),
            };
            batches.push((start..calls.len(), decoded));
        }
        // Requests that a transaction only queues need no prefetch.
        let is_queueing =
            || self.parts.sessions.get(inputs[0].client).is_some_and(|it| it.transaction().is_some());
        if calls.len() > 1 && (batches.len() > 1 || !is_queueing()) {
            self.look_ahead(&calls);
        }
        for (input, (range, decoded)) in inputs.iter_mut().zip(&batches) {
            if self.parts.sessions.contains(input.client) {
                self.run_turn(input, Batch { calls: &calls[range.clone()], decoded: *decoded });
            }
        }
        batches.len()
    }

    #[inline]
    fn run_turn(&mut self, input: &mut Input<'_>, first: Batch<'_, '_>) {
        let (client, started_ns) = (input.client, self.parts.stats.lap_ns());
        let mut replies = self.parts.sessions.take_buffer();
        self.step.forget_shown();
        input.consumed = self.run_batch(client, first, &mut replies.edit());
        if !input.consumed.needs_input {
            self.with_scratch(|event, scratch| {
                event.continue_turn(input, started_ns, scratch, &mut replies.edit())
            });
        }
        self.parts.sessions.deliver(client, replies, self.step.awaited());
        input.turn_ns = self.parts.stats.lap_ns() - started_ns;
        self.parts.ticker.count_turn(input.turn_ns);
        self.parts.stats.net_input_bytes += input.consumed.bytes as u64;
        let mut session = self.parts.sessions.edit(client);
        session.finish_turn(input.bytes.len() - input.consumed.bytes, self.step.now_ms());
        // A client that has not authenticated and reads no replies may not pile up requests behind them.
        let is_flooding = !session.is_authenticated()
            && session.status() == Status::Backlogged
            && session.input_bytes() > limits::UNAUTHENTICATED_REQUEST.max;
        if is_flooding {
            session.drop_buffers();
            session.begin_closing();
        }
        let is_closing = session.is_closing();
        drop(session);
        if is_closing {
            self.release(client);
        }
        self.limit_buffers();
    }

    fn continue_turn(
        &mut self,
        input: &mut Input<'_>,
        started_ns: u64,
        scratch: &mut Bump,
        out: &mut Vec<u8>,
    ) {
        let Input { client, bytes, ref mut consumed, .. } = *input;
        while !consumed.needs_input
            && consumed.bytes <= TURN_BYTES
            && self.parts.stats.lap_ns() - started_ns <= TURN_NS
            && !self.parts.sweeper.has_deferred(client)
            && let session = &self.parts.sessions[client]
            && session.is_free()
            && session.pending_bytes() + out.len() < MAX_PENDING_BYTES
        {
            let is_queueing = session.transaction().is_some();
            scratch.reset();
            let mut calls = BumpVec::with_capacity_in(LOOKAHEAD, scratch);
            let decoded = self.decode(client, &bytes[consumed.bytes..], scratch, &mut calls);
            if calls.len() > 1 && !is_queueing {
                self.look_ahead(&calls);
            }
            let ran = self.run_batch(client, Batch { calls: &calls, decoded }, out);
            *consumed = Consumed { bytes: consumed.bytes + ran.bytes, ..ran };
        }
    }

    /// Adds a client's next requests to `calls`, until the prefetch batch is full.
    #[inline(never)]
    fn decode<'a>(
        &mut self,
        client: ClientId,
        input: &'a [u8],
        scratch: &'a Bump,
        calls: &mut BumpVec<'a, Call<'a>>,
    ) -> Consumed {
        let (session, mut decoded) = (&mut *self.parts.sessions.edit(client), Consumed::default());
        // Until it has authenticated, one request at a time: AUTH raises the size limit for the next.
        let most = if session.is_authenticated() { LOOKAHEAD } else { calls.len() + 1 };
        while calls.len() < most && !decoded.needs_input {
            let bytes = decode_call(session, &input[decoded.bytes..], scratch, calls);
            decoded.bytes += bytes.unwrap_or(0);
            decoded.needs_input = bytes.is_none() || decoded.bytes == input.len();
        }
        decoded
    }

    #[inline(never)]
    fn look_ahead(&self, calls: &[Call<'_>]) {
        self.step.look_ahead(calls.iter().filter_map(|call| call.request.as_deref().ok()));
    }

    /// Runs the requests of a batch for as long as the client may go on, and returns what that consumed.
    #[inline(never)]
    fn run_batch(
        &mut self,
        client: ClientId,
        Batch { calls, decoded }: Batch<'_, '_>,
        out: &mut Vec<u8>,
    ) -> Consumed {
        let round = self.parts.sweeper.take(client);
        if self.parts.settings.times_each_command() {
            self.parts.stats.start_lap(self.parts.settings.stopwatch);
        }
        let (session, started_ns) = (&self.parts.sessions[client], self.parts.stats.lap_ns());
        let (most_bytes, was_authenticated) = (out.len() + 2 * MAX_PENDING_BYTES, session.is_authenticated());
        // An earlier client's turn may have closed this one since its requests were decoded.
        let (mut stops, mut protocol, mut ran) = (!session.is_free(), session.protocol(), 0);
        let mut ran_calls = 0;
        for (index, call) in calls.iter().enumerate() {
            if stops || self.hold_if_need_be(client, call) {
                stops = true;
                break;
            }
            let offset = out.len();
            let reply = &mut Replier { protocol: Some(protocol), correlation_id: call.correlation_id, out };
            let is_swept = match self.step.has_expired_members() {
                true => self.sweep_ahead(client, call, round.filter(|_| index == 0)),
                false => Ok(true),
            };
            match is_swept {
                Ok(true) => self.run_call(client, call, reply),
                Ok(false) => {
                    stops = true;
                    break;
                }
                Err(error) => self.refuse(client, call, error, reply),
            }
            let (session, reply_bytes) = (&self.parts.sessions[client], out.len() - offset);
            stops = !session.is_free()
                || out.len() > most_bytes
                || session.is_authenticated() != was_authenticated;
            protocol = session.protocol();
            if session.muted_replies() > 0 {
                self.mute_reply(client, call, out, offset);
            }
            (ran, ran_calls) = (ran + call.bytes, index + 1);
            self.time_call(client, call, reply_bytes, calls.get(index + 1).filter(|_| !stops));
            stops |= self.parts.stats.lap_ns() - started_ns > BATCH_NS;
        }
        if was_authenticated {
            self.parts.stats.hot_keys.sample(&calls[..ran_calls], self.step.now_ms());
        }
        if !stops {
            return decoded;
        }
        if decoded != Consumed::default() {
            // The rest is decoded again later, so the scanner's position is out of date.
            *self.parts.sessions.edit(client).scanner() = Scanner::default();
        }
        Consumed { bytes: ran, needs_input: false }
    }
}
