//! SBE frames to and from requests and replies, over the codecs that sbe-tool generates.

mod frame;
pub(crate) mod header;
pub mod message;
mod request;
mod twin;
mod writer;

#[doc(hidden)]
pub use frame::{Frame, Shape, Template, frame_length};
pub use message::Response;
#[doc(hidden)]
pub use request::{decode_request, encode_request};
#[doc(hidden)]
pub use writer::{SbeWriter, check_doubles};

/// sbe-tool's output. Its decoders trust their input, so they only ever see a checked [`Frame`].
#[allow(warnings, missing_docs, clippy::all, reason = "generated")]
#[doc(hidden)]
pub mod codecs {
    include!(concat!(env!("OUT_DIR"), "/codecs.rs"));
}

/// The schema that this build speaks.
pub const SCHEMA_XML: &str = include_str!("../../schema/zedline.xml");
