//! The servers that hold the data: one that stands alone, or the primaries of a cluster.

use anyhow::{Context, Result, bail};

use super::unexpected;
use crate::client::{Client, Commands, Config};
use crate::protocol::{Control, ErrorCode, Request, SLOTS, hash_slot};
use crate::sbe::Response;

/// A connection to each server, and which keys it has.
pub struct Shards {
    pub(super) clients: Vec<Client>,
    /// Each slot's place in `clients`.
    by_slot: Vec<usize>,
    pub(super) is_cluster: bool,
    writes_sent: u64,
}

impl Shards {
    /// Starts from any node. The others are reached with `config`'s password and certificate authority.
    pub fn around(mut node: Client, config: &Config) -> Result<Self> {
        let holders = match node.call(&Request::Control(Control::SlotMap)) {
            Ok(Response::SlotMap(map)) => map.holders,
            Err(error) if error.code() == Some(ErrorCode::Invalid) => {
                let by_slot = vec![0; SLOTS.into()];
                return Ok(Self { clients: vec![node], by_slot, is_cluster: false, writes_sent: 0 });
            }
            Ok(_) => bail!(unexpected()),
            Err(error) => bail!(error),
        };
        let mut addresses = indexmap::IndexSet::new();
        let mut by_slot = vec![None; SLOTS.into()];
        for primary in holders.iter().filter(|holder| holder.is_primary) {
            let (shard, _) = addresses.insert_full(String::from_utf8_lossy(primary.address));
            let slots = by_slot.get_mut(primary.first_slot.into()..=primary.last_slot.into());
            slots.ok_or_else(unexpected)?.fill(Some(shard));
        }
        let by_slot =
            by_slot.into_iter().collect::<Option<_>>().context("a shard of the cluster has no primary")?;
        let clients = addresses.iter().map(|address| {
            Client::with_config(&config.redirected(address))
                .with_context(|| format!("cannot connect to the cluster's primary at {address}"))
        });
        Ok(Self { clients: clients.collect::<Result<_>>()?, by_slot, is_cluster: true, writes_sent: 0 })
    }

    /// Queues a request for the server at a place in `clients`.
    pub(super) fn send(&mut self, place: usize, request: &Request<'_>) -> Result<()> {
        self.clients[place].send(request)?;
        self.writes_sent += u64::from(matches!(request, Request::Write(_)));
        Ok(())
    }

    /// How many of those requests were writes.
    pub(super) fn writes_sent(&self) -> u64 {
        self.writes_sent
    }

    pub(super) fn client_for(&mut self, key: &[u8]) -> &mut Client {
        let place = self.place_of(key);
        &mut self.clients[place]
    }

    pub(super) fn key_count(&mut self) -> Result<u64> {
        self.clients.iter_mut().map(|client| Ok(client.dbsize()?)).sum()
    }

    /// The place in `clients` of the server for a key.
    pub(super) fn place_of(&self, key: &[u8]) -> usize {
        if self.clients.len() == 1 { 0 } else { self.by_slot[usize::from(hash_slot(key))] }
    }
}
