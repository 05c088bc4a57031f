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

/// No fewer slices than a value takes to free; none if it is small enough to drop at once.
#[inline]
fn slices_for(value: &Stored) -> usize {
    match value {
        Stored::SortedSet(set) if set.stored_bytes() > SMALL_BYTES => 2 + set.stored_bytes() / SMALL_BYTES,
        Stored::Hash(hash) if hash.len() > ITEMS_PER_SLICE => 2 + 2 * hash.len() / ITEMS_PER_SLICE,
        _ => 0,
    }
}

impl Garbage {
    #[inline]
    pub fn add(&mut self, value: Stored) {
        if slices_for(&value) > 0 {
            self.values.push(value);
        }
    }

    /// Frees at least as much as `value` will one day leave.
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
                Stored::Hash(hash) => hash.dismantle(ITEMS_PER_SLICE),
                Stored::String(_) => false,
            };
            self.values.truncate(self.values.len() - usize::from(!is_left));
        } else if let Some(mut table) = self.tables.pop() {
            let mut budget_bytes = 4 * SMALL_BYTES;
            while budget_bytes > 0
                && let Some(record) = table.records.dismantle_item()
            {
                let bytes = if let Stored::SortedSet(set) = &record.value { set.stored_bytes() } else { 0 };
                budget_bytes = budget_bytes.saturating_sub(bytes.max(4 * SMALL_BYTES / ITEMS_PER_SLICE));
                self.add(record.value);
            }
            if !table.records.is_empty() || table.dismantle() {
                self.tables.push(table);
            }
        }
    }
}
