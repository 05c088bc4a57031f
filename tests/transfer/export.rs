use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use crate::support::{Resp, Server};
use crate::{Site, assert_says, fill};

/// Keys of every type and size class, with and without expiries.
pub fn populate(server: &Server) {
    for size in [1, 100, 2048, 4096, 9000] {
        fill(server, &format!("set{size}"), "member:", size);
    }
    let mut connection = server.connect();
    let integers = "0 12 13 127 -128 4095 -4096 32767 -8388608 8388608 -2147483649 9223372036854775807 007";
    for integer in integers.split(' ') {
        connection.run(&format!("SET string{integer} {integer}"));
        connection.run(&format!("ZADD integers {integer} {integer}"));
        connection.run(&format!("HSET numbers {integer} {integer}"));
    }
    // Around each size at which a length takes another byte.
    for length in [0, 63, 64, 125, 126, 253, 254, 4095, 4096, 16377, 16378, 16379, 16384, 70_000] {
        let mut random = fastrand::Rng::with_seed(length);
        let noise: Vec<_> = (0..length).map(|_| random.u8(..)).collect();
        connection.call(&[b"HSET", &b"lengths"[..], &noise, &b"ab".repeat(length as usize)]);
        connection.call(&[b"SET", &noise[..noise.len().min(300)], &noise]);
    }
    let fields = (0..3000).flat_map(|index| [format!("field{index}"), index.to_string()]);
    connection.call(&["HSET".into(), "wide".into()].into_iter().chain(fields).collect::<Vec<_>>());
    connection.run("ZADD edges inf a -inf b 5e-324 c 0.1 d 1.7976931348623157e308 e");
    populate_collections(&mut connection, integers);
    for key in ["set100", "set9000", "wide", "string12", "list5000", "plain1", "log3000", "emptied"] {
        connection.run(&format!("PEXPIREAT {key} 9000000000123"));
    }
}

/// Lists, plain sets and streams, of one node and of many.
fn populate_collections(connection: &mut Resp, integers: &str) {
    let mut run = |line: String| assert!(!connection.run(&line).starts_with('-'), "{line:.80}");
    for size in [1, 200, 5000] {
        let words =
            |prefix| (0..size).map(|index| format!(" {prefix}{}", index * 31 % 4999)).collect::<String>();
        run(format!("RPUSH list{size}{}", words("element:")));
        run(format!("SADD plain{size}{}", words("member:")));
    }
    run(format!("RPUSH mixed {integers} {} last", "ab".repeat(40_000)));
    for (key, members) in
        [("narrow", "-5 3"), ("middling", "-70000 3"), ("broad", "3 -9000000000"), ("all", integers)]
    {
        run(format!("SADD {key} {members}"));
    }
    for index in 1..=3000 {
        // The sequence goes down as well as up within a node, and some entries have names of their own.
        let fields = if index % 7 == 0 { "b 1 b 2 c x" } else { "a" };
        let value = if index % 7 == 0 { String::new() } else { format!(" {index}") };
        run(format!("XADD log3000 {index}-{} {fields}{value}", index * 5 % 13));
    }
    for line in [
        "XDEL log3000 1-5 150-9 3000-11",
        "XADD far 1-1 a 1",
        "XADD far 18446744073709551615-18446744073709551615 a 2",
        "XADD emptied MAXLEN 0 77-3 a 1",
    ] {
        run(line.into());
    }
}

#[derive(Debug, PartialEq)]
pub enum Content {
    List(Vec<Vec<u8>>),
    Set(BTreeSet<Vec<u8>>),
    Stream(redis::Value),
    SortedSet(Vec<(Vec<u8>, f64)>),
    Hash(BTreeMap<Vec<u8>, Vec<u8>>),
    String(Vec<u8>),
}

/// Every key with its expiry and its value.
pub fn contents(server: &Server) -> Vec<(Vec<u8>, i64, Content)> {
    let mut connection =
        redis::Client::open(format!("redis://{}", server.resp)).unwrap().get_connection().unwrap();
    let mut keys: Vec<Vec<u8>> = redis::cmd("KEYS").arg("*").query(&mut connection).unwrap();
    keys.sort();
    let read = |key: Vec<u8>| {
        let command = |name| redis::cmd(name).arg(&key).clone();
        let content = match &command("TYPE").query::<String>(&mut connection).unwrap()[..] {
            "zset" => Content::SortedSet(
                command("ZRANGE").arg((0, -1, "WITHSCORES")).query(&mut connection).unwrap(),
            ),
            "hash" => Content::Hash(command("HGETALL").query(&mut connection).unwrap()),
            "list" => Content::List(command("LRANGE").arg((0, -1)).query(&mut connection).unwrap()),
            "set" => Content::Set(command("SMEMBERS").query(&mut connection).unwrap()),
            "stream" => Content::Stream(command("XRANGE").arg(("-", "+")).query(&mut connection).unwrap()),
            _ => Content::String(command("GET").query(&mut connection).unwrap()),
        };
        (key.clone(), command("PEXPIRETIME").query(&mut connection).unwrap(), content)
    };
    keys.into_iter().map(read).collect()
}

