//! What spans requests, clients and time, in memory and on a virtual clock.
#![cfg(feature = "server")]

mod harness;

mod blocking;
mod due;
mod expiry;
mod log;
mod transactions;
mod watches;
