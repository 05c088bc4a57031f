//! `zedline import --follow`, against real servers.

mod access;
mod copies;
mod expiry;
mod load;
#[allow(dead_code, reason = "the cluster's tests use the rest")]
#[path = "../../cluster/proxy.rs"]
mod proxy;
mod refusals;
mod shards;

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command};

use rustix::process::Signal;

use self::proxy::Proxy;
use crate::export::contents;
use crate::support::{Server, eventually, send_signal};
use crate::{Site, assert_says};

const PEERS: [&str; 2] = ["redis", "valkey"];

/// A source, which can be reached through a link that can be cut, and an empty Zedline.
struct Move {
    source: Server,
    link: Proxy,
    site: Site,
}

impl Move {
    /// The flags are separated by blanks.
    fn new(peer: &str, flags: &str) -> Self {
        Self::to(Site::new(), peer, flags)
    }

    fn to(site: Site, peer: &str, flags: &str) -> Self {
        let (source, link) = (start_source(&site, peer, flags), Proxy::new());
        link.point_at(Some(&source.resp));
        Self { source, link, site }
    }

    fn start(&self, flags: &str) -> Follower {
        let line = format!("import --follow redis://{} {flags}", self.link.address);
        Follower::start(&self.site, &mut self.site.command(&line))
    }

    /// Returns once it has caught up.
    fn follow(&self, flags: &str) -> Follower {
        let mut follower = self.start(flags);
        follower.await_output("Caught up");
        follower
    }

    /// Runs commands, which are separated by bars, on the source.
    #[track_caller]
    fn write(&self, lines: &str) {
        let mut connection = self.source.connect();
        lines.split('|').for_each(|line| assert!(!connection.run(line).starts_with('-'), "{line}"));
    }

    /// Returns once Zedline has confirmed all writes so far.
    #[track_caller]
    fn await_writes(&self) {
        let mut connection = self.source.connect();
        // WAIT is for what its own connection has sent to the replicas.
        connection.run("PUBLISH mark 1");
        assert_eq!(connection.run("WAIT 1 60000"), ":1");
    }

    #[track_caller]
    fn assert_identical(&self) {
        let (expected, found) = (contents(&self.source), contents(&self.site.server));
        for (expected, found) in expected.iter().zip(&found) {
            assert_eq!(expected, found, "{}", String::from_utf8_lossy(&expected.0));
        }
        assert_eq!(expected.len(), found.len());
    }
}

fn start_source(site: &Site, peer: &str, flags: &str) -> Server {
    let flags = format!("--repl-diskless-sync-delay 0 {flags}");
    Server::start_peer(peer, site.folder.path(), &flags.split_whitespace().collect::<Vec<_>>())
}

/// The running program, killed when dropped.
struct Follower {
    child: Child,
    log: PathBuf,
}

impl Follower {
    fn start(site: &Site, command: &mut Command) -> Self {
        let log = site.path("follow.log");
        let file = File::create(&log).unwrap();
        Self { child: command.stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap(), log }
    }

    fn printed(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    /// Fails if it has ended without saying this.
    #[track_caller]
    fn has_said(&mut self, text: &str) -> bool {
        let (has_ended, printed) = (self.child.try_wait().unwrap().is_some(), self.printed());
        assert!(!has_ended || printed.contains(text), "{text:?} is not in {printed:?}");
        printed.contains(text)
    }

    #[track_caller]
    fn await_output(&mut self, text: &str) {
        eventually(|| self.has_said(text));
    }

    /// Waits for it to end with this status, and returns all that it printed.
    #[track_caller]
    fn end(mut self, status: i32) -> String {
        eventually(|| self.child.try_wait().unwrap().is_some());
        assert_eq!(self.child.wait().unwrap().code(), Some(status), "{}", self.printed());
        self.printed()
    }

    #[track_caller]
    fn switch(self) -> String {
        send_signal(&self.child, Signal::INT);
        let printed = self.end(0);
        assert_says(&printed, &["It is safe to switch"]);
        printed
    }

    #[track_caller]
    fn assert_stops(self, parts: &[&str]) {
        assert_says(&self.end(1), parts);
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
