//! A reply waits for the writes that it could show, and for no others.

use fastrand::Rng;

use crate::harness::{Wire, World, on_both_protocols};

#[test]
fn a_read_of_another_key_does_not_wait_for_a_write() {
    on_both_protocols(|world, wire| {
        let [writer, reader] = [wire; 2].map(|wire| world.connect(wire));
        world.check(writer, "ZADD quiet 1 a => 1");
        world.commits_at_once = false;
        world.send(writer, "ZADD busy 1 a");
        world.check(
            reader,
            "ZSCORE quiet a; ECHO hi; EXISTS quiet none => 1; hi; 1
             ZADD quiet NX 2 a => 0
             MULTI; ZCARD quiet; EXEC => OK; QUEUED; [1]
             EVAL 'return redis.call(\"zcard\", \"quiet\")' 0 => 1",
        );
        assert_eq!(world.read(writer), "");
    });
}

#[test]
fn whatever_could_show_a_write_waits_for_it() {
    let requests = [
        "ZCARD busy",
        "ZRANGE busy 0 -1",
        "EXISTS quiet busy",
        "ZADD busy NX 2 a",
        "GET busy",
        "ZUNION 2 quiet busy",
        "DBSIZE",
        "KEYS *",
        "SCAN 0",
        "INFO keyspace",
        "MEMORY USAGE busy",
        "OBJECT ENCODING busy",
        "ZL.WATCH busy ASC 1",
        "EVAL 'return redis.call(\"zcard\", \"busy\")' 0",
        "MULTI; ZCARD busy; EXEC",
    ];
    for (write, request) in
        ["ZADD busy 1 a", "FLUSHALL"].iter().flat_map(|write| requests.map(|it| (write, it)))
    {
        let mut world = World::default();
        let [writer, reader] = [Wire::Resp3; 2].map(|wire| world.connect(wire));
        world.run(writer, "ZADD quiet 1 a");
        world.commits_at_once = false;
        world.send(writer, write);
        assert_eq!(world.run(reader, request), "", "{request} after {write}");
        world.service.handle_committed(world.service.sequence());
        assert_ne!(world.read(reader), "");
    }
}

#[test]
fn a_cancelled_transaction_and_a_time_out_wait_for_their_cause() {
    on_both_protocols(|world, wire| {
        let [writer, optimist, waiter] = [wire; 3].map(|wire| world.connect(wire));
        world.check(writer, "ZADD jobs 9e15 later => 1");
        world.check(optimist, "WATCH k; MULTI => OK; OK");
        world.send(waiter, "ZL.POPDUE jobs BLOCK 5");
        world.commits_at_once = false;
        world.send(writer, "SET k 1; DEL jobs");
        world.send(optimist, "EXEC");
        world.advance(10);
        assert_eq!([optimist, waiter].map(|client| world.read(client)), ["", ""]);
        world.service.handle_committed(world.service.sequence());
        assert_eq!([optimist, waiter].map(|client| world.read(client)), ["nil", "[]"]);
    });
}

/// Counters only rise, so a read is linearizable if it shows at least what was acknowledged before it was
/// sent, and at most what is committed when its reply leaves.
#[test]
fn reads_are_linearizable_while_commits_lag() {
    const KEYS: usize = 4;
    for seed in 0..8 {
        let (mut world, mut random) = (World::default(), Rng::with_seed(seed));
        let clients = [Wire::Resp3, Wire::Sbe, Wire::Resp2].map(|wire| world.connect(wire));
        world.commits_at_once = false;
        // The counters after each record, each client's open requests, and the most that a reply has shown.
        let (mut history, mut open, mut shown) = (vec![[0; KEYS]], [const { Vec::new() }; 3], [0; KEYS]);
        let (mut committed, mut early_reads) = (0, 0);
        for _ in 0..2000 {
            let (client, key) = (random.usize(..3), random.usize(..KEYS));
            match random.u8(..10) {
                0..3 => {
                    world.send(clients[client], &format!("INCR n{key}"));
                    history.push(history[history.len() - 1]);
                    history.last_mut().unwrap()[key] += 1;
                    open[client].push((key, shown[key] + 1));
                }
                3..7 => {
                    world.send(clients[client], &format!("GET n{key}"));
                    open[client].push((key, shown[key]));
                }
                _ => {
                    committed = random.usize(committed..history.len());
                    world.service.handle_committed(committed as u64);
                }
            }
            for (client, open) in clients.iter().zip(&mut open) {
                for reply in world.receive(*client) {
                    let ((key, least), value) = (open.remove(0), reply.to_string().parse().unwrap_or(0));
                    assert!((least..=history[committed][key]).contains(&value), "seed {seed}");
                    shown[key] = shown[key].max(value);
                    early_reads += usize::from(committed + 1 < history.len());
                }
            }
        }
        assert!(early_reads > 100);
    }
}
