use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::task::Waker;

use parking_lot::Mutex;
use zedline::database::{Claim, Journal};
use zedline::engine::Stored;
use zedline::gateway::RespVersion;
use zedline::protocol::{Control, Error, Request};
use zedline::sbe::encode_request;
use zedline::service::{ClientId, Peer, Protocol, Service, Settings, Status};
use zedline::zset::SortedSet;

use super::translate::sbe_to_resp3;
use super::{Tree, Wire, encode_resp, encode_sbe, words_of};

pub const START_MS: i64 = 1_800_000_000_000;

/// A service with its clients, its log and its clock.
pub struct World {
    pub service: Service,
    pub now_ms: i64,
    pub log: Arc<Mutex<Log>>,
    /// Whether every record is safe as soon as it is written.
    pub commits_at_once: bool,
    links: Vec<Link>,
}

#[derive(Default)]
pub struct Log {
    pub records: Vec<(u64, i64, Vec<u8>)>,
    pub refusal: Option<Error>,
}

struct Recorder(Arc<Mutex<Log>>);

impl Journal for Recorder {
    fn append(&mut self, sequence: u64, time_ms: i64, frames: &[u8]) {
        self.0.lock().records.push((sequence, time_ms, frames.to_vec()));
    }

    fn reserve(&mut self, _: usize, _: Claim) -> Result<(), Error> {
        self.0.lock().refusal.clone().map_or(Ok(()), Err)
    }
}

#[derive(Clone, Copy)]
pub struct Client(usize);

struct Link {
    id: ClientId,
    wire: Wire,
    input: Vec<u8>,
    is_runnable: bool,
}

impl Default for World {
    fn default() -> Self {
        Self::with(Settings::default())
    }
}

impl World {
    pub fn with(settings: Settings) -> Self {
        let (mut service, log) = (Service::new(settings, START_MS), Arc::default());
        service.set_journal(Some(Box::new(Recorder(Arc::clone(&log)))), 0);
        Self { service, now_ms: START_MS, log, commits_at_once: true, links: Vec::new() }
    }

    /// A connection that has sent nothing.
    pub fn open(&mut self, wire: Wire) -> Client {
        let protocol = if wire == Wire::Sbe { Protocol::Sbe } else { Protocol::Resp(RespVersion::Two) };
        let id = self.service.handle_connect(protocol, Peer::default(), self.now_ms);
        self.links.push(Link { id, wire, input: Vec::new(), is_runnable: false });
        Client(self.links.len() - 1)
    }

    pub fn connect(&mut self, wire: Wire) -> Client {
        let client = self.open(wire);
        assert!(!self.greet(client, "").is_error());
        client
    }

    /// Says hello in the client's protocol.
    pub fn greet(&mut self, client: Client, password: &str) -> Tree {
        match self.links[client.0].wire {
            Wire::Resp2 => self.send(client, &format!("HELLO 2 AUTH default '{password}'")),
            Wire::Resp3 => self.send(client, &format!("HELLO 3 AUTH default '{password}'")),
            Wire::Sbe => {
                let hello = Control::Handshake {
                    user: b"",
                    password: password.as_bytes(),
                    client_name: b"",
                    whole_cluster: None,
                };
                self.send_request(client, &Request::Control(hello));
            }
        }
        self.receive(client).remove(0)
    }

    pub fn disconnect(&mut self, client: Client) {
        self.service.handle_disconnect(self.links[client.0].id);
    }

    pub fn status(&mut self, client: Client) -> Status {
        self.service.poll_status(self.links[client.0].id, Waker::noop())
    }

    pub fn send_bytes(&mut self, client: Client, bytes: &[u8]) {
        self.links[client.0].input.extend_from_slice(bytes);
        self.feed(client);
        self.settle();
    }

    pub fn send_request(&mut self, client: Client, request: &Request<'_>) {
        let mut frame = Vec::new();
        encode_request(request, 0, &mut frame).unwrap();
        self.send_bytes(client, &frame);
    }

    /// Sends commands, separated by `; `, in one piece.
    pub fn send(&mut self, client: Client, commands: &str) {
        let bytes = commands.split("; ").flat_map(|line| self.encode(client, &words_of(line)));
        self.send_bytes(client, &bytes.collect::<Vec<_>>());
    }

    /// The size of the replies that are written for a client, and not yet taken.
    pub fn unsent_bytes(&mut self, client: Client) -> usize {
        self.service.output(self.links[client.0].id).len()
    }

    /// Takes all that the service will send a client by now.
    pub fn receive_bytes(&mut self, client: Client) -> Vec<u8> {
        let (id, mut bytes) = (self.links[client.0].id, Vec::new());
        while let output @ [_, ..] = self.service.output(id) {
            let length = output.len();
            bytes.extend_from_slice(output);
            self.service.handle_sent(id, length);
            self.settle();
        }
        bytes
    }

    pub fn receive(&mut self, client: Client) -> Vec<Tree> {
        let bytes = self.receive_bytes(client);
        self.parse(client, bytes)
    }

