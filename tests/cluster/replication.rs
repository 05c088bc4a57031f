//! What a replica gets, and what clients see while a shard changes hands.

use std::io::{Read, Write};
use std::net::TcpStream;

use zedline::client::{Client, Commands, Config};
use zedline::sbe::message::{Follow, Message};

use crate::harness::{Cluster, eventually, http_status, sleep_ms, write_certificate, write_file};
use crate::proxy::Flow;
use crate::support::{encode, free_port};

/// So that a loaded machine causes no failover of its own.
pub const CALM: &[&str] = &["--lease-seconds", "60", "--max-lag-ms", "60000"];
/// The same for a test that waits for a failover.
pub const PATIENT: &[&str] = &["--lease-seconds", "10"];

#[test]
#[ignore = "needs etcd"]
fn a_replica_takes_a_snapshot_and_resumes_after_a_break() {
    for durability in ["sync", "none"] {
        let flags = ["--durability", durability, "--replication-backlog", "256KiB"];
        let mut cluster = Cluster::start(CALM, 1, &flags);
        let mut writer = cluster.nodes[0].server().connect();
        for number in 0..30 {
            assert_eq!(writer.run(&format!("ZADD big {number} {number}{}", "x".repeat(100_000))), ":1");
        }
        writer.run("SET brief value PX 1500");
        writer.run("HSET hash field value");
        cluster.add(0, &flags).start();
        cluster.settle();
        assert_eq!(cluster.nodes[1].poll("ZCARD big").unwrap(), ":30");
        assert_eq!(cluster.nodes[1].poll("HGET hash field").unwrap(), "$5 value");
        cluster.nodes[1].await_reply("DBSIZE", ":2");

        cluster.nodes[0].sbe.set(Flow::Broken);
        writer
            .send(&encode(&["EVAL", "return redis.call('ZADD', KEYS[1], -1, 'late')", "1", "big"]))
            .unwrap();
        sleep_ms(200);
        cluster.nodes[0].sbe.set(Flow::Open);
        assert_eq!(writer.receive().unwrap(), b":1\r\n");
        assert_eq!(cluster.nodes[1].poll("ZRANK big late").unwrap(), ":0", "acknowledged, so it is there");
        eventually("it says that it resumed", || cluster.log(1).contains("resuming").then_some(()));
        assert_eq!(cluster.log(1).matches("from a snapshot").count(), 1);
    }
}

#[test]
#[ignore = "needs etcd"]
fn an_old_primary_discards_its_unacknowledged_tail() {
    let mut cluster = Cluster::start(&[PATIENT, &["--max-lag-ms", "600000"]].concat(), 2, &[]);
    let old = cluster.settle();
    let (mut writer, mut reader) =
        (cluster.nodes[old].server().connect(), cluster.nodes[old].server().connect());
    assert_eq!(writer.run("ZADD board 1 kept"), ":1");
    cluster.nodes[old].sbe.set(Flow::Broken);
    writer.send(&encode(&["ZADD", "board", "2", "doomed"])).unwrap();
    cluster.nodes[old].await_logged("doomed");
    reader.send(&encode(&["ZCARD", "board"])).unwrap();
    cluster.nodes[old].to_etcd.set(Flow::Broken);
    assert!(writer.receive().is_err(), "the write is never answered");
    assert!(!reader.receive().is_ok_and(|reply| reply == b":2\r\n"), "nor shown");
    assert!(cluster.nodes[old].poll("ZCARD board").unwrap().starts_with("-CLUSTERDOWN"));
    assert!(cluster.nodes[old].run("CLUSTER SLOTS").starts_with("-CLUSTERDOWN"));
    cluster.nodes[1 - old].await_reply("ZADD board 3 new", ":");
    cluster.nodes[old].kill();
    cluster.nodes[old].sbe.set(Flow::Open);
    cluster.nodes[old].to_etcd.set(Flow::Open);
    cluster.nodes[old].start();
    cluster.nodes[old].await_reply("ZRANGE board 0 -1", "*2 $4 kept $3 new");
}

#[test]
#[ignore = "needs etcd"]
fn a_switchover_moves_waiters_transactions_and_the_health_check() {
    let (mut cluster, metrics) =
        (Cluster::init(CALM), [(); 2].map(|()| format!("127.0.0.1:{}", free_port())));
    for address in &metrics {
        cluster.add(0, &["--metrics", address]).start();
        cluster.settle();
    }
    let health = |node: usize| http_status(&metrics[node], "/primary");
    assert_eq!([health(0), health(1)], ["200", "503"]);
    let (mut waiter, mut queuer) = (cluster.nodes[0].server().connect(), cluster.nodes[0].server().connect());
    waiter.send(&encode(&["BZPOPMIN", "jobs", "0"])).unwrap();
    assert_eq!([queuer.run("MULTI"), queuer.run("ZADD board 1 a")], ["+OK", "+QUEUED"]);

    let said = cluster.operate("switchover", &["--to", &cluster.nodes[1].server().resp]).unwrap();
    assert!(said.contains("primary of shard 0, in epoch 2"), "{said}");
    assert_eq!(cluster.settle(), 1);
    assert_eq!([health(0), health(1)], ["503", "200"]);
    assert!(waiter.receive().unwrap().starts_with(b"-"));
    assert!(queuer.run("EXEC").ends_with(&format!(" {}", cluster.nodes[1].server().resp)));
    assert_eq!(cluster.nodes[1].run("ZCARD board"), ":0");
    assert!(!cluster.log(0).contains("from a snapshot"));
    let error = cluster.operate("switchover", &["--to", &cluster.nodes[1].sbe.address]).unwrap_err();
    assert!(error.contains("is the primary already"), "{error}");
}

