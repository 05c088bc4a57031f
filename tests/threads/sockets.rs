//! Sockets that are many, full, half closed or local.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;

use rustix::process::Signal;

use crate::support::{encode, eventually, pause};
use crate::{THREADS, connect, start};

#[test]
fn a_crowd_that_sends_more_at_once_than_a_thread_can_buffer_is_all_answered() {
    let server = crate::Server::start(&["--threads", "1"]);
    let mut crowd = connect(&server, 400);
    let payload = |index: usize| format!("{index:05}").repeat(1 + index % 5 * 2000);
    pause(&server.child);
    for (index, connection) in crowd.iter_mut().enumerate() {
        connection.send(&encode(&["ECHO", &payload(index)])).unwrap();
    }
    server.signal(Signal::CONT);
    for (index, connection) in crowd.iter_mut().enumerate() {
        assert!(connection.receive().unwrap() == encode(&[payload(index)])[4..], "{index}");
    }
}

#[test]
fn a_new_connection_never_gets_what_a_closed_one_sent() {
    let server = start(&[]);
    for round in 0..200 {
        let mut quitter = server.connect();
        // The server closes it with most of this unread.
        let _ = quitter.send(&[encode(&["QUIT"]), encode(&["INCR", "n"]).repeat(round * 10)].concat());
        assert_eq!(server.connect().run("GET n"), "$-1");
    }
}

#[test]
fn output_that_a_full_socket_did_not_take_still_counts_towards_the_limit() {
    let server = start(&["--max-client-buffers", "64MiB"]);
    let mut readers = connect(&server, THREADS + 1);
    let mut monitor = server.connect();
    monitor.call(&["SET", "large", &"v".repeat(1 << 20)]);
    monitor.run("CONFIG SET maxmemory-clients 1MiB");
    for reader in &mut readers {
        reader.send(&encode(&["GET", "large"]).repeat(100)).unwrap();
    }
    eventually(|| monitor.info("connected_clients") == "1");
    assert_eq!(monitor.info("evicted_clients"), readers.len().to_string());
}

#[test]
fn a_client_that_has_finished_writing_gets_every_reply_however_late_it_reads() {
    let server = start(&[]);
    let (mut readers, value) = (connect(&server, THREADS + 1), "v".repeat(200_000));
    readers[0].call(&["SET", "large", &value]);
    for reader in &mut readers {
        reader.send(&encode(&["GET", "large"]).repeat(100)).unwrap();
        reader.0.get_ref().shutdown(Shutdown::Write).unwrap();
    }
    #[cfg(target_os = "linux")]
    crate::system::await_idle(&server);
    for mut reader in readers {
        let mut replies = Vec::new();
        reader.0.read_to_end(&mut replies).unwrap();
        assert!(replies == encode(&[&value])[4..].repeat(100));
    }
}

#[test]
fn redis_clients_may_use_a_unix_socket() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("redis.sock");
    let server = start(&["--resp", "off", "--sbe", "off", "--resp-socket", path.to_str().unwrap()]);
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let sockets: Vec<_> = (0..=THREADS).map(|_| UnixStream::connect(&path).unwrap()).collect();
    for (index, mut socket) in sockets.iter().enumerate() {
        socket.write_all(&[encode(&["INCR", "n"]), encode(&["QUIT"])].concat()).unwrap();
        assert_eq!(std::io::read_to_string(socket).unwrap(), format!(":{}\r\n+OK\r\n", index + 1));
    }
    assert!(server.stop().success() && !path.exists());
}
