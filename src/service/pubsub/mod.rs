//! Publish and subscribe.
//!
//! PUBLISH chooses its receivers at once, but the pushes reach their outboxes only when the whole request has
//! ended. There they wait, like replies, until the log has committed every write before them.

mod pending;
mod relay;
mod subscriptions;

use std::task::{Poll, Waker};

use self::pending::{Delivery, Notice, Pending};
pub use self::relay::Publication;
use self::relay::Relay;
pub use self::subscriptions::{Kind, Subscriptions};
use super::call::Call;
use super::event::{Event, Parts};
use super::session::{Session, Sessions};
use super::{ClientId, Outcome, Protocol, Service};
use crate::engine::Glob;
use crate::gateway::{COMMANDS, RespVersion};
use crate::protocol::{Control, Error, ErrorCode, Reply, Request, limits};
use crate::wire::Replier;

/// All that a subscriber may send in RESP2, where a reply could be taken for a message.
const SUBSCRIBER_COMMANDS: [&str; 7] =
    ["subscribe", "psubscribe", "unsubscribe", "punsubscribe", "ping", "quit", "reset"];

#[derive(Default)]
pub struct PubSub {
    pub subscriptions: Subscriptions,
    pending: Pending,
    relay: Relay,
}

/// A point within a request that its messages can be taken back to.
#[derive(Clone, Copy)]
pub struct Savepoint(pending::Mark, usize);

impl PubSub {
    pub fn savepoint(&self) -> Savepoint {
        Savepoint(self.pending.mark(), self.relay.fresh_count())
    }

    pub fn roll_back(&mut self, Savepoint(pending, relayed): Savepoint) {
        self.pending.truncate(pending);
        self.relay.truncate(relayed);
    }

    #[inline]
    pub fn handle_committed(&self, committed: u64) {
        self.relay.handle_committed(committed);
    }

    pub fn drop_unconfirmed(&mut self, committed: u64) {
        self.relay.drop_unconfirmed(committed);
    }

    /// Addresses a message to this node's subscribers, and returns their number. On an error nobody gets it.
    fn address(&mut self, channel: &[u8], payload: &[u8], sessions: &Sessions) -> Result<usize, Error> {
        let (Self { subscriptions, pending, relay }, mut receivers) = (self, 0);
        let fits = |pending: &Pending| limits::HELD_MESSAGES.check(pending.bytes() + relay.bytes());
        let mark = pending.mark();
        subscriptions.for_each_audience(channel, |pattern, audience| {
            if fits(pending).is_ok() {
                pending.add(pattern, [channel, payload], audience, sessions);
                receivers += audience.len();
            }
        });
        fits(pending).map(|()| receivers).inspect_err(|_| pending.truncate(mark))
    }
}

/// Whether a connection is in RESP2's subscriber mode.
pub fn only_listens(session: &Session) -> bool {
    session.is_subscriber() && session.protocol() == Protocol::Resp(RespVersion::Two)
}

/// Refuses the commands that RESP2's subscriber mode does not allow.
#[cold]
pub fn admit_from_subscriber(session: &Session, call: &Call<'_>) -> Outcome {
    match call.command.map(|command| COMMANDS[command].name) {
        Some(name) if only_listens(session) && !SUBSCRIBER_COMMANDS.contains(&name) => {
            Err(Error::invalid(format!(
                "Can't execute '{name}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed \
                 in this context"
            )))
        }
        _ => Ok(()),
    }
}

/// PING's reply in RESP2's subscriber mode.
pub fn pong(payload: &[u8], reply: &mut Replier<'_>) {
    if let Some(Protocol::Resp(version)) = reply.protocol {
        Notice { version, words: &[Some(b"pong"), Some(payload)], count: None }.write(reply.out);
    }
}

/// Tells a Redis client about one change to its subscriptions.
fn confirm(command: &str, name: Option<&[u8]>, total: usize, reply: &mut Replier<'_>) {
    if let Some(Protocol::Resp(version)) = reply.protocol {
        Notice { version, words: &[Some(command.as_bytes()), name], count: Some(total) }.write(reply.out);
    }
}

