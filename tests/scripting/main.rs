//! Lua scripts: their results, their effects and their limits.
#![cfg(feature = "server")]

mod commands;
mod conformance;
mod harness;
mod integers;
mod limits;
#[path = "../support/mod.rs"]
mod support;
mod undo;
