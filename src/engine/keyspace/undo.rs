//! Savepoints: the writes since one can be undone, from the record of what they changed.

use foldhash::HashSet;

use super::changes::{Change, Position, copied_texts};
use super::editors::put_score;
use super::{Keyspace, Stored, Stream};
use crate::protocol::{Order, Pair, StreamId};
use crate::zset::{Row, SortedSet};

/// A moment that the keyspace can return to.
#[must_use = "it is either released or rolled back to"]
pub struct Savepoint {
    position: Position,
    changes: u64,
    expired: u64,
    expired_members: u64,
    last_token: u64,
}

/// What the keyspace keeps while it has a savepoint.
#[derive(Default)]
pub struct Undo {
    /// Keys whose values were built whole since. Undoing never needs those, so they do not pile up when
    /// a script replaces them again and again.
    pub built: HashSet<Box<[u8]>>,
}

impl Keyspace {
    /// Starts keeping what it takes to undo writes. There is one savepoint at a time, and no capture
    /// advances and no key is observed or unobserved until it ends.
    #[inline]
    pub fn savepoint(&mut self) -> Savepoint {
        assert!(self.undo.replace(Undo::default()).is_none(), "one savepoint at a time");
        Savepoint {
            position: self.recorded.position(),
            changes: self.changes,
            expired: self.stats.expired,
            expired_members: self.stats.expired_members,
            last_token: self.last_token,
        }
    }

    /// Keeps the writes since a savepoint, and frees the values that they replaced.
    #[inline]
    pub fn release(&mut self, savepoint: Savepoint) {
        self.undo = None;
        if self.changes == savepoint.changes {
            return;
        }
        let mut recorded = std::mem::take(&mut self.recorded);
        for change in recorded.since(savepoint.position) {
            if matches!(change, Change::Value { old: Some(_) } | Change::Flushed(_)) {
                match std::mem::replace(change, Change::Dropped) {
                    Change::Value { old: Some((value, _)) } => self.discard(value),
                    Change::Flushed(table) => self.discard_table(*table),
                    _ => {}
                }
            }
        }
        if !recorded.has_observed() {
            recorded.clear(|set| self.garbage.add(set));
        }
        self.recorded = recorded;
    }

    /// Undoes the writes since a savepoint. No observer learns of them.
    pub fn roll_back(&mut self, savepoint: Savepoint) {
        self.undo = None;
        let mut recorded = std::mem::take(&mut self.recorded);
        recorded.unwind(savepoint.position, |key, change, bytes| self.revert(key, change, bytes));
        if !recorded.has_observed() {
            recorded.clear(|set| self.garbage.add(set));
        }
        self.recorded = recorded;
        (self.changes, self.stats.expired) = (savepoint.changes, savepoint.expired);
        (self.last_token, self.stats.expired_members) = (savepoint.last_token, savepoint.expired_members);
    }

    /// A change within a value that was [dropped](Change::Dropped) may find no value, or another one.
    /// That does no harm, because an earlier change then restores the whole key.
    fn revert(&mut self, key: &[u8], change: Change, bytes: &[u8]) {
        let id = self.table.find(key);
        match (change, id) {
            (Change::Value { old }, _) => {
                if let Some((value, _)) = id.map(|id| self.extract(id)) {
                    self.discard(value);
                }
                old.into_iter().for_each(|(value, expiry)| _ = self.insert(key, value, expiry));
            }
            (Change::Renamed { to }, _) => {
                if let Some((value, expiry)) = self.table.find(&bytes[to]).map(|id| self.extract(id)) {
                    self.insert(key, value, expiry);
                }
            }
            (Change::Flushed(table), _) => {
                let emptied = std::mem::replace(&mut self.table, *table);
                self.garbage.add_table(emptied);
            }
            (Change::Expiry { old }, Some(id)) => self.table.set_expiry(id, old),
            (change, Some(id)) => {
                let removed = revert_part(self.value_mut(id), change, bytes);
                removed.into_iter().for_each(|set| self.garbage.add(set));
                self.note_edited_value(id);
            }
            (_, None) => {}
        }
    }
}

