//! The edges of the ZL and GOBLIN commands.

use crate::harness::{WRONG_TYPE, Wire, World, on_both_protocols};

#[test]
fn missing_keys_are_empty_and_other_types_are_refused() {
    on_both_protocols(|world, wire| {
        let client = world.connect(wire);
        world.check(client, "SET s 1 => OK");
        for (command, reply) in [
            ("ZL.RANK # ASC a b", "[nil nil]"),
            ("ZL.AROUND # ASC a 1 1", "nil"),
            ("ZL.ADDCAPPED # HIGHEST 0 1 a", "[[a 1]]"),
            ("ZL.POP # MIN -inf inf", "[]"),
            ("ZL.POPDUE # LEASE 5", "[]"),
            ("ZL.STATS # -inf inf QUANTILES 0.5", "[0 0 nil nil [nil]]"),
            ("ZL.STATS # -inf inf VALUES QUANTILES 0.5", "[0 0 nil nil [nil]]"),
            ("ZL.STATS # -inf inf BUCKET 1", "[]"),
            ("ZL.ADD # INT64 XX 1 a", "0"),
            ("ZL.GET # a b", "[nil nil]"),
            ("ZRANGE # 0 -1 WITHVALUES", "[]"),
            ("ZL.LEVELS # ASC 5", "[]"),
            ("ZL.TAKE # MIN inf 5", "[5 []]"),
            ("ZL.WATCH # ASC 1", "OK; >[zl.watch none 1 []]"),
            ("GOBLIN.ZWINDOW # 1 1 0 a", "0"),
            ("GOBLIN.MEMORY #", "nil"),
            ("GOBLIN.OPTIMIZE #", "nil"),
        ] {
            assert_eq!(world.run(client, &command.replace('#', "none")), reply);
            assert_eq!(world.run(client, &command.replace('#', "s")), WRONG_TYPE);
        }
        world.check(client, "KEYS * => [s]");
    });
}

