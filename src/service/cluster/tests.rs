use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::Waker;

use super::Role;
use super::view::{Config, Member, Shard, View};
use crate::database::Journal;
use crate::gateway::RespVersion;
use crate::service::{ClientId, Peer, Protocol, Service, Settings, Status};

struct Uncommitted;

impl Journal for Uncommitted {
    fn append(&mut self, _: u64, _: i64, _: &[u8]) {}
}

/// A primary whose lease holds while the flag is set, and a client of it.
fn primary() -> (Service, Arc<AtomicBool>, ClientId) {
    let (mut service, holds) = (Service::new(Settings::default(), 0), Arc::new(AtomicBool::new(true)));
    let view = View {
        config: Config::new(String::new(), 1, true, 3, 1500),
        shards: vec![Shard::default()],
        nodes: [].into(),
    };
    service.join_cluster(&Member::default(), view);
    service.set_journal(Some(Box::new(Uncommitted)), 0);
    let lease = Arc::clone(&holds);
    service.set_role(Role::Primary { has_lease: Box::new(move || lease.load(Relaxed)) });
    let client = service.handle_connect(Protocol::Resp(RespVersion::Two), Peer::default(), 0);
    (service, holds, client)
}

fn say(service: &mut Service, client: ClientId, line: &str, now_ms: i64) -> String {
    service.handle_input(client, format!("{line}\n").as_bytes(), now_ms);
    let reply = String::from_utf8_lossy(service.output(client)).into_owned();
    service.handle_sent(client, reply.len());
    reply.trim_end().to_owned()
}

#[test]
fn a_lapsed_lease_stops_answers_before_anything_else_has_noticed() {
    let (mut service, holds, client) = primary();
    assert_eq!(say(&mut service, client, "ZCARD board", 1), ":0");
    assert_eq!(say(&mut service, client, "MULTI\nZCARD board", 1), "+OK\r\n+QUEUED");
    holds.store(false, Relaxed);
    assert!(!service.is_primary());
    for line in ["EXEC", "ZCARD board", "ZADD board 1 a", "DBSIZE", "FLUSHALL", "BZPOPMIN board 0"] {
        assert_eq!(say(&mut service, client, line, 2), "-CLUSTERDOWN The cluster is down", "{line}");
    }
    assert_eq!(say(&mut service, client, "PING", 2), "+PONG");
}

#[test]
fn a_reply_that_was_not_confirmed_never_leaves() {
    let (mut service, _, client) = primary();
    assert_eq!(say(&mut service, client, "ZADD board 1 a", 1), "");
    service.set_role(Role::Unready);
    service.evict_unconfirmed();
    service.handle_committed(1);
    assert_eq!(service.output(client), b"");
    assert_eq!(service.poll_status(client, Waker::noop()), Status::Closed);
}
