//! AFTER resumes while it can, and otherwise resets.

use crate::consumer::Consumer;
use crate::harness::{Wire, World, on_both_protocols};
use crate::{info, pushes, subscriber};

/// The position of a feed whose consumer has left.
fn visit(world: &mut World, keys: &str) -> String {
    let (client, mut consumer) = (world.connect(Wire::Resp3), Consumer::default());
    world.send(client, &format!("ZL.FEED KEYS {keys}"));
    consumer.drain(world, client);
    world.disconnect(client);
    consumer.position
}

fn resume(world: &mut World, wire: Wire, position: &str, keys: &str) -> String {
    let client = world.connect(wire);
    world.send(client, &format!("ZL.FEED AFTER {position} KEYS {keys}"));
    let pushed = pushes(world, client);
    world.disconnect(client);
    pushed
}

#[test]
fn it_resumes_in_any_protocol_and_order_of_keys() {
    on_both_protocols(|world, wire| {
        let (writer, position) = (world.connect(wire), visit(world, "k l"));
        assert_eq!(resume(world, wire, &position, "k l"), "OK @");
        world.run(writer, "ZADD l 1 a");
        world.run(writer, "ZADD k 2 b; ZREM l a");
        assert_eq!(
            resume(world, wire, &position, "l k"),
            "OK [changes l [[a 1 0]]] @ [changes l [[a nil nil]]] [changes k [[b 2 0]]] @"
        );
    });
}

#[test]
fn changes_are_kept_for_a_minute_after_the_consumer_leaves() {
    let world = &mut World::default();
    let (writer, other) = (world.connect(Wire::Resp3), subscriber(world, Wire::Sbe, "k"));
    let position = visit(world, "k");
    world.run(writer, "ZADD k 1 a");
    // The service learns of a disconnect without the time, and has been idle for long.
    world.advance(3_600_000);
    world.disconnect(other);
    world.advance(59_999);
    assert_eq!(resume(world, Wire::Sbe, &position, "k"), "OK [changes k [[a 1 0]]] @");
    world.advance(60_000);
    assert_eq!([info(world, "feed_keys"), info(world, "feed_history_bytes")], [0, 0]);
    assert_eq!(resume(world, Wire::Sbe, &position, "k"), "OK [reset k] [changes k [[a 1 0]]] @");
}

#[test]
fn a_change_while_nothing_was_kept_is_not_missed() {
    let world = &mut World::default();
    let writer = world.connect(Wire::Resp3);
    subscriber(world, Wire::Sbe, "other");
    let position = visit(world, "k");
    world.advance(60_000);
    world.run(writer, "ZADD k 1 a");
    subscriber(world, Wire::Sbe, "k");
    assert_eq!(resume(world, Wire::Sbe, &position, "k"), "OK [reset k] [changes k [[a 1 0]]] @");
}

#[test]
fn a_foreign_position_gives_resets() {
    let (world, twin) = (&mut World::default(), &mut World::default());
    let (own, foreign) = (visit(world, "k l"), visit(twin, "k l"));
    let of_one_key = visit(world, "k");
    let later = format!("9{own}");
    for position in [&foreign, &of_one_key, &later, "nonsense", "-1-0", "99999999999999999999999-0"] {
        assert_eq!(resume(world, Wire::Resp3, position, "k l"), "OK [reset k] [reset l] @", "{position}");
    }
    assert_eq!(resume(world, Wire::Resp3, &own, "k l"), "OK @");
    world.service.evict_unconfirmed();
    assert_eq!(resume(world, Wire::Resp3, &own, "k l"), "OK [reset k] [reset l] @");
}
