//! One client's feed: its place in each key's history, and the keys whose content it has yet to be sent.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;

use super::Totals;
use super::cursor::Cursor;
use super::history::{History, News};
use super::position::Positions;
use super::topics::{Topic, TopicId, Topics, topic_bytes};
use crate::database::Step;
use crate::engine::Edit;
use crate::protocol::{Reply, SetKind};
use crate::sbe::message::{FeedChange, FeedChangesPush, FeedPositionPush, FeedResetPush};
use crate::service::ClientId;
use crate::wire::{Protocol, Replier};

/// How many bytes may be written for a client. The last push may go past that.
#[derive(Clone, Copy, Default)]
pub struct Room {
    pub all: usize,
    /// How much of it may be content.
    pub content: usize,
}

/// Where a feed's pushes go.
pub struct Output<'a> {
    pub reply: Replier<'a>,
    pub scratch: &'a mut Bump,
    pub totals: &'a mut Totals,
    /// The latest log record that they show.
    pub sequence: u64,
}

/// Who has asked for a feed, and how. The protocol is RESP3 or the present SBE.
#[derive(Clone, Copy)]
pub struct Recipient {
    pub client: ClientId,
    pub protocol: Protocol,
    pub correlation_id: u64,
}

/// A feed's place in one key's history.
struct Place {
    topic: TopicId,
    /// The number of the next batch to send.
    next: u64,
    is_queued: bool,
    is_loading: bool,
}

pub struct Feed {
    recipient: Recipient,
    positions: Positions,
    places: Vec<Place>,
    /// The places that have batches to send, by the moment of the first.
    queue: BinaryHeap<Reverse<(u64, usize)>>,
    /// The places whose set has yet to be sent. Only the first can be partly sent. The others skip their changes,
    /// since their content will include them.
    loading: VecDeque<usize>,
    cursor: Option<Cursor>,
    /// Whether anything has been pushed since the last position.
    owes_position: bool,
    is_scheduled: bool,
    key_bytes: usize,
}

impl Output<'_> {
    /// Writes a push of edits, unless there are none.
    #[inline]
    pub fn edits<'e>(&mut self, key: &[u8], kind: SetKind, edits: impl Iterator<Item = Edit<'e>>) {
        let change =
            |Edit { member, score, value, .. }| FeedChange { member, score, value: score.map(|_| value) };
        self.totals.encoded_changes += self.changes(key, kind, edits.map(change)) as u64;
    }

    #[inline]
    fn changes<'e>(
        &mut self,
        key: &[u8],
        kind: SetKind,
        changes: impl Iterator<Item = FeedChange<'e>>,
    ) -> usize {
        self.scratch.reset();
        let changes = &BumpVec::from_iter_in(changes, self.scratch);
        if !changes.is_empty() {
            self.reply.shaped(&FeedChangesPush { key, kind, changes });
        }
        changes.len()
    }

    fn show(&mut self, sequence: u64) {
        self.sequence = self.sequence.max(sequence);
    }
}

impl Feed {
    /// Subscribes to the keys. Each resumes after the position if its history reaches that far, or is reset.
    pub fn new(
        recipient: Recipient,
        keys: &[&[u8]],
        positions: Positions,
        after: &[u8],
        topics: &mut Topics,
        step: &mut Step<'_>,
    ) -> Self {
        let (after, mut places, mut queue, mut key_bytes) =
            (positions.moment(after), Vec::new(), BinaryHeap::new(), 0);
        for key in keys {
            let Some(topic) = topics.subscribe(key, recipient.client, places.len(), step) else { continue };
            let history = &topics[topic].history;
            let next = after.and_then(|moment| history.first_after(moment)).unwrap_or(History::NOWHERE);
            let is_queued = next < history.end();
            if is_queued {
                queue.push(Reverse((history.get(next).map_or(0, |(stamp, _)| stamp.moment), places.len())));
            }
            places.push(Place { topic, next, is_queued, is_loading: false });
            key_bytes += topic_bytes(key);
        }
        let (loading, cursor, is_scheduled) = Default::default();
        Self {
            recipient,
            positions,
            places,
            queue,
            loading,
            cursor,
            owes_position: true,
            is_scheduled,
            key_bytes,
        }
    }

