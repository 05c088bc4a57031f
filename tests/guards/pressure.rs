//! A server process under clients that ask for too much, or read too little.

use std::io::{BufRead, Read};
use std::os::unix::net::UnixStream;
use std::process::Command;

use crate::harness::Wire;
use crate::link::{Link, WIRES, socket};
use crate::support::{Server, ZEDLINE, encode, eventually};

fn info(link: &mut Link, field: &str) -> usize {
    link.run("INFO")
        .lines()
        .find_map(|line| line.strip_prefix(field)?.strip_prefix(':')?.parse().ok())
        .unwrap()
}

#[test]
fn past_maxmemory_growth_is_refused_and_removal_makes_room() {
    for wire in WIRES {
        let server = Server::start(&["--maxmemory", "16MiB"]);
        let (mut link, padding) = (Link::connect(&server, wire), "p".repeat(50_000));
        let full = "OOM command not allowed when used memory > 'maxmemory'.";
        let added = (0..1000)
            .take_while(|score| link.run(&format!("ZADD k {score} {score}{padding}")) == "1")
            .count();
        assert!((100..400).contains(&added), "{added}");
        // The data is only just past the limit, and buffers come and go.
        link.run(&format!("CONFIG SET maxmemory {}", 12 << 20));
        for command in
            ["ZADD k 1 a", "ZINCRBY new 1 a", "SET s 1", "HSET h f v", "COPY k twin", "ZUNIONSTORE twin 1 k"]
        {
            assert_eq!(link.run(command), full, "{command}");
        }
        assert_eq!(["MULTI", "SET s 1"].map(|command| link.run(command)), ["OK", full]);
        assert!(link.run("EXEC").starts_with("EXECABORT"));
        assert_eq!(link.run("ZCARD k"), added.to_string());
        assert_eq!(link.run("ZREMRANGEBYRANK k 10 -1"), (added - 10).to_string());
        assert_eq!(link.run("ZADD k 1 a"), "1");
    }
}

#[test]
fn overwrites_below_maxmemory_are_never_refused() {
    for (limit, keys) in [("64MiB", 4000), ("16MiB", 1000)] {
        let (dir, mut command) = (tempfile::tempdir().unwrap(), Command::new(ZEDLINE));
        command.args(["serve", "--maxmemory", limit, "--dir"]).arg(dir.path());
        let server = Server::try_start(&mut command).unwrap();
        let (mut client, value) = (server.connect(), "v".repeat(10_000));
        let writes = (0..20_000).flat_map(|number| encode(&["SET", &(number % keys).to_string(), &value]));
        client.send(&writes.collect::<Vec<_>>()).unwrap();
        let refused = (0..20_000).filter(|_| client.receive().unwrap() != b"+OK\r\n").count();
        assert_eq!(refused, 0, "at {limit}");
    }
}

#[test]
fn a_million_commands_may_be_written_before_a_reply_is_read() {
    const COMMANDS: usize = 1_000_000;
    let server = Server::start(&[]);
    for wire in WIRES {
        let mut link = Link::connect(&server, wire);
        let request = link.encode("ECHO more-than-the-sockets-can-buffer");
        link.send(&request).unwrap();
        let expected = link.receive_bytes().unwrap().repeat(COMMANDS);
        link.send(&request.repeat(COMMANDS)).unwrap();
        assert_eq!(Link::connect(&server, wire).run("DBSIZE"), "0");
        let mut replies = vec![0; expected.len()];
        link.stream.read_exact(&mut replies).unwrap();
        assert!(replies == expected);
        assert_eq!(link.run("DBSIZE"), "0");
    }
}

#[test]
fn a_slow_reader_or_a_declared_length_costs_little_and_holds_nobody_up() {
    for wire in WIRES {
        let server = Server::start(&[]);
        let [mut slow, mut boaster, mut other] = [wire; 3].map(|wire| Link::connect(&server, wire));
        let value = "v".repeat(500_000);
        other.run(&format!("SET k {value}"));
        slow.send(&slow.encode("GET k").repeat(200)).unwrap();
        slow.receive_bytes().unwrap();
        boaster
            .send(if wire == WIRES[0] { b"*1\r\n$500000000\r\nx" } else { b"\x1d\0\0\0\xeb\x50x" })
            .unwrap();
        (0..50).for_each(|_| assert!(info(&mut other, "used_memory") < 30 << 20));
        assert!((1..200).all(|_| slow.receive_bytes().unwrap().len() > value.len()));
    }
}

