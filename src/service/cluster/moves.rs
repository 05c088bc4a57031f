//! The service's part in a move of slots.

use std::collections::VecDeque;
use std::sync::Arc;

use super::Placement;
use super::view::{Move, View};
use crate::engine::KeyFilter;
use crate::protocol::{Error, Write, hash_slot};
use crate::service::event::{Author, Event, Parts, claim_of};
use crate::service::session::Activity;
use crate::service::{Outcome, Service};
use crate::wire::Replier;

/// For how long requests wait for a hand-over.
const PATIENCE_MS: i64 = 3000;
/// With this many writes that give out tokens still to send, an attempt fails.
const MAX_TOKEN_BASES: usize = 1 << 22;
const PURGE_PAGE_KEYS: u64 = 256;

/// What this node is doing for the present attempt at a move. Any change to the configuration ends that.
#[derive(Default)]
pub struct Moving {
    /// Slots that are changing hands, which neither shard serves.
    pub pause: Option<Pause>,
    /// On the source: slots whose writes wait for a moment, so that the target can catch up.
    pub throttled: Option<Move>,
    /// Whether the target has keys that the source's log still writes to. Only that log may expire them.
    has_keys_in_transit: bool,
    /// On the source: the last lease token before each write that could give one out, by its place in the log.
    token_bases: Option<VecDeque<(Place, u64)>>,
}

#[derive(Clone, Copy)]
pub struct Pause {
    pub slots: Move,
    pub patient_until_ms: i64,
}

/// A record, and an offset in its frames.
type Place = (u64, usize);

impl Placement {
    /// Whether this node deletes whatever has expired, without being asked about it.
    #[inline]
    pub fn expires_by_itself(&self) -> bool {
        self.0.as_ref().is_none_or(|node| !node.moving.has_keys_in_transit && node.leads())
    }

    /// Whether a key's slot belongs to this node's shard.
    pub fn owns(&self, key: &[u8]) -> bool {
        self.0.as_ref().is_none_or(|node| node.shard_by_slot[usize::from(hash_slot(key))] == node.shard)
    }
}

impl Event<'_> {
    /// Tokens are counted across all of a shard's keys, so a move's target must be told where the count stood.
    #[inline(always)]
    pub(in crate::service) fn note_tokens(&mut self, write: &Write<'_>) {
        if let Write::Lease { key, .. } | Write::Retry { key, .. } = write
            && let Some(node) = &mut self.parts.placement.0
            && let Some(bases) = &mut node.moving.token_bases
        {
            let place = self.step.next_place();
            // A write that changed nothing, or was undone, has left its place to this one.
            while bases.pop_back_if(|(earlier, _)| *earlier >= place).is_some() {}
            bases.push_back((place, self.step.keyspace_for(key).last_token()));
            node.moving.token_bases.take_if(|bases| bases.len() > MAX_TOKEN_BASES);
        }
    }

    /// For keys that have left: redirects blocked clients, makes WATCH fail, and disconnects watches and feeds.
    fn abandon_lost_keys(&mut self, is_lost: &KeyFilter) {
        self.parts.watched.invalidate(|key| is_lost(key));
        for client in self.parts.sessions.ids_where(|session| session.activity() == Activity::Blocked) {
            if self.parts.waiters.keys_of(client).any(|key| is_lost(key)) {
                self.finish_wait(client);
            }
        }
        if self.step.database().keyspace().has_hidden_observed() {
            let Parts { sessions, tops, feeds, .. } = self.parts;
            let mut clients = sessions.ids_where(|session| tops.has_watches(session.id()));
            clients.extend(feeds.clients());
            clients.into_iter().for_each(|client| self.evict(client));
            self.parts.feeds.forget_history(&mut self.step);
        }
    }
}

