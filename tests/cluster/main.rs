//! Clusters of real servers, around a real etcd.
#![cfg(feature = "server")]

#[path = "../support/mod.rs"]
mod support;

mod checker;
mod faults;
mod harness;
mod joining;
mod load;
mod proxy;
mod replication;
mod routing;
mod tools;
