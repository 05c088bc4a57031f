//! MULTI, EXEC and WATCH.

use bumpalo::Bump;
use foldhash::{HashMap, HashSet};

use super::blocking::observed_bytes;
use super::call::Call;
use super::input::MAX_SCRATCH_BYTES;
use super::replier::Replier;
use super::scripting::{RESERVED_BYTES, expected_log_bytes};
use super::session::Session;
use super::write::for_each_batch;
use super::{ClientId, Outcome, Service};
use crate::memory::remove_and_shrink;
use crate::protocol::{Control, Error, ErrorCode, Reply, Request, Topic, limits};
use crate::sbe::encode_request;

/// The requests that a client has queued.
#[derive(Default)]
pub struct Transaction {
    /// The requests as SBE frames, the one form in which they own their bytes.
    frames: Vec<u8>,
    queued: Vec<Queued>,
    doomed: bool,
    writes: bool,
    may_grow: bool,
    /// The log that its scripts are expected to take.
    script_bytes: usize,
}

struct Queued {
    command: Option<usize>,
    correlation_id: u64,
    /// Bad arguments are reported in their turn, as Redis does. The frame is then a stand-in.
    error: Option<Box<Error>>,
}

impl Transaction {
    pub fn doom(&mut self) {
        *self = Self { doomed: true, ..Self::default() };
    }

    pub fn len(&self) -> usize {
        self.queued.len()
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.frames.len() + self.queued.len() * size_of::<Queued>()
    }

    fn push(&mut self, call: &Call<'_>) -> Outcome {
        use Control::{Handshake, Hello, Operate, Ping, Select, UnwatchTop, WatchTop};
        let stand_in = Request::Control(Ping);
        let (request, error) = match &call.request {
            Ok(Request::Control(
                Hello { .. }
                | Handshake { .. }
                | WatchTop { .. }
                | UnwatchTop { .. }
                | Operate { topic: Topic::Save | Topic::Shutdown, .. },
            )) => return Err(Error::invalid("Command not allowed inside a transaction")),
            // Selecting the only database has no message, and like Unwatch here does nothing but reply OK.
            Ok(Request::Control(Select { database: 0 })) => (&Request::Control(Control::Unwatch), None),
            Ok(Request::Control(Select { .. })) => {
                (&stand_in, Some(Error::invalid("DB index is out of range")))
            }
            Ok(request) => (*request, None),
            Err(error) => (&stand_in, Some(error.clone())),
        };
        if self.doomed {
            return Ok(());
        }
        limits::TRANSACTION.check(self.bytes() + call.bytes)?;
        encode_request(request, 0, &mut self.frames)?;
        if let Request::Write(write) = request {
            (self.writes, self.may_grow) = (true, self.may_grow || write.may_grow());
        } else if let Request::Control(Control::Eval(eval)) = request {
            self.script_bytes = self.script_bytes.max(RESERVED_BYTES) + expected_log_bytes(eval);
        }
        self.queued.push(Queued {
            command: call.command,
            correlation_id: call.correlation_id,
            error: error.map(Box::new),
        });
        Ok(())
    }
}

/// A key as a client saw it at WATCH.
pub struct WatchedKey {
    key: Box<[u8]>,
    version: u64,
    expiry: Option<i64>,
    had_expired: bool,
}

/// For each watched key, how often it has changed and who watches it.
#[derive(Default)]
pub struct Watched {
    keys: HashMap<Box<[u8]>, (u64, HashSet<ClientId>)>,
    /// Holds the lists of the transaction that is running.
    scratch: Option<Bump>,
}

impl Watched {
    pub fn touch(&mut self, key: &[u8]) {
        if let Some((version, _)) = self.keys.get_mut(key) {
            *version += 1;
        }
    }

    pub fn len(&self) -> usize {
        self.keys.len()
    }
}

impl Service {
    pub(super) fn multi(&mut self, session: &mut Session) -> Outcome {
        if session.transaction.is_some() {
            return Err(Error::invalid("MULTI calls can not be nested"));
        }
        session.transaction = Some(Transaction::default());
        Ok(())
    }

    pub(super) fn enqueue(&mut self, session: &mut Session, call: &Call<'_>, reply: &mut Replier<'_>) {
        let transaction = session.transaction.get_or_insert_default();
        match transaction.push(call) {
            Ok(()) => reply.queued(),
            Err(error) => {
                transaction.doom();
                self.stats.count_rejection(call.command, &error);
                reply.error(&error);
            }
        }
    }

