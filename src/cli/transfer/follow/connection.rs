//! A connection to the source, which speaks just enough RESP for a replica.

use std::fmt;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, bail};
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, StreamOwned};

/// How long connecting, sending and an ordinary reply may each take.
const REPLY_TIMEOUT: Duration = Duration::from_secs(10);
/// A source pings its replicas every 10 seconds, and gives up on them after this long too.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_LINE_BYTES: u64 = 4 << 10;
const MAX_REPLY_BYTES: usize = 1 << 20;
/// Errors that go away by themselves, so that the request is worth retrying.
const TRANSIENT: [&str; 5] = ["LOADING", "BUSY", "NOMASTERLINK", "MASTERDOWN", "ERR max number of clients"];
pub const NOT_REDIS: &str = "its reply is not that of a Redis or a Valkey";

/// A failure of the link, after which it is worth connecting again.
#[derive(Debug)]
pub struct Outage(String);

impl fmt::Display for Outage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Outage {}

fn outage(error: impl Into<io::Error>) -> Error {
    let error = error.into();
    Error::new(Outage(match error.kind() {
        ErrorKind::WouldBlock | ErrorKind::TimedOut => "the source does not answer".into(),
        ErrorKind::UnexpectedEof => "the source closed the connection".into(),
        _ => error.to_string(),
    }))
}

/// The TLS settings, and the name that the source's certificate must have.
pub type Tls = (Arc<ClientConfig>, ServerName<'static>);

trait Stream: Read + Write {}

impl<S: Read + Write> Stream for S {}

pub struct Connection {
    stream: BufReader<Box<dyn Stream>>,
    /// The socket under `stream`, for its timeouts.
    socket: TcpStream,
    heard_at: Instant,
}

impl Connection {
    pub fn open(address: &str, tls: Option<&Tls>) -> Result<Self> {
        let mut outcome = Err(io::Error::new(ErrorKind::NotFound, "the host has no address"));
        for address in address.to_socket_addrs().map_err(outage)? {
            outcome = outcome.or_else(|_| TcpStream::connect_timeout(&address, REPLY_TIMEOUT));
        }
        let socket = outcome.map_err(outage)?;
        socket.set_nodelay(true).map_err(outage)?;
        socket.set_read_timeout(Some(REPLY_TIMEOUT)).map_err(outage)?;
        socket.set_write_timeout(Some(REPLY_TIMEOUT)).map_err(outage)?;
        let stream: Box<dyn Stream> = match tls.cloned() {
            Some((config, name)) => {
                Box::new(StreamOwned::new(ClientConnection::new(config, name)?, socket.try_clone()?))
            }
            None => Box::new(socket.try_clone()?),
        };
        Ok(Self { stream: BufReader::with_capacity(1 << 18, stream), socket, heard_at: Instant::now() })
    }

    pub fn send(&mut self, words: &[&[u8]]) -> Result<()> {
        let mut request = format!("*{}\r\n", words.len()).into_bytes();
        for &word in words {
            request.extend([format!("${}\r\n", word.len()).as_bytes(), word, b"\r\n"].concat());
        }
        let stream = self.stream.get_mut();
        stream.write_all(&request).and_then(|()| stream.flush()).map_err(outage)
    }

    /// The text of the reply, or else that of the source's refusal.
    pub fn call(&mut self, words: &[&[u8]]) -> Result<Result<String, String>> {
        self.send(words)?;
        let line = self.line()?;
        match line.split_at_checked(1).context(NOT_REDIS)? {
            ("+", status) => Ok(Ok(status.into())),
            ("-", refusal) if TRANSIENT.iter().any(|code| refusal.starts_with(code)) => {
                Err(Outage(refusal.into()).into())
            }
            // An error may quote the request, and so a password.
            ("-", refusal) => Ok(Err(refusal.split(", with args").next().unwrap_or_default().into())),
            ("$", length) => {
                let length = length.parse::<usize>().ok().filter(|&length| length <= MAX_REPLY_BYTES);
                let mut text = vec![0; length.context(NOT_REDIS)? + "\r\n".len()];
                self.stream.read_exact(&mut text).map_err(outage)?;
                Ok(Ok(String::from_utf8_lossy(&text).into_owned()))
            }
            _ => bail!(NOT_REDIS),
        }
    }

    /// The next line with any text. A source sends empty ones while it prepares a dump.
    pub fn line(&mut self) -> Result<String> {
        loop {
            let mut line = Vec::new();
            (&mut self.stream).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).map_err(outage)?;
            self.heard_at = Instant::now();
            match line.strip_suffix(b"\n").map(<[u8]>::trim_ascii) {
                Some([]) => {}
                Some(text) => return Ok(String::from_utf8_lossy(text).replace(char::is_control, " ")),
                None if line.len() as u64 == MAX_LINE_BYTES => bail!(NOT_REDIS),
                None => return Err(outage(ErrorKind::UnexpectedEof)),
            }
        }
    }

    /// Raises the read timeout to a replica's, since the source may take long to start a dump.
    pub fn use_replica_timeout(&mut self) -> Result<()> {
        self.socket.set_read_timeout(Some(SILENCE_TIMEOUT)).map_err(outage)
    }

    /// Passes `take` up to `limit` bytes, or nothing if none arrive within `wait`. Returns their number.
    pub fn receive(
        &mut self,
        limit: u64,
        wait: Duration,
        take: impl FnOnce(&[u8]) -> Result<()>,
    ) -> Result<u64> {
        self.socket.set_read_timeout(Some(wait)).map_err(outage)?;
        let bytes = match self.stream.fill_buf() {
            Ok([]) => return Err(outage(ErrorKind::UnexpectedEof)),
            Ok(bytes) => bytes,
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                let is_dead = self.heard_at.elapsed() > SILENCE_TIMEOUT;
                return if is_dead { Err(outage(ErrorKind::TimedOut)) } else { Ok(0) };
            }
            Err(error) => return Err(outage(error)),
        };
        let length = limit.min(bytes.len() as u64);
        take(&bytes[..length as usize])?;
        self.stream.consume(length as usize);
        self.heard_at = Instant::now();
        Ok(length)
    }
}
