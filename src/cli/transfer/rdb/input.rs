//! The numbers and strings that records are made of. Every length is checked against the file's size.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};

use super::{checksum, lzf, signed};
use crate::protocol::limits::{self, SizeLimit};

const CHECKSUM_BYTES: u64 = 8;
const CUT_SHORT: &str = "the file is cut short or damaged";

pub struct Input<R> {
    reader: BufReader<Summed<R>>,
    /// The bytes not yet taken.
    pub left: u64,
    compressed: Vec<u8>,
}

/// How a string is stored.
enum Stored {
    Plain { length: u64 },
    Integer(i64),
    Compressed { stored_length: u64, length: u64 },
}

impl<R: Read + Seek> Input<R> {
    pub fn new(reader: R, length: u64) -> Self {
        let unsummed = 0..length.saturating_sub(CHECKSUM_BYTES);
        let summed = Summed { reader, digest: checksum(), offset: 0, unsummed };
        Self {
            reader: BufReader::with_capacity(length.min(1 << 16) as usize, summed),
            left: length,
            compressed: Vec::new(),
        }
    }

    /// The checksum of all but the last eight bytes, once they have been read.
    pub fn checksum(&self) -> u64 {
        self.reader.get_ref().digest.finalize()
    }

    /// Reads ahead, and then goes back. This finds what a value states only at its end, in bounded memory.
    pub fn peek<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let left = self.left;
        let found = read(self)?;
        self.reader.seek_relative(-(left - self.left).cast_signed())?;
        self.left = left;
        Ok(found)
    }

    /// A count of things that each take at least a byte.
    pub fn count(&mut self) -> Result<u64> {
        let count = self.number()?;
        ensure!(count <= self.left, CUT_SHORT);
        Ok(count)
    }

    fn claim(&mut self, bytes: u64) -> Result<()> {
        self.left = self.left.checked_sub(bytes).context(CUT_SHORT)?;
        Ok(())
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.claim(N as u64)?;
        self.reader.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    pub fn byte(&mut self) -> Result<u8> {
        self.array().map(|[byte]| byte)
    }

    pub fn bytes(&mut self, length: u64, limit: &SizeLimit, out: &mut Vec<u8>) -> Result<()> {
        self.claim(length)?;
        check(length, limit)?;
        out.resize(length as usize, 0);
        Ok(self.reader.read_exact(out)?)
    }

    pub fn skip(&mut self, length: u64) -> Result<()> {
        self.claim(length)?;
        io::copy(&mut self.reader.by_ref().take(length), &mut io::sink())?;
        Ok(())
    }

    /// A length, or any other unsigned number.
    pub fn number(&mut self) -> Result<u64> {
        let first = self.byte()?;
        self.number_from(first)
    }

    fn number_from(&mut self, first: u8) -> Result<u64> {
        Ok(match first {
            0..0x40 => first.into(),
            0x40..0x80 => u16::from_be_bytes([first & 0x3f, self.byte()?]).into(),
            0x80 => u32::from_be_bytes(self.array()?).into(),
            0x81 => u64::from_be_bytes(self.array()?),
            _ => bail!("the file is damaged: no length starts with {first:#x}"),
        })
    }

    pub fn skip_numbers(&mut self, count: usize) -> Result<()> {
        (0..count).try_for_each(|_| self.number().map(drop))
    }

    fn string_head(&mut self) -> Result<Stored> {
        Ok(match self.byte()? {
            0xc0 => Stored::Integer(signed(&self.array::<1>()?)),
            0xc1 => Stored::Integer(signed(&self.array::<2>()?)),
            0xc2 => Stored::Integer(signed(&self.array::<4>()?)),
            0xc3 => Stored::Compressed { stored_length: self.number()?, length: self.number()? },
            first => Stored::Plain { length: self.number_from(first)? },
        })
    }

    /// Replaces `out` with the next string.
    pub fn string(&mut self, limit: &SizeLimit, out: &mut Vec<u8>) -> Result<()> {
        match self.string_head()? {
            Stored::Plain { length } => self.bytes(length, limit, out)?,
            Stored::Integer(integer) => itoa::Buffer::new().format(integer).as_bytes().clone_into(out),
            Stored::Compressed { stored_length, length } => {
                const DAMAGED: &str = "the file is damaged: a string does not decompress";
                check(length, limit)?;
                ensure!(stored_length <= 2 * length, DAMAGED);
                let mut compressed = std::mem::take(&mut self.compressed);
                self.bytes(stored_length, &limits::REQUEST, &mut compressed)?;
                lzf::decompress(&compressed, length as usize, out).context(DAMAGED)?;
                self.compressed = compressed;
            }
        }
        Ok(())
    }

    pub fn skip_strings(&mut self, count: usize) -> Result<()> {
        (0..count).try_for_each(|_| match self.string_head()? {
            Stored::Plain { length } | Stored::Compressed { stored_length: length, .. } => self.skip(length),
            Stored::Integer(_) => Ok(()),
        })
    }

    /// Reads a count, and then that many of something.
    pub fn each(&mut self, mut read: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        (0..self.number()?).try_for_each(|_| read(self))
    }
}

pub fn check(length: u64, limit: &SizeLimit) -> Result<()> {
    ensure!(length <= limit.max as u64, limit.error().text);
    Ok(())
}

/// Computes the checksum of the bytes that are read. Bytes that are read again after a seek count once.
struct Summed<R> {
    reader: R,
    digest: crc_fast::Digest,
    offset: u64,
    /// The bytes still to sum. Reading never starts past its start, as the only seeks are backwards.
    unsummed: Range<u64>,
}

impl<R: Read> Read for Summed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (start, read) = (self.offset, self.reader.read(buffer)?);
        self.offset += read as u64;
        let end = self.offset.min(self.unsummed.end);
        if self.unsummed.start < end {
            self.digest.update(&buffer[(self.unsummed.start - start) as usize..(end - start) as usize]);
            self.unsummed.start = end;
        }
        Ok(read)
    }
}

impl<R: Seek> Seek for Summed<R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.offset = self.reader.seek(to)?;
        Ok(self.offset)
    }
}
