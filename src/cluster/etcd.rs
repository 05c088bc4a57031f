//! The few calls of etcd's JSON gateway that a cluster needs. They block.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use rustls::sign::CertifiedKey;
use serde_json::{Value, json};
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};

use super::{EtcdOptions, Stamp};
use crate::credentials;
use crate::protocol::printable;

const CALL_TIMEOUT: Duration = Duration::from_secs(2);
/// Short enough to try another endpoint before the lease runs out.
const LEASE_TIMEOUT: Duration = Duration::from_millis(900);
/// A watch is silent while nothing changes, so a dead one can only be replaced, not noticed.
const WATCH_LIFETIME: Duration = Duration::from_secs(60);

pub struct Entry {
    pub key: String,
    pub value: Vec<u8>,
    pub stamp: Stamp,
}

/// A change to one key, which takes place only if the key is still as it was seen.
pub struct Swap {
    pub key: String,
    pub seen: Stamp,
    pub change: Change,
}

pub enum Change {
    Keep,
    Put { value: Vec<u8>, lease: i64 },
    Delete,
}

pub struct Etcd {
    agent: ureq::Agent,
    endpoints: Vec<String>,
    /// The endpoint that answered last.
    preferred: AtomicUsize,
}

impl Etcd {
    pub fn new(options: &EtcdOptions) -> Result<Self> {
        let config = ureq::Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false);
        let agent = config.tls_config(tls_config(options)?).build().into();
        Ok(Self { agent, endpoints: options.endpoints.clone(), preferred: AtomicUsize::new(0) })
    }

    /// All keys under a prefix that ends in a slash, as of one moment after this call began.
    pub fn read(&self, prefix: &str) -> Result<Vec<Entry>> {
        let reply = self.call("kv/range", &range(prefix), CALL_TIMEOUT)?;
        let bytes = |field: &Value| BASE64_STANDARD.decode(field.as_str().unwrap_or_default());
        let entry = |pair: &Value| {
            let stamp = Stamp { revision: integer(&pair["mod_revision"]), lease: integer(&pair["lease"]) };
            Ok(Entry { key: String::from_utf8(bytes(&pair["key"])?)?, value: bytes(&pair["value"])?, stamp })
        };
        reply["kvs"].as_array().into_iter().flatten().map(entry).collect()
    }

    /// Makes all of the changes or none. Only `true` is certain: after anything else, an attempt whose
    /// answer was lost may have made them, or may yet, for as long as the keys stay as they were seen.
    pub fn swap(&self, swaps: &[Swap]) -> Result<bool> {
        let (mut compare, mut success) = (Vec::new(), Vec::new());
        for Swap { key, seen, change } in swaps {
            let (key, revision) = (BASE64_STANDARD.encode(key), seen.revision.to_string());
            compare.push(json!({"key": key, "target": "MOD", "result": "EQUAL", "mod_revision": revision}));
            success.extend(match change {
                Change::Keep => None,
                Change::Put { value, lease } => {
                    let (value, lease) = (BASE64_STANDARD.encode(value), lease.to_string());
                    Some(json!({"request_put": {"key": key, "value": value, "lease": lease}}))
                }
                Change::Delete => Some(json!({"request_delete_range": {"key": key}})),
            });
        }
        let reply = self.call("kv/txn", &json!({"compare": compare, "success": success}), CALL_TIMEOUT)?;
        Ok(reply["succeeded"] == true)
    }

    /// A new lease, which etcd may make longer than asked but never shorter.
    pub fn grant(&self, seconds: u32) -> Result<i64> {
        let reply = self.call("lease/grant", &json!({"TTL": seconds}), CALL_TIMEOUT)?;
        Some(integer(&reply["ID"])).filter(|&lease| lease != 0).context("etcd granted no lease")
    }

    /// Starts a lease's time afresh; `false` if it has expired.
    pub fn renew(&self, lease: i64) -> Result<bool> {
        let reply = self.call("lease/keepalive", &json!({"ID": lease.to_string()}), LEASE_TIMEOUT)?;
        Ok(integer(&reply.get("result").context("etcd did not renew the lease")?["TTL"]) > 0)
    }

    pub fn revoke(&self, lease: i64) -> Result<()> {
        self.call("lease/revoke", &json!({"ID": lease.to_string()}), LEASE_TIMEOUT).map(drop)
    }

    /// Calls `on_change` once the watch stands, and after changes under the prefix, until the watch ends.
    pub fn watch(&self, prefix: &str, on_change: impl Fn()) -> Result<()> {
        let request = json!({"create_request": range(prefix)});
        let body = self.post(self.preferred.load(Relaxed), "watch", &request, WATCH_LIFETIME)?;
        Ok(BufReader::new(body.into_reader()).lines().try_for_each(|line| line.map(|_| on_change()))?)
    }

    fn call(&self, path: &str, request: &Value, timeout: Duration) -> Result<Value> {
        let (first, count, mut failures) = (self.preferred.load(Relaxed), self.endpoints.len(), Vec::new());
        for endpoint in (first..first + count).map(|endpoint| endpoint % count) {
            let reply = self.post(endpoint, path, request, timeout);
            match reply.and_then(|mut body| parse_reply(&body.read_to_vec()?)) {
                Ok(reply) => {
                    self.preferred.store(endpoint, Relaxed);
                    return Ok(reply);
                }
                Err(error) => failures.push(format!("{}: {error:#}", self.endpoints[endpoint])),
            }
        }
        bail!("no answer from etcd ({})", failures.join("; "))
    }

    fn post(&self, endpoint: usize, path: &str, request: &Value, timeout: Duration) -> Result<ureq::Body> {
        let post = self.agent.post(format!("{}/v3/{path}", self.endpoints[endpoint]));
        let response = post.config().timeout_global(Some(timeout)).build().send(request.to_string())?;
        Ok(response.into_body())
    }
}

/// A stream's reply has its error inside, under a status of 200, so only the body tells.
fn parse_reply(body: &[u8]) -> Result<Value> {
    let reply: Value = serde_json::from_slice(body).unwrap_or_default();
    ensure!(reply.get("result").unwrap_or(&reply).get("header").is_some(), "{}", printable(body));
    Ok(reply)
}

fn range(prefix: &str) -> Value {
    let end = format!("{}0", prefix.trim_end_matches('/'));
    json!({"key": BASE64_STANDARD.encode(prefix), "range_end": BASE64_STANDARD.encode(end)})
}

/// The gateway writes 64-bit integers as strings, and leaves out zeros.
fn integer(field: &Value) -> i64 {
    field.as_str().and_then(|digits| digits.parse().ok()).unwrap_or(0)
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
    let private_key = PrivateKeyDer::from_pem_slice(&credentials::read(key)?)
        .with_context(|| format!("{} holds no private key in PEM without a passphrase", key.display()))?;
    CertifiedKey::from_der(credentials::certificates(chain)?, private_key, &credentials::crypto_provider())
        .map(drop)
        .context("--etcd-cert must start with the certificate of --etcd-key")
}

fn certificates(file: &Path) -> Result<Vec<Certificate<'static>>> {
    Ok(credentials::certificates(file)?.iter().map(|der| Certificate::from_der(der).to_owned()).collect())
}
