//! Clients that wait: for an entry, for one to come due, or for something outside the service.

use std::collections::{BTreeMap, BTreeSet};

use bumpalo::Bump;
use foldhash::HashMap;

use super::session::Session;
use super::write::for_each_batch;
use super::{ClientId, Service};
use crate::memory::remove_and_shrink;
use crate::protocol::{Error, Listing, Reply, Request, Score, Value, Write};
use crate::sbe::encode_request;

/// What a client waits for.
pub enum Wait {
    Pop(Pop),
    /// A call to [`Service::resume`].
    Outside,
}

pub struct Pop {
    /// The request, which runs when it has something to take.
    frame: Vec<u8>,
    keys: BTreeSet<Box<[u8]>>,
    /// Its place in the keys' queues.
    ticket: u64,
    deadline_ms: Option<i64>,
    is_for_due: bool,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    Due(Box<[u8]>),
    Timeout(ClientId),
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
    queues: HashMap<Box<[u8]>, Queue>,
    timers: BTreeSet<(i64, Timer)>,
    last_ticket: u64,
}

/// About what it costs to watch or wait for a key, which counts among the client's buffers: the client, the
/// service and the keyspace each keep a copy.
pub fn observed_bytes(key: &[u8]) -> usize {
    3 * (key.len() + 64)
}

impl Pop {
    fn bytes(&self) -> usize {
        self.frame.len() + self.keys.iter().map(|key| observed_bytes(key)).sum::<usize>()
    }
}

impl Waiters {
    #[inline]
    pub fn next_timer_ms(&self) -> Option<i64> {
        self.timers.first().map(|&(at_ms, _)| at_ms)
    }

    fn set_due_timer(&mut self, key: &[u8], at_ms: Option<i64>) {
        let Some(queue) = self.queues.get_mut(key).filter(|queue| queue.timer_ms != at_ms) else { return };
        if let Some(old_ms) = std::mem::replace(&mut queue.timer_ms, at_ms) {
            self.timers.remove(&(old_ms, Timer::Due(key.into())));
        }
        self.timers.extend(at_ms.map(|at_ms| (at_ms, Timer::Due(key.into()))));
    }
}

impl Service {
    /// Whether a write asks to wait and has nothing to take. One that would fail does not wait.
    #[inline]
    pub(super) fn must_wait(&self, write: &Write<'_>) -> bool {
        match *write {
            Write::PopFirst { keys: keys @ [_, ..], take: None | Some(1..), block_ms: Some(_), .. } => {
                keys.iter().all(|key| matches!(self.first_score(key), Ok(None)))
            }
            Write::PopDue { key, take: 1.., lease_ms: None | Some(1..), block_ms: Some(_) } => {
                self.first_score(key).is_ok_and(|first| first.is_none_or(|score| !self.is_due(score)))
            }
            _ => false,
        }
    }

    pub(super) fn wait(&mut self, session: &mut Session, write: &Write<'_>) {
        let (Write::PopFirst { block_ms, .. } | Write::PopDue { block_ms, .. }) = *write else { return };
        let (request, mut frame, mut keys) =
            (Request::Write(*write), Vec::new(), BTreeSet::<Box<[u8]>>::new());
        encode_request(&request, 0, &mut frame).expect("every write has a message");
        request.for_each_key(|key| _ = keys.insert(key.into()));
        self.waiters.last_ticket += 1;
        let ticket = self.waiters.last_ticket;
        // The present millisecond has partly passed, and a wait must not be short.
        let deadline_ms =
            block_ms.filter(|&ms| ms > 0).map(|ms| (self.now_ms + 1).saturating_add_unsigned(ms));
        self.waiters.timers.extend(deadline_ms.map(|at_ms| (at_ms, Timer::Timeout(session.id))));
        let is_for_due = matches!(write, Write::PopDue { .. });
        for key in &keys {
            self.engine.keyspace.observe(key);
            let queue = self.waiters.queues.entry(key.clone()).or_default();
            if is_for_due { &mut queue.for_due } else { &mut queue.for_any }.insert(ticket, session.id);
            self.schedule_due(key);
        }
        let pop = Pop { frame, keys, ticket, deadline_ms, is_for_due };
        session.watched_bytes += pop.bytes();
        session.wait = Some(Wait::Pop(pop));
    }

