//! `cluster.json`: whose data a directory holds.

use std::cell::{Ref, RefCell};
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::history::History;
use super::ids::new_id;

pub const FILE_NAME: &str = "cluster.json";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Identity {
    pub cluster: String,
    pub cluster_id: String,
    pub shard: u16,
    pub node_id: String,
    /// The shard's slots as last seen, for an operator who must create the cluster in etcd again.
    #[serde(default)]
    pub slots: String,
    pub history: History,
    /// The data is from before the cluster, and etcd may not know yet that the shard must start from it.
    pub has_own_data: bool,
    /// The log has reached the disk at least up to here.
    pub least_sequence: u64,
    /// Identifies the file itself, so that a copy is not taken for the original.
    fingerprint: Fingerprint,
}

/// An inode and its time of birth, where the file system keeps that.
type Fingerprint = (u64, Option<SystemTime>);

fn fingerprint(metadata: &fs::Metadata) -> Fingerprint {
    (metadata.ino(), metadata.created().ok())
}

impl Identity {
    pub fn new(cluster: &str, cluster_id: &str, shard: u16) -> Self {
        Self {
            cluster: cluster.into(),
            cluster_id: cluster_id.into(),
            shard,
            node_id: new_id(),
            ..Self::default()
        }
    }

    /// Reads the identity of a directory whose log ends at `sequence`. If that was copied, restored or cut
    /// short, it may lack writes that its node has acknowledged, so it becomes a new node.
    pub fn load(dir: &Path, sequence: u64) -> Result<Option<Self>> {
        let path = dir.join(FILE_NAME);
        let complaint = || format!("cannot read {}", path.display());
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            bytes => bytes.with_context(complaint)?,
        };
        let old: Self = serde_json::from_slice(&bytes).with_context(complaint)?;
        if old.fingerprint == fingerprint(&fs::metadata(&path)?) && old.least_sequence <= sequence {
            return Ok(Some(old));
        }
        tracing::warn!("{} is not as node {} left it, so it joins as a new node", dir.display(), old.node_id);
        Ok(Some(Self {
            has_own_data: old.has_own_data,
            ..Self::new(&old.cluster, &old.cluster_id, old.shard)
        }))
    }

    /// Whether it was loaded from its file, rather than newly made.
    pub fn is_stored(&self) -> bool {
        self.fingerprint != Fingerprint::default()
    }

    fn write(mut self, dir: &Path) -> Result<()> {
        let draft = dir.join("cluster.incoming");
        let mut file = File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        self.fingerprint = fingerprint(&file.metadata()?);
        file.write_all(&serde_json::to_vec_pretty(&self)?)?;
        file.sync_all()?;
        fs::rename(draft, dir.join(FILE_NAME))?;
        Ok(File::open(dir)?.sync_all()?)
    }
}

/// An identity, and the directory that keeps it if there is one.
pub struct IdentityFile {
    dir: Option<PathBuf>,
    identity: RefCell<Identity>,
    /// Held until a write has ended, even if its caller gave up, so that writes land in order.
    turn: Arc<tokio::sync::Mutex<()>>,
}

impl IdentityFile {
    pub fn new(dir: Option<&Path>, identity: Identity) -> Self {
        Self { dir: dir.map(Path::to_owned), identity: identity.into(), turn: Arc::default() }
    }

    pub fn get(&self) -> Ref<'_, Identity> {
        self.identity.borrow()
    }

    /// Returns once the change is on disk.
    pub async fn update(&self, change: impl FnOnce(&mut Identity)) -> Result<()> {
        let turn = Arc::clone(&self.turn).lock_owned().await;
        change(&mut self.identity.borrow_mut());
        let (Some(dir), identity) = (self.dir.clone(), self.get().clone()) else { return Ok(()) };
        let write = move || {
            let _turn = turn;
            identity.write(&dir).with_context(|| format!("cannot write {FILE_NAME} in {}", dir.display()))
        };
        tokio::task::spawn_blocking(write).await?
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copied_or_shortened_directory_is_a_new_node() {
        let (original, copy) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let identity = Identity { least_sequence: 7, ..Identity::new("main", "1", 0) };
        identity.clone().write(original.path()).unwrap();
        fs::copy(original.path().join(FILE_NAME), copy.path().join(FILE_NAME)).unwrap();
        let id_in = |dir: &Path, sequence| Identity::load(dir, sequence).unwrap().unwrap().node_id;
        assert_eq!(id_in(original.path(), 7), identity.node_id);
        assert_ne!(id_in(original.path(), 6), identity.node_id);
        assert_ne!(id_in(copy.path(), 7), identity.node_id);
    }
}
