//! Every request, borrowed from the buffer that it arrived in. `schema/zedline.xml` describes each field.
#![expect(missing_docs, reason = "the schema is the reference for fields")]

use super::policy::InTransaction;
use super::{Aggregate, Operation, Order, Read, Score, SetAnswer, SetCondition, TimeKind, Topic, Write};

pub(super) type Bytes<'a> = &'a [u8];
pub(super) type List<'a> = &'a [&'a [u8]];

/// A request, by what it may touch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Request<'a> {
    Read(Read<'a>),
    Write(Write<'a>),
    Control(Control<'a>),
}

/// A request about the connection or the server, or one that runs other requests.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(clippy::manual_non_exhaustive, reason = "the hidden variants are real, and only Redis sends them")]
pub enum Control<'a> {
    /// The SBE handshake.
    Handshake {
        user: Bytes<'a>,
        password: Bytes<'a>,
        client_name: Bytes<'a>,
        /// Whether to refuse requests about all keys if this node has only one shard of several.
        whole_cluster: Option<bool>,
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
    Feed {
        keys: List<'a>,
        after: Bytes<'a>,
    },
    Unfeed,
    Publish {
        channel: Bytes<'a>,
        payload: Bytes<'a>,
    },
    Subscribe {
        channels: List<'a>,
        are_patterns: bool,
    },
    Unsubscribe {
        channels: List<'a>,
        are_patterns: bool,
    },
    WaitForReplicas {
        replicas: u64,
        block_ms: u64,
    },
    ExportAll,
    ExportKey {
        key: Bytes<'a>,
    },
    ExportPart,
    Digest,
    /// RESP's REPLCONF: whether it says `rdb-only 1`, and whether it says `capa eof`.
    #[doc(hidden)]
    Replconf {
        wants_dump_only: bool,
        accepts_end_mark: bool,
    },
    /// RESP's SYNC.
    #[doc(hidden)]
    Sync,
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

impl Request<'_> {
    /// What it does between MULTI and EXEC.
    #[doc(hidden)]
    #[inline]
    pub fn in_transaction(&self) -> InTransaction {
        if let Self::Control(control) = self { control.policy().0 } else { InTransaction::Queued }
    }

    /// Whether a script may call it.
    #[doc(hidden)]
    #[inline]
    pub fn runs_in_scripts(&self) -> bool {
        if let Self::Control(control) = self { control.policy().1 } else { true }
    }
}

impl Control<'_> {
    /// What it does in a transaction, and whether a script may call it. A script may not change the connection,
    /// the settings or the loaded scripts.
    fn policy(&self) -> (InTransaction, bool) {
        use InTransaction::{Queued, Refused, Runs};
        use Topic::*;
        match self {
            Self::Multi | Self::Exec | Self::Discard | Self::Watch { .. } | Self::Quit | Self::Reset => {
                (Runs, false)
            }
            Self::Handshake { .. } | Self::Hello { .. } | Self::WatchTop { .. } | Self::UnwatchTop { .. } => {
                (Refused, false)
            }
            Self::Feed { .. }
            | Self::Unfeed
            | Self::ExportAll
            | Self::ExportKey { .. }
            | Self::ExportPart
            | Self::Digest
            | Self::Replconf { .. }
            | Self::Sync => (Refused, false),
            Self::Ping | Self::Echo { .. } | Self::Select { .. } => (Queued, true),
            Self::Publish { .. } | Self::WaitForReplicas { .. } => (Queued, true),
            Self::Subscribe { .. } | Self::Unsubscribe { .. } => (Queued, false),
            Self::Auth { .. } | Self::ReplicaReads { .. } | Self::SlotMap | Self::Unwatch | Self::Eval(_) => {
                (Queued, false)
            }
            Self::Operate { topic, arguments } => match topic {
                Acl if arguments.first().is_some_and(|it| it.eq_ignore_ascii_case(b"load")) => {
                    (Refused, false)
                }
                Save | Shutdown => (Refused, false),
                Time | Info | Command | Memory | Object | Lastsave | Slowlog | Cluster | Pubsub => {
                    (Queued, true)
                }
                Client | Config | Script | Function | Bgsave | Acl | Role | Hotkeys | Sentinel => {
                    (Queued, false)
                }
            },
        }
    }
}

/// An entry to write, which may have a value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NewEntry<'a> {
    /// The member.
    pub member: &'a [u8],
    /// Its score.
    pub score: Score,
    /// A finite number. `None` keeps the value, which is 0 for a new member.
    pub value: Option<f64>,
}

impl<'a> NewEntry<'a> {
    /// Its member and its score.
    #[inline]
    pub fn entry(self) -> super::Entry<'a> {
        super::Entry { score: self.score, member: self.member }
    }
}
