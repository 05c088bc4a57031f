//! The log, snapshots, history and recovery. `docs/storage.md` gives the formats and the reasoning.
//!
//! Nothing here reads a clock, and all files are reached through [`Disk`]. The server runs each writer on a
//! thread of its own, and a simulation runs them step by step on a disk that fails.

mod budget;
mod chain;
mod directory;
mod disk;
mod header;
mod history;
mod listing;
pub mod log;
mod names;
pub mod new_directory;
mod recovery;
mod restore;
pub mod snapshot;
mod spare;

pub use budget::Usage;
pub use directory::{Directory, map_file};
pub use disk::{Contents, Disk, DiskFile, Room, Source};
pub use header::{FORMAT, Flaw, Header, Link};
pub use history::History;
pub use names::Name;
pub use recovery::{Damage, Recovery, Replay};
pub use restore::{Moment, format_time, rewind};
pub use spare::{Claim, Spare};
