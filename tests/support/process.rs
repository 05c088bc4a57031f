use std::io::{BufRead, BufReader};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};

use super::Resp;

pub const ZEDLINE: &str = env!("CARGO_BIN_EXE_zedline");

/// A port for a program that cannot choose its own. It is left in TIME_WAIT, so for a minute the system gives
/// it to nobody who asks for just any port.
pub fn free_port() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let _closed_last = TcpStream::connect(address).unwrap();
    listener.accept().unwrap().0.shutdown(std::net::Shutdown::Both).unwrap();
    // A process that another test is starting holds a copy of the listener, so closing ours would not end it.
    _ = rustix::net::shutdown(&listener, rustix::net::Shutdown::Both);
    address.port()
}

/// Polls until something that another process or connection causes has happened.
#[track_caller]
pub fn eventually(mut has_happened: impl FnMut() -> bool) {
    let start = Instant::now();
    while !has_happened() {
        assert!(start.elapsed() < Duration::from_secs(60), "it did not happen within a minute");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// A program that `.ci/run` installs, such as `redis/bin/redis-server`. Tests that need one are `#[ignore]`d.
pub fn peer_program(path: &str) -> PathBuf {
    let folder = std::env::var_os("ZEDLINE_PEERS")
        .expect("ZEDLINE_PEERS names the folder that .ci/run installs peers in");
    Path::new(&folder).join(path)
}

pub fn send_signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

/// Returns once a process has stopped running, until `Signal::CONT`.
pub fn pause(child: &Child) {
    send_signal(child, Signal::STOP);
    waitpid(Some(Pid::from_child(child)), WaitOptions::UNTRACED).unwrap();
}

/// A server process on loopback, killed when dropped.
pub struct Server {
    pub child: Child,
    pub resp: String,
    pub sbe: String,
    log: Arc<Mutex<String>>,
}

impl Server {
    /// Zedline with no files, and these further flags.
    pub fn start(flags: &[&str]) -> Self {
        Self::try_start(Command::new(ZEDLINE).args(["serve", "--durability", "none"]).args(flags)).unwrap()
    }

    /// Runs `zedline serve`, by default on free ports. If it exits before it listens, returns what it printed.
    pub fn try_start(command: &mut Command) -> Result<Self, String> {
        command.env("ZEDLINE_RESP", "127.0.0.1:0").env("ZEDLINE_SBE", "127.0.0.1:0");
        // More threads than a small machine has cores, so that clients meet across them.
        if !command.get_envs().any(|(name, _)| name == "ZEDLINE_THREADS") {
            command.env("ZEDLINE_THREADS", "3");
        }
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
        let mut printed = String::new();
        let Some(line) = lines
            .by_ref()
            .inspect(|line| printed += &format!("{line}\n"))
            .find(|line| line.contains("is listening"))
        else {
            child.wait().unwrap();
            return Err(printed);
        };
        let field = |name| line.split(' ').find_map(|word| word.strip_prefix(name)).unwrap().to_owned();
        let log = Arc::new(Mutex::new(printed));
        let server = Self { child, resp: field("resp="), sbe: field("sbe="), log: Arc::clone(&log) };
        std::thread::spawn(move || lines.for_each(|line| *log.lock().unwrap() += &format!("{line}\n")));
        Ok(server)
    }

    /// `redis` or `valkey`, with its files in `dir`.
    pub fn start_peer(name: &str, dir: &Path, flags: &[&str]) -> Self {
        let port = free_port().to_string();
        let mut command = Command::new(peer_program(&format!("{name}/bin/{name}-server")));
        command.args(["--bind", "127.0.0.1", "--port", &port, "--save", "", "--dir"]).arg(dir).args(flags);
        let child = command.stdout(Stdio::null()).spawn().unwrap();
        let server =
            Self { child, resp: format!("127.0.0.1:{port}"), sbe: String::new(), log: Arc::default() };
        eventually(|| {
            let reply = TcpStream::connect(&server.resp)
                .and_then(|stream| Resp(BufReader::new(stream)).try_run("PING"));
            reply.is_ok_and(|reply| !reply.starts_with("-LOADING"))
        });
        server
    }

    pub fn connect(&self) -> Resp {
        Resp::connect(&self.resp)
    }

    pub fn url(&self) -> String {
        format!("sbe://{}", self.sbe)
    }

    #[cfg(target_os = "linux")]
    pub fn resident_bytes(&self) -> usize {
        let statm = std::fs::read_to_string(format!("/proc/{}/statm", self.child.id())).unwrap();
        statm.split(' ').nth(1).unwrap().parse::<usize>().unwrap() * rustix::param::page_size()
    }

    /// What it has printed so far.
    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    pub fn signal(&self, signal: Signal) {
        send_signal(&self.child, signal);
    }

    /// Stops it with SIGTERM.
    pub fn stop(mut self) -> ExitStatus {
        self.signal(Signal::TERM);
        self.child.wait().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
