//! Checks with loom how work passes between the server's threads, on the real mailbox. A lost wake-up shows
//! as a deadlock, and a missing ordering as a reply that is never found. `.ci/run handover` runs it.
#![cfg(zedline_loom)]

#[path = "../src/server/worker/mailbox.rs"]
mod mailbox;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Wake, Waker};

use loom::sync::atomic::AtomicUsize;
use loom::sync::{Condvar, Mutex};
use loom::thread;
use mailbox::{Latch, Mailbox};

/// Parks a thread. As in tokio, a wake-up that comes before the thread sleeps is not lost.
#[derive(Default)]
struct Parker(Mutex<bool>, Condvar);

impl Wake for Parker {
    fn wake(self: Arc<Self>) {
        *self.0.lock().unwrap() = true;
        self.1.notify_one();
    }
}

/// Reads mail and sleeps as a worker does, until `handle` returns true.
fn work_until<T>(mailbox: &Mailbox<T>, mut handle: impl FnMut(T) -> bool) {
    let (parker, mut mail) = (Arc::new(Parker::default()), Vec::new());
    let waker = Waker::from(Arc::clone(&parker));
    loop {
        mailbox.collect(&mut mail);
        if mail.drain(..).any(&mut handle) {
            return;
        }
        if mailbox.poll_mail(&Context::from_waker(&waker)).is_pending() {
            let mut is_woken = parker.0.lock().unwrap();
            while !std::mem::take(&mut *is_woken) {
                is_woken = parker.1.wait(is_woken).unwrap();
            }
        }
    }
}

/// One connection, and the mailbox of its worker.
#[derive(Default)]
struct Connection {
    mailbox: Mailbox<()>,
    latch: Latch,
    /// Its output, behind the service's lock.
    replies: Mutex<usize>,
    /// Events that arrive without the lock, as a socket's readiness does.
    events: AtomicUsize,
}

impl Connection {
    fn wake(&self) {
        if self.latch.set() {
            self.mailbox.post(());
        }
    }
}

fn check(model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(model);
}

#[test]
fn mail_from_several_threads_arrives_once_and_in_each_ones_order() {
    check(|| {
        let mailbox = Arc::new(Mailbox::default());
        let senders = [&[1, 2][..], &[3]].map(|items| {
            let mailbox = Arc::clone(&mailbox);
            thread::spawn(move || items.iter().for_each(|&item| mailbox.post(item)))
        });
        let mut received = Vec::new();
        work_until(&mailbox, |item| {
            received.push(item);
            received.len() == 3
        });
        senders.into_iter().for_each(|sender| sender.join().unwrap());
        assert!(matches!(received[..], [1, 2, 3] | [1, 3, 2] | [3, 1, 2]) && !mailbox.has_mail());
    });
}

#[test]
fn a_reply_that_another_thread_makes_is_always_sent() {
    check(|| {
        let connection = Arc::new(Connection::default());
        let others = [(); 2].map(|()| {
            let connection = Arc::clone(&connection);
            thread::spawn(move || {
                let mut replies = connection.replies.lock().unwrap();
                *replies += 1;
                connection.wake();
            })
        });
        let mut sent = 0;
        work_until(&connection.mailbox, |()| {
            connection.latch.reset();
            sent += std::mem::take(&mut *connection.replies.lock().unwrap());
            sent == 2
        });
        others.into_iter().for_each(|other| other.join().unwrap());
    });
}

#[test]
fn a_wake_up_that_posts_nothing_is_still_seen() {
    check(|| {
        let connection = Arc::new(Connection::default());
        let waking = Arc::clone(&connection);
        let runtime = thread::spawn(move || {
            for event in 1..=3 {
                waking.events.store(event, Relaxed);
                waking.wake();
            }
        });
        work_until(&connection.mailbox, |()| {
            connection.latch.reset();
            connection.events.load(Relaxed) == 3
        });
        runtime.join().unwrap();
    });
}
