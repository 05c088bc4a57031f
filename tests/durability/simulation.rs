//! Whole lives of a server on a fake disk, with a fault at each of its operations in turn. After each, the
//! data must be exactly as it was after some record, and no earlier one than the last that was acknowledged.
//! Along the way, restores of past times must give the data as it was then.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::sync::mpsc::Receiver;

use fastrand::Rng;
use zedline::journal::log::{Commit, Log, Writer};
use zedline::journal::snapshot::{self, Feed};
use zedline::journal::{Claim, Disk, Name, Recovery};

use crate::capture::load;
use crate::fake_disk::{FakeDisk, Fault};
use crate::node::{Node, random_write};
use crate::rig::foreign_snapshot;
use crate::timeline::Timeline;

const FAULTS: [Fault; 4] = [Fault::Kill, Fault::PowerLoss, Fault::Io, Fault::Full];
/// Writes, and is then stopped by the limit on its memory or, on a full disk, for want of room.
const STOPPED_SCRIPT: &str = "EVAL redis.call('incr','n')redis.call('del','k0','k1')\
    redis.call('rpush','lk0','a')redis.call('lpop','lk1')redis.call('sadd','pk0','a')\
    redis.call('xadd','xk0','maxlen',1,'*','f','v')redis.call('append','sk0','a')\
    redis.call('set','undone',('x'):rep(70000))return(('x'):rep(2^30)) 0";

/// The state that survives a restart of the server.
struct World {
    rng: Rng,
    disk: FakeDisk,
    commit: Commit,
    now_ms: i64,
    /// The data after each record.
    history: BTreeMap<u64, Vec<u8>>,
    timeline: Timeline,
    /// What an interrupted installation may have put in its place.
    installing: Option<(u64, Vec<u8>)>,
    /// The last record that a client has seen, and the last that must outlast a loss of power.
    acknowledged: u64,
    promised: u64,
    seen: Seen,
}

/// Counts of the rare cases, to check that the simulation reaches each.
#[derive(Debug, Default)]
struct Seen {
    torn_tails: usize,
    snapshots: usize,
    installs: usize,
    refusals: usize,
    restores: usize,
    stopped_scripts: usize,
    sweeps: usize,
}

struct Saving {
    feed: Feed,
    writer: Option<snapshot::Writer>,
    is_written: bool,
    generation: Receiver<io::Result<u64>>,
}

/// One run of the server. Its steps return `None` where it would stop.
struct Life<'w> {
    world: &'w mut World,
    node: Node,
    log: Arc<Log>,
    writer: Option<Writer>,
    saving: Option<Saving>,
}

impl World {
    fn new(seed: u64, seen: Seen) -> Self {
        fastrand::seed(seed);
        Self {
            rng: Rng::with_seed(seed),
            disk: FakeDisk::new(seed),
            commit: if seed % 3 == 2 { Commit::Written } else { Commit::Synced },
            now_ms: 1_000,
            history: BTreeMap::from([(0, Vec::new())]),
            timeline: Timeline::default(),
            installing: None,
            acknowledged: 0,
            promised: 0,
            seen,
        }
    }

    fn live(&mut self, steps: usize, fuse: Option<(Fault, usize)>) {
        self.disk.state().fuse = fuse;
        if let Some(mut life) = self.start() {
            let is_closed = (0..steps).all(|_| life.step().is_some()) && life.world.rng.bool();
            if is_closed {
                life.log.close();
                while life.write_log().is_some() {}
            }
        }
        self.note_full_disk();
        self.disk.state().foreign_bytes = 0;
        let struck = self.disk.state().struck.take();
        if struck == Some(Fault::PowerLoss) || self.rng.u32(..3) == 0 {
            self.disk.state().lose_power();
            self.acknowledged = self.promised;
        }
    }

