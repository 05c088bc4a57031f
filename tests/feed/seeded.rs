//! Random writes and consumers that read slowly, stall and reconnect. At every position, a consumer's copies
//! must equal the keys as they were between two steps, at a committed moment, and never an earlier one.

use std::rc::Rc;
use std::task::Waker;

use fastrand::Rng;
use zedline::service::{Settings, Status};

use crate::consumer::{Consumer, Stored};
use crate::harness::{Client, Tree, Wire, World};
use crate::info;

const KEYS: [&str; 3] = ["a", "b", "c"];
const KINDS: [&str; 6] = ["", "FIFO ASC", "FIFO DESC", "INT64", "INT64 FIFO ASC", "INT64 FIFO DESC"];
const MEMBERS: u32 = 400;

/// Writes, with their weights. Each of `key`, `member`, `score` and `small` is drawn anew.
const WRITES: &[(u32, &str)] = &[
    (30, "ZL.ADD key kind WITHVALUES score member small score member small"),
    (10, "ZL.ADD key kind XX WITHVALUES score member small"),
    (4, "ZL.ADD key kind PX small0 score member"),
    (6, "ZADD key score member"),
    (6, "ZINCRBY key small member"),
    (15, "ZREM key member member"),
    (4, "ZPOPMIN key small"),
    (4, "ZPOPMAX key small"),
    (3, "ZREMRANGEBYSCORE key score score"),
    (1, "ZREMRANGEBYRANK key small -small"),
    (4, "ZL.TAKE key MIN score small"),
    (4, "ZL.TAKE key MAX score small REST key member"),
    (3, "ZPEXPIRE key small0 MEMBERS 2 member member"),
    (3, "ZMOVEMEMBER key key member"),
    (2, "ZL.LEASE key small"),
    (1, "ZRANGESTORE key key 0 -small"),
    (1, "ZRANGESTORE key key 0 small"),
    (1, "ZUNIONSTORE key 2 key key"),
    (1, "RENAME key key"),
    (1, "COPY key key REPLACE"),
    (1, "DEL key"),
    (1, "PEXPIRE key small0"),
    (1, "SET key text PX small"),
];

struct Reader {
    client: Client,
    wire: Wire,
    keys: &'static [&'static str],
    consumer: Consumer,
    /// The consumer as it was at its last position.
    saved: Consumer,
    /// The earliest snapshot that the last position can have been.
    snapshot: usize,
    /// In how many of a hundred rounds it reads.
    eagerness: u32,
}

struct Run {
    world: World,
    rng: Rng,
    kind: &'static str,
    writer: Client,
    /// The log's sequence and the keys, after each step.
    snapshots: Vec<(u64, [Rc<Stored>; 3])>,
    positions: usize,
}

impl Run {
    fn spell(&mut self, template: &str) -> String {
        let rng = &mut self.rng;
        let base: i64 = if self.kind.starts_with("INT64") { (1 << 62) + 1 } else { 0 };
        let words = template.split(' ').map(|word| match word {
            "key" => rng.choice(["a", "a", "b", "c", "other"]).unwrap().to_owned(),
            "kind" => self.kind.to_owned(),
            // Long members make a few hundred entries take many slices.
            "member" => format!("{:-<250}", rng.u32(..MEMBERS)),
            "score" => (base + rng.i64(0..6)).to_string(),
            _ => word.replace("small", &rng.u32(1..6).to_string()),
        });
        words.collect::<Vec<_>>().join(" ")
    }

    fn draw_write(&mut self) -> String {
        let weighted = WRITES.iter().flat_map(|&(weight, template)| (0..weight).map(move |_| template));
        let template = self.rng.choice(weighted.collect::<Vec<_>>()).unwrap();
        self.spell(template)
    }

    fn draw_request(&mut self) -> String {
        let writes: Vec<_> = (0..self.rng.usize(1..6)).map(|_| self.draw_write()).collect();
        let calls = writes.iter().map(|write| {
            format!("redis.pcall('{}') ", write.split_whitespace().collect::<Vec<_>>().join("','"))
        });
        let script: String = calls.collect();
        match self.rng.u32(..200) {
            0 => "FLUSHALL".to_owned(),
            1..12 => self.spell(&format!("ZL.ADD key kind WITHVALUES{}", " score member small".repeat(350))),
            12..50 => format!("MULTI; {}; EXEC", writes.join("; ")),
            50..65 => format!("EVAL \"{script}\" 0"),
            // A key that is too long stops the script, which is then undone.
            65..75 => format!("EVAL \"{script} redis.call('get', ('x'):rep(2^17))\" 0"),
            _ => writes.join("; "),
        }
    }

