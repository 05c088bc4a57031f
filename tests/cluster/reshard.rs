//! Moving slots between shards.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rustix::process::Signal;

use crate::harness::{Cluster, Node, eventually, finish, sleep_ms};
use crate::replication::CALM;
use crate::support::{Resp, Server, encode};

/// One shard with slots, and spare ones. Node `N` is the primary of shard `N`, and their replicas follow.
fn with_spares(shards: u16, flags: &[&str]) -> Cluster {
    let mut cluster = Cluster::init(CALM);
    for _ in 0..2 {
        (0..shards).for_each(|shard| cluster.add(shard, flags).start());
        cluster.settle();
    }
    cluster
}

/// A client that follows redirects.
struct Roamer {
    connections: BTreeMap<String, Resp>,
    address: String,
}

impl Roamer {
    fn new(cluster: &Cluster) -> Self {
        Self { connections: BTreeMap::new(), address: cluster.nodes[0].server().resp.clone() }
    }

    fn run(&mut self, line: &str) -> String {
        loop {
            let connection = self.connections.entry(self.address.clone()).or_insert_with(|| {
                let mut connection = Resp::connect(&self.address);
                // So that no node takes it for a client that cannot be redirected.
                connection.run("READONLY");
                connection
            });
            let reply = connection.run(line);
            match reply.strip_prefix("-MOVED ").and_then(|rest| rest.split_once(' ')) {
                Some((_, address)) => self.address = address.to_owned(),
                None => return reply,
            }
        }
    }
}

/// The sum of the primaries' digests, which is that of all their data together, once their replicas agree.
fn total_digest(cluster: &Cluster) -> u128 {
    let (primaries, replicas) = cluster.nodes.split_at(cluster.nodes.len() / 2);
    let digest = |(primary, replica): (&Node, &Node)| {
        parse_digest(&eventually("a replica agrees", || {
            replica.poll("ZL.DIGEST").filter(|digest| *digest == primary.run("ZL.DIGEST"))
        }))
    };
    primaries.iter().zip(replicas).map(digest).fold(0, u128::wrapping_add)
}

fn parse_digest(reply: &str) -> u128 {
    u128::from_str_radix(reply.rsplit(' ').next().unwrap(), 16).unwrap()
}

/// Writes to one key of each type, whose results depend on all earlier ones.
fn writes(tag: u32, number: u32) -> [String; 8] {
    [
        format!("ZINCRBY {{{tag}}}board {number} m{}", number % 7),
        format!("ZL.ADD {{{tag}}}book INT64 FIFO ASC WITHVALUES {} o{number} {number}", number % 3),
        format!("HINCRBY {{{tag}}}hash f{} 1", number % 5),
        format!("APPEND {{{tag}}}text {number}"),
        format!("RPUSH {{{tag}}}list {number}"),
        format!("SADD {{{tag}}}set {number}"),
        format!("XADD {{{tag}}}stream 0-* n {number}"),
        format!("PEXPIREAT {{{tag}}}text {}", 4_000_000_000_000 + u64::from(number)),
    ]
}

#[test]
#[ignore = "needs etcd"]
fn every_type_moves_under_writes_and_survives_a_restart() {
    let (mut cluster, alone) = (with_spares(3, &["--durability", "write"]), Server::start(&[]));
    let (mut client, mut model) = (Roamer::new(&cluster), alone.connect());
    let mut both = |line: &str| assert_eq!(client.run(line), model.run(line), "{:.60}", line);
    // Larger than a part of the snapshot, and more keys than one record adopts.
    both(&format!("ZADD foo{}", (0..20_000).map(|it| format!(" {it} member-{it:020}")).collect::<String>()));
    both(&format!("MSET{}", (0..2500).map(|it| format!(" {{foo}}{it} {it}")).collect::<String>()));
    both("MGET a b");

    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for number in (0..).take_while(|_| !is_done.load(Relaxed)) {
                writes(number % 40, number).iter().for_each(|line| both(line));
            }
        });
        let said = ["3", "2"].map(|shards| cluster.operate("reshard", &["--shards", shards]));
        is_done.store(true, Relaxed);
        let [grown, shrunk] = said.map(Result::unwrap);
        assert!(grown.contains("one-slot rule begins") && grown.contains("started: 1, the last"), "{grown}");
        assert!(shrunk.contains("shards from 2 on hold nothing") && !shrunk.contains("one-slot"), "{shrunk}");
    });
    let expected = parse_digest(&model.run("ZL.DIGEST"));
    assert_eq!(total_digest(&cluster), expected);
    assert_eq!(cluster.nodes[2].run("DBSIZE"), ":0");
    assert!(cluster.nodes[0].run("MGET a b").starts_with("-CROSSSLOT"));

    for replica in 3..6 {
        cluster.nodes[replica].kill();
        cluster.nodes[replica].start();
    }
    cluster.operate("reshard", &["--shards", "1"]).unwrap();
    assert_eq!(total_digest(&cluster), expected);
    cluster.nodes[0].await_reply("MGET a b", "*2");
}