#[test]
fn bad_arguments_change_nothing() {
    let mut world = World::default();
    let client = world.connect(Wire::Resp3);
    world.check(client, "ZADD k 1 a 2 b => 2");
    let negative = "value is out of range, must be positive";
    let bad_window = "now must be finite, and window finite and positive";
    let bad_time = "invalid expire time in 'zl.add' command";
    let bad_quantity = "quantity is not a whole number from 1 to 2^53";
    for (command, complaint) in [
        ("ZL.RANK k UP a", "syntax error"),
        ("ZL.AROUND k ASC a -1 0", negative),
        ("ZL.ADDCAPPED k HIGHEST -1 1 c", negative),
        ("ZL.ADDCAPPED k BEST 1 1 c", "syntax error"),
        ("ZL.ADDCAPPED k LOWEST 0 CH 1 c", "syntax error"),
        ("ZL.ADDCAPPED k LOWEST 0 NX XX 1 c", "XX and NX options at the same time are not compatible"),
        ("ZL.ADDCAPPED k LOWEST 0 1 c nan d", "value is not a valid float"),
        ("ZL.POP k MIN '' 9", "min or max is not a float"),
        ("ZL.POP k MIN 0 9 COUNT -1", negative),
        ("ZL.POP k MIN 0 9 COUNT", "syntax error"),
        ("ZL.POPDUE k COUNT 0", "count should be greater than 0"),
        ("ZL.POPDUE k LEASE 0", "lease should be greater than 0"),
        ("ZL.POPDUE k BLOCK -1", "timeout is not an integer or out of range"),
        ("ZL.POPDUE k LEASE", "syntax error"),
        ("ZL.STATS k 0 9 QUANTILES", "syntax error"),
        ("ZL.STATS k 0 9 QUANTILES 1.01", "quantile must be between 0 and 1"),
        ("ZL.STATS k 0 9 BUCKET", "syntax error"),
        ("ZL.STATS k 0 9 BUCKET 0", "width must be finite and positive"),
        ("ZL.STATS k 0 9 BUCKET inf", "width must be finite and positive"),
        ("ZL.STATS k 0 9 BUCKET 1 QUANTILES -1", "quantile must be between 0 and 1"),
        ("ZL.ADD k FIFO 1 c", "syntax error"),
        ("ZL.ADD k FIFO ASC FIFO DESC 1 c", "syntax error"),
        ("ZL.ADD k WITHVALUES 1 c", "syntax error"),
        ("ZL.ADD k WITHVALUES 1 c 1 2 d nan", "value is not a valid float"),
        ("ZL.ADD k WITHVALUES 1 c 1 2 d inf", "value is not a finite number"),
        ("ZL.ADD k NX GT 1 c", "GT, LT, and/or NX options at the same time are not compatible"),
        ("ZL.ADD k INCR 1 c 2 d", "INCR option supports a single increment-element pair"),
        ("ZL.ADD k PX soon 1 c", "value is not an integer or out of range"),
        ("ZL.ADD k PX 0 1 c", bad_time),
        ("ZL.ADD k PX -5 1 c", bad_time),
        ("ZL.ADD k PX 281474976710655 1 c", bad_time),
        ("ZL.LEVELS k ASC -1", negative),
        ("ZL.TAKE k MIN 9 0", bad_quantity),
        ("ZL.TAKE k MIN 9 1.5", bad_quantity),
        ("ZL.TAKE k MIN 9 9007199254740993 REST o m", bad_quantity),
        ("ZL.TAKE k MIN (9 1", "value is not a valid float"),
        ("ZL.TAKE k MIN 9 1 REST o", "syntax error"),
        ("ZL.TAKE k MIN 9 1 ALL REST o m", "ALL and REST options at the same time are not compatible"),
        ("ZL.TAKE k MIN 0 1 REST k m", "an order cannot rest on the key that it takes from"),
        ("ZREVRANGE k 0 1 WITHVALUES", "syntax error"),
        ("ZRANGESTORE o k 0 1 WITHVALUES", "syntax error"),
        ("ZUNION 1 k LIMIT 1", "syntax error"),
        ("ZUNIONSTORE o 1 k REV", "syntax error"),
        ("ZL.WATCH k ASC 0", "count should be greater than 0"),
        ("GOBLIN.ZWINDOW k inf 1 5 c", bad_window),
        ("GOBLIN.ZWINDOW k 9 0 5 c", bad_window),
        ("GOBLIN.ZWINDOW k 9 inf 5 c", bad_window),
        ("GOBLIN.ZWINDOW k 1e301 1e300 5 c", "invalid expire time in 'goblin.zwindow' command"),
        ("GOBLIN.ZWINDOW k 9 1 -1 c", negative),
        ("GOBLIN.OPTIMIZE k 0", "density must be above 0 and at most 1"),
        ("GOBLIN.OPTIMIZE k 1.1", "density must be above 0 and at most 1"),
    ] {
        assert_eq!(world.run(client, command), format!("ERR {complaint}"), "{command}");
    }
    assert_eq!(world.record_count(), 1);
}

#[test]
fn a_window_expires_from_its_last_admission_rounded_up_to_a_millisecond() {
    on_both_protocols(|world, wire| {
        let client = world.connect(wire);
        for (window, ms) in [("0.5", 500), ("1.1", 1100), ("0.0001", 1), ("2.0005", 2001)] {
            world.check(
                client,
                &format!(
                    "DEL k; GOBLIN.ZWINDOW k 7 {window} 1 a; PTTL k => {}; 1; {ms}",
                    u8::from(ms != 500)
                ),
            );
        }
        world.advance(1000);
        world.check(
            client,
            "GOBLIN.ZWINDOW k 8 2 1 b; PTTL k; GOBLIN.ZWINDOW k 9 2 1 b; PTTL k => 0; 1001; 1; 2000",
        );
    });
}

#[test]
fn the_memory_report_adds_up_and_falls_with_what_is_reclaimed() {
    let mut world = World::default();
    let client = world.connect(Wire::Resp3);
    (0..3000)
        .for_each(|number| _ = world.run(client, &format!("ZADD k {} member{number}", number * 7919 % 3001)));
    let total = |world: &mut World| {
        let report = world.run(client, "GOBLIN.MEMORY k");
        let sizes: Vec<u64> =
            report.trim_matches(']').split(' ').skip(9).step_by(2).map(|it| it.parse().unwrap()).collect();
        assert_eq!(sizes[..4].iter().sum::<u64>(), sizes[4], "{report}");
        sizes[4]
    };
    let (before, reclaimed) =
        (total(&mut world), world.run(client, "GOBLIN.OPTIMIZE k 1").parse::<u64>().unwrap());
    assert!(reclaimed > 0);
    assert_eq!(total(&mut world), before - reclaimed);
    world.check(client, "ZREMRANGEBYRANK k 100 -1 => 2900");
    world.advance(1);
    assert!(total(&mut world) < before / 4);
}
