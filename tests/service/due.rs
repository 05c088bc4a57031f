//! ZL.POPDUE's timing.

use std::collections::BTreeMap;

use crate::harness::{START_MS, Wire, World, on_both_protocols};

#[test]
fn a_worker_sleeps_until_the_earliest_entry_and_an_earlier_one_shortens_the_wait() {
    on_both_protocols(|world, wire| {
        let [producer, worker] = [wire; 2].map(|wire| world.connect(wire));
        let [soon, late] = [200, 60_000].map(|ms| START_MS + ms);
        world.check(producer, &format!("ZADD q {late} late inf never => 2"));
        world.send(worker, "ZL.POPDUE q COUNT 9 BLOCK 0; ZL.POPDUE q BLOCK 0; ZL.POPDUE q BLOCK 0");
        world.check(producer, &format!("ZADD q {}.5 soon => 1", soon - 1));
        for (wait_ms, reply) in
            [(200, format!("[[soon {}.5]]", soon - 1)), (59_800, format!("[[late {late}]]"))]
        {
            assert_eq!((world.advance(wait_ms - 1), world.read(worker)), (0, String::new()));
            assert_eq!((world.advance(1), world.read(worker)), (1, reply));
        }
        assert_eq!(world.advance(1 << 50), 0);
        world.check(producer, "ZADD q 5 overdue => 1");
        assert_eq!(world.read(worker), "[[overdue 5]]");
    });
}

#[test]
fn an_entry_that_is_removed_postponed_or_expired_is_not_handed_out() {
    for change in ["ZREM q job", "ZINCRBY q 5000 job", "PEXPIRE q 10", "SET q text", "RENAME q elsewhere"] {
        on_both_protocols(|world, wire| {
            let [producer, worker] = [wire; 2].map(|wire| world.connect(wire));
            world.send(worker, "ZL.POPDUE q BLOCK 1000");
            world.run(producer, &format!("ZADD q {} job; {change}", START_MS + 100));
            world.advance(1000);
            assert_eq!(world.read(worker), "", "{change}");
            world.advance(1);
            assert_eq!(world.read(worker), "[]", "{change}");
        });
    }
}

#[test]
fn a_lease_comes_due_again_unless_it_is_acknowledged() {
    on_both_protocols(|world, wire| {
        let worker = world.connect(wire);
        let due = START_MS + 500;
        world.check(
            worker,
            "ZADD q 1 a 2 b; ZL.POPDUE q COUNT 5 LEASE 500; ZL.POPDUE q => 2; [[a 1] [b 2]]; []",
        );
        world.check(worker, "ZREM q a; ZL.POPDUE q COUNT 5 LEASE 70 BLOCK 0 => 1");
        world.advance(500);
        world.check(worker, &format!("ZSCORE q b => [[b {due}]]; {}", due + 70));
    });
}

#[test]
fn a_worker_that_waits_for_a_due_entry_does_not_hold_up_one_that_takes_any() {
    on_both_protocols(|world, wire| {
        let [producer, patient, eager] = [wire; 3].map(|wire| world.connect(wire));
        world.send(patient, "ZL.POPDUE q BLOCK 0");
        world.send(eager, "BZPOPMIN q 0; BZPOPMIN q 0");
        world.check(producer, "ZADD q inf later; ZADD q 1 now => 1; 1");
        assert_eq!([patient, eager].map(|client| world.read(client)), ["[[now 1]]", "[q later inf]"]);
    });
}

#[test]
fn among_many_workers_an_entry_goes_to_one_for_each_lease() {
    let (mut world, mut random) = (World::default(), fastrand::Rng::with_seed(1));
    let workers =
        [Wire::Resp3, Wire::Sbe].repeat(4).into_iter().map(|wire| world.connect(wire)).collect::<Vec<_>>();
    let mut due: BTreeMap<_, _> =
        (0..120).map(|job| (format!("job{job}"), START_MS + random.i64(1..300))).collect();
    let (producer, take) = (world.connect(Wire::Sbe), "ZL.POPDUE q COUNT 2 LEASE 40 BLOCK 0");
    workers.iter().for_each(|&worker| world.send(worker, take));
    due.iter().for_each(|(job, at_ms)| world.check(producer, &format!("ZADD q {at_ms} {job} => 1")));
    while !due.is_empty() {
        world.advance(1);
        for &worker in &workers {
            while let Some(reply) = world.receive(worker).pop() {
                for job in reply.items.iter().map(|entry| entry.items[0].to_string()) {
                    assert_eq!(due.insert(job.clone(), world.now_ms + 40), Some(world.now_ms), "{job}");
                    if random.bool() {
                        world.check(producer, &format!("ZREM q {job} => 1"));
                        due.remove(&job);
                    }
                }
                world.send(worker, take);
            }
        }
        assert!(due.values().all(|&at_ms| at_ms > world.now_ms));
    }
    world.assert_replays();
}
