//! What clients can ask and what they get back, independent of any wire format.

mod append;
mod cluster;
mod digits;
mod error;
pub mod limits;
mod options;
mod reply;
mod request;
mod score;
mod selection;
mod value;

pub(crate) use append::Appender;
pub use cluster::{Reign, SLOTS, SlotHolder, hash_slot};
#[cfg(feature = "server")]
pub(crate) use digits::POWERS_OF_TEN;
pub use digits::parse_integer;
pub use error::{Error, ErrorCode, printable};
pub use options::{Aggregate, Condition, End, Operation, Order, SetAnswer, SetCondition, TimeKind, Topic};
pub use reply::{Listing, Lookup, Reply, Standing, Stats};
pub use request::{Combination, Control, Eval, Pair, Read, Request, SetString, Source, Write};
pub use score::{Entry, Score, ScoreText};
pub use selection::{LexBound, LexKind, LexRange, Limit, ScoreRange, Selection, Span};
pub use value::{Node, Value, ValueKind};