/// Returns what the change held, if that may be large.
fn revert_part(value: &mut Stored, change: Change, bytes: &[u8]) -> Option<Stored> {
    match (value, change) {
        (Stored::Leased(leased), change @ Change::Token { .. }) => {
            return revert_entries(&mut leased.tokens, change, bytes);
        }
        (Stored::Leased(leased), change) => return revert_entries(&mut leased.entries, change, bytes),
        (Stored::SortedSet(set), change) => return revert_entries(set, change, bytes),
        (Stored::Hash(hash), Change::Field { name, old, position }) => {
            let name = &bytes[name];
            match (old.map(|old| Pair { name, value: &bytes[old] }), position) {
                (Some(pair), Some(position)) if hash.get(name).is_none() => {
                    hash.insert_at(position.min(hash.len()), pair)
                }
                (Some(pair), _) => _ = hash.insert(pair),
                (None, _) => _ = hash.remove(name),
            }
        }
        (Stored::Set(set), Change::Member { member, was_there: true }) => _ = set.insert(&bytes[member]),
        (Stored::Set(set), Change::Member { member, was_there: false }) => _ = set.remove(&bytes[member]),
        (Stored::List(list), Change::Elements { added, old }) if added.end <= list.len() => {
            if !added.is_empty() {
                list.remove_range(added.clone());
            }
            (added.start..).zip(copied_texts(&bytes[old])).for_each(|(index, old)| list.insert(index, old));
        }
        (Stored::Stream(stream), Change::LastId(id)) => revert_last_id(stream, id),
        (Stored::Stream(stream), Change::StreamEntry { id, fields }) if stream.index_of(id).is_none() => {
            let mut texts = copied_texts(&bytes[fields]);
            let fields = std::iter::from_fn(|| Some(Pair { name: texts.next()?, value: texts.next()? }));
            stream.insert(id, &fields.collect::<Vec<_>>());
        }
        (value @ (Stored::List(_) | Stored::Stream(_)), Change::Whole(old)) => {
            return Some(std::mem::replace(value, old));
        }
        (Stored::String(string), Change::Bytes { offset, old, old_len }) if old_len <= string.len() => {
            let mut restored = std::mem::take(string).into_vec();
            restored[offset..][..old.len()].copy_from_slice(&bytes[old]);
            restored.truncate(old_len);
            *string = restored.into();
        }
        _ => {}
    }
    None
}

/// Also removes the entry that the change added, if any.
fn revert_last_id(stream: &mut Stream, last_id: StreamId) {
    let len = stream.len();
    if stream.at(0..len, Order::Descending).next().is_some_and(|newest| newest.id > last_id) {
        stream.entries.remove_range(len - 1..len);
    }
    stream.last_id = last_id;
}

fn revert_entries(set: &mut SortedSet, change: Change, bytes: &[u8]) -> Option<Stored> {
    match change {
        Change::Token { member, old } => put_score(set, &bytes[member], old),
        Change::Entry { member, old: None, .. } => _ = set.remove(&bytes[member]),
        Change::Entry { member, old: Some(columns), rank, .. } => {
            put_back(set, Row { member: &bytes[member], columns }, rank.map(|rank| rank as usize))
        }
        Change::Entries(removed, first) => {
            let rank = |offset| removed.kind().fifo().map(|_| first + offset);
            removed.iter().rows().enumerate().for_each(|(offset, row)| put_back(set, row, rank(offset)));
            return Some(Stored::SortedSet(removed));
        }
        _ => {}
    }
    None
}

/// Gives a member the columns that it had, and in a FIFO set the rank.
fn put_back(set: &mut SortedSet, row: Row<'_>, rank: Option<usize>) {
    // A set of another kind has replaced the one that was changed, and an earlier change will restore that.
    if row.columns.score.is_integer() != set.kind().is_integer() {
        return;
    }
    let Some(rank) = rank else {
        set.put(row.member, |_| Some(row.columns));
        return;
    };
    set.remove(row.member);
    let [first, last] = [false, true].map(|or_equal| set.count_below(row.columns.score, or_equal));
    set.restore(rank.clamp(first, last), row);
}
