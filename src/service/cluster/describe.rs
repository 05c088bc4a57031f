//! The cluster as CLUSTER, INFO and the slot map tell it.

use super::routing::cluster_down;
use super::view::{Member, Shard, SlotRange, split_address};
use super::{Node, Placement, Role};
use crate::protocol::{Error, Reply, SlotHolder, Value, hash_slot, printable};
use crate::sbe::message::SlotMapReply;
use crate::service::Outcome;
use crate::wire::Replier;

/// A node, with its role in its shard.
struct Listed<'a> {
    member: &'a Member,
    shard: &'a Shard,
    is_primary: bool,
    is_ready: bool,
}

impl Listed<'_> {
    fn host_and_port(&self) -> Option<(&str, u16)> {
        self.member.resp.as_deref().map(split_address)
    }
}

impl Placement {
    /// The server's mode and role, as HELLO and INFO name them.
    pub fn mode_and_role(&self) -> (&'static str, &'static str) {
        let mode = if self.is_clustered() { "cluster" } else { "standalone" };
        (mode, if self.is_primary() { "master" } else { "replica" })
    }

    /// The fields of INFO's Replication section. Offsets count log records.
    pub fn replication_info(&self, sequence: u64) -> Vec<(String, String)> {
        let mut fields =
            vec![("role".to_owned(), if self.is_primary() { "master" } else { "slave" }.to_owned())];
        let mut add = |name: &str, value: &dyn ToString| fields.push((name.to_owned(), value.to_string()));
        let Some(placement) = &self.0 else {
            add("connected_slaves", &0);
            return fields;
        };
        let Node { view, contact, shard, cross_slot_use, .. } = &**placement;
        let (state, offset) = (&view.shard(*shard).state, offset_of(sequence));
        if !self.is_primary() {
            let (host, port) = state.primary.as_ref().map_or(("?", 0), Member::host_and_port);
            add("master_host", &host);
            add("master_port", &port);
            add("master_link_status", &if contact.has_primary { "up" } else { "down" });
            contact.link_error.iter().for_each(|error| add("master_link_error", error));
            add("slave_repl_offset", &offset);
        }
        add("connected_slaves", &placement.followers().count());
        for (index, (member, held)) in placement.followers().enumerate() {
            let ((host, port), stage) = (member.host_and_port(), held.map_or("send_bulk", |_| "online"));
            let (offset, in_sync) = (held.map_or(0, offset_of), u8::from(state.in_sync.contains(&member.id)));
            // Lettuce reads this line with a pattern that allows no underscore.
            add(
                &format!("slave{index}"),
                &format!("ip={host},port={port},state={stage},offset={offset},insync={in_sync}"),
            );
        }
        add("master_repl_offset", &offset);
        add("shard", shard);
        add("epoch", &state.epoch);
        add("in_sync", &u8::from(state.in_sync.contains(&placement.member.id)));
        add("synced_copies", &state.in_sync.len());
        add("shard_schema_version", &state.schema_version.max(1));
        add("etcd_link_status", &if contact.has_etcd { "up" } else { "down" });
        add("unrelayed_messages", &contact.unrelayed_messages);
        add("cross_slot_requests", &cross_slot_use.count);
        add("last_cross_slot_time", &(cross_slot_use.last_ms / 1000));
        fields
    }

    pub fn describe(&self, sequence: u64, arguments: &[&[u8]], reply: &mut Replier<'_>) -> Outcome {
        let placement = self.in_cluster()?;
        let (name, rest) = arguments.split_first().ok_or_else(|| Error::arity("cluster"))?;
        reply.value(&match (printable(name).to_ascii_lowercase().as_str(), rest) {
            ("keyslot", [key]) => usize::from(hash_slot(key)).into(),
            ("myid", []) => placement.member.id.as_str().into(),
            ("info", []) => Value::Text(placement.info()),
            ("slots", []) => placement.if_current()?.slots(),
            ("shards", []) => placement.if_current()?.shards(sequence),
            ("nodes", []) => Value::Text(placement.if_current()?.nodes()),
            (name @ ("keyslot" | "myid" | "info" | "slots" | "shards" | "nodes"), _) => {
                return Err(Error::arity(&format!("cluster|{name}")));
            }
            _ => {
                let advice =
                    "Try SLOTS, SHARDS, NODES, INFO, MYID or KEYSLOT; `zedline cluster` makes changes.";
                return Err(Error::invalid(format!("unknown subcommand '{}'. {advice}", printable(name))));
            }
        });
        Ok(())
    }

    pub fn send_slot_map(&self, reply: &mut Replier<'_>) -> Outcome {
        let placement = self.in_cluster()?.if_current()?;
        let mut holders = Vec::new();
        for range in &placement.view.config.slots {
            holders.extend(placement.holders(range).map(|Listed { member, is_primary, .. }| SlotHolder {
                first_slot: range.first,
                last_slot: range.last,
                is_primary,
                address: member.sbe.as_bytes(),
            }));
        }
        reply.shaped(&SlotMapReply { holders: &holders });
        Ok(())
    }

    fn in_cluster(&self) -> Result<&Node, Error> {
        self.0.as_deref().ok_or_else(|| Error::invalid("This instance has cluster support disabled"))
    }
}

/// Clients take a replica whose offset is 0 for one that has not synchronised.
pub(super) fn offset_of(sequence: u64) -> u64 {
    sequence.max(1)
}

