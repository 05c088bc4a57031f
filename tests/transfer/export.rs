use std::collections::BTreeMap;
use std::fs;

use crate::support::Server;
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
    for key in ["set100", "set9000", "wide", "string12"] {
        connection.run(&format!("PEXPIREAT {key} 9000000000123"));
    }
}

#[derive(Debug, PartialEq)]
pub enum Content {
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
            _ => Content::String(command("GET").query(&mut connection).unwrap()),
        };
        (key.clone(), command("PEXPIRETIME").query(&mut connection).unwrap(), content)
    };
    keys.into_iter().map(read).collect()
}

#[test]
fn a_server_is_copied_whole() {
    let (from, to) = (Site::new(), Site::new());
    populate(&from.server);
    (0..700).for_each(|index| _ = from.run(&format!("SET small{index} x")));
    to.run("SET set9000 old");
    to.run("ZADD set1 1 old");
    let file = from.command("export - --format rdb").output().unwrap().stdout;
    assert!(file.starts_with(b"REDIS0009"));
    to.import("in.rdb", file, "--if-exists replace").unwrap();
    assert!(contents(&from.server) == contents(&to.server));
}

#[test]
fn a_file_is_replaced_only_on_request_and_only_by_a_whole_export() {
    let site = Site::new();
    site.run("SET text x");
    site.run("ZADD k 1 ann");
    fs::write(site.path("mine.csv"), "precious").unwrap();
    std::os::unix::fs::symlink("mine.csv", site.path("link.csv")).unwrap();
    for (flags, complaint) in [
        ("--key k", "add --overwrite"),
        ("--overwrite", "name it with --key"),
        ("--overwrite --key missing", "no key 'missing'"),
        ("--overwrite --key text", "only a sorted set"),
    ] {
        assert_says(&site.zedline(&format!("export mine.csv {flags}")).unwrap_err(), &[complaint]);
        assert_eq!(fs::read_to_string(site.path("mine.csv")).unwrap(), "precious");
    }
    site.zedline("export link.csv --key k --overwrite").unwrap();
    assert_says(&fs::read_to_string(site.path("mine.csv")).unwrap(), &["\"ann\",1"]);
    assert_eq!(fs::read_dir(&site.folder).unwrap().count(), 2);
}
