//! The lock at which threads take turns at the service.

use std::cell::{Ref, RefCell, RefMut};
use std::future::poll_fn;
use std::ops::{Deref, DerefMut};
use std::pin::pin;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::{Mutex, MutexGuard};

use super::{clock, scheduling};
use crate::memory::Tally;
use crate::service::Service;

/// About what it costs to sleep and be woken. Spinning for longer takes a core from the log, a replica or a
/// local client, and from the lock's holder if that was preempted.
const SPIN_NS: u64 = 15_000;
/// A thread that has slept for this long is handed the lock. Otherwise a busy thread could take it back again
/// and again before the sleeper wakes. Handing it over every time would leave it idle during each wake-up.
const HAND_OVER_NS: u64 = 100_000;
const NOBODY: u64 = u64::MAX;

/// The service, for one thread at a time.
#[derive(Clone, Copy)]
pub struct ServiceLock(&'static Inner);

struct Inner {
    service: Mutex<Service>,
    /// When a thread that sleeps on the mutex is due to be handed it. Only a hint.
    hand_over_at_ns: AtomicU64,
}

/// One thread's turn at the service. It never lasts across an `await`.
pub struct ServiceGuard {
    lock: ServiceLock,
    /// `None` only while this is being dropped.
    held: Option<(Tally, MutexGuard<'static, Service>)>,
}

impl ServiceLock {
    /// The service is never freed: the system takes its memory back far sooner than it could be freed in pieces.
    pub fn new(service: Service) -> Self {
        Self(Box::leak(Box::new(Inner { service: Mutex::new(service), hand_over_at_ns: NOBODY.into() })))
    }

    #[inline]
    pub fn lock(self) -> ServiceGuard {
        let service = self.0.service.try_lock().unwrap_or_else(|| self.wait());
        ServiceGuard { lock: self, held: Some((Tally::start(), service)) }
    }

    #[cold]
    fn wait(self) -> MutexGuard<'static, Service> {
        let deadline_ns = clock::stopwatch() + SPIN_NS;
        while clock::stopwatch() < deadline_ns {
            std::hint::spin_loop();
            if let Some(service) = self.0.service.try_lock() {
                return service;
            }
        }
        self.0.hand_over_at_ns.fetch_min(deadline_ns + HAND_OVER_NS, Relaxed);
        // With several sleepers, the mutex itself serves the rest: it hands over about twice a millisecond.
        let service = self.0.service.lock();
        self.0.hand_over_at_ns.store(NOBODY, Relaxed);
        service
    }
}

impl Drop for ServiceGuard {
    #[inline]
    fn drop(&mut self) {
        let Some((tally, service)) = self.held.take() else { return };
        // The next thread must see what this one has allocated.
        drop(tally);
        let hand_over_at_ns = self.lock.0.hand_over_at_ns.load(Relaxed);
        if hand_over_at_ns != NOBODY && clock::stopwatch() >= hand_over_at_ns {
            MutexGuard::unlock_fair(service);
        }
    }
}

impl Deref for ServiceGuard {
    type Target = Service;

    #[inline]
    fn deref(&self) -> &Service {
        &self.held.as_ref().expect("the lock is held").1
    }
}

impl DerefMut for ServiceGuard {
    #[inline]
    fn deref_mut(&mut self) -> &mut Service {
        &mut self.held.as_mut().expect("the lock is held").1
    }
}

/// The service as the background tasks see it: storage, the cluster, metrics and housekeeping. The first
/// borrow takes the lock, and it is kept until the tasks pause. So nothing else changes the service between
/// two of a task's `await`s, however many borrows it makes.
pub struct ServiceCell {
    lock: ServiceLock,
    guard: RefCell<Option<ServiceGuard>>,
}

impl ServiceCell {
    pub(super) fn new(lock: ServiceLock) -> Self {
        Self { lock, guard: RefCell::default() }
    }

    /// As [`RefCell::borrow`].
    pub fn borrow(&self) -> Ref<'_, Service> {
        self.acquire();
        Ref::map(self.guard.borrow(), |guard| guard.as_deref().expect("the lock is held"))
    }

    /// As [`RefCell::borrow_mut`].
    pub fn borrow_mut(&self) -> RefMut<'_, Service> {
        self.acquire();
        RefMut::map(self.guard.borrow_mut(), |guard| guard.as_deref_mut().expect("the lock is held"))
    }

    /// Runs the tasks that borrow this cell, and gives up the lock whenever they pause.
    pub(super) async fn lend_to<T>(&self, tasks: impl Future<Output = T>) -> T {
        let mut tasks = pin!(tasks);
        poll_fn(|context| {
            let outcome = tasks.as_mut().poll(context);
            self.guard.take();
            scheduling::yield_if_due();
            outcome
        })
        .await
    }

    fn acquire(&self) {
        if self.guard.borrow().is_none() {
            self.guard.replace(Some(self.lock.lock()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::service::Settings;

    #[tokio::test]
    async fn a_task_keeps_the_lock_from_its_first_borrow_until_it_pauses() {
        let lock = ServiceLock::new(Service::new(Settings::default(), 0));
        let cell = ServiceCell::new(lock);
        cell.lend_to(async {
            assert!(!lock.0.service.is_locked());
            drop(cell.borrow());
            assert!(lock.0.service.is_locked());
            drop(cell.borrow_mut());
            tokio::task::yield_now().await;
            assert!(!lock.0.service.is_locked());
            drop(cell.borrow_mut());
        })
        .await;
        assert!(!lock.0.service.is_locked());
    }
}
