//! Items without gaps, found by their keys through an [`Index`]. No change to it takes long, at any size.

use std::ops::{Deref, IndexMut};

use arrayvec::ArrayVec;

use super::{Index, Owners, Paged, Signature, prefetch, same_bytes};

/// The distance, in removals, between the stages of prefetching in `swap_remove`.
const REMOVALS_AHEAD: u32 = 4;

/// An item of a [`Map`].
pub trait Keyed {
    /// Its key, which never changes.
    fn key(&self) -> &[u8];

    /// The hash of its key. Changes to other items ask for it too, so one whose key may be very long keeps it.
    #[inline(always)]
    fn signature(&self) -> Signature {
        Signature::of(self.key())
    }
}

/// An item's id is its position, so removing one item changes the ids of others.
pub struct Map<T> {
    items: Paged<T>,
    index: Index<4>,
}

impl<T> Default for Map<T> {
    fn default() -> Self {
        Self { items: Paged::default(), index: Index::for_len(0) }
    }
}

impl<T: Keyed> Owners for Paged<T> {
    fn id_limit(&self) -> u32 {
        self.len() as u32
    }

    #[inline]
    fn for_each_signature(&self, id: u32, mut visit: impl FnMut(Signature)) -> usize {
        // A key may be behind a pointer, and ids are asked for in order.
        if id + 8 < self.id_limit() {
            prefetch(self[id + 8].key().as_ptr());
        }
        visit(self[id].signature());
        self[id].key().len()
    }
}

impl<T: Keyed> Map<T> {
    /// The id of the item with this key.
    #[inline(always)]
    pub fn find(&self, key: &[u8]) -> Option<u32> {
        self.index.find(
            Signature::of(key),
            #[inline(always)]
            |id| same_bytes(self.items[id].key(), key).then_some(id),
        )
    }

    /// Adds an item whose key is new, and returns its id.
    pub fn insert(&mut self, item: T) -> u32 {
        let signature = item.signature();
        let id = self.items.push(item);
        self.index.insert(signature, id);
        self.index.maintain(&self.items, 1);
        id
    }

    /// Removes an item, and gives its id to the last one.
    pub fn swap_remove(&mut self, id: u32) -> T {
        let item = self.items.swap_remove(id);
        self.index.remove(item.signature(), id);
        let last = self.items.len() as u32;
        if id != last {
            self.index.repoint(self.items[id].signature(), last, id);
        }
        // Removals come in runs, and each moves the last item: prefetch what the coming ones will need.
        if let Some(ahead) = last.checked_sub(3 * REMOVALS_AHEAD) {
            prefetch(&self.items[ahead]);
            prefetch(self.items[ahead + REMOVALS_AHEAD].key().as_ptr());
            self.index.prefetch(self.items[ahead + 2 * REMOVALS_AHEAD].signature());
        }
        self.index.maintain(&self.items, 1);
        item
    }

    /// For each key, the item that most likely has it, going by the hash alone. All of them are prefetched together.
    #[inline]
    pub fn look_ahead<const N: usize>(&self, keys: &[&[u8]]) -> ArrayVec<Option<&T>, N> {
        let signatures: ArrayVec<_, N> = keys.iter().map(|key| Signature::of(key)).collect();
        signatures.iter().for_each(|&signature| self.index.prefetch(signature));
        let likely = |&signature| self.index.find(signature, Some).map(|id| &self.items[id]);
        signatures.iter().map(|signature| likely(signature).inspect(|&item| prefetch(item))).collect()
    }

    /// Visits about `page_size` items from `cursor` on, and returns the next cursor, or 0 at the end.
    pub fn scan<'a>(&'a self, cursor: u64, page_size: u64, visit: impl FnMut(&'a T)) -> u64 {
        let page = self.index.page(cursor, page_size);
        if page.is_whole() {
            self.items.iter().for_each(visit);
            return 0;
        }
        let slots = self.index.scan(&page);
        slots.iter().take(256).for_each(|&(id, _)| prefetch(&self.items[id]));
        let items = slots.iter().map(|&(id, _)| &self.items[id]);
        items.filter(|item| page.contains(item.signature())).for_each(visit);
        page.next_cursor()
    }

    /// Whether it holds memory that [`settle`](Self::settle) would give back.
    #[inline]
    pub fn is_unsettled(&self) -> bool {
        self.index.is_unsettled()
    }

    /// Does the upkeep that `changes` more changes would have done.
    pub fn settle(&mut self, changes: usize) {
        self.index.maintain(&self.items, changes);
    }

    /// Takes the last item from a map that will only be dropped.
    #[inline]
    pub fn dismantle_item(&mut self) -> Option<T> {
        self.items.pop()
    }

    /// Frees a part of the index of a map that will only be dropped; returns whether any is left.
    pub fn dismantle_index(&mut self) -> bool {
        self.index.dismantle()
    }
}

impl<T> Deref for Map<T> {
    type Target = Paged<T>;

    #[inline(always)]
    fn deref(&self) -> &Paged<T> {
        &self.items
    }
}

impl<T> std::ops::Index<u32> for Map<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, id: u32) -> &T {
        &self.items[id]
    }
}

impl<T> IndexMut<u32> for Map<T> {
    #[inline(always)]
    fn index_mut(&mut self, id: u32) -> &mut T {
        &mut self.items[id]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Keyed for String {
        fn key(&self) -> &[u8] {
            self.as_bytes()
        }
    }

    /// An item whose key is not what its hash was made from, so that hashing it again would lose it.
    impl Keyed for Signature {
        fn key(&self) -> &[u8] {
            b""
        }

        fn signature(&self) -> Signature {
            *self
        }
    }

    #[test]
    fn never_hashes_an_item_that_keeps_its_hash() {
        let mut map = Map::default();
        (0..1000u32).for_each(|number| _ = map.insert(Signature::of(&number.to_le_bytes())));
        (0..900).for_each(|_| _ = map.swap_remove(0));
        for id in 0..100 {
            assert!(map.index.find(map[id], |found| (found == id).then_some(())).is_some());
        }
    }

    #[test]
    fn behaves_as_a_list_while_growing_and_shrinking() {
        let (mut map, mut list, mut random) = (Map::default(), Vec::new(), fastrand::Rng::with_seed(1));
        for (round, add_percent) in [90, 90, 50, 10, 10, 80].into_iter().enumerate() {
            for step in 0..700 {
                let id = random.usize(..list.len().max(1));
                if list.is_empty() || random.u8(..100) < add_percent {
                    list.push(format!("{round} {step}"));
                    map.insert(list[list.len() - 1].clone());
                } else {
                    assert_eq!(map.swap_remove(id as u32), list.swap_remove(id));
                }
                assert_eq!(list.get(id).and_then(|key| map.find(key.key())), list.get(id).map(|_| id as u32));
            }
            let (mut scanned, mut cursor) = (Vec::new(), 0);
            while {
                cursor = map.scan(cursor, 20, |key| scanned.extend(map.find(key.key())));
                cursor != 0
            } {}
            scanned.sort_unstable();
            assert!(map.iter().eq(&list) && scanned.into_iter().eq(0..list.len() as u32));
        }
    }
}
