//! The source: where it is, how to log in, and what it says about itself.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use rustls::sign::{CertifiedKey, SingleCertAndKey};

use super::Follow;
use super::connection::{Connection, Outage, Tls};
use crate::client::{self, Config};
use crate::credentials;

const DEFAULT_PORT: u16 = 6379;
/// The message does not quote the URL, which may hold a password.
const BAD_URL: &str = "--follow takes redis://HOST:PORT or rediss://HOST:PORT, perhaps with USER:PASSWORD@ before \
                       the host and /DATABASE after the port";

pub struct Origin {
    /// `HOST:PORT`.
    address: String,
    tls: Option<Tls>,
    user: Option<Vec<u8>>,
    password: Option<Vec<u8>>,
    /// The database that the URL names.
    pub database: Option<u64>,
}

/// A primary's place in its replication stream.
#[derive(Clone)]
pub struct Position {
    /// The replication id. Offsets can be compared only under the same one.
    pub history: String,
    pub offset: u64,
}

impl Origin {
    pub fn new(options: &Follow) -> Result<Self> {
        let (scheme, rest) = options.url.as_deref().and_then(|url| url.split_once("://")).context(BAD_URL)?;
        let (login, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
        let (user, password) = login.split_once(':').unwrap_or(("", login));
        let (host, database) = rest.split_once('/').unwrap_or((rest, ""));
        let has_port = host.contains(':') && !host.ends_with(']');
        let address = if has_port { host.to_owned() } else { format!("{host}:{DEFAULT_PORT}") };
        let mut config = Config::new(&format!("sbes://{address}")).ok().context(BAD_URL)?;
        config.tls_ca = options.source_tls_ca.clone();
        let tls = match (scheme, &config.tls_ca) {
            ("redis" | "valkey", None) => None,
            ("rediss" | "valkeys", Some(_)) => Some(tls_settings(&config, options)?),
            ("redis" | "valkey", Some(_)) => {
                bail!("--source-tls-ca is given, but {scheme}:// is not encrypted: use rediss://")
            }
            ("rediss" | "valkeys", None) => {
                bail!("{scheme}:// needs --source-tls-ca, the authority that signed the source's certificate")
            }
            _ => bail!(BAD_URL),
        };
        let stated_password = options.source_password_file.as_deref().map(credentials::read_password);
        let in_url =
            |part: &str| (!part.is_empty()).then(|| percent_decode(part).context(BAD_URL)).transpose();
        let user = options.source_user.clone().map(String::into_bytes).or(in_url(user)?);
        let password = stated_password.transpose()?.map(String::into_bytes).or(in_url(password)?);
        let database = (!database.is_empty()).then(|| database.parse().ok().context(BAD_URL)).transpose()?;
        Ok(Self { address, tls, user, password, database })
    }

    /// Connects and logs in.
    pub fn connect(&self) -> Result<Connection> {
        let mut connection = Connection::open(&self.address, self.tls.as_ref())?;
        let password = self.password.as_deref().unwrap_or_default();
        let words: &[&[u8]] = match &self.user {
            Some(user) => &[b"AUTH", user, password],
            None if password.is_empty() => return Ok(connection),
            None => &[b"AUTH", password],
        };
        connection.call(words)?.map_err(|refusal| anyhow!("the source refuses the login: {refusal}"))?;
        Ok(connection)
    }

    /// Fails unless the source can be reached, and holds all of its data itself.
    pub fn check(&self) -> Result<()> {
        // Once a plain connection works, a later failure to connect is probably about TLS.
        Connection::open(&self.address, None)?;
        let connected = self.connect().and_then(|mut connection| {
            ensure!(
                field(&info(&mut connection, "cluster")?, "cluster_enabled") != Some("1"),
                "it is a node of a Redis Cluster, whose stream shows a key that moves to another shard as deleted: \
                 stop the writers, and import a dump of each primary"
            );
            position(&mut connection)
        });
        match connected {
            Err(error) if error.is::<Outage>() => Err(anyhow!(
                "{error}. {}",
                match self.tls {
                    Some(_) => "A source that asks for clients' certificates needs --source-tls-cert",
                    None => "A source that speaks TLS needs rediss://",
                }
            )),
            outcome => outcome.map(drop),
        }
    }
}

/// It leaves out the user and the password.
impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.address)
    }
}

/// How far the source has written. It fails for a replica, which cannot tell how far its primary has.
pub fn position(connection: &mut Connection) -> Result<Position> {
    let info = info(connection, "replication")?;
    ensure!(field(&info, "role") == Some("master"), "the source is not a primary: follow the primary itself");
    let offset = field(&info, "master_repl_offset").and_then(|offset| offset.parse().ok());
    let (history, offset) = field(&info, "master_replid")
        .zip(offset)
        .context("the source does not replicate as Valkey and Redis since version 4 do")?;
    Ok(Position { history: history.into(), offset })
}

fn info(connection: &mut Connection, section: &str) -> Result<String> {
    connection.call(&[b"INFO", section.as_bytes()])?.map_err(|refusal| {
        if refusal.starts_with("NOAUTH") {
            anyhow!("the source needs a password: add --source-password-file")
        } else {
            refused("INFO", &refusal)
        }
    })
}

pub fn refused(command: &str, refusal: &str) -> anyhow::Error {
    anyhow!(
        "the source refuses {command}: {refusal}. Its user needs +psync +replconf +info. If the source cannot have \
         replicas, stop its writers and import a dump"
    )
}

fn field<'a>(info: &'a str, name: &str) -> Option<&'a str> {
    info.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))
}

fn tls_settings(config: &Config, options: &Follow) -> Result<Tls> {
    let (mut settings, name) = client::tls::settings(config)?;
    if let (Some(chain_file), Some(key_file)) = (&options.source_tls_cert, &options.source_tls_key) {
        let identity = SingleCertAndKey::from(identity(chain_file, key_file)?);
        Arc::make_mut(&mut settings).client_auth_cert_resolver = Arc::new(identity);
    }
    Ok((settings, name))
}

fn identity(chain_file: &Path, key_file: &Path) -> Result<CertifiedKey> {
    let key = credentials::private_key(key_file)?;
    CertifiedKey::from_der(credentials::certificates(chain_file)?, key, &credentials::crypto_provider())
        .context("--source-tls-cert must start with the X.509 version 3 certificate of --source-tls-key")
}

fn percent_decode(text: &str) -> Option<Vec<u8>> {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend(rest.as_bytes());
    }
    Some(bytes)
}
