//! What a waiting request needs of each of its keys, and whether a key has that.

use crate::database::Step;
use crate::engine::{Record, Stored};
use crate::protocol::policy::Wanted;
use crate::protocol::{Read, Request, Score, StreamId, StreamOrigin, StreamPosition, Write};

/// What a key must have. Of two needs of one kind, the lesser is met first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// An entry of a sorted set.
    Entry,
    /// One whose score, as a Unix time in milliseconds, has come.
    DueEntry,
    /// An element of a list.
    Element,
    /// An entry of a stream, with an id above this.
    After(StreamId),
}

/// Visits the keys that a request waits on: all that it names, except a destination.
pub fn for_each_need(request: &Request<'_>, wanted: Wanted, mut visit: impl FnMut(&[u8], Need)) {
    let need = match wanted {
        Wanted::AnyEntry => Need::Entry,
        Wanted::DueEntry => Need::DueEntry,
        Wanted::Element => Need::Element,
        Wanted::StreamEntry => Need::After(StreamId::MIN),
    };
    match request {
        Request::Read(Read::Streams { streams, .. }) => {
            streams.iter().for_each(|position| visit(position.key, Need::After(position.id())))
        }
        Request::Write(Write::Move { key, .. } | Write::MoveElement { key, .. }) => visit(key, need),
        _ => request.for_each_key(|key| visit(key, need)),
    }
}

pub fn value<'s>(key: &[u8], step: &'s Step<'_>) -> Option<&'s Stored> {
    step.keyspace_for(key).get(key, step.now_ms()).map(Record::value)
}

pub fn first_score(value: &Stored) -> Option<Score> {
    value.sorted_set().map(|set| set.entry(0).score)
}

/// Whether a value meets a need; `None` if it is of another type.
pub fn meets(value: &Stored, need: Need, now_ms: i64) -> Option<bool> {
    match (need, value) {
        (Need::Entry, _) => value.sorted_set().map(|_| true),
        (Need::DueEntry, _) => first_score(value).map(|first| first <= Score::from_integer(now_ms)),
        (Need::Element, Stored::List(_)) => Some(true),
        (Need::After(id), Stored::Stream(stream)) => Some(stream.newest_id() > Some(id)),
        _ => None,
    }
}

/// Whether a request must wait for a key. It need not for a key of another type, which gives an error.
pub fn lacks(need: Need, key: &[u8], step: &Step<'_>) -> bool {
    value(key, step).is_none_or(|value| meets(value, need, step.now_ms()) == Some(false))
}

/// Resolves XREAD's `$` to the stream's present last id.
pub fn pin<'a>(position: &StreamPosition<'a>, step: &Step<'_>) -> StreamPosition<'a> {
    match (position.origin, value(position.key, step)) {
        (StreamOrigin::AfterLast, Some(Stored::Stream(stream))) => {
            StreamPosition::after(position.key, stream.last_id())
        }
        (StreamOrigin::AfterLast, _) => StreamPosition::after(position.key, StreamId::MIN),
        _ => *position,
    }
}
