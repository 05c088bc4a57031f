//! An etcd and some nodes, with a proxy on every link between them.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::proxy::Proxy;
use crate::support::{Server, ZEDLINE, free_port, peer_program};

pub fn sleep_ms(ms: u64) {
    std::thread::sleep(Duration::from_millis(ms));
}

#[track_caller]
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(90);
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        sleep_ms(50);
    }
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
    pub dir: PathBuf,
    pub flags: Vec<String>,
    /// How replicas and SBE clients reach it.
    pub sbe: Proxy,
    pub to_etcd: Proxy,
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
        let server = Server::try_start(
            command.args(["--etcd", &format!("http://{}", self.to_etcd.address)]).args(&self.flags),
        )?;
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
    etcd: Option<Child>,
    etcd_flags: Vec<String>,
    pub etcd_address: String,
    pub root: TempDir,
}

impl Cluster {
    /// A cluster with no nodes yet.
    pub fn init(flags: &[&str]) -> Self {
        let cluster = Self::with_etcd(&[]);
        cluster.operate("init", flags).unwrap();
        cluster
    }

    /// Only an etcd, which speaks TLS if it is given flags.
    pub fn with_etcd(tls_flags: &[&str]) -> Self {
        let mut cluster = Self {
            nodes: Vec::new(),
            etcd: None,
            etcd_flags: tls_flags.iter().map(|&flag| flag.to_owned()).collect(),
            etcd_address: String::new(),
            root: TempDir::new().unwrap(),
        };
        cluster.start_etcd();
        cluster
    }

    /// One shard whose nodes are all in sync.
    pub fn start(init_flags: &[&str], nodes: usize, flags: &[&str]) -> Self {
        let mut cluster = Self::init(init_flags);
        (0..nodes).for_each(|_| cluster.add(0, flags).start());
        cluster.settle();
        cluster
    }

    /// A node that has yet to start.
    pub fn add(&mut self, shard: u16, flags: &[&str]) -> &mut Node {
        let dir = self.root.path().join(format!("node{}", self.nodes.len()));
        let flags =
            ["--shard", &shard.to_string()].iter().chain(flags).map(|&flag| flag.to_owned()).collect();
        let (sbe, to_etcd) = (Proxy::new(), Proxy::new());
        to_etcd.point_at(Some(&self.etcd_address));
        self.nodes.push_mut(Node {
            server: None,
            dir,
            flags,
            sbe,
            to_etcd,
            resp: Arc::default(),
            earlier_logs: String::new(),
        })
    }

    pub fn start_etcd(&mut self) {
        let address = format!("127.0.0.1:{}", free_port());
        let url = format!("{}://{address}", if self.etcd_flags.is_empty() { "http" } else { "https" });
        let mut command = Command::new(peer_program("etcd/bin/etcd"));
        command.args(&self.etcd_flags);
        command.args(["--listen-client-urls", &url, "--advertise-client-urls", &url]);
        command
            .args(["--listen-peer-urls", "http://127.0.0.1:0", "--data-dir"])
            .arg(self.root.path().join("etcd"));
        let etcd = self.etcd.insert(command.stderr(Stdio::piped()).spawn().unwrap());
        let mut lines = BufReader::new(etcd.stderr.take().unwrap()).lines().map_while(Result::ok);
        assert!(lines.any(|line| line.contains("ready to serve client requests")), "etcd did not start");
        std::thread::spawn(move || lines.count());
        self.nodes.iter().for_each(|node| node.to_etcd.point_at(Some(&address)));
        self.etcd_address = address;
    }

    pub fn kill_etcd(&mut self) {
        self.nodes.iter().for_each(|node| node.to_etcd.point_at(None));
        if let Some(mut etcd) = self.etcd.take() {
            let _ = etcd.kill().and_then(|()| etcd.wait());
        }
    }

    /// Runs `zedline cluster`, and returns what it printed.
    pub fn operate(&self, action: &str, flags: &[&str]) -> Result<String, String> {
        let (url, mut command) = (format!("http://{}", self.etcd_address), Command::new(ZEDLINE));
        let output = command
            .args(["cluster", action, "--cluster", "test", "--etcd", &url])
            .args(flags)
            .output()
            .unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    /// Deletes the cluster's keys.
    pub fn delete(&self) {
        let mut command = Command::new(peer_program("etcd/bin/etcdctl"));
        command.args(["--endpoints", &self.etcd_address, "del", "--prefix", "/zedline/test/"]);
        assert!(command.output().unwrap().status.success());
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
        self.kill_etcd();
    }
}
