//! Hands a ring to a client that asks for one and has authenticated.

use std::future::poll_fn;
use std::io;
use std::os::fd::OwnedFd;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::BytesMut;
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::io::poll_read_buf;

use super::{Acceptor, hand_over_unix};
use crate::protocol::limits::UNAUTHENTICATED_REQUEST;
use crate::protocol::{Error, ErrorCode, Reply};
use crate::ring::{Endpoint, Mapping, Side, doorbell};
use crate::sbe::message::{Hello, HelloReply, Message, RingHello};
use crate::sbe::{Frame, SbeWriter, header};
use crate::server::clock;
use crate::server::lock::ServiceLock;
use crate::server::worker::{Handle, Mail, Registration, rings};
use crate::service::{ClientId, Status};

/// Each takes a quarter of a MiB.
const MAX_RINGS: usize = 1024;

#[derive(Clone)]
pub struct Greeter {
    lock: ServiceLock,
    /// The first thread polls all rings. They need no work from the kernel, so a second would only spin.
    poller: Arc<Handle>,
    permits: Arc<Semaphore>,
}

impl Greeter {
    pub fn new(acceptor: &Acceptor) -> Self {
        let poller = Arc::clone(&acceptor.threads[0].worker);
        Self { lock: acceptor.lock, poller, permits: Arc::new(Semaphore::new(MAX_RINGS)) }
    }

    /// Passes on a client of the Unix socket: with a ring, if it starts with a `RingHello` that succeeds.
    pub async fn greet(self, mut registration: Registration, mut socket: UnixStream) -> io::Result<()> {
        let (client, mut received) = (registration.client, BytesMut::new());
        poll_fn(|context| self.poll_first_frame(client, context, &mut socket, &mut received)).await?;
        let first = Frame::parse(&received, &UNAUTHENTICATED_REQUEST).ok().flatten();
        let Some(hello) = first.filter(|frame| frame.template_id() == RingHello::TEMPLATE_ID) else {
            return hand_over_unix(registration, socket, received);
        };
        let (correlation_id, length) = (hello.correlation_id(), hello.bytes().len());
        let Some(greeting) = self.log_in(client, &mut received.split_to(length)).await else {
            return hand_over_unix(registration, socket, received);
        };
        let (endpoint, file, permit) = match self.create() {
            Ok(created) => created,
            Err(error) => {
                let mut refusal = Vec::new();
                SbeWriter { out: &mut refusal, correlation_id, reads_twins: false }.error(&error);
                return socket.write_all(&refusal).await;
            }
        };
        // Nothing has been written yet, so this short reply has room.
        if doorbell::send_file(&socket, &greeting, file)? == greeting.len() {
            registration.move_to(&self.poller);
            self.poller.mailbox.post(Mail::Ring(Box::new(rings::Arrival {
                registration,
                endpoint,
                socket,
                permit,
            })));
        }
        Ok(())
    }

    /// Reads until the first frame is whole, or will never be served.
    fn poll_first_frame(
        &self,
        client: ClientId,
        context: &mut Context<'_>,
        socket: &mut UnixStream,
        received: &mut BytesMut,
    ) -> Poll<io::Result<()>> {
        let is_open = self.lock.lock().poll_status(client, context.waker()) == Status::Ready;
        while is_open
            && matches!(Frame::parse(received, &UNAUTHENTICATED_REQUEST), Ok(None))
            && ready!(poll_read_buf(Pin::new(&mut *socket), context, received))? > 0
        {}
        Poll::Ready(Ok(()))
    }

    /// Runs a `RingHello` as the `Hello` that it is laid out as, and takes the `HelloReply`. Any other reply
    /// stays in the client's output.
    async fn log_in(&self, client: ClientId, frame: &mut [u8]) -> Option<Vec<u8>> {
        header::set_template_id(frame, Hello::TEMPLATE_ID);
        self.lock.lock().handle_input(client, frame, clock::now_ms());
        poll_fn(|context| {
            let mut service = self.lock.lock();
            let is_open = service.poll_status(client, context.waker()) == Status::Ready;
            let reply = service.output(client).to_vec();
            match (!reply.is_empty()).then(|| header::template_id(&reply)) {
                // Like any reply, it may wait for the log.
                None if is_open => Poll::Pending,
                Some(HelloReply::TEMPLATE_ID) => {
                    service.handle_sent(client, reply.len());
                    Poll::Ready(Some(reply))
                }
                _ => Poll::Ready(None),
            }
        })
        .await
    }

    fn create(&self) -> Result<(Endpoint, OwnedFd, OwnedSemaphorePermit), Error> {
        let permit = Arc::clone(&self.permits)
            .try_acquire_owned()
            .map_err(|_| Error::new(ErrorCode::Limit, format!("rings exceed the limit of {MAX_RINGS}")))?;
        Mapping::create()
            .and_then(|(mapping, file)| Ok((Endpoint::new(mapping, Side::Server)?, file, permit)))
            .map_err(|error| Error::new(ErrorCode::Limit, format!("cannot make a ring: {error}")))
    }
}
