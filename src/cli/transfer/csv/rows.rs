//! The rows of a file that are not blank, and the lines that they are on.

use std::io::{BufReader, Read};

use anyhow::{Error, Result, anyhow};
use csv::{ByteRecord, ReaderBuilder, StringRecord};

use super::Delimiter;
use super::number::is_number;
use crate::cli::transfer::source::Source;

pub struct Rows<'s, R> {
    source: &'s Source,
    reader: csv::Reader<R>,
    row: Option<Row>,
}

#[derive(Clone)]
pub struct Row {
    pub cells: StringRecord,
    /// The byte offset of the row, or of the line ends just before it.
    pub offset: u64,
}

impl Row {
    /// The columns in which it has something.
    pub fn filled(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.cells.len()).filter(|&column| !self.cells[column].trim().is_empty())
    }

    /// The number of cells up to the last that is filled.
    pub fn width(&self) -> usize {
        self.filled().next_back().map_or(0, |last| last + 1)
    }

    /// Whether it reaches into a second column, which a title does not.
    pub fn is_split(&self) -> bool {
        self.width() > 1
    }

    pub fn has_number(&self) -> bool {
        self.cells.iter().any(is_number)
    }

    /// Whether a space follows every delimiter.
    pub fn is_padded(&self) -> bool {
        self.filled().all(|column| column == 0 || self.cell(column).starts_with(' '))
    }

    /// Explains a failure to read the row, if it has a space before an opening quote. The parser takes such a
    /// quote as text, so a number is not one and a delimiter between the quotes splits the cell.
    pub fn padded_quote(&self) -> Option<String> {
        let column =
            self.cells.iter().position(|cell| cell.starts_with(' ') && cell.trim_start().starts_with('"'))?;
        Some(format!(
            "column {} has a space before its opening quote, which makes the quotes part of the cell: remove the \
             space",
            column + 1
        ))
    }

    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default()
    }

    /// Whether it is `sep=;` or the like, which tells Excel the delimiter.
    fn names_delimiter(&self) -> bool {
        self.offset == 0 && self.width() == 1 && matches!(self.cell(0), "sep=" | "sep=," | "sep=;" | "sep=\t")
    }
}

impl<'s, R: Read> Rows<'s, R> {
    pub fn new(source: &'s Source, reader: R, delimiter: Delimiter) -> Self {
        let mut builder = ReaderBuilder::new();
        builder.delimiter(delimiter as u8).has_headers(false).flexible(true).buffer_capacity(1 << 16);
        Self { source, reader: builder.from_reader(reader), row: None }
    }

    pub fn next(&mut self) -> Result<Option<&Row>> {
        loop {
            let mut cells = self.row.take().map_or_else(ByteRecord::new, |row| row.cells.into_byte_record());
            let offset = self.reader.position().byte();
            if !self.reader.read_byte_record(&mut cells)? {
                return Ok(None);
            }
            let cells =
                StringRecord::from_byte_record(cells).ok().filter(|cells| !cells.as_slice().contains('\0'));
            let not_text = || {
                at(
                    self.source,
                    offset,
                    "this is not UTF-8 text, or has a NUL: save the file as \"CSV UTF-8\"",
                )
            };
            let row = self.row.insert(Row { cells: cells.ok_or_else(not_text)?, offset });
            if row.width() > 0 && !row.names_delimiter() {
                return Ok(self.row.as_ref());
            }
        }
    }
}

/// An error that names the line of the row at `offset`.
pub fn at(source: &Source, offset: u64, complaint: impl std::fmt::Display) -> Error {
    anyhow!("line {}: {complaint:#}", line(source, offset))
}

/// The line of the row at `offset`. The parser's own count is behind after a blank line or a carriage return.
pub fn line(source: &Source, offset: u64) -> u64 {
    let (mut line, mut previous) = (1, 0);
    for (position, byte) in (0..).zip(BufReader::new(source.reader()).bytes().map_while(Result::ok)) {
        match byte {
            b'\n' if previous == b'\r' => {}
            b'\n' | b'\r' => line += 1,
            _ if position >= offset => break,
            _ => {}
        }
        previous = byte;
    }
    line
}