    fn start(&mut self) -> Option<Life<'_>> {
        let mut node = Node::new(self.now_ms + 10_000);
        let (recovery, writer) =
            match Recovery::resume(self.disk.shared(), node.service.database_to_recover(), self.commit) {
                Ok(resumed) => resumed,
                Err(error) if self.disk.state().struck.is_some() && error.is::<io::Error>() => return None,
                Err(error) => panic!("{error:#}"),
            };
        let (sequence, data) = (recovery.sequence, node.dump());
        if self.installing.take() != Some((sequence, data.clone())) {
            assert!(sequence >= self.acknowledged, "{sequence} is before {}", self.acknowledged);
            assert!(self.history[&sequence] == data, "the data is not as of record {sequence}");
            self.timeline.cut_back_to(sequence);
        } else {
            self.timeline.install(self.now_ms, sequence, data.clone());
        }
        self.now_ms += 1;
        self.rewind(sequence, data);
        self.seen.torn_tails += usize::from(recovery.torn_bytes > 0);
        let log = Arc::clone(writer.log());
        node.service.set_journal(Some(Box::new(Arc::clone(&log))), sequence);
        self.try_restore(&log);
        Some(Life { world: self, node, log, writer: Some(writer), saving: None })
    }

    /// History is the first thing to go on a full disk.
    fn note_full_disk(&mut self) {
        if self.disk.state().foreign_bytes > 0 {
            self.timeline.allow_loss_before(self.now_ms + 1);
        }
    }

    fn try_restore(&mut self, log: &Log) {
        self.note_full_disk();
        let restore = || self.timeline.check_restore(&self.disk, log, &mut self.rng);
        self.seen.restores += usize::from(self.disk.without_faults(restore));
    }

    /// Clients can read recovered data at once, so that must never be lost either.
    fn rewind(&mut self, sequence: u64, data: Vec<u8>) {
        self.history = BTreeMap::from([(sequence, data)]);
        (self.acknowledged, self.promised) = (sequence, sequence);
    }
}

impl Life<'_> {
    fn step(&mut self) -> Option<()> {
        self.world.now_ms += self.world.rng.i64(0..4);
        self.node.now_ms = self.world.now_ms;
        match self.world.rng.u32(..100) {
            0..38 => self.send_write(),
            38..40 => self.send_stopped_script(),
            40..44 => self.world.try_restore(&self.log),
            44 => self.prune(),
            45..50 => self.node.service.handle_tick(self.world.now_ms),
            50..70 => self.write_log()?,
            70..98 => self.save()?,
            _ if self.saving.is_none() => self.install()?,
            _ => {
                self.world.note_full_disk();
                self.world.disk.state().foreign_bytes = 0;
            }
        }
        let sequence = self.note_data();
        // DBSIZE could show any write, so it holds the echo back until they are all committed.
        self.node.send(&format!("DBSIZE;ECHO #{sequence}#"));
        // It may have had expired members removed first.
        if self.node.service.sequence() != sequence {
            self.note_data();
            self.world.seen.sweeps += 1;
        }
        self.read_replies();
        (!self.world.disk.state().is_dead()).then_some(())
    }

    /// Adds the data to the models, and returns the record that it is as of.
    fn note_data(&mut self) -> u64 {
        let (sequence, data) = (self.node.service.sequence(), self.node.dump());
        let logged = self.world.history.entry(sequence).or_insert_with(|| data.clone());
        assert!(*logged == data, "the data has changed with no record");
        self.world.timeline.note(self.world.now_ms, sequence, data);
        sequence
    }

    fn send_write(&mut self) {
        let rng = &mut self.world.rng;
        let write = match rng.u32(..16) {
            0 => format!("MULTI;INCR n;SET large {};DEL large;EXEC", "x".repeat(rng.usize(..80_000))),
            _ => random_write(rng, 4, 12),
        };
        self.node.send(&write);
    }

    fn send_stopped_script(&mut self) {
        let before = self.node.service.sequence();
        self.node.send(STOPPED_SCRIPT);
        assert_eq!(self.node.service.sequence(), before, "a stopped script has left a record");
        self.world.seen.stopped_scripts += 1;
    }

    fn prune(&mut self) {
        let since_ms = self.world.now_ms - self.world.rng.i64(0..40);
        self.world.timeline.allow_loss_before(since_ms);
        self.log.spare().history().prune(since_ms, u64::MAX);
    }

    fn read_replies(&mut self) {
        let (replies, world) = (self.node.receive(), &mut *self.world);
        world.seen.refusals += replies.matches("MISCONF").count();
        if let Some(sequence) = replies.rsplit('#').nth(1) {
            world.acknowledged = sequence.parse().unwrap();
        }
        if world.commit == Commit::Synced || self.writer.as_ref().is_some_and(Writer::is_synced) {
            world.promised = world.acknowledged;
        }
    }

    fn write_log(&mut self) -> Option<()> {
        let stepped = self.writer.take()?.step(self.world.rng.u32(..6) == 0, || {});
        let is_excused = self.world.disk.state().struck.is_some_and(|fault| fault != Fault::Full);
        assert!(stepped.is_ok() || is_excused || self.world.installing.is_some(), "{:?}", stepped.err());
        self.writer = stepped.ok().flatten();
        if self.world.installing.is_none() {
            self.node.service.handle_committed(self.log.committed());
            self.read_replies();
        }
        self.writer.as_ref().map(|_| ())
    }

    fn save(&mut self) -> Option<()> {
        let service = &mut self.node.service;
        let Some(saving) = &mut self.saving else {
            let claim = Claim::of_snapshot(service.keyspace().len());
            let (header, generation) = self.log.rotate(service.sequence(), self.world.now_ms, claim);
            let (feed, mut writer) = Feed::begin(service.captures(), self.world.disk.shared(), header, 700);
            writer.draw_on(Arc::clone(self.log.spare()), claim);
            self.saving = Some(Saving { feed, writer: Some(writer), is_written: false, generation });
            return Some(());
        };
        match &mut saving.writer {
            Some(writer) if saving.feed.backlog_bytes() > 0 => match writer.step() {
                Ok(has_more) => saving.is_written = !has_more,
                Err(_) => saving.writer = None,
            },
            _ if service.keyspace().is_capturing() => _ = saving.feed.advance(service.captures()),
            _ => {
                let Ok(generation) = saving.generation.try_recv() else { return self.write_log() };
                if let (Some(Saving { writer: Some(writer), is_written, .. }), Ok(generation)) =
                    (self.saving.take(), generation)
                {
                    assert!(is_written);
                    self.world.seen.snapshots += usize::from(
                        writer.publish(generation).and_then(|_| self.log.retire_before(generation)).is_ok(),
                    );
                }
            }
        }
        Some(())
    }

    /// Takes another server's data, which may be of an earlier record.
    fn install(&mut self) -> Option<()> {
        let (mut other, sequence) = (Node::new(self.world.now_ms), self.world.rng.u64(..30));
        other.send(&format!("ZADD k0 {} installed", self.world.now_ms));
        let (header, file) = foreign_snapshot(&mut other, sequence);
        self.write_log()?;
        self.world.disk.put("incoming", &file).ok()?;
        self.world.installing = Some((sequence, other.dump()));
        let reply = self.log.replace("incoming".into(), header);
        self.write_log()?;
        self.world.installing = None;
        if let Ok(generation) = reply.try_recv().unwrap() {
            self.node = Node::new(self.world.now_ms);
            self.node.service.replace_data(load(&file));
            self.node.service.set_journal(Some(Box::new(Arc::clone(&self.log))), sequence);
            self.world.timeline.install(self.world.now_ms, sequence, other.dump());
            self.world.rewind(sequence, other.dump());
            self.world.seen.installs += 1;
            let _ = self.log.retire_before(generation);
        }
        Some(())
    }
}

