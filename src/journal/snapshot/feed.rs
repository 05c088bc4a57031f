//! Turns a capture of the keyspace into chunks.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, Sender, channel};

use parking_lot::Mutex;

use super::format::{
    CHUNK_HEAD_BYTES, END, HASH, KINDS, LAST_TOKEN, LIST, LIST_PART, SET, SET_OF_KIND, SET_PART, SORTED_SET,
    STREAM, STRING, TOKENS, put_bytes, put_key, put_number,
};
use super::hash_part::put_hash_part;
use super::run::put_run;
use super::stream_part::put_stream_part;
use super::texts::put_texts;
use super::{Chunks, Writer};
use crate::engine::{Captures, KeyFilter, Piece, Sink};
use crate::journal::{Disk, Header};
use crate::memory::Buffer;
use crate::protocol::SetKind;

/// With this much unwritten, the thread that owns the data waits for the disk.
const MAX_BACKLOG_BYTES: usize = 32 << 20;
/// The most that one call of [`Feed::advance`] aims to encode.
const STEP_BYTES: usize = 16 << 10;

/// The front end of one snapshot. It must be advanced to its end, also if its writer has failed.
pub struct Feed(Arc<Mutex<Encoder>>);

struct Encoder {
    chunk: Buffer,
    chunk_bytes: usize,
    keys: u64,
    /// Each with whether it is the last; `None` once the writer is gone.
    chunks: Option<Sender<(Buffer, bool)>>,
    spares: Receiver<Buffer>,
    backlog_bytes: Arc<AtomicUsize>,
}

impl Feed {
    /// A size for chunks at which system calls are few, and each is too short to keep other threads from its core.
    pub const CHUNK_BYTES: usize = 128 << 10;

    /// Starts a snapshot of the keyspace as it is now, for a disk.
    pub fn begin(
        captures: Captures<'_>,
        disk: Arc<dyn Disk>,
        header: Header,
        chunk_bytes: usize,
    ) -> (Self, Writer) {
        let (feed, chunks) = Self::begin_chunks(captures, header, chunk_bytes);
        (feed, Writer::new(disk, chunks))
    }

    /// The same for anywhere else.
    pub fn begin_chunks(mut captures: Captures<'_>, header: Header, chunk_bytes: usize) -> (Self, Chunks) {
        Self::begin_with(|sink| captures.begin(sink), header, chunk_bytes)
    }

    /// Starts a snapshot that holds only `key`, or nothing if that does not exist.
    pub fn begin_key(
        mut captures: Captures<'_>,
        key: &[u8],
        header: Header,
        chunk_bytes: usize,
    ) -> (Self, Chunks) {
        Self::begin_with(|sink| captures.begin_key(key, sink), header, chunk_bytes)
    }

    /// Starts a snapshot that holds only the keys that `filter` picks.
    pub fn begin_where(
        mut captures: Captures<'_>,
        filter: KeyFilter,
        header: Header,
        chunk_bytes: usize,
    ) -> (Self, Chunks) {
        Self::begin_with(|sink| captures.begin_where(filter, sink), header, chunk_bytes)
    }

    fn begin_with(begin_capture: impl FnOnce(Sink), header: Header, chunk_bytes: usize) -> (Self, Chunks) {
        let ((chunks, queued), (recycle, spares)) = (channel(), channel());
        let backlog_bytes = Arc::new(AtomicUsize::new(0));
        let back_end = Chunks { header, queued, recycle, backlog_bytes: Arc::clone(&backlog_bytes), end: 0 };
        let (mut chunk, chunks) = (Buffer::default(), Some(chunks));
        chunk.edit().resize(CHUNK_HEAD_BYTES, 0);
        let encoder = Encoder { chunk, chunk_bytes, keys: 0, chunks, spares, backlog_bytes };
        let encoder = Arc::new(Mutex::new(encoder));
        let sink = Arc::clone(&encoder);
        begin_capture(Arc::new(move |piece| sink.lock().put(piece)));
        (Self(encoder), back_end)
    }

