//! A scan returns whatever is present all the while, however much else comes and goes.

use std::collections::BTreeSet;

use crate::harness::{Wire, World, words_of};

const STAYERS: usize = 150;

/// `add` and `remove` are commands with `#` for a name.
fn scan_through_churn(scan: &str, add: &str, remove: &str) {
    // How many others there are at the start, and after each page until the list ends.
    let courses: [&[usize]; 3] = [&[0, 500, 1500, 4000], &[4000, 2000, 200, 0], &[0, 2500, 0, 0, 2500, 0]];
    for course in courses {
        let mut world = World::default();
        let client = world.connect(Wire::Sbe);
        let for_names = |command: &str, prefix: &str, numbers: std::ops::Range<usize>| {
            numbers.map(|number| command.replace('#', &format!("{prefix}{number}"))).collect::<Vec<_>>()
        };
        let (mut cursor, mut others, mut seen) = ("0".to_owned(), 0, BTreeSet::new());
        for page in 0.. {
            let wanted = course.get(page / 2).copied().unwrap_or(others);
            let stayers = for_names(
                &add.replace('1', &page.to_string()),
                "stay",
                0..if page < 9 { STAYERS } else { 0 },
            );
            let changes =
                [stayers, for_names(add, "go", others..wanted), for_names(remove, "go", wanted..others)];
            changes.concat().chunks(500).for_each(|commands| _ = world.run(client, &commands.join("; ")));
            others = wanted;
            // Every other page meets a resize that is still under way.
            if page % 2 == 1 {
                world.advance(1);
            }
            let reply = world.call(client, &words_of(&scan.replace('#', &cursor)));
            seen.extend(
                reply.items[1].items.iter().map(ToString::to_string).filter(|it| it.starts_with("stay")),
            );
            cursor = reply.items[0].to_string();
            if cursor == "0" {
                assert!(page >= 2 * course.len() - 2, "the scan ended before the churn, at page {page}");
                break;
            }
        }
        assert_eq!(seen.len(), STAYERS);
    }
}

#[test]
fn scan_keeps_its_promise() {
    scan_through_churn("SCAN # COUNT 8", "SET # 1", "DEL #");
}

#[test]
fn zscan_keeps_its_promise_also_for_members_that_are_rescored() {
    scan_through_churn("ZSCAN k # COUNT 8 NOSCORES", "ZADD k 1 #", "ZREM k #");
}

#[test]
fn scans_filter_by_pattern_and_type() {
    let mut world = World::default();
    let client = world.connect(Wire::Resp3);
    world.check(
        client,
        "ZADD board 1 ann 2.5 ben; SET bio x; HSET job f v => 2; OK; 1
         SCAN 0 MATCH b* TYPE ZSET; SCAN 0 MATCH ?o?; SCAN 0 TYPE '' => [0 [board]]; [0 [job]]; [0 []]
         ZSCAN board 0 MATCH [b-d]*; ZSCAN board 0 NOSCORES => [0 [ben 2.5]]; [0 [ann ben]]
         SCAN -1; SCAN 0 COUNT 0 => ERR invalid cursor; ERR syntax error",
    );
}
