//! A replica, like recovery, refuses a record that it does not wholly understand.

use zedline::protocol::ErrorCode;
use zedline::sbe::message::SCHEMA_VERSION;

use crate::harness::{START_MS, Wire, World, encode_sbe, words_of};

fn frame(command: &str) -> Vec<u8> {
    encode_sbe(&words_of(command)).unwrap()
}

/// The frame with one more byte of fixed fields, from a server with this version of the schema.
fn with_a_new_field(mut frame: Vec<u8>, version: u16) -> Vec<u8> {
    frame.insert(14 + usize::from(frame[6]), 1);
    (frame[3], frame[6]) = (frame[3] + 1, frame[6] + 1);
    frame[12..14].copy_from_slice(&version.to_le_bytes());
    frame
}

#[test]
fn a_record_of_a_later_schema_is_refused_whole_and_names_the_version() {
    let mut replica = World::default();
    let record = [frame("INCR n"), with_a_new_field(frame("ZADD k 1 a"), SCHEMA_VERSION + 1)].concat();
    let error = replica.service.handle_record(1, START_MS, &record).unwrap_err();
    assert_eq!(error.code, ErrorCode::UnsupportedVersion);
    assert!(error.text.contains(&format!("version {} of the schema", SCHEMA_VERSION + 1)), "{error}");
    assert_eq!((replica.data().len(), replica.service.sequence()), (0, 0));
}

#[test]
fn a_field_that_its_version_lacks_is_refused_in_a_record_but_not_from_a_client() {
    let mut world = World::default();
    let longer = with_a_new_field(frame("ZADD k 1 a"), SCHEMA_VERSION);
    assert!(world.service.handle_record(1, START_MS, &longer).is_err());
    let client = world.connect(Wire::Sbe);
    world.send_bytes(client, &longer);
    assert_eq!(world.read(client), "1");
    world.assert_replays();
}

#[test]
fn a_write_that_fails_only_on_replay_is_refused() {
    let mut replica = World::default();
    replica.service.handle_record(1, START_MS, &frame("SET k text")).unwrap();
    let error = replica.service.handle_record(2, START_MS, &frame("ZADD k 1 a")).unwrap_err();
    assert!(error.text.contains("WRONGTYPE"), "{error}");
    assert_eq!(replica.service.sequence(), 1);
}

#[test]
fn a_write_that_failed_after_it_deleted_an_expired_key_replays() {
    let mut world = World::default();
    let client = world.connect(Wire::Resp3);
    world.check(client, "SET k v PX 1 => OK");
    world.now_ms += 5;
    world.check(client, "RENAME k other => ERR no such key");
    assert_eq!(world.record_count(), 2);
    world.assert_replays();
}
