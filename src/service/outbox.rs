use std::collections::VecDeque;

/// The largest buffer is shared, so that it stays in the cache. A connection keeps any other up to this size.
const OWN_BUFFER_BYTES: usize = 16 << 10;
const MAX_SPARE_BYTES: usize = 4 << 20;

/// A client's unsent replies, and which of them wait for the log.
#[derive(Default)]
pub struct Outbox {
    pub bytes: Vec<u8>,
    sent: usize,
    /// From each offset on, replies wait for the log record with that sequence number.
    holds: VecDeque<(usize, u64)>,
}

impl Outbox {
    #[inline]
    pub fn pending(&self) -> usize {
        self.bytes.len() - self.sent
    }

    /// Holds what was written from `offset` on; returns whether that makes a new sequence to wait for.
    #[inline]
    pub fn hold(&mut self, offset: usize, sequence: u64) -> bool {
        let is_new = offset < self.bytes.len() && self.holds.back().is_none_or(|&(_, last)| last < sequence);
        if is_new {
            self.holds.push_back((offset, sequence));
        }
        is_new
    }

    #[inline]
    pub fn sendable(&mut self, committed: u64) -> &[u8] {
        while self.holds.pop_front_if(|&mut (_, sequence)| sequence <= committed).is_some() {}
        &self.bytes[self.sent..self.holds.front().map_or(self.bytes.len(), |&(offset, _)| offset)]
    }

    /// Takes the shared buffer if that is roomier and nothing is pending.
    #[inline]
    pub fn borrow_spare(&mut self, spare: &mut Vec<u8>) {
        if self.bytes.is_empty() && spare.capacity() > self.bytes.capacity() {
            std::mem::swap(&mut self.bytes, spare);
        }
    }

    #[inline]
    pub fn advance(&mut self, sent: usize, spare: &mut Vec<u8>) {
        self.sent = self.bytes.len().min(self.sent + sent);
        if self.pending() == 0 {
            self.bytes.clear();
            self.sent = 0;
            self.trim(spare);
        } else if self.sent > OWN_BUFFER_BYTES.max(4 * self.pending()) {
            self.bytes.drain(..self.sent);
            self.holds.iter_mut().for_each(|(offset, _)| *offset -= self.sent);
            self.sent = 0;
        }
    }

    /// Gives up room that is mostly unused, since only what a buffer holds counts towards the limit.
    #[inline]
    pub fn trim(&mut self, spare: &mut Vec<u8>) {
        let capacity = self.bytes.capacity();
        if self.bytes.is_empty() {
            if capacity > spare.capacity() && capacity <= MAX_SPARE_BYTES {
                std::mem::swap(&mut self.bytes, spare);
            }
            self.bytes.shrink_to(OWN_BUFFER_BYTES);
        } else if capacity > MAX_SPARE_BYTES {
            self.tighten();
        }
    }

    #[inline]
    pub fn is_roomy(&self) -> bool {
        self.bytes.capacity() > OWN_BUFFER_BYTES.max(4 * self.bytes.len())
    }

    #[inline]
    pub fn tighten(&mut self) {
        if self.is_roomy() {
            self.bytes.shrink_to(2 * self.bytes.len());
        }
    }
}
