//! The scores of INT64 sets in each protocol, and for requests of schema version 1.

use bumpalo::Bump;
use zedline::protocol::limits::SizeLimit;
use zedline::protocol::{Read, Request, Score, ScoreRange};
use zedline::sbe::{Frame, decode_request, encode_request};
use zedline::service::Status;

use crate::harness::{Client, Wire, World, encode_sbe, words_of};

/// 2^53 + 1.
const ODD: &str = "9007199254740993";
const READS: [&str; 9] = [
    "ZSCORE k a",
    "ZRANK k a WITHSCORE",
    "ZMSCORE k none a",
    "ZRANGE k 0 -1 WITHSCORES",
    "ZSCAN k 0",
    "ZRANDMEMBER k 1 WITHSCORES",
    "ZL.RANK k ASC none a",
    "ZL.AROUND k ASC a 1 1",
    "ZL.STATS k -inf +inf QUANTILES 0.5",
];

fn send_as_version_1(world: &mut World, client: Client, commands: &str) {
    for command in commands.split("; ") {
        let mut frame = encode_sbe(&words_of(command)).unwrap();
        frame[12] = 1;
        world.send_bytes(client, &frame);
    }
}

fn run_as_version_1(world: &mut World, client: Client, commands: &str) -> String {
    send_as_version_1(world, client, commands);
    world.read(client)
}

fn world_with(score: &str) -> (World, Client) {
    let mut world = World::default();
    let client = world.connect(Wire::Sbe);
    assert_eq!(world.run(client, &format!("ZL.ADD k INT64 {score} a")), "1");
    (world, client)
}

fn add_many(world: &mut World, client: Client, first: i64, step: i64) {
    let entries: String = (0..30_000).map(|index| format!(" {} m{index}", first + index * step)).collect();
    assert_eq!(world.run(client, &format!("ZL.ADD many INT64{entries}")), "30000");
}

#[track_caller]
fn assert_refused(reply: &str) {
    assert!(reply.contains("a double would round the score"), "{reply}");
}

#[test]
fn every_reply_has_the_exact_integer_in_every_protocol() {
    for score in [i64::MIN, i64::MIN + 1, -7, 0, (1 << 53) + 1, 1 << 60, i64::MAX] {
        let (mut world, sbe) = world_with(&score.to_string());
        let [resp2, resp3] = [Wire::Resp2, Wire::Resp3].map(|wire| world.connect(wire));
        let newer = ["ZL.GET k none a", "ZRANGE k 0 0 WITHVALUES", "ZL.LEVELS k ASC 1", "ZINCRBY k 0 a"];
        for command in READS.iter().chain(&newer) {
            let [bulk, integer] = [resp2, resp3].map(|client| {
                world.send(client, command);
                String::from_utf8(world.receive_bytes(client)).unwrap()
            });
            let digits = format!("${}\r\n{score}\r\n", score.to_string().len());
            assert!(bulk.contains(&digits), "{command}: {bulk}");
            let typed = if command.starts_with("ZSCAN") { digits } else { format!(":{score}\r\n") };
            assert!(integer.contains(&typed), "{command}: {integer}");
            assert_eq!(world.run(sbe, command), world.run(resp3, command), "{command}");
        }
        world.assert_replays();
    }
}

#[test]
fn a_long_range_of_integers_is_exact() {
    let (mut world, sbe) = world_with(ODD);
    add_many(&mut world, sbe, i64::MAX - 30_000, 1);
    let resp3 = world.connect(Wire::Resp3);
    let range = world.run(sbe, "ZRANGE many 0 -1 WITHSCORES");
    assert!(range.contains(&(i64::MAX - 1).to_string()));
    assert!(range == world.run(resp3, "ZRANGE many 0 -1 WITHSCORES"));
}

#[test]
fn replies_about_doubles_are_those_of_version_1() {
    let mut world = World::default();
    let client = world.connect(Wire::Sbe);
    world.run(client, "ZADD k 1.5 a");
    for command in READS {
        world.send(client, command);
        let reply = world.receive_bytes(client);
        let frame = Frame::parse(&reply, &SizeLimit::NONE).unwrap().unwrap();
        assert!(frame.version() == 1 && !frame.has_unknown_fields(), "{command}");
    }
}

#[test]
fn version_1_gets_a_double_that_is_exact() {
    let (mut world, client) = world_with(&(1_i64 << 60).to_string());
    for command in READS {
        let reply = run_as_version_1(&mut world, client, command);
        assert!(reply.contains("1152921504606846976"), "{command}: {reply}");
    }
    add_many(&mut world, client, 1 << 60, 256);
    let range = run_as_version_1(&mut world, client, "ZRANGE many 0 -1 WITHSCORES");
    assert!(range.contains(&((1_i64 << 60) + 29_999 * 256).to_string()));
}

