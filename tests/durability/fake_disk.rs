//! A disk in memory that does the worst that `docs/storage.md` allows a real one to.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use fastrand::Rng;
use zedline::journal::{Contents, Disk, DiskFile, Room, Source};

const SECTOR_BYTES: usize = 512;
const VOLUME_BYTES: usize = 48 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The process dies, and the system keeps what it was given.
    Kill,
    /// Whatever was not synced may be lost, sector by sector.
    PowerLoss,
    /// One operation fails. If it is a sync, the system forgets that it has anything left to write.
    Io,
    /// Another program takes all the free room.
    Full,
}

enum Change {
    Write(usize, Vec<u8>),
    Resize(usize),
}

#[derive(Default)]
struct Inode {
    cached: Vec<u8>,
    durable: Vec<u8>,
    unsynced: Vec<Change>,
}

/// An atomic change to the directory: a name that goes, and one that comes.
type Renaming = (Option<String>, Option<(String, usize)>);

#[derive(Default)]
pub struct State {
    rng: Rng,
    inodes: Vec<Inode>,
    names: BTreeMap<String, usize>,
    durable_names: BTreeMap<String, usize>,
    unsynced_names: Vec<Renaming>,
    /// A fault, and how many operations succeed before it.
    pub fuse: Option<(Fault, usize)>,
    /// The fault that has struck, until the next start.
    pub struck: Option<Fault>,
    pub operations: usize,
    /// The room that other programs take.
    pub foreign_bytes: usize,
}

#[derive(Clone)]
pub struct FakeDisk(Arc<Mutex<State>>);

struct FakeFile(FakeDisk, usize);

fn resize(bytes: &mut Vec<u8>, len: usize) {
    bytes.truncate(len);
    bytes.extend_from_slice(&vec![0; len - bytes.len()]);
}

impl Change {
    fn apply(&self, bytes: &mut Vec<u8>) {
        match self {
            Self::Write(offset, written) => {
                resize(bytes, bytes.len().max(offset + written.len()));
                bytes[*offset..][..written.len()].copy_from_slice(written);
            }
            Self::Resize(len) => resize(bytes, *len),
        }
    }
}

impl Inode {
    fn change(&mut self, change: Change) {
        change.apply(&mut self.cached);
        self.unsynced.push(change);
    }

    /// The length, and each sector, is left as it was after any one of the unsynced changes.
    fn tear(&mut self, rng: &mut Rng) {
        let mut versions = vec![self.durable.clone()];
        for change in self.unsynced.drain(..) {
            change.apply(&mut self.durable);
            versions.push(self.durable.clone());
        }
        let mut pick = || &versions[rng.usize(..2 * versions.len()).min(versions.len() - 1)];
        self.durable = vec![0; pick().len()];
        for (index, sector) in self.durable.chunks_mut(SECTOR_BYTES).enumerate() {
            let old = pick().get(index * SECTOR_BYTES..).unwrap_or_default();
            let len = old.len().min(sector.len());
            sector[..len].copy_from_slice(&old[..len]);
        }
    }
}

fn rename(names: &mut BTreeMap<String, usize>, (gone, new): Renaming) {
    gone.and_then(|name| names.remove(&name));
    names.extend(new);
}

impl State {
    /// Counts an operation, and fails it if it is due to, or if it needs more room than is free.
    fn operate(&mut self, needed_bytes: usize) -> io::Result<()> {
        self.operations += 1;
        let due = self.fuse.take_if(|(_, left)| *left == 0).map(|(fault, _)| fault);
        self.fuse.iter_mut().for_each(|(_, left)| *left -= 1);
        self.struck = due.or(self.struck);
        if due == Some(Fault::Full) {
            self.fill();
        }
        match self.struck {
            Some(Fault::Io) if due.is_some() => Err(io::Error::from_raw_os_error(libc::EIO)),
            Some(Fault::Kill | Fault::PowerLoss) => Err(io::Error::other("the process is dead")),
            _ if needed_bytes > 0 && needed_bytes > self.free_bytes() => Err(ErrorKind::StorageFull.into()),
            _ => Ok(()),
        }
    }

    pub fn free_bytes(&self) -> usize {
        let used: usize = self.names.values().map(|&inode| self.inodes[inode].cached.len()).sum();
        VOLUME_BYTES.saturating_sub(used + self.foreign_bytes)
    }

    /// Has another program take all the free room.
    pub fn fill(&mut self) {
        self.foreign_bytes += self.free_bytes();
    }

    pub fn is_dead(&self) -> bool {
        matches!(self.struck, Some(Fault::Kill | Fault::PowerLoss))
    }

    fn rename(&mut self, renaming: Renaming) {
        rename(&mut self.names, renaming.clone());
        self.unsynced_names.push(renaming);
    }

    fn inode_of(&self, name: &str) -> io::Result<usize> {
        self.names.get(name).copied().ok_or(ErrorKind::NotFound.into())
    }

    pub fn lose_power(&mut self) {
        for renaming in self.unsynced_names.drain(..).filter(|_| self.rng.bool()) {
            rename(&mut self.durable_names, renaming);
        }
        self.names = self.durable_names.clone();
        for &inode in self.names.values() {
            let inode = &mut self.inodes[inode];
            inode.tear(&mut self.rng);
            inode.cached = inode.durable.clone();
        }
    }
}

