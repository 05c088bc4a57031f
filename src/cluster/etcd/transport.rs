//! Gets a request to whichever member of etcd answers.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::channel;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rustls::sign::CertifiedKey;
use serde_json::Value;
use ureq::http::{Response, StatusCode};
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};
use ureq::{Agent, Body};

use crate::cluster::EtcdOptions;
use crate::credentials;
use crate::protocol::printable;

/// Far longer than a healthy member takes, and far shorter than a lease.
const HEAD_START: Duration = Duration::from_millis(250);
const MAX_REPLY_BYTES: u64 = 256 << 20;
/// gRPC's status for a service that cannot be reached.
const UNAVAILABLE: u64 = 14;

/// When a call is also sent to the next member, if the earlier ones have not answered.
#[derive(Clone, Copy)]
pub enum Asking {
    /// After a head start. The first answer counts, so repeating the request must do no harm.
    Eagerly,
    /// After the whole time-out.
    InTurn,
}

/// etcd's NOSPACE alarm, under which it reads, deletes and renews leases, but stores nothing.
#[derive(Debug)]
pub struct Full;

impl std::fmt::Display for Full {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(
            "etcd is full (NOSPACE), so no node can join or take over: compact and defragment it, and run \
             `etcdctl alarm disarm`",
        )
    }
}

impl std::error::Error for Full {}

pub struct Transport {
    agent: Agent,
    endpoints: Vec<String>,
    /// The endpoint that answered last.
    preferred: AtomicUsize,
}

impl Transport {
    pub fn new(options: &EtcdOptions) -> Result<Self> {
        let config = Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false);
        let agent = config.tls_config(tls_config(options)?).build().into();
        Ok(Self { agent, endpoints: options.endpoints.clone(), preferred: AtomicUsize::new(0) })
    }

    pub fn preferred(&self) -> usize {
        self.preferred.load(Relaxed)
    }

    /// The first answer of any member.
    pub fn call(&self, path: &str, request: &Value, timeout: Duration, asking: Asking) -> Result<Value> {
        let (first, count) = (self.preferred(), self.endpoints.len());
        let mut unasked = (first..first + count).map(|endpoint| endpoint % count);
        let ((sender, outcomes), mut failures) = (channel(), Vec::new());
        while failures.len() < count {
            if let Some(endpoint) = unasked.next() {
                let (agent, url, body) = (self.agent.clone(), self.url(endpoint, path), request.to_string());
                let sender = sender.clone();
                let ask = move || {
                    let reply = post(&agent, &url, body, timeout).and_then(|reply| parse_reply(&url, reply));
                    let _ = sender.send((endpoint, reply));
                };
                std::thread::Builder::new().name("etcd".into()).spawn(ask)?;
            }
            let outcome = match asking {
                Asking::Eagerly if unasked.len() > 0 => outcomes.recv_timeout(HEAD_START).ok(),
                _ => Some(outcomes.recv()?),
            };
            match outcome {
                None => {}
                Some((endpoint, Ok(reply))) => {
                    self.preferred.store(endpoint, Relaxed);
                    return Ok(reply);
                }
                Some((_, Err(error))) if error.is::<Full>() => return Err(error),
                Some((endpoint, Err(error))) => {
                    failures.push(format!("{}: {error:#}", self.endpoints[endpoint]))
                }
            }
        }
        bail!("no answer from etcd ({})", failures.join("; "))
    }

    /// A stream of replies from the member that answered last.
    pub fn open(&self, path: &str, request: &Value, lifetime: Duration) -> Result<Body> {
        Ok(post(&self.agent, &self.url(self.preferred(), path), request.to_string(), lifetime)?.into_body())
    }

    fn url(&self, endpoint: usize, path: &str) -> String {
        format!("{}/v3/{path}", self.endpoints[endpoint])
    }
}

fn post(agent: &Agent, url: &str, body: String, timeout: Duration) -> Result<Response<Body>> {
    Ok(agent.post(url).config().timeout_global(Some(timeout)).build().send(body)?)
}

/// A stream's reply has its error inside, under a status of 200, so only the body tells.
fn parse_reply(url: &str, mut response: Response<Body>) -> Result<Value> {
    ensure!(
        response.status() != StatusCode::NOT_FOUND || response.body().mime_type() == Some("application/json"),
        "it has no JSON gateway; etcd 3.4 with a config file needs `enable-grpc-gateway: true` in it"
    );
    let body = response.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec()?;
    let reply: Value = serde_json::from_slice(&body).unwrap_or_default();
    if reply.get("result").unwrap_or(&reply).get("header").is_some() {
        return Ok(reply);
    }
    let text = reply["message"].as_str().map_or(&body[..], str::as_bytes);
    let text = printable(text);
    ensure!(!text.contains("database space exceeded"), Full);
    let is_gateway_locked_out =
        url.starts_with("https:") && reply["code"] == UNAVAILABLE && !text.starts_with("etcdserver:");
    ensure!(
        !is_gateway_locked_out,
        "{text}; etcd's gateway logs in to etcd with etcd's own certificate, so with client certificates \
         that one needs the extended key usage clientAuth too"
    );
    bail!("{text}")
}

fn tls_config(options: &EtcdOptions) -> Result<TlsConfig> {
    let mut config =
        TlsConfig::builder().unversioned_rustls_crypto_provider(crate::credentials::crypto_provider());
    match &options.authority {
        Some(file) => config = config.root_certs(RootCerts::new_with_certs(&certificates(file)?)),
        None => {
            ensure!(options.endpoints.iter().all(|url| url.starts_with("http:")), "https needs --etcd-ca")
        }
    }
    if let Some((chain, key)) = &options.certificate_and_key {
        ensure_pair(chain, key)?;
        let key = PrivateKey::from_pem(&credentials::read(key)?)?;
        config = config.client_cert(Some(ClientCert::new_with_certs(&certificates(chain)?, key)));
    }
    Ok(config.build())
}

/// ureq panics at its first connection on a key that it cannot use with the certificate.
fn ensure_pair(chain: &Path, key: &Path) -> Result<()> {
    let private_key = credentials::private_key(key)?;
    CertifiedKey::from_der(credentials::certificates(chain)?, private_key, &credentials::crypto_provider())
        .map(drop)
        .context("--etcd-cert must start with the certificate of --etcd-key")
}

fn certificates(file: &Path) -> Result<Vec<Certificate<'static>>> {
    Ok(credentials::certificates(file)?.iter().map(|der| Certificate::from_der(der).to_owned()).collect())
}
