//! A block: consecutive entries of a set, in order, column by column.
//!
//! ```text
//! | count u8 | format u8 | cells at u16 | stride u32 | fingerprints | member ends u16 | packing | cells | members |
//! ```
//!
//! Only packed cells have a [`Packing`].
//!
//! When all members have one length, `stride` holds it and the ends are left out. A member that exceeds a
//! block's [`Capacity`] sits alone, so that nothing else copies it. A lone long member has its hash
//! position stored in the place of the ends, so that it is never hashed again.

use super::format::CellFormat;
use super::packing::Packing;

const POSITION_BYTES: usize = size_of::<u32>();
pub const HEADER_BYTES: usize = 8;
/// The stride of a block whose members differ in length.
pub const VARIED: u32 = u32::MAX;

/// What the header says, from which every column's place follows.
#[derive(Clone, Copy)]
pub struct Layout {
    pub count: usize,
    pub format: CellFormat,
    cells_at: usize,
    pub stride: u32,
}

impl Layout {
    pub const EMPTY: Self = Self { count: 0, format: CellFormat::I16, cells_at: 0, stride: 0 };

    /// `member_len` is that of every member, if they have one.
    pub fn new(count: usize, format: CellFormat, member_len: Option<usize>) -> Self {
        let layout = Self {
            count: 0,
            format,
            cells_at: HEADER_BYTES + packing_bytes(format),
            stride: member_len.map_or(VARIED, |len| len as u32),
        };
        layout.with_count(count)
    }

    #[inline(always)]
    pub fn with_count(self, count: usize) -> Self {
        let each = 1 + self.end_width();
        Self { count, cells_at: self.cells_at + count * each - self.count * each, ..self }
    }

    /// The same for a lone member, with room for its hash position.
    pub fn with_position(self) -> Self {
        Self { cells_at: self.cells_at + POSITION_BYTES, ..self }
    }

    #[inline(always)]
    pub fn has_position(self) -> bool {
        self.count == 1 && self.cells_at == HEADER_BYTES + 1 + POSITION_BYTES + packing_bytes(self.format)
    }

    #[inline(always)]
    pub fn read(bytes: &[u8]) -> Self {
        let &[count, format, low, high, stride @ ..] =
            bytes.first_chunk::<HEADER_BYTES>().expect("a block has a header");
        Self {
            count: count.into(),
            format: CellFormat(format),
            cells_at: u16::from_le_bytes([low, high]).into(),
            stride: u32::from_le_bytes(stride),
        }
    }

    #[inline(always)]
    pub fn write(self, bytes: &mut [u8]) {
        let header = bytes.first_chunk_mut::<HEADER_BYTES>().expect("a block has a header");
        header[..2].copy_from_slice(&[self.count as u8, self.format.0]);
        header[2..4].copy_from_slice(&(self.cells_at as u16).to_le_bytes());
        header[4..].copy_from_slice(&self.stride.to_le_bytes());
    }

    /// Whether a member can be added without a new layout. An empty block always gets a new one, since its
    /// first member may be too long for the column of ends.
    #[inline(always)]
    pub fn accepts(self, member: &[u8]) -> bool {
        self.count > 0
            && !self.has_position()
            && (self.stride == VARIED || self.stride as usize == member.len())
    }

    /// The bytes that each entry has in the column of member ends.
    #[inline]
    pub fn end_width(self) -> usize {
        if self.stride == VARIED { 2 } else { 0 }
    }

    #[inline]
    pub fn ends_at(self) -> usize {
        HEADER_BYTES + self.count
    }

    #[inline]
    pub fn cells_at(self) -> usize {
        self.cells_at
    }

    #[inline(always)]
    pub fn cell_at(self, index: usize) -> usize {
        self.cells_at + index * self.format.width()
    }

    #[inline]
    pub fn members_at(self) -> usize {
        self.cell_at(self.count)
    }
}

#[inline(always)]
fn packing_bytes(format: CellFormat) -> usize {
    if format.is_packed() { Packing::BYTES } else { 0 }
}
