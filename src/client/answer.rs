//! What each command returns. A plain type stands for itself, an `Option` is `None` for a null reply, and
//! each type here stands for a value that borrows from the client.

use super::{Error, Result};
use crate::protocol::{Entry, Lookup, Pair, Score, SlotHolder, Standing, Value};
use crate::sbe::Response;
use crate::sbe::message::ReplyKind;
pub use crate::sbe::message::{
    AroundReply, EntryPageReply, MemberPageReply, PoppedReply, StatsReply, WatchPush as Push,
};

/// A kind of reply.
pub trait Answer: 'static {
    /// What the caller gets.
    type Value<'a>;

    /// `None` if the reply is of another kind.
    fn from_response(response: Response<'_>) -> Option<Self::Value<'_>>;
}

#[inline]
pub(super) fn read<A: Answer>(response: Response<'_>) -> Result<A::Value<'_>> {
    A::from_response(response).ok_or_else(|| Error::malformed("it is not of the kind that the request has"))
}

macro_rules! answers {
    ($($answer:ty => $value:ty { $($pattern:pat => $result:expr),* })*) => {$(
        impl Answer for $answer {
            type Value<'a> = $value;

            #[inline]
            fn from_response(response: Response<'_>) -> Option<Self::Value<'_>> {
                match response {
                    $($pattern => Some($result),)*
                    _ => None,
                }
            }
        }
    )*};
}

macro_rules! borrowed_answers {
    ($($(#[$doc:meta])* $answer:ident => $value:ty { $($arms:tt)* })*) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        pub enum $answer {}

        answers!($answer => $value { $($arms)* });
    )*};
}

answers! {
    () => () { Response::Ok(_) => () }
    bool => bool { Response::Integer(reply) => reply.value != 0 }
    i64 => i64 { Response::Integer(reply) => reply.value }
    u64 => u64 { Response::Integer(reply) => reply.value.try_into().ok()? }
    f64 => f64 { Response::Score(reply) => reply.score.get() }
    (u64, f64) => (u64, f64) { Response::Rank(reply) => (reply.rank, reply.score.get()) }
    Ttl => Ttl {
        Response::Integer(reply) => match reply.value {
            -2 => Ttl::NoKey,
            -1 => Ttl::Never,
            ms => Ttl::In(std::time::Duration::from_millis(ms.try_into().ok()?)),
        }
    }
    Value => Value {
        Response::Value(reply) => Value::from_nodes(reply.nodes)?,
        Response::Ok(_) => Value::Status("OK".to_owned()),
        Response::Null(_) => Value::Nil,
        Response::Status(reply) => Value::Status(String::from_utf8_lossy(reply.text).into_owned()),
        Response::Integer(reply) => Value::Integer(reply.value),
        Response::Bytes(reply) => Value::Bytes(reply.value.to_vec())
    }
}

borrowed_answers! {
    /// `&[u8]`.
    Bytes => &'a [u8] { Response::Bytes(reply) => reply.value }
    /// `&str`.
    Word => &'a str { Response::Status(reply) => str::from_utf8(reply.text).ok()? }
    /// `&[&[u8]]`: members or keys.
    Members => &'a [&'a [u8]] { Response::Members(reply) => reply.members }
    /// A slice of [`Entry`].
    Entries => &'a [Entry<'a>] { Response::Entries(reply) => reply.entries }
    /// A slice with a [`Score`] or `None` for each member asked.
    Scores => &'a [Option<Score>] { Response::Scores(reply) => reply.scores }
    /// A slice with a [`Lookup`] for each key or field asked.
    Lookups => &'a [Lookup<'a>] { Response::Values(reply) => reply.values }
    /// A slice of [`Pair`].
    Pairs => &'a [Pair<'a>] { Response::Pairs(reply) => reply.pairs }
    /// A slice with a [`Standing`] for each member asked.
    Standings => &'a [Standing] { Response::Standings(reply) => reply.standings }
    /// A [`MemberPageReply`].
    MemberPage => MemberPageReply<'a> { Response::MemberPage(reply) => reply }
    /// An [`EntryPageReply`].
    EntryPage => EntryPageReply<'a> { Response::EntryPage(reply) => reply }
    /// A [`PoppedReply`].
    Popped => PoppedReply<'a> { Response::Popped(reply) => reply }
    /// An [`AroundReply`].
    Around => AroundReply<'a> { Response::Around(reply) => reply }
    /// A [`StatsReply`].
    Stats => StatsReply<'a> { Response::Stats(reply) => reply }
    /// A slice of [`SlotHolder`].
    SlotHolders => &'a [SlotHolder<'a>] { Response::SlotMap(reply) => reply.holders }
    /// A [`Push`].
    Pushed => Push<'a> { Response::Push(push) => push }
}

/// Any [`Response`].
#[derive(Debug)]
pub enum Any {}

impl Answer for Any {
    type Value<'a> = Response<'a>;

    #[inline]
    fn from_response(response: Response<'_>) -> Option<Response<'_>> {
        Some(response)
    }
}

/// A reply of the schema stands for its only member, or else for itself.
impl<K: ReplyKind> Answer for K {
    type Value<'a> = K::Body<'a>;

    #[inline]
    fn from_response(response: Response<'_>) -> Option<Self::Value<'_>> {
        K::body(response)
    }
}

impl<A: Answer> Answer for Option<A> {
    type Value<'a> = Option<A::Value<'a>>;

    #[inline]
    fn from_response(response: Response<'_>) -> Option<Self::Value<'_>> {
        match response {
            Response::Null(_) => Some(None),
            response => A::from_response(response).map(Some),
        }
    }
}

/// When a key expires.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ttl {
    /// The key does not exist.
    NoKey,
    /// It has no expiry.
    Never,
    /// After this long.
    In(std::time::Duration),
}
