//! The threads that wait for the disk.

use std::{io, thread};

/// What a thread is for, which decides how it shares a core with the server.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Replies wait for it, so it runs as soon as it wakes.
    Log,
    /// Its waking interrupts nobody.
    Snapshot,
}

pub fn spawn(role: Role, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let name = if role == Role::Log { "log" } else { "snapshot" };
    let run = move || {
        #[cfg(target_os = "linux")]
        ask_for_short_turns(role);
        work();
    };
    thread::Builder::new().name(name.into()).spawn(run).map(drop)
}

/// Since Linux 6.12 a thread that asks for shorter turns gets them sooner, with the same share of the time.
/// Otherwise a commit can wait milliseconds for a busy core. It is a hint, so a refusal does not matter.
#[cfg(target_os = "linux")]
fn ask_for_short_turns(role: Role) {
    const TURN_NS: u64 = 100_000;
    let size = size_of::<libc::sched_attr>();
    // SAFETY: the structure is all integers, and both calls are told its size and keep no pointer to it.
    unsafe {
        let mut attributes: libc::sched_attr = std::mem::zeroed();
        if libc::syscall(libc::SYS_sched_getattr, 0, &raw mut attributes, size, 0) == 0
            && attributes.sched_policy == libc::SCHED_OTHER as u32
        {
            attributes.sched_runtime = TURN_NS;
            if role == Role::Snapshot {
                attributes.sched_policy = libc::SCHED_BATCH as u32;
            }
            libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0);
        }
    }
}
