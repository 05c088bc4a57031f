//! A mass expiry is done in slices, whoever asks for it. Work is counted in members removed.

use std::cell::Cell;

use zedline::gateway::RespVersion;
use zedline::service::{ClientId, Input, Peer, Protocol, Settings};

use crate::add_expiring;
use crate::harness::{Client, Tree, Wire, World, encode_resp, words_of};

const MEMBERS: usize = 20_000;
const MAX_SLICE: u64 = 300;

/// Each reading advances it by a millisecond, so that a tick has time for only one round.
fn stopwatch() -> u64 {
    thread_local!(static NOW_NS: Cell<u64> = const { Cell::new(0) });
    NOW_NS.replace(NOW_NS.get() + 1_000_000)
}

fn removed(world: &World) -> u64 {
    world.service.keyspace().stats.expired_members
}

/// All but one member of `k` have just expired.
fn after_mass_expiry() -> (World, Client) {
    let mut world = World::with(Settings { stopwatch, ..Settings::default() });
    let client = world.connect(Wire::Resp3);
    add_expiring(&mut world, client, "k", 0..MEMBERS, 10);
    world.check(client, "ZADD k -1 lasting; ZADD other 1 a => 1; 1");
    world.now_ms += 11;
    (world, client)
}

/// A client whose turns the test gives one by one.
struct Asker {
    id: ClientId,
    input: Vec<u8>,
}

impl Asker {
    fn new(world: &mut World, commands: &str) -> Self {
        let id =
            world.service.handle_connect(Protocol::Resp(RespVersion::Two), Peer::default(), world.now_ms);
        Self { id, input: commands.split("; ").flat_map(|line| encode_resp(&words_of(line))).collect() }
    }

    /// Returns how many members the turn removed.
    fn take_turn(&mut self, world: &mut World) -> u64 {
        let before = removed(world);
        self.input.drain(..world.service.handle_input(self.id, &self.input, world.now_ms).bytes);
        removed(world) - before
    }

    fn last_reply(&self, world: &mut World) -> String {
        world.service.handle_committed(world.service.sequence());
        Tree::parse_all(world.service.output(self.id)).pop().unwrap().to_string()
    }
}

fn assert_sliced(commands: &str, reply: &str) {
    let (mut world, bystander) = after_mass_expiry();
    let mut asker = Asker::new(&mut world, commands);
    while !asker.input.is_empty() {
        assert!(asker.take_turn(&mut world) <= MAX_SLICE, "{commands}");
        let before = removed(&world);
        world.check(bystander, "ZCARD other => 1");
        assert_eq!(removed(&world), before);
        world.now_ms += 1;
    }
    assert_eq!((asker.last_reply(&mut world).as_str(), removed(&world)), (reply, MEMBERS as u64));
}

#[test]
fn a_request_removes_one_slice_in_each_turn() {
    assert_sliced("PING; ZADD k 1 a; ZCARD k", "2");
    assert_sliced("DBSIZE", "2");
    assert_sliced("MULTI; ZCARD other; ZCARD k; EXEC", "[1 1]");
    assert_sliced("EVAL \"return redis.call('zcard', KEYS[1])\" 1 k", "1");
}

#[test]
fn many_clients_that_ask_about_one_key_share_a_slice() {
    let (mut world, _) = after_mass_expiry();
    let askers: Vec<_> = (0..50).map(|_| Asker::new(&mut world, "ZCARD k")).collect();
    while removed(&world) < MEMBERS as u64 {
        let before = removed(&world);
        let mut inputs: Vec<_> = askers.iter().map(|asker| Input::new(asker.id, &asker.input)).collect();
        world.service.handle_inputs(&mut inputs, world.now_ms);
        assert!((1..=MAX_SLICE).contains(&(removed(&world) - before)));
    }
    askers.iter().for_each(|asker| assert_eq!(asker.last_reply(&mut world), "1"));
}

#[test]
fn a_reader_catches_up_with_members_that_keep_expiring() {
    let mut world = World::default();
    let client = world.connect(Wire::Resp3);
    // Between two turns, more expire than a first slice removes.
    (0..100).for_each(|ms| add_expiring(&mut world, client, "k", ms * 600..(ms + 1) * 600, ms as i64 + 1));
    let (mut asker, mut turns) = (Asker::new(&mut world, "ZCARD k"), 0);
    world.now_ms += 1;
    while !asker.input.is_empty() {
        (world.now_ms, turns) = (world.now_ms + 1, turns + 1);
        asker.take_turn(&mut world);
    }
    assert!(turns < 20, "{turns}");
    assert_eq!(asker.last_reply(&mut world), (600 * (100 - turns)).to_string());
}

#[test]
fn the_tick_removes_slices_and_takes_the_keys_in_turn() {
    let (mut world, client) = after_mass_expiry();
    world.check(client, "ZPEXPIRE other 1 MEMBERS 1 a => [1]");
    world.service.handle_tick(world.now_ms);
    world.now_ms += 2;
    (0..2).for_each(|_| world.service.handle_tick(world.now_ms));
    assert!(removed(&world) <= 3 * MAX_SLICE);
    assert_eq!(world.service.keyspace().len(), 1);
    world.advance(0);
    assert_eq!(removed(&world), MEMBERS as u64 + 1);
    world.assert_replays();
}

#[test]
fn a_waiting_move_sweeps_its_destination_in_slices() {
    let (mut world, client) = after_mass_expiry();
    world.now_ms -= 11;
    let mover = world.connect(Wire::Resp3);
    world.check(mover, "BZMOVE source k MIN 0 =>");
    world.now_ms += 11;
    world.check(client, "ZADD source 5 m7 => 1");
    assert!(removed(&world) <= MAX_SLICE);
    world.advance(0);
    assert_eq!(world.read(mover), "[[m7 5]]");
    world.check(client, "ZRANGE k 0 -1 => [lasting m7]");
    world.assert_replays();
}
