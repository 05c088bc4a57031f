//! The lock at which threads take turns at the service.

use std::cell::{Ref, RefCell, RefMut};
use std::future::poll_fn;
use std::ops::{Deref, DerefMut};
use std::pin::pin;

use parking_lot::{Mutex, MutexGuard};

use super::{clock, scheduling};
use crate::memory::Tally;
use crate::service::Service;

/// About what it costs to sleep and be woken. Spinning for longer takes a core from the log, a replica or a
/// local client, and from the lock's holder if that was preempted.
const SPIN_NS: u64 = 15_000;

/// The service, for one thread at a time.
#[derive(Clone, Copy)]
pub struct ServiceLock(&'static Mutex<Service>);

/// One thread's turn at the service. It never lasts across an `await`.
pub struct ServiceGuard {
    /// Dropped first, so that the next thread sees what this one allocated.
    _tally: Tally,
    service: MutexGuard<'static, Service>,
}

impl ServiceLock {
    /// The service is never freed: the system takes its memory back far sooner than it could be freed in pieces.
    pub fn new(service: Service) -> Self {
        Self(Box::leak(Box::new(Mutex::new(service))))
    }

    #[inline]
    pub fn lock(self) -> ServiceGuard {
        let service = self.0.try_lock().unwrap_or_else(|| self.wait());
        ServiceGuard { _tally: Tally::start(), service }
    }

    #[cold]
    fn wait(self) -> MutexGuard<'static, Service> {
        let deadline_ns = clock::stopwatch() + SPIN_NS;
        while clock::stopwatch() < deadline_ns {
            std::hint::spin_loop();
            if let Some(service) = self.0.try_lock() {
                return service;
            }
        }
        // This lock is fair in the long run: about twice a millisecond it goes to the longest sleeper.
        self.0.lock()
    }
}

impl Deref for ServiceGuard {
    type Target = Service;

    #[inline]
    fn deref(&self) -> &Service {
        &self.service
    }
}

impl DerefMut for ServiceGuard {
    #[inline]
    fn deref_mut(&mut self) -> &mut Service {
        &mut self.service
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
            assert!(!lock.0.is_locked());
            drop(cell.borrow());
            assert!(lock.0.is_locked());
            drop(cell.borrow_mut());
            tokio::task::yield_now().await;
            assert!(!lock.0.is_locked());
            drop(cell.borrow_mut());
        })
        .await;
        assert!(!lock.0.is_locked());
    }
}
