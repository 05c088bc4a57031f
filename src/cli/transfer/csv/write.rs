//! Writes one sorted set under the header `member,score`.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use csv::{QuoteStyle, WriterBuilder};

use super::member;
use crate::cli::transfer::{Item, Key, Kind, Sink};

pub struct Writer<W: Write>(csv::Writer<W>);

impl<W: Write> Writer<W> {
    /// Text is always quoted: a spreadsheet that splits at semicolons would find a formula in `a;=1`.
    pub fn new(out: W, delimiter: u8) -> Self {
        let mut builder = WriterBuilder::new();
        builder.delimiter(delimiter).quote_style(QuoteStyle::NonNumeric).buffer_capacity(1 << 16);
        Self(builder.from_writer(out))
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl<W: Write> Sink for Writer<W> {
    fn begin(&mut self, key: Key<'_>, _: u64) -> Result<()> {
        ensure!(key.kind == Kind::SortedSet, "only a sorted set can be written as CSV");
        Ok(self.0.write_record(["member", "score"])?)
    }

    fn item(&mut self, item: Item<'_>) -> Result<()> {
        let Item::Entry(entry) = item else { unreachable!("the key is a sorted set") };
        Ok(self.0.write_record([member::to_cell(entry.member).as_bytes(), entry.score.text().as_bytes()])?)
    }
}
