//! Counters, and the timing of commands.

use super::input::Call;
use super::session::Session;
use super::{Outcome, Service};
use crate::gateway::COMMANDS;
use crate::protocol::{Error, Read, Request, Write};

/// A request that is shorter than this cannot name many members.
const BRIEF_BYTES: usize = 256;

/// The totals of one command.
#[derive(Clone, Copy, Debug, Default)]
pub struct CommandStats {
    /// How often it ran.
    pub calls: u64,
    /// For how long.
    pub nanoseconds: u64,
    /// How often it was refused before it ran.
    pub rejected: u64,
    /// How often it ran and failed.
    pub failed: u64,
}

/// Running totals since the start.
#[derive(Debug, Default)]
pub struct Stats {
    /// When the service started.
    pub started_ms: i64,
    /// By place in the command table.
    pub commands: Vec<CommandStats>,
    /// Error replies.
    pub errors: u64,
    /// Connections, with those refused.
    pub connections_received: u64,
    /// Connections refused at the limit.
    pub rejected_connections: u64,
    /// Connections closed for the size of their buffers.
    pub evicted_clients: u64,
    /// Bytes of requests.
    pub net_input_bytes: u64,
    /// Bytes of replies.
    pub net_output_bytes: u64,
    /// The stopwatch when it was last read.
    lap_ns: u64,
}

impl Stats {
    pub(super) fn new(started_ms: i64) -> Self {
        Self { started_ms, commands: vec![CommandStats::default(); COMMANDS.len()], ..Self::default() }
    }

    #[inline]
    pub(super) fn start_turn(&mut self, stopwatch: fn() -> u64) -> u64 {
        self.lap_ns = stopwatch();
        self.lap_ns
    }

    #[inline]
    pub(super) fn lap_ns(&self) -> u64 {
        self.lap_ns
    }

    #[inline]
    pub(super) fn count_call(&mut self, command: Option<usize>, outcome: &Outcome) {
        self.errors += u64::from(outcome.is_err());
        if let Some(command) = command {
            self.commands[command].calls += 1;
            self.commands[command].failed += u64::from(outcome.is_err());
        }
    }

    pub(super) fn count_rejection(&mut self, command: Option<usize>, _error: &Error) {
        self.errors += 1;
        if let Some(command) = command {
            self.commands[command].rejected += 1;
        }
    }
}

/// Whether a request takes microseconds whatever the data.
#[inline]
fn is_brief(call: &Call<'_>) -> bool {
    call.bytes < BRIEF_BYTES
        && matches!(
            call.request,
            Ok(Request::Read(
                Read::Score { .. } | Read::Rank { .. } | Read::Card { .. } | Read::Count { .. }
            ) | Request::Write(Write::Add { .. } | Write::Increment { .. } | Write::Remove { .. }))
        )
}

impl Service {
    /// Times a request that has just run. Reading the stopwatch costs a good part of a brief request, so a
    /// run of those with one command is timed as a whole.
    #[inline]
    pub(super) fn time_call(&mut self, _session: &Session, call: &Call<'_>, next: Option<&Call<'_>>) {
        if next.is_some_and(|next| next.command == call.command && is_brief(call) && is_brief(next)) {
            return;
        }
        let now_ns = (self.settings.stopwatch)();
        let elapsed_ns = now_ns - std::mem::replace(&mut self.stats.lap_ns, now_ns);
        if let Some(command) = call.command {
            self.stats.commands[command].nanoseconds += elapsed_ns;
        }
    }
}
