//! A fixed-size hash table of (fingerprint, id) slots in cache-line buckets.
//!
//! ```text
//! | a fingerprint for each slot, 0 if free | four overflow counts | an id for each slot |
//! ```
//!
//! A full bucket spills into the next one and counts how many have passed it, so that a search knows when
//! to stop and a removal leaves no tombstone. Each count serves a quarter of the fingerprints, which keeps
//! searches for missing keys short. Equal slots are interchangeable.

use std::hint::select_unpredictable;

use super::scan::{CLASSES, Stripe};
use super::{Page, Signature};
use crate::memory::{Region, SetBits, matching_bytes, prefetch, prefetch_lines};

const BUCKET_BYTES: usize = 64;
const OVERFLOW_COUNTS: usize = CLASSES as usize;
/// How many stripes ahead a scan loads buckets.
const STRIPES_AHEAD: usize = 4;

type Bucket = [u8; BUCKET_BYTES];

pub struct Table<const ID_BYTES: usize> {
    pub buckets: Region,
    used: usize,
}

impl<const ID_BYTES: usize> Table<ID_BYTES> {
    const SLOTS: usize = (BUCKET_BYTES - OVERFLOW_COUNTS) / (1 + ID_BYTES);
    const IDS_AT: usize = Self::SLOTS + OVERFLOW_COUNTS;

    pub fn with_slots(slots: usize) -> Self {
        Self { buckets: Region::zeroed(slots.div_ceil(Self::SLOTS).max(1) * BUCKET_BYTES), used: 0 }
    }

    #[inline]
    pub fn capacity(&self) -> usize {
        self.buckets().len() * Self::SLOTS
    }

    #[inline]
    pub fn used(&self) -> usize {
        self.used
    }

    pub fn allocated_bytes(&self) -> usize {
        self.buckets.len()
    }

    #[inline]
    pub fn prefetch(&self, signature: Signature) {
        prefetch(self.buckets.as_ptr().wrapping_add(self.home(signature.position) * BUCKET_BYTES));
    }

    /// Offers each id that may hold the signature to `accept`, until it returns something.
    #[inline(always)]
    pub fn find<T>(&self, signature: Signature, mut accept: impl FnMut(u32) -> Option<T>) -> Option<T> {
        self.search(
            signature,
            #[inline(always)]
            |_, _, id| accept(id),
        )
    }

    /// Whether any id may hold the signature, and the first that may. It seldom branches on which is the case.
    #[inline(always)]
    pub fn first_match(&self, signature: Signature) -> (bool, u32) {
        let bucket = &self.buckets()[self.home(signature.position)];
        let slots = Self::slots_with(bucket, signature.fingerprint).0;
        if select_unpredictable(slots == 0, bucket[Self::overflow_at(signature)], 0) != 0 {
            return self.find(signature, Some).map_or((false, 0), |id| (true, id));
        }
        (slots != 0, Self::id(bucket, (slots | 1 << (Self::SLOTS - 1)).trailing_zeros() as usize))
    }

    #[inline]
    pub fn insert(&mut self, signature: Signature, id: u32) {
        assert!(self.used < self.capacity(), "the index grows before it is full");
        self.used += 1;
        let mut at = self.home(signature.position);
        loop {
            let bucket = self.bucket_mut(at);
            if let Some(slot) = Self::slots_with(bucket, 0).next() {
                bucket[slot] = signature.fingerprint;
                return Self::set_id(bucket, slot, id);
            }
            let overflow = &mut bucket[Self::overflow_at(signature)];
            *overflow = overflow.saturating_add(1);
            at = self.after(at);
        }
    }

    #[inline]
    pub fn remove(&mut self, signature: Signature, id: u32) {
        let (found_at, slot) = self.slot_of(signature, id);
        self.bucket_mut(found_at)[slot] = 0;
        self.used -= 1;
        let mut at = self.home(signature.position);
        while at != found_at {
            let overflow = &mut self.bucket_mut(at)[Self::overflow_at(signature)];
            // A saturated count no longer knows its value, so it stays.
            *overflow -= u8::from(*overflow != u8::MAX);
            at = self.after(at);
        }
    }

