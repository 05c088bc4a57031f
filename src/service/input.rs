//! A client's bytes become a batch of requests, which is loaded ahead for and then run in order.

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;

use super::call::decode_call;
use super::outbox::Outbox;
use super::replier::Replier;
use super::session::{MAX_PENDING_BYTES, Session};
use super::{ClientId, Service, Status};
use crate::gateway::Scanner;
use crate::protocol::limits;
use crate::zset::LOOKAHEAD;

/// After this long, other clients get their turn.
const TURN_NS: u64 = 250_000;
/// After this long they get it even within a batch, whose rest must then be decoded again.
const BATCH_NS: u64 = 10_000_000;
const TURN_BYTES: usize = 256 << 10;
/// Scratch space that has grown past this is not kept for the next requests.
pub const MAX_SCRATCH_BYTES: usize = 1 << 20;

/// What became of some input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Consumed {
    /// The bytes that are dealt with. The rest must be passed again.
    pub bytes: usize,
    /// Whether the rest is known to hold no whole request.
    pub needs_input: bool,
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
}
