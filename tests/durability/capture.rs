//! A snapshot holds the data of the moment when it began, whatever happens while it is made.

use fastrand::Rng;
use zedline::engine::Keyspace;
use zedline::journal::Header;
use zedline::journal::snapshot::{Feed, Loader};

use crate::node::{KINDS, Node, dump, member, random_write};

/// Makes a snapshot and returns its bytes. `meanwhile` runs before each slice.
pub fn save(node: &mut Node, sequence: u64, mut meanwhile: impl FnMut(&mut Node)) -> Vec<u8> {
    let (feed, chunks) = Feed::begin_chunks(node.service.captures(), Header::new(sequence, 0), 8 << 10);
    let bytes = std::thread::spawn(move || chunks.into_bytes());
    meanwhile(node);
    while feed.advance(node.service.captures()) {
        meanwhile(node);
    }
    bytes.join().unwrap().unwrap()
}

pub fn load(file: &[u8]) -> Keyspace {
    let (mut loader, mut keyspace) = (Loader::new(file).unwrap(), Keyspace::default());
    while loader.advance(&mut keyspace).unwrap() {}
    keyspace
}

#[test]
fn writes_renames_deletes_and_flushes_do_not_show() {
    for seed in 0..12 {
        let (mut rng, mut node) = (Rng::with_seed(seed), Node::new(0));
        for round in 0..3 {
            for key in 0..3 {
                let pairs = (0..700).map(|number| format!(" {} {}", rng.i32(-500..500), member(number)));
                node.send(&format!("DEL k{key};ZADD k{key}{}", pairs.collect::<String>()));
            }
            (0..rng.u32(..150)).for_each(|key| node.send(&format!("SET filler{key} {round}")));
            let before = node.dump();
            let file = save(&mut node, 0, |node| {
                for _ in 0..rng.u32(..6) {
                    node.send(&random_write(&mut rng, 6, 900));
                }
                node.send(&format!("DEL filler{}", rng.u32(..150)));
                node.now_ms += 3;
                node.service.handle_tick(node.now_ms);
                node.receive();
            });
            assert!(dump(&load(&file)) == before, "seed {seed}, round {round}");
        }
    }
}

#[test]
fn a_set_that_is_half_saved_can_be_renamed_and_then_flushed() {
    for steps in [["RENAME a b", "FLUSHALL", "ZADD b 1 x"], ["ZADD a 1 x", "DEL a", "FLUSHALL"]] {
        let mut node = Node::new(0);
        let pairs = (0..1000).map(|number| format!(" {number} {}", member(number)));
        node.send(&format!("ZADD a{};SET s v", pairs.collect::<String>()));
        let (before, mut steps) = (node.dump(), steps.iter().cycle());
        let file = save(&mut node, 0, |node| node.send(steps.next().unwrap()));
        assert!(dump(&load(&file)) == before);
    }
}

#[test]
fn every_score_comes_back_exactly() {
    let mut node = Node::new(0);
    let scores = "-inf -1.7976931348623157e308 -9223372036854775808 -4611686018427387904 -0.1 0 5e-324 \
                  9007199254740993 4611686018427387904 9223372036854775807 inf";
    scores.split(' ').for_each(|score| node.send(&format!("ZADD z {score} {score}")));
    node.send("ZADD z 0 ;ZCARD z");
    assert!(node.receive().ends_with(":12\r\n"));
    assert_eq!(dump(&load(&save(&mut node, 0, |_| {}))), node.dump());
}

/// Makes a set that is captured block by block, with ties that span blocks, values and some expiries.
pub fn fill_set(node: &mut Node, key: &str, options: &str, rng: &mut Rng) {
    for number in 0..900 {
        let score = [i64::MIN, -1, 0, 1, (1 << 53) + 1, i64::MAX][rng.usize(..6)];
        let value = [0.0, 100.0, rng.f64()][rng.usize(..3)];
        let expiry = if rng.u32(..100) == 0 { " PX 100000" } else { "" };
        node.send(&format!("ZL.ADD {key} {options}{expiry} {score} {} {value}", member(number)));
        assert!(node.receive().ends_with(":1\r\n"));
    }
}

