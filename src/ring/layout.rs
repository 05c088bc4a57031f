//! Where things are in the shared file. Every field is a little-endian 64-bit word.
//!
//! ```text
//! byte 0     "ZLRING01"                    8     the nonce, if the file was offered by its path
//!      128   the server is asleep          256   the client is asleep
//!      384   lines of requests read        512   lines of replies read
//!      640   the request ring, then the reply ring: each the same power of two of 64-byte lines
//!
//! a record   | length | that many bytes, padded to the end of a line |
//! ```
//!
//! The control words are 128 bytes apart because processors fetch lines in pairs.

pub const MAGIC: u64 = u64::from_le_bytes(*b"ZLRING01");
#[cfg(feature = "server")]
pub const NONCE_BYTE: u64 = 8;
pub const WORD_BYTES: usize = 8;
pub const LINE_WORDS: usize = 8;
pub const LINE_BYTES: usize = LINE_WORDS * WORD_BYTES;
const CONTROL_WORDS: usize = 2 * LINE_WORDS;
const RINGS_AT: usize = 5 * CONTROL_WORDS;
const MIN_RING_LINES: usize = 4;
/// The most that a record takes, with its length. Small records let the reader start while the writer goes on.
pub const MAX_RECORD_BYTES: usize = 4096;

/// One of the two parties.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Reads requests and writes replies.
    Server,
    /// Writes requests and reads replies.
    Client,
}

/// The words that belong to one side, by index.
#[derive(Clone, Copy)]
pub struct Places {
    pub asleep: usize,
    pub lines_read: usize,
    /// The start of the ring that it reads.
    pub ring: usize,
}

impl Side {
    pub(super) fn other(self) -> Self {
        if self == Self::Server { Self::Client } else { Self::Server }
    }

    pub(super) fn places(self, ring_lines: usize) -> Places {
        let index = self as usize;
        Places {
            asleep: (1 + index) * CONTROL_WORDS,
            lines_read: (3 + index) * CONTROL_WORDS,
            ring: RINGS_AT + index * ring_lines * LINE_WORDS,
        }
    }
}

/// The size of a file whose rings have this many lines each.
pub const fn file_words(ring_lines: usize) -> usize {
    RINGS_AT + 2 * ring_lines * LINE_WORDS
}

/// The lines of each ring in a file of this size; `None` if no layout has that size.
pub fn ring_lines(words: usize) -> Option<usize> {
    let lines = words.checked_sub(RINGS_AT)? / (2 * LINE_WORDS);
    (lines.is_power_of_two() && lines >= MIN_RING_LINES && file_words(lines) == words).then_some(lines)
}

/// The lines that a record of `length` bytes takes.
#[inline]
pub const fn record_lines(length: usize) -> usize {
    (WORD_BYTES + length).div_ceil(LINE_BYTES)
}
