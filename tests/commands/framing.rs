//! Finding requests in a stream, however it is cut and whatever is in it.

use bumpalo::Bump;
use redis_protocol::resp2::types::{OwnedFrame, Resp2Frame};
use redis_protocol::{resp2, resp3};
use zedline::gateway::{Scanner, split_words};
use zedline::service::Status;

use crate::harness::torture::{converse, sample};
use crate::harness::{Generator, Wire, World, encode_resp, encode_sbe, may_wait_past, words_of};

#[test]
fn requests_may_be_cut_at_any_byte() {
    let long = format!("ZADD k 2 {}", "b".repeat(120));
    let lines = [
        "ZADD k 1 \"a\\r\\n\" 3 ''",
        &long,
        "MULTI",
        "ZREM k a b c d e f g h i j",
        "EXEC",
        "ZRANK k ''",
        "ZCARD k",
    ];
    let streams = [
        (Wire::Resp2, lines.iter().flat_map(|line| encode_resp(&words_of(line))).collect::<Vec<_>>()),
        (Wire::Resp2, (lines.join("\r\n\r\n*0\r\n") + "\n").into_bytes()),
        (Wire::Sbe, lines.iter().flat_map(|line| encode_sbe(&words_of(line)).unwrap()).collect()),
    ];
    for (wire, stream) in streams {
        let halves = (0..stream.len()).map(|cut| vec![&stream[..cut], &stream[cut..]]);
        for pieces in halves.chain((1..9).map(|size| stream.chunks(size).collect())) {
            let mut world = World::default();
            let client = world.connect(wire);
            pieces.iter().for_each(|piece| world.send_bytes(client, piece));
            assert_eq!(world.read(client), "2; 1; OK; QUEUED; [0]; 2; 3");
        }
    }
}

