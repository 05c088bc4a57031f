//! A primary's proof that no other node has taken over, and the replicas' promises that can provide it.
//!
//! A primary's lease is one proof. The other needs no etcd: every node that could be promoted has promised not
//! to take over for a while. A replica counts that time from when a probe arrived, and the primary from before
//! it sent the probe, and trusts only a part of it, as with the lease.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use super::lease::{Lease, uptime_ms};

/// A primary's right to answer.
pub struct Mandate {
    /// The lease that the shard's key in etcd is known to be attached to.
    lease: Mutex<Arc<Lease>>,
    promised_until_ms: AtomicU64,
}

impl Mandate {
    pub fn new(lease: Arc<Lease>) -> Arc<Self> {
        Arc::new(Self { lease: lease.into(), promised_until_ms: 0.into() })
    }

    /// Whether no other node can be the primary now.
    pub fn holds(&self) -> bool {
        uptime_ms() < self.promised_until_ms.load(Relaxed) || self.has_lease()
    }

    pub fn has_lease(&self) -> bool {
        self.lease.lock().is_safe()
    }

    /// Records that the shard's key is attached to this lease.
    pub fn set_lease(&self, lease: Arc<Lease>) {
        *self.lease.lock() = lease;
    }

    /// Records when the first promise ends, among those of all nodes that could be promoted.
    pub fn set_promised_until(&self, time_ms: u64) {
        self.promised_until_ms.store(time_ms, Relaxed);
    }
}

/// The promises that a replica makes. Either it has one that lasts, or it may claim its shard, never both.
pub struct Promises {
    term_ms: u64,
    state: Mutex<State>,
}

struct State {
    is_willing: bool,
    until_ms: u64,
}

impl Promises {
    /// A node that `may_be_bound` could have made a promise just before it restarted.
    pub fn new(term_ms: u64, may_be_bound: bool) -> Arc<Self> {
        let until_ms = if may_be_bound { uptime_ms() + term_ms } else { 0 };
        Arc::new(Self { term_ms, state: Mutex::new(State { is_willing: false, until_ms }) })
    }

    /// Makes a promise if it may, and returns whether it did.
    pub fn make(&self) -> bool {
        let mut state = self.state.lock();
        if state.is_willing {
            state.until_ms = uptime_ms() + self.term_ms;
        }
        state.is_willing
    }

    /// Allows promises. The shard must have been seen with a primary since this node started, and since it last
    /// tried to claim the shard, as that attempt could otherwise still succeed.
    pub fn allow(&self) {
        self.state.lock().is_willing = true;
    }

    /// Makes no more promises.
    pub fn refuse(&self) {
        self.state.lock().is_willing = false;
    }

    /// Returns whether the last promise has expired, and if so makes no more.
    pub fn refuse_if_free(&self) -> bool {
        let mut state = self.state.lock();
        let is_free = uptime_ms() >= state.until_ms;
        state.is_willing &= !is_free;
        is_free
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_is_free_only_while_it_makes_no_promise() {
        assert!(!Promises::new(3_600_000, true).refuse_if_free(), "it may have promised before it started");
        let promises = Promises::new(3_600_000, false);
        assert!(!promises.make(), "a claim from before its start may be on its way");
        promises.allow();
        assert!(promises.refuse_if_free() && !promises.make());
        promises.allow();
        assert!(promises.make() && !promises.refuse_if_free() && promises.make());
        promises.refuse();
        assert!(!promises.make() && !promises.refuse_if_free());
    }
}
