//! The log, snapshots and recovery.
