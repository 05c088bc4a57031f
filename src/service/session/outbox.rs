//! A client's unsent replies, and which of them wait for the log.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use crate::memory::Buffer;

/// Replies up to this size are copied into the client's own buffer. For longer ones the buffers are swapped.
const OWN_BUFFER_BYTES: usize = 16 << 10;
const MAX_SPARE_BYTES: usize = 4 << 20;
/// A larger buffer is not lent, because adding a reply during the loan copies all of it (copy-on-write).
const MAX_LENT_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Outbox {
    bytes: Buffer,
    /// Holds the bytes instead while they are [lent](Self::lend).
    shared: Option<Arc<Buffer>>,
    is_lent: bool,
    sent: usize,
    /// From each offset on, replies wait for the log record with that sequence number.
    holds: VecDeque<(usize, u64)>,
}

/// Output that can be read without the service. Drop it before calling on the service again.
pub struct Loan {
    /// All that the outbox holds.
    pub buffer: Arc<Buffer>,
    /// The part that may be sent.
    pub sendable: Range<usize>,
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
        self.shared.as_deref().filter(|_| self.is_lent).unwrap_or(&self.bytes).len()
    }

    #[inline]
    pub fn pending(&self) -> usize {
        self.len() - self.sent
    }

    /// Moves `replies` in, and returns whether they wait for a later record than any before them.
    #[inline]
    pub fn append(&mut self, replies: &mut Buffer, awaited: Option<u64>) -> bool {
        self.end_loan();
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
        self.end_loan();
        while self.holds.pop_front_if(|&mut (_, sequence)| sequence <= committed).is_some() {}
        &self.bytes[self.sent..self.holds.front().map_or(self.bytes.len(), |&(offset, _)| offset)]
    }

    /// The same bytes without a copy, if they are many enough for that to pay.
    #[inline]
    pub fn lend(&mut self, committed: u64) -> Option<Loan> {
        let sendable = self.sendable(committed).len();
        if sendable <= OWN_BUFFER_BYTES || self.bytes.len() > MAX_LENT_BYTES {
            return None;
        }
        let shared = self.shared.get_or_insert_default();
        std::mem::swap(Arc::get_mut(shared)?, &mut self.bytes);
        self.is_lent = true;
        Some(Loan { buffer: Arc::clone(shared), sendable: self.sent..self.sent + sendable })
    }

    /// Records that some bytes were sent, and returns by how much [`len`](Self::len) has fallen.
    #[inline]
    pub fn advance(&mut self, sent: usize, spare: &mut Buffer) -> usize {
        self.end_loan();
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

    #[inline(always)]
    fn end_loan(&mut self) {
        if std::mem::take(&mut self.is_lent) {
            self.take_back();
        }
    }

    #[inline(never)]
    fn take_back(&mut self) {
        if let Some(buffer) = self.shared.as_mut().and_then(Arc::get_mut) {
            self.bytes = std::mem::take(buffer);
        } else if let Some(being_sent) = self.shared.take() {
            self.bytes.edit().extend_from_slice(&being_sent);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_that_is_added_during_a_loan_disturbs_nothing() {
        let (mut outbox, mut spare) = (Outbox::default(), Buffer::default());
        let append = |outbox: &mut Outbox, byte, count| {
            let mut replies = Buffer::default();
            replies.edit().resize(count, byte);
            outbox.append(&mut replies, None);
        };
        for ends_first in [true, false, true] {
            append(&mut outbox, 1, 20_000);
            let loan = outbox.lend(0).filter(|_| !ends_first);
            assert_eq!(outbox.pending(), 20_000);
            append(&mut outbox, 2, 2);
            assert!(loan.is_none_or(|loan| loan.buffer[loan.sendable] == [1; 20_000]));
            outbox.advance(19_999, &mut spare);
            assert_eq!(outbox.sendable(0), [1, 2, 2]);
            outbox.advance(3, &mut spare);
        }
    }
}