#[test]
fn inline_words_may_be_quoted() {
    let cases: [(&str, &[&[u8]]); 6] = [
        (" a\tb  c\r", &[b"a", b"b", b"c"]),
        (r#"'two words' "and more" '' """#, &[b"two words", b"and more", b"", b""]),
        (r#""\x41\xff\n\r\t\a\b\"\\\q\xZ""#, &[b"A\xff\n\r\t\x07\x08\"\\qxZ"]),
        (r#"'it\'s \n "so"'"#, &[b"it's \\n \"so\""]),
        (r#"half"way there" \n"#, &[b"halfway there", b"\\n"]),
        ("", &[]),
    ];
    for (line, words) in cases {
        assert_eq!(split_words(line.as_bytes(), &Bump::new()).unwrap(), words, "{line}");
    }
}

#[test]
fn a_broken_frame_closes_only_its_own_connection() {
    let sound = encode_sbe(&words_of("DEL k")).unwrap();
    let patched = |at: usize, byte: u8| [&sound[..at], &[byte], &sound[at + 1..]].concat();
    let resp: [(&[u8], _); 9] = [
        (b"*x\r\n", "invalid multibulk length"),
        (b"*3000000000\r\n", "invalid multibulk length"),
        (b"*1\r\n*1\r\n", "expected '$', got '*'"),
        (b"*1\r\n$-1\r\n", "invalid bulk length"),
        (b"*1\r\n$99999999999999999999999999", "invalid bulk length"),
        (b"*1\r\n$2\r\nPING\r\n", "a bulk string is longer than its length says"),
        (b"DEL 'k\r\n", "unbalanced quotes in request"),
        (b"DEL \"k\"k\r\n", "unbalanced quotes in request"),
        (b"DEL \"k\\\"\r\n", "unbalanced quotes in request"),
    ];
    let sbe = [
        (encode_resp(&words_of("DEL k")), "not an SBE frame; Redis clients belong on the RESP port"),
        (patched(3, 21), "frame is shorter than its header"),
        (patched(11, 0x7f), "frame is of another schema"),
        (patched(6, 0), "Del does not fit its frame"),
        (patched(27, 0x7f), "Del does not fit its frame"),
        (patched(28, 2), "Del does not fit its frame"),
    ];
    let resp = resp.map(|(bytes, text)| (Wire::Resp3, bytes.to_vec(), text, encode_resp(&words_of("DEL k"))));
    for (wire, broken, text, next) in
        resp.into_iter().chain(sbe.map(|(bytes, text)| (Wire::Sbe, bytes, text, sound.clone())))
    {
        let mut world = World::default();
        let [offender, bystander] = [wire; 2].map(|wire| world.connect(wire));
        world.send(offender, "SET k 1");
        world.send_bytes(offender, &[broken, next].concat());
        assert_eq!(world.read(offender), format!("OK; ERR Protocol error: {text}"));
        assert_eq!(world.status(offender), Status::Closed);
        world.check(bystander, "GET k => 1");
    }
}

#[test]
fn a_sound_frame_with_a_bad_field_gets_an_error_and_the_connection_lives() {
    let mut world = World::default();
    let client = world.connect(Wire::Sbe);
    let mut frame = encode_sbe(&words_of("ZADD k 1 a 1.5 b")).unwrap();
    let score_at = frame.windows(8).position(|bytes| bytes == 1.5f64.to_le_bytes()).unwrap();
    frame[score_at..][..8].copy_from_slice(&f64::NAN.to_le_bytes());
    world.send_bytes(client, &frame);
    assert_eq!(world.read(client), "ERR field 'score' is NaN or not a value of its enum");
    frame[8..10].copy_from_slice(&9999u16.to_le_bytes());
    world.send_bytes(client, &frame);
    assert_eq!(world.read(client), "ERR no request has the template id 9999");
    world.check(client, "EXISTS k => 0");
}

#[test]
fn another_implementation_agrees_on_requests_and_reads_every_reply() {
    for wire in [Wire::Resp2, Wire::Resp3] {
        let (mut world, mut generator) = (World::default(), Generator::new(3, 40));
        let client = world.connect(wire);
        for words in (0..1500).flat_map(|_| generator.step()).filter(|words| !may_wait_past(words, 3000)) {
            let frame = OwnedFrame::Array(words.iter().cloned().map(OwnedFrame::BulkString).collect());
            let (mut request, scratch) = (vec![0; frame.encode_len(false)], Bump::new());
            resp2::encode::encode(&mut request, &frame, false).unwrap();
            let (scanned, length) = Scanner::default().scan(&request, true, &scratch).unwrap().unwrap();
            assert!(scanned.iter().eq(&words) && length == request.len());
            world.send_bytes(client, &request);
            world.advance(3000);
            let reply = world.receive_bytes(client);
            let length = match wire {
                Wire::Resp2 => resp2::decode::decode(&reply).unwrap().map(|(_, length)| length),
                _ => resp3::decode::complete::decode(&reply).unwrap().map(|(_, length)| length),
            };
            assert_eq!(length, Some(reply.len()), "{}", words.join(&b' ').escape_ascii());
        }
    }
}

/// A short run of what the `resp` and `sbe` fuzz targets do.
#[test]
fn damaged_conversations_are_survived() {
    let mut random = fastrand::Rng::with_seed(1);
    for wire in [Wire::Resp2, Wire::Sbe] {
        let mut replies = 0;
        for _ in 0..400 {
            let mut bytes: Vec<u8> = (0..12).flat_map(|_| sample(wire, random.u64(..))).collect();
            for _ in 0..random.usize(..4) {
                let at = random.usize(..bytes.len());
                match random.u8(..3) {
                    0 => bytes[at] = random.u8(..),
                    1 => bytes[at] ^= 1 << random.u8(..8),
                    _ => _ = bytes.remove(at),
                }
            }
            replies += converse(wire, &bytes);
        }
        assert!(replies > 2000, "{replies}");
    }
}
