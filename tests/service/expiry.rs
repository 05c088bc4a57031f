use crate::harness::{START_MS, Wire, World, on_both_protocols};

#[test]
fn a_key_is_gone_for_every_command_once_its_time_has_passed() {
    on_both_protocols(|world, wire| {
        let client = world.connect(wire);
        world.check(
            client,
            "ZADD z 1 a; SET s 5 PX 100; HSET h f v; PEXPIRE z 100; PEXPIRE h 100 => 1; OK; 1; 1; 1",
        );
        world.now_ms += 100;
        world.check(client, "EXISTS z s h; PTTL z => 3; 0");
        // No tick has come, so nothing is deleted yet.
        world.now_ms += 1;
        world.check(
            client,
            "EXISTS z s h; TYPE z; PTTL z; ZCARD z; GET s; HLEN h; KEYS *; SCAN 0 => 0; none; -2; 0; nil; 0; []; [0 []]
             ZUNIONSTORE d 2 z s; COPY z d; ZMPOP 2 z s MIN => 0; 0; nil
             RENAME h d; PERSIST z => ERR no such key; 0
             ZADD s 2 b; PTTL s; DBSIZE => 1; -1; 1",
        );
    });
}

#[test]
fn keys_that_nobody_asks_for_are_deleted_in_the_background() {
    let mut world = World::default();
    let client = world.connect(Wire::Resp3);
    (1..=600).for_each(|ms| _ = world.run(client, &format!("SET k{ms} v PX {}", ms * 7 % 600 + 1)));
    world.check(
        client,
        "SET renewed v PX 5; PEXPIRE renewed 5000; SET kept v PX 5; PERSIST kept => OK; 1; OK; 1",
    );
    world.advance(301);
    world.check(client, "DBSIZE => 302");
    world.advance(4699);
    world.check(client, "DBSIZE => 2");
    world.advance(1);
    world.check(client, "KEYS * => [kept]");
    assert_eq!(world.advance(1_000_000), 0, "an idle service needs no tick");
    world.assert_replays();
}

#[test]
fn an_expiry_follows_its_value_and_its_conditions() {
    on_both_protocols(|world, wire| {
        let client = world.connect(wire);
        let script = format!(
            "ZADD k 1 a; EXPIRE k 9 XX; EXPIRE k 9 GT; EXPIRE k 9 LT; EXPIRE k 5 NX => 1; 0; 0; 1; 0
             EXPIRE k 9 GT; PEXPIRE k 1500 XX LT; TTL k; PEXPIRETIME k => 0; 1; 2; {}
             ZADD k 2 b; COPY k twin; RENAME k moved; PTTL twin; PTTL moved => 1; 1; OK; 1500; 1500
             ZPOPMIN twin 2; ZADD twin 1 a; PTTL twin => [[a 1] [b 2]]; 1; -1
             EXPIRE moved 0; SET twin v PXAT 1; DBSIZE => 1; OK; 0",
            START_MS + 1500
        );
        world.check(client, &script);
    });
}
