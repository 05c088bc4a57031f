use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::Waker;

use super::view::{Config, Member, Move, Shard, View};
use super::{Contact, Role, WriteLimits};
use crate::database::{Arrivals, Journal};
use crate::gateway::RespVersion;
use crate::journal::Header;
use crate::journal::snapshot::Feed;
use crate::protocol::{SetString, Write};
use crate::sbe::message::{Adopt, Message};
use crate::service::{ClientId, Outcome, Peer, Protocol, Service, Settings, Status};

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

#[test]
fn a_request_waits_out_a_brief_lapse_but_not_a_long_one() {
    let (mut service, holds, client) = primary();
    for (now_ms, is_regained, reply) in [(1, true, ":0"), (2, false, "-CLUSTERDOWN The cluster is down")] {
        service.set_contact(Contact { is_patient: true, ..Contact::default() });
        holds.store(false, Relaxed);
        assert_eq!(service.handle_input(client, b"ZCARD board\n", now_ms).bytes, 0);
        assert_eq!(service.poll_status(client, Waker::noop()), Status::Backlogged);
        holds.store(is_regained, Relaxed);
        service.set_contact(Contact::default());
        assert_eq!(say(&mut service, client, "ZCARD board", now_ms), reply);
    }
}

#[test]
fn only_what_version_1_can_express_is_written_for_its_replicas() {
    let (mut service, _, client) = primary();
    service.set_journal(None, 0);
    service.set_write_limits(WriteLimits { lacks_copies: false, schema_version: Some(1) });
    for line in
        ["ZADD board 1.5 a 1e300 b", "ZINCRBY board 9007199254740992 c", "SET text 1 PX 5", "LLEN list"]
    {
        assert!(!say(&mut service, client, line, 1).starts_with('-'), "{line}");
    }
    for line in ["RPUSH list a", "ZADD board 9007199254740993 d", "ZREMRANGEBYSCORE board 0 9007199254740993"]
    {
        assert!(say(&mut service, client, line, 1).contains("an earlier release"), "{line}");
    }
}

fn show(service: &mut Service, mut config: Config, revision: i64) {
    config.stamp.revision = revision;
    service.set_view(&Arc::new(View { config, shards: Vec::new(), nodes: [].into() }));
}

/// The keys `a` and `foo` are in these slots, and `b` is not.
const UPPER_HALF: Move = Move { first: 8192, last: 16_383, source: 0, target: 1 };

#[test]
fn a_transaction_fails_if_a_watched_key_may_have_changed_on_another_shard() {
    let config = Config::new(String::new(), 1, true, 3, 1500).resharding_to(2);
    // A primary first pauses the slots. A replica only sees the new map.
    for is_paused in [true, false] {
        for (key, reply) in [("a", "*-1"), ("b", "*1\r\n:0")] {
            let (mut service, _, client) = primary();
            show(&mut service, config.clone(), 1);
            assert_eq!(say(&mut service, client, &format!("WATCH {key}"), 1), "+OK");
            match is_paused {
                true => service.pause_slots(Some(UPPER_HALF), 1),
                false => show(&mut service, config.after_hand_over(UPPER_HALF), 2),
            }
            say(&mut service, client, "MULTI\nZCARD b", 2);
            assert_eq!(say(&mut service, client, "EXEC", 2), reply, "{key}, {is_paused}");
        }
    }
}

#[test]
fn throttling_holds_only_writes_to_the_moving_slots() {
    let (mut service, _, client) = primary();
    service.set_journal(None, 0);
    service.hold_writes(Some(UPPER_HALF));
    assert_eq!(say(&mut service, client, "ZCARD a\nZADD b 1 m\nZADD a 1 m", 1), ":0\r\n:1");
    service.hold_writes(None);
    assert_eq!(say(&mut service, client, "ZADD a 1 m", 1), ":1");
}

