//! The keys that have feeds, or had one a short while ago, with their histories. All of it shares one limit,
//! and the oldest changes go first.

use std::collections::BTreeSet;
use std::ops::Index;

use foldhash::HashMap;

use super::consumer::Output;
use super::history::{History, News, Stamp};
use crate::database::Step;
use crate::engine::{Changes, Edit, Effect, Interest};
use crate::memory::{Exemption, remove_and_shrink};
use crate::protocol::SetKind;
use crate::service::ClientId;
use crate::service::observers::{observed_bytes, remove_client};
use crate::zset::Row;

/// For how long a key's changes are kept after its last feed has ended.
const LINGER_MS: i64 = 60_000;
/// An idle topic's deadline until the next tick sets it, because a disconnect does not carry the current time.
const UNTIMED: i64 = i64::MIN;
/// A set that replaces a key goes into the history up to this size. Feeds read a larger one from the key.
const MAX_COPIED_ENTRIES: usize = 1024;
const MAX_COPIED_MEMBER_BYTES: usize = 64 << 10;

pub type TopicId = usize;

pub struct Topic {
    pub key: Box<[u8]>,
    pub history: History,
    /// Its feeds, each with the index of this key among its own.
    subscribers: HashMap<ClientId, usize>,
    /// With no subscribers, when it is dropped.
    deadline_ms: i64,
    /// The moment under which it is in `Topics::oldest`, if it is.
    listed_moment: Option<u64>,
    /// Whether the changes that are being noted have replaced the key, so that only their end state counts.
    is_replaced: bool,
}

#[derive(Default)]
pub struct Topics {
    slots: Vec<Option<Box<Topic>>>,
    free_slots: Vec<TopicId>,
    ids: HashMap<Box<[u8]>, TopicId>,
    /// The last moment that has ended.
    moment: u64,
    /// The topics that have news in the moment after it.
    changed: Vec<TopicId>,
    replaced: Vec<TopicId>,
    /// The topics that have a segment, by the last moment of their oldest. That may have grown since.
    oldest: BTreeSet<(u64, TopicId)>,
    /// The topics with no subscribers, by deadline.
    idle: BTreeSet<(i64, TopicId)>,
    history_bytes: usize,
    /// What the idle topics take besides their histories. The others are charged to their clients.
    idle_bytes: usize,
    max_bytes: usize,
    exemption: Exemption,
}

/// About what a key with a feed takes, besides its history.
pub fn topic_bytes(key: &[u8]) -> usize {
    observed_bytes(key) + 2 * size_of::<Topic>()
}

const GONE: &str = "a topic outlives all that name it";

impl Topics {
    pub fn new(max_bytes: usize) -> Self {
        Self { max_bytes, ..Self::default() }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.history_bytes + self.idle_bytes
    }

    pub fn moment(&self) -> u64 {
        self.moment
    }

    /// Adds a feed to a key's subscribers, unless it is one already. No moment may be under way.
    pub fn subscribe(
        &mut self,
        key: &[u8],
        client: ClientId,
        index: usize,
        step: &mut Step<'_>,
    ) -> Option<TopicId> {
        let id = self.ids.get(key).copied().unwrap_or_else(|| self.insert(key, step));
        let topic = self.slots[id].as_mut().expect(GONE);
        if self.idle.remove(&(topic.deadline_ms, id)) {
            self.idle_bytes -= topic_bytes(key);
        }
        (*topic.subscribers.entry(client).or_insert(index) == index).then_some(id)
    }

    pub fn unsubscribe(&mut self, id: TopicId, client: ClientId) {
        let topic = self.slots[id].as_mut().expect(GONE);
        remove_client(&mut topic.subscribers, client);
        if topic.subscribers.is_empty() {
            topic.deadline_ms = UNTIMED;
            self.idle.insert((UNTIMED, id));
            self.idle_bytes += topic_bytes(&topic.key);
        }
    }

    #[inline]
    pub fn note_changes(&mut self, changes: &Changes, step: &Step<'_>) {
        let stamp = Stamp { moment: self.moment + 1, sequence: step.latest_sequence() };
        for (key, effect) in changes.effects() {
            let Some(&id) = self.ids.get(key) else { continue };
            let is_replaced = &mut self.slots[id].as_mut().expect(GONE).is_replaced;
            match effect {
                Effect::Replaced if *is_replaced => {}
                Effect::Replaced => {
                    *is_replaced = true;
                    self.replaced.push(id);
                }
                Effect::Edited { is_new: false, .. } if *is_replaced => {}
                Effect::Edited { kind, edits, .. } => {
                    // The replacing value has been deleted since, so these edits start from an empty set.
                    if std::mem::take(is_replaced) {
                        self.push(id, stamp, News::Reset, None);
                    }
                    edits.for_each(|edit| self.push(id, stamp, News::Edits(kind), Some(edit)));
                }
            }
        }
        while let Some(id) = self.replaced.pop() {
            self.note_replacement(id, stamp, step);
        }
    }

    /// Ends the current moment, if any key has changed in it. Calls `notify` with that moment for each subscriber
    /// of each changed key.
    pub fn finish_moment(&mut self, mut notify: impl FnMut(u64, ClientId, usize)) {
        self.moment += u64::from(!self.changed.is_empty());
        for topic in self.changed.drain(..).filter_map(|id| self.slots[id].as_ref()) {
            topic.subscribers.iter().for_each(|(&client, &index)| notify(self.moment, client, index));
        }
    }

