//! Unions, intersections and differences of plain sets. They list the result's members first, so that a stored
//! result is built once, at its final size.

use arrayvec::ArrayVec;
use foldhash::{HashSet, HashSetExt};

use super::{Form, Set};
use crate::engine::keyspace::Text;
use crate::engine::keyspace::atom::Atom;
use crate::engine::keyspace::hash::mask;
use crate::engine::keyspace::strip::Element;
use crate::memory::retain_marked;
use crate::protocol::Operation;
use crate::zset::LOOKAHEAD;

/// A set without an index is searched linearly. Past this many pairs of members for each member, hashing it first
/// is quicker.
const MAX_PAIRS_PER_MEMBER: usize = 8;

/// The members of a result, borrowed from the sets that it came from.
pub struct Combined<'a>(Vec<Atom<'a>>);

/// A set that members are looked up in.
enum Filter<'a> {
    Set(&'a Set),
    Hashed(HashSet<Atom<'a>>),
}

impl<'a> Combined<'a> {
    /// Combines sets. For a difference, the first is the one that the others are subtracted from.
    pub fn of(operation: Operation, sets: &mut [&'a Set]) -> Self {
        let mut members = Vec::new();
        match (operation, sets) {
            (_, []) => {}
            // Two sets need no third to tell what the smaller adds.
            (Operation::Union, sets @ ([_] | [_, _])) => {
                sets.sort_by_key(|set| set.len());
                members.reserve(sets.iter().map(|set| set.len()).sum());
                if let [smaller, larger] = *sets {
                    sift(smaller, &[Filter::new(larger, smaller)], false, usize::MAX, |it| members.push(it));
                }
                members.extend(sets[sets.len() - 1].atoms());
            }
            (Operation::Union, sets) => members.extend(hashed(sets)),
            (Operation::Intersection, sets) => {
                members.reserve(sets.iter().map(|set| set.len()).min().unwrap_or(0));
                intersect(sets, usize::MAX, |member| members.push(member));
            }
            (Operation::Difference, [first, others @ ..]) => {
                // Many small sets cost one lookup for each member once they are united.
                let filters = match others.iter().map(|set| set.len()).sum::<usize>() {
                    total if total < first.len() * (others.len() / 3) => vec![Filter::Hashed(hashed(others))],
                    _ => others.iter().map(|other| Filter::new(other, first)).collect(),
                };
                members.reserve(first.len());
                sift(first, &filters, false, usize::MAX, |member| members.push(member));
            }
        }
        Self(members)
    }

    /// The size of the sets' intersection, or `most` if it is larger.
    pub fn count_common(sets: &mut [&Set], most: usize) -> usize {
        let mut count = 0;
        intersect(sets, most, |_| count += 1);
        count.min(most)
    }

    /// The members, in no promised order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Text<'a>> + Clone {
        self.0.iter().copied().map(Text::of)
    }

    /// A set of its own copy of the members.
    pub fn to_set(&self) -> Set {
        Set::of_distinct(&self.0)
    }
}

impl<'a> Filter<'a> {
    /// The quickest way to look up the members of `sifted` in `set`.
    fn new(set: &'a Set, sifted: &Set) -> Self {
        let is_linear = match &set.0 {
            Form::Integers(_) => false,
            Form::Small(_) => true,
            // It compares many tags at once, so a few lookups are still quick.
            Form::Large(hash) => hash.is_searched_linearly() && 4 * sifted.len() > hash.len(),
        };
        let is_worth_hashing =
            is_linear && set.len() * sifted.len() > MAX_PAIRS_PER_MEMBER * (set.len() + sifted.len());
        if is_worth_hashing { Self::Hashed(hashed(&[set])) } else { Self::Set(set) }
    }

    /// A mask with bit `i` set if it has `members[i]`.
    #[inline]
    fn has_each(&self, members: &[Atom<'a>]) -> u64 {
        let each = members.iter();
        match self {
            Self::Hashed(table) => mask(each.map(|member| table.contains(member))),
            Self::Set(Set(Form::Integers(integers))) => {
                mask(each.map(|member| member.as_integer().is_some_and(|it| integers.search(it).is_ok())))
            }
            Self::Set(Set(Form::Small(strip))) => {
                mask(each.map(|&member| strip.atoms().index_of(&Element::of_atom(member)).is_some()))
            }
            Self::Set(Set(Form::Large(hash))) => hash.has_each(members),
        }
    }
}

/// The members of all the sets.
fn hashed<'a>(sets: &[&'a Set]) -> HashSet<Atom<'a>> {
    let mut table = HashSet::with_capacity(sets.iter().map(|set| set.len()).max().unwrap_or(0));
    sets.iter().for_each(|set| table.extend(set.atoms()));
    table
}

/// Visits the members that all the sets have, until it has visited at least `enough`.
fn intersect<'a>(sets: &mut [&'a Set], enough: usize, visit: impl FnMut(Atom<'a>)) {
    sets.sort_by_key(|set| set.len());
    if let [smallest, others @ ..] = sets {
        let filters: Vec<_> = others.iter().map(|other| Filter::new(other, smallest)).collect();
        sift(smallest, &filters, true, enough, visit);
    }
}

/// Visits the members of `set` that are in all of the filters, or with `is_wanted` false in none of them, until it
/// has visited at least `enough`. It looks them up in batches, whose cache misses overlap.
fn sift<'a>(
    set: &'a Set,
    filters: &[Filter<'a>],
    is_wanted: bool,
    enough: usize,
    mut visit: impl FnMut(Atom<'a>),
) {
    let (mut members, mut batch, mut visited) = (set.atoms(), ArrayVec::<_, LOOKAHEAD>::new(), 0);
    while visited < enough {
        batch.extend(members.by_ref().take(LOOKAHEAD));
        if batch.is_empty() {
            return;
        }
        for filter in filters {
            let found = filter.has_each(&batch);
            retain_marked(&mut batch, if is_wanted { found } else { !found });
            if batch.is_empty() {
                break;
            }
        }
        visited += batch.len();
        batch.drain(..).for_each(&mut visit);
    }
}
