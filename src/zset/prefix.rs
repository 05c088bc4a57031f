//! The prefix that a set's members share, such as `user:`, which the tree's keys leave out so that their
//! eight bytes still tell tied members apart.

use super::block::{Block, leading_word};
use super::indexed::Indexed;
use super::tree::Key;
use crate::memory::{same_bytes, shared_len};
use crate::protocol::{Entry, Order};

const MAX_PREFIX_BYTES: usize = 256;
/// The last bytes of the common prefix stay in the keys, since a rising counter will change them.
const MARGIN_BYTES: usize = 2;
/// Beyond this many blocks, recomputing every key would be a pause.
const MAX_BLOCKS_TO_RECOMPUTE: usize = 4096;

/// The word in every block's key in a FIFO set. A new entry's is one more or one less, to pass all its ties.
const FIFO_WORD: u64 = 1;

impl Indexed {
    /// The key that leads to where an entry belongs. Its score is in the set's form.
    #[inline(always)]
    pub fn key(&self, Entry { score, member }: Entry<'_>) -> Key {
        let word = match self.fifo {
            None => self.word(member),
            Some(Order::Ascending) => FIFO_WORD + 1,
            Some(Order::Descending) => FIFO_WORD - 1,
        };
        Key { score: score.sort_key(), word }
    }

    /// The key that the tree has for a block.
    #[inline(always)]
    pub fn first_key(&self, block: Block<'_>) -> Key {
        let word = if self.fifo.is_some() { FIFO_WORD } else { self.word(block.member(0)) };
        Key { score: block.sort_key(0), word }
    }

    /// A member's part of a key. Members without the prefix get the lowest or highest word, so keys keep the
    /// order of entries whatever the prefix is; a poor one only costs comparisons.
    #[inline(always)]
    pub fn word(&self, member: &[u8]) -> u64 {
        match member.split_at_checked(self.prefix.len()) {
            Some((start, rest)) if start.is_empty() || same_bytes(start, &self.prefix) => leading_word(rest),
            _ if member < &self.prefix[..] => 0,
            _ => u64::MAX,
        }
    }

    /// Chooses the prefix again each time that a set of modest size has doubled.
    #[inline]
    pub(super) fn review_prefix(&mut self) {
        let blocks = self.arena.live_blocks();
        if blocks >= 2 * self.blocks_at_review.max(2) && blocks <= MAX_BLOCKS_TO_RECOMPUTE {
            self.choose_prefix();
        }
    }

    pub(super) fn choose_prefix(&mut self) {
        self.blocks_at_review = self.arena.live_blocks();
        if self.fifo.is_some() {
            return;
        }
        let arena = &self.arena;
        let ids = (0..arena.id_limit()).filter(|&id| arena.is_live(id));
        let mut firsts = ids.clone().map(|id| self.arena.block(id).member(0));
        let first = firsts.next().unwrap_or_default();
        let shared = firsts.try_fold(first.len().min(MAX_PREFIX_BYTES), |shared, other| {
            Some(shared_len(&first[..shared], other)).filter(|&shared| shared > MARGIN_BYTES)
        });
        let prefix = &first[..shared.unwrap_or(0).saturating_sub(MARGIN_BYTES)];
        if *self.prefix != *prefix {
            self.prefix = prefix.into();
            for id in ids {
                self.tree.set_key(id, self.first_key(arena.block(id)));
            }
        }
    }
}
