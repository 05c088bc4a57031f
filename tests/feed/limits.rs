//! Bounds on a feed's work and memory.

use zedline::service::{Settings, Status};

use crate::consumer::Consumer;
use crate::harness::{Wire, World};
use crate::{fill, info, subscriber};

const HISTORY_BYTES: usize = 1 << 20;

fn small_world() -> World {
    World::with(Settings {
        feed_history_bytes: HISTORY_BYTES,
        max_buffered_bytes: 2 << 20,
        ..Settings::default()
    })
}

#[test]
fn a_hundred_feeds_encode_each_change_once_for_each_protocol() {
    let world = &mut World::with(Settings { max_buffered_bytes: 16 << 20, ..Settings::default() });
    let writer = world.connect(Wire::Resp3);
    let clients: Vec<_> =
        [Wire::Resp3, Wire::Sbe].repeat(50).into_iter().map(|wire| subscriber(world, wire, "k")).collect();
    // One keeps up, and the others fall behind by more than their outboxes take.
    for round in 0..30 {
        let entries: String = (0..100).map(|member| format!(" {round} {member}")).collect();
        world.run(writer, &format!("ZADD k{entries}"));
        world.receive(clients[0]);
    }
    for &client in &clients[1..] {
        let changes =
            world.receive(client).into_iter().filter_map(|push| Some(push.items.get(2)?.items.len()));
        assert_eq!(changes.sum::<usize>(), 3000);
    }
    assert_eq!(info(world, "total_feed_changes_encoded"), 2 * 3000);
}

#[test]
fn a_key_with_no_feed_adds_nothing() {
    let world = &mut World::default();
    let writer = world.connect(Wire::Resp3);
    subscriber(world, Wire::Sbe, "other");
    fill(world, writer, "k", 1000);
    assert_eq!([info(world, "feed_history_bytes"), info(world, "total_feed_changes_encoded")], [0, 0]);
}

#[test]
fn a_consumer_that_stalls_is_reset_and_holds_little() {
    let world = &mut small_world();
    let (writer, client) = (world.connect(Wire::Resp3), world.connect(Wire::Sbe));
    world.send(client, "ZL.FEED KEYS k quiet");
    world.run(writer, "ZADD quiet 1 a");
    for round in 0..100 {
        let entries: String = (0..1000).map(|member| format!(" {round} {member}")).collect();
        world.run(writer, &format!("ZADD k{entries}"));
        assert!(info(world, "feed_history_bytes") <= HISTORY_BYTES as u64);
    }
    assert_ne!(world.status(client), Status::Closed);
    let mut consumer = Consumer::default();
    consumer.drain(world, client);
    ["k", "quiet"].iter().for_each(|key| consumer.assert_current(world, key));
    assert_eq!((consumer.resets, info(world, "total_feed_overruns")), (3, 1));
    assert!(consumer.changes < 20_000);
}

#[test]
fn one_write_that_outgrows_the_history_gives_a_reset() {
    let world = &mut small_world();
    let (writer, client, mut consumer) =
        (world.connect(Wire::Sbe), world.connect(Wire::Sbe), Consumer::default());
    world.send(client, "ZL.FEED KEYS k");
    fill(world, writer, "k FIFO DESC", 50_000);
    consumer.drain(world, client);
    consumer.assert_current(world, "k");
    assert_eq!(consumer.resets, 2);
}

#[test]
fn keys_that_consumers_have_left_stay_within_the_limit() {
    let world = &mut small_world();
    let client = world.connect(Wire::Resp3);
    for key in 0..3000 {
        world.run(client, &format!("ZL.FEED KEYS {key}"));
    }
    assert!(info(world, "feed_history_bytes") <= HISTORY_BYTES as u64 && info(world, "feed_keys") < 1500);
}

#[test]
fn a_hundred_thousand_ties_stay_in_order_while_they_are_sent() {
    for kind in ["FIFO ASC", "FIFO DESC", ""] {
        let (world, mut rng) = (&mut World::default(), fastrand::Rng::with_seed(1));
        let (writer, client) = (world.connect(Wire::Sbe), world.connect(Wire::Resp3));
        fill(world, writer, &format!("k {kind}"), 100_000);
        world.send(client, "ZL.FEED KEYS k");
        let (mut consumer, mut slices) = (Consumer::default(), 0);
        while consumer.position.is_empty() {
            for _ in 0..50 {
                let [amended, removed, rescored] = [(); 3].map(|()| rng.u32(..110_000));
                let score = rng.u32(4..7);
                let writes = format!(
                    "ZL.ADD k {kind} WITHVALUES 5 {amended} 7; ZREM k {removed}; ZADD k {score} {rescored}"
                );
                world.run(writer, &writes);
            }
            world
                .receive_once(client)
                .iter()
                .filter(|it| it.marker == b'>')
                .for_each(|it| _ = consumer.apply(it));
            slices += 1;
        }
        consumer.drain(world, client);
        consumer.assert_current(world, "k");
        assert!(slices > 5 && consumer.resets == 1);
    }
}
