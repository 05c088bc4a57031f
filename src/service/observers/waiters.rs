//! Clients whose request waits for an entry, or for one to come due, in the order that they came.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::{observed_bytes, remove_client};
use crate::database::Step;
use crate::memory::remove_and_shrink;
use crate::protocol::policy::{Wait, Wanted};
use crate::protocol::{Error, Request, Score, Write};
use crate::sbe::encode_request;
use crate::service::ClientId;
use crate::service::session::{Activity, Session};

/// One waiting request.
pub struct Waiter {
    /// The request with its correlation id, to be run when it has something to take.
    pub frame: Vec<u8>,
    /// The keys that it waits on.
    keys: BTreeSet<Box<[u8]>>,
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

/// Those who wait on one key, by ticket.
#[derive(Default)]
struct Queue {
    for_any: BTreeMap<u64, ClientId>,
    for_due: BTreeMap<u64, ClientId>,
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

fn first_score(key: &[u8], step: &Step<'_>) -> Result<Option<Score>, Error> {
    let set = step.sorted_set(key)?;
    Ok((!set.is_empty()).then(|| set.entry(0).score))
}

fn accepts(wanted: Wanted, first: Score, step: &Step<'_>) -> bool {
    wanted == Wanted::AnyEntry || first <= Score::from_integer(step.now_ms())
}

/// Whether a key has nothing for a request. One of another type has an error for it.
pub fn lacks(wanted: Wanted, key: &[u8], step: &Step<'_>) -> bool {
    first_score(key, step).is_ok_and(|first| !first.is_some_and(|score| accepts(wanted, score, step)))
}

/// Visits the keys that a write waits on: all that it names, except a destination.
#[inline]
pub fn for_each_awaited_key(write: &Write<'_>, mut visit: impl FnMut(&[u8])) {
    match write {
        Write::Move { key, .. } => visit(key),
        _ => Request::Write(*write).for_each_key(visit),
    }
}

impl Waiter {
    pub fn keys(&self) -> impl Iterator<Item = &[u8]> {
        self.keys.iter().map(|key| &**key)
    }

    fn bytes(&self) -> usize {
        self.frame.len()
            + self.destination.as_deref().map_or(0, <[u8]>::len)
            + self.keys.iter().map(|key| observed_bytes(key)).sum::<usize>()
    }
}

impl Waiters {
    /// Makes a request wait.
    pub fn add(
        &mut self,
        (write, correlation_id): (&Write<'_>, u64),
        Wait { wanted, block_ms }: Wait,
        session: &mut Session,
        step: &mut Step<'_>,
    ) {
        let (request, mut frame, mut keys) =
            (Request::Write(*write), Vec::new(), BTreeSet::<Box<[u8]>>::new());
        encode_request(&request, correlation_id, &mut frame).expect("every write has a message");
        for_each_awaited_key(write, |key| _ = keys.insert(key.into()));
        let destination =
            if let Write::Move { destination, .. } = *write { Some(destination.into()) } else { None };
        self.last_ticket += 1;
        // The present millisecond has partly passed, and a wait must not be short.
        let deadline_ms = (block_ms > 0).then(|| (step.now_ms() + 1).saturating_add_unsigned(block_ms));
        self.timers.extend(deadline_ms.map(|at_ms| (at_ms, Timer::Timeout(session.id()))));
        for key in &keys {
            step.observe(key);
            let Queue { for_any, for_due, .. } = self.queues.entry(key.clone()).or_default();
            if wanted == Wanted::DueEntry { for_due } else { for_any }.insert(self.last_ticket, session.id());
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
        for key in &wait.keys {
            step.unobserve(key);
            let queue = self.queues.get_mut(key).expect("a wait is in the queue of each of its keys");
            let _ = queue.for_any.remove(&wait.ticket).or_else(|| queue.for_due.remove(&wait.ticket));
            if queue.for_due.is_empty() {
                let is_unused = queue.for_any.is_empty();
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
        let client = first_score(key, step).ok().flatten().and_then(|first| {
            let for_due = queue.for_due.first_key_value().filter(|_| accepts(Wanted::DueEntry, first, step));
            queue.for_any.first_key_value().into_iter().chain(for_due).min().map(|(_, &client)| client)
        });
        if client.is_none() {
            self.schedule_due(key, step);
        }
        client
    }

    /// The key that a client's waiting request moves entries to, if any.
    pub fn destination(&self, client: ClientId) -> Option<&[u8]> {
        self.waits.get(&client)?.destination.as_deref()
    }

    /// Has the next tick serve a key's waiters.
    pub fn retry_on_tick(&mut self, key: &[u8], now_ms: i64) {
        self.timers.insert((now_ms, Timer::Retry(key.into())));
    }

    /// Whether that has been asked for in this millisecond.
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
        if self.queues.get(key).is_some_and(|queue| !queue.for_due.is_empty()) {
            let due_ms = |score: Score| score.exact_integer().unwrap_or_else(|| score.get().ceil() as i64);
            let at_ms = first_score(key, step).ok().flatten().map(due_ms);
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
