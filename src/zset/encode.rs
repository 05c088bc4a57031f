//! Writes a whole block, in the tightest layout, from loose entries and from stretches of other blocks.

use std::ops::Range;

use super::block::{Block, Item, LONG_MEMBER_BYTES};
use super::cell::Cell;
use super::format::CellFormat;
use super::layout::{HEADER_BYTES, Layout};
use super::packing::{Packing, Survey};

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
    packing: Option<Packing>,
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
            Self::Items(items) => items[index].member.len(),
            Self::Of(block, range) => {
                block.member_offset(range.start + index + 1) - block.member_offset(range.start + index)
            }
        }
    }

    fn member_bytes(&self) -> usize {
        match self {
            Self::Items(items) => items.iter().map(|item| item.member.len()).sum(),
            Self::Of(block, range) => block.member_offset(range.end) - block.member_offset(range.start),
        }
    }

    fn has_only_members_of(&self, len: usize) -> bool {
        let is_strided = matches!(self, Self::Of(block, _) if block.layout.end_width() == 0);
        (0..self.len())
            .take(if is_strided { 1 } else { usize::MAX })
            .all(|index| self.member_len(index) == len)
    }

    fn first_cell(&self) -> Cell {
        match self {
            Self::Items(items) => items[0].cell,
            Self::Of(block, range) => block.cell(range.start),
        }
    }

    #[inline(always)]
    fn for_each_cell(&self, mut visit: impl FnMut(Cell)) {
        match self {
            Self::Items(items) => {
                for item in *items {
                    visit(item.cell);
                }
            }
            Self::Of(block, range) => {
                for index in range.clone() {
                    visit(block.cell(index));
                }
            }
        }
    }

    /// One bit for each plain format that holds all of its cells.
    fn plain_formats(&self) -> u8 {
        match self {
            Self::Items(items) if !items.iter().all(|item| item.cell.is_plain()) => 0,
            Self::Items(items) => {
                CellFormat::all_that_fit(items.iter().map(|item| item.cell.score.as_double()))
            }
            Self::Of(block, range) => match block.layout.format {
                _ if range.is_empty() => CellFormat::ALL,
                CellFormat::I16 | CellFormat::I32 | CellFormat::U32 => CellFormat::all_that_fit(
                    [range.start, range.end - 1].into_iter().map(|index| block.plain_score(index)),
                ),
                CellFormat::F64 => {
                    CellFormat::all_that_fit(range.clone().map(|index| block.plain_score(index)))
                }
                _ if !range.clone().all(|index| block.cell(index).is_plain()) => 0,
                _ => CellFormat::all_that_fit(range.clone().map(|index| block.score(index).as_double())),
            },
        }
    }

    /// Writes where each member ends, given where the first starts.
    fn write_ends(&self, offset: usize, ends: &mut [[u8; 2]]) {
        let mut put = |index: usize, end: usize| ends[index] = (end as u16).to_le_bytes();
        match self {
            Self::Items(items) => {
                let mut end = offset;
                for (index, item) in items.iter().enumerate() {
                    end += item.member.len();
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

    /// Writes at the start of both columns, and returns the bytes of its members.
    fn write_members(&self, fingerprints: &mut [u8], members: &mut [u8]) -> usize {
        match self {
            Self::Items(items) => items.iter().zip(fingerprints).fold(0, |offset, (item, fingerprint)| {
                *fingerprint = item.signature.fingerprint;
                members[offset..][..item.member.len()].copy_from_slice(item.member);
                offset + item.member.len()
            }),
            Self::Of(block, range) => {
                let [own_fingerprints, _, own_members] = block.columns(range.clone());
                fingerprints[..range.len()].copy_from_slice(own_fingerprints);
                members[..own_members.len()].copy_from_slice(own_members);
                own_members.len()
            }
        }
    }

    /// Writes its cells from `at` on among a block's bytes.
    fn write_cells(&self, format: CellFormat, packing: Option<Packing>, bytes: &mut [u8], mut at: usize) {
        match (self, packing) {
            (Self::Of(block, range), _)
                if block.layout.format == format && packing.is_none_or(|it| it == block.packing()) =>
            {
                let [_, cells, _] = block.columns(range.clone());
                bytes[at..][..cells.len()].copy_from_slice(cells);
            }
            (_, Some(packing)) => self.for_each_cell(
                #[inline(always)]
                |cell| {
                    packing.write_cell(cell, bytes, at);
                    at += format.width();
                },
            ),
            (_, None) => self.for_each_cell(
                #[inline(always)]
                |cell| {
                    format.write(cell.score.as_double(), &mut bytes[at..]);
                    at += format.width();
                },
            ),
        }
    }
}

/// The tightest packing, or one as tight that a part has already, whose cells then need only be copied.
fn choose_packing(parts: &[Part<'_>], fits_any_score: bool) -> (CellFormat, Packing) {
    let mut filled = parts.iter().filter(|part| part.len() > 0).peekable();
    let mut survey = Survey::new(filled.peek().expect("some cell is not plain").first_cell());
    filled.for_each(|part| match part {
        Part::Of(block, range) if block.layout.format.is_packed() => survey.add_packed(*block, range.clone()),
        _ => part.for_each_cell(|cell| survey.add(cell)),
    });
    match (survey.finish(fits_any_score), parts) {
        ((format, _), [Part::Of(block, _)]) if block.layout.format == format => (format, block.packing()),
        (tightest, _) => tightest,
    }
}

impl<'a> Draft<'a> {
    pub fn new(parts: &'a [Part<'a>]) -> Self {
        let first = parts.iter().find(|part| part.len() > 0);
        let first_len = first.map_or(0, |part| part.member_len(0));
        let member_len = parts.iter().all(|part| part.has_only_members_of(first_len)).then_some(first_len);
        let position = match parts {
            [Part::Items([item])] if first_len > LONG_MEMBER_BYTES => Some(item.signature.position),
            _ => None,
        };
        let formats = parts.iter().fold(CellFormat::ALL, |formats, part| formats & part.plain_formats());
        let (format, packing) = match CellFormat::narrowest(formats) {
            Some(format) => (format, None),
            None => {
                // A long member is re-scored in place.
                let (format, packing) = choose_packing(parts, position.is_some());
                (format, Some(packing))
            }
        };
        let layout = Layout::new(parts.iter().map(Part::len).sum(), format, member_len);
        let layout = if position.is_some() { layout.with_position() } else { layout };
        let size = layout.members_at() + parts.iter().map(Part::member_bytes).sum::<usize>();
        Self { parts, layout, packing, position, size }
    }

    /// `bytes` has room for its size.
    pub fn write(&self, bytes: &mut [u8]) {
        let (layout, format) = (self.layout, self.layout.format);
        layout.write(bytes);
        let (fingerprints, rest) = bytes[HEADER_BYTES..].split_at_mut(layout.count);
        let (ends, rest) = rest.split_at_mut(layout.cells_at() - layout.ends_at());
        let members = &mut rest[layout.count * format.width()..];
        let (mut index, mut offset) = (0, 0);
        for part in self.parts {
            if layout.end_width() != 0 {
                part.write_ends(offset, &mut ends.as_chunks_mut().0[index..]);
            }
            offset += part.write_members(&mut fingerprints[index..], &mut members[offset..]);
            index += part.len();
        }
        if let Some(position) = self.position {
            ends[..size_of_val(&position)].copy_from_slice(&position.to_le_bytes());
        }
        if let Some(packing) = self.packing {
            packing.write(ends.last_chunk_mut().expect("the layout has room for it"));
        }
        self.parts.iter().fold(0, |index, part| {
            part.write_cells(format, self.packing, bytes, layout.cell_at(index));
            index + part.len()
        });
    }
}
