//! Prefetching for batches of lookups. Each stage requests one cache line for every lookup, so that the misses overlap.

use arrayvec::ArrayVec;
use fastrand::Rng;

use super::encoding::Name;
use super::indexed::{BLOCK_FIELDS, COLUMNS_BYTES, Indexed};
use super::packed::Packed;
use super::{Form, Hash};
use crate::engine::keyspace::atom::Atom;
use crate::memory::{Owners, prefetch};
use crate::zset::LOOKAHEAD;

/// A hash this small stays in the processor's cache while it is used again and again.
const CACHED_BYTES: usize = 256 << 10;
/// A move looks in two sets, and a draw may need several tries.
const MAX_LOOKUPS: usize = 2 * LOOKAHEAD;
/// How much of a block is loaded for a removal, which shifts all that follows the field.
const REMOVAL_BYTES: usize = 1 << 10;

impl Hash {
    /// Starts loading up to [`LOOKAHEAD`] fields.
    #[inline]
    pub(crate) fn look_ahead(&self, names: &[&[u8]]) {
        if let Some(indexed) = self.uncached().filter(|_| names.len() > 1) {
            let names: ArrayVec<_, LOOKAHEAD> = names.iter().map(|name| Name::of(name)).collect();
            load(names.iter().map(|name| (indexed, name)));
        }
    }

    /// Starts loading a field of each of up to twice [`LOOKAHEAD`] hashes.
    pub(crate) fn look_ahead_at_many(wants: &[(&Self, &[u8])]) {
        let mut lookups = ArrayVec::<_, MAX_LOOKUPS>::new();
        for &(hash, name) in wants {
            match &hash.0 {
                Form::Indexed(indexed) => lookups.push((&**indexed, Name::of(name))),
                Form::Packed(packed) if packed.len() > BLOCK_FIELDS => {
                    packed.prefetch_tagged(Name::of(name).tag)
                }
                _ => {}
            }
        }
        load(lookups.iter().map(|(indexed, name)| (*indexed, name)));
    }

    /// Starts loading the fields of about the next `draws` calls of [`random`](Self::random) with these random
    /// numbers, and with `removes` what removing them will touch.
    pub(crate) fn look_ahead_at_draws(&self, mut random: Rng, draws: usize, removes: bool) {
        let Some(indexed) = self.uncached().filter(|_| draws > 1) else { return };
        let tries = (draws * BLOCK_FIELDS * indexed.blocks.id_limit() as usize / self.len()).min(MAX_LOOKUPS);
        let places: ArrayVec<_, MAX_LOOKUPS> =
            (0..tries).map(|_| indexed.random_place(&mut random)).collect();
        places.iter().for_each(|&(id, _)| prefetch(&indexed.blocks.array[id]));
        let places = places.iter().map(|&(id, index)| (indexed.fields(id), index));
        places.clone().for_each(|(fields, _)| fields.prefetch_end(COLUMNS_BYTES));
        let taken = places.filter(|&(fields, index)| index < fields.len());
        taken.clone().for_each(|(fields, index)| fields.prefetch_at(index));
        for (fields, index) in taken.filter(|_| removes) {
            fields.prefetch_end(REMOVAL_BYTES);
            fields.get(index).inspect(|&(name, _)| indexed.index.prefetch(Name::of_atom(name).signature));
        }
    }

    /// A mask with bit `i` set if it has a field named `names[i]`, for up to [`LOOKAHEAD`] names.
    #[inline]
    pub(in crate::engine::keyspace) fn has_each(&self, names: &[Atom<'_>]) -> u64 {
        let Form::Indexed(indexed) = &self.0 else {
            return mask(names.iter().map(|&name| self.value_of(name).is_some()));
        };
        let names: ArrayVec<_, LOOKAHEAD> = names.iter().map(|&name| Name::of_atom(name)).collect();
        if self.uncached().is_some() {
            load(names.iter().map(|name| (&**indexed, name)));
        }
        mask(names.iter().map(|name| indexed.find(name).is_some()))
    }

    /// The indexed form, if it is large enough for prefetching to pay.
    #[inline(always)]
    fn uncached(&self) -> Option<&Indexed> {
        match &self.0 {
            Form::Indexed(indexed) if indexed.blocks.stored_bytes > CACHED_BYTES => Some(indexed),
            _ => None,
        }
    }
}

/// A bit for each truth, the first one lowest.
#[inline(always)]
pub(in crate::engine::keyspace) fn mask(truths: impl Iterator<Item = bool>) -> u64 {
    truths.enumerate().fold(0, |mask, (bit, truth)| mask | u64::from(truth) << bit)
}

/// Loads each name's bucket, then its most likely block, that block's columns, and the field.
#[inline(always)]
fn load<'a>(lookups: impl Iterator<Item = (&'a Indexed, &'a Name<'a>)> + Clone) {
    lookups.clone().for_each(|(indexed, name)| indexed.index.prefetch(name.signature));
    let mut blocks = ArrayVec::<(&Packed, u8), MAX_LOOKUPS>::new();
    for (indexed, name) in lookups {
        if let Some(id) = indexed.index.find(name.signature, Some) {
            prefetch(indexed.fields(id));
            blocks.push((indexed.fields(id), name.tag));
        }
    }
    blocks.iter().for_each(|(fields, _)| fields.prefetch_end(COLUMNS_BYTES));
    blocks.iter().for_each(|&(fields, tag)| fields.prefetch_tagged(tag));
}
