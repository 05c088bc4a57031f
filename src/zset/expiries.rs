//! Finds the members that expire first, through each block's earliest expiry in a tree of minimums over block
//! ids. Only a large set that has had an expiry has one.

use std::ops::Range;

use super::arena::BlockId;
use super::block::{Block, NEVER};
use super::cell::Cell;
use super::edit::Storage;
use super::indexed::Indexed;
use super::{Form, SortedSet};
use crate::memory::Paged;

/// One cache line of minimums.
const FAN_OUT: u32 = 8;
type Group = [u64; FAN_OUT as usize];

/// The first level has an entry for each block, and each other the minimums of the groups of the one before.
/// The last level is one group.
#[derive(Default)]
pub struct Expiries {
    levels: Vec<Paged<Group, 512>>,
}

fn least(group: &Group) -> u64 {
    group.iter().copied().fold(NEVER, u64::min)
}

impl Expiries {
    pub fn allocated_bytes(&self) -> usize {
        self.levels.iter().map(Paged::allocated_bytes).sum()
    }

    fn earliest(&self) -> u64 {
        self.levels.last().map_or(NEVER, |top| least(&top[0]))
    }

    fn of_block(&self, id: BlockId) -> u64 {
        let blocks = self.levels.first().filter(|blocks| ((id / FAN_OUT) as usize) < blocks.len());
        blocks.map_or(NEVER, |blocks| blocks[id / FAN_OUT][(id % FAN_OUT) as usize])
    }

    fn set(&mut self, id: BlockId, mut earliest: u64) {
        if self.of_block(id) == earliest {
            return;
        }
        while u64::from(id) >= u64::from(FAN_OUT).pow(self.levels.len() as u32) || self.levels.is_empty() {
            let mut top = Paged::default();
            top.push(std::array::from_fn(|place| if place == 0 { self.earliest() } else { NEVER }));
            self.levels.push(top);
        }
        let mut position = id;
        for level in &mut self.levels {
            while level.len() <= (position / FAN_OUT) as usize {
                level.push([NEVER; _]);
            }
            let group = &mut level[position / FAN_OUT];
            if std::mem::replace(&mut group[(position % FAN_OUT) as usize], earliest) == earliest {
                return;
            }
            (position, earliest) = (position / FAN_OUT, least(group));
        }
    }

    /// Visits the blocks below a group that have an expiry before `now_ms`, until `visit` returns `None`.
    fn visit_due(
        &self,
        (level, group): (usize, u32),
        now_ms: u64,
        visit: &mut impl FnMut(BlockId) -> Option<()>,
    ) -> Option<()> {
        let children = (group * FAN_OUT..).zip(self.levels[level][group]);
        children.filter(|&(_, earliest)| earliest < now_ms).try_for_each(|(child, _)| match level {
            0 => visit(child),
            _ => self.visit_due((level - 1, child), now_ms, visit),
        })
    }
}

impl Indexed {
    /// Records that a block has gained a cell.
    #[inline(always)]
    pub(super) fn add_expiry(&mut self, id: BlockId, cell: Cell) {
        if let Some(expiry_ms) = cell.columns().expiry_ms {
            self.lower_expiry(id, expiry_ms.cast_unsigned());
        }
    }

    /// Records that it has gained one in the place of another, which may have had its earliest expiry.
    #[inline(always)]
    pub(super) fn replace_expiry(&mut self, id: BlockId, had_earliest: bool, cell: Cell) {
        if had_earliest { self.review_expiries(id) } else { self.add_expiry(id, cell) }
    }

    /// Whether a block's earliest expiry is among some of its entries.
    #[inline(always)]
    pub(super) fn has_earliest_in(&self, id: BlockId, block: Block<'_>, range: Range<usize>) -> bool {
        block.layout.format.has_expiries()
            && self.expiries.as_ref().is_some_and(|expiries| {
                let earliest = expiries.of_block(id);
                earliest != NEVER && block.earliest_expiry(range) == earliest
            })
    }

    /// Finds a block's earliest expiry anew. The block may have been freed.
    #[inline(never)]
    pub(super) fn review_expiries(&mut self, id: BlockId) {
        let block = if self.arena.is_live(id) { self.arena.block(id) } else { Block::EMPTY };
        if block.layout.format.has_expiries() || self.expiries.is_some() {
            self.expiries.get_or_insert_default().set(id, block.earliest_expiry(0..block.len()));
        }
    }

    #[inline(never)]
    fn lower_expiry(&mut self, id: BlockId, expiry_ms: u64) {
        let expiries = self.expiries.get_or_insert_default();
        expiries.set(id, expiries.of_block(id).min(expiry_ms));
    }
}

impl SortedSet {
    /// The earliest expiry of any member.
    #[inline]
    pub fn first_expiry_ms(&self) -> Option<i64> {
        #[inline(never)]
        fn search(set: &SortedSet) -> Option<i64> {
            let earliest = match &set.form {
                Form::Compact(bytes) => bytes.block().earliest_expiry(0..set.len()),
                Form::Indexed(set) => set.expiries.as_ref()?.earliest(),
            };
            (earliest != NEVER).then_some(earliest.cast_signed())
        }
        if self.may_have_expiries() { search(self) } else { None }
    }

    /// Visits up to `most` members whose expiry is before `now_ms`, in time proportional to their number.
    /// Their order depends on how the set is stored.
    pub fn for_each_expired<'a>(&'a self, now_ms: i64, most: usize, mut visit: impl FnMut(&'a [u8])) {
        let (now_ms, mut left) = (now_ms.max(0).cast_unsigned(), most);
        let mut visit_block = |block: Block<'a>| {
            for (index, _) in block.expiries(0..block.len()).enumerate().filter(|&(_, ms)| ms < now_ms) {
                left = left.checked_sub(1)?;
                visit(block.member(index));
            }
            (left > 0).then_some(())
        };
        match &self.form {
            Form::Compact(bytes) => _ = visit_block(bytes.block()),
            Form::Indexed(set) => {
                if let Some(expiries) = &set.expiries
                    && let Some(top) = expiries.levels.len().checked_sub(1)
                {
                    expiries.visit_due((top, 0), now_ms, &mut |id| visit_block(set.arena.block(id)));
                }
            }
        }
    }

    #[inline(always)]
    fn may_have_expiries(&self) -> bool {
        match &self.form {
            Form::Compact(bytes) => bytes.block().layout.format.has_expiries(),
            Form::Indexed(set) => set.expiries.is_some(),
        }
    }
}