impl FakeDisk {
    pub fn new(seed: u64) -> Self {
        Self(Arc::new(Mutex::new(State { rng: Rng::with_seed(seed), ..State::default() })))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    pub fn shared(&self) -> Arc<dyn Disk> {
        Arc::new(self.clone())
    }

    /// Runs `work` as another process would, which no fault of the server's affects.
    pub fn without_faults<T>(&self, work: impl FnOnce() -> T) -> T {
        let mut state = self.state();
        let server = (state.fuse.take(), state.struck.take(), state.operations);
        drop(state);
        let (result, state) = (work(), &mut *self.state());
        (state.fuse, state.struck, state.operations) = server;
        result
    }

    pub fn get(&self, name: &str) -> Vec<u8> {
        self.source(name).unwrap().read(0, usize::MAX).unwrap()
    }

    /// Makes a synced file.
    pub fn put(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let file = self.create(name)?;
        file.write_at(bytes, 0).and_then(|()| file.sync())
    }
}

impl Disk for FakeDisk {
    fn path(&self) -> &Path {
        Path::new("fake")
    }

    fn list(&self) -> io::Result<Vec<String>> {
        Ok(self.state().names.keys().cloned().collect())
    }

    fn room(&self) -> io::Result<Room> {
        Ok(Room { free_bytes: self.state().free_bytes() as u64, total_bytes: VOLUME_BYTES as u64 })
    }

    fn source(&self, name: &str) -> io::Result<Arc<dyn Source>> {
        Ok(Arc::new(FakeFile(self.clone(), self.state().inode_of(name)?)))
    }

    fn create(&self, name: &str) -> io::Result<Arc<dyn DiskFile>> {
        let mut state = self.state();
        state.operate(1)?;
        let inode = state.inodes.len();
        state.inodes.push(Inode::default());
        state.rename((None, Some((name.into(), inode))));
        Ok(Arc::new(FakeFile(self.clone(), inode)))
    }

    fn open(&self, name: &str) -> io::Result<Arc<dyn DiskFile>> {
        Ok(Arc::new(FakeFile(self.clone(), self.state().inode_of(name)?)))
    }

    fn rename(&self, from: &Path, to: &str) -> io::Result<()> {
        let (mut state, from) = (self.state(), from.to_str().unwrap());
        state.operate(1)?;
        let inode = state.inode_of(from)?;
        state.rename((Some(from.into()), Some((to.into(), inode))));
        Ok(())
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        let mut state = self.state();
        state.inode_of(name)?;
        state.operate(0).map(|()| state.rename((Some(name.into()), None)))
    }

    fn sync(&self) -> io::Result<()> {
        let mut state = self.state();
        state.operate(0)?;
        state.unsynced_names.clear();
        state.durable_names = state.names.clone();
        Ok(())
    }
}

impl Source for FakeFile {
    fn size(&self) -> io::Result<u64> {
        Ok(self.0.state().inodes[self.1].cached.len() as u64)
    }

    fn read(&self, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        let state = self.0.state();
        let rest = state.inodes[self.1].cached.get(offset as usize..).unwrap_or_default();
        Ok(rest[..len.min(rest.len())].to_vec())
    }

    fn map(&self) -> io::Result<Contents> {
        self.0.state().operate(0)?;
        Ok(Box::new(self.read(0, usize::MAX)?))
    }
}

impl DiskFile for FakeFile {
    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let state = &mut *self.0.state();
        let (was_dead, len) = (state.is_dead(), state.inodes[self.1].cached.len());
        let outcome = state.operate((offset as usize + bytes.len()).saturating_sub(len));
        let written = match outcome {
            Ok(()) => bytes.len(),
            // A header is rewritten within its sector, which is atomic.
            Err(_) if offset == 0 && len >= bytes.len() => bytes.len() * state.rng.usize(..2),
            Err(_) => state
                .rng
                .usize(..=bytes.len())
                .min((len + state.free_bytes()).saturating_sub(offset as usize)),
        };
        if !was_dead {
            state.inodes[self.1].change(Change::Write(offset as usize, bytes[..written].into()));
        }
        outcome
    }

    fn allocate(&self, range: Range<u64>) -> io::Result<()> {
        let state = &mut *self.0.state();
        state.operate((range.end as usize).saturating_sub(state.inodes[self.1].cached.len()))?;
        let inode = &mut state.inodes[self.1];
        inode.change(Change::Resize(inode.cached.len().max(range.end as usize)));
        Ok(())
    }

    fn truncate(&self, len: u64) -> io::Result<()> {
        let mut state = self.0.state();
        state.operate(0).map(|()| state.inodes[self.1].change(Change::Resize(len as usize)))
    }

    fn sync(&self) -> io::Result<()> {
        let state = &mut *self.0.state();
        let (outcome, is_dead) = (state.operate(0), state.is_dead());
        let inode = &mut state.inodes[self.1];
        if outcome.is_ok() {
            inode.unsynced.drain(..).for_each(|change| change.apply(&mut inode.durable));
        } else if !is_dead {
            inode.tear(&mut state.rng);
        }
        outcome
    }
}
