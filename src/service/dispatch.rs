//! Decides whether a request may run, and runs it.

use super::call::Call;
use super::event::{Author, Event, Parts, claim_of};
use super::export::Product;
use super::loading::admit_while_loading;
use super::pubsub::{self, Kind};
use super::transaction::select;
use super::{ClientId, Outcome, Protocol, handshake};
use crate::gateway::Flag;
use crate::protocol::policy::InTransaction;
use crate::protocol::{Control, Error, ErrorCode, Read, Reply, Request};
use crate::wire::Replier;

impl Event<'_> {
    /// Answers, queues or parks one request from a client.
    #[inline(always)]
    pub(super) fn run_call(&mut self, client: ClientId, call: &Call<'_>, reply: &mut Replier<'_>) {
        if call.is_blank_line(reply.protocol.is_some_and(Protocol::is_sbe)) {
            return;
        }
        // The session keeps the version for a reply that waits or streams.
        if let Some(protocol) = call.sbe.filter(|_| call.sbe != reply.protocol) {
            self.parts.sessions.edit(client).set_protocol(protocol);
            reply.protocol = call.sbe;
        }
        self.parts.sessions.profile_mut(client).last_command = call.command;
        let session = &self.parts.sessions[client];
        let (is_queueing, is_muted) = (session.transaction().is_some(), session.muted_replies() > 0);
        let is_subscriber = session.is_subscriber();
        if let Err(error) = self.admit(client, call, session.is_authenticated() & !is_subscriber) {
            return self.refuse(client, call, error, reply);
        }
        let outcome = match &call.request {
            _ if is_queueing
                && !call.request.as_ref().is_ok_and(|it| it.in_transaction() == InTransaction::Runs) =>
            {
                return self.enqueue(client, call, reply);
            }
            Ok(request) if self.wait_if_needed(client, request, call.correlation_id) => Ok(()),
            // A message may not land inside a reply, so a subscriber's are written whole.
            Ok(Request::Read(Read::Range { key, selection, with_scores })) if !is_muted && !is_subscriber => {
                let Parts { streams, sessions, .. } = self.parts;
                streams.begin(client, (key, selection, *with_scores), &self.step, sessions, reply)
            }
            Ok(Request::Read(
                read @ (Read::AllMembers { key }
                | Read::AllFields { key }
                | Read::FieldNames { key }
                | Read::FieldValues { key }
                | Read::Elements { key, .. }),
            )) if !is_muted && !is_subscriber => {
                let Parts { streams, sessions, .. } = self.parts;
                streams.begin_listing(client, (key, read), &self.step, sessions, reply)
            }
            Ok(Request::Control(control)) => return self.run_control(client, call.command, control, reply),
            Ok(request) => self.execute(client, request, Author::Alone, reply),
            Err(error) => Err(error.clone()),
        };
        self.conclude(call.command, outcome, reply);
        self.follow_request();
    }

    /// Runs a control request on its own. Only these can publish, also from within a transaction or a script.
    #[inline(never)]
    pub(super) fn run_control(
        &mut self,
        client: ClientId,
        command: Option<usize>,
        control: &Control<'_>,
        reply: &mut Replier<'_>,
    ) {
        // Deliver pending changes first, or a new observer would be told of writes from before it began.
        self.follow_changes();
        let outcome = match *control {
            Control::WaitForReplicas { replicas, block_ms }
                if self.wait_for_replicas(client, (replicas, block_ms), reply.correlation_id) =>
            {
                Ok(())
            }
            _ => self.control(client, control, reply),
        };
        self.conclude(command, outcome, reply);
        // A muted reply is dropped first, and the messages are sent after that.
        if self.parts.sessions[client].muted_replies() == 0 {
            self.send_messages(client, reply.out);
        }
        self.follow_request();
    }

    /// Counts a request that has run, and replies with its error if it failed.
    #[inline(always)]
    pub(super) fn conclude(&mut self, command: Option<usize>, outcome: Outcome, reply: &mut Replier<'_>) {
        self.parts.stats.count_call(command, &outcome);
        if let Err(error) = outcome {
            reply.error(&error);
        }
    }

    /// Runs a request without ever waiting. On an error nothing has been replied.
    #[inline(always)]
    pub(super) fn execute(
        &mut self,
        client: ClientId,
        request: &Request<'_>,
        author: Author,
        reply: &mut Replier<'_>,
    ) -> Outcome {
        match request {
            Request::Read(read) => self.step.read(read, reply),
            Request::Write(write) => self.write(write, author, reply),
            Request::Control(control) => self.control(client, control, reply),
        }
    }

    /// Whether a client may still make a request that has waited, and this node can run it now.
    #[inline(always)]
    pub(super) fn admit_request(&mut self, client: ClientId, request: &Request<'_>) -> Outcome {
        let admitted = self.admit_command(client, None, request);
        admitted.map_err(|error| handshake::in_known_terms(&self.parts.sessions[client], error))
    }

    /// The same for any request. `command` is its RESP command, if it came as one.
    #[inline(always)]
    pub(super) fn admit_command(
        &mut self,
        client: ClientId,
        command: Option<usize>,
        request: &Request<'_>,
    ) -> Outcome {
        self.authorize(client, command, request)?;
        match request {
            Request::Write(write) => self.admit_write(claim_of(write), 0),
            _ => Ok(()),
        }
    }

    /// Whether a client may make a request, and this node is the one to answer it. Every request passes here
    /// before it runs: a client's, a script's, and one that has waited.
    #[inline(always)]
    pub(super) fn authorize(
        &mut self,
        client: ClientId,
        command: Option<usize>,
        request: &Request<'_>,
    ) -> Outcome {
        if self.parts.is_loading | self.parts.settings.users.is_any_restricted() {
            self.check_access(client, command, request)?;
        }
        if !self.parts.placement.is_clustered() {
            return Ok(());
        }
        self.parts.placement.route(&mut self.parts.sessions.edit(client), request, self.step.now_ms())
    }

    /// The checks that come before queueing: failing one dooms a transaction. Bad arguments do not.
    #[inline(always)]
    fn admit(&mut self, client: ClientId, call: &Call<'_>, takes_any_command: bool) -> Outcome {
        use ErrorCode::{Limit, Protocol, UnknownCommand};
        match &call.request {
            Err(error) if matches!(error.code, Protocol | UnknownCommand | Limit) => Err(error.clone()),
            _ if !takes_any_command && let Err(error) = self.admit_in_limited_mode(client, call) => {
                Err(error)
            }
            Ok(request) => self.admit_command(client, call.command.filter(|_| call.sbe.is_none()), request),
            Err(_) => match call.command.filter(|_| call.sbe.is_none() && !call.has_flag(Flag::NoAuth)) {
                Some(command) => {
                    self.parts.settings.users.check_command(self.parts.sessions[client].user(), command)
                }
                None => Ok(()),
            },
        }
    }

    #[inline(never)]
    fn check_access(&mut self, client: ClientId, command: Option<usize>, request: &Request<'_>) -> Outcome {
        self.parts.settings.users.check(self.parts.sessions[client].user(), command, request)?;
        if self.parts.is_loading { admit_while_loading(request) } else { Ok(()) }
    }

    /// For a connection that has not authenticated, or that has subscribed.
    #[cold]
    fn admit_in_limited_mode(&self, client: ClientId, call: &Call<'_>) -> Outcome {
        let session = &self.parts.sessions[client];
        if !session.is_authenticated() && !call.has_flag(Flag::NoAuth) {
            return Err(handshake::not_authenticated(session, &self.parts.settings));
        }
        pubsub::admit_from_subscriber(session, call)
    }

    #[cold]
    pub(super) fn refuse(
        &mut self,
        client: ClientId,
        call: &Call<'_>,
        error: Error,
        reply: &mut Replier<'_>,
    ) {
        self.parts.stats.count_rejection(call.command, &error);
        if error.code == ErrorCode::Protocol {
            self.parts.sessions.edit(client).begin_closing();
        }
        if call.has_flag(Flag::EndsTransaction) {
            let aborted = self.abandon_transaction(client, &error);
            // Cluster clients act on these two, so they must see them as they are.
            let is_routing = matches!(error.code, ErrorCode::Moved | ErrorCode::ClusterDown);
            return reply.error(if is_routing { &error } else { &aborted });
        }
        self.doom_transaction(client, call);
        reply.error(&handshake::in_known_terms(&self.parts.sessions[client], error));
    }

    #[inline(never)]
    fn control(&mut self, client: ClientId, control: &Control<'_>, reply: &mut Replier<'_>) -> Outcome {
        let Self { step, parts: Parts { sessions, settings, watched, tops, placement, .. } } = self;
        match *control {
            Control::Handshake { user, password, client_name, whole_cluster } => {
                let session = &mut sessions.edit(client);
                handshake::greet(session, settings, [user, password], client_name, reply)?;
                session.means_whole_cluster = whole_cluster.unwrap_or(session.means_whole_cluster);
                return Ok(());
            }
            Control::Hello { version, credentials, client_name } => {
                return self.hello(client, version, credentials, client_name, reply);
            }
            Control::Operate { topic, arguments } => return self.operate(client, topic, arguments, reply),
            Control::Eval(ref eval) => return self.eval(client, eval, reply),
            Control::SlotMap => return placement.send_slot_map(reply),
            Control::Exec => return self.exec(client, reply),
            Control::WatchTop { key, order, take } => {
                return tops.watch((key, order, take), &mut sessions.edit(client), step, reply);
            }
            Control::Feed { keys, after } => return self.begin_feed(client, keys, after, reply),
            Control::Unfeed => self.end_feed(client),
            Control::Publish { channel, payload } => return self.publish(channel, payload, reply),
            Control::Subscribe { channels, are_patterns } => {
                return self.subscribe(client, channels, Kind::of(are_patterns), reply);
            }
            Control::Unsubscribe { channels, are_patterns } => {
                self.unsubscribe(client, channels, Kind::of(are_patterns), reply);
                return Ok(());
            }
            Control::WaitForReplicas { .. } => return self.count_replicas(reply),
            Control::Reset => return self.reset(client, reply),
            Control::ExportAll => return self.begin_export(client, Product::Snapshot { key: None }, reply),
            Control::ExportKey { key } => {
                return self.begin_export(client, Product::Snapshot { key: Some(key.into()) }, reply);
            }
            Control::ExportPart => return self.ask_for_export_part(client, reply),
            Control::Digest => return self.begin_export(client, Product::Digest, reply),
            Control::Sync => return self.begin_dump(client, reply),
            Control::Replconf { wants_dump_only, accepts_end_mark } => {
                let mut session = sessions.edit(client);
                session.dump_terms.wants_dump_only |= wants_dump_only;
                session.dump_terms.accepts_end_mark |= accepts_end_mark;
            }
            Control::Ping | Control::Echo { .. } => {
                let payload = if let Control::Echo { payload } = *control { Some(payload) } else { None };
                match payload {
                    _ if pubsub::only_listens(&sessions[client]) => {
                        pubsub::pong(payload.unwrap_or_default(), reply)
                    }
                    Some(payload) => reply.bytes(payload),
                    None => reply.pong(),
                }
                return Ok(());
            }
            Control::Auth { user, password } => {
                handshake::authenticate(&mut sessions.edit(client), settings, [user, password])?
            }
            Control::Select { database } => select(database)?,
            Control::Quit => sessions.edit(client).begin_closing(),
            Control::ReplicaReads { allow } => sessions.edit(client).allow_replica_reads(allow),
            Control::Multi => self.multi(client)?,
            Control::Discard => self.discard(client)?,
            Control::Watch { .. } if sessions[client].transaction().is_some() => {
                return Err(Error::invalid("WATCH inside MULTI is not allowed"));
            }
            Control::Watch { keys } => {
                keys.iter().for_each(|key| watched.watch(key, &mut sessions.edit(client), step))
            }
            Control::Unwatch => watched.unwatch(&mut sessions.edit(client), step),
            Control::UnwatchTop { key } => tops.unwatch(key, &mut sessions.edit(client), step),
        }
        reply.ok();
        Ok(())
    }
}
