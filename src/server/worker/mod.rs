//! The one task on each thread that serves all of that thread's clients.

mod affinity;
mod connection;
mod connections;
mod handle;
mod input;
mod mailbox;
#[cfg(target_os = "linux")]
pub mod rings;
pub mod sockets;
mod table;
mod tls;

use std::future::poll_fn;
use std::io;
use std::sync::Arc;

use connections::Connections;
pub use handle::{Arrival, Handle, Mail, Registration};
use input::Spares;
use sockets::{Calls, Sockets};

use super::lock::ServiceLock;
use super::scheduling;
use super::spin::Spin;
use crate::memory::release_empty_pages;

pub struct Worker {
    handle: Arc<Handle>,
    lock: ServiceLock,
    connections: Connections,
    #[cfg(target_os = "linux")]
    rings: rings::Rings,
    spares: Spares,
    spin: Spin,
    mail: Vec<Mail>,
}

impl Worker {
    /// `first` is the handle of the first thread's worker.
    pub fn new(handle: Arc<Handle>, first: Arc<Handle>, lock: ServiceLock, calls: Calls, spin: Spin) -> Self {
        Self {
            handle,
            lock,
            connections: Connections::new(first, Sockets::new(calls)),
            #[cfg(target_os = "linux")]
            rings: rings::Rings::new(spin.never_sleeps()),
            spares: Spares::default(),
            spin,
            mail: Vec::new(),
        }
    }

    /// Ends only if the system fails.
    pub async fn run(mut self) -> io::Result<()> {
        loop {
            let is_active = self.read_mail() | self.connections.has_work();
            if is_active {
                self.connections.serve_batch(self.lock, &mut self.spares)?;
            }
            let is_spinning = self.spin.keeps_awake(is_active);
            if self.serve_rings(is_spinning) || is_spinning || self.spin.never_sleeps() {
                scheduling::yield_if_due();
                // The runtime polls its own sockets and timers, and runs this thread's other tasks.
                tokio::task::yield_now().await;
            } else {
                release_empty_pages();
                self.spin.fall_asleep();
                poll_fn(|context| self.handle.mailbox.poll_mail(context)).await;
                self.spin.wake_up();
            }
        }
    }

    /// Returns whether the mail was a sign of requests on sockets.
    fn read_mail(&mut self) -> bool {
        let mut is_active = false;
        self.handle.mailbox.collect(&mut self.mail);
        for mail in self.mail.drain(..) {
            match mail {
                Mail::Socket(arrival) => self.connections.add(*arrival, &mut self.spares),
                Mail::Moved(moved) => self.connections.add_moved(*moved),
                Mail::Woken(token) => self.connections.handle_woken(token),
                #[cfg(target_os = "linux")]
                Mail::Ring(arrival) => self.rings.add(*arrival),
                #[cfg(target_os = "linux")]
                Mail::RingWoken(token) => self.rings.handle_woken(token),
                Mail::Left(client) => self.lock.lock().handle_disconnect(client),
                Mail::StayAwake => is_active = true,
            }
        }
        is_active
    }

    /// Returns whether any ring is still awake.
    #[cfg(target_os = "linux")]
    fn serve_rings(&mut self, has_busy_sockets: bool) -> bool {
        // Checking the sockets takes a system call, which delays the rings. With no sockets it is done less often.
        let slice_ns = if self.connections.is_empty() { 250_000 } else { 50_000 };
        let is_needed_elsewhere = || self.handle.mailbox.has_mail() || self.connections.has_work();
        let pace = rings::Pace { slice_ns, has_busy_sockets };
        self.rings.run_slice(self.lock, &mut self.spares, pace, is_needed_elsewhere)
    }

    #[cfg(not(target_os = "linux"))]
    fn serve_rings(&mut self, _: bool) -> bool {
        false
    }
}