    /// Encodes a little more, and returns whether there is more to do.
    pub fn advance(&self, mut captures: Captures<'_>) -> bool {
        let budget_bytes = self.0.lock().chunk_bytes.min(STEP_BYTES);
        let has_more = captures.advance(budget_bytes);
        if !has_more {
            let encoder = &mut *self.0.lock();
            encoder.chunk.edit().push(END);
            put_number(&mut encoder.chunk.edit(), encoder.keys);
            encoder.send(true);
        }
        has_more
    }

    /// How much is encoded and waits for the writer.
    pub fn backlog_bytes(&self) -> usize {
        let backlog_bytes = &self.0.lock().backlog_bytes;
        if Arc::strong_count(backlog_bytes) > 1 { backlog_bytes.load(Relaxed) } else { 0 }
    }
}

impl Encoder {
    fn put(&mut self, piece: Piece<'_>) {
        if self.chunks.is_none() {
            return;
        }
        self.keys += u64::from(piece.announces_key());
        put_piece(&mut self.chunk.edit(), piece);
        if self.chunk.len() >= self.chunk_bytes {
            self.send(false);
        }
    }

    fn send(&mut self, is_last: bool) {
        while self.backlog_bytes.load(Relaxed) > MAX_BACKLOG_BYTES && self.spares.recv().is_ok() {}
        let chunk = std::mem::replace(&mut self.chunk, self.spares.try_recv().unwrap_or_default());
        let capacity = if is_last { 0 } else { self.chunk_bytes + self.chunk_bytes / 16 };
        let mut next = self.chunk.edit();
        next.resize(CHUNK_HEAD_BYTES, 0);
        next.shrink_to(2 * capacity);
        next.reserve(capacity);
        self.backlog_bytes.fetch_add(chunk.len(), Relaxed);
        self.chunks.take_if(|chunks| chunks.send((chunk, is_last)).is_err());
    }
}

fn put_piece(out: &mut Vec<u8>, piece: Piece<'_>) {
    let mut announce = |tag, key, expiry, len: usize, serial| {
        put_key(out, tag, key, expiry);
        put_number(out, len as u64);
        put_number(out, serial);
    };
    match piece {
        Piece::String { key, expiry, value } => {
            put_key(out, STRING, key, expiry);
            put_bytes(out, value);
        }
        Piece::Hash { key, expiry, len, serial } => announce(HASH, key, expiry, len, serial),
        Piece::Fields { serial, rank, fields } => put_hash_part(out, serial, rank, fields),
        Piece::SortedSet { key, expiry, kind: SetKind::Ordinary, len, serial } => {
            announce(SORTED_SET, key, expiry, len, serial)
        }
        Piece::SortedSet { key, expiry, kind, len, serial } => {
            announce(SET_OF_KIND, key, expiry, len, serial);
            out.push(KINDS.iter().position(|&listed| listed == kind).expect("every kind is listed") as u8);
        }
        Piece::Run { serial, run } => put_run(out, serial, run),
        Piece::Tokens { key, len, serial } => announce(TOKENS, key, None, len, serial),
        Piece::List { key, expiry, len, serial } => announce(LIST, key, expiry, len, serial),
        Piece::Elements { serial, elements } => put_texts(out, LIST_PART, serial, elements),
        Piece::Set { key, expiry, len, serial } => announce(SET, key, expiry, len, serial),
        Piece::Members { serial, members } => put_texts(out, SET_PART, serial, members),
        Piece::Stream { key, expiry, len, last_id, serial } => {
            announce(STREAM, key, expiry, len, serial);
            put_number(out, last_id.ms);
            put_number(out, last_id.sequence);
        }
        Piece::StreamEntries { serial, entries } => put_stream_part(out, serial, entries),
        Piece::LastToken(token) => {
            out.push(LAST_TOKEN);
            put_number(out, token);
        }
    }
}
