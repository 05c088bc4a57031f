//! Unions, intersections and differences. A result is an ordinary set whatever its inputs' kinds, since arrival
//! order is not defined between the members of different sets.

mod operand;
mod rounding;

use std::cmp::Ordering;
use std::ops::ControlFlow;

use arrayvec::ArrayVec;
use bumpalo::Bump;
use operand::{Operand, in_batches, sift};
use rounding::check_unrounded;

use super::{Outcome, Reader, Writer, check_positive, check_reply, list};
use crate::engine::{Engine, Record, Stored};
use crate::memory::{Index, Owners, Signature, prefetch, same_bytes};
use crate::protocol::{Aggregate, Combination, Entry, Error, Limit, Operation, Order, Reply, Score};
use crate::zset::{LOOKAHEAD, SortedSet};

const NO_SOURCES: &str = "at least 1 input key is needed";

/// An entry of the result, whose scores are always doubles. It is smaller than an [`Entry`], and so quicker to sort.
#[derive(Clone, Copy)]
struct Scored<'a> {
    /// Neither NaN nor -0.
    score: f64,
    member: &'a [u8],
}

impl<'a> Scored<'a> {
    #[inline]
    fn entry(self) -> Entry<'a> {
        Entry { score: Score::from_stored(self.score), member: self.member }
    }

    #[inline]
    fn compare(&self, other: &Self) -> Ordering {
        self.score.total_cmp(&other.score).then_with(|| self.member.cmp(other.member))
    }
}

#[derive(Clone, Copy)]
struct Input<'a> {
    set: Operand<'a>,
    weight: f64,
}

impl Input<'_> {
    /// NaN where an infinity meets a zero.
    #[inline]
    fn weigh(self, score: f64, aggregate: Aggregate) -> f64 {
        if aggregate == Aggregate::Count { self.weight } else { self.weight * score }
    }
}

#[inline]
fn or_zero(value: f64) -> f64 {
    Score::new(value).unwrap_or_default().get()
}

#[inline]
fn fold(aggregate: Aggregate, so_far: f64, value: f64) -> f64 {
    or_zero(match aggregate {
        Aggregate::Sum | Aggregate::Count => so_far + value,
        Aggregate::Min => so_far.min(value),
        Aggregate::Max => so_far.max(value),
    })
}

/// Walks the first input, which is the smallest, and looks its members up in the others.
fn intersect<'a>(
    inputs: &[Input<'a>],
    aggregate: Aggregate,
    mut visit: impl FnMut(&[Scored<'a>]) -> ControlFlow<()>,
) {
    in_batches(inputs[0].set, |batch| {
        batch.iter_mut().for_each(|entry| entry.score = or_zero(inputs[0].weigh(entry.score, aggregate)));
        for input in &inputs[1..] {
            sift(batch, input.set, true, |entry, score| {
                entry.score = fold(aggregate, entry.score, input.weigh(score.get(), aggregate))
            });
        }
        visit(batch)
    });
}

/// In the order of the first input.
fn subtract<'a>(inputs: &[Input<'a>]) -> Vec<Scored<'a>> {
    let (first, others) = (inputs[0].set, &inputs[1..]);
    // Many small subtrahends cost one lookup for each member once they are united.
    let unite_first =
        others.iter().map(|input| input.set.len()).sum::<usize>() < first.len() * (others.len() / 3);
    let united = unite_first.then(|| build(&sorted(unite(others, Aggregate::Min))));
    let others: Vec<Operand<'_>> = united
        .iter()
        .map(Operand::Sorted)
        .chain(others.iter().map(|input| input.set).filter(|_| !unite_first))
        .collect();
    let mut result = Vec::new();
    in_batches(first, |batch| {
        others.iter().for_each(|&other| sift(batch, other, false, |_, _| {}));
        result.extend_from_slice(batch);
        ControlFlow::Continue(())
    });
    result
}

impl Owners for Vec<Scored<'_>> {
    fn id_limit(&self) -> u32 {
        self.len() as u32
    }

    fn for_each_signature(&self, id: u32, mut visit: impl FnMut(Signature)) -> usize {
        visit(Signature::of(self[id as usize].member));
        self[id as usize].member.len()
    }
}

