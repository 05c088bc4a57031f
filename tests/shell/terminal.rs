//! The prompt, on a pseudo-terminal.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command};
use std::ptr::{null, null_mut};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use rustix::process::Signal;

use crate::cli;
use crate::support::{Server, eventually, send_signal};

struct Terminal {
    child: Child,
    keyboard: File,
    screen: Receiver<u8>,
}

impl Terminal {
    fn open(command: &mut Command) -> Self {
        let (mut ours, mut theirs) = (0, 0);
        // SAFETY: the two pointers are valid, the rest may be null, and on success both descriptors are new.
        let (keyboard, device) = unsafe {
            assert_eq!(libc::openpty(&mut ours, &mut theirs, null_mut(), null(), null()), 0);
            (File::from_raw_fd(ours), File::from_raw_fd(theirs))
        };
        let end = || device.try_clone().unwrap();
        let child = command.env("TERM", "xterm").stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();
        let (sender, screen) = channel();
        let output = std::io::BufReader::new(keyboard.try_clone().unwrap());
        std::thread::spawn(move || {
            output.bytes().map_while(Result::ok).try_for_each(|byte| sender.send(byte))
        });
        Self { child, keyboard, screen }
    }

    #[track_caller]
    fn expect(&mut self, text: &str) {
        let mut shown = Vec::new();
        while !shown.ends_with(text.as_bytes()) {
            let Ok(byte) = self.screen.recv_timeout(Duration::from_secs(60)) else {
                panic!("{text:?} is not in {:?}", String::from_utf8_lossy(&shown));
            };
            shown.push(byte);
        }
    }

    fn wait_until_typing_is_hidden(&self) {
        eventually(|| {
            // SAFETY: a termios is plain integers, and the descriptor is open.
            unsafe {
                let mut modes = std::mem::zeroed();
                libc::tcgetattr(self.keyboard.as_raw_fd(), &mut modes) == 0 && modes.c_lflag & libc::ECHO == 0
            }
        });
    }

    /// What Ctrl-C would do if this were the program's controlling terminal.
    fn interrupt(&self) {
        send_signal(&self.child, Signal::INT);
    }

    /// Types each line at the next prompt, and waits for its reply.
    #[track_caller]
    fn converse(&mut self, conversation: &[(&str, &str)]) {
        for (line, reply) in conversation {
            self.expect("> ");
            write!(self.keyboard, "{line}\r").unwrap();
            self.expect(reply);
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn the_history_is_private_and_has_no_password() {
    let (server, home) = (Server::start(&[]), tempfile::tempdir().unwrap());
    let mut terminal = Terminal::open(cli(&server).env("HOME", home.path()));
    terminal.converse(&[
        ("auth default secret", "OK"),
        ("atuh secret", "unknown command"),
        ("pin\t", "PONG"),
    ]);
    let file = home.path().join(".zedline_history");
    assert_eq!(fs::read_to_string(&file).unwrap().lines().skip(1).collect::<Vec<_>>(), ["ping "]);
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    Terminal::open(cli(&server).env("HOME", home.path())).converse(&[("\x1b[A", "PONG")]);
}

#[test]
fn lines_that_arrive_together_all_run() {
    let server = Server::start(&[]);
    let mut terminal = Terminal::open(cli(&server).args(["--history", "off"]));
    terminal.converse(&[("incrby n 100\rincrby n 20\rincrby n 3", "123\r\n")]);
}

#[test]
fn no_part_of_a_transaction_runs_after_a_mistake_or_a_lost_connection() {
    let server = Server::start(&[]);
    let mut terminal = Terminal::open(cli(&server).args(["--history", "off"]));
    terminal.converse(&[
        ("multi", "OK"),
        ("set a 1", "QUEUED"),
        ("zadd k x m", "valid float"),
        ("exec", "EXECABORT"),
    ]);
    terminal.converse(&[("dbsize", "0\r\n"), ("watch a", "OK")]);
    let address = server.sbe.clone();
    drop(server);
    let server = Server::start(&["--sbe", &address]);
    terminal.converse(&[
        ("get a", "connection was lost"),
        ("multi", "OK"),
        ("set b 1", "has failed"),
        ("exec", "EXECABORT"),
    ]);
    terminal.converse(&[("multi", "OK"), ("set c 1", "QUEUED"), ("exec", "1)  OK")]);
    assert_eq!(server.connect().run("KEYS *"), "*1 $1 c");
}

#[test]
fn the_prompt_asks_for_a_password_that_was_not_given() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "secret").unwrap();
    let server = Server::start(&["--password-file", file.path().to_str().unwrap()]);
    let mut terminal = Terminal::open(cli(&server).args(["--history", "off"]));
    terminal.expect("Password: ");
    terminal.wait_until_typing_is_hidden();
    terminal.keyboard.write_all(b"secret\r").unwrap();
    terminal.converse(&[("ping", "PONG")]);
}

#[test]
fn ctrl_c_ends_a_blocking_pop_or_a_live_table_and_not_the_prompt() {
    let server = Server::start(&[]);
    let await_blocked = |count: usize| {
        eventually(|| server.connect().run("INFO clients").contains(&format!("blocked_clients:{count}")));
    };
    let mut terminal = Terminal::open(cli(&server).args(["--history", "off"]));
    terminal.converse(&[("bzpopmin k 0", "\n")]);
    await_blocked(1);
    terminal.interrupt();
    terminal.expect("interrupted");
    await_blocked(0);
    terminal.converse(&[("zadd k 1 ann", "1\r\n"), ("zl.watch k desc 3", "0  ann")]);
    terminal.interrupt();
    terminal.converse(&[("zcard k", "1\r\n")]);
}

#[test]
fn watch_redraws_its_table() {
    let server = Server::start(&[]);
    let mut terminal = Terminal::open(cli(&server).args(["watch", "k", "--lowest"]));
    terminal.expect("(empty)");
    server.connect().run("ZADD k 2 bob 1 ann");
    terminal.expect("\x1b[Hk: the 10 lowest");
    terminal.expect("0  ann         1");
}
