//! Loads what a batch of requests will touch before the first of them runs.

use arrayvec::ArrayVec;

use super::keyspace::Stream;
use super::{Engine, Hash, Record, Stored};
use crate::memory::same_bytes;
use crate::protocol::policy::{Prefetch, Target};
use crate::protocol::{Entry, Request, Write};
use crate::zset::{LOOKAHEAD, SortedSet};

/// Some requests name two keys, or many.
const MAX_KEYS: usize = 2 * LOOKAHEAD;

/// The key that is worth loading for a request, and what of it.
#[inline(always)]
fn first_touch<'a>(request: &Request<'a>) -> Option<(&'a [u8], Prefetch<'a>)> {
    let prefetch = match *request {
        // A book's best end stays in the cache. It is where the order rests that does not.
        Request::Write(Write::FillOrRest { other, member, limit, .. }) => {
            return Some((other, Prefetch::InSet(Target::Add(Entry { score: limit, member }))));
        }
        Request::Read(ref read) => read.policy().prefetch,
        Request::Write(ref write) => write.policy().prefetch,
        Request::Control(_) => Prefetch::Value,
    };
    Some((request.first_key()?, prefetch))
}

impl Engine {
    /// Starts loading what up to [`LOOKAHEAD`] requests will read. It changes nothing.
    #[inline]
    pub fn look_ahead<'r, 'a: 'r>(&self, requests: impl Iterator<Item = &'r Request<'a>>) {
        let mut keys = ArrayVec::<&[u8], MAX_KEYS>::new();
        let mut wants = ArrayVec::<(usize, Prefetch<'_>), MAX_KEYS>::new();
        for request in requests {
            let Some((key, prefetch)) = first_touch(request) else { continue };
            if keys.last().is_none_or(|last| !same_bytes(last, key)) {
                keys.push(key);
            }
            match prefetch {
                Prefetch::Value => {}
                Prefetch::Key(key) => {
                    keys.push(key);
                    if let Request::Write(Write::MoveMember { member, .. }) = *request {
                        wants.push((keys.len() - 2, Prefetch::Member(member)));
                        wants.push((keys.len() - 1, Prefetch::Removal(member)));
                    }
                }
                _ => wants.push((keys.len() - 1, prefetch)),
            }
        }
        match keys[..] {
            [] => {}
            [key] => self.look_ahead_in(key, &wants),
            _ => self.look_ahead_across(&keys, &wants),
        }
    }

    /// The keys of one request, with their records and values loaded ahead.
    #[inline]
    pub(super) fn loading_keys<'k>(&self, keys: &'k [&'k [u8]]) -> impl Iterator<Item = &'k [u8]> {
        keys.chunks(MAX_KEYS).flat_map(|keys| {
            if keys.len() > 1 {
                self.look_ahead_across(keys, &[]);
            }
            keys.iter().copied()
        })
    }

    fn look_ahead_in(&self, key: &[u8], wants: &[(usize, Prefetch<'_>)]) {
        let Some(value) = self.keyspace.peek(key).map(Record::value) else { return };
        if let Some(set) = value.sorted_set() {
            let target = |&(_, want)| if let Prefetch::InSet(target) = want { Some(target) } else { None };
            set.look_ahead(wants.iter().filter_map(target));
        } else if let Some(hash) = value.as_hash().filter(|hash| hash.outgrows_cache()) {
            self.look_ahead_in_hashes(wants.iter().map(|&(_, want)| (Some(hash), want)));
        }
    }

    /// Prefetches fields of hashes and members of plain sets. A copy of the random numbers foretells the picks.
    #[inline(never)]
    fn look_ahead_in_hashes<'a>(&self, wants: impl Iterator<Item = (Option<&'a Hash>, Prefetch<'a>)>) {
        let (mut names, mut picks) = (ArrayVec::<_, MAX_KEYS>::new(), ArrayVec::<_, LOOKAHEAD>::new());
        let (mut random, mut removes) = (self.random.borrow().clone(), false);
        for (hash, want) in wants {
            removes |= matches!(want, Prefetch::Removal(_) | Prefetch::Random { removes: true });
            match want {
                Prefetch::Field(name) | Prefetch::Member(name) | Prefetch::Removal(name) => {
                    names.extend(hash.zip(Some(name)));
                }
                Prefetch::Random { .. } => picks.extend(hash.zip(Some(random.fork()))),
                _ => {}
            }
        }
        Hash::look_ahead_at_many(&names, removes);
        Hash::look_ahead_at_picks(picks.into_iter(), removes);
    }

    fn look_ahead_across(&self, keys: &[&[u8]], wants: &[(usize, Prefetch<'_>)]) {
        let records = self.keyspace.look_ahead::<MAX_KEYS>(keys);
        let mut streams = ArrayVec::<&Stream, MAX_KEYS>::new();
        for record in records.iter().flatten() {
            record.prefetch_contents();
            if let Stored::Stream(stream) = record.value() {
                streams.push(stream);
            }
        }
        if !streams.is_empty() {
            Stream::look_ahead_at_many(&streams);
        }
        let mut targets = ArrayVec::<_, LOOKAHEAD>::new();
        let mut has_hashes = false;
        for &(key, want) in wants {
            match (records[key].map(|record| (record, record.value().sorted_set())), want) {
                (Some((_, Some(set))), Prefetch::InSet(target)) => targets.push((set, target)),
                (Some((record, _)), Prefetch::Expiry) => self.keyspace.prefetch_expiry(record),
                (Some((record, _)), _) => has_hashes |= record.value().as_hash().is_some(),
                _ => {}
            }
        }
        SortedSet::look_ahead_at_many(&targets);
        if has_hashes {
            let hash_of = |key: usize| records[key].and_then(|record| record.value().as_hash());
            self.look_ahead_in_hashes(wants.iter().map(|&(key, want)| (hash_of(key), want)));
        }
    }
}
