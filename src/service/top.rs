//! ZL.WATCH: pushes the first entries of a set whenever they change.
//!
//! A change only marks a watch as stale. The entries are read when the event is over and the client has
//! taken what it was sent before, so a slow reader gets the latest state and no backlog.

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::Xxh3;

use super::blocking::observed_bytes;
use super::replier::Replier;
use super::session::{MAX_PENDING_BYTES, Session};
use super::{ClientId, Outcome, Protocol, Service};
use crate::engine::Engine;
use crate::gateway::RespVersion;
use crate::memory::remove_and_shrink;
use crate::protocol::{Error, Listing, Order, Reply, limits};
use crate::zset::Entries;

/// One client's watch on one key.
pub struct Top {
    key: Box<[u8]>,
    view: View,
    correlation_id: u64,
    pushes: u64,
    /// A hash of the entries last pushed, which costs the same however long the members are.
    digest: Option<u128>,
    is_stale: bool,
}

/// Which entries of a set are watched.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct View {
    is_descending: bool,
    take: u64,
}

/// The clients with one view of one key. A write that leaves it as it was costs the same for any number.
#[derive(Default)]
struct Audience {
    clients: HashSet<ClientId>,
    /// A hash of the entries that each of them has, or will get because its watch is stale.
    digest: Option<u128>,
}

#[derive(Default)]
pub struct Tops {
    watchers: HashMap<Box<[u8]>, HashMap<View, Audience>>,
    changed: Vec<Box<[u8]>>,
}

impl Tops {
    pub fn touch(&mut self, key: &[u8]) {
        if self.watchers.contains_key(key) && self.changed.last().is_none_or(|last| **last != *key) {
            self.changed.push(key.into());
        }
    }
}

impl View {
    /// A key of another type has no entries.
    fn entries<'e>(self, engine: &'e Engine, key: &[u8], now_ms: i64) -> Entries<'e> {
        let set = engine.sorted_set(key, now_ms).unwrap_or(engine.empty_set());
        let order = if self.is_descending { Order::Descending } else { Order::Ascending };
        set.entries(set.first(self.take, order), order)
    }
}

fn digest(entries: Entries<'_>) -> u128 {
    let mut hasher = Xxh3::new();
    entries.for_each(|entry| {
        hasher.update(
            [entry.score.get().to_bits(), entry.member.len() as u64].map(u64::to_le_bytes).as_flattened(),
        );
        hasher.update(entry.member);
    });
    hasher.digest128()
}

impl Service {
    pub(super) fn watch_top(
        &mut self,
        session: &mut Session,
        key: &[u8],
        order: Order,
        take: u64,
        reply: &mut Replier<'_>,
    ) -> Outcome {
        if session.protocol == Protocol::Resp(RespVersion::Two) {
            return Err(Error::invalid("ZL.WATCH needs pushes, which RESP2 lacks: send HELLO 3 first"));
        }
        if take == 0 {
            return Err(Error::invalid("count should be greater than 0"));
        }
        limits::WATCHED_ENTRIES.check(take as usize)?;
        limits::WATCHES.check(session.tops.iter().filter(|top| *top.key != *key).count() + 1)?;
        self.engine.sorted_set(key, self.now_ms)?;
        self.unwatch_top(session, key);
        self.engine.keyspace.observe(key);
        let view = View { is_descending: order == Order::Descending, take };
        self.tops.watchers.entry(key.into()).or_default().entry(view).or_default().clients.insert(session.id);
        let mut top = Top {
            key: key.into(),
            view,
            correlation_id: reply.correlation_id,
            pushes: 0,
            digest: None,
            is_stale: true,
        };
        reply.ok();
        self.push_top(&mut top, reply);
        session.watched_bytes += observed_bytes(key);
        session.tops.push(top);
        Ok(())
    }

