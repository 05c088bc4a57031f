use std::sync::atomic::Ordering::Relaxed;

use super::{Endpoint, Interest, MAX_RECORD_BYTES, Mapping, Side, layout};

/// The server's side, the client's, and a third view of their memory.
fn pair() -> (Endpoint, Endpoint, Mapping) {
    let (mapping, file) = Mapping::create().unwrap();
    let client = Endpoint::new(Mapping::open(&file).unwrap(), Side::Client).unwrap();
    (Endpoint::new(mapping, Side::Server).unwrap(), client, Mapping::open(&file).unwrap())
}

#[test]
fn bytes_arrive_in_order_through_many_laps() {
    let (mut server, mut client, _) = pair();
    let mut random = fastrand::Rng::with_seed(1);
    let stream: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(2 << 20).collect();
    let (mut sent, mut received, mut room) = (0, Vec::new(), [0; MAX_RECORD_BYTES]);
    while received.len() < stream.len() {
        let most = [8, 60, 130, 5000, 200_000][random.usize(..5)];
        for _ in 0..random.usize(..4) {
            sent += client.send(&stream[sent..stream.len().min(sent + random.usize(..most))]).unwrap();
        }
        for _ in 0..random.usize(..16) {
            let length = server.receive(&mut room).unwrap();
            assert_eq!(length == 0, received.len() == sent);
            received.extend_from_slice(&room[..length]);
        }
    }
    assert!(received == stream);
}

#[test]
fn only_a_sleeper_is_woken_and_only_once() {
    let (mut server, mut client, _) = pair();
    let interest = Interest { record: true, room: false };
    client.send(b"busy").unwrap();
    assert!(!client.must_wake_peer() && !server.fall_asleep(interest));
    server.receive(&mut [0; MAX_RECORD_BYTES]).unwrap();
    assert!(server.fall_asleep(interest));
    assert_eq!([(); 2].map(|()| client.send(b"news").is_ok() && client.must_wake_peer()), [true, false]);
}

#[test]
fn scribbles_end_in_an_error_and_never_in_a_panic() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..20 {
        let (mut server, _, words) = pair();
        let bits = random.u32(1..=64);
        words.iter().for_each(|word| word.store(random.u64(..) >> (64 - bits) | 1, Relaxed));
        let lines_read = &words[Side::Client.places(0).lines_read];
        let fails = (0..10_000).any(|_| {
            lines_read.store(random.u64(..) >> random.u32(..64), Relaxed);
            server.receive(&mut [0; MAX_RECORD_BYTES]).and_then(|_| server.send(&[1; 3000])).is_err()
        });
        assert!(fails);
    }
}

#[test]
fn the_file_cannot_be_resized_and_an_unsealed_one_is_refused() {
    let (_, file) = Mapping::create().unwrap();
    assert!(rustix::fs::ftruncate(&file, 0).is_err() && rustix::fs::ftruncate(&file, 1 << 30).is_err());
    let unsealed = rustix::fs::memfd_create("unsealed", rustix::fs::MemfdFlags::ALLOW_SEALING).unwrap();
    rustix::fs::ftruncate(&unsealed, (layout::file_words(4) * layout::WORD_BYTES) as u64).unwrap();
    assert!(Mapping::open(unsealed).is_err());
}
