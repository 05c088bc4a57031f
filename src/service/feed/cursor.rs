//! Sends a set's content in slices while the set goes on changing.
//!
//! The cursor divides the set in two, and the consumer's copy is always exactly the part that was sent.
//! Each change moves the cursor, and is passed on only as far as it touches that part.

use crate::engine::Edit;
use crate::protocol::{Entry, Order, Score};
use crate::sbe::message::FeedChange;
use crate::zset::{Row, SortedSet};

/// About what an entry takes in a push, besides its member.
const ENTRY_BYTES: usize = 48;

/// The direction that gives the earliest of tied entries first.
pub fn order_of(set: &SortedSet) -> Order {
    set.kind().fifo().unwrap_or(Order::Ascending)
}

pub struct Cursor {
    fifo: Option<Order>,
    /// How many entries are below it. In a FIFO DESC set those are the unsent ones.
    below: usize,
    unsent: usize,
    last_score: Score,
    /// Empty in a FIFO set, where members say nothing about order.
    last_member: Vec<u8>,
}

impl Cursor {
    /// At the start of a set. It must [`advance`](Self::advance) before the set changes.
    pub fn new(set: &SortedSet) -> Self {
        let below = if order_of(set) == Order::Ascending { 0 } else { set.len() };
        let (last_score, last_member) = Default::default();
        Self { fifo: set.kind().fifo(), below, unsent: set.len(), last_score, last_member }
    }

    pub fn is_finished(&self) -> bool {
        self.unsent == 0
    }

    pub fn bytes(&self) -> usize {
        self.last_member.capacity()
    }

    /// The next entries: about `bytes` of them, and at least one. It must have followed every change so far.
    pub fn advance<'a>(&mut self, set: &'a SortedSet, bytes: usize) -> impl Iterator<Item = FeedChange<'a>> {
        let order = order_of(set);
        let ranks = if order == Order::Ascending { self.below..set.len() } else { 0..self.below };
        let rows = set.entries(ranks, order).rows();
        let (mut taken, mut taken_bytes, mut last) = (0, 0, Row::default());
        for row in rows.clone() {
            (taken, taken_bytes, last) = (taken + 1, taken_bytes + row.member.len() + ENTRY_BYTES, row);
            if taken_bytes >= bytes {
                break;
            }
        }
        self.unsent -= taken;
        self.below = if order == Order::Ascending { self.below + taken } else { self.below - taken };
        self.last_score = last.columns.score;
        self.last_member = if self.fifo.is_none() { last.member.to_vec() } else { Vec::new() };
        rows.take(taken).map(|Row { member, columns }| FeedChange {
            member,
            score: Some(columns.score),
            value: Some(columns.value),
        })
    }

    /// Moves with a change, and returns what the consumer must be told of it.
    pub fn follow<'a>(&mut self, edit: Edit<'a>) -> Option<Edit<'a>> {
        if self.is_finished() {
            return Some(edit);
        }
        let was_below = edit.old_score.map(|score| match edit.old_rank {
            Some(rank) => (rank as usize) < self.below,
            None => self.arrives_below(score, edit.member),
        });
        let is_below = match edit.score {
            score if score == edit.old_score => was_below,
            score => score.map(|score| self.arrives_below(score, edit.member)),
        };
        let sent_side = self.fifo != Some(Order::Descending);
        let count = |side: bool, place: Option<bool>| usize::from(place == Some(side));
        self.below = self.below + count(true, is_below) - count(true, was_below);
        self.unsent = self.unsent + count(!sent_side, is_below) - count(!sent_side, was_below);
        if is_below == Some(sent_side) {
            return Some(edit);
        }
        (was_below == Some(sent_side)).then_some(Edit { score: None, ..edit })
    }

    /// In a FIFO set, a new tie of the last entry that was sent comes after it, and so is unsent.
    fn arrives_below(&self, score: Score, member: &[u8]) -> bool {
        match self.fifo {
            None => Entry { score, member } <= Entry { score: self.last_score, member: &self.last_member },
            Some(Order::Ascending) => score < self.last_score,
            Some(Order::Descending) => score <= self.last_score,
        }
    }
}
