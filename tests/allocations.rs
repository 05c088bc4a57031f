//! Once a connection is warm, reading a set or changing a value allocates nothing.
#![cfg(feature = "server")]

#[path = "service/harness/mod.rs"]
mod harness;

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use clap::Parser;
use harness::{Wire, encode_resp, encode_sbe, words_of};
use tokio_util::sync::CancellationToken;
use zedline::cli::serve::{Options, serve};
use zedline::protocol::{Control, Request};
use zedline::sbe::encode_request;

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static IS_SERVER: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

struct Counter;

// SAFETY: every call goes to the system's allocator with its arguments unchanged.
unsafe impl GlobalAlloc for Counter {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(IS_SERVER.get().into(), Relaxed);
        // SAFETY: the caller upholds the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller upholds the same contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counter = Counter;

const REQUESTS: [&str; 14] = [
    "ZSCORE # m7",
    "ZSCORE # none",
    "ZRANK # m7",
    "ZREVRANK # m7 WITHSCORE",
    "ZRANGE # 0 9",
    "ZRANGE # 3 40 BYSCORE LIMIT 2 10 WITHSCORES",
    "ZRANGE # + - BYLEX REV LIMIT 0 5",
    "ZL.GET # m7 none",
    "ZRANGE # 0 9 WITHVALUES",
    "ZL.LEVELS # DESC 10",
    "ZL.STATS # 0 15 VALUES QUANTILES 0.5",
    "ZL.STATS # 0 15 VALUES BUCKET 5 QUANTILES 0.5",
    "ZL.ADD # WITHVALUES 0.25 m0 5",
    "ZL.TAKE # MIN 1 3",
];

/// Sends a pipeline, and reads until the echo that follows it.
fn exchange(stream: &mut TcpStream, wire: Wire, lines: &[String]) {
    let encode = |words: Vec<Vec<u8>>| {
        if wire == Wire::Sbe { encode_sbe(&words).unwrap() } else { encode_resp(&words) }
    };
    let lines = lines.iter().map(String::as_str).chain(["ECHO done"]);
    stream.write_all(&lines.map(words_of).flat_map(encode).collect::<Vec<_>>()).unwrap();
    let (mut replies, mut chunk) = (Vec::new(), [0; 1 << 14]);
    while !replies.trim_ascii_end().ends_with(b"done") {
        let received = stream.read(&mut chunk).unwrap();
        assert!(received > 0);
        replies.extend_from_slice(&chunk[..received]);
    }
    let replies = if wire == Wire::Sbe { harness::sbe_to_resp3(&replies) } else { replies };
    assert!(!harness::Tree::parse_all(&replies).iter().any(harness::Tree::is_error));
}

#[test]
fn reads_allocate_nothing_in_steady_state() {
    let (stop, (ready, addresses)) = (CancellationToken::new(), std::sync::mpsc::channel());
    let flags = "serve --threads 1 --durability none --resp 127.0.0.1:0 --sbe 127.0.0.1:0";
    let (options, server_stop) = (Options::parse_from(flags.split(' ')), stop.clone());
    let server = std::thread::spawn(move || {
        IS_SERVER.set(true);
        serve(&options, server_stop, |server| ready.send(server.addresses).unwrap()).unwrap();
    });
    let addresses = addresses.recv().unwrap();
    for wire in [Wire::Resp2, Wire::Resp3, Wire::Sbe] {
        let mut stream =
            TcpStream::connect(if wire == Wire::Sbe { addresses.sbe } else { addresses.resp }.unwrap())
                .unwrap();
        stream.set_nodelay(true).unwrap();
        let mut hello = Vec::new();
        match wire {
            Wire::Resp2 => {}
            Wire::Resp3 => hello.extend(b"HELLO 3\r\n"),
            Wire::Sbe => {
                let handshake =
                    Control::Handshake { user: b"", password: b"", client_name: b"", whole_cluster: None };
                encode_request(&Request::Control(handshake), 0, &mut hello).unwrap();
            }
        }
        stream.write_all(&hello).unwrap();
        // On a loaded machine any request can be slow enough to be logged, which allocates.
        exchange(&mut stream, wire, &["CONFIG SET slowlog-log-slower-than -1".into()]);
        for (key, size) in [("small", 20), ("large", 500)] {
            let before = ALLOCATIONS.load(Relaxed);
            let adds = (0..size).map(|number| format!("ZADD {key} {number}.25 m{number}"));
            exchange(&mut stream, wire, &[format!("DEL {key}")].into_iter().chain(adds).collect::<Vec<_>>());
            assert!(ALLOCATIONS.load(Relaxed) > before, "the counter sees the server");
            let reads = REQUESTS.map(|read| read.replace('#', key));
            let pipeline: Vec<_> = reads.iter().cycle().take(40).cloned().collect();
            let mut allocations_of_a_round = || {
                let before = ALLOCATIONS.load(Relaxed);
                for _ in 0..30 {
                    exchange(&mut stream, wire, &pipeline);
                    reads.chunks(1).for_each(|read| exchange(&mut stream, wire, read));
                }
                ALLOCATIONS.load(Relaxed) - before
            };
            allocations_of_a_round();
            // Twice a minute the count of hot keys starts afresh, which allocates.
            assert!((0..3).any(|_| allocations_of_a_round() == 0), "{wire:?} on the {key} set");
        }
    }
    stop.cancel();
    server.join().unwrap();
}
