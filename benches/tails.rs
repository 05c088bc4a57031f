//! The longest that the server's thread is busy at a stretch while data grows and goes, which is how long
//! another client's request waits; and the memory that stays resident. Linux only.
//!
//! Usage: `cargo bench --bench tails [-- MEMBERS]`

use std::io::Write;
use std::task::Waker;
use std::time::Duration;

use zedline::gateway::RespVersion;
use zedline::memory::{CountingAllocator, trim_heap_in_background};
use zedline::server::clock::stopwatch;
use zedline::service::{ClientId, Peer, Protocol, Service, Settings};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

const PIPELINE: u64 = 1000;

struct Bench {
    service: Service,
    client: ClientId,
    now_ms: i64,
    /// The length of each turn and each tick since the last report.
    stretches_ns: Vec<u32>,
}

impl Bench {
    fn timed<T>(&mut self, work: impl FnOnce(&mut Service) -> T) -> T {
        let started_ns = stopwatch();
        let result = work(&mut self.service);
        self.stretches_ns.push((stopwatch() - started_ns) as u32);
        result
    }

    fn tick(&mut self) -> bool {
        let now_ms = self.now_ms;
        let is_due = self.service.poll_next_tick_ms(Waker::noop()).is_some_and(|at_ms| at_ms <= now_ms);
        is_due.then(|| self.timed(|service| service.handle_tick(now_ms))).is_some()
    }

    /// Pipelines `count` commands, then lets the server finish what they left to do.
    fn run(&mut self, count: u64, command: impl Fn(u64) -> String) {
        let (client, now_ms, mut input) = (self.client, self.now_ms, Vec::<u8>::new());
        for first in (0..count).step_by(PIPELINE as usize) {
            for line in (first..count.min(first + PIPELINE)).map(&command) {
                write!(input, "*{}\r\n", line.split(' ').count()).unwrap();
                line.split(' ').for_each(|word| write!(input, "${}\r\n{word}\r\n", word.len()).unwrap());
            }
            while !input.is_empty() {
                let consumed = self.timed(|service| service.handle_input(client, &input, now_ms));
                input.drain(..consumed.bytes);
                let output = self.service.output(client);
                assert!(!output.contains(&b'-'), "a command failed");
                let sent = output.len();
                self.service.handle_sent(client, sent);
                self.tick();
            }
        }
        while self.tick() {}
    }

    fn report(&mut self, name: &str) {
        let stretches = &mut self.stretches_ns;
        stretches.sort_unstable();
        let at = |fraction: f64| stretches[((stretches.len() - 1) as f64 * fraction) as usize] / 1000;
        let over = stretches.iter().filter(|&&ns| ns > 1_000_000).count();
        println!("| {name} | {} | {} | {over} of {} |", at(0.999), at(1.0), stretches.len());
        stretches.clear();
    }
}

fn resident_bytes() -> f64 {
    std::thread::sleep(Duration::from_millis(600));
    let rollup = std::fs::read_to_string("/proc/self/smaps_rollup").unwrap();
    let kib = rollup
        .lines()
        .find_map(|line| line.strip_prefix("Rss:")?.trim_end_matches("kB").trim().parse::<f64>().ok());
    kib.unwrap() * 1024.0
}

fn mix(number: u64) -> u64 {
    fastrand::Rng::with_seed(number).u64(..)
}

fn main() {
    let count: u64 = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(10_000_000);
    trim_heap_in_background().unwrap();
    let mut service = Service::new(Settings { stopwatch, ..Settings::default() }, 0);
    let client = service.handle_connect(Protocol::Resp(RespVersion::Two), Peer::default(), 0);
    let mut stretches_ns = vec![1u32; 1 << 18];
    stretches_ns.clear();
    let bench: &mut Bench = &mut Bench { service, client, now_ms: 0, stretches_ns };
    let add = |id: u64| format!("ZADD set {} {:016x}", mix(!id) >> 32, mix(id));
    let empty = resident_bytes();
    let mut memory: Vec<(&str, f64)> = Vec::new();
    let mut note_memory =
        |name, members: u64| memory.push((name, (resident_bytes() - empty) / members as f64));

    println!("| With {count} | 99.9% (µs) | Longest (µs) | Over 1 ms |\n|---|--:|--:|--:|");
    bench.run(count / 10, add);
    note_memory("a tenth, freshly loaded", count / 10);
    bench.run(count - count / 10, |id| add(id + count / 10));
    bench.report("One set grows");
    note_memory("all", count);
    bench.run(count - count / 10, |id| format!("ZREM set {:016x}", mix(id)));
    bench.report("Nine tenths go by `ZREM`");
    note_memory("a tenth, left by `ZREM`", count / 10);
    bench.run(count, add);
    bench.run(1, |_| format!("ZREMRANGEBYRANK set {} {}", count / 20, count - count / 20 - 1));
    note_memory("a tenth, left by `ZREMRANGEBYRANK`", count / 10);
    bench.run(count, add);
    bench.stretches_ns.clear();
    bench.run(1, |_| "DEL set".into());
    bench.report("`DEL` of the set");
    bench.run(count, |id| format!("ZADD key:{id} 1 member"));
    bench.report("The keyspace grows");
    bench.run(1, |_| "FLUSHALL".into());
    bench.report("`FLUSHALL`");
    bench.run(count, |id| format!("SET key:{id} value PX {}", 1 + mix(id) % 1000));
    bench.report("The keyspace grows, with expiries");
    bench.now_ms = 2000;
    bench.run(1, |_| "PING".into());
    bench.report("Every key expires");
    // Scores and expiries are unrelated, and one member stays, so that each is removed from a place of its own.
    for (name, ask) in
        [("A tenth as many members expire at once", "PING"), ("The same, while a client asks", "ZCARD set")]
    {
        bench.run(count / 10, |id| format!("ZL.ADD set PX 1000 {} {:016x}", mix(!id) >> 32, mix(id)));
        bench.run(1, |_| "ZADD set 0 lasting".into());
        bench.stretches_ns.clear();
        bench.now_ms += 2000;
        bench.run(1, |_| ask.into());
        bench.report(name);
        bench.run(1, |_| "ZREM set lasting".into());
    }
    assert!(bench.service.keyspace().is_empty());
    let left = resident_bytes() - empty;

    println!("\n| Members | Resident bytes each |\n|---|--:|");
    memory.iter().for_each(|(name, bytes)| println!("| {name} | {bytes:.1} |"));
    println!("\nWith every key gone, {:.0} MB more is resident than at the start.", left / 1e6);
}
