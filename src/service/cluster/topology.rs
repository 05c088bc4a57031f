//! ROLE and SENTINEL, by which clients that know nothing of clusters find the primary. Every node of a cluster
//! with one shard answers as a sentinel would, with the cluster's name for the master's.

use super::describe::offset_of;
use super::view::{Member, View};
use super::{Node, Placement};
use crate::protocol::{Error, Value, printable};

impl Placement {
    /// ROLE. Offsets count log records.
    pub fn role(&self, sequence: u64) -> Value {
        let Some(node) = &self.0 else {
            return Value::Array(vec!["master".into(), Value::Integer(0), Value::Array(Vec::new())]);
        };
        let offset = Value::Integer(offset_of(sequence) as i64);
        if node.leads() {
            let replica = |(member, held): (&Member, Option<u64>)| {
                let ((host, port), offset) = (member.host_and_port(), offset_of(held?));
                Some(Value::Array(vec![host.into(), text(port), text(offset)]))
            };
            let replicas = node.followers().filter_map(replica).collect();
            return Value::Array(vec!["master".into(), offset, Value::Array(replicas)]);
        }
        let primary = node.view.shard(node.shard).state.primary.as_ref();
        let (host, port) = primary.map_or(("?", 0), Member::host_and_port);
        let link = if node.contact.has_primary { "connected" } else { "connect" };
        Value::Array(vec!["slave".into(), host.into(), usize::from(port).into(), link.into(), offset])
    }

    /// SENTINEL.
    pub fn sentinel(&self, arguments: &[&[u8]]) -> Result<Value, Error> {
        let node = self.0.as_deref().filter(|node| !node.view.config.is_sharded()).ok_or_else(|| {
            Error::invalid("SENTINEL is answered only by the nodes of a cluster with one shard")
        })?;
        let (name, rest) = arguments.split_first().ok_or_else(|| Error::arity("sentinel"))?;
        let is_ours = |name: &[u8]| name == node.view.config.name.as_bytes();
        let unknown = || Error::invalid("No such master with that name");
        Ok(match (printable(name).to_ascii_lowercase().as_str(), rest) {
            ("get-master-addr-by-name", [name]) => match node.master().filter(|_| is_ours(name)) {
                Some((master, true)) => {
                    let (host, port) = master.host_and_port();
                    Value::Array(vec![host.into(), text(port)])
                }
                _ => Value::Nil,
            },
            ("masters", []) => Value::Array(node.describe_master().into_iter().collect()),
            ("master" | "replicas" | "slaves" | "sentinels", [name]) if !is_ours(name) => {
                return Err(unknown());
            }
            ("master", [_]) => node.describe_master().ok_or_else(unknown)?,
            ("replicas" | "slaves", [_]) => node.describe_replicas(),
            ("sentinels", [_]) => {
                Value::Array(node.sentinels().map(|it| describe(it, &it.id, "sentinel", [])).collect())
            }
            ("myid", []) => node.member.id.as_str().into(),
            _ => {
                let advice = "Try GET-MASTER-ADDR-BY-NAME, MASTER, REPLICAS or SENTINELS with the cluster's \
                              name, MASTERS or MYID; `zedline cluster` makes changes.";
                let name = printable(name);
                return Err(Error::invalid(format!(
                    "unknown subcommand or wrong number of arguments for '{name}'. {advice}"
                )));
            }
        })
    }
}

impl Node {
    /// What a sentinel publishes on `+switch-master`, if the primary is not where it was.
    pub(super) fn switch_since(&self, earlier: &View) -> Option<String> {
        let [old, new] = [earlier, &self.view].map(|view| view.shard(0).state.primary.as_ref());
        let (old, new) = (old?.host_and_port(), new?.host_and_port());
        (old != new && !self.view.config.is_sharded())
            .then(|| format!("{} {} {} {} {}", self.view.config.name, old.0, old.1, new.0, new.1))
    }

    /// The latest primary, and whether this node knows it to be up.
    fn master(&self) -> Option<(&Member, bool)> {
        let master = self.view.shard(0).state.primary.as_ref().filter(|member| member.resp.is_some())?;
        let is_up = self.shard == 0 && self.leads() || self.is_current() && self.primary_of(0).is_some();
        Some((master, is_up))
    }

    fn sentinels(&self) -> impl Iterator<Item = &Member> {
        self.view.members(0).filter(|member| member.resp.is_some() && member.id != self.member.id)
    }

    /// Sentinel's clients send no READONLY, so only the replicas that do not need it are of use to them.
    fn readable_replicas(&self) -> impl Iterator<Item = (&Member, bool)> {
        self.view.replicas(0).filter(|(member, _)| member.resp.is_some() && member.serves_stale_reads)
    }

    fn describe_master(&self) -> Option<Value> {
        let (master, is_up) = self.master()?;
        let fields = [
            ("role-reported", "master".into()),
            ("config-epoch", text(self.view.shard(0).state.epoch)),
            ("num-slaves", text(self.readable_replicas().count())),
            ("num-other-sentinels", text(self.sentinels().count())),
            ("quorum", text(1)),
        ];
        Some(describe(master, &self.view.config.name, if is_up { "master" } else { "s_down,master" }, fields))
    }

    fn describe_replicas(&self) -> Value {
        let (master_host, master_port) = self.master().map_or(("?", 0), |(master, _)| master.host_and_port());
        let replica = |(member, is_in_sync): (&Member, bool)| {
            let fields = [
                ("role-reported", "slave".into()),
                ("master-link-status", if is_in_sync { "ok" } else { "err" }.into()),
                ("master-host", master_host.into()),
                ("master-port", text(master_port)),
                ("slave-priority", text(100)),
            ];
            let name = member.resp.as_deref().unwrap_or_default();
            describe(member, name, if is_in_sync { "slave" } else { "s_down,slave" }, fields)
        };
        Value::Array(self.readable_replicas().map(replica).collect())
    }
}

/// An instance, as a sentinel lists it.
fn describe<const N: usize>(member: &Member, name: &str, flags: &str, more: [(&str, Value); N]) -> Value {
    let (host, port) = member.host_and_port();
    let fields = [
        ("name", name.into()),
        ("ip", host.into()),
        ("port", text(port)),
        ("runid", member.id.as_str().into()),
        ("flags", flags.into()),
    ];
    Value::map(fields.into_iter().chain(more))
}

/// These replies have their numbers as strings.
fn text(number: impl ToString) -> Value {
    number.to_string().as_str().into()
}
