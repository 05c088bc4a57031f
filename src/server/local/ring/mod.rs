//! Hands a ring to a client that asks for one and has authenticated.

mod link;
mod poller;

use std::future::poll_fn;
use std::io;
use std::os::fd::OwnedFd;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use bytes::BytesMut;
use link::Link;
pub use poller::Poller;
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio_util::io::poll_read_buf;

use crate::protocol::limits::UNAUTHENTICATED_REQUEST;
use crate::protocol::{Error, ErrorCode, Reply};
use crate::ring::{Endpoint, Mapping, Side, doorbell};
use crate::sbe::message::{Hello, HelloReply, Message, RingHello};
use crate::sbe::{Frame, SbeWriter, header};
use crate::server::{clock, connection};
use crate::service::Status;

/// Each takes a quarter of a MiB.
const MAX_RINGS: usize = 1024;

/// Serves a client of the Unix socket: over a ring if it starts with a `RingHello` that succeeds.
pub async fn serve(client: connection::Client, mut socket: UnixStream, poller: Rc<Poller>) -> io::Result<()> {
    let mut received = BytesMut::new();
    poll_fn(|context| poll_first_frame(&client, context, &mut socket, &mut received)).await?;
    let first = Frame::parse(&received, &UNAUTHENTICATED_REQUEST).ok().flatten();
    let Some(hello) = first.filter(|frame| frame.template_id() == RingHello::TEMPLATE_ID) else {
        return client.serve_from(received, &mut socket).await;
    };
    let (correlation_id, length) = (hello.correlation_id(), hello.bytes().len());
    let Some(greeting) = greet(&client, &mut received.split_to(length)).await else {
        return client.serve_from(received, &mut socket).await;
    };
    let (endpoint, file) = match create(&poller) {
        Ok(created) => created,
        Err(error) => {
            let mut refusal = Vec::new();
            SbeWriter { out: &mut refusal, correlation_id }.error(&error);
            return socket.write_all(&refusal).await;
        }
    };
    // Nothing has been written yet, so this short reply has room.
    if doorbell::send_file(&socket, &greeting, file)? == greeting.len() {
        poller.serve(Link::new(client.id, endpoint, socket)).await;
    }
    Ok(())
}

/// Reads until the first frame is whole, or will never be served.
fn poll_first_frame(
    client: &connection::Client,
    context: &mut Context<'_>,
    socket: &mut UnixStream,
    received: &mut BytesMut,
) -> Poll<io::Result<()>> {
    while client.shared.service.borrow_mut().poll_status(client.id, context.waker()) == Status::Ready
        && matches!(Frame::parse(received, &UNAUTHENTICATED_REQUEST), Ok(None))
        && ready!(poll_read_buf(Pin::new(&mut *socket), context, received))? > 0
    {}
    Poll::Ready(Ok(()))
}

/// Runs a `RingHello` as the `Hello` that it is laid out as, and takes the `HelloReply`. Any other reply
/// stays in the client's output.
async fn greet(client: &connection::Client, frame: &mut [u8]) -> Option<Vec<u8>> {
    header::set_template_id(frame, Hello::TEMPLATE_ID);
    client.shared.service.borrow_mut().handle_input(client.id, frame, clock::now_ms());
    poll_fn(|context| {
        let mut service = client.shared.service.borrow_mut();
        let is_open = service.poll_status(client.id, context.waker()) == Status::Ready;
        let reply = service.output(client.id).to_vec();
        match (!reply.is_empty()).then(|| header::template_id(&reply)) {
            // Like any reply, it waits for the log.
            None if is_open => Poll::Pending,
            Some(HelloReply::TEMPLATE_ID) => {
                service.handle_sent(client.id, reply.len());
                Poll::Ready(Some(reply))
            }
            _ => Poll::Ready(None),
        }
    })
    .await
}

fn create(poller: &Poller) -> Result<(Endpoint, OwnedFd), Error> {
    if poller.ring_count() >= MAX_RINGS {
        return Err(Error::new(ErrorCode::Limit, format!("rings exceed the limit of {MAX_RINGS}")));
    }
    Mapping::create()
        .and_then(|(mapping, file)| Ok((Endpoint::new(mapping, Side::Server)?, file)))
        .map_err(|error| Error::new(ErrorCode::Limit, format!("cannot make a ring: {error}")))
}
