//! An etcd of one or more members, whose addresses stay the same while they restart.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use rustix::process::Signal;
use tempfile::TempDir;

use crate::harness::{eventually, finish};
use crate::proxy::{Flow, Proxy};
use crate::support::{free_port, peer_program, send_signal};

struct Member {
    process: Option<Child>,
    /// Where it takes clients while it runs.
    address: String,
    /// How the other members reach it.
    peer: Proxy,
    /// How each node does.
    links: Vec<Arc<Proxy>>,
}

pub struct Etcd {
    members: Vec<Member>,
    flags: Vec<String>,
    dir: TempDir,
}

/// One node's links to all members.
pub struct Links(Vec<Arc<Proxy>>);

impl Links {
    pub fn urls(&self) -> String {
        urls(self.0.iter().map(|link| &link.address))
    }

    pub fn set(&self, flow: Flow) {
        self.0.iter().for_each(|link| link.set(flow));
    }

    pub fn answer_bytes(&self) -> usize {
        self.0.iter().map(|link| link.answer_bytes()).sum()
    }
}

fn urls<'a>(addresses: impl Iterator<Item = &'a String>) -> String {
    addresses.map(|address| format!("http://{address}")).collect::<Vec<_>>().join(",")
}

impl Etcd {
    /// It speaks TLS if the flags give it a certificate.
    pub fn start(members: usize, flags: &[&str]) -> Self {
        let member =
            |_| Member { process: None, address: String::new(), peer: Proxy::new(), links: Vec::new() };
        let (members, flags) =
            ((0..members).map(member).collect(), flags.iter().map(|&it| it.into()).collect());
        let mut etcd = Self { members, flags, dir: TempDir::new().unwrap() };
        etcd.revive();
        etcd
    }

    /// Starts the members that do not run, and waits until they take requests.
    pub fn revive(&mut self) {
        let stopped: Vec<_> =
            (0..self.members.len()).filter(|&it| self.members[it].process.is_none()).collect();
        let starting: Vec<_> = stopped.into_iter().map(|member| self.spawn(member)).collect();
        starting.iter().for_each(|is_ready| is_ready.recv().expect("etcd did not start"));
    }

    fn spawn(&mut self, index: usize) -> Receiver<()> {
        let peers =
            self.members.iter().enumerate().map(|(index, it)| format!("m{index}=http://{}", it.peer.address));
        let (peers, member) = (peers.collect::<Vec<_>>().join(","), &mut self.members[index]);
        let [address, peer_address] = [(); 2].map(|()| format!("127.0.0.1:{}", free_port()));
        let scheme = if self.flags.iter().any(|flag| flag == "--cert-file") { "https" } else { "http" };
        let (url, mut command) =
            (format!("{scheme}://{address}"), Command::new(peer_program("etcd/bin/etcd")));
        command.args(&self.flags).args(["--name", &format!("m{index}"), "--initial-cluster", &peers]);
        command.args(["--listen-client-urls", &url, "--advertise-client-urls", &url]);
        command.args(["--listen-peer-urls", &format!("http://{peer_address}")]);
        command.args(["--initial-advertise-peer-urls", &format!("http://{}", member.peer.address)]);
        command.arg("--data-dir").arg(self.dir.path().join(index.to_string()));
        let process = member.process.insert(command.stderr(Stdio::piped()).spawn().unwrap());
        let (log, (ready, is_ready)) = (BufReader::new(process.stderr.take().unwrap()), channel());
        std::thread::spawn(move || {
            let lines = log.lines().map_while(Result::ok);
            lines
                .filter(|line| line.contains("ready to serve client requests"))
                .for_each(|_| _ = ready.send(()));
        });
        member.peer.point_at(Some(&peer_address));
        member.links.iter().for_each(|link| link.point_at(Some(&address)));
        member.address = address;
        is_ready
    }

    pub fn kill(&mut self, member: usize) {
        let member = &mut self.members[member];
        member.links.iter().map(|link| &**link).chain([&member.peer]).for_each(|link| link.point_at(None));
        if let Some(mut process) = member.process.take() {
            let _ = process.kill().and_then(|()| process.wait());
        }
    }

    pub fn kill_all(&mut self) {
        (0..self.members.len()).for_each(|member| self.kill(member));
    }

    /// Has members start with the default settings from here on.
    pub fn drop_flags(&mut self) {
        self.flags.clear();
    }

    pub fn signal(&self, member: usize, signal: Signal) {
        send_signal(self.members[member].process.as_ref().unwrap(), signal);
    }

    pub fn signal_all(&self, signal: Signal) {
        (0..self.members.len()).for_each(|member| self.signal(member, signal));
    }

    pub fn address(&self, member: usize) -> &str {
        &self.members[member].address
    }

    /// Those of the running members, with no proxy before them.
    pub fn urls(&self) -> String {
        urls(self.members.iter().filter(|member| member.process.is_some()).map(|member| &member.address))
    }

    /// New links, which can be cut without cutting any others.
    pub fn links(&mut self) -> Links {
        let link = |member: &mut Member| {
            let link = member.links.push_mut(Arc::new(Proxy::new()));
            link.point_at(Some(&member.address));
            Arc::clone(link)
        };
        Links(self.members.iter_mut().map(link).collect())
    }

    /// Runs `etcdctl`, and returns what it printed.
    pub fn control(&self, arguments: &[&str]) -> Result<String, String> {
        let mut command = Command::new(peer_program("etcd/bin/etcdctl"));
        command.args(["--endpoints", &self.urls()]).args(arguments);
        finish(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
    }

    pub fn leader(&self) -> usize {
        eventually("etcd has a leader", || {
            let status = self.control(&["endpoint", "status"]).ok()?;
            let row = status.lines().find(|row| row.split(", ").nth(4) == Some("true"))?;
            self.members.iter().position(|member| row.starts_with(&format!("http://{},", member.address)))
        })
    }

    /// Ends every lease at once, as a leader that wakes from a stall can.
    pub fn revoke_leases(&self) {
        let leases = eventually("etcd lists its leases", || self.control(&["lease", "list"]).ok());
        leases.lines().skip(1).for_each(|lease| _ = self.control(&["lease", "revoke", lease]));
    }
}

impl Drop for Etcd {
    fn drop(&mut self) {
        self.kill_all();
    }
}
