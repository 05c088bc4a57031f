//! A TLS session after its handshake. It works on bytes in memory, outside the service's lock.

use std::io::{self, BufRead, ErrorKind, Write};

use rustls::ServerConnection;

use crate::memory::Buffer;

/// The most plaintext that is encrypted at once, and so about the most that waits in [`Tls::unsent`].
pub const MAX_PLAINTEXT_BYTES: usize = 64 << 10;

pub struct Tls {
    session: ServerConnection,
    /// Records that the socket has not taken yet.
    unsent: Buffer,
    /// The output that those records hold. The service goes on counting it until all of them are sent.
    plaintext_bytes: usize,
}

impl Tls {
    pub fn new(mut session: ServerConnection) -> Self {
        session.set_buffer_limit(None);
        Self { session, unsent: Buffer::default(), plaintext_bytes: 0 }
    }

    /// Passes on all the plaintext that there is; returns whether the client may send more.
    pub fn decrypt(&mut self, mut records: &[u8], mut on_plaintext: impl FnMut(&[u8])) -> io::Result<bool> {
        loop {
            let mut reader = self.session.reader();
            match reader.fill_buf() {
                Ok([]) => return Ok(false),
                Ok(plaintext) => {
                    let length = plaintext.len();
                    on_plaintext(plaintext);
                    reader.consume(length);
                }
                Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
                Err(_) if records.is_empty() => return Ok(true),
                Err(_) => {
                    self.session.read_tls(&mut records)?;
                    self.session.process_new_packets().map_err(io::Error::other)?;
                }
            }
        }
    }

    /// Whether all that it has encrypted is sent. Until then it takes no more output.
    pub fn is_flushed(&self) -> bool {
        self.unsent.is_empty()
    }

    /// Whether it has records to send even without new output.
    pub fn has_records(&self) -> bool {
        !self.is_flushed() || self.session.wants_write()
    }

    /// Encrypts `out[plaintext]`, and appends to `out` the records to send next.
    pub fn encrypt(&mut self, out: &mut Vec<u8>, plaintext: std::ops::Range<usize>) -> io::Result<()> {
        out.extend_from_slice(&std::mem::take(&mut self.unsent));
        self.plaintext_bytes += plaintext.len();
        self.session.writer().write_all(&out[plaintext])?;
        self.write_records(out)
    }

    /// Keeps the records that the socket did not take; returns how much output now counts as sent.
    pub fn handle_sent(&mut self, rest: &[u8]) -> usize {
        self.unsent.edit().extend_from_slice(rest);
        if self.is_flushed() { std::mem::take(&mut self.plaintext_bytes) } else { 0 }
    }

    /// Appends the alert that ends the session.
    pub fn close(&mut self, out: &mut Vec<u8>) -> io::Result<()> {
        self.session.send_close_notify();
        self.encrypt(out, 0..0)
    }

    fn write_records(&mut self, out: &mut Vec<u8>) -> io::Result<()> {
        while self.session.wants_write() {
            self.session.write_tls(out)?;
        }
        Ok(())
    }
}
