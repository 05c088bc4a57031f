//! ZL.WATCH's rules.

use crate::harness::{Client, Wire, World, on_both_protocols};

#[test]
fn a_push_comes_exactly_when_the_watched_entries_change() {
    on_both_protocols(|world, wire| {
        let [writer, watcher] = [wire; 2].map(|wire| world.connect(wire));
        world.check(watcher, "ZADD k 5 a 3 b; ZL.WATCH k DESC 2 => 2; OK; >[zl.watch k 1 [[a 5] [b 3]]]");
        let mut sequence = 1;
        for (change, entries) in [
            ("ZADD k 1 c; ZADD k 5 a; EXPIRE k 900; GOBLIN.OPTIMIZE k; ZADD other 9 z", None),
            ("ZINCRBY k 1 b", Some("[[a 5] [b 4]]")),
            ("MULTI; ZADD k 9 d; ZREM k d; EXEC", None),
            ("MULTI; ZREM k a; ZADD k 7 e; EXEC", Some("[[e 7] [b 4]]")),
            ("ZUNIONSTORE k 1 k", None),
            ("RENAME other k", Some("[[z 9]]")),
            ("SET k text", Some("[]")),
            ("DEL k", None),
            ("ZADD k 2 f", Some("[[f 2]]")),
            ("FLUSHALL", Some("[]")),
            ("ZADD k 3 g; PEXPIRE k 15", Some("[[g 3]]")),
            ("PING", Some("[]")),
        ] {
            world.run(writer, change);
            world.advance(10);
            sequence += usize::from(entries.is_some());
            let push = entries.map(|entries| format!(">[zl.watch k {sequence} {entries}]"));
            assert_eq!(world.read(watcher), push.unwrap_or_default(), "{change}");
        }
    });
}

#[test]
fn every_watcher_ends_up_with_the_present_state() {
    let (mut world, mut random) = (World::default(), fastrand::Rng::with_seed(1));
    let reader = world.connect(Wire::Resp3);
    let mut watchers = [Wire::Resp3, Wire::Sbe]
        .repeat(3)
        .into_iter()
        .map(|wire| (world.connect(wire), None, String::new()))
        .collect::<Vec<_>>();
    for _ in 0..6000 {
        let (client, view, shown) = &mut watchers[random.usize(..6)];
        for _ in 0..random.usize(..3) {
            let change = match random.u8(..8) {
                0 => "PEXPIRE k 1".to_owned(),
                1 => format!("ZREM k {}", random.u8(..2)),
                _ => format!("ZADD k {} {}", random.u8(..2), random.u8(..2)),
            };
            if view.is_some() && random.u8(..4) > 0 {
                world.send(*client, &change);
                continue;
            }
            let (order, take) = *view.insert((random.choice(["ASC", "DESC"]).unwrap(), random.usize(1..3)));
            world.send(*client, &format!("{change}; ZL.WATCH k {order} {take}; ZADD k 0 0"));
        }
        world.now_ms += random.i64(0..3);
        let settles = random.bool();
        if settles {
            world.advance(0);
        }
        let pushes = world.receive(*client).into_iter().filter(|reply| reply.marker == b'>');
        pushes.for_each(|push| *shown = push.items[3].to_string());
        if let Some((order, take)) = view.filter(|_| settles) {
            let range =
                format!("ZRANGE k 0 {} WITHSCORES {}", take - 1, if order == "DESC" { "REV" } else { "" });
            assert_eq!(*shown, world.run(reader, &range));
        }
    }
}

#[test]
fn a_slow_reader_gets_the_latest_state_and_no_backlog() {
    on_both_protocols(|world, wire| {
        let [writer, watcher] = [wire; 2].map(|wire| world.connect(wire));
        world.run(watcher, "ZL.WATCH k ASC 1");
        (1..=500).for_each(|score| _ = world.run(writer, &format!("ZADD k {score} a")));
        assert_eq!(world.read(watcher), ">[zl.watch k 2 [[a 1]]]; >[zl.watch k 3 [[a 500]]]");
    });
}

