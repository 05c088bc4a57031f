//! History and restores, on a fake disk and a virtual clock.

use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};

use zedline::database::Database;
use zedline::journal::log::Commit;
use zedline::journal::{Disk, DiskFile, Recovery, Room, Source, new_directory, rewind};

use crate::fake_disk::{FakeDisk, Fault};
use crate::node::{Node, dump};
use crate::rig::{Rig, restored};

fn data_after(commands: &str) -> Result<Vec<u8>, String> {
    let mut node = Node::new(0);
    node.send(commands);
    Ok(node.dump())
}

/// `n` becomes 1, 2 and 3 at the times 10, 20 and 30, with a snapshot 5 ms after each.
fn count_to_three() -> (FakeDisk, Rig) {
    let disk = FakeDisk::new(0);
    let mut rig = Rig::start(&disk);
    for time_ms in [10, 20, 30] {
        rig.run(time_ms, "INCR n");
        rig.save(time_ms + 5).unwrap();
    }
    (disk, rig)
}

#[test]
fn pruning_keeps_every_time_that_is_asked_for_and_no_older_span() {
    for (since_ms, start_ms) in [(14, 10), (15, 15), (24, 15), (34, 25), (35, 35)] {
        let (disk, rig) = count_to_three();
        rig.log.spare().history().prune(since_ms, u64::MAX);
        assert_eq!(Rig::start(&disk).log.history_start_ms(), Some(start_ms));
        assert_eq!(restored(&disk, since_ms), data_after(&format!("SET n {}", since_ms / 10)));
        assert!(restored(&disk, start_ms - 1).unwrap_err().contains("history reaches back to"));
    }
}

#[test]
fn history_beyond_its_share_goes_oldest_first() {
    let (disk, rig) = count_to_three();
    let history = rig.log.spare().history();
    let old_files = disk.list().unwrap().into_iter().filter(|name| name.ends_with(".history"));
    assert_eq!(history.bytes(), old_files.map(|name| disk.get(&name).len() as u64).sum::<u64>());
    history.prune(0, history.bytes() - 1);
    assert_eq!(rig.log.history_start_ms(), Some(15));
}

#[test]
fn no_later_write_is_restored_when_the_clock_was_set_back() {
    for (saves, restarts) in [(false, false), (true, false), (true, true)] {
        let (disk, mut rig) = count_to_three();
        rig.run(100, "FLUSHALL");
        rig.run(50, "SET after 1");
        if restarts {
            rig = Rig::start(&disk);
        }
        for time_ms in [60, 70].into_iter().filter(|_| saves) {
            rig.save(time_ms).unwrap();
        }
        assert_eq!(restored(&disk, 99), data_after("SET n 3"));
        assert!(rewind(&disk, 99, 80, &mut Database::default()).unwrap().has_clock_stepped_back);
        assert_eq!(restored(&disk, 100), data_after("SET after 1"));
    }
}

#[test]
fn a_replica_is_restored_on_either_side_of_a_snapshot_from_its_primary_but_not_in_between() {
    let ((disk, mut rig), mut primary) = (count_to_three(), Node::new(90));
    rig.run(40, "INCR n");
    primary.send("SET n 70");
    rig.install(&mut primary, 2);
    rig.run(95, "INCR n");
    for (until_ms, n) in [(39, 3), (40, 4), (90, 70), (95, 71)] {
        assert_eq!(restored(&disk, until_ms), data_after(&format!("SET n {n}")));
    }
    let refusal = restored(&disk, 60).unwrap_err();
    assert!(refusal.contains("00:00.040Z") && refusal.contains("00:00.090Z"), "{refusal}");
}

#[test]
fn records_that_span_or_exceed_the_reading_window_are_restored() {
    let disk = FakeDisk::new(0);
    let (mut rig, mut expected) = (Rig::start(&disk), Vec::new());
    for (time_ms, megabytes) in (1..).zip([3, 2, 9, 0]) {
        rig.run(time_ms, &format!("SET k {time_ms}{}", "\0".repeat(megabytes << 20)));
        expected.push(rig.node.dump());
    }
    (1..).zip(expected).for_each(|(time_ms, data)| assert!(restored(&disk, time_ms) == Ok(data)));
}

#[test]
fn damage_stops_a_restore_only_if_it_comes_before_the_time() {
    let disk = FakeDisk::new(0);
    let mut rig = Rig::start(&disk);
    (1..=3).for_each(|time_ms| _ = rig.run(time_ms, "INCR n"));
    let mut log = disk.get("0000000001.log");
    log[rig.log.position() as usize - 5] ^= 1;
    disk.put("0000000001.log", &log).unwrap();
    assert_eq!(restored(&disk, 1), data_after("SET n 1"));
    assert!(restored(&disk, 3).unwrap_err().contains("record 3 fails its checksum"));
}

