//! Frees large values a slice at a time, so that deleting one stalls nobody.

use super::Stored;
use super::table::Table;

const ITEMS_PER_SLICE: usize = 512;
const SMALL_BYTES: usize = 64 << 10;

#[derive(Default)]
pub struct Garbage {
    values: Vec<Stored>,
    tables: Vec<Table>,
}

/// About how many slices freeing a value takes, rounded up; none if it is small enough to drop at once.
#[inline]
fn slices_for(value: &Stored) -> usize {
    let bytes = value.bytes_in_parts();
    if bytes > SMALL_BYTES { 2 + bytes / SMALL_BYTES } else { 0 }
}

impl Garbage {
    #[inline]
    pub fn add(&mut self, value: Stored) {
        if slices_for(&value) > 0 {
            self.values.push(value);
        }
    }

    /// Frees garbage of about the size of a new `value`, so that replacing values again and again cannot pile it up.
    pub fn make_way_for(&mut self, value: &Stored) {
        for _ in 0..slices_for(value) {
            self.free_slice();
        }
    }

    pub fn add_table(&mut self, table: Table) {
        self.tables.push(table);
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.values.is_empty() && self.tables.is_empty()
    }

    pub fn free_slice(&mut self) {
        if let Some(value) = self.values.last_mut() {
            let is_left = match value {
                Stored::SortedSet(set) => set.dismantle(),
                Stored::Leased(leased) => leased.sets_mut().into_iter().any(|set| set.dismantle()),
                Stored::Hash(hash) => hash.dismantle(4 * SMALL_BYTES),
                Stored::List(list) => list.dismantle(4 * SMALL_BYTES),
                Stored::Set(set) => set.as_hash_mut().is_some_and(|hash| hash.dismantle(4 * SMALL_BYTES)),
                Stored::Stream(stream) => stream.entries.dismantle(4 * SMALL_BYTES),
                Stored::String(_) => false,
            };
            self.values.truncate(self.values.len() - usize::from(!is_left));
        } else if let Some(mut table) = self.tables.pop() {
            let mut budget_bytes = 4 * SMALL_BYTES;
            while budget_bytes > 0
                && let Some(record) = table.records.dismantle_item()
            {
                let bytes = record.value.bytes_in_parts();
                budget_bytes = budget_bytes.saturating_sub(bytes.max(4 * SMALL_BYTES / ITEMS_PER_SLICE));
                self.add(record.value);
            }
            if !table.records.is_empty() || table.dismantle() {
                self.tables.push(table);
            }
        }
    }
}
