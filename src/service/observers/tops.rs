//! ZL.WATCH: pushes the first entries of a set whenever they change.
//!
//! A change only marks the watches that reach it as stale. The entries are read when the event is over and
//! the client has taken what it was sent before, so a slow reader gets the latest state and no backlog.
//! A key with expired members is not read until the last of them is removed, which is a change too.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::Xxh3;

use super::{observed_bytes, remove_client};
use crate::database::Step;
use crate::engine::{Changes, Extent, Interest};
use crate::gateway::RespVersion;
use crate::memory::remove_and_shrink;
use crate::protocol::{Entry, Error, Listing, Order, Reply, Score, limits};
use crate::service::session::{Activity, MAX_PENDING_BYTES, Session, Sessions};
use crate::service::{ClientId, Outcome};
use crate::wire::{Protocol, Replier};
use crate::zset::{Entries, SortedSet};

/// One client's watch on one key.
struct Top {
    key: Box<[u8]>,
    order: Order,
    take: u64,
    correlation_id: u64,
    /// That of its request, since the schema version may differ between requests.
    protocol: Option<Protocol>,
    pushes: u64,
    /// A hash of the entries last pushed, which costs the same however long the members are.
    digest: Option<u128>,
    is_stale: bool,
}

/// The watches of one key from one end.
#[derive(Default)]
struct End {
    /// The clients that watch each number of entries.
    clients: BTreeMap<u64, HashSet<ClientId>>,
    /// The changed entry that is nearest to this end, as its score and member.
    nearest: Option<(Score, Vec<u8>)>,
}

/// The watches of one key.
#[derive(Default)]
struct KeyWatches {
    lowest: End,
    highest: End,
    has_changed: bool,
    has_changed_anywhere: bool,
}

#[derive(Default)]
pub struct Tops {
    keys: HashMap<Box<[u8]>, KeyWatches>,
    clients: HashMap<ClientId, Vec<Top>>,
    changed: Vec<Box<[u8]>>,
    /// How many times a watch's entries have been read.
    reads: u64,
}

impl End {
    fn note(&mut self, entry: Entry<'_>, is_nearer: impl Fn(Entry<'_>, Entry<'_>) -> bool) {
        let is_nearest =
            |(score, member): &(Score, Vec<u8>)| is_nearer(entry, Entry { score: *score, member });
        if !self.clients.is_empty() && self.nearest.as_ref().is_none_or(is_nearest) {
            self.nearest = Some((entry.score, entry.member.to_vec()));
        }
    }

    /// How many entries, counted from this end, are unchanged.
    fn unchanged(&self, set: &SortedSet, order: Order) -> u64 {
        let Some((score, ref member)) = self.nearest else { return u64::MAX };
        let before = || set.count_before(Entry { score, member });
        let unchanged = match (order, set.kind().fifo()) {
            (Order::Ascending, None) => before(),
            (Order::Descending, None) => set.len() - before() - usize::from(set.score(member) == Some(score)),
            // A member does not tell where it was among its ties, so any of them may have moved.
            (Order::Ascending, Some(_)) => set.count_below(score, false),
            (Order::Descending, Some(_)) => set.len() - set.count_below(score, true),
        };
        unchanged as u64
    }
}

impl KeyWatches {
    fn end(&mut self, order: Order) -> &mut End {
        if order == Order::Ascending { &mut self.lowest } else { &mut self.highest }
    }

    fn note(&mut self, extent: Extent<'_>) {
        match extent {
            Extent::Nothing => {}
            Extent::Anything => self.has_changed_anywhere = true,
            Extent::Between(lowest, highest) => {
                self.lowest.note(lowest, |new, old| new < old);
                self.highest.note(highest, |new, old| new > old);
            }
        }
    }

    /// Visits the clients whose entries may have changed, and forgets the changes.
    fn take_reached(&mut self, set: &SortedSet, mut visit: impl FnMut(ClientId)) {
        let is_anywhere = std::mem::take(&mut self.has_changed_anywhere);
        for order in [Order::Ascending, Order::Descending] {
            let end = self.end(order);
            let least_take = if is_anywhere { 0 } else { end.unchanged(set, order).saturating_add(1) };
            end.nearest = None;
            end.clients.range(least_take..).flat_map(|(_, clients)| clients).copied().for_each(&mut visit);
        }
    }
}

