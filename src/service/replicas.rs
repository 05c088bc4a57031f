//! WAIT: clients that wait until enough replicas hold the writes so far.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::event::Event;
use super::observers::remove_client;
use super::session::{Activity, Session};
use super::{ClientId, Outcome, Service};
use crate::protocol::{Error, Reply};
use crate::wire::Replier;

#[derive(Clone, Copy)]
struct Wait {
    /// The log record that replicas must hold.
    sequence: u64,
    wanted: u64,
    deadline_ms: i64,
    correlation_id: u64,
}

#[derive(Default)]
pub struct Replicas {
    /// The last log record that each has acknowledged.
    positions: Vec<u64>,
    waits: HashMap<ClientId, Wait>,
    deadlines: BTreeSet<(i64, ClientId)>,
}

impl Replicas {
    #[inline]
    pub fn next_deadline_ms(&self) -> i64 {
        self.deadlines.first().map_or(i64::MAX, |&(at_ms, _)| at_ms)
    }

    /// Ends a client's wait, if any, with no reply.
    pub fn cancel(&mut self, session: &mut Session) {
        self.take(session);
    }

    fn take(&mut self, session: &mut Session) -> Option<Wait> {
        let wait = remove_client(&mut self.waits, session.id())?;
        self.deadlines.remove(&(wait.deadline_ms, session.id()));
        session.set_activity(Activity::Free);
        Some(wait)
    }

    fn holding(&self, sequence: u64) -> usize {
        self.positions.iter().filter(|&&position| position >= sequence).count()
    }

    fn is_met(&self, wait: &Wait) -> bool {
        self.holding(wait.sequence) as u64 >= wait.wanted
    }
}

impl Event<'_> {
    /// Makes a client wait if too few replicas hold the writes so far, and returns whether it does.
    pub(super) fn wait_for_replicas(
        &mut self,
        client: ClientId,
        (wanted, block_ms): (u64, u64),
        correlation_id: u64,
    ) -> bool {
        let deadline_ms = match block_ms {
            0 => i64::MAX,
            _ => (self.step.now_ms() + 1).saturating_add_unsigned(block_ms),
        };
        let wait = Wait { sequence: self.step.latest_sequence(), wanted, deadline_ms, correlation_id };
        let must_wait = !self.parts.replicas.is_met(&wait) && self.parts.placement.is_primary();
        if must_wait {
            self.parts.replicas.waits.insert(client, wait);
            self.parts.replicas.deadlines.insert((deadline_ms, client));
            self.parts.sessions.edit(client).set_activity(Activity::Blocked);
        }
        must_wait
    }

    /// Answers a WAIT at once: it is satisfied already, or is in a transaction or a script.
    pub(super) fn count_replicas(&mut self, reply: &mut Replier<'_>) -> Outcome {
        if !self.parts.placement.is_primary() {
            return Err(Error::invalid("WAIT cannot be used with replica instances."));
        }
        self.step.database();
        reply.count(self.parts.replicas.holding(self.step.latest_sequence()));
        Ok(())
    }

    /// Ends a client's WAIT with an error or with the count as it is, and returns whether there was one.
    pub(super) fn end_replica_wait(&mut self, client: ClientId, error: Option<&Error>) -> bool {
        let Some(wait) = self.parts.replicas.take(&mut self.parts.sessions.edit(client)) else {
            return false;
        };
        self.step.database();
        self.answer(client, wait.correlation_id, |event, reply| match error {
            Some(error) => reply.error(error),
            None => reply.count(event.parts.replicas.holding(wait.sequence)),
        });
        true
    }

    /// Ends the waits whose time is up at `now_ms`.
    pub(super) fn time_out_replica_waits(&mut self, now_ms: i64) {
        while let Some(&(_, client)) = self.parts.replicas.deadlines.first().filter(|it| it.0 <= now_ms) {
            self.end_replica_wait(client, None);
        }
    }
}

impl Service {
    /// Records the last log record that each connected replica has acknowledged.
    pub fn handle_replica_positions(&mut self, positions: impl IntoIterator<Item = u64>) {
        let replicas = &mut self.parts.replicas;
        replicas.positions.clear();
        replicas.positions.extend(positions);
        let met = replicas.waits.iter().filter(|(_, wait)| replicas.is_met(wait)).map(|(&client, _)| client);
        for client in met.collect::<Vec<_>>() {
            self.client_event(client, |event| _ = event.end_replica_wait(client, None));
        }
    }
}
