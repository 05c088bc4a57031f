//! What a client must know about a request to send it safely.

use crate::protocol::{Control, Request, Topic};

/// The properties of one request, or the union of those of several.
#[derive(Clone, Copy, Debug, Default)]
pub struct RequestFlags {
    /// Whether running it twice could differ from running it once.
    pub writes: bool,
    /// Whether the server may hold back its reply, and all later ones, for any time.
    pub may_block: bool,
    /// Whether it changes its connection in a way that another connection would lack.
    pub is_stateful: bool,
    /// Whether it opens, ends or guards a transaction, and so binds the requests around it to its connection.
    pub is_transactional: bool,
    /// Whether it would change what other callers' requests mean on a connection that they share.
    pub is_exclusive: bool,
    /// Whether it is a `WaitForReplicas`, which every shard must answer.
    pub awaits_replicas: bool,
}

impl RequestFlags {
    #[inline]
    pub fn of(request: &Request<'_>) -> Self {
        match request {
            // A read that waits may ask for what comes next, so a repeat could skip something.
            Request::Read(read) if read.policy().wait.is_some() => {
                Self { writes: true, may_block: true, ..Self::default() }
            }
            Request::Read(_) => Self::default(),
            Request::Write(write) => {
                Self { writes: true, may_block: write.policy().wait.is_some(), ..Self::default() }
            }
            Request::Control(control) => Self::of_control(control),
        }
    }

    fn of_control(control: &Control<'_>) -> Self {
        use Control::*;
        let reads = Self::default();
        let stateful = Self { is_stateful: true, ..reads };
        let exclusive = Self { is_exclusive: true, ..stateful };
        match control {
            Ping | Echo { .. } | SlotMap | Operate { topic: Topic::Time | Topic::Info, .. } => reads,
            Eval(script) if script.read_only => reads,
            Digest => Self { may_block: true, ..reads },
            WaitForReplicas { .. } => Self { may_block: true, awaits_replicas: true, ..reads },
            Watch { .. } => Self { is_transactional: true, ..stateful },
            Unwatch | WatchTop { .. } | UnwatchTop { .. } | Feed { .. } | Unfeed => stateful,
            Subscribe { .. } | Unsubscribe { .. } => stateful,
            Multi | Discard => Self { is_transactional: true, ..exclusive },
            Exec => Self { writes: true, is_transactional: true, ..exclusive },
            Handshake { .. } | Auth { .. } | ReplicaReads { .. } | Reset | Quit => exclusive,
            ExportAll | ExportKey { .. } | ExportPart => Self { writes: true, ..exclusive },
            _ if new_name(control).is_some() => exclusive,
            _ => Self { writes: true, ..reads },
        }
    }

    #[inline]
    pub fn and(self, other: Self) -> Self {
        Self {
            writes: self.writes | other.writes,
            may_block: self.may_block | other.may_block,
            is_stateful: self.is_stateful | other.is_stateful,
            is_transactional: self.is_transactional | other.is_transactional,
            is_exclusive: self.is_exclusive | other.is_exclusive,
            awaits_replicas: self.awaits_replicas | other.awaits_replicas,
        }
    }
}

/// The name in a `CLIENT SETNAME`.
pub fn new_name<'a>(control: &Control<'a>) -> Option<&'a [u8]> {
    let Control::Operate { topic: Topic::Client, arguments: &[verb, name] } = *control else { return None };
    verb.eq_ignore_ascii_case(b"setname").then_some(name)
}
