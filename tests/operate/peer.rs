//! The operating commands beside Redis's.

use zedline::cli::bench::WORKLOADS;
use zedline::gateway::{COMMANDS, Parser};

use crate::support::Server;

const LINES: &str = "\
    CLIENT GETNAME;CLIENT SETNAME a;CLIENT GETNAME;CLIENT SETNAME é;CLIENT SETNAME;CLIENT ID 1;CLIENT nope;\
    CLIENT SETINFO lib-ver 1;CLIENT SETINFO lib-name é;CLIENT SETINFO nope 1;CLIENT LIST x;CLIENT LIST ID x;\
    CLIENT LIST ID 999;CLIENT LIST TYPE nope;CLIENT LIST TYPE pubsub;CLIENT KILL nowhere:1;CLIENT KILL ID 0;\
    CLIENT KILL ID 999;CLIENT KILL ID 1 x;CLIENT KILL MAXAGE x;CLIENT KILL MAXAGE 0;CLIENT KILL MAXAGE 9999;\
    CLIENT KILL USER nope;CLIENT KILL SKIPME x;CLIENT UNBLOCK x;CLIENT UNBLOCK 999;CLIENT UNBLOCK 9 x;\
    CLIENT unblock 9 error x;CLIENT REPLY x;CLIENT REPLY ON;\
    COMMAND nope;COMMAND COUNT 1;COMMAND INFO nope;COMMAND DOCS nope;COMMAND LIST x;COMMAND LIST FILTERBY PATTERN ZSCO*;\
    COMMAND GETKEYS;COMMAND GETKEYS nope;COMMAND GETKEYS ping;COMMAND GETKEYS zscore a;COMMAND GETKEYS zunion 5 a;\
    COMMAND GETKEYS eval x 0;COMMAND GETKEYS zdiffstore d 2 a b;COMMAND GETKEYS object encoding k;\
    CONFIG GET;CONFIG GET nope;CONFIG SET a;CONFIG SET a b c;CONFIG SET nope 1;CONFIG SET databases 3;\
    CONFIG SET maxmemory x;CONFIG SET maxmemory 1 maxmemory 2;CONFIG SET maxmemory 2gb;CONFIG GET maxmemory;\
    CONFIG SET maxclients 0;CONFIG SET slowlog-max-len -1;CONFIG SET slowlog-log-slower-than -2;\
    CONFIG GET slowlog-log*;CONFIG GET zset-max-ziplist-entries;CONFIG SET zset-max-listpack-entries 1kb;\
    CONFIG GET list-max-ziplist-size;CONFIG SET list-max-ziplist-size 5;CONFIG GET list-max-listpack-size;\
    CONFIG SET list-max-listpack-size x;CONFIG GET set-max-intset-entries;CONFIG SET set-max-listpack-entries -1;\
    CONFIG SET hash-max-listpack-value 1kb;CONFIG GET hash-max-ziplist-value;CONFIG GET stream-node-max-entries;\
    CONFIG SET client-output-buffer-limit pubsub;ACL WHOAMI;ACL USERS;ACL CAT;ACL CAT nope;ACL LOAD 1;ROLE;\
    CONFIG RESETSTAT;CONFIG REWRITE;SLOWLOG RESET;SLOWLOG GET -2;SLOWLOG GET 0;SLOWLOG get 1 2;SLOWLOG LEN 1;\
    MEMORY USAGE none;MEMORY USAGE k SAMPLES;MEMORY USAGE k SAMPLES x;MEMORY USAGE k SAMPLES -1;MEMORY USAGE;\
    OBJECT ENCODING none;OBJECT ENCODING;OBJECT nope k;ZADD z 1 a;OBJECT ENCODING z;HSET h a b;OBJECT ENCODING h;\
    SET s 12;OBJECT ENCODING s;SET s text;OBJECT ENCODING s;INFO nope;FLUSHALL";

fn start_both() -> (tempfile::TempDir, [Server; 2]) {
    let dir = tempfile::tempdir().unwrap();
    let servers = [Server::start(&[]), Server::start_peer("redis", dir.path(), &[])];
    (dir, servers)
}

#[test]
#[ignore = "needs Redis"]
fn replies_and_errors_are_those_of_redis() {
    let (_dir, servers) = start_both();
    for hello in ["HELLO 2", "HELLO 3"] {
        let [mut ours, mut theirs] = servers.each_ref().map(Server::connect);
        let _ = (ours.run(hello), theirs.run(hello));
        for line in LINES.split(';') {
            assert_eq!(ours.run(line), theirs.run(line), "{line} after {hello}");
        }
    }
}

#[test]
#[ignore = "needs Redis"]
fn cluster_clients_find_keys_where_redis_says() {
    let (_dir, servers) = start_both();
    let [mut ours, mut theirs] = servers.each_ref().map(Server::connect);
    // The arity and the keys' places are integers; these flags decide where a request goes.
    let routing = |reply: String| -> Vec<String> {
        let matters =
            |word: &&str| word.starts_with(':') || matches!(*word, "+write" | "+readonly" | "+movablekeys");
        reply.split(' ').filter(matters).map(str::to_owned).collect()
    };
    let is_shared = |name: &str| {
        !name.contains('.')
            && !WORKLOADS.iter().any(|workload| workload.name == name && workload.is_zedline_only())
    };
    for command in COMMANDS.iter().filter(|command| is_shared(command.name)) {
        if !matches!(command.parser, Parser::Control(_)) || command.keys.counted_at.is_some() {
            let line = format!("COMMAND INFO {}", command.name);
            let (ours, theirs) = (routing(ours.run(&line)), routing(theirs.run(&line)));
            // Redis gives each key of a move a specification of its own, though both are written.
            let is_split = command.keys.last == 2 && !["copy", "zrangestore"].contains(&command.name);
            let compared = if is_split { 5 } else { ours.len() };
            assert_eq!(ours[..compared], theirs[..compared], "{line}");
        }
    }
}