impl Node {
    /// A node that is cut off from everyone would send clients astray for ever; an error makes them ask another.
    fn if_current(&self) -> Result<&Self, Error> {
        if self.is_current() { Ok(self) } else { Err(cluster_down()) }
    }

    /// The replicas that are connected to this node, each with the last record that it has acknowledged.
    pub(super) fn followers(&self) -> impl Iterator<Item = (&Member, Option<u64>)> {
        self.contact.replicas.iter().filter_map(|(id, held)| Some((self.view.node(id)?, *held)))
    }

    /// A shard's latest primary, even one that has failed, then its replicas.
    fn listed(&self, index: u16) -> impl Iterator<Item = Listed<'_>> {
        let shard = self.view.shards.get(usize::from(index));
        shard.and_then(|shard| Some((shard, shard.state.primary.as_ref()?))).into_iter().flat_map(
            move |(shard, member)| {
                let replica = move |(member, is_ready)| Listed { member, shard, is_primary: false, is_ready };
                let primary = Listed { member, shard, is_primary: true, is_ready: !shard.is_vacant() };
                [primary].into_iter().chain(self.view.replicas(index).map(replica))
            },
        )
    }

    fn holders(&self, range: &SlotRange) -> impl Iterator<Item = Listed<'_>> {
        self.listed(range.shard).filter(|node| node.is_primary || node.is_ready)
    }

    fn slots(&self) -> Value {
        let node = |node: Listed<'_>| {
            let (host, port) = node.host_and_port()?;
            let id = node.member.id.as_str();
            Some(Value::Array(vec![host.into(), usize::from(port).into(), id.into(), Value::Map(Vec::new())]))
        };
        let range = |range: &SlotRange| {
            let mut nodes = self.holders(range).map(node);
            let head = [usize::from(range.first).into(), usize::from(range.last).into(), nodes.next()??];
            Some(Value::Array(head.into_iter().chain(nodes.flatten()).collect()))
        };
        Value::Array(self.view.config.slots.iter().filter_map(range).collect())
    }

    fn shards(&self, own_sequence: u64) -> Value {
        let node = |node: Listed<'_>| {
            let ((host, port), id) = (node.host_and_port()?, node.member.id.as_str());
            let held =
                self.contact.replicas.iter().find(|replica| replica.0 == id).and_then(|replica| replica.1);
            let sequence = if id == self.member.id { own_sequence } else { held.unwrap_or(0) };
            let sequence = if node.is_ready { offset_of(sequence) } else { sequence };
            let trouble = if node.is_primary { "fail" } else { "loading" };
            Some(Value::map([
                ("id", id.into()),
                (if node.member.tls { "tls-port" } else { "port" }, usize::from(port).into()),
                ("ip", host.into()),
                ("endpoint", host.into()),
                ("role", if node.is_primary { "master" } else { "replica" }.into()),
                ("replication-offset", Value::Integer(sequence as i64)),
                ("health", if node.is_ready { "online" } else { trouble }.into()),
            ]))
        };
        let shard = |index| {
            let bounds = self.view.config.ranges_of(index).flat_map(|range| [range.first, range.last]);
            Value::map([
                ("slots", Value::Array(bounds.map(|slot| usize::from(slot).into()).collect())),
                ("nodes", Value::Array(self.listed(index).filter_map(node).collect())),
            ])
        };
        Value::Array((0..self.view.config.shards).map(shard).collect())
    }

    fn nodes(&self) -> String {
        let line = |node: Listed<'_>| {
            let ((host, port), id, state) = (node.host_and_port()?, &node.member.id, &node.shard.state);
            let myself = if *id == self.member.id { "myself," } else { "" };
            let (flags, primary, link) = match (node.is_primary, node.is_ready) {
                (true, true) => ("master", "-", "connected"),
                (true, false) => ("master,fail", "-", "disconnected"),
                (false, _) => ("slave", state.primary.as_ref()?.id.as_str(), "connected"),
            };
            let ranges = self.view.config.ranges_of(node.member.shard).filter(|_| node.is_primary);
            let slots: String = ranges.map(|range| format!(" {}-{}", range.first, range.last)).collect();
            let (sbe_port, epoch) = (split_address(&node.member.sbe).1, state.epoch);
            Some(format!(
                "{id} {host}:{port}@{sbe_port} {myself}{flags} {primary} 0 0 {epoch} {link}{slots}\n"
            ))
        };
        (0..self.view.config.shards).flat_map(|shard| self.listed(shard)).filter_map(line).collect()
    }

    fn info(&self) -> String {
        let shards = self.shard_by_slot.iter().filter_map(|&shard| self.view.shards.get(usize::from(shard)));
        let (assigned, served) = (shards.clone().count(), shards.filter(|shard| !shard.is_vacant()).count());
        let is_ok = served == self.shard_by_slot.len()
            && self.if_current().is_ok()
            && !matches!(self.role, Role::Unready);
        let epoch = |shard: &Shard| shard.state.epoch;
        format!(
            "cluster_state:{}\r\ncluster_slots_assigned:{assigned}\r\ncluster_slots_ok:{served}\r\n\
             cluster_slots_pfail:0\r\ncluster_slots_fail:{}\r\ncluster_known_nodes:{}\r\ncluster_size:{}\r\n\
             cluster_current_epoch:{}\r\ncluster_my_epoch:{}\r\n",
            if is_ok { "ok" } else { "fail" },
            assigned - served,
            self.view.nodes.len(),
            self.view.config.shards,
            self.view.shards.iter().map(epoch).max().unwrap_or(0),
            epoch(self.view.shard(self.shard)),
        )
    }
}
