//! Changes to a stream.

use std::ops::Range;

use super::StreamEditor;
use crate::engine::keyspace::changes::Change;
use crate::protocol::{Order, Pair, StreamId};

impl StreamEditor<'_> {
    /// Adds an entry, which must have a field and an id above the last.
    #[inline]
    pub fn append(&mut self, id: StreamId, fields: &[Pair<'_>]) {
        assert!(id > self.last_id() && !fields.is_empty(), "the command has checked the entry");
        self.record(|stream, _| Change::LastId(stream.last_id()));
        self.value.insert(id, fields);
    }

    /// Removes an entry, and returns whether it was there.
    pub fn remove(&mut self, id: StreamId) -> bool {
        self.index_of(id).map(|index| self.remove_range(index..index + 1)).is_some()
    }

    /// Removes up to `count` of the oldest entries.
    #[inline]
    pub fn remove_first(&mut self, count: usize) {
        if count > 0 && !self.is_empty() {
            self.remove_range(0..count.min(self.len()));
        }
    }

    /// Sets the last id, which no entry's may be above. It creates a stream that is missing.
    pub fn set_last_id(&mut self, id: StreamId) {
        let newest = self.at(0..self.len(), Order::Descending).next();
        assert!(newest.is_none_or(|entry| entry.id <= id), "no id is above the last");
        self.record(|stream, _| Change::LastId(stream.last_id()));
        self.value.last_id = id;
    }

    fn remove_range(&mut self, indexes: Range<usize>) {
        if self.entries.is_bulk(indexes.len()) {
            self.keep_whole();
        }
        if let Some(recorder) = &mut self.recorder {
            for entry in self.value.at(indexes.clone(), Order::Descending) {
                let fields = recorder.copy_each(entry.fields().flat_map(|field| [field.name, field.value]));
                recorder.push(Change::StreamEntry { id: entry.id, fields });
            }
        }
        self.has_changed = true;
        self.value.entries.remove_range(indexes);
    }
}
