//! Worked examples, and mistakes that are easy to make, on every representation of a set.

use crate::harness::{WRONG_TYPE, Wire, World, on_both_protocols, words_of};

/// Stretches each `~`, so that the same few members are one bare block, short and then long, then have an
/// indexed block each, and then outgrow a bare one.
const STRETCHES: [usize; 4] = [1, 2000, 3000, 9000];

fn stretched(script: &str, stretch: usize) -> String {
    script.replace("WRONGTYPE", WRONG_TYPE).replace('~', &"~".repeat(stretch))
}

#[track_caller]
pub fn check(script: &str) {
    for stretch in STRETCHES {
        on_both_protocols(|world, wire| {
            let client = world.connect(wire);
            world.check(client, &stretched(script, stretch));
        });
    }
}

/// For what only words can get wrong, and for RESP2's shapes.
#[track_caller]
pub fn check_resp2(script: &str) {
    for stretch in STRETCHES {
        let mut world = World::default();
        let client = world.connect(Wire::Resp2);
        world.check(client, &stretched(script, stretch));
    }
}

#[test]
fn stretching_changes_the_representation() {
    for (stretch, encoding) in STRETCHES.into_iter().zip(["compact", "compact", "indexed", "indexed"]) {
        let mut world = World::default();
        let client = world.connect(Wire::Resp3);
        let memory = world.run(client, &stretched("ZADD k 1 a~ 2 b~ 3 c~; GOBLIN.MEMORY k", stretch));
        assert!(
            memory.starts_with(&format!("3; [member_count 3 kind ordinary encoding {encoding} ")),
            "{memory}"
        );
    }
}

