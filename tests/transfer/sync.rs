//! SYNC, as `redis-cli --rdb` uses it.

use std::fs;
use std::io::{BufRead, Read};
use std::process::Command;

use crate::export::{contents, populate};
use crate::support::{Resp, Server, encode, eventually, peer_program};
use crate::{Site, assert_says};

/// A dump that has been captured, and of which nothing has been read.
pub struct Dump {
    connection: Resp,
    end_mark: String,
}

pub fn begin_dump(server: &Server) -> Dump {
    let (mut connection, mut head) = (server.connect(), String::new());
    assert_eq!(connection.run("REPLCONF capa eof rdb-only 1"), "+OK");
    connection.send(&encode(&["SYNC"])).unwrap();
    connection.0.read_line(&mut head).unwrap();
    Dump { connection, end_mark: head.trim_end().strip_prefix("$EOF:").expect(&head).to_owned() }
}

pub fn finish_dump(Dump { mut connection, end_mark }: Dump) -> Vec<u8> {
    let mut bytes = Vec::new();
    connection.0.read_to_end(&mut bytes).unwrap();
    bytes.strip_suffix(end_mark.as_bytes()).expect("the dump is whole").to_vec()
}

fn with_password() -> Site {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("password");
    fs::write(&file, "sesame").unwrap();
    Site { server: Server::start(&["--password-file", file.to_str().unwrap()]), folder }
}

#[test]
fn sync_needs_the_password_and_serves_no_replica() {
    let site = with_password();
    let mut connection = site.server.connect();
    for (line, start) in [
        ("REPLCONF capa eof rdb-only 1", "-NOAUTH"),
        ("SYNC", "-NOAUTH"),
        ("ZL.DIGEST", "-NOAUTH"),
        ("AUTH sesame", "+OK"),
        ("REPLCONF listening-port 1", "-ERR REPLCONF listening-port is not supported"),
        ("REPLCONF capa eof capa psync2", "+OK"),
        ("PSYNC ? -1", "-ERR unknown command"),
        ("SYNC", "-ERR Zedline does not replicate to Redis"),
        ("REPLCONF rdb-only 1", "+OK"),
        ("EVAL return(redis.call('SYNC')) 0", "-ERR This Redis command is not allowed from script"),
        ("MULTI", "+OK"),
        ("SYNC", "-ERR Command not allowed inside a transaction"),
    ] {
        let reply = connection.run(line);
        assert!(reply.starts_with(start), "{line}: {reply}");
    }
}

/// Whether `redis-cli --rdb out.rdb`, or Valkey's, succeeds.
fn fetch(peer: &str, site: &Site, flags: &[&str]) -> bool {
    let mut command = Command::new(peer_program(&format!("{peer}/bin/{peer}-cli")));
    let (host, port) = site.server.resp.split_once(':').unwrap();
    command.args(["-h", host, "-p", port]).args(flags).args(["--rdb", "out.rdb"]);
    command.current_dir(&site.folder).output().unwrap().status.success()
}

#[test]
#[ignore = "needs Redis and Valkey"]
fn redis_cli_takes_a_dump_that_redis_loads() {
    let (site, guarded) = (Site::new(), with_password());
    populate(&site.server);
    for peer in ["redis", "valkey"] {
        assert!(fetch(peer, &site, &[]));
        let copy = Server::start_peer(peer, site.folder.path(), &["--dbfilename", "out.rdb"]);
        assert!(contents(&copy) == contents(&site.server));
        assert!(!fetch(peer, &guarded, &[]) && fetch(peer, &guarded, &["-a", "sesame"]));
    }
}

#[test]
#[ignore = "needs Redis and Valkey"]
fn a_real_replica_is_told_why_it_gets_nothing() {
    for peer in ["redis", "valkey"] {
        let site = Site::new();
        site.run("SET key value");
        let (host, port) = site.server.resp.split_once(':').unwrap();
        let flags = ["--replicaof", host, port, "--logfile", "log"];
        let replica = Server::start_peer(peer, site.folder.path(), &flags);
        eventually(|| fs::read_to_string(site.path("log")).unwrap().contains("does not replicate to Redis"));
        assert_says(&replica.connect().run("INFO replication"), &["master_link_status:down"]);
        assert_eq!(replica.connect().run("DBSIZE"), ":0");
    }
}
