//! A reply, arranged for showing as text or as JSON.

use crate::protocol::{Entry, Error, Lookup, Pair, Score, SlotHolder, Standing, StreamId, Value};
use crate::sbe::Response;
use crate::sbe::message::{StreamEntriesReply, StreamsReply};

pub enum Answer {
    Value(Value),
    /// The cells row by row.
    Table {
        columns: &'static [&'static str],
        cells: Vec<Value>,
    },
    /// Named parts, such as a cursor and its page.
    Parts(Vec<(&'static str, Answer)>),
    /// The replies of a transaction.
    Sequence(Vec<Answer>),
}

impl From<Value> for Answer {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

impl Answer {
    pub fn error(text: impl ToString) -> Self {
        Value::Error(text.to_string()).into()
    }

    pub fn status(text: &str) -> Self {
        Value::Status(text.into()).into()
    }

    pub fn first_error(&self) -> Option<&str> {
        match self {
            Self::Value(Value::Error(text)) => Some(text),
            Self::Sequence(answers) => answers.iter().find_map(Self::first_error),
            _ => None,
        }
    }

    /// Entries, numbered if the first one's position is known.
    pub fn entries(entries: &[Entry<'_>], first_position: Option<u64>) -> Self {
        let rows = (0..).zip(entries).flat_map(|(index, entry)| {
            let position = first_position.map(|first| whole(first + index));
            position.into_iter().chain([bytes(entry.member), score(Some(entry.score))])
        });
        let columns = &["position", "member", "score"][usize::from(first_position.is_none())..];
        Self::Table { columns, cells: rows.collect() }
    }

    /// `members` are those that the request asked about, which the reply does not repeat.
    pub fn new(response: Response<'_>, members: &[Vec<u8>]) -> Self {
        let members = members.iter().map(|member| bytes(member));
        let names = |names: &[&[u8]]| Self::from(Value::Array(names.iter().copied().map(bytes).collect()));
        // A cursor is shown as text, because JSON parsers round large integers.
        let cursor = |cursor: u64| ("cursor", Self::status(&cursor.to_string()));
        match response {
            Response::Ok(_) | Response::Hello(_) | Response::Exec(_) => Self::status("OK"),
            Response::Queued(_) => Self::status("QUEUED"),
            Response::Null(_) => Value::Nil.into(),
            Response::Error(error) => Self::error(String::from_utf8_lossy(error.text)),
            Response::Redirect(to) => {
                Self::error(Error::moved(to.slot, &String::from_utf8_lossy(to.address)))
            }
            Response::SlotMap(map) => Self::Table {
                columns: &["first", "last", "primary", "address"],
                cells: map.holders.iter().flat_map(slot_holder).collect(),
            },
            Response::Status(status) => bytes(status.text).into(),
            Response::Integer(integer) => Value::Integer(integer.value).into(),
            Response::Score(reply) => score(Some(reply.score)).into(),
            Response::Bytes(reply) => bytes(reply.value).into(),
            Response::Rank(reply) => {
                Value::map([("rank", whole(reply.rank)), ("score", score(Some(reply.score)))]).into()
            }
            Response::Scores(reply) => Self::Table {
                columns: &["member", "score"],
                cells: members
                    .zip(reply.scores)
                    .flat_map(|(member, &found)| [member, score(found)])
                    .collect(),
            },
            Response::ScoresAndValues(reply) => Self::Table {
                columns: &["member", "score", "value"],
                cells: members
                    .zip(reply.entries)
                    .flat_map(|(member, found)| {
                        [member, score(found.score), found.value.map_or(Value::Nil, Value::Real)]
                    })
                    .collect(),
            },
            Response::Standings(reply) => Self::Table {
                columns: &["member", "position", "rank", "score"],
                cells: members.zip(reply.standings).flat_map(standing).collect(),
            },
            Response::Values(reply) => Value::Array(reply.values.iter().map(lookup).collect()).into(),
            Response::Pairs(reply) => fields(reply.pairs).into(),
            Response::Members(reply) => names(reply.members),
            Response::Entries(reply) => Self::entries(reply.entries, None),
            Response::Push(push) => Self::entries(push.entries, Some(0)),
            Response::Around(reply) => Self::entries(reply.entries, Some(reply.first_position)),
            Response::MemberPage(page) => {
                Self::Parts(vec![cursor(page.cursor), ("items", names(page.members))])
            }
            Response::EntryPage(page) => {
                Self::Parts(vec![cursor(page.cursor), ("entries", Self::entries(page.entries, None))])
            }
            Response::Popped(reply) => Self::Parts(vec![
                ("key", bytes(reply.key).into()),
                ("entries", Self::entries(reply.entries, None)),
            ]),
            Response::Stats(stats) => Self::from(Value::map([
                ("count", whole(stats.size)),
                ("sum", Value::Real(stats.sum)),
                ("lowest", score(stats.lowest)),
                ("highest", score(stats.highest)),
                ("quantiles", Value::Array(stats.quantiles.iter().copied().map(score).collect())),
            ])),
            Response::Value(reply) => Value::from_nodes(reply.nodes)
                .map_or_else(|| Self::error("the reply is malformed"), Self::Value),
            Response::PairPage(page) => {
                Self::Parts(vec![cursor(page.cursor), ("fields", fields(page.pairs).into())])
            }
            Response::StreamId(id) => {
                Self::status(&StreamId { ms: id.ms, sequence: id.sequence }.to_string())
            }
            Response::StreamEntries(StreamEntriesReply { entries, fields }) => {
                stream_entries(entries.iter().map(|it| (None, it.ms, it.sequence, it.field_count)), fields)
            }
            Response::Streams(StreamsReply { entries, fields }) => stream_entries(
                entries.iter().map(|it| (Some(it.key), it.ms, it.sequence, it.field_count)),
                fields,
            ),
            other => super::shape::answer(&other),
        }
    }
}

fn bytes(bytes: &[u8]) -> Value {
    Value::Bytes(bytes.to_vec())
}

fn fields(pairs: &[Pair<'_>]) -> Value {
    Value::Map(pairs.iter().map(|pair| (bytes(pair.name), bytes(pair.value))).collect())
}

/// A table of stream entries. Each item is an entry's key if the reply has keys, the two parts of its id, and
/// the number of `pairs` that belong to it.
fn stream_entries<'a>(
    entries: impl Iterator<Item = (Option<&'a [u8]>, u64, u64, u64)>,
    mut pairs: &[Pair<'_>],
) -> Answer {
    let (mut columns, mut cells): (&[&str], _) = (&["id", "fields"], Vec::new());
    for (key, ms, sequence, field_count) in entries {
        if let Some(key) = key {
            columns = &["key", "id", "fields"];
            cells.push(bytes(key));
        }
        let own = pairs.split_off(..field_count as usize).unwrap_or_default();
        cells.extend([Value::Status(StreamId { ms, sequence }.to_string()), fields(own)]);
    }
    Answer::Table { columns, cells }
}

fn whole(number: u64) -> Value {
    Value::Integer(number as i64)
}

fn score(score: Option<Score>) -> Value {
    let integer = score.filter(|score| score.is_integer()).and_then(Score::exact_integer);
    integer.map(Value::Integer).or(score.map(|score| Value::Real(score.get()))).unwrap_or(Value::Nil)
}

fn lookup(lookup: &Lookup<'_>) -> Value {
    if lookup.found { bytes(lookup.value) } else { Value::Nil }
}

fn standing((member, standing): (Value, &Standing)) -> [Value; 4] {
    let place = |place| standing.score.map_or(Value::Nil, |_| whole(place));
    [member, place(standing.position), place(standing.shared_rank), score(standing.score)]
}

fn slot_holder(holder: &SlotHolder<'_>) -> [Value; 4] {
    let [first, last] = [holder.first_slot, holder.last_slot].map(|slot| whole(slot.into()));
    [first, last, Value::Truth(holder.is_primary), bytes(holder.address)]
}
