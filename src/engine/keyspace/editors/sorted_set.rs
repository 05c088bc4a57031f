//! Changes to a sorted set, recorded for undoing and for observers, and with its members' leases kept in step.

use std::ops::{Deref, Range};

use crate::engine::keyspace::changes::{Change, Recorder};
use crate::engine::keyspace::leases::token_score;
use crate::protocol::{Error, ErrorCode, Order, Score, SetKind};
use crate::zset::{Columns, Row, SortedSet, Update};

/// More removed entries than this are recorded as a set, which takes less memory.
const MAX_SINGLY_RECORDED: usize = 64;

/// A sorted set that is being changed.
pub struct SetEditor<'a> {
    set: &'a mut SortedSet,
    tokens: Option<&'a mut SortedSet>,
    recorder: Option<Recorder<'a>>,
    has_changed: bool,
}

#[inline(never)]
fn record_entry(
    recorder: &mut Recorder<'_>,
    member: &[u8],
    [old, new]: [Option<Columns>; 2],
    rank: Option<usize>,
) {
    let member = recorder.copy(member);
    recorder.push(Change::Entry { member, old, new, rank: rank.map(|rank| rank as u32) });
}

#[inline(never)]
fn record_removal(recorder: &mut Recorder<'_>, set: &SortedSet, ranks: Range<usize>) {
    let (first, rows) = (ranks.start, set.entries(ranks, Order::Ascending).rows());
    if rows.len() > MAX_SINGLY_RECORDED {
        return recorder.push(Change::Entries(SortedSet::from_rows(set.kind(), rows), first));
    }
    // Each has that rank once those before it are gone.
    let rank = set.kind().fifo().map(|_| first);
    rows.for_each(|Row { member, columns }| record_entry(recorder, member, [Some(columns), None], rank));
}

/// A member's rank, where its score and its bytes would not tell its place.
#[inline]
fn fifo_rank(set: &SortedSet, member: &[u8]) -> Option<usize> {
    set.kind().fifo().and_then(|_| set.rank(member)).map(|(rank, _)| rank)
}

/// An error if the set is of another kind. An empty set, which stands for a missing key, is of any.
#[inline]
pub fn check_kind(set: &SortedSet, kind: SetKind) -> Result<(), Error> {
    if set.kind() == kind || set.is_empty() {
        return Ok(());
    }
    let text = format!("the sorted set's kind is {}, not {}", set.kind().name(), kind.name());
    Err(Error::new(ErrorCode::WrongType, text))
}

/// Gives a member a score, or with `None` removes it.
pub(in crate::engine::keyspace) fn put_score(set: &mut SortedSet, member: &[u8], score: Option<Score>) {
    if score.is_some() { _ = set.update(member, |_| score) } else { _ = set.remove(member) }
}

/// Returns whether that changed anything.
#[inline(never)]
fn replace_token(
    tokens: &mut SortedSet,
    member: &[u8],
    new: Option<Score>,
    recorder: &mut Option<Recorder<'_>>,
) -> bool {
    let old = tokens.score(member);
    if old == new {
        return false;
    }
    if let Some(recorder) = recorder {
        let member = recorder.copy(member);
        recorder.push(Change::Token { member, old });
    }
    put_score(tokens, member, new);
    true
}

impl<'a> SetEditor<'a> {
    #[inline(always)]
    pub(in crate::engine::keyspace) fn new(
        set: &'a mut SortedSet,
        tokens: Option<&'a mut SortedSet>,
        recorder: Option<Recorder<'a>>,
    ) -> Self {
        Self { set, tokens, recorder, has_changed: false }
    }

    #[inline(always)]
    pub(in crate::engine::keyspace) fn has_changed(&self) -> bool {
        self.has_changed
    }

    #[inline(always)]
    pub(in crate::engine::keyspace) fn is_recorded(&self) -> bool {
        self.recorder.is_some()
    }

    /// Makes a new set one of this kind, and refuses an existing set of another.
    #[inline]
    pub fn state_kind(&mut self, kind: SetKind) -> Result<(), Error> {
        if self.set.is_empty() {
            *self.set = SortedSet::new(kind);
        }
        check_kind(self.set, kind)
    }

    /// Calls `decide` with a member's columns, and stores those that it returns, if any. The score must be one
    /// that the set's kind has admitted. A write ends the member's lease even if nothing is different.
    #[inline(always)]
    pub fn put(&mut self, member: &[u8], decide: impl FnOnce(Option<Columns>) -> Option<Columns>) -> Update {
        if self.recorder.is_none() && self.tokens.is_none() {
            let update = self.set.put(member, decide);
            self.has_changed |= update != Update::Unchanged;
            return update;
        }
        let (update, was_written) = self.write(member, decide);
        if was_written {
            self.set_token(member, None);
        }
        update
    }