/// Confirms a whole request's changes to an SBE client, which gets only one reply.
fn confirm_all(total: usize, reply: &mut Replier<'_>) {
    if reply.protocol.is_some_and(Protocol::is_sbe) {
        reply.count(total);
    }
}

impl Event<'_> {
    pub(super) fn publish(&mut self, channel: &[u8], payload: &[u8], reply: &mut Replier<'_>) -> Outcome {
        limits::CHANNEL.check(channel.len())?;
        limits::VALUE.check(payload.len())?;
        let Parts { pubsub, sessions, .. } = self.parts;
        reply.count(pubsub.address(channel, payload, sessions)?);
        pubsub.relay.add(channel, payload);
        Ok(())
    }

    pub(super) fn subscribe(
        &mut self,
        client: ClientId,
        names: &[&[u8]],
        kind: Kind,
        reply: &mut Replier<'_>,
    ) -> Outcome {
        let command = if kind == Kind::Pattern { "psubscribe" } else { "subscribe" };
        let Parts { pubsub: PubSub { subscriptions, .. }, sessions, settings, .. } = self.parts;
        if names.is_empty() {
            return Err(Error::arity(command));
        }
        if reply.protocol == Some(Protocol::SbeVersion1) {
            return Err(Error::new(ErrorCode::UnsupportedVersion, "messages need version 2 of the schema"));
        }
        names.iter().try_for_each(|name| limits::CHANNEL.check(name.len()))?;
        let bytes: usize = names.iter().map(|name| kind.bytes(name)).sum();
        if sessions[client].buffered_bytes() + bytes > settings.max_buffered_bytes {
            return Err(Error::new(ErrorCode::Limit, "subscriptions exceed the limit on clients' buffers"));
        }
        let globs = names.iter().map(|name| (kind == Kind::Pattern).then(|| Glob::new(name)).transpose());
        for (name, glob) in names.iter().zip(globs.collect::<Result<Vec<_>, _>>()?) {
            subscriptions.add(name, glob, reply.correlation_id, &mut sessions.edit(client));
            confirm(command, Some(name), subscriptions.total_of(client), reply);
        }
        confirm_all(subscriptions.total_of(client), reply);
        Ok(())
    }

    /// Ends the named subscriptions, or with no names all of that kind.
    pub(super) fn unsubscribe(
        &mut self,
        client: ClientId,
        names: &[&[u8]],
        kind: Kind,
        reply: &mut Replier<'_>,
    ) {
        let command = if kind == Kind::Pattern { "punsubscribe" } else { "unsubscribe" };
        let Parts { pubsub: PubSub { subscriptions, .. }, sessions, .. } = self.parts;
        let all: Vec<_> = match names {
            [] => subscriptions.names_of(client, kind).map(<[u8]>::to_vec).collect(),
            _ => Vec::new(),
        };
        if names.is_empty() && all.is_empty() {
            confirm(command, None, subscriptions.total_of(client), reply);
        }
        for name in names.iter().copied().chain(all.iter().map(Vec::as_slice)) {
            subscriptions.remove(name, kind, &mut sessions.edit(client));
            confirm(command, Some(name), subscriptions.total_of(client), reply);
        }
        confirm_all(subscriptions.total_of(client), reply);
    }

    /// Sends the messages of a client's request that has ended. Those for the client itself follow its reply.
    #[inline]
    pub(super) fn send_messages(&mut self, publisher: ClientId, out: &mut Vec<u8>) {
        let PubSub { pending, relay, .. } = &mut self.parts.pubsub;
        if pending.is_empty() && relay.fresh_count() == 0 {
            return;
        }
        // The reply waits for the log too, which holds back a publisher that outruns the disk.
        self.step.database();
        relay.finish_request(self.step.latest_sequence(), self.step.committed_sequence());
        self.deliver_pending(Some((publisher, out)), self.step.awaited());
    }

    /// Drops the reply from `offset` on for a client that has asked for none. As in Redis, it still gets
    /// messages, and the confirmations of its subscriptions.
    #[cold]
    pub(super) fn mute_reply(&mut self, client: ClientId, call: &Call<'_>, out: &mut Vec<u8>, offset: usize) {
        let is_confirmation = matches!(
            call.request,
            Ok(Request::Control(Control::Subscribe { .. } | Control::Unsubscribe { .. }))
        ) && matches!(out.get(offset), Some(b'*' | b'>'));
        let kept = if is_confirmation { out[offset..].to_vec() } else { Vec::new() };
        self.parts.sessions.drop_muted_reply(client, out, offset);
        out.extend(kept);
        self.send_messages(client, out);
    }

    #[inline(never)]
    fn deliver_pending(&mut self, mut running: Option<(ClientId, &mut Vec<u8>)>, awaited: Option<u64>) {
        let mut pending = std::mem::take(&mut self.parts.pubsub.pending);
        let publisher = running.as_ref().map(|&(client, _)| client);
        for delivery in pending.deliveries() {
            match &mut running {
                Some((client, out)) if *client == delivery.client => pending.write(delivery, out),
                _ if self.parts.sessions[delivery.client].is_closing() => {}
                _ if self.is_too_slow(delivery) => self.evict_subscriber(delivery.client),
                _ => {
                    let sessions = &mut self.parts.sessions;
                    let mut buffer = sessions.take_buffer();
                    pending.write(delivery, &mut buffer.edit());
                    sessions.deliver(delivery.client, buffer, awaited);
                    sessions[delivery.client].wake();
                    self.limit_buffers_sparing(publisher);
                }
            }
        }
        pending.clear();
        self.parts.pubsub.pending = pending;
    }

    fn is_too_slow(&mut self, delivery: &Delivery) -> bool {
        let mut session = self.parts.sessions.edit(delivery.client);
        let (unsent_bytes, limit) = (session.pending_bytes(), self.parts.settings.subscriber_limit);
        let is_past = |max_bytes: usize, bytes: usize| max_bytes != 0 && bytes >= max_bytes;
        let now_ms = self.step.now_ms();
        let since_ms = session.behind_since_ms.filter(|_| is_past(limit.soft_bytes, unsent_bytes));
        let unsent_bytes = unsent_bytes + delivery.bytes();
        session.behind_since_ms = since_ms.or(is_past(limit.soft_bytes, unsent_bytes).then_some(now_ms));
        is_past(limit.hard_bytes, unsent_bytes)
            || since_ms.is_some_and(|since_ms| (now_ms - since_ms) / 1000 > limit.soft_seconds)
    }

    #[cold]
    fn evict_subscriber(&mut self, client: ClientId) {
        let address = &self.parts.sessions[client].profile.peer.address;
        tracing::warn!("closing {address}: its unread messages are past client-output-buffer-limit");
        self.parts.stats.slow_subscribers += 1;
        self.evict(client);
    }
}

/// Messages between the nodes of a cluster.
impl Service {
    /// The messages published on this node, in order, once the writes before them are committed. None is kept
    /// before the first call.
    pub fn poll_published(&mut self, waker: &Waker) -> Poll<Vec<Publication>> {
        self.parts.pubsub.relay.poll(self.database.committed_sequence(), waker)
    }

    /// Gives this node's subscribers a message that is not passed on to any other.
    pub fn handle_foreign_message(&mut self, channel: &[u8], payload: &[u8]) {
        let Parts { pubsub, sessions, .. } = &mut self.parts;
        match pubsub.address(channel, payload, sessions) {
            Ok(0) => {}
            Ok(_) => self.event(self.database.now_ms(), |event| event.deliver_pending(None, None)),
            Err(error) => tracing::warn!("dropped a message from another node: {}", error.text),
        }
    }
}
