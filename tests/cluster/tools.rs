//! `zedline cli`, `import`, `export` and the digest, pointed at any one node.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use zedline::client::Client;
use zedline::protocol::{Control, Request};

use crate::harness::{Cluster, eventually, sleep_ms};
use crate::proxy::Flow;
use crate::replication::{CALM, PATIENT};
use crate::routing::two_shards;
use crate::support::{Server, ZEDLINE, encode};

fn tool(server: &Server, line: &str) -> Command {
    let mut command = Command::new(ZEDLINE);
    command.args(line.split_whitespace()).args(["--connect", &server.url()]);
    command
}

/// All that it printed.
fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
#[ignore = "needs etcd"]
fn an_import_and_an_export_cover_every_shard() {
    let (cluster, alone) = (two_shards(CALM), Server::start(&[]));
    let run = |server, line| printed(tool(server, line).current_dir(&cluster.root));
    let mut connection = alone.connect();
    (0..1500).for_each(|number| _ = connection.run(&format!("SET k{number} v EX 1000")));
    // Large enough to be staged, under names that are no hash tags.
    let entries: String = (0..5000).map(|number| format!(" {number} m{number}")).collect();
    for key in ["foo", "a}b", "{}x", &"long".repeat(500)] {
        connection.run(&format!("ZADD {key}{entries}"));
    }
    let summary = "1,504 keys: 4 sorted sets with 20,000 members, 1,500 strings, 1,500 with an expiry";
    let replica = cluster.nodes[2].server();
    for (server, line, expected) in [
        (&alone, "export all.rdb", summary),
        (replica, "import all.rdb", summary),
        (replica, "import all.rdb", "and 1,501 more already"),
        (replica, "export back.rdb", summary),
        (replica, "export all.snapshot", summary),
        (replica, "export foo.csv --key foo", "1 sorted set with 5,000 members"),
    ] {
        let printed = run(server, line);
        assert!(printed.contains(expected), "{line}: {printed}");
    }
    assert_eq!(cluster.nodes[1].run("ZSCORE foo m4999"), "$4 4999");
    for shard in 0..2 {
        let [primary, replica] = [shard, shard + 2].map(|node| cluster.nodes[node].run("ZL.DIGEST"));
        assert_eq!(primary, replica);
        let file = cluster.root.path().join(format!("all.shard-{shard}.snapshot"));
        let checked = printed(Command::new(ZEDLINE).arg("check").arg(file));
        assert!(checked.contains(primary.rsplit(' ').next().unwrap()), "{checked} is not {primary}");
    }
    let mut connection = replica.connect();
    connection.run("REPLCONF capa eof rdb-only 1");
    assert!(connection.run("SYNC").ends_with("export from its shard's primary"));
}

#[test]
#[ignore = "needs etcd"]
fn an_export_never_shows_a_write_that_a_failover_discards() {
    let cluster = Cluster::start(&[PATIENT, &["--max-lag-ms", "600000"]].concat(), 2, &[]);
    let old = cluster.settle();
    let node = &cluster.nodes[old];
    assert_eq!(node.run("ZADD board 1 kept"), ":1");
    // Not through its proxy, which is about to be cut.
    let (mut exporter, mut dumper) =
        (Client::connect(&node.server().url()).unwrap(), node.server().connect());
    assert_eq!(dumper.run("REPLCONF capa eof rdb-only 1"), "+OK");
    node.sbe.set(Flow::Broken);
    let mut writer = node.server().connect();
    writer.send(&encode(&["ZADD", "board", "2", "doomed"])).unwrap();
    node.await_logged("doomed");
    exporter.send(&Request::Control(Control::ExportKey { key: b"board" })).unwrap();
    exporter.flush().unwrap();
    dumper.send(&encode(&["SYNC"])).unwrap();
    sleep_ms(200);
    node.to_etcd.set(Flow::Broken);
    assert!(exporter.receive().is_err() && !dumper.receive().is_ok_and(|reply| reply.starts_with(b"$")));

    let new = &cluster.nodes[1 - old];
    new.await_reply("ZADD other 1 a", ":");
    let file = printed(&mut tool(new.server(), "export - --format csv --key board"));
    assert!(file.contains("kept") && !file.contains("doomed"), "{file}");
}

#[test]
#[ignore = "needs etcd"]
fn a_replica_copies_all_the_data_while_an_export_is_not_being_fetched() {
    for durability in ["sync", "none"] {
        let flags = ["--durability", durability, "--replication-backlog", "256KiB"];
        let mut cluster = Cluster::start(CALM, 1, &flags);
        let mut writer = cluster.nodes[0].server().connect();
        (0..30).for_each(|number| _ = writer.run(&format!("ZADD big 0 {number}{}", "x".repeat(100_000))));
        let mut idle = Client::connect(&cluster.nodes[0].server().url()).unwrap();
        idle.call(&Request::Control(Control::ExportAll)).unwrap();
        let before = writer.run("ZL.DIGEST");
        cluster.add(0, &flags).start();
        cluster.settle();
        eventually("it says so", || cluster.log(1).contains("from a snapshot").then_some(()));
        writer.run("HSET hash field value");
        let after = writer.run("ZL.DIGEST");
        assert!(after != before && after == cluster.nodes[1].run("ZL.DIGEST"), "{after}");
    }
}

#[test]
#[ignore = "needs etcd"]
fn the_shell_follows_a_key_and_stays_with_its_node() {
    let cluster = two_shards(CALM);
    let (home, script) = (cluster.nodes[0].server(), cluster.root.path().join("script"));
    fs::write(&script, "zadd foo 1 ann\nzcard foo\ndbsize\nmulti\ndel foo\nexec\n").unwrap();
    let shown = printed(tool(home, "cli").stdin(fs::File::open(script).unwrap()));
    let refusal = format!("error: line 5: MOVED the key is on {}", cluster.nodes[1].sbe.address);
    assert!(shown.starts_with(&format!("1\n1\n0\nOK\n{refusal}")), "{shown}");

    let mut watch = tool(home, "cli watch foo --json").stdout(Stdio::piped()).spawn().unwrap();
    let first = BufReader::new(watch.stdout.take().unwrap()).lines().next();
    watch.kill().and_then(|()| watch.wait()).unwrap();
    assert!(first.unwrap().unwrap().contains(r#""member":"ann""#));
}