#[test]
fn a_directory_with_nothing_but_history_is_restored_and_not_started() {
    let (disk, _) = count_to_three();
    ["0000000004.snapshot", "0000000004.log"].iter().for_each(|name| disk.remove(name).unwrap());
    let refusal = Recovery::resume(disk.shared(), &mut Database::default(), Commit::Synced).err().unwrap();
    assert!(refusal.to_string().contains("its snapshot and log are gone"));
    assert_eq!(restored(&disk, 30), data_after("SET n 3"));
}

/// A directory whose server acts just before a restore's `countdown`th look at it.
struct Busy<F> {
    disk: FakeDisk,
    countdown: Mutex<(usize, Option<F>)>,
}

impl<F: FnOnce()> Busy<F> {
    fn look(&self) -> &FakeDisk {
        let (left, act) = &mut *self.countdown.lock().unwrap();
        act.take_if(|_| *left == 0).into_iter().for_each(|act| act());
        *left = left.saturating_sub(1);
        &self.disk
    }
}

impl<F: FnOnce() + Send> Disk for Busy<F> {
    fn path(&self) -> &Path {
        self.disk.path()
    }
    fn list(&self) -> io::Result<Vec<String>> {
        self.look().list()
    }
    fn source(&self, name: &str) -> io::Result<Arc<dyn Source>> {
        self.look().source(name)
    }
    fn room(&self) -> io::Result<Room> {
        self.disk.room()
    }
    fn create(&self, _: &str) -> io::Result<Arc<dyn DiskFile>> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }
    fn open(&self, name: &str) -> io::Result<Arc<dyn DiskFile>> {
        self.create(name)
    }
    fn rename(&self, _: &Path, to: &str) -> io::Result<()> {
        self.create(to).map(drop)
    }
    fn remove(&self, name: &str) -> io::Result<()> {
        self.create(name).map(drop)
    }
    fn sync(&self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_server_that_saves_and_prunes_meanwhile_never_makes_a_restore_wrong() {
    for (until_ms, max_history_bytes) in [(20, u64::MAX), (20, 0), (45, u64::MAX), (45, 0)] {
        for looks in 0.. {
            let (disk, mut rig) = count_to_three();
            rig.run(40, "INCR n");
            let act = move || {
                rig.save(50).unwrap();
                rig.run(55, "INCR n");
                rig.log.spare().history().prune(0, max_history_bytes);
            };
            let busy = Busy { disk, countdown: Mutex::new((looks, Some(act))) };
            match restored(&busy, until_ms) {
                Err(refusal) => {
                    assert!(max_history_bytes == 0 && refusal.contains("reaches back"), "{refusal}")
                }
                data => {
                    assert_eq!(data, data_after(&format!("SET n {}", until_ms / 10)), "after {looks} looks")
                }
            }
            if busy.countdown.lock().unwrap().1.is_some() {
                break;
            }
        }
    }
}

#[test]
fn an_interrupted_restore_leaves_no_directory_that_starts_with_other_data() {
    let mut source = Database::default();
    rewind(&count_to_three().0, 20, 99, &mut source).unwrap();
    let mut fill =
        |disk: &FakeDisk| new_directory::fill(disk.shared(), &mut source, Database::captures, 2, 99);
    let (whole, faults) = (FakeDisk::new(0), [Fault::Kill, Fault::PowerLoss, Fault::Io, Fault::Full]);
    fill(&whole).unwrap();
    let operations = whole.state().operations;
    for (seed, (operation, fault)) in (0..).zip((0..operations).flat_map(|at| faults.map(|it| (at, it)))) {
        let disk = FakeDisk::new(seed);
        disk.state().fuse = Some((fault, operation));
        let is_done = fill(&disk).is_ok();
        disk.state().lose_power();
        disk.state().struck = None;
        disk.state().foreign_bytes = 0;
        let start = || {
            let mut database = Database::default();
            Recovery::read(&disk, &mut database)
                .map(|_| dump(database.keyspace()))
                .map_err(|it| it.to_string())
        };
        if disk.list().unwrap().is_empty() || start().is_err_and(|text| text.contains("has not finished")) {
            assert!(!is_done);
            fill(&disk).unwrap();
        }
        assert_eq!(start(), data_after("SET n 2"), "{fault:?} at operation {operation}");
    }
}
