//! What cannot be copied is named, and never skipped.

use rustix::process::Signal;

use super::{Move, PEERS};
use crate::assert_says;
use crate::support::{eventually, free_port, pause, send_signal};

#[test]
#[ignore = "needs Redis and Valkey"]
fn a_write_that_cannot_be_applied_stops_the_copy_before_its_transaction() {
    for peer in PEERS {
        let scene = Move::new(peer, "");
        for (writes, complaint) in [
            ("PFADD visitors a", "PFADD 'visitors': Zedline does not have this command"),
            ("XGROUP CREATE log group 0 MKSTREAM", "XGROUP 'CREATE'"),
            ("HSETEX h EX 99 FIELDS 1 a 1", "HSETEX 'h': a hash's fields cannot expire"),
            ("SELECT 3|SET far 1", "SET 'far': it writes to database 3"),
            ("MOVE before 2", "MOVE 'before': it takes data between databases 0 and 2"),
            ("COPY before far DB 2", "COPY 'before': it takes data between databases 0 and 2"),
            ("SWAPDB 1 0", "between databases 0 and 1"),
        ] {
            scene.write("FLUSHALL");
            let follower = scene.follow("--flush");
            scene.write(&format!("SET before 1|MULTI|SET within 1|{writes}|EXEC|SELECT 0|SET after 1"));
            follower.assert_stops(&[complaint, "as of an earlier moment"]);
            assert_eq!(scene.site.run("KEYS *"), "*1 $6 before");
        }
    }
}

#[test]
#[ignore = "needs Redis and Valkey"]
fn a_dump_with_what_zedline_cannot_hold_changes_nothing() {
    for peer in PEERS {
        let scene = Move::new(peer, "");
        scene.write("XGROUP CREATE log group 0 MKSTREAM|HSETEX h EX 999 FIELDS 1 a 1|SELECT 2|SET far 1");
        scene.site.run("SET mine 1");
        let named =
            ["groups: 'log'", "expire: 'h'", "database 2: 'far'", "--skip-other-databases", "Nothing was"];
        scene.start("--flush").assert_stops(&named);
        assert_eq!(scene.site.run("KEYS *"), "*1 $4 mine");
    }
}

#[test]
#[ignore = "needs Redis"]
fn a_restored_value_that_zedline_cannot_hold_is_named() {
    let scene = Move::new("redis", "");
    scene.write("XGROUP CREATE log group 0 MKSTREAM");
    let mut connection = redis::Client::open(format!("redis://{}", scene.source.resp)).unwrap();
    let payload: Vec<u8> = redis::cmd("DUMP").arg("log").query(&mut connection).unwrap();
    scene.write("DEL log");
    let follower = scene.follow("");
    redis::cmd("RESTORE").arg(("log", 0, payload)).exec(&mut connection).unwrap();
    follower.assert_stops(&["RESTORE 'log': Zedline cannot hold streams with consumer groups"]);
}

#[test]
#[ignore = "needs Redis"]
fn one_database_of_several_is_followed_on_request() {
    let scene = Move::new("redis", "");
    scene.write("SET other 1|SELECT 2|SET dumped 1");
    let follower = scene.follow("--database 2 --skip-other-databases");
    scene.write("PFADD visitors a|FLUSHDB|SELECT 2|COPY dumped copied DB 2");
    assert_says(&follower.switch(), &["database 0: 'other'", "PFADD 'visitors' in 0", "left out 2 to other"]);
    assert_eq!([scene.site.run("DBSIZE"), scene.site.run("EXISTS dumped copied")], [":2", ":2"]);
}

#[test]
#[ignore = "needs Redis"]
fn keys_in_zedline_are_deleted_only_on_request() {
    let scene = Move::new("redis", "");
    scene.write("SET theirs 1");
    scene.site.run("SET mine 1");
    for (flags, complaint) in [
        ("", "has keys already"),
        ("--if-exists replace", "--flush deletes"),
        ("--flush --dry-run", "no --dry-run"),
        ("--flush --skip-unsupported", "copies a whole database"),
        ("--flush --key theirs", "copies a whole database"),
    ] {
        scene.start(flags).assert_stops(&[complaint]);
    }
    assert_eq!(scene.site.run("KEYS *"), "*1 $4 mine");
    scene.follow("--flush").switch();
    scene.assert_identical();
}

#[test]
#[ignore = "needs Redis"]
fn a_write_that_zedline_refuses_is_named() {
    let scene = Move::new("redis", "");
    let follower = scene.follow("");
    scene.site.run("SET queue text");
    scene.write("SET a 1|MULTI|SET b 1|RPUSH queue x|SET c 1|EXEC");
    follower.assert_stops(&["Zedline refused RPUSH 'queue': WRONGTYPE", "copy is incomplete"]);
}

#[test]
#[ignore = "needs Redis"]
fn nothing_is_sent_again_to_a_zedline_that_was_lost() {
    let scene = Move::new("redis", "");
    let follower = scene.follow("");
    scene.site.server.signal(Signal::KILL);
    follower.assert_stops(&["cannot keep Zedline in step", "copy is incomplete"]);
}

#[test]
#[ignore = "needs Redis"]
fn the_lag_has_a_limit() {
    let scene = Move::new("redis", "");
    let follower = scene.follow("--max-lag 1MiB");
    pause(&scene.site.server.child);
    let mut writer = scene.source.connect();
    eventually(|| {
        writer.call(&["SET", "large", &"x".repeat(100_000)]);
        writer.run("INFO replication").contains("connected_slaves:0")
    });
    scene.site.server.signal(Signal::CONT);
    follower.assert_stops(&["more than 1.0 MiB behind", "--max-lag"]);
}

#[test]
#[ignore = "needs Redis"]
fn a_source_that_has_only_part_of_the_truth_or_no_replication_is_refused() {
    for (flags, complaint) in [
        (format!("--cluster-enabled yes --cluster-port {}", free_port()), "node of a Redis Cluster"),
        (format!("--replicaof 127.0.0.1 {}", free_port()), "follow the primary itself"),
        ("--rename-command PSYNC HIDDEN".into(), "the source refuses PSYNC"),
    ] {
        Move::new("redis", &flags).start("").assert_stops(&[complaint]);
    }
}

#[test]
#[ignore = "needs Redis"]
fn another_clients_write_to_zedline_stops_the_copy() {
    let scene = Move::new("redis", "");
    scene.write("RPUSH jobs a b c");
    let complaint = ["another client has sent Zedline a write", "may differ from the source"];
    let follower = scene.follow("");
    scene.site.run("LPOP jobs");
    follower.assert_stops(&complaint);

    let follower = scene.follow("--flush");
    scene.site.server.connect().call(&["EVAL", "return redis.call('LSET', 'jobs', 0, 'x')", "0"]);
    send_signal(&follower.child, Signal::INT);
    follower.assert_stops(&complaint);

    let mut follower = scene.follow("--flush");
    scene.site.run("LRANGE jobs 0 -1");
    scene.site.run("CONFIG RESETSTAT");
    follower.await_output("statistics were reset");
    scene.write("SET lock 1 EX 50");
    follower.switch();
    scene.assert_identical();
}

#[test]
#[ignore = "needs Redis"]
fn a_worker_that_already_waits_on_zedline_is_refused() {
    let scene = Move::new("redis", "");
    scene.write("RPUSH jobs a");
    let mut worker = scene.site.server.connect();
    worker.send(b"BLPOP jobs 0\r\n").unwrap();
    eventually(|| scene.site.run("INFO clients").contains("blocked_clients:1"));
    scene.start("").assert_stops(&["waits in BLPOP", "Nothing was imported"]);
}
