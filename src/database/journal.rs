//! Where the log's records go.

use std::sync::Arc;

pub use crate::journal::Claim;
use crate::journal::log::{Log, Record};
use crate::protocol::{Error, ErrorCode};

/// Takes the log's records.
pub trait Journal: Send {
    /// Takes the next record. It is safe once the database is told so.
    fn append(&mut self, sequence: u64, time_ms: i64, frames: &[u8]);

    /// Sets room aside for a next record with this many bytes of frames, before the write that needs it
    /// runs. On an error the write is refused with it.
    fn reserve(&mut self, _frame_bytes: usize, _claim: Claim) -> Result<(), Error> {
        Ok(())
    }
}

impl Journal for Arc<Log> {
    fn append(&mut self, sequence: u64, time_ms: i64, frames: &[u8]) {
        Log::append(self, Record { sequence, time_ms, frames });
    }

    fn reserve(&mut self, frame_bytes: usize, claim: Claim) -> Result<(), Error> {
        Log::reserve(self, frame_bytes, claim).map_err(|error| {
            Error::new(ErrorCode::Storage, format!("the write was refused, as the log cannot grow: {error}"))
        })
    }
}
