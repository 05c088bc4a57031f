//! Writes version 9, which Redis since 5 and every Valkey load.

use std::io::{self, BufWriter, Write};

use anyhow::Result;

use super::{checksum, encoding, opcode};
use crate::cli::transfer::{Item, Key, Kind, Sink};

pub struct Writer<W: Write>(BufWriter<Summed<W>>);

impl<W: Write> Writer<W> {
    pub fn new(out: W) -> io::Result<Self> {
        let mut writer = Self(BufWriter::with_capacity(1 << 16, Summed { out, digest: checksum() }));
        writer.0.write_all(b"REDIS0009")?;
        writer.0.write_all(&[opcode::DATABASE, 0])?;
        Ok(writer)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.0.write_all(&[opcode::END])?;
        let Summed { mut out, digest } = self.0.into_inner()?;
        out.write_all(&digest.finalize().to_le_bytes())
    }

    fn number(&mut self, number: u64) -> io::Result<()> {
        let bytes = number.to_be_bytes();
        let (first, rest) = match number {
            0..0x40 => (bytes[7], &bytes[8..]),
            0x40..0x4000 => (0x40 | bytes[6], &bytes[7..]),
            0x4000..0x1_0000_0000 => (0x80, &bytes[4..]),
            _ => (0x81, &bytes[..]),
        };
        self.0.write_all(&[first])?;
        self.0.write_all(rest)
    }

    fn string(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.number(bytes.len() as u64)?;
        self.0.write_all(bytes)
    }
}

impl<W: Write> Sink for Writer<W> {
    fn begin(&mut self, key: Key<'_>, items: u64) -> Result<()> {
        if let Some(at_ms) = key.expiry_ms {
            self.0.write_all(&[opcode::EXPIRY_MS])?;
            self.0.write_all(&at_ms.to_le_bytes())?;
        }
        self.0.write_all(&[match key.kind {
            Kind::SortedSet => encoding::SET,
            Kind::Hash => encoding::HASH,
            Kind::String => encoding::STRING,
        }])?;
        self.string(key.name)?;
        if key.kind != Kind::String {
            self.number(items)?;
        }
        Ok(())
    }

    fn item(&mut self, item: Item<'_>) -> Result<()> {
        match item {
            Item::Entry(entry) => {
                self.string(entry.member)?;
                self.0.write_all(&entry.score.get().to_le_bytes())?;
            }
            Item::Field(pair) => {
                [pair.name, pair.value].into_iter().try_for_each(|bytes| self.string(bytes))?
            }
            Item::String(value) => self.string(value)?,
        }
        Ok(())
    }
}

struct Summed<W> {
    out: W,
    digest: crc_fast::Digest,
}

impl<W: Write> Write for Summed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes).inspect(|&written| self.digest.update(&bytes[..written]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
