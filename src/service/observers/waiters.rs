//! Clients whose request waits for one of its keys to have something, in the order that they came.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::discriminant;

use foldhash::HashMap;

use super::needs::{Need, first_score, for_each_need, meets, value};
use super::{observed_bytes, remove_client};
use crate::database::Step;
use crate::engine::Interest;
use crate::memory::remove_and_shrink;
use crate::protocol::policy::Wait;
use crate::protocol::{Request, Score, StreamId, Write};
use crate::sbe::encode_request;
use crate::service::ClientId;
use crate::service::session::{Activity, Session};

/// One waiting request.
pub struct Waiter {
    /// The request with its correlation id, to be run when it has something to take.
    pub frame: Vec<u8>,
    /// The keys that it waits on, each with what it must have.
    keys: BTreeMap<Box<[u8]>, Need>,
    /// The key that it moves entries to, if any.
    destination: Option<Box<[u8]>>,
    /// Its place in the keys' queues.
    ticket: u64,
    deadline_ms: Option<i64>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Timer {
    /// A key's first entry comes due.
    Due(Box<[u8]>),
    Timeout(ClientId),
    /// A key has entries for a waiter whose destination is being swept.
    Retry(Box<[u8]>),
}

/// The clients that wait on one key.
#[derive(Default)]
struct Queue {
    /// By need, and then by ticket.
    clients: BTreeMap<(Need, u64), ClientId>,
    /// When its first entry comes due, if anyone waits for that.
    timer_ms: Option<i64>,
}

#[derive(Default)]
pub struct Waiters {
    waits: HashMap<ClientId, Waiter>,
    queues: HashMap<Box<[u8]>, Queue>,
    timers: BTreeSet<(i64, Timer)>,
    last_ticket: u64,
}

impl Queue {
    /// The first client in line among those whose need is of the same kind as `least`, and not below it.
    fn first(&self, least: Need) -> Option<(Need, u64, ClientId)> {
        let (&(need, ticket), &client) = self.clients.range((least, 0)..).next()?;
        (discriminant(&need) == discriminant(&least)).then_some((need, ticket, client))
    }

    fn awaits_due(&self) -> bool {
        self.first(Need::DueEntry).is_some()
    }
}

impl Waiter {
    pub fn keys(&self) -> impl Iterator<Item = &[u8]> {
        self.keys.keys().map(|key| &**key)
    }

