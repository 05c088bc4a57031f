//! Takes turns at capturing the data, since only one capture may run at a time.

use tokio::sync::MutexGuard;

use super::{Shared, clock};
use crate::engine::Captures;
use crate::service::Service;

/// A sweep lets clients run after about this long. The cost of a byte depends on the data, so it goes by time.
const SLICE_NS: u64 = 100_000;

/// The right to run one capture. A task that has begun it must sweep it to its end, even if nobody wants it
/// any more.
pub struct CaptureTurn<'a> {
    shared: &'a Shared,
    _lock: MutexGuard<'a, ()>,
}

impl Shared {
    /// Waits for those who asked earlier to finish their captures.
    pub async fn capture_turn(&self) -> CaptureTurn<'_> {
        CaptureTurn { shared: self, _lock: self.capture_lock.lock().await }
    }
}

impl CaptureTurn<'_> {
    /// Begins the capture, which shows the data as of the service's present sequence.
    pub fn begin<T>(&self, begin: impl FnOnce(Captures<'_>) -> T) -> T {
        begin(self.shared.service.borrow_mut().captures())
    }

    /// Calls `advance` for as long as it says that there is more. Between slices, other tasks and clients run
    /// and `backpressure` is awaited. Returns the nanoseconds that the longest slice took.
    pub async fn sweep(
        self,
        mut advance: impl FnMut(Captures<'_>) -> bool,
        mut backpressure: impl AsyncFnMut(),
    ) -> u64 {
        let (service, mut longest_ns) = (&self.shared.service, 0);
        let mut run_slice = |service: &mut Service| {
            let started_ns = clock::stopwatch();
            loop {
                let has_more = advance(service.captures());
                let elapsed_ns = clock::stopwatch() - started_ns;
                if !has_more || elapsed_ns >= SLICE_NS {
                    longest_ns = longest_ns.max(elapsed_ns);
                    return has_more;
                }
            }
        };
        while run_slice(&mut service.borrow_mut()) {
            tokio::task::yield_now().await;
            backpressure().await;
        }
        // Finishing can leave deleted values to be freed.
        service.borrow_mut().handle_tick(clock::now_ms());
        longest_ns
    }
}
