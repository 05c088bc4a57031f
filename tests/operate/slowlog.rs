//! SLOWLOG, on a stopwatch that the test controls.

use std::cell::Cell;

use zedline::gateway::RespVersion;
use zedline::service::{ClientId, Peer, Protocol, Service, Settings};

thread_local!(static NOW_NS: Cell<u64> = const { Cell::new(0) });

/// Each reading is 2 ms after the last.
fn stopwatch() -> u64 {
    NOW_NS.replace(NOW_NS.get() + 2_000_000)
}

struct Conversation(Service, ClientId);

impl Conversation {
    fn new(slowlog_threshold_us: i64) -> Self {
        let mut service =
            Service::new(Settings { stopwatch, slowlog_threshold_us, ..Settings::default() }, 5000);
        let peer = Peer { address: "there".into(), ..Peer::default() };
        let client = service.handle_connect(Protocol::Resp(RespVersion::Two), peer, 5000);
        Self(service, client)
    }

    /// Sends the lines as one pipeline.
    fn run(&mut self, lines: &str) -> String {
        let (Self(service, client), input) = (self, format!("{lines}\n"));
        let mut rest = input.as_bytes();
        while !rest.is_empty() {
            rest = &rest[service.handle_input(*client, rest, 5000).bytes..];
        }
        let output = String::from_utf8_lossy(service.output(*client)).into_owned();
        service.handle_sent(*client, output.len());
        output.trim_end().replace("\r\n", " ")
    }
}

#[test]
fn the_threshold_decides_what_is_logged_and_how_finely_it_is_timed() {
    for (threshold_us, logged) in [(-1, ":0"), (2001, ":0"), (2000, ":1"), (999, ":3"), (0, ":3")] {
        let mut conversation = Conversation::new(threshold_us);
        conversation.run("ZSCORE k a\nZSCORE k b\nZSCORE k c");
        assert_eq!(conversation.run("SLOWLOG LEN"), logged, "at {threshold_us}");
    }
}

#[test]
fn entries_are_bounded_and_newest_first() {
    let mut conversation = Conversation::new(0);
    conversation.run("CLIENT SETNAME me\nPING");
    assert_eq!(conversation.run("SLOWLOG GET 1"), "*1 *6 :1 :5 :2000 *1 $4 PING $5 there $2 me");
    conversation.run(&format!("DEL {}{}", "k".repeat(130), " k".repeat(38)));
    let entry = conversation.run("SLOWLOG GET 1");
    assert!(entry.contains("k... (2 more bytes) ") && entry.contains(" ... (9 more arguments) "), "{entry}");
    conversation.run("CONFIG SET slowlog-max-len 2");
    assert_eq!(conversation.run("SLOWLOG LEN"), ":2");
    conversation.run("CONFIG SET slowlog-log-slower-than -1\nSLOWLOG RESET");
    assert_eq!(conversation.run("SLOWLOG GET -1"), "*0");
}

#[test]
fn no_password_is_ever_shown() {
    let mut conversation = Conversation::new(0);
    conversation.run(
        "AUTH secret\nAUTH default secret\nAUTH a b secret\nHELLO 2 AUTH default secret\nHELLO 2 AUTH secret\n\
         HELLO secret\nsecret\nCONFIG SET requirepass secret\nCONFIG SET maxmemory 0 masterauth secret\n\
         MULTI\nAUTH secret\nEXEC",
    );
    let log = conversation.run("SLOWLOG GET -1");
    assert!(log.starts_with("*10 ") && log.contains("maxmemory $1 0") && !log.contains("secret"), "{log}");
}
