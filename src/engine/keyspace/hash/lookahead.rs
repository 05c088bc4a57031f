//! Prefetching for batches of lookups. Each stage requests one cache line for every lookup, so that the misses overlap.

use arrayvec::ArrayVec;
use fastrand::Rng;

use super::encoding::Name;
use super::indexed::{BLOCK_BYTES, BLOCK_FIELDS, COLUMNS_BYTES, Indexed};
use super::packed::Packed;
use super::{Form, Hash};
use crate::engine::keyspace::atom::Atom;
use crate::memory::prefetch;
use crate::zset::LOOKAHEAD;

/// A hash this small stays in the processor's cache while it is used again and again.
const CACHED_BYTES: usize = 256 << 10;
/// A move looks in two sets.
const MAX_LOOKUPS: usize = 2 * LOOKAHEAD;
/// A random pick that needs more tries than this is not prefetched.
const MAX_TRIES: usize = 4;

impl Hash {
    /// Prefetches up to [`LOOKAHEAD`] fields.
    #[inline]
    pub(crate) fn look_ahead(&self, names: &[&[u8]]) {
        if let Some(indexed) = self.uncached().filter(|_| names.len() > 1) {
            let names: ArrayVec<_, LOOKAHEAD> = names.iter().map(|name| Name::of(name)).collect();
            load(names.iter().map(|name| (indexed, name)), false);
        }
    }

    /// Prefetches a field of each of up to twice [`LOOKAHEAD`] hashes, and with `removes` what removing it touches.
    pub(crate) fn look_ahead_at_many(wants: &[(&Self, &[u8])], removes: bool) {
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
        load(lookups.iter().map(|(indexed, name)| (*indexed, name)), removes);
    }

    /// The same for the fields that up to [`LOOKAHEAD`] calls of [`random`](Self::random) will pick, given the
    /// generator that each of them forks.
    pub(crate) fn look_ahead_at_picks<'a>(picks: impl Iterator<Item = (&'a Self, Rng)>, removes: bool) {
        let mut pending = ArrayVec::<_, LOOKAHEAD>::new();
        for (hash, random) in picks {
            if let Form::Indexed(indexed) = &hash.0 {
                pending.push((&**indexed, random, (0, 0)));
            }
        }
        let mut found = ArrayVec::<_, LOOKAHEAD>::new();
        for _ in 0..MAX_TRIES {
            for (indexed, random, place) in &mut pending {
                *place = indexed.random_place(random);
                prefetch(indexed.fields(place.0));
            }
            pending.iter().for_each(|&(indexed, _, (id, _))| indexed.fields(id).prefetch_end(COLUMNS_BYTES));
            pending.retain(|&mut (indexed, _, (id, index))| {
                let fields = indexed.fields(id);
                if index < fields.len() {
                    fields.prefetch_at(index);
                    found.push((indexed, fields, index));
                }
                index >= fields.len()
            });
        }
        for (indexed, fields, index) in found.into_iter().filter(|_| removes) {
            fields.prefetch_end(BLOCK_BYTES);
            fields.get(index).inspect(|&(name, _)| indexed.index.prefetch(Name::of_atom(name).signature));
        }
    }

    /// Whether it is so large that prefetching pays even when request after request uses it.
    #[inline]
    pub(crate) fn outgrows_cache(&self) -> bool {
        self.uncached().is_some()
    }

    /// A mask with bit `i` set if it has a field named `names[i]`, for up to [`LOOKAHEAD`] names.
    #[inline]
    pub(in crate::engine::keyspace) fn has_each(&self, names: &[Atom<'_>]) -> u64 {
        let Form::Indexed(indexed) = &self.0 else {
            return mask(names.iter().map(|&name| self.value_of(name).is_some()));
        };
        let names: ArrayVec<_, LOOKAHEAD> = names.iter().map(|&name| Name::of_atom(name)).collect();
        names.iter().for_each(|name| indexed.index.prefetch(name.signature));
        let (matches, ids) =
            indexed.index.first_matches::<LOOKAHEAD>(names.iter().map(|name| name.signature));
        if self.outgrows_cache() {
            matches.for_each(|nth| prefetch(indexed.fields(ids[nth])));
            load_fields(matches.map(|nth| (indexed.fields(ids[nth]), names[nth].tag)));
        }
        let has = |nth: usize| {
            indexed.fields(ids[nth]).find(&names[nth]).is_some() || indexed.find(&names[nth]).is_some()
        };
        matches.fold(0, |found, nth| found | u64::from(has(nth)) << nth)
    }

    /// Whether a lookup searches all its fields, for want of an index.
    pub(in crate::engine::keyspace) fn is_searched_linearly(&self) -> bool {
        !matches!(self.0, Form::Indexed(_))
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
fn load<'a>(lookups: impl Iterator<Item = (&'a Indexed, &'a Name<'a>)> + Clone, removes: bool) {
    lookups.clone().for_each(|(indexed, name)| indexed.index.prefetch(name.signature));
    let mut blocks = ArrayVec::<(&Packed, u8), MAX_LOOKUPS>::new();
    for (indexed, name) in lookups {
        if let Some(id) = indexed.index.find(name.signature, Some) {
            prefetch(indexed.fields(id));
            blocks.push((indexed.fields(id), name.tag));
        }
    }
    if removes {
        return blocks.iter().for_each(|(fields, _)| fields.prefetch_end(BLOCK_BYTES));
    }
    load_fields(blocks.iter().copied());
}

/// Loads the columns of each block, and then its fields with a tag.
#[inline(always)]
fn load_fields<'a>(blocks: impl Iterator<Item = (&'a Packed, u8)> + Clone) {
    blocks.clone().for_each(|(fields, _)| fields.prefetch_end(COLUMNS_BYTES));
    blocks.for_each(
        #[inline(always)]
        |(fields, tag)| fields.prefetch_tagged(tag),
    );
}
