//! The only place that asks the system for the time.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

fn since_epoch() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// Unix time in milliseconds.
#[inline]
pub fn now_ms() -> i64 {
    let now = since_epoch();
    now.as_secs() as i64 * 1000 + i64::from(now.subsec_millis())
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
