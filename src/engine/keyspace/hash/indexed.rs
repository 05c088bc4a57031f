//! A large hash: blocks of a few fields each, and an index from a name's hash to its block.

use arrayvec::ArrayVec;

use super::MAX_ORDERED_FIELDS;
use super::blocks::{BlockId, Blocks, NONE};
use super::encoding::{Draft, Name};
use super::packed::{Builder, Packed, Place};
use crate::engine::keyspace::atom::Atom;
use crate::memory::{Index, Owners, Signature};

/// With this many fields, a block's two columns fill one cache line.
pub const BLOCK_FIELDS: usize = 32;
/// A change may copy a whole block, so a field that is larger than this has one to itself.
pub const BLOCK_BYTES: usize = 2 << 10;
pub const COLUMNS_BYTES: usize = 2 * BLOCK_FIELDS + 2;
/// A block this many eighths full joins a neighbour, if together they are within `MERGED_EIGHTHS`.
const SPARSE_EIGHTHS: usize = 3;
const MERGED_EIGHTHS: usize = 7;

pub struct Indexed {
    pub blocks: Blocks,
    pub index: Index<4>,
}

fn is_within(eighths: usize, fields: usize, bytes: usize) -> bool {
    8 * fields <= eighths * BLOCK_FIELDS && 8 * bytes <= eighths * BLOCK_BYTES
}

