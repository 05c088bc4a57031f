//! The flags that name a cluster, and a node's place in it.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use bytesize::ByteSize;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct EtcdOptions {
    /// The etcd that coordinates the cluster: http://HOST:PORT or https://…, several separated by commas
    #[arg(long, env = "ZEDLINE_ETCD", value_name = "URL", value_delimiter = ',', value_parser = parse_url, requires = "cluster")]
    pub(super) etcd: Vec<String>,
    /// The cluster's name
    #[arg(long, env = "ZEDLINE_CLUSTER", value_name = "NAME", value_parser = parse_name, requires = "etcd")]
    pub(super) cluster: Option<String>,
    /// The PEM file of the authority that signed etcd's certificates
    #[arg(long, env = "ZEDLINE_ETCD_CA", value_name = "FILE")]
    pub(super) etcd_ca: Option<PathBuf>,
    /// The PEM file of a certificate to show to etcd
    #[arg(long, env = "ZEDLINE_ETCD_CERT", value_name = "FILE", requires = "etcd_key")]
    pub(super) etcd_cert: Option<PathBuf>,
    /// The PEM file of that certificate's private key
    #[arg(long, env = "ZEDLINE_ETCD_KEY", value_name = "FILE", requires = "etcd_cert")]
    pub(super) etcd_key: Option<PathBuf>,
}

#[derive(Clone, Debug, clap::Args)]
pub struct ClusterOptions {
    #[command(flatten)]
    pub(super) etcd: EtcdOptions,
    /// The shard that this node holds, from 0
    #[arg(long, env = "ZEDLINE_SHARD", value_name = "N", requires = "cluster")]
    pub(super) shard: Option<u16>,
    /// Where Redis clients reach this node [default: --resp]
    #[arg(long, env = "ZEDLINE_ADVERTISE_RESP", value_name = "HOST:PORT", value_parser = parse_address)]
    pub(super) advertise_resp: Option<String>,
    /// Where SBE clients and replicas reach this node [default: --sbe]
    #[arg(long, env = "ZEDLINE_ADVERTISE_SBE", value_name = "HOST:PORT", value_parser = parse_address)]
    pub(super) advertise_sbe: Option<String>,
    /// The PEM file of the authority that signed the other nodes' certificates [default: --tls-cert]
    #[arg(long, env = "ZEDLINE_TLS_CA", value_name = "FILE")]
    pub(super) tls_ca: Option<PathBuf>,
    /// How much of the latest log to keep in memory, so that a replica can resume without a snapshot
    #[arg(long, env = "ZEDLINE_REPLICATION_BACKLOG", value_name = "SIZE", default_value = "32MiB")]
    pub(super) replication_backlog: ByteSize,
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

fn parse_url(text: &str) -> Result<String, &'static str> {
    let is_url = text.starts_with("http://") || text.starts_with("https://");
    is_url.then(|| text.trim_end_matches('/').to_owned()).ok_or("give http://HOST:PORT or https://HOST:PORT")
}

fn is_word(text: &str, marks: &str) -> bool {
    !text.is_empty() && text.chars().all(|letter| letter.is_ascii_alphanumeric() || marks.contains(letter))
}

fn parse_name(text: &str) -> Result<String, &'static str> {
    is_word(text, "._-").then(|| text.to_owned()).ok_or("use letters, digits, '.', '_' and '-'")
}

fn parse_address(text: &str) -> Result<String, &'static str> {
    let is_valid = |&(host, port): &(&str, &str)| is_word(host, "._-[:]") && port.parse::<u16>().is_ok();
    text.rsplit_once(':').filter(is_valid).map(|_| text.to_owned()).ok_or("give HOST:PORT")
}
