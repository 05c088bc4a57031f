//! Fixed limits. Past one, a request gets an error that names it and changes nothing.

use super::{Error, ErrorCode};

/// A size that requests may not exceed.
#[derive(Clone, Copy, Debug)]
pub struct SizeLimit {
    /// The largest size allowed.
    pub max: usize,
    complaint: &'static str,
}

impl SizeLimit {
    /// For bytes from a trusted source.
    pub const NONE: Self = limit(u32::MAX as usize - 1, "frame exceeds the limit of 4 GiB");

    /// Fails if `size` is past the limit.
    #[inline]
    pub fn check(&self, size: usize) -> Result<(), Error> {
        if size <= self.max { Ok(()) } else { Err(self.error()) }
    }

    /// The error that names the limit.
    #[cold]
    pub fn error(&self) -> Error {
        Error::new(ErrorCode::Limit, self.complaint)
    }
}

const fn limit(max: usize, complaint: &'static str) -> SizeLimit {
    SizeLimit { max, complaint }
}

/// The latest expiry that a member can be given, in Unix milliseconds. It is Redis's for a hash's field.
pub const LATEST_MEMBER_EXPIRY_MS: i64 = (1 << 46) - 1;

/// Bytes in a key.
pub const KEY: SizeLimit = limit(64 << 10, "key exceeds the limit of 64 KiB");
/// Bytes in a member, a string, or a hash's field or value.
pub const VALUE: SizeLimit = limit(64 << 20, "member or value exceeds the limit of 64 MiB");
/// Bytes in one request.
pub const REQUEST: SizeLimit = limit(512 << 20, "request exceeds the limit of 512 MiB");
/// Bytes in an inline RESP request.
pub const INLINE_REQUEST: SizeLimit = limit(64 << 10, "too big inline request, the limit is 64 KiB");
/// Bytes in a request before authentication.
pub const UNAUTHENTICATED_REQUEST: SizeLimit =
    limit(16 << 10, "request exceeds the limit of 16 KiB before authentication");
/// Words in a RESP request before authentication.
pub const UNAUTHENTICATED_WORDS: SizeLimit =
    limit(10, "request exceeds the limit of 10 words before authentication");
/// Bytes in one reply.
pub const REPLY: SizeLimit = limit(1 << 30, "reply would exceed the limit of 1 GiB");
/// Bytes that one transaction queues.
pub const TRANSACTION: SizeLimit = limit(1 << 30, "transaction exceeds the limit of 1 GiB");
/// Bytes in a glob pattern.
pub const PATTERN: SizeLimit = limit(64 << 10, "pattern exceeds the limit of 64 KiB");
/// Entries in one `ZL.WATCH`.
pub const WATCHED_ENTRIES: SizeLimit = limit(1000, "a watch exceeds the limit of 1000 entries");
/// `ZL.WATCH`es on one connection.
pub const WATCHES: SizeLimit = limit(1024, "connection exceeds the limit of 1024 watches");
/// Keys in one `ZL.FEED`.
pub const FEED_KEYS: SizeLimit = limit(10_000, "a feed exceeds the limit of 10000 keys");
/// Bytes in a channel's name.
pub const CHANNEL: SizeLimit = limit(64 << 10, "channel exceeds the limit of 64 KiB");
/// Bytes in the messages of one request, with those that wait to go to other nodes.
pub const HELD_MESSAGES: SizeLimit = limit(512 << 20, "unsent messages exceed the limit of 512 MiB");
/// Bytes in a client's or its library's name, which are not counted among its buffers.
pub const CLIENT_NAME: SizeLimit = limit(4 << 10, "client or library name exceeds the limit of 4 KiB");
/// Names in one `COMMAND INFO` or `DOCS`. The reply is hundreds of times as large as the request.
pub const DESCRIBED_COMMANDS: SizeLimit = limit(1024, "request exceeds the limit of 1024 command names");