fn digest(entries: Entries<'_>) -> u128 {
    let mut hasher = Xxh3::new();
    entries.for_each(|entry| {
        let length_and_type = (entry.member.len() as u64) << 1 | u64::from(entry.score.is_integer());
        hasher.update([entry.score.sort_key(), length_and_type].map(u64::to_le_bytes).as_flattened());
        hasher.update(entry.member);
    });
    hasher.digest128()
}

impl Top {
    /// Pushes the entries unless the client has them already, or cannot be given their scores exactly.
    fn push(&mut self, step: &Step<'_>, reply: &mut Replier<'_>) -> Outcome {
        self.is_stale = false;
        let set = step.sorted_set_or_empty(&self.key);
        let entries = set.entries(set.first(self.take, self.order), self.order);
        let digest = Some(digest(entries.clone()));
        if std::mem::replace(&mut self.digest, digest) == digest {
            return Ok(());
        }
        reply.protocol = self.protocol;
        reply.check_exact(entries.clone().map(|entry| entry.score))?;
        self.pushes += 1;
        // Should the entries be too large for one reply, the push has those that fit.
        let mut bytes = self.key.len();
        let fitting = entries.clone().take_while(|entry| {
            bytes += entry.member.len() + 64;
            bytes <= limits::REPLY.max
        });
        reply.correlation_id = self.correlation_id;
        reply.entries(Listing::Push { key: &self.key, sequence: self.pushes }, entries.take(fitting.count()));
        Ok(())
    }
}

impl Tops {
    pub fn has_watches(&self, client: ClientId) -> bool {
        self.clients.contains_key(&client)
    }

    pub fn keys_of(&self, client: ClientId) -> impl Iterator<Item = &[u8]> {
        self.clients.get(&client).into_iter().flatten().map(|top| &*top.key)
    }

    /// How many times a watch's entries have been read, to see whether they had changed.
    pub fn reads(&self) -> u64 {
        self.reads
    }

    /// Starts a watch, in place of any on the same key, and replies with OK and the first push.
    pub fn watch(
        &mut self,
        (key, order, take): (&[u8], Order, u64),
        session: &mut Session,
        step: &mut Step<'_>,
        reply: &mut Replier<'_>,
    ) -> Outcome {
        if session.protocol() == Protocol::Resp(RespVersion::Two) {
            return Err(Error::invalid("ZL.WATCH needs pushes, which RESP2 lacks: send HELLO 3 first"));
        }
        if take == 0 {
            return Err(Error::invalid("count should be greater than 0"));
        }
        limits::WATCHED_ENTRIES.check(take as usize)?;
        let others = self.clients.get(&session.id()).into_iter().flatten().filter(|top| *top.key != *key);
        limits::WATCHES.check(others.count() + 1)?;
        let set = step.sorted_set(key)?;
        reply.check_exact(set.entries(set.first(take, order), order).map(|entry| entry.score))?;
        self.unwatch(key, session, step);
        step.observe(key, Interest::Immediate);
        session.charge(observed_bytes(key));
        self.keys
            .entry(key.into())
            .or_default()
            .end(order)
            .clients
            .entry(take)
            .or_default()
            .insert(session.id());
        let Replier { correlation_id, protocol, .. } = *reply;
        let mut top = Top {
            key: key.into(),
            order,
            take,
            correlation_id,
            protocol,
            pushes: 0,
            digest: None,
            is_stale: false,
        };
        reply.ok();
        let pushed = top.push(step, reply);
        self.clients.entry(session.id()).or_default().push(top);
        pushed
    }

    pub fn unwatch(&mut self, key: &[u8], session: &mut Session, step: &mut Step<'_>) {
        let Some(tops) = self.clients.get_mut(&session.id()) else { return };
        let Some(top) = tops.extract_if(.., |top| *top.key == *key).next() else { return };
        if tops.is_empty() {
            self.unwatch_all(session, step);
        }
        self.forget(&top, session, step);
    }

    pub fn unwatch_all(&mut self, session: &mut Session, step: &mut Step<'_>) {
        session.set_owed_pushes(false);
        for top in remove_client(&mut self.clients, session.id()).unwrap_or_default() {
            self.forget(&top, session, step);
        }
    }

