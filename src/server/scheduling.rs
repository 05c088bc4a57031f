//! How the server's threads share a core.
//!
//! Linux often queues a waking thread behind a busy one, even while another core is idle. It may then not look
//! again until its next timer tick, up to 4 ms later. So each thread asks for short time slices, which lets it
//! preempt when it wakes, and one that stays busy yields its core at short intervals.

use std::cell::Cell;
use std::{io, thread};

use super::{clock, spin};

const YIELD_INTERVAL_NS: u64 = 200_000;
/// A yield that lasts longer than this has given the core to another program, which keeps it for a whole tick.
/// Doing that again and again would cost much of the thread's share, so it then stops yielding for a while.
const LONG_YIELD_NS: u64 = 1_000_000;
const BACKOFF_NS: u64 = 100_000_000;

thread_local! {
    /// When this thread should next yield, if it is still awake.
    static YIELD_AT_NS: Cell<u64> = const { Cell::new(0) };
}

/// Whether replies wait for a thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Priority {
    /// They do, so it runs as soon as it wakes.
    Foreground,
    /// They do not, so it preempts nobody when it wakes, and should yield after each short piece of work. It may
    /// use any core, whatever `--cpu` says.
    Background,
}

pub fn spawn(name: &str, priority: Priority, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let run = move || {
        set_priority(priority);
        work();
    };
    thread::Builder::new().name(name.into()).spawn(run).map(drop)
}

/// Applies to the calling thread.
pub fn set_priority(priority: Priority) {
    if priority == Priority::Background {
        spin::unpin();
    }
    #[cfg(target_os = "linux")]
    ask_for_short_slices(priority);
}

/// Records that this thread has just woken.
pub fn note_wake() {
    YIELD_AT_NS.set(YIELD_AT_NS.get().max(clock::stopwatch() + YIELD_INTERVAL_NS));
}

/// Lets any thread that is queued on this core run, if this one has been busy for a while. The caller serves
/// clients, and must not hold the service's lock.
#[inline]
pub fn yield_if_due() {
    let started_ns = clock::stopwatch();
    if started_ns >= YIELD_AT_NS.get() {
        thread::yield_now();
        let now_ns = clock::stopwatch();
        YIELD_AT_NS
            .set(now_ns + if now_ns > started_ns + LONG_YIELD_NS { BACKOFF_NS } else { YIELD_INTERVAL_NS });
    }
}

/// Since Linux 6.12 a thread that asks for shorter slices gets them sooner, with the same share of the time.
/// It is a hint, so a refusal does not matter.
#[cfg(target_os = "linux")]
fn ask_for_short_slices(priority: Priority) {
    const SLICE_NS: u64 = 100_000;
    let size = size_of::<libc::sched_attr>();
    // SAFETY: the structure is all integers, and both calls are told its size and keep no pointer to it.
    unsafe {
        let mut attributes: libc::sched_attr = std::mem::zeroed();
        if libc::syscall(libc::SYS_sched_getattr, 0, &raw mut attributes, size, 0) == 0
            && attributes.sched_policy == libc::SCHED_OTHER as u32
        {
            attributes.sched_runtime = SLICE_NS;
            if priority == Priority::Background {
                attributes.sched_policy = libc::SCHED_BATCH as u32;
            }
            libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0);
        }
    }
}
