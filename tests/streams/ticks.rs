//! Background work neither spins nor holds the thread.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::Waker;

use zedline::database::{Claim, Journal};
use zedline::protocol::Error;
use zedline::service::Settings;

use crate::harness::{Wire, World};

/// A log that has room only once it is told so.
struct NearlyFull(Arc<AtomicBool>);

impl Journal for NearlyFull {
    fn append(&mut self, _: u64, _: i64, _: &[u8]) {}

    fn reserve(&mut self, _: usize, _: Claim) -> Result<(), Error> {
        if self.0.load(Relaxed) { Ok(()) } else { Err(Error::invalid("the disk is full")) }
    }
}

#[test]
fn expiry_pauses_while_its_deletion_does_not_fit_the_log() {
    let (mut world, has_room) = (World::default(), Arc::new(AtomicBool::new(false)));
    let client = world.connect(Wire::Resp3);
    world.run(client, "SET k v PX 5");
    world.service.set_journal(Some(Box::new(NearlyFull(Arc::clone(&has_room)))), 1);
    world.now_ms += 10;
    world.service.handle_tick(world.now_ms);
    assert!(world.service.poll_next_tick_ms(Waker::noop()) > Some(world.now_ms));
    world.check(client, "EXISTS k; DBSIZE => 0; 1");
    has_room.store(true, Relaxed);
    world.advance(1000);
    world.check(client, "DBSIZE => 0");
}

/// Each look at it takes 50 µs.
fn stopwatch() -> u64 {
    thread_local!(static NOW_NS: Cell<u64> = const { Cell::new(0) });
    NOW_NS.replace(NOW_NS.get() + 50_000)
}

fn deleted_by_tick(world: &mut World) -> usize {
    let before = world.service.keyspace().len();
    world.service.handle_tick(world.now_ms);
    before - world.service.keyspace().len()
}

#[test]
fn a_slice_grows_only_with_the_load_that_it_has_fallen_behind() {
    let mut world = World::with(Settings { stopwatch, ..Settings::default() });
    let client = world.connect(Wire::Resp3);
    (0..3000).for_each(|key| _ = world.run(client, &format!("SET {key} v PX 5")));
    world.now_ms += 10;
    let first = deleted_by_tick(&mut world);
    assert!((1..100).contains(&first), "{first}");
    (0..100).for_each(|_| world.check(client, "PING => PONG"));
    assert!(deleted_by_tick(&mut world) > 5 * first);
}

#[test]
fn load_after_requests_have_caught_up_earns_no_longer_slice() {
    let mut world = World::with(Settings { stopwatch, ..Settings::default() });
    let client = world.connect(Wire::Resp3);
    (0..200).for_each(|key| _ = world.run(client, &format!("SET {key} v PX 5")));
    world.now_ms += 10;
    let first = deleted_by_tick(&mut world);
    (0..3000).for_each(|key| _ = world.run(client, &format!("SET {key} v PX 5")));
    world.now_ms += 10;
    assert_eq!(deleted_by_tick(&mut world), first);
}