/// All leases of a batch come in one millisecond, so each token depends on those of keys in other slots.
#[test]
#[ignore = "needs etcd"]
fn leases_and_expiries_have_the_effect_that_they_had_on_the_source() {
    let cluster = with_spares(2, &[]);
    let (mut source, mut held) = (cluster.nodes[0].server().connect(), Vec::new());
    let script = "redis.call('ZADD', KEYS[1], 0, ARGV[1]) redis.call('SET', KEYS[2], 1, 'PX', 600000) \
                  return redis.call('ZL.LEASE', KEYS[1], 600000)[1][3] .. ' :' .. redis.call('PEXPIRETIME', KEYS[2])";
    std::thread::scope(|scope| {
        let resharding = scope.spawn(|| cluster.operate("reshard", &["--shards", "2"]).unwrap());
        for number in (0..).take_while(|_| !resharding.is_finished()) {
            let request = |tag| {
                let (jobs, text) = (format!("{{{tag}}}jobs"), format!("{{{tag}}}{number}"));
                encode(&["EVAL", script, "2", &jobs, &text, &number.to_string()])
            };
            source.send(&(0..24).flat_map(request).collect::<Vec<_>>()).unwrap();
            for tag in 0..24 {
                let reply = String::from_utf8(source.receive().unwrap()).unwrap();
                assert!(reply.starts_with('$') || reply.starts_with("-MOVED"), "{reply}");
                held.extend(reply.lines().nth(1).map(|noted| (tag, number, noted.to_owned())));
            }
            sleep_ms(5);
        }
    });
    let mut client = Roamer::new(&cluster);
    for (tag, number, noted) in held {
        let (token, expiry) = noted.split_once(' ').unwrap();
        assert_eq!(client.run(&format!("ZL.ACK {{{tag}}}jobs {number} {token}")), ":1");
        assert_eq!(client.run(&format!("PEXPIRETIME {{{tag}}}{number}")), expiry);
    }
    total_digest(&cluster);
}

#[test]
#[ignore = "needs etcd"]
fn a_request_to_the_target_expires_no_member_that_the_source_has_kept() {
    let cluster = with_spares(2, &[]);
    let (source, mut stray) = (&cluster.nodes[0], cluster.nodes[1].server().connect());
    // The first move has the slot of `a`, and stops after its snapshot until this replica confirms that.
    cluster.nodes[3].server().signal(Signal::STOP);
    source.run("ZADD a 1 kept");
    assert_eq!(source.run("ZPEXPIRE a 2000 MEMBERS 1 kept"), "*1 :1");
    let expected = std::thread::scope(|scope| {
        scope.spawn(|| cluster.operate("reshard", &["--shards", "2"]).unwrap());
        cluster.nodes[1].await_logged("zedline-move");
        source.run("ZPERSIST a MEMBERS 1 kept");
        // On a very slow machine the member has expired by now, and then it must stay gone.
        let expected = source.run("ZSCORE a kept");
        sleep_ms(2000);
        stray.send(&encode(&["ZSCORE", "a", "kept"])).unwrap();
        sleep_ms(200);
        cluster.nodes[3].server().signal(Signal::CONT);
        expected
    });
    assert_eq!(Roamer::new(&cluster).run("ZSCORE a kept"), expected);
}

#[test]
#[ignore = "needs etcd"]
fn those_who_wait_on_a_moved_key_are_sent_after_it() {
    let cluster = with_spares(2, &[]);
    let [mut moved, mut staying, mut split, mut watcher, mut optimist] =
        [(); 5].map(|()| cluster.nodes[0].server().connect());
    assert_eq!(optimist.run("WATCH {foo}absent"), "+OK");
    moved.send(&encode(&["BZPOPMIN", "foo", "0"])).unwrap();
    staying.send(&encode(&["BZPOPMIN", "bar", "0"])).unwrap();
    split.send(&encode(&["BZPOPMIN", "{bar}other", "foo", "0"])).unwrap();
    watcher.run("HELLO 3");
    assert!(!watcher.run("ZL.FEED KEYS {foo}board").starts_with('-'));
    eventually("all wait", || {
        cluster.nodes[0].run("INFO clients").contains("blocked_clients:3").then_some(())
    });
    cluster.operate("reshard", &["--shards", "2"]).unwrap();
    assert_eq!(
        moved.receive().unwrap(),
        format!("-MOVED 12182 {}\r\n", cluster.nodes[1].server().resp).as_bytes()
    );
    assert!(split.receive().unwrap().starts_with(b"-CROSSSLOT"));
    while watcher.receive().is_ok() {}
    cluster.nodes[0].run("ZADD bar 1 a");
    assert!(staying.receive().unwrap().starts_with(b"*3"));
    assert_eq!(cluster.nodes[1].run("SET {foo}absent 1"), "+OK");
    assert_eq!(["MULTI", "INCR bar", "EXEC"].map(|line| optimist.run(line)), ["+OK", "+QUEUED", "*-1"]);
}

