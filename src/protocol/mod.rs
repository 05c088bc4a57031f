//! What clients can ask and what they get back, independent of any wire format.

mod append;
mod bits;
mod cluster;
mod declare;
mod digits;
mod error;
mod kind;
pub mod limits;
mod options;
#[doc(hidden)]
pub mod policy;
mod reads;
mod reply;
mod request;
mod score;
mod selection;
mod shape;
mod side;
mod stream;
mod value;
mod writes;

pub(crate) use append::Appender;
pub use bits::{BitAction, BitOperation, Overflow};
#[doc(hidden)]
pub use cluster::Reign;
pub use cluster::{SLOTS, SlotHolder, hash_slot};
pub(crate) use declare::{by_lex, by_score, lex, scores};
#[cfg(feature = "server")]
pub(crate) use digits::POWERS_OF_TEN;
#[doc(hidden)]
pub use digits::parse_integer;
#[doc(hidden)]
pub use error::printable;
pub use error::{Error, ErrorCode};
pub use kind::SetKind;
pub use options::{Aggregate, Condition, End, Operation, Order, SetAnswer, SetCondition, TimeKind, Topic};
pub use reads::Read;
pub(crate) use reads::read_messages;
#[cfg(feature = "server")]
pub(crate) use reads::run_read;
pub use reply::{Bucket, Lookup, Standing};
#[doc(hidden)]
pub use reply::{Collection, Container, FieldListing, Listing, Reply, Stats};
pub use request::{Combination, Control, Eval, NewEntry, Pair, Request, SetString, Source};
pub use score::{Entry, Score, ScoreText};
#[cfg(feature = "server")]
pub(crate) use selection::positions;
pub use selection::{LexBound, LexKind, LexRange, Limit, ScoreRange, Selection, Span};
#[doc(hidden)]
pub use shape::{Shaped, Visitor};
pub use side::Side;
pub use stream::{IdChoice, NewStreamEntry, StreamId, StreamOrigin, StreamPosition, Trim};
pub use value::{Node, Value, ValueKind};
pub use writes::Write;
#[cfg(feature = "server")]
pub(crate) use writes::run_write;
pub(crate) use writes::write_messages;
