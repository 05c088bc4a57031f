//! `zedline restore`.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use jiff::Timestamp;

use crate::cli::transfer::counted;
use crate::database::Database;
use crate::journal::{Directory, Recovery, format_time, map_file, new_directory, rewind};
use crate::server::clock;

#[derive(clap::Args)]
pub struct Options {
    /// A backup, from SAVE or `zedline export`
    #[arg(value_name = "FILE.snapshot", required_unless_present = "until", conflicts_with_all = ["dir", "until"])]
    file: Option<PathBuf>,
    /// The data directory whose history to restore from. A server may be using it
    #[arg(long, requires = "until")]
    dir: Option<PathBuf>,
    /// The last moment to include: RFC 3339, such as 2027-01-02T15:04:05.678Z, or Unix milliseconds
    #[arg(long, value_name = "TIME", requires = "dir", value_parser = parse_time)]
    until: Option<i64>,
    /// The directory to write, which must be new or empty
    #[arg(long, value_name = "NEW_DIR")]
    out: PathBuf,
}

fn parse_time(text: &str) -> Result<i64> {
    let expected =
        |_| anyhow!("give a time with its zone, such as 2027-01-02T15:04:05Z, or Unix milliseconds");
    text.parse().or_else(|_| text.parse().map(Timestamp::as_millisecond).map_err(expected))
}

pub fn run(options: &Options) -> Result<()> {
    let (out, mut database) = (&options.out, Database::default());
    let cannot_write = || format!("cannot restore into {}", out.display());
    // Loading can take minutes, so this mistake is reported first.
    ensure_unused(out).with_context(cannot_write)?;
    let (sequence, time_ms) = match (&options.file, &options.dir, options.until) {
        (Some(file), ..) => load_backup(file, &mut database)?,
        (None, Some(dir), Some(until_ms)) => load_past(dir, until_ms, &mut database)?,
        _ => bail!("give a snapshot, or --dir and --until"),
    };
    write_directory(&mut database, sequence, out).with_context(cannot_write)?;
    let (keys, time) = (count_keys(&database), format_time(time_ms));
    println!("{} now holds {keys}, as of record {sequence} at {time}", out.display());
    Ok(())
}

/// Such as "1 key" or "2,000 keys".
pub fn count_keys(database: &Database) -> String {
    counted(database.keyspace().len() as u64, "key", "keys")
}

/// Writes the database to a new data directory, whose log continues after record `sequence`.
pub fn write_directory(database: &mut Database, sequence: u64, path: &Path) -> Result<()> {
    ensure_unused(path)?;
    new_directory::fill(
        Arc::new(Directory::create(path)?),
        database,
        Database::captures,
        sequence,
        clock::now_ms(),
    )
}

/// Checks without locking, because the lock would leave a file in a directory that is then refused.
fn ensure_unused(path: &Path) -> Result<()> {
    if path.exists() { new_directory::ensure_unused(&Directory::open_unlocked(path)?) } else { Ok(()) }
}

/// Returns the last record that the backup includes, and its time.
pub fn load_backup(path: &Path, database: &mut Database) -> Result<(u64, i64)> {
    let contents = File::open(path).and_then(|file| map_file(&file));
    let contents = contents.with_context(|| format!("cannot read {}", path.display()))?;
    let loaded = Recovery::read_snapshot((*contents).as_ref(), database);
    let (header, _) = loaded.map_err(|flaw| anyhow!(flaw.describe(path.display())))?;
    Ok((header.sequence, header.time_ms))
}

/// Returns the last record that is included, and its time.
fn load_past(dir: &Path, until_ms: i64, database: &mut Database) -> Result<(u64, i64)> {
    let moment = rewind(&Directory::open_unlocked(dir)?, until_ms, clock::now_ms(), database)?;
    if let Some(next_ms) = moment.next_ms {
        println!("the first write that is left out was at {}", format_time(next_ms));
    }
    if moment.has_clock_stepped_back {
        eprintln!(
            "warning: the server's clock was set back, so it passed {} more than once. The first time is used",
            format_time(until_ms)
        );
    }
    Ok((moment.sequence, moment.time_ms))
}
