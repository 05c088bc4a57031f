//! The recent changes of one key, in batches of one push each. A batch is encoded when a feed first needs it
//! in a protocol, and copied for all the others. Batches are stored, and dropped, a segment at a time.

use std::collections::VecDeque;
use std::ops::Range;

use super::consumer::Output;
use crate::engine::Edit;
use crate::protocol::{Score, SetKind};
use crate::sbe::header::set_correlation_id;
use crate::wire::Protocol;

/// A segment is full at this size, not counting its encoded pushes.
const SEGMENT_BYTES: usize = 32 << 10;

/// When a change was made.
#[derive(Clone, Copy, Default)]
pub struct Stamp {
    pub moment: u64,
    /// The log record that must be committed before it is sent.
    pub sequence: u64,
}

/// What a batch says.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum News {
    /// These entries of a set of this kind have changed.
    Edits(SetKind),
    /// The key is empty now. Any content follows as edits.
    Reset,
    /// The key has been replaced by a set that is too large to keep here.
    Reload,
}

struct Batch {
    stamp: Stamp,
    news: News,
    edits: Range<u32>,
    /// Where its push is in each of the segment's encodings; empty until it is needed.
    encoded: [Range<u32>; 2],
}

struct StoredEdit {
    member: Range<u32>,
    old_score: Option<Score>,
    old_rank: Option<u32>,
    score: Option<Score>,
    value: f64,
}

#[derive(Default)]
struct Segment {
    /// The number of its first batch. It has at least one.
    first: u64,
    batches: Vec<Batch>,
    edits: Vec<StoredEdit>,
    members: Vec<u8>,
    /// Pushes in RESP3, and in SBE.
    encoded: [Vec<u8>; 2],
}

pub struct History {
    segments: VecDeque<Segment>,
    /// The number of the next batch. The first is 1.
    end: u64,
    /// It has every change after this moment.
    complete_after: u64,
    /// The stamp of its latest batch, or of its creation if it has had none.
    latest: Stamp,
    bytes: usize,
}

fn widen(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

impl Segment {
    /// An empty segment, with its capacities estimated from this one's contents.
    fn successor(&self, first: u64) -> Self {
        fn like<T>(used: &[T], most: usize) -> Vec<T> {
            Vec::with_capacity((used.len() + used.len() / 16).min(most))
        }
        Self {
            first,
            batches: like(&self.batches, usize::MAX),
            edits: like(&self.edits, usize::MAX),
            members: like(&self.members, SEGMENT_BYTES),
            encoded: Default::default(),
        }
    }

    #[inline]
    fn is_full(&self) -> bool {
        size_of_val(&*self.batches) + size_of_val(&*self.edits) + self.members.len() >= SEGMENT_BYTES
    }

    #[inline]
    fn bytes(&self) -> usize {
        self.batches.capacity() * size_of::<Batch>()
            + self.edits.capacity() * size_of::<StoredEdit>()
            + self.members.capacity()
            + self.encoded.iter().map(Vec::capacity).sum::<usize>()
            + 2 * size_of::<Self>()
    }

    fn last_moment(&self) -> u64 {
        self.batches.last().expect("a segment has a batch").stamp.moment
    }

    #[inline]
    fn edits_of(&self, index: usize) -> impl ExactSizeIterator<Item = Edit<'_>> {
        self.edits[widen(&self.batches[index].edits)].iter().map(|edit| {
            let StoredEdit { ref member, old_score, old_rank, score, value } = *edit;
            Edit { member: &self.members[widen(member)], old_score, old_rank, score, value }
        })
    }
}

impl History {
    /// A number that no batch has.
    pub const NOWHERE: u64 = 0;

    pub fn new(start: Stamp) -> Self {
        Self { segments: VecDeque::new(), end: 1, complete_after: start.moment, latest: start, bytes: 0 }
    }

    pub fn end(&self) -> u64 {
        self.end
    }

