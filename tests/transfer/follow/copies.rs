//! The copy is exact, whatever happens to the link.

use rustix::process::Signal;

use super::load::Load;
use super::proxy::Flow;
use super::{Move, PEERS, start_source};
use crate::export::{assert_last_ids, populate};
use crate::support::{eventually, pause, send_signal};
use crate::{Site, assert_says};

fn follows_a_random_load(peer: &str, flags: &str, seed: u64) {
    let scene = Move::new(peer, &format!("--repl-backlog-size 64mb --stream-node-max-entries 3 {flags}"));
    populate(&scene.source);
    let mut load = Load::new(&scene.source, seed);
    load.run(2000);
    let mut follower = scene.start("");
    eventually(|| {
        load.run(5);
        follower.has_said("Caught up")
    });
    for _ in 0..3 {
        load.run(1500);
        // Some of these are on their way when the link breaks.
        scene.link.set(Flow::Broken);
        load.run(1500);
        scene.link.set(Flow::Open);
        scene.await_writes();
    }
    let printed = follower.switch();
    assert_says(&printed, &["Lost the link", "Resumed where the link broke", "Lag: "]);
    assert_eq!(printed.matches("Fetching a dump").count(), 1, "{printed}");
    scene.assert_identical();
    assert_last_ids(&scene.site.server);
}

#[test]
#[ignore = "needs Redis"]
fn redis_with_a_diskless_dump() {
    follows_a_random_load("redis", "--repl-diskless-sync yes", 1);
}

#[test]
#[ignore = "needs Redis"]
fn redis_with_a_dump_from_its_disk() {
    follows_a_random_load("redis", "--repl-diskless-sync no", 2);
}

#[test]
#[ignore = "needs Valkey"]
fn valkey_with_a_diskless_dump() {
    follows_a_random_load("valkey", "--repl-diskless-sync yes", 3);
}

#[test]
#[ignore = "needs Valkey"]
fn valkey_with_a_dump_from_its_disk() {
    follows_a_random_load("valkey", "--repl-diskless-sync no", 4);
}

#[test]
#[ignore = "needs Redis and Valkey"]
fn a_source_that_cannot_resume_is_copied_again() {
    for peer in PEERS {
        let scene = Move::new(peer, "--repl-backlog-size 16kb");
        scene.write("SET gone 1|RPUSH queue a|INCR count");
        let mut follower = scene.follow("");
        scene.link.set(Flow::Broken);
        follower.await_output("Lost the link");
        scene.write("DEL gone|RPUSH queue b|INCR count");
        let backlog_start = || scene.source.connect().run("INFO replication");
        eventually(|| {
            scene.write(&format!("SET filler {}", "x".repeat(50_000)));
            !backlog_start().contains("repl_backlog_first_byte_offset:1 ")
        });
        scene.link.set(Flow::Open);
        scene.await_writes();
        assert_says(&follower.switch(), &["repl-backlog-size is too small"]);
        scene.assert_identical();
    }
}

#[test]
#[ignore = "needs Redis"]
fn a_source_that_restarts_empty_does_not_empty_the_copy() {
    let mut scene = Move::new("redis", "");
    scene.write("SET precious 1");
    let follower = scene.follow("--flush");
    // Its dump was diskless, so it left no file.
    scene.source = start_source(&scene.site, "redis", "");
    scene.link.point_at(Some(&scene.source.resp));
    follower.assert_stops(&["may have restarted", "as of an earlier moment"]);
    assert_eq!(scene.site.run("GET precious"), "$1 1");
}

#[test]
#[ignore = "needs Redis"]
fn only_what_zedline_has_confirmed_is_acknowledged_and_the_source_buffers_nothing() {
    let scene = Move::to(Site::durable(), "redis", "");
    let mut follower = scene.follow("");
    let mut writer = scene.source.connect();
    pause(&scene.site.server.child);
    // Far more than the sockets hold.
    (0..40).for_each(|_| _ = writer.call(&["SET", "large", &"x".repeat(1 << 20)]));
    eventually(|| {
        // It counts all of the last block that was sent.
        let replica = writer.run("CLIENT LIST TYPE replica");
        let buffered = replica.split(' ').find_map(|field| field.strip_prefix("omem="));
        buffered.unwrap().parse::<u32>().unwrap() < 4 << 20
    });
    assert_eq!(writer.run("WAIT 1 700"), ":0");
    follower.await_output("Lag: 40.0 MiB");
    // Sentinel takes a replica's address from here, and can promote only one that it reaches.
    assert_says(&writer.run("INFO replication"), &["port=0,state=online"]);
    scene.site.server.signal(Signal::CONT);
    assert_eq!(writer.run("WAIT 1 60000"), ":1");
    assert_eq!(scene.site.run("STRLEN large"), ":1048576");
}

#[test]
#[ignore = "needs Redis"]
fn a_transaction_is_seen_whole_or_not_at_all() {
    let scene = Move::new("redis", "");
    let _follower = scene.follow("");
    // Many times what is applied in one round.
    let script = "for i = 1, 3000 do redis.call('RPUSH', 'queue', string.rep('x', 1000)) end";
    scene.source.connect().call(&["EVAL", script, "0"]);
    let mut reader = scene.site.server.connect();
    eventually(|| {
        let length = reader.run("LLEN queue");
        assert!(length == ":0" || length == ":3000", "{length}");
        length == ":3000"
    });
}

#[test]
#[ignore = "needs Redis"]
fn flushes_and_messages_are_passed_on() {
    let scene = Move::new("redis", "");
    let follower = scene.follow("");
    let mut subscriber = scene.site.server.connect();
    subscriber.run("SUBSCRIBE news");
    scene.write(
        "SET a 1|FLUSHDB|SET b 1 EX 9|SELECT 4|FLUSHALL ASYNC|FLUSHDB|PUBLISH news hello|FUNCTION FLUSH",
    );
    scene.write("SET c 1");
    assert!(subscriber.receive().unwrap().ends_with(b"hello\r\n"));
    follower.switch();
    assert_eq!(scene.site.run("KEYS *"), "*1 $1 c");
}

#[test]
#[ignore = "needs Redis"]
fn a_switch_waits_for_writes_that_have_not_arrived() {
    let scene = Move::new("redis", "");
    let mut follower = scene.follow("");
    scene.link.set(Flow::Stalled);
    scene.write("SET late 1");
    send_signal(&follower.child, Signal::TERM);
    // Nothing has arrived for longer than a quiet source takes.
    scene.source.connect().run("WAIT 2 1500");
    scene.link.set(Flow::Open);
    follower.await_output("safe to switch");
    assert_eq!(scene.site.run("GET late"), "$1 1");
}

#[test]
#[ignore = "needs Redis"]
fn a_switch_is_not_called_safe_without_the_source() {
    let scene = Move::new("redis", "");
    let follower = scene.follow("");
    scene.link.set(Flow::Broken);
    scene.write("SET late 1");
    send_signal(&follower.child, Signal::INT);
    follower.assert_stops(&["cannot be reached", "Do not switch"]);
}
