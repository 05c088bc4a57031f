//! Holds a large sorted set on disk while it is read, because a file states a set's size before its members.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek, Write};

use anyhow::{Context, Result};

use super::{Item, Sink};
use crate::protocol::{Entry, Score};

pub struct Spool {
    file: BufWriter<File>,
    pub entries: u64,
}

impl Spool {
    pub fn new() -> Result<Self> {
        let file = tempfile::tempfile().context("cannot create a temporary file")?;
        Ok(Self { file: BufWriter::with_capacity(1 << 16, file), entries: 0 })
    }

    pub fn push(&mut self, entry: Entry<'_>) -> Result<()> {
        let head = [entry.score.get().to_bits(), entry.member.len() as u64].map(u64::to_ne_bytes);
        self.entries += 1;
        let written =
            self.file.write_all(head.as_flattened()).and_then(|()| self.file.write_all(entry.member));
        written.context("cannot write to a temporary file")
    }

    pub fn pour(self, sink: &mut dyn Sink) -> Result<()> {
        let mut file = BufReader::with_capacity(1 << 16, self.file.into_inner()?);
        file.rewind()?;
        let (mut head, mut member) = ([[0; 8]; 2], Vec::new());
        for _ in 0..self.entries {
            file.read_exact(head.as_flattened_mut())?;
            let [score, length] = head.map(u64::from_ne_bytes);
            member.resize(length as usize, 0);
            file.read_exact(&mut member)?;
            sink.item(Item::Entry(Entry { score: Score::from_stored(score), member: &member }))?;
        }
        Ok(())
    }
}
