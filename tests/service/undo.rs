//! Any writes can be undone: random commands in a script that is then stopped.

use std::sync::Arc;

use parking_lot::Mutex;
use zedline::engine::Digest;

use crate::harness::{Command, Generator, Wire, World, may_wait_past};

/// Runs the commands in its arguments, each after its number of words, and then meets a limit.
const RUN_AND_STOP: &str = "local at = 1
    while at <= #ARGV do
        local words = tonumber(ARGV[at])
        redis.pcall(unpack(ARGV, at + 1, at + words))
        at = at + words + 1
    end
    redis.call('get', ('x'):rep(2^17))";

fn stopped_script(commands: Vec<Command>) -> Command {
    let counted =
        commands.into_iter().flat_map(|words| [vec![words.len().to_string().into()], words].concat());
    ["EVAL", RUN_AND_STOP, "0"].map(Vec::from).into_iter().chain(counted).collect()
}

#[test]
fn a_stopped_script_leaves_the_data_and_the_log_as_they_were() {
    for (seed, members) in [(1, 6), (2, 6), (3, 300), (4, 3000)] {
        let (mut world, mut generator) = (World::default(), Generator::new(seed, members));
        let client = world.connect(Wire::Resp3);
        let (captured, mut expected) = (Arc::new(Mutex::new(Digest::default())), 0);
        for round in 0..150 {
            let mut commands: Vec<Command> = (0..12).map(|_| generator.command()).collect();
            commands.push(generator.expand("PEXPIRE key 1|20|90"));
            commands.retain(|words| !may_wait_past(words, 0));
            let undone = commands.split_off(generator.random.usize(..=commands.len()));
            commands.iter().for_each(|words| _ = world.call(client, words));
            world.now_ms += generator.random.i64(0..9);
            // A capture that runs meanwhile must not be disturbed either.
            if !world.service.keyspace().is_capturing() {
                assert_eq!(std::mem::take(&mut *captured.lock()).value(), expected);
                let sink = Arc::clone(&captured);
                expected = world.service.keyspace().digest();
                world.service.captures().begin(Arc::new(move |piece| sink.lock().add(piece)));
            }
            let before = (world.data(), world.service.keyspace().digest(), world.record_count());
            assert!(world.call(client, &stopped_script(undone)).to_string().contains("limit of 64 KiB"));
            let after = (world.data(), world.service.keyspace().digest(), world.record_count());
            assert!(after == before, "seed {seed}, round {round}");
            world.service.captures().advance(200);
        }
        world.assert_replays();
    }
}

#[test]
fn a_hash_gets_its_order_back() {
    let mut world = World::default();
    let client = world.connect(Wire::Resp3);
    world.run(client, "HSET h a 1 b 2 c 3");
    let commands =
        ["HDEL h a", "HSET h a 9 d 4", "HDEL h b c a d", "HSET h c 7"].map(crate::harness::words_of);
    assert!(world.call(client, &stopped_script(commands.into())).is_error());
    assert_eq!(world.run(client, "HGETALL h"), world.run(client, "HSET same a 1 b 2 c 3; HGETALL same")[3..]);
}
