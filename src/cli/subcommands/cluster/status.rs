//! `zedline cluster status`. Roles come from etcd, and the logs' lengths from the nodes themselves.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::EtcdFlags;
use crate::client::{self, Client, Commands, Topic, Value};
use crate::cluster::{Member, View};
use crate::protocol::printable;

const NODE_TIMEOUT: Duration = Duration::from_secs(1);
const HEADINGS: [&str; 9] = ["SHARD", "SLOTS", "EPOCH", "NODE", "ROLE", "IN SYNC", "LAG", "RESP", "SBE"];

type Row = [String; HEADINGS.len()];

#[derive(clap::Args)]
pub struct Options {
    /// A file whose first line is the nodes' password
    #[arg(long, env = "ZEDLINE_PASSWORD_FILE", value_name = "FILE")]
    password_file: Option<PathBuf>,
    /// The PEM file of the authority that signed the nodes' certificates
    #[arg(long, env = "ZEDLINE_TLS_CA", value_name = "FILE")]
    tls_ca: Option<PathBuf>,
    #[command(flatten)]
    etcd: EtcdFlags,
}

pub fn run(options: &Options) -> Result<()> {
    let view = options.etcd.registry()?.view()?;
    let password = options.password_file.as_deref().map(crate::credentials::read_password).transpose()?;
    let sequence_of = |node: &Member| {
        let asked = ask_sequence(node, password.clone(), options.tls_ca.clone());
        asked.inspect_err(|error| eprintln!("cannot ask {} for its lag: {error:#}", node.sbe)).ok()
    };
    let mut rows = vec![HEADINGS.map(String::from)];
    rows.extend((0..view.config.shards).flat_map(|shard| rows_of(&view, shard, sequence_of)));
    let widths: Vec<usize> = (0..HEADINGS.len())
        .map(|column| rows.iter().map(|row| row[column].len()).fold(0, usize::max))
        .collect();
    for row in &rows {
        let line: String = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        writeln!(std::io::stdout(), "{}", line.trim_end())?;
    }
    Ok(())
}

fn rows_of(view: &View, index: u16, sequence_of: impl Fn(&Member) -> Option<u64>) -> Vec<Row> {
    let shard = &view.shards[usize::from(index)];
    let slots: Vec<_> =
        view.config.ranges_of(index).map(|range| format!("{}-{}", range.first, range.last)).collect();
    let row = |id: &str, role: &str, lag: &str, node: Option<&Member>| {
        let in_sync = if shard.state.in_sync.contains(id) { "yes" } else { "no" };
        let (resp, sbe) = (node.and_then(|node| node.resp.as_deref()), node.map(|node| node.sbe.as_str()));
        let (index, slots, epoch) = (index.to_string(), slots.join(","), shard.state.epoch.to_string());
        let cells = [
            &index,
            &slots,
            &epoch,
            id.get(..8).unwrap_or(id),
            role,
            in_sync,
            lag,
            resp.unwrap_or("-"),
            sbe.unwrap_or("-"),
        ];
        cells.map(|cell| printable(cell.as_bytes()))
    };
    let primary = shard.primary();
    let mut rows = vec![
        primary.map_or(row("-", "no primary", "-", None), |node| row(&node.id, "primary", "-", primary)),
    ];
    // Asked first, so that what is written meanwhile does not count as lag.
    let latest = primary.and_then(&sequence_of);
    let is_replica = |id: &str| primary.is_none_or(|primary| primary.id != id);
    for (node, _) in view.nodes.values().filter(|(node, _)| node.shard == index && is_replica(&node.id)) {
        let lag = latest.and_then(|latest| Some(latest.saturating_sub(sequence_of(node)?).to_string()));
        rows.push(row(&node.id, "replica", lag.as_deref().unwrap_or("?"), Some(node)));
    }
    let absent = shard.state.in_sync.iter().filter(|id| !view.nodes.contains_key(*id));
    rows.extend(
        absent.map(|id| row(id, "down", "?", shard.state.primary.as_ref().filter(|node| node.id == *id))),
    );
    rows
}

/// The last record in a node's log.
fn ask_sequence(node: &Member, password: Option<String>, tls_ca: Option<PathBuf>) -> Result<u64> {
    let mut config =
        client::Config::new(&format!("{}://{}", if node.tls { "sbes" } else { "sbe" }, node.sbe))?;
    (config.password, config.tls_ca) = (password, tls_ca);
    (config.connect_timeout, config.timeout) = (NODE_TIMEOUT, Some(NODE_TIMEOUT));
    let Value::Text(info) = Client::with_config(&config)?.operate(Topic::Info, &["replication"])? else {
        bail!("its INFO is not a text");
    };
    let sequence = info.lines().find_map(|line| line.strip_prefix("master_repl_offset:")?.parse().ok());
    sequence.context("it is not in a cluster")
}