    /// Gives an empty set a few rows at once, where that is quicker than putting each. Returns whether it did.
    #[inline]
    pub fn fill<'r>(&mut self, rows: impl ExactSizeIterator<Item = Row<'r>>) -> bool {
        debug_assert!(self.set.is_empty());
        if self.recorder.is_some() || self.tokens.is_some() {
            return false;
        }
        let Some(set) = SortedSet::from_few(self.set.kind(), rows) else { return false };
        (*self.set, self.has_changed) = (set, true);
        true
    }

    /// The same as [`put`](Self::put) for its score alone: it keeps its value and its expiry.
    #[inline(always)]
    pub fn update(&mut self, member: &[u8], decide: impl FnOnce(Option<Score>) -> Option<Score>) -> Update {
        self.put(member, |old| {
            Some(Columns { score: decide(old.map(|old| old.score))?, ..old.unwrap_or_default() })
        })
    }

    /// Changes the expiry of a member, if it is there. It keeps its lease.
    pub fn set_expiry(&mut self, member: &[u8], expiry_ms: Option<i64>) {
        self.write(member, |old| Some(Columns { expiry_ms, ..old? }));
    }

    /// Changes the value of the entry at an ascending rank. It keeps its lease.
    #[inline]
    pub fn set_value(&mut self, rank: usize, value: f64) {
        if let Some(recorder) = &mut self.recorder {
            let Row { member, columns } = self.set.row(rank);
            let rank = self.set.kind().fifo().map(|_| rank);
            record_entry(recorder, member, [Some(columns), Some(Columns { value, ..columns })], rank);
        }
        self.has_changed = true;
        self.set.set_value(rank, value);
    }

    /// Gives a member a score and a token. The set must [allow leases](crate::engine::Keyspace::allow_leases).
    pub fn lease(&mut self, member: &[u8], score: Score, token: u64) {
        self.update(member, |_| Some(score));
        self.set_token(member, token_score(token));
    }

    /// Whether this is a member's current token.
    pub fn has_token(&self, member: &[u8], token: u64) -> bool {
        self.tokens
            .as_ref()
            .and_then(|tokens| tokens.score(member))
            .is_some_and(|it| Some(it) == token_score(token))
    }

    /// Removes a member, and returns whether it was there.
    #[inline(always)]
    pub fn remove(&mut self, member: &[u8]) -> bool {
        if let Some(recorder) = &mut self.recorder {
            let Some(old) = self.set.get(member) else { return false };
            record_entry(recorder, member, [Some(old), None], fifo_rank(self.set, member));
        }
        if self.tokens.is_some() {
            self.set_token(member, None);
        }
        let is_removed = self.set.remove(member);
        self.has_changed |= is_removed;
        is_removed
    }

    /// Removes the entries at some ascending ranks.
    #[inline(always)]
    pub fn remove_range(&mut self, ranks: Range<usize>) {
        if ranks.is_empty() {
            return;
        }
        if let Some(recorder) = &mut self.recorder {
            record_removal(recorder, self.set, ranks.clone());
        }
        if let Some(tokens) = self.tokens.as_mut().filter(|tokens| !tokens.is_empty()) {
            for entry in self.set.entries(ranks.clone(), Order::Ascending) {
                replace_token(tokens, entry.member, None, &mut self.recorder);
            }
        }
        self.has_changed = true;
        self.set.remove_range(ranks);
    }

    /// Stores the same entries more tightly.
    pub fn repack(&mut self, density: f64) {
        self.set.repack(density);
    }

    /// Returns also whether a member that was there was written.
    #[inline(never)]
    fn write(
        &mut self,
        member: &[u8],
        decide: impl FnOnce(Option<Columns>) -> Option<Columns>,
    ) -> (Update, bool) {
        let (mut states, mut rank) = ([None; 2], None);
        let needs_rank = self.recorder.is_some() && self.set.kind().fifo().is_some();
        let update = self.set.put_noting_rank(member, needs_rank.then_some(&mut rank), |old| {
            states = [old, decide(old)];
            states[1]
        });
        if update != Update::Unchanged {
            self.has_changed = true;
            if let Some(recorder) = &mut self.recorder {
                record_entry(recorder, member, states, rank);
            }
        }
        (update, states.iter().all(Option::is_some))
    }

    fn set_token(&mut self, member: &[u8], token: Option<Score>) {
        if let Some(tokens) = &mut self.tokens {
            self.has_changed |= replace_token(tokens, member, token, &mut self.recorder);
        }
    }
}

impl Deref for SetEditor<'_> {
    type Target = SortedSet;

    #[inline(always)]
    fn deref(&self) -> &SortedSet {
        self.set
    }
}
