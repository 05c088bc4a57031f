//! What happens with time: time-outs, due entries, expiry, and giving memory back.

use std::task::Waker;

use super::Service;
use crate::protocol::Write;

const MIN_SLICE_NS: u64 = 100_000;
const MAX_COUNTED_TURN_NS: u64 = 500_000;
/// Bounds a slice on a stopwatch that stands still.
const MAX_SLICE_ROUNDS: usize = 4096;
const EXPIRIES_PER_ROUND: usize = 16;
const EXPIRY_RETRY_MS: i64 = 100;

#[derive(Default)]
pub struct Ticker {
    /// Whom to wake, if a tick is needed before the time that they wait for.
    armed: Option<(Waker, i64)>,
    /// Time spent on requests since the last tick.
    busy_ns: u64,
    /// Whether work has been due ever since the last tick.
    is_behind: bool,
    /// With no room in the log, expired keys stay, invisible, until this time.
    expiry_retry_ms: i64,
}

impl Ticker {
    /// Counts a client's turn towards the next slice. One long command must not earn a long slice too.
    #[inline]
    pub fn count_turn(&mut self, elapsed_ns: u64) {
        self.busy_ns += elapsed_ns.min(MAX_COUNTED_TURN_NS);
    }
}

impl Service {
    /// When [`handle_tick`](Self::handle_tick) is needed next. `waker` is woken if that moves earlier.
    pub fn poll_next_tick_ms(&mut self, waker: &Waker) -> Option<i64> {
        let next_ms = self.next_tick_ms();
        self.ticker.armed = Some((waker.clone(), next_ms));
        (next_ms != i64::MAX).then_some(next_ms)
    }

    /// Does one short slice of whatever is due. Slices grow with the load, so that they keep up with it.
    pub fn handle_tick(&mut self, now_ms: i64) {
        self.now_ms = now_ms;
        let stopwatch = self.settings.stopwatch;
        // Requests that ran while nothing was due left nothing to catch up with.
        let owed_ns = std::mem::take(&mut self.ticker.busy_ns) / 2 * u64::from(self.ticker.is_behind);
        let end_ns = stopwatch() + MIN_SLICE_NS.max(owed_ns);
        for _ in 0..MAX_SLICE_ROUNDS {
            self.fire_timer();
            self.expire_some();
            if self.engine.keyspace.needs_upkeep() {
                self.engine.keyspace.upkeep();
            }
            self.ticker.is_behind = self.next_tick_ms() <= now_ms;
            if !self.ticker.is_behind || stopwatch() > end_ns {
                break;
            }
        }
        self.finish_event();
    }

    #[inline]
    pub(super) fn rearm_ticker(&mut self) {
        let next_ms = self.next_tick_ms();
        self.ticker.is_behind &= next_ms <= self.now_ms;
        if let Some((waker, _)) = self.ticker.armed.take_if(|&mut (_, armed_ms)| next_ms < armed_ms) {
            waker.wake();
        }
    }

    #[inline]
    fn next_tick_ms(&mut self) -> i64 {
        if self.engine.keyspace.needs_upkeep() {
            return i64::MIN;
        }
        let expiry_ms = self.engine.keyspace.next_expiry_check_ms().filter(|_| self.is_primary());
        let expiry_ms = expiry_ms.map_or(i64::MAX, |at_ms| at_ms.max(self.ticker.expiry_retry_ms));
        expiry_ms.min(self.waiters.next_timer_ms().unwrap_or(i64::MAX))
    }

    fn expire_some(&mut self) {
        if !self.is_primary() || self.now_ms < self.ticker.expiry_retry_ms {
            return;
        }
        for _ in 0..EXPIRIES_PER_ROUND {
            let Some(key) = self.engine.keyspace.check_expiry(self.now_ms).map(<[u8]>::to_vec) else {
                continue;
            };
            if self
                .admit_write(false)
                .and_then(|()| self.write_silently(&Write::Delete { keys: &[&key] }))
                .is_err()
            {
                self.ticker.expiry_retry_ms = self.now_ms + EXPIRY_RETRY_MS;
                break;
            }
        }
        self.follow_changes();
    }
}