    /// Writes the push of a batch of edits.
    pub fn send(&mut self, id: TopicId, batch: u64, kind: SetKind, output: &mut Output<'_>) {
        let Topic { key, history, .. } = &mut **self.slots[id].as_mut().expect(GONE);
        let bytes = history.bytes();
        history.send(batch, key, kind, output);
        self.history_bytes += history.bytes() - bytes;
    }

    /// Drops the oldest changes until the rest fit the limit.
    pub fn trim(&mut self) {
        while self.bytes() > self.max_bytes
            && let Some((moment, id)) = self.oldest.pop_first()
        {
            let topic = self.slots[id].as_mut().expect(GONE);
            if topic.history.oldest_moment() == Some(moment) {
                self.history_bytes -= topic.history.bytes();
                topic.history.drop_oldest();
                self.history_bytes += topic.history.bytes();
            }
            topic.listed_moment = topic.history.oldest_moment();
            self.oldest.extend(topic.listed_moment.map(|moment| (moment, id)));
        }
        self.exemption.set(self.bytes());
    }

    /// Limits idle topics to half of the memory, so that they do not crowd out the changes of active ones.
    pub fn limit_idle(&mut self, step: &mut Step<'_>) {
        while self.idle_bytes > self.max_bytes / 2 {
            let earliest = self.idle.range((UNTIMED + 1, 0)..).next().or(self.idle.first());
            self.remove(earliest.expect("only idle topics are counted").1, step);
        }
        self.trim();
    }

    pub fn drop_idle(&mut self, step: &mut Step<'_>) {
        while let Some(&(_, id)) = self.idle.first() {
            self.remove(id, step);
        }
    }

    #[inline]
    pub fn next_tick_ms(&self) -> i64 {
        if self.idle.is_empty() { i64::MAX } else { self.idle.first().map_or(i64::MAX, |&(at_ms, _)| at_ms) }
    }

    /// Gives one idle topic its deadline, or drops one whose deadline has passed.
    pub fn tick(&mut self, step: &mut Step<'_>) {
        match self.idle.first() {
            Some(&(UNTIMED, id)) => {
                let deadline_ms = step.now_ms() + LINGER_MS;
                self.slots[id].as_mut().expect(GONE).deadline_ms = deadline_ms;
                self.idle.pop_first();
                self.idle.insert((deadline_ms, id));
            }
            Some(&(deadline_ms, id)) if deadline_ms <= step.now_ms() => self.remove(id, step),
            _ => {}
        }
    }

    #[inline]
    fn push(&mut self, id: TopicId, stamp: Stamp, news: News, edit: Option<Edit<'_>>) {
        let topic = self.slots[id].as_mut().expect(GONE);
        if topic.history.latest().moment != stamp.moment {
            self.changed.push(id);
        }
        if topic.listed_moment.is_none() {
            topic.listed_moment = Some(stamp.moment);
            self.oldest.insert((stamp.moment, id));
        }
        let bytes = topic.history.bytes();
        topic.history.push(stamp, news, edit);
        if topic.history.bytes() != bytes {
            self.history_bytes += topic.history.bytes() - bytes;
            self.trim();
        }
    }

    #[cold]
    fn note_replacement(&mut self, id: TopicId, stamp: Stamp, step: &Step<'_>) {
        let topic = self.slots[id].as_mut().expect(GONE);
        if !std::mem::take(&mut topic.is_replaced) {
            return;
        }
        let set = step.stored_set(&topic.key);
        let member_bytes = || set.iter().map(|entry| entry.member.len()).sum::<usize>();
        if set.len() > MAX_COPIED_ENTRIES || member_bytes() > MAX_COPIED_MEMBER_BYTES {
            return self.push(id, stamp, News::Reload, None);
        }
        self.push(id, stamp, News::Reset, None);
        for Row { member, columns } in set.entries(0..set.len(), super::cursor::order_of(set)).rows() {
            let (score, value) = (Some(columns.score), columns.value);
            let edit = Edit { member, old_score: None, old_rank: None, score, value };
            self.push(id, stamp, News::Edits(set.kind()), Some(edit));
        }
    }

    fn insert(&mut self, key: &[u8], step: &mut Step<'_>) -> TopicId {
        // The key may have changed unobserved, so every position so far must be older than its history.
        self.moment += 1;
        let topic = Topic {
            key: key.into(),
            history: History::new(Stamp { moment: self.moment, sequence: step.latest_sequence() }),
            subscribers: HashMap::default(),
            deadline_ms: UNTIMED,
            listed_moment: None,
            is_replaced: false,
        };
        let id = self.free_slots.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() - 1
        });
        self.slots[id] = Some(Box::new(topic));
        self.ids.insert(key.into(), id);
        step.observe(key, Interest::Batched);
        id
    }

    /// Drops an idle topic.
    fn remove(&mut self, id: TopicId, step: &mut Step<'_>) {
        let topic = self.slots[id].take().expect(GONE);
        self.free_slots.push(id);
        self.idle.remove(&(topic.deadline_ms, id));
        topic.listed_moment.into_iter().for_each(|moment| _ = self.oldest.remove(&(moment, id)));
        self.idle_bytes -= topic_bytes(&topic.key);
        self.history_bytes -= topic.history.bytes();
        self.exemption.set(self.bytes());
        remove_and_shrink(&mut self.ids, &topic.key);
        step.unobserve(&topic.key, Interest::Batched);
        if self.is_empty() {
            *self = Self { moment: self.moment + 1, ..Self::new(self.max_bytes) };
        }
    }
}

impl Index<TopicId> for Topics {
    type Output = Topic;

    #[inline]
    fn index(&self, id: TopicId) -> &Topic {
        self.slots[id].as_ref().expect(GONE)
    }
}
