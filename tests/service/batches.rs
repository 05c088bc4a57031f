//! Several clients' input in one event.

use zedline::gateway::RespVersion;
use zedline::service::{ClientId, Input, Peer, Protocol};

use crate::harness::{START_MS, World};

/// Runs each text as one client's input until nothing more can run, and returns the clients' output.
fn run_together(world: &mut World, texts: &[String]) -> Vec<String> {
    let mut connect = |_| world.service.handle_connect(Protocol::Resp(RespVersion::Two), Peer::default(), 0);
    let clients: Vec<ClientId> = texts.iter().map(&mut connect).collect();
    let mut inputs: Vec<_> =
        clients.iter().zip(texts).map(|(&id, text)| Input::new(id, text.as_bytes())).collect();
    world.service.handle_inputs(&mut inputs, START_MS);
    world.service.handle_committed(world.service.sequence());
    clients
        .iter()
        .map(|&client| String::from_utf8_lossy(world.service.output(client)).replace("\r\n", " "))
        .collect()
}

#[test]
fn each_client_gets_its_turn_in_order_and_all_share_one_record() {
    let (mut world, mut total) = (World::default(), 0);
    let depths: Vec<usize> = (0..100).map(|client| [1, 1, 16, 0, 70][client % 5]).collect();
    let texts: Vec<String> = depths.iter().map(|&depth| "INCR n\r\n".repeat(depth) + "INC").collect();
    for (output, depth) in run_together(&mut world, &texts).iter().zip(depths) {
        assert_eq!(*output, (total + 1..=total + depth).map(|n| format!(":{n} ")).collect::<String>());
        total += depth;
    }
    assert_eq!(world.record_count(), 1);
    world.assert_replays();
}

#[test]
fn a_client_that_an_earlier_one_closes_runs_nothing_and_one_that_waits_is_served() {
    let texts =
        ["BZPOPMIN k 0\nPING\n", "CLIENT KILL ID 3\n", "SET doomed 1\n", "ZADD k 1 a\nEXISTS doomed\n"];
    let outputs = run_together(&mut World::default(), &texts.map(String::from));
    assert_eq!(outputs, ["*3 $1 k $1 a $1 1 ", ":1 ", "", ":1 :0 "]);
}
