use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;

use super::{Error, Result};
use crate::protocol::{Control, Request};

/// Where and how to connect.
///
/// ```
/// let mut config = zedline::client::Config::new("sbe://127.0.0.1:7379")?;
/// config.password = Some("correct horse".to_owned());
/// assert!(zedline::client::Config::new("127.0.0.1:7379").is_err());
/// # Ok::<(), zedline::client::Error>(())
/// ```
#[derive(Clone)]
pub struct Config {
    pub(super) scheme: Scheme,
    /// `HOST:PORT`, or a path.
    pub(super) address: String,
    /// The server's password.
    pub password: Option<String>,
    /// The PEM file of the authority that signed the server's certificate. `sbes://` needs it, and
    /// `sbe://` refuses it.
    pub tls_ca: Option<PathBuf>,
    /// The connection's name in `CLIENT LIST`.
    pub name: String,
    /// How long connecting and authenticating may each take: 10 seconds at first.
    pub connect_timeout: Duration,
    /// How long a client waits for a silent server before it closes the connection: for ever at first.
    /// It does not cut short a blocking pop, or the wait for a push.
    pub timeout: Option<Duration>,
    /// How long a ring client spins for a reply before it sleeps: 100 microseconds at first.
    pub spin: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scheme {
    Tcp,
    #[cfg(feature = "tls")]
    Tls,
    Unix,
    #[cfg(target_os = "linux")]
    Ring,
}

const SCHEMES: &[(&str, Scheme)] = &[
    ("sbe://", Scheme::Tcp),
    #[cfg(feature = "tls")]
    ("sbes://", Scheme::Tls),
    ("unix:", Scheme::Unix),
    #[cfg(target_os = "linux")]
    ("ring:", Scheme::Ring),
];

impl Config {
    /// Parses `sbe://HOST:PORT`, `sbes://HOST:PORT` (feature `tls`), `unix:PATH` or `ring:PATH` (Linux).
    pub fn new(url: &str) -> Result<Self> {
        let parsed = SCHEMES.iter().find_map(|&(prefix, scheme)| {
            let address = url.strip_prefix(prefix)?;
            let is_valid =
                if prefix.ends_with("//") { host_of(address).is_some() } else { !address.is_empty() };
            is_valid.then(|| (scheme, address.to_owned()))
        });
        // The URL is not quoted, in case someone put a password in it.
        let (scheme, address) = parsed.ok_or_else(|| {
            let form = |(prefix, _): &(&str, _)| {
                format!("{prefix}{}", if prefix.ends_with("//") { "HOST:PORT" } else { "PATH" })
            };
            let forms: Vec<_> = SCHEMES.iter().map(form).collect();
            Error::io(ErrorKind::InvalidInput, format!("the URL must be one of {}", forms.join(", ")))
        })?;
        Ok(Self {
            scheme,
            address,
            password: None,
            tls_ca: None,
            name: String::new(),
            connect_timeout: Duration::from_secs(10),
            timeout: None,
            spin: Duration::from_micros(100),
        })
    }

    /// The same settings for the server at `HOST:PORT`, with TLS if these have it.
    pub fn redirected(&self, address: &str) -> Self {
        let scheme = match self.scheme {
            #[cfg(feature = "tls")]
            Scheme::Tls => Scheme::Tls,
            _ => Scheme::Tcp,
        };
        Self { scheme, address: address.to_owned(), ..self.clone() }
    }

    /// Whoever names an authority counts on TLS, so the password must not leave without it.
    pub(super) fn check_encryption(&self) -> Result<()> {
        if self.scheme == Scheme::Tcp && self.tls_ca.is_some() {
            let text = "a TLS authority is given, but sbe:// is not encrypted: use sbes://";
            return Err(Error::io(ErrorKind::InvalidInput, text));
        }
        Ok(())
    }

    pub(super) fn password(&self) -> &[u8] {
        self.password.as_deref().unwrap_or_default().as_bytes()
    }

    pub(super) fn hello(&self) -> Request<'_> {
        let (password, client_name) = (self.password(), self.name.as_bytes());
        Request::Control(Control::Handshake { user: b"", password, client_name })
    }
}

/// The host of a valid `HOST:PORT`, without the brackets of an IPv6 address.
pub(super) fn host_of(address: &str) -> Option<&str> {
    let (host, port) = address.rsplit_once(':')?;
    let is_valid = port.parse::<u16>().is_ok() && !host.is_empty() && !host.contains(['@', '/']);
    is_valid.then(|| host.trim_matches(['[', ']']))
}

impl std::fmt::Debug for Config {
    /// Leaves out the password.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Config")
            .field("scheme", &self.scheme)
            .field("address", &self.address)
            .finish_non_exhaustive()
    }
}
