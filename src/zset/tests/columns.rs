//! Every kind of set, with and without values and expiries, against a model that numbers arrivals.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use fastrand::Rng;
use parking_lot::Mutex;

use super::{cases, member, random_range, score};
use crate::protocol::{Entry, Order, Score, ScoreRange, SetKind};
use crate::zset::{Builder, Columns, MAX_EXPIRY_MS, Row, SortedSet, Target, Update, sum};

/// A score, an arrival if the set is FIFO, and a member: the order of a set of any kind.
type Position = (Score, i64, Vec<u8>);
type OwnedRow = (Vec<u8>, Columns);

/// What the entries of one test are drawn from.
#[derive(Clone, Copy, Debug)]
struct Mix {
    kind: SetKind,
    has_values: bool,
    has_expiries: bool,
    scores: u64,
    members: u64,
    universe: usize,
}

struct Pair {
    set: SortedSet,
    rows: BTreeMap<Position, Columns>,
    positions: HashMap<Vec<u8>, Position>,
    arrivals: i64,
}

fn kinds() -> impl Iterator<Item = SetKind> {
    let fifos = [None, Some(Order::Ascending), Some(Order::Descending)];
    [false, true].into_iter().flat_map(move |is_integer| fifos.map(|fifo| SetKind::new(is_integer, fifo)))
}

/// Every kind with every choice of columns, each with a generator that also picks its scores and members.
fn mixes(first_seed: u64, universe: usize) -> impl Iterator<Item = (Mix, Rng)> {
    let choices = kinds().flat_map(|kind| (0..4).map(move |bits| (kind, bits & 1 != 0, bits & 2 != 0)));
    cases(choices.zip(first_seed..)).map(move |((kind, has_values, has_expiries), seed)| {
        let mut random = Rng::with_seed(seed);
        let (scores, members) = (random.u64(..8), random.u64(..4));
        (Mix { kind, has_values, has_expiries, scores, members, universe }, random)
    })
}

fn owned(row: Row<'_>) -> OwnedRow {
    (row.member.to_vec(), row.columns)
}

impl Mix {
    fn score(self, step: usize, random: &mut Rng) -> Score {
        if !self.kind.is_integer() {
            return score(self.scores, step, random);
        }
        Score::integer(match self.scores {
            0 => 7,
            1 => random.i64(-20..20),
            2 => random.i64(..),
            3 => random.i64(-300..300) << 24,
            4 => 1_700_000_000_000_000_000 + step as i64 * 1000 + random.i64(0..5000),
            5 => i64::MAX - random.i64(0..3),
            6 => i64::MIN + random.i64(0..3),
            _ => [i64::MIN, i64::MAX, 0, -1, random.i64(..)][random.usize(..5)],
        })
    }

    fn value(self, random: &mut Rng) -> f64 {
        match random.u8(..40) {
            _ if !self.has_values => 0.0,
            0 => [random.f64() - 0.5, f64::MAX, 5e-324][random.usize(..3)],
            1..20 => random.u16(..300).into(),
            _ => 0.0,
        }
    }

    fn expiry(self, random: &mut Rng) -> Option<i64> {
        match random.u8(..40) {
            _ if !self.has_expiries => None,
            0 => Some([1, 256, MAX_EXPIRY_MS][random.usize(..3)]),
            1..10 => Some(1_800_000_000_000 + random.i64(0..1000)),
            _ => None,
        }
    }
}

impl Pair {
    fn new(kind: SetKind) -> Self {
        Self { set: SortedSet::new(kind), rows: BTreeMap::new(), positions: HashMap::new(), arrivals: 0 }
    }

    fn put(&mut self, member: Vec<u8>, columns: Columns) {
        let old = self.positions.get(&member).and_then(|position| self.rows.remove_entry(position));
        let update = self.set.put(&member, |seen| {
            assert_eq!(seen, old.as_ref().map(|(_, columns)| *columns));
            Some(columns)
        });
        self.arrivals +=
            self.set.kind().fifo().map_or(0, |order| if order == Order::Ascending { 1 } else { -1 });
        let (expected, arrival) = match old {
            None => (Update::Added, self.arrivals),
            Some((_, old)) if old.score != columns.score => (Update::Rescored, self.arrivals),
            Some((position, old)) if old == columns => (Update::Unchanged, position.1),
            Some((position, _)) => (Update::Amended, position.1),
        };
        assert_eq!(update, expected);
        self.rows.insert((columns.score, arrival, member.clone()), columns);
        self.positions.insert(member.clone(), (columns.score, arrival, member));
    }

