//! All that the journal asks of a file system.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

/// The bytes of a whole file.
pub type Contents = Box<dyn AsRef<[u8]> + Send>;

/// A directory. A change to its names may be lost in a crash until [`sync`](Self::sync) has succeeded.
pub trait Disk: Send + Sync {
    /// Where it is, for messages.
    fn path(&self) -> &Path;
    /// The names of its files.
    fn list(&self) -> io::Result<Vec<String>>;
    /// A file's bytes. The file must not be cut short while they are held.
    fn read(&self, name: &str) -> io::Result<Contents>;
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
}

/// A file. Any sector of a change may be lost in a crash until [`sync`](Self::sync) has succeeded.
pub trait DiskFile: Send + Sync {
    /// Writes all of `bytes`.
    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()>;
    /// Extends it with zeros whose space is set aside, so that writing there cannot find the disk full.
    fn allocate(&self, range: Range<u64>) -> io::Result<()>;
    /// Cuts it short.
    fn truncate(&self, len: u64) -> io::Result<()>;
    /// Makes its bytes and its length durable.
    fn sync(&self) -> io::Result<()>;
    /// A hint that these bytes are final, and can start on their way to the disk.
    fn start_writeback(&self, _range: Range<u64>) {}
}
