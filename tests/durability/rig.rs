//! A server on a fake disk, which finishes each operation before it starts the next.

use std::sync::Arc;

use zedline::database::Database;
use zedline::journal::log::{Commit, Log, Writer};
use zedline::journal::snapshot::{self, Feed};
use zedline::journal::{Claim, Disk, Header, Recovery, rewind};

use crate::capture::{load, save};
use crate::fake_disk::FakeDisk;
use crate::node::{Node, dump};

pub struct Rig {
    pub node: Node,
    pub log: Arc<Log>,
    disk: FakeDisk,
    writer: Option<Writer>,
}

impl Rig {
    pub fn start(disk: &FakeDisk) -> Self {
        let mut node = Node::new(0);
        let (recovery, writer) =
            Recovery::resume(disk.shared(), node.service.database_to_recover(), Commit::Synced).unwrap();
        let log = Arc::clone(writer.log());
        node.service.set_journal(Some(Box::new(Arc::clone(&log))), recovery.sequence);
        Self { node, log, disk: disk.clone(), writer: Some(writer) }
    }

    /// Returns the replies.
    pub fn run(&mut self, now_ms: i64, commands: &str) -> String {
        self.node.now_ms = now_ms;
        self.node.send(commands);
        self.write_log();
        self.node.service.handle_committed(self.log.committed());
        self.node.receive()
    }

    pub fn save(&mut self, now_ms: i64) -> std::io::Result<()> {
        let claim = Claim::of_snapshot(self.node.service.keyspace().len());
        let (header, generation) = self.log.rotate(self.node.service.sequence(), now_ms, claim);
        self.write_log();
        let generation = generation.recv().unwrap()?;
        let (feed, mut writer) =
            Feed::begin(self.node.service.captures(), self.disk.shared(), header, 8 << 10);
        writer.draw_on(Arc::clone(self.log.spare()), claim);
        while feed.advance(self.node.service.captures()) {}
        while writer.step()? {}
        writer.publish(generation).and_then(|_| self.log.retire_before(generation))
    }

    /// Takes another server's data, as a replica does.
    pub fn install(&mut self, other: &mut Node, sequence: u64) {
        let (header, file) = foreign_snapshot(other, sequence);
        self.disk.put("incoming", &file).unwrap();
        let generation = self.log.replace("incoming".into(), header);
        self.write_log();
        self.log.retire_before(generation.recv().unwrap().unwrap()).unwrap();
        self.node.service.replace_data(load(&file));
        self.node.service.set_journal(Some(Box::new(Arc::clone(&self.log))), sequence);
    }

    fn write_log(&mut self) {
        self.writer = self.writer.take().unwrap().step(false, || {}).unwrap();
    }
}

/// A snapshot of another server, begun at its present time.
pub fn foreign_snapshot(other: &mut Node, sequence: u64) -> (Header, Vec<u8>) {
    let mut file = save(other, sequence, |_| {});
    let header = Header { time_ms: other.now_ms, ..Header::decode(&file, snapshot::MAGIC).unwrap() };
    file[..Header::BYTES].copy_from_slice(&header.encode(snapshot::MAGIC));
    (header, file)
}

/// The data as it was at a time, or the refusal.
pub fn restored(disk: &dyn Disk, until_ms: i64) -> Result<Vec<u8>, String> {
    let mut database = Database::default();
    rewind(disk, until_ms, i64::MAX, &mut database).map_err(|error| format!("{error:#}"))?;
    Ok(dump(database.keyspace()))
}
