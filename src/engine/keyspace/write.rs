//! Changes to keys. Each is counted, lets a running capture copy the old value first, and is recorded if an
//! observer or a savepoint needs that.

use super::changes::{Change, Interest, Recorder};
use super::editors::{Editable, Editor, SetEditor};
use super::table::Table;
use super::{KeyId, Keyspace, Record, Stored};
use crate::protocol::{Error, limits};
use crate::zset::SortedSet;

impl Keyspace {
    /// Stores a value under a key, replacing any other. An empty set, hash or list only deletes.
    pub fn put(&mut self, key: &[u8], value: Stored, expiry: Option<i64>, now_ms: i64) {
        let id = match self.open(key, now_ms) {
            None => return self.create(key, value, expiry),
            Some(id) if value.is_empty() => return self.delete(id),
            Some(id) => id,
        };
        let old = (std::mem::replace(self.value_mut(id), value), self.table.records[id].expiry());
        self.table.set_expiry(id, expiry);
        self.note_new_value(id);
        self.retire(key, self.table.records[id].interest, old);
    }

    /// The same for the result of a command such as `SUNIONSTORE`. It first frees as much garbage as the result's
    /// size, since such commands could otherwise make garbage faster than the background frees it.
    pub(in crate::engine) fn put_built(
        &mut self,
        key: &[u8],
        value: Stored,
        expiry: Option<i64>,
        now_ms: i64,
    ) {
        self.garbage.make_way_for(&value);
        let is_stored = !value.is_empty();
        self.put(key, value, expiry, now_ms);
        if let Some(undo) = self.undo.as_mut().filter(|_| is_stored) {
            undo.built.insert(key.into());
        }
    }

    /// Deletes every key.
    pub fn flush(&mut self) {
        for (key, observers) in self.observers.iter().filter(|(key, _)| self.table.find(key).is_some()) {
            self.recorded.recorder(key, observers.interest()).push(Change::Dropped);
        }
        if self.is_empty() && self.undo.is_some() {
            return;
        }
        self.changes += self.len() as u64;
        self.generation += 1;
        let table = std::mem::take(&mut self.table);
        let Some(undo) = &mut self.undo else { return self.discard_table(table) };
        undo.built.clear();
        self.recorded.recorder(b"", Interest::None).push(Change::Flushed(Box::new(table)));
    }

    /// Takes over the keys of `other`, in place of its own.
    pub fn replace_with(&mut self, other: Self) {
        self.flush();
        (self.table, self.last_token) = (other.table, other.last_token);
        self.changes += self.len() as u64;
        for id in 0..self.len() as KeyId {
            let interest = self.interest_in(self.table.records[id].key());
            let record = &mut self.table.records[id];
            (record.epoch, record.interest) = (self.epoch, interest);
            if interest.is_observed() {
                self.recorded.recorder(record.key(), interest).push(Change::Value { old: None });
            }
        }
    }

    /// A key that exists, for a write. Its id is good until a key is deleted.
    #[inline(always)]
    pub(in crate::engine) fn open(&mut self, key: &[u8], now_ms: i64) -> Option<KeyId> {
        let id = self.table.find(key)?;
        if self.table.records[id].is_live(now_ms) {
            return Some(id);
        }
        self.stats.expired += 1;
        self.delete(id);
        None
    }

