//! A long range is written as its client reads, and is still the reply of one moment.

use zedline::service::{Settings, Status};

use crate::harness::{Client, Wire, World, words_of};

const WIRES: [Wire; 3] = [Wire::Resp2, Wire::Resp3, Wire::Sbe];
const RANGES: [&str; 4] = [
    "ZRANGE k 0 -1 WITHSCORES",
    "ZRANGE k 3 -5 REV",
    "ZRANGE k (2 +inf BYSCORE LIMIT 7 -1",
    "ZRANGE k +inf 1.5 BYSCORE REV WITHSCORES",
];

/// Members of uneven lengths around `member_bytes`, with ties and fractions among their scores.
fn load(world: &mut World, len: usize, member_bytes: usize) -> Client {
    let writer = world.connect(Wire::Resp3);
    let mut words = words_of("ZADD k");
    for rank in 0..len {
        let member = format!("{rank}{}", "p".repeat(member_bytes + rank % 7));
        words.extend([((rank / 2) as f64 / 2.0).to_string().into_bytes(), member.into_bytes()]);
    }
    world.call(writer, &words);
    writer
}

/// The reply to `range` as a transaction builds it, in one piece.
fn unstreamed(world: &mut World, wire: Wire, range: &str) -> Vec<u8> {
    let client = world.connect(wire);
    world.run(client, "MULTI");
    world.send(client, "EXEC");
    let header_bytes = world.receive_bytes(client).len();
    world.run(client, &format!("MULTI; {range}"));
    world.send(client, "EXEC");
    world.receive_bytes(client).split_off(header_bytes)
}

fn begin(world: &mut World, wire: Wire, commands: &str) -> Client {
    let reader = world.connect(wire);
    world.send(reader, commands);
    assert_eq!(world.status(reader), Status::Backlogged, "{commands}");
    reader
}

#[test]
fn it_is_the_same_reply_whatever_happens_to_the_key_meanwhile() {
    let changes = [
        "PING",
        "ZADD k -1 first 1e9 last",
        "ZREMRANGEBYRANK k 2000 4400",
        "DEL other k",
        "FLUSHALL",
        "EXISTS k",
        "SET k text",
        "SET other text; RENAME other k",
        "EVAL return(redis.call(ARGV[1],KEYS[1],9)) 1 k ZPOPMAX",
        "GOBLIN.OPTIMIZE k 1",
        "RENAME k elsewhere",
        "ZUNIONSTORE k 1 k WEIGHTS -1",
        "MULTI; ZPOPMAX k 5; EXEC",
        "ZRANGESTORE k k 0 3",
        "EXPIRE k 0",
        "PEXPIREAT k 1",
        "COPY k other",
        "PEXPIRE k 5",
    ];
    for (turn, change) in changes.into_iter().enumerate() {
        let mut world = World::default();
        let writer = load(&mut world, 4500, 50);
        // Every other time it also expires before it is read.
        world.run(writer, if turn % 2 == 1 { "PEXPIRE k 10" } else { "PERSIST k" });
        let readers = [0, 1, 2, 3].map(|place| {
            let (wire, range) = (WIRES[(turn + place) % 3], RANGES[place]);
            (unstreamed(&mut world, wire, range), begin(&mut world, wire, range))
        });
        let answer = world.run(writer, change);
        assert!(!answer.contains("ERR"), "{answer}");
        world.advance(20);
        for (expected, reader) in readers {
            assert!(world.receive_bytes(reader) == expected, "{change}");
            world.check(reader, "ECHO next => next");
        }
    }
}

#[test]
fn a_key_that_expires_meanwhile_is_still_sent_whoever_finds_it() {
    for command in [
        "EXISTS k",
        "PERSIST k",
        "EXPIRE k 100",
        "ZRANGESTORE other k 0 0",
        "ZUNIONSTORE other 1 k",
        "COPY k other",
    ] {
        let mut world = World::default();
        let writer = load(&mut world, 4500, 50);
        world.run(writer, "PEXPIRE k 10");
        let (expected, reader) =
            (unstreamed(&mut world, Wire::Sbe, RANGES[0]), begin(&mut world, Wire::Sbe, RANGES[0]));
        world.now_ms += 20;
        world.check(writer, &format!("DBSIZE; {command} => 1; 0"));
        assert!(world.receive_bytes(reader) == expected, "{command}");
    }
}

#[test]
fn later_replies_and_pushes_come_after_it() {
    for wire in [Wire::Resp3, Wire::Sbe] {
        let mut world = World::default();
        let (writer, reader) = (load(&mut world, 4500, 50), world.connect(wire));
        world.run(reader, "ZL.WATCH board DESC 1");
        world.send(reader, "ZRANGE k 0 -1; DEL k");
        world.run(writer, "ZADD board 1 a");
        let replies = world.receive(reader);
        let mut rest: Vec<String> = replies[1..].iter().map(ToString::to_string).collect();
        rest.sort();
        assert_eq!(
            (replies[0].items.len(), rest.join("; ")),
            (4500, "1; >[zl.watch board 2 [[a 1]]]".into())
        );
    }
}

#[test]
fn it_waits_for_the_writes_that_it_shows_and_for_no_others() {
    let mut world = World::default();
    let writer = load(&mut world, 4500, 50);
    let [early, late] = [Wire::Resp3; 2].map(|wire| world.connect(wire));
    world.commits_at_once = false;
    world.send(early, "ZRANGE k 0 -1");
    world.send(writer, "ZADD k 0 new");
    world.send(late, "ZRANGE k 0 -1");
    assert_eq!(world.receive(early)[0].items.len(), 4500);
    assert_eq!(world.read(late), "");
    world.service.handle_committed(world.service.sequence());
    assert_eq!(world.receive(late)[0].items.len(), 4501);
}

#[test]
fn it_needs_no_buffer_of_its_size_until_the_key_changes() {
    for (len, member_bytes) in [(5000, 600), (300, 10_000)] {
        let mut world = World::default();
        let writer = load(&mut world, len, member_bytes);
        *world.service.settings_mut() = Settings { max_buffered_bytes: 1 << 20, ..Settings::default() };
        let [quick, stalled, leaving] = WIRES.map(|wire| begin(&mut world, wire, "ZRANGE k 0 -1"));
        world.check(
            writer,
            "ZRANGESTORE a k 0 0; ZINTERSTORE b 2 k a; COPY k c; EXPIRE k 99; PERSIST k => 1; 1; 1; 1; 1",
        );
        assert_eq!(world.receive(quick)[0].items.len(), len);
        world.disconnect(leaving);
        world.check(writer, "DEL k => 1");
        assert_eq!((world.status(stalled), world.service.stats().evicted_clients), (Status::Closed, 1));
    }
}

#[test]
fn a_stopping_server_sends_all_of_it() {
    let mut world = World::default();
    load(&mut world, 4500, 50);
    let reader = begin(&mut world, Wire::Sbe, "ZRANGE k 0 -1 WITHSCORES; ECHO unrun");
    world.service.close_all();
    let [reply] = world.receive(reader).try_into().unwrap();
    assert_eq!((reply.items.len(), world.status(reader)), (4500, Status::Closed));
}
