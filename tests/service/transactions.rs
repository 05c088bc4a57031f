use crate::harness::{WRONG_TYPE, Wire, World, on_both_protocols};

const ABORTED: &str = "EXECABORT Transaction discarded because of previous errors.";

#[test]
fn nothing_runs_before_exec_and_a_failure_stops_nothing() {
    on_both_protocols(|world, wire| {
        let [client, other] = [wire; 2].map(|wire| world.connect(wire));
        world.check(client, "MULTI; ZADD k 1 a; GET k; ZADD k 2 b => OK; QUEUED; QUEUED; QUEUED");
        world.check(other, "EXISTS k => 0");
        world.check(
            client,
            &format!(
                "MULTI; WATCH k => ERR MULTI calls can not be nested; ERR WATCH inside MULTI is not allowed
                 EXEC => [1 {WRONG_TYPE} 1]
                 EXEC; DISCARD => ERR EXEC without MULTI; ERR DISCARD without MULTI
                 MULTI; DEL k; DISCARD; MULTI; EXEC; ZCARD k => OK; QUEUED; OK; OK; []; 2
                 MULTI; BZPOPMIN none 0; ZL.POPDUE none BLOCK 0; EXEC => OK; QUEUED; QUEUED; [nil []]
                 MULTI; DEL k; ZL.WATCH k ASC 1; EXEC => OK; QUEUED; ERR Command not allowed inside a transaction; {ABORTED}
                 MULTI; DEL k => OK; QUEUED"
            ),
        );
        world.disconnect(client);
        world.check(other, "ZCARD k => 2");
    });
}

#[test]
fn an_unknown_command_dooms_a_transaction_and_a_bad_argument_does_not() {
    let mut world = World::default();
    let client = world.connect(Wire::Resp2);
    world.check(
        client,
        &format!(
            "MULTI; SET k 1; NOPE; SET k 2; EXEC => OK; QUEUED; ERR unknown command 'NOPE'; QUEUED; {ABORTED}
             MULTI; SET k; EXEC => OK; ERR wrong number of arguments for 'set' command; {ABORTED}
             MULTI; SET k 1; RESET; EXISTS k => OK; QUEUED; RESET; 0
             MULTI; SELECT 0; ZADD k x a; SET k 3; EXEC => OK; QUEUED; QUEUED; QUEUED; [OK ERR value is not a valid float OK]"
        ),
    );
}

/// Whether a transaction runs after a watch on `k`, a set with `a` at 1, and then `meanwhile`.
fn survives(meanwhile: &str) -> bool {
    let outcomes = [Wire::Resp3, Wire::Sbe].map(|wire| {
        let mut world = World::default();
        let [client, other] = [wire; 2].map(|wire| world.connect(wire));
        world.check(client, "ZADD k 1 a; ZADD spare 1 a; WATCH k absent => 1; 1; OK");
        world.run(other, meanwhile);
        let outcome = world.run(client, "MULTI; SET done 1; EXEC");
        world.run(other, "SET k 1");
        world.check(client, "MULTI; EXEC => OK; []");
        outcome == "OK; QUEUED; [OK]"
    });
    assert_eq!(outcomes[0], outcomes[1]);
    outcomes[0]
}

#[test]
fn any_change_to_a_watched_key_cancels_the_transaction() {
    for change in [
        "ZADD k 2 a",
        "ZADD k 2 a; ZADD k 1 a",
        "ZPOPMIN k",
        "EXPIRE k 100",
        "RENAME k elsewhere",
        "COPY spare k REPLACE",
        "ZUNIONSTORE k 1 none",
        "ZL.POPDUE k LEASE 5",
        "FLUSHALL",
        "SET absent 1",
        "MULTI; SET absent 1; DEL absent; EXEC",
    ] {
        assert!(!survives(change), "{change}");
    }
}

#[test]
fn what_changes_nothing_does_not() {
    for command in [
        "ZADD k 1 a",
        "ZADD k GT 0 a; ZREM k b; PERSIST k; GET k; INCR k",
        "GOBLIN.OPTIMIZE k",
        "ZL.ADDCAPPED k HIGHEST 1 0 b; ZL.ADDCAPPED k LOWEST 1 1 b",
        "ZUNIONSTORE spare 1 k",
        "DEL absent spare; ZRANGESTORE absent none 0 -1",
        "WATCH k; UNWATCH",
    ] {
        assert!(survives(command), "{command}");
    }
}

#[test]
fn a_watch_ends_with_unwatch_discard_or_reset() {
    for ending in ["UNWATCH", "MULTI; DISCARD", "RESET"] {
        on_both_protocols(|world, wire| {
            let client = world.connect(wire);
            world.run(client, &format!("WATCH k k; {ending}; SET k 1"));
            world.check(client, "MULTI; EXEC; WATCH k; SET k 2; MULTI; EXEC => OK; []; OK; OK; OK; nil");
        });
    }
}

#[test]
fn expiring_is_a_change_unless_it_came_before_the_watch() {
    for is_deleted in [false, true] {
        on_both_protocols(|world, wire| {
            let [early, late, later] = [wire; 3].map(|wire| world.connect(wire));
            world.check(early, "SET k 1 PX 10; WATCH k => OK; OK");
            world.now_ms += 11;
            world.check(late, "WATCH k => OK");
            world.check(later, "WATCH k => OK");
            if is_deleted {
                world.advance(0);
            }
            world.check(early, "MULTI; EXEC => OK; nil");
            world.check(late, "MULTI; SET k 2; EXEC => OK; QUEUED; [OK]");
            world.check(later, "MULTI; EXEC => OK; nil");
        });
    }
}