#[test]
#[ignore = "needs etcd"]
fn lease_tokens_outlast_a_failover() {
    let mut cluster = Cluster::start(PATIENT, 1, &[]);
    let mut worker = cluster.nodes[0].server().connect();
    let mut lease = |job| {
        worker.run(&format!("ZADD jobs 0 {job}"));
        let token = worker.run("ZL.LEASE jobs 600000").rsplit(' ').next().unwrap().to_owned();
        format!("ZL.ACK jobs {job} {token}")
    };
    let from_snapshot = lease("early");
    cluster.add(0, &[]).start();
    cluster.settle();
    let from_log = lease("late");
    cluster.nodes[0].kill();
    cluster.nodes[1].await_reply(&from_snapshot, ":1");
    assert_eq!(cluster.nodes[1].run(&from_log), ":1");
}

#[test]
#[ignore = "needs etcd"]
fn a_replica_that_fell_out_of_sync_is_promoted_only_on_request() {
    let mut cluster = Cluster::start(PATIENT, 2, &[]);
    let primary = cluster.settle();
    let (replica, address) = (1 - primary, cluster.nodes[1 - primary].sbe.address.clone());
    cluster.nodes[primary].sbe.set(Flow::Broken);
    cluster.nodes[primary].await_reply("ZADD board 1 alone", ":");
    assert_eq!(cluster.standings()[replica], "replica no");
    let flags = ["--to", &address, "--accept-data-loss"];
    assert!(cluster.operate("switchover", &flags).unwrap_err().contains("would lose writes"));
    cluster.nodes[primary].kill();
    cluster.nodes[replica].await_reply("ZADD board 2 b", "-CLUSTERDOWN");
    sleep_ms(1000);
    assert!(cluster.operate("status", &[]).unwrap().contains("no primary"));
    assert!(cluster.operate("switchover", &flags[..2]).unwrap_err().contains("--accept-data-loss"));
    cluster.operate("switchover", &flags).unwrap();
    cluster.nodes[replica].await_reply("ZADD board 2 b", ":1");
}

#[test]
#[ignore = "needs etcd"]
fn replicas_need_the_password_and_speak_tls() {
    let mut cluster = Cluster::init(CALM);
    let [cert, key] = write_certificate(cluster.root.path());
    let [right, wrong] =
        ["secret", "guess"].map(|password| write_file(cluster.root.path(), password, password));
    for (node, password, standing) in
        [(0, &right, "primary yes"), (1, &right, "replica yes"), (2, &wrong, "replica no")]
    {
        cluster.add(0, &["--tls-cert", &cert, "--tls-key", &key, "--password-file", password]).start();
        cluster.await_standing(node, standing);
    }
    eventually("it is refused", || cluster.log(2).contains("the password is wrong").then_some(()));
    let connect = |node: usize| {
        let mut config = Config::new(&format!("sbes://{}", cluster.nodes[node].sbe.address)).unwrap();
        (config.password, config.tls_ca) = (Some("secret".into()), Some(cert.clone().into()));
        Client::with_config(&config).unwrap()
    };
    connect(0).zadd("board", [("ada", 1.0)]).unwrap();
    assert_eq!(connect(1).dbsize().unwrap(), 1);
    let status = cluster.operate("status", &["--password-file", &right, "--tls-ca", &cert]).unwrap();
    assert!(
        status.lines().any(|row| row.split_whitespace().skip(4).take(3).eq(["replica", "yes", "0"])),
        "{status}"
    );
}

#[test]
#[ignore = "needs etcd"]
fn a_stranger_or_a_weaker_node_never_counts_as_in_sync() {
    let mut cluster = Cluster::start(CALM, 1, &[]);
    let (mut stream, mut bytes) = (TcpStream::connect(&cluster.nodes[0].sbe.address).unwrap(), Vec::new());
    let (cluster_id, node_id, password) = (b"other", b"a", b"");
    Follow { epoch: 1, sequence: 0, reign_id: 0, durability: 2, shard: 0, cluster_id, node_id, password }
        .encode(0, &mut bytes);
    stream.write_all(&bytes).unwrap();
    stream.read_to_end(&mut bytes).unwrap();
    assert!(bytes.ends_with(b"another cluster or shard"));

    cluster.add(0, &["--durability", "write"]).start();
    cluster.nodes[0].run("ZADD board 1 a");
    cluster.nodes[1].await_reply("ZCARD board", ":1");
    sleep_ms(1000);
    assert_eq!(cluster.standings(), ["primary yes", "replica no"]);
}
