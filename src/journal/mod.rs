//! The log, snapshots and recovery. `docs/storage.md` gives the formats and the reasoning.
//!
//! Nothing here starts a thread or reads a clock, and all files are reached through [`Disk`]. So the server
//! runs each writer on a thread of its own, and a simulation runs them step by step on a disk that fails.

mod directory;
mod disk;
mod header;
mod listing;
pub mod log;
mod names;
mod recovery;
pub mod snapshot;

pub use directory::{Directory, map_file};
pub use disk::{Contents, Disk, DiskFile};
pub use header::{Flaw, Header};
pub use names::{Deleted, Name, remove_older};
pub use recovery::{Damage, Recovery, Replay};