#[test]
fn stalled_readers_do_not_each_keep_the_room_that_a_large_reply_left() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("socket");
    let server = Server::start(&["--socket", path.to_str().unwrap()]);
    let mut other = Link::connect(&server, Wire::Resp2);
    other.run(&format!("SET large {}", "v".repeat(2_000_000)));
    // A little more than a Unix socket takes.
    other.run(&format!("SET medium {}", "v".repeat(400_000)));
    let stall = |_| {
        other.run("GET large");
        let mut stalled = Link::over(UnixStream::connect(&path).unwrap(), Wire::Sbe);
        stalled.log_in("").unwrap();
        stalled.send(&stalled.encode("GET medium")).unwrap();
        stalled.stream.fill_buf().unwrap();
        stalled
    };
    let mut readers: Vec<_> = (0..30).map(stall).collect();
    let used = info(&mut other, "used_memory");
    assert!(used < 70 << 20, "{used}");
    assert!(readers.iter_mut().all(|reader| reader.receive().unwrap().len() == 400_000));
}

#[test]
fn silent_clients_hold_no_room_from_their_earlier_requests() {
    let server = Server::start(&[]);
    let fall_silent = |number: usize| {
        let mut link = Link::connect(&server, Wire::Resp2);
        let request = link.encode(&format!("EXISTS {0} {0}", "k".repeat(60_000)));
        // Half of them stop in the middle of their next request.
        link.send(&[&request, &request[..number % 2]].concat()).unwrap();
        assert_eq!(link.receive().unwrap(), "0");
        link
    };
    let mut links: Vec<_> = (0..200).map(fall_silent).collect();
    let used = info(&mut links[0], "used_memory");
    assert!(used < 5 << 20, "{used}");
    let rest = &links[1].encode("EXISTS a b")[1..];
    links[1].send(rest).unwrap();
    assert_eq!(links[1].receive().unwrap(), "0");
}

