//! What a node's tasks share, and the one place that decides what is committed.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::backlog::Backlog;
use super::history::History;
use super::identity::IdentityFile;
use super::lease::{Keeper, Lease};
use super::quorum::Quorum;
use super::store::{Incoming, Store};
use crate::memory::allocated_bytes;
use crate::server::Shared;
use crate::service::{Contact, Role};

pub const TICK: Duration = Duration::from_millis(100);
/// Longer than any durability takes to get a record to the disk.
const CHECKPOINT: Duration = Duration::from_secs(2);

pub struct Node {
    pub(super) shared: Rc<Shared>,
    pub(super) store: Store,
    pub(super) identity: IdentityFile,
    /// The password and the authority for connecting to a primary.
    pub(super) link_settings: crate::client::Config,
    pub(super) backlog: Arc<Mutex<Backlog>>,
    /// The last record that is safe on this node.
    pub(super) durable: watch::Sender<u64>,
    pub(super) keeper: Arc<Keeper>,
    /// Makes the coordinator look at etcd now.
    pub(super) attention: Arc<Notify>,
    /// Whether it is following a primary right now.
    pub(super) has_link: Cell<bool>,
    pub(super) tenure: RefCell<Option<Rc<Tenure>>>,
    pub(super) failure: Cell<Option<Error>>,
}

/// One unbroken time as primary.
pub struct Tenure {
    pub epoch: u64,
    pub quorum: RefCell<Quorum>,
    lease: Arc<Lease>,
    phase: Cell<Phase>,
    links: RefCell<HashMap<String, CancellationToken>>,
    ended: CancellationToken,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// Its data may show writes that an in-sync replica lacks, so it answers nothing about them.
    Waiting,
    Serving,
    Draining,
}

impl Tenure {
    /// Ends a replica's earlier link, and returns what will end its new one.
    pub fn replace_link(&self, id: &str) -> CancellationToken {
        let token = self.ended.child_token();
        self.links.borrow_mut().insert(id.to_owned(), token.clone()).inspect(|earlier| earlier.cancel());
        token
    }
}

impl Node {
    pub(super) fn sequence(&self) -> u64 {
        self.shared.service.borrow().sequence()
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

    /// Lets go the replies that may go now.
    pub(super) fn settle(&self) {
        let (durable, mut service) = (*self.durable.borrow(), self.shared.service.borrow_mut());
        let Some(tenure) = &*self.tenure.borrow() else { return service.handle_committed(durable) };
        if !tenure.lease.is_safe() {
            return;
        }
        let Some(committed) = tenure.quorum.borrow_mut().commit(durable) else { return };
        service.handle_committed(committed);
        if tenure.phase.get() == Phase::Waiting {
            tenure.phase.set(Phase::Serving);
            let lease = Arc::clone(&tenure.lease);
            service.set_role(Role::Primary { has_lease: Box::new(move || lease.is_safe()) });
        }
    }

    /// Starts as primary, once etcd has made this node that.
    pub(super) async fn take_office(&self, epoch: u64, lease: Arc<Lease>, quorum: Quorum) -> Result<()> {
        let sequence = self.sequence();
        self.set_role(Role::Unready);
        let begun = self.identity.update(|identity| identity.history.begin_reign(sequence)).await;
        begun.map_err(|error| self.fail(error))?;
        tracing::info!("primary in epoch {epoch}, from record {sequence}");
        let (links, ended) = Default::default();
        let tenure =
            Tenure { epoch, quorum: quorum.into(), lease, phase: Phase::Waiting.into(), links, ended };
        self.tenure.replace(Some(Rc::new(tenure)));
        self.settle();
        Ok(())
    }

    /// Takes no more requests for data, and returns whether all in sync came to hold the whole log in time.
    pub(super) async fn drain(&self, tenure: &Tenure, patience: Duration) -> bool {
        tenure.phase.set(Phase::Draining);
        self.set_role(Role::Unready);
        let sequence = self.sequence();
        let is_committed = || self.shared.service.borrow().committed_sequence() == sequence;
        let drained = async {
            while !(is_committed() && tenure.quorum.borrow().all_hold(sequence)) {
                sleep(Duration::from_millis(1)).await;
            }
        };
        matches!(
            tenure.ended.run_until_cancelled(tokio::time::timeout(patience, drained)).await,
            Some(Ok(()))
        )
    }

    /// Goes on serving after [`drain`](Self::drain).
    pub(super) fn reopen(&self, tenure: &Tenure) {
        tenure.phase.set(Phase::Waiting);
        self.settle();
    }

    pub(super) fn step_down(&self, reason: &str) {
        let Some(tenure) = self.tenure.take() else { return };
        tracing::warn!("no longer primary: {reason}");
        tenure.ended.cancel();
        self.set_role(Role::Unready);
        // From here on this node's own disk commits, which must release nothing that a primary promised.
        self.shared.service.borrow_mut().evict_unconfirmed();
        self.settle();
        self.attention.notify_one();
    }

    /// Replaces all data with a snapshot.
    pub(super) async fn install(&self, incoming: Incoming) -> Result<()> {
        self.set_role(Role::Unready);
        // Whichever log a crash leaves behind, nothing may be claimed about it.
        self.identity
            .update(|identity| (identity.history, identity.least_sequence) = (History::default(), 0))
            .await?;
        let sequence = incoming.install().await?;
        self.shared.service.borrow_mut().evict_unconfirmed();
        self.start_log(sequence);
        Ok(())
    }

    /// Makes the log go on from `sequence`, which is safe, into both the store and the backlog.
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
            // A node whose disk hangs must come to lose its lease, like one whose thread does.
            let durable = *self.durable.borrow();
            if std::mem::replace(&mut was_durable, durable) != durable || durable == self.sequence() {
                self.keeper.pulse();
            }
            // The backlog stretches for a slow replica only into memory that the data could have used.
            let limit = self.shared.service.borrow().settings().max_memory_bytes;
            self.backlog.lock().fit(limit);
            self.backlog.lock().trim(limit == 0 || allocated_bytes() < limit);
            if self.tenure().is_some_and(|tenure| !tenure.lease.is_safe()) {
                self.step_down("the lease was not renewed in time");
            }
            let replicas = self.tenure().map(|tenure| self.time_replicas(&tenure)).unwrap_or_default();
            let (has_etcd, has_primary) = (self.keeper.safe_lease().is_some(), self.has_link.get());
            self.shared.service.borrow_mut().set_contact(Contact { has_etcd, has_primary, replicas });
            self.settle();
            sleep(TICK).await;
        }
    }

    fn time_replicas(&self, tenure: &Tenure) -> Vec<(String, Option<u64>)> {
        let (service, mut quorum) = (self.shared.service.borrow(), tenure.quorum.borrow_mut());
        quorum.handle_tick(*self.durable.borrow(), |id| service.knows_node(id));
        if quorum.proposal().is_some() {
            self.attention.notify_one();
        }
        quorum.links().map(|(id, held)| (id.to_owned(), held)).collect()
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