impl Service {
    /// Acts on a configuration that has changed since `earlier`, or on the first.
    pub(super) fn follow_config(&mut self, earlier: Option<&View>) {
        let node = self.parts.placement.node_mut();
        let (config, shard) = (&node.view.config, node.shard);
        (node.shard_by_slot, node.moving) = (config.shard_by_slot(), Moving::default());
        let owners = node.shard_by_slot.clone();
        let is_foreign: KeyFilter = Arc::new(move |key| owners[usize::from(hash_slot(key))] != shard);
        let has_moved = earlier.is_some_and(|earlier| earlier.config.slots != config.slots);
        let may_have_foreign = config.reshard.is_some() || !config.has_slots(shard);
        // The lost keys are hidden while their observers are found, even if this node has missed the whole reshard.
        self.database.hide_keys(Some(Arc::clone(&is_foreign)));
        self.event(self.database.now_ms(), |event| {
            if has_moved {
                event.abandon_lost_keys(&is_foreign);
            }
        });
        self.database.hide_keys(may_have_foreign.then_some(is_foreign));
    }

    /// Stops or resumes serving slots that are about to change hands. Their requests wait meanwhile.
    /// This also ends any [`hold_writes`](Self::hold_writes).
    pub fn pause_slots(&mut self, slots: Option<Move>, now_ms: i64) {
        if let Some(slots) = slots {
            // The target may take writes before this node learns that the hand-over has succeeded.
            self.parts.watched.invalidate(|key| slots.contains(hash_slot(key)));
        }
        let pause = slots.map(|slots| Pause { slots, patient_until_ms: now_ms + PATIENCE_MS });
        self.parts.placement.node_mut().moving.pause = pause;
        self.hold_writes(None);
    }

    /// Makes the writes to some slots wait, or lets them go on.
    pub fn hold_writes(&mut self, slots: Option<Move>) {
        self.parts.placement.node_mut().moving.throttled = slots;
        self.retry_held_requests();
    }

    /// Starts noting what [`take_token_bases`](Self::take_token_bases) returns.
    pub fn note_token_bases(&mut self) {
        self.parts.placement.node_mut().moving.token_bases = Some(VecDeque::new());
    }

    /// For the writes of a record that could give out lease tokens: each one's offset, and the last token before
    /// it. Those of earlier records are forgotten. `None` if there were too many to keep.
    pub fn take_token_bases(&mut self, sequence: u64) -> Option<Vec<(usize, u64)>> {
        let bases = self.parts.placement.node_mut().moving.token_bases.as_mut()?;
        let taken = std::iter::from_fn(|| bases.pop_front_if(|((record, _), _)| *record <= sequence));
        let own = taken.filter(|((record, _), _)| *record == sequence);
        Some(own.map(|((_, offset), token)| (offset, token)).collect())
    }

    /// Leaves the expiry of keys to the source's log, since keys that it still writes to are about to arrive.
    pub fn expect_arrivals(&mut self) {
        self.parts.placement.node_mut().moving.has_keys_in_transit = true;
    }

    /// Runs a write for a move, whichever shard its keys belong to. This node must be the primary.
    pub fn write_for_move(&mut self, write: &Write<'_>, now_ms: i64) -> Outcome {
        self.event(now_ms, |event| {
            event.admit_write(claim_of(write), 0)?;
            event.write(write, Author::Alone, &mut Replier::silent(&mut Vec::new()))
        })
    }

    /// Deletes other shards' keys among a few from `cursor` on, and returns the next cursor, or 0 at the end.
    /// A reshard must be under way.
    pub fn purge_foreign_keys(&mut self, cursor: u64, now_ms: i64) -> Result<u64, Error> {
        let mut keys = Vec::new();
        let next = self.keyspace().scan_hidden(cursor, PURGE_PAGE_KEYS, |key| keys.push(key.to_vec()));
        if !keys.is_empty() {
            let keys: Vec<_> = keys.iter().map(Vec::as_slice).collect();
            self.write_for_move(&Write::Delete { keys: &keys }, now_ms)?;
        }
        Ok(next)
    }
}