#[test]
#[ignore = "needs etcd"]
fn a_reshard_that_is_stuck_can_be_cancelled() {
    let cluster = with_spares(2, &[]);
    assert!(
        cluster
            .operate("reshard", &["--shards", "2", "--dry-run"])
            .unwrap()
            .contains("8,192 slots must move")
    );
    assert_eq!(cluster.nodes[0].run("MSET a 1 b 2"), "+OK");
    // The target's replica confirms nothing, so the first move cannot end. It has the slot of `a`.
    cluster.nodes[3].server().signal(Signal::STOP);
    let mut running = cluster.spawn("reshard", &["--shards", "2"]);
    cluster.nodes[1].await_logged("zedline-move");
    running.kill().and_then(|()| running.wait()).unwrap();
    sleep_ms(200);
    assert!(cluster.operate("reshard", &["--shards", "3"]).unwrap_err().contains("--cancel"));
    assert!(cluster.nodes[0].run("FLUSHALL").contains("a reshard is moving keys"));
    assert!(cluster.nodes[0].run("MGET a b").starts_with("-CROSSSLOT"));
    assert_eq!(cluster.nodes[0].run("INCR a"), ":2");

    let cancelling = cluster.spawn("reshard", &["--cancel"]);
    cluster.nodes[0].await_reply("MGET a b", "*2 $1 2 $1 2");
    cluster.nodes[3].server().signal(Signal::CONT);
    finish(cancelling).unwrap();
    assert_eq!(cluster.nodes[1].run("DBSIZE"), ":0");
}

#[test]
#[ignore = "needs etcd"]
fn a_shard_that_was_given_up_can_start_again_with_new_nodes() {
    let mut cluster = Cluster::start(&[], 1, &[]);
    cluster.nodes[0].await_reply("SET foo 1", "+OK");
    for node in 1..=2 {
        cluster.add(1, &[]).start();
        eventually("it grows", || cluster.operate("reshard", &["--shards", "2"]).ok());
        cluster.nodes[node].await_reply("GET foo", "$1 1");
        cluster.operate("reshard", &["--shards", "1"]).unwrap();
        cluster.nodes[node].stop();
    }
    cluster.nodes[0].await_reply("GET foo", "$1 1");
}

#[test]
#[ignore = "needs etcd"]
fn an_uneven_map_is_created_again_from_the_directories() {
    let mut old = Cluster::init(&[CALM, &["--slots", "0-99,12000-16383", "--slots", "100-11999"]].concat());
    (0..2).for_each(|shard| old.add(shard, &[]).start());
    old.settle();
    old.operate("reshard", &["--shards", "2"]).unwrap();
    let (mut client, keys) = (Roamer::new(&old), Vec::from_iter((0..50).map(|key| key.to_string())));
    keys.iter().for_each(|key| assert_eq!(client.run(&format!("INCR {key}")), ":1"));
    for (wrong, complaint) in
        [("0-9", "no shard has slot 10"), ("0-9,9-16383", "overlap"), ("0-16384", "not FIRST")]
    {
        assert!(old.operate("init", &["--slots", wrong]).unwrap_err().contains(complaint), "{wrong}");
    }

    let status = old.operate("status", &[]).unwrap();
    let slots = [0, 1].map(|node| {
        let file = old.nodes[node].dir.join("cluster.json");
        let slots = eventually("the directory has the new slots", || {
            let identity: serde_json::Value = serde_json::from_slice(&std::fs::read(&file).ok()?).ok()?;
            identity["slots"]
                .as_str()
                .filter(|slots| status.contains(&format!(" {slots} ")))
                .map(String::from)
        });
        old.nodes[node].stop();
        std::fs::remove_file(file).unwrap();
        slots
    });
    let mut new = Cluster::init(&[CALM, &["--slots", &slots[0], "--slots", &slots[1]]].concat());
    for node in &old.nodes {
        let again = new.add(node.shard, &[]);
        again.dir.clone_from(&node.dir);
        again.start();
    }
    new.settle();
    for node in &new.nodes {
        eventually("its map is whole", || node.run("CLUSTER INFO").contains("state:ok").then_some(()));
    }
    let mut client = Roamer::new(&new);
    keys.iter().for_each(|key| assert_eq!(client.run(&format!("INCR {key}")), ":2"));
}
