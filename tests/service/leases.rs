//! ZL.LEASE, ZL.ACK and ZL.RETRY.

use crate::harness::{Client, START_MS, Wire, World, on_both_protocols};

/// Leases the one due job, and returns its token.
fn lease(world: &mut World, worker: Client, lease_ms: u64) -> String {
    let reply = world.run(worker, &format!("ZL.LEASE jobs {lease_ms}"));
    assert!(reply.starts_with("[[j "), "{reply}");
    reply.trim_end_matches(']').rsplit(' ').next().unwrap().to_owned()
}

#[test]
fn a_lease_names_the_due_time_and_ends_with_its_acknowledgement() {
    on_both_protocols(|world, wire| {
        let worker = world.connect(wire);
        world.check(worker, "ZADD jobs 2 b 1 a 9e15 later; ZL.LEASE none 5 => 3; []");
        let reply = world.run(worker, "ZL.LEASE jobs 500 COUNT 9").replace(['[', ']'], "");
        let ["a", "1", a, "b", "2", b] = reply.split(' ').collect::<Vec<_>>()[..] else { panic!("{reply}") };
        world.check(
            worker,
            &format!(
                "ZSCORE jobs a; ZL.LEASE jobs 500 => {}; []
                 ZL.ACK jobs a {b}; ZL.ACK jobs later {a}; ZL.ACK none a {a}; ZL.ACK jobs a junk => 0; 0; 0; 0
                 ZL.ACK jobs a {a}; ZL.ACK jobs a {a}; ZL.RETRY jobs a {a} 5; ZCARD jobs => 1; 0; nil; 2",
                START_MS + 500
            ),
        );
    });
}

#[test]
fn resp2_nests_the_leases_and_gives_tokens_as_text() {
    let mut world = World::default();
    let worker = world.connect(Wire::Resp2);
    world.run(worker, "ZADD jobs 5 j");
    world.send(worker, "ZL.LEASE jobs 1");
    assert!(world.receive_bytes(worker).starts_with(b"*1\r\n*3\r\n$1\r\nj\r\n$1\r\n5\r\n$16\r\n"));
}

#[test]
fn any_write_of_the_member_ends_its_token_even_in_the_same_millisecond() {
    let writes = [
        "ZADD jobs 9e15 j",
        "ZADD jobs # j",
        "ZINCRBY jobs 0 j",
        "ZL.ADDCAPPED jobs HIGHEST 9 # j",
        "ZREM jobs j; ZADD jobs # j",
        "ZPOPMIN jobs; ZADD jobs # j",
        "ZREMRANGEBYSCORE jobs # #; ZADD jobs # j",
        "DEL jobs; ZADD jobs 0 j; ZL.LEASE jobs 500",
        "FLUSHALL; ZADD jobs 0 j; ZL.LEASE jobs 500",
        "COPY jobs copy; RENAME copy jobs",
        "ZUNIONSTORE jobs 1 jobs",
    ];
    for write in writes {
        on_both_protocols(|world, wire| {
            let worker = world.connect(wire);
            world.run(worker, "ZADD jobs 0 j 9e15 other");
            let token = lease(world, worker, 500);
            world.run(worker, &write.replace('#', &(START_MS + 500).to_string()));
            let late = format!("ZL.RETRY jobs j {token} 1; ZL.ACK jobs j {token}; ZMSCORE jobs j");
            assert!(
                world.run(worker, &late).strip_prefix("nil; 0; ").is_some_and(|it| it != "[nil]"),
                "{write}"
            );
        });
    }
}

#[test]
fn a_token_outlasts_its_lease_and_all_that_leaves_its_member_alone() {
    on_both_protocols(|world, wire| {
        let worker = world.connect(wire);
        world.run(worker, "ZADD jobs 0 j");
        let token = lease(world, worker, 500);
        world.advance(9000);
        world.run(
            worker,
            "ZADD jobs NX 1 j; ZADD jobs GT 1 j; ZADD jobs 9e15 k; ZPOPMAX jobs; GOBLIN.OPTIMIZE jobs",
        );
        world.run(worker, "RENAME jobs moved; RENAME moved jobs; PEXPIRE jobs 9999");
        world.check(worker, &format!("ZL.ACK jobs j {token}; EXISTS jobs => 1; 0"));
    });
}

#[test]
fn a_worker_that_overran_cannot_touch_its_successors_lease() {
    on_both_protocols(|world, wire| {
        let [slow, successor] = [wire; 2].map(|wire| world.connect(wire));
        world.run(slow, "ZADD jobs 0 j");
        let stale = lease(world, slow, 500);
        world.send(successor, "ZL.LEASE jobs 70 BLOCK 0");
        world.advance(499);
        assert_eq!(world.read(successor), "");
        world.advance(1);
        assert!(world.read(successor).starts_with(&format!("[[j {} ", START_MS + 500)));
        let late = format!("ZL.ACK jobs j {stale}; ZL.RETRY jobs j {stale} 0; ZSCORE jobs j");
        world.check(slow, &format!("{late} => 0; nil; {}", START_MS + 570));
    });
}

#[test]
fn a_retry_moves_the_job_and_replaces_the_token() {
    on_both_protocols(|world, wire| {
        let [worker, waiter] = [wire; 2].map(|wire| world.connect(wire));
        world.run(worker, "ZADD jobs 0 j");
        let first = lease(world, worker, 500);
        let second = world.run(worker, &format!("ZL.RETRY jobs j {first} 500"));
        world.check(worker, &format!("ZL.ACK jobs j {first}; ZSCORE jobs j => 0; {}", START_MS + 500));
        world.send(waiter, "ZL.LEASE jobs 9 BLOCK 5");
        world.advance(6);
        assert_eq!(world.run(waiter, "ZL.LEASE jobs 9 BLOCK 0"), "[]");
        assert_ne!(world.run(worker, &format!("ZL.RETRY jobs j {second} 0")), "nil");
        assert!(world.read(waiter).starts_with("[[j "));
    });
}

#[test]
fn bad_arguments_and_other_types_are_errors() {
    let mut world = World::default();
    let client = world.connect(Wire::Resp3);
    world.run(client, "SET text 1");
    for command in ["ZL.LEASE k 0", "ZL.LEASE k 5 COUNT 0", "ZL.LEASE k 5 LEASE 5", "ZL.RETRY k j 1 -1"] {
        assert!(world.run(client, command).starts_with("ERR "), "{command}");
    }
    for command in ["ZL.LEASE text 5 BLOCK 0", "ZL.ACK text j 1", "ZL.RETRY text j 1 1"] {
        assert!(world.run(client, command).starts_with("WRONGTYPE "), "{command}");
    }
}
