//! Seeded rounds of faults under load. `ZEDLINE_FAULT_ROUNDS` says how many, `ZEDLINE_FAULT_SEED` the first
//! seed, and `ZEDLINE_FAULT_JOBS` how many run at once.

use std::io::{BufRead, BufReader};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::channel;
use std::thread;

use fastrand::Rng;

use crate::etcd::Etcd;
use crate::faults::{FAULTS, Round};
use crate::harness::{Cluster, PATIENCE, eventually};
use crate::load::{Load, TAGS, data_of};
use crate::proxy::Flow;

/// Unless more are asked for. Their first faults are those that involve etcd, and the commonest others.
const ROUNDS: u64 = 12;

/// An odd seed has its faults in the middle of a reshard. There is an odd number of faults, so each is the first
/// both with one and without.
fn play(seed: u64) {
    let mut random = Rng::with_seed(seed);
    let (nodes, durability) = (random.usize(2..=3), ["sync", "write"][random.usize(..2)]);
    let faults = [FAULTS[seed as usize % FAULTS.len()], FAULTS[random.usize(1..FAULTS.len())]];
    let reshard = (seed % 2 == 1).then(|| [["1", "2"], ["2", "1"]][random.usize(..2)]);
    let layout = reshard.map_or(format!("{nodes} nodes"), |[from, to]| format!("from {from} shards to {to}"));
    let title = format!("round {seed}: {layout}, {durability}; {}; {}", faults[0].0, faults[1].0);
    println!("{title}");
    let flags = ["--durability", durability, "--script-time-limit-ms", "3500"];
    let mut cluster =
        Cluster::init_on(Etcd::start(3, &[]), &["--shards", reshard.map_or("1", |[from, _]| from)]);
    let shards = if reshard.is_some() { vec![0, 0, 1, 1] } else { vec![0; nodes] };
    shards.into_iter().for_each(|shard| cluster.add(shard, &flags).start());
    cluster.settle();
    let mut round = Round { load: Load::start(&cluster), cluster, random, shard: 0, primary: 0, replica: 0 };
    // The second fault strikes as soon as writes resume, whether or not the replicas have recovered.
    for (turn, (_, fault)) in faults.into_iter().enumerate() {
        round.load.await_write();
        choose_victims(&mut round);
        match reshard {
            Some(counts) => begin_reshard(&mut round, counts[1 - turn]),
            None => round.pause(800),
        }
        fault(&mut round);
    }
    if let Some([from, _]) = reshard {
        eventually("the reshard ends", || round.cluster.operate("reshard", &["--shards", from]).ok());
    }
    round.load.await_write();
    round.cluster.settle();
    let writes = judge(round.load, &round.cluster, &title);
    println!("round {seed} kept all {writes} acknowledged writes");
}

/// Cancels any earlier one, starts a reshard, and returns at some step of it. The command is killed by then.
fn begin_reshard(round: &mut Round, shards: &str) {
    eventually("no reshard is under way", || round.cluster.operate("reshard", &["--cancel"]).ok());
    let mut running = round.cluster.spawn("reshard", &["--shards", shards]);
    let (progress, steps) = (BufReader::new(running.stderr.take().unwrap()), round.random.usize(1..=6));
    let (reached, has_reached) = channel();
    thread::spawn(move || reached.send(progress.lines().take(steps).count()));
    let outcome = has_reached.recv_timeout(PATIENCE);
    running.kill().and_then(|()| running.wait()).unwrap();
    outcome.expect("the reshard makes no progress");
    round.pause(150);
}

fn choose_victims(round: &mut Round) {
    let nodes = &round.cluster.nodes;
    round.shard = nodes[round.random.usize(..nodes.len())].shard;
    round.primary = round.cluster.primary_of(round.shard);
    let replicas = (0..nodes.len()).filter(|&node| nodes[node].shard == round.shard && node != round.primary);
    round.replica = round.random.choice(Vec::from_iter(replicas)).unwrap();
}

/// Stops the load, checks it against the data, and returns the number of acknowledged writes.
pub fn judge(load: Load, cluster: &Cluster, title: &str) -> usize {
    let histories = load.finish();
    eventually("the nodes of each shard have one digest", || {
        let digests: Option<Vec<_>> = cluster.nodes.iter().map(|node| node.poll("ZL.DIGEST")).collect();
        let digests = Vec::from_iter(cluster.nodes.iter().map(|node| node.shard).zip(digests?));
        let agrees = |(shard, digest): &(u16, String)| {
            digest.starts_with('*') && digests.iter().all(|other| other.0 != *shard || other.1 == *digest)
        };
        digests.iter().all(agrees).then_some(())
    });
    for (tag, history) in TAGS.iter().zip(&histories) {
        let data = eventually("its shard answers, and no other", || {
            let mut copies = cluster.nodes.iter().filter_map(|node| Some((node.shard, data_of(node, tag)?)));
            let (shard, data) = copies.next()?;
            copies.all(|(other, _)| other == shard).then_some(data)
        });
        assert_eq!(history.check(&data), Ok(()), "{title}, tag {tag}");
    }
    histories.iter().map(|history| history.writes().count()).sum()
}

#[test]
#[ignore = "needs etcd"]
fn no_fault_loses_an_acknowledged_write() {
    let setting = |name, default| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let (first, rounds) = (setting("ZEDLINE_FAULT_SEED", 0), setting("ZEDLINE_FAULT_ROUNDS", ROUNDS));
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
    let data = eventually("it answers", || data_of(&cluster.nodes[1 - primary], TAGS[0]));
    let verdict = load.finish()[0].check(&data);
    assert!(verdict.unwrap_err().starts_with("lost"));
}