    #[inline]
    pub fn repoint(&mut self, signature: Signature, from: u32, to: u32) {
        let (at, slot) = self.slot_of(signature, from);
        Self::set_id(self.bucket_mut(at), slot, to);
    }

    /// Visits the slots that a key of the page could be in. Where stripes meet, it may visit one twice.
    #[inline]
    pub fn scan(&self, page: &Page, mut visit: impl FnMut(u8, u32)) {
        let load = |stripe: Stripe| {
            prefetch_lines::<8>(self.buckets()[self.home(stripe.positions.start as u32)].as_ptr());
        };
        let mut ahead = page.stripes();
        ahead.by_ref().take(STRIPES_AHEAD).for_each(load);
        for Stripe { positions, class } in page.stripes() {
            ahead.by_ref().take(1).for_each(load);
            let mut at = self.home(positions.start as u32);
            let homes = self.home((positions.end - 1) as u32) - at + 1;
            for visited in 1..=self.buckets().len() {
                let bucket = &self.buckets()[at];
                let classes = bucket.as_chunks::<16>().0[0].map(|fingerprint| fingerprint % CLASSES);
                let used = !Self::slots_with(bucket, 0).0 & ((1 << Self::SLOTS) - 1);
                for slot in SetBits(used & u64::from(matching_bytes(&classes, class))) {
                    visit(bucket[slot], Self::id(bucket, slot));
                }
                if visited >= homes && bucket[Self::SLOTS + usize::from(class)] == 0 {
                    break;
                }
                at = self.after(at);
            }
        }
    }

    #[inline]
    fn slot_of(&self, signature: Signature, wanted: u32) -> (usize, usize) {
        self.search(signature, |at, slot, id| (id == wanted).then_some((at, slot)))
            .expect("every item has a slot")
    }

    #[inline(always)]
    fn search<T>(
        &self,
        signature: Signature,
        mut accept: impl FnMut(usize, usize, u32) -> Option<T>,
    ) -> Option<T> {
        let home = self.home(signature.position);
        let mut at = home;
        loop {
            let bucket = &self.buckets()[at];
            for slot in Self::slots_with(bucket, signature.fingerprint) {
                if let Some(found) = accept(at, slot, Self::id(bucket, slot)) {
                    return Some(found);
                }
            }
            if bucket[Self::overflow_at(signature)] == 0 {
                return None;
            }
            at = self.after(at);
            if at == home {
                return None;
            }
        }
    }

    /// Rises with the position at any table size, which is what lets a scan survive a resize.
    #[inline]
    fn home(&self, position: u32) -> usize {
        ((u64::from(position) * self.buckets().len() as u64) >> 32) as usize
    }

    #[inline]
    fn after(&self, at: usize) -> usize {
        #[cfg(test)]
        super::probes::note();
        if at + 1 == self.buckets().len() { 0 } else { at + 1 }
    }

    #[inline]
    fn buckets(&self) -> &[Bucket] {
        self.buckets.as_chunks().0
    }

    #[inline]
    fn bucket_mut(&mut self, at: usize) -> &mut Bucket {
        &mut self.buckets.as_chunks_mut().0[at]
    }

    #[inline]
    fn slots_with(bucket: &Bucket, fingerprint: u8) -> SetBits {
        SetBits(u64::from(matching_bytes(&bucket.as_chunks().0[0], fingerprint)) & ((1 << Self::SLOTS) - 1))
    }

    #[inline]
    fn overflow_at(signature: Signature) -> usize {
        Self::SLOTS + usize::from(signature.fingerprint) % OVERFLOW_COUNTS
    }

    /// Reads the four bytes that end with the id.
    #[inline]
    fn id(bucket: &Bucket, slot: usize) -> u32 {
        let word = bucket[..Self::IDS_AT + (slot + 1) * ID_BYTES].last_chunk().expect("more comes before it");
        u32::from_le_bytes(*word) >> (32 - 8 * ID_BYTES)
    }

    #[inline]
    fn set_id(bucket: &mut Bucket, slot: usize, id: u32) {
        bucket[Self::IDS_AT + slot * ID_BYTES..][..ID_BYTES].copy_from_slice(&id.to_le_bytes()[..ID_BYTES]);
    }
}
