//! EVAL and SCRIPT among the other commands, and what scripts leave in the log.

use zedline::client::{Client, Commands, Pipeline};
use zedline::gateway::{RespVersion, find_command};
use zedline::protocol::{Control, Eval, Reply, Request, Value};
use zedline::sbe::{SbeWriter, encode_request};
use zedline::script::Digest;
use zedline::service::Protocol;

use crate::harness::{Harness, NOW_MS, flatten};
use crate::support::{Server, encode};

const RETURN_ONE: &str = "e0e1f9fabfc9d4800c877a703b823ac0578ff8db";
const TWO_WRITES: &str = "redis.call('zadd', 'z', 1, 'a') return redis.call('incr', 'n')";

#[test]
fn scripts_are_cached_until_flushed() {
    let mut it = Harness::new();
    assert_eq!(it.call(&["EVALSHA", RETURN_ONE, "0"]), "-NOSCRIPT No matching script. Please use EVAL.");
    assert_eq!(it.call(&["SCRIPT", "load", "return 1"]), format!("$40 {RETURN_ONE}"));
    assert_eq!(it.call(&["EVALSHA_RO", &RETURN_ONE.to_uppercase(), "0"]), ":1");
    assert_eq!(it.call(&["SCRIPT", "EXISTS", RETURN_ONE, "x"]), "*2 :1 :0");
    assert_eq!(it.run("SCRIPT FLUSH NOW"), "-ERR SCRIPT FLUSH only support SYNC|ASYNC option");
    assert_eq!(it.run("SCRIPT FLUSH ASYNC"), "+OK");
    assert_eq!(it.call(&["SCRIPT", "EXISTS", RETURN_ONE]), "*1 :0");
    assert_eq!(it.eval("return 1"), ":1");
    assert_eq!(it.call(&["EVALSHA", RETURN_ONE, "0"]), ":1");
    assert_eq!(it.run("SCRIPT KILL"), "-NOTBUSY No scripts in execution right now.");
    assert_eq!(it.run("SCRIPT LOAD"), "-ERR wrong number of arguments for 'script|load' command");
    assert_eq!(it.run("SCRIPT X"), "-ERR unknown subcommand 'X'. Try SCRIPT HELP.");
}

#[test]
fn a_full_cache_drops_old_evaluated_scripts_before_loaded_ones() {
    let mut it = Harness::new();
    it.call(&["SCRIPT", "LOAD", "return 1"]);
    let script = |number: u32| format!("return {number}");
    (2..10_100).for_each(|number| assert_eq!(it.eval(&script(number)), format!(":{number}")));
    let [oldest, newest] = [2, 10_099].map(|number| Digest::of(script(number).as_bytes()).to_string());
    assert_eq!(it.call(&["SCRIPT", "EXISTS", RETURN_ONE, &oldest, &newest]), "*3 :1 :0 :1");
    assert_eq!(it.call(&["EVALSHA", RETURN_ONE, "0"]), ":1");
}

#[test]
fn read_only_forms_refuse_writes() {
    let mut it = Harness::new();
    assert!(it.call(&["EVAL_RO", TWO_WRITES, "0"]).starts_with("-ERR Write commands are not allowed"));
    assert!(it.call(&["EVAL_RO", "#!lua\nreturn 1", "0"]).starts_with("-ERR Can not execute a script with"));
    assert_eq!(it.call(&["EVAL_RO", "return redis.call('dbsize')", "0"]), ":0");
}

#[test]
fn effects_are_one_record_that_replays_without_the_script() {
    let mut it = Harness::new();
    it.eval("for i = 1, 3 do redis.call('zadd', 'z', math.random(), i) end error('after the writes')");
    it.eval("return redis.call('zcard', 'z')");
    let [record] = &it.disk.records.lock().split_off(0)[..] else { panic!("there is not one record") };
    let mut replica = Harness::new();
    replica.service.handle_record(1, NOW_MS, record).unwrap();
    assert_eq!(replica.run("ZCARD z"), ":3");
    assert_eq!(replica.run("ZRANGE z 0 -1 WITHSCORES"), it.run("ZRANGE z 0 -1 WITHSCORES"));
    assert_eq!(it.service.stats().commands[find_command(b"zadd").unwrap()].calls, 3);
}

