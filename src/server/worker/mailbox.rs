//! How other threads reach a worker. `tests/handover.rs` checks this file with loom.

use std::sync::atomic::Ordering::{AcqRel, Relaxed};
#[cfg(not(zedline_loom))]
use std::sync::{Mutex, MutexGuard, atomic::AtomicBool};
use std::task::{Context, Poll, Waker};

#[cfg(zedline_loom)]
use loom::sync::{Mutex, MutexGuard, atomic::AtomicBool};

/// A queue from any thread to one task, which can look at it without locking.
pub struct Mailbox<T> {
    /// Only a hint for a task that is awake. Going to sleep is decided under the lock.
    has_mail: AtomicBool,
    contents: Mutex<Contents<T>>,
}

struct Contents<T> {
    mail: Vec<T>,
    sleeper: Option<Waker>,
}

impl<T> Default for Mailbox<T> {
    fn default() -> Self {
        let contents = Mutex::new(Contents { mail: Vec::new(), sleeper: None });
        Self { has_mail: AtomicBool::new(false), contents }
    }
}

impl<T> Mailbox<T> {
    pub fn post(&self, item: T) {
        let mut contents = self.lock();
        contents.mail.push(item);
        self.has_mail.store(true, Relaxed);
        let sleeper = contents.sleeper.take();
        drop(contents);
        if let Some(sleeper) = sleeper {
            sleeper.wake();
        }
    }

    #[inline]
    pub fn has_mail(&self) -> bool {
        self.has_mail.load(Relaxed)
    }

    /// Moves the mail into `mail`, in the order that it was posted.
    #[inline]
    pub fn collect(&self, mail: &mut Vec<T>) {
        if self.has_mail() {
            let mut contents = self.lock();
            mail.append(&mut contents.mail);
            self.has_mail.store(false, Relaxed);
        }
    }

    /// Ready once there is mail.
    pub fn poll_mail(&self, context: &Context<'_>) -> Poll<()> {
        let mut contents = self.lock();
        if !contents.mail.is_empty() {
            return Poll::Ready(());
        }
        contents.sleeper = Some(context.waker().clone());
        Poll::Pending
    }

    fn lock(&self) -> MutexGuard<'_, Contents<T>> {
        self.contents.lock().expect("nothing panics while it holds this lock")
    }
}

/// Turns any number of wake-ups of one connection into one piece of mail, which bounds the mailbox.
#[derive(Default)]
pub struct Latch(AtomicBool);

impl Latch {
    /// Returns whether the caller must post the mail.
    #[inline]
    pub fn set(&self) -> bool {
        !self.0.swap(true, AcqRel)
    }

    /// The worker calls this when the mail arrives, before it looks at the connection. That way it also sees
    /// the cause of every wake-up that posted no mail.
    #[inline]
    pub fn reset(&self) {
        self.0.swap(false, AcqRel);
    }
}
