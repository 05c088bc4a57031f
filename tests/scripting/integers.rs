//! A script never silently rounds the score of an INT64 set.

use crate::harness::Harness;

const ODD: &str = "9007199254740993";

#[test]
fn a_large_score_reaches_a_script_as_its_digits() {
    let mut it = Harness::new();
    it.run(&format!("ZL.ADD k INT64 7 small {ODD} large"));
    for version in [2, 3] {
        let copy = format!(
            "redis.setresp({version}) local score = redis.call('ZSCORE', 'k', 'large') \
             redis.call('ZADD', 'k', score, 'copy') return redis.call('ZL.GET', 'k', 'copy')[1][1]"
        );
        assert_eq!(it.eval(&copy), format!("$16 {ODD}"));
    }
    assert_eq!(it.eval("redis.setresp(3) return redis.call('ZSCORE', 'k', 'small')"), ":7");
    let last = "redis.setresp(3) return redis.call('ZPOPMAX', 'k', 3)[1][2]";
    assert_eq!(it.eval(last), format!("$16 {ODD}"));
}

#[test]
fn an_int64_set_refuses_a_number_that_may_have_been_rounded() {
    let mut it = Harness::new();
    it.run(&format!("ZL.ADD k INT64 {ODD} a"));
    let calls = [
        "'ZADD', 'k', N, 'b'",
        "'ZINCRBY', 'k', -N, 'a'",
        "'ZREMRANGEBYSCORE', 'k', N, '+inf'",
        "'ZL.ADD', 'new', 'INT64', N, 'b'",
        "'ZL.TAKE', 'new', 'MIN', N, 1, 'REST', 'other', 'b', 'INT64'",
    ];
    for call in calls {
        let reply = it.eval(&format!("local N = {ODD} return redis.call({call})"));
        assert!(reply.contains("pass it to an INT64 set as a string"), "{call}: {reply}");
    }
    assert_eq!(it.run("DBSIZE"), ":1");
    assert_eq!(it.eval("return redis.call('ZCOUNT', 'k', 2^53 - 1, math.huge)"), ":1");
}

#[test]
fn other_keys_take_and_give_large_numbers_as_in_redis() {
    let mut it = Harness::new();
    assert_eq!(it.eval("return redis.call('ZADD', 'z', 2^60, 'a')"), ":1");
    assert_eq!(it.eval("redis.setresp(3) return type(redis.call('INCRBY', 'n', 2^60))"), "$6 number");
}
