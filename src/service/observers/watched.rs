//! WATCH: whether keys have changed since a client looked.

use foldhash::{HashMap, HashSet};

use super::{observed_bytes, remove_client};
use crate::database::Step;
use crate::engine::Interest;
use crate::memory::remove_and_shrink;
use crate::service::ClientId;
use crate::service::session::Session;
use crate::zset::SortedSet;

/// A key as a client saw it at WATCH.
struct Seen {
    key: Box<[u8]>,
    version: u64,
    /// When it or one of its members first expires.
    expiry: Option<i64>,
    had_expired: bool,
    /// Whether it may have changed where this node cannot see it.
    is_invalid: bool,
}

#[derive(Default)]
pub struct Watched {
    /// How often each key has changed, and who watches it.
    keys: HashMap<Box<[u8]>, (u64, HashSet<ClientId>)>,
    clients: HashMap<ClientId, Vec<Seen>>,
}

impl Watched {
    pub fn key_count(&self) -> usize {
        self.keys.len()
    }

    pub fn client_count(&self) -> usize {
        self.clients.len()
    }

    pub fn keys_of(&self, client: ClientId) -> impl ExactSizeIterator<Item = &[u8]> {
        self.clients.get(&client).map_or(&[][..], Vec::as_slice).iter().map(|seen| &*seen.key)
    }

    pub fn watch(&mut self, key: &[u8], session: &mut Session, step: &mut Step<'_>) {
        let (version, watchers) = self.keys.entry(key.into()).or_default();
        if !watchers.insert(session.id()) {
            return;
        }
        let keyspace = step.keyspace_for(key);
        let had_expired = keyspace.expiry(key).is_some_and(|at_ms| at_ms < step.now_ms());
        // On a replica a member may have expired already, and then its removal is the change.
        let member_ms = keyspace.set_with_expiries(key).and_then(SortedSet::first_expiry_ms);
        let expiry =
            member_ms.filter(|&at_ms| at_ms >= step.now_ms()).into_iter().chain(keyspace.expiry(key)).min();
        let seen = Seen { key: key.into(), version: *version, expiry, had_expired, is_invalid: false };
        self.clients.entry(session.id()).or_default().push(seen);
        session.charge(observed_bytes(key));
        step.observe(key, Interest::Immediate);
    }

    #[inline]
    pub fn unwatch(&mut self, session: &mut Session, step: &mut Step<'_>) {
        if self.clients.is_empty() {
            return;
        }
        for Seen { key, .. } in remove_client(&mut self.clients, session.id()).unwrap_or_default() {
            session.refund(observed_bytes(&key));
            step.unobserve(&key, Interest::Immediate);
            match self.keys.get_mut(&key) {
                Some((_, watchers)) if watchers.len() > 1 => _ = watchers.remove(&session.id()),
                _ => remove_and_shrink(&mut self.keys, &key),
            }
        }
    }

    pub fn touch(&mut self, key: &[u8]) {
        if let Some((version, _)) = self.keys.get_mut(key) {
            *version += 1;
        }
    }

    /// Makes some keys count as changed, because another shard takes their writes from now on.
    pub fn invalidate(&mut self, is_lost: impl Fn(&[u8]) -> bool) {
        self.clients.values_mut().flatten().for_each(|seen| seen.is_invalid |= is_lost(&seen.key));
    }

    /// Whether any key that a client watches has changed.
    #[inline]
    pub fn is_stale(&self, client: ClientId, step: &Step<'_>) -> bool {
        self.clients
            .get(&client)
            .is_some_and(|keys| keys.iter().any(|seen| seen.is_invalid || self.has_changed(seen, step)))
    }

    /// Expiring counts as a change even before the key is deleted. Deleting a key that had expired before WATCH
    /// does not.
    fn has_changed(&self, seen: &Seen, step: &Step<'_>) -> bool {
        let (changes, keyspace) = (self.keys[&seen.key].0 - seen.version, step.keyspace_for(&seen.key));
        if seen.had_expired {
            return changes > 1 || keyspace.get(&seen.key, step.now_ms()).is_some();
        }
        changes > 0 || seen.expiry.is_some_and(|at_ms| at_ms < step.now_ms())
    }
}
