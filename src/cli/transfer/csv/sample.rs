//! The first rows of a file, split at the delimiter that makes most sense of them.

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use super::rows::{Row, Rows, at};
use super::{Delimiter, Hints, header, quotes};
use crate::cli::transfer::source::Source;

const MAX_ROWS: usize = 100;
const MAX_BYTES: u64 = 1 << 20;

pub struct Sample {
    pub delimiter: Delimiter,
    /// At least one.
    pub rows: Vec<Row>,
}

impl Sample {
    pub fn take(source: &Source, hints: &Hints) -> Result<Self> {
        let stated = hints.delimiter.as_slice();
        let delimiters = if stated.is_empty() { Delimiter::value_variants() } else { stated };
        let samples = delimiters.iter().map(|&delimiter| Self::split_at(source, delimiter));
        let mut samples = samples.collect::<Result<Vec<_>>>()?;
        samples.sort_by_key(|sample| sample.fit(hints));
        let best = samples.pop().expect("there is a delimiter");
        let first = best.rows.first().context("the file has no rows")?;
        quotes::check(source, best.delimiter)?;
        // A comma may be a decimal mark, so the file is ambiguous if every row also has another delimiter.
        let is_rival = |other: &Self| {
            other.fit(hints) == best.fit(hints)
                || best.delimiter == Delimiter::Comma && other.rows.iter().all(Row::is_split)
        };
        ensure!(
            !(best.rows.iter().any(Row::is_split) && samples.iter().any(is_rival)),
            at(source, first.offset, "the row can be split in more than one way: add --delimiter")
        );
        Ok(best)
    }

    fn split_at(source: &Source, delimiter: Delimiter) -> Result<Self> {
        let (mut reader, mut rows) = (Rows::new(source, source.reader(), delimiter), Vec::new());
        while rows.len() < MAX_ROWS
            && let Some(row) = reader.next()?
            && (rows.is_empty() || row.offset < MAX_BYTES)
        {
            rows.push(row.clone());
        }
        Ok(Self { delimiter, rows })
    }

    /// Ranks the delimiter: first by the familiar column names that it yields in one row, then by the rows in
    /// which it yields a number, and then by the rows that it splits at all.
    fn fit(&self, hints: &Hints) -> (usize, usize, usize) {
        let split = || self.rows.iter().filter(|row| row.is_split());
        let names = split().filter(|row| !row.has_number()).map(|row| header::names_in(row, hints)).max();
        (names.unwrap_or(0), split().filter(|row| row.has_number()).count(), split().count())
    }
}
