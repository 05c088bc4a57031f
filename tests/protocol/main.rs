//! The SBE protocol as other languages and older clients see it.
//! `.ci/steps/generated-clients` runs the tests in `python/`, and everything that needs Java.
#![cfg(feature = "server")]

#[path = "../service/harness/mod.rs"]
mod harness;
#[path = "../support/mod.rs"]
mod support;

mod codegen;
mod conversations;
mod evolution;
mod integers;

/// Version 1 of the schema without its descriptions. It never changes.
const VERSION_1: &str = include_str!("../data/conversations/v1/schema.xml");
