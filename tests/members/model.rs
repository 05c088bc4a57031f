//! Random expiries, moves and whole-key changes on each kind of set, against lists.

use std::collections::BTreeMap;

use fastrand::Rng;
use zedline::engine::Keyspace;
use zedline::journal::Header;
use zedline::journal::snapshot::{Feed, Loader};

use crate::harness::{Wire, World};
use crate::{KINDS, undone_script};

const KEYS: [&str; 4] = ["a", "b", "c", "d"];

#[derive(Clone, Debug, PartialEq)]
struct Item {
    member: String,
    score: i64,
    value: u8,
    expiry_ms: Option<i64>,
}

/// Sets of one kind, each in ascending order.
#[derive(Clone)]
struct Model {
    kind: &'static str,
    members: usize,
    sets: BTreeMap<&'static str, Vec<Item>>,
    now_ms: i64,
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", items.into_iter().collect::<Vec<_>>().join(" "))
}

impl Model {
    fn set(&mut self, key: &'static str) -> &mut Vec<Item> {
        self.sets.entry(key).or_default()
    }

    fn find(&mut self, key: &'static str, member: &str) -> Option<&mut Item> {
        self.set(key).iter_mut().find(|item| item.member == member)
    }

    /// Returns whether the member is new.
    fn put(&mut self, key: &'static str, new: Item) -> bool {
        if let Some(old) = self.find(key, &new.member).filter(|old| old.score == new.score) {
            *old = new;
            return false;
        }
        let (kind, is_new) = (self.kind, self.find(key, &new.member).is_none());
        let set = self.set(key);
        set.retain(|item| item.member != new.member);
        let place = set.partition_point(|item| match kind {
            _ if item.score != new.score => item.score < new.score,
            _ if kind.contains("FIFO") => kind.ends_with("ASC"),
            _ => item.member < new.member,
        });
        set.insert(place, new);
        is_new
    }

    fn transfer(&mut self, key: &'static str, destination: &'static str, chosen: Vec<Item>) -> String {
        if key == destination || chosen.is_empty() {
            return "nil".into();
        }
        let mut moved: Vec<_> = self.set(key).extract_if(.., |item| chosen.contains(item)).collect();
        if self.kind.ends_with("DESC") {
            moved.reverse();
        }
        moved.into_iter().for_each(|item| _ = self.put(destination, Item { expiry_ms: None, ..item }));
        list(chosen.iter().map(|item| format!("[{} {}]", item.member, item.score)))
    }

    fn pass_time(&mut self, now_ms: i64) {
        self.now_ms = now_ms;
        self.sets
            .values_mut()
            .for_each(|set| set.retain(|it| it.expiry_ms.is_none_or(|at_ms| at_ms >= now_ms)));
    }

    fn score(&self, random: &mut Rng) -> i64 {
        let base = if self.kind.contains("INT64") { [i64::MIN, i64::MAX - 3][random.usize(..2)] } else { 0 };
        base + random.i64(0..4)
    }

    /// Applies a random command, and returns it with its reply.
    fn step(&mut self, random: &mut Rng) -> (String, String) {
        let [key, other] = [(); 2].map(|()| KEYS[random.usize(..KEYS.len())]);
        let count = random.usize(1..=self.members / 2);
        let members: Vec<_> = (0..count).map(|_| format!("m{}", random.usize(..self.members))).collect();
        let (named, ms, now_ms) =
            (format!("MEMBERS {count} {}", members.join(" ")), random.i64(1..60), self.now_ms);
        let source = self.set(key).clone();
        match random.u8(..20) {
            0..7 => {
                let (expiry_ms, mut added) = (random.bool().then_some(now_ms + ms), 0);
                let px = expiry_ms.map_or(String::new(), |_| format!("PX {ms}"));
                let mut command = format!("ZL.ADD {key} {} {px} WITHVALUES", self.kind);
                for member in members {
                    let (score, value) = (self.score(random), random.u8(..3));
                    command += &format!(" {score} {member} {value}");
                    added += usize::from(self.put(key, Item { member, score, value, expiry_ms }));
                }
                (command, added.to_string())
            }
            7..10 => {
                let (condition, at_ms) = (["", "NX", "XX", "GT", "LT"][random.usize(..5)], now_ms + ms - 5);
                let codes = members.iter().map(|member| {
                    let Some(item) = self.find(key, member) else { return -2 };
                    let is_met = match condition {
                        "NX" => item.expiry_ms.is_none(),
                        "XX" => item.expiry_ms.is_some(),
                        "GT" => at_ms > item.expiry_ms.unwrap_or(i64::MAX),
                        "LT" => at_ms < item.expiry_ms.unwrap_or(i64::MAX),
                        _ => true,
                    };
                    if is_met && at_ms <= now_ms {
                        self.set(key).retain(|item| item.member != *member);
                        return 2;
                    }
                    item.expiry_ms = if is_met { Some(at_ms) } else { item.expiry_ms };
                    i32::from(is_met)
                });
                (
                    format!("ZPEXPIREAT {key} {at_ms} {condition} {named}"),
                    list(codes.map(|it| it.to_string())),
                )
            }
            10 => {
                let code = |item: &mut Item| item.expiry_ms.take().map_or(-1, |_| 1);
                let codes = members.iter().map(|member| self.find(key, member).map_or(-2, code).to_string());
                (format!("ZPERSIST {key} {named}"), list(codes))
            }
            11 => {
                let chosen = source.into_iter().take(count).collect();
                (format!("ZMOVE {key} {other} MIN COUNT {count}"), self.transfer(key, other, chosen))
            }
            12 => {
                let chosen = source.into_iter().rev().take(count).collect();
                (format!("ZMOVE {key} {other} MAX COUNT {count}"), self.transfer(key, other, chosen))
            }
            13 => {
                let (min, max) = (self.score(random), self.score(random));
                let chosen =
                    source.into_iter().filter(|item| min < item.score && item.score <= max).collect();
                (format!("ZMOVE {key} {other} BYSCORE ({min} {max}"), self.transfer(key, other, chosen))
            }
            14 | 15 => {
                let (condition, mut chosen) = (["", "NX", "XX"][random.usize(..3)], Vec::new());
                for item in members.iter().filter_map(|member| source.iter().find(|it| it.member == *member))
                {
                    let barred = if self.find(other, &item.member).is_some() { "NX" } else { "XX" };
                    chosen.extend((condition != barred && !chosen.contains(item)).then(|| item.clone()));
                }
                (format!("ZMOVEMEMBER {key} {other} {condition} {named}"), self.transfer(key, other, chosen))
            }
            16 if !source.is_empty() => {
                self.set(key).clear();
                *self.set(other) = source;
                (format!("RENAME {key} {other}"), "OK".into())
            }
            17 if !source.is_empty() && key != other => {
                *self.set(other) = source;
                (format!("COPY {key} {other} REPLACE"), "1".into())
            }
            18 => {
                *self.set(other) =
                    source.iter().map(|item| Item { expiry_ms: None, ..item.clone() }).collect();
                (format!("ZRANGESTORE {other} {key} 0 -1"), source.len().to_string())
            }
            _ if random.u8(..8) == 0 => {
                self.sets.clear();
                ("FLUSHALL".into(), "OK".into())
            }
            _ => {
                let ranks = source.len().min(count / 4)..source.len().min(count + 1);
                let removed = self.set(key).drain(ranks).count();
                (format!("ZREMRANGEBYRANK {key} {} {count}", count / 4), removed.to_string())
            }
        }
    }

