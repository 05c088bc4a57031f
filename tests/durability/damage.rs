//! A torn tail is dropped. Any other change to a file is reported, and never read as data.

use zedline::database::Database;
use zedline::journal::log::{self, Commit, Record, seal_records};
use zedline::journal::{Disk, FORMAT, Header, Link, Name, Recovery};
use zedline::sbe::message::SCHEMA_VERSION;

use crate::capture::save;
use crate::fake_disk::FakeDisk;
use crate::node::Node;
use crate::rig::Rig;

const LOG: &str = "0000000001.log";
const SNAPSHOT: &str = "0000000001.snapshot";
pub const WRITES: [&str; 5] = [
    "ZADD z 1 a 2.5 b -3 c",
    "SET s text PX 500",
    "MULTI;HSET h f v g w;ZINCRBY z 2 a;EXEC",
    "ZADD y 7 some-longer-member",
    "ZREM z b",
];

/// A segment as a kill leaves it, without its trailing zeros. Also each record's end offset, with the data after it.
pub fn segment() -> (Vec<u8>, Vec<(usize, Vec<u8>)>) {
    let disk = FakeDisk::new(0);
    let mut rig = Rig::start(&disk);
    let mut ends = vec![(Header::BYTES, Vec::new())];
    for write in WRITES {
        rig.run(0, write);
        ends.push((rig.log.position() as usize, rig.node.dump()));
    }
    (disk.get(LOG)[..ends[WRITES.len()].0].to_vec(), ends)
}

pub fn snapshot() -> Vec<u8> {
    let mut node = Node::new(0);
    WRITES.into_iter().for_each(|write| node.send(write));
    save(&mut node, 5, |_| {})
}

fn read(files: &[(&str, &[u8])]) -> (Recovery, Vec<u8>) {
    let (disk, mut node) = (FakeDisk::new(0), Node::new(0));
    files.iter().for_each(|(name, bytes)| disk.put(name, bytes).unwrap());
    (Recovery::read(&disk, node.service.database_to_recover()).unwrap(), node.dump())
}

fn flips(file: &[u8]) -> impl Iterator<Item = (usize, Vec<u8>)> {
    (0..8 * file.len()).map(|bit| {
        let mut flipped = file.to_vec();
        flipped[bit / 8] ^= 1 << (bit % 8);
        (bit / 8, flipped)
    })
}

#[test]
fn a_log_cut_at_any_byte_keeps_its_whole_records() {
    let (file, ends) = segment();
    for (cut, zeros) in (Header::BYTES..=file.len()).flat_map(|cut| [(cut, 0), (cut, 2000)]) {
        let (recovery, data) = read(&[(LOG, &[&file[..cut], &vec![0; zeros]].concat())]);
        let (end, expected) = ends.iter().rfind(|(end, _)| *end <= cut).unwrap();
        assert!(recovery.damage.is_none() && data == *expected, "cut at {cut}: {recovery:?}");
        assert_eq!(recovery.torn_bytes > 0, cut > *end);
    }
    assert!((0..Header::BYTES).all(|cut| read(&[(LOG, &file[..cut])]).0.damage.is_some()));
}

#[test]
fn any_flipped_bit_of_a_log_is_damage_even_in_its_last_record() {
    let (file, ends) = segment();
    for (at, mut flipped) in flips(&file) {
        flipped.extend_from_slice(&[0; 600]);
        let (recovery, data) = read(&[(LOG, &flipped)]);
        let (start, before) = ends.iter().rfind(|(end, _)| *end <= at).cloned().unwrap_or_default();
        assert_eq!(recovery.damage.map(|damage| damage.flaw.offset), Some(start), "byte {at}");
        assert!(data == before);
    }
}

#[test]
fn zeros_before_a_later_commit_are_damage() {
    let (mut file, ends) = segment();
    file[ends[1].0..ends[WRITES.len() - 1].0].fill(0);
    assert_eq!(read(&[(LOG, &file)]).0.damage.unwrap().flaw.offset, ends[1].0);
}

#[test]
fn stray_bytes_after_the_last_record_are_a_torn_tail() {
    let (recovery, _) = read(&[(LOG, &[segment().0, vec![0x77; 100]].concat())]);
    assert_eq!((recovery.sequence, recovery.torn_bytes, recovery.damage.is_none()), (5, 100, true));
}

#[test]
fn any_flipped_bit_or_cut_of_a_snapshot_is_damage() {
    let file = snapshot();
    assert_eq!(read(&[(SNAPSHOT, &file)]).1, segment().1[WRITES.len()].1);
    let cuts = (0..file.len()).map(|cut| (cut, file[..cut].to_vec()));
    for (at, spoiled) in flips(&file).chain(cuts).chain([(file.len(), [&file[..], &[0]].concat())]) {
        assert!(read(&[(SNAPSHOT, &spoiled)]).0.damage.is_some_and(|it| it.flaw.offset <= at), "byte {at}");
    }
}