#[test]
fn a_watcher_whose_own_writes_always_await_the_log_still_gets_pushes() {
    on_both_protocols(|world, wire| {
        let client = world.connect(wire);
        world.run(client, "ZL.WATCH k ASC 1");
        world.commits_at_once = false;
        let mut replies = String::new();
        for sequence in 1..=4 {
            world.send(client, "ZINCRBY k 1 a");
            world.service.handle_committed(sequence - 1);
            replies += &world.read(client);
        }
        assert!(replies.contains(">[zl.watch k 2 [[a 2]]]") && !replies.contains('4'), "{replies}");
    });
}

#[test]
fn pushes_go_on_during_a_wait_and_a_transaction() {
    on_both_protocols(|world, wire| {
        let [writer, watcher] = [wire; 2].map(|wire| world.connect(wire));
        world.run(watcher, "ZL.WATCH k ASC 1; BZPOPMIN q 0; MULTI; ZADD k 0 b");
        world.run(writer, "ZADD k 1 a");
        assert_eq!(world.read(watcher), ">[zl.watch k 2 [[a 1]]]");
        world.run(writer, "ZADD q 1 job");
        world.check(watcher, "EXEC => [q job 1]; OK; QUEUED; [1]; >[zl.watch k 3 [[b 0]]]");
    });
}

#[test]
fn a_watch_is_replaced_by_another_and_ends_with_unwatch_or_reset() {
    on_both_protocols(|world, wire| {
        let [client, gone] = [wire; 2].map(|wire| world.connect(wire));
        world.run(gone, "ZL.WATCH k ASC 1");
        world.disconnect(gone);
        world.run(client, "ZADD k 1 a 2 b; ZL.WATCH k ASC 1");
        world.check(
            client,
            "ZL.WATCH k DESC 1 => OK; >[zl.watch k 1 [[b 2]]]
             ZADD k 0 a => 0
             ZADD k 3 b => 0; >[zl.watch k 2 [[b 3]]]
             ZL.UNWATCH k; ZL.UNWATCH none; ZADD k 4 b => OK; OK; 0",
        );
        world.run(client, "ZL.WATCH k DESC 1; RESET");
        world.check(client, "ZADD k 5 b => 0");
    });
}

#[test]
fn resp2_has_no_watches() {
    let mut world = World::default();
    let client = world.connect(Wire::Resp3);
    world.run(client, "ZL.WATCH k ASC 1; HELLO 2");
    world.check(
        client,
        "ZADD k 1 a; ZL.WATCH k ASC 1 => 1; ERR ZL.WATCH needs pushes, which RESP2 lacks: send HELLO 3 first",
    );
}

fn watch_reads(world: &mut World, client: Client) -> u64 {
    let info = world.run(client, "INFO stats");
    let digits =
        info.split("total_watch_reads:").nth(1).unwrap().split(|it: char| !it.is_ascii_digit()).next();
    digits.unwrap().parse().unwrap()
}

#[test]
fn a_change_reads_only_the_watches_that_reach_it() {
    for (order, sign) in [("ASC", 1), ("DESC", -1)] {
        let mut world = World::default();
        let writer = world.connect(Wire::Resp3);
        // All tie, so that the members decide.
        let member = |place: i32| format!("m{}", 5000 + sign * place);
        (0..150).for_each(|place| _ = world.run(writer, &format!("ZADD k 7 {}", member(place))));
        let watchers: Vec<_> = (1..=100).map(|take| (take, world.connect(Wire::Sbe))).collect();
        watchers
            .iter()
            .for_each(|&(take, watcher)| _ = world.run(watcher, &format!("ZL.WATCH k {order} {take}")));
        for outside in ["ZADD k 7 #", "ZREM k #", "PEXPIRE k 99999", &format!("ZADD k {} far", 9 * sign + 7)]
        {
            world.run(writer, &outside.replace('#', &(member(100) + "0")));
        }
        world.run(writer, &format!("ZREM k {}", member(100)));
        assert_eq!(watch_reads(&mut world, writer), 0);
        world.run(writer, &format!("ZREM k {}", member(97)));
        assert_eq!(watch_reads(&mut world, writer), 3);
        watchers.iter().for_each(|&(take, watcher)| assert_eq!(world.read(watcher).is_empty(), take <= 97));
    }
}
