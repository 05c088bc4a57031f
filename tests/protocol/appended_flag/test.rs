//! Runs in a copy of the crate whose `Zcard` has gained the optional flag `exact`. `.ci/steps/schema-evolution`
//! makes that copy.

use bumpalo::Bump;
use zedline::protocol::limits::SizeLimit;
use zedline::protocol::{Read, Request};
use zedline::sbe::message::SCHEMA_VERSION;
use zedline::sbe::{Frame, decode_request, encode_request};

fn encoded(exact: Option<bool>) -> Vec<u8> {
    let mut frame = Vec::new();
    encode_request(&Request::Read(Read::Card { key: b"board", exact }), 7, &mut frame).unwrap();
    frame
}

#[track_caller]
fn assert_means(frame: &[u8], exact: Option<bool>) {
    let (frame, scratch) = (Frame::parse(frame, &SizeLimit::NONE).unwrap().unwrap(), Bump::new());
    assert!(!frame.has_unknown_fields());
    assert_eq!(decode_request(&frame, &scratch), Ok(&Request::Read(Read::Card { key: b"board", exact })));
}

#[test]
fn the_flag_travels_in_all_three_states() {
    [None, Some(false), Some(true)].into_iter().for_each(|exact| assert_means(&encoded(exact), exact));
}

#[test]
fn a_frame_of_the_earlier_version_lacks_it() {
    let mut frame = encoded(Some(true));
    frame.remove(22);
    (frame[3], frame[6]) = (frame[3] - 1, frame[6] - 1);
    frame[12..14].copy_from_slice(&(SCHEMA_VERSION - 1).to_le_bytes());
    assert_means(&frame, None);
}
