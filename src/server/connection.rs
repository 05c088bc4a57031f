//! Moves one client's bytes between a stream and the service.

use std::cell::RefCell;
use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use arrayvec::ArrayVec;
use bytes::{Buf, BytesMut};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio_util::io::poll_read_buf;

use super::{Shared, clock};
use crate::service::{ClientId, Peer, Protocol, Status};

const READ_BYTES: usize = 64 << 10;
const MAX_IDLE_INPUT_BYTES: usize = 4 * READ_BYTES;
/// The most that one turn reads or writes, so that a fast peer cannot hold the thread.
const MAX_TRANSFER_BYTES: usize = 512 << 10;
const FAREWELL: Duration = Duration::from_secs(1);

/// A client of the service, until this is dropped.
pub struct Client {
    pub shared: Rc<Shared>,
    pub id: ClientId,
}

/// What has been received and not yet run.
struct Input {
    bytes: BytesMut,
    /// The most that this allocation has held.
    peak_bytes: usize,
    /// Whether it may hold a whole request.
    is_runnable: bool,
    /// Whether it is in a buffer to read into, and not in one that just fits.
    has_room: bool,
    has_ended: bool,
}

thread_local! {
    /// Lent to whoever reads, so that they stay in the cache and a silent connection holds no unused room.
    static SPARE_INPUTS: RefCell<ArrayVec<BytesMut, 8>> = RefCell::default();
}

enum Turn {
    /// There is more to do, after others have had their turn.
    Again,
    Done,
}

impl Client {
    pub fn connect(shared: &Rc<Shared>, protocol: Protocol, peer: Peer) -> Self {
        let id = shared.service.borrow_mut().handle_connect(protocol, peer, clock::now_ms());
        Self { shared: Rc::clone(shared), id }
    }

    pub fn is_refused(&self) -> bool {
        self.shared.service.borrow_mut().poll_status(self.id, Waker::noop()) != Status::Ready
    }

    pub async fn serve(&self, stream: &mut (impl AsyncRead + AsyncWrite + Unpin)) -> io::Result<()> {
        self.serve_from(BytesMut::new(), stream).await
    }

    /// Serves a stream from which `received` has been read already.
    pub async fn serve_from(
        &self,
        received: BytesMut,
        stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
    ) -> io::Result<()> {
        let mut input = Input {
            is_runnable: !received.is_empty(),
            bytes: received,
            peak_bytes: 0,
            has_room: false,
            has_ended: false,
        };
        let mut unflushed = 0;
        while let Turn::Again =
            poll_fn(|context| self.poll_turn(context, stream, &mut input, &mut unflushed)).await?
        {
            tokio::task::yield_now().await;
        }
        // A peer that reads nothing must not keep a TLS farewell, and so its descriptor, pending.
        let _ = tokio::time::timeout(FAREWELL, stream.shutdown()).await;
        Ok(())
    }

    fn poll_turn(
        &self,
        context: &mut Context<'_>,
        stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
        input: &mut Input,
        unflushed: &mut usize,
    ) -> Poll<io::Result<Turn>> {
        let mut has_run = false;
        loop {
            let is_sending = self.poll_send(context, stream, unflushed)?;
            let mut service = self.shared.service.borrow_mut();
            let status = service.poll_status(self.id, context.waker());
            match status {
                _ if is_sending == Poll::Ready(true) => return Poll::Ready(Ok(Turn::Again)),
                Status::Closed => return Poll::Ready(Ok(Turn::Done)),
                Status::Ready if input.is_runnable && has_run => return Poll::Ready(Ok(Turn::Again)),
                Status::Ready if input.is_runnable => {}
                Status::Ready | Status::Waiting if input.has_ended => {
                    service.close(self.id);
                    continue;
                }
                // Only the disk is behind. If it were the client, it might be writing a whole pipeline
                // before it reads, and then not reading from it would be a deadlock.
                Status::Backlogged if is_sending.is_ready() => return Poll::Pending,
                _ if input.has_ended => return Poll::Pending,
                _ => ready!(input.poll_receive(context, stream))?,
            }
            if status == Status::Closing {
                input.bytes.clear();
            }
            if status == Status::Ready && has_run {
                continue;
            }
            let consumed = service.handle_input(self.id, &input.bytes, clock::now_ms());
            input.consume(consumed.bytes);
            input.is_runnable = !consumed.needs_input && !input.bytes.is_empty();
            self.shared.spinner.note_activity();
            if std::mem::replace(&mut has_run, true) {
                return Poll::Ready(Ok(Turn::Again));
            }
        }
    }

