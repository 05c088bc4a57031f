//! What a server can still do on a fake disk that is full.

use zedline::journal::{Disk, Usage};

use crate::fake_disk::FakeDisk;
use crate::rig::Rig;

fn set(rig: &mut Rig, key: usize) -> bool {
    let reply = rig.run(1, &format!("SET {key} {}", "v".repeat(10_000)));
    assert!(reply == "+OK\r\n" || reply.starts_with("-MISCONF"), "{reply}");
    reply == "+OK\r\n"
}

/// Adds keys from `first` on until one is refused, and returns that.
fn set_until_refused(rig: &mut Rig, first: usize) -> usize {
    (first..).find(|&key| !set(rig, key)).unwrap()
}

#[test]
fn history_is_given_up_before_a_write_is_refused() {
    let disk = FakeDisk::new(0);
    let mut rig = Rig::start(&disk);
    for _ in 0..2 {
        (0..50).for_each(|key| assert!(set(&mut rig, key)));
        rig.save(1).unwrap();
    }
    disk.state().fill();
    let history_bytes = rig.log.spare().history().bytes();
    assert!(!rig.run(1, &format!("SET huge {}", "v".repeat(4 << 20))).contains("OK"));
    assert_eq!(rig.log.spare().history().bytes(), history_bytes, "it went for a write that could never fit");
    assert!(set_until_refused(&mut rig, 0) > 140);
    assert_eq!(rig.log.spare().history().bytes(), 0);
}

#[test]
fn removals_and_then_a_snapshot_work_on_a_full_disk_also_after_a_restart() {
    for restarts in [false, true] {
        let disk = FakeDisk::new(0);
        let mut rig = Rig::start(&disk);
        (0..100).for_each(|key| assert!(set(&mut rig, key)));
        disk.state().fill();
        let keys = set_until_refused(&mut rig, 100);
        if restarts {
            drop(rig);
            rig = Rig::start(&disk);
            disk.state().fill();
        }
        assert!(rig.save(1).is_err());
        for key in 5..keys {
            assert_eq!(rig.run(1, &format!("DEL {key} {}", "k".repeat(500))), ":1\r\n");
            assert!(!set(&mut rig, key));
        }
        rig.save(1).unwrap();
        assert!(set(&mut rig, 5));
        assert_eq!(Rig::start(&disk).run(1, "DBSIZE"), ":6\r\n");
    }
}

/// Returns how many keys from `first` on were deleted.
fn delete_until_refused(rig: &mut Rig, first: usize) -> usize {
    (first..).take_while(|key| rig.run(1, &format!("DEL {key} {}", "k".repeat(2000))) == ":1\r\n").count()
}

#[test]
fn removals_and_failed_snapshots_leave_the_end_of_the_reserve_for_a_flush_and_its_snapshot() {
    for restarts in [false, true] {
        let disk = FakeDisk::new(0);
        let mut rig = Rig::start(&disk);
        (0..400).for_each(|key| assert!(set(&mut rig, key)));
        disk.state().fill();
        set_until_refused(&mut rig, 400);
        let mut deleted = 0;
        for _ in 0..3 {
            disk.state().fill();
            deleted += delete_until_refused(&mut rig, deleted);
            assert!(rig.save(1).is_err());
        }
        assert!((50..400).contains(&deleted), "{deleted}");
        if restarts {
            drop(rig);
            rig = Rig::start(&disk);
        }
        disk.state().fill();
        delete_until_refused(&mut rig, deleted);
        assert_eq!(rig.run(1, "FLUSHALL"), "+OK\r\n");
        rig.save(1).unwrap();
        assert!(set(&mut rig, 0));
    }
}

#[test]
fn the_reserve_that_a_failed_snapshot_drew_on_is_taken_back_even_if_it_cannot_be_whole() {
    let disk = FakeDisk::new(0);
    let mut rig = Rig::start(&disk);
    (0..400).for_each(|key| assert!(set(&mut rig, key)));
    disk.state().fill();
    set_until_refused(&mut rig, 400);
    assert_eq!(rig.run(1, &format!("DEL 0 {}", "k".repeat(50_000))), ":1\r\n");
    assert!(rig.save(1).is_err());
    rig.log.plan(Usage::default(), rig.log.position(), disk.room().unwrap()).unwrap();
    disk.state().fill();
    assert!(delete_until_refused(&mut rig, 1) > 50);
}

#[test]
fn the_log_leaves_room_for_the_next_snapshot() {
    let disk = FakeDisk::new(0);
    disk.state().foreign_bytes = 44 << 20;
    let mut rig = Rig::start(&disk);
    let usage = Usage::default();
    rig.log.plan(usage, rig.log.position(), disk.room().unwrap()).unwrap();
    let keys = set_until_refused(&mut rig, 0);
    assert!(keys > 180, "only {keys} keys fitted");
    rig.save(1).unwrap();
}
