use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use zedline::protocol::{Control, Request};
use zedline::sbe::encode_request;

use crate::harness::{Tree, Wire, encode_resp, encode_sbe, sbe_to_resp3, words_of};
use crate::support::Server;

pub const WIRES: [Wire; 2] = [Wire::Resp2, Wire::Sbe];

/// A connection to a server process in either protocol, for replies that are one line or one string.
pub struct Link<S = TcpStream> {
    pub stream: BufReader<S>,
    wire: Wire,
}

pub fn socket(server: &Server, wire: Wire) -> TcpStream {
    let stream = TcpStream::connect(if wire == Wire::Sbe { &server.sbe } else { &server.resp }).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
    stream.set_write_timeout(Some(Duration::from_secs(120))).unwrap();
    stream
}

impl Link {
    pub fn connect(server: &Server, wire: Wire) -> Self {
        let mut link = Self::over(socket(server, wire), wire);
        assert_eq!(link.log_in("").unwrap(), "OK");
        link
    }
}

impl<S: Read + Write> Link<S> {
    pub fn over(stream: S, wire: Wire) -> Self {
        Self { stream: BufReader::new(stream), wire }
    }

    pub fn log_in(&mut self, password: &str) -> io::Result<String> {
        let mut bytes = Vec::new();
        if self.wire == Wire::Sbe {
            let hello = Control::Handshake {
                user: b"",
                password: password.as_bytes(),
                client_name: b"",
                whole_cluster: None,
            };
            encode_request(&Request::Control(hello), 0, &mut bytes).unwrap();
        } else {
            bytes = self.encode(&format!("AUTH default '{password}'"));
        }
        self.send(&bytes)?;
        self.receive()
    }

    pub fn encode(&self, line: &str) -> Vec<u8> {
        if self.wire == Wire::Sbe {
            encode_sbe(&words_of(line)).unwrap()
        } else {
            encode_resp(&words_of(line))
        }
    }

    pub fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.stream.get_mut().write_all(bytes)
    }

    pub fn run(&mut self, line: &str) -> String {
        self.send(&self.encode(line)).unwrap();
        self.receive().unwrap()
    }

    pub fn receive(&mut self) -> io::Result<String> {
        let bytes = self.receive_bytes()?;
        let bytes = if self.wire == Wire::Sbe { sbe_to_resp3(&bytes) } else { bytes };
        Ok(Tree::take(&mut &bytes[..]).to_string())
    }

    pub fn receive_bytes(&mut self) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; if self.wire == Wire::Sbe { 4 } else { 1 }];
        self.stream.read_exact(&mut bytes)?;
        let length = if let Ok(length) = bytes[..].try_into() {
            u32::from_be_bytes(length) as usize
        } else {
            self.stream.read_until(b'\n', &mut bytes)?;
            let string_length =
                String::from_utf8_lossy(&bytes).trim_end().strip_prefix('$').map(str::parse::<usize>);
            bytes.len() + string_length.and_then(Result::ok).map_or(0, |length| length + 2)
        };
        let received = bytes.len();
        bytes.resize(length, 0);
        self.stream.read_exact(&mut bytes[received..]).map(|()| bytes)
    }

    /// Reads to the end, and returns whether the server closed the connection.
    pub fn ends(&mut self) -> bool {
        let outcome = io::copy(&mut self.stream, &mut io::sink());
        !outcome.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
    }
}
