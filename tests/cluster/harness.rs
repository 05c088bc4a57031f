//! Some nodes and their etcd, with a proxy on every link between them.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::etcd::{Etcd, Links};
use crate::proxy::Proxy;
use crate::support::{Server, ZEDLINE};

/// How long a test waits for anything before it fails.
pub const PATIENCE: Duration = Duration::from_secs(90);

pub fn sleep_ms(ms: u64) {
    std::thread::sleep(Duration::from_millis(ms));
}

#[track_caller]
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        sleep_ms(50);
    }
}

/// Waits for a program, and returns what it printed: its output if it succeeded, and its errors if not.
/// It fails the test if the program does not end in time.
#[track_caller]
pub fn finish(mut program: Child) -> Result<String, String> {
    fn read(pipe: Option<impl Read>) -> String {
        pipe.map(|pipe| std::io::read_to_string(pipe).unwrap()).unwrap_or_default()
    }
    let (stdout, stderr, deadline) =
        (program.stdout.take(), program.stderr.take(), Instant::now() + PATIENCE);
    let (output, errors) = (std::thread::spawn(|| read(stdout)), std::thread::spawn(|| read(stderr)));
    while program.try_wait().unwrap().is_none() && Instant::now() < deadline {
        sleep_ms(5);
    }
    let status = program.try_wait().unwrap();
    program.kill().and_then(|()| program.wait()).unwrap();
    let errors = errors.join().unwrap();
    let Some(status) = status else { panic!("gave up waiting for a command, which said: {errors}") };
    if status.success() { Ok(output.join().unwrap()) } else { Err(errors) }
}

/// The status code of a page on a node's metrics port.
pub fn http_status(address: &str, path: &str) -> String {
    let mut stream = TcpStream::connect(address).unwrap();
    write!(stream, "GET {path} HTTP/1.1\r\n\r\n").unwrap();
    std::io::read_to_string(stream).unwrap()[9..12].to_owned()
}

/// Writes a certificate for 127.0.0.1 that is its own authority, and returns its path and that of its key.
pub fn write_certificate(dir: &Path) -> [String; 2] {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    [
        write_file(dir, "cert", &identity.cert.pem()),
        write_file(dir, "key", &identity.signing_key.serialize_pem()),
    ]
}

pub fn write_file(dir: &Path, name: &str, text: &str) -> String {
    std::fs::write(dir.join(name), text).unwrap();
    dir.join(name).to_str().unwrap().to_owned()
}

pub struct Node {
    pub server: Option<Server>,
    pub shard: u16,
    pub dir: PathBuf,
    pub flags: Vec<String>,
    /// How replicas and SBE clients reach it.
    pub sbe: Proxy,
    pub to_etcd: Links,
    /// Its RESP port while it runs, for other threads.
    pub resp: Arc<Mutex<Option<String>>>,
    earlier_logs: String,
}

impl Node {
    pub fn start(&mut self) {
        self.try_start().unwrap();
    }

    pub fn try_start(&mut self) -> Result<(), String> {
        let mut command = Command::new(ZEDLINE);
        command
            .args(["serve", "--cluster", "test", "--advertise-sbe", &self.sbe.address, "--dir"])
            .arg(&self.dir);
        let server = Server::try_start(command.args(["--etcd", &self.to_etcd.urls()]).args(&self.flags))?;
        self.sbe.point_at(Some(&server.sbe));
        *self.resp.lock().unwrap() = Some(server.resp.clone());
        self.server = Some(server);
        Ok(())
    }

    pub fn kill(&mut self) {
        self.take_server();
    }

    pub fn stop(&mut self) {
        assert!(self.take_server().stop().success());
    }

    fn take_server(&mut self) -> Server {
        self.sbe.point_at(None);
        self.resp.lock().unwrap().take();
        self.earlier_logs += &(self.server().log() + "(ended)\n");
        self.server.take().unwrap()
    }

    pub fn server(&self) -> &Server {
        self.server.as_ref().unwrap()
    }

    pub fn run(&self, line: &str) -> String {
        self.server().connect().run(line)
    }

    /// Asks, accepting a stale read. A node whose role changes meanwhile may hang up instead of answering.
    pub fn poll(&self, line: &str) -> Option<String> {
        let mut connection = self.server().connect();
        connection.try_run("READONLY").and_then(|_| connection.try_run(line)).ok()
    }

    /// A field of its `INFO replication`, if it answers.
    pub fn figure(&self, name: &str) -> Option<String> {
        let info = self.poll("INFO replication")?;
        Some(info.split_once(&format!(" {name}:"))?.1.split(' ').next()?.to_owned())
    }

    /// Waits until a write has run. The node cannot be asked: it holds all replies while one waits for replicas.
    #[track_caller]
    pub fn await_logged(&self, member: &str) {
        eventually(&format!("{member} is logged"), || {
            let mut files =
                std::fs::read_dir(&self.dir).unwrap().flatten().flat_map(|file| std::fs::read(file.path()));
            files.find(|bytes| String::from_utf8_lossy(bytes).contains(member))
        });
    }

