use std::net::SocketAddr;

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

/// File descriptors that clients may not take, so that the log, snapshots and listeners never lack one.
pub const RESERVED_FILES: usize = 64;

/// What the operator has chosen.
#[derive(Clone)]
pub struct Settings {
    /// Writes that could add data are refused above this many bytes of it; 0 for no limit.
    pub max_memory_bytes: usize,
    /// The most that all clients' buffers may hold together.
    pub max_buffered_bytes: usize,
    /// The most that the changes kept for all feeds may take. It is read once, at the start.
    pub feed_history_bytes: usize,
    /// The most connections.
    pub max_clients: usize,
    /// Commands that take this long enter the slow log; negative for none.
    pub slowlog_threshold_us: i64,
    /// The most entries in the slow log.
    pub slowlog_max_len: usize,
    /// OBJECT ENCODING calls a set with more members than this a skiplist. It affects no storage.
    pub listpack_entries: usize,
    /// The same for the bytes in one member.
    pub listpack_value_bytes: usize,
    /// A script is stopped after this long.
    pub script_time_limit_ms: u64,
    /// What clients must know, if anything.
    pub password: Option<Password>,
    /// Where Redis clients connect.
    pub resp_address: Option<SocketAddr>,
    /// Where SBE clients connect.
    pub sbe_address: Option<SocketAddr>,
    /// How many threads serve sockets, for INFO.
    pub threads: usize,
    /// How they wait for them, for INFO.
    pub io_backend: &'static str,
    /// Nanoseconds since any fixed moment. It times commands and slices of work, and never affects data.
    pub stopwatch: fn() -> u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            max_memory_bytes: 0,
            max_buffered_bytes: usize::MAX,
            feed_history_bytes: 64 << 20,
            max_clients: 10_000,
            slowlog_threshold_us: 10_000,
            slowlog_max_len: 128,
            listpack_entries: 128,
            listpack_value_bytes: 64,
            script_time_limit_ms: 5000,
            password: None,
            resp_address: None,
            sbe_address: None,
            threads: 1,
            io_backend: "none",
            stopwatch: || 0,
        }
    }
}

impl Settings {
    /// The value of `max_buffered_bytes` for an operator's size, in which 0 means no limit.
    pub fn buffer_limit(bytes: usize) -> usize {
        // A smaller limit would close the very client that tried to raise it again.
        if bytes == 0 { usize::MAX } else { bytes.max(128 << 10) }
    }

    /// Whether the slow log's threshold is so low that each command must be timed alone.
    #[inline]
    pub(super) fn times_each_command(&self) -> bool {
        (0..1000).contains(&self.slowlog_threshold_us)
    }
}

/// A password, kept as a digest so that neither its text nor its length can leak.
#[derive(Clone)]
pub struct Password([u8; 32]);

impl Password {
    /// Any bytes will do.
    pub fn new(password: &[u8]) -> Self {
        Self(Sha256::digest(password).into())
    }

    /// Compares in constant time.
    pub fn matches(&self, attempt: &[u8]) -> bool {
        self.0.ct_eq(&Self::new(attempt).0).into()
    }
}