    /// Sends what may be sent; returns whether it stopped only because it has sent enough for one turn.
    /// Bytes count as sent only once flushed, or closing would cut off those that TLS still holds.
    fn poll_send(
        &self,
        context: &mut Context<'_>,
        stream: &mut (impl AsyncWrite + Unpin),
        unflushed: &mut usize,
    ) -> Poll<io::Result<bool>> {
        let (mut service, mut stream, mut total) = (self.shared.service.borrow_mut(), Pin::new(stream), 0);
        loop {
            ready!(stream.as_mut().poll_flush(context))?;
            if *unflushed > 0 {
                total += *unflushed;
                service.handle_sent(self.id, std::mem::take(unflushed));
            }
            let output = service.output(self.id);
            if output.is_empty() || total >= MAX_TRANSFER_BYTES {
                return Poll::Ready(Ok(!output.is_empty()));
            }
            *unflushed =
                ready!(stream.as_mut().poll_write(context, &output[..output.len().min(MAX_TRANSFER_BYTES)]))?;
            if *unflushed == 0 {
                return Poll::Ready(Err(io::ErrorKind::WriteZero.into()));
            }
        }
    }
}

impl Input {
    fn poll_receive(
        &mut self,
        context: &mut Context<'_>,
        stream: &mut (impl AsyncRead + Unpin),
    ) -> Poll<io::Result<()>> {
        if !std::mem::replace(&mut self.has_room, true) {
            self.move_to(SPARE_INPUTS.with_borrow_mut(ArrayVec::pop).unwrap_or_default());
        }
        self.bytes.reserve(READ_BYTES);
        let mut room = bytes::BufMut::limit(&mut self.bytes, MAX_TRANSFER_BYTES);
        let Poll::Ready(received) = poll_read_buf(Pin::new(stream), context, &mut room)? else {
            if self.bytes.len() < READ_BYTES {
                let spare = self.move_to(BytesMut::new());
                _ = SPARE_INPUTS.with_borrow_mut(|spares| spares.try_push(spare));
                self.has_room = false;
            }
            return Poll::Pending;
        };
        (self.has_ended, self.is_runnable) = (received == 0, self.is_runnable || received > 0);
        Poll::Ready(Ok(()))
    }

    /// Returns the buffer that it was in, emptied.
    fn move_to(&mut self, mut buffer: BytesMut) -> BytesMut {
        buffer.extend_from_slice(&self.bytes);
        self.bytes.clear();
        self.peak_bytes = 0;
        std::mem::replace(&mut self.bytes, buffer)
    }

    /// Also gives up room that is mostly unused, since only what is left counts towards the limit.
    fn consume(&mut self, bytes: usize) {
        self.peak_bytes = self.peak_bytes.max(self.bytes.len());
        self.bytes.advance(bytes);
        let is_oversized = match self.bytes.len() {
            0 => self.bytes.try_reclaim(MAX_IDLE_INPUT_BYTES),
            left => self.peak_bytes > MAX_IDLE_INPUT_BYTES.max(4 * left),
        };
        if is_oversized {
            self.move_to(BytesMut::new());
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.shared.service.borrow_mut().handle_disconnect(self.id);
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use tokio::io::{AsyncReadExt, BufWriter, duplex};

    use super::*;
    use crate::gateway::RespVersion;
    use crate::server::spin::{PollingOptions, Spinner};
    use crate::service::{Service, Settings};

    #[derive(Parser)]
    struct Flags {
        #[command(flatten)]
        polling: PollingOptions,
    }

    #[tokio::test]
    async fn a_slow_reader_gets_the_last_replies_through_a_stream_that_buffers() {
        let shared = Rc::new(Shared {
            service: Service::new(Settings::default(), 0).into(),
            stop: Default::default(),
            spinner: Spinner::new(&Flags::parse_from(["test"]).polling),
        });
        let client = Client::connect(&shared, Protocol::Resp(RespVersion::Two), Peer::default());
        let ((near, mut far), mut replies) = (duplex(4), String::new());
        let serve = async move { client.serve_from("PING\nQUIT\n".into(), &mut BufWriter::new(near)).await };
        let read = async {
            tokio::time::sleep(FAREWELL * 5 / 4).await;
            far.read_to_string(&mut replies).await
        };
        tokio::try_join!(serve, read).unwrap();
        assert_eq!(replies, "+PONG\r\n+OK\r\n");
    }
}