fn unite<'a>(inputs: &[Input<'a>], aggregate: Aggregate) -> Vec<Scored<'a>> {
    let sizes = inputs.iter().map(|input| input.set.len());
    let mut room = sizes.clone().sum::<usize>().min(4 * sizes.max().unwrap_or(0));
    let (mut result, mut index) = (Vec::<Scored<'a>>::with_capacity(room), Index::<4>::for_len(room));
    for input in inputs {
        if result.len() + input.set.len() > room {
            room = 2 * (result.len() + input.set.len());
            index.reserve(&result, room);
        }
        let earlier = result.len() as u32;
        in_batches(input.set, |batch| {
            let mut lookups = ArrayVec::<(Signature, Option<usize>), LOOKAHEAD>::new();
            lookups.extend(batch.iter().map(|entry| (Signature::of(entry.member), None)));
            lookups.iter().for_each(|&(signature, _)| index.prefetch(signature));
            for (signature, candidate) in lookups.iter_mut().filter(|_| earlier > 0) {
                *candidate = index.find(*signature, |id| (id < earlier).then_some(id as usize));
                candidate.inspect(|&id| prefetch(&result[id]));
            }
            lookups
                .iter()
                .filter_map(|&(_, candidate)| candidate)
                .for_each(|id| prefetch(result[id].member.as_ptr()));
            for (entry, &(signature, candidate)) in batch.iter().zip(&lookups) {
                let score = or_zero(input.weigh(entry.score, aggregate));
                let is_same =
                    |id: u32| same_bytes(result[id as usize].member, entry.member).then_some(id as usize);
                if let Some(id) = candidate.and_then(|_| index.find(signature, is_same)) {
                    result[id].score = fold(aggregate, result[id].score, score);
                } else {
                    index.insert(signature, result.len() as u32);
                    result.push(Scored { score, ..*entry });
                }
            }
            ControlFlow::Continue(())
        });
    }
    result
}

fn sorted(mut entries: Vec<Scored<'_>>) -> Vec<Scored<'_>> {
    // Scores first, so that the members, which are scattered, are read only where scores tie.
    entries.sort_unstable_by_key(|entry| entry.entry().score.sort_key());
    entries
        .chunk_by_mut(|a, b| a.score == b.score)
        .for_each(|tied| tied.sort_unstable_by_key(|entry| entry.member));
    entries
}

/// One page of the entries, in order. Only the page is sorted.
fn select_page(mut entries: Vec<Scored<'_>>, order: Order, limit: Limit) -> Vec<Scored<'_>> {
    let compare =
        |a: &Scored<'_>, b: &Scored<'_>| if order == Order::Ascending { a.compare(b) } else { b.compare(a) };
    let end = limit.take.map_or(u64::MAX, |take| limit.skip.saturating_add(take)) as usize;
    if end < entries.len() {
        entries.select_nth_unstable_by(end, compare);
        entries.truncate(end);
    }
    let skip = entries.len().min(limit.skip as usize);
    if (1..entries.len()).contains(&skip) {
        entries.select_nth_unstable_by(skip, compare);
    }
    entries.drain(..skip);
    let mut page = sorted(entries);
    if order == Order::Descending {
        page.reverse();
    }
    page
}

fn loading_members<'a>(entries: &[Scored<'a>]) -> impl ExactSizeIterator<Item = Entry<'a>> {
    entries.iter().enumerate().map(|(index, &entry)| {
        entries.get(index + 2 * LOOKAHEAD).inspect(|ahead| prefetch(ahead.member.as_ptr()));
        entry.entry()
    })
}