    fn bytes(&self) -> usize {
        self.frame.len()
            + self.destination.as_deref().map_or(0, <[u8]>::len)
            + self.keys().map(observed_bytes).sum::<usize>()
    }
}

impl Waiters {
    /// Makes a request wait.
    pub fn add(
        &mut self,
        (request, correlation_id): (&Request<'_>, u64),
        Wait { wanted, block_ms }: Wait,
        session: &mut Session,
        step: &mut Step<'_>,
    ) {
        let (mut frame, mut keys) = (Vec::new(), BTreeMap::<Box<[u8]>, Need>::new());
        encode_request(request, correlation_id, &mut frame).expect("every read and write has a message");
        for_each_need(request, wanted, |key, need| {
            keys.entry(key.into()).and_modify(|least| *least = need.min(*least)).or_insert(need);
        });
        let destination = if let Request::Write(Write::Move { destination, .. }) = *request {
            Some(destination.into())
        } else {
            None
        };
        self.last_ticket += 1;
        // The present millisecond has partly passed, and a wait must not be short.
        let deadline_ms = (block_ms > 0).then(|| (step.now_ms() + 1).saturating_add_unsigned(block_ms));
        self.timers.extend(deadline_ms.map(|at_ms| (at_ms, Timer::Timeout(session.id()))));
        for (key, &need) in &keys {
            step.observe(key, Interest::Immediate);
            self.queues
                .entry(key.clone())
                .or_default()
                .clients
                .insert((need, self.last_ticket), session.id());
            self.schedule_due(key, step);
        }
        let wait = Waiter { frame, keys, destination, ticket: self.last_ticket, deadline_ms };
        session.charge(wait.bytes());
        session.set_activity(Activity::Blocked);
        self.waits.insert(session.id(), wait);
    }

    /// Ends a client's wait, if any, with no reply.
    pub fn remove(&mut self, session: &mut Session, step: &mut Step<'_>) -> Option<Waiter> {
        let wait = remove_client(&mut self.waits, session.id())?;
        session.refund(wait.bytes());
        session.set_activity(Activity::Free);
        if let Some(at_ms) = wait.deadline_ms {
            self.timers.remove(&(at_ms, Timer::Timeout(session.id())));
        }
        for (key, &need) in &wait.keys {
            step.unobserve(key, Interest::Immediate);
            let queue = self.queues.get_mut(key).expect("a wait is in the queue of each of its keys");
            queue.clients.remove(&(need, wait.ticket));
            if !queue.awaits_due() {
                let is_unused = queue.clients.is_empty();
                self.set_due_timer(key, None);
                if is_unused {
                    remove_and_shrink(&mut self.queues, key);
                }
            }
        }
        Some(wait)
    }

    /// The earliest client that a key has something for. If there is none, the key's timer is set.
    pub fn next_to_serve(&mut self, key: &[u8], step: &Step<'_>) -> Option<ClientId> {
        let queue = self.queues.get(key)?;
        // The removal of the last expired member is a change, which leads here again.
        if step.has_expired_members_in(key) {
            self.set_due_timer(key, None);
            return None;
        }
        let client = value(key, step).and_then(|value| {
            let kinds = [Need::Entry, Need::DueEntry, Need::Element, Need::After(StreamId::MIN)];
            let firsts = kinds.into_iter().filter_map(|kind| queue.first(kind));
            let met = firsts.filter(|&(need, ..)| meets(value, need, step.now_ms()) == Some(true));
            met.min_by_key(|&(_, ticket, _)| ticket).map(|(.., client)| client)
        });
        if client.is_none() {
            self.schedule_due(key, step);
        }
        client
    }

    /// The keys that a client waits on.
    pub fn keys_of(&self, client: ClientId) -> impl Iterator<Item = &[u8]> {
        self.waits.get(&client).into_iter().flat_map(|wait| wait.keys())
    }

    /// The key that a client's waiting request moves entries to, if any.
    pub fn destination(&self, client: ClientId) -> Option<&[u8]> {
        self.waits.get(&client)?.destination.as_deref()
    }

    /// Schedules a key's waiters to be served at the next tick.
    pub fn retry_on_tick(&mut self, key: &[u8], now_ms: i64) {
        self.timers.insert((now_ms, Timer::Retry(key.into())));
    }

    /// Whether such a retry has been scheduled in this millisecond.
    pub fn will_retry(&self, key: &[u8], now_ms: i64) -> bool {
        self.timers.contains(&(now_ms, Timer::Retry(key.into())))
    }

    #[inline]
    pub fn next_timer_ms(&self) -> Option<i64> {
        self.timers.first().map(|&(at_ms, _)| at_ms)
    }

    /// The earliest timer, if its time has come. Unless it is a retry, it stays until its key is served or
    /// its wait ends.
    pub fn due_timer(&mut self, now_ms: i64) -> Option<Timer> {
        match self.timers.first().filter(|&&(at_ms, _)| at_ms <= now_ms)? {
            (_, Timer::Retry(_)) => self.timers.pop_first().map(|(_, timer)| timer),
            (_, timer) => Some(timer.clone()),
        }
    }

    fn schedule_due(&mut self, key: &[u8], step: &Step<'_>) {
        if self.queues.get(key).is_some_and(Queue::awaits_due) {
            let due_ms = |score: Score| score.exact_integer().unwrap_or_else(|| score.get().ceil() as i64);
            let at_ms = value(key, step).and_then(first_score).map(due_ms);
            self.set_due_timer(key, at_ms);
        }
    }

    fn set_due_timer(&mut self, key: &[u8], at_ms: Option<i64>) {
        let Some(queue) = self.queues.get_mut(key).filter(|queue| queue.timer_ms != at_ms) else { return };
        if let Some(old_ms) = std::mem::replace(&mut queue.timer_ms, at_ms) {
            self.timers.remove(&(old_ms, Timer::Due(key.into())));
        }
        self.timers.extend(at_ms.map(|at_ms| (at_ms, Timer::Due(key.into()))));
    }
}
