//! Worked examples of kinds of set, values and order books, with each of their errors.

use crate::cases::{check, check_resp2};
use crate::harness::{Wire, World};

const NO_INTEGER: &str = "ERR score is not an integer or out of range, and the set is INT64";

#[test]
fn an_order_book() {
    check(
        "ZL.TAKE bids MAX 101 5 REST asks s2~ => [5 []]
         ZL.TAKE bids MAX 101 7 REST asks s1~ => [7 []]
         ZL.TAKE bids MAX 102 4 REST asks s3~ => [4 []]
         ZL.LEVELS asks ASC 5 => [[101 2 12] [102 1 4]]
         ZL.ADD asks FIFO ASC XX CH WITHVALUES 101 s2~ 3 => 1
         ZL.TAKE asks MIN 101 11 ALL => [11 []]
         ZL.TAKE asks MIN 102 4 ALL => [0 [[s2~ 101 3 0] [s1~ 101 1 6]]]
         ZL.TAKE asks MIN 101 8 REST bids b1~ => [2 [[s1~ 101 6 0]]]
         ZL.TAKE asks MIN 101 1 REST bids b2~ => [1 []]
         ZRANGE bids 0 -1 REV WITHVALUES => [[b1~ 101 2] [b2~ 101 1]]
         ZL.TAKE bids MAX 100 3 REST asks s4~ => [0 [[b1~ 101 2 0] [b2~ 101 1 0]]]
         KEYS * => [asks]
         ZL.GET asks s3~ s4~ => [[102 4] nil]",
    );
}

#[test]
fn an_order_that_is_refused_takes_nothing() {
    check(&format!(
        "ZL.ADD asks FIFO ASC WITHVALUES 1 a~ 5 2 b~ 0.5 3 c~ 9007199254740994 => 3
         ZL.ADD bids FIFO DESC 0 mine~; ZADD plain 1 a; SET text 1 => 1; 1; OK
         ZL.TAKE asks MIN 9 6 => ERR an entry's value is not a whole number from 1 to 2^53
         ZL.TAKE asks MAX 0 1 => ERR an entry's value is not a whole number from 1 to 2^53
         ZL.TAKE bids MAX 0 1 => ERR an entry's value is not a whole number from 1 to 2^53
         ZL.TAKE asks MIN 1 2 REST bids mine~ => ERR the member to rest already exists
         ZL.TAKE asks MIN 1 2 REST text new => WRONGTYPE
         ZL.TAKE asks MIN 1.5 2 REST none new INT64 => {NO_INTEGER}
         ZL.GET asks a~; EXISTS none => [[1 5]]; 0
         ZL.TAKE asks MIN 9 5 => [0 [[a~ 1 5 0]]]"
    ));
}

#[test]
fn a_set_keeps_its_kind() {
    crate::harness::on_both_protocols(|world, wire| {
        let client = world.connect(wire);
        world.check(
            client,
            "ZL.ADD k INT64 FIFO DESC 1 a; ZADD plain 1 a => 1; 1
             ZL.ADD k 2 b => WRONGTYPE the sorted set's kind is INT64 FIFO DESC, not ordinary
             ZL.ADD plain FIFO ASC 2 b => WRONGTYPE the sorted set's kind is ordinary, not FIFO ASC
             ZL.TAKE none MIN 1 1 REST k b => WRONGTYPE the sorted set's kind is INT64 FIFO DESC, not FIFO DESC
             GOBLIN.ZWINDOW k 9 1 5 b; ZADD k 9 c; ZREVRANGE k 0 -1 => 1; 1; [b c]
             ZUNIONSTORE union 1 k; ZL.ADD union 9 a; ZREVRANGE union 0 -1 => 2; 1; [c b a]
             ZREM k b c; ZL.ADD k 0.5 a => 2; 1",
        );
    });
}

#[test]
fn a_fifo_set_has_no_lexical_ranges() {
    let commands = "ZLEXCOUNT k - +|ZRANGE k - + BYLEX|ZRANGE k - + BYLEX WITHVALUES|ZREVRANGEBYLEX k + -|\
                    ZREMRANGEBYLEX k - +|ZRANGESTORE other k - + BYLEX";
    for command in commands.split('|') {
        check(&format!(
            "ZL.ADD k FIFO ASC 0 b~ 0 a~ => 2
             {command} => ERR a FIFO set has no lexical ranges
             MULTI; {command}; EXEC => OK; QUEUED; [ERR a FIFO set has no lexical ranges]
             ZRANGE k 0 -1 => [b~ a~]"
        ));
    }
}

