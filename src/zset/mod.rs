//! The sorted set. `docs/design.md` explains its shape.

mod arena;
mod batch;
mod block;
mod build;
mod capture;
mod cell;
mod edit;
mod encode;
mod entries;
mod expiries;
mod format;
mod indexed;
mod layout;
mod lookahead;
mod packing;
mod prefix;
mod ranks;
mod rows;
mod segment;
#[cfg(test)]
mod tests;
mod tree;
mod upkeep;

use std::ops::Range;

use arena::BlockId;
use block::{Block, MIN_BYTES};
pub use build::Builder;
pub use capture::Run;
pub use cell::sum;
use edit::Storage;
pub use entries::{Entries, Rows};
use indexed::Indexed;
pub use lookahead::LOOKAHEAD;
pub use rows::{Columns, MAX_EXPIRY_MS, Row};
pub use segment::Segment;
pub use upkeep::Footprint;

use crate::memory::Signature;
pub use crate::protocol::policy::Target;
use crate::protocol::{Entry, Order, Score, SetKind};

/// Unique members, ordered by score and then as its [kind](SetKind) says.
// The kind comes first so that `Stored` can keep its tag in that byte, and a tiny value in the other 23.
#[repr(C)]
pub struct SortedSet {
    kind: SetKind,
    form: Form,
}

enum Form {
    Compact(Box<[u8]>),
    Indexed(Box<Indexed>),
}

/// Where an entry is, until the set changes.
#[derive(Clone, Copy)]
struct Place {
    block: BlockId,
    index: usize,
}

/// What [`SortedSet::update`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    /// The member is new.
    Added,
    /// Its score is different now.
    Rescored,
    /// Only its value or its expiry is different, so it keeps its place.
    Amended,
    /// Nothing is different.
    Unchanged,
}

impl Default for SortedSet {
    fn default() -> Self {
        Self::new(SetKind::Ordinary)
    }
}

impl SortedSet {
    /// An empty set.
    pub fn new(kind: SetKind) -> Self {
        Self { form: Form::Compact(Box::new([0; MIN_BYTES])), kind }
    }

    /// What its scores are, and how it orders ties.
    #[inline]
    pub fn kind(&self) -> SetKind {
        self.kind
    }

    /// The number of members.
    #[inline]
    pub fn len(&self) -> usize {
        match &self.form {
            Form::Compact(bytes) => bytes.block().len(),
            Form::Indexed(set) => set.tree.len(),
        }
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A member's score.
    #[inline]
    pub fn score(&self, member: &[u8]) -> Option<Score> {
        self.find(member, Signature::of(member)).map(|(place, block)| block.score(place.index))
    }

    /// A member's ascending rank and its score.
    #[inline]
    pub fn rank(&self, member: &[u8]) -> Option<(usize, Score)> {
        let (place, block) = self.find(member, Signature::of(member))?;
        Some((self.rank_at(place), block.score(place.index)))
    }

    /// The entry at an ascending rank below [`len`](Self::len).
    #[inline]
    pub fn entry(&self, rank: usize) -> Entry<'_> {
        let (block, first_rank) = self.block_by(|set| set.tree.select(rank));
        block.entry(rank - first_rank)
    }

    /// The entries at some ascending ranks, in either direction.
    #[inline]
    pub fn entries(&self, ranks: Range<usize>, order: Order) -> Entries<'_> {
        Entries::new(self, ranks, order)
    }

    /// Every entry, ascending.
    pub fn iter(&self) -> Entries<'_> {
        self.entries(0..self.len(), Order::Ascending)
    }

    /// Calls `decide` with a member's score, and stores the score that it returns, if any. The member keeps its
    /// value and its expiry.
    #[inline]
    pub fn update(&mut self, member: &[u8], decide: impl FnOnce(Option<Score>) -> Option<Score>) -> Update {
        self.put(member, |old| {
            Some(Columns { score: decide(old.map(|old| old.score))?, ..old.unwrap_or_default() })
        })
    }

    /// Removes a member, and returns whether it was there.
    #[inline]
    pub fn remove(&mut self, member: &[u8]) -> bool {
        let signature = Signature::of(member);
        let Some((place, _)) = self.find(member, signature) else { return false };
        match &mut self.form {
            Form::Indexed(set) if set.tree.len() > 1 => {
                set.remove(place, signature);
                self.shrink();
            }
            _ => self.remove_range(place.index..place.index + 1),
        }
        true
    }

    /// Removes the entries at some ascending ranks.
    pub fn remove_range(&mut self, ranks: Range<usize>) {
        match &mut self.form {
            _ if ranks.is_empty() => {}
            Form::Compact(bytes) => {
                bytes.remove(ranks);
                bytes.trim();
            }
            Form::Indexed(set) if ranks.len() < set.tree.len() => {
                set.remove_range(ranks);
                self.shrink();
            }
            Form::Indexed(_) => {
                self.continue_capture(usize::MAX);
                *self = Self::new(self.kind);
            }
        }
    }

    /// Visits about `page_size` entries from `cursor` on, and returns the next cursor, or 0 at the end.
    /// The order depends on the members' hashes alone, so re-scoring does not disturb it.
    pub fn scan<'a>(&'a self, cursor: u64, page_size: u64, mut visit: impl FnMut(Entry<'a>)) -> u64 {
        let Form::Indexed(set) = &self.form else {
            self.iter().for_each(visit);
            return 0;
        };
        let page = set.members.page(cursor, page_size);
        if page.is_whole() {
            self.iter().for_each(visit);
            return 0;
        }
        let slots = set.members.scan(&page);
        for slots in slots.chunks(2 * LOOKAHEAD) {
            slots.iter().for_each(|&(id, _)| set.prefetch_head(id));
            let candidates = slots.iter().flat_map(|&(id, fingerprint)| {
                let block = set.arena.block(id);
                block.candidates(0, fingerprint).map(move |index| (block, index))
            });
            candidates.clone().for_each(|(block, index)| block.prefetch_entry(index));
            candidates
                .filter(|(block, index)| page.contains(block.signature(*index)))
                .for_each(|(block, index)| visit(block.entry(index)));
        }
        page.next_cursor()
    }

    #[inline(always)]
    fn rank_at(&self, place: Place) -> usize {
        place.index
            + if let Form::Indexed(set) = &self.form {
                set.tree.rank_of(set.tree.child(place.block))
            } else {
                0
            }
    }

    #[inline(always)]
    fn find(&self, member: &[u8], signature: Signature) -> Option<(Place, Block<'_>)> {
        match &self.form {
            Form::Compact(bytes) => {
                let block = bytes.block();
                block.find(member, signature.fingerprint).map(|index| (Place { block: 0, index }, block))
            }
            Form::Indexed(set) => set.find(member, signature),
        }
    }

    /// The only block, or the one that `search` leads to; and the rank of its first entry.
    #[inline(always)]
    fn block_by(&self, search: impl FnOnce(&Indexed) -> (BlockId, usize)) -> (Block<'_>, usize) {
        match &self.form {
            Form::Compact(bytes) => (bytes.block(), 0),
            Form::Indexed(set) => {
                let (id, first_rank) = search(set);
                (set.arena.block(id), first_rank)
            }
        }
    }
}
