//! What a shard goes on doing while etcd, a replica or a command gives trouble.

use std::time::{Duration, Instant};

use rustix::process::Signal;

use crate::etcd::Etcd;
use crate::harness::{Cluster, eventually, sleep_ms};
use crate::proxy::Flow;
use crate::replication::{CALM, PATIENT};
use crate::support::{Resp, encode};

/// The default lease, with replicas that a loaded machine does not make lag.
const STEADY: &[&str] = &["--max-lag-ms", "60000"];
/// It holds its node for as long as `--script-time-limit-ms` allows.
pub const ENDLESS_SCRIPT: [&str; 3] = ["EVAL_RO", "while true do end", "0"];

/// Writes and reads on one connection for longer than a lease, and allows no error.
#[track_caller]
fn work_past_the_lease(client: &mut Resp) {
    let end = Instant::now() + Duration::from_secs(5);
    while Instant::now() < end {
        let count = client.run("INCR counter");
        assert!(count.starts_with(':'), "{count}");
        assert!(client.run("GET counter").ends_with(&format!(" {}", &count[1..])));
        sleep_ms(20);
    }
}

#[test]
#[ignore = "needs etcd"]
fn no_client_notices_what_happens_to_etcd() {
    let etcd = Etcd::start(3, &["--election-timeout", "5000"]);
    let mut cluster = Cluster::init_on(etcd, STEADY).with_nodes(2, &[]);
    let primary = cluster.settle();
    let (mut client, epoch) =
        (cluster.nodes[primary].server().connect(), cluster.nodes[primary].figure("epoch"));

    let leader = cluster.etcd.leader();
    cluster.etcd.signal(leader, Signal::STOP);
    work_past_the_lease(&mut client);
    cluster.etcd.kill_all();
    work_past_the_lease(&mut client);
    for node in &cluster.nodes {
        assert_eq!(node.figure("etcd_link_status").unwrap(), "down");
        assert!(node.run("CLUSTER SLOTS").starts_with("*1 *4 :0 :16383"));
    }
    cluster.etcd.revive();
    assert_eq!(cluster.settle(), primary);
    cluster.etcd.revoke_leases();
    work_past_the_lease(&mut client);
    assert_eq!((cluster.settle(), cluster.nodes[primary].figure("epoch")), (primary, epoch));
}

#[test]
#[ignore = "needs etcd"]
fn without_etcd_a_primary_serves_only_while_its_replicas_confirm_it() {
    let mut cluster = Cluster::start(&[], 2, &[]);
    let primary = cluster.settle();
    cluster.etcd.kill_all();
    let node = &cluster.nodes[primary];
    node.sbe.set(Flow::Broken);
    assert!(
        !node.server().connect().try_run("ZADD board 1 unsure").is_ok_and(|reply| reply.starts_with(':'))
    );
    node.await_reply("ZCARD other", "-CLUSTERDOWN");
    assert_eq!(node.figure("etcd_link_status").unwrap(), "down", "INFO waits for no commit");
    node.sbe.set(Flow::Open);
    node.await_reply("ZADD board 2 sure", ":");
    assert_eq!(cluster.nodes[1 - primary].poll("ZSCORE board sure").unwrap(), "$1 2");
}

#[test]
#[ignore = "needs etcd"]
fn a_primary_that_is_cut_from_etcd_is_replaced() {
    let cluster = Cluster::start(STEADY, 2, &[]);
    let old = cluster.settle();
    cluster.nodes[old].to_etcd.set(Flow::Broken);
    cluster.nodes[1 - old].await_reply("ZADD board 1 a", ":");
    assert!(!cluster.nodes[old].poll("ZCARD board").is_some_and(|reply| reply.starts_with(':')));
}

#[test]
#[ignore = "needs etcd"]
fn a_replica_that_is_busy_confirms_writes_and_can_take_over() {
    let init = [PATIENT, &["--max-lag-ms", "3000"]].concat();
    let mut cluster = Cluster::start(&init, 2, &["--script-time-limit-ms", "6000"]);
    let primary = cluster.settle();
    let (mut writer, mut hog) =
        (cluster.nodes[primary].server().connect(), cluster.nodes[1 - primary].server().connect());
    hog.send(&encode(&ENDLESS_SCRIPT)).unwrap();
    let busy = std::thread::spawn(move || hog.receive().unwrap());
    let mut count = String::new();
    while !busy.is_finished() {
        count = writer.run("INCR counter");
        sleep_ms(20);
    }
    assert!(!cluster.log(primary).contains("replicas in sync: {}"));
    cluster.nodes[primary].kill();
    cluster.nodes[1 - primary].await_reply("INCRBY counter 0", &count);
}

