//! How a server process ends its connections, and itself.

use std::net::Shutdown;

use rustix::process::Signal;

use crate::link::{Link, WIRES};
use crate::support::{Server, eventually};

#[test]
fn sigint_and_sigterm_stop_it_cleanly_whatever_clients_are_doing() {
    for signal in [Signal::INT, Signal::TERM] {
        let mut server = Server::start(&[]);
        let [mut waiting, mut stalled] = WIRES.map(|wire| Link::connect(&server, wire));
        waiting.run(&format!("SET large {}", "x".repeat(500_000)));
        waiting.send(&waiting.encode("BZPOPMIN k 0")).unwrap();
        stalled.send(&stalled.encode("GET large").repeat(100)).unwrap();
        stalled.receive_bytes().unwrap();
        server.signal(signal);
        assert!(server.child.wait().unwrap().success());
        assert!(waiting.ends());
    }
}

#[test]
fn replies_are_sent_before_a_connection_ends() {
    let server = Server::start(&[]);
    for wire in WIRES {
        let [mut quitter, mut finished, mut broken] = [wire; 3].map(|wire| Link::connect(&server, wire));
        quitter.send(&["ECHO 1", "QUIT", "SET k 1"].map(|line| quitter.encode(line)).concat()).unwrap();
        finished.send(&finished.encode("ECHO 2")).unwrap();
        finished.stream.get_ref().shutdown(Shutdown::Write).unwrap();
        broken
            .send(&[broken.encode("ECHO 3"), b"*broken\r\n".to_vec(), broken.encode("SET k 1")].concat())
            .unwrap();
        for (mut link, reply) in [(quitter, "1"), (finished, "2"), (broken, "3")] {
            assert_eq!(link.receive().unwrap(), reply);
            assert!(link.ends());
        }
        assert_eq!(Link::connect(&server, wire).run("DBSIZE"), "0");
    }
}

#[test]
fn time_outs_and_expiry_follow_the_real_clock() {
    let server = Server::start(&[]);
    for wire in WIRES {
        let [mut waiter, mut writer] = [wire; 2].map(|wire| Link::connect(&server, wire));
        assert_eq!(waiter.run("BZPOPMIN k 0.001"), "nil");
        assert_eq!(writer.run("ZADD k 1 a"), "1");
        assert_eq!(waiter.run("ZL.POPDUE none BLOCK 1"), "[]");
        assert_eq!(writer.run("PEXPIRE k 1"), "1");
        eventually(|| writer.run("DBSIZE") == "0");
    }
}