fn build(entries: &[Scored<'_>]) -> SortedSet {
    SortedSet::from_sorted(loading_members(entries))
}

impl Engine {
    fn inputs<'a, 'k>(
        &'a self,
        sources: impl Iterator<Item = (&'k [u8], Score)>,
        now_ms: i64,
        digits: &'a Bump,
    ) -> Result<Vec<Input<'a>>, Error> {
        let inputs = sources.map(|(key, weight)| {
            let set = match self.keyspace.get(key, now_ms).map(Record::value) {
                None => Operand::Sorted(self.empty_set()),
                Some(Stored::Set(set)) => Operand::Plain(set, digits),
                Some(value) => Operand::Sorted(value.sorted_set().ok_or_else(Error::wrong_type)?),
            };
            Ok(Input { set, weight: weight.get() })
        });
        let inputs = inputs.collect::<Result<Vec<_>, Error>>()?;
        check_positive(inputs.len() as u64, NO_SOURCES)?;
        Ok(inputs)
    }

    /// One page of the result.
    fn combine<'a>(
        &'a self,
        Combination { operation, aggregate, sources }: Combination<'_>,
        order: Order,
        limit: Limit,
        now_ms: i64,
        digits: &'a Bump,
    ) -> Result<Vec<Scored<'a>>, Error> {
        let mut inputs =
            self.inputs(sources.iter().map(|source| (source.key, source.weight)), now_ms, digits)?;
        if operation == Operation::Difference {
            if sources[1..].iter().any(|source| source.key == sources[0].key) {
                return Ok(Vec::new());
            }
            let (first, result) = (inputs[0].set, subtract(&inputs));
            check_unrounded(&[Input { set: first, weight: 1.0 }], Aggregate::Sum, &result)?;
            let is_ready = first.sorted().is_some_and(|set| set.kind().fifo().is_none())
                && (order, limit) == Default::default();
            return Ok(if is_ready { result } else { select_page(result, order, limit) });
        }
        // Redis adds scores up in this order too, which decides how sums round.
        inputs.sort_by_key(|input| input.set.len());
        let mut result = Vec::new();
        if operation == Operation::Union {
            result = unite(&inputs, aggregate);
        } else {
            intersect(&inputs, aggregate, |batch| {
                result.extend_from_slice(batch);
                ControlFlow::Continue(())
            });
        }
        check_unrounded(&inputs, aggregate, &result)?;
        Ok(select_page(result, order, limit))
    }
}

impl<R: Reply> Reader<'_, R> {
    pub fn combine(&mut self, combination: Combination<'_>, with_scores: bool) -> Outcome {
        self.combine_page(combination, Order::Ascending, Limit::default(), with_scores)
    }

    pub fn combine_page(
        &mut self,
        combination: Combination<'_>,
        order: Order,
        limit: Limit,
        with_scores: bool,
    ) -> Outcome {
        let digits = Bump::new();
        let entries = self.engine.combine(combination, order, limit, self.now_ms, &digits)?;
        check_reply(entries.iter().map(|entry| entry.member), with_scores)?;
        list(self.reply, loading_members(&entries), with_scores);
        Ok(())
    }

    pub fn intersection_size(&mut self, keys: &[&[u8]], stop_at: u64) -> Outcome {
        let digits = Bump::new();
        let mut inputs =
            self.engine.inputs(keys.iter().map(|&key| (key, Score::ONE)), self.now_ms, &digits)?;
        inputs.sort_by_key(|input| input.set.len());
        let (mut size, most) = (0, if stop_at == 0 { usize::MAX } else { stop_at as usize });
        intersect(&inputs, Aggregate::Count, |batch| {
            size += batch.len();
            if size < most { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        self.reply.count(size.min(most));
        Ok(())
    }
}

impl<R: Reply> Writer<'_, R> {
    pub fn store_combination(&mut self, destination: &[u8], combination: Combination<'_>) -> Outcome {
        let set = build(&self.engine.combine(
            combination,
            Order::Ascending,
            Limit::default(),
            self.now_ms,
            &Bump::new(),
        )?);
        self.store(destination, set)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::count_extra_probes;

    #[test]
    fn uniting_the_first_pages_of_a_scan_takes_few_probes() {
        let (mut source, mut sample, mut cursor) = (SortedSet::default(), SortedSet::default(), 0);
        (0..40_000u32).for_each(|number| _ = source.update(&number.to_be_bytes(), |_| Some(Score::ONE)));
        while sample.len() < 5000 {
            cursor = source.scan(cursor, 100, |entry| _ = sample.update(entry.member, |_| Some(entry.score)));
        }
        let inputs = [Input { set: Operand::Sorted(&sample), weight: 1.0 }; 2];
        let probes = count_extra_probes(|| assert_eq!(unite(&inputs, Aggregate::Sum).len(), sample.len()));
        assert!(probes < 4 * sample.len(), "{probes}");
    }
}
