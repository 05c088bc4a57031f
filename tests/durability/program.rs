//! The real program, on real files.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use tempfile::tempdir;

use crate::cli::{check, live_files, start, try_start};
use crate::support::{Resp, Server, ZEDLINE, encode, eventually};

/// Adds members 1, 2, 3… to a set, each in a transaction that also counts it, until the server is gone.
fn count_up(mut client: Resp, key: &str, acknowledged: &AtomicU64) -> std::io::Result<()> {
    loop {
        let next = (acknowledged.load(Relaxed) + 1).to_string();
        let counter = format!("{key}-count");
        let save = if next.ends_with('7') { "BGSAVE" } else { "PING" };
        let commands: [&[&str]; 5] =
            [&[save], &["MULTI"], &["ZADD", key, &next, &next], &["INCR", &counter], &["EXEC"]];
        client.send(&commands.map(encode).concat())?;
        let replies = commands.iter().map(|_| client.receive()).collect::<Result<Vec<_>, _>>()?;
        assert_eq!(replies[4], format!("*2\r\n:1\r\n:{next}\r\n").as_bytes());
        acknowledged.fetch_add(1, Relaxed);
    }
}

#[test]
fn kill_9_loses_no_acknowledged_write_and_halves_no_transaction() {
    let (dir, counts) = (tempdir().unwrap(), [("a", AtomicU64::new(0)), ("b", AtomicU64::new(0))]);
    for round in 0..16 {
        let server = try_start(dir.path(), &["--durability", ["sync", "write"][round % 2]]).unwrap();
        for (key, acknowledged) in &counts {
            let found: u64 = server.connect().run(&format!("ZCARD {key}"))[1..].parse().unwrap();
            assert!((0..=1).contains(&(found - acknowledged.swap(found, Relaxed))), "round {round}");
            assert_eq!(server.connect().run(&format!("INCRBY {key}-count 0")), format!(":{found}"));
        }
        let goal = counts[0].1.load(Relaxed) + 5 + round as u64;
        std::thread::scope(|scope| {
            for (key, acknowledged) in &counts {
                let client = server.connect();
                scope.spawn(move || count_up(client, key, acknowledged));
            }
            eventually(|| counts[0].1.load(Relaxed) >= goal);
            drop(server);
        });
    }
    check(dir.path(), &[]).unwrap();
}

#[test]
fn the_defaults_keep_a_small_private_locked_directory() {
    let home = tempdir().unwrap();
    let server = Server::try_start(Command::new(ZEDLINE).arg("serve").current_dir(home.path())).unwrap();
    assert_eq!(server.connect().run("SET k v PXAT 99999999999999"), "+OK");
    let dir = home.path().join("zedline-data");
    let [folder, log] = [dir.clone(), dir.join("0000000001.log")].map(|path| fs::metadata(path).unwrap());
    assert_eq!([&folder, &log].map(|it| it.permissions().mode() & 0o777), [0o700, 0o600]);
    assert!(log.len() < 256 << 10);
    assert!(server.stop().success());
    assert_eq!(start(&dir).connect().run("PEXPIRETIME k"), ":99999999999999");
}

/// The file's lock is the one that NFS shares between hosts, and the directory's is the one that 0.1.0 takes.
#[test]
fn either_lock_keeps_a_server_out_and_a_server_holds_both() {
    let dir = tempdir().unwrap();
    drop(start(dir.path()));
    for name in ["zedline.lock", "."] {
        let (server, other) = (start(dir.path()), fs::File::open(dir.path().join(name)).unwrap());
        assert!(other.try_lock().is_err());
        drop(server);
        other.lock().unwrap();
        assert!(try_start(dir.path(), &[]).err().unwrap().contains("in use by another process"));
        assert!(check(dir.path(), &[]).unwrap_err().contains("in use by another process"));
        other.unlock().unwrap();
    }
}

#[test]
fn a_growing_log_is_replaced_by_a_snapshot_unasked() {
    let dir = tempdir().unwrap();
    let (server, value) = (start(dir.path()), "v".repeat(22 << 20));
    (0..3).for_each(|_| assert_eq!(server.connect().call(&["SET", "k", &value]), b"+OK\r\n"));
    eventually(|| live_files(dir.path()) == ["0000000002.log", "0000000002.snapshot"]);
    drop(server);
    assert_eq!(start(dir.path()).connect().run("STRLEN k"), format!(":{}", value.len()));
}

#[test]
fn a_short_log_that_is_slow_to_replay_is_replaced_by_a_snapshot() {
    let (dir, pairs) = (tempdir().unwrap(), (0..25_000).map(|number| format!(" {number} {number:020}")));
    let server = start(dir.path());
    assert_eq!(server.connect().run(&format!("ZADD z{}", pairs.collect::<String>())), ":25000");
    assert!(server.stop().success());
    assert_eq!(live_files(dir.path()), ["0000000001.log"]);

    let server = start(dir.path());
    (0..40).for_each(|_| assert_eq!(server.connect().run("ZUNIONSTORE sum 2 z z"), ":25000"));
    assert!(server.stop().success());
    assert!(live_files(dir.path()).iter().any(|name| name.ends_with(".snapshot")));
}

