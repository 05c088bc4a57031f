//! What a real connection keeps, and what it is still sent after it has finished writing.

use std::io::Read;
use std::net::Shutdown;
use std::process::Command;
use std::time::Duration;

use crate::support::{Resp, Server, ZEDLINE, encode};

const MIB: usize = 1 << 20;

fn info(client: &mut Resp, field: &str) -> usize {
    let text = client.run("INFO");
    text.split(' ').find_map(|line| line.strip_prefix(field)?.strip_prefix(':')?.parse().ok()).unwrap()
}

fn await_blocked(client: &mut Resp, count: usize) {
    let has_happened = (0..20_000).any(|_| {
        std::thread::sleep(Duration::from_millis(5));
        info(client, "blocked_clients") == count
    });
    assert!(has_happened);
}

#[test]
fn waiting_workers_do_not_keep_the_buffers_of_large_replies() {
    let server = Server::start(&[]);
    let (mut client, mut workers) = (server.connect(), Vec::new());
    client.call(&["SET", "k", &"v".repeat(MIB)]);
    let before = info(&mut client, "used_memory");
    for count in 1..=20 {
        client.call(&["GET", "k"]);
        let mut worker = server.connect();
        worker.send(b"BZPOPMIN jobs 0\n").unwrap();
        await_blocked(&mut client, count);
        workers.push(worker);
    }
    assert!(info(&mut client, "used_memory") < before + 8 * MIB);
}

#[test]
fn nothing_is_kept_of_a_large_request_or_a_dropped_reply() {
    let server = Server::start(&[]);
    let (mut client, mut other, large) = (server.connect(), server.connect(), "v".repeat(16 * MIB));
    client.call(&["SET", "k", &large]);
    let before = info(&mut client, "used_memory");
    let rest = b"CLIENT REPLY OFF\nGET k\nBZPOPMIN jobs 0\nPING";
    other.send(&[&encode(&["ZSCORE", "none", &large])[..], rest].concat()).unwrap();
    await_blocked(&mut client, 1);
    assert!(info(&mut client, "used_memory") < before + 8 * MIB);
}

#[test]
fn a_client_that_has_finished_writing_gets_every_reply() {
    let dir = tempfile::tempdir().unwrap();
    let server = Server::try_start(Command::new(ZEDLINE).args(["serve", "--dir"]).arg(dir.path())).unwrap();
    let (mut client, mut replies) = (server.connect(), String::new());
    let members: Vec<String> = (0..10_000).map(|rank| format!("{rank:0100}")).collect();
    let pairs = members.iter().flat_map(|member| ["0", member]);
    client.send(&encode(&["ZADD", "k"].into_iter().chain(pairs).collect::<Vec<_>>())).unwrap();
    client.send(b"ZRANGE k 0 -1\nSAVE\nDEL k\n").unwrap();
    client.0.get_ref().shutdown(Shutdown::Write).unwrap();
    client.0.read_to_string(&mut replies).unwrap();
    let range = String::from_utf8(encode(&members)).unwrap();
    assert_eq!(replies.replace(&range, "range "), ":10000\r\nrange +OK\r\n:1\r\n");
}