#[test]
#[ignore = "needs etcd"]
fn a_replica_saves_what_it_has_logged_but_not_yet_applied() {
    let mut cluster = Cluster::start(CALM, 2, &["--durability", "write"]);
    let primary = cluster.settle();
    let mut writer = cluster.nodes[primary].server().connect();
    let writing = std::thread::spawn(move || (0..3000).for_each(|_| _ = writer.run("INCR counter")));
    while !writing.is_finished() {
        assert_eq!(cluster.nodes[1 - primary].run("SAVE"), "+OK");
    }
    cluster.nodes[1 - primary].kill();
    cluster.nodes[1 - primary].start();
    cluster.nodes[1 - primary].await_reply("GET counter", "$4 3000");
    assert!(!cluster.log(1 - primary).contains("from a snapshot"));
}

/// Two nodes whose etcd has raised its NOSPACE alarm, and which of them is the primary.
fn pair_on_full_etcd(init_flags: &[&str]) -> (Cluster, usize) {
    let etcd = Etcd::start(1, &["--quota-backend-bytes", "1000000"]);
    let cluster = Cluster::init_on(etcd, init_flags).with_nodes(2, &[]);
    let (primary, filler) = (cluster.settle(), "x".repeat(100_000));
    eventually("etcd is full", || cluster.etcd.control(&["put", "filler", &filler]).err());
    eventually("it says so", || {
        cluster.etcd.control(&["alarm", "list"]).ok().filter(|it| it.contains("NOSPACE"))
    });
    (cluster, primary)
}

fn await_vacancy(cluster: &Cluster) {
    eventually("the primary's key is gone", || {
        cluster.etcd.control(&["get", "/zedline/test/primaries/0"]).ok().filter(String::is_empty)
    });
}

#[test]
#[ignore = "needs etcd"]
fn a_primary_goes_on_when_its_lease_lapses_in_a_full_etcd() {
    let (mut cluster, primary) = pair_on_full_etcd(STEADY);
    let mut client = cluster.nodes[primary].server().connect();
    cluster.nodes[primary].to_etcd.set(Flow::Broken);
    await_vacancy(&cluster);
    cluster.nodes[primary].to_etcd.set(Flow::Open);
    // A replica that meant to take over would stop promising after one lease, and be free after another.
    sleep_ms(3000);
    work_past_the_lease(&mut client);
    cluster.etcd.revoke_leases();
    work_past_the_lease(&mut client);
    cluster.nodes[1 - primary].kill();
    cluster.nodes[primary].await_reply("ZADD board 1 alone", ":");
}

#[test]
#[ignore = "needs etcd"]
fn a_replica_that_loses_etcd_on_its_way_to_taking_over_supports_the_primary_again() {
    let mut cluster = Cluster::start(STEADY, 2, &[]);
    let primary = cluster.settle();
    cluster.nodes[primary].to_etcd.set(Flow::Broken);
    await_vacancy(&cluster);
    // It stops promising after three seconds, and is free to take over after six.
    sleep_ms(3500);
    cluster.etcd.kill_all();
    sleep_ms(3000);
    // On a very slow machine, the replica has taken over by now.
    eventually("the shard takes writes", || {
        cluster.nodes.iter().find_map(|node| node.poll("INCR counter").filter(|reply| reply.starts_with(':')))
    });
}

#[test]
#[ignore = "needs etcd"]
fn a_full_etcd_still_lets_a_lost_replica_go() {
    let (mut cluster, primary) = pair_on_full_etcd(PATIENT);
    cluster.nodes[1 - primary].kill();
    cluster.nodes[primary].await_reply("ZADD board 1 alone", ":");
    assert_eq!(cluster.nodes[primary].run("ZCARD board"), ":1");
    assert!(cluster.log(primary).contains("etcd is full (NOSPACE)"));

    cluster.nodes[primary].kill();
    cluster.etcd.control(&["del", "filler"]).unwrap();
    cluster.etcd.kill_all();
    cluster.etcd.drop_flags();
    cluster.etcd.revive();
    eventually("the alarm is off", || cluster.etcd.control(&["alarm", "disarm"]).ok());
    cluster.nodes[1 - primary].start();
    cluster.await_standing(1 - primary, "replica no");
    cluster.nodes[primary].start();
    assert_eq!(cluster.settle(), primary);
    cluster.nodes[1 - primary].await_reply("ZCARD board", ":1");
}

#[test]
#[ignore = "needs etcd"]
fn an_idle_node_does_not_read_the_whole_cluster_again() {
    let cluster = Cluster::start(&[PATIENT, &["--shards", "1024"]].concat(), 1, &[]);
    let stored_bytes = cluster.etcd.control(&["get", "--prefix", "/zedline/test/"]).unwrap().len();
    eventually("three seconds pass with less than one copy read", || {
        let before = cluster.nodes[0].to_etcd.answer_bytes();
        sleep_ms(3000);
        (cluster.nodes[0].to_etcd.answer_bytes() - before < stored_bytes / 2).then_some(())
    });
}
