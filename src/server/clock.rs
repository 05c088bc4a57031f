//! The only place that asks the system for the time.

use std::cell::Cell;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

/// A margin for how far the stopwatch and the system's clock can drift apart within a millisecond.
const DRIFT_NS: u64 = 10_000;

fn since_epoch() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// Unix time in milliseconds. The system is asked only when the stopwatch says that it may have moved on.
#[inline]
pub fn now_ms() -> i64 {
    thread_local! {
        /// The last reading, and the stopwatch's time until which it holds.
        static LAST: Cell<(i64, u64)> = const { Cell::new((0, 0)) };
    }
    let ((last_ms, until_ns), before_ns) = (LAST.get(), stopwatch());
    if before_ns < until_ns {
        return last_ms;
    }
    let now = since_epoch();
    let now_ms = now.as_secs() as i64 * 1000 + i64::from(now.subsec_millis());
    let left_ns = 1_000_000 - u64::from(now.subsec_nanos() % 1_000_000);
    LAST.set((now_ms, before_ns + left_ns.saturating_sub(DRIFT_NS)));
    now_ms
}

/// How long it is until a Unix time in milliseconds.
pub fn until(at_ms: i64) -> Duration {
    Duration::from_millis(at_ms.max(0) as u64).saturating_sub(since_epoch())
}

/// Nanoseconds on a clock that never goes back.
#[inline]
pub fn stopwatch() -> u64 {
    // The processor's own counter, where it is steady, costs a third of the system's clock.
    static CLOCK: LazyLock<quanta::Clock> = LazyLock::new(quanta::Clock::new);
    CLOCK.delta_as_nanos(0, CLOCK.raw())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_is_the_systems() {
        let system_ms = || since_epoch().as_millis() as i64;
        let end_ms = system_ms() + 20;
        while system_ms() < end_ms {
            let (before_ms, now_ms, after_ms) = (system_ms(), now_ms(), system_ms());
            assert!((before_ms..=after_ms).contains(&now_ms));
        }
    }
}
