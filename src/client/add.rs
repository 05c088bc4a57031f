//! The options of ZL.ADD.

use std::time::Duration;

use super::arguments::milliseconds;
use crate::protocol::{Condition, NewEntry, SetKind, Write};

/// How [`zl_add`](super::Commands::zl_add) writes its entries. A [`SetKind`] alone serves as one.
///
#[doc = example!()]
/// # use std::time::Duration;
/// # use zedline::client::{Add, Client, Commands, Condition, SetKind};
/// # let mut client = Client::connect(url)?;
/// let best_today = Add::to(SetKind::FifoDescending).condition(Condition::IfGreater);
/// client.zl_add("board", best_today.expiring_in(Duration::from_secs(86_400)), [("ada", 120.0)])?;
/// # Ok::<(), zedline::client::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Add {
    kind: Option<SetKind>,
    condition: Condition,
    count_changed: bool,
    expires_in_ms: Option<u64>,
}

impl Add {
    /// To a set of whatever kind it has. A missing key becomes an ordinary set, whose scores are doubles.
    pub const ANY_KIND: Self =
        Self { kind: None, condition: Condition::Always, count_changed: false, expires_in_ms: None };

    /// To a set of this kind. A missing key is created with it, and a set of another kind is an error.
    pub const fn to(kind: SetKind) -> Self {
        Self { kind: Some(kind), ..Self::ANY_KIND }
    }

    /// Writes only the entries that meet a condition.
    pub const fn condition(self, condition: Condition) -> Self {
        Self { condition, ..self }
    }

    /// Counts the entries whose score or value changed, besides the new ones.
    pub const fn count_changed(self) -> Self {
        Self { count_changed: true, ..self }
    }

    /// The entries that are written expire after this long.
    pub fn expiring_in(self, duration: Duration) -> Self {
        Self { expires_in_ms: Some(milliseconds(duration)), ..self }
    }

    #[inline]
    pub(super) fn request<'a>(
        self,
        key: &'a [u8],
        entries: &'a [NewEntry<'a>],
        increment: bool,
    ) -> Write<'a> {
        let Self { kind, condition, count_changed, expires_in_ms } = self;
        Write::Insert { key, entries, kind, condition, count_changed, increment, expires_in_ms }
    }
}

impl From<SetKind> for Add {
    fn from(kind: SetKind) -> Self {
        Self::to(kind)
    }
}