#[test]
fn scripts_run_in_transactions() {
    let mut it = Harness::new();
    it.run("MULTI");
    assert_eq!(it.eval(TWO_WRITES), "+QUEUED");
    it.eval("return redis.error_reply('NO way')");
    it.run("INCR n");
    assert_eq!(it.run("EXEC"), "*3 :1 -NO way :2");
    assert_eq!(it.disk.records.lock().len(), 1);
}

#[test]
fn waiters_see_only_the_end_of_a_script() {
    let mut it = Harness::new();
    let waiter = it.connect(Protocol::Resp(RespVersion::Two));
    assert_eq!(it.exchange(waiter, &encode(&["BZPOPMIN", "z", "0"])), b"");
    assert_eq!(it.eval("return redis.call('zl.popdue', 'z', 'block', 0)"), "*0");
    it.eval("redis.call('zadd', 'z', 2, 'late') redis.call('zadd', 'z', 1, 'early')");
    assert_eq!(flatten(&it.exchange(waiter, b"")), "*3 $1 z $5 early $1 1");
}

#[test]
fn scripts_can_read_the_clock() {
    assert_eq!(Harness::new().eval("return tonumber(redis.call('time')[1])"), format!(":{}", NOW_MS / 1000));
}

#[test]
fn a_script_sees_the_memory_of_its_own_interpreter() {
    let script = "return tonumber(redis.call('info', 'memory'):match('used_memory_lua:(%d+)')) > 0";
    assert_eq!(Harness::new().eval(script), ":1");
}

#[test]
fn watches_are_refused() {
    let mut it = Harness::new();
    it.run("HELLO 3");
    let reply = it.eval("return redis.pcall('zl.watch', 'z', 'asc', 1)");
    assert_eq!(reply, "-ERR This Redis command is not allowed from script");
}

#[test]
fn full_memory_stops_a_script_only_before_its_first_write() {
    let server = Server::start(&["--maxmemory", "1"]);
    let mut connection = server.connect();
    let mut eval = |start: &str| flatten(&connection.call(&["EVAL", &format!("{start}{TWO_WRITES}"), "0"]));
    assert!(eval("").starts_with("-OOM "));
    assert!(eval("#!lua\nredis.call('del', 'x') ").starts_with("-OOM "));
    assert_eq!(eval("redis.call('del', 'x') "), ":1");
    assert_eq!(eval("#!lua flags=allow-oom\n"), ":2");
}

#[test]
fn scripts_run_over_sbe() {
    let mut it = Harness::new();
    let client = it.connect(Protocol::Sbe);
    let mut send = |control| {
        let mut frame = Vec::new();
        encode_request(&Request::Control(control), 7, &mut frame).unwrap();
        it.exchange(client, &frame)
    };
    send(Control::Handshake { user: b"", password: b"", client_name: b"", whole_cluster: None });
    let script = b"return {redis.call('zadd', KEYS[1], 1, ARGV[1]), redis.call('zrange', KEYS[1], 0, -1)}";
    let eval = Eval { script, by_digest: false, read_only: false, keys: &[b"z"], arguments: &[b"a"] };
    let mut expected = Vec::new();
    let value = Value::Array(vec![Value::Integer(1), Value::Array(vec!["a".into()])]);
    SbeWriter { out: &mut expected, correlation_id: 7, reads_twins: true }.value(&value);
    assert_eq!(send(Control::Eval(eval)), expected);
}

#[test]
fn scripts_run_in_transactions_over_sbe() -> zedline::client::Result<()> {
    let server = Server::start(&[]);
    let (mut client, mut pipeline) = (Client::connect(&format!("sbe://{}", server.sbe))?, Pipeline::new());
    let add = "return redis.call('incrby', KEYS[1], ARGV[1])";
    let first = pipeline.eval(add, &[b"n"], &[b"5"]);
    let failed = pipeline.eval("return redis.error_reply('NO way')", &[], &[]);
    let second = pipeline.evalsha(Digest::of(add.as_bytes()).0, &[b"n"], &[b"2"]);
    let refused = pipeline.eval_ro(add, &[b"n"], &[b"1"]);
    let sum = pipeline.incrby("n", 0);
    let replies = client.transact(&pipeline)?.unwrap();
    assert_eq!((replies.get(first)?, replies.get(second)?), (Value::Integer(5), Value::Integer(7)));
    assert_eq!(replies.get(failed).unwrap_err().to_string(), "NO way");
    assert!(replies.get(refused).unwrap_err().to_string().contains("read-only"));
    assert_eq!(replies.get(sum)?, 7);
    Ok(())
}