impl Indexed {
    /// Builds full blocks from `len` fields whose names all differ.
    pub fn of_distinct<'a>(fields: impl Iterator<Item = (Atom<'a>, Atom<'a>)>, len: usize) -> Self {
        let mut built = Self { blocks: Blocks::default(), index: Index::for_len(len + 1) };
        let (mut block, mut signatures) = (Builder::default(), ArrayVec::<_, BLOCK_FIELDS>::new());
        for field in fields {
            let draft = Draft::of_atoms(field);
            if !signatures.is_empty() && !is_within(8, signatures.len() + 1, block.size_with(&draft)) {
                built.append_block(block.take(), signatures.drain(..));
            }
            built.index.prefetch(draft.name.signature);
            signatures.push(draft.name.signature);
            block.push(&draft);
        }
        if !signatures.is_empty() {
            built.append_block(block.take(), signatures.drain(..));
        }
        built
    }

    /// A field's block, its place there, and its value.
    #[inline(always)]
    pub fn find(&self, name: &Name<'_>) -> Option<(BlockId, Place, Atom<'_>)> {
        self.index.find(
            name.signature,
            #[inline(always)]
            |id| self.fields(id).find(name).map(|(place, value)| (id, place, value)),
        )
    }

    /// Sets a field, and returns whether it is new.
    pub fn insert(&mut self, draft: &Draft<'_>) -> bool {
        while let Some((id, old, _)) = self.find(&draft.name) {
            let len = self.fields(id).len();
            if len > 1 && self.fields(id).size_with(draft, Some(&old)) > BLOCK_BYTES {
                let is_long = draft.size > BLOCK_BYTES / 2;
                self.split(id, if is_long { old.index.max(1) } else { len / 2 });
                self.index.maintain(&self.blocks, 1);
                continue;
            }
            self.blocks.edit(id, |fields| fields.replace(&old, draft));
            if draft.size + BLOCK_BYTES / 16 < old.bytes.len() {
                self.merge_if_sparse(id);
                self.index.maintain(&self.blocks, 1);
            }
            return false;
        }
        self.push(draft);
        true
    }

    /// Adds a new field after all others.
    fn push(&mut self, draft: &Draft<'_>) {
        self.add_after(self.blocks.last, draft);
    }

    /// Adds a new field at a position, or last if that is not among the first [`MAX_ORDERED_FIELDS`].
    pub fn insert_at(&mut self, position: usize, draft: &Draft<'_>) {
        let holder = self.leading_blocks().find(|&(id, start)| position < start + self.fields(id).len());
        match holder {
            Some((id, start)) if position == start => self.add_after(self.blocks.array[id].previous, draft),
            Some((id, start)) => {
                self.split(id, position - start);
                self.add_after(id, draft);
            }
            None => self.push(draft),
        }
    }

    /// A field's position if it is among the first [`MAX_ORDERED_FIELDS`], and otherwise the last one.
    pub fn position(&self, name: &Name<'_>) -> Option<usize> {
        let (holder, place, _) = self.find(name)?;
        let start = self.leading_blocks().find_map(|(id, start)| (id == holder).then_some(start));
        Some(start.map_or(self.index.len() - 1, |start| start + place.index))
    }

    pub fn remove(&mut self, name: &Name<'_>) -> bool {
        let Some((id, place, _)) = self.find(name) else { return false };
        self.index.remove(name.signature, id);
        self.blocks.edit(id, |fields| fields.remove(&place));
        match self.fields(id).len() {
            0 => self.drop_block(id),
            // Checking the neighbours costs cache misses, and they are often too full, so it is not done each time.
            left if left < 4 || left.is_multiple_of(4) => self.merge_if_sparse(id),
            _ => {}
        }
        self.index.maintain(&self.blocks, 1);
        true
    }

    pub fn allocated_bytes(&self) -> usize {
        let blocks = self.blocks.array.allocated_bytes() + self.blocks.stored_bytes;
        size_of::<Self>() + blocks + self.index.allocated_bytes()
    }

    /// Frees about `bytes` of a hash that will only be dropped; returns whether any of it is left.
    pub fn dismantle(&mut self, bytes: usize) -> bool {
        let mut freed = 0;
        while freed < bytes {
            let Some(block) = self.blocks.array.pop() else { return self.index.dismantle() };
            freed += block.fields.size();
        }
        true
    }

    #[inline(always)]
    pub fn fields(&self, id: BlockId) -> &Packed {
        &self.blocks.array[id].fields
    }

    /// The blocks that hold the first [`MAX_ORDERED_FIELDS`], each with the position of its first field.
    fn leading_blocks(&self) -> impl Iterator<Item = (BlockId, usize)> {
        self.blocks.in_order().scan(0, |position, id| {
            let start = std::mem::replace(position, *position + self.fields(id).len());
            (start < MAX_ORDERED_FIELDS).then_some((id, start))
        })
    }

    fn append_block(&mut self, fields: Packed, signatures: impl Iterator<Item = Signature>) {
        let id = self.blocks.insert_after(self.blocks.last, fields);
        signatures.for_each(|signature| self.index.insert(signature, id));
    }

    /// Adds a new field at the end of a block, or in a new block after it.
    fn add_after(&mut self, id: BlockId, draft: &Draft<'_>) {
        let has_room = |fields: &Packed| is_within(8, fields.len() + 1, fields.size_with(draft, None));
        let fits = id != NONE && has_room(self.fields(id));
        let id = if fits { id } else { self.blocks.insert_after(id, Packed::default()) };
        self.blocks.edit(id, |fields| fields.push(draft));
        self.index.insert(draft.name.signature, id);
        self.index.maintain(&self.blocks, 1);
    }

    /// Moves the fields from `index` on to a new block.
    fn split(&mut self, id: BlockId, index: usize) {
        let (kept, moved) = self.fields(id).all().split_at(index);
        let [kept, moved] = [kept, moved].map(|slice| Packed::concat(&[slice]));
        self.blocks.edit(id, |fields| *fields = kept);
        let new = self.blocks.insert_after(id, moved);
        self.repoint(new, id, new);
    }

    fn merge_if_sparse(&mut self, id: BlockId) {
        let (block, own) = (&self.blocks.array[id], self.fields(id));
        if !is_within(SPARSE_EIGHTHS, own.len(), own.size()) {
            return;
        }
        let has_room =
            |other: &Packed| is_within(MERGED_EIGHTHS, own.len() + other.len(), own.size() + other.size());
        let neighbours = [(block.previous, [block.previous, id]), (block.next, [id, block.next])];
        let found = neighbours.into_iter().find(|&(into, _)| into != NONE && has_room(self.fields(into)));
        let Some((into, in_order)) = found else { return };
        let merged = Packed::concat(&in_order.map(|id| self.fields(id).all()));
        self.repoint(id, id, into);
        self.blocks.edit(into, |fields| *fields = merged);
        self.blocks.edit(id, |fields| *fields = Packed::default());
        self.drop_block(id);
    }

    fn drop_block(&mut self, id: BlockId) {
        self.blocks.swap_remove(id);
        if id < self.blocks.id_limit() {
            self.repoint(id, self.blocks.id_limit(), id);
        }
    }

    /// Tells the index that the fields of `block` have moved, with all their buckets loading at once.
    fn repoint(&mut self, block: BlockId, from: BlockId, to: BlockId) {
        let signatures = self.fields(block).all().signatures();
        let signatures: ArrayVec<_, BLOCK_FIELDS> =
            signatures.inspect(|&signature| self.index.prefetch(signature)).collect();
        signatures.iter().for_each(|&signature| self.index.repoint(signature, from, to));
    }
}