#[test]
fn shutdown_stops_the_server_with_or_without_files() {
    let dir = tempdir().unwrap();
    for mut server in [start(dir.path()), Server::start(&[])] {
        let mut client = server.connect();
        assert_eq!([client.run("SET k v"), client.run("SHUTDOWN SOON")], ["+OK", "-ERR syntax error"]);
        client.send(&encode(&["SHUTDOWN", "SAVE"])).unwrap();
        assert!(client.receive().is_err() && server.child.wait().unwrap().success());
    }
    assert_eq!(live_files(dir.path()), ["0000000002.log", "0000000002.snapshot"]);
    assert!(Server::start(&[]).connect().run("SAVE").contains("--durability none"));
}

#[test]
fn a_torn_tail_is_reported_and_damage_stops_the_start_until_salvaged() {
    let (dir, elsewhere) = (tempdir().unwrap(), tempdir().unwrap());
    let (server, log) = (start(dir.path()), dir.path().join("0000000001.log"));
    for member in ["first", "second", "third", "fourth"] {
        assert_eq!(server.connect().run(&format!("ZADD z 1 {member}")), ":1");
    }
    drop(server);
    let mut bytes = fs::read(&log).unwrap();
    let place_of = |bytes: &[u8], text: &[u8]| bytes.windows(text.len()).position(|it| it == text).unwrap();
    bytes.truncate(place_of(&bytes, b"fourth"));
    fs::write(&log, &bytes).unwrap();
    let server = start(dir.path());
    assert!(server.log().contains("dropped a torn tail") && server.connect().run("ZCARD z") == ":3");
    drop(server);

    let at = place_of(&bytes, b"second");
    bytes[at] ^= 4;
    fs::write(&log, &bytes).unwrap();
    let refusal = try_start(dir.path(), &[]).err().unwrap();
    assert!(refusal.contains("0000000001.log is damaged at offset ") && refusal.contains("--salvage"));
    assert!(check(dir.path(), &[]).unwrap_err().contains("record 2 fails its checksum"));
    let flags = ["--salvage", elsewhere.path().to_str().unwrap()];
    assert!(
        check(dir.path(), &flags).is_ok() && check(dir.path(), &flags).unwrap_err().contains("not empty")
    );
    assert_eq!(start(elsewhere.path()).connect().run("ZRANGE z 0 -1"), "*1 $5 first");
    assert_eq!(fs::read(&log).unwrap(), bytes);
}

/// Record 0 means no data to a new replica, which would count as in sync without copying any.
#[test]
fn keys_from_a_damaged_snapshot_are_salvaged_as_of_a_record() {
    let (dir, elsewhere) = (tempdir().unwrap(), tempdir().unwrap());
    let damaged = [crate::damage::snapshot(), vec![0]].concat();
    fs::write(dir.path().join("0000000001.snapshot"), damaged).unwrap();
    assert!(check(dir.path(), &["--salvage", elsewhere.path().to_str().unwrap()]).is_ok());
    let report = check(elsewhere.path(), &[]).unwrap();
    assert!(report.contains("4 keys, as of record 1"), "{report}");
}

/// A limit on the size of files stands in for a full disk.
#[test]
fn a_full_disk_refuses_writes_and_goes_on_serving() {
    const SCRIPT: &str = "redis.call('incr', 'jobs') return redis.call('set', 'job', ARGV[1])";
    let (dir, mut shell) = (tempdir().unwrap(), Command::new("sh"));
    shell
        .args(["-c", r#"trap '' XFSZ; ulimit -f 1024; exec "$0" serve --dir "$1""#, ZEDLINE])
        .arg(dir.path());
    let server = Server::try_start(&mut shell).unwrap();
    let (mut client, large) = (server.connect(), format!("SET large {}", "v".repeat(2 << 20)));
    assert!(client.run(&large).starts_with("-MISCONF the write was refused"));
    assert_eq!(["MULTI", "SET small v", &large].map(|line| client.run(line)), ["+OK", "+QUEUED", "+QUEUED"]);
    assert!(client.run("EXEC").contains("MISCONF"));
    assert!(client.call(&["EVAL", SCRIPT, "0", &large]).starts_with(b"-MISCONF"));
    for first in [&["SET", "small", "v"][..], &["EVAL", SCRIPT, "0", "v"]] {
        let commands = [&["MULTI"], first, &["EVAL", SCRIPT, "0", &large]];
        commands.iter().for_each(|words| assert!(client.call(words).starts_with(b"+")));
        assert!(client.run("EXEC").contains("MISCONF"));
    }
    assert_eq!(client.run("DBSIZE"), ":0");
    let value = "v".repeat(20_000);
    let written = (0..).take_while(|key| client.run(&format!("SET {key} {value}")) == "+OK").count();
    assert!(written > 20 && client.run("DBSIZE") == format!(":{written}"));
    drop(server);
    let server = start(dir.path());
    assert_eq!(["DBSIZE", &large].map(|line| server.connect().run(line)), [&format!(":{written}"), "+OK"]);
}
