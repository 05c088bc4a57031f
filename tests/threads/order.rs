//! Ordering, atomicity and durability hold when clients are on different threads.

use std::collections::BTreeSet;
use std::process::Command;
use std::thread;

use crate::support::{Resp, Server, ZEDLINE, encode, eventually};
use crate::{THREADS, connect, start};

fn integer(connection: &mut Resp) -> std::io::Result<u64> {
    Ok(String::from_utf8(connection.receive()?).unwrap()[1..].trim_end().parse().unwrap())
}

/// Runs each connection on a thread of its own.
fn each<T: Send>(connections: Vec<Resp>, run: impl Fn(usize, Resp) -> T + Sync) -> Vec<T> {
    thread::scope(|scope| {
        let run = &run;
        let spawn = |(index, connection)| scope.spawn(move || run(index, connection));
        let threads: Vec<_> = connections.into_iter().enumerate().map(spawn).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[test]
fn every_request_runs_once_and_in_its_connections_order() {
    let server = start(&[]);
    let counts = each(connect(&server, 2 * THREADS), |index, mut connection| {
        let (mut random, mut counts) = (fastrand::Rng::with_seed(index as u64), Vec::new());
        for _ in 0..40 {
            let depth = 1 << random.u32(..9);
            let pipeline = encode(&["INCR", "n"]).repeat(depth);
            pipeline.chunks(random.usize(20..5000)).for_each(|piece| connection.send(piece).unwrap());
            counts.extend((0..depth).map(|_| integer(&mut connection).unwrap()));
        }
        assert!(counts.is_sorted());
        counts
    });
    let mut all = counts.concat();
    all.sort_unstable();
    assert!(all.iter().copied().eq(1..=all.len() as u64));
}

#[test]
fn transactions_and_scripts_stay_atomic() {
    let server = start(&[]);
    each(connect(&server, 2 * THREADS), |index, mut connection| {
        for _ in 0..200 {
            let reply = if index % 2 == 0 {
                let queued = ["MULTI", "INCR a", "INCR b"].map(|command| connection.run(command));
                assert_eq!(queued, ["+OK", "+QUEUED", "+QUEUED"]);
                connection.run("EXEC")
            } else {
                connection.run("EVAL return{redis.call('INCR','a'),redis.call('INCR','b')} 0")
            };
            assert!(matches!(reply.split(' ').collect::<Vec<_>>()[..], ["*2", a, b] if a == b), "{reply}");
        }
    });
}

#[test]
fn waiters_on_other_threads_are_served_in_the_order_that_they_came() {
    let server = start(&[]);
    let mut waiters = connect(&server, 2 * THREADS);
    let mut writer = server.connect();
    for (index, waiter) in waiters.iter_mut().enumerate() {
        waiter.send(&encode(&["BZPOPMIN", "jobs", "0"])).unwrap();
        eventually(|| writer.info("blocked_clients") == (index + 1).to_string());
    }
    let jobs: String = (0..waiters.len()).map(|index| format!(" {index} job{index}")).collect();
    writer.run(&format!("ZADD jobs{jobs}"));
    for (index, waiter) in waiters.iter_mut().enumerate() {
        assert!(String::from_utf8(waiter.receive().unwrap()).unwrap().contains(&format!("job{index}\r\n")));
    }
}

#[test]
fn no_thread_acknowledges_a_write_that_a_kill_loses() {
    let (dir, mut acknowledged) = (tempfile::tempdir().unwrap(), BTreeSet::new());
    for _ in 0..4 {
        let mut command = Command::new(ZEDLINE);
        command.args(["serve", "--threads", &THREADS.to_string(), "--dir"]).arg(dir.path());
        let server = Server::try_start(&mut command).unwrap();
        let first = acknowledged.last().copied().unwrap_or(0);
        let counts = each(connect(&server, 2 * THREADS), |_, mut connection| {
            let mut counts = Vec::new();
            while let Ok(count) =
                connection.send(&encode(&["INCR", "n"])).and_then(|()| integer(&mut connection))
            {
                counts.push(count);
                if count > first + 300 {
                    server.signal(rustix::process::Signal::KILL);
                }
            }
            counts
        });
        // A lost write would be counted again.
        assert!(counts.concat().into_iter().all(|count| count > first && acknowledged.insert(count)));
    }
}
