//! Blocking requests: when one has to wait, and how its wait ends.

use super::event::{Author, Event};
use super::observers::{Timer, for_each_need, lacks, pin};
use super::session::Activity;
use super::{ClientId, Outcome};
use crate::database::for_each_batch;
use crate::engine::Engine;
use crate::protocol::policy::Wait;
use crate::protocol::{Error, Read, Reply, Request};
use crate::sbe::header::correlation_id;
use crate::wire::Replier;

impl Event<'_> {
    /// Makes a request wait if it asks to and has nothing to take, and returns whether it does.
    #[inline(always)]
    pub(super) fn wait_if_needed(
        &mut self,
        client: ClientId,
        request: &Request<'_>,
        correlation_id: u64,
    ) -> bool {
        let wait = match request {
            Request::Write(write) => write.policy().wait,
            Request::Read(read @ Read::Streams { .. }) => read.policy().wait,
            _ => None,
        };
        wait.is_some_and(|terms| self.wait_if_lacking(client, request, terms, correlation_id))
    }

    #[inline(never)]
    fn wait_if_lacking(
        &mut self,
        client: ClientId,
        request: &Request<'_>,
        terms: Wait,
        correlation_id: u64,
    ) -> bool {
        let positions: Vec<_>;
        let request = match *request {
            // XREAD's `$` means the entry that is last now, not the one that is last when the wait ends.
            Request::Read(Read::Streams { streams, take, block_ms }) => {
                positions = streams.iter().map(|position| pin(position, &self.step)).collect();
                Request::Read(Read::Streams { streams: &positions, take, block_ms })
            }
            request => request,
        };
        let mut must_wait = true;
        for_each_need(&request, terms.wanted, |key, need| {
            must_wait = must_wait && lacks(need, key, &self.step)
        });
        if must_wait {
            let session = &mut self.parts.sessions.edit(client);
            self.parts.waiters.add((&request, correlation_id), terms, session, &mut self.step);
        }
        must_wait
    }

    /// Serves those who wait on a key, first come first, for as long as it has something for them.
    pub(super) fn serve_waiters(&mut self, key: &[u8]) {
        while let Some(client) = self.parts.waiters.next_to_serve(key, &self.step) {
            match self.sweep_destination(client, key) {
                Ok(true) => self.finish_wait(client),
                Ok(false) => return self.parts.waiters.retry_on_tick(key, self.step.now_ms()),
                Err(error) => _ = self.give_up_wait(client, Some(&error)),
            }
        }
    }

    /// Sweeps one slice of the key that a waiter moves entries to, if any, and returns whether that was all.
    fn sweep_destination(&mut self, client: ClientId, source: &[u8]) -> Result<bool, Error> {
        let destination = self.parts.waiters.destination(client);
        match destination.filter(|key| self.step.has_expired_members_in(key)).map(<[u8]>::to_vec) {
            None => Ok(true),
            // This runs for every write of a transaction, so sweep at most one slice a millisecond.
            Some(_) if self.parts.waiters.will_retry(source, self.step.now_ms()) => Ok(false),
            Some(destination) => self.sweep_slice(Some(&destination)),
        }
    }

    /// Acts on the earliest timer if its time has come.
    pub(super) fn fire_timer(&mut self) {
        match self.parts.waiters.due_timer(self.step.now_ms()) {
            Some(Timer::Due(key) | Timer::Retry(key)) => {
                // This key goes ahead of others with expired members. If it fails, the tick tries again.
                _ = self.sweep_slice(Some(&key));
                self.serve_waiters(&key);
            }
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
        // The keys may be empty because of an uncommitted write, so the reply must wait for that.
        wait.keys().for_each(|key| _ = self.step.keyspace_for(key));
        self.answer(client, correlation_id(&wait.frame), |event, reply| match error {
            Some(error) => reply.error(error),
            None => event
                .run_frame(&wait.frame, reply, |_, request, reply| Engine::reply_to_timeout(request, reply)),
        });
        true
    }

    /// Runs a waiting request now, whatever it finds.
    pub(super) fn finish_wait(&mut self, client: ClientId) {
        let wait = self.parts.waiters.remove(&mut self.parts.sessions.edit(client), &mut self.step);
        let Some(wait) = wait else { return };
        self.answer(client, correlation_id(&wait.frame), |event, reply| {
            event.run_frame(&wait.frame, reply, |event, request, reply| {
                event.admit_request(client, request)?;
                event.sweep_at_once(request, Author::Alone)?;
                event.execute(client, request, Author::Alone, reply)
            });
        });
    }

    /// Passes `run` the request in a frame, and replies with its error if it fails.
    fn run_frame(
        &mut self,
        frame: &[u8],
        reply: &mut Replier<'_>,
        run: impl Fn(&mut Self, &Request<'_>, &mut Replier<'_>) -> Outcome,
    ) {
        let outcome = self.with_scratch(|event, scratch| {
            for_each_batch(frame, scratch, |requests| run(event, requests[0], reply))
        });
        outcome.unwrap_or_else(|error| reply.error(&error));
    }
}