    /// Compares what is stored, which must hold no expired member, and what the keyspace knows of expiries.
    #[track_caller]
    fn assert_equals(&mut self, keyspace: &Keyspace) {
        for key in KEYS {
            let set = keyspace.get(key.as_bytes(), self.now_ms).map(|it| it.value().sorted_set().unwrap());
            assert!(set.is_none_or(|set| set.kind().name().replace("ordinary", "") == self.kind));
            let items = set.into_iter().flat_map(|set| set.iter().rows()).map(|row| Item {
                member: String::from_utf8(row.member.to_vec()).unwrap(),
                score: row.columns.score.exact_integer().unwrap(),
                value: row.columns.value as u8,
                expiry_ms: row.columns.expiry_ms,
            });
            assert_eq!(items.collect::<Vec<_>>(), *self.set(key), "{key}");
        }
        let firsts = self.sets.values().filter_map(|set| set.iter().filter_map(|item| item.expiry_ms).min());
        assert_eq!(keyspace.member_expiring_len(), firsts.clone().count());
        assert_eq!(keyspace.first_member_expiry_ms(), firsts.min().unwrap_or(i64::MAX));
    }
}

/// The data as a restart would load it from a snapshot.
fn saved_and_loaded(world: &mut World) -> Keyspace {
    let (feed, chunks) = Feed::begin_chunks(world.service.captures(), Header::new(0, 0), 8 << 10);
    let file = std::thread::spawn(move || chunks.into_bytes());
    while feed.advance(world.service.captures()) {}
    let file = file.join().unwrap().unwrap();
    let (mut loader, mut keyspace) = (Loader::new(&file[..]).unwrap(), Keyspace::default());
    while loader.advance(&mut keyspace).unwrap() {}
    keyspace
}

fn run(kind: &'static str, members: usize, rounds: usize, wire: Wire, seed: u64) {
    println!("kind {kind:?}, {members} members, seed {seed}");
    let (mut world, mut random) = (World::default(), Rng::with_seed(seed));
    let mut model = Model { kind, members, sets: BTreeMap::new(), now_ms: world.now_ms };
    let client = world.connect(wire);
    for round in 0..rounds {
        if random.u8(..4) == 0 {
            // Lua allows a call only so many arguments.
            let mut scratch = Model { members: members.min(120), ..model.clone() };
            let commands: Vec<_> = (0..6).map(|_| scratch.step(&mut random).0).collect();
            assert!(world.call(client, &undone_script(&commands)).to_string().contains("limit of 64 KiB"));
        }
        let (command, reply) = model.step(&mut random);
        assert_eq!(world.run(client, &command), reply, "{command}");
        if round % 50 == 49 {
            let loaded = saved_and_loaded(&mut world);
            world.service.replace_data(loaded);
        }
        let has_tick = random.bool();
        if has_tick {
            _ = world.advance(random.i64(0..4))
        } else {
            world.now_ms += random.i64(0..4)
        }
        model.pass_time(world.now_ms);
        if has_tick {
            model.assert_equals(world.service.keyspace());
        }
    }
    world.advance(100);
    model.pass_time(world.now_ms);
    let mut replica = World::default();
    for (sequence, time_ms, frames) in &world.log.lock().records {
        replica.service.handle_record(*sequence, *time_ms, frames).unwrap();
    }
    model.assert_equals(replica.service.keyspace());
}

#[test]
fn every_kind_follows_the_model_through_undone_scripts_snapshots_and_replay() {
    for (seed, kind) in (0..).zip(KINDS) {
        run(kind, 8, 1500, Wire::Resp3, seed);
        run(kind, 40, 400, Wire::Sbe, seed + 10);
        run(kind, 700, 150, Wire::Resp3, seed + 20);
    }
}