    /// Notes how near to the ends of their sets some changes are.
    pub fn note_changes(&mut self, changes: &Changes) {
        for (key, extents) in changes.extents() {
            let Some(key_watches) = self.keys.get_mut(key) else { continue };
            extents.for_each(|extent| key_watches.note(extent));
            if !std::mem::replace(&mut key_watches.has_changed, true) {
                self.changed.push(key.into());
            }
        }
    }

    /// Pushes to the clients whose watches the noted changes have reached.
    #[inline]
    pub fn push_changed(&mut self, step: &mut Step<'_>, sessions: &mut Sessions) {
        if !self.changed.is_empty() {
            self.push_to_reached_clients(step, sessions);
        }
    }

    /// Pushes a client's stale watches, unless it still has output ready to be sent. Replies that wait for the log
    /// do not count, because a client that keeps writing always has some.
    pub fn push_stale(&mut self, client: ClientId, step: &mut Step<'_>, sessions: &mut Sessions) {
        let is_behind = !sessions.output(client, step.committed_sequence()).is_empty()
            || sessions[client].is_closing()
            || sessions[client].activity() == Activity::Streaming
            || sessions[client].pending_bytes() > MAX_PENDING_BYTES;
        let Some(tops) = self.clients.get_mut(&client).filter(|_| !is_behind) else { return };
        let (protocol, mut buffer) = (Some(sessions[client].protocol()), sessions.take_buffer());
        step.forget_shown();
        let mut has_failed = false;
        let last_fitting = tops.iter_mut().position(|top| {
            if top.is_stale && step.has_expired_members_in(&top.key) {
                self.keys.get_mut(&top.key).into_iter().for_each(|it| it.has_changed_anywhere = true);
            } else if top.is_stale {
                self.reads += 1;
                let reply = &mut Replier { protocol, correlation_id: 0, out: &mut buffer.edit() };
                has_failed = top.push(step, reply).inspect_err(|error| reply.error(error)).is_err();
            }
            has_failed || buffer.len() > MAX_PENDING_BYTES
        });
        // Whatever does not fit goes first next time.
        tops.rotate_left(last_fitting.map_or(0, |last| last + 1));
        sessions.edit(client).set_owed_pushes(tops.iter().any(|top| top.is_stale));
        // The client would take an error for the reply to its next request, so the connection ends with it.
        if has_failed {
            sessions.edit(client).begin_closing();
        }
        if !buffer.is_empty() {
            sessions[client].wake();
        }
        sessions.deliver(client, buffer, step.awaited());
    }

    fn push_to_reached_clients(&mut self, step: &mut Step<'_>, sessions: &mut Sessions) {
        let mut reached = Vec::new();
        for key in self.changed.drain(..) {
            let Some(key_watches) = self.keys.get_mut(&key) else { continue };
            key_watches.has_changed = false;
            if step.has_expired_members_in(&key) {
                continue;
            }
            key_watches.take_reached(step.sorted_set_or_empty(&key), |client| {
                let mut tops = self.clients.get_mut(&client).into_iter().flatten();
                tops.find(|top| top.key == key).into_iter().for_each(|top| top.is_stale = true);
                reached.push(client);
            });
        }
        reached.sort_unstable();
        reached.dedup();
        for client in reached {
            sessions.edit(client).set_owed_pushes(true);
            if sessions[client].pending_bytes() == 0 {
                self.push_stale(client, step, sessions);
            }
        }
    }

    fn forget(&mut self, top: &Top, session: &mut Session, step: &mut Step<'_>) {
        session.refund(observed_bytes(&top.key));
        step.unobserve(&top.key, Interest::Immediate);
        let Some(key_watches) = self.keys.get_mut(&top.key) else { return };
        let by_take = &mut key_watches.end(top.order).clients;
        if by_take
            .get_mut(&top.take)
            .is_some_and(|clients| clients.remove(&session.id()) && clients.is_empty())
        {
            by_take.remove(&top.take);
        }
        if key_watches.lowest.clients.is_empty() && key_watches.highest.clients.is_empty() {
            remove_and_shrink(&mut self.keys, &top.key);
        }
    }
}
