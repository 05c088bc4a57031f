//! What a feed pushes for each sort of write, and beside other requests.

use zedline::service::Status;

use crate::consumer::Consumer;
use crate::harness::{Wire, World, on_both_protocols};
use crate::{fill, info, pushes, subscriber};

/// Runs lines of `commands => pushes` beside a feed of the keys `k` and `l`.
fn check(script: &str) {
    on_both_protocols(|world, wire| {
        let (writer, client) = (world.connect(Wire::Resp3), subscriber(world, wire, "k l"));
        for line in script.lines().map(str::trim) {
            let (commands, expected) = line.split_once(" =>").unwrap();
            match commands.strip_prefix("wait ") {
                Some(ms) => _ = world.advance(ms.parse().unwrap()),
                None => _ = world.run(writer, commands),
            }
            assert_eq!(pushes(world, client), expected.trim(), "{commands}");
        }
    });
}

#[test]
fn content_comes_first_with_ties_earliest_first() {
    on_both_protocols(|world, wire| {
        let client = world.connect(wire);
        world.run(client, "ZL.ADD bids INT64 FIFO DESC WITHVALUES 9007199254740993 z 3 9007199254740993 a 4");
        world.run(client, "SET text x");
        world.send(client, "ZL.FEED KEYS bids text none bids; ZADD none 1 a; ZREM none a");
        assert_eq!(
            pushes(world, client),
            "OK [reset bids] [reset text] [reset none] \
             [changes bids [[z 9007199254740993 3] [a 9007199254740993 4]]] @ \
             1 1 [changes none [[a 1 0] [a nil nil]]] @"
        );
    });
}

#[test]
fn a_set_that_fills_and_empties_is_never_reset() {
    check(
        "ZADD k 1 a 2 b => [changes k [[a 1 0] [b 2 0]]] @
         ZADD k 1 a; ZREM k c; ZADD other 1 a; PEXPIRE k 5000; PERSIST k =>
         ZPOPMIN k 2 => [changes k [[a nil nil] [b nil nil]]] @
         MULTI; ZADD k 1 a; ZREM k a; ZL.ADD k INT64 2 b; ZADD l 3 c; EXEC => [changes k [[a 1 0] [a nil nil]]] [changes k [[b 2 0]]] [changes l [[c 3 0]]] @
         ZL.ADD l WITHVALUES 3 c 10 => [changes l [[c 3 10]]] @
         ZL.TAKE l MIN 3 4 => [changes l [[c 3 6]]] @",
    );
}

#[test]
fn a_whole_key_that_changes_is_reset() {
    check(
        "ZADD other 1 a; ZRANGESTORE k other 0 -1 => [reset k] [changes k [[a 1 0]]] @
         RENAME k l => [reset k] [reset l] [changes l [[a 1 0]]] @
         MULTI; DEL l; ZADD l 2 b; ZREM l b; ZADD l 3 c; EXEC => [reset l] [changes l [[b 2 0] [b nil nil] [c 3 0]]] @
         COPY other l REPLACE; ZADD l 2 b; ZREM l b => [reset l] [changes l [[a 1 0] [b 2 0] [b nil nil]]] @
         SET l text => [reset l] @
         ZADD k 1 a; PEXPIRE k 10 => [changes k [[a 1 0]]] @
         wait 11 => [reset k] @
         FLUSHALL => [reset l] @",
    );
}

#[test]
fn an_expired_member_is_a_removal() {
    check(
        "ZADD k 1 a 2 b => [changes k [[a 1 0] [b 2 0]]] @
         ZPEXPIRE k 10 MEMBERS 1 a =>
         wait 11 => [changes k [[a nil nil]]] @",
    );
}

#[test]
fn what_has_expired_unnoticed_is_not_content() {
    let world = &mut World::default();
    let client = world.connect(Wire::Resp3);
    world.run(client, "ZADD k 1 a; PEXPIRE k 5; ZADD l 1 a 2 b; ZPEXPIRE l 5 MEMBERS 1 a");
    world.now_ms += 10;
    world.send(client, "ZL.FEED KEYS k l");
    assert_eq!(pushes(world, client), "OK [reset k] [reset l] [changes l [[b 2 0]]] @");
}

#[test]
fn nothing_leaves_before_its_commit() {
    on_both_protocols(|world, wire| {
        let (writer, early, late) = (world.connect(wire), subscriber(world, wire, "k"), world.connect(wire));
        world.commits_at_once = false;
        world.send(writer, "ZADD k 1 a");
        world.send(late, "ZL.FEED KEYS k");
        world.send(writer, "ZADD k 2 b");
        assert_eq!([early, late].map(|client| pushes(world, client)), ["", ""]);
        world.service.handle_committed(1);
        assert_eq!(pushes(world, early), "[changes k [[a 1 0]]] @");
        assert_eq!(pushes(world, late), "OK [reset k] [changes k [[a 1 0]]] @");
    });
}

