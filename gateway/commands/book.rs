//! Kinds of set, values, and the commands of an order book.

use crate::gateway::row::Command;

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
];
