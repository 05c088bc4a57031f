//! Connects the service to its data directory.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Result, ensure};

use super::Shared;

/// When a write is safe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Durability {
    /// On disk before its reply
    Sync,
    /// Handed to the system before its reply, on disk within a second
    Write,
    /// No files
    None,
}

#[derive(Clone, Debug, clap::Args)]
pub struct StorageOptions {
    /// The data directory
    #[arg(long, env = "ZEDLINE_DIR", default_value = "zedline-data")]
    dir: PathBuf,
    /// When a write is safe
    #[arg(long, env = "ZEDLINE_DURABILITY", default_value = "sync")]
    durability: Durability,
}

pub struct Storage {}

pub async fn open(options: &StorageOptions, _shared: &Rc<Shared>) -> Result<Storage> {
    ensure!(options.durability == Durability::None, "this build keeps no files: give --durability none");
    Ok(Storage {})
}

impl Storage {
    pub async fn close(self) -> Result<()> {
        Ok(())
    }
}
