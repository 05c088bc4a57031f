//! The typed client.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;

use bumpalo::Bump;

use crate::protocol::limits::SizeLimit;
use crate::protocol::{self, Control, Request};
use crate::sbe::{Frame, Response, encode_request, frame_length};

/// Why a call failed.
#[derive(Debug)]
pub enum Error {
    /// The server refused the request.
    Server(protocol::Error),
    /// The connection failed.
    Io(io::Error),
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Server(error) => error.fmt(f),
            Self::Io(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// Where and how to connect.
#[derive(Clone)]
pub struct Config {
    address: String,
    /// The server's password.
    pub password: Option<String>,
    /// The PEM file of the authority that signed the server's certificate.
    pub tls_ca: Option<PathBuf>,
}

impl Config {
    /// Parses a URL.
    pub fn new(url: &str) -> Result<Self, Error> {
        let address =
            url.strip_prefix("sbe://").ok_or_else(|| io::Error::other("expected sbe://HOST:PORT"))?;
        Ok(Self { address: address.to_owned(), password: None, tls_ca: None })
    }
}

/// A blocking connection.
pub struct Client {
    stream: TcpStream,
    output: Vec<u8>,
    input: Vec<u8>,
    consumed: usize,
    scratch: Bump,
    last_id: u64,
}

impl Client {
    /// Connects to a URL.
    pub fn connect(url: &str) -> Result<Self, Error> {
        Self::with_config(&Config::new(url)?)
    }

    /// Connects and authenticates.
    pub fn with_config(config: &Config) -> Result<Self, Error> {
        let stream = TcpStream::connect(&config.address)?;
        stream.set_nodelay(true)?;
        let mut client = Self {
            stream,
            output: Vec::new(),
            input: Vec::new(),
            consumed: 0,
            scratch: Bump::new(),
            last_id: 0,
        };
        let password = config.password.as_deref().unwrap_or_default().as_bytes();
        client.call(&Request::Control(Control::Handshake { user: b"", password, client_name: b"" }))?;
        Ok(client)
    }

    /// Queues a request, to leave with the next [`receive`](Self::receive) or [`flush`](Self::flush).
    pub fn send(&mut self, request: &Request<'_>) -> Result<(), Error> {
        self.last_id += 1;
        encode_request(request, self.last_id, &mut self.output).map_err(Error::Server)
    }

    /// Writes the queued requests.
    pub fn flush(&mut self) -> Result<(), Error> {
        self.stream.write_all(&self.output)?;
        self.output.clear();
        Ok(())
    }

    /// The next message from the server; an error reply becomes [`Error::Server`].
    pub fn receive(&mut self) -> Result<Response<'_>, Error> {
        let broken = |error| Error::Io(io::Error::other(error));
        while frame_length(&self.input[self.consumed..], &SizeLimit::NONE)
            .map_err(broken)?
            .is_none_or(|length| self.consumed + length > self.input.len())
        {
            self.flush()?;
            self.input.drain(..std::mem::take(&mut self.consumed));
            let mut chunk = [0; 16 << 10];
            match self.stream.read(&mut chunk)? {
                0 => return Err(Error::Io(io::ErrorKind::UnexpectedEof.into())),
                received => self.input.extend_from_slice(&chunk[..received]),
            }
        }
        self.scratch.reset();
        let frame = Frame::parse(&self.input[self.consumed..], &SizeLimit::NONE)
            .map_err(broken)?
            .expect("it is whole");
        self.consumed += frame.bytes().len();
        match Response::decode(&frame, &self.scratch).map_err(broken)? {
            Response::Error(reply) => Err(Error::Server(protocol::Error::new(
                reply.code,
                String::from_utf8_lossy(reply.text).into_owned(),
            ))),
            response => Ok(response),
        }
    }

    /// Sends one request and returns its reply.
    pub fn call(&mut self, request: &Request<'_>) -> Result<Response<'_>, Error> {
        self.send(request)?;
        self.receive()
    }
}
