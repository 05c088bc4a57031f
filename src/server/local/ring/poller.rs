//! One task polls all the rings that are awake, in slices between which the runtime polls the sockets.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::rc::Rc;
use std::task::Poll;

use tokio::sync::Notify;
use tokio::task::{spawn_local, yield_now};

use super::link::Link;
use crate::server::{Shared, clock};
use crate::service::Service;

/// The longest that busy rings keep the sockets waiting.
const SLICE_NS: u64 = 50_000;
/// A ring that is idle for this long falls asleep.
const SPIN_NS: u64 = 50_000;
/// Idle turns between readings of the clock: longer than a busy client takes to send its next request.
const IDLE_TURNS: usize = 64;

#[derive(Default)]
pub struct Poller {
    awake: RefCell<Vec<Awake>>,
    has_work: Notify,
    ring_count: Cell<usize>,
}

struct Awake {
    link: Rc<RefCell<Link>>,
    /// When the last slice ended in which it had something to do; `None` in such a slice.
    idle_since_ns: Option<u64>,
}

impl Poller {
    pub fn start(shared: &Rc<Shared>) -> Rc<Self> {
        let poller = Rc::new(Self::default());
        spawn_local(Rc::clone(&poller).run(Rc::clone(shared)));
        poller
    }

    pub fn ring_count(&self) -> usize {
        self.ring_count.get()
    }

    /// Wakes a link whenever anything happens to it, until it is done.
    pub async fn serve(&self, link: Link) {
        let shared_link = Rc::new(RefCell::new(link));
        self.ring_count.update(|count| count + 1);
        poll_fn(|context| {
            let mut link = shared_link.borrow_mut();
            if link.is_done {
                return Poll::Ready(());
            }
            link.listen(context);
            if !link.is_awake {
                link.wake_up();
                self.awake.borrow_mut().push(Awake { link: Rc::clone(&shared_link), idle_since_ns: None });
                self.has_work.notify_one();
            }
            Poll::Pending
        })
        .await;
        self.ring_count.update(|count| count - 1);
    }

    async fn run(self: Rc<Self>, shared: Rc<Shared>) {
        loop {
            self.has_work.notified().await;
            while self.run_slice(&shared) {
                yield_now().await;
            }
        }
    }

    /// Returns whether any ring is still awake.
    fn run_slice(&self, shared: &Shared) -> bool {
        let (mut awake, mut service) = (self.awake.borrow_mut(), shared.service.borrow_mut());
        let (start_ns, passes) = (clock::stopwatch(), IDLE_TURNS.div_ceil(awake.len().max(1)));
        let now_ns = loop {
            let is_busy = (0..passes).any(|_| pass(&mut awake, &mut service));
            let now_ns = clock::stopwatch();
            // Until the log has caught up every reply is held, and only the runtime hears from the disk.
            let awaits_log = service.committed_sequence() < service.sequence();
            let is_wasted = !is_busy && (shared.spinner.has_busy_sockets() || awake.is_empty());
            if now_ns.saturating_sub(start_ns) > SLICE_NS || awaits_log || is_wasted {
                break now_ns;
            }
        };
        awake.retain_mut(|Awake { link, idle_since_ns }| {
            let mut link = link.borrow_mut();
            if now_ns.saturating_sub(*idle_since_ns.get_or_insert(now_ns)) > SPIN_NS
                && !shared.spinner.never_sleeps
            {
                link.fall_asleep();
            }
            link.is_awake && !link.is_done
        });
        !awake.is_empty()
    }
}

/// Gives each ring a turn; returns whether any had something to do.
#[inline]
fn pass(awake: &mut [Awake], service: &mut Service) -> bool {
    let mut is_busy = false;
    for ring in awake {
        if ring.link.borrow_mut().turn(service) {
            (ring.idle_since_ns, is_busy) = (None, true);
        }
    }
    if !is_busy {
        // Without it, loads pile up on the line that the client is about to write.
        std::hint::spin_loop();
    }
    is_busy
}
