//! The only place that asks the system for the time.

use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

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
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    let elapsed = START.elapsed();
    elapsed.as_secs() * 1_000_000_000 + u64::from(elapsed.subsec_nanos())
}
