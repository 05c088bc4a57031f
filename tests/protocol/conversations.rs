//! Replays what version-1 clients sent, and reads the replies as such a client would.
//!
//! In a recording, `>` starts a frame from the client and `<` one from the server, in hex. After `~` only the
//! kind of reply must match, as for a clock or a size in memory. `python/record.py` writes recordings.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::LazyLock;
use std::time::Duration;

use zedline::codegen::model::{Record, Schema};

use crate::support::Server;

static SCHEMA: LazyLock<Schema> = LazyLock::new(|| Schema::parse(crate::VERSION_1).unwrap());

/// What a server is free to choose.
const UNSPECIFIED: [&str; 3] = ["ErrorReply.text", "HelloReply.clientId", "HelloReply.serverVersion"];

fn recordings() -> Vec<(String, String)> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/conversations/v1");
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| path.extension().is_some_and(|extension| extension == "txt"));
    paths.map(|path| (path.display().to_string(), std::fs::read_to_string(path).unwrap())).collect()
}

/// Each frame with its line number and its mark.
fn frames(recording: &str) -> impl Iterator<Item = (usize, &str, Vec<u8>)> {
    recording.lines().zip(1..).filter(|(line, _)| line.starts_with(['>', '<', '~'])).map(|(line, number)| {
        let (mark, hex) = line.split_once(' ').unwrap();
        let byte = |at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
        (number, mark, (0..hex.len()).step_by(2).map(byte).collect())
    })
}

fn take<'a>(bytes: &mut &'a [u8], count: usize) -> &'a [u8] {
    bytes.split_off(..count).expect("the frame is cut short")
}

fn take_number(bytes: &mut &[u8], width: usize) -> usize {
    take(bytes, width).iter().rfold(0, |number, &byte| number << 8 | usize::from(byte))
}

/// A frame's message name, followed by each member that version 1 knows.
fn meaning(mut frame: &[u8]) -> Vec<String> {
    assert_eq!(take(&mut frame, 6)[4..], [0xEB, 0x50]);
    let [block_length, template_id, schema_id, _version] = [2; 4].map(|width| take_number(&mut frame, width));
    assert_eq!(schema_id, usize::from(SCHEMA.id));
    let message = SCHEMA.messages.iter().find(|message| usize::from(message.template_id) == template_id);
    let record = &message.expect("version 1 does not know the message").record;
    let mut members = vec![record.label.name.clone()];
    read_record(record, block_length, &mut frame, &mut members);
    assert!(frame.is_empty(), "version 1 cannot read all of {}", record.label.name);
    members.retain(|member| !UNSPECIFIED.iter().any(|name| member.starts_with(name)));
    members
}

fn read_record(record: &Record, block_length: usize, bytes: &mut &[u8], members: &mut Vec<String>) {
    let (owner, mut block) = (&record.label.name, take(bytes, block_length));
    for field in &record.fields {
        let raw = take_number(&mut block, field.size());
        // Every NaN means the same.
        let is_double = matches!(field.type_name.as_str(), "Score" | "double");
        let value = if is_double { f64::from_bits(raw as u64).to_string() } else { raw.to_string() };
        members.push(format!("{owner}.{} = {value}", field.label.name));
    }
    for group in &record.groups {
        let [entry_length, count] = [2, 4].map(|width| take_number(bytes, width));
        (0..count).for_each(|_| read_record(group, entry_length, bytes, members));
    }
    for data in &record.data {
        let length = take_number(bytes, 4);
        members.push(format!("{owner}.{} = {}", data.name, take(bytes, length).escape_ascii()));
    }
}

fn read_frame(stream: &mut TcpStream) -> Vec<u8> {
    let mut frame = vec![0; 4];
    stream.read_exact(&mut frame).unwrap();
    frame.resize(u32::from_be_bytes(frame[..].try_into().unwrap()) as usize, 0);
    stream.read_exact(&mut frame[4..]).unwrap();
    frame
}

#[test]
fn recorded_requests_get_replies_that_mean_the_same() {
    for (name, recording) in recordings() {
        let server = Server::start(&[]);
        let mut stream = TcpStream::connect(&server.sbe).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        for (line, mark, frame) in frames(&recording) {
            match mark {
                ">" => stream.write_all(&frame).unwrap(),
                "<" => assert_eq!(meaning(&read_frame(&mut stream)), meaning(&frame), "{name}:{line}"),
                _ => {
                    assert_eq!(meaning(&read_frame(&mut stream))[..2], meaning(&frame)[..2], "{name}:{line}")
                }
            }
        }
    }
}

#[test]
fn the_recordings_hold_every_message_of_a_lone_server_on_tcp() {
    let recordings = recordings();
    let frames = recordings.iter().flat_map(|(_, recording)| frames(recording));
    let recorded: BTreeSet<String> = frames.map(|(.., frame)| meaning(&frame).remove(0)).collect();
    let names = SCHEMA.messages.iter().map(|message| message.record.label.name.as_str());
    let missing: Vec<&str> = names.filter(|&name| !recorded.contains(name)).collect();
    assert_eq!(missing, ["RingHello", "SlotMap", "RedirectReply", "SlotMapReply"]);
}

#[test]
fn an_appended_field_leaves_the_meaning_alone_and_another_value_does_not() {
    let score_reply = |block: &[&[u8]]| {
        let block = block.concat();
        let header = [block.len() as u16, 1006, SCHEMA.id, 2].map(u16::to_le_bytes);
        meaning(&[&[0, 0, 0, 14 + block.len() as u8, 0xEB, 0x50], header.as_flattened(), &block].concat())
    };
    let (id, score) = (7_u64.to_le_bytes(), 1.5_f64.to_le_bytes());
    assert_eq!(
        score_reply(&[&id, &score, b"new"]),
        ["ScoreReply", "ScoreReply.correlationId = 7", "ScoreReply.score = 1.5"]
    );
    assert_ne!(score_reply(&[&id, &2.5_f64.to_le_bytes()]), score_reply(&[&id, &score]));
}
