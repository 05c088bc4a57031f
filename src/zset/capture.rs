//! Reads a set as it stood at one moment while it goes on changing, by copy-on-write: a block is handed over
//! just before its first change, or when the sweep reaches it.

use super::arena::{Arena, BlockId};
use super::{Entries, Form, SortedSet};
use crate::memory::prefetch_bytes;

/// A smaller set is handed over at once.
const MIN_GRADUAL_BYTES: usize = if cfg!(test) { 4 << 10 } else { 64 << 10 };

/// Consecutive entries of a set, ascending.
pub struct Run<'a> {
    /// The entries.
    pub entries: Entries<'a>,
    /// In a FIFO set, the rank of the first, since nothing else tells the order of tied runs.
    pub rank: Option<usize>,
}

pub struct Capture {
    /// One bit for each block that is as it was at the start and has not been handed over.
    unsaved: Vec<u64>,
    /// The word of `unsaved` that the sweep is at.
    sweep: usize,
    /// For a FIFO set, the rank that each block's first entry had at the start.
    first_ranks: Option<Vec<u32>>,
    sink: Box<dyn FnMut(Run<'_>) + Send>,
}

impl Capture {
    /// Hands a block over if it is still due, and returns its size if so.
    #[inline]
    pub fn save(&mut self, arena: &Arena, id: BlockId) -> usize {
        let bit = 1 << (id % 64);
        let Some(word) = self.unsaved.get_mut(id as usize / 64).filter(|word| **word & bit != 0) else {
            return 0;
        };
        *word ^= bit;
        let block = arena.block(id);
        let rank = self.first_ranks.as_ref().map(|ranks| ranks[id as usize] as usize);
        (self.sink)(Run { entries: Entries::of_block(block), rank });
        block.size()
    }
}

impl SortedSet {
    /// All of it as one run.
    pub fn as_run(&self) -> Run<'_> {
        Run { entries: self.iter(), rank: self.kind.fifo().map(|_| 0) }
    }

    /// Sends the present entries to `sink` in ascending runs that do not overlap, in any order of runs.
    /// For a large set that takes calls to [`continue_capture`](Self::continue_capture).
    pub fn begin_capture(&mut self, mut sink: impl FnMut(Run<'_>) + Send + 'static) {
        match &mut self.form {
            Form::Indexed(set) if set.arena.live_bytes() >= MIN_GRADUAL_BYTES => {
                let (unsaved, first_ranks) = (set.arena.live_ids(), set.fifo.map(|_| set.tree.first_ranks()));
                set.capture =
                    Some(Box::new(Capture { unsaved, sweep: 0, first_ranks, sink: Box::new(sink) }));
            }
            _ => sink(self.as_run()),
        }
    }

    /// Whether a capture has entries left to send.
    #[inline]
    pub fn is_capturing(&self) -> bool {
        matches!(&self.form, Form::Indexed(set) if set.capture.is_some())
    }

    /// Sends about `budget_bytes` more of a capture, and returns how much.
    pub fn continue_capture(&mut self, budget_bytes: usize) -> usize {
        let Form::Indexed(set) = &mut self.form else { return 0 };
        let Some(capture) = &mut set.capture else { return 0 };
        let mut sent = 0;
        while let Some(&word) = capture.unsaved.get(capture.sweep) {
            if sent >= budget_bytes {
                return sent;
            } else if word == 0 {
                capture.sweep += 1;
            } else {
                let id = capture.sweep as u32 * 64 + word.trailing_zeros();
                if id + 2 < set.arena.id_limit() && set.arena.is_live(id + 2) {
                    let ahead = set.arena.bytes(id + 2);
                    prefetch_bytes(&ahead[..ahead.len().min(2048)]);
                }
                sent += capture.save(&set.arena, id);
            }
        }
        set.capture = None;
        sent
    }
}
