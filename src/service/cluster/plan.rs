//! A reshard, as it stands in the cluster's configuration: a series of moves, one at a time.
//!
//! ```text
//! Waiting ─ the source begins ─▶ Copying ─ it hands over ─▶ Cleaning ─ the source is clean ─▶ the next move
//!    ▲─────── anything fails ───────┘
//! ```

use serde::{Deserialize, Serialize};

use super::view::{Config, first_slot};

/// A move's keys are in memory several times over while it lasts, so it takes only a part of the slots.
const MAX_MOVED_SLOTS: u16 = 1024;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reshard {
    /// How many shards are to hold the slots.
    pub shards: u16,
    /// How many slots had to move at the start.
    pub total_slots: u32,
    pub stage: Stage,
    /// A cancelled reshard ends after the next cleaning.
    pub is_cancelled: bool,
    /// Why the last attempt at this move failed.
    pub trouble: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    Waiting(Move),
    /// An attempt between the primaries of these epochs. It is known by the configuration's revision, so any
    /// change to that ends it.
    Copying {
        slots: Move,
        source_epoch: u64,
        target_epoch: u64,
    },
    /// This shard deletes the keys that are not its own.
    Cleaning {
        shard: u16,
    },
}

/// Consecutive slots that go from one shard to another.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Move {
    pub first: u16,
    pub last: u16,
    pub source: u16,
    pub target: u16,
}

impl Move {
    #[inline]
    pub fn contains(&self, slot: u16) -> bool {
        (self.first..=self.last).contains(&slot)
    }
}

impl Config {
    /// How many slots must move for so many shards to have equal shares.
    pub fn slots_to_move(&self, shards: u16) -> u32 {
        self.surpluses(shards).into_iter().map(|surplus| surplus.max(0).unsigned_abs()).sum()
    }

    /// The same cluster with a reshard begun, if any slot must move.
    pub fn resharding_to(&self, shards: u16) -> Self {
        self.with_next_move(shards, self.slots_to_move(shards))
    }

    /// The same cluster with its reshard at another stage.
    pub fn at_stage(&self, stage: Stage, trouble: Option<String>) -> Self {
        let reshard = self.reshard.clone().map(|reshard| Reshard { stage, trouble, ..reshard });
        Self { reshard, ..self.clone() }
    }

    /// The same cluster once the target owns a move's slots.
    pub fn after_hand_over(&self, slots: Move) -> Self {
        let mut owners = self.shard_by_slot();
        owners[slots.first.into()..=slots.last.into()].fill(slots.target);
        self.at_stage(Stage::Cleaning { shard: slots.source }, None).with_owners(&owners)
    }

    /// The same cluster once the cleaning is done.
    pub fn after_cleaning(&self) -> Self {
        match self.reshard.as_ref().filter(|reshard| !reshard.is_cancelled) {
            Some(reshard) => self.with_next_move(reshard.shards, reshard.total_slots),
            None => Self { reshard: None, ..self.clone() },
        }
    }

    /// The same cluster with no more slots to move. Those that have moved stay where they are.
    pub fn after_cancelling(&self) -> Self {
        let cancel = |reshard: Reshard| {
            let shard = match reshard.stage {
                Stage::Waiting(slots) | Stage::Copying { slots, .. } => slots.target,
                Stage::Cleaning { shard } => shard,
            };
            Reshard { stage: Stage::Cleaning { shard }, is_cancelled: true, trouble: None, ..reshard }
        };
        Self { reshard: self.reshard.clone().map(cancel), ..self.clone() }
    }

    fn with_next_move(&self, shards: u16, total_slots: u32) -> Self {
        let stage = self.next_move(shards).map(Stage::Waiting);
        let reshard =
            stage.map(|stage| Reshard { shards, total_slots, stage, is_cancelled: false, trouble: None });
        Self { reshard, ..self.clone() }
    }

    /// The last shards are emptied first and the first filled first, so those with slots have no gap.
    fn next_move(&self, shards: u16) -> Option<Move> {
        let surpluses = self.surpluses(shards);
        let source = surpluses.iter().rposition(|&surplus| surplus > 0)?;
        let target = surpluses.iter().position(|&surplus| surplus < 0)?;
        let range = self.ranges_of(source as u16).last()?;
        let count = surpluses[source].min(-surpluses[target]) as u16;
        let count = count.min(range.last - range.first + 1).min(MAX_MOVED_SLOTS);
        Some(Move {
            first: range.last + 1 - count,
            last: range.last,
            source: source as u16,
            target: target as u16,
        })
    }

    /// By how many slots each shard is past its share.
    fn surpluses(&self, shards: u16) -> Vec<i32> {
        let start = |shard: u16| i32::from(first_slot(shard.min(shards), shards));
        let mut surpluses: Vec<_> =
            (0..self.shards.max(shards)).map(|it| start(it) - start(it + 1)).collect();
        for range in &self.slots {
            surpluses[usize::from(range.shard)] += i32::from(range.last - range.first) + 1;
        }
        surpluses
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reshard_ends_with_equal_shares_and_moves_no_slot_twice() {
        let mut config = Config::new(String::new(), 1, true, 3, 1500);
        for shards in [2, 3, 7, 4, 40, 1] {
            let (expected_slots, mut moved_slots) = (config.slots_to_move(shards), 0);
            config = config.resharding_to(shards);
            while let Some(Reshard { stage: Stage::Waiting(slots), .. }) = config.reshard {
                let owners = &config.shard_by_slot()[slots.first.into()..=slots.last.into()];
                assert!(owners.iter().all(|&owner| owner == slots.source) && config.is_sharded());
                moved_slots += owners.len() as u32;
                config = config.after_hand_over(slots).after_cleaning();
            }
            assert_eq!((config.shards, &config.reshard, moved_slots), (shards, &None, expected_slots));
            let owners = config.shard_by_slot();
            let share = |shard| owners.iter().filter(|&&owner| owner == shard).count();
            assert!((0..shards).all(|shard| share(shard).abs_diff(owners.len() / usize::from(shards)) <= 1));
        }
        assert_eq!((config.slots.len(), config.is_sharded()), (1, false));
    }

    #[test]
    fn a_cancelled_reshard_cleans_the_target_and_ends() {
        let start = Config::new(String::new(), 1, true, 3, 1500);
        let cancelled = start.resharding_to(2).after_cancelling();
        assert_eq!(cancelled.reshard.as_ref().unwrap().stage, Stage::Cleaning { shard: 1 });
        assert_eq!((cancelled.is_sharded(), cancelled.after_cleaning()), (false, start));
    }
}
