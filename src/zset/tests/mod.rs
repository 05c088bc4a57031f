//! The set against a simple model. Test builds use small tree nodes and an early arena, so that a few
//! thousand entries reach every path.

mod columns;

use parking_lot::Mutex;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use fastrand::Rng;

use super::*;
use crate::protocol::{LexBound, LexKind, LexRange, ScoreRange};

type Owned = (Score, Vec<u8>);

#[derive(Default)]
struct Pair {
    set: SortedSet,
    scores: HashMap<Vec<u8>, Score>,
    ordered: BTreeSet<Owned>,
}

fn owned(entry: Entry<'_>) -> Owned {
    (entry.score, entry.member.to_vec())
}

impl Pair {
    fn add(&mut self, score: Score, member: Vec<u8>) {
        let old = self.scores.insert(member.clone(), score);
        let expected =
            old.map_or(Update::Added, |old| if old == score { Update::Unchanged } else { Update::Rescored });
        let update = self.set.update(&member, |seen| {
            assert_eq!(seen, old);
            Some(score)
        });
        assert_eq!(update, expected);
        self.ordered.remove(&(old.unwrap_or(score), member.clone()));
        self.ordered.insert((score, member));
    }

    fn remove(&mut self, member: Vec<u8>) {
        let old = self.scores.remove(&member);
        assert_eq!(self.set.remove(&member), old.is_some());
        self.ordered.remove(&(old.unwrap_or_default(), member));
    }

    fn remove_range(&mut self, ranks: Range<usize>) {
        for entry in self.ordered.iter().skip(ranks.start).take(ranks.len()).cloned().collect::<Vec<_>>() {
            self.scores.remove(&entry.1);
            self.ordered.remove(&entry);
        }
        self.set.remove_range(ranks);
    }

    fn check(&self, random: &mut Rng) {
        let (set, all) = (&self.set, self.ordered.iter().cloned().collect::<Vec<_>>());
        assert_eq!(set.iter().map(owned).collect::<Vec<_>>(), all);
        for (rank, (score, member)) in all.iter().enumerate() {
            assert_eq!(set.rank(member), Some((rank, *score)));
        }
        for entries in all.chunks(LOOKAHEAD / 2) {
            let members: Vec<_> = entries
                .iter()
                .flat_map(|(_, member)| [member.clone(), [member, &b"1"[..]].concat()])
                .collect();
            let mut found = vec![None; members.len()];
            set.find_each(&Vec::from_iter(members.iter().map(|it| &it[..])), |nth, score| {
                found[nth] = Some(score)
            });
            assert!(found.into_iter().eq(members.iter().map(|member| self.scores.get(member).copied())));
        }
        let (mut scanned, mut cursor) = (Vec::new(), 0);
        while {
            cursor = set.scan(cursor, random.u64(1..200), |entry| scanned.push(owned(entry)));
            cursor != 0
        } {}
        scanned.sort();
        assert_eq!(scanned, all);
        for _ in 0..all.len().min(10) {
            let ranks = random_range(random, all.len());
            let mut reversed = Vec::new();
            set.entries(ranks.clone(), Order::Descending).for_each(|entry| reversed.insert(0, owned(entry)));
            assert_eq!(reversed, all[ranks]);
            let [low, high] = [(); 2].map(|()| &all[random.usize(..all.len())]);
            let range = ScoreRange {
                min: low.0,
                max: high.0,
                min_exclusive: random.bool(),
                max_exclusive: random.bool(),
            };
            let inside = |score| {
                (score > range.min || score == range.min && !range.min_exclusive)
                    && (score < range.max || score == range.max && !range.max_exclusive)
            };
            assert!(set.score_ranks(range).eq((0..all.len()).filter(|&rank| inside(all[rank].0))));
            if all[0].0 == all[all.len() - 1].0 {
                let (min, max) = (
                    LexBound { kind: LexKind::Exclusive, member: &low.1 },
                    LexBound { kind: LexKind::Inclusive, member: &high.1 },
                );
                assert!(
                    set.lex_ranks(LexRange { min, max })
                        .eq((0..all.len()).filter(|&rank| all[rank] > *low && all[rank] <= *high))
                );
            }
            let entry = Entry { score: low.0, member: &high.1 };
            let targets = [
                Target::Add(entry),
                Target::RankOf(b"?"),
                Target::FromMember(&low.1, Order::Ascending),
                Target::Count(low.0, high.0),
                Target::FromPosition(all.len() - 1, Order::Descending),
            ];
            SortedSet::look_ahead_at_many(&targets.map(|target| (set, target)));
        }
    }
}