    fn forget(&mut self, member: &[u8]) -> bool {
        self.positions.remove(member).and_then(|position| self.rows.remove(&position)).is_some()
    }

    fn remove_range(&mut self, ranks: Range<usize>) {
        let doomed: Vec<_> = self.rows.keys().skip(ranks.start).take(ranks.len()).cloned().collect();
        doomed.iter().for_each(|position| _ = self.forget(&position.2));
        self.set.remove_range(ranks);
    }

    /// Removes some entries and puts them back, as undoing does.
    fn remove_and_restore(&mut self, ranks: Range<usize>) {
        let removed =
            SortedSet::from_rows(self.set.kind(), self.set.entries(ranks.clone(), Order::Ascending).rows());
        self.set.remove_range(ranks.clone());
        ranks.zip(removed.iter().rows()).for_each(|(rank, row)| self.set.restore(rank, row));
    }

    fn churn(&mut self, mix: Mix, steps: Range<usize>, add_percent: u8, random: &mut Rng) {
        for step in steps {
            let member = member(mix.members, random.usize(..mix.universe));
            let drawn = Columns {
                score: mix.score(step, random),
                value: mix.value(random),
                expiry_ms: mix.expiry(random),
            };
            match (random.u8(..100), self.set.rank(&member)) {
                (0..10, Some((_, score))) => self.put(member, Columns { score, ..drawn }),
                (10..15, Some((rank, _))) => {
                    self.set.set_value(rank, drawn.value);
                    self.rows.get_mut(&self.positions[&member]).unwrap().value = drawn.value;
                }
                (15, Some((rank, _))) => {
                    self.remove_and_restore(rank..self.set.len().min(rank + random.usize(1..80)))
                }
                (17..30, Some((rank, _))) => {
                    let near = (rank + random.usize(..7)).saturating_sub(3).min(self.set.len() - 1);
                    let step = mix.kind.admit(random.i32(-1..=1).into()).unwrap();
                    let score = sum(self.set.entry(near).score, step).unwrap_or(drawn.score);
                    self.put(member, Columns { score, ..drawn })
                }
                (16, _) if add_percent < 50 => self.remove_range(random_range(random, self.set.len())),
                _ if random.u8(..100) < add_percent => self.put(member, drawn),
                _ => assert_eq!(self.set.remove(&member), self.forget(&member)),
            }
            if mix.has_expiries && step % 64 == 0 {
                assert_eq!(
                    self.set.first_expiry_ms(),
                    self.rows.values().filter_map(|it| it.expiry_ms).min()
                );
            }
        }
    }

    fn expected(&self) -> Vec<OwnedRow> {
        self.rows.iter().map(|(position, columns)| (position.2.clone(), *columns)).collect()
    }

    fn check(&self, mix: Mix, random: &mut Rng) {
        let (set, all) = (&self.set, self.expected());
        assert_eq!(set.kind(), mix.kind);
        assert!(set.iter().rows().map(owned).eq(all.iter().cloned()), "{mix:?}");
        for (rank, (member, columns)) in all.iter().enumerate().step_by(7) {
            assert_eq!((set.rank(member), set.get(member)), (Some((rank, columns.score)), Some(*columns)));
            assert_eq!(set.count_before(set.entry(rank)), rank);
            assert_eq!(set.row(rank).columns.score.is_integer(), mix.kind.is_integer());
        }
        for _ in 0..4 {
            let ranks = random_range(random, all.len());
            let mut values = Vec::new();
            set.for_each_value(ranks.clone(), |value| values.push(value));
            assert!(all[ranks].iter().map(|(_, it)| it.value).eq(values));
            self.check_bounds([(); 2].map(|()| bound(mix, random)), &all, random);
        }
        self.check_expired(&all, random);
    }

