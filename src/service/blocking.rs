//! Requests that wait for an entry: when one must, and how it ends.

use super::ClientId;
use super::event::{Author, Event};
use super::observers::{Timer, Wanted};
use super::session::Activity;
use crate::database::for_each_batch;
use crate::protocol::{Error, Listing, Reply, Request, Write};
use crate::sbe::header::correlation_id;

/// What a write would wait for, and for how long. One that would fail does not wait.
#[inline]
fn blocking(write: &Write<'_>) -> Option<(Wanted, u64)> {
    match *write {
        Write::PopFirst { keys: [_, ..], take: None | Some(1..), block_ms: Some(ms), .. } => {
            Some((Wanted::AnyEntry, ms))
        }
        Write::PopDue { take: 1.., lease_ms: None | Some(1..), block_ms: Some(ms), .. } => {
            Some((Wanted::DueEntry, ms))
        }
        _ => None,
    }
}

impl Event<'_> {
    /// Makes a write wait if it asks to and has nothing to take, and returns whether it does.
    #[inline(always)]
    pub(super) fn wait_if_need_be(
        &mut self,
        client: ClientId,
        write: &Write<'_>,
        correlation_id: u64,
    ) -> bool {
        let Some(terms @ (wanted, _)) = blocking(write) else { return false };
        let mut must_wait = true;
        Request::Write(*write)
            .for_each_key(|key| must_wait = must_wait && wanted.is_missing(key, &self.step));
        if must_wait {
            let session = &mut self.parts.sessions.edit(client);
            self.parts.waiters.add((write, correlation_id), terms, session, &mut self.step);
        }
        must_wait
    }

    /// Serves those who wait on a key, first come first, for as long as it has something for them.
    pub(super) fn serve_waiters(&mut self, key: &[u8]) {
        while let Some(client) = self.parts.waiters.next_to_serve(key, &self.step) {
            self.finish_wait(client);
        }
    }

    /// Acts on the earliest timer if its time has come.
    pub(super) fn fire_timer(&mut self) {
        match self.parts.waiters.due_timer(self.step.now_ms()) {
            Some(Timer::Due(key)) => self.serve_waiters(&key),
            Some(Timer::Timeout(client)) => _ = self.give_up_wait(client, None),
            None => {}
        }
        self.follow_changes();
    }

    pub(super) fn finish_all_waits(&mut self) {
        let clients = self.parts.sessions.ids_where(|session| session.activity() == Activity::Blocked);
        clients.into_iter().for_each(|client| self.finish_wait(client));
    }

    /// Ends a wait with an error, or with the reply that nothing came, and returns whether there was one.
    /// The request does not run: it could fail for what its keys hold by now, or land within a transaction.
    pub(super) fn give_up_wait(&mut self, client: ClientId, error: Option<&Error>) -> bool {
        let wait = self.parts.waiters.remove(&mut self.parts.sessions.edit(client), &mut self.step);
        let Some(wait) = wait else { return false };
        // That nothing came may be the work of a write that is not safe yet.
        wait.keys().for_each(|key| _ = self.step.keyspace_for(key));
        self.answer(client, correlation_id(&wait.frame), |_, reply| match (error, wait.wanted) {
            (Some(error), _) => reply.error(error),
            (None, Wanted::DueEntry) => reply.entries(Listing::Plain, std::iter::empty()),
            (None, Wanted::AnyEntry) => reply.null_list(),
        });
        true
    }

    /// Runs a waiting request now, whatever it finds.
    fn finish_wait(&mut self, client: ClientId) {
        let wait = self.parts.waiters.remove(&mut self.parts.sessions.edit(client), &mut self.step);
        let Some(wait) = wait else { return };
        self.answer(client, correlation_id(&wait.frame), |event, reply| {
            let outcome = event.with_scratch(|event, scratch| {
                for_each_batch(&wait.frame, scratch, |requests| {
                    event.admit_request(client, requests[0])?;
                    event.execute(client, requests[0], Author::Alone, reply)
                })
            });
            outcome.unwrap_or_else(|error| reply.error(&error));
        });
    }
}
