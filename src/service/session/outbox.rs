//! A client's unsent replies, and which of them wait for the log.

use std::collections::VecDeque;

use crate::memory::Buffer;

/// Replies up to this size are copied into the client's own buffer. Longer ones bring their buffer along.
const OWN_BUFFER_BYTES: usize = 16 << 10;
const MAX_SPARE_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct Outbox {
    bytes: Buffer,
    sent: usize,
    /// From each offset on, replies wait for the log record with that sequence number.
    holds: VecDeque<(usize, u64)>,
}

/// Swaps two empty buffers if that makes the spare one larger, within its limit.
#[inline]
pub fn keep_larger(spare: &mut Buffer, other: &mut Buffer) {
    if other.capacity() > spare.capacity() && other.capacity() <= MAX_SPARE_BYTES {
        std::mem::swap(spare, other);
    }
}

impl Outbox {
    /// What it holds, with the bytes that were sent and are not dropped yet.
    #[inline]
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    #[inline]
    pub fn pending(&self) -> usize {
        self.bytes.len() - self.sent
    }

    /// Moves `replies` in, and returns whether they wait for a later record than any before them.
    #[inline]
    pub fn append(&mut self, replies: &mut Buffer, awaited: Option<u64>) -> bool {
        let is_later = |&sequence: &u64| self.holds.back().is_none_or(|&(_, last)| last < sequence);
        let hold = awaited.filter(|sequence| !replies.is_empty() && is_later(sequence));
        self.holds.extend(hold.map(|sequence| (self.bytes.len(), sequence)));
        if self.bytes.is_empty() && replies.len() > OWN_BUFFER_BYTES {
            std::mem::swap(&mut self.bytes, replies);
        } else {
            self.bytes.edit().append(&mut replies.edit());
        }
        hold.is_some()
    }

    #[inline]
    pub fn sendable(&mut self, committed: u64) -> &[u8] {
        while self.holds.pop_front_if(|&mut (_, sequence)| sequence <= committed).is_some() {}
        &self.bytes[self.sent..self.holds.front().map_or(self.bytes.len(), |&(offset, _)| offset)]
    }

    /// Records that some bytes were sent, and returns by how much [`len`](Self::len) has fallen.
    #[inline]
    pub fn advance(&mut self, sent: usize, spare: &mut Buffer) -> usize {
        self.sent = self.bytes.len().min(self.sent + sent);
        if self.pending() == 0 {
            self.bytes.edit().clear();
            if self.bytes.capacity() > OWN_BUFFER_BYTES {
                keep_larger(spare, &mut self.bytes);
                self.bytes.edit().shrink_to(OWN_BUFFER_BYTES);
            }
        } else if self.sent > OWN_BUFFER_BYTES.max(4 * self.pending()) {
            self.bytes.edit().drain(..self.sent);
            self.holds.iter_mut().for_each(|(offset, _)| *offset -= self.sent);
            if self.bytes.capacity() > MAX_SPARE_BYTES {
                self.tighten();
            }
        } else {
            return 0;
        }
        std::mem::take(&mut self.sent)
    }

    /// Whether most of a large buffer is unused.
    #[inline]
    pub fn is_roomy(&self) -> bool {
        self.bytes.capacity() > OWN_BUFFER_BYTES.max(4 * self.bytes.len())
    }

    pub fn tighten(&mut self) {
        if self.is_roomy() {
            let capacity = 2 * self.bytes.len();
            self.bytes.edit().shrink_to(capacity);
        }
    }
}
