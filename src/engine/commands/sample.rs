//! Picking items of a hash or a plain set at random.

use fastrand::Rng;
use foldhash::{HashSet, HashSetExt};

use super::overhead_bytes;
use crate::engine::keyspace::{Field, Hash, Set, Text};
use crate::memory::same_bytes;
use crate::protocol::{Error, limits};
use crate::zset::LOOKAHEAD;

/// Up to this many items are read in one pass for a sample that may repeat, since finding one takes a pass too.
const MAX_READ_WHOLE: usize = 512;
/// A sample this small finds its repeats by comparing, which is quicker than hashing.
const MAX_COMPARED: usize = 16;

/// A collection that is never empty.
pub trait Population {
    type Item<'a>: Clone
    where
        Self: 'a;

    fn all(&self) -> impl ExactSizeIterator<Item = Self::Item<'_>>;
    fn pick(&self, random: &mut Rng) -> Self::Item<'_>;
    /// The hash that holds the items, if there is one.
    fn hash(&self) -> Option<&Hash>;
    /// What tells an item from the others.
    fn name<'i>(item: &'i Self::Item<'_>) -> &'i [u8];
}

impl Population for Set {
    type Item<'a> = Text<'a>;

    fn all(&self) -> impl ExactSizeIterator<Item = Text<'_>> {
        self.iter()
    }

    fn pick(&self, random: &mut Rng) -> Text<'_> {
        self.random(random)
    }

    fn hash(&self) -> Option<&Hash> {
        self.as_hash()
    }

    fn name<'i>(item: &'i Text<'_>) -> &'i [u8] {
        item
    }
}

impl Population for Hash {
    type Item<'a> = Field<'a>;

    fn all(&self) -> impl ExactSizeIterator<Item = Field<'_>> {
        self.iter()
    }

    fn pick(&self, random: &mut Rng) -> Field<'_> {
        self.random(random)
    }

    fn hash(&self) -> Option<&Hash> {
        Some(self)
    }

    fn name<'i>(item: &'i Field<'_>) -> &'i [u8] {
        &item.name
    }
}

/// Up to `count` different items.
pub fn distinct<'a, P: Population>(population: &'a P, count: usize, random: &mut Rng) -> Vec<P::Item<'a>> {
    let len = population.all().len();
    if count > 1 && count > len / 4 {
        let mut items: Vec<_> = population.all().collect();
        let count = count.min(len);
        (0..count).for_each(|drawn| items.swap(drawn, random.usize(drawn..len)));
        items.truncate(count);
        return items;
    }
    let mut picks = picks(population, count, random);
    if count <= MAX_COMPARED {
        let mut items = Vec::with_capacity(count);
        while items.len() < count
            && let Some(item) = picks.next()
        {
            if items.iter().all(|other| !same_bytes(P::name(other), P::name(&item))) {
                items.push(item);
            }
        }
        return items;
    }
    let (names, mut seen) = (bumpalo::Bump::new(), HashSet::<&[u8]>::with_capacity(count));
    picks.filter(|item| seen.insert(names.alloc_slice_copy(P::name(item)))).take(count).collect()
}

/// Endless random items, of which about the first `count` are prefetched in batches.
fn picks<'a, P: Population>(
    population: &'a P,
    count: usize,
    random: &mut Rng,
) -> impl Iterator<Item = P::Item<'a>> {
    (0..).map(move |drawn: usize| {
        if drawn.is_multiple_of(LOOKAHEAD)
            && let Some(hash) = population.hash().filter(|_| count > drawn + 1)
        {
            let mut ahead = random.clone();
            Hash::look_ahead_at_picks((drawn..count).take(LOOKAHEAD).map(|_| (hash, ahead.fork())), false);
        }
        population.pick(random)
    })
}

/// `count` items that may repeat. A copy of the iterator gives the same ones.
pub fn repeating<'a, P: Population>(
    population: &'a P,
    count: usize,
    mut random: Rng,
) -> Result<impl ExactSizeIterator<Item = P::Item<'a>> + Clone, Error> {
    limits::REPLY.check(count.saturating_mul(overhead_bytes(false)))?;
    let len = population.all().len();
    let all: Option<Vec<_>> = (count > 2 && len <= MAX_READ_WHOLE).then(|| population.all().collect());
    Ok((0..count).map(move |_| match &all {
        Some(all) => all[random.usize(..len)].clone(),
        None => population.pick(&mut random),
    }))
}
