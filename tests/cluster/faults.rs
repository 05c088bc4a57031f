//! Seeded rounds of faults under load. `ZEDLINE_FAULT_ROUNDS` says how many, `ZEDLINE_FAULT_SEED` the first
//! seed, and `ZEDLINE_FAULT_JOBS` how many run at once.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;

use fastrand::Rng;
use rustix::process::Signal;

use crate::harness::{Cluster, eventually, sleep_ms};
use crate::load::{Load, data_of};
use crate::proxy::Flow;

struct Round {
    load: Load,
    cluster: Cluster,
    random: Rng,
    primary: usize,
    replica: usize,
}

type Fault = (&'static str, fn(&mut Round));

/// Each leaves all nodes running and all links open.
const FAULTS: [Fault; 12] = [
    ("primary killed", Round::kill_primary),
    ("primary frozen", Round::freeze_primary),
    ("replica killed", Round::kill_replica),
    ("link cut", Round::cut_link),
    ("link cut, then primary killed", Round::cut_link_and_kill_primary),
    ("primary cut from etcd", Round::cut_primary_from_etcd),
    ("etcd restarted", Round::restart_etcd),
    ("everything restarted", Round::restart_everything),
    ("replica frozen", Round::freeze_replica),
    ("directory lost", Round::lose_directory),
    ("switchover", Round::switch_over),
    ("primary stopped", Round::stop_primary),
];

impl Round {
    /// The bounds in these faults lie on both sides of the lag limit and of the lease.
    fn pause(&mut self, most_ms: u64) {
        sleep_ms(self.random.u64(..=most_ms));
    }

    fn trouble(&mut self) -> Flow {
        [Flow::Stalled, Flow::Deaf, Flow::Broken][self.random.usize(..3)]
    }

    fn kill_primary(&mut self) {
        self.cluster.nodes[self.primary].kill();
        self.pause(5000);
        self.cluster.nodes[self.primary].start();
    }

    fn stop_primary(&mut self) {
        self.cluster.nodes[self.primary].stop();
        self.pause(500);
        self.cluster.nodes[self.primary].start();
    }

    /// When it wakes it finds requests that were sent after its successor had acknowledged writes.
    fn freeze_primary(&mut self) {
        self.primary = self.cluster.settle();
        let (primary, recorder) = (self.primary, &self.load.recorder);
        let server = self.cluster.nodes[primary].server();
        let mut connections = [false, true, false, true].map(|is_write| (server.connect(), is_write));
        connections.iter_mut().for_each(|(connection, _)| _ = connection.run("PING"));
        server.signal(Signal::STOP);
        eventually("another node takes writes", || (self.load.await_write() != primary).then_some(()));
        thread::scope(|scope| {
            for (connection, is_write) in &mut connections {
                scope.spawn(move || recorder.call(primary, connection, *is_write));
            }
            sleep_ms(100);
            server.signal(Signal::CONT);
        });
    }

    fn kill_replica(&mut self) {
        self.cluster.nodes[self.replica].kill();
        self.pause(3000);
        self.cluster.nodes[self.replica].start();
    }

    fn freeze_replica(&mut self) {
        self.cluster.nodes[self.replica].server().signal(Signal::STOP);
        self.pause(5000);
        self.cluster.nodes[self.replica].server().signal(Signal::CONT);
    }

    fn cut_link(&mut self) {
        let flow = self.trouble();
        self.cluster.nodes[self.primary].sbe.set(flow);
        self.pause(3000);
        self.cluster.nodes[self.primary].sbe.set(Flow::Open);
    }

    /// Either a replica is still in sync and takes over, or all must wait for the primary's return.
    fn cut_link_and_kill_primary(&mut self) {
        let flow = self.trouble();
        self.cluster.nodes[self.primary].sbe.set(flow);
        self.pause(3000);
        self.cluster.nodes[self.primary].kill();
        sleep_ms(4500);
        self.cluster.nodes[self.primary].sbe.set(Flow::Open);
        self.cluster.nodes[self.primary].start();
    }

    /// Half the time it is cut from its replicas too, so that it asks in vain for them to be dropped.
    fn cut_primary_from_etcd(&mut self) {
        let flows = (self.trouble(), if self.random.bool() { self.trouble() } else { Flow::Open });
        let node = &self.cluster.nodes[self.primary];
        node.to_etcd.set(flows.0);
        node.sbe.set(flows.1);
        sleep_ms(self.random.u64(2000..6000));
        node.to_etcd.set(Flow::Open);
        node.sbe.set(Flow::Open);
    }

    fn restart_etcd(&mut self) {
        self.cluster.kill_etcd();
        self.pause(4000);
        self.cluster.start_etcd();
    }

    fn restart_everything(&mut self) {
        self.cluster.nodes.iter_mut().for_each(|node| node.kill());
        self.cluster.kill_etcd();
        self.cluster.start_etcd();
        let mut order = Vec::from_iter(0..self.cluster.nodes.len());
        self.random.shuffle(&mut order);
        for node in order {
            self.pause(2000);
            self.cluster.nodes[node].start();
        }
    }

    /// The node with the empty directory comes back first, and must not take over.
    fn lose_directory(&mut self) {
        self.cluster.settle();
        self.cluster.nodes.iter_mut().for_each(|node| node.kill());
        let victim = self.random.usize(..self.cluster.nodes.len());
        std::fs::remove_dir_all(&self.cluster.nodes[victim].dir).unwrap();
        self.cluster.nodes[victim].start();
        self.pause(5000);
        self.cluster.nodes.iter_mut().filter(|node| node.server.is_none()).for_each(|node| node.start());
    }

    fn switch_over(&mut self) {
        eventually("a switchover succeeds", || self.cluster.operate("switchover", &[]).ok());
    }
}

fn play(seed: u64) {
    let mut random = Rng::with_seed(seed);
    let (nodes, durability) = (random.usize(2..=3), ["sync", "write"][random.usize(..2)]);
    let faults = [FAULTS[seed as usize % FAULTS.len()], FAULTS[random.usize(..FAULTS.len())]];
    let title = format!("round {seed}: {nodes} nodes, {durability}; {}; {}", faults[0].0, faults[1].0);
    println!("{title}");
    let cluster = Cluster::start(&[], nodes, &["--durability", durability]);
    let mut round = Round { load: Load::start(&cluster), cluster, random, primary: 0, replica: 0 };
    // The second fault strikes as soon as writes resume, whether or not the replicas have recovered.
    for (_, fault) in faults {
        round.primary = round.load.await_write();
        round.replica = (round.primary + round.random.usize(1..nodes)) % nodes;
        round.pause(800);
        fault(&mut round);
    }
    round.load.await_write();
    round.cluster.settle();
    let history = round.load.finish();
    let data = eventually("all nodes hold the same", || {
        let mut copies = round.cluster.nodes.iter().map(data_of);
        copies.next()?.filter(|first| copies.all(|copy| copy.as_ref() == Some(first)))
    });
    assert_eq!(history.check(&data), Ok(()), "{title}");
    println!("round {seed} kept all {} acknowledged writes", history.writes().count());
}

#[test]
#[ignore = "needs etcd"]
fn no_fault_loses_an_acknowledged_write() {
    let setting = |name, default| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let (first, rounds) =
        (setting("ZEDLINE_FAULT_SEED", 0), setting("ZEDLINE_FAULT_ROUNDS", FAULTS.len() as u64));
    let next = &AtomicU64::new(first);
    thread::scope(|scope| {
        for _ in 0..setting("ZEDLINE_FAULT_JOBS", 4) {
            let seeds = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
            scope.spawn(move || seeds.take_while(|&seed| seed < first + rounds).for_each(play));
        }
    });
}

/// The same load and checker do find the loss that the default prevents.
#[test]
#[ignore = "needs etcd"]
fn asynchronous_replication_loses_what_was_written_behind_a_cut_link() {
    let mut cluster = Cluster::start(&["--replication", "async", "--max-lag-ms", "600000"], 2, &[]);
    let load = Load::start(&cluster);
    let primary = load.await_write();
    cluster.nodes[primary].sbe.set(Flow::Broken);
    load.await_write();
    cluster.nodes[primary].kill();
    assert_eq!(load.await_write(), 1 - primary);
    let verdict = load.finish().check(&eventually("it answers", || data_of(&cluster.nodes[1 - primary])));
    assert!(verdict.unwrap_err().starts_with("lost"));
}
