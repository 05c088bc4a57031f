//! Generates clients and codecs from the schema.

pub mod annotations;
pub mod model;
pub mod python;
pub mod sbe_tool;
