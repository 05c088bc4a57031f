use zedline::service::Status;

use crate::harness::{WRONG_TYPE, on_both_protocols};

#[test]
fn waiters_are_served_in_the_order_that_they_came() {
    on_both_protocols(|world, wire| {
        let [writer, fourth, third, second, first] = [wire; 5].map(|wire| world.connect(wire));
        world.send(first, "BZPOPMAX other k k 0");
        world.send(second, "BZMPOP 0 1 k MIN COUNT 2");
        world.send(third, "BZPOPMIN k 0");
        world.send(fourth, "BZPOPMIN k other 0");
        assert_eq!(world.advance(1_000_000), 0);
        world.check(writer, "ZADD k 1 a 2 b 3 c 4 d; EXISTS k => 4; 0");
        let replies = [first, second, third, fourth].map(|client| world.read(client));
        assert_eq!(replies, ["[k d 4]", "[k [[a 1] [b 2]]]", "[k c 3]", ""]);
        world.check(writer, "ZADD other 5 e 6 f; ZCARD other => 2; 1");
        assert_eq!([first, fourth].map(|client| world.read(client)), ["", "[other e 5]"]);
    });
}

#[test]
fn any_command_that_fills_the_key_wakes_a_waiter() {
    for filler in [
        "ZINCRBY k 1 a",
        "RENAME source k",
        "COPY source k",
        "ZRANGESTORE k source 0 -1",
        "ZUNIONSTORE k 1 source",
        "ZL.ADDCAPPED k HIGHEST 1 1 a",
        "GOBLIN.ZWINDOW k 1 5 1 a",
        "SET k text; FLUSHALL; ZADD k 1 a",
    ] {
        on_both_protocols(|world, wire| {
            let [writer, waiter] = [wire; 2].map(|wire| world.connect(wire));
            world.send(waiter, "BZPOPMIN k 0");
            world.run(writer, &format!("ZADD source 1 a; {filler}"));
            assert_eq!(world.read(waiter), "[k a 1]", "{filler}");
        });
    }
}

#[test]
fn a_waiter_sees_only_what_a_whole_transaction_left() {
    on_both_protocols(|world, wire| {
        let [writer, waiter] = [wire; 2].map(|wire| world.connect(wire));
        world.send(waiter, "BZPOPMIN k 0");
        world.run(writer, "MULTI; ZADD k 1 a; DEL k; EXEC; MULTI; ZADD k 1 a; SET k text; EXEC");
        assert_eq!(world.status(waiter), Status::Waiting);
        world.check(writer, &format!("BZPOPMIN none k 0; DEL k => {WRONG_TYPE}; 1"));
        world.check(
            writer,
            "MULTI; ZADD k 5 b; ZADD k 4 c; ZCARD k; EXEC => OK; QUEUED; QUEUED; QUEUED; [1 1 2]",
        );
        assert_eq!(world.read(waiter), "[k c 4]");
    });
}

#[test]
fn a_time_out_is_never_early_and_then_the_pipeline_goes_on() {
    for (seconds, ms) in [("0.0001", 1), ("0.001", 1), ("0.25", 250), ("3", 3000)] {
        on_both_protocols(|world, wire| {
            let client = world.connect(wire);
            world.check(client, &format!("ECHO before; BZPOPMIN k {seconds}; ZADD k 1 a => before"));
            world.advance(ms);
            assert_eq!(world.read(client), "");
            world.advance(1);
            assert_eq!(world.read(client), "nil; 1");
        });
    }
}

#[test]
fn a_time_out_is_no_error_when_the_key_has_become_another_type() {
    on_both_protocols(|world, wire| {
        let [writer, waiter] = [wire; 2].map(|wire| world.connect(wire));
        world.send(waiter, "BZPOPMIN k 1");
        world.check(writer, "SET k text => OK");
        world.advance(1001);
        assert_eq!(world.read(waiter), "nil");
    });
}

#[test]
fn a_waiter_that_was_served_has_no_time_out_left() {
    on_both_protocols(|world, wire| {
        let [writer, waiter] = [wire; 2].map(|wire| world.connect(wire));
        world.send(waiter, "BZPOPMIN k 1; BZPOPMIN k 0");
        world.check(writer, "ZADD k 1 a => 1");
        assert_eq!(world.advance(5000), 0);
        assert_eq!((world.read(waiter).as_str(), world.status(waiter)), ("[k a 1]", Status::Waiting));
    });
}

#[test]
fn a_waiter_that_has_left_takes_nothing() {
    on_both_protocols(|world, wire| {
        let [writer, gone, also_gone, waiter] = [wire; 4].map(|wire| world.connect(wire));
        world.send(gone, "BZPOPMIN k 1");
        world.send(also_gone, "ZL.POPDUE k BLOCK 1000");
        world.send(waiter, "BZPOPMIN k 0");
        [gone, also_gone].into_iter().for_each(|client| world.disconnect(client));
        let newcomer = world.connect(wire);
        world.check(writer, "ZADD k 1 a 2 b; ZCARD k => 2; 1");
        assert_eq!(world.advance(5000), 0);
        assert_eq!([waiter, newcomer].map(|client| world.read(client)), ["[k a 1]", ""]);
    });
}
