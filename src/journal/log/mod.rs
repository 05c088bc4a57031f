//! The log. The thread that owns the data appends to a [`Log`]; a [`Writer`] takes all that has gathered
//! there, and commits it with one write and one sync while the next requests run.

mod queue;
mod reader;
mod record;
mod segment;
mod space;
mod stream;
mod writer;

pub use queue::Log;
pub use reader::Reader;
pub use record::{Record, seal_records};
pub(super) use segment::Segment;
pub(super) use stream::{first_record_ms, stream_records};
pub use writer::{Commit, Writer};

/// How a segment begins.
pub const MAGIC: &[u8; 8] = b"ZEDLLOG\n";
