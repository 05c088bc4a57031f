//! What happens with time: time-outs, due entries, expiry, and giving memory back.

use std::task::Waker;

use super::Outcome;
use super::event::{Author, Event};
use crate::protocol::Write;
use crate::wire::Replier;

const MIN_SLICE_NS: u64 = 100_000;
const MAX_COUNTED_TURN_NS: u64 = 500_000;
/// Bounds a slice even if the stopwatch does not advance, as in tests.
const MAX_SLICE_ROUNDS: usize = 4096;
const EXPIRIES_PER_ROUND: usize = 16;
const EXPIRY_RETRY_MS: i64 = 100;

#[derive(Default)]
pub struct Ticker {
    /// The timer's task and the time that it sleeps until. It is woken if a tick is needed sooner.
    armed: Option<(Waker, i64)>,
    /// Time spent on requests since the last tick.
    busy_ns: u64,
    /// Whether work has been due ever since the last tick.
    is_behind: bool,
    /// With no room in the log, expired keys and members stay until this time.
    expiry_retry_ms: i64,
}

impl Ticker {
    /// Counts a client's turn towards the next slice. One long command must not earn a long slice too.
    #[inline]
    pub fn count_turn(&mut self, elapsed_ns: u64) {
        self.busy_ns += elapsed_ns.min(MAX_COUNTED_TURN_NS);
    }

    /// How long the next slice may be. While background work is behind, it gets half as long as requests have had.
    fn take_slice_ns(&mut self) -> u64 {
        MIN_SLICE_NS.max(std::mem::take(&mut self.busy_ns) / 2 * u64::from(self.is_behind))
    }
}

impl Event<'_> {
    /// When the next tick is needed. `waker` is woken if that moves earlier.
    pub(super) fn arm_ticker(&mut self, waker: &Waker) -> Option<i64> {
        let next_ms = self.next_tick_ms();
        self.parts.ticker.armed = Some((waker.clone(), next_ms));
        (next_ms != i64::MAX).then_some(next_ms)
    }

    pub(super) fn tick(&mut self) {
        let stopwatch = self.parts.settings.stopwatch;
        let end_ns = stopwatch() + self.parts.ticker.take_slice_ns();
        for _ in 0..MAX_SLICE_ROUNDS {
            self.fire_timer();
            self.time_out_replica_waits(self.step.now_ms());
            self.parts.feeds.tick(&mut self.step);
            self.expire_some();
            if self.step.needs_upkeep() {
                self.step.upkeep();
            }
            self.parts.ticker.is_behind = self.next_tick_ms() <= self.step.now_ms();
            if !self.parts.ticker.is_behind || stopwatch() > end_ns {
                break;
            }
        }
    }

    #[inline]
    pub(super) fn wake_ticker_if_early(&mut self) {
        let (next_ms, ticker) = (self.next_tick_ms(), &mut self.parts.ticker);
        ticker.is_behind &= next_ms <= self.step.now_ms();
        if let Some((waker, _)) = ticker.armed.take_if(|&mut (_, armed_ms)| next_ms < armed_ms) {
            waker.wake();
        }
    }

    #[inline]
    fn next_tick_ms(&self) -> i64 {
        if self.step.needs_upkeep() {
            return i64::MIN;
        }
        let member_ms = self.step.first_member_expiry_ms().saturating_add(1);
        let expiry_ms = self.step.next_expiry_check_ms().unwrap_or(i64::MAX).min(member_ms);
        let expiry_ms =
            Some(expiry_ms).filter(|&at_ms| at_ms != i64::MAX && self.parts.placement.expires_by_itself());
        let expiry_ms = expiry_ms.map_or(i64::MAX, |at_ms| at_ms.max(self.parts.ticker.expiry_retry_ms));
        expiry_ms
            .min(self.parts.waiters.next_timer_ms().unwrap_or(i64::MAX))
            .min(self.parts.feeds.next_tick_ms())
            .min(self.parts.replicas.next_deadline_ms())
    }

    fn expire_some(&mut self) {
        if !self.parts.placement.expires_by_itself() || self.step.now_ms() < self.parts.ticker.expiry_retry_ms
        {
            return;
        }
        if self.delete_expired_keys().and_then(|()| self.sweep_slice(None)).is_err() {
            self.parts.ticker.expiry_retry_ms = self.step.now_ms() + EXPIRY_RETRY_MS;
        }
        self.follow_changes();
    }

    fn delete_expired_keys(&mut self) -> Outcome {
        for _ in 0..EXPIRIES_PER_ROUND {
            let Some(key) = self.step.check_expiry().map(<[u8]>::to_vec) else { continue };
            let delete = Write::Delete { keys: &[&key] };
            self.write(&delete, Author::Alone, &mut Replier::silent(&mut Vec::new()))?;
        }
        Ok(())
    }
}
