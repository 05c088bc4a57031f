//! Polls the rings that are awake, in slices between which the thread does its other work.

mod link;

pub use link::Arrival;
use link::Link;

use super::handle::Token;
use super::input::Spares;
use super::table::Table;
use crate::ring::MAX_RECORD_BYTES;
use crate::server::clock;
use crate::server::lock::ServiceLock;

/// A ring that is idle for this long falls asleep.
const SPIN_NS: u64 = 50_000;
/// How many idle rings are polled between readings of the clock. That outlasts a busy client's pause between requests.
const IDLE_POLLS: usize = 64;

pub struct Rings {
    table: Table<Link>,
    awake: Vec<Awake>,
    never_sleeps: bool,
    /// Whether the last turn ended in [`Progress::AwaitsLog`].
    awaits_log: bool,
    /// Each record is copied here first.
    record: Box<[u8; MAX_RECORD_BYTES]>,
}

struct Awake {
    token: Token,
    /// When it was first found idle; `None` if it has had something to do since.
    idle_since_ns: Option<u64>,
}

/// How long a slice may be.
#[derive(Clone, Copy)]
pub struct Pace {
    pub slice_ns: u64,
    /// If so, a slice ends as soon as the rings are idle.
    pub has_busy_sockets: bool,
}

/// The result of polling a ring. For several rings, the greatest counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Progress {
    Idle,
    Busy,
    /// A reply waits for a commit. The slice must end, because commits arrive through the runtime.
    AwaitsLog,
}

impl Rings {
    pub fn new(never_sleeps: bool) -> Self {
        Self {
            table: Table::default(),
            awake: Vec::new(),
            never_sleeps,
            awaits_log: false,
            record: Box::new([0; _]),
        }
    }

    pub fn add(&mut self, arrival: Arrival) {
        let (token, _) = self.table.insert(|token| Link::new(arrival, token));
        self.handle_woken(token);
    }

    pub fn handle_woken(&mut self, token: Token) {
        if self.table.get_mut(token).is_some_and(Link::wake_up) {
            self.awake.push(Awake { token, idle_since_ns: None });
        }
    }

    /// Returns whether any ring is still awake.
    #[inline]
    pub fn run_slice(
        &mut self,
        lock: ServiceLock,
        spares: &mut Spares,
        pace: Pace,
        mut is_needed_elsewhere: impl FnMut() -> bool,
    ) -> bool {
        if self.awake.is_empty() {
            return false;
        }
        let (start_ns, passes) = (clock::stopwatch(), IDLE_POLLS.div_ceil(self.awake.len()));
        let mut busy_ns = start_ns;
        let now_ns = loop {
            let progress = (0..passes).map(|_| self.pass(lock, spares)).find(|&pass| pass != Progress::Idle);
            let now_ns = clock::stopwatch();
            let is_over = match progress {
                None => pace.has_busy_sockets || now_ns.saturating_sub(busy_ns) > SPIN_NS / 2,
                Some(progress) => {
                    (busy_ns, self.awaits_log) = (now_ns, progress == Progress::AwaitsLog);
                    false
                }
            };
            if is_over
                || self.awaits_log
                || now_ns.saturating_sub(start_ns) > pace.slice_ns
                || is_needed_elsewhere()
            {
                break now_ns;
            }
        };
        self.awake.retain_mut(|Awake { token, idle_since_ns }| {
            let link = &mut self.table[*token];
            if link.is_closed() {
                self.table.remove(*token);
                return false;
            }
            let may_sleep = now_ns.saturating_sub(*idle_since_ns.get_or_insert(now_ns)) > SPIN_NS;
            if may_sleep {
                link.release_input(spares);
            }
            !may_sleep || self.never_sleeps || !link.fall_asleep()
        });
        !self.awake.is_empty()
    }

    /// Gives each ring a turn if it has something to do.
    #[inline]
    fn pass(&mut self, lock: ServiceLock, spares: &mut Spares) -> Progress {
        let mut all = Progress::Idle;
        for ring in &mut self.awake {
            let progress = self.table[ring.token].poll(lock, &mut self.record[..], spares);
            if progress != Progress::Idle {
                (ring.idle_since_ns, all) = (None, all.max(progress));
            }
        }
        if all == Progress::Idle {
            // Without a pause, speculative loads of the cache line would slow the client's write to it.
            std::hint::spin_loop();
        }
        all
    }
}