#[test]
fn integers_are_never_rounded() {
    check(&format!(
        "ZL.ADD k INT64 9223372036854775807 top~ -9223372036854775808 bottom~ => 2
         ZADD k 1800000000000000001 a~ 1800000000000000002 b~ => 2
         ZINCRBY k 2 a~ => 1800000000000000003
         ZCOUNT k (1800000000000000002 +inf => 2
         ZCOUNT k -1e30 9223372036854775808 => 4
         ZINCRBY k 1 top~ => ERR increment or decrement would overflow
         ZL.ADD k INT64 INCR -1 bottom~ => ERR increment or decrement would overflow
         ZINCRBY k 0.5 a~ => {NO_INTEGER}
         ZADD k 1 new inf other => {NO_INTEGER}
         ZADD k 9223372036854775808 new => {NO_INTEGER}
         MULTI; ZADD k 4503599627370496.5 new; EXEC => OK; QUEUED; [{NO_INTEGER}]
         ZL.ADDCAPPED k HIGHEST 4 1.5 new => {NO_INTEGER}
         GOBLIN.ZWINDOW k 1.5 1 9 new => {NO_INTEGER}
         ZL.ADD none INT64 1 a 1.5 b; EXISTS none => {NO_INTEGER}; 0
         ZL.STATS k 0 9 BUCKET 0.5 => ERR width is not an integer or out of range, and the set is INT64
         ZREM k a~ b~; ZL.STATS k -inf inf => 2; [2 -1 -9223372036854775808 9223372036854775807 []]
         ZADD plain 9007199254740993 a; ZSCORE plain a => 1; 9007199254740992"
    ));
}

#[test]
fn no_entry_is_lost_to_a_rounded_bound_or_limit() {
    let refusal = "ERR a bound would be rounded, and the set is INT64: write it as an integer";
    check(&format!(
        "ZL.ADD k INT64 FIFO ASC WITHVALUES 1800000000123456700 a 1 1800000000123456760 b 1 => 2
         ZREMRANGEBYSCORE k -inf 1800000000123456700.5 => {refusal}
         ZL.POP k MIN -inf -9223372036854775809 => {refusal}
         ZMOVE k other BYSCORE 1.00000000000000000001 +inf => {refusal}
         ZRANGEBYSCORE k 0 1.8000000001234567e18 => {refusal}
         MULTI; ZCOUNT k 0 1.8000000001234567e18; EXEC => OK; QUEUED; [{refusal}]
         ZL.STATS k 0 1.8000000001234567e18 => {refusal}
         ZL.TAKE k MIN 1.8000000001234567e18 2 => {refusal}
         ZL.TAKE k MIN 1800000000123456700 2 REST bids c => ERR the limit would be rounded where it rests: give INT64
         ZCOUNT k 1.8e18 1.9e18 => 2"
    ));
}

#[test]
fn a_lease_on_an_integer_set_is_due_at_an_integer() {
    check(
        "ZL.ADD k INT64 WITHVALUES -9223372036854775807 job~ 7 => 1
         ZL.LEASE k 5 => [[job~ -9223372036854775807 1843200000000000]]
         ZL.RETRY k job~ 1843200000000000 9007199254740993 => 1843200000000001
         ZL.GET k job~ => [[9008999254740993 7]]",
    );
}

#[test]
fn a_combination_refuses_to_round_an_integer() {
    let refusal = "ERR the result's scores are doubles, which would round an integer";
    check(&format!(
        "ZL.ADD big INT64 9007199254740993 odd~ 9007199254740992 even~ => 2
         ZL.ADD one INT64 1 even~; ZADD odd 0 odd~ => 1; 1
         ZUNION 1 big => {refusal}
         ZINTERSTORE one 2 big odd => {refusal}
         ZDIFF 2 big one => {refusal}
         ZINTER 2 big one => {refusal}
         ZINTER 2 big one WEIGHTS 1 2 WITHSCORES => [[even~ 9007199254740994]]
         ZDIFF 2 big odd WITHSCORES => [[even~ 9007199254740992]]
         ZUNION 2 big one AGGREGATE COUNT WITHSCORES => [[odd~ 1] [even~ 2]]
         ZINTERCARD 2 big odd; ZCARD one => 1; 1"
    ));
}

#[test]
fn a_page_of_friends() {
    check(
        "ZADD board 90 ann~ 70 ben~ 70 cy~ 40 di~ 95 ed~; ZADD friends 0 di~ 0 cy~ 0 ben~ 0 ann~ => 5; 4
         ZINTER 2 board friends REV LIMIT 1 2 WITHSCORES => [[cy~ 70] [ben~ 70]]
         ZUNION 2 board friends LIMIT 3 -1 => [ann~ ed~]
         ZDIFF 1 board REV => [ed~ ann~ cy~ ben~ di~]
         ZUNION 1 board LIMIT -1 2; ZUNION 1 board LIMIT 9 2 => []; []",
    );
}

#[test]
fn buckets_start_at_multiples_of_the_width_as_it_is_written() {
    check(
        "ZL.ADD k WITHVALUES -inf a~ 1 -0.05 b~ 2 0.3 c~ 3 0.39 d~ 4 0.7 e~ 5 1e300 f~ 6 inf g~ 7 => 7
         ZL.STATS k -1 1 VALUES BUCKET 0.1 => [[-0.1 1 2 2 2 []] [0.3 2 7 3 4 []] [0.7 1 5 5 5 []]]
         ZL.STATS k 0.35 inf BUCKET 2 VALUES QUANTILES 0.5 => [[0 2 9 4 5 [4]] [1e+300 1 6 6 6 [6]] [inf 1 7 7 7 [7]]]
         ZL.STATS k -inf 0 BUCKET 5e-324 VALUES => [[-inf 1 1 1 1 []] [-0.05 1 2 2 2 []]]
         ZL.ADD ns INT64 1800000000999999999 a~ 1800000001000000000 b~ -1 c~ => 3
         ZL.STATS ns -inf inf VALUES BUCKET 1e9 => \
             [[-1000000000 1 0 0 0 []] [1800000000000000000 1 0 0 0 []] [1800000001000000000 1 0 0 0 []]]",
    );
}

#[test]
fn resp2_nests_the_new_replies_too() {
    check_resp2(
        "ZL.ADD k INT64 WITHVALUES 9007199254740993 a~ 2.5 1 b~ 4 2 c~ -0 => 3
         ZRANGE k 0 -1 WITHVALUES => [[b~ 1 4] [c~ 2 0] [a~ 9007199254740993 2.5]]
         ZL.GET k a~ none => [[9007199254740993 2.5] nil]
         ZL.TAKE k MIN 1 3 => [0 [[b~ 1 3 1]]]
         COMMAND GETKEYS ZL.TAKE rest MIN 1 1 INT64 rest other rest => [rest other]
         COMMAND GETKEYS ZL.TAKE k MIN 1 1 ALL => [k]",
    );
}

#[test]
fn a_hundred_thousand_ties_keep_their_order_of_arrival() {
    const TIES: usize = 100_000;
    let member = |arrival: usize| format!("m{}", arrival * 7919 % TIES);
    for (fifo, end, rank) in [("ASC", "MIN", "ZRANK"), ("DESC", "MAX", "ZREVRANK")] {
        let mut world = World::default();
        let client = world.connect(Wire::Resp3);
        for first in (0..TIES).step_by(2000) {
            let words: String =
                (first..first + 2000).map(|arrival| format!(" -7 {} 2", member(arrival))).collect();
            world.check(client, &format!("ZL.ADD k INT64 FIFO {fifo} WITHVALUES{words} => 2000"));
        }
        for arrival in (0..TIES).step_by(997) {
            world.check(client, &format!("{rank} k {} => {arrival}", member(arrival)));
        }
        // The first goes to the back of the queue.
        world.check(
            client,
            "ZINCRBY k 1 m0; ZINCRBY k -1 m0; ZL.LEVELS k ASC 2 => -6; -7; [[-7 100000 200000]]",
        );
        let fills: Vec<_> = (1..TIES).map(|arrival| format!("[{} -7 2 0]", member(arrival))).collect();
        let reply = world.run(client, &format!("ZL.TAKE k {end} -7 {}", 2 * TIES - 1));
        assert!(reply == format!("[0 [{} [m0 -7 1 1]]]", fills.join(" ")), "{reply:.200}");
        world.assert_replays();
    }
}
