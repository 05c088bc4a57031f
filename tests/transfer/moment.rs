//! An export is one moment, however the data changes meanwhile.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::channel;

use crate::support::encode;
use crate::sync::{begin_dump, finish_dump};
use crate::{Site, assert_says, fill};

const MEMBERS: usize = 100_000;

/// Runs `work` while another client keeps sending the two commands of `change` as transactions.
fn while_changing(site: &Site, mut change: impl FnMut(usize) -> [String; 2] + Send, work: impl FnOnce()) {
    let (is_done, (started, has_started)) = (&AtomicBool::new(false), channel());
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let (mut connection, mut random) = (site.server.connect(), fastrand::Rng::with_seed(1));
            while !is_done.load(Relaxed) {
                let [remove, add] = change(random.usize(..MEMBERS));
                let lines = ["MULTI", &remove, &add, "EXEC"];
                let requests = lines.map(|line| encode(&line.split(' ').collect::<Vec<_>>()));
                connection.send(&requests.concat()).unwrap();
                let replies = lines.map(|_| connection.receive().unwrap());
                assert_eq!(replies[3], b"*2\r\n:1\r\n:1\r\n");
                let _ = started.send(());
            }
        });
        has_started.recv().unwrap();
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        is_done.store(true, Relaxed);
        outcome.unwrap();
    });
}

#[test]
fn members_that_move_between_two_sets_are_exported_exactly_once() {
    let site = Site::new();
    fill(&site.server, "a", "a", MEMBERS);
    fill(&site.server, "b", "b", MEMBERS);
    let mut has_moved = vec![false; MEMBERS];
    let cross_over = |index: usize| {
        let [home, away] = if index.is_multiple_of(2) { ["a", "b"] } else { ["b", "a"] };
        let [from, to] = if has_moved[index] { [away, home] } else { [home, away] };
        has_moved[index] ^= true;
        [format!("ZREM {from} {home}{index}"), format!("ZADD {to} {} {home}{index}", index % 1000)]
    };
    while_changing(&site, cross_over, || {
        site.zedline("export out.rdb").unwrap();
        site.zedline("export out.snapshot").unwrap();
        std::fs::write(site.path("synced.rdb"), finish_dump(begin_dump(&site.server))).unwrap();
    });
    let imported = ["out.rdb", "synced.rdb"].map(|name| {
        let copy = Site::new();
        copy.zedline(&format!("import {}", site.path(name).display())).unwrap();
        copy.server
    });
    for copy in imported.into_iter().chain([site.restore("out.snapshot")]) {
        let mut connection = copy.connect();
        assert_eq!(connection.run("ZINTERCARD 2 a b"), ":0");
        assert_eq!(connection.run("ZUNIONSTORE both 2 a b"), format!(":{}", 2 * MEMBERS));
    }
}

#[test]
fn one_set_whose_members_are_replaced_is_exported_at_one_moment() {
    let site = Site::new();
    fill(&site.server, "k", "even", MEMBERS);
    site.run("SET other x");
    let mut is_odd = vec![false; MEMBERS];
    let replace = |index: usize| {
        let [old, new] = if is_odd[index] { ["odd", "even"] } else { ["even", "odd"] };
        is_odd[index] ^= true;
        [format!("ZREM k {old}{index}"), format!("ZADD k {} {new}{index}", index % 1000)]
    };
    while_changing(&site, replace, || {
        for name in ["k.csv", "k.rdb", "k.snapshot"] {
            let summary = site.zedline(&format!("export {name} --key k")).unwrap();
            assert_says(&summary, &["1 key: 1 sorted set with 100,000 members"]);
        }
    });
    let file = std::fs::read_to_string(site.path("k.csv")).unwrap();
    let rows: Vec<_> = file.lines().skip(1).map(|row| row.split_once(',').unwrap()).collect();
    assert!(rows.is_sorted_by_key(|(_, score)| score.parse::<f64>().unwrap()));
    let index = |member: &str| member.trim_matches(|it: char| !it.is_ascii_digit()).parse::<usize>().unwrap();
    let mut indexes: Vec<_> = rows.iter().map(|(member, _)| index(member)).collect();
    indexes.sort_unstable();
    assert!(indexes.into_iter().eq(0..MEMBERS));
}