    fn check_bounds(&self, [min, max]: [Score; 2], all: &[OwnedRow], random: &mut Rng) {
        let count_below = |bound: Score, or_equal: bool| {
            let bound = if self.set.kind().is_integer() { bound } else { bound.to_double() };
            all.partition_point(|(_, it)| it.score < bound || or_equal && it.score == bound)
        };
        let range = ScoreRange { min, max, min_exclusive: random.bool(), max_exclusive: random.bool() };
        let entry = Entry { score: min, member: random.choice(all).map_or(b"?", |(member, _)| member) };
        let targets = [Target::Add(entry), Target::Increment(entry), Target::Count(min, max)];
        SortedSet::look_ahead_at_many(&targets.map(|target| (&self.set, target)));
        let start = count_below(min, range.min_exclusive);
        assert_eq!(
            self.set.score_ranks(range),
            start..count_below(max, !range.max_exclusive).max(start),
            "{range:?}"
        );
    }

    fn check_expired(&self, all: &[OwnedRow], random: &mut Rng) {
        assert_eq!(self.set.first_expiry_ms(), all.iter().filter_map(|(_, it)| it.expiry_ms).min());
        let now_ms = 1_800_000_000_000 + random.i64(0..1000);
        let due = all.iter().filter(|(_, it)| it.expiry_ms.is_some_and(|ms| ms < now_ms));
        let mut due: Vec<_> = due.map(|(member, _)| &member[..]).collect();
        due.sort();
        for most in [0, 5, usize::MAX] {
            let mut found = Vec::new();
            self.set.for_each_expired(now_ms, most, |member| found.push(member));
            found.sort();
            assert!(found.is_sorted_by(|a, b| a < b) && found.iter().all(|it| due.binary_search(it).is_ok()));
            assert_eq!(found.len(), due.len().min(most));
        }
    }
}

/// A bound in either form, whatever the set's kind.
fn bound(mix: Mix, random: &mut Rng) -> Score {
    let near = mix.score(random.usize(..3000), random);
    match random.u8(..8) {
        0 => {
            [Score::MIN, Score::MAX, Score::new(1e19).unwrap(), Score::new(-1e19).unwrap()][random.usize(..4)]
        }
        1 => Score::new(near.get() - 0.5).unwrap(),
        2 => near.to_double(),
        3 => Score::integer([i64::MIN, i64::MAX, near.get() as i64][random.usize(..3)]),
        _ => near,
    }
}

#[test]
fn every_kind_behaves_as_the_model_while_growing_and_shrinking() {
    for (mix, mut random) in mixes(0, 200).chain(mixes(100, 200)).chain(mixes(200, 1200)) {
        let mut pair = Pair::new(mix.kind);
        for (round, add_percent) in [95, 95, 55, 10, 0, 90].into_iter().enumerate() {
            pair.churn(mix, round * mix.universe..(round + 1) * mix.universe, add_percent, &mut random);
            pair.check(mix, &mut random);
            match round {
                1 => pair.set = pair.set.clone(),
                2 => pair.set.repack(0.8),
                _ => {}
            }
        }
        pair.remove_range(0..pair.set.len());
        pair.check(mix, &mut random);
    }
}

#[test]
fn a_capture_sees_one_moment_of_every_kind() {
    for (mix, mut random) in mixes(300, 1000) {
        let mut pair = Pair::new(mix.kind);
        pair.churn(mix, 0..1500, 95, &mut random);
        let (expected, runs) = (pair.expected(), Arc::new(Mutex::new(Vec::new())));
        let sink = Arc::clone(&runs);
        pair.set.begin_capture(move |run| {
            sink.lock().push((run.rank, run.entries.rows().map(owned).collect::<Vec<_>>()))
        });
        while pair.set.is_capturing() {
            pair.churn(mix, 0..10, 45, &mut random);
            pair.set.continue_capture(1);
        }
        let (mut runs, mut builder, mut next_rank) =
            (runs.lock().split_off(0), Builder::new(mix.kind, 10), 0);
        runs.sort_by_key(|(rank, rows)| (*rank, rows[0].1.score, rows[0].0.clone()));
        for (rank, rows) in &runs {
            assert_eq!(*rank, mix.kind.fifo().map(|_| next_rank));
            next_rank += rows.len();
            builder.extend(rows.iter().map(|(member, columns)| Row { member, columns: *columns }));
        }
        assert!(builder.finish().iter().rows().map(owned).eq(expected), "{mix:?}");
    }
}

