//! Reading some of a hash's fields: one at random, a page of a scan, or a slice of a long reply.

use fastrand::Rng;

use super::blocks::{BlockId, NONE};
use super::encoding::{decode, signature_of};
use super::indexed::{COLUMNS_BYTES, Indexed};
use super::packed::prefetch_field;
use super::{Field, Fields, Form, Hash};
use crate::memory::{Owners, Page};

/// How many blocks a scan loads at once.
const SCAN_BATCH: usize = 64;

impl Hash {
    /// Any field of a hash that is not empty, each as likely as the others. It takes one number from `random`
    /// however many tries it needs, so that the picks of later requests can be prefetched.
    #[inline]
    pub fn random(&self, random: &mut Rng) -> Field<'_> {
        let random = &mut random.fork();
        let atoms = match &self.0 {
            Form::Tiny(strip) => {
                let mut atoms = strip.atoms().split_at(2 * random.usize(..self.len())).1;
                atoms.next().zip(atoms.next())
            }
            Form::Packed(packed) => packed.get(random.usize(..packed.len())),
            Form::Indexed(indexed) => std::iter::repeat_with(|| indexed.random_place(random))
                .find_map(|(id, index)| indexed.fields(id).get(index)),
        };
        Field::of(atoms.expect("the index is in range"))
    }

    /// Visits about `page_size` fields from `cursor` on, or all of a small hash. Returns the next cursor, or 0
    /// at the end.
    pub fn scan<'a>(&'a self, cursor: u64, page_size: u64, visit: impl FnMut(Field<'a>)) -> u64 {
        if let Form::Indexed(indexed) = &self.0
            && let page = indexed.index.page(cursor, page_size)
            && !page.is_whole()
        {
            indexed.scan(&page, visit);
            return page.next_cursor();
        }
        self.iter().for_each(visit);
        0
    }

    /// Where [`blocks_from`](Self::blocks_from) starts, if the hash has blocks.
    pub(crate) fn first_block(&self) -> Option<BlockId> {
        if let Form::Indexed(indexed) = &self.0 { Some(indexed.blocks.first) } else { None }
    }

    /// At least `count` fields in whole blocks, or all that are left, and the block that follows them. Any change
    /// to the hash makes a block's id meaningless.
    pub(crate) fn blocks_from(&self, first: BlockId, count: usize) -> Option<(Fields<'_>, BlockId)> {
        let Form::Indexed(indexed) = &self.0 else { return None };
        let (mut len, mut next) = (0, first);
        while len < count && next != NONE {
            len += indexed.fields(next).len();
            next = indexed.blocks.array[next].next;
        }
        Some((Fields::of_blocks(&indexed.blocks, first, len), next))
    }
}

impl Indexed {
    /// A block and an index in it. Every field has the same chance, if an unused index means another try.
    #[inline(always)]
    pub fn random_place(&self, random: &mut Rng) -> (BlockId, usize) {
        (random.u32(..self.blocks.id_limit()), random.usize(..usize::from(self.blocks.most_fields)))
    }

    fn scan<'a>(&'a self, page: &Page, mut visit: impl FnMut(Field<'a>)) {
        let mut candidates = Vec::with_capacity(2 * SCAN_BATCH);
        for slots in self.index.scan(page).chunks(SCAN_BATCH) {
            slots.iter().for_each(|&(id, _)| self.fields(id).prefetch_end(COLUMNS_BYTES));
            for &(id, fingerprint) in slots {
                self.fields(id).for_each_with(fingerprint, |field, tag| {
                    prefetch_field(field);
                    candidates.push((field, tag));
                });
            }
            for &(field, tag) in &candidates {
                if page.contains(signature_of(field, tag)) {
                    visit(Field::of(decode(field, tag)));
                }
            }
            candidates.clear();
        }
    }
}
