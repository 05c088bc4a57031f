//! Checks the real [`Endpoint`] with loom, on rings of four lines. A lost wake-up shows as a deadlock, and a
//! missing ordering as wrong bytes.

use std::sync::Arc;
use std::sync::atomic::Ordering::{self, Relaxed, SeqCst};

use loom::sync::atomic::{AtomicU64, fence};
use loom::sync::{Condvar, Mutex};

use super::{Endpoint, Interest, MAX_RECORD_BYTES, Side, Word, layout};

impl Word for AtomicU64 {
    fn get(&self, order: Ordering) -> u64 {
        self.load(order)
    }

    fn set(&self, value: u64, order: Ordering) {
        self.store(value, order);
    }

    fn replace(&self, value: u64) -> u64 {
        self.swap(value, Relaxed)
    }

    fn fence() {
        fence(SeqCst);
    }
}

/// Like the socket, it stays rung until it is heard.
#[derive(Default)]
struct Bell(Mutex<bool>, Condvar);

struct Party {
    endpoint: Endpoint<Arc<[AtomicU64]>>,
    side: Side,
    bells: Arc<[Bell; 2]>,
}

impl Party {
    fn send(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let sent = self.endpoint.send(bytes).unwrap();
            bytes = &bytes[sent..];
            self.pause(sent, Interest { record: false, room: true });
        }
    }

    fn expect(&mut self, mut bytes: &[u8]) {
        let mut room = vec![0; MAX_RECORD_BYTES];
        while !bytes.is_empty() {
            let received = self.endpoint.receive(&mut room).unwrap();
            bytes = bytes.strip_prefix(&room[..received]).expect("other bytes arrived");
            self.pause(received, Interest { record: true, room: false });
        }
    }

    fn pause(&mut self, moved: usize, interest: Interest) {
        if self.endpoint.must_wake_peer() {
            let Bell(rung, signal) = &self.bells[self.side.other() as usize];
            *rung.lock().unwrap() = true;
            signal.notify_one();
        }
        if moved == 0 && self.endpoint.fall_asleep(interest) {
            let Bell(rung, signal) = &self.bells[self.side as usize];
            let mut rung = rung.lock().unwrap();
            while !std::mem::take(&mut *rung) {
                rung = signal.wait(rung).unwrap();
            }
            drop(rung);
            self.endpoint.wake_up();
        }
    }
}

fn check(preemptions: usize, client: fn(&mut Party), server: fn(&mut Party)) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(preemptions);
    model.check(move || {
        let first_words = std::iter::once(layout::MAGIC).chain(std::iter::repeat(0));
        let words: Arc<[_]> = first_words.take(layout::file_words(4)).map(AtomicU64::new).collect();
        let bells = Arc::default();
        let [mut near, mut far] = [Side::Client, Side::Server].map(|side| Party {
            endpoint: Endpoint::new(Arc::clone(&words), side).unwrap(),
            side,
            bells: Arc::clone(&bells),
        });
        let serving = loom::thread::spawn(move || server(&mut far));
        client(&mut near);
        serving.join().unwrap();
    });
}

#[test]
fn a_request_and_its_reply_wake_sleepers() {
    check(
        4,
        |client| {
            client.send(b"a request");
            client.expect(b"reply");
        },
        |server| {
            server.expect(b"a request");
            server.send(b"reply");
        },
    );
}

#[test]
fn a_full_ring_wakes_its_writer() {
    check(
        3,
        |client| b"123456".chunks(1).for_each(|byte| client.send(byte)),
        |server| server.expect(b"123456"),
    );
}

#[test]
fn what_a_lap_left_behind_is_never_taken_for_a_length() {
    static LONG: [u8; 330] = [7; 330];
    check(2, |client| LONG.chunks(110).for_each(|chunk| client.send(chunk)), |server| server.expect(&LONG));
}
