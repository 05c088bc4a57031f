//! One struct per message of the schema, in the protocol's types. `src/codegen/bindings` writes them.

use bumpalo::Bump;

use super::codecs::{self, Decoder as _, Encoder as _, Writer as _, flag::Flag};
use super::frame::{Frame, GROUP_HEADER_BYTES, LENGTH_BYTES, Shape, Template, append_frame};
use super::twin;
use crate::protocol::{self, Error, Score, Shaped, Visitor};

/// A message of the schema, without its correlation id.
#[doc(hidden)]
pub trait Message<'a>: Sized {
    /// The id in its header.
    const TEMPLATE_ID: u16;

    /// Reads a frame with this template id. Lists go to `scratch`; bytes stay in the frame.
    fn decode(frame: &Frame<'a>, scratch: &'a Bump) -> Result<Self, Error>;

    /// Appends the message as a frame.
    #[inline]
    fn encode(&self, correlation_id: u64, out: &mut Vec<u8>) {
        self.encode_as(self.needs_twins(), correlation_id, out);
    }

    /// Appends it with its twins or without.
    fn encode_as(&self, has_twins: bool, correlation_id: u64, out: &mut Vec<u8>);

    /// False if its doubles alone carry its scores, so that the twins can be left out.
    fn needs_twins(&self) -> bool;

    /// Whether a field that has no twin holds a score that needs one.
    fn would_round(&self) -> bool;

    /// Visits the members that are keys, a destination first.
    fn for_each_key(&self, visit: impl FnMut(&'a [u8]));

    /// Visits the members that may become data.
    fn for_each_stored(&self, visit: impl FnMut(&'a [u8]));
}

/// A reply, as the result of a client's method.
#[doc(hidden)]
pub trait ReplyKind: 'static {
    /// Its only member, or else the whole message.
    type Body<'a>;

    /// `None` for another reply.
    fn body(response: Response<'_>) -> Option<Self::Body<'_>>;
}

/// A type that is encoded as `W`. Decoding fails for an invalid `W`, such as a NaN score.
trait Wire<W>: Sized {
    fn from_wire(wire: W) -> Option<Self>;
    fn to_wire(self) -> W;
}

macro_rules! travels_as_itself {
    ($($number:ty),*) => {$(
        impl Wire<$number> for $number {
            #[inline]
            fn from_wire(wire: Self) -> Option<Self> {
                Some(wire)
            }

            #[inline]
            fn to_wire(self) -> Self {
                self
            }
        }
    )*};
}

travels_as_itself!(u16, u64, i64, f64);

impl Wire<f64> for Score {
    #[inline]
    fn from_wire(wire: f64) -> Option<Self> {
        Self::new(wire)
    }

    #[inline]
    fn to_wire(self) -> f64 {
        twin::double(self)
    }
}

impl Wire<Flag> for bool {
    #[inline]
    fn from_wire(wire: Flag) -> Option<Self> {
        (wire != Flag::NullVal).then_some(wire == Flag::Yes)
    }

    #[inline]
    fn to_wire(self) -> Flag {
        if self { Flag::Yes } else { Flag::No }
    }
}

impl<W, T: Wire<W>> Wire<Option<W>> for Option<T> {
    #[inline]
    fn from_wire(wire: Option<W>) -> Option<Self> {
        wire.map_or(Some(None), |wire| T::from_wire(wire).map(Some))
    }

    #[inline]
    fn to_wire(self) -> Option<W> {
        self.map(T::to_wire)
    }
}

#[cold]
fn bad_field(name: &str) -> Error {
    Error::invalid(format!("field '{name}' is NaN or not a value of its enum"))
}

include!(concat!(env!("OUT_DIR"), "/messages.rs"));
