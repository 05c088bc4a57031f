//! A RESP connection that only counts its way through replies, since building them would take longer than
//! the server does.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::reply::{Gist, Last};
use crate::gateway::{RespVersion, RespWriter, Words};
use crate::protocol::{Reply, limits, parse_integer, printable};

const READ_BYTES: usize = 16 << 10;
const MAX_READ_BYTES: usize = 256 << 10;
const REPLY_TIMEOUT: Duration = Duration::from_secs(120);

pub fn encode(words: Words<'_>, out: &mut Vec<u8>) {
    RespWriter { out, version: RespVersion::Two }.members(None, words.iter().copied());
}

pub struct Connection {
    stream: TcpStream,
    buffer: Vec<u8>,
    /// What is received and unread.
    start: usize,
    end: usize,
}

impl Connection {
    pub fn open(address: &str) -> Result<Self> {
        let stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(REPLY_TIMEOUT))?;
        Ok(Self { stream, buffer: vec![0; READ_BYTES], start: 0, end: 0 })
    }

    pub fn send(&mut self, bytes: &[u8]) -> Result<()> {
        Ok(self.stream.write_all(bytes)?)
    }

    /// Reads one reply, or with `header_only` just the length of an array.
    #[inline]
    pub fn receive(&mut self, header_only: bool) -> Result<Gist<'_>> {
        let (mut owed, mut values, mut last) = (1_usize, 0, 0..0);
        while owed > 0 {
            let (kind, line) = self.line()?;
            let size = || parse_integer(&self.buffer[line.clone()]).context("the reply is not RESP");
            owed -= 1;
            last = match kind {
                b'*' | b'~' | b'%' if !header_only => {
                    owed = owed.saturating_add((size()?.max(0) as usize) << u8::from(kind == b'%'));
                    0..0
                }
                b'$' | b'=' => match usize::try_from(size()?) {
                    Ok(length) => {
                        values += 1;
                        self.body(length)?
                    }
                    Err(_) => 0..0,
                },
                b'+' | b':' | b',' | b'#' | b'*' => {
                    values += 1;
                    line
                }
                b'_' => 0..0,
                b'-' => bail!("{}", printable(&self.buffer[line])),
                _ => bail!("the reply is not RESP"),
            };
        }
        Ok(Gist { values, last: Last::Text(&self.buffer[last]) })
    }

    /// The next line's type, and where the rest of it is.
    #[inline]
    fn line(&mut self) -> Result<(u8, std::ops::Range<usize>)> {
        loop {
            let start = self.start;
            match self.buffer[start..self.end].iter().position(|&byte| byte == b'\n') {
                Some(length @ 2..) => {
                    self.start += length + 1;
                    return Ok((self.buffer[start], start + 1..start + length - 1));
                }
                None if self.end - start < READ_BYTES => self.fill()?,
                _ => bail!("the reply is not RESP"),
            }
        }
    }

    #[inline]
    fn body(&mut self, length: usize) -> Result<std::ops::Range<usize>> {
        limits::REPLY.check(length)?;
        while self.end - self.start < length + 2 {
            self.fill()?;
        }
        self.start += length + 2;
        Ok(self.start - length - 2..self.start - 2)
    }

    fn fill(&mut self) -> Result<()> {
        let was_full = self.end == self.buffer.len();
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        if was_full && (self.buffer.len() < MAX_READ_BYTES || self.end == self.buffer.len()) {
            self.buffer.resize(2 * self.buffer.len(), 0);
        }
        let received = match self.stream.read(&mut self.buffer[self.end..]) {
            // Any signal ends a read that has a time-out, even the one that resumes a stopped process.
            Err(error) if error.kind() == ErrorKind::Interrupted => return Ok(()),
            outcome => outcome.context("the server does not answer")?,
        };
        ensure!(received > 0, "the server closed the connection");
        self.end += received;
        Ok(())
    }
}
