//! A copy-on-write snapshot of a hash: a block is sent just before its first change, or when the sweep reaches it.

use super::blocks::{BlockId, Blocks};
use super::{Fields, Form, Hash, MAX_ORDERED_FIELDS};
use crate::memory::Owners;

/// A smaller hash is sent at once.
const MIN_GRADUAL_BYTES: usize = if cfg!(test) { 4 << 10 } else { 64 << 10 };

pub struct Capture {
    /// Blocks from here up are saved. A removal only ever moves a block down, so none escapes.
    sweep: BlockId,
    /// Whether the blocks were given their ranks. Those of a large hash are not, as that takes long.
    is_ranked: bool,
    sink: Box<dyn FnMut(u64, Fields<'_>) + Send>,
}

impl Blocks {
    /// Sends a block if a capture still needs it, and returns its size if so.
    #[inline]
    pub fn save(&mut self, id: BlockId) -> usize {
        let Some(capture) = &mut self.capture else { return 0 };
        let block = &mut self.array[id];
        if std::mem::replace(&mut block.epoch, self.epoch) == self.epoch {
            return 0;
        }
        let rank = if capture.is_ranked { block.rank.into() } else { id.into() };
        (capture.sink)(rank, Fields::of_packed(&block.fields));
        block.fields.size()
    }
}

impl Hash {
    /// Sends the present fields to `sink` in parts, each with a rank. The parts come in any order; sorted by
    /// rank they are in the order of insertion, wherever that is promised. For a large hash it takes calls to
    /// [`continue_capture`](Self::continue_capture).
    pub(crate) fn begin_capture(&mut self, mut sink: impl FnMut(u64, Fields<'_>) + Send + 'static) {
        let is_ranked = self.len() <= MAX_ORDERED_FIELDS;
        let blocks = match &mut self.0 {
            Form::Indexed(indexed) if indexed.blocks.stored_bytes >= MIN_GRADUAL_BYTES => &mut indexed.blocks,
            _ => return sink(0, self.iter()),
        };
        if is_ranked {
            let ids: Vec<_> = blocks.in_order().collect();
            ids.into_iter().zip(0..).for_each(|(id, rank)| blocks.array[id].rank = rank);
        }
        blocks.epoch = !blocks.epoch;
        blocks.capture =
            Some(Box::new(Capture { sweep: blocks.id_limit(), is_ranked, sink: Box::new(sink) }));
    }

    /// Whether a capture has fields left to send.
    #[inline]
    pub(crate) fn is_capturing(&self) -> bool {
        matches!(&self.0, Form::Indexed(indexed) if indexed.blocks.capture.is_some())
    }

    /// Sends about `budget_bytes` more of a capture, and returns how much.
    pub(crate) fn continue_capture(&mut self, budget_bytes: usize) -> usize {
        let Form::Indexed(indexed) = &mut self.0 else { return 0 };
        let (blocks, mut sent) = (&mut indexed.blocks, 0);
        while sent < budget_bytes
            && let Some(capture) = &mut blocks.capture
        {
            let Some(id) = capture.sweep.min(blocks.array.len() as BlockId).checked_sub(1) else {
                blocks.capture = None;
                break;
            };
            capture.sweep = id;
            if let Some(ahead) = id.checked_sub(2) {
                blocks.array[ahead].fields.prefetch_end(2 << 10);
            }
            // Passing a block that is saved already costs something too.
            sent += blocks.save(id).max(1);
        }
        self.pack_if_small();
        sent
    }
}
