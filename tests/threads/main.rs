//! Clients that meet across the server's threads, on the backend that `ZEDLINE_IO` names.
#![cfg(feature = "server")]

#[path = "../support/mod.rs"]
mod support;

mod order;
mod sockets;
#[cfg(target_os = "linux")]
mod system;

use support::{Resp, Server};

const THREADS: usize = 4;

fn start(flags: &[&str]) -> Server {
    Server::start(&[&["--threads", &THREADS.to_string()], flags].concat())
}

/// Connections that the server has accepted. Any `THREADS + 1` that come first reach every thread.
fn connect(server: &Server, count: usize) -> Vec<Resp> {
    let mut connections: Vec<_> = (0..count).map(|_| server.connect()).collect();
    connections.iter_mut().for_each(|connection| assert_eq!(connection.run("PING"), "+PONG"));
    connections
}
