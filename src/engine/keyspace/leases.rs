//! Lease tokens. A set from which entries have been leased keeps each one's token until that member is next
//! written or removed.

use super::{KeyId, Keyspace, Stored};
use crate::protocol::Score;
use crate::zset::SortedSet;

/// Tokens follow the clock, so that data which is restored from an earlier moment repeats none.
/// At this rate they fit a double for another century.
const TOKENS_PER_MS: u64 = 1024;

/// A sorted set that has had leases.
#[derive(Clone)]
pub struct Leased {
    /// The set itself.
    pub entries: SortedSet,
    /// The members that have a current token, each with that as its score.
    pub tokens: SortedSet,
}

impl Leased {
    pub(super) fn sets(&self) -> [&SortedSet; 2] {
        [&self.entries, &self.tokens]
    }

    pub(super) fn sets_mut(&mut self) -> [&mut SortedSet; 2] {
        [&mut self.entries, &mut self.tokens]
    }
}

/// A token as it is stored, or `None` for a number that cannot be one.
pub fn token_score(token: u64) -> Option<Score> {
    (token < 1 << 53).then(|| Score::from_integer(token as i64))
}

impl Keyspace {
    /// The last token that was given out. It is part of the data, since replay must give out the same ones.
    pub fn last_token(&self) -> u64 {
        self.last_token
    }

    /// Records that all tokens up to this one have been given out.
    pub fn use_tokens_to(&mut self, token: u64) {
        self.last_token = self.last_token.max(token);
    }

    /// Gives a sorted set the tokens that a snapshot has for it. `None` if there is no such set.
    pub fn restore_tokens(&mut self, key: &[u8], tokens: SortedSet) -> Option<()> {
        self.leased_mut(self.table.find(key)?).map(|leased| leased.tokens = tokens)
    }

    /// Gives the sorted set at `key`, if there is one, a place for tokens.
    pub(in crate::engine) fn allow_leases(&mut self, key: &[u8], now_ms: i64) {
        if let Some(id) = self.open(key, now_ms) {
            self.leased_mut(id);
        }
    }

    /// This token is unused, and so are all that follow it.
    pub(in crate::engine) fn next_token(&self, now_ms: i64) -> u64 {
        (self.last_token + 1).max(now_ms.clamp(0, 1 << 42).cast_unsigned() * TOKENS_PER_MS)
    }

    fn leased_mut(&mut self, id: KeyId) -> Option<&mut Leased> {
        let value = self.value_mut(id);
        if let Stored::SortedSet(set) = value {
            *value = Stored::Leased(Box::new(Leased {
                entries: std::mem::take(set),
                tokens: SortedSet::default(),
            }));
        }
        if let Stored::Leased(leased) = value { Some(leased) } else { None }
    }
}
