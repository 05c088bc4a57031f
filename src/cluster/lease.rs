//! Keeps this node's lease alive, and knows until when it certainly lives.
//!
//! etcd counts a lease's time from when a renewal arrives, and a new or restarted leader of etcd starts the
//! count afresh. So counting from before the renewal was sent errs on the safe side. Should a lease end early
//! all the same, synchronous writes are safe: the successor has stopped confirming them.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::time::{ClockId, clock_gettime};
use tokio::sync::Notify;

use super::Registry;
use super::etcd::{Etcd, Full};

/// Renewals in one lease period. The time between two is also the margin for clock drift.
const RENEWALS: u32 = 6;
const RETRY_PAUSE: Duration = Duration::from_millis(100);
/// A slow command is no reason to fail over, but a data thread or a disk that is stuck for this long is.
const MAX_STALL_MS: u64 = 30_000;

/// Unlike `Instant`, these go on while the machine sleeps.
#[cfg(target_os = "linux")]
const CLOCK: ClockId = ClockId::Boottime;
#[cfg(not(target_os = "linux"))]
const CLOCK: ClockId = ClockId::Monotonic;

pub fn uptime_ms() -> u64 {
    let time = clock_gettime(CLOCK);
    time.tv_sec as u64 * 1000 + time.tv_nsec as u64 / 1_000_000
}

/// How much of a lease's or a promise's time a primary relies on.
pub fn trusted_ms(lease_seconds: u32) -> u64 {
    u64::from(lease_seconds) * 1000 / u64::from(RENEWALS) * u64::from(RENEWALS - 1)
}

/// One lease from etcd, for as long as it is renewed without a gap.
pub struct Lease {
    pub id: i64,
    safe_until_ms: AtomicU64,
}

impl Lease {
    /// Whether etcd cannot have let it expire.
    pub fn is_safe(&self) -> bool {
        uptime_ms() < self.safe_until_ms.load(Relaxed)
    }
}

/// Renews the lease on a thread of its own, and gets a new one when it is lost.
pub struct Keeper {
    etcd: Arc<Etcd>,
    seconds: u32,
    lease: Mutex<Option<Arc<Lease>>>,
    progress_ms: AtomicU64,
    is_released: AtomicBool,
}

impl Keeper {
    /// `attention` is notified whenever the node has come by a safe lease.
    pub fn start(registry: &Registry, seconds: u32, attention: Arc<Notify>) -> Result<Arc<Self>> {
        let (etcd, progress_ms) = (Arc::clone(&registry.etcd), uptime_ms().into());
        let keeper =
            Arc::new(Self { etcd, seconds, lease: Mutex::default(), progress_ms, is_released: false.into() });
        let running = Arc::clone(&keeper);
        std::thread::Builder::new().name("lease".into()).spawn(move || running.run(&attention))?;
        Ok(keeper)
    }

    pub fn safe_lease(&self) -> Option<Arc<Lease>> {
        self.latest().filter(|lease| lease.is_safe())
    }

    /// Records that the node is making progress. Without such calls the lease is left to expire.
    pub fn note_progress(&self) {
        self.progress_ms.store(uptime_ms(), Relaxed);
    }

    /// Gives the lease back, and with it the node's keys. Blocks.
    pub fn release(&self) -> Result<()> {
        self.is_released.store(true, Relaxed);
        self.latest().map_or(Ok(()), |lease| self.etcd.revoke(lease.id))
    }

    fn latest(&self) -> Option<Arc<Lease>> {
        self.lease.lock().expect("nothing panics under this lock").clone()
    }

    fn run(&self, attention: &Notify) {
        let mut was_full = false;
        while !self.is_released.load(Relaxed) {
            let started = Instant::now();
            let is_wanted = uptime_ms() < self.progress_ms.load(Relaxed) + MAX_STALL_MS;
            let outcome = is_wanted.then(|| self.renew(attention));
            // The coordinator meets the other failures too, and reports them.
            let is_full = matches!(&outcome, Some(Err(error)) if error.is::<Full>());
            if !std::mem::replace(&mut was_full, is_full) && is_full {
                tracing::warn!("{Full}");
            }
            let period = if matches!(outcome, Some(Ok(()))) { self.interval() } else { RETRY_PAUSE };
            std::thread::sleep(period.saturating_sub(started.elapsed()));
        }
    }

    fn interval(&self) -> Duration {
        Duration::from_secs(self.seconds.into()) / RENEWALS
    }

    fn renew(&self, attention: &Notify) -> Result<()> {
        let safe_until_ms = uptime_ms() + trusted_ms(self.seconds);
        let id = match self.latest() {
            Some(lease) if self.etcd.renew(lease.id)? => {
                if lease.is_safe() {
                    lease.safe_until_ms.store(safe_until_ms, Relaxed);
                    return Ok(());
                }
                // A deposed leader of etcd may renew a lease that has expired. So after a gap the lease counts
                // as a new one, and its keys must be seen again.
                lease.id
            }
            expired => {
                expired.into_iter().for_each(|lease| lease.safe_until_ms.store(0, Relaxed));
                self.etcd.grant(self.seconds)?
            }
        };
        let lease = Lease { id, safe_until_ms: safe_until_ms.into() };
        *self.lease.lock().expect("nothing panics under this lock") = Some(Arc::new(lease));
        attention.notify_one();
        Ok(())
    }
}
