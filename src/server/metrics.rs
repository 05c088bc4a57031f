//! Prometheus metrics and the health checks, over just enough HTTP: one request a connection.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, spawn_local, yield_now};
use tokio::time::timeout;

use super::{Shared, listener};
use crate::service::Service;

/// One more displaces the oldest, so that idle connections cannot keep a health check out.
const MAX_CONNECTIONS: usize = 16;
const MAX_REQUEST_BYTES: usize = 8 << 10;
const MAX_HEADERS: usize = 100;
const MAX_CONNECTION_TIME: Duration = Duration::from_secs(5);

pub fn listen(address: Option<SocketAddr>, shared: &Rc<Shared>) -> Result<()> {
    if let Some(listener) = listener::bind(address, "--metrics")? {
        tracing::info!("metrics are at http://{}/metrics", listener.local_addr()?);
        spawn_local(accept(Rc::clone(shared), listener));
    }
    Ok(())
}

async fn accept(shared: Rc<Shared>, listener: TcpListener) {
    let mut open = VecDeque::<JoinHandle<_>>::new();
    while let Some((stream, _)) = listener::next(&shared.stop, || listener.accept()).await {
        open.retain(|task| !task.is_finished());
        if open.len() == MAX_CONNECTIONS
            && let Some(oldest) = open.pop_front()
        {
            oldest.abort();
        }
        open.push_back(spawn_local(timeout(MAX_CONNECTION_TIME, serve(Rc::clone(&shared), stream))));
        // Lets the displaced connection close before the next takes a descriptor.
        yield_now().await;
    }
}

async fn serve(shared: Rc<Shared>, mut stream: TcpStream) -> io::Result<()> {
    let (mut buffer, mut filled) = (vec![0; MAX_REQUEST_BYTES], 0);
    let response = loop {
        match stream.read(&mut buffer[filled..]).await? {
            0 => return Ok(()),
            received => filled += received,
        }
        if let Some(response) = respond(&shared.service.borrow(), &buffer[..filled]) {
            break response;
        }
    };
    stream.write_all(response.as_bytes()).await?;
    stream.shutdown().await?;
    // Closing with input unread would reset the connection, and could lose the response.
    tokio::io::copy(&mut stream.take(8 * MAX_REQUEST_BYTES as u64), &mut tokio::io::sink()).await.map(drop)
}

/// The whole response, or `None` until enough of the request is there.
fn respond(service: &Service, received: &[u8]) -> Option<String> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    let (status, body) = match request.parse(received) {
        Ok(httparse::Status::Partial) if received.len() < MAX_REQUEST_BYTES => return None,
        Ok(httparse::Status::Partial) | Err(httparse::Error::TooManyHeaders) => {
            ("431 Request Header Fields Too Large", "the limit is 8 KiB in 100 headers\n".into())
        }
        Err(_) => ("400 Bad Request", "this is not HTTP/1\n".into()),
        // HAProxy's checks use OPTIONS unless told otherwise.
        Ok(_) if matches!(request.method?, "GET" | "HEAD" | "OPTIONS") => page(service, request.path?),
        Ok(_) => ("405 Method Not Allowed", "use GET\n".into()),
    };
    Some(format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\nContent-Length: {}\r\n\
         Allow: GET, HEAD, OPTIONS\r\nConnection: close\r\n\r\n{}",
        body.len(),
        if request.method == Some("HEAD") { "" } else { &body }
    ))
}

fn page(service: &Service, target: &str) -> (&'static str, String) {
    match target.split_once('?').map_or(target, |(path, _)| path) {
        "/metrics" => ("200 OK", service.prometheus_metrics()),
        "/health" if service.is_cut_off() => {
            ("503 Service Unavailable", "cannot follow the primary\n".into())
        }
        "/health" => ("200 OK", "ok\n".into()),
        "/primary" if service.is_primary() => ("200 OK", "primary\n".into()),
        "/primary" => ("503 Service Unavailable", "not the primary\n".into()),
        _ => ("404 Not Found", "try /metrics, /health or /primary\n".into()),
    }
}
