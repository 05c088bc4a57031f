//! Decides whether a request may run, and runs it.

use super::call::Call;
use super::replier::Replier;
use super::session::Session;
use super::{Outcome, Protocol, Service};
use crate::protocol::{Control, Error, ErrorCode, Read, Reply, Request, Topic};

impl Service {
    /// Answers, queues or parks one request from a client.
    #[inline(always)]
    pub(super) fn run_call(&mut self, session: &mut Session, call: &Call<'_>, reply: &mut Replier<'_>) {
        if call.words.is_empty()
            && matches!(&call.request, Err(error) if error.code == ErrorCode::UnknownCommand)
            && session.protocol != Protocol::Sbe
        {
            return; // a blank line
        }
        session.correlation_id = call.correlation_id;
        session.last_command = call.command;
        if let Err(error) = self.admit(session, call) {
            self.stats.count_rejection(call.command, &error);
            return self.refuse(session, call, error, reply);
        }
        match &call.request {
            _ if session.transaction.is_some() && !runs_while_queueing(call) => {
                self.enqueue(session, call, reply)
            }
            Ok(Request::Write(write)) if self.must_wait(write) => {
                self.stats.count_call(call.command, &Ok(()));
                self.wait(session, write);
            }
            Ok(Request::Read(Read::Range { key, selection, with_scores })) if session.muted_replies == 0 => {
                let outcome = self.stream_range(session, key, selection, *with_scores, reply);
                self.conclude(call.command, outcome, reply);
            }
            request => self.run(session, call.command, request, reply),
        }
        self.follow_changes();
    }

    /// Runs a request that was admitted, here or in a transaction, and replies whatever comes of it.
    #[inline(always)]
    pub(super) fn run(
        &mut self,
        session: &mut Session,
        command: Option<usize>,
        request: &Result<&Request<'_>, Error>,
        reply: &mut Replier<'_>,
    ) {
        let outcome = match request {
            Ok(request) => self.execute(session, request, reply),
            Err(error) => Err(error.clone()),
        };
        self.conclude(command, outcome, reply);
    }

    #[inline(always)]
    fn conclude(&mut self, command: Option<usize>, outcome: Outcome, reply: &mut Replier<'_>) {
        self.stats.count_call(command, &outcome);
        if let Err(error) = outcome {
            reply.error(&error);
        }
    }

    /// Runs a request without ever waiting. On an error nothing has been replied.
    #[inline(always)]
    pub(super) fn execute(
        &mut self,
        session: &mut Session,
        request: &Request<'_>,
        reply: &mut Replier<'_>,
    ) -> Outcome {
        match request {
            Request::Read(read) => self.engine.read(read, self.now_ms, reply),
            Request::Write(write) => self.write(write, reply),
            Request::Control(control) => self.control(session, control, reply),
        }
    }

    /// The checks that come before queueing: failing one dooms a transaction. Bad arguments do not.
    #[inline(always)]
    fn admit(&mut self, session: &Session, call: &Call<'_>) -> Outcome {
        match &call.request {
            Err(error)
                if matches!(
                    error.code,
                    ErrorCode::Protocol | ErrorCode::UnknownCommand | ErrorCode::Limit
                ) =>
            {
                Err(error.clone())
            }
            _ if !session.authenticated && !runs_unauthenticated(call) => {
                Err(self.not_authenticated(session))
            }
            Ok(request) => self.admit_request(session, request),
            Err(_) => Ok(()),
        }
    }

    /// Whether this node may run the request now.
    #[inline(always)]
    pub(super) fn admit_request(&mut self, session: &Session, request: &Request<'_>) -> Outcome {
        self.route(session, request)?;
        match request {
            Request::Write(write) => self.admit_write(write.may_grow()),
            _ => Ok(()),
        }
    }

    #[cold]
    fn refuse(&mut self, session: &mut Session, call: &Call<'_>, error: Error, reply: &mut Replier<'_>) {
        session.closing |= error.code == ErrorCode::Protocol;
        if call.command.is_some_and(|command| crate::gateway::COMMANDS[command].name == "exec") {
            let aborted = self.abandon_transaction(session, &error);
            // Cluster clients act on these two, so they must see them as they are.
            let is_routing = matches!(error.code, ErrorCode::Moved | ErrorCode::ClusterDown);
            return reply.error(if is_routing { &error } else { &aborted });
        }
        if let Some(transaction) = &mut session.transaction {
            transaction.doom();
        }
        reply.error(&error);
    }

    #[inline(never)]
    fn control(&mut self, session: &mut Session, control: &Control<'_>, reply: &mut Replier<'_>) -> Outcome {
        match *control {
            Control::Handshake { user, password, client_name } => {
                return self.handshake(session, [user, password], client_name, reply);
            }
            Control::Hello { version, credentials, client_name } => {
                return self.hello(session, version, credentials, client_name, reply);
            }
            Control::Operate { topic, arguments } => {
                return match topic {
                    Topic::Script => self.manage_scripts(arguments, reply),
                    Topic::Cluster => self.describe_cluster(arguments, reply),
                    Topic::Save | Topic::Bgsave | Topic::Lastsave | Topic::Shutdown => {
                        self.persist(session, topic, arguments, reply)
                    }
                    _ => self.operate(session, topic, arguments, reply),
                };
            }
            Control::Eval(ref eval) => return self.eval(session, eval, reply),
            Control::SlotMap => return self.send_slot_map(reply),
            Control::Exec => return self.sharing_script_limits(|service| service.exec(session, reply)),
            Control::WatchTop { key, order, take } => {
                return self.watch_top(session, key, order, take, reply);
            }
            Control::Reset => return self.reset(session, reply),
            Control::Ping => {
                reply.pong();
                return Ok(());
            }
            Control::Echo { payload } => {
                reply.bytes(payload);
                return Ok(());
            }
            Control::Auth { user, password } => self.authenticate(session, [user, password])?,
            Control::Select { database: 0 } => {}
            Control::Select { .. } => return Err(Error::invalid("DB index is out of range")),
            Control::Quit => session.closing = true,
            Control::ReplicaReads { allow } => session.reads_from_replica = allow,
            Control::Multi => self.multi(session)?,
            Control::Discard => self.discard(session)?,
            Control::Watch { keys } => self.watch(session, keys)?,
            Control::Unwatch => self.unwatch(session),
            Control::UnwatchTop { key } => self.unwatch_top(session, key),
        }
        reply.ok();
        Ok(())
    }

    /// Tells everyone who cares about the keys that have changed. Never called within a transaction or a
    /// script, so nobody sees half of one.
    #[inline(always)]
    pub(super) fn follow_changes(&mut self) {
        while let Some(key) = self.engine.keyspace.poll_signal() {
            self.follow_change(&key);
        }
    }

    #[inline(never)]
    fn follow_change(&mut self, key: &[u8]) {
        self.watched.touch(key);
        self.tops.touch(key);
        self.serve_waiters(key);
    }
}

fn runs_while_queueing(call: &Call<'_>) -> bool {
    use Control::{Discard, Exec, Multi, Quit, Reset, Watch};
    matches!(call.request, Ok(Request::Control(Multi | Exec | Discard | Watch { .. } | Quit | Reset)))
}

fn runs_unauthenticated(call: &Call<'_>) -> bool {
    call.command.is_some_and(|command| {
        matches!(crate::gateway::COMMANDS[command].name, "hello" | "auth" | "quit" | "reset")
    })
}
