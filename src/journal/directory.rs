//! A real data directory.

use std::ffi::c_void;
use std::fs::{self, DirBuilder, File, OpenOptions, Permissions, TryLockError};
use std::ops::Range;
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{io, ptr, slice};

use anyhow::{Context, Result, bail};
use rustix::fs::{FallocateFlags, fallocate};
use rustix::io::Errno;
use rustix::mm::{self, MapFlags, ProtFlags};

use super::{Contents, Disk, DiskFile, Name};

const PRIVATE_DIRECTORY: u32 = 0o700;
const PRIVATE_FILE: u32 = 0o600;

/// A directory that no other process uses meanwhile.
pub struct Directory {
    path: PathBuf,
    handle: File,
}

impl Directory {
    /// Locks an existing directory, and changes nothing.
    pub fn open(path: &Path) -> Result<Self> {
        let context = || format!("cannot open the data directory {}", path.display());
        let handle = File::open(path.join(".")).with_context(context)?;
        match handle.try_lock() {
            Ok(()) => Ok(Self { path: std::path::absolute(path)?, handle }),
            Err(TryLockError::WouldBlock) => bail!(
                "the data directory {} is in use by another process: stop that, or give another --dir",
                path.display()
            ),
            Err(TryLockError::Error(error)) => Err(error).with_context(context),
        }
    }

    /// Locks a directory, which is created if need be and made private to its owner.
    pub fn create(path: &Path) -> Result<Self> {
        create_durably(path)
            .with_context(|| format!("cannot create the data directory {}", path.display()))?;
        let directory = Self::open(path)?;
        if directory.handle.metadata()?.permissions().mode() & 0o077 != 0 {
            // One that holds other things, such as a home directory, is not ours to close off.
            let is_ours = directory.list()?.iter().all(|name| Name::parse(name).is_some());
            if !is_ours
                || directory.handle.set_permissions(Permissions::from_mode(PRIVATE_DIRECTORY)).is_err()
            {
                tracing::warn!("{} is open to other users; the data files in it are not", path.display());
            }
        }
        Ok(directory)
    }

    /// Lets another process have it.
    pub fn unlock(&self) -> io::Result<()> {
        self.handle.unlock()
    }
}

fn create_durably(path: &Path) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let missing = path.ancestors().take_while(|ancestor| !ancestor.exists()).count();
    DirBuilder::new().recursive(true).mode(PRIVATE_DIRECTORY).create(&path)?;
    path.ancestors().skip(1).take(missing).try_for_each(|parent| File::open(parent)?.sync_all())
}

impl Disk for Directory {
    fn path(&self) -> &Path {
        &self.path
    }

    fn list(&self) -> io::Result<Vec<String>> {
        fs::read_dir(&self.path)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into())).collect()
    }

    fn read(&self, name: &str) -> io::Result<Contents> {
        map_file(&File::open(self.path.join(name))?)
    }

    fn create(&self, name: &str) -> io::Result<Arc<dyn DiskFile>> {
        let mut options = OpenOptions::new();
        options.write(true).create(true).truncate(true).mode(PRIVATE_FILE);
        Ok(Arc::new(options.open(self.path.join(name))?))
    }

    fn open(&self, name: &str) -> io::Result<Arc<dyn DiskFile>> {
        Ok(Arc::new(OpenOptions::new().write(true).open(self.path.join(name))?))
    }

    fn rename(&self, from: &Path, to: &str) -> io::Result<()> {
        let from = self.path.join(from);
        fs::set_permissions(&from, Permissions::from_mode(PRIVATE_FILE))?;
        fs::rename(from, self.path.join(to))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.path.join(name))
    }

    /// A backup may be read-only.
    fn sync_file(&self, name: &str) -> io::Result<()> {
        File::open(self.path.join(name))?.sync_data()
    }

    fn sync(&self) -> io::Result<()> {
        self.handle.sync_all()
    }
}

impl DiskFile for File {
    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        self.write_all_at(bytes, offset)
    }

    fn allocate(&self, range: Range<u64>) -> io::Result<()> {
        let len = range.end - range.start;
        match rustix::io::retry_on_intr(|| fallocate(self, FallocateFlags::empty(), range.start, len)) {
            Err(Errno::OPNOTSUPP) => {
                let zeros = vec![0; len.min(1 << 20) as usize];
                range.clone().step_by(zeros.len()).try_for_each(|offset| {
                    self.write_all_at(&zeros[..zeros.len().min((range.end - offset) as usize)], offset)
                })
            }
            result => Ok(result?),
        }
    }

    fn truncate(&self, len: u64) -> io::Result<()> {
        self.set_len(len)
    }

    fn sync(&self) -> io::Result<()> {
        self.sync_data()
    }

    #[cfg(target_os = "linux")]
    fn start_writeback(&self, range: Range<u64>) {
        let (fd, len) = (std::os::fd::AsRawFd::as_raw_fd(self), range.end - range.start);
        // SAFETY: it takes no pointer. It does not wait, so any error is left for the next sync to report.
        unsafe { libc::sync_file_range(fd, range.start as _, len as _, libc::SYNC_FILE_RANGE_WRITE) };
    }
}

struct Mapping {
    start: *mut c_void,
    len: usize,
}

// SAFETY: the mapping is read-only, and belongs to no thread.
unsafe impl Send for Mapping {}

/// A file's bytes, in pages that the system can take back, so that loading does not need twice the memory.
/// The file must not change while they are held.
pub fn map_file(file: &File) -> io::Result<Contents> {
    let len = file.metadata()?.len() as usize;
    if len == 0 {
        return Ok(Box::new([]));
    }
    // SAFETY: a new mapping, at an address that the system chooses.
    let start = unsafe { mm::mmap(ptr::null_mut(), len, ProtFlags::READ, MapFlags::SHARED, file, 0)? };
    let mapping = Mapping { start, len };
    // Reading it in now is quicker, and makes an unreadable sector an error instead of a signal.
    #[cfg(target_os = "linux")]
    // SAFETY: the range is the mapping, and this advice changes no byte.
    if unsafe { mm::madvise(start, len, mm::Advice::LinuxPopulateRead) } == Err(Errno::FAULT) {
        return Err(Errno::IO.into());
    }
    Ok(Box::new(mapping))
}

impl AsRef<[u8]> for Mapping {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: mapped until `self` is dropped, and the directory's lock keeps other writers away.
        unsafe { slice::from_raw_parts(self.start.cast(), self.len) }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: no borrow of the mapping outlives `self`.
        let _ = unsafe { mm::munmap(self.start, self.len) };
    }
}
