//! The same replies as Redis gives.

use zedline::script::Digest;

use crate::harness::flatten;
use crate::support::{Resp, Server};

fn cases() -> Vec<(String, &'static str)> {
    let lines = include_str!("cases.txt").lines().filter(|line| !line.is_empty() && !line.starts_with("# "));
    lines.collect::<Vec<_>>().chunks(2).map(|case| (case[0].replace('¶', "\n"), case[1].trim())).collect()
}

fn reply(connection: &mut Resp, script: &str) -> String {
    connection.run("FLUSHALL");
    let reply = flatten(&connection.call(&["EVAL", script, "1", "k", "v"]));
    reply.replace(&Digest::of(script.as_bytes()).to_string(), "SHA")
}

#[test]
fn scripts_get_the_recorded_replies() {
    let server = Server::start(&[]);
    let mut connection = server.connect();
    let wrong = cases().into_iter().filter_map(|(script, expected)| {
        let got = reply(&mut connection, &script);
        (got != expected).then(|| format!("{script}\n  expected {expected}\n       got {got}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

fn with_both(test: impl FnOnce(&mut Resp, &mut Resp)) {
    let dir = tempfile::tempdir().unwrap();
    let (ours, redis) = (Server::start(&[]), Server::start_peer("redis", dir.path(), &[]));
    test(&mut ours.connect(), &mut redis.connect());
}

#[test]
#[ignore = "needs Redis"]
fn scripts_reply_as_on_redis_in_both_protocols() {
    with_both(|ours, redis| {
        for hello in ["HELLO 2", "HELLO 3"] {
            ours.run(hello);
            redis.run(hello);
            for (script, _) in cases() {
                assert_eq!(reply(ours, &script), reply(redis, &script), "{hello}: {script}");
            }
        }
    });
}

/// Runs `script` on both servers, with random arguments made of these pieces.
fn compare_on_random_texts(script: &str, pieces: &[&str]) {
    with_both(|ours, redis| {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let text = |pieces: &&str| {
                let pieces: Vec<&str> = pieces.split('|').collect();
                (0..random.usize(0..7)).map(|_| pieces[random.usize(..pieces.len())]).collect()
            };
            let arguments: Vec<String> = pieces.iter().map(text).collect();
            let words = [vec!["EVAL".into(), script.into(), "0".into()], arguments.clone()].concat();
            assert_eq!(flatten(&ours.call(&words)), flatten(&redis.call(&words)), "{arguments:?}");
        }
    });
}

#[test]
#[ignore = "needs Redis"]
fn random_patterns_match_as_on_redis() {
    let script = "local s, p, r = unpack(ARGV)
        local function all() local t = {} for a, b in s:gmatch(p) do t[#t + 1] = {a, b} end return t end
        return {{pcall(string.find, s, p)}, {pcall(string.match, s, p, -3)}, {pcall(string.gsub, s, p, r)},
                {pcall(all)}}";
    let pattern = "a|b|.|%a|%D|%s|[ab]|[^a]|[a-c%d]|[|]|*|+|-|?|(|)|()|(.)|(a*)|^|$|%1|%b()|%f[a]|%";
    compare_on_random_texts(script, &["a|a|b|1| |(|)|-|]|^", pattern, "x|%0|%1|%%"]);
}

#[test]
#[ignore = "needs Redis"]
fn random_json_decodes_as_on_redis() {
    let script = "local ok, value = pcall(cjson.decode, ARGV[1]) return ok and cjson.encode(value) or value";
    compare_on_random_texts(script, &[r#"[|]|{|}|,|:|"a":|"\n"|"|1 |-2.5e3 |null |true | "#]);
}

#[test]
#[ignore = "needs Redis"]
fn random_layouts_pack_as_on_redis() {
    let script = "local packed = struct.pack(ARGV[1], 1, -2, 300, -70000, 5, 6)
        return {{packed:byte(1, -1)}, {pcall(struct.size, ARGV[1])}, {struct.unpack(ARGV[1], packed)}}";
    compare_on_random_texts(script, &["b|B|h|H|l|i|I2|i3|f|d|x|c|s|<|>|!|!2| "]);
}
