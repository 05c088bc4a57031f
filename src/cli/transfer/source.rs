//! The file to import, which is read more than once.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::path::Path;

use indicatif::ProgressBarIter;

use super::summary::progress_bar;

pub struct Source {
    file: File,
    pub length: u64,
}

impl Source {
    /// The first `length` bytes of a file.
    pub fn new(file: File, length: u64) -> Self {
        Self { file, length }
    }

    /// Standard input (`-`) and pipes can be read only once, so they are copied to a temporary file.
    pub fn open(path: &Path) -> io::Result<Self> {
        // Opening /dev/stdin would fail for a socket, or for a pipe that another user made.
        let is_stdin = path == Path::new("-");
        let mut file =
            if is_stdin { io::stdin().as_fd().try_clone_to_owned()?.into() } else { File::open(path)? };
        if !file.metadata()?.is_file() {
            let mut pipe = std::mem::replace(&mut file, tempfile::tempfile()?);
            io::copy(&mut pipe, &mut file)?;
        }
        Ok(Self { length: file.metadata()?.len(), file })
    }

    /// Leaves out the last `N` bytes if they are padding.
    pub fn trim_end<const N: usize>(&mut self, is_padding: impl FnOnce(&[u8]) -> bool) -> io::Result<()> {
        let Some(start) = self.length.checked_sub(N as u64) else { return Ok(()) };
        let mut end = [0; N];
        self.file.read_exact_at(&mut end, start)?;
        if is_padding(&end) {
            self.length = start;
        }
        Ok(())
    }

    /// A reader from the start of the file, with a position of its own.
    pub fn reader(&self) -> Reader<'_> {
        Reader { source: self, offset: 0 }
    }

    /// A reader that shows a progress bar.
    pub fn reader_showing(&self, activity: &'static str) -> ProgressBarIter<Reader<'_>> {
        progress_bar(activity, self.length, "{bytes}/{total_bytes}").wrap_read(self.reader())
    }
}

pub struct Reader<'s> {
    source: &'s Source,
    offset: u64,
}

impl Read for Reader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // What is appended after the file was opened has not been checked.
        let wanted = (self.source.length - self.offset).min(buffer.len() as u64) as usize;
        let read = self.source.file.read_at(&mut buffer[..wanted], self.offset)?;
        self.offset += read as u64;
        Ok(read)
    }
}

impl Seek for Reader<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let offset = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(bytes) => self.offset.checked_add_signed(bytes),
            SeekFrom::End(bytes) => self.source.length.checked_add_signed(bytes),
        };
        self.offset =
            offset.filter(|&offset| offset <= self.source.length).ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.offset)
    }
}
