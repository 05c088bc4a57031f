//! Signals that ask the shell's command, or a benchmark, to give up.

use std::sync::atomic::{AtomicBool, Ordering};

static IS_PENDING: AtomicBool = AtomicBool::new(false);

/// Installs a handler that only sets a flag at the first signal. A second one ends a program that is stuck.
pub fn arm(signals: &[libc::c_int]) {
    extern "C" fn note(signal: libc::c_int) {
        if IS_PENDING.swap(true, Ordering::Relaxed) {
            // SAFETY: a signal handler may call `_exit`.
            unsafe { libc::_exit(128 + signal) }
        }
    }
    IS_PENDING.store(false, Ordering::Relaxed);
    for &signal in signals {
        // SAFETY: `note` has a signal handler's signature, and it is async-signal-safe.
        unsafe { libc::signal(signal, note as *const () as libc::sighandler_t) };
    }
}

pub fn is_pending() -> bool {
    IS_PENDING.load(Ordering::Relaxed)
}
