//! `zedline import` and `zedline export`, run as programs.
#![cfg(feature = "server")]

mod backup;
mod csv;
mod export;
mod follow;
mod interference;
mod kinds;
mod moment;
mod peers;
mod rdb;
mod receivers;
#[path = "../support/mod.rs"]
mod support;
mod sync;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use support::{Server, ZEDLINE};
use zedline::client::{Client, Commands};

/// A server, and a folder for files.
struct Site {
    server: Server,
    folder: tempfile::TempDir,
}

impl Site {
    fn new() -> Self {
        Self::with(&[])
    }

    fn with(flags: &[&str]) -> Self {
        Self { server: Server::start(flags), folder: tempfile::tempdir().unwrap() }
    }

    fn durable() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { server: serve(&folder.path().join("data")), folder }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(ZEDLINE);
        command
            .args(line.split_whitespace())
            .args(["--connect", &self.server.url()])
            .current_dir(&self.folder);
        command
    }

    fn zedline(&self, line: &str) -> Result<String, String> {
        outcome(&mut self.command(line))
    }

    /// Runs a subcommand that talks to no server.
    fn offline(&self, line: &str) -> Result<String, String> {
        outcome(Command::new(ZEDLINE).args(line.split_whitespace()).current_dir(&self.folder))
    }

    /// A server on the directory `restored`, made of a backup.
    fn restore(&self, name: &str) -> Server {
        self.offline(&format!("restore {name} --out restored")).unwrap();
        serve(&self.path("restored"))
    }

    fn import(&self, name: &str, content: impl AsRef<[u8]>, flags: &str) -> Result<String, String> {
        fs::write(self.path(name), content).unwrap();
        self.zedline(&format!("import {name} {flags}"))
    }

    fn run(&self, line: &str) -> String {
        self.server.connect().run(line)
    }

    /// A sorted set as `member=score` words.
    fn entries(&self, key: &str) -> String {
        let mut connection = redis::Client::open(format!("redis://{}", self.server.resp)).unwrap();
        let range = redis::cmd("ZRANGE").arg((key, 0, -1, "WITHSCORES")).query(&mut connection);
        let entries: Vec<(String, String)> = range.unwrap();
        entries.iter().map(|(member, score)| format!("{member}={score}")).collect::<Vec<_>>().join(" ")
    }
}

/// What the program printed, as an error if it failed.
fn outcome(command: &mut Command) -> Result<String, String> {
    let output = command.output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    match output.status.code() {
        Some(0) => Ok(printed),
        Some(1) => Err(printed),
        _ => panic!("{}: {printed}", output.status),
    }
}

fn serve(dir: &Path) -> Server {
    Server::try_start(Command::new(ZEDLINE).args(["serve", "--dir"]).arg(dir)).unwrap()
}

/// The sequence and the digest.
fn digest(server: &Server) -> (u64, String) {
    let mut client = Client::connect(&server.url()).unwrap();
    let reply = client.zl_digest().unwrap();
    (reply.sequence, String::from_utf8(reply.digest.to_vec()).unwrap())
}

/// Adds `count` members that start with `prefix`.
fn fill(server: &Server, key: &str, prefix: &str, count: usize) {
    let entries =
        (0..count).flat_map(|index| [format!("{}.25", index * 7919 % 1000), format!("{prefix}{index}")]);
    let words: Vec<_> = ["ZADD".to_owned(), key.to_owned()].into_iter().chain(entries).collect();
    assert_eq!(server.connect().call(&words), format!(":{count}\r\n").as_bytes());
}

#[track_caller]
fn assert_says(printed: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(printed.contains(part), "{part:?} is not in {printed:?}"));
}
