//! Moving entries between sorted sets.

use crate::gateway::row::Command;

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
];
