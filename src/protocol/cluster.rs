//! Hash slots, and the records in a cluster's messages.

use super::{Error, ErrorCode};

/// How many hash slots the keys are spread over.
pub const SLOTS: u16 = 16_384;

/// CRC-16/XMODEM, a byte at a time.
static CRC_TABLE: [u16; 256] = {
    let (mut table, mut step) = ([0u16; 256], 0);
    while step < 256 * 8 {
        let crc = if step % 8 == 0 { (step as u16 / 8) << 8 } else { table[step / 8] };
        table[step / 8] = (crc << 1) ^ ((crc >> 15) * 0x1021);
        step += 1;
    }
    table
};

/// The slot of a key. If the key has a hash tag, something between its first `{` and the next `}`, only
/// that counts.
#[inline]
pub fn hash_slot(key: &[u8]) -> u16 {
    let tag = key.iter().position(|&byte| byte == b'{').and_then(|open| {
        let rest = &key[open + 1..];
        rest.iter().position(|&byte| byte == b'}').filter(|&length| length > 0).map(|length| &rest[..length])
    });
    let step = |crc: u16, &byte: &u8| (crc << 8) ^ CRC_TABLE[usize::from((crc >> 8) as u8 ^ byte)];
    tag.unwrap_or(key).iter().fold(0, step) % SLOTS
}

/// A node that holds a range of slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotHolder<'a> {
    /// The first slot of the range.
    pub first_slot: u16,
    /// The last slot of the range.
    pub last_slot: u16,
    /// Whether it takes writes.
    pub is_primary: bool,
    /// `HOST:PORT` of its SBE port.
    pub address: &'a [u8],
}

/// The part of a log that one primary wrote without a break, like a term in Raft.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "server", derive(serde::Serialize, serde::Deserialize))]
pub struct Reign {
    /// Drawn at random, and never 0.
    pub reign_id: u64,
    /// The last record before it.
    pub after: u64,
}

impl Error {
    /// Sends a client to the node at `address`.
    pub fn moved(slot: u16, address: &str) -> Self {
        Self::new(ErrorCode::Moved, format!("{slot} {address}"))
    }

    /// The slot and the address, if this is a redirect.
    pub fn redirect(&self) -> Option<(u16, &str)> {
        let (slot, address) = self.text.split_once(' ').filter(|_| self.code == ErrorCode::Moved)?;
        Some((slot.parse().ok()?, address))
    }
}

#[cfg(test)]
mod tests {
    use super::hash_slot;

    #[test]
    fn slots_are_those_of_redis_cluster() {
        assert_eq!(hash_slot(b"123456789"), 0x31C3);
        assert_eq!(hash_slot(b"foo"), 12182);
        assert_eq!(hash_slot(b"a{foo}b{c}"), 12182);
        assert_eq!(hash_slot(b"a{{b}}"), hash_slot(b"{b"));
        assert_ne!(hash_slot(b"a{}{foo}"), 12182);
    }
}
