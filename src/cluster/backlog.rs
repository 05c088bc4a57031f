//! The latest log records, encoded exactly as replicas are sent them.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Waker};

use crate::memory::Buffer;
use crate::protocol::limits::{self, SizeLimit};
use crate::sbe::frame_length;
use crate::sbe::message::{LogRecord, Message};

const CHUNK_BYTES: usize = 256 << 10;
/// For a reader that is behind, the backlog may grow to this many times its configured size.
const STRETCH: u64 = 16;
/// More than a `LogRecord` adds to its frames.
const RECORD_OVERHEAD: usize = 64;

pub const TOO_FAR_BEHIND: &str = "it is further behind than the backlog reaches";

/// A reader's offset in the stream of all records. What lies beyond it is kept, up to a limit.
pub type Cursor = Arc<AtomicU64>;

/// Whole records.
struct Chunk {
    first_sequence: u64,
    offset: u64,
    bytes: Buffer,
}

pub struct Backlog {
    chunks: VecDeque<Chunk>,
    spare: Buffer,
    /// The last record, and the offset after it.
    sequence: u64,
    end: u64,
    /// What the operator has asked for, and what of that the memory limit allows.
    wanted_bytes: u64,
    kept_bytes: u64,
    /// The most that is kept for readers that are behind.
    max_bytes: u64,
    cursors: Vec<Weak<AtomicU64>>,
    wakers: Vec<Waker>,
}

impl Backlog {
    pub fn new(sequence: u64, wanted_bytes: u64, max_memory_bytes: usize) -> Self {
        let (chunks, spare, kept_bytes, max_bytes, cursors, wakers) = Default::default();
        let mut backlog =
            Self { chunks, spare, sequence, end: 0, wanted_bytes, kept_bytes, max_bytes, cursors, wakers };
        backlog.fit(max_memory_bytes);
        backlog
    }

    /// It comes on top of the data, so it keeps to a small share of the data's limit, if there is one.
    pub fn fit(&mut self, max_memory_bytes: usize) {
        let limit = if max_memory_bytes == 0 { u64::MAX } else { max_memory_bytes as u64 };
        self.kept_bytes = self.wanted_bytes.min(limit / 8);
        self.max_bytes =
            self.kept_bytes.saturating_mul(STRETCH).max(limits::REQUEST.max as u64).min(limit / 4);
    }

    /// Forgets every record, and loses every reader; the next record follows `sequence`.
    pub fn restart(&mut self, sequence: u64) {
        self.chunks.clear();
        (self.sequence, self.end) = (sequence, self.end + 1);
        self.wakers.drain(..).for_each(Waker::wake);
    }

    #[inline]
    pub fn push(&mut self, sequence: u64, time_ms: i64, frames: &[u8]) {
        if frames.len() as u64 > self.max_bytes.min(i32::MAX as u64) {
            return self.restart(sequence);
        }
        let size = frames.len() + RECORD_OVERHEAD;
        if self.chunks.back().is_none_or(|chunk| chunk.bytes.capacity() - chunk.bytes.len() < size) {
            // Only the bytes in use count towards its size.
            let roomy = |chunk: &&mut Chunk| chunk.bytes.len() < chunk.bytes.capacity() / 8 * 7;
            if let Some(last) = self.chunks.back_mut().filter(roomy) {
                let tight = last.bytes.to_vec();
                *last.bytes.edit() = tight;
            }
            self.trim(true);
            let mut bytes = std::mem::take(&mut self.spare);
            bytes.edit().reserve_exact(size.max(CHUNK_BYTES));
            self.chunks.push_back(Chunk { first_sequence: sequence, offset: self.end, bytes });
        }
        let chunk = self.chunks.back_mut().expect("there is one with room");
        LogRecord { sequence, time_ms, frames }.encode(0, &mut chunk.bytes.edit());
        (self.sequence, self.end) = (sequence, chunk.offset + chunk.bytes.len() as u64);
        self.wakers.drain(..).for_each(Waker::wake);
    }

    /// A cursor just after a record, if all that follows it is here.
    pub fn cursor_after(&mut self, sequence: u64) -> Option<Cursor> {
        let cursor = Cursor::new(self.offset_after(sequence)?.into());
        self.cursors.retain(|cursor| cursor.strong_count() > 0);
        self.cursors.push(Arc::downgrade(&cursor));
        Some(cursor)
    }

    /// Whether a reader has used up a quarter of what is kept for it.
    pub fn is_far_behind(&self, cursor: &Cursor) -> bool {
        self.end - cursor.load(Relaxed) > self.max_bytes / 4
    }

    /// Ready once there is something at `offset`, or it is lost.
    pub fn poll_beyond(&mut self, offset: u64, context: &Context<'_>) -> Poll<()> {
        if offset < self.end {
            return Poll::Ready(());
        }
        if !self.wakers.iter().any(|waker| waker.will_wake(context.waker())) {
            self.wakers.push(context.waker().clone());
        }
        Poll::Pending
    }