    pub fn latest(&self) -> Stamp {
        self.latest
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The moment of the last change in its oldest segment.
    pub fn oldest_moment(&self) -> Option<u64> {
        self.segments.front().map(Segment::last_moment)
    }

    pub fn drop_oldest(&mut self) {
        let Some(segment) = self.segments.pop_front() else { return };
        self.complete_after = segment.last_moment();
        self.bytes -= segment.bytes();
        self.segments.shrink_to(2 * self.segments.len());
    }

    /// The number of the first batch after a moment, unless some change since then is missing.
    pub fn first_after(&self, moment: u64) -> Option<u64> {
        let segment = self.segments.get(self.segments.partition_point(|it| it.last_moment() <= moment));
        let first =
            |it: &Segment| it.first + it.batches.partition_point(|it| it.stamp.moment <= moment) as u64;
        (moment >= self.complete_after).then(|| segment.map_or(self.end, first))
    }

    /// Adds news, with its edit if it is one. News of the same sort in the same moment share a batch.
    #[inline]
    pub fn push(&mut self, stamp: Stamp, news: News, edit: Option<Edit<'_>>) {
        if self.segments.back().is_none_or(Segment::is_full) {
            self.begin_segment();
        }
        let segment = self.segments.back_mut().expect("there is one now");
        let bytes = segment.bytes();
        let first_edit = segment.edits.len() as u32;
        if let Some(Edit { member, old_score, old_rank, score, value }) = edit {
            let start = segment.members.len() as u32;
            segment.members.extend_from_slice(member);
            let member = start..segment.members.len() as u32;
            segment.edits.push(StoredEdit { member, old_score, old_rank, score, value });
        }
        let end = segment.edits.len() as u32;
        match segment.batches.last_mut() {
            Some(last) if last.stamp.moment == stamp.moment && last.news == news => {
                (last.stamp, last.edits.end) = (stamp, end)
            }
            _ => {
                segment.batches.push(Batch { stamp, news, edits: first_edit..end, encoded: [0..0, 0..0] });
                self.end += 1;
            }
        }
        self.bytes += segment.bytes() - bytes;
        self.latest = stamp;
    }

    /// A batch's stamp and news, unless the batch has been dropped.
    pub fn get(&self, number: u64) -> Option<(Stamp, News)> {
        let (segment, index) = self.locate(number)?;
        self.segments[segment].batches.get(index).map(|batch| (batch.stamp, batch.news))
    }

    /// The edits of a batch, which must not have been dropped.
    pub fn edits(&self, number: u64) -> impl Iterator<Item = Edit<'_>> {
        let (segment, index) = self.locate(number).expect("the batch is there");
        self.segments[segment].edits_of(index)
    }

    /// Writes the push for a batch of edits, which must not have been dropped.
    pub fn send(&mut self, number: u64, key: &[u8], kind: SetKind, output: &mut Output<'_>) {
        let (segment, index) = self.locate(number).expect("the batch is there");
        let segment = &mut self.segments[segment];
        let (is_sbe, start) = (output.reply.protocol.is_some_and(Protocol::is_sbe), output.reply.out.len());
        let protocol = usize::from(is_sbe);
        let known = widen(&segment.batches[index].encoded[protocol]);
        if !known.is_empty() {
            output.reply.out.extend_from_slice(&segment.encoded[protocol][known]);
            if is_sbe {
                set_correlation_id(&mut output.reply.out[start..], output.reply.correlation_id);
            }
            return;
        }
        output.edits(key, kind, segment.edits_of(index));
        let (bytes, offset) = (segment.bytes(), segment.encoded[protocol].len() as u32);
        segment.encoded[protocol].extend_from_slice(&output.reply.out[start..]);
        segment.batches[index].encoded[protocol] = offset..segment.encoded[protocol].len() as u32;
        self.bytes += segment.bytes() - bytes;
    }

    fn locate(&self, number: u64) -> Option<(usize, usize)> {
        let segment = match self.segments.back()? {
            last if last.first <= number => self.segments.len() - 1,
            _ => self.segments.partition_point(|it| it.first <= number).checked_sub(1)?,
        };
        Some((segment, (number - self.segments[segment].first) as usize))
    }

    #[cold]
    fn begin_segment(&mut self) {
        let first = self.end;
        let segment =
            self.segments.back().map_or(Segment { first, ..Segment::default() }, |it| it.successor(first));
        self.bytes += segment.bytes();
        self.segments.push_back(segment);
    }
}
