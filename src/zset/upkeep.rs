//! What a set has allocated, and giving it back.

use super::block::BARE;
use super::edit::Storage;
use super::indexed::Indexed;
use super::{Form, SortedSet};

/// The member index has three bytes for a block's id.
const MAX_BLOCKS: usize = 1 << 24;
/// A set this small is rebuilt in well under a millisecond.
const QUICK_REBUILD_BYTES: usize = 256 << 10;

/// The memory of one set, in bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Footprint {
    /// The blocks, which hold members and cells, their directory and their earliest expiries.
    pub blocks: usize,
    /// The hash index.
    pub member_index: usize,
    /// The tree.
    pub score_index: usize,
    /// The links from blocks to the tree, which make ranks cheap.
    pub rank_links: usize,
}

impl Footprint {
    /// All of it.
    pub fn total(self) -> usize {
        self.blocks + self.member_index + self.score_index + self.rank_links
    }
}

impl SortedSet {
    /// Whether it is one bare block.
    pub fn is_compact(&self) -> bool {
        matches!(self.form, Form::Compact(_))
    }

    /// Whether `members` more are sure to find block ids.
    #[inline]
    pub fn has_room_for(&self, members: usize) -> bool {
        let used = if let Form::Indexed(set) = &self.form { set.arena.live_blocks() } else { 1 };
        // Most members share blocks, and no request holds enough long ones to use up the margin.
        used + members / 8 + (1 << 20) < MAX_BLOCKS
    }

    /// An upper bound on the bytes of all its members.
    #[inline]
    pub fn stored_bytes(&self) -> usize {
        match &self.form {
            Form::Compact(bytes) => bytes.len(),
            Form::Indexed(set) => set.arena.live_bytes(),
        }
    }

    /// What it has allocated.
    pub fn footprint(&self) -> Footprint {
        match &self.form {
            Form::Compact(bytes) => Footprint { blocks: bytes.len(), ..Footprint::default() },
            Form::Indexed(set) => Footprint {
                blocks: size_of::<Indexed>()
                    + set.arena.allocated_bytes()
                    + set.expiries.as_ref().map_or(0, |it| it.allocated_bytes()),
                member_index: set.members.allocated_bytes(),
                score_index: set.tree.allocated_bytes(),
                rank_links: set.tree.link_bytes(),
            },
        }
    }

    /// The bytes that its widest block spends on a score.
    pub fn score_width(&self) -> usize {
        match &self.form {
            Form::Compact(bytes) => bytes.block().score_width(),
            Form::Indexed(set) => {
                let live = (0..set.arena.id_limit()).filter(|&id| set.arena.is_live(id));
                live.map(|id| set.arena.block(id).score_width()).max().unwrap_or(0)
            }
        }
    }

    /// Rebuilds it with full blocks and narrow cells, and the member index about `density` full.
    pub fn repack(&mut self, density: f64) {
        self.continue_capture(usize::MAX);
        *self = self.rebuilt();
        if let Form::Indexed(set) = &mut self.form {
            set.members.repack(&set.arena, density);
        }
    }

    /// Whether it holds memory that [`settle`](Self::settle) would give back.
    #[inline]
    pub fn is_unsettled(&self) -> bool {
        matches!(&self.form, Form::Indexed(set) if set.members.is_unsettled())
    }

    /// Does the upkeep that `changes` more changes would have done.
    pub fn settle(&mut self, changes: usize) {
        if let Form::Indexed(set) = &mut self.form {
            set.members.maintain(&set.arena, changes);
        }
    }

    /// Frees a part of a set that will only be dropped; returns whether any is left.
    pub fn dismantle(&mut self) -> bool {
        let Form::Indexed(set) = &mut self.form else { return false };
        set.tree.dismantle() || set.arena.dismantle() || set.members.dismantle()
    }

    /// Rebuilds a set that has become small, to free its oversized directory or to make it one bare block.
    #[inline]
    pub(super) fn shrink(&mut self) {
        let Form::Indexed(set) = &self.form else { return };
        let bytes = set.arena.live_bytes();
        let fits_one_block = set.tree.len() <= BARE.entries / 2 && bytes <= BARE.member_bytes / 2;
        let is_remnant =
            bytes <= QUICK_REBUILD_BYTES && set.arena.id_limit() as usize > 4 * set.arena.live_blocks() + 4;
        if (fits_one_block || is_remnant) && set.capture.is_none() {
            *self = self.rebuilt();
        }
    }
}