#[test]
fn version_1_gets_an_error_for_any_other_and_nothing_changes() {
    let (mut world, client) = world_with(ODD);
    add_many(&mut world, client, (1 << 53) - 29_000, 1);
    let (data, records) = (world.data(), world.record_count());
    let others = [
        "ZRANGE many 0 -1 WITHSCORES",
        "ZINCRBY k 2 a",
        "ZPOPMIN k",
        "ZMPOP 1 k MAX",
        "BZPOPMIN k 0",
        "ZL.POP k MIN -inf +inf",
        "ZL.ADDCAPPED k LOWEST 1 5 b",
        "ZL.WATCH k ASC 1",
        "MULTI; ZPOPMAX k; EXEC",
    ];
    for command in READS.iter().chain(&others) {
        assert_refused(&run_as_version_1(&mut world, client, command));
    }
    assert_eq!((world.data(), world.record_count()), (data, records));
    assert_eq!(run_as_version_1(&mut world, client, "ZRANGE k 0 -1"), world.run(client, "ZRANGE k 0 -1"));
}

#[test]
fn each_request_of_a_transaction_has_its_own_version() {
    let (mut world, client) = world_with(ODD);
    world.run(client, "MULTI; ZSCORE k a");
    run_as_version_1(&mut world, client, "ZSCORE k a");
    let replies = world.run(client, "EXEC");
    let (exact, refused) = replies.split_once(ODD).unwrap();
    assert!(!exact.contains("round"), "{replies}");
    assert_refused(refused);
}

#[test]
fn a_waiter_or_a_watcher_of_version_1_is_told_and_takes_nothing() {
    let mut world = World::default();
    let [waiter, watcher, writer] = [Wire::Sbe; 3].map(|wire| world.connect(wire));
    send_as_version_1(&mut world, waiter, "BZPOPMIN k 0");
    run_as_version_1(&mut world, watcher, "ZL.WATCH k ASC 1");
    world.run(watcher, "PING");
    world.run(writer, &format!("ZL.ADD k INT64 {ODD} a"));
    assert_refused(&world.read(waiter));
    assert_refused(&world.read(watcher));
    assert_eq!(world.status(watcher), Status::Closed);
    assert_eq!(world.run(writer, "ZSCORE k a"), ODD);
}

#[test]
fn a_watch_sees_a_change_that_a_double_would_hide() {
    let (mut world, client) = world_with("9007199254740992");
    world.run(client, "ZL.WATCH k ASC 1");
    let writer = world.connect(Wire::Sbe);
    world.run(writer, "ZINCRBY k 1 a");
    assert!(world.read(client).contains(ODD));
}

#[test]
fn a_rounded_bound_is_refused_in_a_transaction_too() {
    for bound in ["9007199254740992.5", "9223372036854775500.5", "-9223372036854775500.5"] {
        let (mut world, _) = world_with(&i64::MAX.to_string());
        let client = world.connect(Wire::Resp2);
        let replies = world.run(client, &format!("MULTI; ZREMRANGEBYSCORE k -inf {bound}; EXEC"));
        assert!(replies.contains("a bound would be rounded"), "{bound}: {replies}");
        assert_eq!(world.run(client, "ZCARD k"), "1");
    }
}

#[test]
fn any_double_and_twin_decode_to_one_of_the_two_or_are_refused() {
    let mut random = fastrand::Rng::with_seed(14);
    let range = ScoreRange::inclusive(Score::integer(0), Score::MAX);
    let mut frame = Vec::new();
    encode_request(&Request::Read(Read::Count { key: b"k", range }), 0, &mut frame).unwrap();
    for _ in 0..20_000 {
        let twin = [i64::MIN, i64::MAX, 0, random.i64(..) >> random.u8(..64)][random.usize(..4)];
        let double = [f64::NAN, twin as f64, f64::from_bits(random.u64(..)), -0.0][random.usize(..4)];
        frame[22..30].copy_from_slice(&double.to_le_bytes());
        frame[40..48].copy_from_slice(&twin.to_le_bytes());
        let (frame, scratch) = (Frame::parse(&frame, &SizeLimit::NONE).unwrap().unwrap(), Bump::new());
        let decoded = decode_request(&frame, &scratch).ok().map(|request| match request {
            Request::Read(Read::Count { range, .. }) => range.min,
            other => panic!("{other:?}"),
        });
        let applies = twin as f64 == double || double.is_nan() && twin != i64::MIN;
        let expected = if applies { Some(Score::integer(twin)) } else { Score::new(double) };
        assert_eq!(decoded, expected, "{double} and {twin}");
    }
}