    /// Ends a client's wait, if any, with no reply; returns it if it was a pop.
    pub(super) fn stop_waiting(&mut self, session: &mut Session) -> Option<Pop> {
        let Wait::Pop(pop) = session.wait.take()? else { return None };
        session.watched_bytes -= pop.bytes();
        if let Some(at_ms) = pop.deadline_ms {
            self.waiters.timers.remove(&(at_ms, Timer::Timeout(session.id)));
        }
        for key in &pop.keys {
            self.engine.keyspace.unobserve(key);
            let queue = self.waiters.queues.get_mut(key)?;
            let _ = queue.for_any.remove(&pop.ticket).or_else(|| queue.for_due.remove(&pop.ticket));
            if queue.for_due.is_empty() {
                let is_unused = queue.for_any.is_empty();
                self.waiters.set_due_timer(key, None);
                if is_unused {
                    remove_and_shrink(&mut self.waiters.queues, key);
                }
            }
        }
        Some(pop)
    }

    /// Serves those who wait on a key, first come first, for as long as it has something for them.
    pub(super) fn serve_waiters(&mut self, key: &[u8]) {
        while let Some(queue) = self.waiters.queues.get(key)
            && let Ok(Some(first)) = self.first_score(key)
        {
            let for_due = queue.for_due.first_key_value().filter(|_| self.is_due(first));
            let Some((_, &client)) = queue.for_any.first_key_value().into_iter().chain(for_due).min() else {
                break;
            };
            self.finish_wait(client);
        }
        self.schedule_due(key);
    }

    /// Acts on the earliest timer if its time has come, and returns whether it had.
    pub(super) fn fire_timer(&mut self) -> bool {
        match self.waiters.timers.first().filter(|&&(at_ms, _)| at_ms <= self.now_ms).cloned() {
            Some((_, Timer::Due(key))) => self.serve_waiters(&key),
            Some((_, Timer::Timeout(client))) => _ = self.give_up_wait(client, None),
            None => return false,
        }
        self.follow_changes();
        true
    }

    /// Answers a client whose request was left waiting for something outside the service.
    pub fn resume(&mut self, client: ClientId, result: Result<Value, Error>) {
        self.with_session(client, |service, session| {
            if session.wait.take_if(|wait| matches!(wait, Wait::Outside)).is_some() {
                service.answer(session, session.correlation_id, |_, _, reply| match &result {
                    Ok(Value::Status(status)) if status == "OK" => reply.ok(),
                    Ok(value) => reply.value(value),
                    Err(error) => reply.error(error),
                });
            }
        });
    }

    /// Runs a waiting pop now, whatever it finds.
    pub(super) fn finish_wait(&mut self, client: ClientId) {
        self.with_session(client, |service, session| {
            let Some(Pop { frame, .. }) = service.stop_waiting(session) else { return };
            service.answer(session, session.correlation_id, |service, session, reply| {
                let outcome = for_each_batch(&frame, &mut Bump::new(), |requests| {
                    service.admit_request(session, requests[0])?;
                    service.execute(session, requests[0], reply)
                });
                outcome.unwrap_or_else(|error| reply.error(&error));
            });
        });
    }

    /// Ends a wait for a pop with an error, or with the reply that nothing came, and returns whether there was
    /// one. The pop does not run: it could fail for what its keys hold by now, or land within a transaction.
    pub(super) fn give_up_wait(&mut self, client: ClientId, error: Option<&Error>) -> bool {
        let ended = self.with_session(client, |service, session| {
            let Pop { is_for_due, .. } = service.stop_waiting(session)?;
            service.answer(session, session.correlation_id, |_, _, reply| match error {
                Some(error) => reply.error(error),
                None if is_for_due => reply.entries(Listing::Plain, std::iter::empty()),
                None => reply.null_list(),
            });
            Some(())
        });
        ended.flatten().is_some()
    }

    fn schedule_due(&mut self, key: &[u8]) {
        if self.waiters.queues.get(key).is_some_and(|queue| !queue.for_due.is_empty()) {
            let at_ms = self.first_score(key).ok().flatten().map(|score| score.get().ceil() as i64);
            self.waiters.set_due_timer(key, at_ms);
        }
    }

    fn first_score(&self, key: &[u8]) -> Result<Option<Score>, Error> {
        let set = self.engine.sorted_set(key, self.now_ms)?;
        Ok((!set.is_empty()).then(|| set.entry(0).score))
    }

    fn is_due(&self, score: Score) -> bool {
        score <= Score::from_integer(self.now_ms)
    }
}
