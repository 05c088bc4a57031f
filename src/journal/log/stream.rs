//! Reads a segment that a running server may be appending to or trimming. It copies the file a window at a
//! time, since touching a mapped file that has shrunk would kill the process.

use std::io;

use super::record::{HEAD_BYTES, Head};
use super::{Reader, Record};
use crate::journal::{Flaw, Header, Source};

const WINDOW_BYTES: usize = 4 << 20;

/// Gives `visit` each record with its offset, until it returns false or the records end.
pub fn stream_records(
    file: &dyn Source,
    header: Header,
    mut visit: impl FnMut(usize, Record<'_>) -> Result<bool, Flaw>,
) -> io::Result<Result<(), Flaw>> {
    let (mut offset, mut sequence, mut window_bytes) = (Header::BYTES, header.sequence, WINDOW_BYTES);
    let mut last_flaw_offset = None;
    loop {
        let start = Reader::window_start(offset);
        let window = file.read(start as u64, window_bytes)?;
        let mut reader = Reader::in_window(&window, header, sequence, offset);
        let is_at_end = window.len() < window_bytes;
        let ended = loop {
            match if is_at_end { reader.next_record() } else { reader.next_intact_record() } {
                Ok(Some((offset, record))) => match visit(offset, record) {
                    Ok(true) => {}
                    stopped => return Ok(stopped.map(drop)),
                },
                other => break other.map(drop),
            }
        };
        match ended {
            Ok(()) if is_at_end => return Ok(Ok(())),
            Ok(()) if reader.offset == offset => window_bytes *= 2,
            // A record that was being written during the copy looks damaged, so only a second failure counts.
            Err(flaw) if last_flaw_offset.replace(flaw.offset) == Some(flaw.offset) => return Ok(Err(flaw)),
            Ok(()) | Err(_) => {}
        }
        (offset, sequence) = (reader.offset, reader.sequence);
    }
}

/// The time of a segment's first record, if it has one.
pub fn first_record_ms(file: &dyn Source, header: Header) -> io::Result<Option<i64>> {
    let mut offset = Header::BYTES as u64;
    loop {
        match file
            .read(offset, HEAD_BYTES)?
            .first_chunk()
            .map(Head)
            .filter(|head| head.is_intact(header.salt))
        {
            // Each clean stop before it has left an empty record.
            Some(head) if head.sequence() == header.sequence => offset += head.record_bytes() as u64,
            head => return Ok(head.map(Head::time_ms)),
        }
    }
}
