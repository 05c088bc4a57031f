//! Which nodes count as copies of a shard, and what happens when there are too few.

use rustix::process::Signal;

use crate::harness::{Cluster, eventually, http_status, sleep_ms, write_file};
use crate::proxy::Flow;
use crate::replication::{CALM, PATIENT};
use crate::support::free_port;
use crate::volume::Volume;

const TOO_FEW: &str = "-NOREPLICAS Not enough good replicas to write.";

#[test]
#[ignore = "needs etcd"]
fn no_write_is_acknowledged_with_fewer_copies_than_asked_for() {
    let mut cluster = Cluster::start(&[PATIENT, &["--min-copies", "2"]].concat(), 1, &[]);
    let error = cluster.operate("init", &["--min-copies", "2", "--replication", "async"]).unwrap_err();
    assert!(error.contains("needs --replication sync"), "{error}");
    assert_eq!(cluster.nodes[0].run("ZADD board 1 a"), TOO_FEW);
    cluster.add(0, &[]).start();
    cluster.nodes[0].await_reply("ZADD board 1 a", ":");

    let primary = &cluster.nodes[0];
    primary.sbe.set(Flow::Broken);
    assert!(!primary.server().connect().try_run("ZADD board 2 b").is_ok_and(|reply| reply.starts_with(':')));
    primary.await_reply("ZADD board 3 c", TOO_FEW);
    assert!(primary.run("EVAL return(redis.call('DEL',KEYS[1])) 1 board").contains("NOREPLICAS"));
    assert_eq!(primary.run("EVAL return(redis.call('ZSCORE',KEYS[1],'a')) 1 board"), "$1 1");
    assert_eq!(primary.run("ZSCORE board c"), "$-1");
    primary.sbe.set(Flow::Open);
    primary.await_reply("ZADD board 3 c", ":");
}

#[test]
#[ignore = "needs etcd"]
fn a_backup_follows_but_delays_nothing_and_never_takes_over() {
    let mut cluster = Cluster::init(CALM);
    cluster.add(0, &["--never-promote"]).start();
    cluster.await_standing(0, "backup no");
    cluster.add(0, &[]).start();
    cluster.nodes[1].await_reply("ZADD board 1 a", ":");
    cluster.nodes[0].await_reply("ZCARD board", ":1");
    sleep_ms(500);
    assert_eq!(cluster.standings(), ["backup no", "primary yes"]);
    cluster.nodes[1].sbe.set(Flow::Stalled);
    assert_eq!(cluster.nodes[1].run("ZADD board 2 b"), ":1");
    cluster.nodes[1].stop();
    let flags = ["--to", &cluster.nodes[0].sbe.address, "--accept-data-loss"];
    assert!(cluster.operate("switchover", &flags).unwrap_err().contains("--never-promote"));
    assert!(cluster.operate("status", &[]).unwrap().contains("no primary"));
}

#[test]
#[ignore = "needs etcd"]
fn a_replica_that_cannot_log_in_leaves_an_idle_shard_and_says_why() {
    let mut cluster = Cluster::init(PATIENT);
    let files = ["first", "second"].map(|name| write_file(cluster.root.path(), name, "secret"));
    let metrics = [(); 2].map(|()| format!("127.0.0.1:{}", free_port()));
    for (node, standing) in ["primary yes", "replica yes"].into_iter().enumerate() {
        cluster.add(0, &["--password-file", &files[node], "--metrics", &metrics[node]]).start();
        cluster.await_standing(node, standing);
    }
    let health = || metrics.each_ref().map(|address| http_status(address, "/health"));
    eventually("both are healthy", || (health() == ["200", "200"]).then_some(()));
    cluster.nodes[1].kill();
    write_file(cluster.root.path(), "second", "guess");
    cluster.nodes[1].start();
    cluster.await_standing(1, "replica no");
    let mut client = cluster.nodes[1].server().connect();
    client.run("AUTH guess");
    eventually("INFO says why", || {
        let info = client.run("INFO replication");
        (info.contains("master_link_error:refused: the password is wrong") && info.contains(" in_sync:0"))
            .then_some(())
    });
    assert_eq!(health(), ["200", "503"]);
    write_file(cluster.root.path(), "second", "secret");
    cluster.nodes[1].server().signal(Signal::HUP);
    eventually("it is healthy again", || (health() == ["200", "200"]).then_some(()));
}

#[test]
#[ignore = "needs etcd, and user namespaces to mount a tmpfs"]
fn a_replica_whose_disk_is_full_says_so_and_returns_when_there_is_room() {
    let (volume, mut cluster) = (Volume::new(), Cluster::start(PATIENT, 1, &[]));
    let replica = cluster.add(0, &[]);
    replica.dir = volume.path("data");
    replica.start();
    cluster.settle();
    volume.fill();
    cluster.nodes[0].await_reply(&format!("SET big {}", "v".repeat(4 << 20)), "+OK");
    eventually("it says so", || {
        let info = cluster.nodes[1].poll("INFO replication")?;
        (info.contains("link_status:down master_link_error:this node's disk is full")
            && info.contains(" in_sync:0"))
        .then_some(())
    });
    std::fs::remove_file(volume.path("filler")).unwrap();
    cluster.settle();
    cluster.nodes[1].await_reply("STRLEN big", ":4194304");
}

#[test]
#[ignore = "needs etcd"]
fn a_password_is_rotated_without_a_break() {
    let mut cluster = Cluster::init(CALM);
    let file = write_file(cluster.root.path(), "password", "old");
    for (node, standing) in ["primary yes", "replica yes"].into_iter().enumerate() {
        cluster.add(0, &["--password-file", &file]).start();
        cluster.await_standing(node, standing);
    }
    let mut writer = cluster.nodes[0].server().connect();
    writer.run("AUTH old");
    write_file(cluster.root.path(), "password", "new");
    for node in [&cluster.nodes[1], &cluster.nodes[0]] {
        node.server().signal(Signal::HUP);
        eventually("it reloads", || (node.run("AUTH new") == "+OK").then_some(()));
        cluster.nodes[0].sbe.set(Flow::Broken);
        cluster.nodes[0].sbe.set(Flow::Open);
        assert!(writer.run("INCR counter").starts_with(':'));
    }
    assert!(!cluster.log(0).contains("replicas in sync: {}"));
}

#[test]
#[ignore = "needs etcd"]
fn a_link_ends_when_its_user_may_no_longer_replicate() {
    let mut cluster = Cluster::init(PATIENT);
    let dir = cluster.root.path().to_owned();
    let users = |name, second_may_sync: bool| {
        let (rights, sign) = ("%R~* &*", if second_may_sync { '+' } else { '-' });
        let nodes =
            format!("user first on >first +sync {rights}\nuser second on >second {sign}sync {rights}\n");
        write_file(&dir, name, &format!("user default on nopass -@all +info\n{nodes}"))
    };
    for (node, (name, standing)) in
        [("first", "primary yes"), ("second", "replica yes")].into_iter().enumerate()
    {
        let (password, users) = (write_file(&dir, name, name), users(["users0", "users1"][node], true));
        cluster.add(0, &["--password-file", &password, "--users", &users]).start();
        cluster.await_standing(node, standing);
    }
    users("users0", false);
    cluster.nodes[0].server().signal(Signal::HUP);
    cluster.await_standing(1, "replica no");
}
