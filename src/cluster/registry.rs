//! A cluster's keys in etcd, and every change that is made to them. Values are JSON.
//!
//! ```text
//! /zedline/NAME/config        Config
//! /zedline/NAME/shards/N      ShardState; missing until the shard has had a node
//! /zedline/NAME/primaries/N   the primary's id, for as long as its lease lives
//! /zedline/NAME/nodes/ID      Member, for as long as its lease lives
//! ```

use std::sync::Arc;

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::etcd::{Change, Entry, Etcd, Swap};
use super::{Config, EtcdOptions, Member, Shard, ShardState, Stamp, View};

/// One cluster in one etcd. A change returns `true` only if it certainly took place.
#[derive(Clone)]
pub struct Registry {
    pub name: String,
    pub(super) etcd: Arc<Etcd>,
    pub(super) prefix: String,
}

fn put(value: &impl Serialize, lease: i64) -> Change {
    Change::Put { value: serde_json::to_vec(value).expect("these are plain records"), lease }
}

fn parse<T: DeserializeOwned>(entry: &Entry) -> Result<T> {
    serde_json::from_slice(&entry.value).with_context(|| format!("cannot read {} in etcd", entry.key))
}

impl Registry {
    pub fn new(options: &EtcdOptions) -> Result<Self> {
        let name = options.cluster.clone();
        Ok(Self { prefix: format!("/zedline/{name}/"), name, etcd: Arc::new(Etcd::new(options)?) })
    }

    /// Runs calls off the thread that serves clients.
    pub async fn in_background<T: Send + 'static>(
        &self,
        calls: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let registry = self.clone();
        tokio::task::spawn_blocking(move || calls(&registry)).await?
    }

    /// The cluster as it is now, if it exists.
    pub fn find(&self) -> Result<Option<View>> {
        let entries = self.etcd.read(&self.prefix)?;
        let Some(config) = entries.iter().find(|entry| entry.key == self.key("config")) else {
            return Ok(None);
        };
        let config: Config = parse(config)?;
        let shards = vec![Shard::default(); config.shards.into()];
        let mut view = View { config, shards, nodes: Default::default() };
        for entry in &entries {
            let Some((kind, name)) = entry.key[self.prefix.len()..].split_once('/') else { continue };
            match (kind, name.parse().ok().and_then(|shard: usize| view.shards.get_mut(shard))) {
                ("shards", Some(shard)) => (shard.state, shard.state_stamp) = (parse(entry)?, entry.stamp),
                ("primaries", Some(shard)) => shard.primary_stamp = entry.stamp,
                ("nodes", _) => _ = view.nodes.insert(name.to_owned(), (parse(entry)?, entry.stamp)),
                _ => {}
            }
        }
        Ok(Some(view))
    }

    pub fn view(&self) -> Result<View> {
        self.find()?.with_context(|| self.missing())
    }

    pub(super) fn missing(&self) -> String {
        format!("etcd has no cluster named {}: create it with `zedline cluster init`", self.name)
    }

    pub fn create(&self, config: &Config) -> Result<bool> {
        self.etcd.swap(&[Swap { key: self.key("config"), seen: Stamp::default(), change: put(config, 0) }])
    }

    pub fn register(&self, member: &Member, seen: Stamp, lease: i64) -> Result<bool> {
        let key = self.key(&format!("nodes/{}", member.id));
        self.etcd.swap(&[Swap { key, seen, change: put(member, lease) }])
    }

    pub fn update(&self, shard: u16, seen: &Shard, state: &ShardState) -> Result<bool> {
        self.swap_shard(shard, seen, put(state, 0), Change::Keep)
    }

    /// Makes the primary that `state` names the holder of the shard.
    pub fn claim(&self, shard: u16, seen: &Shard, state: &ShardState, lease: i64) -> Result<bool> {
        let id = state.primary.as_ref().map(|primary| &primary.id);
        self.swap_shard(shard, seen, put(state, 0), put(&id, lease))
    }

    pub fn resign(&self, shard: u16, seen: &Shard) -> Result<bool> {
        self.swap_shard(shard, seen, Change::Keep, Change::Delete)
    }

    fn swap_shard(&self, shard: u16, seen: &Shard, state: Change, primary: Change) -> Result<bool> {
        self.etcd.swap(&[
            Swap { key: self.key(&format!("shards/{shard}")), seen: seen.state_stamp, change: state },
            Swap { key: self.key(&format!("primaries/{shard}")), seen: seen.primary_stamp, change: primary },
        ])
    }

    fn key(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }
}