    pub(super) fn unwatch_top(&mut self, session: &mut Session, key: &[u8]) {
        if let Some(place) = session.tops.iter().position(|top| *top.key == *key) {
            let top = session.tops.remove(place);
            self.forget_top(session, &top);
        }
    }

    pub(super) fn unwatch_tops(&mut self, session: &mut Session) {
        std::mem::take(&mut session.tops).iter().for_each(|top| self.forget_top(session, top));
    }

    #[inline]
    pub(super) fn push_changed_tops(&mut self) {
        if !self.tops.changed.is_empty() {
            self.push_tops_of_changed_keys();
        }
    }

    /// Pushes a client's stale watches, unless it has yet to take what it may. Replies that wait for the log
    /// do not count: a client that keeps writing always has some.
    #[inline]
    pub(super) fn push_tops(&mut self, session: &mut Session) {
        if !session.tops.iter().any(|top| top.is_stale)
            || session.stream.is_some()
            || !session.outbox.sendable(self.committed_sequence()).is_empty()
            || session.outbox.pending() > MAX_PENDING_BYTES
        {
            return;
        }
        self.answer(session, 0, |service, session, reply| {
            // Whatever does not fit goes first next time.
            let fitting = session.tops.iter_mut().position(|top| {
                service.push_top(top, reply);
                reply.out.len() > MAX_PENDING_BYTES
            });
            session.tops.rotate_left(fitting.map_or(0, |last| last + 1));
        });
    }

    fn push_tops_of_changed_keys(&mut self) {
        let mut keys = std::mem::take(&mut self.tops.changed);
        keys.sort_unstable();
        keys.dedup();
        let mut clients: Vec<ClientId> = Vec::new();
        for key in &keys {
            for (view, audience) in self.tops.watchers.get_mut(key).into_iter().flatten() {
                let digest = Some(digest(view.entries(&self.engine, key, self.now_ms)));
                if std::mem::replace(&mut audience.digest, digest) != digest {
                    clients.extend(&audience.clients);
                }
            }
        }
        clients.sort_unstable();
        clients.dedup();
        for client in clients {
            self.with_session(client, |service, session| {
                session.tops.iter_mut().for_each(|top| top.is_stale |= keys.binary_search(&top.key).is_ok());
                if session.outbox.pending() == 0 {
                    service.push_tops(session);
                }
            });
        }
    }

    fn push_top(&mut self, top: &mut Top, reply: &mut Replier<'_>) {
        if !std::mem::take(&mut top.is_stale) {
            return;
        }
        let entries = top.view.entries(&self.engine, &top.key, self.now_ms);
        let digest = Some(digest(entries.clone()));
        // Within an event, or with the key expired but not deleted, this client may see what no other does.
        if let Some(audience) =
            self.tops.watchers.get_mut(&top.key).and_then(|views| views.get_mut(&top.view))
        {
            audience.digest = audience.digest.filter(|&shared| Some(shared) == digest);
        }
        if std::mem::replace(&mut top.digest, digest) == digest {
            return;
        }
        top.pushes += 1;
        // Should the entries be too large for one reply, the push has those that fit.
        let mut bytes = top.key.len();
        let fitting = entries.clone().take_while(|entry| {
            bytes += entry.member.len() + 64;
            bytes <= limits::REPLY.max
        });
        reply.correlation_id = top.correlation_id;
        reply.entries(Listing::Push { key: &top.key, sequence: top.pushes }, entries.take(fitting.count()));
    }

    fn forget_top(&mut self, session: &mut Session, Top { key, view, .. }: &Top) {
        session.watched_bytes -= observed_bytes(key);
        self.engine.keyspace.unobserve(key);
        let Some(views) = self.tops.watchers.get_mut(key) else { return };
        if views
            .get_mut(view)
            .is_some_and(|Audience { clients, .. }| clients.remove(&session.id) && clients.is_empty())
        {
            views.remove(view);
        }
        if views.is_empty() {
            remove_and_shrink(&mut self.tops.watchers, key);
        }
    }
}
