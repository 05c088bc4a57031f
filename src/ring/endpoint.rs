//! Publishing, reading and sleeping. Positions are private, and whatever comes from shared memory is read
//! once and checked.

use std::io;
use std::ops::Deref;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{self, AtomicU64};

use super::Mapping;
use super::layout::{
    self, LINE_BYTES, LINE_WORDS, MAGIC, MAX_RECORD_BYTES, Places, Side, WORD_BYTES, record_lines,
};

/// A shared little-endian word: the processor's, or a model checker's.
pub trait Word {
    /// Loads it.
    fn get(&self, order: Ordering) -> u64;
    /// Stores it.
    fn set(&self, value: u64, order: Ordering);
    /// Replaces it, in no order with other words; returns what it held.
    fn replace(&self, value: u64) -> u64;
    /// Orders earlier stores before later loads.
    fn fence();
}

impl Word for AtomicU64 {
    #[inline]
    fn get(&self, order: Ordering) -> u64 {
        u64::from_le(self.load(order))
    }

    #[inline]
    fn set(&self, value: u64, order: Ordering) {
        self.store(value.to_le(), order);
    }

    #[inline]
    fn replace(&self, value: u64) -> u64 {
        u64::from_le(self.swap(value.to_le(), Relaxed))
    }

    #[inline]
    fn fence() {
        atomic::fence(SeqCst);
    }
}

/// What a side is waiting for.
#[derive(Clone, Copy, Debug)]
pub struct Interest {
    /// A record to read.
    pub record: bool,
    /// Room to write.
    pub room: bool,
}

/// One side of a pair of rings. Positions count lines, and never wrap.
pub struct Endpoint<M = Mapping> {
    words: M,
    ring_lines: u64,
    own: Places,
    peer: Places,
    read: u64,
    /// What the peer has been told of `read`.
    read_published: u64,
    written: u64,
    /// Lines from `written` up to here start with a zero word.
    cleared: u64,
    /// Lines before this may be written, as far as is known.
    writable: u64,
    /// Whether anything was published since the peer was last checked for sleep.
    has_published: bool,
}

#[cold]
fn corrupt(what: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("the ring is corrupt: {what}"))
}

impl<W: Word, M: Deref<Target = [W]>> Endpoint<M> {
    /// Takes one side of rings that have not been used.
    pub fn new(words: M, side: Side) -> io::Result<Self> {
        let lines = layout::ring_lines(words.len()).filter(|_| words[0].get(Relaxed) == MAGIC);
        let lines = lines.ok_or_else(|| corrupt("its layout is unknown"))?;
        let (own, peer, ring_lines) = (side.places(lines), side.other().places(lines), lines as u64);
        let (cleared, writable) = (ring_lines, ring_lines);
        Ok(Self {
            words,
            ring_lines,
            own,
            peer,
            read: 0,
            read_published: 0,
            written: 0,
            cleared,
            writable,
            has_published: false,
        })
    }

    /// Writes as much as there is room for, and returns how much that was.
    #[inline]
    pub fn send(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut rest = bytes;
        while !rest.is_empty() && self.has_room()? {
            let lines = (self.writable - self.written - 1).min(self.lines_to_end(self.written)) as usize;
            let record;
            (record, rest) =
                rest.split_at(rest.len().min(MAX_RECORD_BYTES.min(lines * LINE_BYTES) - WORD_BYTES));
            self.publish(record);
        }
        Ok(bytes.len() - rest.len())
    }