#[test]
fn a_leaderboard() {
    check(
        "ZADD race NX 310 ann~ 120 ben~ 450 cy~ => 3
         ZADD race NX 999 ann~ => 0
         ZINCRBY race 250.5 ben~ => 370.5
         ZRANGE race +inf 300 BYSCORE REV LIMIT 0 2 WITHSCORES => [[cy~ 450] [ben~ 370.5]]
         ZCOUNT race (310 +inf => 2
         ZREVRANK race ann~ WITHSCORE => [2 310]
         ZRANK race nobody WITHSCORE => nil
         ZMSCORE race cy~ nobody ann~ => [450 nil 310]
         ZRANGE race -1 -1 => [cy~]
         ZPOPMAX race => [cy~ 450]
         ZPOPMIN race 0 => []
         ZPOPMIN race 9 => [[ann~ 310] [ben~ 370.5]]
         EXISTS race => 0",
    );
}

#[test]
fn conditions_apply_only_to_members_that_exist() {
    check(
        "ZADD k LT 4 a~; ZADD k GT -4 b~; ZADD k GT 60 c~ => 1; 1; 1
         ZADD k GT CH 30 c~; ZADD k LT CH 80 c~; ZSCORE k c~ => 0; 0; 60
         ZADD k XX GT CH 70 c~ 70 d~; ZCARD k => 1; 3
         ZADD k XX INCR 1 d~; ZADD k GT INCR 0 c~; ZADD k NX INCR 1 c~ => nil; nil; nil
         ZADD k CH 5 e~ 5 e~ 6 e~ => 2
         ZRANGE k 0 -1 WITHSCORES => [[b~ -4] [a~ 4] [e~ 6] [c~ 70]]
         ZADD none XX 1 a~; EXISTS none => 0; 0",
    );
}

#[test]
fn removals_count_each_member_once_and_delete_the_empty_key() {
    check(
        "ZADD k 1 a~ 2 b~ 3 c~ 4 d~ 5 e~ 6 f~ => 6
         ZREM k f~ f~ g~; ZCARD k => 1; 5
         ZREMRANGEBYSCORE k 5 1; ZREMRANGEBYRANK k 7 9 => 0; 0
         ZREMRANGEBYSCORE k (1 (4; ZRANGE k 0 -1 => 2; [a~ d~ e~]
         ZREMRANGEBYRANK k -1 -1; ZREMRANGEBYSCORE k -inf +inf; EXISTS k => 1; 2; 0
         SET text 1; ZREMRANGEBYSCORE text 0 1; GET text => OK; WRONGTYPE; 1",
    );
}

#[test]
fn limits_and_reversed_bounds() {
    check(
        "ZADD k 10 a~ 20 b~ 30 c~ => 3
         ZRANGE k 25 -inf BYSCORE REV LIMIT 0 1; ZRANGE k -inf 25 BYSCORE REV => [b~]; []
         ZRANGE k 0 99 BYSCORE LIMIT 0 0; ZRANGE k 0 99 BYSCORE LIMIT 1 -5 => []; [b~ c~]
         ZRANGEBYSCORE k 0 99 LIMIT -1 5; ZREVRANGEBYSCORE k 99 0 LIMIT -1 5 => []; []
         ZRANGEBYSCORE k 0 99 LIMIT 9223372036854775807 9223372036854775807 => []
         ZRANGEBYSCORE k -inf 0; ZRANGEBYSCORE k 11 19; ZRANGEBYSCORE k 20 (20 => []; []; []
         ZRANGE k -9223372036854775808 9223372036854775807 REV => [c~ b~ a~]",
    );
}

#[test]
fn lexical_ranges() {
    check(
        "ZADD k 0 '' 0 a~ 0 b~ 0 c~ => 4
         ZLEXCOUNT k - -; ZLEXCOUNT k + +; ZLEXCOUNT k + -; ZLEXCOUNT k - + => 0; 0; 0; 4
         ZLEXCOUNT k [ [; ZLEXCOUNT k ( + => 1; 3
         ZRANGEBYLEX k (a~ +; ZREVRANGEBYLEX k [b~ [a => [b~ c~]; [b~ a~]
         ZRANGESTORE d k + (a BYLEX REV LIMIT 1 1; ZRANGE d 0 -1 => 1; [b~]
         ZREMRANGEBYLEX k - (b; ZRANGE k 0 -1 => 2; [b~ c~]
         ZADD rising 1 a~ 2 b~ 3 c~ 4 d~; ZRANGEBYLEX rising [b (d => 4; [b~ c~]",
    );
}

#[test]
fn a_store_reads_its_destination_first_and_then_replaces_it() {
    check(
        "ZADD p 1 a~ 2 b~ 3 c~; ZADD q 10 b~ 20 c~ 30 d~; EXPIRE p 50 => 3; 3; 1
         ZUNIONSTORE p 3 p q none WEIGHTS 7 1 1 AGGREGATE MAX; TTL p => 4; -1
         ZRANGE p 0 -1 WITHSCORES => [[a~ 7] [b~ 14] [c~ 21] [d~ 30]]
         ZINTERSTORE q 2 p q; ZRANGE q 0 -1 WITHSCORES => 3; [[b~ 24] [c~ 41] [d~ 60]]
         ZRANGESTORE q q 0 1 REV; ZDIFFSTORE p 2 p q; ZRANGE p 0 -1 => 2; 2; [a~ b~]
         SET text 1; ZRANGESTORE p text 0 -1; ZUNIONSTORE p 2 q text; ZCARD p => OK; WRONGTYPE; WRONGTYPE; 2
         ZRANGESTORE text q 0 0; TYPE text => 1; zset
         ZRANGESTORE p none 0 -1; ZINTERSTORE q 2 q none; EXISTS p q => 0; 0; 0",
    );
}

#[test]
fn infinities_never_make_nan_and_zero_has_no_sign() {
    check(
        "ZADD up inf a~ inf b~ -0 c~; ZADD down -inf a~ => 3; 1
         ZINCRBY up -inf a~; ZSCORE up a~ => ERR resulting score is not a number (NaN); inf
         ZINTER 2 up down WITHSCORES; ZUNION 1 down WEIGHTS 0 WITHSCORES => [[a~ 0]]; [[a~ 0]]
         ZSCORE up c~; ZCOUNT up -0 0; ZCOUNT up (0 (inf => 0; 1; 0
         ZUNION 2 up down AGGREGATE COUNT WITHSCORES => [[b~ 1] [c~ 1] [a~ 2]]",
    );
}

#[test]
fn options_in_any_case_and_the_shapes_of_both_versions() {
    check("zadd k 3 a~ 4 b~ 5 c~; zDiff 1 k withScores => 3; [[a~ 3] [b~ 4] [c~ 5]]");
    check_resp2(
        "zadd k 3 a~ 4 b~ 5 c~; zdiff 1 k withscores => 3; [a~ 3 b~ 4 c~ 5]
         ZMPOP 2 none k min; BZPOPMAX none k 0; ZPOPMIN k 1 => [k [[a~ 3]]]; [k c~ 5]; [b~ 4]",
    );
    let mut world = World::default();
    let client = world.connect(Wire::Resp2);
    world.send(client, "ZSCORE k a; ZRANK k a WITHSCORE; ZMPOP 1 k MIN; ZRANGE k 0 1; ZRANDMEMBER k 0");
    assert_eq!(world.receive_bytes(client), b"$-1\r\n*-1\r\n*-1\r\n*0\r\n*0\r\n");
}

#[test]
fn refused_arguments_change_nothing() {
    check_resp2(
        "ZADD k 0 a~ 1 b~ 2 c~ => 3
         ZADD k 5 d~ nan e~ => ERR value is not a valid float
         ZADD k 0x10 d~; ZADD k ' 1' d~ => ERR value is not a valid float; ERR value is not a valid float
         ZADD k 5 d~ 6 => ERR syntax error
         ZADD k XX NX 5 d~ => ERR XX and NX options at the same time are not compatible
         ZADD k LT NX 5 d~ => ERR GT, LT, and/or NX options at the same time are not compatible
         ZADD k INCR 5 d~ 6 e~ => ERR INCR option supports a single increment-element pair
         ZREMRANGEBYSCORE k '' 9 => ERR min or max is not a float
         ZREMRANGEBYSCORE k ( 9 => ERR min or max is not a float
         ZREMRANGEBYLEX k a + => ERR min or max not valid string range item
         ZRANGESTORE k k 0 0 WITHSCORES => ERR syntax error
         ZRANGESTORE k k 0 0 LIMIT 0 1 => ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX
         ZUNIONSTORE k 1 none WEIGHTS heavy => ERR weight value is not a float
         ZUNIONSTORE k 0 none => ERR at least 1 input key is needed for 'zunionstore' command
         ZPOPMIN k -1 => ERR value is out of range, must be positive
         ZMPOP 1 k MIN COUNT 1 COUNT 2; ZMPOP 0 k MIN => ERR syntax error; ERR numkeys should be greater than 0
         BZPOPMIN k -1; BZPOPMIN k 1e999 => ERR timeout is negative; ERR timeout is out of range
         ZRANDMEMBER k -9223372036854775000 WITHSCORES => ERR value is out of range
         PSETEX k 9223372036854775807 text => ERR invalid expire time in 'psetex' command
         ZCARD k k => ERR wrong number of arguments for 'zcard' command
         ZRANGE k 0 -1 WITHSCORES => [a~ 0 b~ 1 c~ 2]",
    );
}

#[test]
fn there_is_one_database_and_no_function() {
    check_resp2(
        "SELECT 0; SELECT 1; COPY a b DB 1 => OK; ERR DB index is out of range; ERR DB index is out of range
         FUNCTION FLUSH; FUNCTION FLUSH ASYNC; FUNCTION LIST => OK; OK; ERR functions are not supported: use EVAL",
    );
}

#[test]
fn strings_and_hashes() {
    check(
        "SET s 1 NX GET; SET s 2 NX; SET s 3 IFEQ 1 PX 900; SET s 4 IFNE 3 => nil; nil; OK; nil
         INCRBY s 4; SET s 8 KEEPTTL; PTTL s; SET s 9; PTTL s => 7; OK; 900; OK; -1
         INCRBY s 9223372036854775807 => ERR increment or decrement would overflow
         HSET h f 1 g 2 f 3; HSETNX h f 4; HINCRBY h g 5; HGETALL h => 2; 0; 7; [f 3 g 7]
         GET h; MGET h s none; HGET s f => WRONGTYPE; [nil 9 nil]; WRONGTYPE
         HDEL h f g f; GETDEL s; DBSIZE => 2; 9; 0",
    );
}

#[test]
fn random_members_are_even_and_distinct_when_asked() {
    for (size, take) in [(10, 3), (10, -3), (80, 70), (80, -70)] {
        let mut world = World::default();
        let client = world.connect(Wire::Resp3);
        (0..size).for_each(|member| _ = world.run(client, &format!("ZADD k {member} {member}")));
        let (mut seen, rounds, count) = (vec![0.0; size], 600, i32::unsigned_abs(take) as usize);
        for _ in 0..rounds {
            let mut picks = world.call(client, &words_of(&format!("ZRANDMEMBER k {take} WITHSCORES"))).items;
            assert!(picks.iter().all(|pick| pick.items[0].text == pick.items[1].text));
            picks.iter().for_each(|pick| seen[pick.items[0].number().unwrap() as usize] += 1.0);
            picks.sort();
            picks.dedup_by(|a, b| take > 0 && a == b);
            assert_eq!(picks.len(), count);
        }
        // Seven standard deviations, as the server seeds itself.
        let mean = (rounds * count) as f64 / size as f64;
        assert!(seen.iter().all(|times| (times - mean).abs() < 7.0 * mean.sqrt()), "{seen:?}");
    }
}
