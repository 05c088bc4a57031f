//! Running the real program on real files.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::SystemTime;

use crate::support::{Resp, Server, ZEDLINE, eventually};

pub fn try_start(dir: &Path, flags: &[&str]) -> Result<Server, String> {
    Server::try_start(Command::new(ZEDLINE).arg("serve").arg("--dir").arg(dir).args(flags))
}

pub fn start(dir: &Path) -> Server {
    try_start(dir, &[]).unwrap()
}

/// What a command printed, as an error if it failed.
fn outcome(command: &mut Command) -> Result<String, String> {
    let output = command.output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.code().is_some(), "it was killed by a signal: {printed}");
    if output.status.success() { Ok(printed) } else { Err(printed) }
}

pub fn check(dir: &Path, flags: &[&str]) -> Result<String, String> {
    outcome(Command::new(ZEDLINE).arg("check").arg("--dir").arg(dir).args(flags))
}

pub fn restore_until(dir: &Path, time: impl ToString, out: &Path) -> Result<String, String> {
    let flags = ["restore", "--until", &time.to_string(), "--dir"];
    outcome(Command::new(ZEDLINE).args(flags).arg(dir).arg("--out").arg(out))
}

pub fn restore_file(file: &Path, out: &Path) -> Result<String, String> {
    outcome(Command::new(ZEDLINE).arg("restore").arg(file).arg("--out").arg(out))
}

/// The files whose names end in one of these ways, in order.
pub fn names_ending(dir: &Path, endings: &[&str]) -> Vec<String> {
    let entries = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = entries.filter(|name| endings.iter().any(|it| name.ends_with(it))).collect();
    names.sort();
    names
}

/// The snapshot and the segments that a start would read.
pub fn live_files(dir: &Path) -> Vec<String> {
    names_ending(dir, &[".log", ".snapshot"])
}

pub fn now_ms() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64
}

/// A time that is after every write so far, and before every later one.
pub fn moment() -> i64 {
    let moment = now_ms();
    eventually(|| now_ms() > moment);
    moment
}

/// A number from INFO.
pub fn info(client: &mut Resp, field: &str) -> i64 {
    client.info(field).parse().unwrap()
}
