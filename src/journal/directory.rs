//! A real data directory.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions, TryLockError};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use memmap2::Mmap;
use rustix::fs::{FallocateFlags, fallocate, fstatvfs};
use rustix::io::Errno;

use super::{Contents, Disk, DiskFile, Name, Room, Source, listing};

const PRIVATE_DIRECTORY: u32 = 0o700;
const PRIVATE_FILE: u32 = 0o600;

/// A data directory.
pub struct Directory {
    path: PathBuf,
    handle: File,
    lock_file: Option<File>,
}

impl Directory {
    /// An existing directory, which a server may be using.
    pub fn open_unlocked(path: &Path) -> Result<Self> {
        let handle = File::open(path.join("."))
            .with_context(|| format!("cannot open the data directory {}", path.display()))?;
        Ok(Self { path: std::path::absolute(path)?, handle, lock_file: None })
    }

    /// Keeps servers out of an existing directory, and changes nothing: it may be read-only.
    pub fn open(path: &Path) -> Result<Self> {
        let mut directory = Self::open_unlocked(path)?;
        directory.check_lock(directory.handle.try_lock())?;
        match File::open(directory.path_of(Name::Lock)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            opened => directory.lock(opened, File::try_lock_shared)?,
        }
        Ok(directory)
    }

    /// Locks a directory, which is created if need be and made private to its owner.
    pub fn create(path: &Path) -> Result<Self> {
        create_durably(path)
            .with_context(|| format!("cannot create the data directory {}", path.display()))?;
        let mut directory = Self::open_unlocked(path)?;
        // NFS shares only a regular file's lock between hosts, and release 0.1.0 locks only the directory.
        directory.check_lock(directory.handle.try_lock())?;
        directory.lock(private_file().truncate(false).open(directory.path_of(Name::Lock)), File::try_lock)?;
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

    fn lock(&mut self, file: io::Result<File>, lock: fn(&File) -> Result<(), TryLockError>) -> Result<()> {
        let file = file.with_context(|| format!("cannot open {}", self.path_of(Name::Lock).display()))?;
        self.check_lock(lock(&file))?;
        self.lock_file = Some(file);
        Ok(())
    }

    fn check_lock(&self, outcome: Result<(), TryLockError>) -> Result<()> {
        let path = self.path.display();
        match outcome {
            Ok(()) => Ok(()),
            Err(TryLockError::WouldBlock) => {
                bail!(
                    "the data directory {path} is in use by another process: stop that, or give another --dir"
                )
            }
            Err(TryLockError::Error(error)) => {
                Err(error).context(format!("cannot lock the data directory {path}"))
            }
        }
    }

    /// The snapshot, if it was modified after the last segment. That suggests a backup which was copied over
    /// itself, but proves nothing: copying a whole directory can have the same effect.
    pub fn snapshot_newer_than_log(&self) -> Option<Name> {
        let (snapshot, segments) = listing::generations(self).ok()?;
        let [snapshot, segment] = [Name::Snapshot(snapshot?), Name::Log(*segments.last()?)];
        let modified = |name| self.path_of(name).metadata().and_then(|file| file.modified()).ok();
        (modified(snapshot)? > modified(segment)?).then_some(snapshot)
    }

    /// Lets another process have it.
    pub fn unlock(&self) -> io::Result<()> {
        self.lock_file.iter().chain([&self.handle]).try_for_each(File::unlock)
    }
}

fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).create(true).mode(PRIVATE_FILE);
    options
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

    fn room(&self) -> io::Result<Room> {
        let volume = fstatvfs(&self.handle)?;
        // A volume with no limit, such as some tmpfs and FUSE mounts, reports no blocks at all.
        let bytes = |blocks: u64| {
            if volume.f_blocks == 0 { u64::MAX } else { blocks.saturating_mul(volume.f_frsize) }
        };
        Ok(Room { free_bytes: bytes(volume.f_bavail), total_bytes: bytes(volume.f_blocks) })
    }

    fn source(&self, name: &str) -> io::Result<Arc<dyn Source>> {
        Ok(Arc::new(File::open(self.path.join(name))?))
    }

    fn create(&self, name: &str) -> io::Result<Arc<dyn DiskFile>> {
        Ok(Arc::new(private_file().truncate(true).open(self.path.join(name))?))
    }

    fn open(&self, name: &str) -> io::Result<Arc<dyn DiskFile>> {
        Ok(Arc::new(OpenOptions::new().write(true).open(self.path.join(name))?))
    }

    fn rename(&self, from: &Path, to: &str) -> io::Result<()> {
        fs::rename(self.path.join(from), self.path.join(to))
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

impl Source for File {
    fn size(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }

    fn read(&self, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        let (mut file, mut bytes) = (self, Vec::with_capacity(len));
        file.seek(SeekFrom::Start(offset))?;
        file.take(len as u64).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn map(&self) -> io::Result<Contents> {
        map_file(self)
    }

    #[cfg(target_os = "linux")]
    fn evict_from_cache(&self) {
        // One call for a large file would keep other threads from this core for milliseconds.
        const STEP_BYTES: usize = 2 << 20;
        let len = std::num::NonZero::new(STEP_BYTES as u64);
        for offset in (0..self.size().unwrap_or(0)).step_by(STEP_BYTES) {
            let _ = rustix::fs::fadvise(self, offset, len, rustix::fs::Advice::DontNeed);
            std::thread::yield_now();
        }
    }
}

/// A file's bytes, in pages that the system can take back, so that loading does not need twice the memory.
/// The file must not change while they are held.
pub fn map_file(file: &File) -> io::Result<Contents> {
    // SAFETY: a snapshot never changes once it is complete, and a segment is mapped only under the directory's lock.
    let mapping = unsafe { Mmap::map(file)? };
    // Reading it in now is quicker, and makes an unreadable sector an error instead of a signal.
    #[cfg(target_os = "linux")]
    if mapping
        .advise(memmap2::Advice::PopulateRead)
        .is_err_and(|error| error.raw_os_error() == Some(libc::EFAULT))
        && !mapping.is_empty()
    {
        return Err(Errno::IO.into());
    }
    Ok(Box::new(mapping))
}
