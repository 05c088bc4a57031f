//! A long range is written as its client reads, and still shows one moment.

use crate::harness::{on_both_protocols, words_of};

#[test]
fn whatever_happens_to_the_key_meanwhile() {
    let padding = "p".repeat(400);
    let pairs: String = (0..1500).map(|rank| format!(" {rank} {rank}{padding}")).collect();
    let load = words_of(&format!("ZADD k{pairs}"));
    for change in [
        "ZREMRANGEBYRANK k 700 900",
        "GOBLIN.OPTIMIZE k 1",
        "RENAME k elsewhere",
        "ZUNIONSTORE k 1 k WEIGHTS -1",
        "MULTI; ZPOPMAX k 5; EXEC",
        "EVAL return(redis.call(ARGV[1],KEYS[1])) 1 k DEL",
        "FLUSHALL",
        "PING",
    ] {
        on_both_protocols(|world, wire| {
            let [reader, writer] = [wire; 2].map(|wire| world.connect(wire));
            world.call(writer, &load);
            let expected = world.run(writer, "ZRANGE k 0 -1 WITHSCORES; PEXPIRE k 10");
            world.send(reader, "ZRANGE k 0 -1 WITHSCORES; ECHO 1");
            assert!(!world.run(writer, change).contains("ERR"));
            world.advance(20);
            assert!(world.read(reader) == expected, "{change}");
        });
    }
}
