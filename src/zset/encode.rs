//! Writes a whole block, in the tightest layout, from loose entries and from stretches of other blocks.

use std::ops::Range;

use super::block::{Block, Item, LONG_MEMBER_BYTES};
use super::format::ScoreFormat;
use super::layout::{HEADER_BYTES, Layout};
use crate::protocol::Score;

/// Consecutive entries for a new block.
pub enum Part<'a> {
    Items(&'a [Item<'a>]),
    /// Copied column by column.
    Of(Block<'a>, Range<usize>),
}

/// A block that has been measured and not yet written.
pub struct Draft<'a> {
    parts: &'a [Part<'a>],
    layout: Layout,
    /// The hash position of a long member that is alone.
    position: Option<u32>,
    pub size: usize,
}

impl<'a> Part<'a> {
    pub fn all_of(block: Block<'a>) -> Self {
        Self::Of(block, 0..block.len())
    }

    fn len(&self) -> usize {
        match self {
            Self::Items(items) => items.len(),
            Self::Of(_, range) => range.len(),
        }
    }

    #[inline(always)]
    fn member_len(&self, index: usize) -> usize {
        match self {
            Self::Items(items) => items[index].entry.member.len(),
            Self::Of(block, range) => {
                block.member_offset(range.start + index + 1) - block.member_offset(range.start + index)
            }
        }
    }

    fn member_bytes(&self) -> usize {
        match self {
            Self::Items(items) => items.iter().map(|item| item.entry.member.len()).sum(),
            Self::Of(block, range) => block.member_offset(range.end) - block.member_offset(range.start),
        }
    }

    fn has_only_members_of(&self, len: usize) -> bool {
        let is_strided = matches!(self, Self::Of(block, _) if block.layout.end_width() == 0);
        (0..self.len())
            .take(if is_strided { 1 } else { usize::MAX })
            .all(|index| self.member_len(index) == len)
    }

    /// One bit for each format that holds all of its scores.
    fn formats(&self) -> u16 {
        match self {
            Self::Items(items) => common_formats(items.iter().map(|item| item.entry.score)),
            // Integers in order fit where the two at the ends do.
            Self::Of(block, range) if block.layout.format != ScoreFormat::F64 && !range.is_empty() => {
                common_formats([range.start, range.end - 1].into_iter().map(|index| block.score(index)))
            }
            Self::Of(block, range) => common_formats(range.clone().map(|index| block.score(index))),
        }
    }

    /// Writes where each member ends, given where the first starts.
    fn write_ends(&self, offset: usize, ends: &mut [[u8; 2]]) {
        let mut put = |index: usize, end: usize| ends[index] = (end as u16).to_le_bytes();
        match self {
            Self::Items(items) => {
                let mut end = offset;
                for (index, item) in items.iter().enumerate() {
                    end += item.entry.member.len();
                    put(index, end);
                }
            }
            Self::Of(block, range) => {
                let base = block.member_offset(range.start);
                for (index, own) in range.clone().enumerate() {
                    put(index, offset + block.member_offset(own + 1) - base);
                }
            }
        }
    }

    /// Writes at the start of each column, and returns the bytes of its members.
    fn write(
        &self,
        format: ScoreFormat,
        fingerprints: &mut [u8],
        scores: &mut [u8],
        members: &mut [u8],
    ) -> usize {
        let mut put_score = |index: usize, score| format.write(score, &mut scores[index * format.width()..]);
        match self {
            Self::Items(items) => {
                items.iter().enumerate().fold(0, |offset, (index, Item { entry, signature })| {
                    fingerprints[index] = signature.fingerprint;
                    put_score(index, entry.score);
                    members[offset..][..entry.member.len()].copy_from_slice(entry.member);
                    offset + entry.member.len()
                })
            }
            Self::Of(block, range) => {
                let [own_fingerprints, own_scores, own_members] = block.columns(range.clone());
                fingerprints[..range.len()].copy_from_slice(own_fingerprints);
                if block.layout.format == format {
                    scores[..own_scores.len()].copy_from_slice(own_scores);
                } else {
                    range.clone().enumerate().for_each(|(index, own)| put_score(index, block.score(own)));
                }
                members[..own_members.len()].copy_from_slice(own_members);
                own_members.len()
            }
        }
    }
}

fn common_formats(scores: impl Iterator<Item = Score>) -> u16 {
    let mut formats = ScoreFormat::ALL;
    for score in scores {
        formats &= ScoreFormat::all_that_fit(score);
        if ScoreFormat::narrowest(formats) == ScoreFormat::F64 {
            break;
        }
    }
    formats
}

impl<'a> Draft<'a> {
    pub fn new(parts: &'a [Part<'a>]) -> Self {
        let format = ScoreFormat::narrowest(
            parts.iter().fold(ScoreFormat::ALL, |formats, part| formats & part.formats()),
        );
        let first_len = parts.iter().find(|part| part.len() > 0).map_or(0, |part| part.member_len(0));
        let member_len = parts.iter().all(|part| part.has_only_members_of(first_len)).then_some(first_len);
        let position = match parts {
            [Part::Items([item])] if first_len > LONG_MEMBER_BYTES => Some(item.signature.position),
            _ => None,
        };
        let layout = Layout::new(parts.iter().map(Part::len).sum(), format, member_len);
        let layout = if position.is_some() { layout.with_position() } else { layout };
        let size = layout.members_at() + parts.iter().map(Part::member_bytes).sum::<usize>();
        Self { parts, layout, position, size }
    }

    /// `bytes` has room for its size.
    pub fn write(&self, bytes: &mut [u8]) {
        let (layout, format) = (self.layout, self.layout.format);
        layout.write(bytes);
        let (fingerprints, rest) = bytes[HEADER_BYTES..].split_at_mut(layout.count);
        let (ends, rest) = rest.split_at_mut(layout.scores_at() - layout.ends_at());
        let (scores, members) = rest.split_at_mut(layout.count * format.width());
        let (mut index, mut offset) = (0, 0);
        for part in self.parts {
            if layout.end_width() != 0 {
                part.write_ends(offset, &mut ends.as_chunks_mut().0[index..]);
            }
            let (fingerprints, scores) = (&mut fingerprints[index..], &mut scores[index * format.width()..]);
            offset += part.write(format, fingerprints, scores, &mut members[offset..]);
            index += part.len();
        }
        if let Some(position) = self.position {
            ends.copy_from_slice(&position.to_le_bytes());
        }
    }
}
