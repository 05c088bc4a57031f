//! Ctrl-C while the prompt runs a command.

use std::sync::atomic::{AtomicBool, Ordering};

static IS_PENDING: AtomicBool = AtomicBool::new(false);

/// From now on Ctrl-C asks the next command to give up. A second one ends the program, in case it cannot.
pub fn arm() {
    extern "C" fn note(signal: libc::c_int) {
        if IS_PENDING.swap(true, Ordering::Relaxed) {
            // SAFETY: a signal handler may call `_exit`.
            unsafe { libc::_exit(128 + signal) }
        }
    }
    IS_PENDING.store(false, Ordering::Relaxed);
    // SAFETY: the handler has the signature of one, and does nothing that a signal handler must not.
    unsafe { libc::signal(libc::SIGINT, note as *const () as libc::sighandler_t) };
}

pub fn is_pending() -> bool {
    IS_PENDING.load(Ordering::Relaxed)
}
