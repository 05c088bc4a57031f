//! The blocks of a large hash: an array without gaps, linked in the order of their fields.

use super::capture::Capture;
use super::packed::Packed;
use crate::memory::{Owners, Paged, Signature};

/// A block's place in the array. Removing one block gives its id to another.
pub type BlockId = u32;

/// In a link, the end of the list.
pub const NONE: BlockId = BlockId::MAX;

pub struct Block {
    pub fields: Packed,
    pub previous: BlockId,
    pub next: BlockId,
    /// Its place in the list when the running capture began, if that capture keeps the order.
    pub rank: u16,
    /// Differs from [`Blocks::epoch`] while the running capture has yet to send this block.
    pub epoch: bool,
}

/// No block is empty.
pub struct Blocks {
    pub array: Paged<Block>,
    pub first: BlockId,
    pub last: BlockId,
    /// The size of all their fields.
    pub stored_bytes: usize,
    /// No block has had more fields.
    pub most_fields: u8,
    pub epoch: bool,
    pub capture: Option<Box<Capture>>,
}

impl Default for Blocks {
    fn default() -> Self {
        Self {
            array: Paged::default(),
            first: NONE,
            last: NONE,
            stored_bytes: 0,
            most_fields: 0,
            epoch: false,
            capture: None,
        }
    }
}

impl Blocks {
    /// Every id, in the order of the fields.
    pub fn in_order(&self) -> impl Iterator<Item = BlockId> {
        let link = |id| (id != NONE).then_some(id);
        std::iter::successors(link(self.first), move |&id| link(self.array[id].next))
    }

    /// The one way to change a block's fields, so that a capture sees them first.
    #[inline]
    pub fn edit<T>(&mut self, id: BlockId, change: impl FnOnce(&mut Packed) -> T) -> T {
        self.save(id);
        let fields = &mut self.array[id].fields;
        self.stored_bytes -= fields.size();
        let outcome = change(fields);
        self.stored_bytes += fields.size();
        self.most_fields = self.most_fields.max(fields.len() as u8);
        outcome
    }

    /// Adds a block after another, or first if that is [`NONE`].
    pub fn insert_after(&mut self, previous: BlockId, fields: Packed) -> BlockId {
        let next = if previous == NONE { self.first } else { self.array[previous].next };
        self.stored_bytes += fields.size();
        self.most_fields = self.most_fields.max(fields.len() as u8);
        let id = self.array.push(Block { fields, previous, next, rank: 0, epoch: self.epoch });
        self.link(previous, id);
        self.link(id, next);
        id
    }

    /// Removes a block that has been emptied, and gives its id to the highest one.
    pub fn swap_remove(&mut self, id: BlockId) {
        self.link(self.array[id].previous, self.array[id].next);
        self.stored_bytes -= self.array.swap_remove(id).fields.size();
        if id < self.id_limit() {
            self.link(self.array[id].previous, id);
            self.link(id, self.array[id].next);
        }
    }

    fn link(&mut self, before: BlockId, after: BlockId) {
        *(if before == NONE { &mut self.first } else { &mut self.array[before].next }) = after;
        *(if after == NONE { &mut self.last } else { &mut self.array[after].previous }) = before;
    }
}

impl Owners for Blocks {
    fn id_limit(&self) -> u32 {
        self.array.len() as u32
    }

    #[inline]
    fn for_each_signature(&self, id: u32, visit: impl FnMut(Signature)) -> usize {
        // Ids are asked for in order.
        if id + 2 < self.id_limit() {
            self.array[id + 2].fields.prefetch_end(1 << 10);
        }
        let fields = &self.array[id].fields;
        fields.all().signatures().for_each(visit);
        // A long value is not hashed, but reaching its name costs about as much as hashing this.
        fields.size().min(1 << 10)
    }
}
