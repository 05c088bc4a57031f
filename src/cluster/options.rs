//! What names a cluster, and a node's place in it.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Result, ensure};

/// A cluster, and the etcd that coordinates it. The files hold PEM.
pub struct EtcdOptions {
    pub endpoints: Vec<String>,
    pub cluster: String,
    /// Who signed etcd's certificates.
    pub authority: Option<PathBuf>,
    /// The client certificate for etcd, and its private key.
    pub certificate_and_key: Option<(PathBuf, PathBuf)>,
}

pub struct NodeOptions {
    pub etcd: EtcdOptions,
    pub shard: u16,
    /// Where others reach this node, if not where it listens.
    pub advertise_resp: Option<String>,
    pub advertise_sbe: Option<String>,
    /// The password that all nodes share.
    pub password: Option<String>,
    /// Who signed the nodes' certificates, if they speak TLS.
    pub tls_authority: Option<PathBuf>,
    /// How much of the latest log to keep for replicas.
    pub backlog_bytes: u64,
    pub is_never_promoted: bool,
    /// Whether, as a replica, it answers reads on connections that have not sent READONLY.
    pub serves_stale_reads: bool,
}

/// The address to tell others for a port, unless the port is off.
pub fn advertised(chosen: &Option<String>, bound: Option<SocketAddr>, flag: &str) -> Result<Option<String>> {
    let Some(bound) = bound else { return Ok(None) };
    ensure!(
        chosen.is_some() || !bound.ip().is_unspecified(),
        "nobody can connect to {bound}: say where this node is with {flag} HOST:PORT"
    );
    Ok(Some(chosen.clone().unwrap_or_else(|| bound.to_string())))
}