#[test]
fn files_that_do_not_join_up_are_damage() {
    let log = segment().0;
    let damaged = |files: &[(&str, &[u8])]| read(files).0.damage.unwrap().name;
    assert_eq!(damaged(&[("0000000002.log", &log)]), Name::Log(1));
    let next_log = |link| Header::of_segment(WRITES.len() as u64, link).encode(log::MAGIC);
    assert_eq!(damaged(&[(LOG, &next_log(Link { snapshot: 1, previous: 0 }))]), Name::Log(1));
    assert_eq!(damaged(&[(LOG, &log), ("0000000002.log", &next_log(Link::default()))]), Name::Log(2));
    assert_eq!(damaged(&[(LOG, &log), ("0000000002.log", &log)]), Name::Log(2));
}

#[test]
fn a_backup_that_is_put_beside_other_data_deletes_neither() {
    let (log, snapshot) = (segment().0, snapshot());
    for (used, backup) in [(LOG, "0000000002.snapshot"), ("0000000003.snapshot", SNAPSHOT)] {
        let disk = FakeDisk::new(0);
        let start = || Recovery::resume(disk.shared(), &mut Database::default(), Commit::Synced).map(drop);
        disk.put(used, if used == LOG { &log } else { &snapshot }).unwrap();
        start().unwrap();
        disk.put(backup, &snapshot).unwrap();
        disk.put("new-log.tmp", &log[..Header::BYTES]).unwrap();
        let files = disk.list().unwrap();
        let refusal = start().unwrap_err().to_string();
        assert!(refusal.contains(&format!("{backup} does not belong")), "{refusal}");
        assert_eq!(disk.list().unwrap(), files);
        disk.remove(backup).unwrap();
        start().unwrap();
    }
}

#[test]
fn a_packed_backup_is_pointed_out_and_a_file_systems_own_folder_is_not() {
    let start_beside = |name| {
        let disk = FakeDisk::new(0);
        disk.put(name, b"").unwrap();
        Recovery::resume(disk.shared(), &mut Database::default(), Commit::Synced).map(drop)
    };
    assert!(start_beside("0000000002.snapshot.gz").unwrap_err().to_string().contains("unpack it"));
    start_beside(".snapshots").unwrap();
}

#[test]
fn a_refused_start_changes_nothing() {
    let (disk, mut file) = (FakeDisk::new(0), segment().0);
    file[100] ^= 1;
    [LOG, "new-snapshot.tmp"].iter().for_each(|name| disk.put(name, &file).unwrap());
    assert!(Recovery::resume(disk.shared(), &mut Database::default(), Commit::Synced).is_err());
    assert_eq!((disk.list().unwrap().len(), disk.get(LOG)), (2, file));
}

#[test]
fn what_a_later_release_wrote_is_refused_and_is_not_called_damage() {
    let (log, ends) = segment();
    let header = Header::decode(&log, log::MAGIC).unwrap();
    let mut frames = log::Reader::new(&log).unwrap().next_record().unwrap().unwrap().1.frames.to_vec();
    frames[12..14].copy_from_slice(&(SCHEMA_VERSION + 1).to_le_bytes());
    let mut later_record = log.clone();
    Record { sequence: ends.len() as u64, time_ms: 0, frames: &frames }.encode(&mut later_record);
    seal_records(&mut later_record[log.len()..], header.salt, 0);
    let later_header = Header { format: FORMAT + 1, ..header };
    let cases = [
        (LOG, later_record, format!("version {}", SCHEMA_VERSION + 1)),
        (LOG, later_header.encode(log::MAGIC), format!("format {}", FORMAT + 1)),
        (SNAPSHOT, later_header.encode(zedline::journal::snapshot::MAGIC), format!("format {}", FORMAT + 1)),
    ];
    for (name, file, needed) in cases {
        let disk = FakeDisk::new(0);
        disk.put(name, &file).unwrap();
        let started = Recovery::resume(disk.shared(), &mut Database::default(), Commit::Synced).map(drop);
        for refusal in [started, Recovery::read(&disk, &mut Database::default()).map(drop)] {
            let text = refusal.unwrap_err().to_string();
            assert!(text.contains("needs a later release") && text.contains(&needed), "{text}");
            assert!(!text.contains("damage") && !text.contains("salvage"), "{text}");
        }
        assert_eq!((disk.list().unwrap().len(), disk.get(name)), (1, file));
    }
}

#[test]
fn files_that_were_just_copied_in_outlast_a_loss_of_power() {
    let (snapshot, (log, ends)) = (snapshot(), segment());
    let link = Link { snapshot: 0, previous: Header::decode(&log, log::MAGIC).unwrap().salt };
    let next_log = Header::of_segment(WRITES.len() as u64, link).encode(log::MAGIC);
    let copies: [&[(&str, &[u8])]; 2] =
        [&[(SNAPSHOT, &snapshot)], &[(LOG, &log), ("0000000002.log", &next_log)]];
    for (seed, files) in (0..32).zip(copies.iter().cycle()) {
        let (disk, mut node) = (FakeDisk::new(seed), Node::new(0));
        files.iter().for_each(|(name, bytes)| disk.create(name).unwrap().write_at(bytes, 0).unwrap());
        Recovery::resume(disk.shared(), &mut Database::default(), Commit::Synced).unwrap();
        disk.state().lose_power();
        let recovery = Recovery::read(&disk, node.service.database_to_recover()).unwrap();
        assert!(
            recovery.damage.is_none() && node.dump() == ends[WRITES.len()].1,
            "seed {seed}: {recovery:?}"
        );
    }
}