/// Only a further entry shows a stream's last id, so this changes the streams of [`populate`].
#[track_caller]
pub fn assert_last_ids(server: &Server) {
    let mut connection = server.connect();
    assert_eq!(connection.run("XADD emptied 77-* a 1"), "$4 77-4");
    assert_eq!(connection.run("XADD log3000 3000-* a 1"), "$7 3000-12");
}

#[test]
fn a_server_is_copied_whole() {
    let (from, to) = (Site::new(), Site::new());
    populate(&from.server);
    (0..700).for_each(|index| _ = from.run(&format!("SET small{index} x")));
    to.run("SET set9000 old");
    to.run("ZADD set1 1 old");
    to.run("RPUSH list200 old");
    to.run("XADD emptied 99-1 old 1");
    let file = from.command("export - --format rdb").output().unwrap().stdout;
    assert!(file.starts_with(b"REDIS0009"));
    to.import("in.rdb", file, "--if-exists replace").unwrap();
    assert!(contents(&from.server) == contents(&to.server));
    assert_last_ids(&to.server);
}

#[test]
fn a_merge_joins_plain_sets_and_refuses_to_join_lists_and_streams() {
    let site = Site::new();
    ["SADD plain a", "RPUSH queue a", "XADD log 1-1 a 1"].iter().for_each(|line| _ = site.run(line));
    site.zedline("export all.rdb").unwrap();
    ["SADD plain b", "SREM plain a"].iter().for_each(|line| _ = site.run(line));
    let refusal = site.zedline("import all.rdb --if-exists merge").unwrap_err();
    assert_says(&refusal, &["cannot merge lists or streams", "'queue'", "'log'"]);
    assert_eq!(site.run("SCARD plain"), ":1");
    site.run("DEL queue log");
    site.zedline("import all.rdb --if-exists merge").unwrap();
    assert_eq!(["SCARD plain", "LLEN queue", "XLEN log"].map(|line| site.run(line)), [":2", ":1", ":1"]);
}

#[test]
fn a_file_is_replaced_only_on_request_and_only_by_a_whole_export() {
    let site = Site::new();
    site.run("SET text x");
    site.run("RPUSH queue x");
    site.run("ZADD k 1 ann");
    fs::write(site.path("mine.csv"), "precious").unwrap();
    std::os::unix::fs::symlink("mine.csv", site.path("link.csv")).unwrap();
    for (flags, complaint) in [
        ("--key k", "add --overwrite"),
        ("--overwrite", "name it with --key"),
        ("--overwrite --key missing", "no key 'missing'"),
        ("--overwrite --key text", "only a sorted set"),
        ("--overwrite --key queue", "'queue' is a list, and only a sorted set"),
    ] {
        assert_says(&site.zedline(&format!("export mine.csv {flags}")).unwrap_err(), &[complaint]);
        assert_eq!(fs::read_to_string(site.path("mine.csv")).unwrap(), "precious");
    }
    site.zedline("export link.csv --key k --overwrite").unwrap();
    assert_says(&fs::read_to_string(site.path("mine.csv")).unwrap(), &["\"ann\",1"]);
    assert_eq!(fs::read_dir(&site.folder).unwrap().count(), 2);
}

#[test]
fn a_limited_user_transfers_only_its_own_keys() {
    let folder = tempfile::tempdir().unwrap();
    let rules = "user default on nopass ~* +@all\n\
                 user reader on >secret %R~board* +sync +cluster|slots\n\
                 user writer on >secret ~board* ~*:zedline-import:* +cluster|slots +@sortedset +@transaction +@keyspace\n\
                 user narrow on >secret ~board* +cluster|slots +@sortedset +@transaction +@keyspace";
    let users = folder.path().join("users");
    fs::write(&users, rules).unwrap();
    fs::write(folder.path().join("secret"), "secret").unwrap();
    let site = Site { server: Server::start(&["--users", users.to_str().unwrap()]), folder };
    fill(&site.server, "board", "member:", 5000);
    let run = |user, line| site.zedline(&format!("{line} --user {user} --password-file secret"));
    assert_says(&run("reader", "export all.rdb").unwrap_err(), &["NOPERM"]);
    run("reader", "export board.csv --key board").unwrap();
    assert_says(&run("writer", "import board.csv --key other").unwrap_err(), &["NOPERM"]);
    run("writer", "import board.csv --key board2").unwrap();
    assert_eq!(site.entries("board2"), site.entries("board"));
    // A small key needs no temporary name.
    fs::write(site.path("small.csv"), "ann,1\n").unwrap();
    run("narrow", "import small.csv --key board3").unwrap();
    assert_eq!(site.run("ZCARD board3"), ":1");
}
