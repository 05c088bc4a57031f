//! Keeps the thread awake for a moment after each request. Waking a parked thread takes longer than the
//! rest of a round trip, and the next request usually follows at once.

use std::cell::Cell;
use std::rc::Rc;

use anyhow::Result;
use tokio::sync::Notify;

use super::{Shared, clock};

const MAX_SPIN_NS: u64 = 60_000;
const MIN_SPIN_NS: u64 = 2_000;

#[derive(Clone, Debug, clap::Args)]
pub struct PollingOptions {
    /// Never sleep, so that no request waits for the server to wake. This takes a whole core
    #[arg(long, env = "ZEDLINE_BUSY_POLL", value_parser = clap::builder::BoolishValueParser::new())]
    busy_poll: bool,
    /// Keep the thread that runs requests on this CPU, counted from 0
    #[cfg(target_os = "linux")]
    #[arg(long, env = "ZEDLINE_CPU", value_name = "N")]
    cpu: Option<usize>,
}

pub struct Spinner {
    pub never_sleeps: bool,
    is_active: Cell<bool>,
    is_parked: Cell<bool>,
    wake: Notify,
}

impl Spinner {
    pub fn new(options: &PollingOptions) -> Self {
        Self {
            never_sleeps: options.busy_poll,
            is_active: Cell::new(false),
            is_parked: Cell::new(false),
            wake: Notify::new(),
        }
    }

    /// Whether a socket has had a request within the last moment.
    #[cfg(target_os = "linux")]
    #[inline]
    pub fn has_busy_sockets(&self) -> bool {
        !self.is_parked.get()
    }

    #[inline]
    pub fn note_activity(&self) {
        self.is_active.set(true);
        if self.is_parked.replace(false) {
            self.wake.notify_one();
        }
    }
}

pub fn start(options: &PollingOptions, shared: &Rc<Shared>) -> Result<()> {
    #[cfg(target_os = "linux")]
    options.cpu.map(pin).transpose()?;
    tokio::task::spawn_local(run(Rc::clone(shared)));
    Ok(())
}

/// The CPUs that the process could use before it was pinned.
#[cfg(target_os = "linux")]
static ALLOWED_CPUS: std::sync::OnceLock<rustix::thread::CpuSet> = std::sync::OnceLock::new();

#[cfg(target_os = "linux")]
fn pin(cpu: usize) -> Result<()> {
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

/// While a task keeps yielding, the runtime polls the sockets without sleeping.
async fn run(shared: Rc<Shared>) {
    let (spinner, mut spin_ns) = (&shared.spinner, MAX_SPIN_NS);
    loop {
        let mut active_ns = clock::stopwatch();
        loop {
            tokio::task::yield_now().await;
            let now_ns = clock::stopwatch();
            if spinner.is_active.replace(false) {
                active_ns = now_ns;
            } else if now_ns - active_ns > spin_ns {
                break;
            }
        }
        spinner.is_parked.set(true);
        while spinner.never_sleeps && spinner.is_parked.get() {
            tokio::task::yield_now().await;
        }
        spinner.wake.notified().await;
        // Spin in full where that would have caught this request, and ever less where it would not.
        let was_near = clock::stopwatch() - active_ns < 3 * MAX_SPIN_NS;
        spin_ns = if was_near { MAX_SPIN_NS } else { MIN_SPIN_NS.max(spin_ns / 2) };
    }
}
