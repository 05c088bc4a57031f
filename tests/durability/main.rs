//! The log, snapshots and recovery: on a simulated disk, and in the real program.
#![cfg(feature = "server")]

#[path = "../support/mod.rs"]
mod support;

mod capture;
mod damage;
mod digest;
mod fake_disk;
mod fuzzing;
mod hostile;
mod node;
mod program;
mod simulation;
