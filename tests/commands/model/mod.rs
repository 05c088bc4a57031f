//! The sorted-set commands against a sorted list, on every kind of set, with and without values and expiries.

mod reads;
mod writes;

use std::fmt;

use fastrand::Rng;
use zedline::protocol::{Order, SetKind};

use crate::harness::{START_MS, Wire, World};

/// A score in halves, so that sums are exact and every 64-bit integer fits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Halves(i128);

const INFINITY: i128 = 1 << 100;

impl Halves {
    fn whole(number: i64) -> Self {
        Self(2 * i128::from(number))
    }

    fn to_double(self) -> f64 {
        if self.0.abs() >= INFINITY { self.0 as f64 * f64::INFINITY } else { self.0 as f64 / 2.0 }
    }
}

impl fmt::Display for Halves {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 % 2 == 0 && self.0.abs() < INFINITY { (self.0 / 2).fmt(f) } else { self.to_double().fmt(f) }
    }
}

#[derive(Clone, Debug, PartialEq)]
struct Entry {
    score: Halves,
    member: String,
    value: Halves,
    expiry_ms: Option<i64>,
}

/// Commands, and the replies that they must get.
type Step = (String, String);

/// Each step makes up a command, and applies it.
struct Model {
    entries: Vec<Entry>,
    kind: SetKind,
    has_values: bool,
    has_expiries: bool,
    now_ms: i64,
    random: Rng,
    size: usize,
}

fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    format!("[{}]", items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(" "))
}

fn listed(entries: &[Entry]) -> String {
    list(entries.iter().map(|it| format!("[{} {}]", it.member, it.score)))
}

fn valued(entries: &[Entry]) -> String {
    list(entries.iter().map(|it| format!("[{} {} {}]", it.member, it.score, it.value)))
}

fn or_nil(item: Option<impl ToString>) -> String {
    item.map_or("nil".into(), |item| item.to_string())
}

/// A double as the server prints it.
fn double(number: f64) -> String {
    zedline::protocol::Score::new(number).map_or("nan".into(), |score| score.to_string())
}

impl Model {
    /// Most tie, some are at the ends of what the set takes, and some are not due yet.
    fn score(&mut self) -> Halves {
        let is_integer = self.kind.is_integer();
        match self.random.u8(..60) {
            0 if !is_integer => Halves(INFINITY),
            1 if !is_integer => Halves(-INFINITY),
            0 => Halves::whole(i64::MAX - self.random.i64(0..3)),
            1 => Halves::whole(i64::MIN + self.random.i64(0..3)),
            2..8 => Halves::whole(self.now_ms + self.random.i64(-2..3)),
            _ => Halves(self.random.i128(-4..self.size as i128 / 4) << u8::from(is_integer)),
        }
    }

    /// It may be infinite or a fraction on any kind of set.
    fn bound(&mut self) -> Halves {
        match self.random.u8(..8) {
            0 => Halves(if self.random.bool() { INFINITY } else { -INFINITY }),
            1 => Halves(self.random.i128(-9..self.size as i128 / 2)),
            _ => self.score(),
        }
    }

    fn member(&mut self) -> String {
        format!("m{}", self.random.usize(..self.size))
    }

    fn count(&mut self) -> usize {
        self.random.usize(..self.size) / self.random.usize(1..20)
    }

    fn interval(&mut self) -> (String, impl Fn(&Entry) -> bool + use<>) {
        let [(min, min_open), (max, max_open)] = [(); 2].map(|()| (self.bound(), self.random.bool()));
        let text = format!("{}{min} {}{max}", "(".repeat(min_open.into()), "(".repeat(max_open.into()));
        (text, move |&Entry { score, .. }: &Entry| {
            (score > min || score == min && !min_open) && (score < max || score == max && !max_open)
        })
    }

