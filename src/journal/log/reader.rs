//! Reads a segment, and tells a tail that a crash tore from damage.

use super::MAGIC;
use super::record::{FIRST_BYTE, HEAD_BYTES, Head, Record};
use crate::journal::{Flaw, Header};

/// The least that a disk writes whole or not at all.
const SECTOR_BYTES: usize = 512;

/// The records of one segment, in order.
pub struct Reader<'a> {
    /// The segment, from offset `start` on.
    window: &'a [u8],
    start: usize,
    /// The segment's header.
    pub header: Header,
    /// The last record read, or the one before the segment.
    pub sequence: u64,
    /// Where that record ends.
    pub offset: usize,
    /// How much of the segment is known to have been synced.
    pub synced: usize,
    /// The size of the torn tail, once it is reached.
    pub torn_bytes: usize,
}

impl<'a> Reader<'a> {
    /// Checks the header.
    pub fn new(file: &'a [u8]) -> Result<Self, Flaw> {
        let header = Header::decode(file, MAGIC)?;
        Ok(Self::in_window(file, header, header.sequence, Header::BYTES))
    }

    /// Where a window must start for reading to go on at `offset`.
    pub(super) fn window_start(offset: usize) -> usize {
        offset - offset % SECTOR_BYTES
    }

    /// Goes on after record `sequence`, which ends at `offset`, in a part of the segment.
    pub(super) fn in_window(window: &'a [u8], header: Header, sequence: u64, offset: usize) -> Self {
        let start = Self::window_start(offset);
        Self { window, start, header, sequence, offset, synced: Header::BYTES, torn_bytes: 0 }
    }

    /// The next record with its offset; `None` at the end, or at a torn tail.
    pub fn next_record(&mut self) -> Result<Option<(usize, Record<'a>)>, Flaw> {
        match self.next_intact_record()? {
            None => self.judge_tail().map(|()| None),
            record => Ok(record),
        }
    }

    /// The same, but `None` at anything that is not an intact record.
    #[inline]
    pub(super) fn next_intact_record(&mut self) -> Result<Option<(usize, Record<'a>)>, Flaw> {
        loop {
            let offset = self.offset;
            let intact =
                self.intact_head(offset).and_then(|head| Some((head, head.record(self.from(offset))?)));
            let Some((head, record)) = intact else { return Ok(None) };
            if record.sequence != self.sequence + u64::from(!record.frames.is_empty()) {
                let what = format!("record {} follows record {}", record.sequence, self.sequence);
                return Err(Flaw::new(offset, what));
            }
            self.synced = (head.synced() as usize).clamp(self.synced, offset);
            (self.sequence, self.offset) = (record.sequence, offset + head.record_bytes());
            if !record.frames.is_empty() {
                return Ok(Some((offset, record)));
            }
        }
    }

    #[inline]
    fn from(&self, offset: usize) -> &'a [u8] {
        self.window.get(offset - self.start..).unwrap_or_default()
    }

    #[inline]
    fn intact_head(&self, offset: usize) -> Option<Head<'a>> {
        self.from(offset).first_chunk().map(Head).filter(|head| head.is_intact(self.header.salt))
    }

    /// Decides whether what follows is a torn tail or damage. A crash can lose any sectors of what was not yet
    /// synced, so intact records further on prove damage only if they say that this place was synced.
    fn judge_tail(&mut self) -> Result<(), Flaw> {
        let end = self.offset + len_without_zeros(self.from(self.offset));
        let later_heads = (self.offset + 1..end).filter_map(|offset| self.intact_head(offset));
        let is_torn = match later_heads.map(Head::synced).max() {
            Some(synced) => synced <= self.offset as u64 && self.lacks_bytes(end),
            None => self.lacks_bytes(end) || self.is_no_record(),
        };
        if !is_torn {
            return Err(Flaw::new(self.offset, format!("record {} fails its checksum", self.sequence + 1)));
        }
        self.torn_bytes = end - self.offset;
        Ok(())
    }

    /// Whether a part of the next record was never written, as opposed to written and then changed.
    fn lacks_bytes(&self, written_end: usize) -> bool {
        let record_end = self.offset + self.intact_head(self.offset).map_or(HEAD_BYTES, Head::record_bytes);
        let is_blank = |sector: usize| {
            let bytes =
                (sector * SECTOR_BYTES).max(self.offset)..written_end.min((sector + 1) * SECTOR_BYTES);
            len_without_zeros(&self.from(bytes.start)[..bytes.len()]) == 0
        };
        record_end > written_end
            || (self.offset / SECTOR_BYTES..record_end.div_ceil(SECTOR_BYTES)).any(is_blank)
    }

    /// Whether what follows has neither the first byte nor the sequence number of the next record.
    fn is_no_record(&self) -> bool {
        self.from(self.offset).first_chunk().map(Head).is_none_or(|head| {
            head.0[0] != FIRST_BYTE && !(self.sequence..=self.sequence + 1).contains(&head.sequence())
        })
    }
}

fn len_without_zeros(mut bytes: &[u8]) -> usize {
    while let Some(rest) = bytes.strip_suffix(&[0; SECTOR_BYTES]) {
        bytes = rest;
    }
    bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)
}