#[test]
fn pushes_pass_a_blocked_request_and_wait_for_a_long_reply() {
    on_both_protocols(|world, wire| {
        let (writer, client) = (world.connect(wire), subscriber(world, wire, "k"));
        world.send(client, "BZPOPMIN k 0");
        world.run(writer, "ZADD k 1 a");
        assert_eq!(pushes(world, client), "[k a 1] [changes k [[a 1 0] [a nil nil]]] @");
        world.send(client, "BZPOPMIN queue 0");
        world.run(writer, "ZADD k 1 b");
        assert_eq!(pushes(world, client), "[changes k [[b 1 0]]] @");
        world.run(writer, "ZADD queue 1 job");
        world.receive(client);

        fill(world, writer, "large", 60_000);
        world.send(client, "ZRANGE large 0 -1");
        world.run(writer, "ZADD k 1 c");
        let replies = world.receive(client);
        assert_eq!(replies[0].items.len(), 60_000);
        assert_eq!(replies[1].to_string(), ">[zl.changes k [[c 1 0]]]");
    });
}

#[test]
fn a_request_need_not_wait_for_all_of_a_large_set() {
    let world = &mut World::default();
    let client = world.connect(Wire::Resp3);
    fill(world, client, "k", 60_000);
    world.send(client, "ZL.FEED KEYS k");
    world.send(client, "ZL.UNFEED");
    let mut consumer = Consumer::default();
    assert_eq!(consumer.drain(world, client).len(), 2);
    assert!(consumer.changes < 30_000 && consumer.position.is_empty());
}

#[test]
fn a_feed_ends_or_is_replaced() {
    for ending in ["ZL.UNFEED", "RESET", "HELLO 2", "ZL.FEED KEYS other"] {
        let world = &mut World::default();
        let (writer, client) = (world.connect(Wire::Resp3), subscriber(world, Wire::Resp3, "k"));
        world.run(client, ending);
        world.run(writer, "ZADD k 1 a");
        assert_eq!(pushes(world, client), "", "{ending}");
    }
}

#[test]
fn a_muted_reply_takes_no_pushes_with_it() {
    let world = &mut World::default();
    let client = world.connect(Wire::Resp3);
    world.send(client, "ZADD k 1 a; CLIENT REPLY SKIP; ZL.FEED KEYS k");
    assert_eq!(pushes(world, client), "1 [reset k] [changes k [[a 1 0]]] @");
}

#[test]
fn bad_requests_leave_the_feed_as_it_was() {
    let world = &mut World::default();
    let (old, client) = (world.connect(Wire::Resp2), subscriber(world, Wire::Resp3, "k"));
    world.check(old, "ZL.FEED KEYS k => ERR ZL.FEED needs pushes, which RESP2 lacks: send HELLO 3 first");
    let many: String = (0..10_001).map(|key| format!(" {key}")).collect();
    world.check(
        client,
        &format!(
            "ZL.FEED k l => ERR syntax error
             ZL.FEED AFTER 1 KEYS => ERR syntax error
             ZL.FEED KEYS{many} => ERR a feed exceeds the limit of 10000 keys
             MULTI; ZL.FEED KEYS l; DISCARD => OK; ERR Command not allowed inside a transaction; OK"
        ),
    );
    world.run(old, "ZADD k 1 a");
    assert_eq!(pushes(world, client), "[changes k [[a 1 0]]] @");
}

#[test]
fn a_replica_feeds_whole_records() {
    let (primary, replica) = (&mut World::default(), &mut World::default());
    let (writer, client) = (primary.connect(Wire::Resp3), subscriber(replica, Wire::Sbe, "k l"));
    primary.run(writer, "MULTI; ZADD k 1 a; ZADD l 2 b; ZREM k a; EXEC");
    let (sequence, time_ms, frames) = primary.log.lock().records.remove(0);
    replica.service.handle_record(sequence, time_ms, &frames).unwrap();
    assert_eq!(pushes(replica, client), "");
    replica.service.handle_committed(sequence);
    assert_eq!(pushes(replica, client), "[changes k [[a 1 0] [a nil nil]]] [changes l [[b 2 0]]] @");
    replica.service.replace_data(Default::default());
    replica.advance(1);
    assert_eq!(pushes(replica, client), "[reset l] @");
}

#[test]
fn a_primary_that_steps_down_closes_its_feeds_and_forgets_them() {
    let world = &mut World::default();
    let client = subscriber(world, Wire::Sbe, "k");
    world.service.evict_unconfirmed();
    assert_eq!((world.status(client), info(world, "feed_keys")), (Status::Closed, 0));
}

#[test]
fn a_write_to_a_key_with_a_feed_does_not_disturb_a_later_watch() {
    let world = &mut World::default();
    let writer = world.connect(Wire::Resp3);
    subscriber(world, Wire::Sbe, "k");
    world.check(writer, "ZADD k 1 a; WATCH k; MULTI; ZCARD k; EXEC => 1; OK; OK; QUEUED; [1]");
    world.check(writer, "WATCH k; ZADD k 1 b; MULTI; ZCARD k; EXEC => OK; 1; OK; QUEUED; nil");
}
