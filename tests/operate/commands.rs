//! COMMAND, CONFIG, INFO, MEMORY, OBJECT and TIME.

use std::time::SystemTime;

use zedline::client::Client;
use zedline::gateway::{self, COMMANDS};
use zedline::protocol::{Control, Request, Topic};
use zedline::sbe::Response;

use crate::info_field;
use crate::support::{Server, encode};

#[test]
fn getkeys_names_the_keys_that_the_request_uses() {
    let server = Server::start(&[]);
    let mut connection = server.connect();
    for line in [
        "ZADD a 1 m",
        "ZRANGESTORE a b 0 1",
        "BZPOPMIN a b 1",
        "BZMPOP 1 2 a b MIN",
        "ZUNIONSTORE a 2 b c WEIGHTS 1 2",
        "ZINTERCARD 2 a b LIMIT 1",
        "EVALSHA 0123456789012345678901234567890123456789 1 a x",
        "EVAL script 0 x",
        "DEL a b c",
        "ZL.FEED AFTER 1 keys a keys",
        "MEMORY USAGE a",
    ] {
        let (words, scratch): (Vec<_>, _) =
            (line.split(' ').map(str::as_bytes).collect(), Default::default());
        let mut keys = Vec::new();
        gateway::parse(&words, &scratch).1.unwrap().for_each_key(|key| keys.push(key));
        assert_eq!(
            connection.call(&[&[&b"COMMAND"[..], b"GETKEYS"], &words[..]].concat()),
            encode(&keys),
            "{line}"
        );
    }
}

#[test]
fn every_command_is_described_and_no_arguments_break_getkeys() {
    let server = Server::start(&[]);
    let mut connection = server.connect();
    assert_eq!(connection.run("COMMAND COUNT"), format!(":{}", COMMANDS.len()));
    assert!(connection.run("COMMAND").starts_with(&format!("*{} *10 ", COMMANDS.len())));
    assert!(connection.run(&format!("COMMAND INFO{}", " get".repeat(1025))).contains("limit of 1024"));
    for name in ["zunionstore", "zrangestore", "sunionstore", "sinterstore", "sdiffstore", "copy"] {
        let info = connection.run(&format!("COMMAND INFO {name}"));
        assert_eq!(["+RW", "+RO"].map(|flag| info.matches(flag).count()), [1, 1], "{info}");
        assert_eq!(info.find("+RO") < info.find("+RW"), name == "copy", "{info}");
    }
    assert!(connection.run("COMMAND DOCS").starts_with(&format!("*{} ", 2 * COMMANDS.len())));
    for command in COMMANDS {
        for arguments in ["", " 9", " -1 -1", " 9 9 9", " 1 1 1 1"] {
            let reply = connection.run(&format!("COMMAND GETKEYS {}{arguments}", command.name));
            assert!(reply.starts_with(['*', '-']), "{reply}");
        }
    }
}

#[test]
fn settings_change_together_or_not_at_all() {
    let server = Server::start(&["--maxmemory", "1GiB"]);
    let mut connection = server.connect();
    assert!(connection.run("CONFIG SET maxmemory 1 slowlog-max-len x").starts_with("-ERR CONFIG SET failed"));
    assert_eq!(connection.run("CONFIG GET maxmemory"), "*2 $9 maxmemory $10 1073741824");
    assert_eq!(connection.run("CONFIG SET maxmemory 1kb maxmemory-policy noeviction"), "+OK");
    assert!(connection.run("ZADD k 1 a").starts_with("-OOM"));
    assert!(
        connection.run("CONFIG SET maxmemory-policy allkeys-lru").ends_with("can't set immutable config")
    );
    assert_eq!(connection.run("CONFIG SET maxmemory 0 maxclients 1"), "+OK");
    assert_eq!(connection.run("ZADD k 1 a"), ":1");
    assert_eq!(server.connect().receive().unwrap(), b"-ERR max number of clients reached\r\n");
}

#[test]
fn the_listpack_settings_decide_only_what_a_set_is_called() {
    let server = Server::start(&[]);
    let mut connection = server.connect();
    connection.run("ZADD k 1 a 2 bbbb");
    let usage = connection.run("MEMORY USAGE k");
    assert!((64..512).contains(&usage[1..].parse::<i32>().unwrap()), "{usage}");
    for (settings, encoding) in [
        ("zset-max-ziplist-entries 1", "skiplist"),
        ("zset-max-listpack-entries 2", "listpack"),
        ("zset-max-ziplist-value 3", "skiplist"),
        ("zset-max-listpack-value 4", "listpack"),
    ] {
        assert_eq!(connection.run(&format!("CONFIG SET {settings}")), "+OK");
        assert_eq!(connection.run("OBJECT ENCODING k"), format!("$8 {encoding}"));
        assert_eq!(connection.run("MEMORY USAGE k"), usage);
    }
}