fn snapshot_after(lines: &str) -> Vec<u8> {
    let mut source = Service::new(Settings::default(), 0);
    let client = source.handle_connect(Protocol::Resp(RespVersion::Two), Peer::default(), 0);
    lines.lines().for_each(|line| _ = say(&mut source, client, line, 1));
    let (feed, chunks) = Feed::begin_chunks(source.captures(), Header::new(0, 1), Feed::CHUNK_BYTES);
    while feed.advance(source.captures()) {}
    chunks.into_bytes().unwrap()
}

/// A primary with no log, which has stored a snapshot in two parts.
fn target_with(snapshot: &[u8]) -> (Service, ClientId) {
    let (mut target, _, client) = primary();
    target.set_journal(None, 0);
    for (value, number) in snapshot.chunks(snapshot.len().div_ceil(2)).zip(0..) {
        let key = &Arrivals::part_key(b"part", number);
        target
            .write_for_move(&Write::SetString(SetString { key, value, ..SetString::default() }), 1)
            .unwrap();
    }
    (target, client)
}

fn adopt(target: &mut Service, parts: u64, names: &[&[u8]]) -> Outcome {
    let mut frame = Vec::new();
    Adopt { parts, names, prefix: b"part" }.encode(0, &mut frame);
    target.handle_record(target.sequence() + 1, 2, &frame)
}

/// A node that restarts, or joins from a snapshot, has missed some of the slices.
#[test]
fn arriving_keys_load_in_slices_and_can_be_adopted_or_given_up_after_any() {
    let snapshot = snapshot_after(&(0..1000).map(|it| format!("SET k{it} {it}\n")).collect::<String>());
    for slices in 0.. {
        let (mut target, client) = target_with(&snapshot);
        (0..slices).for_each(|_| adopt(&mut target, 2, &[]).unwrap());
        adopt(&mut target, 0, &[]).unwrap();
        (0..slices).for_each(|_| adopt(&mut target, 2, &[]).unwrap());
        let loaded_keys = target.database().arriving_keys().unwrap().map(Iterator::count);
        adopt(&mut target, 2, &[b"k0", b"k999"]).unwrap();
        assert_eq!(say(&mut target, client, "MGET k0 k1 k999", 2), "*3\r\n$1\r\n0\r\n$-1\r\n$3\r\n999");
        if let Some(count) = loaded_keys {
            return assert!(count == 1000 && slices > 5, "{count} keys in {slices} slices");
        }
    }
}

#[test]
fn a_damaged_snapshot_fails_the_move_before_it_fails_a_record() {
    let mut snapshot = snapshot_after("SET a 1");
    *snapshot.last_mut().unwrap() ^= 1;
    let (mut target, _) = target_with(&snapshot);
    (0..10).for_each(|_| adopt(&mut target, 2, &[]).unwrap());
    assert!(target.database().arriving_keys().is_err() && adopt(&mut target, 2, &[b"a"]).is_err());
}

/// The source may have removed the expiry in a write that has yet to arrive.
#[test]
fn a_target_neither_lists_nor_expires_the_keys_that_it_is_sent() {
    let (mut target, client) =
        target_with(&snapshot_after("SET foo 1 PX 10\nZADD a 1 m\nZPEXPIRE a 10 MEMBERS 1 m"));
    adopt(&mut target, 2, &[b"foo", b"a"]).unwrap();
    assert_eq!(say(&mut target, client, "DEL part0 part1", 2), ":2");
    let config = Config::new(String::new(), 2, true, 3, 1500).resharding_to(1);
    show(&mut target, config.clone(), 1);
    target.expect_arrivals();
    assert_eq!(say(&mut target, client, "KEYS *", 2), "*0");
    target.handle_tick(100);
    assert_eq!(say(&mut target, client, "DBSIZE", 100), ":2");

    show(&mut target, config.after_hand_over(Move { source: 1, target: 0, ..UPPER_HALF }), 2);
    target.handle_tick(100);
    assert_eq!(say(&mut target, client, "DBSIZE", 100), ":0");
}