#[test]
fn every_kind_comes_back_with_its_columns_and_its_order_of_arrival() {
    for (options, seed) in KINDS.into_iter().zip(0..) {
        let (mut rng, mut node) = (Rng::with_seed(seed), Node::new(0));
        fill_set(&mut node, "z", options, &mut rng);
        let before = node.dump();
        let file = save(&mut node, 0, |node| {
            let [moved, removed] = [(); 2].map(|()| member(rng.u32(..900)));
            node.send(&format!("ZL.ADD z {options} 0 {moved} 7;ZREM z {removed};ZPOPMAX z 9"));
        });
        assert!(node.dump() != before && dump(&load(&file)) == before, "{options}");
    }
}

pub fn fill_hash(node: &mut Node, key: &str, fields: usize, value_bytes: usize) {
    let pairs = (0..fields).map(|number| format!(" f{number} {number:v<value_bytes$}"));
    node.send(&format!("HSET {key}{}", pairs.collect::<String>()));
}

#[test]
fn a_large_hash_is_saved_and_loaded_in_slices_whatever_becomes_of_it() {
    let courses = [
        ["HSET a f7 x new y", "HDEL a f9000 f1 f5000", "HINCRBY a n 1"],
        ["RENAME a b", "HDEL b f1", "RENAME b a"],
        ["RENAME a b", "FLUSHALL", "HSET b f1 x"],
        ["HSET a f1 x", "DEL a", "FLUSHALL"],
        ["COPY a b", "SET a v", "HDEL b f1"],
    ];
    for course in courses {
        let mut node = Node::new(0);
        fill_hash(&mut node, "a", 10_000, 20);
        let before = node.service.keyspace().digest();
        let (feed, chunks) = Feed::begin_chunks(node.service.captures(), Header::new(0, 0), 8 << 10);
        for step in course.iter().cycle() {
            let earlier_bytes = feed.backlog_bytes();
            node.send(step);
            let has_more = feed.advance(node.service.captures());
            assert!(feed.backlog_bytes() - earlier_bytes < 32 << 10, "{course:?}");
            if !has_more {
                break;
            }
        }
        let file = chunks.into_bytes().unwrap();
        assert_eq!(load(&file).digest(), before, "{course:?}");
        let (mut loader, mut keyspace) = (Loader::new(&file).unwrap(), Keyspace::default());
        assert!(loader.advance(&mut keyspace).unwrap() && keyspace.is_empty());
    }
}

#[test]
fn a_hash_of_up_to_512_fields_keeps_its_order_through_a_snapshot_in_slices() {
    let (mut rng, mut node) = (Rng::with_seed(1), Node::new(0));
    fill_hash(&mut node, "a", 512, 300);
    let mut change = |node: &mut Node| {
        let [removed, set] = [(); 2].map(|()| rng.u32(..512));
        node.send(&format!("HDEL a f{removed};HSET a f{set} {}", "w".repeat(rng.usize(..5000))));
    };
    (0..300).for_each(|_| change(&mut node));
    let before = node.dump();
    assert!(dump(&load(&save(&mut node, 0, change))) == before);
}

#[test]
fn a_snapshot_of_one_key_holds_only_that_and_leaves_the_next_snapshot_whole() {
    for (key, others) in [("h", "z s"), ("z", "h s"), ("s", "h z"), ("missing", "h z s")] {
        let [mut node, mut expected] = [(); 2].map(|()| {
            let mut node = Node::new(0);
            let pairs: String = (0..1000).map(|number| format!(" {number} {}", member(number))).collect();
            node.send(&format!("ZADD z{pairs};SET s v PX 50"));
            fill_hash(&mut node, "h", 500, 300);
            node
        });
        expected.send(&format!("DEL {others}"));
        let (feed, chunks) =
            Feed::begin_key(node.service.captures(), key.as_bytes(), Header::new(0, 0), 8 << 10);
        node.send("HDEL h f3;ZPOPMIN z;SET s w;RENAME h i;RENAME z y");
        while feed.advance(node.service.captures()) {}
        assert!(dump(&load(&chunks.into_bytes().unwrap())) == expected.dump(), "{key}");
        assert!(dump(&load(&save(&mut node, 0, |_| {}))) == node.dump());
    }
}
