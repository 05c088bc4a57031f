//! Text as hashes, lists, sets and streams store it.

use crate::memory::same_bytes;
use crate::protocol::parse_integer;

/// Text that is an integer in canonical form, with no plus sign or leading zero, is always an `Integer`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Atom<'a> {
    Bytes(&'a [u8]),
    Integer(i64),
}

impl<'a> Atom<'a> {
    #[inline(always)]
    pub fn of(text: &'a [u8]) -> Self {
        let may_be_integer = matches!(text.first(), Some(b'-' | b'0'..=b'9'));
        may_be_integer.then(|| parse_integer(text)).flatten().map_or(Self::Bytes(text), Self::Integer)
    }

    /// What [`write`](Self::write) wrote.
    #[inline(always)]
    pub fn read(bytes: &'a [u8], is_integer: bool) -> Self {
        if is_integer { Self::Integer(read_integer(bytes)) } else { Self::Bytes(bytes) }
    }

    #[inline(always)]
    pub fn as_integer(self) -> Option<i64> {
        if let Self::Integer(integer) = self { Some(integer) } else { None }
    }

    #[inline(always)]
    pub fn is(self, other: Atom<'_>) -> bool {
        match (self, other) {
            (Self::Bytes(own), Atom::Bytes(other)) => same_bytes(own, other),
            (Self::Integer(own), Atom::Integer(other)) => own == other,
            _ => false,
        }
    }

    /// An integer takes as few bytes as hold it, and none if it is 0.
    #[inline]
    pub fn size(self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Integer(0) => 0,
            Self::Integer(integer) => (65 - (integer ^ integer >> 63).leading_zeros() as usize).div_ceil(8),
        }
    }

    /// Fills `room`, which has its size. An integer writes its lowest bytes, as many as `room` has.
    #[inline]
    pub fn write(self, room: &mut [u8]) {
        match self {
            Self::Bytes(bytes) => room.copy_from_slice(bytes),
            Self::Integer(integer) => {
                room.iter_mut().zip(integer.to_le_bytes()).for_each(|(to, byte)| *to = byte)
            }
        }
    }
}

/// A signed integer of up to eight bytes, the lowest first.
#[inline(always)]
pub fn read_integer(bytes: &[u8]) -> i64 {
    // Loads that overlap, since a loop over a varying length would be mispredicted.
    let len = bytes.len();
    let bits = match (bytes.first_chunk(), bytes.last_chunk()) {
        (Some(&low), Some(&high)) => {
            u64::from(u32::from_le_bytes(low)) | u64::from(u32::from_le_bytes(high)) << (8 * (len - 4))
        }
        _ if len == 0 => return 0,
        _ => [0, len / 2, len - 1].into_iter().fold(0, |bits, at| bits | u64::from(bytes[at]) << (8 * at)),
    };
    (bits << (64 - 8 * len)).cast_signed() >> (64 - 8 * len)
}
