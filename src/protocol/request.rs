//! Every request, borrowed from the buffer that it arrived in. `schema/zedline.xml` describes each field.
#![expect(missing_docs, reason = "the schema is the reference for fields")]

use super::{
    Aggregate, Condition, End, Entry, Error, LexRange, Operation, Order, Score, ScoreRange, Selection,
    SetAnswer, SetCondition, Span, TimeKind, Topic, limits,
};

type Bytes<'a> = &'a [u8];
type List<'a> = &'a [&'a [u8]];

/// A request, by what it may touch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Request<'a> {
    Read(Read<'a>),
    Write(Write<'a>),
    Control(Control<'a>),
}

/// A request that leaves the data as it is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Read<'a> {
    Card { key: Bytes<'a> },
    Score { key: Bytes<'a>, member: Bytes<'a> },
    Scores { key: Bytes<'a>, members: List<'a> },
    Rank { key: Bytes<'a>, member: Bytes<'a>, order: Order, with_score: bool },
    Count { key: Bytes<'a>, range: ScoreRange },
    LexCount { key: Bytes<'a>, range: LexRange<'a> },
    Range { key: Bytes<'a>, selection: Selection<'a>, with_scores: bool },
    RandomMembers { key: Bytes<'a>, take: Option<i64>, with_scores: bool },
    ScanSortedSet { key: Bytes<'a>, cursor: u64, page_size: u64, pattern: Bytes<'a>, with_scores: bool },
    SortedSetMemory { key: Bytes<'a> },
    Standings { key: Bytes<'a>, order: Order, members: List<'a> },
    Around { key: Bytes<'a>, order: Order, member: Bytes<'a>, before: u64, after: u64 },
    Stats { key: Bytes<'a>, range: ScoreRange, quantiles: &'a [Score] },
    Combine { combination: Combination<'a>, with_scores: bool },
    IntersectionSize { keys: List<'a>, stop_at: u64 },
    Exists { keys: List<'a> },
    Type { key: Bytes<'a> },
    ScanKeys { cursor: u64, page_size: u64, pattern: Bytes<'a>, type_name: Bytes<'a> },
    Keys { pattern: Bytes<'a> },
    KeyCount,
    Ttl { key: Bytes<'a>, time_kind: TimeKind },
    Get { key: Bytes<'a> },
    GetMany { keys: List<'a> },
    StringLength { key: Bytes<'a> },
    Field { key: Bytes<'a>, field: Bytes<'a> },
    Fields { key: Bytes<'a>, fields: List<'a> },
    HasField { key: Bytes<'a>, field: Bytes<'a> },
    FieldCount { key: Bytes<'a> },
    AllFields { key: Bytes<'a> },
}

/// A request that may change the data. Its effect depends only on the data and the time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Write<'a> {
    Add { key: Bytes<'a>, entries: &'a [Entry<'a>], condition: Condition, count_changed: bool },
    Increment { key: Bytes<'a>, member: Bytes<'a>, increment: Score, condition: Condition },
    Remove { key: Bytes<'a>, members: List<'a> },
    RemoveSpan { key: Bytes<'a>, span: Span<'a> },
    Pop { key: Bytes<'a>, end: End, take: Option<u64> },
    PopFirst { keys: List<'a>, end: End, take: Option<u64>, block_ms: Option<u64> },
    PopByScore { key: Bytes<'a>, end: End, range: ScoreRange, take: u64 },
    PopDue { key: Bytes<'a>, take: u64, lease_ms: Option<u64>, block_ms: Option<u64> },
    AddCapped { key: Bytes<'a>, entries: &'a [Entry<'a>], condition: Condition, keep: End, cap: u64 },
    Window { key: Bytes<'a>, member: Bytes<'a>, now: Score, window: Score, capacity: u64 },
    Optimize { key: Bytes<'a>, density: Option<Score> },
    StoreRange { destination: Bytes<'a>, key: Bytes<'a>, selection: Selection<'a> },
    StoreCombination { destination: Bytes<'a>, combination: Combination<'a> },
    Delete { keys: List<'a> },
    Rename { key: Bytes<'a>, destination: Bytes<'a>, if_absent: bool },
    Copy { key: Bytes<'a>, destination: Bytes<'a>, replace: bool },
    Flush,
    Expire { key: Bytes<'a>, time: i64, time_kind: TimeKind, condition: Condition },
    Persist { key: Bytes<'a> },
    SetString(SetString<'a>),
    Take { key: Bytes<'a> },
    IncrementString { key: Bytes<'a>, increment: i64 },
    SetFields { key: Bytes<'a>, pairs: &'a [Pair<'a>], if_absent: bool },
    RemoveFields { key: Bytes<'a>, fields: List<'a> },
    IncrementField { key: Bytes<'a>, field: Bytes<'a>, increment: i64 },
}

/// A request about the connection or the server, or one that runs other requests.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Control<'a> {
    /// The SBE handshake.
    Handshake {
        user: Bytes<'a>,
        password: Bytes<'a>,
        client_name: Bytes<'a>,
    },
    /// RESP's HELLO, with the user and password if it has them.
    Hello {
        version: Option<i64>,
        credentials: Option<[Bytes<'a>; 2]>,
        client_name: Option<Bytes<'a>>,
    },
    Auth {
        user: Bytes<'a>,
        password: Bytes<'a>,
    },
    Ping,
    Echo {
        payload: Bytes<'a>,
    },
    /// RESP's SELECT.
    Select {
        database: i64,
    },
    Quit,
    Reset,
    ReplicaReads {
        allow: bool,
    },
    SlotMap,
    Operate {
        topic: Topic,
        arguments: List<'a>,
    },
    Multi,
    Exec,
    Discard,
    Watch {
        keys: List<'a>,
    },
    Unwatch,
    Eval(Eval<'a>),
    WatchTop {
        key: Bytes<'a>,
        order: Order,
        take: u64,
    },
    UnwatchTop {
        key: Bytes<'a>,
    },
}

/// A union, intersection or difference.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Combination<'a> {
    pub operation: Operation,
    pub aggregate: Aggregate,
    pub sources: &'a [Source<'a>],
}

/// An input of a [`Combination`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Source<'a> {
    pub key: Bytes<'a>,
    pub weight: Score,
}

/// A field of a hash with its value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pair<'a> {
    pub name: Bytes<'a>,
    pub value: Bytes<'a>,
}

/// SET with all its options.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SetString<'a> {
    pub key: Bytes<'a>,
    pub value: Bytes<'a>,
    pub time: Option<i64>,
    pub time_kind: TimeKind,
    pub keep_ttl: bool,
    pub condition: SetCondition,
    pub expected: Bytes<'a>,
    pub answer: SetAnswer,
}

/// A script to run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Eval<'a> {
    pub script: Bytes<'a>,
    pub by_digest: bool,
    pub read_only: bool,
    pub keys: List<'a>,
    pub arguments: List<'a>,
}

impl<'a> Request<'a> {
    /// Calls `visit` with every key that the request names, a destination first.
    #[inline(always)]
    pub fn for_each_key(&self, mut visit: impl FnMut(Bytes<'a>)) {
        use {Control as C, Read as R, Write as W};
        match *self {
            Self::Read(
                R::Card { key }
                | R::Score { key, .. }
                | R::Scores { key, .. }
                | R::Rank { key, .. }
                | R::Count { key, .. }
                | R::LexCount { key, .. }
                | R::Range { key, .. }
                | R::RandomMembers { key, .. }
                | R::ScanSortedSet { key, .. }
                | R::SortedSetMemory { key }
                | R::Standings { key, .. }
                | R::Around { key, .. }
                | R::Stats { key, .. }
                | R::Type { key }
                | R::Ttl { key, .. }
                | R::Get { key }
                | R::StringLength { key }
                | R::Field { key, .. }
                | R::Fields { key, .. }
                | R::HasField { key, .. }
                | R::FieldCount { key }
                | R::AllFields { key },
            )
            | Self::Write(
                W::Add { key, .. }
                | W::Increment { key, .. }
                | W::Remove { key, .. }
                | W::RemoveSpan { key, .. }
                | W::Pop { key, .. }
                | W::PopByScore { key, .. }
                | W::PopDue { key, .. }
                | W::AddCapped { key, .. }
                | W::Window { key, .. }
                | W::Optimize { key, .. }
                | W::Expire { key, .. }
                | W::Persist { key }
                | W::SetString(SetString { key, .. })
                | W::Take { key }
                | W::IncrementString { key, .. }
                | W::SetFields { key, .. }
                | W::RemoveFields { key, .. }
                | W::IncrementField { key, .. },
            )
            | Self::Control(C::WatchTop { key, .. } | C::UnwatchTop { key }) => visit(key),
            Self::Read(R::IntersectionSize { keys, .. } | R::Exists { keys } | R::GetMany { keys })
            | Self::Write(W::PopFirst { keys, .. } | W::Delete { keys })
            | Self::Control(C::Watch { keys } | C::Eval(Eval { keys, .. })) => {
                keys.iter().copied().for_each(visit)
            }
            Self::Write(
                W::StoreRange { destination, key, .. }
                | W::Rename { key, destination, .. }
                | W::Copy { key, destination, .. },
            ) => [destination, key].into_iter().for_each(visit),
            Self::Read(R::Combine { combination, .. }) => {
                combination.sources.iter().for_each(|source| visit(source.key))
            }
            Self::Write(W::StoreCombination { destination, combination }) => {
                visit(destination);
                combination.sources.iter().for_each(|source| visit(source.key));
            }
            Self::Control(C::Operate { topic: Topic::Memory | Topic::Object, arguments: [_, key, ..] }) => {
                visit(key)
            }
            Self::Read(R::ScanKeys { .. } | R::Keys { .. } | R::KeyCount)
            | Self::Write(W::Flush)
            | Self::Control(_) => {}
        }
    }

    /// The first key that [`for_each_key`](Self::for_each_key) visits.
    #[inline(always)]
    pub fn first_key(&self) -> Option<Bytes<'a>> {
        let mut first = None;
        self.for_each_key(|key| _ = first.get_or_insert(key));
        first
    }

    /// Checks the keys, and whatever would be stored, against their limits.
    /// No request of at most [`limits::KEY`] bytes can fail this.
    pub fn check_sizes(&self) -> Result<(), Error> {
        let mut longest_key = 0;
        self.for_each_key(|key| longest_key = longest_key.max(key.len()));
        limits::KEY.check(longest_key)?;
        let Self::Write(write) = self else { return Ok(()) };
        let longest_value = match *write {
            Write::Add { entries, .. } | Write::AddCapped { entries, .. } => {
                entries.iter().map(|entry| entry.member.len()).max()
            }
            Write::SetFields { pairs, .. } => {
                pairs.iter().map(|pair| pair.name.len().max(pair.value.len())).max()
            }
            Write::Increment { member: value, .. }
            | Write::Window { member: value, .. }
            | Write::IncrementField { field: value, .. }
            | Write::SetString(SetString { value, .. }) => Some(value.len()),
            _ => None,
        };
        limits::VALUE.check(longest_value.unwrap_or(0))
    }
}

impl Write<'_> {
    /// Whether it can add data, and so is refused when memory is full.
    pub fn may_grow(&self) -> bool {
        !matches!(
            self,
            Self::Remove { .. }
                | Self::RemoveSpan { .. }
                | Self::Pop { .. }
                | Self::PopFirst { .. }
                | Self::PopByScore { .. }
                | Self::PopDue { .. }
                | Self::Optimize { .. }
                | Self::Delete { .. }
                | Self::Rename { .. }
                | Self::Flush
                | Self::Expire { .. }
                | Self::Persist { .. }
                | Self::Take { .. }
                | Self::RemoveFields { .. }
        )
    }
}
