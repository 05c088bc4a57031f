//! All that the journal asks of a file system.

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Name;

/// The bytes of a whole file.
pub type Contents = Box<dyn AsRef<[u8]> + Send>;

/// The size of a volume, and how much of it this process may still fill.
#[derive(Clone, Copy, Debug)]
pub struct Room {
    /// What is left.
    pub free_bytes: u64,
    /// All of it.
    pub total_bytes: u64,
}

/// A directory. A change to its names may be lost in a crash until [`sync`](Self::sync) has succeeded.
pub trait Disk: Send + Sync {
    /// Where it is, for messages.
    fn path(&self) -> &Path;
    /// The names of its files.
    fn list(&self) -> io::Result<Vec<String>>;
    /// The room on its volume.
    fn room(&self) -> io::Result<Room>;
    /// An existing file, for reading.
    fn source(&self, name: &str) -> io::Result<Arc<dyn Source>>;
    /// An empty file, in place of any of that name.
    fn create(&self, name: &str) -> io::Result<Arc<dyn DiskFile>>;
    /// An existing file, for writing.
    fn open(&self, name: &str) -> io::Result<Arc<dyn DiskFile>>;
    /// Gives a file another name, atomically.
    fn rename(&self, from: &Path, to: &str) -> io::Result<()>;
    /// Deletes a file.
    fn remove(&self, name: &str) -> io::Result<()>;
    /// Makes a file durable, whoever wrote it.
    fn sync_file(&self, name: &str) -> io::Result<()> {
        self.open(name)?.sync()
    }
    /// Makes its names durable.
    fn sync(&self) -> io::Result<()>;

    /// Where a file is, for messages.
    fn path_of(&self, name: Name) -> PathBuf {
        self.path().join(name.to_string())
    }

    /// A file for reading, if it exists.
    fn find(&self, name: Name) -> io::Result<Option<Arc<dyn Source>>> {
        match self.source(&name.to_string()) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            opened => opened.map(Some),
        }
    }

    /// A snapshot or a segment, which may have become history, with the name that it has.
    fn find_live_or_old(&self, live: Name) -> io::Result<Option<(Name, Arc<dyn Source>)>> {
        let mut found =
            [live, live.retired()].into_iter().map(|name| Ok(self.find(name)?.map(|file| (name, file))));
        found.find_map(Result::transpose).transpose()
    }
}

/// A file that is open for reading. It stays readable when it is renamed or deleted.
pub trait Source: Send + Sync {
    /// Its length.
    fn size(&self) -> io::Result<u64>;
    /// A copy of `len` bytes, or of fewer where the file ends.
    fn read(&self, offset: u64, len: usize) -> io::Result<Vec<u8>>;
    /// All its bytes. The file must not be cut short while they are held.
    fn map(&self) -> io::Result<Contents>;
    /// A hint that the system need not keep it in memory.
    fn evict_from_cache(&self) {}
}

/// A file that is open for writing. Any sector of a change may be lost in a crash until [`sync`](Self::sync) has succeeded.
pub trait DiskFile: Send + Sync {
    /// Writes all of `bytes`.
    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()>;
    /// Extends it with zeros whose space is set aside, so that writing there cannot find the disk full.
    fn allocate(&self, range: Range<u64>) -> io::Result<()>;
    /// Allocates from its end. An attempt that fails may have taken all that was free, so it is undone.
    fn allocate_or_undo(&self, range: Range<u64>) -> io::Result<()> {
        self.allocate(range.clone()).inspect_err(|_| _ = self.truncate(range.start))
    }
    /// Cuts it short.
    fn truncate(&self, len: u64) -> io::Result<()>;
    /// Makes its bytes and its length durable.
    fn sync(&self) -> io::Result<()>;
    /// A hint that these bytes are final, and can start on their way to the disk.
    fn start_writeback(&self, _range: Range<u64>) {}
}