#[test]
fn keys_that_were_watched_or_awaited_leave_nothing_behind() {
    let server = Server::start(&[]);
    let mut link = Link::connect(&server, Wire::Resp2);
    let keys: String = (0..40_000).map(|number| format!("{number} ")).collect();
    let before = info(&mut link, "used_memory");
    for command in [format!("WATCH {keys}last"), format!("BZPOPMIN {keys}0.001")] {
        link.run(&command);
        link.run("UNWATCH");
        let used = info(&mut link, "used_memory");
        // The space that the request was decoded in is kept for the next.
        assert!(used < before + (768 << 10), "{before}, then {used}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_memory_that_a_script_used_goes_back_to_the_system() {
    let server = Server::start(&["--script-time-limit-ms", "600000"]);
    let mut link = Link::connect(&server, Wire::Resp2);
    let before = info(&mut link, "used_memory_rss");
    let script = "local t = {} for i = 1, 1e5 do t[i] = i .. ARGV[1] end return #t";
    assert_eq!(link.run(&format!("EVAL '{script}' 0 {}", "x".repeat(1000))), "100000");
    // Polling INFO would not do: its own allocations would eventually trigger a trim of the heap.
    eventually(|| server.resident_bytes() < before + (50 << 20));
}

#[test]
fn results_that_replace_each_other_do_not_pile_up() {
    let server = Server::start(&[]);
    let mut connection = server.connect();
    let pairs =
        |bytes: usize| (0..600).map(|number| format!(" {number} {number:0bytes$}")).collect::<String>();
    for (source, bytes, builder) in [
        ("ZADD", 120, "ZUNIONSTORE result 1 source"),
        ("ZADD", 5000, "ZRANGESTORE result source 0 -1"),
        ("HSET", 200, "COPY source result REPLACE"),
    ] {
        connection.run("FLUSHALL");
        assert_eq!(connection.run(&format!("{source} source{}", pairs(bytes))), ":600");
        // No upkeep runs within a transaction.
        connection.run("MULTI");
        (0..60).for_each(|_| _ = connection.run(builder));
        connection.run("INFO memory");
        let replies = connection.run("EXEC");
        let used = replies.split(' ').find_map(|word| word.strip_prefix("used_memory:")).unwrap();
        assert!(used.parse::<usize>().unwrap() < (2 << 20) + 6 * 600 * bytes, "{builder}: {used}");
    }
}

#[test]
fn past_the_buffer_limit_only_the_largest_offender_is_closed() {
    for wire in WIRES {
        let server = Server::start(&["--max-client-buffers", "2MiB"]);
        let [mut greedy, mut modest] = [wire; 2].map(|wire| Link::connect(&server, wire));
        let request = modest.encode(&format!("ECHO {}", "x".repeat(100_000)));
        modest.send(&request[..request.len() - 1]).unwrap();
        assert!((0..2000).any(|_| greedy.send(&request).is_err()));
        modest.send(&request[request.len() - 1..]).unwrap();
        assert_eq!(modest.receive().unwrap().len(), 100_000);
    }
}

#[test]
fn no_flag_sets_a_limit_that_shuts_everyone_out() {
    for flags in [&["--maxclients", "0"][..], &["--resp", "off", "--sbe", "off"]] {
        let refusal =
            Server::try_start(Command::new(ZEDLINE).args(["serve", "--durability", "none"]).args(flags));
        assert!(refusal.err().unwrap().contains(flags[0]));
    }
    for (flag, limit) in [("0", "0"), ("512", "131072")] {
        let server = Server::start(&["--max-client-buffers", flag]);
        let mut connection = server.connect();
        assert!(connection.run("CONFIG GET maxmemory-clients").ends_with(&format!(" {limit}")));
        assert_eq!(connection.run("CONFIG SET maxmemory-clients 1MiB"), "+OK");
        assert!(connection.run("CONFIG GET maxmemory-clients").ends_with(" 1048576"));
    }
}

#[test]
fn one_client_too_many_is_told_so() {
    for wire in WIRES {
        let server = Server::start(&["--maxclients", "2"]);
        let [mut staying, leaving] = WIRES.map(|wire| Link::connect(&server, wire));
        let mut refused = Link::over(socket(&server, wire), wire);
        assert_eq!(refused.receive().unwrap(), "ERR max number of clients reached");
        assert!(refused.ends());
        drop(leaving);
        eventually(|| info(&mut staying, "connected_clients") == 1);
        assert_eq!(Link::connect(&server, wire).run("DBSIZE"), "0");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn running_out_of_descriptors_is_a_pause() {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};
    let server = Server::start(&[]);
    let mut early = Link::connect(&server, WIRES[0]);
    let few = Rlimit { current: Some(32), maximum: Some(32) };
    prlimit(Some(Pid::from_child(&server.child)), Resource::Nofile, few).unwrap();
    let crowd: Vec<_> = WIRES.repeat(30).into_iter().map(|wire| socket(&server, wire)).collect();
    eventually(|| server.log().contains("cannot accept"));
    assert_eq!(early.run("INCR n"), "1");
    drop(crowd);
    assert_eq!(WIRES.map(|wire| Link::connect(&server, wire).run("INCR n")), ["2", "3"]);
}

#[test]
fn a_waiter_whose_socket_closes_takes_nothing() {
    let server = Server::start(&[]);
    for wire in WIRES {
        let [mut waiter, mut writer] = [wire; 2].map(|wire| Link::connect(&server, wire));
        waiter.send(&waiter.encode("BZPOPMIN k 0")).unwrap();
        eventually(|| info(&mut writer, "blocked_clients") == 1);
        drop(waiter);
        eventually(|| info(&mut writer, "blocked_clients") == 0);
        assert_eq!(["ZADD k 1 a", "DEL k"].map(|command| writer.run(command)), ["1", "1"]);
    }
}
