//! No script can hang or crash the server, or leave anything behind for the next.

use crate::harness::{Harness, NOW_MS, set_step_ms};
use crate::support::encode;

#[track_caller]
fn assert_stopped(it: &mut Harness, script: &str, complaint: &str) {
    let reply = it.eval(script);
    assert!(reply.starts_with("-ERR") && reply.contains(complaint), "{script:.200}: {reply:.200}");
    assert_eq!(it.eval("return ('a'):rep(2)"), "$2 aa");
}

#[test]
fn nothing_outlasts_the_time_limit() {
    let mut it = Harness::new();
    set_step_ms(50);
    let spin = "local function spin() while true do end end";
    for script in [
        "spin()",
        "while true do pcall(spin) end",
        "while true do xpcall(spin, spin) end",
        "xpcall(error, spin) spin()",
        "local function nest() pcall(nest) nest() end nest()",
        "while true do coroutine.resume(coroutine.create(spin)) end",
        "while true do pcall(coroutine.wrap(function() while true do pcall(spin) end end)) end",
        "while true do redis.pcall('ping') end",
        "('a'):rep(40):find(('a*'):rep(40) .. 'b')",
        "('a'):rep(1e5):gsub('.-b', '')",
        "for _ in ('('):rep(1e5):gmatch('%b()') do end",
        "('a'):rep(1e6):find(('a'):rep(5e5) .. 'b', 1, true)",
        "('a'):gsub('a', spin)",
        "while true do (''):rep(2^31 - 1) end",
        "table.sort({1, 2, 3}, spin)",
        "load(math.random)",
        "loadstring('local a return ' .. ('a or '):rep(1e5) .. 'a')",
        "local t = {} for i = 1, 60 do t = {t, t} end return t",
        "local t = {} for i = 1, 60 do t = {t, t} end cjson.encode(t)",
        "local t = {} for i = 1, 15 do t = {t, t, t, t, t, t} end cmsgpack.pack(t)",
    ] {
        assert_stopped(&mut it, &format!("{spin}; {script}"), "exceeds the time limit of 5000 ms");
    }
    assert_stopped(&mut it, &format!("local a return {}a", "a or ".repeat(100_000)), "time limit");
}

#[test]
fn the_scripts_of_a_transaction_share_one_time_limit() {
    let mut it = Harness::new();
    set_step_ms(50);
    it.run("MULTI");
    for _ in 0..3 {
        it.eval("redis.call('incr', 'undone') while true do end");
        it.run("SCRIPT FLUSH");
    }
    it.run("INCR undone");
    let reply = it.run("EXEC");
    assert_eq!(reply.matches("-ERR script not run").count(), 2, "{reply}");
    assert!(reply.ends_with("+OK :1"), "{reply}");
    assert_eq!(it.eval("return 1"), ":1");
}

#[test]
fn other_clients_get_a_turn_between_the_slow_scripts_of_a_pipeline() {
    let mut it = Harness::new();
    set_step_ms(50);
    let request = encode(&["EVAL", "while true do end", "0"]);
    let consumed = it.service.handle_input(it.client, &request.repeat(3), NOW_MS);
    assert_eq!((consumed.bytes, consumed.needs_input), (request.len(), false));
}

#[test]
fn nothing_outgrows_the_memory_limit() {
    let mut it = Harness::new();
    for script in [
        "return ('x'):rep(2^40)",
        "pcall(string.rep, 'x', 2^30) return 'caught'",
        "local s = ('x'):rep(2^20) while true do s = s .. s .. s .. s .. s .. s .. s .. s end",
        "local s, t = ('x'):rep(1e5), {} for i = 1, 1e9 do t[i] = s .. i end",
        "local s, t = ('x'):rep(1e6), {} for i = 1, 1e4 do t[i] = s end return t",
        "local s, t = ('x'):rep(1e6), {} for i = 1, 1e4 do t[i] = s end return table.concat(t)",
        "local s = ('x'):rep(1e6) return s:gsub('.+', ('%0'):rep(1e4))",
        "local list, all = {('x'):rep(7000):byte(1, -1)}, {}
         for i = 1, 1e9 do all[i] = coroutine.wrap(function(...) coroutine.yield() end) all[i](unpack(list)) end",
    ] {
        assert_stopped(&mut it, script, "exceeds the memory limit of 256 MiB");
    }
}