/// `ZEDLINE_SIMULATION_SEEDS` makes it longer.
#[test]
fn every_acknowledged_write_outlasts_a_fault_at_any_step() {
    let seeds = std::env::var("ZEDLINE_SIMULATION_SEEDS").map_or(3, |seeds| seeds.parse().unwrap());
    let mut seen = Seen::default();
    for seed in 0..seeds {
        let mut undisturbed = World::new(seed, Seen::default());
        undisturbed.live(70, None);
        let operations = undisturbed.disk.state().operations;
        for (operation, fault) in (0..operations).flat_map(|at| FAULTS.map(|fault| (at, fault))) {
            println!("seed {seed}: {fault:?} at operation {operation}");
            let mut world = World::new(seed, seen);
            world.live(70, Some((fault, operation)));
            world.rng = Rng::with_seed(seed << 32 | (operation as u64) << 2 | fault as u64);
            for _ in 0..2 {
                let fuse = (FAULTS[world.rng.usize(..4)], world.rng.usize(..25));
                world.live(25, Some(fuse));
            }
            world.live(0, None);
            let names = world.disk.list().unwrap();
            assert!(!names.iter().any(|name| matches!(Name::parse(name), Some(Name::NewSnapshot))));
            seen = world.seen;
        }
    }
    let Seen { torn_tails, snapshots, installs, refusals, restores, stopped_scripts, sweeps } = seen;
    assert!(
        ![torn_tails, snapshots, installs, refusals, restores, stopped_scripts, sweeps].contains(&0),
        "{seen:?}"
    );
}