    #[inline]
    fn publish(&mut self, record: &[u8]) {
        let at = self.index(self.peer, self.written);
        self.written += record_lines(record.len()) as u64;
        // The reader reads the next line at once, and must not mistake its old contents for a length.
        self.clear(self.written);
        let (whole, tail) = record.as_chunks::<WORD_BYTES>();
        let words = &self.words[at..=at + record.len().div_ceil(WORD_BYTES)];
        words[1..].iter().zip(whole).for_each(|(word, bytes)| word.set(u64::from_le_bytes(*bytes), Relaxed));
        if let Some(word) = words.get(1 + whole.len()) {
            word.set(tail.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte)), Relaxed);
        }
        words[0].set(record.len() as u64, Release);
        self.has_published = true;
        // Clearing one line ahead takes that cache miss off the next record's critical path.
        if self.written + 1 < self.writable {
            self.clear(self.written + 1);
        }
    }

    #[inline]
    fn clear(&mut self, line: u64) {
        if line >= self.cleared {
            self.words[self.index(self.peer, line)].set(0, Relaxed);
            self.cleared = line + 1;
        }
    }

    /// A record needs a line, and one after it to clear. The peer's position is read only when room is short.
    #[inline]
    fn has_room(&mut self) -> io::Result<bool> {
        if self.writable - self.written <= self.ring_lines / 4 {
            let read = self.words[self.peer.lines_read].get(Acquire);
            if !(self.writable - self.ring_lines..=self.written).contains(&read) {
                return Err(corrupt("a read position is impossible"));
            }
            self.writable = read + self.ring_lines;
        }
        Ok(self.writable - self.written > 1)
    }

    /// Copies out the next record and returns its length; 0 if there is none.
    ///
    /// # Panics
    /// If there is a record and `room` is shorter than [`MAX_RECORD_BYTES`].
    #[inline]
    pub fn receive(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let at = self.index(self.own, self.read);
        let length = self.words[at].get(Acquire);
        if length == 0 {
            return Ok(0);
        }
        let most = MAX_RECORD_BYTES.min(self.lines_to_end(self.read) as usize * LINE_BYTES) - WORD_BYTES;
        if length > most as u64 {
            return Err(corrupt("a record is too long"));
        }
        let (length, room) = (length as usize, room[..MAX_RECORD_BYTES].as_chunks_mut().0);
        for (word, bytes) in self.words[at + 1..=at + length.div_ceil(WORD_BYTES)].iter().zip(room) {
            *bytes = word.get(Relaxed).to_le_bytes();
        }
        self.read += record_lines(length) as u64;
        // Published every quarter lap, so a writer whose records have all been read sees most of the ring free.
        if self.read - self.read_published > self.ring_lines / 4 {
            self.words[self.own.lines_read].set(self.read, Release);
            (self.read_published, self.has_published) = (self.read, true);
        }
        Ok(length)
    }

    /// Whether sending or receiving would now do something, if only fail.
    #[inline]
    pub fn is_ready(&mut self, interest: Interest) -> bool {
        interest.record && self.words[self.index(self.own, self.read)].get(Relaxed) != 0
            || interest.room && self.has_room().unwrap_or(true)
    }

    /// Whether the peer is asleep and has something new. Ask after sending or receiving, and ring the doorbell if so.
    #[inline]
    #[must_use]
    pub fn must_wake_peer(&mut self) -> bool {
        if !std::mem::take(&mut self.has_published) {
            return false;
        }
        // Pairs with the fence in `fall_asleep`: either the peer sees the news, or this sees it asleep.
        W::fence();
        let asleep = &self.words[self.peer.asleep];
        asleep.get(Relaxed) != 0 && asleep.replace(0) != 0
    }

    /// Asks for the doorbell. If this returns true, it is safe to wait for it.
    #[must_use]
    pub fn fall_asleep(&mut self, interest: Interest) -> bool {
        self.words[self.own.asleep].replace(1);
        W::fence();
        if self.is_ready(interest) {
            self.wake_up();
            return false;
        }
        true
    }

    /// Clears the sleep flag, so that the peer need not ring the doorbell.
    pub fn wake_up(&mut self) {
        self.words[self.own.asleep].replace(0);
    }

    #[inline]
    fn index(&self, reader: Places, line: u64) -> usize {
        reader.ring + (line & (self.ring_lines - 1)) as usize * LINE_WORDS
    }

    #[inline]
    fn lines_to_end(&self, line: u64) -> u64 {
        self.ring_lines - (line & (self.ring_lines - 1))
    }
}