    pub fn replier<'o>(&self, out: &'o mut Vec<u8>) -> Replier<'o> {
        Replier {
            protocol: Some(self.recipient.protocol),
            correlation_id: self.recipient.correlation_id,
            out,
        }
    }

    pub fn topics(&self) -> impl Iterator<Item = TopicId> {
        self.places.iter().map(|place| place.topic)
    }

    /// Its share of its client's buffers.
    pub fn bytes(&self) -> usize {
        self.key_bytes + self.cursor.as_ref().map_or(0, Cursor::bytes)
    }

    pub fn has_more(&self) -> bool {
        self.owes_position || !self.queue.is_empty() || !self.loading.is_empty()
    }

    /// Marks it as scheduled, and returns false if it was already.
    pub fn schedule(&mut self) -> bool {
        !std::mem::replace(&mut self.is_scheduled, true)
    }

    pub fn unschedule(&mut self) {
        self.is_scheduled = false;
    }

    /// Notes that one of its keys has changed in a moment.
    pub fn note_moment(&mut self, moment: u64, index: usize) {
        if !self.places[index].is_queued && !self.awaits_content(index) {
            self.places[index].is_queued = true;
            self.queue.push(Reverse((moment, index)));
        }
    }

    /// Writes the next pushes. Content is read from the sets as they are now, so it follows all changes so far.
    pub fn fill(&mut self, room: Room, topics: &mut Topics, step: &Step<'_>, output: &mut Output<'_>) {
        let end = output.reply.out.len() + room.all;
        while output.reply.out.len() < end
            && let Some(Reverse((moment, index))) = self.queue.pop()
        {
            self.send_batch(index, topics, output);
            if self.queue.peek().is_some_and(|&Reverse((next, _))| next > moment) {
                self.send_position(moment, output);
            }
        }
        if !self.queue.is_empty() || room.all == 0 {
            return;
        }
        let end = output.reply.out.len() + room.content;
        while output.reply.out.len() < end
            && let Some(&index) = self.loading.front()
        {
            let topic = &topics[self.places[index].topic];
            self.send_slice(index, topic, end - output.reply.out.len(), step, output);
        }
        self.send_position(topics.moment(), output);
    }

    /// Whether a key has been reset, and none of its content sent yet.
    fn awaits_content(&self, index: usize) -> bool {
        self.places[index].is_loading && (self.cursor.is_none() || self.loading[0] != index)
    }

    /// Sends a place's next batch, and queues the place again if it has another.
    fn send_batch(&mut self, index: usize, topics: &mut Topics, output: &mut Output<'_>) {
        let Place { topic: id, next, is_loading, .. } = self.places[index];
        let Topic { key, history, .. } = &topics[id];
        let (stamp, news) = history.get(next).unwrap_or_else(|| {
            output.totals.overruns += u64::from(next != History::NOWHERE);
            (history.latest(), News::Reload)
        });
        output.show(stamp.sequence);
        self.owes_position = true;
        match (news, self.cursor.as_mut().filter(|_| is_loading)) {
            (News::Edits(kind), None) => topics.send(id, next, kind, output),
            (News::Edits(kind), Some(cursor)) => {
                output.edits(key, kind, history.edits(next).filter_map(|edit| cursor.follow(edit)));
                if cursor.is_finished() {
                    self.finish_loading();
                }
            }
            (News::Reset | News::Reload, _) => {
                output.reply.shaped(&FeedResetPush { key });
                if is_loading {
                    self.finish_loading();
                }
            }
        }
        let (place, history) = (&mut self.places[index], &topics[id].history);
        place.next += 1;
        place.is_queued = news != News::Reload && place.next < history.end();
        if place.is_queued {
            let (stamp, _) = history.get(place.next).expect("batches are dropped oldest first");
            self.queue.push(Reverse((stamp.moment, index)));
        } else if news == News::Reload {
            place.is_loading = true;
            self.loading.push_back(index);
        }
    }

    fn send_slice(
        &mut self,
        index: usize,
        topic: &Topic,
        bytes: usize,
        step: &Step<'_>,
        output: &mut Output<'_>,
    ) {
        let set = step.stored_set(&topic.key);
        let cursor = self.cursor.get_or_insert_with(|| Cursor::new(set));
        output.changes(&topic.key, set.kind(), cursor.advance(set, bytes));
        output.show(topic.history.latest().sequence);
        self.places[index].next = topic.history.end();
        if cursor.is_finished() {
            self.finish_loading();
        }
    }

    fn finish_loading(&mut self) {
        self.cursor = None;
        self.loading.pop_front().into_iter().for_each(|index| self.places[index].is_loading = false);
    }

    /// Pushes a position. All changes up to the moment must have been sent, and none after it.
    fn send_position(&mut self, moment: u64, output: &mut Output<'_>) {
        if self.loading.is_empty() && std::mem::take(&mut self.owes_position) {
            output.reply.shaped(&FeedPositionPush { position: &self.positions.of(moment) });
        }
    }
}
