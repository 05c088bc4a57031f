//! `zedline cli`, `import` and `export`, pointed at any one node.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::replication::CALM;
use crate::routing::two_shards;
use crate::support::{Server, ZEDLINE};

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
        (replica, "export foo.csv --key foo", "1 sorted set with 5,000 members"),
    ] {
        let printed = run(server, line);
        assert!(printed.contains(expected), "{line}: {printed}");
    }
    assert_eq!(cluster.nodes[1].run("ZSCORE foo m4999"), "$4 4999");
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
