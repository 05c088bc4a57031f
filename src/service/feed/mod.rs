//! ZL.FEED: pushes some sorted sets, and then every change to them, so that a consumer can keep exact copies.
//!
//! Each key that has a feed has one `History` of its changes, which all its feeds share. A `Feed` is only a
//! place in each of its keys' histories, so a slow consumer holds nothing but its outbox. The changes of one
//! step make a *moment*; moments are numbered across all keys, and a position names one.

mod consumer;
mod cursor;
mod history;
mod position;
mod topics;

use bumpalo::Bump;
use foldhash::HashMap;

use self::consumer::{Feed, Output, Recipient, Room};
use self::position::Positions;
use self::topics::Topics;
use super::event::{Author, Event, Parts};
use super::observers::remove_client;
use super::session::{Activity, MAX_PENDING_BYTES, Sessions};
use super::{ClientId, Outcome};
use crate::database::Step;
use crate::engine::Changes;
use crate::gateway::RespVersion;
use crate::protocol::{Error, ErrorCode, Reply, Write, limits};
use crate::wire::{Protocol, Replier};

/// The most that a feed puts in its client's outbox. It must keep up with all the writers of one step.
const MAX_OUTBOX_BYTES: usize = 2 << 20;
/// The most set content for one client in one step. It is below the backpressure limit, so its requests still run.
const SLICE_BYTES: usize = MAX_PENDING_BYTES / 2;

/// Running totals.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    /// Changes that were encoded. A set's content is not among them, unless it is kept in a history.
    pub encoded_changes: u64,
    /// Times that a consumer needed changes of a key that were dropped already.
    pub overruns: u64,
}

/// All feeds.
pub struct Feeds {
    topics: Topics,
    feeds: HashMap<ClientId, Feed>,
    /// The clients to push to when the step ends.
    scheduled: Vec<ClientId>,
    /// Tells this run's positions from any other's.
    run_id: u64,
    scratch: Bump,
    totals: Totals,
}

impl Feeds {
    pub fn new(history_bytes: usize) -> Self {
        let (feeds, scheduled, scratch, totals) = Default::default();
        let (topics, run_id) = (Topics::new(history_bytes), position::new_run_id());
        Self { topics, feeds, scheduled, run_id, scratch, totals }
    }

    pub fn clients(&self) -> impl ExactSizeIterator<Item = ClientId> {
        self.feeds.keys().copied()
    }

    pub fn keys_of(&self, client: ClientId) -> impl Iterator<Item = &[u8]> {
        self.feeds.get(&client).into_iter().flat_map(Feed::topics).map(|topic| &*self.topics[topic].key)
    }

    /// The keys whose changes are kept, with those whose consumers may yet return.
    #[inline]
    pub fn key_count(&self) -> usize {
        self.topics.len()
    }

    pub fn history_bytes(&self) -> usize {
        self.topics.bytes()
    }

    pub fn totals(&self) -> Totals {
        self.totals
    }

    /// Adds the changes of a request, a transaction or a script to the histories.
    #[inline]
    pub fn note_changes(&mut self, changes: &Changes, step: &Step<'_>) {
        if !self.topics.is_empty() {
            self.topics.note_changes(changes, step);
        }
    }

    /// Schedules a push to a client for the end of the step, if it has a feed.
    pub fn schedule(&mut self, client: ClientId) {
        if self.feeds.get_mut(&client).is_some_and(Feed::schedule) {
            self.scheduled.push(client);
        }
    }

    /// When [`tick`](Self::tick) is needed next.
    #[inline]
    pub fn next_tick_ms(&self) -> i64 {
        self.topics.next_tick_ms()
    }

    /// Drops the histories of keys that have had no feed for a while.
    #[inline]
    pub fn tick(&mut self, step: &mut Step<'_>) {
        self.topics.tick(step);
    }

    /// Drops all histories, so that resuming from any earlier position gives resets. All feeds must have ended.
    pub fn forget_history(&mut self, step: &mut Step<'_>) {
        self.topics.drop_idle(step);
    }

    /// Ends the moment, and tells the feeds of the keys that have changed in it.
    fn finish_moment(&mut self) {
        self.topics.finish_moment(|moment, client, index| {
            let feed = self.feeds.get_mut(&client).expect("a feed unsubscribes when it ends");
            feed.note_moment(moment, index);
            if feed.schedule() {
                self.scheduled.push(client);
            }
        });
    }

    /// How much more a client's outbox may take. Stalled feeds together stay well within the buffers' limit.
    fn room(&self, client: ClientId, sessions: &Sessions, max_buffered_bytes: usize) -> Room {
        let session = &sessions[client];
        let most = if session.input_bytes() > 0 { SLICE_BYTES } else { MAX_OUTBOX_BYTES };
        let share = (max_buffered_bytes / 8 / self.feeds.len().max(1)).clamp(1, most);
        let left = |bytes: usize| bytes.saturating_sub(session.pending_bytes());
        match session.activity() {
            // No push may land inside a reply.
            Activity::Streaming => Room::default(),
            _ => Room { all: left(share), content: left(share.min(SLICE_BYTES)) },
        }
    }

