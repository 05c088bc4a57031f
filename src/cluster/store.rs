//! A node's own copy of its shard: in files, or only in memory.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use tempfile::NamedTempFile;
use tokio::sync::watch;
use tokio::task::{spawn_blocking, spawn_local, yield_now};

use super::backlog::Backlog;
use super::memory::Memory;
use crate::database::{Claim, Journal};
use crate::journal::log::{Commit, Log};
use crate::memory::Buffer;
use crate::protocol::Error;
use crate::server::{Shared, StorageHandle};

const PART_BYTES: u64 = 1 << 20;
const INCOMING_FILE: &str = "snapshot.incoming";

pub enum Store {
    Files(StorageHandle, Commit, Arc<Log>),
    Memory(Rc<Memory>),
}

/// A snapshot that is being sent.
pub enum Outgoing {
    File(File),
    Memory(std::vec::IntoIter<Buffer>),
}

/// A snapshot that is being received. Dropping it leaves no file.
pub enum Incoming {
    File(StorageHandle, NamedTempFile),
    Memory(Rc<Memory>, Buffer),
}

impl Store {
    pub fn new(shared: &Rc<Shared>, storage: Option<StorageHandle>) -> Self {
        let service = shared.service.borrow();
        match storage.zip(service.persistence().files.as_ref()) {
            Some((storage, files)) => {
                // A node that was killed during a transfer left this behind.
                let _ = std::fs::remove_file(storage.dir().join(INCOMING_FILE));
                Self::Files(storage, files.commit, Arc::clone(&files.log))
            }
            None => Self::Memory(Rc::new(Memory::new(shared))),
        }
    }

    pub fn dir(&self) -> Option<&Path> {
        match self {
            Self::Files(storage, ..) => Some(storage.dir()),
            Self::Memory(_) => None,
        }
    }

    /// The log, if there is one.
    pub fn log(&self) -> Option<Arc<Log>> {
        match self {
            Self::Files(.., log) => Some(Arc::clone(log)),
            Self::Memory(_) => None,
        }
    }

    /// How safe this store keeps a record, as the number in the `Follow` message. Higher is safer.
    pub fn durability(&self) -> u16 {
        match self {
            Self::Memory(_) => 0,
            Self::Files(_, Commit::Written, _) => 1,
            Self::Files(_, Commit::Synced, _) => 2,
        }
    }

    /// Has `listener` called with the last record that is safe here.
    pub fn listen(&self, listener: impl Fn(u64) + 'static) {
        match self {
            Self::Files(storage, ..) => storage.set_commit_listener(Box::new(listener)),
            Self::Memory(memory) => {
                let mut appended = memory.appended.subscribe();
                spawn_local(async move {
                    while appended.changed().await.is_ok() {
                        let sequence = *appended.borrow_and_update();
                        listener(sequence);
                    }
                });
            }
        }
    }

    /// A journal that writes both here and to the backlog.
    pub fn journal(&self, backlog: Arc<Mutex<Backlog>>) -> Box<dyn Journal> {
        let own = match self {
            Self::Files(storage, ..) => storage.journal(),
            Self::Memory(memory) => Box::new(memory.appended.clone()),
        };
        Box::new(Replicated { own, log: self.log(), backlog })
    }

    /// A snapshot that was begun after this call, and the last record that it includes.
    pub async fn snapshot(&self) -> Result<(u64, Outgoing)> {
        Ok(match self {
            Self::Files(storage, ..) => {
                let (sequence, file) = storage.snapshot().await?;
                (sequence, Outgoing::File(file))
            }
            Self::Memory(memory) => {
                let (sequence, parts) = memory.snapshot().await?;
                (sequence, Outgoing::Memory(parts.into_iter()))
            }
        })
    }

    pub fn incoming(&self) -> Result<Incoming> {
        Ok(match self {
            Self::Files(storage, ..) => Incoming::File(storage.clone(), create_incoming(storage.dir())?),
            Self::Memory(memory) => Incoming::Memory(Rc::clone(memory), Buffer::default()),
        })
    }
}

/// A file that is private to its owner.
fn create_incoming(dir: &Path) -> Result<NamedTempFile> {
    let file = tempfile::Builder::new().prefix(INCOMING_FILE).rand_bytes(0).tempfile_in(dir);
    file.context("cannot create a file for the snapshot")
}

impl Outgoing {
    /// The next part, which is empty at the end, and the rest.
    pub async fn read(self) -> Result<(Buffer, Self)> {
        match self {
            Self::File(file) => {
                spawn_blocking(move || {
                    let mut part = Buffer::default();
                    part.edit().reserve_exact(PART_BYTES as usize);
                    (&file).take(PART_BYTES).read_to_end(&mut part.edit())?;
                    Ok((part, Self::File(file)))
                })
                .await?
            }
            Self::Memory(mut parts) => {
                yield_now().await;
                Ok((parts.next().unwrap_or_default(), Self::Memory(parts)))
            }
        }
    }
}

impl Incoming {
    pub async fn write(&mut self, part: &[u8]) -> Result<()> {
        match self {
            Self::File(_, file) => {
                let (mut file, part) = (file.as_file().try_clone()?, part.to_vec());
                spawn_blocking(move || file.write_all(&part)).await?.context("cannot store the snapshot")?;
            }
            Self::Memory(_, bytes) => bytes.edit().extend_from_slice(part),
        }
        Ok(())
    }

    /// Replaces all data and log, and returns the last record that the snapshot includes.
    pub async fn install(self) -> Result<u64> {
        match self {
            Self::File(storage, file) => storage.install(file.path()).await,
            Self::Memory(memory, bytes) => memory.install(&bytes).await,
        }
    }
}

struct Replicated {
    own: Box<dyn Journal>,
    log: Option<Arc<Log>>,
    backlog: Arc<Mutex<Backlog>>,
}

impl Journal for Replicated {
    fn append(&mut self, sequence: u64, time_ms: i64, frames: &[u8]) {
        // A replica has logged its primary's record before it applies it.
        if self.log.as_ref().is_none_or(|log| log.sequence() < sequence) {
            self.own.append(sequence, time_ms, frames);
        }
        self.backlog.lock().push(sequence, time_ms, frames);
    }

    fn reserve(&mut self, frame_bytes: usize, claim: Claim) -> Result<(), Error> {
        self.own.reserve(frame_bytes, claim)
    }
}

impl Journal for watch::Sender<u64> {
    fn append(&mut self, sequence: u64, _: i64, _: &[u8]) {
        self.send_replace(sequence);
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn an_incoming_snapshot_is_private_and_leaves_no_file() {
        let dir = tempfile::tempdir().unwrap();
        let (file, path) = (create_incoming(dir.path()).unwrap(), dir.path().join(INCOMING_FILE));
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        drop(file);
        assert!(!path.exists());
    }
}