    /// The bytes from `offset` to the end of some record, none at the end; `None` if they are no longer kept.
    pub fn read(&self, offset: u64) -> Option<&[u8]> {
        if offset == self.end {
            return Some(&[]);
        }
        let chunk =
            &self.chunks[self.chunks.partition_point(|chunk| chunk.offset <= offset).checked_sub(1)?];
        Some(&chunk.bytes[(offset - chunk.offset) as usize..])
    }

    fn offset_after(&self, sequence: u64) -> Option<u64> {
        if sequence >= self.sequence {
            return (sequence == self.sequence).then_some(self.end);
        }
        let chunk = self.chunks.iter().rfind(|chunk| chunk.first_sequence <= sequence + 1)?;
        let skip = |at: usize, _| Some(at + frame_length(&chunk.bytes[at..], &SizeLimit::NONE).ok()??);
        Some(chunk.offset + (chunk.first_sequence..=sequence).try_fold(0, skip)? as u64)
    }

    /// Frees what is neither recent nor, if `may_stretch`, yet to be read.
    pub fn trim(&mut self, may_stretch: bool) {
        let offsets = self.cursors.iter().filter_map(|cursor| Some(cursor.upgrade()?.load(Relaxed)));
        let slowest = offsets.filter(|&offset| may_stretch && self.read(offset).is_some()).min();
        let wanted = slowest.unwrap_or(self.end).max(self.end.saturating_sub(self.max_bytes));
        let start = wanted.min(self.end.saturating_sub(self.kept_bytes));
        while let Some(Chunk { mut bytes, .. }) =
            self.chunks.pop_front_if(|chunk| chunk.offset + chunk.bytes.len() as u64 <= start)
        {
            if bytes.capacity() == CHUNK_BYTES {
                bytes.edit().clear();
                self.spare = bytes;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sbe::Frame;

    fn sequence_at(backlog: &Backlog, cursor: &Cursor) -> Option<u64> {
        let frame = Frame::parse(backlog.read(cursor.load(Relaxed))?, &SizeLimit::NONE).unwrap().unwrap();
        Some(LogRecord::decode(&frame, &bumpalo::Bump::new()).unwrap().sequence)
    }

    fn fill(backlog: &mut Backlog, sequences: std::ops::RangeInclusive<u64>) {
        sequences.for_each(|sequence| backlog.push(sequence, 0, &[0; 10_000]));
    }

    #[test]
    fn recent_records_are_found_and_old_ones_forgotten() {
        let mut backlog = Backlog::new(10, 1 << 20, 16 << 20);
        assert!(backlog.cursor_after(9).is_none() && backlog.cursor_after(11).is_none());
        fill(&mut backlog, 11..=1000);
        for sequence in 900..1000 {
            let cursor = backlog.cursor_after(sequence).unwrap();
            assert_eq!(sequence_at(&backlog, &cursor), Some(sequence + 1));
        }
        assert!(backlog.cursor_after(800).is_none());
    }

    #[test]
    fn a_reader_keeps_its_records_up_to_the_limit() {
        let mut backlog = Backlog::new(0, 1 << 20, 16 << 20);
        let cursor = backlog.cursor_after(0).unwrap();
        fill(&mut backlog, 1..=400);
        assert_eq!(sequence_at(&backlog, &cursor), Some(1));
        fill(&mut backlog, 401..=500);
        assert_eq!(sequence_at(&backlog, &cursor), None);
    }

    #[test]
    fn a_shortage_of_memory_ends_the_stretch_and_a_lost_reader_keeps_nothing() {
        let mut backlog = Backlog::new(0, 1 << 20, 16 << 20);
        let cursor = backlog.cursor_after(0).unwrap();
        fill(&mut backlog, 1..=300);
        backlog.trim(false);
        assert_eq!(sequence_at(&backlog, &cursor), None);
        fill(&mut backlog, 301..=600);
        assert!(backlog.cursor_after(400).is_none() && backlog.cursor_after(500).is_some());
    }

    #[test]
    fn its_memory_keeps_to_its_share_of_a_limit_that_changes() {
        let mut backlog = Backlog::new(0, 8 << 20, 0);
        let held =
            |backlog: &Backlog| backlog.chunks.iter().map(|chunk| chunk.bytes.capacity()).sum::<usize>();
        (1..200).for_each(|sequence| backlog.push(sequence, 0, &[0; CHUNK_BYTES / 2]));
        assert!((8 << 20..9 << 20).contains(&held(&backlog)));
        backlog.fit(16 << 20);
        backlog.trim(true);
        assert!((2 << 20..3 << 20).contains(&held(&backlog)));
    }

    #[test]
    fn a_record_too_large_to_keep_is_never_skipped() {
        let mut backlog = Backlog::new(0, 1000, 80_000);
        let cursor = backlog.cursor_after(0).unwrap();
        backlog.push(1, 0, &[0; 20_001]);
        fill(&mut backlog, 2..=2);
        assert_eq!(sequence_at(&backlog, &cursor), None);
        assert!(backlog.cursor_after(0).is_none() && backlog.cursor_after(1).is_some());
    }
}
