//! What a node's tasks share.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::{Notify, watch};
use tokio::time::sleep;
use tokio_util::sync::DropGuard;

use super::backlog::{Backlog, Cursor};
use super::history::History;
use super::identity::IdentityFile;
use super::lease::Keeper;
use super::mandate::Promises;
use super::peer::Dialer;
use super::store::{Incoming, Store};
use super::tenure::Tenure;
use crate::memory::allocated_bytes;
use crate::server::Shared;
use crate::service::{Contact, Role};

pub const TICK: Duration = Duration::from_millis(100);
/// For how many ticks requests wait while nobody can answer them. Ticks stand still during a slow command.
pub const PATIENCE_TICKS: u32 = 30;
/// Longer than any durability takes to get a record to the disk.
const CHECKPOINT: Duration = Duration::from_secs(2);

pub struct Node {
    pub(super) shared: Rc<Shared>,
    pub(super) store: Store,
    pub(super) identity: IdentityFile,
    pub(super) dialer: Dialer,
    /// Writers lock it while they have the service, so whoever needs both must take the service first.
    pub(super) backlog: Arc<Mutex<Backlog>>,
    /// The last record that is safe on this node.
    pub(super) durable: watch::Sender<u64>,
    /// The etcd revision of the configuration that the service has.
    pub(super) config_revision: watch::Sender<i64>,
    pub(super) keeper: Arc<Keeper>,
    pub(super) promises: Arc<Promises>,
    pub(super) intake_thread: (Handle, DropGuard),
    /// Makes the coordinator look at etcd now.
    pub(super) attention: Arc<Notify>,
    /// Whether it is following a primary right now, and why not.
    pub(super) has_link: Cell<bool>,
    pub(super) link_error: RefCell<Option<String>>,
    /// For how many ticks it has neither served as primary nor known of another that does.
    pub(super) troubled_ticks: Cell<u32>,
    pub(super) unrelayed_messages: Cell<u64>,
    pub(super) tenure: RefCell<Option<Rc<Tenure>>>,
    pub(super) failure: Cell<Option<Error>>,
}

impl Node {
    pub(super) fn sequence(&self) -> u64 {
        self.shared.service.borrow().sequence()
    }

    /// A cursor that keeps all records from here on in the backlog.
    pub(super) fn cursor_at_end(&self) -> Option<Cursor> {
        let sequence = self.sequence();
        self.backlog.lock().cursor_after(sequence)
    }

    pub(super) fn tenure(&self) -> Option<Rc<Tenure>> {
        self.tenure.borrow().clone()
    }

    pub(super) fn set_role(&self, role: Role) {
        self.shared.service.borrow_mut().set_role(role);
    }

    /// Stops the server with an error.
    pub(super) fn fail(&self, error: Error) -> Error {
        self.failure.set(Some(error));
        self.shared.stop.cancel();
        anyhow!("the server is stopping")
    }

    pub(super) fn handle_durable(&self, sequence: u64) {
        self.durable.send_replace(sequence);
        self.settle();
    }

    /// Replaces all data with a snapshot.
    pub(super) async fn install(&self, incoming: Incoming) -> Result<()> {
        self.set_role(Role::Unready);
        // A crash may leave the old log or the new one, so the history is cleared until both are settled.
        self.identity
            .update(|identity| (identity.history, identity.least_sequence) = (History::default(), 0))
            .await?;
        let sequence = incoming.install().await?;
        self.shared.service.borrow_mut().evict_unconfirmed();
        self.start_log(sequence);
        Ok(())
    }

    /// Logs the records after `sequence`, which is durable, to both the store and the backlog.
    pub(super) fn start_log(&self, sequence: u64) {
        self.backlog.lock().restart(sequence);
        self.durable.send_replace(sequence);
        let journal = self.store.journal(Arc::clone(&self.backlog));
        self.shared.service.borrow_mut().set_journal(Some(journal), sequence);
    }

    /// Watches the lease and the replicas, whether or not etcd answers.
    pub(super) async fn supervise(self: Rc<Self>) {
        let mut was_durable = 0;
        loop {
            // A hung disk must cost the node its lease, just as a hung thread does.
            let durable = *self.durable.borrow();
            if std::mem::replace(&mut was_durable, durable) != durable || durable >= self.sequence() {
                self.keeper.note_progress();
            }
            // The backlog stretches for a slow replica only into memory that the data could have used.
            let limit = self.shared.service.borrow().settings().max_memory_bytes;
            self.backlog.lock().fit(limit);
            self.backlog.lock().trim(limit == 0 || allocated_bytes() < limit);
            self.troubled_ticks.update(|ticks| ticks.saturating_add(1));
            let is_well = match self.tenure() {
                Some(tenure) => self.supervise_tenure(&tenure),
                None => self.shared.service.borrow().knows_primary(),
            };
            if is_well {
                self.troubled_ticks.set(0);
            }
            self.report();
            sleep(TICK).await;
        }
    }

    /// Tells the service whom this node is in touch with.
    pub(super) fn report(&self) {
        let links = |tenure: Rc<Tenure>| {
            tenure.quorum.borrow().links().map(|(id, held)| (id.to_owned(), held)).collect()
        };
        self.shared.service.borrow_mut().set_contact(Contact {
            has_etcd: self.keeper.safe_lease().is_some(),
            has_primary: self.has_link.get(),
            link_error: self.link_error.borrow().clone(),
            is_patient: self.troubled_ticks.get() < PATIENCE_TICKS && !self.shared.stop.is_cancelled(),
            replicas: self.tenure().map(links).unwrap_or_default(),
            unrelayed_messages: self.unrelayed_messages.get(),
        });
    }

    /// Keeps the directory's note of the shard's slots up to date.
    pub(super) async fn note_slots(self: Rc<Self>) {
        let mut revisions = self.config_revision.subscribe();
        loop {
            let slots = self.shared.service.borrow().view().config.describe_slots(self.identity.get().shard);
            if slots != self.identity.get().slots {
                // A full disk is the log's to report, and any later write of the file includes this.
                let _ = self.identity.update(|identity| identity.slots = slots).await;
            }
            let _ = revisions.changed().await;
        }
    }

    /// Notes now and then how long the log is, so that a shorter one is noticed at the next start.
    pub(super) async fn keep_checkpoints(self: Rc<Self>) {
        loop {
            let earlier = *self.durable.borrow();
            sleep(CHECKPOINT).await;
            if earlier > self.identity.get().least_sequence {
                // A full disk is the log's to report, and the next checkpoint tries again.
                let _ = (self.identity.update(|identity| {
                    if identity.history != History::default() {
                        identity.least_sequence = earlier.min(*self.durable.borrow());
                    }
                }))
                .await;
            }
        }
    }
}
