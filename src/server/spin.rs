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
pub struct PollingOptions {}

pub struct Spinner {
    is_active: Cell<bool>,
    is_parked: Cell<bool>,
    wake: Notify,
}

impl Spinner {
    pub fn new(_options: &PollingOptions) -> Self {
        Self { is_active: Cell::new(false), is_parked: Cell::new(false), wake: Notify::new() }
    }

    #[inline]
    pub fn note_activity(&self) {
        self.is_active.set(true);
        if self.is_parked.replace(false) {
            self.wake.notify_one();
        }
    }
}

pub fn start(_options: &PollingOptions, shared: &Rc<Shared>) -> Result<()> {
    tokio::task::spawn_local(run(Rc::clone(shared)));
    Ok(())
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
        spinner.wake.notified().await;
        // Spin in full where that would have caught this request, and ever less where it would not.
        let was_near = clock::stopwatch() - active_ns < 3 * MAX_SPIN_NS;
        spin_ns = if was_near { MAX_SPIN_NS } else { MIN_SPIN_NS.max(spin_ns / 2) };
    }
}
