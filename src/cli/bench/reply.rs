//! What a reply must be, in terms that all protocols share: how many values it holds, and the last of them.

use crate::protocol::{Entry, Score, Shaped, ValueKind, Visitor};
use crate::sbe::Response;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Last<Text> {
    Nothing,
    Number(f64),
    Text(Text),
}

/// A summary of a reply that is not an error. A null is not counted as a value.
#[derive(Clone, Copy)]
pub struct Gist<'a> {
    pub values: usize,
    pub last: Last<&'a [u8]>,
}

#[derive(Clone, Debug, Default)]
pub struct Expect {
    pub values: Option<usize>,
    pub last: Option<Last<Vec<u8>>>,
    /// The reply is only the count of a transaction's replies, which follow.
    pub opens_transaction: bool,
}

impl Expect {
    #[inline]
    pub fn is_met_by(&self, gist: Gist<'_>) -> bool {
        let has_last = |wanted: &Last<Vec<u8>>| match (wanted, gist.last) {
            (Last::Number(wanted), Last::Number(number)) => *wanted == number,
            (Last::Number(wanted), Last::Text(text)) => {
                str::from_utf8(text).is_ok_and(|text| text.parse() == Ok(*wanted))
            }
            (Last::Text(wanted), Last::Text(text)) => wanted == text,
            _ => false,
        };
        self.values.is_none_or(|values| values == gist.values) && self.last.as_ref().is_none_or(has_last)
    }
}

impl<'a> Gist<'a> {
    fn number(values: usize, number: f64) -> Self {
        Self { values, last: Last::Number(number) }
    }

    fn text(values: usize, text: Option<&'a [u8]>) -> Self {
        Self { values, last: text.map_or(Last::Nothing, Last::Text) }
    }

    /// Entries, after `leading` other values.
    fn entries(leading: usize, entries: &[Entry<'_>]) -> Self {
        let last = entries.last().map_or(Last::Nothing, |entry| Last::Number(entry.score.get()));
        Self { values: leading + 2 * entries.len(), last }
    }

    /// Counts an SBE reply as its RESP form is counted.
    #[inline]
    pub fn of(response: Response<'a>) -> Self {
        match response {
            Response::Null(_) => Self::text(0, None),
            Response::Ok(_) => Self::text(1, Some(b"OK")),
            Response::Status(reply) => Self::text(1, Some(reply.text)),
            Response::Bytes(reply) => Self::text(1, Some(reply.value)),
            Response::Integer(reply) => Self::number(1, reply.value as f64),
            Response::Exec(reply) => Self::number(1, reply.replies as f64),
            Response::Score(reply) => Self::number(1, reply.score.get()),
            Response::Rank(reply) => Self::number(2, reply.score.get()),
            Response::Scores(reply) => Self::text(reply.scores.iter().flatten().count(), None),
            Response::Values(reply) => {
                Self::text(reply.values.iter().filter(|value| value.found).count(), None)
            }
            Response::Pairs(reply) => Self::text(2 * reply.pairs.len(), None),
            Response::StreamId(_) => Self::text(1, None),
            Response::StreamEntries(reply) => Self::text(
                reply.entries.len() + 2 * reply.fields.len(),
                reply.fields.last().map(|field| field.value),
            ),
            Response::Streams(reply) => {
                let keys = reply.entries.chunk_by(|a, b| a.key == b.key).count();
                Self::text(
                    keys + reply.entries.len() + 2 * reply.fields.len(),
                    reply.fields.last().map(|field| field.value),
                )
            }
            Response::Members(reply) => Self::text(reply.members.len(), reply.members.last().copied()),
            Response::Entries(reply) => Self::entries(0, reply.entries),
            Response::Popped(reply) => Self::entries(1, reply.entries),
            Response::Around(reply) => Self::entries(1, reply.entries),
            Response::Standings(reply) => Self::text(
                3 * reply.standings.iter().filter(|standing| standing.score.is_some()).count(),
                None,
            ),
            Response::Stats(reply) => {
                let last = reply.quantiles.last().copied().flatten();
                Self::number(4 + reply.quantiles.len(), last.map_or(f64::NAN, Score::get))
            }
            Response::Buckets(reply) => Self::text(5 * reply.buckets.len() + reply.quantiles.len(), None),
            Response::Value(reply) => {
                let is_value = |kind| {
                    !matches!(kind, ValueKind::Nil | ValueKind::Array | ValueKind::Set | ValueKind::Map)
                };
                let values = reply.nodes.iter().filter(|node| is_value(node.kind)).count();
                match reply.nodes.last() {
                    Some(node) if node.kind == ValueKind::Integer => {
                        Self::number(values, node.integer as f64)
                    }
                    node => Self::text(values, node.map(|node| node.bytes)),
                }
            }
            other => {
                let mut gist = Self::text(0, None);
                other.walk(&mut gist);
                gist
            }
        }
    }
}

/// Counts the values of a reply that only the schema defines.
impl Visitor for Gist<'_> {
    fn list(&mut self, _: usize) {}

    fn record(&mut self, _: &'static [&'static str]) {}

    fn null(&mut self) {}

    fn integer(&mut self, value: i64) {
        self.real(value as f64);
    }

    fn real(&mut self, value: f64) {
        *self = Self::number(self.values + 1, value);
    }

    fn bytes(&mut self, _: &[u8]) {
        *self = Self::text(self.values + 1, None);
    }
}
