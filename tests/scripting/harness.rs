use std::cell::Cell;
use std::sync::Arc;

use parking_lot::Mutex;
use zedline::database::{Claim, Journal};
use zedline::gateway::RespVersion;
use zedline::protocol::{Error, ErrorCode};
use zedline::service::{ClientId, Peer, Protocol, Service, Settings};

use crate::support::encode;

pub const NOW_MS: i64 = 1_800_000_000_000;

thread_local! {
    static STOPWATCH_NS: Cell<u64> = const { Cell::new(0) };
    static STEP_NS: Cell<u64> = const { Cell::new(0) };
}

/// Makes this much time pass whenever the service looks at its stopwatch.
pub fn set_step_ms(step_ms: u64) {
    STEP_NS.set(step_ms * 1_000_000);
}

fn stopwatch() -> u64 {
    STOPWATCH_NS.set(STOPWATCH_NS.get() + STEP_NS.get());
    STOPWATCH_NS.get()
}

/// A log in memory.
#[derive(Clone, Default)]
pub struct Disk {
    pub records: Arc<Mutex<Vec<Vec<u8>>>>,
    /// The longest record that it takes, if there is a limit.
    pub room_bytes: Arc<Mutex<Option<usize>>>,
}

impl Journal for Disk {
    fn append(&mut self, _sequence: u64, _time_ms: i64, frames: &[u8]) {
        self.records.lock().push(frames.to_vec());
    }

    fn reserve(&mut self, frame_bytes: usize, _: Claim) -> Result<(), Error> {
        let fits = self.room_bytes.lock().is_none_or(|room| frame_bytes <= room);
        if fits { Ok(()) } else { Err(Error::new(ErrorCode::Storage, "the disk is full")) }
    }
}

/// A service in memory, with one client.
pub struct Harness {
    pub service: Service,
    pub client: ClientId,
    pub disk: Disk,
}

impl Harness {
    pub fn new() -> Self {
        let (mut service, disk) =
            (Service::new(Settings { stopwatch, ..Settings::default() }, NOW_MS), Disk::default());
        service.set_journal(Some(Box::new(disk.clone())), 0);
        let client = service.handle_connect(Protocol::Resp(RespVersion::Two), Peer::default(), NOW_MS);
        Self { service, client, disk }
    }

    pub fn connect(&mut self, protocol: Protocol) -> ClientId {
        self.service.handle_connect(protocol, Peer::default(), NOW_MS)
    }

    /// Sends one request, or none, and takes the client's output.
    pub fn exchange(&mut self, client: ClientId, request: &[u8]) -> Vec<u8> {
        assert_eq!(self.service.handle_input(client, request, NOW_MS).bytes, request.len());
        self.service.handle_committed(self.service.sequence());
        let output = self.service.output(client).to_vec();
        self.service.handle_sent(client, output.len());
        output
    }

    pub fn call(&mut self, words: &[&str]) -> String {
        flatten(&self.exchange(self.client, &encode(words)))
    }

    pub fn run(&mut self, line: &str) -> String {
        self.call(&line.split(' ').collect::<Vec<_>>())
    }

    pub fn eval(&mut self, script: &str) -> String {
        self.call(&["EVAL", script, "0"])
    }
}

/// A RESP reply with blanks for its line ends.
pub fn flatten(reply: &[u8]) -> String {
    String::from_utf8_lossy(reply).trim_end().replace("\r\n", " ")
}
