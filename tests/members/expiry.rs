//! The expiry commands, and who may see an expired member.

use zedline::protocol::{Error, ErrorCode};
use zedline::service::view::{Config, Member, Shard, View};
use zedline::service::{Role, Settings};

use crate::harness::{Client, START_MS, WRONG_TYPE, Wire, World, on_both_protocols};
use crate::undone_script;

/// `k` has an expired member and a lasting one, and all of `gone` has expired. No tick has come.
fn with_expired_members(wire: Wire) -> (World, Client) {
    let mut world = World::default();
    let client = world.connect(wire);
    world.check(client, "ZL.ADD k PX 10 1 a; ZADD k 2 b; ZL.ADD gone PX 10 1 a 2 b => 1; 1; 2");
    world.now_ms += 11;
    (world, client)
}

#[test]
fn each_member_gets_its_code() {
    on_both_protocols(|world, wire| {
        let client = world.connect(wire);
        let script = format!(
            "ZADD k 1 a 2 b 3 c; SET s v; ZPEXPIRE k 1001 MEMBERS 2 a z => 3; OK; [1 -2]
             ZTTL k MEMBERS 3 a b z; ZPTTL k MEMBERS 1 a; ZTTL none MEMBERS 1 a => [2 -1 -2]; [1001]; [-2]
             ZPEXPIRETIME k MEMBERS 1 a; ZEXPIRETIME k MEMBERS 1 a => [{}]; [{}]
             ZEXPIRE k 9 GT MEMBERS 2 a b; ZEXPIRE k 9 MEMBERS 2 a b LT => [1 0]; [0 1]
             ZEXPIRE k 5 NX MEMBERS 3 a c c; ZPERSIST k MEMBERS 3 c c z => [0 1 0]; [1 -1 -2]
             ZEXPIRE k 5 XX MEMBERS 2 a c; ZADD k 1 a; ZINCRBY k 1 b; ZTTL k MEMBERS 2 a b => [1 0]; 0; 3; [-1 9]
             ZEXPIRE k -1 MEMBERS 1 a => ERR invalid expire time, must be >= 0
             ZPEXPIREAT k 70368744177664 MEMBERS 1 a => ERR invalid expire time in 'zpexpireat' command
             ZEXPIRE s -1 MEMBERS 1 a; ZTTL s MEMBERS 1 a => {WRONG_TYPE}; {WRONG_TYPE}
             ZEXPIRE k 0 MEMBERS 2 a a; ZEXPIREAT k 1 MEMBERS 2 b c; EXISTS k => [2 -2]; [2 2]; 0",
            START_MS + 1001,
            START_MS / 1000 + 2
        );
        world.check(client, &script);
    });
}

#[test]
fn no_request_sees_an_expired_member() {
    let cases = "ZCARD k => 1
        ZRANK k b => 0
        ZRANGE k 0 -1 => [b]
        ZUNION 2 k gone => [b]
        ZADD k NX 5 a; ZPTTL k MEMBERS 1 a => 1; [-1]
        ZINCRBY k 5 a => 5
        ZPERSIST k MEMBERS 1 a => [-2]
        ZPOPMIN k 1 => [[b 2]]
        ZMOVE k gone MIN; ZCARD gone => [[b 2]]; 1
        ZL.ADD gone INT64 1 a => 1
        BZPOPMIN gone 0 =>
        EXISTS gone => 0
        TYPE gone => none
        GET gone => nil
        DEL gone => 0
        RENAME gone other => ERR no such key
        RENAMENX k gone => 1
        COPY gone other => 0
        MEMORY USAGE gone => nil
        KEYS * => [k]
        SCAN 0 => [0 [k]]
        DBSIZE => 1
        MULTI; ZCARD k; EXEC => OK; QUEUED; [1]
        MULTI; DBSIZE; EXEC => OK; QUEUED; [1]
        WATCH k; MULTI; ZCARD k; EXEC => OK; OK; QUEUED; [1]
        EVAL \"return redis.call('zcard', KEYS[1])\" 1 k => 1
        EVAL_RO \"return redis.call('zcard', 'k')\" 0 => 1
        MULTI; EVAL \"return redis.call('dbsize')\" 0; EXEC => OK; QUEUED; [1]
        ZL.WATCH k ASC 5 => OK; >[zl.watch k 1 [[b 2]]]";
    for wire in [Wire::Resp3, Wire::Sbe] {
        for case in cases.lines() {
            let (mut world, client) = with_expired_members(wire);
            world.check(client, case);
            world.assert_replays();
        }
    }
}

