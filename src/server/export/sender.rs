//! An export's own thread: it spools the snapshot, and then cuts that, or an RDB file made of it, into parts.

use std::io::{self, ErrorKind, Write};

use anyhow::{Context, Result, ensure};
use tokio::sync::mpsc::{Receiver, Sender, channel};

use super::Spool;
use crate::dump::{self, Losses, rdb};
use crate::journal::snapshot::Chunks;
use crate::memory::Buffer;
use crate::server::scheduling::{self, Priority};

const PART_BYTES: usize = 256 << 10;

/// What the receiver gets.
#[derive(Clone, Copy)]
pub enum Format {
    Snapshot,
    Rdb,
}

/// What the thread reports, in this order.
pub enum Output {
    /// The snapshot is spooled, and has this size.
    Captured { bytes: u64 },
    /// The next bytes for the receiver. Never empty.
    Part { bytes: Buffer, is_last: bool },
}

/// The thread stays one part ahead of whoever takes its outputs, and ends if they are dropped.
pub fn spawn(chunks: Chunks, spool: Spool, format: Format) -> Result<Receiver<Result<Output>>> {
    let (outputs, receiver) = channel(1);
    let run = move || {
        if let Err(error) = send(chunks, spool, format, &outputs) {
            let _ = outputs.blocking_send(Err(error));
        }
    };
    scheduling::spawn("export", Priority::Background, run).context("cannot start a thread")?;
    Ok(receiver)
}

fn send(
    mut chunks: Chunks,
    mut spool: Spool,
    format: Format,
    outputs: &Sender<Result<Output>>,
) -> Result<()> {
    while chunks.pass_next(|bytes, _| spool.append(bytes))? {
        ensure!(!outputs.is_closed(), "the receiver has left");
        std::thread::yield_now();
    }
    drop(chunks);
    let snapshot = spool.contents()?;
    let (snapshot, mut parts) = ((*snapshot).as_ref(), Parts { outputs, part: Buffer::default() });
    // A refusal can be sent only before the dump is announced.
    if matches!(format, Format::Rdb) {
        let mut losses = Losses::default();
        dump::emit(snapshot, &mut losses)?;
        losses.refuse()?;
    }
    parts.send(Output::Captured { bytes: snapshot.len() as u64 })?;
    match format {
        Format::Snapshot => parts.write_all(snapshot)?,
        Format::Rdb => {
            let mut writer = rdb::Writer::new(&mut parts)?;
            dump::emit(snapshot, &mut writer)?;
            writer.finish()?;
        }
    }
    Ok(parts.send_part(true)?)
}

/// Cuts what is written to it into parts.
struct Parts<'a> {
    outputs: &'a Sender<Result<Output>>,
    part: Buffer,
}

impl Parts<'_> {
    fn send(&self, output: Output) -> io::Result<()> {
        self.outputs.blocking_send(Ok(output)).map_err(|_| ErrorKind::BrokenPipe.into())
    }

    fn send_part(&mut self, is_last: bool) -> io::Result<()> {
        let bytes = std::mem::take(&mut self.part);
        self.send(Output::Part { bytes, is_last })
    }
}

impl Write for Parts<'_> {
    /// A full part is kept until more comes, as it may be the last.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.part.len() == PART_BYTES && !bytes.is_empty() {
            self.send_part(false)?;
        }
        let room = PART_BYTES - self.part.len();
        self.part.edit().write(&bytes[..bytes.len().min(room)])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
