//! A node's copy of its cluster's keys. It is read once, and then kept up to date by a watch. Before each use
//! the few keys that the node decides on are checked with a linearizable read, so the watch need not be trusted.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use parking_lot::{Condvar, Mutex};
use tokio::sync::Notify;

use super::etcd::{Entry, Event, Reading};
use super::{Member, Registry, View};

/// A watch that is further behind than this is taken for dead.
const WATCH_PATIENCE: Duration = Duration::from_millis(300);
const RETRY_PAUSE: Duration = Duration::from_millis(250);

pub struct Mirror {
    registry: Registry,
    /// The keys whose revisions are checked before each use.
    checked: Vec<String>,
    cache: Mutex<Cache>,
    changed: Condvar,
    attention: Arc<Notify>,
}

#[derive(Default)]
struct Cache {
    entries: BTreeMap<String, Entry>,
    revision: i64,
    /// The entries in parsed form, until one changes.
    view: Option<Arc<View>>,
    /// Counts the watches that were started. Only the latest may change the cache.
    generation: u64,
    /// The member of etcd that the watch is connected to; `None` if all keys must be read again.
    watched_member: Option<usize>,
}

impl Cache {
    /// Whether it is at least as recent as a reading of some keys.
    fn agrees_with(&self, keys: &[String], reading: &Reading) -> bool {
        let own = keys.iter().flat_map(|key| {
            let is_wanted = move |name: &str| name == key || key.ends_with('/') && name.starts_with(key);
            self.entries.range(key.clone()..).take_while(move |(name, _)| is_wanted(name)).map(|(_, it)| it)
        });
        let version = |entry: &Entry| (entry.key.clone(), entry.stamp.revision);
        self.revision >= reading.revision || own.map(version).eq(reading.entries.iter().map(version))
    }

    fn apply(&mut self, Event { entry, is_deleted }: Event) {
        (self.revision, self.view) = (entry.stamp.revision, None);
        if is_deleted {
            self.entries.remove(&entry.key);
        } else {
            self.entries.insert(entry.key.clone(), entry);
        }
    }
}

impl Mirror {
    /// `attention` is notified after each change.
    pub fn new(registry: &Registry, member: &Member, attention: Arc<Notify>) -> Arc<Self> {
        let (checked, (cache, changed)) = (registry.keys_of(member), Default::default());
        Arc::new(Self { registry: registry.clone(), checked, cache, changed, attention })
    }

    /// The cluster as of one moment, if it exists. The node's own shard and the configuration are at least as
    /// recent as this call. It blocks.
    pub fn look(self: &Arc<Self>) -> Result<Option<Arc<View>>> {
        let known_revision = self.cache.lock().revision;
        let reading = self.registry.etcd.read_stamps(&self.checked)?;
        let mut cache = self.cache.lock();
        // Revisions go back only if etcd has lost its data.
        let is_usable = cache.watched_member.is_some() && reading.revision >= known_revision;
        if is_usable && cache.watched_member != Some(self.registry.etcd.member()) {
            self.start_watch(&mut cache)?;
        }
        let is_behind = |cache: &mut Cache| !cache.agrees_with(&self.checked, &reading);
        if !is_usable || self.changed.wait_while_for(&mut cache, is_behind, WATCH_PATIENCE).timed_out() {
            (cache.generation, cache.watched_member) = (cache.generation + 1, None);
            let Reading { revision, entries } = self.registry.read_all()?;
            cache.entries = entries.into_iter().map(|entry| (entry.key.clone(), entry)).collect();
            (cache.revision, cache.view) = (revision, None);
            self.start_watch(&mut cache)?;
        }
        if cache.view.is_none() {
            cache.view = self.registry.assemble(cache.entries.values())?.map(Arc::new);
        }
        Ok(cache.view.clone())
    }

    /// Ends the watch. It blocks.
    pub fn close(&self) {
        self.cache.lock().generation += 1;
    }

    fn start_watch(self: &Arc<Self>, cache: &mut Cache) -> Result<()> {
        let (mirror, generation) = (Arc::clone(self), cache.generation + 1);
        std::thread::Builder::new().name("watch".into()).spawn(move || mirror.watch(generation))?;
        (cache.generation, cache.watched_member) = (generation, Some(self.registry.etcd.member()));
        Ok(())
    }

    fn watch(&self, generation: u64) {
        let own_cache = || Some(self.cache.lock()).filter(|cache| cache.generation == generation);
        while let Some(revision) = own_cache().map(|cache| cache.revision) {
            let watched = self.registry.etcd.watch(&self.registry.prefix, revision, |events| {
                let Some(mut cache) = own_cache() else { return false };
                events.into_iter().for_each(|event| cache.apply(event));
                self.changed.notify_all();
                self.attention.notify_one();
                true
            });
            if watched.is_ok() {
                return own_cache().into_iter().for_each(|mut cache| cache.watched_member = None);
            }
            // The coordinator meets the same failures, and reports them.
            std::thread::sleep(RETRY_PAUSE);
        }
    }
}
