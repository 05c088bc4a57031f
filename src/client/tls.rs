//! `sbes://`.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use rustls::pki_types::ServerName;
use rustls::{CertificateError, ClientConfig, ClientConnection, RootCertStore};

use super::Config;
use super::config::host_of;
use super::connection::Transport;
use super::socket::{Waitable, as_poll, connect_tcp, wait_for};

/// Whom to trust, and the name that the server must prove.
pub fn settings(config: &Config) -> io::Result<(Arc<ClientConfig>, ServerName<'static>)> {
    let invalid = |text: String| io::Error::new(io::ErrorKind::InvalidInput, text);
    let file = config.tls_ca.as_ref().ok_or_else(|| {
        invalid("sbes:// needs the PEM file of the authority that signed the server's certificate".into())
    })?;
    let mut roots = RootCertStore::empty();
    if roots.add_parsable_certificates(crate::credentials::certificates(file)?).0 == 0 {
        return Err(invalid(format!("{} holds no valid certificate", file.display())));
    }
    let builder = ClientConfig::builder_with_provider(crate::credentials::crypto_provider());
    let builder = builder.with_safe_default_protocol_versions().map_err(io::Error::other)?;
    let host = host_of(&config.address).unwrap_or_default().to_owned();
    let name = ServerName::try_from(host).map_err(|error| invalid(error.to_string()))?;
    Ok((Arc::new(builder.with_root_certificates(roots).with_no_client_auth()), name))
}

/// OpenSSL's defaults make certificates that only OpenSSL accepts, and rustls's error does not say why.
fn explain(error: rustls::Error) -> io::Error {
    let invalid = |text| io::Error::new(io::ErrorKind::InvalidData, text);
    match error {
        rustls::Error::InvalidCertificate(CertificateError::Other(_)) => invalid(format!(
            "{error}: the server's certificate needs a subjectAltName, and basicConstraints=CA:FALSE"
        )),
        error => invalid(error.to_string()),
    }
}

/// TLS for the blocking client. Unlike `rustls::Stream`, it reads while a write is stuck.
pub struct TlsSocket {
    socket: TcpStream,
    session: ClientConnection,
}

impl TlsSocket {
    pub fn connect(config: &Config) -> io::Result<Self> {
        let (settings, name) = settings(config)?;
        let session = ClientConnection::new(settings, name).map_err(io::Error::other)?;
        Ok(Self { socket: connect_tcp(config)?, session })
    }
}

impl Transport for TlsSocket {
    fn poll_send(&mut self, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        ready!(self.poll_flush(context))?;
        Poll::Ready(self.session.writer().write(bytes))
    }

    fn poll_flush(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        while self.session.wants_write() {
            ready!(as_poll(self.session.write_tls(&mut self.socket)))?;
        }
        Poll::Ready(Ok(()))
    }

    fn poll_receive(&mut self, context: &mut Context<'_>, room: &mut [u8]) -> Poll<io::Result<usize>> {
        loop {
            if let received @ Poll::Ready(_) = as_poll(self.session.reader().read(room)) {
                return received;
            }
            // The handshake writes too. A failure to write is for a sender to report.
            let _ = self.poll_flush(context);
            ready!(as_poll(self.session.read_tls(&mut self.socket)))?;
            self.session.process_new_packets().map_err(explain)?;
        }
    }

    fn socket(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl Waitable for TlsSocket {
    fn wait(&mut self, is_sending: bool, timeout: Option<Duration>) -> io::Result<bool> {
        wait_for(&self.socket, is_sending || self.session.wants_write(), timeout)
    }
}