    pub(super) fn discard(&mut self, session: &mut Session) -> Outcome {
        session.transaction.take().ok_or_else(|| Error::invalid("DISCARD without MULTI"))?;
        self.unwatch(session);
        Ok(())
    }

    /// Drops the transaction of an EXEC that was refused, and returns what to tell the client.
    pub(super) fn abandon_transaction(&mut self, session: &mut Session, cause: &Error) -> Error {
        let _ = self.discard(session);
        let cause = cause.to_string();
        let text = format!("Transaction discarded because of: {}", cause.trim_start_matches("ERR "));
        Error::new(ErrorCode::TransactionAborted, text)
    }

    pub(super) fn exec(&mut self, session: &mut Session, reply: &mut Replier<'_>) -> Outcome {
        let transaction = session.transaction.take().ok_or_else(|| Error::invalid("EXEC without MULTI"))?;
        let is_stale = session.watched.iter().any(|watched| self.has_changed(watched));
        self.unwatch(session);
        if transaction.doomed {
            return Err(Error::new(
                ErrorCode::TransactionAborted,
                "Transaction discarded because of previous errors.",
            ));
        }
        let log_bytes = transaction.frames.len() + transaction.script_bytes;
        if transaction.writes {
            self.admit_write(transaction.may_grow)
                .and_then(|()| self.reserve_log(log_bytes))
                .map_err(|cause| self.abandon_transaction(session, &cause))?;
        }
        if is_stale {
            reply.null_list();
            return Ok(());
        }
        self.with_planned_log(log_bytes, |service| service.run_queued(session, transaction, reply))
    }

    fn run_queued(
        &mut self,
        session: &mut Session,
        transaction: Transaction,
        reply: &mut Replier<'_>,
    ) -> Outcome {
        reply.transaction(transaction.len());
        let (mut queued, mut scratch) =
            (transaction.queued.into_iter(), self.watched.scratch.take().unwrap_or_default());
        let ran = for_each_batch(&transaction.frames, &mut scratch, |requests| {
            self.engine.look_ahead(requests.iter().copied());
            for (&request, Queued { command, correlation_id, error }) in requests.iter().zip(&mut queued) {
                reply.correlation_id = correlation_id;
                self.run(session, command, &error.map_or(Ok(request), |error| Err(*error)), reply);
                // The rest must still run, but this client will be closed for the size of its replies.
                reply.protocol =
                    reply.protocol.filter(|_| reply.out.len() <= self.settings.max_buffered_bytes);
            }
            Ok(())
        });
        self.watched.scratch = Some(scratch).filter(|scratch| scratch.allocated_bytes() <= MAX_SCRATCH_BYTES);
        ran
    }

    pub(super) fn watch(&mut self, session: &mut Session, keys: &[&[u8]]) -> Outcome {
        if session.transaction.is_some() {
            return Err(Error::invalid("WATCH inside MULTI is not allowed"));
        }
        for &key in keys {
            let (version, watchers) = self.watched.keys.entry(key.into()).or_default();
            if !watchers.insert(session.id) {
                continue;
            }
            let expiry = self.engine.keyspace.expiry(key);
            let had_expired = expiry.is_some_and(|at_ms| at_ms < self.now_ms);
            session.watched_bytes += observed_bytes(key);
            session.watched.push(WatchedKey { key: key.into(), version: *version, expiry, had_expired });
            self.engine.keyspace.observe(key);
        }
        Ok(())
    }

    pub(super) fn unwatch(&mut self, session: &mut Session) {
        for WatchedKey { key, .. } in std::mem::take(&mut session.watched) {
            session.watched_bytes -= observed_bytes(&key);
            self.engine.keyspace.unobserve(&key);
            match self.watched.keys.get_mut(&key) {
                Some((_, watchers)) if watchers.len() > 1 => _ = watchers.remove(&session.id),
                _ => remove_and_shrink(&mut self.watched.keys, &key),
            }
        }
    }

    /// Expiring is a change, whenever the key is deleted; deleting one that had expired already is none.
    fn has_changed(&self, watched: &WatchedKey) -> bool {
        let changes = self.watched.keys[&watched.key].0 - watched.version;
        if watched.had_expired {
            return changes > 1 || self.engine.keyspace.get(&watched.key, self.now_ms).is_some();
        }
        changes > 0 || watched.expiry.is_some_and(|at_ms| at_ms < self.now_ms)
    }
}