#[test]
fn info_counts_what_happened() {
    let server = Server::start(&[]);
    let mut connection = server.connect();
    for line in ["ZADD k 1 a", "SET s v EX 1000", "ZSCORE k a", "ZSCORE none a", "ZSCORE s a", "ZSCORE k"] {
        connection.run(line);
    }
    assert_eq!(info_field(&mut connection, "total_commands_processed"), "5");
    let zscore = info_field(&mut connection, "cmdstat_zscore");
    assert!(
        zscore.starts_with("calls=3,") && zscore.ends_with(",rejected_calls=1,failed_calls=1"),
        "{zscore}"
    );
    for (name, value) in
        [("keyspace_misses", "1"), ("errorstat_WRONGTYPE", "count=1"), ("errorstat_ERR", "count=1")]
    {
        assert_eq!(info_field(&mut connection, name), value);
    }
    let keyspace = info_field(&mut connection, "db0");
    let average_ms: u32 = keyspace
        .strip_prefix("keys=2,expires=1,avg_ttl=")
        .unwrap()
        .strip_suffix(",subexpiry=0")
        .unwrap()
        .parse()
        .unwrap();
    assert!((500_000..=1_000_000).contains(&average_ms));
    assert_eq!(info_field(&mut connection, "process_id"), server.child.id().to_string());
    assert!(!connection.run("INFO").contains("Commandstats"));
    assert_eq!(connection.run("INFO CPU nope keyspace").matches("# ").count(), 2);

    let run_id = info_field(&mut connection, "run_id");
    assert_eq!(connection.run("CONFIG RESETSTAT"), "+OK");
    assert_eq!(info_field(&mut connection, "total_error_replies"), "0");
    assert_eq!(info_field(&mut connection, "keyspace_misses"), "0");
    assert_eq!(info_field(&mut connection, "run_id"), run_id);
}

#[test]
fn time_is_the_clock_in_microseconds() {
    let server = Server::start(&[]);
    let mut connection = server.connect();
    let now_us = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_micros();
    let mut within_millisecond = std::collections::BTreeSet::new();
    for _ in 0..200 {
        let (before, reply, after) = (now_us(), connection.run("TIME"), now_us());
        let parts: Vec<u128> = reply.split(' ').filter_map(|word| word.parse().ok()).collect();
        assert!((before - 2000..after + 3000).contains(&(parts[0] * 1_000_000 + parts[1])), "{reply}");
        within_millisecond.insert(parts[1] % 1000);
    }
    assert!(within_millisecond.len() > 10);
    let twice = connection.call(&["EVAL", "return redis.call('TIME')[2] ~= redis.call('TIME')[2]", "0"]);
    assert_eq!(twice, b":1\r\n");
}

#[test]
fn sbe_clients_operate_too() {
    let server = Server::start(&[]);
    let mut client = Client::connect(&server.url()).unwrap();
    let operate = |topic, arguments| Request::Control(Control::Operate { topic, arguments });
    assert!(matches!(client.call(&operate(Topic::Client, &[b"SETNAME", b"typed"])), Ok(Response::Ok(_))));
    assert!(client.call(&operate(Topic::Client, &[b"REPLY", b"OFF"])).is_err());
    for topic in [Topic::Client, Topic::Config, Topic::Memory, Topic::Object, Topic::Slowlog] {
        assert!(
            client.call(&operate(topic, &[])).unwrap_err().to_string().contains("wrong number of arguments")
        );
    }
    let list = server.connect().run("CLIENT LIST");
    assert!(list.contains(" name=typed ") && list.contains(" proto=sbe\n"), "{list}");
}

#[test]
fn the_manual_has_every_flag_of_serve() {
    use clap::CommandFactory;
    let manual = include_str!("../../docs/operations.md");
    let command = zedline::cli::serve::Options::command();
    let flags = command.get_arguments().filter_map(|argument| argument.get_long());
    let missing: Vec<_> = flags.filter(|flag| !manual.contains(&format!("`--{flag}"))).collect();
    assert!(missing.is_empty(), "docs/operations.md lacks {missing:?}");
}
