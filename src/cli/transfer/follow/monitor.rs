//! Compares the copy with the source, to tell the operator the lag and whether it is safe to switch.
//!
//! It asks the source for its offset on a connection of its own, so the lag includes what has yet to arrive.

use std::collections::VecDeque;
use std::thread::sleep;
use std::time::{Duration, Instant};

use bytesize::ByteSize;

use super::connection::Connection;
use super::{Progress, Shared, Verdict, origin};
use crate::cli::interrupt;

const SAMPLE_INTERVAL: Duration = Duration::from_millis(200);
const REPORT_INTERVAL: Duration = Duration::from_secs(5);
/// A lag below this counts as none.
const IN_STEP: Duration = Duration::from_secs(1);
/// How long the source must go without a write before a switch.
const QUIET: Duration = Duration::from_secs(1);
/// How long a switch waits for a source that cannot be reached.
const PATIENCE: Duration = Duration::from_secs(5);

/// The source's offset, and a time just before it was asked.
#[derive(Clone, Copy)]
struct Sample {
    at: Instant,
    offset: u64,
}

struct Monitor<'s> {
    shared: &'s Shared,
    connection: Option<Connection>,
    /// The samples that the copy has not reached, oldest first.
    ahead: VecDeque<Sample>,
    /// The latest sample that the copy has reached.
    reached: Option<Sample>,
    /// How long the source had gone without a write by then.
    quiet_for: Duration,
    /// When the source last answered while the link was up.
    linked_at: Instant,
    reported_at: Instant,
    has_caught_up: bool,
    switch_asked_at: Option<Instant>,
}

pub fn run(shared: &Shared) {
    let mut monitor = Monitor {
        shared,
        connection: None,
        ahead: VecDeque::new(),
        reached: None,
        quiet_for: Duration::ZERO,
        linked_at: Instant::now(),
        reported_at: Instant::now(),
        has_caught_up: false,
        switch_asked_at: None,
    };
    loop {
        monitor.note_signal();
        let is_linked = monitor.sample();
        let progress = shared.progress.lock().clone();
        monitor.advance(&progress);
        monitor.report(&progress, is_linked);
        shared.progress.lock().verdict = monitor.verdict(&progress, is_linked);
        sleep(SAMPLE_INTERVAL);
    }
}

impl Monitor<'_> {
    fn note_signal(&mut self) {
        if interrupt::is_pending() && self.switch_asked_at.is_none() {
            self.switch_asked_at = Some(Instant::now());
            eprintln!(
                "Finishing once Zedline has every write and the source takes no more. Ctrl-C again gives up."
            );
        }
    }

    /// Returns whether the source answered, and is the one that the link is to.
    fn sample(&mut self) -> bool {
        let at = Instant::now();
        let Ok(mut connection) = self.connection.take().map_or_else(|| self.shared.origin.connect(), Ok)
        else {
            return false;
        };
        let Ok(position) = origin::position(&mut connection) else { return false };
        self.connection = Some(connection);
        let is_linked = self.shared.progress.lock().history == Some(position.history);
        if is_linked {
            self.linked_at = at;
            self.ahead.push_back(Sample { at, offset: position.offset });
        }
        is_linked
    }

    fn advance(&mut self, progress: &Progress) {
        while let Some(sample) =
            self.ahead.pop_front_if(|next| Some(next.offset) <= progress.confirmed_offset)
        {
            self.quiet_for = match self.reached.replace(sample) {
                Some(before) if progress.last_write_offset <= before.offset => {
                    self.quiet_for + (sample.at - before.at)
                }
                _ => Duration::ZERO,
            };
        }
    }

    fn report(&mut self, progress: &Progress, is_linked: bool) {
        // A dump has progress bars of its own.
        let Some(confirmed_offset) = progress.confirmed_offset else {
            self.has_caught_up = false;
            return;
        };
        let lag = self.ahead.front().map_or(Duration::ZERO, |oldest| oldest.at.elapsed());
        if is_linked && lag < IN_STEP && self.reached.is_some() && !self.has_caught_up {
            self.has_caught_up = true;
            eprintln!(
                "Caught up. To switch, stop the source's writers, press Ctrl-C here, and wait for the message that \
                 it is safe."
            );
        } else if self.reported_at.elapsed() < REPORT_INTERVAL {
            return;
        }
        self.reported_at = Instant::now();
        if !is_linked {
            return eprintln!("Lag: unknown, with no link for {} s.", self.linked_at.elapsed().as_secs());
        }
        let behind = ByteSize(self.ahead.back().map_or(0, |latest| latest.offset - confirmed_offset));
        let writes = match self.quiet_for {
            quiet_for if quiet_for >= QUIET => {
                format!("The source has taken no write for {} s", quiet_for.as_secs())
            }
            _ => "The source may still have writers".into(),
        };
        eprintln!("Lag: {behind}, {:.1} s. {writes}.", lag.as_secs_f64());
    }

    fn verdict(&self, progress: &Progress, is_linked: bool) -> Option<Verdict> {
        let asked_at = self.switch_asked_at?;
        if !is_linked {
            // A dump may still be on its way.
            let is_lost = self.connection.is_none() && self.linked_at.max(asked_at).elapsed() >= PATIENCE;
            return is_lost.then_some(Verdict::Unreachable);
        }
        let reached = self.reached?;
        let is_safe = reached.at >= asked_at
            && reached.at.elapsed() < IN_STEP
            && self.quiet_for >= QUIET
            && progress.last_write_offset <= reached.offset;
        is_safe.then_some(Verdict::Quiet { last_write_offset: progress.last_write_offset })
    }
}