#[test]
fn members_that_nobody_asks_for_are_removed_and_counted() {
    let mut world = World::default();
    let client = world.connect(Wire::Resp3);
    (1..=300).for_each(|ms| _ = world.run(client, &format!("ZL.ADD k{} PX {ms} 0 m{ms}", ms % 7)));
    world.check(client, "ZL.ADD whole PX 5 0 a; PEXPIRE whole 2 => 1; 1");
    world.advance(100);
    assert_eq!(world.service.keyspace().stats.expired_members, 99);
    assert!(world.run(client, "INFO keyspace").contains("keys=7,expires=0,avg_ttl=0,subexpiry=7"));
    world.advance(201);
    assert!(world.service.keyspace().is_empty());
    assert!(world.run(client, "INFO stats").contains("expired_subkeys:300\r\nexpired_keys:1\r\n"));
    assert!(world.service.prometheus_metrics().contains("zedline_expired_members_total 300\n"));
    assert_eq!(world.advance(1_000_000), 0, "an idle service needs no tick");
    world.assert_replays();
}

#[test]
fn an_undone_script_takes_its_sweep_back() {
    let (mut world, client) = with_expired_members(Wire::Resp3);
    let records = world.record_count();
    assert!(world.call(client, &undone_script(&["DBSIZE".into(), "FLUSHALL".into()])).is_error());
    assert_eq!((world.record_count(), world.service.keyspace().len()), (records, 2));
    world.advance(0);
    assert_eq!((world.service.keyspace().stats.expired_members, world.service.keyspace().len()), (3, 1));
    world.assert_replays();
}

#[test]
fn a_full_disk_refuses_only_what_would_show_an_expired_member() {
    let (mut world, client) = with_expired_members(Wire::Resp3);
    world.check(client, "ZADD other 1 a; MULTI; ZADD other 2 b; ZCARD k => 1; OK; QUEUED; QUEUED");
    world.log.lock().refusal = Some(Error::new(ErrorCode::Storage, "full"));
    world.check(
        client,
        "EXEC => EXECABORT Transaction discarded because of: MISCONF full
         ZCARD k; DBSIZE; ZCARD other; PING => MISCONF full; MISCONF full; 1; PONG",
    );
    assert!(world.run(client, "EVAL \"return redis.call('zcard', 'k')\" 0").starts_with("MISCONF full"));
    assert!(world.advance(1000) <= 11, "the tick does not spin");
    world.log.lock().refusal = None;
    world.advance(100);
    assert_eq!(world.service.keyspace().len(), 2);
    world.assert_replays();
}

#[global_allocator]
static ALLOCATOR: zedline::memory::CountingAllocator = zedline::memory::CountingAllocator;

#[test]
fn full_memory_stops_no_expiry() {
    let (mut world, client) = with_expired_members(Wire::Resp3);
    *world.service.settings_mut() = Settings { max_memory_bytes: 1, ..Settings::default() };
    assert!(world.run(client, "ZADD other 1 a").starts_with("OOM"));
    world.check(client, "ZCARD k; ZPEXPIRE k 5 MEMBERS 1 b => 1; [1]");
    world.advance(6);
    assert!(world.service.keyspace().is_empty());
}

#[test]
fn a_replica_removes_nothing_until_it_is_promoted() {
    let (primary, _) = with_expired_members(Wire::Resp3);
    let mut replica = World::default();
    let config = Config::new(String::new(), 1, true, 3, 1500);
    let view = View { config, shards: vec![Shard::default()], nodes: [].into() };
    replica.service.join_cluster(&Member::default(), view);
    replica.service.set_role(Role::Replica);
    for (sequence, time_ms, frames) in &primary.log.lock().records {
        replica.service.handle_record(*sequence, *time_ms, frames).unwrap();
    }
    let client = replica.connect(Wire::Resp3);
    assert_eq!(replica.advance(1000), 0);
    replica.check(client, "READONLY; ZCARD k; ZPTTL k MEMBERS 2 a b; DBSIZE => OK; 2; [-2 -1]; 2");
    assert_eq!(replica.record_count(), primary.record_count());
    replica.service.set_role(Role::Primary { has_lease: Box::new(|| true) });
    replica.check(client, "ZCARD k => 1");
    replica.advance(0);
    assert_eq!(replica.service.keyspace().len(), 1);
    replica.assert_replays();
}
