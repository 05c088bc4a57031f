//! The dump files of Redis and Valkey.
//!
//! ```text
//! file    = "REDIS" + 4 digits | "VALKEY" + 3 digits, record*, END, CRC-64 of all before it
//! record  = opcode and its operands | type, key, value
//! ```

mod input;
mod lzf;
mod packed;
mod read;
mod skip;
mod write;

pub(super) use read::{Filter, Omissions, read};
pub(super) use write::Writer;

use super::source::Source;

/// `redis-cli --rdb -` passes on the 40 hexadecimal digits with which a server ends a dump for a replica.
/// A dump's own last 40 bytes are never such, since END is among them.
pub(super) fn drop_replication_mark(source: &mut Source) -> std::io::Result<()> {
    source.trim_end::<40>(|end| end.iter().all(u8::is_ascii_hexdigit))
}

/// The first bytes of the records that are not keys.
mod opcode {
    /// Redis: modules' data about the next key. Valkey: a slot that is being moved here.
    pub const KEY_METADATA_OR_SLOT_IMPORT: u8 = 243;
    pub const SLOT_SIZES: u8 = 244;
    pub const FUNCTIONS: u8 = 245;
    pub const MODULE_STATE: u8 = 247;
    pub const IDLE_TIME: u8 = 248;
    pub const FREQUENCY: u8 = 249;
    pub const PROPERTY: u8 = 250;
    pub const TABLE_SIZES: u8 = 251;
    pub const EXPIRY_MS: u8 = 252;
    pub const EXPIRY_SECONDS: u8 = 253;
    pub const DATABASE: u8 = 254;
    pub const END: u8 = 255;
}

/// The first bytes of the keys that Zedline can hold. `skip` knows the others.
mod encoding {
    pub const STRING: u8 = 0;
    pub const SET_WITH_TEXT_SCORES: u8 = 3;
    pub const HASH: u8 = 4;
    pub const SET: u8 = 5;
    pub const HASH_ZIPMAP: u8 = 9;
    pub const SET_ZIPLIST: u8 = 12;
    pub const HASH_ZIPLIST: u8 = 13;
    pub const HASH_LISTPACK: u8 = 16;
    pub const SET_LISTPACK: u8 = 17;
}

/// The two families number their newer records differently.
#[derive(Clone, Copy, PartialEq)]
enum Family {
    Redis,
    Valkey,
}

fn checksum() -> crc_fast::Digest {
    crc_fast::Digest::new(crc_fast::CrcAlgorithm::Crc64Redis)
}

/// A little-endian integer of one to eight bytes, with its sign.
fn signed(bytes: &[u8]) -> i64 {
    let mut wide = [0; 8];
    wide[8 - bytes.len()..].copy_from_slice(bytes);
    i64::from_le_bytes(wide) >> (64 - 8 * bytes.len())
}
