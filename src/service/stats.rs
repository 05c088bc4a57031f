//! Counters, and the timing of commands.

use std::collections::BTreeMap;

use super::call::Call;
use super::event::Event;
use super::hot_keys::HotKeys;
use super::operate::SlowLog;
use super::{ClientId, Histogram, Outcome};
use crate::gateway::COMMANDS;
use crate::protocol::policy::Work;
use crate::protocol::{Error, ErrorCode, Request};

/// A request and reply that are shorter than this cannot hold many members.
const BRIEF_BYTES: usize = 1024;
/// Scripts make up error codes, so only this many are told apart.
const MAX_ERROR_CODES: usize = 128;

/// The totals of one command.
#[derive(Clone, Copy, Debug, Default)]
pub struct CommandStats {
    /// How often it ran.
    pub calls: u64,
    /// How often it was refused before it ran.
    pub rejected: u64,
    /// How often it ran and failed.
    pub failed: u64,
    /// How long it took when a client sent it. What a transaction or a script runs counts towards that.
    pub durations: Histogram,
}

/// Running totals since the start or CONFIG RESETSTAT.
#[derive(Debug, Default)]
pub struct Stats {
    /// When the service started.
    pub started_ms: i64,
    /// By place in the command table.
    pub commands: Vec<CommandStats>,
    /// Error replies.
    pub errors: u64,
    /// The same by their first word.
    pub errors_by_code: BTreeMap<String, u64>,
    /// Connections, with those refused.
    pub connections_received: u64,
    /// Connections refused at the limit.
    pub rejected_connections: u64,
    /// Connections closed for the size of their buffers.
    pub evicted_clients: u64,
    /// Subscribers closed for their unread messages.
    pub slow_subscribers: u64,
    /// Bytes of requests.
    pub net_input_bytes: u64,
    /// Bytes of replies.
    pub net_output_bytes: u64,
    /// Tells this run of the server from any other.
    pub(super) run_id: String,
    pub(super) slowlog: SlowLog,
    pub(super) hot_keys: HotKeys,
    /// Unix time less the stopwatch, as far as it is known.
    clock_offset_us: i64,
    /// What TIME last said.
    last_time_us: i64,
    /// The stopwatch when it was last read.
    lap_ns: u64,
    /// How many requests have run since then, to be timed with the next.
    untimed_calls: u64,
}

impl Stats {
    pub(super) fn new(started_ms: i64) -> Self {
        let run_id = (0..40).map(|_| fastrand::digit(16)).collect();
        Self {
            started_ms,
            run_id,
            hot_keys: HotKeys::new(started_ms),
            commands: vec![CommandStats::default(); COMMANDS.len()],
            ..Self::default()
        }
    }

    /// Sets the totals to zero.
    pub(super) fn reset(&mut self, now_ms: i64) {
        let Self { started_ms, run_id, slowlog, clock_offset_us, last_time_us, lap_ns, .. } =
            std::mem::take(self);
        *self = Self { run_id, slowlog, clock_offset_us, last_time_us, lap_ns, ..Self::new(started_ms) };
        self.hot_keys = HotKeys::new(now_ms);
    }

    /// Unix time in microseconds. The service is told only milliseconds, so the stopwatch fills in the rest.
    pub(super) fn now_us(&mut self, now_ms: i64) -> i64 {
        let stopwatch_us = (self.lap_ns / 1000) as i64;
        // A turn that began late in one millisecond ends in the next.
        let now_us = (stopwatch_us + self.clock_offset_us).clamp(now_ms * 1000, (now_ms + 2) * 1000 - 1);
        self.clock_offset_us = now_us - stopwatch_us;
        // Scripts use TIME for unique members, so it never repeats, unless that would put it over 1 ms ahead.
        self.last_time_us = (self.last_time_us + 1).clamp(now_us, now_us + 1000);
        self.last_time_us
    }

    #[inline]
    pub(super) fn start_lap(&mut self, stopwatch: fn() -> u64) {
        (self.lap_ns, self.untimed_calls) = (stopwatch(), 0);
    }

    #[inline]
    pub(super) fn lap_ns(&self) -> u64 {
        self.lap_ns
    }

    #[inline]
    pub(super) fn count_call(&mut self, command: Option<usize>, outcome: &Outcome) {
        if let Err(error) = outcome {
            self.count_error(error);
        }
        if let Some(command) = command {
            self.commands[command].calls += 1;
            self.commands[command].failed += u64::from(outcome.is_err());
        }
    }

    pub(super) fn count_rejection(&mut self, command: Option<usize>, error: &Error) {
        self.count_error(error);
        if let Some(command) = command {
            self.commands[command].rejected += 1;
        }
    }

    #[cold]
    fn count_error(&mut self, error: &Error) {
        self.errors += 1;
        let text = if error.code == ErrorCode::Script { &error.text } else { error.code.prefix() };
        let is_code = |word: &&str| {
            (1..=32).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_uppercase())
        };
        let code = text.split(' ').next().filter(is_code).unwrap_or("ERR");
        if let Some(count) = self.errors_by_code.get_mut(code) {
            *count += 1;
        } else if self.errors_by_code.len() < MAX_ERROR_CODES {
            self.errors_by_code.insert(code.to_owned(), 1);
        }
    }
}

#[inline(always)]
fn is_proportionate(request: &Request<'_>) -> bool {
    match request {
        Request::Read(read) => read.policy().work == Work::Proportionate,
        Request::Write(write) => write.policy().work == Work::Proportionate,
        Request::Control(_) => false,
    }
}

impl Event<'_> {
    /// Times a request that has just run. Reading the stopwatch is a noticeable share of a short request, so
    /// consecutive short requests with the same command are timed together.
    #[inline(always)]
    pub(super) fn time_call(
        &mut self,
        client: ClientId,
        call: &Call<'_>,
        reply_bytes: usize,
        next: Option<&Call<'_>>,
    ) {
        let is_brief =
            call.bytes + reply_bytes < BRIEF_BYTES && call.request.as_deref().is_ok_and(is_proportionate);
        if is_brief
            && next.is_some_and(|next| next.command == call.command)
            && !self.parts.settings.times_each_command()
        {
            self.parts.stats.untimed_calls += 1;
            return;
        }
        let calls = std::mem::take(&mut self.parts.stats.untimed_calls) + 1;
        let now_ns = (self.parts.settings.stopwatch)();
        let elapsed_ns = now_ns - std::mem::replace(&mut self.parts.stats.lap_ns, now_ns);
        if let Some(command) = call.command {
            self.parts.stats.commands[command].durations.record(elapsed_ns, calls);
            // A negative threshold becomes one that nothing reaches.
            if elapsed_ns >= self.parts.settings.slowlog_threshold_us.cast_unsigned().saturating_mul(1000) {
                self.log_slow_call(client, &COMMANDS[command], call, elapsed_ns);
            }
        }
    }
}
