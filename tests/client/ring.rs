//! What is particular to rings.

use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::Pid;
use zedline::client::{Client, Commands, Config, ErrorCode, Pipeline, Result};
use zedline::ring::{Endpoint, MAX_RECORD_BYTES, Mapping, Side, doorbell};
use zedline::sbe::message::{Echo, Incrby, Message, RingHello};

use crate::site::{PASSWORD, PATIENCE, Site};
use crate::support::{Server, ZEDLINE, eventually};

fn frame<'a>(message: impl Message<'a>) -> Vec<u8> {
    let mut bytes = Vec::new();
    message.encode(1, &mut bytes);
    bytes
}

fn ask_for_ring(site: &Site, password: &str) -> (UnixStream, Option<OwnedFd>) {
    let mut socket = UnixStream::connect(site.socket()).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    for byte in
        frame(RingHello { user: b"", password: password.as_bytes(), client_name: b"", whole_cluster: None })
    {
        socket.write_all(&[byte]).unwrap();
    }
    poll(&mut [PollFd::new(&socket, PollFlags::IN)], None).unwrap();
    let file = doorbell::receive_file(&socket, &mut [0; 256]).unwrap().1;
    (socket, file)
}

/// A client that does only what the test makes it do.
struct Bare {
    socket: UnixStream,
    file: OwnedFd,
    endpoint: Endpoint,
}

impl Bare {
    fn connect(site: &Site) -> Self {
        let (socket, file) = ask_for_ring(site, PASSWORD);
        let file = file.unwrap();
        Self { endpoint: Endpoint::new(Mapping::open(&file).unwrap(), Side::Client).unwrap(), socket, file }
    }

    fn write(&mut self, mut bytes: &[u8]) {
        eventually(|| {
            bytes = &bytes[self.endpoint.send(bytes).unwrap()..];
            doorbell::ring(&self.socket);
            bytes.is_empty()
        });
    }
}

fn cpu_ticks(server: &Server) -> u64 {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", server.child.id())).unwrap();
    stat.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum()
}

#[test]
fn a_wrong_password_gets_no_memory() {
    assert!(ask_for_ring(&Site::start("ring"), "wrong").1.is_none());
}

#[test]
fn a_client_past_the_limit_is_told_so() {
    let site = Site::with_flags("ring", &["--maxclients", "1"]);
    let _first = site.client();
    assert_eq!(Client::with_config(&site.config).unwrap_err().code(), Some(ErrorCode::Limit));
}

#[test]
fn a_client_that_scribbles_loses_only_its_own_connection() -> Result<()> {
    let (site, mut random) = (Site::start("ring"), fastrand::Rng::with_seed(5));
    let mut bystander = site.client();
    for bits in [3, 5, 11, 13, 64] {
        let mut bare = Bare::connect(&site);
        let words = Mapping::open(&bare.file)?;
        words.iter().for_each(|word| word.store(random.u64(..) >> (64 - bits) | 1, Relaxed));
        doorbell::ring(&bare.socket);
        let ending = bare.socket.read_to_end(&mut Vec::new());
        assert!(!ending.is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock));
        assert_eq!(bystander.dbsize()?, 0);
    }
    Ok(())
}

#[test]
fn a_client_that_dies_in_a_request_has_run_only_those_before() -> Result<()> {
    let site = Site::with_flags("ring", &["--maxclients", "1"]);
    let (mut bare, request) = (Bare::connect(&site), frame(Incrby { key: b"runs", increment: 1 }));
    bare.write(&request.repeat(10_000)[..request.len() * 10_000 - 1]);
    drop(bare);
    let mut client = None;
    eventually(|| Client::with_config(&site.config).map(|next| client = Some(next)).is_ok());
    assert_eq!(client.unwrap().incrby("runs", 0)?, 9_999);
    Ok(())
}

#[test]
fn a_client_may_write_a_whole_pipeline_before_it_reads() {
    let site = Site::start("ring");
    let (mut bare, requests) = (Bare::connect(&site), frame(Echo { payload: &[7; 1000] }).repeat(2000));
    bare.write(&requests);
    let mut received = 0;
    eventually(|| {
        while let length @ 1.. = bare.endpoint.receive(&mut [0; MAX_RECORD_BYTES]).unwrap() {
            received += length;
        }
        doorbell::ring(&bare.socket);
        // An echo is as long as its request.
        received == requests.len()
    });
}

#[test]
fn sockets_and_other_rings_are_served_under_full_load() -> Result<()> {
    let (site, is_over) = (Site::start("ring"), AtomicBool::new(false));
    let mut tcp = Config::new(&site.server.url())?;
    tcp.password = site.config.password.clone();
    let mut over_tcp = Client::with_config(&tcp)?;
    let (mut flooding, mut over_ring, mut flood) = (site.client(), site.client(), Pipeline::new());
    (0..10_000).for_each(|_| _ = flood.incrby("flood", 1));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Relaxed) {
                flooding.run(&flood).unwrap().check().unwrap();
            }
        });
        // Each must get in while a pipeline is half done.
        let served = [&mut over_tcp, &mut over_ring].map(|client| {
            let start = std::time::Instant::now();
            while start.elapsed() < PATIENCE && client.incrby("flood", 0).is_ok_and(|sum| sum % 10_000 == 0) {
            }
            start.elapsed() < PATIENCE && client.ping().is_ok()
        });
        is_over.store(true, Relaxed);
        assert_eq!(served, [true; 2]);
    });
    Ok(())
}

#[test]
fn an_idle_ring_costs_no_cpu_and_still_wakes_the_server() -> Result<()> {
    let site = Site::start("ring");
    let mut client = site.client();
    client.ping()?;
    eventually(|| {
        let before = cpu_ticks(&site.server);
        std::thread::sleep(Duration::from_millis(300));
        cpu_ticks(&site.server) == before
    });
    client.ping()
}

#[test]
fn a_dedicated_core_is_pinned_and_never_sleeps() -> Result<()> {
    let cpu = rustix::thread::sched_getcpu();
    let site = Site::with_flags("ring", &["--busy-poll", "--cpu", &cpu.to_string()]);
    let cpus = rustix::thread::sched_getaffinity(Some(Pid::from_child(&site.server.child))).unwrap();
    assert!(cpus.count() == 1 && cpus.is_set(cpu));
    let before = cpu_ticks(&site.server);
    eventually(|| cpu_ticks(&site.server) > before + 5);
    site.client().ping()?;
    assert!(site.server.stop().success());

    let refusal =
        Server::try_start(Command::new(ZEDLINE).args(["serve", "--durability", "none", "--cpu", "99999"]));
    assert!(refusal.err().unwrap().contains("--cpu 99999"));
    Ok(())
}

#[test]
fn an_acknowledged_write_survives_a_crash() -> Result<()> {
    let dir = tempfile::tempdir()?;
    for round in 0..3 {
        let mut command = Command::new(ZEDLINE);
        command.args(["serve", "--dir", "data", "--socket", "socket"]).current_dir(&dir);
        let _killed_at_the_end = Server::try_start(&mut command).unwrap();
        let mut config = Config::new(&format!("ring:{}/socket", dir.path().display()))?;
        config.timeout = Some(PATIENCE);
        let (mut client, mut pipeline) = (Client::with_config(&config)?, Pipeline::new());
        assert_eq!(client.incrby("writes", 1)?, round * 20_001 + 1);
        (0..20_000).for_each(|_| _ = pipeline.incrby("writes", 1));
        client.run(&pipeline)?.check()?;
    }
    Ok(())
}
