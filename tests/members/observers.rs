//! Watches and waiters, with expiries and on every kind of set.

use fastrand::Rng;

use crate::harness::{START_MS, Wire, World, on_both_protocols};
use crate::{KINDS, add_expiring};

#[test]
fn an_expiry_wakes_a_watch_unasked() {
    on_both_protocols(|world, wire| {
        let [watcher, writer] = [(); 2].map(|()| world.connect(wire));
        world.check(writer, "ZL.ADD k PX 10 1 a; ZADD k 2 b => 1; 1");
        world.check(watcher, "ZL.WATCH k ASC 1 => OK; >[zl.watch k 1 [[a 1]]]");
        world.advance(10);
        assert_eq!(world.read(watcher), "");
        world.advance(1);
        assert_eq!(world.read(watcher), ">[zl.watch k 2 [[b 2]]]");
    });
}

#[test]
fn no_push_shows_a_set_that_is_half_swept() {
    let mut world = World::default();
    let [watcher, writer] = [(); 2].map(|()| world.connect(Wire::Resp3));
    add_expiring(&mut world, writer, "k", 0..3000, 10);
    world.check(watcher, "ZL.WATCH k ASC 1 => OK; >[zl.watch k 1 [[m0 0]]]");
    world.check(writer, "ZADD k 9000 lasting => 1");
    world.now_ms += 11;
    world.check(writer, "ZCARD k => 1");
    assert_eq!(world.read(watcher), ">[zl.watch k 2 [[lasting 9000]]]");
}

#[test]
fn a_slow_watcher_gets_no_member_that_expired_while_it_was_behind() {
    let mut world = World::default();
    let [watcher, writer] = [(); 2].map(|()| world.connect(Wire::Resp3));
    world.send(watcher, "ZL.WATCH k ASC 2");
    world.check(
        writer,
        "ZADD k 1 a 2 b; ZL.ADD k PX 10 3 c; ZADD k 1.5 d; ZPEXPIRE k 10 MEMBERS 1 d => 2; 1; 1; [1]",
    );
    world.now_ms += 11;
    world.check(writer, "PING => PONG");
    assert_eq!(world.read(watcher), "OK; >[zl.watch k 1 []]");
    world.advance(0);
    assert_eq!(world.read(watcher), ">[zl.watch k 2 [[a 1] [b 2]]]");
}

#[test]
fn a_watch_follows_every_kind_of_set() {
    for (seed, kind) in KINDS.into_iter().enumerate() {
        let (mut world, mut random) = (World::default(), Rng::with_seed(seed as u64));
        let writer = world.connect(Wire::Resp3);
        let mut watches = [("ASC", ""), ("DESC", "REV")].map(|(order, rev)| {
            let watcher = world.connect(Wire::Resp3);
            world.run(watcher, &format!("ZL.WATCH k {order} 3"));
            (watcher, rev, "[]".to_owned())
        });
        // One double is the nearest to all of these integers.
        let base = if kind.contains("INT64") { 1i64 << 60 } else { 0 };
        for _ in 0..1500 {
            let (score, member) = (base + random.i64(0..3), random.u8(..12));
            let command = match random.u8(..8) {
                0..4 => format!("ZL.ADD k {kind} WITHVALUES {score} m{member} {}", random.u8(..3)),
                4 => format!("ZPEXPIRE k {} MEMBERS 1 m{member}", random.u8(..9)),
                5 => format!("ZREMRANGEBYRANK k {member} {}", member + 1),
                _ => format!("ZREM k m{member}"),
            };
            world.run(writer, &command);
            world.advance(1);
            for (watcher, rev, latest) in &mut watches {
                world.receive(*watcher).iter().for_each(|push| *latest = push.items[3].to_string());
                assert_eq!(
                    *latest,
                    world.run(writer, &format!("ZRANGE k 0 2 {rev} WITHSCORES")),
                    "{command}"
                );
            }
        }
    }
}

#[test]
fn a_watch_is_not_read_for_a_value_an_expiry_or_a_distant_score() {
    for kind in KINDS {
        let mut world = World::default();
        let client = world.connect(Wire::Resp3);
        world.run(client, &format!("ZL.ADD k {kind} 1 a 2 b; ZL.WATCH k ASC 1"));
        let changes =
            format!("ZL.ADD k {kind} CH WITHVALUES 1 a 5; ZEXPIRE k 9 MEMBERS 1 a; ZADD k 3 c => 1; [1]; 1");
        world.check(client, &changes);
        assert!(world.run(client, "INFO stats").contains("total_watch_reads:0"), "{kind}");
    }
}

#[test]
fn an_expiry_fails_a_transaction_that_watches_the_key() {
    on_both_protocols(|world, wire| {
        let client = world.connect(wire);
        for (wait_ms, has_tick, reply) in [(10, true, "[1]"), (11, true, "nil"), (11, false, "nil")] {
            world.run(client, "DEL k; ZL.ADD k PX 10 1 a; ZADD k 2 b; WATCH k");
            if has_tick {
                _ = world.advance(wait_ms)
            } else {
                world.now_ms += wait_ms
            }
            world.check(client, &format!("MULTI; DBSIZE; EXEC => OK; QUEUED; {reply}"));
        }
    });
}

#[test]
fn a_waiter_is_never_given_an_expired_member() {
    on_both_protocols(|world, wire| {
        let [waiter, writer] = [(); 2].map(|()| world.connect(wire));
        let (first_ms, second_ms) = (START_MS + 20, START_MS + 30);
        world.run(writer, &format!("ZL.ADD k INT64 PX 10 {first_ms} a; ZADD k {second_ms} b {} c", i64::MAX));
        world.check(waiter, "ZL.POPDUE k BLOCK 0; ZL.POPDUE k BLOCK 0 =>");
        world.now_ms += 25;
        world.advance(4);
        assert_eq!(world.read(waiter), "");
        world.advance(1);
        assert_eq!(world.read(waiter), format!("[[b {second_ms}]]"));
        assert_eq!(world.advance(1_000_000), 0);
    });
}

#[test]
fn a_long_reply_shows_the_moment_when_it_began() {
    let mut world = World::default();
    let client = world.connect(Wire::Resp3);
    add_expiring(&mut world, client, "k", 0..500, 10);
    add_expiring(&mut world, client, "k", 500..40_000, 20);
    world.now_ms += 11;
    world.send(client, "ZRANGE k 0 -1");
    world.advance(20);
    assert!(world.service.keyspace().is_empty());
    let members = world.receive(client).remove(0).items;
    assert!(members.iter().map(ToString::to_string).eq((500..40_000).map(|number| format!("m{number}"))));
}