/// All of a test's cases, or under valgrind, which is fifty times slower, a sample.
fn cases<T>(all: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
    all.step_by(if std::env::var_os("ZEDLINE_MEMORY_CHECK").is_some() { 9 } else { 1 })
}

fn random_range(random: &mut Rng, len: usize) -> Range<usize> {
    let start = random.usize(..=len);
    start..len.min(start + [3, 100, 1000][random.usize(..3)])
}

fn score(kind: u64, step: usize, random: &mut Rng) -> Score {
    let value = match kind {
        0 => 7.0,
        1 => random.i16(-20..20).into(),
        2 => random.i32(..).into(),
        3 => random.u32(..).into(),
        4 => random.f64() - 0.5,
        5 => step as f64 / 4.0,
        6 => -(step as f64),
        _ if random.u8(..50) > 0 => return score(random.u64(1..4), step, random),
        _ => [f64::INFINITY, f64::NEG_INFINITY, 5e-324, -5e-324, -0.0, 32768.0, -2147483649.0, 4294967296.0]
            [random.usize(..8)],
    };
    Score::new(value).unwrap()
}

fn member(kind: u64, id: usize) -> Vec<u8> {
    match kind {
        0 => format!("{id:016}").into_bytes(),
        1 if id % 400 == 399 => format!("{}{id}", ["", "a/long/", "b"][id % 3]).into_bytes(),
        1 => format!("a/long/prefix/that/all/members/share/{id}").into_bytes(),
        2 => [0, 1, 0xff]
            .into_iter()
            .cycle()
            .skip(id % 3)
            .take(id % 11)
            .chain((id / 33).to_string().bytes().filter(|_| id > 32))
            .collect(),
        _ => format!("{id}{}", "x".repeat([0, 1, 9, 200, 3, 5, 1700, 40, 2, 7, 5000][id % 11])).into_bytes(),
    }
}

fn churn(
    pair: &mut Pair,
    (scores, members): (u64, u64),
    universe: usize,
    steps: Range<usize>,
    add_percent: u8,
    random: &mut Rng,
) {
    for step in steps {
        let member = member(members, random.usize(..universe));
        match random.u8(..100) {
            roll if roll < add_percent => pair.add(score(scores, step, random), member),
            99 if add_percent < 50 => pair.remove_range(random_range(random, pair.set.len())),
            _ => pair.remove(member),
        }
    }
}

#[test]
fn behaves_as_the_model_while_growing_and_shrinking() {
    for seed in cases(0..64) {
        let (random, kinds) = (&mut Rng::with_seed(seed), (seed % 8, seed / 8 % 4));
        let universe = if seed < 32 { 200 } else { 2500 };
        let mut pair = Pair::default();
        for (round, add_percent) in [95, 95, 60, 10, 90, 0, 0, 70].into_iter().enumerate() {
            churn(&mut pair, kinds, universe, round * universe..(round + 1) * universe, add_percent, random);
            pair.check(random);
        }
        pair.set.repack(1.0);
        churn(&mut pair, kinds, universe, 0..universe, 80, random);
        pair.check(random);
    }
}

#[test]
fn promotes_past_128_entries_and_returns() {
    let mut pair = Pair::default();
    for id in 0..129 {
        assert!(pair.set.is_compact());
        pair.add(Score::from(id), member(0, id as usize));
    }
    assert!(!pair.set.is_compact());
    pair.remove_range(0..65);
    assert!(pair.set.is_compact());
    pair.check(&mut Rng::with_seed(0));
}

#[test]
fn a_block_can_be_added_before_a_first_one_that_was_popped() {
    let mut pair = Pair::default();
    (0..200).for_each(|id| pair.add((10 * id).into(), member(0, id as usize)));
    pair.remove_range(0..1);
    // The first block keeps the key 0. The 15 fills it, the 5 starts a block before it, and the rest go there.
    for score in [15, 5, 3, 4] {
        pair.add(score.into(), member(1, score as usize));
    }
    pair.check(&mut Rng::with_seed(0));
}

#[test]
fn scores_take_the_narrowest_exact_width() {
    for (value, width) in [(-32768.0, 2), (32768.0, 4), (4294967295.0, 4), (4294967296.0, 8), (0.5, 8)] {
        let mut set = SortedSet::default();
        set.update(b"m", |_| Score::new(value));
        assert_eq!((set.score_width(), set.score(b"m")), (width, Score::new(value)));
    }
}

