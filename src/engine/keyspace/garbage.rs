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

impl Garbage {
    #[inline]
    pub fn add(&mut self, value: Stored) {
        match &value {
            Stored::Set(set) if set.stored_bytes() > SMALL_BYTES => self.values.push(value),
            Stored::Hash(hash) if hash.len() > ITEMS_PER_SLICE => self.values.push(value),
            _ => {}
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
                Stored::Set(set) => set.dismantle(),
                Stored::Hash(hash) => hash.dismantle(ITEMS_PER_SLICE),
                Stored::String(_) => false,
            };
            self.values.truncate(self.values.len() - usize::from(!is_left));
        } else if let Some(mut table) = self.tables.pop() {
            let mut budget_bytes = 4 * SMALL_BYTES;
            while budget_bytes > 0
                && let Some(record) = table.records.dismantle_item()
            {
                let bytes = if let Stored::Set(set) = &record.value { set.stored_bytes() } else { 0 };
                budget_bytes = budget_bytes.saturating_sub(bytes.max(4 * SMALL_BYTES / ITEMS_PER_SLICE));
                self.add(record.value);
            }
            if !table.records.is_empty() || table.dismantle() {
                self.tables.push(table);
            }
        }
    }
}
