//! A script that the server stops leaves no trace. One that raises its own error keeps its writes.

use zedline::gateway::RespVersion;
use zedline::service::Protocol;

use crate::harness::{Harness, NOW_MS, flatten, set_step_ms};
use crate::support::encode;

const SPIN: &str = "while true do end";
const MOVE_ALL: &str = "while true do
    local popped = redis.call('zpopmin', 'a', 100)
    if #popped == 0 then return end
    for i = 1, #popped, 2 do redis.call('zadd', 'b', popped[i + 1], popped[i]) end
end";

fn with_a_set(members: usize) -> Harness {
    let mut it = Harness::new();
    it.eval(&format!("for i = 1, {members} do redis.call('zadd', 'a', i, 'member' .. i) end"));
    it
}

#[track_caller]
fn assert_undone(it: &mut Harness, script: &str, complaint: &str) {
    let before = (it.service.keyspace().digest(), it.disk.records.lock().len());
    let reply = it.eval(script);
    assert!(reply.starts_with('-') && reply.contains(complaint), "{script:.100}: {reply:.200}");
    assert_eq!((it.service.keyspace().digest(), it.disk.records.lock().len()), before, "{script:.100}");
}

#[test]
fn every_limit_undoes_the_writes_before_it() {
    let mut it = with_a_set(300);
    let writes = "redis.call('zpopmin', 'a', 200) redis.call('set', 'k', 'v')";
    let large = "local large = ('x'):rep(2^24)";
    for (ending, complaint) in [
        ("local t = {} for i = 1, 99 do t[i] = ('x'):rep(2^24 + i) end".to_owned(), "memory limit"),
        (format!("{large} while true do redis.call('set', 'large', large) end"), "512 MiB of writes"),
        (format!("{large} redis.call('get', large)"), "limit of 64 KiB"),
        (format!("{large} return redis.pcall('get', large)"), "limit of 64 KiB"),
        ("('a'):rep(2000):find(('a?'):rep(2000))".to_owned(), "pattern too complex"),
        ("cmsgpack.unpack(('\\145'):rep(2000))".to_owned(), "Too many nested"),
        ("local t = {} for i = 1, 200 do t = {t} end return t".to_owned(), "128 levels"),
    ] {
        assert_undone(&mut it, &format!("{writes}; {ending}"), complaint);
    }
    set_step_ms(50);
    assert_undone(&mut it, &format!("{writes} {SPIN}"), "time limit");
}

#[test]
fn a_set_that_is_being_moved_loses_nothing_to_the_time_limit() {
    let mut it = with_a_set(5000);
    set_step_ms(20);
    assert_undone(&mut it, MOVE_ALL, "time limit");
    assert_eq!([it.run("ZCARD a"), it.run("EXISTS b")], [":5000", ":0"]);
}

#[test]
fn a_full_disk_undoes_a_script_even_if_it_catches_errors() {
    let mut it = with_a_set(5000);
    *it.disk.room_bytes.lock() = Some(100_000);
    assert_undone(&mut it, MOVE_ALL, "MISCONF the disk is full");
    assert_undone(&mut it, &MOVE_ALL.replace("redis.call('zadd'", "redis.pcall('zadd'"), "MISCONF");
    *it.disk.room_bytes.lock() = Some(0);
    assert_eq!(it.eval("return redis.pcall('del', 'a').err"), "$24 MISCONF the disk is full");
}

#[test]
fn a_script_leaves_room_on_disk_for_the_rest_of_its_transaction() {
    let mut it = Harness::new();
    *it.disk.room_bytes.lock() = Some(200_000);
    it.run("MULTI");
    it.eval("redis.call('set', 'first', ('x'):rep(150000))");
    it.call(&["SET", "second", &"x".repeat(100_000)]);
    assert!(it.run("EXEC").ends_with(" +OK"));
    assert_eq!(it.run("EXISTS first second"), ":1");
}

#[test]
fn an_error_of_its_own_keeps_the_writes_and_so_does_a_limit_that_it_gets_over() {
    let mut it = Harness::new();
    assert!(it.eval("redis.call('incr', 'n') error('mine')").contains("mine"));
    assert!(it.eval("redis.call('incr', 'n') redis.call('zadd', 'n', 1, 'a')").contains("WRONGTYPE"));
    assert_eq!(it.eval("redis.call('incr', 'n') redis.pcall('get', ('x'):rep(2^17)) return 1"), ":1");
    assert_eq!((it.run("GET n").as_str(), it.disk.records.lock().len()), ("$1 3", 3));
}

#[test]
fn waiters_and_watches_see_nothing_of_it() {
    let mut it = with_a_set(3);
    let [waiter, watcher, optimist] = [(); 3].map(|()| it.connect(Protocol::Resp(RespVersion::Three)));
    it.exchange(waiter, &encode(&["BZPOPMIN", "b", "0"]));
    it.exchange(watcher, &encode(&["ZL.WATCH", "a", "ASC", "9"]));
    it.exchange(optimist, b"WATCH a b\nMULTI\nZCARD a\n");
    set_step_ms(50);
    let writes = "redis.call('zadd', 'b', 1, 'x') redis.call('zpopmin', 'a') redis.call('flushall')";
    assert_undone(&mut it, &format!("{writes} {SPIN}"), "time limit");
    assert_eq!([waiter, watcher].map(|client| it.exchange(client, b"")), [b"", b""]);
    assert_eq!(flatten(&it.exchange(optimist, b"EXEC\n")), "*1 :3");
}

#[test]
fn the_rest_of_its_transaction_stays_and_replays() {
    let mut it = Harness::new();
    it.exchange(it.client, b"MULTI\nINCR n\n");
    set_step_ms(50);
    it.eval(&format!("redis.call('incrby', 'n', 100) {SPIN}"));
    it.run("INCR n");
    assert!(it.run("EXEC").ends_with(" :2"));
    let mut replica = Harness::new();
    replica.service.handle_record(1, NOW_MS, &it.disk.records.lock()[0]).unwrap();
    assert_eq!(replica.run("GET n"), "$1 2");
}

#[test]
fn sets_that_a_script_stores_again_and_again_do_not_pile_up() {
    let mut it = with_a_set(20_000);
    it.run("SET kept 1");
    let used = "tonumber(redis.call('info', 'memory'):match('used_memory:(%d+)'))";
    let script = format!("for i = 1, 60 do redis.call('copy', 'a', 'kept', 'replace') end return {used}");
    let server = crate::support::Server::start(&[]);
    let mut connection = server.connect();
    connection.call(&["EVAL", "for i = 1, 20000 do redis.call('zadd', 'a', i, 'member' .. i) end", "0"]);
    let bytes: usize = flatten(&connection.call(&["EVAL", &script, "0"]))[1..].parse().unwrap();
    assert!(bytes < 10 << 20, "60 copies of half a megabyte leave {bytes} bytes in use");
    let stores =
        "for i = 1, 3 do redis.call('copy', 'a', 'kept', 'replace') redis.call('zpopmin', 'kept') end";
    set_step_ms(50);
    assert_undone(&mut it, &format!("{stores} {SPIN}"), "time limit");
}