    /// One of two words, and the entries from the end that it names.
    fn direction(&mut self, [up, down]: [&'static str; 2]) -> (&'static str, Vec<Entry>) {
        if self.random.bool() {
            (up, self.entries.clone())
        } else {
            (down, self.entries.iter().rev().cloned().collect())
        }
    }

    fn find(&self, member: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.member == member)
    }

    /// An entry keeps its place unless its score changes.
    fn put(&mut self, entry: Entry) {
        match self.entries.iter().position(|old| old.member == entry.member) {
            Some(place) if self.entries[place].score == entry.score => return self.entries[place] = entry,
            Some(place) => _ = self.entries.remove(place),
            None => {}
        }
        let place = self.entries.partition_point(|other| match self.kind.fifo() {
            None => (other.score, &other.member) < (entry.score, &entry.member),
            Some(Order::Ascending) => other.score <= entry.score,
            Some(Order::Descending) => other.score < entry.score,
        });
        self.entries.insert(place, entry);
    }

    fn remove(&mut self, taken: &[Entry]) {
        self.entries.retain(|entry| !taken.contains(entry));
    }

    fn step(&mut self) -> Step {
        // Only ZL.ADD gives a missing key its kind back.
        if self.entries.is_empty() || self.random.u8(..5) == 0 {
            return self.add();
        }
        let steps = if self.random.bool() { reads::STEPS } else { writes::STEPS };
        self.random.choice(steps).unwrap()(self)
    }

    fn check_all(&mut self, world: &mut World, client: crate::harness::Client) {
        let reclaimed = world.run(client, &format!("GOBLIN.OPTIMIZE k {}", 1.0 - 0.9 * self.random.f64()));
        let memory = world.run(client, "GOBLIN.MEMORY k");
        assert_eq!([reclaimed == "nil", memory == "nil"], [self.entries.is_empty(); 2]);
        let head = format!("[member_count {} kind {} ", self.entries.len(), self.kind.name());
        assert!(memory == "nil" || memory.starts_with(&head), "{memory}");
        assert_eq!(world.run(client, "ZRANGE k 0 -1 WITHVALUES"), valued(&self.entries));
    }
}

fn agrees_with_the_model(kind: SetKind) {
    for (size, rounds) in [(5, 600), (45, 300), (200, 150), (900, 60)] {
        for (seed, (has_values, has_expiries)) in
            (size as u64..).zip([(false, false), (true, false), (true, true), (false, true)])
        {
            let (mut world, random) = (World::default(), Rng::with_seed(seed + 1000 * kind as u64));
            let clients = [Wire::Resp3, Wire::Sbe].map(|wire| world.connect(wire));
            let mut model =
                Model { entries: Vec::new(), kind, has_values, has_expiries, now_ms: START_MS, random, size };
            for round in 0..rounds {
                let (client, (command, reply)) = (clients[round % 2], model.step());
                assert_eq!(world.run(client, &command), reply, "seed {seed}, round {round}: {command}");
                // Half the time the clock moves with no tick, so that a request meets expired members.
                model.now_ms += 1;
                if model.random.bool() {
                    _ = world.advance(1)
                } else {
                    world.now_ms += 1
                }
                model.entries.retain(|entry| entry.expiry_ms.is_none_or(|at_ms| at_ms >= model.now_ms));
                if round % 7 == 0 {
                    model.check_all(&mut world, client);
                }
            }
            world.assert_replays();
        }
    }
}

#[test]
fn ordinary_sets() {
    agrees_with_the_model(SetKind::Ordinary);
}

#[test]
fn fifo_sets() {
    agrees_with_the_model(SetKind::FifoAscending);
    agrees_with_the_model(SetKind::FifoDescending);
}

#[test]
fn int64_sets() {
    agrees_with_the_model(SetKind::Int64);
}

#[test]
fn int64_fifo_sets() {
    agrees_with_the_model(SetKind::Int64FifoAscending);
    agrees_with_the_model(SetKind::Int64FifoDescending);
}
