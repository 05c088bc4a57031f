//! Stream ids, and the arguments of requests about streams.

use std::fmt;

use super::Pair;

/// The place of an entry in a stream: a Unix time in milliseconds, and a number within that millisecond.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StreamId {
    /// The Unix time in milliseconds.
    pub ms: u64,
    /// The sequence number within that millisecond.
    pub sequence: u64,
}

impl StreamId {
    /// Below every entry's id.
    pub const MIN: Self = Self { ms: 0, sequence: 0 };
    /// The greatest id.
    pub const MAX: Self = Self { ms: u64::MAX, sequence: u64::MAX };

    /// The least id above it.
    pub fn next(self) -> Option<Self> {
        self.number().checked_add(1).map(Self::from_number)
    }

    /// The greatest id below it.
    pub fn previous(self) -> Option<Self> {
        self.number().checked_sub(1).map(Self::from_number)
    }

    fn number(self) -> u128 {
        u128::from(self.ms) << 64 | u128::from(self.sequence)
    }

    fn from_number(number: u128) -> Self {
        Self { ms: (number >> 64) as u64, sequence: number as u64 }
    }
}

impl fmt::Display for StreamId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}-{}", self.ms, self.sequence)
    }
}

/// How a new entry gets its id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum IdChoice {
    /// From the clock.
    #[default]
    Automatic,
    /// The next id in a given millisecond.
    NextInMs,
    /// The request gives the whole id.
    Exact,
}

/// Which of a stream's oldest entries to remove. By default none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Trim {
    /// Those beyond this many.
    pub max_length: Option<u64>,
    /// Those below this id.
    pub min_id: StreamId,
    /// The maximum number to remove.
    pub at_most: Option<u64>,
}

/// XADD with all its options.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct NewStreamEntry<'a> {
    /// The stream.
    pub key: &'a [u8],
    /// The entry's fields, at least one.
    pub fields: &'a [Pair<'a>],
    /// How it gets its id.
    pub id_choice: IdChoice,
    /// The parts of the id that are given; the others are 0.
    pub id: StreamId,
    /// Whether to do nothing if the stream is missing.
    pub if_present: bool,
    /// What to remove afterwards.
    pub trim: Trim,
}

/// Where reading a stream starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StreamOrigin {
    /// After a given id.
    #[default]
    AfterId,
    /// After all entries that exist now.
    AfterLast,
    /// At the last entry.
    AtLast,
}

/// A stream, and where to start reading it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StreamPosition<'a> {
    /// The stream.
    pub key: &'a [u8],
    /// The time of the id to start after.
    pub ms: u64,
    /// The number of that id.
    pub sequence: u64,
    /// Where to start. Unless it is [`StreamOrigin::AfterId`], the id is 0-0.
    pub origin: StreamOrigin,
}

impl<'a> StreamPosition<'a> {
    /// The place just after an id.
    pub fn after(key: &'a [u8], StreamId { ms, sequence }: StreamId) -> Self {
        Self { key, ms, sequence, origin: StreamOrigin::AfterId }
    }

    /// Its id.
    pub fn id(&self) -> StreamId {
        StreamId { ms: self.ms, sequence: self.sequence }
    }
}