#[test]
fn writes_are_bounded() {
    let script = "local s = ('x'):rep(2^24) while true do redis.pcall('hdel', 'k', s) end";
    assert_stopped(&mut Harness::new(), script, "exceeds the limit of 512 MiB of writes");
}

#[test]
fn the_scripts_of_a_transaction_share_one_limit_on_writes() {
    let mut it = Harness::new();
    let script = "local s = ('x'):rep(2^24) for i = 1, 17 do redis.call('hdel', 'k', s) end return 1";
    it.run("MULTI");
    it.eval(script);
    it.eval(script);
    let reply = it.run("EXEC");
    assert!(reply.starts_with("*2 :1 -ERR script exceeds the limit of 512 MiB of writes"), "{reply}");
    assert_eq!(it.eval("return redis.call('incr', 'n')"), ":1");
}

#[test]
fn excesses_get_errors() {
    // The server's own thread has this much stack, and a test's only a quarter.
    std::thread::Builder::new().stack_size(8 << 20).spawn(try_excesses).unwrap().join().unwrap();
}

fn try_excesses() {
    let mut it = Harness::new();
    for (script, complaint) in [
        ("local t = {} t[1] = t return t", "128 levels"),
        ("return ('a'):rep(1e4):match(('a?'):rep(1e4))", "pattern too complex"),
        ("local function f() return (('a'):gsub('a', f)) end f()", "stack overflow"),
        ("local function f() coroutine.wrap(f)() end f()", "stack overflow"),
        ("return cmsgpack.unpack(('\\145'):rep(1e5))", "Too many nested"),
        ("return cmsgpack.unpack(('\\1'):rep(1e5))", "stack overflow"),
        ("return cmsgpack.unpack('\\129\\192\\1')", "table index is nil"),
        ("return struct.unpack(('b'):rep(1e5), ('a'):rep(1e5))", "stack overflow"),
        ("return unpack({}, -2^31, 2^31 - 1)", "out of bounds"),
        ("table.insert({}, -2^31 + 2, 1)", "out of bounds"),
        ("local s, t = (' '):rep(1e6), {} for i = 1, 999 do t[i] = s end math.max(unpack(t))", "256 MiB"),
        ("redis.call('set', ('k'):rep(1e5), 'v')", "key exceeds the limit"),
        (
            "local s, t = ('0'):rep(2^24), {} for i = 1, 7000 do t[i] = s end redis.call('zadd', 'k', unpack(t))",
            "request exceeds the limit",
        ),
        ("\x1bLuaQ", "binary chunk"),
        (&" ".repeat((16 << 20) + 1), "16 MiB"),
    ] {
        assert_stopped(&mut it, script, complaint);
    }
}

#[test]
fn a_script_leaves_nothing_for_the_next() {
    let mut it = Harness::new();
    it.eval("redis.setresp(3) cjson.encode_number_precision(2) collectgarbage('stop') ARGV[1] = 1");
    assert_eq!(
        it.eval("return {redis.call('get', 'k') == false, cjson.encode(1.25), #ARGV}"),
        "*3 :1 $4 1.25 :0"
    );
    it.eval("return {'a longer text', {'another'}}");
    assert_eq!(it.eval("return {'b', '', 'c'}"), "*3 $1 b $0  $1 c");
    assert_eq!(it.eval("for i = 1, 4000 do local s = ('x'):rep(1e5) .. i end return 1"), ":1");
}