#[test]
fn a_hundred_thousand_ties_keep_their_order_of_arrival() {
    const TIES: u32 = 100_000;
    let id = |arrival: u32| arrival.wrapping_mul(0x9e37_79b9).to_le_bytes();
    for (kind, score) in [
        (SetKind::FifoAscending, Score::ONE),
        (SetKind::Int64FifoAscending, Score::integer(i64::MAX)),
        (SetKind::Int64FifoDescending, Score::integer(i64::MIN)),
    ] {
        let mut set = SortedSet::new(kind);
        set.update(b"other", |_| kind.admit(Score::ZERO).ok());
        (0..TIES).for_each(|arrival| _ = set.update(&id(arrival), |_| Some(score)));
        let ties = set.score_ranks(ScoreRange {
            min: score,
            max: score,
            min_exclusive: false,
            max_exclusive: false,
        });
        let members = set.entries(ties, kind.fifo().unwrap()).map(|entry| entry.member);
        assert!(members.eq((0..TIES).map(id)), "{kind:?}");
    }
}

#[test]
fn close_scores_take_few_bytes() {
    for (gap, width) in [(0, 0), (1, 1), (1000, 2), (1 << 32, 1), (i64::MAX / 30, 8)] {
        let mut set = SortedSet::new(SetKind::Int64);
        (0..20u8)
            .for_each(|id| _ = set.update(&[id], |_| Some(Score::integer((1 << 60) + gap * i64::from(id)))));
        set.repack(1.0);
        assert_eq!(set.score_width(), width, "{gap}");
    }
}

#[test]
fn an_update_keeps_the_value_and_the_expiry() {
    let (mut set, columns) =
        (SortedSet::default(), Columns { score: Score::ZERO, value: 2.5, expiry_ms: Some(9) });
    set.put(b"m", |_| Some(columns));
    set.update(b"m", |_| Some(Score::ONE));
    assert_eq!(set.get(b"m"), Some(Columns { score: Score::ONE, ..columns }));
}

#[test]
fn a_few_rows_at_once_give_the_set_that_one_by_one_would() {
    for (mix, mut random) in mixes(300, 1000) {
        for len in [1, 2, 10, 64] {
            let (mut pair, mut rows) = (Pair::new(mix.kind), Vec::new());
            for id in 0..len {
                let (score, value) = (mix.score(id, &mut random), mix.value(&mut random));
                let columns = Columns { score, value, expiry_ms: mix.expiry(&mut random) };
                rows.push((member(mix.members % 3, id * 33 + 40), columns));
                pair.put(rows[id].0.clone(), columns);
            }
            let build = |rows: &[OwnedRow]| {
                SortedSet::from_few(
                    mix.kind,
                    rows.iter().map(|(member, columns)| Row { member, columns: *columns }),
                )
            };
            pair.set = build(&rows).unwrap();
            pair.check(mix, &mut random);
            rows.push(rows[len / 2].clone());
            assert!(build(&rows).is_none());
        }
    }
}

#[test]
fn both_ends_can_be_popped_and_added_to_in_turn() {
    for (mix, mut random) in mixes(400, 1500) {
        let mut pair = Pair::new(mix.kind);
        pair.churn(mix, 0..2000, 100, &mut random);
        for _ in 0..10 {
            let (len, count) = (pair.set.len(), random.usize(1..100));
            let start = if random.bool() { 0 } else { len - count };
            let mut popped = pair.expected()[start..start + count].to_vec();
            (0..count).for_each(|_| pair.remove_range(start..start + 1));
            random.shuffle(&mut popped);
            popped.into_iter().for_each(|(member, columns)| pair.put(member, columns));
        }
        pair.check(mix, &mut random);
    }
}