    /// Writes what a client is owed, as far as there is room. Returns the log record that it must wait for.
    fn fill(
        &mut self,
        client: ClientId,
        room: Room,
        step: &Step<'_>,
        sessions: &mut Sessions,
        out: &mut Vec<u8>,
    ) -> u64 {
        let Some(feed) = self.feeds.get_mut(&client) else { return 0 };
        let session = &mut sessions.edit(client);
        let reply = feed.replier(out);
        let mut output = Output { reply, scratch: &mut self.scratch, totals: &mut self.totals, sequence: 0 };
        session.refund(feed.bytes());
        feed.fill(room, &mut self.topics, step, &mut output);
        session.charge(feed.bytes());
        session.set_owed_feed(feed.has_more());
        self.topics.trim();
        output.sequence
    }
}

impl Event<'_> {
    /// Starts a feed, in place of the client's last, and replies with OK and the first pushes.
    pub(super) fn begin_feed(
        &mut self,
        client: ClientId,
        keys: &[&[u8]],
        after: &[u8],
        reply: &mut Replier<'_>,
    ) -> Outcome {
        let protocol = self.parts.sessions[client].protocol();
        if protocol == Protocol::Resp(RespVersion::Two) {
            return Err(Error::invalid("ZL.FEED needs pushes, which RESP2 lacks: send HELLO 3 first"));
        }
        if protocol == Protocol::SbeVersion1 {
            return Err(Error::new(ErrorCode::UnsupportedVersion, "a feed needs version 2 of the schema"));
        }
        if keys.is_empty() {
            return Err(Error::arity("zl.feed"));
        }
        limits::FEED_KEYS.check(keys.len())?;
        keys.iter().try_for_each(|key| limits::KEY.check(key.len()))?;
        self.delete_expired(keys);
        self.follow_changes();
        self.end_feed(client);

        let Self { step, parts: Parts { feeds, sessions, settings, .. } } = self;
        feeds.finish_moment();
        let positions = Positions::new(feeds.run_id, keys);
        let recipient = Recipient { client, protocol, correlation_id: reply.correlation_id };
        let feed = Feed::new(recipient, keys, positions, after, &mut feeds.topics, step);
        sessions.edit(client).charge(feed.bytes());
        feeds.feeds.insert(client, feed);
        feeds.schedule(client);
        reply.ok();
        // Small sets go at once, so that no later request of the same step is folded into their content.
        // A muted reply would take the pushes with it.
        if sessions[client].muted_replies() == 0 {
            let Room { content, .. } = feeds.room(client, sessions, settings.max_buffered_bytes);
            feeds.fill(client, Room { all: content, content }, step, sessions, reply.out);
            // The client's replies now wait for every write so far.
            step.database();
        }
        Ok(())
    }

    pub(super) fn end_feed(&mut self, client: ClientId) {
        let Parts { feeds, sessions, .. } = self.parts;
        let Some(feed) = remove_client(&mut feeds.feeds, client) else { return };
        let session = &mut sessions.edit(client);
        session.refund(feed.bytes());
        session.set_owed_feed(false);
        feed.topics().for_each(|topic| feeds.topics.unsubscribe(topic, client));
    }

    /// Ends the moment, and pushes to the clients that have news, or room for more.
    #[inline]
    pub(super) fn push_feeds(&mut self) {
        if !self.parts.feeds.topics.is_empty() {
            self.push_to_scheduled_feeds();
        }
    }

    #[inline(never)]
    fn push_to_scheduled_feeds(&mut self) {
        let Self { step, parts: Parts { feeds, sessions, settings, .. } } = self;
        feeds.finish_moment();
        while let Some(client) = feeds.scheduled.pop() {
            let Some(feed) = feeds.feeds.get_mut(&client) else { continue };
            feed.unschedule();
            let (room, mut buffer) =
                (feeds.room(client, sessions, settings.max_buffered_bytes), sessions.take_buffer());
            let sequence = feeds.fill(client, room, step, sessions, &mut buffer.edit());
            if !buffer.is_empty() {
                sessions[client].wake();
            }
            sessions.deliver(client, buffer, Some(sequence).filter(|&it| it > step.committed_sequence()));
        }
        feeds.topics.limit_idle(step);
    }

    /// A feed shows a key until it is deleted, so one that has expired unnoticed must go first.
    fn delete_expired(&mut self, keys: &[&[u8]]) {
        for &key in keys {
            let has_expired =
                self.step.keyspace_for(key).expiry(key).is_some_and(|at| at < self.step.now_ms());
            if has_expired && self.parts.placement.is_primary() {
                // With no room in the log, the tick deletes it later, and the feed then resets it.
                let delete = Write::Delete { keys: &[key] };
                _ = self.write(&delete, Author::Alone, &mut Replier::silent(&mut Vec::new()));
            }
        }
    }
}
