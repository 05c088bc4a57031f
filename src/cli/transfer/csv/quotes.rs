//! A strict check of quoting. The `csv` crate accepts stray quotes, and then drops them or merges whole rows.

use std::io::{BufReader, Read};

use anyhow::{Result, ensure};

use super::Delimiter;
use super::rows::at;
use crate::cli::transfer::source::Source;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const REMEDY: &str = "put a member that has quotes in quotes, and double its own";

#[derive(Clone, Copy, PartialEq)]
enum Place {
    CellStart,
    Unquoted,
    Quoted,
    /// Just after a quote that either closes the cell or is the first of two.
    AfterQuote,
    Closed,
}

/// Fails unless each cell that starts with a quote ends with one.
pub fn check(source: &Source, delimiter: Delimiter) -> Result<()> {
    let (mut place, mut opening) = (Place::CellStart, 0);
    for (offset, byte) in (0..).zip(BufReader::new(source.reader()).bytes()) {
        let byte = byte?;
        place = match (place, byte) {
            (Place::Quoted, b'"') => Place::AfterQuote,
            (Place::Quoted, _) | (Place::AfterQuote, b'"') => Place::Quoted,
            _ if byte == delimiter as u8 || byte == b'\r' || byte == b'\n' => Place::CellStart,
            (Place::CellStart, b'"') => {
                opening = offset;
                Place::Quoted
            }
            (Place::CellStart, _) if BYTE_ORDER_MARK.get(offset as usize) == Some(&byte) => Place::CellStart,
            (Place::CellStart | Place::Unquoted, _) => Place::Unquoted,
            (_, b' ') => Place::Closed,
            _ => {
                return Err(at(
                    source,
                    opening,
                    format_args!("a cell goes on after its closing quote: {REMEDY}"),
                ));
            }
        };
    }
    ensure!(place != Place::Quoted, at(source, opening, format_args!("a quote is never closed: {REMEDY}")));
    Ok(())
}
