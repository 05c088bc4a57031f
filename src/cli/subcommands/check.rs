//! `zedline check`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::restore::{count_keys, load_backup, write_directory};
use crate::database::Database;
use crate::journal::{Directory, Name, Recovery, format_time};

#[derive(clap::Args)]
pub struct Options {
    /// A backup to check, in place of the data directory
    #[arg(value_name = "FILE.snapshot", conflicts_with = "salvage")]
    file: Option<PathBuf>,
    /// The data directory to check. It is not changed
    #[arg(long, env = "ZEDLINE_DIR", default_value = "zedline-data")]
    dir: PathBuf,
    /// Copy the data that comes before any damage to this new directory
    #[arg(long, env = "ZEDLINE_SALVAGE", value_name = "NEW_DIR")]
    salvage: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let mut database = Database::default();
    match &options.file {
        Some(file) => check_backup(file, &mut database)?,
        None => check_directory(options, &mut database)?,
    }
    println!("the data's digest is {:032x}", database.keyspace().digest());
    Ok(())
}

fn check_backup(file: &Path, database: &mut Database) -> Result<()> {
    let (sequence, time_ms) = load_backup(file, database)?;
    let (keys, time) = (count_keys(database), format_time(time_ms));
    println!("{} is intact: {keys}, as of record {sequence} at {time}", file.display());
    Ok(())
}

fn check_directory(options: &Options, database: &mut Database) -> Result<()> {
    let (directory, dir) = (Directory::open(&options.dir)?, options.dir.display());
    let recovery = Recovery::read(&directory, database)?;
    let is_empty = recovery.snapshot.is_none() && recovery.last_segment.is_none();
    ensure!(!is_empty || recovery.damage.is_some(), "{dir} holds no snapshot and no log");
    let kept = describe(&recovery, &count_keys(database));
    match (&options.salvage, &recovery.damage) {
        (None, None) => println!("{dir} is intact: {kept}"),
        (None, Some(damage)) => {
            bail!("{damage}. Restore a backup, or add `--salvage NEW_DIR` to keep {kept}")
        }
        (Some(target), damage) => {
            damage.iter().for_each(|damage| println!("{damage}"));
            write_directory(database, recovery.sequence, target)
                .with_context(|| format!("cannot salvage into {}", target.display()))?;
            println!("{} now holds {kept}", target.display());
        }
    }
    Ok(())
}

/// Prints the files that were read, and returns a summary of their data.
fn describe(recovery: &Recovery, keys: &str) -> String {
    if let Some(saved) = recovery.snapshot {
        let (name, sequence) = (Name::Snapshot(saved.generation), saved.header.sequence);
        println!("{name}: {} bytes, up to record {sequence}", saved.bytes);
    }
    if let Some(generation) = recovery.last_segment {
        println!("the log up to {}: {} intact records", Name::Log(generation), recovery.records);
    }
    if recovery.torn_bytes > 0 {
        println!("a torn tail of {} bytes follows, which the next start drops", recovery.torn_bytes);
    }
    match recovery.damage.as_ref().map(|damage| damage.name) {
        Some(Name::Snapshot(_)) => {
            format!("only the {keys} before the damage, and no log")
        }
        _ => format!("{keys}, as of record {}", recovery.sequence),
    }
}
