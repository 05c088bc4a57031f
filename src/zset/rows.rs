//! Entries with all their columns.

use std::ops::Range;

use super::{Entries, SortedSet, Update};
use crate::protocol::{Entry, Score, SetKind};

/// The latest expiry that a member can have, in Unix milliseconds.
pub const MAX_EXPIRY_MS: i64 = (1 << 48) - 1;

/// All that a set holds about a member. A block stores a column only if one of its entries uses it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Columns {
    /// As the set's kind [admits](SetKind::admit) it.
    pub score: Score,
    /// A finite double, never -0. It is 0 until it is set.
    pub value: f64,
    /// The last Unix millisecond in which the member exists, from 1 to [`MAX_EXPIRY_MS`].
    pub expiry_ms: Option<i64>,
}

/// A member with its columns.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Row<'a> {
    /// The member.
    pub member: &'a [u8],
    /// Its columns.
    pub columns: Columns,
}

impl From<Score> for Columns {
    #[inline]
    fn from(score: Score) -> Self {
        Self { score, ..Self::default() }
    }
}

impl<'a> Row<'a> {
    /// Its member and its score.
    #[inline]
    pub fn entry(self) -> Entry<'a> {
        Entry { score: self.columns.score, member: self.member }
    }
}

impl<'a> From<Entry<'a>> for Row<'a> {
    #[inline]
    fn from(Entry { score, member }: Entry<'a>) -> Self {
        Self { member, columns: score.into() }
    }
}

// SKELETON: the bodies below only stand in for the real ones.
#[allow(unused_variables)]
impl SortedSet {
    /// An empty set.
    pub fn new(kind: SetKind) -> Self {
        Self::default()
    }

    /// A set of rows that are in its ascending order, no member twice.
    pub fn from_rows<'a>(kind: SetKind, rows: impl ExactSizeIterator<Item = Row<'a>>) -> Self {
        Self::from_sorted(rows.map(Row::entry))
    }

    /// What its scores are, and how it orders ties.
    pub fn kind(&self) -> SetKind {
        SetKind::Ordinary
    }

    /// A member's columns.
    pub fn get(&self, member: &[u8]) -> Option<Columns> {
        self.score(member).map(Columns::from)
    }

    /// The row at an ascending rank below [`len`](Self::len).
    pub fn row(&self, rank: usize) -> Row<'_> {
        self.entry(rank).into()
    }

    /// Shows `decide` a member's columns, if it is there, and gives it those that come back, if any. In a FIFO
    /// set it arrives anew only if its score changes.
    pub fn put(&mut self, member: &[u8], decide: impl FnOnce(Option<Columns>) -> Option<Columns>) -> Update {
        self.update(member, |old| decide(old.map(Columns::from)).map(|new| new.score))
    }

    /// Changes the value of the entry at an ascending rank.
    pub fn set_value(&mut self, rank: usize, value: f64) {}

    /// Adds a member that is missing. In a FIFO set it gets the rank given, which must suit its score.
    pub fn restore(&mut self, rank: usize, row: Row<'_>) {
        self.update(row.member, |_| Some(row.columns.score));
    }

    /// The earliest expiry of any member.
    pub fn first_expiry_ms(&self) -> Option<i64> {
        None
    }

    /// Visits up to `most` members whose expiry is before `now_ms`, in time proportional to their number.
    pub fn for_each_expired<'a>(&'a self, now_ms: i64, most: usize, visit: impl FnMut(&'a [u8])) {}

    /// Visits the scores and values at some ranks, ascending, without reading a member.
    pub fn for_each_score_and_value(&self, ranks: Range<usize>, mut visit: impl FnMut(Score, f64)) {
        self.entries(ranks, crate::protocol::Order::Ascending).for_each_score(|score| visit(score, 0.0));
    }

    /// Visits the values alone.
    pub fn for_each_value(&self, ranks: Range<usize>, mut visit: impl FnMut(f64)) {
        ranks.for_each(|_| visit(0.0));
    }
}

impl<'a> Entries<'a> {
    /// The same entries, with all their columns.
    pub fn rows(self) -> impl ExactSizeIterator<Item = Row<'a>> + Clone {
        self.map(Row::from)
    }
}
