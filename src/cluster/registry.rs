//! A cluster's keys in etcd, and every change that is made to them. Values are JSON.
//!
//! ```text
//! /zedline/NAME/config        Config
//! /zedline/NAME/shards/N      ShardState; missing until the shard has had a node
//! /zedline/NAME/marks/N/E-ID  nothing, for as long as the node is in sync in epoch E
//! /zedline/NAME/primaries/N   the primary's id, for as long as its lease lives
//! /zedline/NAME/nodes/ID      Member, for as long as its lease lives
//! ```

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::etcd::{Change, Entry, Etcd, Reading, Swap};
use super::{Config, EtcdOptions, MAX_SHARDS, Member, PEER_VERSION, Shard, ShardState, Stamp, View};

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
        self.assemble(self.read_all()?.entries.iter())
    }

    pub fn view(&self) -> Result<View> {
        self.find()?.with_context(|| self.missing())
    }

    pub(super) fn missing(&self) -> String {
        format!("etcd has no cluster named {}: create it with `zedline cluster init`", self.name)
    }

    pub(super) fn read_all(&self) -> Result<Reading> {
        self.etcd.read(&self.prefix, true)
    }

    /// The keys that a node's decisions depend on.
    pub(super) fn keys_of(&self, Member { id, shard, .. }: &Member) -> Vec<String> {
        let own = [format!("shards/{shard}"), format!("primaries/{shard}"), format!("marks/{shard}/")];
        own.iter().chain(&["config".to_owned(), format!("nodes/{id}")]).map(|name| self.key(name)).collect()
    }

    /// Parses all of a cluster's keys. `None` if it has no configuration.
    pub(super) fn assemble<'e>(
        &self,
        entries: impl Iterator<Item = &'e Entry> + Clone,
    ) -> Result<Option<View>> {
        let config_key = self.key("config");
        let Some(entry) = entries.clone().find(|entry| entry.key == config_key) else { return Ok(None) };
        let config = Config { name: self.name.clone(), stamp: entry.stamp, ..parse(entry)? };
        let shards = vec![Shard::default(); config.shards.into()];
        let mut view = View { config, shards, nodes: Default::default() };
        for entry in entries {
            let mut path = entry.key[self.prefix.len()..].split('/');
            let (Some(kind), Some(name)) = (path.next(), path.next()) else { continue };
            if kind == "nodes" {
                view.nodes.insert(name.to_owned(), (parse(entry)?, entry.stamp));
                continue;
            }
            let Some(index) = name.parse::<usize>().ok().filter(|&index| index < usize::from(MAX_SHARDS))
            else {
                continue;
            };
            view.shards.resize_with(view.shards.len().max(index + 1), Shard::default);
            let shard = &mut view.shards[index];
            match (kind, path.next()) {
                ("shards", None) => (shard.state, shard.state_stamp) = (parse(entry)?, entry.stamp),
                ("primaries", None) => shard.primary_stamp = entry.stamp,
                ("marks", Some(mark)) => _ = shard.marks.insert(mark.to_owned(), entry.stamp),
                _ => {}
            }
        }
        for shard in view.shards.iter_mut().filter(|shard| shard.has_marks()) {
            shard.state.in_sync =
                shard.state.in_sync.iter().filter(|id| shard.is_marked(id)).cloned().collect();
        }
        Ok(Some(view))
    }

    pub fn create(&self, config: &Config) -> Result<bool> {
        self.etcd.swap(&[Swap { key: self.key("config"), seen: Stamp::default(), change: put(config, 0) }])
    }

    /// Stores a configuration in place of the one with its stamp, if these shards' states are as they were too.
    pub fn reconfigure(&self, config: &Config, shards: &[(u16, Stamp)]) -> Result<bool> {
        let keep =
            |&(shard, seen)| Swap { key: self.key(&format!("shards/{shard}")), seen, change: Change::Keep };
        let store = Swap { key: self.key("config"), seen: config.stamp, change: put(config, 0) };
        self.etcd.swap(&shards.iter().map(keep).chain([store]).collect::<Vec<_>>())
    }

    pub fn register(&self, member: &Member, seen: Stamp, lease: i64) -> Result<bool> {
        let key = self.key(&format!("nodes/{}", member.id));
        self.etcd.swap(&[Swap { key, seen, change: put(member, lease) }])
    }

    pub fn update(&self, shard: u16, seen: &Shard, state: &ShardState) -> Result<bool> {
        self.etcd.swap(&self.shard_swaps(shard, seen, state, Change::Keep))
    }

    /// Makes the primary that `state` names the holder of the shard, if the slot map is still as it was seen.
    pub fn claim(&self, shard: u16, seen: &View, state: &ShardState, lease: i64) -> Result<bool> {
        let id = state.primary.as_ref().map(|primary| &primary.id);
        let mut swaps = self.shard_swaps(shard, seen.shard(shard), state, put(&id, lease));
        swaps.push(Swap { key: self.key("config"), seen: seen.config.stamp, change: Change::Keep });
        self.etcd.swap(&swaps)
    }

    pub fn resign(&self, shard: u16, seen: &Shard) -> Result<bool> {
        let state = ShardState { has_resigned: true, ..seen.state.clone() };
        self.etcd.swap(&self.shard_swaps(shard, seen, &state, Change::Delete))
    }

    /// Takes nodes out of the in-sync set by deleting their marks, as a full etcd refuses all transactions.
    /// Every change to the shard compares the marks. So if its state is still as it was seen once they are gone,
    /// no change that is on its way can arrive any more, a claim included.
    pub fn unmark(&self, shard: u16, seen: &Shard, nodes: &BTreeSet<String>) -> Result<bool> {
        let marked: Vec<_> = nodes.iter().filter(|id| seen.has_marks() && seen.is_marked(id)).collect();
        marked.iter().try_for_each(|id| self.etcd.delete(&self.mark_key(shard, &seen.state.mark_of(id))))?;
        let state = self.etcd.read(&self.key(&format!("shards/{shard}")), false)?;
        Ok(!marked.is_empty() && state.entries.iter().any(|entry| entry.stamp == seen.state_stamp))
    }

    /// Compares all of a shard's keys, and stores a new state with its marks.
    fn shard_swaps(&self, shard: u16, seen: &Shard, state: &ShardState, primary: Change) -> Vec<Swap> {
        let mut swaps = vec![
            Swap { key: self.key(&format!("shards/{shard}")), seen: seen.state_stamp, change: put(state, 0) },
            Swap { key: self.key(&format!("primaries/{shard}")), seen: seen.primary_stamp, change: primary },
        ];
        // A primary of an earlier release would not keep the marks up to date.
        let has_marks = state.primary.as_ref().is_some_and(|primary| primary.schema_version >= PEER_VERSION);
        let wanted: BTreeSet<_> =
            state.in_sync.iter().filter(|_| has_marks).map(|id| state.mark_of(id)).collect();
        swaps.extend(seen.marks.keys().chain(&wanted).collect::<BTreeSet<_>>().into_iter().map(|mark| {
            Swap {
                key: self.mark_key(shard, mark),
                seen: seen.marks.get(mark).copied().unwrap_or_default(),
                change: if wanted.contains(mark) { put(&(), 0) } else { Change::Delete },
            }
        }));
        swaps
    }

    fn mark_key(&self, shard: u16, mark: &str) -> String {
        self.key(&format!("marks/{shard}/{mark}"))
    }

    fn key(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }
}