    /// Lets `edit` work on the sorted set at `key`, an empty one if it is missing. The key is created or
    /// deleted to match.
    #[inline(always)]
    pub(in crate::engine) fn edit_sorted_set<T>(
        &mut self,
        key: &[u8],
        now_ms: i64,
        edit: impl FnOnce(&mut SetEditor<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (id, mut fresh) = (self.open(key, now_ms), None);
        let start = self.recorded.position();
        let mut editor = match id.map(|id| self.value_and_recorder(id, key)) {
            Some((Stored::SortedSet(set), recorder)) => SetEditor::new(set, None, recorder),
            Some((Stored::Leased(leased), recorder)) => {
                SetEditor::new(&mut leased.entries, Some(&mut leased.tokens), recorder)
            }
            Some(_) => return Err(Error::wrong_type()),
            None => {
                // Undoing only deletes a new key, but an observer may want its entries.
                let recorder = self.observers.get(key).map(|it| self.recorded.recorder(key, it.interest()));
                SetEditor::new(fresh.insert(SortedSet::default()), None, recorder)
            }
        };
        let result = edit(&mut editor);
        if editor.has_changed() {
            let kind = editor.is_recorded().then(|| editor.kind());
            match id {
                Some(id) => self.commit(id),
                None => self.create(key, Stored::SortedSet(fresh.unwrap_or_default()), None),
            }
            kind.into_iter().for_each(|kind| self.recorded.mark_edit(start, kind, id.is_none()));
        }
        result
    }

    /// The same for a hash, a list, a plain set or a stream. A stream's key stays when it is empty.
    #[inline(always)]
    pub(in crate::engine) fn edit<V: Editable, T>(
        &mut self,
        key: &[u8],
        now_ms: i64,
        edit: impl FnOnce(&mut Editor<'_, V>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (id, mut fresh) = (self.open(key, now_ms), None);
        let mut editor = match id.map(|id| self.value_and_recorder(id, key)) {
            Some((value, recorder)) => Editor::new(V::within(value).ok_or_else(Error::wrong_type)?, recorder),
            None => Editor::new(fresh.insert(V::default()), None),
        };
        let result = edit(&mut editor);
        let (has_changed, earlier) = editor.finish();
        earlier.into_iter().for_each(|value| self.garbage.add(value));
        match id {
            Some(id) if has_changed => self.commit(id),
            None if has_changed => self.create(key, fresh.unwrap_or_default().into_stored(), None),
            _ => {}
        }
        result
    }

    /// Writes bytes into the string at `key`, after zeros if it is shorter than `offset`, and returns its length.
    /// A missing key is created, and an expiry stays.
    pub(in crate::engine) fn write_string_at(
        &mut self,
        key: &[u8],
        now_ms: i64,
        offset: usize,
        bytes: &[u8],
    ) -> Result<usize, Error> {
        let end = offset.saturating_add(bytes.len());
        limits::VALUE.check(end)?;
        let write = |string: Box<[u8]>| -> Box<[u8]> {
            let mut string = string.into_vec();
            // The allocator leaves room to grow.
            string.reserve_exact(end.saturating_sub(string.len()));
            string.resize(end.max(string.len()), 0);
            string[offset..end].copy_from_slice(bytes);
            string.into()
        };
        let Some(id) = self.open(key, now_ms) else {
            self.create(key, Stored::String(write(Box::default())), None);
            return Ok(end);
        };
        let (Stored::String(string), recorder) = self.value_and_recorder(id, key) else {
            return Err(Error::wrong_type());
        };
        let old_len = string.len();
        if let Some(mut recorder) = recorder {
            let offset = offset.min(old_len);
            let old = recorder.copy(&string[offset..end.min(old_len)]);
            recorder.push(Change::Bytes { offset, old, old_len });
        }
        *string = write(std::mem::take(string));
        self.changes += 1;
        Ok(end.max(old_len))
    }

    #[inline]
    pub(in crate::engine) fn set_expiry(&mut self, id: KeyId, expiry: Option<i64>) {
        self.value_mut(id);
        self.changes += 1;
        let record = &self.table.records[id];
        if record.interest.is_observed() || self.undo.is_some() {
            self.recorded
                .recorder(record.key(), record.interest)
                .push(Change::Expiry { old: record.expiry() });
        }
        self.table.set_expiry(id, expiry);
    }

    /// Moves a key's value and expiry to another key, which must be missing.
    pub(in crate::engine) fn rename(&mut self, id: KeyId, destination: &[u8]) {
        self.value_mut(id);
        let (expiry, record) = (self.table.records[id].expiry(), self.table.remove(id));
        if let Some(undo) = &mut self.undo {
            undo.built.remove(record.key());
        }
        // Undoing goes backwards, so the value has moved back by the time that the destination is deleted.
        let interest = self.interest_in(destination);
        self.record_change(destination, interest, |_| Change::Value { old: None });
        self.record_change(record.key(), record.interest, |it| Change::Renamed { to: it.copy(destination) });
        self.insert(destination, record.value, expiry);
    }

    pub(in crate::engine) fn delete(&mut self, id: KeyId) {
        self.value_mut(id);
        let (expiry, mut record) = (self.table.records[id].expiry(), self.table.remove(id));
        let value = std::mem::replace(&mut record.value, Stored::String(Box::default()));
        self.retire(record.key(), record.interest, (value, expiry));
    }

    /// Adds a key that [`open`](Self::open) has just not found, unless the value is empty.
    fn create(&mut self, key: &[u8], value: Stored, expiry: Option<i64>) {
        if value.is_empty() {
            return self.discard(value);
        }
        let interest = self.insert(key, value, expiry);
        self.record_change(key, interest, |_| Change::Value { old: None });
    }

    /// Counts a change within a value, and deletes the key if that emptied it.
    #[inline(always)]
    fn commit(&mut self, id: KeyId) {
        self.changes += 1;
        if self.table.records[id].value.is_empty() { self.delete(id) } else { self.note_edited_value(id) }
    }

    /// Disposes of the value that a key had, or keeps it for undoing.
    #[inline]
    fn retire(&mut self, key: &[u8], interest: Interest, old: (Stored, Option<i64>)) {
        if self.undo.as_mut().is_some_and(|undo| !undo.built.remove(key)) {
            return self.record_change(key, interest, |_| Change::Value { old: Some(old) });
        }
        self.discard(old.0);
        self.record_change(key, interest, |_| Change::Dropped);
    }

    #[inline]
    fn record_change(
        &mut self,
        key: &[u8],
        interest: Interest,
        change: impl FnOnce(&mut Recorder<'_>) -> Change,
    ) {
        self.changes += 1;
        if interest.is_observed() || self.undo.is_some() {
            let mut recorder = self.recorded.recorder(key, interest);
            let change = change(&mut recorder);
            recorder.push(change);
        }
    }

    #[inline(always)]
    fn value_and_recorder<'a>(
        &'a mut self,
        id: KeyId,
        key: &'a [u8],
    ) -> (&'a mut Stored, Option<Recorder<'a>>) {
        self.value_mut(id);
        let Record { value, interest, .. } = &mut self.table.records[id];
        (
            value,
            (interest.is_observed() || self.undo.is_some()).then(|| self.recorded.recorder(key, *interest)),
        )
    }

    /// A value to change, which a running capture has saved by now.
    #[inline(always)]
    pub(super) fn value_mut(&mut self, id: KeyId) -> &mut Stored {
        let record = &mut self.table.records[id];
        if let Some(capture) = &mut self.capture {
            capture.save(record, self.epoch);
        }
        &mut record.value
    }

    /// Adds a missing key without recording that, and returns its observers' interest.
    #[inline]
    pub(super) fn insert(&mut self, key: &[u8], value: Stored, expiry: Option<i64>) -> Interest {
        let interest = self.interest_in(key);
        let id = self.table.records.insert(Record::new(key, value, interest, self.epoch));
        self.table.set_expiry(id, expiry);
        self.note_new_value(id);
        interest
    }

    /// Removes a key without recording that, and returns its value and expiry.
    pub(super) fn extract(&mut self, id: KeyId) -> (Stored, Option<i64>) {
        self.value_mut(id);
        let expiry = self.table.records[id].expiry();
        (self.table.remove(id).value, expiry)
    }

    /// A value that comes from another key may be halfway through a capture or a resize.
    #[inline]
    fn note_new_value(&mut self, id: KeyId) {
        if let Some(capture) = &mut self.capture {
            capture.follow(&self.table.records[id]);
        }
        self.note_edited_value(id);
    }

    /// Remembers what a value needs later: the removal of members that expire, and the rest of a resize.
    #[inline(always)]
    pub(super) fn note_edited_value(&mut self, id: KeyId) {
        self.table.note_member_expiries(id);
        let record = &self.table.records[id];
        if record.value.is_unsettled() && self.unsettled.last().is_none_or(|last| **last != *record.key()) {
            self.unsettled.push(record.key().into());
        }
    }

    pub(super) fn discard(&mut self, value: Stored) {
        let value = match &mut self.capture {
            Some(capture) => capture.adopt(value),
            None => Some(value),
        };
        value.into_iter().for_each(|value| self.garbage.add(value));
    }

    pub(super) fn discard_table(&mut self, table: Table) {
        let table = match &mut self.capture {
            Some(capture) => capture.adopt_table(table),
            None => Some(table),
        };
        table.into_iter().for_each(|table| self.garbage.add_table(table));
    }
}
