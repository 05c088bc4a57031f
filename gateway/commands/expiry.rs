//! The expiry of members.

use crate::gateway::row::Command;

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
];
