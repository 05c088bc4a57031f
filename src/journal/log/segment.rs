//! The file that the log is being written to.

use std::io;
use std::path::Path;
use std::sync::Arc;

use super::{MAGIC, Reader, seal_records};
use crate::journal::{Disk, DiskFile, FORMAT, Header, Link, Name};

/// A sync is quicker where the file has been written before, as it then changes no metadata. That is worth
/// writing zeros ahead for while batches are small.
const ZEROS_AHEAD_BYTES: usize = 256 << 10;
const SMALL_BATCH_BYTES: usize = 32 << 10;

pub struct Segment {
    pub file: Arc<dyn DiskFile>,
    pub generation: u64,
    /// The last record written.
    pub sequence: u64,
    /// Where its records end.
    pub end: u64,
    /// How much of it is on disk.
    pub synced: u64,
    /// Where the zeros that were written ahead end.
    touched: u64,
    pub salt: u32,
}

impl Segment {
    /// A segment that has no records, and no name until [`publish`](Self::publish).
    pub fn prepare(disk: &dyn Disk, generation: u64, header: Header) -> io::Result<Self> {
        let (file, sequence) = (disk.create(&Name::NewLog.to_string())?, header.sequence);
        file.write_at(&header.encode(MAGIC), 0)?;
        file.sync()?;
        let end = Header::BYTES as u64;
        Ok(Self { file, generation, sequence, end, synced: end, touched: end, salt: header.salt })
    }

    /// Gives it its name, which is durable once the directory is synced.
    pub fn publish(&self, disk: &dyn Disk) -> io::Result<()> {
        disk.rename(Path::new(&Name::NewLog.to_string()), &Name::Log(self.generation).to_string())
    }

    /// Continues a segment that has been read to its end, which drops a torn tail. One of an earlier format
    /// gets this format's header with `link`, so that no earlier release replays the records that follow.
    pub fn resume(
        disk: &dyn Disk,
        generation: u64,
        contents: &[u8],
        read: &Reader<'_>,
        link: Link,
    ) -> io::Result<Self> {
        let (file, end) = (disk.open(&Name::Log(generation).to_string())?, read.offset as u64);
        // After a failed sync the system may show bytes that it will never write, unless they are written again.
        let unsynced = contents[read.synced..read.offset].to_vec();
        file.write_at(&unsynced, read.synced as u64)?;
        if read.header.format < FORMAT {
            // It lies within one sector, so it changes atomically, and needs no room on a full disk.
            let header = Header { format: FORMAT, link: read.header.link.or(Some(link)), ..read.header };
            file.write_at(&header.encode(MAGIC), 0)?;
        }
        file.truncate(end)?;
        file.sync()?;
        let (sequence, salt) = (read.sequence, read.header.salt);
        Ok(Self { file, generation, sequence, end, synced: end, touched: end, salt })
    }

    /// Writes encoded records.
    pub fn append(&mut self, records: &mut [u8]) -> io::Result<()> {
        let sequence = seal_records(records, self.salt, self.synced);
        self.file.write_at(records, self.end)?;
        self.end += records.len() as u64;
        self.sequence = sequence.unwrap_or(self.sequence);
        Ok(())
    }

    /// Prepares for more batches like the last, within the `room` that is set aside.
    pub fn write_zeros_ahead(&mut self, batch_bytes: usize, room: u64) -> io::Result<()> {
        static ZEROS: [u8; ZEROS_AHEAD_BYTES] = [0; _];
        if self.end > self.touched && batch_bytes <= SMALL_BATCH_BYTES {
            let len = room.min(self.end).min(ZEROS_AHEAD_BYTES as u64);
            self.file.write_at(&ZEROS[..len as usize], self.end)?;
            self.touched = self.end + len;
        }
        Ok(())
    }

    pub fn sync(&mut self) -> io::Result<()> {
        if self.synced < self.end {
            self.file.sync()?;
            self.synced = self.end;
        }
        Ok(())
    }
}
