//! A connection in either protocol.

use anyhow::{Context, Result, bail};
use bumpalo::Bump;

use super::reply::{Gist, Last};
use super::resp;
use crate::client::{Client, Config, Pipeline};
use crate::gateway::{self, Words};

/// A server to measure.
pub enum Endpoint {
    /// Any server that speaks Redis's protocol.
    Resp {
        /// Its host and port.
        address: String,
        /// The user to log in as, if not `default`.
        user: Option<String>,
        /// That user's password.
        password: Option<String>,
    },
    /// Zedline, over any transport of its client.
    Sbe(Box<Config>),
}

impl Endpoint {
    pub(super) fn connect(&self) -> Result<Link> {
        match self {
            Self::Sbe(config) => {
                Ok(Link::Sbe(Box::new(Client::with_config(config).context("cannot connect")?)))
            }
            Self::Resp { address, user, password } => {
                let connection = resp::Connection::open(address);
                let mut link =
                    Link::Resp(connection.with_context(|| format!("cannot connect to {address}"))?);
                // Also makes sure that the server has accepted the connection before the clock starts.
                match (user, password) {
                    (None, None) => link.ask(&["PING"]),
                    (None, Some(password)) => link.ask(&["AUTH", password]),
                    (Some(user), _) => link.ask(&["AUTH", user, password.as_deref().unwrap_or_default()]),
                }?;
                Ok(link)
            }
        }
    }
}

pub enum Link {
    Resp(resp::Connection),
    Sbe(Box<Client>),
}

/// Requests that are ready to leave together.
pub enum Encoded {
    Resp(Vec<u8>),
    Sbe(Pipeline),
}

impl Encoded {
    pub fn push<'a>(&mut self, words: Words<'a>, scratch: &'a Bump) -> Result<()> {
        match self {
            Self::Resp(bytes) => resp::encode(words, bytes),
            Self::Sbe(pipeline) => _ = pipeline.push(gateway::parse(words, scratch).1?),
        }
        Ok(())
    }
}

impl Link {
    /// No requests yet, in this link's protocol.
    pub fn start_encoding(&self) -> Encoded {
        match self {
            Self::Resp(_) => Encoded::Resp(Vec::new()),
            Self::Sbe(_) => Encoded::Sbe(Pipeline::new()),
        }
    }

    #[inline]
    pub fn send(&mut self, encoded: &Encoded) -> Result<()> {
        match (self, encoded) {
            (Self::Resp(connection), Encoded::Resp(bytes)) => connection.send(bytes),
            (Self::Sbe(client), Encoded::Sbe(pipeline)) => {
                client.send_all(pipeline)?;
                Ok(client.flush()?)
            }
            _ => unreachable!("all links to one endpoint use the same protocol"),
        }
    }

    /// The next reply; an error reply is an error.
    #[inline]
    pub fn receive(&mut self, opens_transaction: bool) -> Result<Gist<'_>> {
        match self {
            Self::Resp(connection) => connection.receive(opens_transaction),
            Self::Sbe(client) => Ok(Gist::of(client.receive()?)),
        }
    }

    /// Runs a command, and returns the text that its reply ends with.
    pub fn ask(&mut self, words: &[&str]) -> Result<String> {
        let (bytes, scratch): (Vec<&[u8]>, _) =
            (words.iter().map(|word| word.as_bytes()).collect(), Bump::new());
        let mut encoded = self.start_encoding();
        encoded.push(&bytes, &scratch)?;
        self.send(&encoded)?;
        match self.receive(false).with_context(|| format!("{} failed", words[0]))?.last {
            Last::Text(text) => Ok(String::from_utf8_lossy(text).into_owned()),
            _ => bail!("the reply to {} is not text", words[0]),
        }
    }

    /// All the CPU time that the server has used, if it tells.
    pub fn server_cpu_seconds(&mut self) -> Option<f64> {
        let info = self.ask(&["INFO", "cpu"]).ok()?;
        let field = |name| info.lines().find_map(|line| line.strip_prefix(name)?.parse::<f64>().ok());
        Some(field("used_cpu_sys:")? + field("used_cpu_user:")?)
    }
}
