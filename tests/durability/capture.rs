//! A snapshot holds the data of the moment when it began, whatever happens while it is made.

use fastrand::Rng;
use zedline::engine::Keyspace;
use zedline::journal::Header;
use zedline::journal::snapshot::{Feed, Loader};

use crate::node::{Node, dump, member, random_write};

/// The bytes of a snapshot, before each slice of which `meanwhile` runs.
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
