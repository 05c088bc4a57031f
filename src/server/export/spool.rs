//! Holds a snapshot between its capture and its receiver: in an unnamed file where a volume has room to spare,
//! and otherwise in memory. Nothing of it outlives the export, or a crash.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rustix::fs::fstatvfs;

use crate::journal::{Contents, map_file};
use crate::memory::Buffer;

/// A snapshot up to this size, as that of one key usually is, needs no file.
const SMALL_BYTES: usize = 256 << 10;

/// Where the spools of all exports may go.
pub struct Places {
    /// In order of preference. The temporary directory is last, as it may be small, or be memory itself.
    folders: Vec<PathBuf>,
    /// What is left for those that fit no folder.
    free_memory_bytes: AtomicUsize,
}

impl Places {
    pub fn new(data_dir: Option<&Path>, memory_bytes: usize) -> Self {
        let folders = data_dir.map(Path::to_owned).into_iter().chain([std::env::temp_dir()]).collect();
        Self { folders, free_memory_bytes: memory_bytes.into() }
    }
}

pub struct Spool {
    places: Arc<Places>,
    /// How many of the folders it has tried.
    tried: usize,
    store: Store,
    len: usize,
    /// Its share of the places' memory.
    charged_bytes: usize,
}

enum Store {
    Memory(Buffer),
    File(File),
}

impl Spool {
    pub fn new(places: Arc<Places>) -> Self {
        Self { places, tried: 0, store: Store::Memory(Buffer::default()), len: 0, charged_bytes: 0 }
    }

    /// Moves on to the next place whenever one has no room.
    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let len = self.len + bytes.len();
        let has_folders_left = self.tried < self.places.folders.len();
        let fits = match &mut self.store {
            Store::File(file) => write_if_room(file, &[bytes], len).is_ok(),
            Store::Memory(_) if len > SMALL_BYTES && has_folders_left => false,
            Store::Memory(buffer) => {
                charge(&self.places, &mut self.charged_bytes, len)?;
                buffer.edit().write_all(bytes).is_ok()
            }
        };
        if !fits {
            self.store = self.move_on(bytes)?;
        }
        self.len = len;
        Ok(())
    }

    /// All that was appended. The spool keeps its share of memory until it is dropped.
    pub fn contents(&mut self) -> io::Result<Contents> {
        match &mut self.store {
            Store::Memory(buffer) => Ok(Box::new(std::mem::take(buffer))),
            Store::File(file) => map_file(file),
        }
    }

    /// Copies the contents, and then `more`, to the next store that has room for them.
    fn move_on(&mut self, more: &[u8]) -> io::Result<Store> {
        let (old, len) = (self.contents()?, self.len + more.len());
        // A write that failed may have left some of its bytes.
        let pieces = [&(*old).as_ref()[..self.len], more];
        while let Some(folder) = self.places.folders.get(self.tried) {
            self.tried += 1;
            match tempfile::tempfile_in(folder)
                .and_then(|file| write_if_room(&file, &pieces, len).map(|()| file))
            {
                Ok(file) => return Ok(Store::File(file)),
                Err(error) => tracing::info!("an export cannot use {}: {error}", folder.display()),
            }
        }
        charge(&self.places, &mut self.charged_bytes, len)?;
        let mut buffer = Buffer::default();
        pieces.iter().for_each(|piece| buffer.edit().extend(*piece));
        Ok(Store::Memory(buffer))
    }
}

impl Drop for Spool {
    fn drop(&mut self) {
        self.places.free_memory_bytes.fetch_add(self.charged_bytes, Relaxed);
    }
}

/// Appends to a file that will then have `len` bytes, unless that leaves less than twice as much free. The log
/// and the next snapshot need that room more.
fn write_if_room(mut file: &File, pieces: &[&[u8]], len: usize) -> io::Result<()> {
    let volume = fstatvfs(file)?;
    let needed = 2 * len + pieces.iter().map(|piece| piece.len()).sum::<usize>();
    // A volume with no limit reports no blocks at all.
    if volume.f_blocks > 0 && volume.f_bavail.saturating_mul(volume.f_frsize) < needed as u64 {
        return Err(ErrorKind::StorageFull.into());
    }
    pieces.iter().try_for_each(|piece| file.write_all(piece))
}

/// Raises a spool's share of memory to what `len` bytes need.
fn charge(places: &Places, charged_bytes: &mut usize, len: usize) -> io::Result<()> {
    let more = len.saturating_sub(SMALL_BYTES + *charged_bytes);
    if places.free_memory_bytes.fetch_update(Relaxed, Relaxed, |free| free.checked_sub(more)).is_err() {
        let folders: Vec<_> = places.folders.iter().map(|folder| folder.display().to_string()).collect();
        return Err(io::Error::other(format!(
            "the server has no room for it in {}, nor in half of --max-client-buffers. \
             Make room, or start the server with TMPDIR on another volume",
            folders.join(" or ")
        )));
    }
    *charged_bytes += more;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places(folders: &[&Path], memory_bytes: usize) -> Arc<Places> {
        let folders = folders.iter().map(PathBuf::from).collect();
        Arc::new(Places { folders, free_memory_bytes: memory_bytes.into() })
    }

    #[test]
    fn it_moves_on_with_all_its_bytes_whenever_a_file_takes_no_more() {
        let folder = tempfile::tempdir().unwrap();
        let (folder, mut expected) = (folder.path(), Vec::new());
        let mut spool = Spool::new(places(&[folder, &folder.join("missing"), folder], 1 << 20));
        for (byte, tried, is_in_file) in
            [(1, 0, false), (2, 1, true), (3, 3, true), (4, 3, false), (5, 3, false)]
        {
            spool.append(&vec![byte; 200_000]).unwrap();
            expected.extend(vec![byte; 200_000]);
            assert_eq!((spool.tried, matches!(spool.store, Store::File(_))), (tried, is_in_file));
            if let Store::File(file) = &mut spool.store {
                // The same bytes and the start of a torn write, in a file that refuses writes.
                let torn = [(*map_file(file).unwrap()).as_ref(), b"torn"].concat();
                std::fs::write(folder.join("full"), torn).unwrap();
                *file = File::open(folder.join("full")).unwrap();
                std::fs::remove_file(folder.join("full")).unwrap();
            }
        }
        assert!((*spool.contents().unwrap()).as_ref() == expected);
    }

    #[test]
    fn spools_share_one_limit_of_memory_and_give_it_back() {
        let (places, large) = (places(&[], 1 << 20), vec![0; 1 << 20]);
        let fill = |bytes| {
            let mut spool = Spool::new(Arc::clone(&places));
            spool.append(bytes).map(|()| spool)
        };
        let first = fill(&large).unwrap();
        assert!(fill(&large).is_err() && fill(&large[..SMALL_BYTES]).is_ok());
        drop(first);
        assert!(fill(&large).is_ok());
    }
}
