//! Keeps a thread awake for a moment after each request. Waking a parked thread takes longer than the
//! rest of a round trip, and the next request usually follows at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::clock;
use super::worker::{Handle, Mail};

const MAX_SPIN_NS: u64 = 60_000;
const MIN_SPIN_NS: u64 = 2_000;

/// Lets the background tasks keep their thread awake.
pub struct Spinner(pub(super) Arc<Handle>);

impl Spinner {
    #[inline]
    pub fn note_activity(&self) {
        self.0.mailbox.post(Mail::StayAwake);
    }
}

/// Decides when one thread goes to sleep.
#[derive(Clone)]
pub struct Spin {
    never_sleeps: bool,
    /// How many of the server's threads are awake.
    awake: Arc<AtomicUsize>,
    /// With more awake than this, a thread does not spin: the log's thread and local clients need cores too.
    most_awake: usize,
    active_ns: u64,
    spin_ns: u64,
    is_spinning: bool,
}

impl Spin {
    /// Each of the `threads` takes a clone.
    pub fn new(threads: usize, never_sleeps: bool) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let (awake, most_awake) = (Arc::new(threads.into()), (cores / 2).max(1));
        Self { never_sleeps, awake, most_awake, active_ns: 0, spin_ns: MAX_SPIN_NS, is_spinning: false }
    }

    pub fn never_sleeps(&self) -> bool {
        self.never_sleeps
    }

    /// Whether sockets were active so recently that it pays to poll them.
    #[inline]
    pub fn keeps_awake(&mut self, is_active: bool) -> bool {
        if is_active {
            let earlier_ns = std::mem::replace(&mut self.active_ns, clock::stopwatch());
            if !std::mem::replace(&mut self.is_spinning, true) {
                // Spin in full where that would have caught this request, and ever less where it would not.
                let was_near = self.active_ns.saturating_sub(earlier_ns) < 3 * MAX_SPIN_NS;
                self.spin_ns = if was_near { MAX_SPIN_NS } else { MIN_SPIN_NS.max(self.spin_ns / 2) };
            }
        } else if self.is_spinning {
            self.is_spinning = clock::stopwatch().saturating_sub(self.active_ns) < self.spin_ns
                && self.awake.load(Relaxed) <= self.most_awake;
        }
        self.is_spinning
    }

    pub fn fall_asleep(&self) {
        self.awake.fetch_sub(1, Relaxed);
    }

    pub fn wake_up(&self) {
        self.awake.fetch_add(1, Relaxed);
    }
}

/// The CPUs that the process could use before it was pinned.
#[cfg(target_os = "linux")]
static ALLOWED_CPUS: std::sync::OnceLock<rustix::thread::CpuSet> = std::sync::OnceLock::new();

/// Keeps this thread on one CPU.
#[cfg(target_os = "linux")]
pub fn pin(cpu: usize) -> anyhow::Result<()> {
    use anyhow::Context;
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

    let (allowed, mut chosen) = (sched_getaffinity(None)?, CpuSet::new());
    ALLOWED_CPUS.get_or_init(|| allowed);
    if cpu < CpuSet::MAX_CPU {
        chosen.set(cpu);
    }
    sched_setaffinity(None, &chosen)
        .with_context(|| format!("--cpu {cpu} is not a CPU that this process may use"))
}

/// A new thread inherits `--cpu`, where it would compete with requests. This lets it run anywhere again.
pub fn unpin() {
    #[cfg(target_os = "linux")]
    if let Some(allowed) = ALLOWED_CPUS.get() {
        let _ = rustix::thread::sched_setaffinity(None, allowed);
    }
}
