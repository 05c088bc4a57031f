//! Snapshots on a node that keeps no files.

use std::cell::Cell;
use std::io::{self, ErrorKind::Unsupported};
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use anyhow::{Result, anyhow};
use tokio::sync::Notify;
use tokio::task::{spawn_blocking, spawn_local, yield_now};

use crate::engine::Keyspace;
use crate::journal::snapshot::{Feed, Loader};
use crate::journal::{Contents, Disk, DiskFile, Flaw, Header};
use crate::server::{Shared, clock};

pub struct Memory {
    shared: Rc<Shared>,
    /// A record is as safe as it will get once it is appended.
    pub appended: Cell<u64>,
    pub has_appended: Notify,
    /// Held by whoever makes or installs a snapshot.
    turn: tokio::sync::Mutex<()>,
}

impl Memory {
    pub fn new(shared: &Rc<Shared>) -> Self {
        let (appended, has_appended, turn) = Default::default();
        Self { shared: Rc::clone(shared), appended, has_appended, turn }
    }

    /// A task of its own, as a capture must be finished even if nobody waits for it any more.
    pub async fn snapshot(self: Rc<Self>) -> Result<(u64, Vec<u8>)> {
        spawn_local(async move {
            let (_turn, service, file) = (self.turn.lock().await, &self.shared.service, OneFile::default());
            let (header, disk) =
                (Header::new(service.borrow().sequence(), clock::now_ms()), Arc::new(file.clone()));
            let (feed, mut writer) =
                Feed::begin(&mut service.borrow_mut().engine.keyspace, disk, header, Feed::CHUNK_BYTES);
            let written = spawn_blocking(move || {
                while writer.step()? {}
                io::Result::Ok(())
            });
            while feed.advance(&mut service.borrow_mut().engine.keyspace) {
                yield_now().await;
            }
            // Finishing can leave deleted values to be freed.
            service.borrow_mut().handle_tick(clock::now_ms());
            written.await??;
            Ok((header.sequence, std::mem::take(&mut *file.bytes())))
        })
        .await?
    }

    pub async fn install(&self, snapshot: &[u8]) -> Result<u64> {
        let damaged = |flaw: Flaw| anyhow!("the snapshot is damaged: {}", flaw.what);
        let (mut loader, mut keyspace) = (Loader::new(snapshot).map_err(damaged)?, Keyspace::default());
        while loader.advance(&mut keyspace).map_err(damaged)? {
            yield_now().await;
        }
        let _turn = self.turn.lock().await;
        self.shared.service.borrow_mut().engine.keyspace.replace_with(keyspace);
        self.appended.set(loader.header.sequence);
        Ok(loader.header.sequence)
    }
}

/// As much of a disk as writing one snapshot from start to end takes.
#[derive(Clone, Default)]
struct OneFile(Arc<Mutex<Vec<u8>>>);

impl OneFile {
    fn bytes(&self) -> std::sync::MutexGuard<'_, Vec<u8>> {
        self.0.lock().expect("nothing panics under this lock")
    }
}

impl DiskFile for OneFile {
    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let mut file = self.bytes();
        (offset == file.len() as u64).then(|| file.extend_from_slice(bytes)).ok_or(Unsupported.into())
    }

    fn allocate(&self, _: Range<u64>) -> io::Result<()> {
        Err(Unsupported.into())
    }

    fn truncate(&self, _: u64) -> io::Result<()> {
        Err(Unsupported.into())
    }

    fn sync(&self) -> io::Result<()> {
        Ok(())
    }
}

impl Disk for OneFile {
    fn path(&self) -> &Path {
        Path::new("memory")
    }

    fn create(&self, _: &str) -> io::Result<Arc<dyn DiskFile>> {
        Ok(Arc::new(self.clone()))
    }

    fn list(&self) -> io::Result<Vec<String>> {
        Err(Unsupported.into())
    }

    fn read(&self, _: &str) -> io::Result<Contents> {
        Err(Unsupported.into())
    }

    fn open(&self, _: &str) -> io::Result<Arc<dyn DiskFile>> {
        Err(Unsupported.into())
    }

    fn rename(&self, _: &Path, _: &str) -> io::Result<()> {
        Err(Unsupported.into())
    }

    fn remove(&self, _: &str) -> io::Result<()> {
        Err(Unsupported.into())
    }

    fn sync(&self) -> io::Result<()> {
        Ok(())
    }
}