    /// Takes the output that is ready, which must be whole replies, but not what the service refills it with.
    pub fn receive_once(&mut self, client: Client) -> Vec<Tree> {
        let bytes = self.service.output(self.links[client.0].id).to_vec();
        self.service.handle_sent(self.links[client.0].id, bytes.len());
        self.settle();
        self.parse(client, bytes)
    }

    fn parse(&self, client: Client, bytes: Vec<u8>) -> Vec<Tree> {
        Tree::parse_all(&if self.links[client.0].wire == Wire::Sbe { sbe_to_resp3(&bytes) } else { bytes })
    }

    /// The same as text, separated by `; `.
    pub fn read(&mut self, client: Client) -> String {
        self.receive(client).iter().map(Tree::to_string).collect::<Vec<_>>().join("; ")
    }

    pub fn run(&mut self, client: Client, commands: &str) -> String {
        self.send(client, commands);
        self.read(client)
    }

    /// Sends a command that has exactly one reply.
    pub fn call(&mut self, client: Client, words: &[Vec<u8>]) -> Tree {
        self.send_bytes(client, &self.encode(client, words));
        let [reply] = self.receive(client).try_into().expect("one reply");
        reply
    }

    /// Runs lines of `commands => replies`.
    #[track_caller]
    pub fn check(&mut self, client: Client, script: &str) {
        for line in script.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let (commands, expected) = line.split_once(" =>").expect("a line has an arrow");
            assert_eq!(self.run(client, commands), expected.trim(), "{commands}");
        }
    }

    /// Lets time pass, with a tick whenever the service asks for one. Returns the number of ticks.
    pub fn advance(&mut self, ms: i64) -> usize {
        let (end_ms, mut ticks) = (self.now_ms + ms, 0);
        while let Some(at_ms) = self.service.poll_next_tick_ms(Waker::noop()).filter(|&at_ms| at_ms <= end_ms)
        {
            self.now_ms = self.now_ms.max(at_ms);
            self.service.handle_tick(self.now_ms);
            self.settle();
            ticks += 1;
        }
        self.now_ms = end_ms;
        ticks
    }

    pub fn record_count(&self) -> usize {
        self.log.lock().records.len()
    }

    /// Every key, also an expired one that is not deleted yet, with its expiry and value.
    pub fn data(&self) -> BTreeMap<Vec<u8>, String> {
        let records = self.service.keyspace().iter(i64::MIN);
        let rows = |set: &SortedSet| format!("{:?} {:?}", set.kind(), set.iter().rows().collect::<Vec<_>>());
        let describe = |value: &Stored| match value {
            Stored::SortedSet(set) => rows(set),
            Stored::Leased(leased) if leased.tokens.is_empty() => rows(&leased.entries),
            Stored::Leased(leased) => rows(&leased.entries) + &rows(&leased.tokens),
            Stored::String(bytes) => format!("{bytes:?}"),
            Stored::List(list) => format!("list {:?}", list.iter().collect::<Vec<_>>()),
            Stored::Set(set) => {
                format!("set {:?}", set.iter().map(|it| it.to_vec()).collect::<BTreeSet<_>>())
            }
            Stored::Stream(stream) => {
                let entries = stream.iter().map(|entry| (entry.id, entry.fields().collect::<Vec<_>>()));
                format!("stream {} {:?}", stream.last_id(), entries.collect::<Vec<_>>())
            }
            Stored::Hash(hash) => format!("{:?}", hash.iter().collect::<Vec<_>>()),
        };
        records.map(|it| (it.key().to_vec(), format!("{:?} {}", it.expiry(), describe(it.value())))).collect()
    }

    /// Checks that the log alone gives a new service the same data.
    #[track_caller]
    pub fn assert_replays(&self) {
        let mut replica = Self::default();
        for (sequence, time_ms, frames) in &self.log.lock().records {
            assert_eq!(*sequence, replica.service.sequence() + 1);
            replica.service.handle_record(*sequence, *time_ms, frames).unwrap();
        }
        assert_eq!(replica.data(), self.data());
    }

    fn encode(&self, client: Client, words: &[Vec<u8>]) -> Vec<u8> {
        if self.links[client.0].wire == Wire::Sbe { encode_sbe(words).unwrap() } else { encode_resp(words) }
    }

    fn feed(&mut self, client: Client) {
        let link = &mut self.links[client.0];
        let consumed = self.service.handle_input(link.id, &link.input, self.now_ms);
        link.input.drain(..consumed.bytes);
        link.is_runnable = !consumed.needs_input && !link.input.is_empty();
    }

    /// Runs all the input that can run.
    fn settle(&mut self) {
        while let Some(client) = (0..self.links.len())
            .map(Client)
            .find(|&client| self.links[client.0].is_runnable && self.status(client) == Status::Ready)
        {
            self.feed(client);
        }
        if self.commits_at_once {
            self.service.handle_committed(self.service.sequence());
        }
    }
}
