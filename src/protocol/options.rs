use std::cmp::Ordering;

/// A direction through a sorted set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// Lowest score first, ties by member bytes.
    #[default]
    Ascending,
    /// The exact reverse.
    Descending,
}

/// One end of a sorted set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// The lowest scores.
    Lowest,
    /// The highest scores.
    Highest,
}

impl End {
    /// The direction that starts at this end.
    pub fn inward(self) -> Order {
        match self {
            Self::Lowest => Order::Ascending,
            Self::Highest => Order::Descending,
        }
    }
}

/// When a score or an expiry is replaced: every valid mix of NX, XX, GT and LT.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Condition {
    /// Unconditionally.
    #[default]
    Always,
    /// NX.
    IfAbsent,
    /// XX.
    IfPresent,
    /// GT.
    IfGreater,
    /// LT.
    IfLess,
    /// XX GT.
    IfPresentAndGreater,
    /// XX LT.
    IfPresentAndLess,
}

impl Condition {
    /// Whether something absent may be added.
    #[inline]
    pub fn adds(self) -> bool {
        !matches!(self, Self::IfPresent | Self::IfPresentAndGreater | Self::IfPresentAndLess)
    }

    /// Whether something present may be replaced, given how the new compares with the old.
    #[inline]
    pub fn replaces(self, new_to_old: Ordering) -> bool {
        match self {
            Self::Always | Self::IfPresent => true,
            Self::IfAbsent => false,
            Self::IfGreater | Self::IfPresentAndGreater => new_to_old.is_gt(),
            Self::IfLess | Self::IfPresentAndLess => new_to_old.is_lt(),
        }
    }

    /// Whether an expiry may be set. No expiry counts as absent for NX and XX, and as infinite for GT and LT.
    #[inline]
    pub fn replaces_expiry(self, old_ms: Option<i64>, new_ms: i64) -> bool {
        match old_ms {
            Some(old_ms) => self.replaces(new_ms.cmp(&old_ms)),
            None => self.adds() && self != Self::IfGreater,
        }
    }
}

/// How sorted sets are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// Members of any source.
    Union,
    /// Members of every source.
    Intersection,
    /// Members of the first source alone, with their scores.
    Difference,
}

/// How a member's weighted scores become one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Aggregate {
    /// Their sum.
    #[default]
    Sum,
    /// The least.
    Min,
    /// The greatest.
    Max,
    /// The sum of the weights of the sources that hold it.
    Count,
}

/// The unit and origin of a time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TimeKind {
    /// Milliseconds from now.
    #[default]
    InMilliseconds,
    /// Seconds from now.
    InSeconds,
    /// Unix time in milliseconds.
    AtMilliseconds,
    /// Unix time in seconds.
    AtSeconds,
}

impl TimeKind {
    /// `time` as Unix milliseconds, unless that overflows.
    pub fn to_unix_ms(self, time: i64, now_ms: i64) -> Option<i64> {
        match self {
            Self::InMilliseconds => time.checked_add(now_ms),
            Self::InSeconds => time.checked_mul(1000)?.checked_add(now_ms),
            Self::AtMilliseconds => Some(time),
            Self::AtSeconds => time.checked_mul(1000),
        }
    }

    /// Converts a future Unix time to this kind. Seconds are rounded to the nearest.
    pub fn express(self, unix_ms: i64, now_ms: i64) -> i64 {
        let seconds = |ms: i64| ms / 1000 + i64::from(ms % 1000 >= 500);
        match self {
            Self::InMilliseconds => unix_ms - now_ms,
            Self::InSeconds => seconds(unix_ms - now_ms),
            Self::AtMilliseconds => unix_ms,
            Self::AtSeconds => seconds(unix_ms),
        }
    }
}

/// When a string is stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SetCondition {
    /// Unconditionally.
    #[default]
    Always,
    /// NX.
    IfAbsent,
    /// XX.
    IfPresent,
    /// IFEQ: only if the key holds the expected bytes.
    IfEqual,
    /// IFNE: unless the key holds the expected bytes.
    IfNotEqual,
    /// IFDEQ: only if its XXH3 hash is the expected 16 hex digits.
    IfDigestEqual,
    /// IFDNE: unless its XXH3 hash is the expected 16 hex digits.
    IfDigestNotEqual,
}

/// What storing a string replies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SetAnswer {
    /// OK, or null if the condition failed.
    #[default]
    Status,
    /// The old value, or null.
    Previous,
    /// 1 if stored, else 0.
    Stored,
}

/// An administrative command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is named after its command")]
pub enum Topic {
    Info,
    Client,
    Command,
    Config,
    Slowlog,
    Script,
    Memory,
    Object,
    Time,
    Save,
    Bgsave,
    Lastsave,
    Shutdown,
    Cluster,
    Function,
    Acl,
    Pubsub,
    Role,
    Hotkeys,
    Sentinel,
}

impl Topic {
    /// The Redis command.
    pub fn command(self) -> &'static str {
        match self {
            Self::Info => "info",
            Self::Client => "client",
            Self::Command => "command",
            Self::Config => "config",
            Self::Slowlog => "slowlog",
            Self::Script => "script",
            Self::Memory => "memory",
            Self::Object => "object",
            Self::Time => "time",
            Self::Save => "save",
            Self::Bgsave => "bgsave",
            Self::Lastsave => "lastsave",
            Self::Shutdown => "shutdown",
            Self::Cluster => "cluster",
            Self::Function => "function",
            Self::Acl => "acl",
            Self::Pubsub => "pubsub",
            Self::Role => "role",
            Self::Hotkeys => "zl.hotkeys",
            Self::Sentinel => "sentinel",
        }
    }
}
