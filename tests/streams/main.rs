//! Long replies, the buffers around them, and the keyspace's upkeep.
#![cfg(feature = "server")]

#[path = "../service/harness/mod.rs"]
mod harness;
#[path = "../support/mod.rs"]
mod support;

mod connections;
mod keyspace;
mod ranges;
mod ticks;