#[test]
fn gives_memory_back_after_a_large_removal() {
    let (mut pair, random) = (Pair::default(), &mut Rng::with_seed(3));
    (0..20_000).for_each(|id| pair.add(score(4, id, random), format!("{id:0300}").into_bytes()));
    let full = pair.set.footprint().total();
    pair.remove_range(1000..19_000);
    assert!(pair.set.is_unsettled());
    pair.set.settle(usize::MAX);
    pair.check(random);
    assert!(pair.set.footprint().total() < full / 3);
    pair.remove_range(10..2000);
    assert!(pair.set.footprint().total() < 8000);
}

#[test]
fn upkeep_catches_up_with_a_removal_during_a_resize() {
    let mut pair = Pair::default();
    (0..40_000).for_each(|id| pair.add(id.into(), format!("{id:0100}").into_bytes()));
    pair.remove_range(0..24_000);
    pair.remove_range(0..12_000);
    while pair.set.is_unsettled() {
        pair.set.settle(1);
    }
    assert!(pair.set.footprint().member_index < 4000 * 12, "{:?}", pair.set.footprint());
}

#[test]
fn a_long_member_that_passes_through_leaves_no_fragments() {
    for (length, is_readded) in [(1700, false), (1700, true), (3250, true), (5000, true)] {
        let (mut pair, long) = (Pair::default(), vec![b'x'; length]);
        (0..3000).for_each(|id| pair.add(id.into(), format!("{id:010}").into_bytes()));
        let before = pair.set.footprint().total();
        for score in 0..3000 {
            if is_readded {
                pair.remove(long.clone());
            }
            pair.add(score.into(), long.clone());
        }
        pair.remove(long);
        pair.check(&mut Rng::with_seed(7));
        let after = pair.set.footprint().total();
        assert!(after < 2 * before, "{length} bytes: from {before} to {after}");
    }
}

#[test]
fn a_scan_returns_what_stays_through_growth_and_rescoring() {
    let (mut pair, random) = (Pair::default(), &mut Rng::with_seed(4));
    (0..1000).for_each(|id| pair.add(score(2, id, random), member(0, id)));
    let (mut seen, mut cursor) = (HashSet::new(), 0);
    while {
        cursor = pair.set.scan(cursor, 40, |entry| _ = seen.insert(entry.member.to_vec()));
        cursor != 0
    } {
        churn(&mut pair, (2, 1), 8000, 0..100, 90, random);
        pair.add(score(2, 0, random), member(0, random.usize(..1000)));
    }
    assert!((0..1000).all(|id| seen.contains(&member(0, id))));
}

#[test]
fn a_capture_sees_one_moment() {
    for seed in cases(0..16) {
        let (mut pair, random, kinds) = (Pair::default(), &mut Rng::with_seed(seed), (seed % 8, seed % 4));
        churn(&mut pair, kinds, 2000, 0..4000, 80, random);
        let (expected, runs) = (pair.ordered.clone(), Arc::new(Mutex::new(Vec::<Vec<Owned>>::new())));
        let sink = Arc::clone(&runs);
        pair.set.begin_capture(move |run| sink.lock().push(run.entries.map(owned).collect()));
        while pair.set.is_capturing() {
            churn(&mut pair, kinds, 2000, 0..20, 45, random);
            pair.set.continue_capture(500);
        }
        let (mut runs, mut builder) = (runs.lock().split_off(0), Builder::new(SetKind::Ordinary, 10));
        runs.sort();
        let reserved_len = random.usize(..50_000);
        runs.iter().for_each(|run| {
            while builder.reserve_gradually(reserved_len) {}
            builder.extend(run.iter().map(|(score, member)| Entry { score: *score, member }.into()))
        });
        let scores = expected.iter().map(|(score, member)| (member.clone(), *score)).collect();
        Pair { set: builder.finish(), scores, ordered: expected }.check(random);
    }
}

#[test]
fn an_emptied_set_takes_a_very_long_member() {
    let mut pair = Pair::default();
    (1..4).for_each(|length| pair.add(Score::ONE, vec![b'a'; length]));
    pair.remove_range(0..3);
    pair.add(Score::ONE, vec![b'b'; 70_000]);
    pair.check(&mut Rng::with_seed(0));
}

#[test]
fn short_members_find_their_place_beside_long_ones_that_start_with_them() {
    let (mut pair, random) = (Pair::default(), &mut Rng::with_seed(0));
    for length in [70_000, 9, 0, 8, 9000, 1, 1700, 17, 7, 1699] {
        for last in [&b""[..], b"\0", b"z"] {
            pair.add(Score::ONE, [&vec![b'm'; length], last].concat());
            pair.check(random);
        }
    }
}