    #[track_caller]
    pub fn await_reply(&self, line: &str, start: &str) {
        eventually(&format!("{line} gives {start}"), || {
            self.poll(line).filter(|reply| reply.starts_with(start))
        });
    }
}

pub struct Cluster {
    pub nodes: Vec<Node>,
    pub etcd: Etcd,
    pub root: TempDir,
}

impl Cluster {
    /// A cluster with no nodes yet, on an etcd of one member.
    pub fn init(flags: &[&str]) -> Self {
        Self::init_on(Etcd::start(1, &[]), flags)
    }

    pub fn init_on(etcd: Etcd, flags: &[&str]) -> Self {
        let cluster = Self { nodes: Vec::new(), etcd, root: TempDir::new().unwrap() };
        eventually("the cluster is created", || {
            let _ = cluster.operate("init", flags);
            cluster.operate("status", &[]).ok()
        });
        cluster
    }

    /// One shard whose nodes are all in sync.
    pub fn start(init_flags: &[&str], nodes: usize, flags: &[&str]) -> Self {
        Self::init(init_flags).with_nodes(nodes, flags)
    }

    pub fn with_nodes(mut self, nodes: usize, flags: &[&str]) -> Self {
        (0..nodes).for_each(|_| self.add(0, flags).start());
        self.settle();
        self
    }

    /// A node that has yet to start.
    pub fn add(&mut self, shard: u16, flags: &[&str]) -> &mut Node {
        let dir = self.root.path().join(format!("node{}", self.nodes.len()));
        let flags =
            ["--shard", &shard.to_string()].iter().chain(flags).map(|&flag| flag.to_owned()).collect();
        let (sbe, to_etcd) = (Proxy::new(), self.etcd.links());
        self.nodes.push_mut(Node {
            server: None,
            shard,
            dir,
            flags,
            sbe,
            to_etcd,
            resp: Arc::default(),
            earlier_logs: String::new(),
        })
    }

    /// Starts `zedline cluster`.
    pub fn spawn(&self, action: &str, flags: &[&str]) -> Child {
        let mut command = Command::new(ZEDLINE);
        command.args(["cluster", action, "--cluster", "test", "--etcd", &self.etcd.urls()]).args(flags);
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// Runs `zedline cluster`, and returns what it printed.
    #[track_caller]
    pub fn operate(&self, action: &str, flags: &[&str]) -> Result<String, String> {
        finish(self.spawn(action, flags))
    }

    /// What `status` says of each node: such as `primary yes`, or nothing.
    pub fn standings(&self) -> Vec<String> {
        let status = self.operate("status", &[]).unwrap_or_default();
        let standing = |node: &Node| {
            let mut rows =
                status.lines().filter(|row| row.ends_with(&node.sbe.address) && !row.contains("down"));
            let row = rows.next().filter(|_| rows.next().is_none())?;
            Some(row.split_whitespace().skip(4).take(2).collect::<Vec<_>>().join(" "))
        };
        self.nodes.iter().map(|node| standing(node).unwrap_or_default()).collect()
    }

    pub fn await_standing(&self, node: usize, standing: &str) {
        eventually(&format!("node {node} is {standing}"), || {
            (self.standings()[node] == standing).then_some(())
        });
    }

    /// How many times a node has become a shard's primary.
    pub fn epoch_of(&self, shard: u16) -> u64 {
        let state = eventually("etcd answers", || {
            self.etcd.control(&["get", "--print-value-only", &format!("/zedline/test/shards/{shard}")]).ok()
        });
        serde_json::from_str::<serde_json::Value>(&state).unwrap()["epoch"].as_u64().unwrap()
    }

    /// Waits until a running node is a shard's primary.
    pub fn primary_of(&self, shard: u16) -> usize {
        eventually(&format!("shard {shard} has a primary"), || {
            self.nodes.iter().zip(self.standings()).position(|(node, standing)| {
                node.shard == shard && node.server.is_some() && standing == "primary yes"
            })
        })
    }

    /// Waits until every running node is in sync, and returns the first primary.
    pub fn settle(&self) -> usize {
        eventually("all nodes are in sync", || {
            let standings = self.standings();
            let is_ready = |(node, standing): (&Node, &String)| {
                node.server.is_none()
                    || (standing.ends_with("yes")
                        && node.poll("DBSIZE").is_some_and(|size| size.starts_with(':')))
            };
            let primary = standings.iter().position(|standing| standing == "primary yes")?;
            (self.nodes[primary].server.is_some() && self.nodes.iter().zip(&standings).all(is_ready))
                .then_some(primary)
        })
    }

    /// Everything that a node has printed.
    pub fn log(&self, node: usize) -> String {
        let node = &self.nodes[node];
        node.earlier_logs.clone() + &node.server.as_ref().map(Server::log).unwrap_or_default()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if std::thread::panicking() {
            (0..self.nodes.len()).for_each(|node| eprintln!("--- node {node}\n{}", self.log(node)));
        }
    }
}
