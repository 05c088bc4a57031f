//! INFO. Every figure is worked out when it is asked for, and those that Zedline does not have are left out.

use std::fmt::Write;

use super::{is, process};
use crate::gateway::{COMMANDS, Words};
use crate::memory::allocated_bytes;
use crate::service::handshake::REDIS_VERSION;
use crate::service::session::Session;
use crate::service::{CommandStats, Service};

/// How many keys the average time to live is estimated from.
const TTL_SAMPLE: u64 = 256;

pub type Fields = Vec<(String, String)>;
type Section = fn(&Service, Option<&Session>) -> Fields;

macro_rules! fields {
    ($($name:ident: $value:expr),* $(,)?) => {
        vec![$((stringify!($name).to_owned(), $value.to_string())),*]
    };
}

const SECTIONS: &[(&str, Section)] = &[
    ("Server", |service, _| server(service)),
    ("Clients", clients),
    ("Memory", |service, _| memory(service)),
    ("Persistence", |service, _| persistence(service)),
    ("Stats", |service, _| totals(service)),
    ("Replication", |service, _| service.replication_info()),
    ("CPU", |_, _| cpu()),
    ("Commandstats", |service, _| commands(service)),
    ("Errorstats", |service, _| errors(service)),
    ("Cluster", |service, _| fields!(cluster_enabled: u8::from(service.is_clustered()))),
    ("Keyspace", |service, _| keyspace(service)),
];

impl Service {
    pub(super) fn info(&self, asking: Option<&Session>, wanted: Words<'_>) -> String {
        let names = |name| wanted.iter().any(|word| is(word, name));
        let (all, default) = (names("all") || names("everything"), wanted.is_empty() || names("default"));
        let chosen =
            SECTIONS.iter().filter(|&&(title, _)| all || names(title) || default && title != "Commandstats");
        let sections = chosen.map(|(title, section)| {
            section(self, asking).iter().fold(format!("# {title}\r\n"), |mut text, (name, value)| {
                let _ = write!(text, "{name}:{}\r\n", value.replace(char::is_control, " "));
                text
            })
        });
        sections.collect::<Vec<_>>().join("\r\n")
    }

    /// The commands that have been used, by name.
    pub(super) fn used_commands(&self) -> impl Iterator<Item = (&'static str, &CommandStats)> {
        let all = COMMANDS.iter().map(|command| command.name).zip(&self.stats.commands);
        all.filter(|(_, stats)| stats.calls + stats.rejected > 0)
    }
}

fn server(service: &Service) -> Fields {
    let uptime_seconds = (service.now_ms - service.stats.started_ms).max(0) / 1000;
    let [resp_port, sbe_port] = [service.settings.resp_address, service.settings.sbe_address]
        .map(|address| address.map_or(0, |address| address.port()));
    fields! {
        redis_version: REDIS_VERSION,
        zedline_version: crate::VERSION,
        redis_mode: service.mode_and_role().0,
        os: process::platform(),
        arch_bits: usize::BITS,
        process_id: std::process::id(),
        run_id: service.stats.run_id,
        tcp_port: resp_port,
        sbe_port: sbe_port,
        server_time_usec: service.now_ms * 1000,
        uptime_in_seconds: uptime_seconds,
        uptime_in_days: uptime_seconds / 86_400,
    }
}

pub fn clients(service: &Service, asking: Option<&Session>) -> Fields {
    let count = |test: fn(&Session) -> bool| service.clients(asking).filter(|client| test(client)).count();
    fields! {
        connected_clients: service.client_count(),
        maxclients: service.settings.max_clients,
        blocked_clients: count(|client| client.wait.is_some()),
        watching_clients: count(|client| !client.watched.is_empty()),
        total_watched_keys: service.watched.len(),
    }
}

pub fn memory(service: &Service) -> Fields {
    let (used, limit) = (allocated_bytes(), service.settings.max_memory_bytes);
    let mut fields = fields! {
        used_memory: used,
        used_memory_human: human(used),
        maxmemory: limit,
        maxmemory_human: human(limit),
        maxmemory_policy: "noeviction",
        used_memory_lua: service.scripts.memory_bytes(),
        number_of_cached_scripts: service.scripts.len(),
        mem_clients_normal: service.sessions.buffered_bytes,
    };
    if let Some(resident) = process::resident_bytes() {
        fields.extend(fields! {
            used_memory_rss: resident,
            used_memory_rss_human: human(resident),
            mem_fragmentation_ratio: format!("{:.2}", resident as f64 / used.max(1) as f64),
        });
    }
    fields
}

/// A size as Redis abbreviates it.
fn human(bytes: usize) -> String {
    match (bytes.max(1).ilog2() / 10).min(5) {
        0 => format!("{bytes}B"),
        power => format!(
            "{:.2}{}",
            bytes as f64 / 1024f64.powi(power as i32),
            char::from(b" KMGTP"[power as usize])
        ),
    }
}

pub fn persistence(service: &Service) -> Fields {
    service.persistence_info().into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

pub fn totals(service: &Service) -> Fields {
    let (stats, keyspace) = (&service.stats, &service.engine.keyspace.stats);
    fields! {
        total_connections_received: stats.connections_received,
        total_commands_processed: stats.commands.iter().map(|command| command.calls).sum::<u64>(),
        total_net_input_bytes: stats.net_input_bytes,
        total_net_output_bytes: stats.net_output_bytes,
        rejected_connections: stats.rejected_connections,
        expired_keys: keyspace.expired,
        evicted_keys: 0,
        evicted_clients: stats.evicted_clients,
        keyspace_hits: keyspace.hits.get(),
        keyspace_misses: keyspace.misses.get(),
        total_error_replies: stats.errors,
    }
}

pub fn cpu() -> Fields {
    let [system, user] = process::system_and_user_time().map(|time| format!("{:.6}", time.as_secs_f64()));
    fields!(used_cpu_sys: system, used_cpu_user: user)
}

fn commands(service: &Service) -> Fields {
    let lines = service.used_commands().map(|(name, &CommandStats { calls, nanoseconds, rejected, failed })| {
        let (usec, mean) = (nanoseconds / 1000, nanoseconds as f64 / 1000.0 / calls.max(1) as f64);
        let figures = format!("calls={calls},usec={usec},usec_per_call={mean:.2},rejected_calls={rejected},failed_calls={failed}");
        (format!("cmdstat_{name}"), figures)
    });
    lines.collect()
}

fn errors(service: &Service) -> Fields {
    let counts = service.stats.errors_by_code.iter();
    counts.map(|(code, count)| (format!("errorstat_{code}"), format!("count={count}"))).collect()
}

fn keyspace(service: &Service) -> Fields {
    let (keyspace, now_ms) = (&service.engine.keyspace, service.now_ms);
    if keyspace.is_empty() {
        return Vec::new();
    }
    let mut ttls_ms = Vec::new();
    keyspace.scan(0, TTL_SAMPLE, now_ms, |record| {
        ttls_ms.extend(record.expiry().map(|at_ms| i128::from(at_ms - now_ms)))
    });
    let average_ms = ttls_ms.iter().sum::<i128>() / ttls_ms.len().max(1) as i128;
    fields!(db0: format!("keys={},expires={},avg_ttl={average_ms}", keyspace.len(), keyspace.expiring_len()))
}