    fn take_snapshot(&mut self) {
        let keys = KEYS.map(|key| Rc::new(Stored::read(&self.world, key)));
        self.snapshots.push((self.world.service.sequence(), keys));
    }

    fn write(&mut self) {
        let request = self.draw_request();
        self.world.send(self.writer, &request);
        self.take_snapshot();
        self.world.now_ms += self.rng.i64(0..3);
        let next_tick_ms = self.world.service.poll_next_tick_ms(Waker::noop());
        if next_tick_ms.is_some_and(|at_ms| at_ms <= self.world.now_ms) && self.rng.bool() {
            self.world.service.handle_tick(self.world.now_ms);
            self.take_snapshot();
        }
        let (committed, latest) = (self.world.service.committed_sequence(), self.world.service.sequence());
        self.world.service.handle_committed(self.rng.u64(committed..=latest));
        self.world.receive_bytes(self.writer);
    }

    fn subscribe(&mut self, reader: &mut Reader) {
        reader.consumer = reader.saved.clone();
        let request = format!("ZL.FEED AFTER '{}' KEYS {}", reader.saved.position, reader.keys.join(" "));
        self.world.send(reader.client, &request);
        self.take_snapshot();
    }

    fn check(&mut self, reader: &mut Reader, pushes: &[Tree]) {
        for push in pushes {
            assert!(!push.is_error(), "{push}");
            if push.marker != b'>' || !reader.consumer.apply(push) {
                continue;
            }
            let committed = self.world.service.committed_sequence();
            let is_shown = |(sequence, sets): &(u64, [Rc<Stored>; 3])| {
                let mut own = KEYS.iter().zip(sets).filter(|(key, _)| reader.keys.contains(key));
                *sequence <= committed && own.all(|(key, set)| reader.consumer.has(key, set))
            };
            let found = self.snapshots[reader.snapshot..].iter().position(is_shown);
            reader.snapshot += found.expect("the copies are of no committed moment");
            reader.saved = reader.consumer.clone();
            self.positions += 1;
        }
    }
}

/// Returns how many positions were checked, and how often a consumer fell too far behind.
fn run(seed: u64) -> (usize, u64) {
    let mut world = World::with(Settings {
        feed_history_bytes: if seed % 4 < 2 { 600 << 10 } else { 64 << 20 },
        // This makes the slices small.
        max_buffered_bytes: 800 << 10,
        ..Settings::default()
    });
    let writer = world.connect(Wire::Resp3);
    let mut readers = [
        (Wire::Resp3, &KEYS[..], 100),
        (Wire::Sbe, &KEYS[..], 50),
        (Wire::Sbe, &KEYS[..1], 60),
        (Wire::Resp3, &KEYS[..2], 8),
    ]
    .map(|(wire, keys, eagerness)| {
        let (consumer, saved) = Default::default();
        Reader { client: world.connect(wire), wire, keys, consumer, saved, snapshot: 0, eagerness }
    });
    world.commits_at_once = false;
    let kind = KINDS[seed as usize % KINDS.len()];
    let mut run = Run { world, rng: Rng::with_seed(seed), kind, writer, snapshots: Vec::new(), positions: 0 };
    readers.iter_mut().for_each(|reader| run.subscribe(reader));
    for _ in 0..300 {
        run.write();
        for reader in &mut readers {
            if run.rng.u32(..100) < reader.eagerness {
                let pushes = run.world.receive_once(reader.client);
                run.check(reader, &pushes);
            }
            assert_ne!(run.world.status(reader.client), Status::Closed);
            if run.rng.u32(..60) == 0 {
                run.world.disconnect(reader.client);
                if run.rng.u32(..3) == 0 {
                    (reader.saved, reader.snapshot) = (Consumer::default(), 0);
                }
                run.write();
                reader.client = run.world.connect(reader.wire);
                run.subscribe(reader);
            }
        }
    }
    run.world.commits_at_once = true;
    run.world.service.handle_committed(run.world.service.sequence());
    for reader in &mut readers {
        let pushes = run.world.receive(reader.client);
        run.check(reader, &pushes);
        reader.keys.iter().for_each(|key| reader.saved.assert_current(&run.world, key));
    }
    (run.positions, info(&mut run.world, "total_feed_overruns"))
}

#[test]
fn copies_equal_the_keys_at_every_position() {
    let seeds = std::env::var("ZEDLINE_SEEDS").map_or(12, |count| count.parse().unwrap());
    let (mut positions, mut overruns) = (0, 0);
    for seed in 0..seeds {
        let counts = run(seed);
        println!("seed {seed}: {counts:?}");
        (positions, overruns) = (positions + counts.0, overruns + counts.1);
    }
    assert!(positions > 1000 && overruns > 0, "{positions} positions and {overruns} overruns");
}
