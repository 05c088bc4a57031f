//! Entries with all their columns.

use std::ops::Range;

use super::block::{BARE, Item};
use super::cell::Cell;
use super::edit::Storage;
use super::{Form, Place, SortedSet, Update};
use crate::memory::Signature;
use crate::protocol::{Entry, Score};

/// The latest expiry that a member can have, in Unix milliseconds.
pub const MAX_EXPIRY_MS: i64 = (1 << 48) - 1;

/// All that a set holds about a member. A block stores a column only if one of its entries uses it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Columns {
    /// As the set's kind [admits](crate::protocol::SetKind::admit) it.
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

impl SortedSet {
    /// A member's columns.
    #[inline]
    pub fn get(&self, member: &[u8]) -> Option<Columns> {
        self.find(member, Signature::of(member)).map(|(place, block)| block.cell(place.index).columns())
    }

    /// The row at an ascending rank below [`len`](Self::len).
    #[inline]
    pub fn row(&self, rank: usize) -> Row<'_> {
        let (block, first_rank) = self.block_by(|set| set.tree.select(rank));
        block.row(rank - first_rank)
    }

    /// Calls `decide` with a member's columns, and stores those that it returns, if any. In a FIFO set the
    /// member goes behind its ties only if its score changes.
    #[inline(always)]
    pub fn put(&mut self, member: &[u8], decide: impl FnOnce(Option<Columns>) -> Option<Columns>) -> Update {
        self.put_noting_rank(member, None, decide)
    }

    /// Like [`put`](Self::put), and writes the member's old rank to `rank` if that is given.
    #[inline(always)]
    pub fn put_noting_rank(
        &mut self,
        member: &[u8],
        rank: Option<&mut Option<usize>>,
        decide: impl FnOnce(Option<Columns>) -> Option<Columns>,
    ) -> Update {
        let signature = Signature::of(member);
        let found = self.find(member, signature).map(|(place, block)| (place, block.cell(place.index)));
        if let Some(rank) = rank {
            *rank = found.map(|(place, _)| self.rank_at(place));
        }
        let Some(columns) = decide(found.map(|(_, old)| old.columns())) else { return Update::Unchanged };
        let item = &Item { member, cell: Cell::new(self.kind, columns), signature };
        match found {
            None => {
                self.insert(item);
                Update::Added
            }
            Some((place, old)) if !old.has_score_of(item.cell) => {
                self.rescore(place, item);
                Update::Rescored
            }
            Some((_, old)) if old == item.cell => Update::Unchanged,
            Some((place, _)) => {
                self.amend(place, item.cell);
                Update::Amended
            }
        }
    }

    /// Changes the value of the entry at an ascending rank.
    pub fn set_value(&mut self, rank: usize, value: f64) {
        let (id, first_rank) =
            if let Form::Indexed(set) = &self.form { set.tree.select(rank) } else { (0, 0) };
        let (block, _) = self.block_by(|_| (id, first_rank));
        let place = Place { block: id, index: rank - first_rank };
        self.amend(place, Cell::new(self.kind, Columns { value, ..block.cell(place.index).columns() }));
    }

    /// Adds a member that is missing. In a FIFO set it gets the rank given, which must suit its score.
    pub fn restore(&mut self, rank: usize, Row { member, columns }: Row<'_>) {
        let item = &Item { member, cell: Cell::new(self.kind, columns), signature: Signature::of(member) };
        match &mut self.form {
            _ if self.kind.fifo().is_none() => self.insert(item),
            Form::Compact(bytes) if bytes.block().has_room(1, member.len(), BARE) => bytes.insert(rank, item),
            _ => self.promote(0).insert_at_rank(rank, item),
        }
    }

    /// Visits the values at some ranks, ascending, without reading a member.
    #[inline(always)]
    pub fn for_each_value(&self, ranks: Range<usize>, mut visit: impl FnMut(f64)) {
        self.for_each_segment(ranks, |segment| segment.for_each_value(&mut visit));
    }

    #[inline(always)]
    fn insert(&mut self, item: &Item<'_>) {
        match &mut self.form {
            Form::Compact(bytes) if bytes.block().has_room(1, item.member.len(), BARE) => {
                bytes.insert(bytes.block().search(item.entry(), self.kind.fifo()), item);
            }
            _ => self.promote(0).insert(item),
        }
    }

    #[inline(always)]
    fn rescore(&mut self, place: Place, item: &Item<'_>) {
        match &mut self.form {
            Form::Compact(bytes) => _ = bytes.rescore(place.index, item, self.kind.fifo()),
            Form::Indexed(set) => set.rescore(place, item),
        }
    }

    fn amend(&mut self, place: Place, cell: Cell) {
        match &mut self.form {
            Form::Compact(bytes) => bytes.set_cell(place.index, cell),
            Form::Indexed(set) => set.amend(place, cell),
        }
    }
}
