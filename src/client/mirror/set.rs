use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::protocol::{Order, Score, SetKind};

/// An entry of a [`MirroredSet`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MirroredEntry<'a> {
    /// The member.
    pub member: &'a [u8],
    /// Its score, which in an `INT64` set is an exact integer.
    pub score: Score,
    /// Its value.
    pub value: f64,
}

/// What orders an entry.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    score: Score,
    /// Counts up or down with arrivals in a FIFO set. In others it is 0, and the member breaks ties.
    arrival: i64,
    member: Arc<[u8]>,
}

/// A change that waits for the next position.
pub(super) struct Change {
    pub kind: SetKind,
    pub member: Arc<[u8]>,
    /// The score and the value, unless it is a removal.
    pub entry: Option<(Score, f64)>,
}

/// The copy of one sorted set. It is empty if the key is missing or of another type.
#[derive(Clone, Debug, Default)]
pub struct MirroredSet {
    members: HashMap<Arc<[u8]>, (Score, i64)>,
    values: BTreeMap<Place, f64>,
    arrivals: i64,
}

impl MirroredSet {
    /// The number of members.
    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    /// A member's entry.
    pub fn get(&self, member: impl AsRef<[u8]>) -> Option<MirroredEntry<'_>> {
        let (member, &(score, arrival)) = self.members.get_key_value(member.as_ref())?;
        let value = self.values[&Place { score, arrival, member: Arc::clone(member) }];
        Some(MirroredEntry { member, score, value })
    }

    /// The entries in the order of `ZRANGE`, ties included. `rev` gives that of `ZRANGE … REV`.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = MirroredEntry<'_>> + ExactSizeIterator {
        self.values.iter().map(|(place, &value)| MirroredEntry {
            member: &place.member,
            score: place.score,
            value,
        })
    }

    pub(super) fn apply(&mut self, Change { kind, member, entry }: Change) {
        let old = self.members.remove(&member);
        if let Some((score, arrival)) = old {
            self.values.remove(&Place { score, arrival, member: Arc::clone(&member) });
        }
        let Some((score, value)) = entry else { return };
        self.arrivals += 1;
        let arrival = match (old, kind.fifo()) {
            (Some((old_score, arrival)), _) if old_score == score => arrival,
            (_, Some(Order::Ascending)) => self.arrivals,
            (_, Some(Order::Descending)) => -self.arrivals,
            (_, None) => 0,
        };
        self.members.insert(Arc::clone(&member), (score, arrival));
        self.values.insert(Place { score, arrival, member }, value);
    }
}
